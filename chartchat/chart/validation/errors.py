"""The format of validation errors: the path, the cause, then the nearest valid choice."""

from chartchat.chart.units import Path, format_pointer
from chartchat.errors import InvalidRequestError


def build_validation_error(path: Path | str, cause: str) -> InvalidRequestError:
    location = path if isinstance(path, str) else format_pointer(path)
    return InvalidRequestError(f"At {location or 'the top of the chart'}: {cause}")
