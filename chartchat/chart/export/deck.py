"""Charts as a PowerPoint deck: a native chart on each slide where PowerPoint has its type, and otherwise a picture."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.text import MSO_ANCHOR
from pptx.oxml import parse_xml
from pptx.util import Pt

from chartchat import cancel
from chartchat.chart import captions, render, scene
from chartchat.chart.export import slide_shapes, workbook
from chartchat.chart.export.deck_template import DeckTemplate
from chartchat.chart.export.exportable import DeckSlide, KeyFigure
from chartchat.chart.export.native_chart import NativeChart
from chartchat.chart.export.native_reader import describe_native_chart
from chartchat.chart.export.office_chart import ChartStyle
from chartchat.chart.export.slide import fit_to_area
from chartchat.chart.export.slide_shapes import TextStyle
from chartchat.chart.pushdown.escaping import MAX_TEXT_LENGTH, truncate_label
from chartchat.chart.scene import Box

FONT_SIZE = 14  # points, for the labels of every chart in a deck
MAX_NATIVE_POINTS = 5000
MAX_NATIVE_CATEGORIES = 40  # on a bar chart, beyond which PowerPoint omits labels

_CHART_FONT_PIXELS = 12
_PICTURE_PIXELS_PER_POINT = 2.5
_FOOTER_FONT_SIZE = 10
_MAX_KEY_FIGURES = 4


@dataclass(frozen=True)
class _Canvas:
    """A slide, the free `area` on it in points, and whether its text takes the template's style."""

    slide: Any
    area: Box
    inherits_text_style: bool


def build_deck(
    slides: Sequence[DeckSlide],
    *,
    title: str = "",
    subtitle: str = "",
    key_figures: Sequence[KeyFigure] = (),
    template: str | Path | None = None,
) -> bytes:
    """Return a .pptx file. A `title` adds a title slide, and `key_figures` a slide of them."""
    theme = slides[0].chart.theme
    deck = DeckTemplate.from_file(Path(template).expanduser()) if template else DeckTemplate.from_theme(theme)
    if title:
        deck.add_title_slide(title, subtitle)
    for start in range(0, len(key_figures), 2 * _MAX_KEY_FIGURES):
        canvas = _Canvas(*deck.add_content_slide("Key figures"), inherits_text_style=True)
        _add_key_figures(canvas, key_figures[start : start + 2 * _MAX_KEY_FIGURES])
    for item in slides:
        cancel.raise_if_cancelled()
        own_theme = None if template or item.chart.theme == theme else item.chart.theme
        slide, area = deck.add_content_slide(truncate_label(item.title or item.chart.title, MAX_TEXT_LENGTH), own_theme)
        _add_chart(_Canvas(slide, area, inherits_text_style=own_theme is None), item)
    deck.presentation.core_properties.title = truncate_label(slide_shapes.clean_text(title or slides[0].chart.title))
    stream = io.BytesIO()
    deck.presentation.save(stream)
    return stream.getvalue()


def _add_chart(canvas: _Canvas, item: DeckSlide) -> None:
    chart, area = item.chart, canvas.area
    color = None if canvas.inherits_text_style else chart.theme.secondary_text_color
    # A headline that replaces the chart's title must not drop what that title says about the numbers.
    subtitle = [chart.title] * (item.title not in ("", chart.title)) + captions.get_subtitle_lines(chart.inlined.spec)
    top = area.top + slide_shapes.add_caption(canvas.slide, subtitle, area, TextStyle(FONT_SIZE, color), MSO_ANCHOR.TOP)
    footer_style = TextStyle(_FOOTER_FONT_SIZE, color)
    bottom = area.bottom - slide_shapes.add_caption(
        canvas.slide, chart.footer_lines, area, footer_style, MSO_ANCHOR.BOTTOM
    )
    canvas = _Canvas(canvas.slide, Box(area.left, top, area.right, bottom), canvas.inherits_text_style)
    shape = _add_plot(canvas, item)
    shape.name = "Chart"
    shape.element.xpath(".//p:cNvPr")[0].set("descr", slide_shapes.clean_text(truncate_label(chart.title)))
    sql = chart.sql
    notes = (item.notes or chart.reply, sql and f"SQL:\n{sql}")
    slide_shapes.set_notes(canvas.slide, "\n\n".join(filter(None, notes)))


