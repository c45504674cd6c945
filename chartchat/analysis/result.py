"""What an explanation, a forecast or a dashboard returns to the turn that asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from chartchat.chart.definition import ChartDefinition
from chartchat.errors import InvalidRequestError


@dataclass(frozen=True)
class Analysis:
    """`text` is the reply, `definitions` the charts to draw in order, and `choices` the follow-up requests to offer."""

    text: str
    definitions: tuple[ChartDefinition, ...] = ()
    choices: tuple[str, ...] = ()


def parse_arguments[T: BaseModel](model: type[T], arguments: Mapping[str, Any]) -> T:
    """Return `arguments` as a `model`, ignoring empty values. Raise InvalidRequestError for the first invalid one."""
    try:
        return model.model_validate({key: value for key, value in arguments.items() if value not in (None, "")})
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidRequestError(
            f"{first['input']!r} is not a valid {first['loc'][0]}: {first['msg'].lower()}."
        ) from error
