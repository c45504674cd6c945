"""Scales from a normalized axis position to a position in cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chartchat.cli.terminal_renderer.plots import Axis, Tick

type Span = tuple[float, float]


@dataclass(frozen=True)
class LinearScale:
    """Maps position 0 to the cell `start`, and position 1 to `start + length`."""

    start: float
    length: float

    def project(self, position: float) -> float | None:
        """Return the cell coordinate of `position`, or None if it is out of range."""
        return self.start + position * self.length if -0.02 <= position <= 1.02 else None

    def project_clamped(self, position: float) -> float:
        return self.start + min(max(position, 0), 1) * self.length

    def get_cell_range(self, edge: float, other_edge: float) -> range:
        """Return the whole cells between two edges of a bar. Bars of equal width get equally many."""
        low, high = sorted((self.project_clamped(edge), self.project_clamped(other_edge)))
        size = max(1, round(high - low))
        first = round((low + high - size) / 2)
        return range(first, first + size)


@dataclass(frozen=True)
class BandScale:
    """Gives each band a whole number of cells, so that labels and marks stay aligned. Grouped bars each get a lane."""

    start: int
    size: int  # cells in a band
    visible_count: int
    first: float  # the middle of the first band
    step: float
    lanes: tuple[float, ...]  # offsets from the middle of a band, in steps
    width: float  # of the widest bar, in steps

    @property
    def length(self) -> int:
        return self.size * self.visible_count

    @property
    def thickness(self) -> int:
        if self.width > 0.97:
            return self.size
        count = len(self.lanes)
        return max(1, min((self.size - 1) // count, round(self.size * self.width)))

    def get_band_cells(self, index: int) -> range:
        """Return the cells of all lanes of the band at `index`."""
        used = self.thickness * len(self.lanes)
        first = self.start + index * self.size + (self.size - used) // 2
        return range(first, first + used)

    def get_center_cell(self, index: int) -> int:
        cells = self.get_band_cells(index)
        return cells[(len(cells) - 1) // 2]

    def get_cell_range(self, edge: float, other_edge: float) -> range:
        index, offset = _locate_band((edge + other_edge) / 2, self.first, self.step)
        if not 0 <= index < self.visible_count:
            return range(0)
        lane = min(range(len(self.lanes)), key=lambda lane: abs(self.lanes[lane] - offset))
        return self.get_band_cells(index)[lane * self.thickness :][: self.thickness]

    def project(self, position: float) -> float | None:
        index, offset = _locate_band(position, self.first, self.step)
        if not 0 <= index < self.visible_count:
            return None
        if any(abs(lane - offset) < 0.04 for lane in self.lanes):
            cells = self.get_cell_range(position, position)
            return cells[(len(cells) - 1) // 2] + 0.5
        if abs(offset) < 0.04:
            return self.get_center_cell(index) + 0.5
        return self.start + (index + 0.5 + offset * 0.99) * self.size

    def project_clamped(self, position: float) -> float:
        cell = self.project(position)
        return cell if cell is not None else self.start + self.length * (position > self.first)


Scale = LinearScale | BandScale


def _locate_band(position: float, first: float, step: float) -> tuple[int, float]:
    index = round((position - first) / step)
    return index, (position - first) / step - index


def find_lane_offsets(axis: Axis, bars: Sequence[Span]) -> tuple[float, ...]:
    offsets: list[float] = []
    for offset in sorted({_locate_band((a + b) / 2, axis.ticks[0].position, axis.step or 1)[1] for a, b in bars}):
        if not offsets or offset - offsets[-1] > 0.015:
            offsets.append(offset)
    return tuple(offsets) or (0,)


def build_band_scale(
    axis: Axis, bars: Sequence[Span], start: int, available: int, min_size: int, max_lane_size: int
) -> BandScale:
    """Fit the most bands in `available` cells, each at least `min_size` and up to `max_lane_size` per lane."""
    offsets, step = find_lane_offsets(axis, bars), axis.step or 1
    min_size = max(min_size, len(offsets))
    visible_count = min(len(axis.ticks), available // min_size)
    size = max(min_size, min(available // max(visible_count, 1), max_lane_size * len(offsets) + 1))
    width = max((abs(a - b) / step for a, b in bars), default=0.8)
    return BandScale(start, size, visible_count, axis.ticks[0].position, step, offsets, width)


def build_vertical_scale(axis: Axis, top: int, rows: int) -> tuple[LinearScale, list[Tick]]:
    """Return a scale that ends at the bottom of `rows`, and the ticks that it aligns to the lower edges of rows."""
    step = axis.step
    if not step or rows < 3:
        scale = LinearScale(top + 1, rows - 1)
        return scale, select_aligned_ticks(axis, scale)
    anchor = axis.ticks[-1].position if axis.zero_position is None else axis.zero_position
    options = []
    for stride in (1, 2, 3, 4, 5, 10):
        ticks = [tick for tick in axis.ticks if round((tick.position - anchor) / step) % stride == 0]
        for row_spacing in range(rows, 0, -1):
            length = row_spacing / (stride * step)
            above, below = math.ceil(anchor * length - 0.05), math.ceil((1 - anchor) * length - 0.05)
            if above + below < rows and len(ticks) > 1:
                score = length / rows + 0.04 * min(len(ticks), 6) - 0.12 * (row_spacing == 1 and rows > 6)
                options.append((score, LinearScale(top + rows - below - anchor * length, length), ticks))
                break
    if not options:
        scale = LinearScale(top + 1, rows - 1)
        return scale, select_aligned_ticks(axis, scale)
    _, scale, ticks = max(options, key=lambda option: option[0])
    return scale, ticks


def select_aligned_ticks(axis: Axis, scale: LinearScale) -> list[Tick]:
    """Return the ticks close to the edge of a row: at most one per row, and at least two."""

    def measure_misalignment(tick: Tick) -> float:
        return abs(scale.project_clamped(tick.position) - round(scale.project_clamped(tick.position)))

    rows: dict[int, Tick] = {}
    for tick in sorted(axis.ticks, key=measure_misalignment):
        if measure_misalignment(tick) < 0.3 or len(rows) < 2:
            rows.setdefault(round(scale.project_clamped(tick.position)), tick)
    return sorted(rows.values())


def build_horizontal_scale(axis: Axis, left: int, columns: int) -> LinearScale:
    """Return a scale whose zero is on a cell boundary, so that positive and negative bars share no cell."""
    length = max(columns - 1, 1)
    shift = -(axis.zero_position or 0) * length % 1
    return LinearScale(left + (shift if shift < 0.9 else shift - 1), length)
