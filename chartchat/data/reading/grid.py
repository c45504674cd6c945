"""A sheet of any format as a grid of strings, and a table block detected in it."""

import re
from dataclasses import dataclass, field

from chartchat.data.reading.inference.cells import Row, format_excerpt
from chartchat.data.reading.notes import Note, format_count
from chartchat.data.table import Assumption
from chartchat.errors import DataError

MAX_COLUMNS = 2000

type MergedRange = tuple[tuple[int, int], tuple[int, int]]  # first and last cell, as (row, column) from 0


@dataclass
class Grid:
    """`rows` are padded to equal length. Stored numbers and dates are in canonical text form."""

    title: str
    rows: list[Row]
    merges: list[MergedRange] = field(default_factory=list)
    float_columns: set[int] = field(default_factory=set)  # columns that hold fractions stored as numbers
    hidden: bool = False
    column_notes: dict[int, Note] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    duration_columns: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        width = max(map(len, self.rows), default=0)
        check_width(self.title, width)
        for row in self.rows:
            if len(row) < width:
                row.extend([""] * (width - len(row)))

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0


@dataclass(frozen=True)
class Area:
    rows: range
    columns: range

    def overlaps(self, other: Area) -> bool:
        pairs = ((self.rows, other.rows), (self.columns, other.columns))
        return all(first.start < second.stop and second.start < first.stop for first, second in pairs)


@dataclass(frozen=True)
class Heading:
    name: str
    unit: str | None = None
    source: int | None = None  # its column in the grid; None for one that the reader made
    is_from_cells: bool = False  # `name` may be cell text rather than a header
    wholes: tuple[str, ...] = ()  # labels of kept rows that include others and have no level


@dataclass
class Block:
    """A detected table as strings. Layout steps mutate it in turn, and record what they exclude."""

    area: Area
    headings: list[Heading]
    rows: list[Row]
    lines: list[int]  # each row's index in the grid
    value_columns: list[int]  # the columns that hold numbers or dates
    caption: str = ""
    titles: list[Row] = field(default_factory=list)  # the rows above the header
    notes: list[Note] = field(default_factory=list)
    has_level_column: bool = False  # the last column holds each row's level
    header_line: int | None = None  # the grid index of the last header row
    ends_in_partial_row: bool = False
    total_rows: list[Row] = field(default_factory=list)  # the excluded ones

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]

    def drop_rows(self, indexes: set[int]) -> None:
        self.rows = [row for index, row in enumerate(self.rows) if index not in indexes]
        self.lines = [line for index, line in enumerate(self.lines) if index not in indexes]

    def add_column(self, index: int, name: str, cells: list[str]) -> None:
        self.headings.insert(index, Heading(name))
        self.rows = [[*row[:index], cell, *row[index:]] for row, cell in zip(self.rows, cells, strict=True)]
        self.value_columns = [column + (column >= index) for column in self.value_columns]

    def keep_columns(self, kept: list[int]) -> None:
        if len(kept) < len(self.headings):
            self.headings = [self.headings[index] for index in kept]
            self.rows = [[row[index] for index in kept] for row in self.rows]
            self.value_columns = [new for new, old in enumerate(kept) if old in self.value_columns]


def check_width(title: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{title} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Save the ones you need.")


def format_excluded_note(description: str, rows: list[Row]) -> str:
    return f"Set aside {format_count(len(rows), 'row')} {description}: {list_excerpts(rows)}."


def list_excerpts(rows: list[Row]) -> str:
    """Return the first three of `rows`, quoted."""
    return ", ".join(format_excerpt(row) for row in rows[:3]) + (", …" if len(rows) > 3 else "")


def build_totals_assumption(rows: list[Row]) -> Assumption:
    return Assumption(kind="excluded_totals", text=format_excluded_note("of totals", rows))


def parse_column_letters(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def parse_cell_range(cells: str, grid: Grid) -> Area:
    """Return the area of `grid` that an A1-style range names. `B3:F` extends to the last row."""
    match = re.fullmatch(r"([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})(\d*)", cells.upper().replace("$", "").strip())
    if not match:
        raise DataError(f"{cells!r} is not a range of cells. Write one such as B3:F40.")
    rows = range(int(match[2]) - 1, min(int(match[4] or len(grid.rows)), len(grid.rows)))
    columns = range(parse_column_letters(match[1]), min(parse_column_letters(match[3]) + 1, grid.width))
    if len(rows) < 2 or not columns:
        raise DataError(f"{cells} holds no table: {grid.title} has {len(grid.rows)} rows and {grid.width} columns.")
    return Area(rows, columns)
