"""Text marks. A label that does not fit beside its mark is omitted and counted."""

import math
from collections.abc import Iterator

from rich.cells import cell_len

from chartchat.cli.terminal_renderer import text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas, parse_colour
from chartchat.cli.terminal_renderer.plots import Plot, Shape
from chartchat.cli.terminal_renderer.scales import BandScale, Scale


def draw_text_marks(canvas: Canvas, plot: Plot, x: Scale, y: Scale, left: int, right: int) -> int:
    """Draw the text marks of `plot` between the columns `left` and `right`, and return how many were omitted."""
    texts = list({(s.x, s.y, s.item.text): s for s in plot.filter_shapes("text")}.values())
    sizes = sorted(shape.item.raw.get("fontSize", 11) for shape in texts)
    text_only = len(texts) == len(plot.shapes) and not plot.axes  # such as a word cloud, where position encodes nothing
    hidden_count = 0
    for shape in sorted(texts, key=lambda s: (-s.item.raw.get("fontSize", 11), s.y)):
        is_note = shape.y < 0.005 or shape.x < 0.005 or shape.x > 0.995  # anchored to the frame, outside any band
        if not is_note and any(
            isinstance(s, BandScale) and s.project(position) is None for s, position in ((x, shape.x), (y, shape.y))
        ):
            continue  # its band is counted instead
        text = text_fitting.truncate_text(text_fitting.normalize_text(shape.item.text), right - left)
        size, large = cell_len(text), shape.item.raw.get("fontSize", 11) > max(sizes[len(sizes) // 2 - 1], 13)
        for column, row in _iter_label_positions(canvas, plot, shape, size, x, y, text_only):
            column = min(max(column, left), right - size) if shape.alignment[0] == 0 or text_only else column
            if left <= column <= right - size and canvas.is_free(column, row, size, gap=1):
                canvas.write_text(column, row, text, parse_colour(shape.item.color), bold=large)
                break
        else:
            hidden_count += 1
    return hidden_count


def _iter_label_positions(
    canvas: Canvas, plot: Plot, shape: Shape, size: int, x: Scale, y: Scale, text_only: bool
) -> Iterator[tuple[int, int]]:
    """Yield the candidate (column, row) positions of the text of `shape`, best first."""
    anchor_x, anchor_y = x.project_clamped(shape.x), y.project_clamped(shape.y)
    align_x, align_y = shape.alignment
    column = {-1: math.floor(anchor_x) - size - 1, 0: round(anchor_x - size / 2), 1: math.ceil(anchor_x) + 1}[align_x]
    row = {-1: math.floor(anchor_y + 0.06) - 1, 0: math.floor(anchor_y - 0.01), 1: math.ceil(anchor_y - 0.06)}[align_y]
    first, last = math.floor(y.start) - 1, math.ceil(y.start + y.length) - 1
    if text_only:
        column = round(anchor_x) if align_x > 0 else column
        nearby = [(right, below) for right in range(-12, 13) for below in range(-2, 3)]
        for right, below in sorted(nearby, key=lambda step: abs(step[0]) + 5 * abs(step[1] - 0.1)):
            if first < row + below <= last:
                yield column + right, row + below
        return
    if plot.filter_shapes("arc"):  # a slice's label stays in its column, on the nearest free row
        row = min(max(row, first + 1), last)
        yield from ((column, other) for other in (row, row + 1, row - 1) if first < other <= last)
        return
    if isinstance(y, BandScale):
        row = y.start - 1 if shape.y < 0.005 else math.floor(anchor_y)
    if isinstance(x, BandScale) and align_x == 0 and x.project(shape.x) is not None:
        lane = x.get_cell_range(shape.x, shape.x)
        if size > (x.thickness if len(x.lanes) > 1 else x.size):
            return
        column = lane[0] + (len(lane) - size) // 2
    if shape.alignment == (0, 0) and plot.filter_shapes("rect"):
        mark_colour = canvas.get_colour_at(anchor_x, anchor_y)
        if any(canvas.get_dominant_colour(index, row) != mark_colour for index in range(column, column + size)):
            return
    if first <= row <= last:
        yield column, row
    if not isinstance(y, BandScale) and not plot.filter_shapes("rect"):
        yield from ((column, other) for other in (row + 1, row - 1)[: 1 if align_x else 2] if first <= other <= last)
