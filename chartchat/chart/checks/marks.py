"""Checks of the marks in the scenegraph."""

import math
from collections import Counter
from collections.abc import Iterator

from chartchat.chart.checks.context import COLOR_CHANNELS, CheckContext, Diagnostic, Layer, format_count
from chartchat.chart.colors import RGB, parse_color
from chartchat.chart.patterns.kinds.kind import MAX_COLORS
from chartchat.chart.scene import Item
from chartchat.chart.spec_edits import SetProperty, SpecEdit
from chartchat.chart.units import Channel

MIN_OPACITY = 0.02  # opacity
MIN_COLOR_DISTANCE = 12  # Euclidean distance in 8-bit RGB
TOLERANCE_PIXELS = 2  # pixels

_NON_ADDITIVE_AGGREGATES = ("mean", "average", "median", "min", "max", "q1", "q3", "stdev", "variance")


def check_nothing_drawn(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if not (context.get_drawn_items(layer) if layer else context.chart.scene.marks):
        cause = "its table has no rows" if layer and not layer.table.row_count else "no row has the values it needs"
        yield Diagnostic(
            f"The chart draws nothing: {cause}. Check its fields, their types and its filters.", fatal=True
        )


def check_invisible_marks(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if layer is None or not (items := context.get_drawn_items(layer)):
        return
    inlined_spec = context.chart.inlined.spec
    background = _parse_color(
        str(inlined_spec.get("background") or inlined_spec.get("config", {}).get("background", "white"))
    )
    causes = Counter(_get_invisibility_cause(item, background) for item in items)
    color_causes = [cause for cause in causes if cause and "colour" in cause]
    if None in causes:
        if color_causes and not _has_color_ramp(layer):
            hidden_marks = format_count(sum(causes[cause] for cause in color_causes), "mark")
            yield Diagnostic(
                f"{hidden_marks} of {len(items):,} cannot be seen, having {color_causes[0]}. Fix the colours."
            )
    elif "no size" in causes and layer.measure and context.query_value_range(layer, layer.measure) == {0}:
        yield Diagnostic(
            f"Every value of {layer.get_display_name(layer.measure)} here is zero, so the marks have no size."
        )
    elif not _is_halo(items, context.chart.scene.marks, background):
        yield Diagnostic(f"No mark can be seen: they have {causes.most_common(1)[0][0]}. Fix the mark's style.", True)


def _is_halo(items: list[Item], marks: list[Item], background: tuple[int, ...] | None) -> bool:
    """Return whether each of `items` lies under a visible mark of another layer, as an outline does."""
    visible_positions = {
        (mark.x, mark.y)
        for mark in marks
        if mark.type == items[0].type and not _get_invisibility_cause(mark, background)
    }
    return all((item.x, item.y) in visible_positions for item in items)


def _has_color_ramp(layer: Layer) -> bool:
    """Return whether `layer` has a continuous color scale, which may match the background or skip nulls."""
    return any(channel.name in COLOR_CHANNELS and not channel.is_discrete for channel in layer.unit.field_channels)


def _get_invisibility_cause(item: Item, background: tuple[int, ...] | None) -> str | None:
    if isinstance(opacity := item.raw.get("opacity"), int | float) and opacity < MIN_OPACITY:
        return "no opacity"
    if item.color is None:
        return "no colour"
    if not item.visible:
        return "no size"
    if (fill_rgb := _parse_color(item.color)) is None:
        return f"the unknown colour {item.color!r}"
    stroke_rgb = _parse_color(str(item.raw.get("stroke"))) if item.raw.get("stroke") else None
    if background and all(math.dist(rgb, background) < MIN_COLOR_DISTANCE for rgb in (fill_rgb, stroke_rgb) if rgb):
        return "the colour of the background"
    return None


def _parse_color(color: str) -> RGB | None:
    """CSS has more color functions than Pillow parses, so an unknown one counts as grey."""
    return parse_color(color) or ((128, 128, 128) if "(" in color else None)


def check_single_point_series(context: CheckContext) -> Iterator[Diagnostic]:
    """Report line or area series with one point, which draw nothing."""
    has_points = any(item.type == "symbol" and item.visible for item in context.chart.scene.marks)
    for layer in () if has_points else context.layers:
        if layer.unit.mark in ("line", "area", "trail") and (layer is context.main_layer or layer.unit.mark == "line"):
            lengths = Counter(
                item.mark for item in context.get_drawn_items(layer) if item.raw.get("defined") is not False
            )
            if single_point_count := sum(length == 1 for length in lengths.values()):
                message = (
                    f"{single_point_count} of {len(lengths)} series have one point, "
                    f"so no line. Add points, or use bars."
                )
                repair_message = "Marked the points, since a series with one point has no line."
                yield Diagnostic(
                    message, single_point_count == len(lengths), [layer.build_mark_edit(point=True)], repair_message
                )
                return


def check_zigzag_line(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if layer is None or layer.unit.mark not in ("line", "area") or "order" in layer.unit.encoding:
        return
    x, y = layer.unit.get_channel("x"), layer.unit.get_channel("y")
    if x and y and y.is_measure and not y.aggregate and layer.measure is y and x.type != "quantitative":
        points = {(item.mark, item.x, item.y) for item in context.get_drawn_items(layer)}
        if len({point[:2] for point in points}) < 0.8 * len(points):
            yield Diagnostic(
                f"The line jumps between several values of {layer.get_display_name(y)} "
                f"at each {layer.get_display_name(x)}. "
                "Aggregate them, or give each series its own colour."
            )


def check_marks_outside_axes(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if layer is None:
        return
    for channel in filter(None, map(layer.unit.get_channel, ("x", "y"))):
        if not channel.scale.keys() & {"domain", "domainMin", "domainMax"} or "expr" in str(channel.scale):
            continue
        items = context.get_drawn_items(layer)
        if outside_count := sum(_is_outside_axis(item, channel) for item in items):
            advice = "Widen the scale's domain, or filter the rows."
            location = f"outside the axis of {layer.get_display_name(channel)}"
            yield Diagnostic(
                f"{outside_count:,} of {format_count(len(items), 'mark')} lie {location}. {advice}",
                outside_count == len(items),
            )


def _is_outside_axis(item: Item, channel: Channel) -> bool:
    if channel.is_discrete:
        return item.raw.get(channel.name) is None
    box, plot = item.box, item.panel.box
    low, high = (
        (box.left - plot.left, plot.right - box.right)
        if channel.name == "x"
        else (plot.bottom - box.bottom, box.top - plot.top)
    )
    if item.type in ("rect", "area") and channel.is_measure:  # check_truncated_baseline reports a clipped base
        length = box.width if channel.name == "x" else box.height
        return high < -TOLERANCE_PIXELS or low + length < -TOLERANCE_PIXELS
    return min(low, high) < -TOLERANCE_PIXELS


def check_stacked_averages(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        channel, unit = layer.measure, layer.unit
        if (
            not channel
            or layer.get_aggregate(channel) not in _NON_ADDITIVE_AGGREGATES
            or channel.body.get("stack", True) in (None, False)
        ):
            continue
        if unit.mark not in ("bar", "area") or channel.name not in ("x", "y") or f"{channel.name}2" in unit.encoding:
            continue
        if not _is_stacked(context.get_drawn_items(layer), channel):
            continue
        name = f"the {layer.get_aggregate(channel)} of {layer.get_display_name(channel)}"
        message = f"The chart stacks {name}, so the totals mean nothing. Draw the series side by side, or as lines."
        is_requested = (
            context.get_requested_option("stack") in ("stacked", "percent")
            or context.get_requested_option("kind") == "area"
        )
        edits = [] if is_requested or len(context.layers) > 1 else _build_grouped_bar_edits(layer, channel)
        yield Diagnostic(
            message, not is_requested, edits, f"Set the bars side by side: stacking {name} gives no real total."
        )


def check_stacks_on_log_scale(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        channel = layer.measure
        if layer.unit.mark not in ("bar", "area") or not channel or channel.scale.get("type") not in ("log", "symlog"):
            continue
        has_color = any(map(layer.unit.get_channel, COLOR_CHANNELS))
        if has_color and channel.body.get("stack", True) and _is_stacked(context.get_drawn_items(layer), channel):
            yield Diagnostic(
                "On a log scale the first part of a stack dwarfs the rest, whatever their sizes. Unstack them."
            )


def _is_stacked(items: list[Item], measure: Channel) -> bool:
    position_counts = Counter(
        (item.mark if item.type == "rect" else item.panel, round(item.x if measure.name == "y" else item.y, 3))
        for item in items
        if item.visible
    )
    return any(count > 1 for count in position_counts.values())


def _build_grouped_bar_edits(layer: Layer, measure: Channel) -> list[SpecEdit]:
    unit, category_axis = layer.unit, "x" if measure.name == "y" else "y"
    series, base = next(filter(None, map(unit.get_channel, COLOR_CHANNELS)), None), unit.get_channel(category_axis)
    if unit.mark != "bar" or not series or not series.is_discrete or not base or not base.is_discrete:
        return []
    offset = {key: series.body[key] for key in ("field", "type", "timeUnit", "bin") if key in series.body}
    return [
        SetProperty((*unit.path, "encoding", f"{category_axis}Offset"), offset),
        SetProperty((*measure.path, "stack"), None),
    ]


def check_color_count(context: CheckContext) -> Iterator[Diagnostic]:
    color_channels = (
        (layer, channel)
        for layer in context.layers
        for channel in layer.unit.field_channels
        if channel.name in COLOR_CHANNELS
    )
    for layer, channel in color_channels:
        if channel.type != "nominal" or "range" in channel.scale or context.get_requested_option("show_all"):
            continue
        swatches = [item.color for item in context.chart.scene.get_items("legend-symbol")]
        distinct_color_count = len(set(swatches))
        has_single_legend = len({item.guide for item in context.chart.scene.get_items("legend-symbol")}) == 1
        if (
            len(swatches) > MAX_COLORS
            if has_single_legend and distinct_color_count == len(swatches)
            else has_single_legend and 1 < distinct_color_count < len(swatches)
        ):
            name = layer.get_display_name(channel)
            yield Diagnostic(
                f"{name} has more values than colours that can be told apart. Keep the top few, or use panels."
            )
        return
