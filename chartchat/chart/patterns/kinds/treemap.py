"""Treemaps, laid out by the squarified algorithm of Bruls, Huizing and van Wijk."""

import textwrap
from collections.abc import Sequence

from chartchat.chart import fonts
from chartchat.chart.patterns import colors, formats, value_labels, wholes
from chartchat.chart.patterns.kinds import canvas
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES, PART_CAP, Cap, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum, format_literal
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec

type Rectangle = tuple[float, float, float, float]  # left, top, width, height

_FONT_SIZE, _LINE_HEIGHT, _PADDING = 13, 16, 6
_MIN_NAME_WIDTH = 48


def build_treemap(plot: Plot) -> Layout:
    assert plot.x is not None
    wholes.reject_negatives(plot)
    if (
        plot.series
        and plot.count_values(plot.series) > plot.count_values(plot.x)
        and not plot.definition.encoding.color
    ):
        plot.x, plot.color = plot.series, plot.x  # the coarser dimension holds the finer
    name, value_id, size = plot.x, plot.value.id, plot.size
    groups = plot.group_rows(plot.series).values()
    groups_by_size = sorted(groups, key=lambda rows: -sum(row[value_id] or 0 for row in rows))
    leaves = [sorted((row for row in rows if row[value_id]), key=lambda row: -row[value_id]) for rows in groups_by_size]
    leaves = [rows for rows in leaves if rows]
    frames = _squarify_weights([sum(row[value_id] for row in rows) for rows in leaves], (0, 0, *size))
    tiles = [
        tile
        for rows, frame in zip(leaves, frames, strict=True)
        for tile in _squarify_weights([row[value_id] for row in rows], frame)
    ]
    plot.replace_rows([row for rows in leaves for row in rows])
    encoding = canvas.encode_pixels(
        plot,
        size,
        x=(left for left, _, _, _ in tiles),
        y=(top for _, top, _, _ in tiles),
        x2=(left + width for left, _, width, _ in tiles),
        y2=(top + height for _, top, _, height in tiles),
    )
    layer: Spec = {"mark": {"type": "rect", "stroke": plot.theme.background, "strokeWidth": 2}, "encoding": encoding}
    encoding["tooltip"] = canvas.encode_tooltips(plot, plot.series, name)
    colors.apply_colors(plot, layer)
    layout = Layout({MAIN: layer}, {"width": size[0], "height": size[1]})
    if plot.style.labels is not False:
        layout.layers |= _build_tile_labels(plot, layer, tiles)
    return layout


def _build_tile_labels(plot: Plot, layer: Spec, tiles: list[Rectangle]) -> dict[str, Spec]:
    """Return the names and values of the tiles that have room for them. A name is cut short, and a value never."""
    assert plot.x is not None
    number_format = formats.get_value_format(plot)
    room = {
        id(row): (width - 2 * _PADDING, height - _PADDING)
        for row, (_, _, width, height) in zip(plot.rows, tiles, strict=True)
    }
    wrapped = {id(row): _wrap_name(plot.x.format_value(row[plot.x.id]), *room[id(row)]) for row in plot.rows}
    names = (value_labels.LINE_SEPARATOR.join(wrapped[id(row)]) or None for row in plot.rows)
    offset_id = plot.add_column("value_offset", (_PADDING + _LINE_HEIGHT * len(wrapped[id(row)]) for row in plot.rows))
    name_id = plot.add_column("tile_name", names, "text")
    fill = (
        f"scale('color', {format_datum(plot.series.id)})"
        if plot.series
        else format_literal(colors.get_accent_color(plot))
    )
    is_plain = "condition" not in layer["encoding"].get("color", {}) and "opacity" not in layer["encoding"]
    mark: Spec = {"align": "left", "baseline": "top", "dx": _PADDING, "fontSize": _FONT_SIZE}
    mark["color"] = colors.build_contrast_color(fill) if is_plain else plot.theme.text_color

    def has_room_for_value(row: dict[str, float]) -> bool:
        width, height = room[id(row)]
        text_width = fonts.measure_text_width(number_format.format_label(row[plot.value.id]), _FONT_SIZE)
        return bool(row[name_id]) and width >= text_width and height >= (len(wrapped[id(row)]) + 1) * _LINE_HEIGHT

    corner = {"encoding": {axis: layer["encoding"][axis] for axis in "xy"}}
    values = value_labels.build_label_layer(
        plot, corner, mark | {"dy": {"expr": format_datum(offset_id)}}, is_shown=has_room_for_value
    )
    limit = {"expr": f"datum._x2 - datum._x - {2 * _PADDING - 2}"}
    name_layer = {
        "transform": [{"filter": f"isValid({format_datum(name_id)})"}],
        "mark": value_labels.build_text_mark(
            mark
            | {
                "dy": _PADDING,
                "fontWeight": "bold",
                "limit": limit,
                "text": value_labels.build_line_expression(name_id),
                "lineHeight": _LINE_HEIGHT,
            }
        ),
        "encoding": corner["encoding"],
    }
    return {"names": name_layer, "labels": values | {"encoding": values["encoding"] | corner["encoding"]}}


def _wrap_name(name: str, width: float, height: float) -> list[str]:
    """Return the lines of `name` in a tile, leaving room for the value; none if the tile is too small."""
    name_width = fonts.measure_text_width(name, _FONT_SIZE, bold=True)
    if width < min(_MIN_NAME_WIDTH, name_width) or height < _LINE_HEIGHT:
        return []
    line_length, max_lines = max(int(len(name) * width / (name_width or 1)), 2), max(int(height / _LINE_HEIGHT) - 1, 1)
    return textwrap.wrap(name, line_length, max_lines=max_lines, placeholder="…")


def _squarify_weights(weights: Sequence[float], frame: Rectangle) -> list[Rectangle]:
    """Return a rectangle for each of the positive, descending `weights`. They tile `frame` in proportion."""
    left, top, width, height = frame
    areas = [weight * width * height / sum(weights) for weight in weights]
    tiles: list[Rectangle] = []
    while remaining := areas[len(tiles) :]:
        side, count = max(min(width, height), 1e-12), 1
        while count < len(remaining) and _get_worst_ratio(remaining[: count + 1], side) <= _get_worst_ratio(
            remaining[:count], side
        ):
            count += 1
        depth, offset = sum(remaining[:count]) / side, 0.0
        for area in remaining[:count]:
            length = area / depth
            tiles.append(
                (left, top + offset, depth, length) if width >= height else (left + offset, top, length, depth)
            )
            offset += length
        left, top, width, height = (
            (left + depth, top, width - depth, height)
            if width >= height
            else (left, top + depth, width, height - depth)
        )
    return tiles


def _get_worst_ratio(areas: Sequence[float], side: float) -> float:
    """Return the largest aspect ratio among `areas` laid in one strip along `side`."""
    squared_depth = (sum(areas) / side) ** 2
    return max(areas[0] / squared_depth, squared_depth / areas[-1])


_TILE_CAP = Cap(MAX_CATEGORIES, MAX_CATEGORIES, merges_rest=True)
TREEMAP = Kind(build_treemap, ("x", "color"), required_channels=("x",), caps={"x": _TILE_CAP, "color": PART_CAP})
