"""The stages that compute across groups: shares, ranks, running figures and comparisons with earlier periods."""

from chartchat.query import nodes, periods
from chartchat.query.nodes import Expression, Window
from chartchat.query.sql.expressions import ARITHMETIC_TEMPLATES, SqlRenderer, build_period_index_sql
from chartchat.query.sql.ordering import build_natural_keys
from chartchat.query.sql.select import CROSS_GROUP_WINDOWS, Select, build_partition, get_column_key, get_window_level
from chartchat.query.value_types import find_window_axis, get_period_step, get_time_operand, infer_type


def add_window_stage(select: Select, window: Window) -> None:
    column = f"_w{next(select.aliases)}"
    select.add_stage("window", f"SELECT *, {_build_window(select, window)} AS {column} FROM {select.last_stage}")
    select.columns[window] = column


def _build_window(select: Select, window: Window) -> str:
    value = select.renderer.render_expression(window.operand)
    if level := get_window_level(select, window):
        dimensions = select.query.dimensions
        at_level = SqlRenderer(select.table, lambda node: select.columns.get(get_column_key(node, level, dimensions)))
        return _compare_values(window, value, at_level.render_expression(window.operand))
    if window.function in CROSS_GROUP_WINDOWS:
        partition = build_partition([select.columns[key] for key in window.partition_by])
        if window.function == "rank":
            return f"CASE WHEN {value} IS NOT NULL THEN rank() OVER ({partition}ORDER BY {value} DESC NULLS LAST) END"
        total = f"{'avg' if window.function == 'mean' else 'sum'}({value}) OVER ({partition})"
        return total if window.function == "mean" else _compare_values(window, value, total)
    return _build_running_window(select, window, value)


def _build_running_window(select: Select, window: Window, value: str) -> str:
    axis = find_window_axis(window, select.query.dimensions, select.table)
    assert axis is not None
    keys = [select.columns[dimension] for dimension in select.query.dimensions if dimension != axis]
    for key in window.partition_by:  # a coarser period at which the window restarts, such as the year
        if key not in select.query.dimensions:
            keys.append(select.renderer.render_expression(nodes.substitute_node(key, get_time_operand(axis), axis)))
    partition, axis_type = build_partition(keys), infer_type(axis, select.table)
    order = ", ".join(
        build_natural_keys(select, axis) if axis_type.is_ordered else _build_axis_keys(select, axis, value)
    )
    index = axis_type.time_unit and build_period_index_sql(select.columns[axis], axis_type.time_unit)
    match window.function:
        case "cumulative":
            return f"sum({value}) OVER ({partition}ORDER BY {order} ROWS UNBOUNDED PRECEDING)"
        case "rolling":
            preceding = (window.size or 1) - 1
            if index:
                preceding *= get_period_step(axis, select.table)
                return f"avg({value}) OVER ({partition}ORDER BY {index} RANGE {preceding} PRECEDING)"
            return f"avg({value}) OVER ({partition}ORDER BY {order} ROWS {preceding} PRECEDING)"
        case "index" if window.base is not None and axis_type.time_unit:
            base = periods.get_period_range(nodes.AbsolutePeriod(window.base, window.base))
            bounds = f"{base.get_first_index(axis_type.time_unit)} AND {base.get_last_index(axis_type.time_unit)}"
            baseline = f"avg(CASE WHEN {index} BETWEEN {bounds} THEN {value} END) OVER ({partition})"
        case "index":
            is_unusable = f"CASE WHEN {value} != 0 THEN 0 ELSE 1 END"
            baseline = f"first_value({value}) OVER ({partition}ORDER BY {is_unusable}, {order})"
        case _:
            baseline = f"lag({value}) OVER ({partition}ORDER BY {order})"
    return _compare_values(window, value, baseline)


def _build_axis_keys(select: Select, axis: Expression, value: str) -> list[str]:
    """Return the order of a category `axis`: as the query asks, or else by `value`, largest first."""
    order = next(iter(select.query.order_by), nodes.Order(None, True))
    direction = " DESC" if order.descending else ""
    label = select.columns[axis]
    return [f"{label}{direction} NULLS LAST"] if order.key == axis else [f"{value}{direction} NULLS LAST", label]


def _compare_values(window: Window, value: str, baseline: str) -> str:
    match window.function:
        case "difference":
            return ARITHMETIC_TEMPLATES["-"].format(value, baseline)
        case "growth":
            return ARITHMETIC_TEMPLATES["growth"].format(value, baseline)
        case "share" | "index":
            return ARITHMETIC_TEMPLATES["percent"].format(value, baseline)
    return baseline
