"""Renders any chart in terminal cells, from the same scenegraph as its image."""

from rich.segment import SegmentLines

from chartchat.chart import units
from chartchat.chart.chart import Chart
from chartchat.cli.terminal_renderer import legends, plots, text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas, parse_colour
from chartchat.cli.terminal_renderer.layout import ChartLayout
from chartchat.cli.terminal_renderer.marks import SUPPORTED_MARK_TYPES
from chartchat.cli.terminal_renderer.numbers_table import draw_numbers_table

MIN_WIDTH, MIN_HEIGHT = 20, 6
KINDS_SHOWN_AS_NUMBERS = ("sankey", "radar", "calendar", "table")  # their marks are finer than a cell


def render_chart(chart: Chart, width: int, height: int, *, textured: bool = False) -> SegmentLines:
    """Return `chart` as exactly `height` lines of `width` cells. `textured` distinguishes fills without colour."""
    scene, spec = chart.scene, chart.inlined.spec
    discrete_types = {
        channel.name: "ordinal" if channel.body.get("timeUnit") else channel.type
        for unit in units.iter_units(chart.spec)
        for channel in unit.field_channels
        if channel.is_discrete
    }
    background = spec.get("background") or spec.get("config", {}).get("background")
    layout = ChartLayout(
        text_fitting.normalize_text(chart.title),
        text_fitting.normalize_text(" ".join(item.text for item in scene.get_texts("title-subtitle"))),
        legends.extract_legend_entries(scene),
        plots.extract_plots(scene, chart.title, discrete_types),
        parse_colour(background if isinstance(background, str) and background != "transparent" else "white"),
    )
    width, height = max(width, MIN_WIDTH), max(height, MIN_HEIGHT)
    kind = chart.definition and chart.definition.encoding.kind
    if kind not in KINDS_SHOWN_AS_NUMBERS and all(item.type in SUPPORTED_MARK_TYPES for item in scene.marks):
        canvas = layout.draw_canvas(width, height)
    else:
        canvas = Canvas(width, height, layout.background_colour)
        draw_numbers_table(canvas, chart, [layout.title, *text_fitting.wrap_text(layout.subtitle, width, 2)])
    return SegmentLines(canvas.render_rows(textured=textured), new_lines=True)
