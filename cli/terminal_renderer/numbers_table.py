"""A chart's plotted numbers as a table, for charts whose geometry does not fit a grid of cells, such as maps."""

import math
from typing import Any

from rich.cells import cell_len

from chartchat.chart.chart import Chart
from chartchat.cli.terminal_renderer import text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas
from chartchat.query.number_format import format_number

COLUMN_GAP = 2
MIN_COLUMN_WIDTH = 8


def draw_numbers_table(canvas: Canvas, chart: Chart, heading: list[str]) -> None:
    """Draw `heading`, as many rows of `chart` as fit, and a last line that says what is not shown."""
    numbers = chart.numbers()
    names, rows = numbers.result.columns, numbers.result.rows
    if len(numbers.measures) == 1 and any(item.type == "shape" for item in chart.scene.marks):  # a map has no order
        index = names.index(numbers.measures[0])
        rows = sorted(rows, key=lambda row: -row[index] if isinstance(row[index], int | float) else math.inf)
    for row, line in enumerate(heading):
        canvas.write_text(0, row, text_fitting.truncate_text(line, canvas.width), canvas.text_colour, bold=not row)
    visible = rows[: max(canvas.height - len(heading) - 2, 0)]
    columns = [
        [text_fitting.normalize_text(name), *(_format_cell(row[index], name in numbers.measures) for row in visible)]
        for index, name in enumerate(names)
    ]
    widths = _fit_widths(columns, [name in numbers.measures for name in names], canvas.width)
    left = 0
    for name, cells, width in zip(names, columns, widths, strict=False):
        for index, cell in enumerate(text_fitting.truncate_text(cell, width) for cell in cells):
            indent = width - cell_len(cell) if name in numbers.measures else 0
            canvas.write_text(left + indent, len(heading) + index, cell, canvas.text_colour, bold=not index)
        left += width + COLUMN_GAP
    shown = [(len(visible), len(rows), "rows"), (len(widths), len(names), "columns")]
    omissions = "".join(f"{count:,} of {total:,} {noun}. " for count, total, noun in shown if count < total)
    note = f"{omissions}Export the chart, or open the web app, to see it drawn."
    canvas.write_text(0, canvas.height - 1, text_fitting.truncate_text(note, canvas.width))


def _format_cell(value: Any, is_measure: bool) -> str:
    if is_measure and isinstance(value, int | float):
        return format_number(value)
    return "" if value is None else text_fitting.normalize_text(str(value))


def _fit_widths(columns: list[list[str]], are_measures: list[bool], available: int) -> list[int]:
    """Return the widths of the leading `columns` that fit. Labels and names may be truncated, but never a number."""
    max_width = max(available // max(len(columns), 1) - COLUMN_GAP, MIN_COLUMN_WIDTH)
    widths: list[int] = []
    for cells, is_measure in zip(columns, are_measures, strict=True):
        width = min(text_fitting.measure_max_width(cells), max_width)
        width = max(width, text_fitting.measure_max_width(cells[1:])) if is_measure else width
        if sum(widths) + COLUMN_GAP * len(widths) + width > available:
            break
        widths.append(width)
    return widths
