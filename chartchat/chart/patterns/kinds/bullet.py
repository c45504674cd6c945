"""Bullet charts: a bar for each actual value, and a tick at its target."""

from chartchat.chart.definition import ReferenceLine
from chartchat.chart.patterns import colors, encodings, titles, value_labels
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError

_BAND_SIZE, _SINGLE_BAND_SIZE = 34, 56


def build_bullet(plot: Plot) -> Layout:
    actual, band_count = plot.value, plot.count_values(plot.x)
    height = encodings.compute_axis_length(band_count, _BAND_SIZE) if plot.x else _SINGLE_BAND_SIZE
    band_size = (plot.style.height or height) / band_count
    target_id, target_name = _find_target(plot)
    x = encodings.encode_value(plot)
    bands = {"y": encodings.encode_bands(plot, plot.x, is_vertical=True)} if plot.x else {}
    shared = {name: encodings.strip_guides(channel) for name, channel in bands.items()}
    bar: Spec = {"mark": {"type": "bar", "size": 0.45 * band_size}, "encoding": {"x": x} | bands}
    colors.apply_colors(plot, bar)
    target = {"field": target_id, "type": "quantitative"}
    tick = {"type": "tick", "orient": "vertical", "thickness": 3, "size": 0.75 * band_size, "opacity": 1}
    layers = {
        "track": {
            "mark": {"type": "bar", "size": 0.75 * band_size, "color": plot.theme.grid, "tooltip": False},
            "encoding": {"x": target} | shared,
        },
        MAIN: bar,
        "target": {"mark": tick | {"color": plot.theme.text_color}, "encoding": {"x": target} | shared},
    }

    def describe_progress(row: Row) -> tuple[str, str]:
        is_comparable = (row[target_id] or 0) > 0 and row[actual.id] >= 0
        return "", f" · {row[actual.id] / row[target_id]:.0%} of target" if is_comparable else ""

    if plot.style.labels is not False:
        mark = {"x": "width", "align": "left", "dx": 10, "fontSize": 13 if band_size > 16 else 10}
        layers["labels"] = value_labels.build_label_layer(plot, bar, mark, get_affixes=describe_progress)
        del layers["labels"]["encoding"]["x"]
    plot.notes.append(f"The tick marks {target_name}")
    subject = titles.append_dimensions(plot, f"{titles.describe_field(plot, actual)} against {target_name}", plot.x)
    return Layout(layers, {"width": 560, "height": height}, value_axis="x", subject=subject)


def _find_target(plot: Plot) -> tuple[str, str]:
    """Return the column and the name of the target: the second measure, or else a reference line at a number."""
    if len(plot.measures) == 2:
        return plot.measures[1].id, titles.describe_field(plot, plot.measures[1])
    lines = [
        item
        for item in plot.definition.annotations
        if isinstance(item, ReferenceLine) and not isinstance(item.value, str)
    ]
    if len(plot.measures) != 1 or not lines:
        raise InvalidRequestError("A bullet chart needs one measure and its target: a second measure, or a number.")
    level = lines[-1].value
    return plot.add_column("target", (level for _ in plot.rows)), f"the target of {plot.value.format_value(level)}"


BULLET = Kind(build_bullet, ("x",), folds_measures=False)
