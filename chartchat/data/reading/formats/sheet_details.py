"""What calamine omits from a sheet: number formats, indents, hidden rows and formulas without a result."""

import re
from dataclasses import dataclass, field

from chartchat.data.reading.grid import MergedRange
from chartchat.data.reading.inference.numbers import is_currency
from chartchat.errors import DataError

type CellIndex = tuple[int, int]  # row and column, from 0

MAX_CELLS = 30_000_000
_MAX_INDENT = 15
_LITERAL = re.compile(r""""([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿])""")


@dataclass(frozen=True)
class CellFormat:
    """How a cell is displayed. A stored 0.45 that is shown as 45% must be read as the user sees it."""

    is_percentage: bool = False
    currency: str = ""
    zero_width: int = 0  # of a code such as 0007
    scale: int = 1  # each trailing comma of a format divides the shown value by 1,000
    indent: int = 0


@dataclass
class SheetDetails:
    formats: dict[CellIndex, CellFormat] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    formulas: dict[CellIndex, str] = field(default_factory=dict)  # those without a stored result; "" if unusable
    merges: list[MergedRange] | None = None  # only for ods, whose merges calamine does not give


def parse_format_code(code: str, indent: int = 0) -> CellFormat | None:
    """Return what the number format `code` and `indent` change about a cell, or None if nothing."""
    positive = code.split(";")[0]
    digits = _LITERAL.sub("", positive).strip()
    literals = "".join(match[match.lastindex] for match in _LITERAL.finditer(positive) if match.lastindex)
    symbols = re.findall(r"[A-Z]{0,2}\$|[^\W\d]+|\S", literals)
    commas = re.search(r"[0#](,+)\s*\)?$", digits)
    cell_format = CellFormat(
        is_percentage="%" in digits,
        currency=next((symbol for symbol in symbols if is_currency(symbol)), ""),
        zero_width=len(positive) if re.fullmatch("00+", positive) else 0,
        scale=1000 ** len(commas[1]) if commas else 1,
        indent=min(indent, _MAX_INDENT),
    )
    return cell_format if cell_format != CellFormat() else None


def check_cell_count(title: str, row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_CELLS:
        raise DataError(
            f"The sheet {title} spans {row_count:,} rows by {column_count:,} columns, "
            f"and the limit is {MAX_CELLS:,} cells. "
            "Clear any far-off cells, or save it as CSV."
        )
