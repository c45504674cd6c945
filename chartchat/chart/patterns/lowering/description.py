"""The inverse of lowering: a chart as the slots that would draw it, for a model that is to change it."""

from typing import Any, get_args

import msgspec

from chartchat.chart.definition import ReferenceLine, TrendLine
from chartchat.chart.patterns.lowering import dimensions, measures
from chartchat.chart.patterns.lowering.calls import STYLE_SLOTS, read_channels
from chartchat.chart.patterns.lowering.draft import POINT_KINDS
from chartchat.chart.patterns.lowering.values import DATE_PARTS
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.patterns.slots import Aggregate, TimeUnit
from chartchat.data.table import Table
from chartchat.query import nodes
from chartchat.query.labels import describe_expression, describe_predicate
from chartchat.query.nodes import ColumnRef, Constant, Expression, Predicate


def describe_plot_as_slots(plot: Plot) -> dict[str, Any]:
    """Return the slots of `plot`. What no flat slot holds is described in words, between angle brackets."""
    definition, table = plot.definition, plot.resolved.table
    query, channels = definition.query, read_channels(plot)
    slots: dict[str, Any] = {"kind": plot.kind, "table": table.name}
    for name, dimension in channels.items():
        column, grouping = dimensions.split_dimension(dimension)
        column = (measures.split_measure(column)[0] or column) if dimension in query.measures else column
        if grouping.get("time_unit", "year") not in get_args(TimeUnit):
            column, grouping = dimension, {}
        slots[name] = _name_expression(column, table)
        slots |= grouping if name == "x" else {"color_unit": grouping.get("time_unit")} if grouping else {}
    slots |= _describe_measures(plot, channels.get("color"))
    if plot.kind == "likert":
        slots["also"] = [_name_expression(item, table) for item in query.dimensions if item not in channels.values()]
    if plot.kind == "density":
        slots |= {"x": slots.pop("y"), "aggregate": None}
    slots["filters"] = [_describe_filter(predicate, table) for predicate in (*query.where, *query.having)]
    for limit in query.limits[:1]:
        slots |= {"top": limit.top, "bottom": limit.bottom}
    for order in query.order_by[:1]:
        is_by_label = order.key in query.dimensions
        slots["sort"] = f"{'label' if is_by_label else 'value'}_{'desc' if order.descending else 'asc'}"
        if order.key and not is_by_label and order.key != query.measures[0]:
            slots["sort_by"] = _name_expression(measures.split_measure(order.key)[0] or order.key, table)
    for annotation in definition.annotations:
        slots |= {"trend": True} if isinstance(annotation, TrendLine) else {}
        if isinstance(annotation, ReferenceLine):
            slots |= {"reference": annotation.value, "reference_label": annotation.label}
    style = msgspec.to_builtins(definition.style)
    slots |= {name: style[name] for name in STYLE_SLOTS if name in style}
    slots |= {"stack": definition.encoding.stack, "horizontal": definition.encoding.horizontal}
    return {name: value for name, value in slots.items() if value not in (None, [])}


def _name_expression(expression: Expression, table: Table) -> str:
    is_column = isinstance(expression, ColumnRef)
    return expression.id if is_column else f"<{describe_expression(expression, table, explicit=True)}>"  # type: ignore[union-attr]


def _describe_measures(plot: Plot, color: Expression | None) -> dict[str, Any]:
    table, plotted = plot.resolved.table, list(plot.definition.query.measures)
    is_points = plot.kind in POINT_KINDS
    plotted = [measure for index, measure in enumerate(plotted) if measure != color or index <= is_points]

    def split_into_slots(measure: Expression) -> tuple[str | None, Any, str | None]:
        y, aggregate, per = measures.split_measure(measure)
        y, aggregate = (y, aggregate) if aggregate in (None, *get_args(Aggregate)) else (measure, None)
        return _name_expression(y, table) if y else None, aggregate, _name_expression(per, table) if per else None

    slots: dict[str, Any] = {}
    if is_points and plot.x is None:
        slots["x"], slots["x_aggregate"], _ = split_into_slots(plotted.pop(0))
        slots["x_aggregate"] = None if slots["x_aggregate"] == "none" else slots["x_aggregate"]
    base, windows = measures.split_windows(plotted[0])
    if any(window.function not in ("share", "cumulative", "rolling") for window in windows):
        base, windows = plotted[0], []
    slots["y"], slots["aggregate"], slots["per"] = split_into_slots(base)
    for window in windows:
        slots |= {{"cumulative": "running_total"}.get(window.function, window.function): window.size or True}
    others = [split_into_slots(measures.split_windows(other)[0] if windows else other) for other in plotted[1:]]
    if is_points:
        return slots | {"size": others[0][0] if others else None}
    slots["also"] = [y or "<number of rows>" for y, _, _ in others]
    aggregates = {aggregate for _, aggregate, _ in others}
    return slots | {
        "also_aggregate": aggregates.pop() if len(aggregates) == 1 and slots["aggregate"] not in aggregates else None
    }


def _describe_filter(predicate: Predicate, table: Table) -> dict[str, Any] | str:
    is_negated = isinstance(predicate, nodes.Not)
    operand: Expression
    values: Any
    match predicate.operand if isinstance(predicate, nodes.Not) else predicate:
        case nodes.InSet(operand, values):
            op = "in"
        case nodes.IsNull(operand):
            op, values = "missing", ()
        case nodes.Between(operand, low, high):
            op, values = "between", (low, high)
        case nodes.TextMatch(operand, text, "contains"):
            op, values = "contains", (text,)
        case nodes.InPeriod(operand, nodes.AbsolutePeriod(str() as first, str() as last)):
            op, values = ("in", (first,)) if first == last else ("between", (first, last))
        case nodes.Comparison(operand, "<" | "<=" | ">" | ">=" as op, Constant(value)) if not is_negated:
            values = (value,)
        case _:
            return f"<{describe_predicate(predicate, table)}>"
    rule: dict[str, Any] = {"op": f"not_{op}" if is_negated else op, "values": list(values)}
    parts = {part: name for name, part in DATE_PARTS.items()}
    match operand:
        case ColumnRef(column_id):
            return {"column": column_id} | rule
        case nodes.TimePart(ColumnRef(column_id), part) if part in parts:
            return {"column": column_id, "part": parts[part]} | rule
        case nodes.Aggregate(function, ColumnRef() | None as column, None, per=()) if function in get_args(Aggregate):
            return ({"column": column.id} if column else {}) | {"aggregate": function} | rule
    return f"<{describe_predicate(predicate, table)}>"
