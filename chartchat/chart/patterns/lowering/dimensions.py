"""Builds a dimension from a column and a time unit or a bin width, and takes one apart again."""

from typing import Any, get_args

from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES, MAX_COLORS
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.nodes import ColumnRef, Expression, Predicate
from chartchat.query.probes import get_filtered_range
from chartchat.query.validation import normalize_query
from chartchat.query.value_types import infer_type

_MAX_BIN_COUNT = 500


def split_dimension(dimension: Expression) -> tuple[Expression, dict[str, Any]]:
    """Return the column of `dimension`, and the `time_unit` or `bin` slot that groups it, if any."""
    match dimension:
        case nodes.TimeBucket(operand, unit) | nodes.TimePart(operand, unit):
            return operand, {"time_unit": unit}
        case nodes.Bins(operand, width, ()):
            return operand, {"bin": width or True}
    return dimension, {}


def is_date_column(expression: Expression | None, table: Table) -> bool:
    """Return whether `expression` is a column of dates, or a period of one."""
    return expression is not None and infer_type(split_dimension(expression)[0], table).is_date


def apply_time_unit(date: Expression, unit: Any, table: Table) -> Expression:
    """Return the period or cyclic part `unit` of `date`. A period is never finer than the column's own."""
    if unit in get_args(nodes.TimePartName.__value__):
        return nodes.TimePart(date, unit)
    finest = infer_type(date, table).time_unit or unit
    return nodes.TimeBucket(date, max(unit, finest, key=periods.SECONDS_PER_UNIT.__getitem__))


def choose_time_dimension(
    date: Expression, where: tuple[Predicate, ...], table: Table, *, is_banded: bool
) -> Expression:
    """Return `date` in the unit that suits the span that the filters `where` leave."""
    if not isinstance(date, ColumnRef):
        return date
    filters = normalize_query(nodes.Query(table.name, measures=(nodes.Aggregate("count"),), where=where), table).where
    return get_default_time_dimension(table.column(date.id), get_filtered_range(filters, date), bars=is_banded)


def apply_bins(number: Expression, width: bool | float, table: Table) -> Expression:
    """Return `number` in ranges of `width`, of a chosen width if that is True, or as it is if that is False."""
    if width is False:
        return number
    if not width > 0:
        raise InvalidRequestError(f"bin is {width}. Give true, or a width above zero.")
    if not infer_type(number, table).is_numeric:
        raise InvalidRequestError("Only numbers fall into ranges, and x holds none. Clear bin.")
    if width is not True and isinstance(number, ColumnRef):
        column = table.column(number.id)
        count = int((float(column.high or 0) - float(column.low or 0)) / width) + 1
        if count > _MAX_BIN_COUNT:
            raise InvalidRequestError(
                f"A width of {width:g} cuts {column.name} into {count:,} ranges. Give a larger bin."
            )
    return nodes.Bins(number, None if width is True else float(width))


def has_many_amounts(expression: Expression, table: Table, kind: str) -> bool:
    """Return whether `expression` is a column of amounts with more values than a `kind` chart has room for."""
    maximum = {"bar": MAX_CATEGORIES, "heatmap": MAX_COLORS}.get(kind)
    column = table.column(expression.id) if isinstance(expression, ColumnRef) else None
    return bool(maximum and column and column.kind == "measure" and column.distinct > maximum)
