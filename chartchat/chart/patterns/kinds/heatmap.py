"""Heatmaps."""

from chartchat.chart.patterns import colors, encodings, gaps, value_labels
from chartchat.chart.patterns.kinds.kind import CATEGORY_CAP, DEFAULT_CAPS, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError

_MAX_LABELED_CELLS = 60
_MAX_LABELED_COLUMNS = 12


def build_heatmap(plot: Plot) -> Layout:
    across, down = plot.x, plot.series
    if across is None or down is None:
        raise InvalidRequestError("A heatmap needs two columns to group by: x across, and color down.")
    query = plot.resolved.effective
    if not (query.order_by or query.limits):
        plot.set_order(across, sort_naturally(plot.list_values(across), across))
    gaps.insert_empty_bands(plot)
    encoding: Spec = {}
    for axis, output in (("x", across), ("y", down)):
        if encodings.get_bin_width(output):
            encoding |= encodings.encode_bins(plot, output, axis)
        else:
            encoding[axis] = encodings.encode_bands(plot, output, is_vertical=axis == "y")
    column_count, row_count, (width, height) = plot.count_values(across), plot.count_values(down), plot.size
    mark = {"type": "rect", "stroke": plot.theme.background, "strokeWidth": int(max(column_count, row_count) <= 60)}
    layer = {"mark": mark, "encoding": encoding | {"color": encode_shade(plot)}}
    layout = Layout({MAIN: layer})
    if "y2" not in encoding:
        layout.properties["height"] = max(encodings.compute_axis_length(row_count, 17), min(height, row_count * 70))
    is_few = column_count <= _MAX_LABELED_COLUMNS and column_count * row_count <= _MAX_LABELED_CELLS
    is_automatic = plot.style.labels is None and is_few and not (plot.facet or {"x2", "y2"} & encoding.keys())
    min_width = 0 if across.is_ordered else encodings.compute_axis_length(column_count, 15)
    if plot.is_listed and (plot.style.labels or is_automatic):
        color = colors.build_contrast_color(f"scale('color', {format_datum(plot.value.id)})")
        labels = value_labels.build_label_layer(plot, layer, {"color": color, "fontSize": 13 if is_few else 11})
        (layout.automatic_layers if is_automatic else layout.layers)["labels"] = labels
        min_width = column_count * 46
    if min_width > width:
        layout.properties["width"] = min(min_width, 4000)
    return layout


def encode_shade(plot: Plot) -> Spec:
    shade = encodings.encode_value(plot, "legend")
    shade["legend"]["tickCount"] = 5
    if plot.style.log:
        shade["scale"] = {"type": "symlog"}
    elif plot.style.mark_color:
        shade["scale"] = {"range": [plot.theme.grid, colors.get_accent_color(plot)]}
    elif plot.has_negatives:  # a loss is as dark as a gain of the same size
        reach = float(f"{max(map(abs, plot.get_extent(plot.value))) * 1.005:.3g}")
        shade["scale"] = {"domain": [-reach, reach], "domainMid": 0}
    return shade


HEATMAP = Kind(build_heatmap, caps={**DEFAULT_CAPS, "color": CATEGORY_CAP})
