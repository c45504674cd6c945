"""CSV output that is safe from formula injection and automatic type conversion in spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_SIGN = r"[-=+@＝＋－＠]"
_FORMULA = re.compile(rf"[\t\r]|\s*{_SIGN}")
# Where the list separator is not a comma, a spreadsheet ignores our quotes and starts a cell after these.
_INNER_FORMULA = re.compile(rf'(?<=[;\t\r\n])(?=[ "]*{_SIGN})')
_AUTO_CONVERTED = re.compile(
    r"\s*(0\d+|\d{16,}|\d+[eE]\d+|\d{1,2} ?[-/] ?\d{1,2})\s*"
)  # codes, and ranges read as dates


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_escape_cell(value) for value in row] for row in (header, *rows))
    return text.getvalue()


def _escape_cell(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate or convert. Numbers are not escaped."""
    if isinstance(value, str):
        text = _INNER_FORMULA.sub("'", value)
        return f"'{text}" if _FORMULA.match(value) or _AUTO_CONVERTED.fullmatch(value) else text
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet's precision, which also hides floating-point error
    return value
