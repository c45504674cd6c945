"""The input and output types of the value parsers."""

from dataclasses import dataclass

from chartchat.data.engine import quote_literal
from chartchat.data.reading.notes import Note
from chartchat.data.table import ColumnType, Correction, TimeGrain

PADDING = " \t\r\n\u00a0\u202f\u200b\u200e\u200f\ufeff"
_WIDE, _NARROW = "０１２３４５６７８９．，－％／：\u202f", "0123456789.,-%/: "
_NARROWED = str.maketrans(_WIDE, _NARROW)


def trim_cell(cell: str) -> str:
    """Return `cell` without padding, and with full-width digits and punctuation as ASCII."""
    text = cell.strip(PADDING)
    return text if text.isascii() else text.translate(_NARROWED)


@dataclass(frozen=True)
class ColumnHints:
    """The context for inferring one column's format, other than its cells."""

    name: str
    field: str  # the column in SQL
    overrides: Correction
    delimiter: str = ""
    has_stored_floats: bool = False  # its numbers were stored as numbers, so their point is a decimal point
    has_stored_durations: bool = False
    known_unit: str | None = None  # from an earlier import, which stored charts rely on
    confirmed_conventions: frozenset[str] = frozenset()  # the decimal marks and date orders that other columns show
    is_complete_sample: bool = False  # every cell has been seen
    is_trimmed: bool = False  # no cell seen so far needs trimming

    @property
    def trimmed_sql(self) -> str:
        """The SQL equivalent of `trim_cell`, for cells like the sampled ones."""
        if self.is_trimmed:
            return f"trim({self.field})"
        return f"translate(trim({self.field}, {quote_literal(PADDING)}), '{_WIDE}', '{_NARROW}')"


@dataclass(frozen=True)
class ValueFormat:
    """The conversion of a column's text to typed values.

    `sql` is NULL for a cell in a format that the sample lacked. The writer adds such cells to the sample and repeats
    the inference, so the result is valid for the whole file.
    """

    type: ColumnType
    sql: str
    parsed_cells: frozenset[str] = frozenset()  # the sampled cells that `sql` parses
    unit: str | None = None
    grain: TimeGrain | None = None
    question: str | None = None
    notes: tuple[Note, ...] = ()
    confirmed_convention: str | None = None  # a decimal mark or date order that the cells prove
    is_exhaustive: bool = False  # `sql` parses every cell of the column, so it needs no guard
    is_guess: bool = False  # another column's confirmed convention takes precedence


def build_match_sql(value: str, pattern: str) -> str:
    return f"regexp_full_match({value}, {quote_literal(pattern)})"
