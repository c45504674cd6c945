"""The tools by name, and the single entry point that validates and records a call."""

import time
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from chartchat import cancel
from chartchat.errors import ChartChatError, InvalidRequestError, format_suggestion
from chartchat.events import ToolCalled, emit_event
from chartchat.models.schemas import format_validation_error
from chartchat.tools import apply_pattern, create_view, edit_chart, inspect_data, query_data, render_chart, search_docs
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace

TOOLS: dict[str, Tool] = {
    module.TOOL.name: module.TOOL
    for module in (inspect_data, query_data, create_view, apply_pattern, edit_chart, render_chart, search_docs)
}


class InvalidToolCallError(InvalidRequestError):
    """The tool's name or arguments are invalid. The message quotes no data."""


def call_tool(workspace: Workspace, name: str, arguments: dict[str, Any]) -> ToolOutput:
    def validate_and_run() -> ToolOutput:
        tool, validated_arguments = _validate_call(name, arguments)
        return tool.run(workspace, validated_arguments)

    return record_call(name, arguments, validate_and_run)


def record_call(name: str, arguments: dict[str, Any], call: Callable[[], ToolOutput]) -> ToolOutput:
    """Return the output of `call`, and emit it, or its error, as a call of the tool `name` with `arguments`."""
    cancel.raise_if_cancelled()
    start = time.perf_counter()
    try:
        output = call()
    except ChartChatError as error:
        emit_event(ToolCalled(name, arguments, False, str(error), time.perf_counter() - start))
        raise
    emit_event(ToolCalled(name, arguments, True, output.text, time.perf_counter() - start))
    return output


def _validate_call(name: str, arguments: dict[str, Any]) -> tuple[Tool, Any]:
    if name not in TOOLS:
        raise InvalidToolCallError(f"There is no tool {name!r}. {format_suggestion(name, TOOLS)}")
    tool = TOOLS[name]
    for key in arguments.keys() - tool.arguments.model_fields.keys():
        raise InvalidToolCallError(
            f"{name} has no argument {key!r}. {format_suggestion(key, tool.arguments.model_fields)}"
        )
    try:
        return tool, tool.arguments.model_validate(arguments)
    except ValidationError as error:
        raise InvalidToolCallError(f"{name} cannot take these arguments: {format_validation_error(error)}.") from error
