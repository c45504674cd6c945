"""Builds a measure from a column, an aggregate and windows, and takes one apart again."""

from copy import replace
from typing import Any

from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError, format_suggestion
from chartchat.query import nodes
from chartchat.query.defaults import get_default_measure
from chartchat.query.labels import capitalize_phrase, describe_expression
from chartchat.query.nodes import Aggregate, Arithmetic, ColumnRef, Expression, Window
from chartchat.query.value_types import infer_type

COUNT = Aggregate("count")


def split_windows(measure: Expression) -> tuple[Expression, list[Window]]:
    """Return the measure inside the windows of `measure`, and those windows from the innermost outward."""
    if not isinstance(measure, Window):
        return measure, []
    base, windows = split_windows(measure.operand)
    return base, [*windows, measure]


def wrap_in_windows(base: Expression, windows: list[Window]) -> Expression:
    for window in windows:
        base = replace(window, operand=base)
    return base


def split_measure(base: Expression) -> tuple[Expression | None, Any, Expression | None]:
    """Return the `y`, `aggregate` and `per` that lower to `base`. Where none do, `y` is `base` itself."""
    match base:
        case Aggregate(function, operand, None, None, None, ()) if function not in ("stddev", "variance"):
            return operand, function, None
        case Arithmetic(Aggregate("sum", part, None, per=()), "/" | "percent", Aggregate("sum", whole, None, per=())):
            return part, None, whole
    return base, None if nodes.is_aggregated(base) else "none", None


def build_measure(y: Expression | None, aggregate: Any, table: Table, per: Expression | None = None) -> Expression:
    """Return `aggregate` of `y`, or its default summary if `aggregate` is None. With no `y`, rows are counted."""
    if per is not None:
        if y is None:
            raise InvalidRequestError("per divides the total of y by the total of another column. Give y too.")
        part, whole = (build_measure(side, None if nodes.is_aggregated(side) else "sum", table) for side in (y, per))
        units = [infer_type(side, table).unit for side in (part, whole)]
        return Arithmetic(part, "percent" if units[0] and units[0] == units[1] else "/", whole)
    numbers = [column.id for column in table.columns if column.kind == "measure"]
    if y is None:
        if aggregate not in (None, "count"):
            raise InvalidRequestError(f"The aggregate {aggregate!r} needs y. {format_suggestion('', numbers)}")
        return COUNT
    if nodes.is_aggregated(y):
        return y
    if isinstance(y, nodes.Labeled) and aggregate != "none":
        return replace(y, operand=build_measure(y.operand, aggregate, table))
    column, value_type = table.column(y.id) if isinstance(y, ColumnRef) else None, infer_type(y, table)
    if aggregate is None:
        return get_default_measure(column) if column else Aggregate("sum" if value_type.is_additive else "mean", y)
    if aggregate == "count" and column and not column.missing:
        return COUNT
    is_code = column is not None and column.kind in ("identifier", "time") and column.distinct < table.row_count
    is_date_extreme = value_type.is_date and aggregate in ("min", "max", "none")
    is_invalid = not value_type.is_numeric or (aggregate == "sum" and is_code)
    if is_invalid and aggregate not in ("count", "distinct") and not is_date_extreme:
        action = "plotted as a number" if aggregate == "none" else f"given the aggregate {aggregate!r}"
        raise InvalidRequestError(
            f"{capitalize_phrase(describe_expression(y, table))} holds no amounts, so it cannot be {action}. "
            f"Count it with 'count' or 'distinct', or measure another column. {format_suggestion('', numbers)}"
        )
    return y if aggregate == "none" else Aggregate(aggregate, y)


def is_summable(y: Expression | None, table: Table) -> bool:
    """Return whether a total of `y` means something, as that of a rate or a reading does not."""
    if not isinstance(y, ColumnRef):
        return y is not None and infer_type(y, table).is_numeric
    semantics = table.column(y.id).semantics
    return semantics.is_summable or semantics.additivity not in (None, "non_additive")


def inherit_aggregate(old: Expression, y: Expression | None, table: Table) -> Any:
    """Return the aggregate of the measure `old` if it was a choice that also suits the column `y`, or else None."""
    old_y, aggregate, _ = split_measure(old)
    if aggregate in ("count", "distinct") or y is None or not infer_type(y, table).is_numeric:
        return None
    if aggregate != "none" and old == build_measure(old_y, None, table):
        return None
    return None if aggregate == "sum" and not is_summable(y, table) else aggregate
