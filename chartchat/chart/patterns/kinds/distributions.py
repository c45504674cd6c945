"""Box plots, strips and density curves: how one number is distributed."""

from chartchat.chart.patterns import colors, encodings, formats, titles, value_labels
from chartchat.chart.patterns.kinds import bars
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.data.engine import quote_identifier
from chartchat.errors import InvalidRequestError


def build_boxes(plot: Plot) -> Layout:
    layout, is_horizontal = _lay_out_groups(plot, {"type": "boxplot", "box": {"fillOpacity": 0.75}})
    plot.notes.append("Boxes hold the middle half of the values; lines mark the medians")
    if plot.style.labels:
        layout.layers["labels"] = _build_median_labels(plot, layout.main, is_horizontal)
    if is_horizontal:
        layout.flip_axes()
    return layout


def build_strips(plot: Plot) -> Layout:
    row_count = len(plot.rows) / plot.count_values(plot.x)
    opacity = 0.8 if row_count <= 30 else 0.5 if row_count <= 300 else 0.25
    layout, is_horizontal = _lay_out_groups(plot, {"type": "tick", "thickness": 2, "opacity": opacity})
    if is_horizontal:
        layout.flip_axes()
    return layout


def build_density(plot: Plot) -> Layout:
    _reject_extremes(plot)
    low, high = plot.get_extent(plot.value)
    if low == high and plot.rows:
        raise InvalidRequestError(f"{plot.value.label} has only one value, so it has no spread. Use a bar chart.")
    x = encodings.encode_measure(plot, plot.value, requested_format=plot.style.number_format)
    x = encodings.set_title(x, plot.style.x_title) | {"scale": {"zero": False, "nice": False}}
    y = {"field": "_density", "type": "quantitative", "title": plot.style.y_title or "Density", "stack": None}
    step: Spec = {"density": plot.value.id, "as": [plot.value.id, "_density"]}
    step |= {"groupby": [output.id for output in plot.dimensions]} if plot.dimensions else {}
    layer: Spec = {
        "transform": [step],
        "mark": {"type": "area", "line": True, "fillOpacity": 0.3},
        "encoding": {"x": x, "y": y | {"axis": {"labels": False, "grid": False}}},
    }
    colors.apply_colors(plot, layer, plot.color)
    _list_sort_orders(plot, layer)
    if "color" in layer["mark"]:
        layer["mark"]["line"] = {"color": layer["mark"]["color"]}
    return Layout({MAIN: layer}, value_axis="x", subject=_describe_distribution(plot))


def _describe_distribution(plot: Plot) -> str:
    subject = f"distribution of {titles.describe_field(plot, plot.value)}"
    return titles.append_dimensions(plot, subject, *plot.dimensions)


def _reject_extremes(plot: Plot) -> None:
    for name in plot.style.highlight:
        if name in colors.EXTREMES and not colors.locate_value(plot, name):
            raise InvalidRequestError(f"A {plot.kind} chart highlights by name only. Name the value to highlight.")


def _lay_out_groups(plot: Plot, mark: Spec) -> tuple[Layout, bool]:
    """Return an upright layout with a box or a strip for each group, and whether it is to be flipped."""
    _reject_extremes(plot)
    x, style = plot.x, plot.style
    _order_by_median(plot)
    is_horizontal = plot.definition.encoding.horizontal is not False
    is_horizontal = bars.is_drawn_horizontally(plot) if x and plot.kind == "box" else is_horizontal
    series_count, side = bars.count_bars_per_band(plot), "height" if is_horizontal else "width"
    size = bars.compute_size(plot, is_horizontal, series_count) if x else {side: min(max(140, 40 * series_count), 720)}
    length = getattr(style, side) or size.get(side, plot.size[is_horizontal])
    thickness = max(3, min(60, round(0.6 * length / (plot.count_values(x) * series_count))))
    y = encodings.encode_value(plot)
    y = encodings.use_log_scale(plot, plot.value, y) if style.log else y | {"scale": {"zero": False}}
    encoding = ({"x": encodings.encode_bands(plot, x, is_vertical=is_horizontal)} if x else {}) | {"y": y}
    layer: Spec = {"mark": mark | {"size": thickness}, "encoding": encoding}
    is_named = style.colors or style.color_by_meaning
    # A box plot ignores colour conditions, so x becomes the colour field.
    colors.apply_colors(plot, layer, x if plot.series is None and (is_named or style.highlight) else None)
    if plot.color is None and "color" in encoding and not (is_named or style.mark_color):
        encoding["color"]["scale"] = {"range": [colors.get_accent_color(plot)]}
    _list_sort_orders(plot, layer)
    if plot.series and (series_count > 1 or not x):
        encoding["xOffset" if x else "x"] = encodings.strip_guides(encoding["color"])
    return Layout({MAIN: layer}, size, value_axis="y", subject=_describe_distribution(plot)), is_horizontal


def _order_by_median(plot: Plot) -> None:
    x, query = plot.x, plot.resolved.effective
    if x is None or plot.folded_measures or any(order.key == x.expression for order in query.order_by):
        return
    if x.is_ordered and (not query.order_by or encodings.is_date(x)):
        return
    medians = dict(
        plot.select_rows(f"{quote_identifier(x.id)}, median({quote_identifier(plot.value.id)})", "GROUP BY 1")
    )
    if x.time_part and x.order:
        medians = {x.order[number - 1]: median for number, median in medians.items()}
    is_ascending = not query.order_by[0].descending if query.order_by else any(not limit.top for limit in query.limits)
    labels = sort_naturally(medians, x)
    plot.set_order(x, sorted(labels, key=lambda label: (medians[label] or 0) * (1 if is_ascending else -1)))


def _list_sort_orders(plot: Plot, layer: Spec) -> None:
    """Replace each sort by a layout column with a list, since the mark's own aggregation drops that column."""
    outputs = {output.id: output for output in plot.dimensions}
    for channel in layer["encoding"].values():
        if isinstance(channel.get("sort"), dict):
            del channel["sort"]
            if not encodings.is_date(output := outputs[channel["field"]]):
                channel["sort"] = [value for value in plot.list_values(output) if value is not None]


def _build_median_labels(plot: Plot, layer: Spec, is_horizontal: bool) -> Spec:
    value_id, thickness = plot.value.id, layer["mark"]["size"]
    number_format = formats.get_value_format(plot)
    text = number_format.build_expression(format_datum(value_id))
    if not number_format.is_exact and number_format.specifier.endswith("f"):
        text = text.replace("~f", ".2~f")
    median = {"aggregate": [{"op": "median", "field": value_id, "as": value_id}]}
    placement = {"dy": -thickness / 2 - 7} if is_horizontal else {"dx": thickness / 2 + 4, "align": "left"}
    positions = {
        name: encodings.strip_guides(c) for name, c in layer["encoding"].items() if name in ("x", "y", "xOffset")
    }
    return {
        "transform": [
            median | {"groupby": [output.id for output in plot.dimensions]},
            {"calculate": text, "as": "_label"},
        ],
        "mark": value_labels.build_text_mark(placement),
        "encoding": positions | {"text": {"field": "_label"}},
    }


BOX = Kind(build_boxes, grouping="rows")
STRIP = Kind(build_strips, grouping="rows")
DENSITY = Kind(build_density, ("color", "facet"), grouping="rows")
