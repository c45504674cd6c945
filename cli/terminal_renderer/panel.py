"""Draws one plot in an area of the canvas: margins, axes, then marks."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len

from chartchat.cli.terminal_renderer import marks, scales, text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas
from chartchat.cli.terminal_renderer.plots import Axis, Plot, Tick
from chartchat.cli.terminal_renderer.scales import BandScale, LinearScale, Scale


class Area(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Overflow(NamedTuple):
    """Counts of the groups and labels that did not fit."""

    groups: int = 0
    total_groups: int = 0
    labels: int = 0


def orient_plot(plot: Plot, area: Area) -> Plot:
    """Return `plot`, transposed if its category labels fit beside the bars better than under them."""
    x = plot.x
    if (
        not x.banded
        or x.sequence
        or _count_label_lines(plot, area.width - _measure_left_margin(plot, area), area.height)
    ):
        return plot
    if plot.y.banded and max(map(len, plot.y.labels)) >= max(map(len, x.labels)):
        return plot
    return plot.transpose()


def draw_panel(canvas: Canvas, plot: Plot, area: Area) -> Overflow:
    if plot.title:
        canvas.write_text(
            area.left, area.top, text_fitting.truncate_text(plot.title, area.width), canvas.text_colour, bold=True
        )
        area = area._replace(top=area.top + 1, height=area.height - 1)
    if not plot.axes:
        return Overflow(
            labels=marks.draw_marks(
                canvas, plot, *_build_axisless_scales(plot, area), area.left, area.left + area.width
            )
        )
    margin, right_axis = _measure_left_margin(plot, area), plot.axes.get("right", Axis())
    right = text_fitting.measure_max_width(right_axis.labels) + 1 if right_axis.ticks else 0
    left, columns = area.left + margin, max(2, area.width - margin - right)
    lines = (_count_label_lines(plot, columns, area.height) or 1) if plot.x.ticks else 0
    above = int("top" in plot.axes or (plot.y.banded and any(shape.y < 0.005 for shape in plot.filter_shapes("text"))))
    top, rows = area.top + above, max(1, area.height - lines - above)

    x = _build_x_scale(plot, left, columns)
    y: Scale
    if plot.y.banded:
        y = scales.build_band_scale(plot.y, [(s.y, s.y2) for s in plot.filter_shapes("rect")], top, rows, 1, 3)
        rows = y.length
        _draw_y_band_labels(canvas, plot.y, y, left - 1, margin - 1)
    else:
        y, ticks = scales.build_vertical_scale(plot.y, top, rows)
        _draw_y_tick_labels(canvas, plot.y, y, ticks, left, columns)
        for tick in scales.select_aligned_ticks(right_axis, y):
            canvas.write_text(left + columns + 1, round(y.project_clamped(tick.position)) - 1, tick.text)
    limits = area.left, area.left + area.width
    if isinstance(x, BandScale) and not (plot.x.sequence and not _count_label_lines(plot, columns, area.height)):
        _draw_x_band_labels(canvas, plot.x, x, top + rows, lines)
    else:
        grid = range(top, top + rows) if plot.y.banded and isinstance(x, LinearScale) else range(0)
        _draw_x_tick_labels(canvas, plot.x, x, top + rows, limits, grid)
    if "top" in plot.axes:
        _draw_x_tick_labels(canvas, plot.axes["top"], x, area.top, limits, range(0))
    hidden_label_count = marks.draw_marks(canvas, plot, x, y, left, left + columns)
    band_counts = [(s.visible_count, len(a.ticks)) for a, s in ((plot.y, y), (plot.x, x)) if isinstance(s, BandScale)]
    return Overflow(
        *next(((total - shown, total) for shown, total in band_counts if shown < total), (0, 0)), hidden_label_count
    )


def _measure_left_margin(plot: Plot, area: Area) -> int:
    return min(text_fitting.measure_max_width(plot.y.labels), max(area.width * 2 // 5, 6)) + 1 if plot.y.ticks else 0


def _count_label_lines(plot: Plot, columns: int, height: int) -> int:
    """Return the line count needed to show every x label untruncated under its band, or 0 if they do not fit."""
    x = plot.x
    size = columns // max(len(x.ticks), 1)
    if not x.banded or size < len(scales.find_lane_offsets(x, [(s.x, s.x2) for s in plot.filter_shapes("rect")])):
        return 0
    fitting = (
        n
        for n in range(1, 3 + (height > 20))
        if all(text_fitting.fits_when_wrapped(name, size - 1, n) for name in x.labels)
    )
    return next(fitting, 0) if size > 1 else 0


def _build_axisless_scales(plot: Plot, area: Area) -> tuple[LinearScale, LinearScale]:
    """Return the x and y scales of a plot without axes. Arcs are corrected for the 1:2 aspect ratio of a cell."""
    aspect = (plot.box.width or 1) / (plot.box.height or 1)
    rows = min(area.height, max(4, round(plot.box.height / 16))) if not plot.filter_shapes("arc") else area.height
    columns = area.width - 1.0
    if plot.filter_shapes("arc"):
        columns = min(columns, rows * 2 * aspect)
        return LinearScale(area.left + (area.width - columns) / 2, columns), LinearScale(area.top, columns / 2 / aspect)
    return LinearScale(area.left, columns), LinearScale(area.top, rows - 0.01)


def _build_x_scale(plot: Plot, left: int, columns: int) -> Scale:
    x, bars = plot.x, [(s.x, s.x2) for s in plot.filter_shapes("rect")]
    if x.banded and not (x.sequence and columns < 2 * len(x.ticks) * len(scales.find_lane_offsets(x, bars))):
        min_band_size = 1 if x.sequence else min(text_fitting.measure_max_width(x.labels), 7) + 1
        label_lines = _count_label_lines(plot, columns, 99)
        return scales.build_band_scale(
            x,
            bars,
            left,
            columns,
            1 if label_lines else min_band_size,
            max(16, text_fitting.measure_max_width(x.labels)),
        )
    # Labels beside marks need padding beyond the ends of the scale.
    texts = [(s.x, s.alignment[0], cell_len(s.item.text) + 2) for s in plot.filter_shapes("text")]
    before = max((size - position * columns * 0.6 for position, alignment, size in texts if alignment < 0), default=0)
    start = min(max(math.ceil(before), 0), columns // 3)
    available = columns - start
    length = min(
        ((available - size) / position for position, alignment, size in texts if alignment > 0 and position > 0),
        default=available,
    )
    return scales.build_horizontal_scale(x, left + start, int(min(available, max(length, available / 2))))


def _draw_y_band_labels(canvas: Canvas, axis: Axis, y: BandScale, right: int, width: int) -> None:
    for index, name in enumerate(text_fitting.truncate_distinctly(axis.labels, width)[: y.visible_count]):
        row = y.get_band_cells(index)[0] if len(y.lanes) > 1 else y.get_center_cell(index)
        canvas.write_text(right - cell_len(name), row, name)


def _draw_y_tick_labels(
    canvas: Canvas, axis: Axis, y: LinearScale, ticks: Sequence[Tick], left: int, columns: int
) -> None:
    """Draw each tick's label and grid line. The grid line is the lower edge of the label's row."""
    for tick in ticks:
        row = round(y.project_clamped(tick.position)) - 1
        canvas.write_text(left - 1 - cell_len(tick.text), row, tick.text)
        for column in range(left, left + columns):
            canvas.draw_grid_glyph(
                column, row, "_", canvas.label_colour if tick.position == axis.zero_position else canvas.grid_colour
            )


def _draw_x_band_labels(canvas: Canvas, axis: Axis, x: BandScale, row: int, lines: int) -> None:
    width = x.size - 1
    all_fit = all(text_fitting.fits_when_wrapped(name, width, lines) for name in axis.labels)
    for index, name in enumerate(
        (axis.labels if all_fit else text_fitting.truncate_distinctly(axis.labels, width))[: x.visible_count]
    ):
        cells, first = x.get_band_cells(index), x.start + index * x.size
        for line_index, line in enumerate(text_fitting.wrap_text(name, width, lines)):
            size = cell_len(line)
            canvas.write_text(
                min(max(cells[0] + (len(cells) - size) // 2, first), first + width - size), row + line_index, line
            )


def _draw_x_tick_labels(canvas: Canvas, axis: Axis, x: Scale, row: int, limits: tuple[int, int], grid: range) -> None:
    """Draw every nth label, for the smallest n without overlap: centred on its `grid` line, or after a tick glyph."""
    placed = []
    for tick in axis.ticks:
        column = math.floor(x.project_clamped(tick.position) + 0.05)
        text = tick.text if grid else f"╵{tick.text}"
        size = cell_len(text)
        start = column - size // 2 if grid else column
        if start + size > limits[1]:
            text, start = (text, limits[1] - size) if grid else (f"{tick.text}╵", column - size + 1)
        placed.append((max(start, limits[0]) if grid else start, size, text, column))
    anchor = next((index for index, tick in enumerate(axis.ticks) if tick.position == axis.zero_position), 0)
    for stride in range(1, len(placed) + 1):
        kept = placed[anchor % stride :: stride]
        overlaps = [b[0] <= a[0] + a[1] for a, b in pairwise(kept)]
        if any(overlaps[:-1]) or (any(overlaps) and len(kept) == 2 and stride < len(placed)):
            continue
        for start, size, text, column in kept:
            if start >= limits[0] and canvas.is_free(start, row, size, gap=1) and canvas.write_text(start, row, text):
                for line in grid:
                    canvas.draw_grid_glyph(column, line, "┊", canvas.grid_colour)
        return
