"""Small queries that resolution asks of the data, where the profile cannot answer."""

from copy import replace
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from chartchat.data.dataset import Dataset
from chartchat.data.result import Row
from chartchat.data.table import Column, Table
from chartchat.query import nodes, periods
from chartchat.query.compile import compile_query
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Predicate, Query, TimeUnit
from chartchat.query.sql.select import Relation
from chartchat.query.value_types import infer_type


@dataclass(frozen=True)
class DataSpan:
    """The dates that a column covers, each counted to the end of its `unit`. `tolerance` is a usual gap in the rows."""

    time_range: periods.TimeRange
    unit: TimeUnit
    tolerance: timedelta = timedelta()

    def is_start_complete(self, unit: TimeUnit) -> bool:
        start = periods.get_period_start(self.time_range.get_first_index(unit), unit)
        return self.time_range.start - start <= self._get_allowed_gap(unit)

    def is_end_complete(self, unit: TimeUnit) -> bool:
        end = periods.get_period_start(self.time_range.get_last_index(unit) + 1, unit)
        return end - self.time_range.end <= self._get_allowed_gap(unit)

    def get_complete_indexes(self, unit: TimeUnit) -> range:
        first_index = self.time_range.get_first_index(unit) + (not self.is_start_complete(unit))
        return range(first_index, self.time_range.get_last_index(unit) + self.is_end_complete(unit))

    def _get_allowed_gap(self, unit: TimeUnit) -> timedelta:
        return max(self.tolerance, timedelta(seconds=0.07 * periods.SECONDS_PER_UNIT[unit]))


@dataclass(frozen=True)
class Prober:
    dataset: Dataset
    relation: Relation

    @property
    def table(self) -> Table:
        return self.relation.table

    def fetch_rows(
        self, dimensions: tuple[Expression, ...], measures: tuple[Expression, ...], where: tuple[Predicate, ...] = ()
    ) -> list[Row]:
        query = nodes.strip_labels(Query(self.table.name, dimensions, measures, where))
        field_ids = tuple(f"c{index}" for index in range(len(dimensions) + len(measures)))
        return self.dataset.run_query(compile_query(query, self.relation, field_ids, None), limit=None).rows

    def get_bounds(self, expression: Expression, where: tuple[Predicate, ...] = ()) -> tuple[object, object]:
        """Return the minimum and maximum of `expression`. A database's rows may be newer than its profile."""
        column = self._find_column(expression)
        if column and column.low is not None and not where and not self.table.remote:
            return column.low, column.high
        ((low, high),) = self.fetch_rows((), (Aggregate("min", expression), Aggregate("max", expression)), where)
        return low, high

    def get_data_span(self, expression: Expression, period_unit: TimeUnit | None = None) -> DataSpan | None:
        """Return the span of the date `expression`, precise enough to judge periods of `period_unit`; None if empty."""
        match expression:
            case nodes.PartitionAggregate(Aggregate("min" | "max", ColumnRef() as column_reference)):
                expression = column_reference  # a first order could have fallen on any date that the rows cover
        low, high = self.get_bounds(expression)
        if not isinstance(low, str | int | date) or not isinstance(high, str | int | date):
            return None
        first, last = periods.to_datetime(low), periods.to_datetime(high)
        unit = infer_type(expression, self.table).time_unit or "year"
        if unit == "second":
            is_clock = period_unit is not None and periods.SECONDS_PER_UNIT[period_unit] < 86_400
            unit = "second" if is_clock else "hour" if period_unit == "day" else "day"
        indexes = periods.get_period_index(first, unit), periods.get_period_index(last, unit)
        span = DataSpan(periods.get_index_range(*indexes, unit), unit)
        column = self._find_column(expression)
        spacing = (last - first) / max(column.distinct - 1, 1) if column and column.distinct else timedelta()
        if unit in periods.MONTHS_PER_UNIT:
            return replace(span, tolerance=spacing - timedelta(seconds=periods.SECONDS_PER_UNIT[unit], days=3))
        if unit == "hour":  # a day's rows may begin and end with office hours
            return replace(span, tolerance=max(3 * spacing, timedelta(hours=10)))
        return replace(span, tolerance=3 * max(spacing - timedelta(days=1), timedelta()))

    def resolve_period(self, expression: Expression, period: nodes.RelativePeriod) -> nodes.AbsolutePeriod:
        """Return `period` counted back from the latest date of `expression`, or from today if that is earlier."""
        tomorrow = periods.to_datetime(date.today()) + timedelta(days=1)
        span = self.get_data_span(expression, period.unit) or DataSpan(periods.TimeRange(datetime.min, tomorrow), "day")
        if span.time_range.start < tomorrow < span.time_range.end and span.unit not in periods.MONTHS_PER_UNIT:
            span = replace(span, time_range=periods.TimeRange(span.time_range.start, tomorrow))
        return periods.resolve_relative_period(period, span.time_range.end, span.is_end_complete(period.unit))

    def _find_column(self, expression: Expression) -> Column | None:
        return self.table.column(expression.id) if isinstance(expression, ColumnRef) else None


def get_filtered_range(where: tuple[Predicate, ...], operand: Expression) -> periods.TimeRange:
    """Return the interval to which the absolute period filters in `where` confine the date `operand`."""
    time_range = periods.TimeRange(datetime.min, datetime.max)
    for predicate in where:
        match predicate:
            case nodes.InPeriod(filtered, nodes.AbsolutePeriod() as period) if filtered == operand:
                time_range = time_range.intersect(periods.get_period_range(period))
    return time_range
