"""Excel number formats that match the labels on a chart."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time

_FORMATTED_NUMBER = re.compile(
    r"[-+−]?(?P<prefix>[^\d\s.+−-]{0,4} ?)[-+−]?(?P<digits>\d[\d,]*(?:\.(?P<decimals>\d+))?)"
    r"(?P<scale>[kMBT](?![a-zA-Z]))?(?P<suffix> ?[^\d\s]{0,8})"
)
_SCALES = {"k": 1, "M": 2, "B": 3, "T": 4}  # powers of 1,000


def is_formatted_number(text: str) -> bool:
    return _FORMATTED_NUMBER.fullmatch(text) is not None


def infer_number_format(labels: Sequence[str], largest_value: float, *, is_axis: bool = False) -> str:
    """Return the format that writes numbers as `labels` do. `largest_value` tells fractions from percentages."""
    matches = [match for label in labels if (match := _FORMATTED_NUMBER.fullmatch(label))]
    if not matches:
        return "General"
    prefix, suffix = (max((match[part] for match in matches), key=len) for part in ("prefix", "suffix"))
    largest_label = max(float(match["digits"].replace(",", "")) for match in matches)
    scale = max((match["scale"] or "" for match in matches), key=lambda name: _SCALES.get(name, 0))
    if scale == "k" and not (is_axis and largest_value >= 10_000):
        scale, decimal_count = "", 0
    else:
        decimal_count = max(len(match["decimals"] or "") for match in matches if (match["scale"] or "") == scale)
    if scale and any((match["scale"] or "") != scale and match["digits"] != "0" for match in matches):
        decimal_count = max(decimal_count, 1 if is_axis else 2)
    is_year = not scale and all(re.fullmatch(r"\d{4}", match[0]) for match in matches)
    digits = ("0" if is_year else "#,##0") + ("." + "0" * decimal_count if decimal_count else "")
    if suffix == "%" and largest_label > 10 * largest_value:
        return f"{digits}%"
    number = f"{_quote_text(prefix)}{digits}{',' * _SCALES.get(scale, 0)}{_quote_text(scale + suffix)}"
    return f"{number};-{number};{_quote_text(prefix)}0{_quote_text(suffix)}" if scale else number


def infer_date_format(values: Sequence[date]) -> str:
    """Return the shortest format that tells `values` apart."""
    if any(isinstance(value, datetime) and value.time() != time() for value in values):
        return "d mmm yyyy hh:mm"
    if any(value.day > 1 for value in values):
        return "d mmm yyyy"
    return "mmm yyyy" if any(value.month > 1 for value in values) else "yyyy"


def format_range(start: float | None, end: float | None) -> str | None:
    return None if start is None or end is None else f"{start:,.10g} to {end:,.10g}"


def _quote_text(text: str) -> str:
    return "".join(f"\\{character}" for character in text) if '"' in text else f'"{text}"' if text else ""
