"""Lines and areas."""

from copy import replace

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import colors, encodings, gaps, value_labels
from chartchat.chart.patterns.kinds import bars
from chartchat.chart.patterns.kinds.kind import PALETTE_SIZE, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.query import nodes
from chartchat.query.defaults import get_default_time_dimension

_MAX_END_LABEL_WIDTH = 190
_MIN_POINT_SPACING = 28
_MIN_LABEL_SPACING = 52


def build_lines(plot: Plot) -> Layout:
    assert plot.x is not None
    is_stacked = plot.kind == "area" and bars.should_stack(plot) and not plot.has_negatives
    if plot.kind == "area" and plot.series and plot.definition.encoding.stack == "stacked" and not is_stacked:
        plot.notes.append("Not stacked, because these values do not add up to a total")
    if is_stacked and plot.is_listed:  # a blank would tear the stack
        plot.rows = [row for row in plot.rows if row[plot.value.id] is not None]
    has_gaps = not _is_cumulative(plot) and gaps.insert_line_breaks(plot, is_stacked=is_stacked)
    x, y = encodings.encode_continuous(plot, plot.x), encodings.encode_value(plot)
    if (width := encodings.get_bin_width(plot.x)) and x["type"] == "quantitative":
        x["field"] = plot.add_column("bin_middle", (row[plot.x.id] + width / 2 for row in plot.rows))
    if plot.style.log:
        y = encodings.use_log_scale(plot, plot.value, y)
    elif plot.kind == "line" and plot.value.additivity != "additive":
        y["scale"] = {"zero": False}  # the level of a mean says less than its movement
    layer: Spec = {"mark": {"type": plot.kind}, "encoding": {"x": x, "y": y}}
    layout = Layout({MAIN: layer}, value_axis="y", is_stacked=is_stacked)
    _apply_colors(plot, layout)
    if is_stacked:
        bars.stack_series(plot, layout, is_upward=True)
    _style_mark(plot, layout, has_gaps)
    if plot.is_listed and plot.style.labels:
        layout.layers["labels"] = _build_value_labels(plot, layout)
    elif plot.is_listed and _has_room_for_names(plot, layout):
        layout.automatic_layers["series_labels"] = _build_series_labels(plot, layout)
        layout.replaces_legend = True
    return layout


def _is_cumulative(plot: Plot) -> bool:
    measure = plot.value.expression
    return isinstance(measure, nodes.Window) and measure.function == "cumulative"


def _apply_colors(plot: Plot, layout: Layout) -> None:
    """One line has one colour, so a colour that depends on x or on the value goes on points over it."""
    layer, style = layout.main, plot.style
    if plot.series is None and (style.highlight or style.colors or style.color_by_meaning or plot.color):
        if highlight := colors.build_highlight_test(plot):
            points = _build_points(layer, 150, highlight)
            points["mark"]["color"] = colors.resolve_color(style.mark_color or "orange")
        else:
            points = _build_points(layer, 70)
            colors.apply_colors(plot, points)
            layer["mark"]["color"] = plot.theme.muted
        layout.layers["points"] = points
        return
    colors.apply_colors(plot, layer)
    names_lines = plot.series and all(colors.find_values(plot, plot.series, name) for name in style.highlight)
    if "opacity" in layer["encoding"] and not names_lines:
        layout.layers["points"] = _build_points(layer, 130, layer["encoding"].pop("opacity")["condition"]["test"])


def _build_points(layer: Spec, size: int, test: object = None) -> Spec:
    channels = layer["encoding"]
    encoding = {name: encodings.strip_guides(channels[name]) for name in ("x", "y", "color") if name in channels}
    points = {"mark": {"type": "point", "size": size, "opacity": 1}, "encoding": encoding}
    return {"transform": [{"filter": test}]} | points if test else points


def _style_mark(plot: Plot, layout: Layout, has_gaps: bool) -> None:
    mark = layout.main["mark"]
    color = {"color": mark["color"]} if "color" in mark else {}
    if plot.kind == "area" and not layout.is_stacked:
        mark |= {"line": color or True, "fillOpacity": 0.3}
        layout.main["encoding"]["y"] |= {"stack": None} if plot.series else {}
    point_count = plot.count_values(plot.x) if plot.is_listed else len(plot.rows)
    max_points = plot.size[0] / _MIN_POINT_SPACING / (1 if plot.count_values(plot.series) < 3 else 2)
    has_isolated = has_gaps or any(row[plot.value.id] is None for row in plot.rows)
    if point_count == 1 or (plot.kind == "line" and point_count <= max_points * (8 if has_isolated else 1)):
        mark["point"] = color | ({"size": 20} if point_count > max_points else {}) or True
    elif point_count > 200:
        mark["strokeWidth"] = 1.5


def _find_last_rows(plot: Plot) -> list[Row]:
    """Return the rightmost row with a value, for each line."""
    assert plot.x is not None
    x_id, indexes = plot.x.id, {value: index for index, value in enumerate(plot.list_values(plot.x))}
    lines = (
        [row for row in rows if row[plot.value.id] is not None]
        for rows in plot.group_rows(plot.facet, plot.series).values()
    )
    return [max(rows, key=lambda row: indexes[row[x_id]]) for rows in lines if rows]


