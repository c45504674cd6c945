"""A bounded sample of a table's rows, and the dependencies between its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from chartchat.data.engine import quote_identifier
from chartchat.data.table import Column, Table
from chartchat.errors import QueryError

type SqlRunner = Callable[[str], Sequence[Sequence[Any]]]

MAX_ROWS = 5000
MAX_DIMENSIONS = 24
MAX_MEASURES = 24


@dataclass(frozen=True)
class Sample:
    """The first rows of a table, by column id. Consecutive rows keep an order's lines and a series together."""

    values: dict[str, Sequence[Any]]
    row_count: int = 0

    def __contains__(self, column: Column) -> bool:
        return column.id in self.values

    def get_keys(self, columns: Sequence[Column]) -> list[tuple[Any, ...]]:
        """Return each row's tuple of the values of `columns`."""
        return list(zip(*(self.values[column.id] for column in columns), strict=True)) or [()] * self.row_count

    def count_distinct(self, columns: Sequence[Column]) -> int:
        return len(set(self.get_keys(columns)))

    def measure_dependency(self, determinant: Column, dependent: Column, max_violations: int) -> tuple[int, int]:
        """Count the rows that repeat a `determinant` value with the same `dependent` value, and with another.

        Rows where either is NULL are skipped. Counting stops once there are more than `max_violations`.
        """
        first_values: dict[Any, Any] = {}
        matches = violations = 0
        for key, value in zip(self.values[determinant.id], self.values[dependent.id], strict=True):
            if key is None or value is None:
                continue
            if key not in first_values:
                first_values[key] = value
            elif first_values[key] == value:
                matches += 1
            elif (violations := violations + 1) > max_violations:
                break
        return matches, violations


def fetch_sample(table: Table, run_sql: SqlRunner, relation: str) -> Sample:
    """Read up to MAX_ROWS rows of the first varying columns of `relation`. A failed query gives an empty sample."""
    varying = [column for column in table.columns if column.distinct > 1 and column.kind != "text"]
    dimensions = sorted((c for c in varying if c.kind != "measure"), key=lambda c: c.kind not in ("time", "identifier"))
    measures = [column for column in varying if column.kind == "measure"]
    ids = [column.id for column in (*dimensions[:MAX_DIMENSIONS], *measures[:MAX_MEASURES])]
    try:
        rows = (
            run_sql(f"SELECT {', '.join(map(quote_identifier, ids))} FROM {relation} LIMIT {MAX_ROWS}") if ids else []
        )
    except QueryError:
        rows = []
    return Sample(dict(zip(ids, zip(*rows, strict=True), strict=True)), len(rows)) if rows else Sample({})
