"""`Kind`: how one kind of chart reads a query, and the function that draws it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns.layout import Layout
from chartchat.chart.patterns.plot import MAX_LISTED_ROWS, Plot
from chartchat.data.table import Table

type Channel = Literal["x", "color", "facet", "detail"]

MAX_CATEGORIES = 60
MAX_COLORS = 20
MAX_PANELS = 24
PALETTE_SIZE = 10


@dataclass(frozen=True)
class Cap:
    """A channel with over `maximum` values keeps the `kept` highest, unless the style has `show_all`.

    With `merges_rest`, the last of them is the sum of the others, if the measure adds up. Periods are never capped, and
    other ordered values only if `applies_to_ordered`.
    """

    maximum: int
    kept: int
    merges_rest: bool = False
    applies_to_ordered: bool = False


CATEGORY_CAP = Cap(MAX_CATEGORIES, MAX_CATEGORIES)
COLOR_CAP = Cap(MAX_COLORS, PALETTE_SIZE, applies_to_ordered=True)
PART_CAP = Cap(MAX_COLORS, PALETTE_SIZE, merges_rest=True, applies_to_ordered=True)
PANEL_CAP = Cap(MAX_PANELS, MAX_PANELS, applies_to_ordered=True)
DEFAULT_CAPS: Mapping[Channel, Cap] = {"x": CATEGORY_CAP, "color": COLOR_CAP, "facet": PANEL_CAP}


@dataclass(frozen=True)
class Kind:
    """`build` returns the layers for a plot, and may add layout columns and notes to it."""

    build: Callable[[Plot], Layout]
    channels: tuple[Channel, ...] | None = ("x", "color", "facet")  # filled in order; None leaves that to `build`
    required_channels: tuple[Channel, ...] = ()  # several measures stand in for one of these, if they are folded
    caps: Mapping[Channel, Cap] = field(default_factory=lambda: DEFAULT_CAPS)
    folds_measures: bool = True  # several measures become one, with their names as the colour
    grouping: Literal["groups", "rows", "either"] = "groups"  # whether its measures are aggregates
    max_listed_rows: int | None = MAX_LISTED_ROWS
    needs_numbers: bool = True
    has_computed_layout: bool = False  # its marks hold pixels, so its numbers are the query's result
    normalize: Callable[[ChartDefinition, Table], ChartDefinition] | None = None  # fits another kind's query to it
