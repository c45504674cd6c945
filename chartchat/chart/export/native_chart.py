"""`NativeChart`: a chart as Excel and PowerPoint model it, a table with series and axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from chartchat.chart.scene import Box, Item

type SeriesKind = Literal["column", "bar", "line", "area", "pie", "doughnut", "scatter", "bubble", "radar"]

PERCENT_FORMAT = "0%"


@dataclass(frozen=True)
class Series:
    """`column`, `size_column` and `rows` index the chart's table. `name_cell` is (row, column), -1 for the header."""

    kind: SeriesKind
    name_cell: tuple[int, int]
    column: int
    rows: range
    color: str
    point_colors: tuple[str, ...] = ()
    size_column: int | None = None
    has_line: bool = False
    has_markers: bool = False
    is_secondary: bool = False


@dataclass(frozen=True)
class Axis:
    """`domain` is in data units, with times as milliseconds since 1970; None for categories."""

    title: str = ""
    number_format: str = "General"
    domain: tuple[float, float] | None = None
    is_log: bool = False
    is_fixed: bool = False  # the spec sets the domain
    has_grid: bool = False


@dataclass(frozen=True)
class NativeChart:
    """Column 0 of the table holds the categories, or the x values.

    `annotations` are the scene items that no series represents, positioned relative to the plot area `panel`.
    """

    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    series: tuple[Series, ...]
    category_axis: Axis = Axis()
    value_axis: Axis = Axis()
    secondary_axis: Axis = Axis()
    stacking: Literal["stacked", "percent_stacked"] | None = None
    is_histogram: bool = False
    legend_position: str | None = None
    label_format: str | None = None  # of the value labels, if the chart has them
    panel: Box = field(default_factory=lambda: Box(0, 0, 1, 1))
    annotations: tuple[Item, ...] = ()

    @property
    def kind(self) -> SeriesKind:
        return self.series[0].kind

    def get_series_name(self, series: Series) -> str:
        row, column = series.name_cell
        return str(self.header[column] if row < 0 else self.rows[row][column])


def align_panel(chart: NativeChart, series_items: Sequence[Item]) -> NativeChart:
    """Return `chart` with round axis ranges, and `panel` set to the scene area that Office's plot area then shows.

    Office counts ticks from the axis minimum, and gives each category an equal band with no outer padding.
    """
    panel, is_horizontal = chart.panel, chart.kind == "bar"
    horizontal, vertical = (panel.left, panel.right), (panel.bottom, panel.top)
    value_axis, value_span = _round_axis(chart.value_axis, horizontal if is_horizontal else vertical)
    category_axis, span = chart.category_axis, vertical if is_horizontal else horizontal
    if isinstance(chart.rows[0][0], int | float):
        category_axis, span = _round_axis(category_axis, span)
    elif isinstance(chart.rows[0][0], str) and chart.kind in ("line", "area"):
        filled = [index for index, row in enumerate(chart.rows) if any(cell is not None for cell in row[1:])]
        low, high = min(item.x for item in series_items), max(item.x for item in series_items)
        if len(filled) > 1:
            step = (high - low) / (filled[-1] - filled[0])
            span = (low - step * (filled[0] + 0.5), high + step * (len(chart.rows) - filled[-1] - 0.5))
    (left, right), (bottom, top) = (value_span, span) if is_horizontal else (span, value_span)
    return replace(chart, category_axis=category_axis, value_axis=value_axis, panel=Box(left, top, right, bottom))


def _round_axis(axis: Axis, span: tuple[float, float]) -> tuple[Axis, tuple[float, float]]:
    """Return `axis` widened to round numbers, and the pixel positions of its new ends given `span`, the old ones."""
    if axis.domain is None or axis.is_log or axis.is_fixed or axis.domain[0] >= axis.domain[1]:
        return axis, span
    low, high = axis.domain
    magnitude = 10 ** math.floor(math.log10((high - low) / 8))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= (high - low) / 8)
    domain = (math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step)
    start, end = (span[0] + (value - low) / (high - low) * (span[1] - span[0]) for value in domain)
    return replace(axis, domain=domain), (start, end)