def _add_plot(canvas: _Canvas, item: DeckSlide) -> Any:
    chart = item.chart
    if chart.definition and chart.definition.encoding.kind == "table":
        texts = scene.parse_scenegraph(render.render_scenegraph(chart.inlined.spec)).get_texts("mark")
        table = slide_shapes.add_table(canvas.slide, texts, canvas.area, TextStyle(FONT_SIZE))
        return _add_picture(canvas, item) if table is None else table
    native = describe_native_chart(chart)
    return _add_native_chart(canvas, native, item) if native and _fits_on_slide(native) else _add_picture(canvas, item)


def _fits_on_slide(chart: NativeChart) -> bool:
    has_many_bars = chart.kind == "bar" and len(chart.rows) > MAX_NATIVE_CATEGORIES
    is_small = sum(len(series.rows) for series in chart.series) <= MAX_NATIVE_POINTS
    return is_small and not has_many_bars and slide_shapes.can_draw_annotations(chart)


def _add_native_chart(canvas: _Canvas, chart: NativeChart, item: DeckSlide) -> Any:
    area = canvas.area
    font_size = min(FONT_SIZE, max(7, int(area.height * 0.62 / len(chart.rows)))) if chart.kind == "bar" else FONT_SIZE
    plot = slide_shapes.lay_out_plot_area(chart, area, font_size) if chart.annotations else None
    fractions = plot and Box(
        (plot.left - area.left) / area.width,
        (plot.top - area.top) / area.height,
        (plot.right - area.left) / area.width,
        (plot.bottom - area.top) / area.height,
    )
    style = ChartStyle(
        item.chart.theme, font_size, "", canvas.inherits_text_style, is_transparent=True, plot_area=fractions
    )
    xml, data = workbook.build_embedded_chart(chart, style)
    # python-pptx creates the parts and relationships; XlsxWriter's chart then replaces its content.
    placeholder_data: Any = CategoryChartData()  # type: ignore[no-untyped-call]
    placeholder_data.categories = [""]
    placeholder_data.add_series("", [0])
    shape = canvas.slide.shapes.add_chart(
        XL_CHART_TYPE.COLUMN_CLUSTERED, *slide_shapes.convert_to_emu(area), placeholder_data
    )
    shape.chart.part.chart_workbook.update_from_xlsx_blob(data)
    root = shape.chart.element
    root[:] = [*(child for child in parse_xml(xml) if not child.tag.endswith("}printSettings")), root.externalData]
    if plot:
        slide_shapes.add_annotations(canvas.slide, chart, plot, font_size)
    return shape


def _add_picture(canvas: _Canvas, item: DeckSlide) -> Any:
    area, zoom = canvas.area, FONT_SIZE / _CHART_FONT_PIXELS
    spec = {key: value for key, value in item.chart.inlined.spec.items() if key not in ("title", "usermeta")}
    svg = render.render_svg(fit_to_area(spec, area.width / zoom, area.height / zoom))
    width, height = render.get_svg_size(svg)
    zoom = min(zoom, area.width / width, area.height / height)
    left = area.left + (area.width - width * zoom) / 2
    png = render.svg_to_png(svg, _PICTURE_PIXELS_PER_POINT * zoom)
    box = Box(left, area.top, left + width * zoom, area.top + height * zoom)
    return canvas.slide.shapes.add_picture(io.BytesIO(png), *slide_shapes.convert_to_emu(box))


def _add_key_figures(canvas: _Canvas, figures: Sequence[KeyFigure]) -> None:
    area, column_count = canvas.area, min(len(figures), _MAX_KEY_FIGURES)
    width, height = area.width / column_count, area.height / 2
    for index, figure in enumerate(figures):
        row, column = divmod(index, column_count)
        left, top = area.left + column * width, area.top + 24 + row * height
        box = Box(left, top, left + width - 12, top + height - 24)
        lines = [truncate_label(text, 80) for text in (figure.label, figure.value, figure.change)]
        frame = slide_shapes.add_text(canvas.slide, lines, box, TextStyle(FONT_SIZE + 2), MSO_ANCHOR.TOP)
        for run in frame.paragraphs[1].runs:
            run.font.size, run.font.bold = Pt(36), True
