"""A table after layout detection and before type inference, and SQL for the files that back it."""

import csv
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chartchat.data.engine import quote_literal
from chartchat.data.reading.grid import Heading
from chartchat.data.reading.notes import Note
from chartchat.data.table import ColumnType

MAX_LINE_LENGTH = 8_000_000


@dataclass
class RawTable:
    """`relation` is a FROM item with the fields c0, c1…, one per heading. A field is text unless it is in `types`."""

    title: str
    headings: list[Heading]
    relation: str
    name: str = ""
    types: dict[int, ColumnType] = field(default_factory=dict)
    orders: dict[int, tuple[str, ...]] = field(default_factory=dict)  # of columns whose order the source gives
    float_columns: set[int] = field(default_factory=set)  # columns whose fractions were stored as numbers
    delimiter: str = ""
    title_measure: Heading = field(default_factory=lambda: Heading(""))  # the measure that the title names
    ids: dict[int, str] = field(default_factory=dict)  # of columns whose id does not follow from their name
    notes: list[Note] = field(default_factory=list)
    has_level_column: bool = False  # the last column holds each row's level
    duration_columns: set[int] = field(default_factory=set)  # columns that the source stores as durations
    value_columns: list[int] = field(default_factory=list)  # numbers or dates in the rows that layout detection saw
    column_notes: dict[int, Note] = field(default_factory=dict)
    part_of: str | None = None
    has_layout: bool = False  # from a grid, whose rows were already searched for totals
    is_title_from_cells: bool = False
    ends_in_partial_row: bool = False


def stage_rows(rows: Iterable[Sequence[str]], width: int, temp_directory: Path) -> str:
    """Write `rows` to a CSV file in `temp_directory`, and return the FROM item that reads it."""
    path = temp_directory / f"{uuid.uuid4().hex}.csv"
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return build_csv_relation(path, width, "delim = ',', escape = '\"', new_line = '\\r\\n'")


def build_csv_relation(path: Path, width: int, options: str) -> str:
    columns = {f"c{index}": "VARCHAR" for index in range(width)}
    return (
        f"read_csv({quote_path(path)}, columns = {columns}, auto_detect = false, header = false, quote = '\"', "
        f"compression = 'none', hive_partitioning = false, max_line_size = {MAX_LINE_LENGTH}, "
        f"buffer_size = {MAX_LINE_LENGTH}, {options})"
    )


def build_parquet_relation(path: Path) -> str:
    return f"read_parquet({quote_path(path)}, hive_partitioning = false)"


def quote_path(path: Path) -> str:
    """Return `path` as an SQL literal with glob characters escaped, as in `sales [2].csv`."""
    return quote_literal("".join(f"[{character}]" if character in "*?[" else character for character in str(path)))
