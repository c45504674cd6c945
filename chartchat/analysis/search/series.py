"""A quantity as a series over whole periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from chartchat.analysis.candidate import build_query
from chartchat.analysis.quantity import Quantity, render_expression
from chartchat.analysis.search.aggregation import GroupSums
from chartchat.analysis.stats import Array
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_group_name
from chartchat.chart.definition import Annotation, ChartDefinition, Encoding, Style
from chartchat.data.table import Column, Scalar
from chartchat.query import periods as calendar
from chartchat.query.nodes import (
    Aggregate,
    ColumnRef,
    Expression,
    InPeriod,
    InSet,
    Predicate,
    Query,
    TimeBucket,
    TimeUnit,
)
from chartchat.query.resolve import resolve_query

MIN_ROWS_FOR_SAMPLING_VARIANCE = 6
MIN_DENSE_ROWS = 5
MIN_INDEX_PERIODS = 3
# Tests need more periods than a chart does, so these are later than the switches of the default time unit.
MAX_DAILY_SPAN_DAYS = 180
MAX_MONTHLY_SPAN_YEARS = 40
MAX_NATIVE_SPAN_YEARS = 100


@dataclass(frozen=True)
class PeriodIndex:
    """The whole periods of one date column. `is_trimmed` is set if a partial period was left out at either end."""

    column: Column
    unit: TimeUnit
    indexes: range
    is_trimmed: bool

    @property
    def dimension(self) -> Expression:
        reference = ColumnRef(self.column.id)
        return reference if self.column.type == "integer" else TimeBucket(reference, self.unit)

    @property
    def has_event_dates(self) -> bool:
        """Whether rows carry their own day, as events do, and are not figures for whole periods."""
        return self.column.grain in ("day", "time")

    @property
    def is_weekly(self) -> bool:
        """Whether there is one date a week, so that a month's total depends on whether it holds four or five."""
        first, last = (calendar.to_datetime(bound or 1) for bound in (self.column.low, self.column.high))
        return self.column.grain == "day" and (last - first).days == 7 * (self.column.distinct - 1)

    @property
    def filters(self) -> list[Predicate]:
        whole = calendar.get_index_range(self.indexes[0], self.indexes[-1], self.unit)
        return [InPeriod(ColumnRef(self.column.id), calendar.make_absolute_period(whole))] if self.is_trimmed else []

    def reindex_sums(self, keys: Sequence[Any], sums: GroupSums) -> GroupSums:
        """Return `sums`, which has an entry for each period start in `keys`, with an entry for each of `indexes`."""
        positions = (
            np.array([calendar.get_period_index(key, self.unit) for key in keys], dtype=int) - self.indexes.start
        )
        is_inside = (positions >= 0) & (positions < len(self.indexes))
        parts = (sums.count, sums.total, sums.winsorized_total)
        return GroupSums(
            *(np.bincount(positions[is_inside], part[is_inside], len(self.indexes)).astype(float) for part in parts)
        )


@dataclass(frozen=True)
class Series:
    """`values` are what the chart plots. Tests use `robust_values`: winsorized, and per day for monthly totals."""

    table: AnalysisTable
    periods: PeriodIndex
    quantity: Quantity
    is_sum: bool
    indexes: list[int]
    values: Array
    robust_values: Array
    weights: Array
    row_counts: Array
    group: tuple[Column, Scalar] | None = None

    @property
    def labels(self) -> list[str]:
        return [calendar.format_period(index, self.periods.unit) for index in self.indexes]

    @property
    def starts(self) -> list[date]:
        return [calendar.get_period_start(index, self.periods.unit).date() for index in self.indexes]

    @property
    def name(self) -> str:
        if self.quantity.kind == "count" or self.row_counts.max() == 1:
            name = self.quantity.average_label if self.quantity.is_derived else self.quantity.name
        else:
            name = self.quantity.total_label if self.is_sum else self.quantity.average_label
        return f"{name} for {format_group_name(*self.group)}" if self.group else name

    @property
    def is_sparse(self) -> bool:
        """Whether a period's value comes from one row or a few, as a reported figure does."""
        return bool(self.quantity.kind != "count" and np.median(self.row_counts) < MIN_DENSE_ROWS)

    @property
    def sampling_variance(self) -> float:
        """The variance of a weighted robust value if rows arrive at random; 0 if it is unknown."""
        if self.quantity.kind == "count":
            return float(self.robust_values.mean() ** 2 / self.values.mean())
        return (
            self.quantity.standard_deviation**2
            if not self.is_sum and np.median(self.row_counts) >= MIN_ROWS_FOR_SAMPLING_VARIANCE
            else 0.0
        )

    @property
    def per_period_suffix(self) -> str:
        """The suffix of an average of totals, such as " a month"; otherwise empty."""
        return f" a {self.periods.unit}" if self.is_sum and self.row_counts.max() > 1 else ""

    @property
    def sql(self) -> str:
        field = f"{'sum' if self.is_sum else 'avg'}({self.quantity.sql})"
        where = [self.table.build_equality_sql(*self.group)] if self.group else []
        return self.table.build_sql([field], [render_expression(self.periods.dimension, self.table.source)], where)

    def build_query(self, *dimensions: Expression) -> Query:
        """Return the query of this series, by `dimensions` if any are given and otherwise by period."""
        filters = [InSet(ColumnRef(self.group[0].id), (self.group[1],))] if self.group else []
        measure = self.quantity.build_measure(is_sum=self.is_sum)
        return build_query(
            self.table, dimensions or (self.periods.dimension,), measure, *self.periods.filters, *filters
        )

    def build_line_chart(self, *annotations: Annotation, highlight: tuple[Scalar, ...] = ()) -> ChartDefinition:
        return ChartDefinition(self.build_query(), Encoding("line"), Style(highlight=highlight), annotations)


