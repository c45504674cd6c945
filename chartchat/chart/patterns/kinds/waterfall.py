"""Waterfalls: steps up and down to a total."""

import math
import re
from copy import replace

from chartchat.chart.patterns import colors, encodings, formats, value_labels, wholes
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES, Cap, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.data.engine import quote_identifier
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.labels import join_phrases

_TOTAL_NAME = re.compile(
    r"total|\b(net|gross|closing|end(ing)?|final|balance|profit|income|earnings|margin|result|ebit\w*|actual)\b", re.I
)


def build_waterfall(plot: Plot) -> Layout:
    assert plot.x is not None
    if plot.series:
        raise InvalidRequestError("A waterfall chart shows one measure for each x, or several with no x.")
    if not plot.folded_measures:
        wholes.require_sum(plot)
    step, value_id = _build_steps(plot, plot.x), plot.value.id
    x, y = encodings.encode_bands(plot, step), encodings.encode_value(plot)
    tooltip = [x, y, y | {"field": "_running_total", "title": "Running total"}]
    y |= {"scale": {"padding": 20, "nice": False}} if any(row["_running_total"] < 0 for row in plot.rows) else {}
    encoding = {"x": x, "y": y | {"field": "_running_total"}, "y2": {"field": "_start"}, "color": _encode_color(plot)}
    layer = {"mark": {"type": "bar"}, "encoding": encoding | {"tooltip": list(map(encodings.encode_tooltip, tooltip))}}
    is_rotated = plot.size[0] / plot.count_values(step) < 46
    mark = value_labels.place_past_bar(
        value_id, is_signed=plot.has_negatives, is_horizontal=False, is_rotated=is_rotated
    )
    mark["fontWeight"] = {"expr": f"{format_datum('_is_total')} ? 'bold' : 'normal'"}
    labels = value_labels.build_label_layer(plot, layer, mark, number_format=formats.get_value_format(plot))
    return Layout({MAIN: layer, "labels": labels, "connectors": _build_connectors(plot, step)}, value_axis="y")


def _build_steps(plot: Plot, x: OutputField) -> OutputField:
    """Replace the rows with one for each bar, the total included, and return the field of their names."""
    value_id, total, subtotals = plot.value.id, 0.0, []
    rows, has_subtotals = _sort_in_file_order(plot, x)
    steps: list[Row] = []
    for index, row in enumerate(rows):
        name, value = x.format_value(row[x.id]), row[value_id] or 0
        is_bridge_end = bool(plot.folded_measures) and index == len(rows) - 1
        may_be_total = index > 1 and (is_bridge_end or (has_subtotals and _TOTAL_NAME.search(name)))
        is_total = bool(may_be_total) and math.isclose(value, total, rel_tol=1e-6 if is_bridge_end else 2e-3)
        start, total = (0, total) if is_total else (total, total + value)
        steps.append({x.id: name, value_id: value, "_start": start, "_running_total": total, "_is_total": is_total})
        if is_total and is_bridge_end:
            steps[0]["_is_total"] = True
        elif is_total:
            subtotals.append(name)
    if steps and not steps[-1]["_is_total"]:
        name = "Grand total" if any(step[x.id] == "Total" for step in steps) else "Total"
        steps.append({x.id: name, value_id: total, "_start": 0, "_running_total": total, "_is_total": True})
    if subtotals:
        plot.notes.append(f"Drawn as totals of the steps before them: {join_phrases(subtotals)}")
    numbers = dict.fromkeys((value_id, "_start", "_running_total"), plot.value.type)
    plot.replace_rows(steps, {x.id: "text", **numbers, "_is_total": "boolean"})
    plot.x = replace(x, type="text", time_unit=None, time_part=None, expression=nodes.Constant(x.label))
    plot.color = None
    plot.set_order(plot.x, (step[x.id] for step in steps))
    return plot.x


def _sort_in_file_order(plot: Plot, x: OutputField) -> tuple[list[Row], bool]:
    """Return the rows in the source's order if it has one row for each step, and whether that is so."""
    query, table, column = plot.resolved.effective, plot.resolved.table, x.expression
    is_default_order = not (x.is_ordered or query.order_by or query.limits)
    if not (is_default_order and isinstance(column, nodes.ColumnRef) and isinstance(query.source, str)):
        return plot.rows, False
    if table.column(column.id).distinct != table.row_count:
        return plot.rows, False
    sql = f"SELECT {quote_identifier(column.id)} FROM {quote_identifier(table.name)}"
    indexes = {value: index for index, (value,) in enumerate(plot.dataset.run_query(sql).rows)}
    return sorted(plot.rows, key=lambda row: indexes.get(row[x.id], len(indexes))), True


def _encode_color(plot: Plot) -> Spec:
    named = {name: colors.resolve_color(color) for name, color in plot.style.colors}
    for name in named.keys() - set(colors.SIGNS):
        plot.unmatched_values[name] = (
            f"A waterfall is coloured by sign, not by {name!r}. Use 'positive' and 'negative'."
        )
    rise, fall = colors.get_polarity_colors(plot)
    conditions = [
        {"test": {"field": "_is_total", "equal": True}, "value": colors.get_accent_color(plot)},
        {"test": {"field": plot.value.id, "lt": 0}, "value": named.get("negative", fall)},
    ]
    return {"condition": conditions, "value": named.get("positive", rise)}


def _build_connectors(plot: Plot, step: OutputField) -> Spec:
    """Return a thin line from the end of each bar to the start of the next."""
    levels = (row["_running_total"] if row is not plot.rows[-1] else None for row in plot.rows)
    left = f"scale('x', {format_datum(step.id)})"
    ends = {"x": {"expr": f"{left} + bandwidth('x')"}, "x2": {"expr": f"{left} + width / length(domain('x'))"}}
    return {
        "mark": {"type": "rule", "color": plot.theme.secondary_text_color, "tooltip": False, **ends},
        "encoding": {"y": {"field": plot.add_column("level", levels), "type": "quantitative"}},
    }


WATERFALL = Kind(
    build_waterfall, ("x",), required_channels=("x",), caps={"x": Cap(MAX_CATEGORIES, MAX_CATEGORIES, merges_rest=True)}
)
