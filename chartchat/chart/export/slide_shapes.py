"""Text boxes, notes and chart annotations as editable PowerPoint shapes. Positions are in points."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_LINE
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Length, Pt

from chartchat.chart import colors, fonts
from chartchat.chart.export.native_chart import NativeChart
from chartchat.chart.scene import Box, Item

MAX_ANNOTATION_SHAPES = 40

_MIN_TABLE_FONT_SIZE = 9
_LINE_SPACING = 1.25
_INVALID_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_ALIGNMENTS = {"center": (PP_ALIGN.CENTER, 0.5), "right": (PP_ALIGN.RIGHT, 1.0)}
_DRAWINGML = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


@dataclass(frozen=True)
class TextStyle:
    """A `color` of None inherits the slide's text color."""

    size: float
    color: str | None = None
    is_bold: bool = False
    alignment: PP_ALIGN = PP_ALIGN.LEFT


def clean_text(text: str) -> str:
    return _INVALID_IN_XML.sub("\ufffd", text)


def convert_to_emu(box: Box) -> tuple[Length, ...]:
    """Return the left, top, width and height of `box` as python-pptx takes them."""
    return tuple(Pt(value) for value in (box.left, box.top, box.width, box.height))


def convert_color(color: str) -> RGBColor:
    rgb = colors.parse_color(color) or (128, 128, 128)
    return RGBColor(*(min(255, channel) for channel in rgb))  # type: ignore[no-untyped-call]


def add_text(slide: Any, lines: Sequence[str], box: Box, style: TextStyle, anchor: MSO_ANCHOR) -> Any:
    """Add a text box with a paragraph for each of `lines`, and return its text frame."""
    frame = slide.shapes.add_textbox(*convert_to_emu(box)).text_frame
    frame.word_wrap, frame.vertical_anchor = True, anchor
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    frame.text = "\n".join(clean_text(line).replace("\n", " ") for line in lines)
    for paragraph in frame.paragraphs:
        paragraph.alignment = style.alignment
        for run in paragraph.runs:
            run.font.size, run.font.bold = Pt(style.size), style.is_bold
            if style.color:
                run.font.color.rgb = convert_color(style.color)
    return frame


def add_caption(slide: Any, lines: Sequence[str], area: Box, style: TextStyle, anchor: MSO_ANCHOR) -> float:
    """Add `lines` along the top or bottom of `area`, and return the height that they take."""
    if not lines:
        return 0
    line_count = sum(math.ceil(1.05 * fonts.measure_text_width(line, style.size) / area.width) for line in lines)
    height = min(area.height / 3, line_count * style.size * _LINE_SPACING + 6)
    top = area.top if anchor == MSO_ANCHOR.TOP else area.bottom - height
    add_text(slide, lines, Box(area.left, top, area.right, top + height), style, anchor)
    return height


def add_table(slide: Any, texts: Sequence[Item], area: Box, style: TextStyle) -> Any | None:
    """Add the cells `texts` of a drawn table as a native one, and return its shape; None if it does not fit `area`."""
    xs, ys = (sorted({round(getattr(item, axis)) for item in texts}) for axis in "xy")
    cells = {(ys.index(round(item.y)), xs.index(round(item.x))): item for item in texts}
    widths = [
        max(item.text_width for (_, column), item in cells.items() if column == index) + 24 for index in range(len(xs))
    ]
    size = int(min(style.size, area.height / len(ys) / 1.7, 11 * area.width / sum(widths)))
    if size < _MIN_TABLE_FONT_SIZE:
        return None
    width, height = min(area.width, 2 * sum(widths) * size / 12), min(area.height, len(ys) * size * 2.2)
    box = Box(area.left, area.top + 6, area.left + width, area.top + height)
    shape = slide.shapes.add_table(len(ys), len(xs), *convert_to_emu(box))
    for column, column_width in zip(shape.table.columns, widths, strict=True):
        column.width = Pt(width * column_width / sum(widths))
    for row, column in product(range(len(ys)), range(len(xs))):
        cell, item = shape.table.cell(row, column), cells.get((row, column))
        cell.text, cell.vertical_anchor = clean_text(item.text) if item else "", MSO_ANCHOR.MIDDLE
        cell.margin_top = cell.margin_bottom = Pt(1)
        paragraph = cell.text_frame.paragraphs[0]
        paragraph.alignment = _ALIGNMENTS.get(item.raw.get("align", "") if item else "", (PP_ALIGN.LEFT,))[0]
        for font in (paragraph.font, *(run.font for run in paragraph.runs)):
            font.size, font.bold = Pt(size), bool(item and item.raw.get("fontWeight") == "bold")
    return shape


def set_notes(slide: Any, text: str) -> None:
    notes = slide.notes_slide
    if notes.notes_text_frame is not None:  # a template's notes master may have no body
        notes.notes_text_frame.text = clean_text(text)


def can_draw_annotations(chart: NativeChart) -> bool:
    items = chart.annotations
    is_supported = all(item.type in ("text", "rule", "rect", "symbol", "line") for item in items)
    has_axes = chart.kind not in ("pie", "doughnut") and chart.value_axis.domain is not None
    return not items or (has_axes and is_supported and len(items) <= MAX_ANNOTATION_SHAPES)


