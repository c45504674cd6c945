"""Radar charts: a spoke for each category or measure, and a polygon for each series."""

import math
from typing import Any

from chartchat.chart.patterns import colors, formats, value_labels, wholes
from chartchat.chart.patterns.kinds import canvas
from chartchat.chart.patterns.kinds.kind import MAX_COLORS, Cap, Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError

MAX_POLYGONS = 6
_SIDE = 400
_MIN_SPOKES = 3
_MAX_SCALE_RATIO = 5  # between the largest values of two measures that can share one scale


def build_radar(plot: Plot) -> Layout:
    wholes.reject_negatives(plot)
    if plot.series and (plot.folded_measures or plot.count_values(plot.series) > plot.count_values(plot.x)):
        plot.x, plot.color = plot.series, plot.x
    spoke, value_id = plot.x, plot.value.id
    assert spoke is not None
    spokes, side = plot.list_values(spoke), min(plot.style.width or _SIDE, plot.style.height or _SIDE)
    if len(spokes) < _MIN_SPOKES:
        raise InvalidRequestError(
            f"A radar chart needs at least {_MIN_SPOKES} categories or measures. Use a bar chart."
        )
    if plot.count_values(plot.series) > MAX_POLYGONS and not plot.style.show_all:
        raise InvalidRequestError(
            f"A radar chart has room for {MAX_POLYGONS} series. Keep the top {MAX_POLYGONS}, or use a heatmap."
        )
    plot.color = plot.series
    plot.replace_rows([row for row in plot.rows if row[value_id] is not None])
    plot.set_order(spoke, spokes)
    limits, rings = _choose_scales(plot, spokes)

    def locate_point(index: int, fraction: float) -> Row:
        angle = 2 * math.pi * index / len(spokes)
        return {"x": side / 2 * (1 + fraction * math.sin(angle)), "y": side / 2 * (1 - fraction * math.cos(angle))}

    indexes = [spokes.index(row[spoke.id]) for row in plot.rows]
    points = [locate_point(index, row[value_id] / limits[index]) for index, row in zip(indexes, plot.rows, strict=True)]
    guides: list[Row] = []
    for ring, (fraction, text) in enumerate(rings):
        guides += [
            locate_point(index, fraction) | {"_part": "ring", "_line": ring, "_spoke": index}
            for index in range(len(spokes))
        ]
        guides.append(locate_point(0, fraction) | {"_part": "tick", "_text": text})
    for index, value in enumerate(spokes):
        guides += [locate_point(index, end) | {"_part": "ring", "_line": -1 - index, "_spoke": end} for end in (0, 1)]
        scale = (
            f" ({plot.folded_measures[index].format_value(limits[index], short=True)})" if len(set(limits)) > 1 else ""
        )
        guides.append(locate_point(index, 1.07) | {"_part": "name", "_text": spoke.format_value(value) + scale})
    rows = [
        row | point | {"_part": "data", "_spoke": index}
        for row, point, index in zip(plot.rows, points, indexes, strict=True)
    ]
    return _lay_out_rows(plot, rows, guides, side)


def _choose_scales(plot: Plot, spokes: list[Any]) -> tuple[list[float], list[tuple[float, str]]]:
    """Return the value at the end of each spoke, and each ring's fraction and label. Unlike measures scale apart."""
    assert plot.x is not None
    by_spoke = plot.group_rows(plot.x)
    highs = [max((row[plot.value.id] for row in by_spoke[value,]), default=0) or 1 for value in spokes]
    has_unlike_units = len({measure.unit for measure in plot.folded_measures}) > 1
    if plot.folded_measures and plot.series and (has_unlike_units or max(highs) > _MAX_SCALE_RATIO * min(highs)):
        plot.notes.append("Each spoke runs from zero to its highest value, which is in brackets")
        return highs, [(step / 4, "") for step in range(1, 5)]
    magnitude = 10 ** math.floor(math.log10(max(highs) / 4))
    step = next(factor * magnitude for factor in (1, 2, 2.5, 5, 10) if 5 * factor * magnitude >= max(highs))
    ring_count, number_format = math.ceil(max(highs) / step), formats.get_value_format(plot)
    rings = [(ring / ring_count, number_format.format_label(ring * step)) for ring in range(1, ring_count + 1)]
    return [step * ring_count] * len(spokes), rings


def _lay_out_rows(plot: Plot, rows: list[Row], guides: list[Row], side: int) -> Layout:
    plot.replace_rows(
        rows, plot.column_types | {"_part": "text", "_line": "integer", "_spoke": "integer", "_text": "text"}
    )
    polygon: Spec = {"mark": {"type": "line", "interpolate": "linear-closed", "point": True}, "encoding": {}}
    colors.apply_colors(plot, polygon)
    tooltip = canvas.encode_tooltips(plot, plot.series, plot.x)
    plot.rows = [dict.fromkeys(plot.column_types) | row for row in (*rows, *guides)]
    position = canvas.encode_pixels(
        plot, (side, side), x=[row["x"] for row in plot.rows], y=[row["y"] for row in plot.rows]
    )
    path, text = (
        position | {"order": {"field": "_spoke", "type": "quantitative"}},
        position | {"text": {"field": "_text"}},
    )
    polygon["encoding"] |= path | {"tooltip": tooltip}
    colors.offset_legend(polygon)
    ring = {
        "type": "line",
        "interpolate": "linear-closed",
        "color": plot.theme.grid,
        "strokeWidth": 1,
        "tooltip": False,
    }
    align = {"expr": f"abs(datum._x - {side / 2}) < 8 ? 'center' : datum._x > {side / 2} ? 'left' : 'right'"}
    tick = {"align": "left", "dx": 5, "dy": 9, "fontSize": 11, "color": plot.theme.secondary_text_color}
    parts = {
        "grid": ("ring", {"mark": ring, "encoding": path | {"detail": {"field": "_line", "type": "nominal"}}}),
        MAIN: ("data", polygon),
        "ticks": ("tick", {"mark": value_labels.build_text_mark(tick), "encoding": text}),
        "names": (
            "name",
            {"mark": value_labels.build_text_mark({"align": align, "fontSize": 13, "limit": 360}), "encoding": text},
        ),
    }
    layers = {
        name: {"transform": [{"filter": {"field": "_part", "equal": part}}]} | layer
        for name, (part, layer) in parts.items()
    }
    return Layout(layers, {"width": side, "height": side})


RADAR = Kind(
    build_radar,
    ("x", "color"),
    required_channels=("x",),
    has_computed_layout=True,
    caps={"x": Cap(MAX_COLORS, MAX_COLORS), "color": Cap(MAX_COLORS, MAX_COLORS)},
)