def _has_room_for_names(plot: Plot, layout: Layout) -> bool:
    """Return whether each line can be named at its end: there are few, and all of them reach the right edge."""
    series, x = plot.series, plot.x
    if series is None or x is None or plot.facet or plot.kind != "line" or plot.style.log or encodings.is_date(series):
        return False
    last_rows, x_values = _find_last_rows(plot), plot.list_values(x)
    ends = x_values[-max(1, len(x_values) // 25) :]
    return (
        len(last_rows) == plot.count_values(series) <= min(PALETTE_SIZE, plot.size[1] // 30)
        and len(x_values) > 1
        and all(row[x.id] in ends for row in last_rows)
        and encodings.measure_label_width(plot, series) <= _MAX_END_LABEL_WIDTH
        and layout.main["encoding"]["x"]["type"] in ("temporal", "quantitative")
    )


def _add_end_offsets(plot: Plot, layout: Layout, last_rows: list[Row]) -> Spec:
    """Return the `dy` that keeps the labels at the ends of the lines apart."""
    low, high = plot.get_extent(plot.value)
    if "scale" not in layout.main["encoding"]["y"]:
        low, high = min(low, 0), max(high, 0)
    pixels_per_unit = 0.85 * plot.size[1] / (high - low or 1)  # the axis extends past the data to a round number
    return {"expr": format_datum(value_labels.add_offset_column(plot, [last_rows], pixels_per_unit))}


def _build_series_labels(plot: Plot, layout: Layout) -> Spec:
    assert plot.series is not None
    series, last_rows = plot.series, _find_last_rows(plot)
    last_ids, channels = set(map(id, last_rows)), layout.main["encoding"]
    names = (series.format_value(row[series.id]) if id(row) in last_ids else None for row in plot.rows)
    name_id = plot.add_column("series_label", names, "text")
    mark = {"x": "width", "align": "left", "dx": 9, "dy": _add_end_offsets(plot, layout, last_rows), "fontSize": 13}
    mark |= {"fontWeight": "bold", "color": value_labels.build_series_text_color(series.id)}
    return {
        "transform": [{"filter": f"isValid({format_datum(name_id)})"}],
        "mark": value_labels.build_text_mark(mark),
        "encoding": {"y": encodings.strip_guides(channels["y"]), "text": {"field": name_id}},
    }


def _build_value_labels(plot: Plot, layout: Layout) -> Spec:
    """Label every point if there is room. Otherwise label each line's last value, and a single line's extremes too."""
    layer, value_id = layout.main, plot.value.id
    is_crowded = plot.count_values(plot.x) > plot.size[0] / _MIN_LABEL_SPACING or plot.count_values(plot.series) > 2
    last_rows = _find_last_rows(plot)
    shown = set(map(id, last_rows if is_crowded else plot.rows))
    if is_crowded and plot.series:
        mark: Spec = {"align": "left", "dx": 8, "fontWeight": "bold"}
        colors.offset_legend(layer)
        if not (layout.is_stacked or plot.style.log or plot.facet):
            mark["dy"] = _add_end_offsets(plot, layout, last_rows)
        if not encodings.is_date(plot.series):
            mark["color"] = value_labels.build_series_text_color(plot.series.id)
    else:
        for rows in plot.group_rows(plot.facet).values() if is_crowded else ():
            valued = [row for row in rows if row[value_id] is not None]
            extremes = (max,) if _is_cumulative(plot) else (max, min)
            shown |= {id(extreme(valued, key=lambda row: row[value_id])) for extreme in extremes if valued}
        mark = _place_clear_of_line(plot, set(map(id, last_rows)))
    labels = value_labels.build_label_layer(plot, layer, mark, is_shown=lambda row: id(row) in shown)
    if layout.is_stacked and plot.series:
        labels["mark"]["dy"] = 0
        labels["encoding"]["y"] |= {"stack": layer["encoding"]["y"].get("stack", "zero"), "bandPosition": 0.5}
        labels["encoding"] |= {"detail": {"field": plot.series.id}, "order": layer["encoding"]["order"]}
    return labels


def _place_clear_of_line(plot: Plot, last_ids: set[int]) -> Spec:
    """Return mark properties that put each label above a peak, under a trough, and beside a slope or the line's end."""
    assert plot.x is not None
    value_id, placements = plot.value.id, {}
    indexes, x_id = {value: index for index, value in enumerate(plot.list_values(plot.x))}, plot.x.id
    low, high = plot.get_extent(plot.value)
    has_free_margin = not (plot.facet or plot.series or plot.definition.annotations)
    for group in plot.group_rows(plot.facet, plot.series).values():
        rows = sorted((row for row in group if row[value_id] is not None), key=lambda row: indexes[row[x_id]])
        for index, row in enumerate(rows):
            value, before, after = (
                rows[i][value_id] for i in (index, max(index - 1, 0), min(index + 1, len(rows) - 1))
            )
            is_trough = value <= min(before, after) and value < max(before, after)
            is_on_axis = value == low and abs(low) < 0.06 * (high - low)
            if id(row) in last_ids and has_free_margin:
                placements[id(row)] = ("left", 0)
            elif is_trough and not is_on_axis:
                placements[id(row)] = ("center" if index else "left", 14)
            else:
                is_peak = value >= max(before, after) or is_trough
                side = "left" if index == 0 or before > value else "right"
                placements[id(row)] = ("center" if is_peak and index else side, -12)
    chosen = [placements.get(id(row), ("center", 0)) for row in plot.rows]
    align = format_datum(plot.add_column("label_align", (side for side, _ in chosen), "text"))
    dy = format_datum(plot.add_column("label_offset", (offset for _, offset in chosen)))
    return {"align": {"expr": align}, "dy": {"expr": dy}, "dx": {"expr": f"{dy} === 0 ? 8 : 0"}}


def add_time_dimension(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` over the table's time column, if it has no dimension for a line to run along."""
    query, time_id = definition.query, table.semantics.time_column
    if query.dimensions or time_id is None:
        return definition
    return replace(definition, query=replace(query, dimensions=(get_default_time_dimension(table.column(time_id)),)))


LINE = Kind(build_lines, required_channels=("x",), grouping="either", normalize=add_time_dimension)
AREA = replace(LINE, caps=bars.STACKED_CAPS)
