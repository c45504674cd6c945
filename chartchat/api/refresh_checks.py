"""Compares newly read sources with the stored ones, before they are replaced."""

import filecmp
from collections.abc import Iterable, Sequence
from contextlib import suppress

from chartchat.chart.chart import Chart
from chartchat.data.dataset import Dataset
from chartchat.data.table import Source, Table
from chartchat.errors import DataError

MAX_LISTED_COLUMNS = 8


def find_damage(old: Source, new: Source) -> str | None:
    """Return why `new` looks like an incomplete or unrelated file, or None if it can replace `old` unasked."""
    # A table with periods across its columns gains and loses them by design, so its long form is compared.
    wide_names = {table.long_of for table in old.tables}
    snapshots = [table for table in old.tables if table.path and table.name not in wide_names]
    if missing := format_missing_columns(snapshots, new.tables):
        return f"it no longer has {missing}"
    if new.ends_in_partial_row and not old.ends_in_partial_row:
        return "it ends in a partial row, so it may be cut short"
    return None


def format_missing_columns(old_tables: Iterable[Table], new_tables: Iterable[Table]) -> str:
    """Return a list of the names of the columns of `old_tables` that `new_tables` lack, or "" if there are none."""
    kept = {(table.name, column.id) for table in new_tables for column in table.columns}
    names = list({repr(c.name): None for table in old_tables for c in table.columns if (table.name, c.id) not in kept})
    excess = len(names) - MAX_LISTED_COLUMNS
    return ", ".join(names[:MAX_LISTED_COLUMNS]) + (f" and {excess} more" if excess > 0 else "")


def has_same_data(old: Source, new: Source) -> bool:
    """Return whether both sources consist of snapshots with equal profiles and identical rows."""
    profiles = [[table.model_copy(update={"path": None}) for table in source.tables] for source in (old, new)]
    with suppress(OSError):  # a snapshot is missing
        return profiles[0] == profiles[1] and all(
            before.path and after.path and filecmp.cmp(before.path, after.path, shallow=False)
            for before, after in zip(old.tables, new.tables, strict=True)
        )
    return False


def find_degraded_columns(old: Dataset, new: Dataset) -> set[tuple[str, str]]:
    """Return the (table name, column id) of each measure or date of `old` that is text in `new`."""
    text_columns = {(table.name, c.id) for table in new.tables for c in table.columns if c.type == "text"}
    return text_columns & {
        (table.name, column.id)
        for table in old.tables
        for column in table.columns
        if column.kind in ("measure", "time") and column.type != "text"
    }


def check_column_types(charts: Sequence[Chart], degraded: set[tuple[str, str]], new: Dataset) -> None:
    """Raise DataError if one of `charts` reads a `degraded` column: on `new`, its sum would become a count."""
    for chart in charts:
        for result in chart.inlined.results:
            for table, column in chart.dataset.get_referenced_columns(result.sql):
                if (table.name, column.id) in degraded:
                    values = new.get_table(table.name).column(column.id).values
                    actual = f"text, such as {values[0]!r}" if values else "nothing"
                    expected = "dates" if column.kind == "time" else "numbers"
                    raise DataError(
                        f"Chart {chart.number} needs {expected} in {column.name!r}, which now holds {actual}."
                    )
