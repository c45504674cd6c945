"""The sums of each quantity for each group of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from chartchat.analysis.quantity import Quantity
from chartchat.analysis.stats import Array
from chartchat.analysis.table import AGGREGATES_PER_QUERY, AnalysisTable
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Column

GROUPINGS_PER_QUERY = 12
type Rows = Sequence[tuple[Any, ...]]
_SUMS = ("count({raw})", "sum({raw})", "sum({winsorized})")


@dataclass(frozen=True)
class GroupSums:
    """For each group: the number of rows that have the quantity, its total, and its winsorized total."""

    count: Array
    total: Array
    winsorized_total: Array

    def select_groups(self, selection: Any) -> GroupSums:
        return GroupSums(self.count[selection], self.total[selection], self.winsorized_total[selection])


@dataclass(frozen=True)
class GroupedResult:
    keys: list[tuple[Any, ...]]
    sums: dict[Quantity, GroupSums]


def aggregate_by_keys(table: AnalysisTable, keys: Sequence[str], quantities: Sequence[Quantity]) -> GroupedResult:
    return _aggregate_in_batches(
        lambda fields: table.select_rows(fields, keys).rows, len(keys), table.count_quantity, quantities
    )


def aggregate_by_each_column(
    table: AnalysisTable, columns: Sequence[Column], quantities: Sequence[Quantity]
) -> Iterator[GroupedResult]:
    """Yield the sums by each of `columns`. They share queries, which on a wide table cost more to plan than to run."""
    for start in range(0, len(columns), GROUPINGS_PER_QUERY):
        keys = [quote_identifier(column.id) for column in columns[start : start + GROUPINGS_PER_QUERY]]
        tail = f"GROUP BY GROUPING SETS ({', '.join(f'({key})' for key in keys)}) ORDER BY {', '.join(keys)}"
        grouped = _aggregate_in_batches(
            partial(_select_rows, table, keys, tail), len(keys), table.count_quantity, quantities
        )
        for index in range(len(keys)):
            row_indices = [row_index for row_index, key in enumerate(grouped.keys) if key[index] is not None]
            yield GroupedResult(
                [(grouped.keys[row_index][index],) for row_index in row_indices],
                {q: s.select_groups(row_indices) for q, s in grouped.sums.items()},
            )


def _select_rows(table: AnalysisTable, keys: Sequence[str], tail: str, fields: Sequence[str]) -> Rows:
    return table.select_rows([*keys, *fields], tail=tail).rows


def _aggregate_in_batches(
    select: Callable[[list[str]], Rows], key_count: int, count: Quantity, quantities: Sequence[Quantity]
) -> GroupedResult:
    """Return the sums of `quantities`. `select` must return the same groups in the same order for any fields."""
    batch_size = AGGREGATES_PER_QUERY // len(_SUMS)
    keys: list[tuple[Any, ...]] = []
    sums: dict[Quantity, GroupSums] = {}
    for start in range(0, max(len(quantities), 1), batch_size):
        batch = quantities[start : start + batch_size]
        fields = [form.format(raw=q.sql, winsorized=q.winsorized_sql) for q in batch for form in _SUMS]
        rows = select(["count(*)", *fields])
        keys = [row[:key_count] for row in rows]
        cells = np.array([row[key_count:] for row in rows], dtype=float).reshape(len(rows), len(fields) + 1)
        counts, *columns = np.nan_to_num(cells).T
        sums[count] = GroupSums(counts, counts, counts)
        sums |= {quantity: GroupSums(*columns[3 * index : 3 * index + 3]) for index, quantity in enumerate(batch)}
    return GroupedResult(keys, sums)
