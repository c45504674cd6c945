"""Assemble the dimensions of a request."""

from copy import replace
from datetime import timedelta

from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.phrases import TIME, Dimension, Quantity
from chartchat.parser.rules.dimensions import MAX_UNBINNED_VALUES
from chartchat.parser.schema import Schema
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.nodes import (
    AbsolutePeriod,
    Bins,
    Expression,
    InPeriod,
    Predicate,
    RelativePeriod,
    TimeBucket,
    TimePart,
    get_column_ids,
)
from chartchat.query.periods import SECONDS_PER_UNIT, TimeRange, get_period_range, to_datetime

_PARTS_OF_YEAR = {"quarter": "quarter_of_year", "month": "month_of_year", "week": "week_of_year"}


def is_time_axis(schema: Schema, expression: Expression) -> bool:
    info = schema.get_column(expression)
    return isinstance(expression, TimeBucket) or bool(info and info.is_time)


def get_first_period(predicate: Predicate) -> str | None:
    """Return the period at which `predicate` starts, if it selects absolute dates."""
    is_absolute = isinstance(predicate, InPeriod) and isinstance(predicate.period, AbsolutePeriod)
    return predicate.period.first if is_absolute else None  # type: ignore[union-attr]


def is_temporal(schema: Schema, expression: Expression) -> bool:
    return isinstance(expression, TimePart) or is_time_axis(schema, expression)


def collect_dimensions(clauses: Clauses) -> list[Dimension]:
    """Return the dimensions in request order, each once. A column gives way to a bucket or bins of itself."""
    dimensions: dict[Expression, Dimension] = {}
    for dimension in clauses.get_values("DIMENSION"):
        earlier = dimensions.get(dimension.expression, dimension)
        dimensions[dimension.expression] = Dimension(
            dimension.expression,
            earlier.marker
            if earlier.marker in ("which", None) and dimension.marker != "versus" and earlier.marker
            else dimension.marker or earlier.marker,
            dimension.channel or earlier.channel,
            dimension.selection or earlier.selection,
        )
    derived_ids = {i for e in dimensions if not clauses.schema.get_column(e) for i in get_column_ids(e)}
    kept = [d for e, d in dimensions.items() if not ((info := clauses.schema.get_column(e)) and info.id in derived_ids)]
    return [replace(dimension, expression=_choose_grain(clauses, dimension.expression)) for dimension in kept]


def _choose_grain(clauses: Clauses, expression: Expression) -> Expression:
    """Return a date in its default unit, and a continuous number in bins."""
    info = clauses.schema.get_column(expression)
    if info and info.is_date:
        clauses.uses_time = True
        if (
            clauses.select("RANKING")
            and info.column.grain in ("day", "time")
            and any(d.expression == expression for d in clauses.get_values("DIMENSION"))
        ):
            return TimeBucket(expression, "day")
        return get_default_time_dimension(info.column, _get_time_range(clauses, expression), bars=clauses.kind == "bar")
    is_continuous = bool(info and info.is_numeric and info.column.distinct > MAX_UNBINNED_VALUES)
    is_continuous |= bool(info and info.is_time and clauses.kind == "histogram" and info.column.distinct > 30)
    if is_continuous or (info and info.is_numeric and clauses.select("BIN_WIDTH")):
        expression = Bins(expression)
    return apply_bin_width(clauses, expression)


def apply_bin_width(clauses: Clauses, expression: Expression) -> Expression:
    phrase = next(iter(clauses.select("BIN_WIDTH")), None)
    if phrase is None or not isinstance(expression, Bins):
        return expression
    clauses.phrases.remove(phrase)
    if isinstance(phrase.value, Quantity):
        return Bins(expression.operand, phrase.value.value)
    info = clauses.schema.get_column(expression.operand)
    extent = float(info.column.high or 0) - float(info.column.low or 0) if info else 0
    return Bins(expression.operand, float(f"{extent / phrase.value:.1g}") or None)


def _get_time_range(clauses: Clauses, date: Expression) -> TimeRange | None:
    info = clauses.schema.get_column(date)
    current = clauses.context.current if clauses.is_edit else None
    conditions: list[Predicate] = [*clauses.get_values("CONDITION"), *(current.query.where if current else ())]
    for condition in conditions:
        match condition:
            case InPeriod(operand, AbsolutePeriod() as period) if operand == date:
                return get_period_range(period)
            case InPeriod(operand, RelativePeriod(unit, count)) if operand == date and info:
                end = to_datetime(str(info.column.high))
                return TimeRange(
                    end
                    - min(timedelta(seconds=count * SECONDS_PER_UNIT[unit]), end - to_datetime(str(info.column.low))),
                    end,
                )
    return None


def make_time_dimension(clauses: Clauses, unit: str | None = None) -> Expression:
    """Return the time column in `unit`, or else in its default unit."""
    if unit:
        return clauses.bind_time(TimeBucket(TIME, unit))  # type: ignore[arg-type]
    if clauses.time_column is None:
        ordered = clauses.schema.find_named_column("year", "month", "quarter", "week", "period", "season", "day")
        if ordered is None:
            raise IncompleteParseError("The table has no date or year column for that.")
        return ordered.reference
    clauses.uses_time = True
    return _choose_grain(clauses, clauses.time_column.reference)


def overlay_years(dimensions: tuple[Expression, ...]) -> tuple[Expression, ...]:
    """Return `dimensions` with months, weeks or quarters as parts of the year, if the year is a dimension too."""
    years = {item.operand for item in dimensions if isinstance(item, TimeBucket) and item.unit == "year"}
    return tuple(
        TimePart(item.operand, _PARTS_OF_YEAR[item.unit])  # type: ignore[arg-type]
        if isinstance(item, TimeBucket) and item.operand in years and item.unit in _PARTS_OF_YEAR
        else item
        for item in dimensions
    )
