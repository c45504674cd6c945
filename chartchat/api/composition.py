"""Performs chat requests that arrange the report: its title, its chart list, and deleting charts."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from chartchat.api.state import ProjectState
from chartchat.errors import InvalidRequestError
from chartchat.projects.records import describe_deletion

_USAGE = 'Say what to change, such as "call the report May review", "report only charts 3 and 1" or "delete chart 2".'


class CompositionRequest(BaseModel):
    title: str | None = None
    charts: list[int] | None = None
    delete: list[int] | None = None


def compose_report(state: ProjectState, arguments: Mapping[str, Any]) -> str:
    """Apply all of `arguments` in one transaction, and return the reply."""
    try:
        request = CompositionRequest.model_validate(arguments)
    except ValidationError as error:
        raise InvalidRequestError(_USAGE) from error
    if not (request.title or request.charts or request.delete):
        raise InvalidRequestError(_USAGE)
    with state.begin_write() as transaction:
        sentences = [describe_deletion(transaction.delete_chart(n)) for n in dict.fromkeys(request.delete or ())]
        if request.title:
            transaction.update_layout(report_title=request.title)
            sentences.append(f"The report is now called “{request.title}”.")
        if request.charts:
            numbers = tuple(transaction.get_head(number).chart for number in dict.fromkeys(request.charts))
            transaction.update_layout(report_charts=numbers)
            sentences.append(f"The report now shows chart{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}.")
    return " ".join(sentences)
