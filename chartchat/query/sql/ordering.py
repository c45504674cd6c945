"""The ORDER BY clause, which puts the rows in the order that a chart shows them."""

from chartchat.data.engine import quote_literal
from chartchat.query import nodes
from chartchat.query.nodes import Expression
from chartchat.query.sql.select import IsSelected, Select, build_partition
from chartchat.query.value_types import infer_type


def build_natural_keys(select: Select, dimension: Expression, descending: bool = False) -> list[str]:
    column, direction = select.renderer.render_expression(dimension), " DESC" if descending else ""
    keys = [f"{column}{direction} NULLS LAST"]
    if labels := infer_type(dimension, select.table).order:
        branches = " ".join(f"WHEN {quote_literal(label)} THEN {index}" for index, label in enumerate(labels))
        keys.insert(0, f"CASE {column} {branches} END{direction} NULLS LAST")
    return keys


def build_order_keys(select: Select) -> list[str]:
    """Return the sort keys. Each dimension's values stay together, by their own order or by a measure's total."""
    query, render = select.query, select.renderer.render_expression
    is_grouped = any(map(nodes.is_aggregated, query.measures))
    by_label = {order.key: order for order in query.order_by if order.key in query.dimensions}
    by_value = [order for order in query.order_by if order.key not in query.dimensions]
    limit = next(iter(query.limits), None)
    default = nodes.Order(limit.by if limit else None, not (limit and limit.bottom and not limit.top))
    if not is_grouped:
        keys = [key for d, order in by_label.items() if d for key in build_natural_keys(select, d, order.descending)]
        orders = by_value or ([default] if limit else [])
        return keys + [f"{render(o.key or query.measures[0])}{' DESC' * o.descending} NULLS LAST" for o in orders]
    partitions = dict.fromkeys(key for item in query.limits for key in item.partition_by if key in query.dimensions)
    keys = []
    outer: list[str] = []
    for dimension in dict.fromkeys((*partitions, *query.dimensions)):
        column, is_leading = render(dimension), len(outer) == len(partitions)
        if isinstance(dimension, nodes.Conditional) and isinstance(dimension.condition, IsSelected):
            assert dimension.if_false is not None
            keys.append(f"CASE WHEN {column} = {render(dimension.if_false)} THEN 1 ELSE 0 END")
        has_own_order = infer_type(dimension, select.table).is_ordered and not (is_leading and by_value)
        is_ranked = is_leading and limit is not None and limit.dimension in (None, dimension)
        if dimension not in by_label and (not has_own_order or (is_ranked and len(query.dimensions) == 1)):
            for order in by_value if is_leading and by_value else [default]:
                measure = order.key or query.measures[0]
                if isinstance(measure, nodes.Window) and measure.function == "cumulative":
                    measure = measure.operand  # the order in which the running total adds the categories
                value = render(measure)
                if len(outer) + 1 < len(query.dimensions):
                    measure_type = infer_type(measure, select.table)
                    function = "sum" if measure_type.is_additive else "avg" if measure_type.is_numeric else "max"
                    value = f"{function}({value}) OVER ({build_partition([*outer, column])})"
                keys.append(f"{value}{' DESC' * order.descending} NULLS LAST")
        keys += build_natural_keys(select, dimension, dimension in by_label and by_label[dimension].descending)
        outer.append(column)
    return keys
