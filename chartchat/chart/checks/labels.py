"""Checks for overlapping, truncated and unrenderable text."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from chartchat.chart import fonts, theme_store
from chartchat.chart.checks.context import CheckContext, Diagnostic, build_merge_edit, format_count
from chartchat.chart.scene import MAX_COMPARED_TEXTS, TOLERANCE_PIXELS, Box, Item, count_collisions
from chartchat.chart.spec_edits import SetProperty, SpecEdit
from chartchat.chart.units import Channel, get_at_path
from chartchat.errors import format_suggestion

MAX_LABEL_WIDTH = 480
MAX_AXIS_LENGTH = 1600  # pixels; does not apply if every category was requested

_LEGEND_CHANNELS = ("color", "fill", "stroke", "shape", "size", "opacity", "strokeDash")


def check_overlapping_labels(context: CheckContext) -> Iterator[Diagnostic]:
    for labels in context.chart.scene.get_axis_labels():
        if count_collisions(labels):
            axis = "x" if labels[0].orient in ("top", "bottom") else "y"
            edits, repair_message = _build_overlap_repair(context, axis, labels)
            advice = "Turn them, flip the chart, or make it larger." if axis == "x" else "Make the chart taller."
            yield Diagnostic(f"The labels of the {axis} axis overlap. {advice}", False, edits, repair_message)
    if count := count_collisions(context.chart.scene.get_texts("mark")):
        yield Diagnostic(
            f"{format_count(count, 'label')} on the chart overlap. Label fewer marks, or make the chart larger."
        )
    if count_collisions(context.chart.scene.get_texts("title-text")):
        yield Diagnostic("The titles of the panels overlap. Make the panels wider.")


def _build_overlap_repair(context: CheckContext, axis: str, labels: list[Item]) -> tuple[list[SpecEdit], str]:
    """Return edits and their message: skip labels on an ordered axis, or lengthen a nominal axis of unset size."""
    channels, layer = _get_channels_with_guide(context, (axis,), "axis"), context.main_layer
    if not channels or layer is None or len({other.unit.frame_path for other in context.layers}) > 1:
        return [], ""
    column = layer.get_field(channels[0]).column
    if not channels[0].is_discrete or channels[0].body.get("timeUnit") or (column and column.type != "text"):
        thinned = [channel for channel in channels if "labelOverlap" not in (channel.body.get("axis") or {})]
        edits: list[SpecEdit] = [
            build_merge_edit(channel, "axis", labelOverlap=True, labelSeparation=4) for channel in thinned
        ]
        return edits, f"Labelled only some steps of the {axis} axis, so that the labels do not overlap."
    size_key = "width" if axis == "x" else "height"
    length = math.ceil(len(labels) * _compute_label_spacing(labels, axis))
    if size_key in get_at_path(context.spec, layer.unit.frame_path) or (
        length > MAX_AXIS_LENGTH and not context.get_requested_option("show_all")
    ):
        return [], ""
    return [
        SetProperty((*layer.unit.frame_path, size_key), length)
    ], f"Lengthened the {axis} axis, so that its labels do not overlap."


def _compute_label_spacing(labels: list[Item], axis: str) -> float:
    """Return the distance in pixels that adjacent `labels` need along `axis`."""
    angle = math.radians(labels[0].raw.get("angle") or 0)
    cross_axis_component = abs(math.sin(angle) if axis == "x" else math.cos(angle))
    if cross_axis_component > 0.3:
        return max(label.unrotated_box.height + 5 for label in labels) / cross_axis_component
    return max((one.unrotated_box.width + other.unrotated_box.width) / 2 + 8 for one, other in pairwise(labels))


def _get_channels_with_guide(context: CheckContext, names: tuple[str, ...], guide: str) -> list[Channel]:
    channels = (channel for layer in context.layers for channel in layer.unit.field_channels if channel.name in names)
    return list({channel.path: channel for channel in channels if channel.body.get(guide, {}) is not None}.values())


def check_clipped_labels(context: CheckContext) -> Iterator[Diagnostic]:
    truncated = defaultdict(list)
    for item in context.chart.scene.get_texts():
        if 0 < (item.raw.get("limit") or 0) < item.text_width - TOLERANCE_PIXELS:
            truncated[item.role, item.orient in ("top", "bottom")].append(item)
    for (role, is_horizontal), items in truncated.items():
        longest = max(items, key=lambda item: item.text_width)
        message = f"{format_count(len(items), 'label')} cut short, such as {longest.text[:60]!r}."
        edits = _build_label_limit_edits(context, role, "x" if is_horizontal else "y", longest)
        yield Diagnostic(f"The chart has {message}", False, edits, "Made room for the long labels.")
    page = Box(0, 0, context.chart.scene.width, context.chart.scene.height)
    overflowing = [item for item in context.chart.scene.get_texts()[:MAX_COMPARED_TEXTS] if _is_overflowing(item, page)]
    if overflowing:
        yield Diagnostic(
            f"The edge of the chart cuts off {format_count(len(overflowing), 'label')}, "
            f"such as {overflowing[0].text[:60]!r}."
        )


def _build_label_limit_edits(context: CheckContext, role: str, axis: str, longest: Item) -> list[SpecEdit]:
    if role not in ("axis-label", "legend-label") or longest.text_width > MAX_LABEL_WIDTH:
        return []
    guide = role.removesuffix("-label")
    channels = _get_channels_with_guide(context, (axis,) if guide == "axis" else _LEGEND_CHANNELS, guide)
    unset = [channel for channel in channels if "labelLimit" not in (channel.body.get(guide) or {})]
    return [build_merge_edit(channel, guide, labelLimit=MAX_LABEL_WIDTH + 20) for channel in unset]


def _is_overflowing(item: Item, page: Box) -> bool:
    box, frame = item.box, item.panel.box if item.role == "mark" and item.panel.clipped else page
    tolerance = TOLERANCE_PIXELS + 0.1 * box.width
    overflows_horizontally = box.left < frame.left - tolerance or box.right > frame.right + tolerance
    return (
        overflows_horizontally
        or box.top < frame.top - 2 * TOLERANCE_PIXELS
        or box.bottom > frame.bottom + 2 * TOLERANCE_PIXELS
    )


def check_theme_name(context: CheckContext) -> Iterator[Diagnostic]:
    name = context.spec.get("usermeta", {}).get("theme")
    if name and name not in (names := theme_store.list_theme_names()):
        yield Diagnostic(f"There is no theme {name!r}, so the default is used. {format_suggestion(str(name), names)}")


def check_fonts(context: CheckContext) -> Iterator[Diagnostic]:
    for family in dict.fromkeys(str(item.raw.get("font")) for item in context.chart.scene.get_texts()):
        if not fonts.is_font_installed(family):
            name = family.partition(",")[0].strip("'")
            yield Diagnostic(f"The font {name} is not installed here, so a PNG or PDF uses a fallback font.")
    if missing_glyphs := fonts.find_missing_glyphs("".join(item.text for item in context.chart.scene.get_texts())):
        yield Diagnostic(
            f"No installed font has {' '.join(missing_glyphs[:8])}, so a PNG or PDF shows boxes for them. "
            "Install a font that does, such as Noto Sans for that script, or save as HTML."
        )