def build_period_index(table: AnalysisTable, column: Column) -> PeriodIndex | None:
    """Return the whole periods of `column` in the unit that suits the tests, or None if there are too few."""
    prober = resolve_query(Query(table.source.name, (), (Aggregate("count"),)), table.dataset).prober
    span = prober.get_data_span(ColumnRef(column.id))
    if span is None or span.time_range.end.year >= 9999:
        return None
    days = span.time_range.seconds / 86_400
    unit: TimeUnit = (
        "day" if days <= MAX_DAILY_SPAN_DAYS else "month" if days < MAX_MONTHLY_SPAN_YEARS * 366 else "year"
    )
    if column.grain in ("month", "quarter", "year") and (days < MAX_NATIVE_SPAN_YEARS * 366 or column.grain == "year"):
        unit = column.grain
    covered = range(span.time_range.get_first_index(unit), span.time_range.get_last_index(unit) + 1)
    indexes = covered[1:-1] if unit == "day" and column.grain == "time" else span.get_complete_indexes(unit)
    return (
        PeriodIndex(column, unit, indexes, indexes != covered)
        if len(covered) >= MIN_INDEX_PERIODS and indexes
        else None
    )


def build_series(
    table: AnalysisTable,
    periods: PeriodIndex,
    quantity: Quantity,
    sums: GroupSums,
    is_sum: bool,
    group: tuple[Column, Scalar] | None = None,
    table_row_counts: Array | None = None,
) -> Series:
    """Return the series of `sums`. An empty period is a gap, unless `table_row_counts` has rows in it."""
    is_present = sums.count > 0
    if table_row_counts is not None and quantity.kind == "count":
        after_first, before_last = np.cumsum(is_present) > 0, np.cumsum(is_present[::-1])[::-1] > 0
        is_present = (table_row_counts > 0) & after_first & before_last
    indexes = [index for index, is_kept in zip(periods.indexes, is_present, strict=True) if is_kept]
    sums = sums.select_groups(is_present)
    if indexes and sums.count.max() == 1:
        # Single figures are the series itself, and winsorizing them at fixed percentiles would flatten a trend's ends.
        values, robust_values, weights = sums.total, np.clip(sums.total, *_compute_tukey_fences(sums.total)), sums.count
    elif not is_sum:
        values, robust_values, weights = sums.total / sums.count, sums.winsorized_total / sums.count, sums.count
    else:
        values, weights = sums.total, np.ones(len(indexes))
        winsorized_totals = sums.count * quantity.low + sums.winsorized_total * (quantity.high - quantity.low)
        robust_values = sums.count if quantity.kind == "count" else winsorized_totals
        if periods.has_event_dates and periods.unit == "month" and indexes and np.ptp(sums.count) > 0:
            robust_values = robust_values / [calendar.get_index_range(i, i, "month").seconds / 86_400 for i in indexes]
    return Series(table, periods, quantity, is_sum, indexes, values, robust_values, weights, sums.count, group)


def _compute_tukey_fences(values: Array) -> tuple[float, float]:
    low, high = np.quantile(values, (0.25, 0.75))
    return (low - 1.5 * (high - low), high + 1.5 * (high - low)) if high > low else (values.min(), values.max())
