"""Type inference for expressions: the storage type, unit, order and additivity of their values."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import gcd

from chartchat.data.table import Column, ColumnType, Table
from chartchat.query import nodes, periods
from chartchat.query.nodes import Aggregate, Arithmetic, Bins, Constant, Expression, TimePartName, TimeUnit, Window
from chartchat.query.number_format import POINTS_UNIT, format_threshold, is_currency_prefix, normalize_unit


@dataclass(frozen=True)
class ValueType:
    """`time_unit` is the precision of a date or an integer year. `order` lists ordered labels, first to last."""

    type: ColumnType
    unit: str | None = None
    time_unit: TimeUnit | None = None
    time_part: TimePartName | None = None
    order: tuple[str, ...] = ()
    is_ordered: bool = False  # as a dimension, it is sorted by its own values and not by a measure
    is_additive: bool = False  # the values of disjoint groups add up to that of their union

    @property
    def is_numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def is_date(self) -> bool:
        return self.type in ("date", "datetime")


def infer_column_type(column: Column) -> ValueType:
    time_unit: TimeUnit | None = "second" if column.grain == "time" else column.grain
    if column.type in ("date", "datetime"):
        time_unit = time_unit or ("day" if column.type == "date" else "second")
    elif column.type != "integer" or column.kind != "time":
        time_unit = None
    is_ordered = bool(column.order) or (column.type not in ("text", "boolean") and column.kind != "identifier")
    is_additive = column.semantics.additivity == "additive"
    return ValueType(
        column.type, column.unit and normalize_unit(column.unit), time_unit, None, column.order, is_ordered, is_additive
    )


def infer_type(expression: Expression, table: Table) -> ValueType:
    """Return the type of `expression` over the columns of `table`. Raise DataError for an unknown column."""
    match expression:
        case nodes.ColumnRef(column_id):
            return infer_column_type(table.column(column_id))
        case Constant(value):
            types: dict[type, ColumnType] = {bool: "boolean", int: "integer", float: "number", str: "text"}
            return ValueType(types[type(value)], is_ordered=not isinstance(value, str))
        case nodes.TimeBucket(_, unit):
            is_year, is_clock = unit in ("decade", "year"), unit in ("hour", "minute", "second")
            return ValueType("integer" if is_year else "datetime" if is_clock else "date", None, unit, is_ordered=True)
        case nodes.TimePart(_, part):
            return ValueType("integer", time_part=part, is_ordered=True)
        case Bins(operand, edges=()):
            return ValueType("number", infer_type(operand, table).unit, is_ordered=True)
        case Bins():
            return ValueType("text", order=make_band_labels(expression, table), is_ordered=True)
        case nodes.ValueGroups():
            return ValueType("text")
        case nodes.Conditional():
            return _infer_conditional_type(expression, table)
        case Arithmetic():
            return _infer_arithmetic_type(expression, table)
        case nodes.ScalarFunction():
            return _infer_function_type(expression, table)
        case nodes.DateDifference(start, end, unit):
            is_whole = unit == "day" and {infer_type(side, table).type for side in (start, end)} == {"date"}
            return ValueType("integer" if is_whole else "number", f"{periods.name_time_unit(unit)}s", is_ordered=True)
        case nodes.DateShift(operand) | nodes.PartitionAggregate(operand):
            return replace(infer_type(operand, table), is_additive=False)
        case nodes.Labeled(operand, _, unit):
            inner = infer_type(operand, table)
            return replace(inner, unit=unit or inner.unit)
        case Aggregate():
            return _infer_aggregate_type(expression, table)
        case nodes.Rate():
            return ValueType("number", "%", is_ordered=True)
        case Window():
            return _infer_window_type(expression, table)


def make_band_labels(bins: Bins, table: Table) -> tuple[str, ...]:
    """Return the label of each range between `bins.edges`, lowest first."""
    operand_type = infer_type(bins.operand, table)
    unit = operand_type.unit if is_currency_prefix(operand_type.unit) or operand_type.unit == "%" else None
    is_discrete = operand_type.type == "integer" and all(edge == int(edge) for edge in bins.edges)
    is_dense = is_discrete and max(map(abs, bins.edges)) <= 3000  # "10 to 19" reads well; "50,000 to 99,999" does not

    def format_edge(edge: float) -> str:
        return f"{edge:.0f}" if operand_type.time_unit else format_threshold(edge, unit)

    def format_band(low: float, high: float) -> str:
        if is_dense:
            is_open_below = low in bins.inclusive_edges and not (bins.closed and low == bins.edges[0])
            low, high = low + is_open_below, high - (high not in bins.inclusive_edges)
        return "–".join(dict.fromkeys(map(format_edge, (low, high))))

    inner = [format_band(low, high) for low, high in pairwise(bins.edges)]
    if bins.closed:
        return tuple(inner)
    first, last = bins.edges[0], bins.edges[-1]
    lowest = f"{'Up to' if first in bins.inclusive_edges else 'Under'} {format_edge(first)}"
    highest = f"Over {format_edge(last)}" if last in bins.inclusive_edges else f"{format_edge(last)}+"
    return (lowest, *inner, highest)


def _infer_conditional_type(conditional: nodes.Conditional, table: Table) -> ValueType:
    branches = [branch for branch in (conditional.if_true, conditional.if_false) if branch is not None]
    types = [infer_type(branch, table) for branch in branches]
    if all(branch_type.is_numeric for branch_type in types):
        widest = max(types, key=lambda branch_type: branch_type.type == "number")
        return replace(widest, unit=next(filter(None, (branch_type.unit for branch_type in types)), None))
    if len({branch_type.type for branch_type in types}) == 1 and types[0].type != "text":
        return types[0]
    orders = [(str(b.value),) if isinstance(b, Constant) else t.order for b, t in zip(branches, types, strict=True)]
    order = tuple(dict.fromkeys(label for labels in orders for label in labels)) if all(orders) else ()
    return ValueType("text", order=order, is_ordered=bool(order))


def _infer_arithmetic_type(arithmetic: Arithmetic, table: Table) -> ValueType:
    left, right = infer_type(arithmetic.left, table), infer_type(arithmetic.right, table)
    operator = arithmetic.operator
    is_whole = operator in "+-*" and left.type == right.type == "integer"
    scales_left, scales_right = isinstance(arithmetic.right, Constant), isinstance(arithmetic.left, Constant)
    unit: str | None
    if operator in ("percent", "growth"):
        unit, is_additive = "%", False
    elif operator in "+-":
        is_points = operator == "-" and left.unit == right.unit == "%"
        is_compatible = not (left.unit and right.unit) or left.unit == right.unit
        unit = POINTS_UNIT if is_points else (left.unit or right.unit) if is_compatible else None
        is_additive = left.is_additive and right.is_additive
    else:
        # A constant factor may convert a physical unit, so only a currency is kept.
        currencies = [side.unit for side in (left, right) if is_currency_prefix(side.unit)]
        is_kept = len(currencies) == 1 and (operator == "*" or is_currency_prefix(left.unit))
        unit = currencies[0] if is_kept else None
        is_additive = (left.is_additive and scales_left) or (operator == "*" and right.is_additive and scales_right)
        if operator == "*" and not nodes.is_aggregated(arithmetic):
            is_additive = left.is_additive or right.is_additive
    return ValueType("integer" if is_whole else "number", unit, is_ordered=True, is_additive=is_additive)


def _infer_function_type(function: nodes.ScalarFunction, table: Table) -> ValueType:
    types = [infer_type(argument, table) for argument in function.arguments]
    match function.name:
        case "lower" | "upper" | "left":
            return ValueType("text")
        case "length":
            return ValueType("integer", is_ordered=True)
        case "ln" | "log10" | "sqrt" | "power":
            return ValueType("number", is_ordered=True)
    is_fractional = any(argument_type.type == "number" for argument_type in types)
    return replace(types[0], type="number" if is_fractional else types[0].type, order=())


def _infer_aggregate_type(aggregate: Aggregate, table: Table) -> ValueType:
    function, operand = aggregate.function, aggregate.operand
    if function in ("count", "distinct") or operand is None:
        is_row_key = isinstance(operand, nodes.ColumnRef) and (operand.id,) == table.semantics.key
        is_additive = (function == "count" and not aggregate.per) or is_row_key
        return ValueType("integer", is_ordered=True, is_additive=is_additive)
    inner = infer_type(operand, table)
    match function:
        case "sum":
            return ValueType("number" if inner.type == "number" else "integer", inner.unit, None, None, (), True, True)
        case "min" | "max" | "first" | "last":
            return replace(inner, is_additive=False)
        case "compound_growth":
            return ValueType("number", "%", is_ordered=True)
        case "variance" | "correlation":
            return ValueType("number", is_ordered=True)
    return ValueType("number", inner.unit, is_ordered=True)


def _infer_window_type(window: Window, table: Table) -> ValueType:
    inner = infer_type(window.operand, table)
    match window.function:
        case "share":
            return ValueType("number", "%", is_ordered=True, is_additive=inner.is_additive)
        case "growth":
            return ValueType("number", "%", is_ordered=True)
        case "index":
            return ValueType("number", is_ordered=True)
        case "rank":
            return ValueType("integer", is_ordered=True)
        case "difference":
            return replace(inner, unit=POINTS_UNIT if inner.unit == "%" else inner.unit)
        case "rolling" | "mean":
            return replace(inner, type="number")
    return inner


def find_time_dimension(dimensions: tuple[Expression, ...], table: Table) -> Expression | None:
    """Return the first of `dimensions` whose values are calendar periods."""
    return next((dimension for dimension in dimensions if infer_type(dimension, table).time_unit), None)


def get_time_operand(dimension: Expression) -> Expression:
    """Return the date that a time `dimension` is derived from."""
    dimension = nodes.strip_labels(dimension)
    return dimension.operand if isinstance(dimension, nodes.TimeBucket | nodes.TimePart) else dimension


def find_window_axis(window: Window, dimensions: tuple[Expression, ...], table: Table) -> Expression | None:
    """Return the dimension that a running `window` moves along.

    With both a month of the year and a year, a running total moves along the months, and growth along the years.
    """
    candidates = tuple(dimension for dimension in dimensions if dimension not in window.partition_by)
    calendar = find_time_dimension(candidates, table)
    cyclic = next((dimension for dimension in candidates if infer_type(dimension, table).time_part), None)
    if cyclic and window.function in ("cumulative", "rolling", "index"):
        return cyclic if calendar is None or infer_type(calendar, table).time_unit == "year" else calendar
    ordered = next((dimension for dimension in candidates if infer_type(dimension, table).is_ordered), None)
    return calendar or cyclic or ordered or next(iter(candidates), None)


def is_total(aggregate: Aggregate | nodes.Rate) -> bool:
    """Return whether `aggregate` is zero over no rows. A balance carried over from the last date is not."""
    if not isinstance(aggregate, Aggregate) or aggregate.function not in ("count", "distinct", "sum"):
        return False
    return not (isinstance(aggregate.operand, Aggregate) and aggregate.operand.function == "last")


def get_period_step(dimension: Expression, table: Table) -> int:
    """Return the number of periods between the values of a time `dimension`: 4 for a year column of Olympic games."""
    operand, unit = get_time_operand(dimension), infer_type(dimension, table).time_unit
    if unit is None or not isinstance(operand, nodes.ColumnRef):
        return 1
    values = table.column(operand.id).values
    indexes = {periods.get_period_index(periods.to_datetime(value), unit) for value in values}
    if len(indexes) < 3 or (len(indexes) < len(values) and unit != "year"):
        return 1
    return gcd(*(index - min(indexes) for index in indexes))
