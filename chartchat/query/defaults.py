"""What an analyst would assume where a request does not say: the aggregate, what is counted, and the time unit."""

from chartchat.data.table import Column, Table
from chartchat.query import periods
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, InSet, Rate, TimeBucket, TimeUnit
from chartchat.query.value_types import infer_column_type

MIN_ADDITIVITY_CONFIDENCE = 0.6
_MAX_LINE_PERIODS: dict[TimeUnit, int] = {"second": 180, "minute": 180, "hour": 72, "day": 92, "month": 150}
_MAX_BAR_PERIODS: dict[TimeUnit, int] = {"second": 60, "minute": 60, "hour": 48, "day": 45, "month": 48, "quarter": 40}
_FEW_DATES = 20


def get_default_measure(column: Column) -> Aggregate | Rate:
    """Return the usual summary of `column`: amounts add, rates and readings average, and the rest is counted.

    The sum of a stock, a cumulative or a repeated column is safe, since `resolve_query` applies its semantics.
    """
    reference, semantics = ColumnRef(column.id), column.semantics
    if semantics.positive_values and column.kind != "measure":
        return Rate(InSet(reference, semantics.positive_values))
    if column.type not in ("integer", "number") or column.kind in ("identifier", "time"):
        return Aggregate("distinct", reference)
    return Aggregate("mean" if semantics.additivity in (None, "non_additive") else "sum", reference)


def is_default_measure_uncertain(column: Column) -> bool:
    """Return whether the evidence for summing or averaging `column` is weak enough to ask."""
    return column.semantics.additivity is not None and column.semantics.confidence < MIN_ADDITIVITY_CONFIDENCE


def get_entity_count(table: Table, entity: str | None = None) -> Aggregate:
    """Return the count of `entity`, a singular noun: its distinct ids if they repeat on several rows, else the rows."""
    key = next((column for column in table.columns if entity and column.semantics.entity == entity), None)
    is_row = key is None or (key.id,) == table.semantics.key
    return Aggregate("count") if key is None or is_row else Aggregate("distinct", ColumnRef(key.id))


def get_default_time_dimension(
    column: Column, time_range: periods.TimeRange | None = None, *, bars: bool = False
) -> Expression:
    """Return `column` in the finest unit that `time_range`, or its whole span, can show without turning into noise."""
    finest = infer_column_type(column).time_unit
    if column.type not in ("date", "datetime") or finest is None or column.low is None or column.high is None:
        return ColumnRef(column.id)
    span = periods.TimeRange(periods.to_datetime(column.low), periods.to_datetime(column.high))
    seconds = (span.intersect(time_range) if time_range else span).seconds
    return TimeBucket(ColumnRef(column.id), _choose_time_unit(column, finest, seconds, span.seconds, bars))


def _choose_time_unit(column: Column, finest: TimeUnit, seconds: float, total_seconds: float, bars: bool) -> TimeUnit:
    if finest in periods.MONTHS_PER_UNIT and not bars:
        return finest
    if _has_monthly_spacing(column, total_seconds / 86_400) and (not bars or column.distinct <= 48):
        return "month"
    for unit, max_periods in (_MAX_BAR_PERIODS if bars else _MAX_LINE_PERIODS).items():
        unit_seconds = periods.SECONDS_PER_UNIT[unit]
        fits = seconds / unit_seconds <= max_periods or (unit == "day" and column.distinct <= _FEW_DATES)
        if fits and unit_seconds >= periods.SECONDS_PER_UNIT[finest]:
            return unit
    return "year"


def _has_monthly_spacing(column: Column, span_days: float) -> bool:
    """Return whether `column` has a date in each month, or in most months and always on the same day."""
    spacing = span_days / max(column.distinct - 1, 1)
    days_of_month = {min(int(str(value)[8:10]), 28) for value in column.values}
    return column.distinct > 2 and (29.5 < spacing < 31.5 or (len(days_of_month) == 1 and 29.5 < spacing < 61))
