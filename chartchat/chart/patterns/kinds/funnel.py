"""Funnels."""

from chartchat.chart.patterns import colors, encodings, value_labels, wholes
from chartchat.chart.patterns.kinds import bars
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError


def build_funnel(plot: Plot) -> Layout:
    stage, value_id = plot.x, plot.value.id
    assert stage is not None
    if plot.series:
        raise InvalidRequestError("A funnel chart shows one measure for each x, or several with no x.")
    wholes.reject_negatives(plot)
    if not (stage.order or plot.resolved.effective.order_by):
        plot.rows.sort(key=lambda row: -(row[value_id] or 0))
        plot.set_order(stage, (row[stage.id] for row in plot.rows))
    y = encodings.encode_bands(plot, stage, is_vertical=True)
    y["axis"] = y.get("axis", {}) | {"domain": False, "title": plot.style.x_title}
    x = encodings.encode_value(plot) | {"stack": "center", "axis": None, "scale": {"nice": False}}
    layer: Spec = {"mark": {"type": "bar"}, "encoding": {"x": x, "y": y}}
    colors.apply_colors(plot, layer)
    first = next((row[value_id] for row in plot.rows), None)
    labels = value_labels.build_label_layer(
        plot,
        layer,
        {"x": "width", "dx": 10, "align": "left", "fontSize": 13},
        get_affixes=lambda row: ("", f" ({row[value_id] / first:.0%})" if first else ""),
    )
    del labels["encoding"]["x"]
    plot.notes.append("Percents are of the first stage")
    return Layout({MAIN: layer, "labels": labels}, bars.compute_size(plot, is_horizontal=True) | {"width": 600})


FUNNEL = Kind(build_funnel, ("x",), required_channels=("x",))
