"""Compute each column's kind and statistics with portable SQL."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from chartchat.data import aggregate_members
from chartchat.data.column_kinds import classify_column
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Column, ColumnType, Scalar

type SqlRunner = Callable[[str], list[tuple[Any, ...]]]
type FieldSpec = tuple[str, str, ColumnType]  # name, id, type

MAX_EXACT_DISTINCT = 1000
MAX_LISTED_VALUES = 60
MAX_VALUE_LENGTH = 1000  # longer text is cut in `values`, `low` and `high`
_SAMPLE_ROWS = 5000
_SAMPLE_CELLS = 500_000


@dataclass
class _ColumnStats:
    counts: Counter[Scalar]  # of every value while there are at most MAX_EXACT_DISTINCT, else of some
    distinct: int
    non_null_count: int
    low: Scalar | None
    high: Scalar | None


def profile_relation(run_sql: SqlRunner, relation: str, fields: Sequence[FieldSpec]) -> tuple[tuple[Column, ...], int]:
    """Return the columns and row count of `relation`, a FROM item whose field names are the ids in `fields`."""
    limit = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(fields))
    sample = run_sql(
        f"SELECT {', '.join(quote_identifier(column_id) for _, column_id, _ in fields)} FROM {relation} LIMIT {limit}"
    )
    samples = list(zip(*sample, strict=True)) or [()] * len(fields)
    column_stats = [_compute_stats(Counter(values), field[2]) for values, field in zip(samples, fields, strict=True)]
    row_count = len(sample) if len(sample) < limit else _extend_stats_to_table(run_sql, relation, fields, column_stats)
    return tuple(
        _build_column(field, stats, row_count) for field, stats in zip(fields, column_stats, strict=True)
    ), row_count


def _compute_stats(raw_counts: Counter[Any], column_type: ColumnType) -> _ColumnStats:
    raw_counts.pop(None, None)
    value_types = set(map(type, raw_counts))
    is_numeric = column_type in ("integer", "number")
    if value_types <= {int, float} and is_numeric and all(map(math.isfinite, raw_counts)):
        counts, ordered = raw_counts, list(raw_counts)
    else:
        scalars = ((_convert_to_scalar(value, column_type), count) for value, count in raw_counts.items())
        counts = Counter({scalar: count for scalar, count in scalars if scalar is not None})
        ordered = [value for value in counts if isinstance(value, str) != is_numeric]
    return _ColumnStats(counts, len(counts), counts.total(), min(ordered, default=None), max(ordered, default=None))


def _extend_stats_to_table(
    run_sql: SqlRunner, relation: str, fields: Sequence[FieldSpec], column_stats: list[_ColumnStats]
) -> int:
    """Update `column_stats` from the sample to the whole `relation`, and return its row count."""
    high_cardinality = []
    for index, (_, column_id, column_type) in enumerate(fields):
        if column_stats[index].distinct <= MAX_EXACT_DISTINCT:
            groups = run_sql(
                f"SELECT {quote_identifier(column_id)}, COUNT(*) FROM {relation} GROUP BY 1 LIMIT {_SAMPLE_ROWS}"
            )
            column_stats[index] = _compute_stats(Counter(dict(groups)), column_type)
            if len(groups) < _SAMPLE_ROWS:
                continue
        high_cardinality.append((quote_identifier(column_id), column_type, column_stats[index]))
    measures = "".join(f", COUNT({field}), MIN({field}), MAX({field})" for field, _, _ in high_cardinality)
    row_count, *aggregates = run_sql(f"SELECT COUNT(*){measures} FROM {relation}")[0]
    for index, (_, column_type, stats) in enumerate(high_cardinality):
        non_null_count, low, high = aggregates[3 * index : 3 * index + 3]
        stats.non_null_count, stats.low, stats.high = (
            non_null_count,
            _convert_to_scalar(low, column_type),
            _convert_to_scalar(high, column_type),
        )
        stats.distinct = _estimate_distinct_count(stats.counts, non_null_count)
    return int(row_count)


def _estimate_distinct_count(counts: Counter[Scalar], non_null_count: int) -> int:
    """Return the Chao1 estimate of the distinct count, from the singletons and doubletons in `counts`."""
    frequency_counts = Counter(counts.values())
    if frequency_counts[1] == len(counts):
        return non_null_count
    return min(non_null_count, len(counts) + frequency_counts[1] ** 2 // (2 * frequency_counts[2] + 1))


def _convert_to_scalar(value: Any, column_type: ColumnType) -> Scalar | None:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return bool(value) if column_type == "boolean" and value is not None else value
    return str(value)


def _truncate_text(value: Scalar) -> Scalar:
    return value[:MAX_VALUE_LENGTH] if isinstance(value, str) else value


def _build_column(field: FieldSpec, stats: _ColumnStats, row_count: int) -> Column:
    name, column_id, column_type = field
    values = [value for value, _ in stats.counts.most_common(MAX_EXACT_DISTINCT)]
    if column_type == "text":
        values = [_truncate_text(value) for value in values]
    column = Column(
        name=name,
        id=column_id,
        kind="category",
        type=column_type,
        distinct=stats.distinct,
        missing=row_count - stats.non_null_count,
        low=stats.low and _truncate_text(stats.low),
        high=stats.high and _truncate_text(stats.high),
        values=tuple(values[:MAX_LISTED_VALUES]),
        wholes=tuple(aggregate_members.find_country_groups(values)),
    )
    return classify_column(column, values, stats.non_null_count)