def lay_out_plot_area(chart: NativeChart, area: Box, font_size: float) -> Box:
    """Return a plot area inside `area` that leaves room for the axes, the legend and the annotations of `chart`."""
    line = font_size * 1.6
    left_axis, bottom_axis = (chart.category_axis, chart.value_axis)[:: 1 if chart.kind == "bar" else -1]
    label_width = max(fonts.measure_text_width(str(row[0]), font_size) for row in chart.rows)
    left = min(label_width + font_size, area.width / 3) if chart.kind == "bar" else 4.5 * font_size
    is_crowded = (
        chart.kind == "column"
        and isinstance(chart.rows[0][0], str)
        and label_width * len(chart.rows) > 0.8 * area.width
    )
    bottom = min(0.75 * label_width + line, area.height / 3) if is_crowded else line
    zoom = font_size / 12
    right = max(0, *(item.box.right - chart.panel.right for item in chart.annotations)) * zoom + 2.5 * font_size
    right += 5 * font_size * any(series.is_secondary for series in chart.series)
    top = max(0, *(chart.panel.top - item.box.top for item in chart.annotations)) * zoom + font_size
    return Box(
        area.left + left + area.width / 7 * (chart.legend_position == "left") + line * bool(left_axis.title),
        area.top + top + 1.5 * line * (chart.legend_position == "top"),
        area.right - min(right, area.width / 3),
        area.bottom - bottom - 1.5 * line * (bool(bottom_axis.title) + (chart.legend_position == "bottom")) - 4,
    )


def add_annotations(slide: Any, chart: NativeChart, plot: Box, font_size: float) -> None:
    """Draw the annotations of `chart` over its native plot area `plot`."""
    panel = chart.panel

    def project_point(x: float, y: float) -> tuple[float, float]:
        across, down = (x - panel.left) / panel.width, (y - panel.top) / panel.height
        return plot.left + across * plot.width, plot.top + down * plot.height

    for _, group in groupby(chart.annotations, lambda item: item.mark):
        items = list(group)
        for item, following in zip(items, [*items[1:], None], strict=True):
            start, end = project_point(item.x, item.y), project_point(item.x2, item.y2)
            if item.type == "text":
                _add_label(slide, item, start, font_size)
            elif item.type == "rule":
                _add_line(slide, item, start, end)
            elif item.type == "line" and following:
                _add_line(slide, item, start, project_point(following.x, following.y))
            elif item.type == "rect":
                (left, right), (top, bottom) = map(sorted, zip(start, end, strict=True))
                _add_filled_shape(slide, item, MSO_SHAPE.RECTANGLE, Box(left, top, right, bottom))
            elif item.type == "symbol":
                (x, y), radius = start, math.sqrt(item.raw.get("size") or 64) / 2
                _add_filled_shape(slide, item, MSO_SHAPE.OVAL, Box(x - radius, y - radius, x + radius, y + radius))


def _add_label(slide: Any, item: Item, anchor: tuple[float, float], font_size: float) -> None:
    zoom, box = font_size / 12, item.unrotated_box
    alignment, fraction = _ALIGNMENTS.get(item.raw.get("align", ""), (PP_ALIGN.LEFT, 0.0))
    width, height = 1.3 * item.text_width * zoom + 8, len(item.lines) * font_size * _LINE_SPACING
    left = anchor[0] + (item.raw.get("dx") or 0) * zoom - fraction * width
    middle = anchor[1] + (0 if item.angle else ((box.top + box.bottom) / 2 - item.y) * zoom)
    style = TextStyle(font_size, item.color, item.raw.get("fontWeight") in ("bold", 600, 700), alignment)
    add_text(
        slide, item.lines, Box(left, middle - height / 2, left + width, middle + height / 2), style, MSO_ANCHOR.MIDDLE
    )


def _add_line(slide: Any, item: Item, start: tuple[float, float], end: tuple[float, float]) -> None:
    shape = slide.shapes.add_connector(MSO_CONNECTOR.STRAIGHT, *map(Pt, (*start, *end)))
    shape.line.color.rgb, shape.line.width = convert_color(str(item.color)), Pt(item.raw.get("strokeWidth") or 1)
    if item.raw.get("strokeDash"):
        shape.line.dash_style = MSO_LINE.DASH
    _remove_theme_style(shape)


def _add_filled_shape(slide: Any, item: Item, kind: MSO_SHAPE, box: Box) -> None:
    shape = slide.shapes.add_shape(kind, *convert_to_emu(box))
    shape.fill.solid()
    shape.fill.fore_color.rgb = convert_color(str(item.color))
    opacity = (item.raw.get("opacity") or 1) * (item.raw.get("fillOpacity") or 1)
    color = shape.element.spPr.find(f"{_DRAWINGML}solidFill")[0]
    # The shape lies over the chart, so even an opaque band must let it show.
    alpha = min(opacity, 0.3) if kind == MSO_SHAPE.RECTANGLE and min(box.width, box.height) > 6 else opacity
    color.append(color.makeelement(f"{_DRAWINGML}alpha", {"val": str(round(alpha * 100_000))}))
    _remove_theme_style(shape)


def _remove_theme_style(shape: Any) -> None:
    """Remove the outline and shadow that python-pptx takes from the theme."""
    for style in shape.element.xpath("p:style"):
        shape.element.remove(style)
