"""The schema of a source: its tables, columns and corrections. These models are stored with a project as JSON."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from chartchat import settings
from chartchat.errors import DataError, format_suggestion

ColumnKind = Literal["measure", "category", "ordered category", "time", "identifier", "text"]
ColumnType = Literal["integer", "number", "text", "boolean", "date", "datetime"]
TimeGrain = Literal["year", "quarter", "month", "day", "time"]
Scalar = bool | int | float | str
type Quantity = Literal["money", "unit_price", "count", "rate", "duration", "reading", "score"]
type Additivity = Literal["additive", "semi_additive", "cumulative", "non_additive", "repeated"]
type Geography = Literal["country", "us_state", "latitude", "longitude"]
type AssumptionKind = Literal[
    # Of a table
    "excluded_totals",
    "continuation_rows",
    "combined_blocks",
    "hidden_rows",
    "partial_row",
    "cell_range",
    # Of a column
    "date_order",
    "date_suffix",
    "century",
    "time_zone",
    "decimal_mark",
    "sign",
    "mixed_percentages",
    "duration",
    "scale",
    "sentinel",
    "censored",
    "unparsed",
    "merged_labels",
]

SNAPSHOT_DIRECTORY = "snapshots"  # inside the store directory


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Correction(FrozenModel):
    """A user's override of how a source is read. Without `table` or `column`, it applies to all of them."""

    table: str | None = None
    column: str | None = None
    header_row: int | None = None
    cells: str | None = None  # a range such as B3:F40
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    kind: ColumnKind | None = None
    encoding: str | None = None  # of a text file, such as windows-1250
    sentinel: Literal["missing", "number"] | None = None  # what a value such as -999 or 9999 is


class Assumption(FrozenModel):
    """A decision of the reader that changes numbers. `text` is a sentence for the user, and may quote cells."""

    kind: AssumptionKind
    text: str


class ColumnSemantics(FrozenModel):
    """What a column means. `chartchat.data.semantics` infers it, and the user's overrides replace it."""

    quantity: Quantity | None = None
    additivity: Additivity | None = None  # None for a column that is no measure
    confidence: float = 1.0  # of `additivity`; below 0.6, ask before choosing an aggregate
    is_summable: bool = False  # non-additive by default, but an explicit total is meaningful: salary, weight
    repeated_per: str | None = None  # id of the parent key on whose rows the value repeats
    additive_within: tuple[str, ...] = ()  # ids of currency, unit or indicator columns that must not be mixed
    positive_values: tuple[Scalar, ...] = ()  # the true side of a flag or status: Yes, 1, Churned
    polarity: Literal["higher_is_better", "lower_is_better"] | None = None  # of a measure, or of a flag's rate
    label: str | None = None  # what a column named "Value" measures, where the table says so
    entity: str | None = None  # singular noun that the column identifies: "order" for order_id
    parent: str | None = None  # id of the category above this one in a hierarchy
    geography: Geography | None = None


class TableSemantics(FrozenModel):
    """What a table's rows are."""

    entity: str | None = None  # singular noun for a row: "ticket", "order line"
    key: tuple[str, ...] = ()  # ids of the columns that identify a row, such as country and year
    time_column: str | None = None
    main_measure: str | None = None
    version: int = 0  # of the inference rules; 0 for a table that was stored without semantics


class Column(FrozenModel):
    """`name` is as in the file and shown on charts; specs, SQL and prompts use `id`."""

    name: str
    id: str
    kind: ColumnKind
    type: ColumnType
    unit: str | None = None  # "$", "%", "kg"; a cell of 45% is held as 45
    grain: TimeGrain | None = None  # for kind "time"; years are whole numbers, every other grain is a date
    order: tuple[str, ...] = ()  # an ordered category's text values, first to last; numbers sort by value
    question: str | None = None  # set while the values are ambiguous; queries on the column are then rejected
    distinct: int = 0  # exact up to 1,000, then an estimate
    missing: int = 0
    low: Scalar | None = None  # dates as ISO text
    high: Scalar | None = None
    values: tuple[Scalar, ...] = ()  # up to 60, most frequent first; all of them when `distinct` allows
    wholes: tuple[str, ...] = ()  # values that include others of this column, as World does France
    assumptions: tuple[Assumption, ...] = ()
    name_from_cells: bool = False  # `name` and `id` may be cell text rather than a header
    semantics: ColumnSemantics = ColumnSemantics()

    @property
    def overlap_warning(self) -> str:
        """The message that explains why a column with `wholes` cannot be summed across."""
        examples = " and ".join(self.wholes[:2])
        return f"{self.name} holds groups such as {examples} beside their parts, so a total over it counts twice."


class Table(FrozenModel):
    """A snapshot (`path`), a view (`sql`) or a table in a database (`remote`). Its fields are the column ids."""

    name: str  # safe in SQL, and unique in its project
    title: str = ""  # the sheet or caption, for people
    columns: tuple[Column, ...]
    row_count: int
    notes: tuple[str, ...] = ()  # everything that the reader excluded or assumed
    path: str | None = None
    sql: str | None = None
    remote: str | None = None
    long_of: str | None = None  # this is the long form of that table, whose periods run across its columns
    level: str | None = None  # the id of a whole-number column: 1 for top parent rows, more for the rows they sum
    part_of: str | None = None  # the combined table that also contains these rows
    assumptions: tuple[Assumption, ...] = ()  # those that affect every column
    name_from_cells: bool = False  # `name` and `title` contain cell text, such as a title row
    ends_in_partial_row: bool = False  # the file's last line has fewer cells than the rows above it
    semantics: TableSemantics = TableSemantics()

    @field_validator("path")
    @classmethod
    def _relocate_snapshot_path(cls, path: str | None) -> str | None:
        """Rebase `path` onto the current store directory, in case the store was moved or copied."""
        if path is None or Path(path).parts[-3:-2] != (SNAPSHOT_DIRECTORY,):
            return path
        relocated = settings.get_store_directory().joinpath(*Path(path).parts[-3:])
        return str(relocated) if relocated.is_file() else path

    def column(self, name: str) -> Column:
        """Return the column whose id is `name`, or else whose name matches it case-insensitively."""
        by_name = {key.casefold(): column for column in self.columns for key in (column.name, column.id)}
        match = next((column for column in self.columns if column.id == name), by_name.get(name.casefold()))
        if match is None:
            raise DataError(
                f"{self.name} has no column {name!r}. {format_suggestion(name, (c.id for c in self.columns))}"
            )
        return match

    def rows(self) -> list[dict[str, Any]]:
        """Return every row as a dict of typed values, keyed by column name."""
        from chartchat.data.dataset import Dataset

        result = Dataset([self]).run_query(f'SELECT * FROM "{self.name}"', limit=None)
        names = [column.name for column in self.columns]
        return [dict(zip(names, row, strict=True)) for row in result.rows]


class LiteralTable(Table):
    """A generated view whose `sql` lists its rows and reads no table, so that it need not be parsed."""


class Source(FrozenModel):
    """One file, directory, frame or database of a project. `location` never contains a password."""

    location: str
    stamp: str = ""  # changes when the source does; empty when there is nothing to watch
    corrections: tuple[Correction, ...] = ()
    tables: tuple[Table, ...]

    @property
    def ends_in_partial_row(self) -> bool:
        return any(table.ends_in_partial_row for table in self.tables)
