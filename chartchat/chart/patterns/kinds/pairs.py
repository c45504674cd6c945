"""Slope and dumbbell charts: two values for each x, joined."""

from typing import Any

from chartchat.chart.patterns import colors, encodings, titles, value_labels
from chartchat.chart.patterns.kinds import bars
from chartchat.chart.patterns.kinds.kind import CATEGORY_CAP, COLOR_CAP, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query.fields import OutputField

_AXIS_PADDING = 20


def build_slope(plot: Plot) -> Layout:
    item, ends, last = _keep_two_ends(plot)
    x = encodings.encode_discrete(plot, ends)
    axis = {"labelAngle": 0, "labelFontSize": 14, "labelFontWeight": "bold", "domain": False, "grid": True}
    x |= {"axis": x.get("axis", {}) | axis | {"title": plot.style.x_title}, "scale": {"padding": 0.2}}
    y = encodings.encode_value(plot) | {"scale": {"zero": False, "nice": False, "padding": _AXIS_PADDING}}
    y["axis"] |= {"labels": False, "grid": False}
    layer: Spec = {"mark": {"type": "line", "point": True}, "encoding": {"x": x, "y": y}}
    colors.apply_colors(plot, layer, item)
    layer["encoding"]["color"]["legend"] = None
    height = max(plot.size[1], plot.count_values(item) * 2 * value_labels.LINE_HEIGHT)
    low, high = plot.get_extent(plot.value)
    pixels_per_unit = (height - 2 * _AXIS_PADDING) / (high - low or 1)
    dy = format_datum(value_labels.add_offset_column(plot, plot.group_rows(ends).values(), pixels_per_unit))
    is_last = format_datum(plot.add_column("is_last", (row[ends.id] == last for row in plot.rows), "boolean"))
    mark = {
        "align": {"expr": f"{is_last} ? 'left' : 'right'"},
        "dx": {"expr": f"{is_last} ? 10 : -10"},
        "dy": {"expr": dy},
    }
    labels = value_labels.build_label_layer(
        plot,
        layer,
        mark,
        get_affixes=lambda row: ("", f" · {item.format_value(row[item.id])}" if row[ends.id] == last else ""),
    )
    return Layout({MAIN: layer, "labels": labels}, {"width": 480, "height": height}, value_axis="y")


def build_dumbbell(plot: Plot) -> Layout:
    item, ends, last = _keep_two_ends(plot)
    value_id, query = plot.value.id, plot.resolved.effective
    if not item.is_ordered and all(order.key not in query.dimensions for order in query.order_by):
        sign = 1 if query.order_by and not query.order_by[0].descending else -1
        finals = {row[item.id]: row[value_id] or 0 for row in plot.rows if row[ends.id] == last}
        plot.set_order(item, sorted(plot.list_values(item), key=lambda value: sign * finals.get(value, 0)))
    y = encodings.encode_bands(plot, item, is_vertical=True)
    y["axis"] = y.get("axis", {}) | {"domain": False, "grid": True}
    padding = 60 if plot.style.labels else _AXIS_PADDING
    x = encodings.encode_value(plot) | {"scale": {"zero": False, "nice": False, "padding": padding}}
    x["axis"]["grid"] = False
    layer: Spec = {"mark": {"type": "circle", "size": 150, "opacity": 1}, "encoding": {"x": x, "y": y}}
    colors.apply_colors(plot, layer)
    pairs = {
        key: [row[value_id] for row in rows if row[value_id] is not None]
        for (key,), rows in plot.group_rows(item).items()
    }
    low, high = (
        plot.add_column(end.__name__, (end(pairs[row[item.id]], default=None) for row in plot.rows))
        for end in (min, max)
    )
    connector = {
        "mark": {"type": "rule", "color": plot.theme.muted, "strokeWidth": 4, "tooltip": False},
        "encoding": {
            "x": {"field": low, "type": "quantitative"},
            "x2": {"field": high},
            "y": encodings.strip_guides(y),
        },
    }
    layout = Layout({"connectors": connector, MAIN: layer}, bars.compute_size(plot, is_horizontal=True), value_axis="x")
    if plot.style.labels:
        sides = (row[ends.id] == last if row[low] == row[high] else row[value_id] == row[high] for row in plot.rows)
        is_right = format_datum(plot.add_column("is_right", sides, "boolean"))
        mark = {"align": {"expr": f"{is_right} ? 'left' : 'right'"}, "dx": {"expr": f"{is_right} ? 11 : -11"}}
        layout.layers["labels"] = value_labels.build_label_layer(plot, layer, mark)
    return layout


def _keep_two_ends(plot: Plot) -> tuple[OutputField, OutputField, Any]:
    """Keep the rows of the first and last series. Return the x field, the series field and its last value."""
    item, ends = plot.x, plot.series
    if item is None or ends is None or len(plot.folded_measures) > 2:
        raise InvalidRequestError(f"A {plot.kind} chart compares two values for each x. Give color, or two measures.")
    values = [value for value in plot.list_values(ends) if value is not None]
    if len(values) > 2 and not ends.is_ordered:
        raise InvalidRequestError(
            f"A {plot.kind} chart compares two values of {titles.describe_field(plot, ends)}, which has {len(values)} "
            "and no order. Filter it to the two to compare."
        )
    kept = list(dict.fromkeys(values[:1] + values[-1:]))
    plot.rows = [row for row in plot.rows if row[ends.id] in kept]
    plot.set_order(ends, kept)
    return item, ends, kept[-1] if kept else None


SLOPE = Kind(build_slope, ("x", "color"), caps={"x": COLOR_CAP}, max_listed_rows=None)
DUMBBELL = Kind(build_dumbbell, ("x", "color"), caps={"x": CATEGORY_CAP}, max_listed_rows=None)
