"""Applies the settings of a style that hold for every kind: legend, axes, text, lines and names."""

import re
from collections.abc import Iterator
from typing import Any

from chartchat.chart import theme
from chartchat.chart.patterns import colors
from chartchat.chart.patterns.layout import Layout, get_mark_type
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError

LINE_SETTINGS = "line_width, points, line_shape"
_LEGEND_CHANNELS = ("color", "size")
_RANGES = {"text_scale": (0.5, 3), "line_width": (0.25, 20), "label_angle": (-90, 90)}


def rename_values(plot: Plot) -> None:
    """Give the labels and series of `plot` the names that its style asks for. The query keeps the true values."""
    names = {old.casefold(): new for old, new in plot.style.renames}
    for output in (output for output in plot.dimensions if output.type in ("text", "boolean") and names):
        values = plot.list_values(output)
        labels = {value: names.get(output.format_value(value).casefold(), value) for value in values}
        if all(label is value for value, label in labels.items()):
            continue
        if len(set(labels.values())) < len(labels):
            raise InvalidRequestError("Two labels would have the same name. To add them up, ask to combine them.")
        if output.type == "boolean":
            labels = {value: label if label is None else str(label) for value, label in labels.items()}
            plot.column_types[output.id] = "text"
        if not plot.is_listed:
            raise InvalidRequestError(f"This chart has too many marks to rename {output.label}. Group it first.")
        for row in plot.rows:
            row[output.id] = labels[row[output.id]]
        plot.set_order(output, labels.values())
        plot.has_renamed_values = True


def apply_style(plot: Plot, layout: Layout) -> None:
    style = plot.style
    for name, (minimum, maximum) in _RANGES.items():
        if (value := getattr(style, name)) is not None and not minimum <= value <= maximum:
            raise InvalidRequestError(f"{name} is {value:g}. Give a number from {minimum:g} to {maximum:g}.")
    _style_legends(plot, layout)
    _style_axes(plot, layout)
    _set_axis_ranges(plot, layout)
    _style_lines(plot, layout)
    _style_text(plot, layout)
    if style.footnote:
        layout.properties.setdefault("usermeta", {})["footnote"] = style.footnote


def _iter_channels(layout: Layout, *names: str) -> Iterator[tuple[str, Spec]]:
    for layer in layout.layers.values():
        channels = layer.get("encoding", {})
        yield from ((name, channels[name]) for name in names if "field" in channels.get(name, {}))


def rename_fields(plot: Plot, layout: Layout) -> None:
    """Replace each old name in the generated titles. A name that is nowhere on the chart is reported."""
    for old, new in plot.style.renames:
        pattern = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)", re.IGNORECASE)
        own_title = {"title": layout.properties["title"]} if plot.style.title else {}
        layers, properties = (_replace_in_titles(part, pattern, new) for part in (layout.layers, layout.properties))
        if (layers, properties) == (layout.layers, layout.properties) and not pattern.fullmatch(new):
            colors.select_rows(plot, old)
        layout.layers, layout.properties = layers, properties | own_title


def _replace_in_titles(node: Any, pattern: re.Pattern[str], name: str, is_title: bool = False) -> Any:
    if isinstance(node, dict):
        keys = ("title", "text") if is_title else ("title",)
        return {key: _replace_in_titles(item, pattern, name, key in keys) for key, item in node.items()}
    if isinstance(node, list):
        return [_replace_in_titles(item, pattern, name, is_title) for item in node]
    return pattern.sub(lambda _: name, node) if is_title and isinstance(node, str) else node


def _style_legends(plot: Plot, layout: Layout) -> None:
    style = plot.style
    if style.legend is None and style.legend_title is None:
        return
    channels = layout.main["encoding"]
    for channel in (channels[name] for name in _LEGEND_CHANNELS if "field" in channels.get(name, {})):
        legend = dict(channel.get("legend") or {})
        if style.legend in ("top", "bottom", "left", "right"):
            if style.legend != "right":
                legend.pop("offset", None)
            legend["orient"] = style.legend
            legend |= {"columns": 5} if style.legend in ("top", "bottom") and plot.count_values(plot.series) > 5 else {}
        if style.legend_title is not None:
            legend["title"] = style.legend_title or None
        channel["legend"] = None if style.legend == "none" else legend
    if layout.replaces_legend and style.legend != "none":
        layout.automatic_layers.pop("series_labels", None)
        layout.replaces_legend = False


def _style_axes(plot: Plot, layout: Layout) -> None:
    style = plot.style
    for name, channel in _iter_channels(layout, "x", "y"):
        if (axis := channel.get("axis", {})) is None or not ("title" in channel or axis):
            continue
        changes: Spec = {}
        if style.gridlines is not None:
            shown = {"both": "xy", "horizontal": "y", "vertical": "x", "none": ""}[style.gridlines]
            changes["grid"] = name in shown
        if style.label_angle is not None and name == "x":
            changes["labelAngle"] = style.label_angle
        channel |= {"axis": axis | changes} if changes else {}


def _set_axis_ranges(plot: Plot, layout: Layout) -> None:
    """Set the ends of the measure's axis, and of a numeric x. Marks past them are cut off, and the chart says so."""
    style, value_axis = plot.style, layout.value_axis or "y"
    ranges = {value_axis: (style.y_min, style.y_max), "x" if value_axis == "y" else "y": (style.x_min, style.x_max)}
    for name, (minimum, maximum) in ranges.items():
        channel = layout.main["encoding"].get(name, {})
        if minimum is None and maximum is None:
            continue
        if channel.get("type") != "quantitative" or channel.get("axis", {}) is None:
            raise InvalidRequestError(f"That axis of this {plot.kind} chart has no numbers to set a range on.")
        if minimum is not None and maximum is not None and minimum >= maximum:
            raise InvalidRequestError(f"The axis cannot run from {minimum:g} to {maximum:g}. Give the lower end first.")
        if minimum and minimum > 0 and name == value_axis and get_mark_type(layout.main) in ("bar", "area"):
            raise InvalidRequestError("Bars and areas must start at zero, or their sizes mislead. Use a line chart.")
        is_fraction = channel.get("stack") == "normalize" or "%" in channel.get("axis", {}).get("format", "")
        ends = {"domainMin": minimum, "domainMax": maximum}
        scale = {
            key: end / 100 if is_fraction and abs(end) > 1 else end for key, end in ends.items() if end is not None
        }
        channel["scale"] = channel.get("scale", {}) | scale | ({"zero": False} if minimum is not None else {})
        numbers = [row[channel["field"]] for row in plot.rows if row.get(channel["field"]) is not None]
        if layout.is_stacked and name == value_axis:
            groups = plot.group_rows(plot.facet, plot.x).values()
            numbers = [1 if is_fraction else sum(row[plot.value.id] or 0 for row in rows) for rows in groups]
        if any(not scale.get("domainMin", number) <= number <= scale.get("domainMax", number) for number in numbers):
            layout.automatic_layers.pop("labels", None)
            layout.main["mark"]["clip"] = True
            plot.notes.append("Some values lie outside the range of the axis, and are cut off")


def _style_lines(plot: Plot, layout: Layout) -> None:
    style = plot.style
    if style.line_width is None and style.points is None and style.line_shape is None:
        return
    marks = [
        layer["mark"]
        for name, layer in layout.layers.items()
        if get_mark_type(layer) in ("line", "area") and not name.startswith(("trend", "grid", "note_"))
    ]
    if not marks:
        plot.unmatched_values[LINE_SETTINGS] = f"A {plot.kind} chart has no lines to style. Make it a line chart first."
    for mark in marks:
        if style.line_width is not None:
            mark |= (
                {"strokeWidth": style.line_width}
                if mark["type"] == "line"
                else {"line": {"strokeWidth": style.line_width}}
            )
        if style.points is not None:
            mark["point"] = style.points and ({"color": mark["color"]} if "color" in mark else True)
        if style.line_shape is not None:
            shapes: dict[str, Spec] = {"smooth": {"interpolate": "monotone"}, "step": {"interpolate": "step-after"}}
            mark |= shapes.get(style.line_shape) or {"strokeDash": [7, 5] if style.line_shape == "dashed" else [1, 4]}


def _style_text(plot: Plot, layout: Layout) -> None:
    style = plot.style
    config: Spec = {}
    if style.text_scale is not None or style.title_scale is not None:
        scale = style.text_scale or 1
        for section, properties in theme.build_config(plot.theme).items():
            sizes = properties.items() if isinstance(properties, dict) else ()
            if scaled := {key: round(size * scale, 1) for key, size in sizes if key.lower().endswith("fontsize")}:
                config[section] = scaled
        config["title"]["fontSize"] = round(config["title"]["fontSize"] * min(max(style.title_scale or 1, 0.5), 3), 1)
        for layer in (*layout.layers.values(), *layout.automatic_layers.values()):
            if isinstance(size := layer["mark"].get("fontSize"), int | float):
                layer["mark"]["fontSize"] = round(size * scale, 1)
    if style.font:
        config = config | {"font": style.font, "title": config.get("title", {}) | {"font": style.font}}
    layout.properties |= {"config": config} if config else {}
