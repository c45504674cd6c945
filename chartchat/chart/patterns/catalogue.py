"""The kinds of chart, and the slots that each has a use for."""

from collections.abc import Mapping

from chartchat.chart.definition import ChartKind

CATALOGUE: Mapping[ChartKind, str] = {
    "bar": "y for each x; color splits the bars, and stack is stacked, grouped, percent or diverging",
    "line": "y over a time or ordered x; a line for each color, or for each measure in also",
    "area": "y over a time or ordered x, filled; color stacks the areas",
    "scatter": "numbers x and y, a point a row; or a point for each detail, with aggregate and x_aggregate",
    "bubble": "a scatter whose points are sized by size",
    "histogram": "rows counted in ranges of the number x; bin is their width",
    "density": "the smoothed distribution of the number x; a curve for each color",
    "box": "median, quartiles and outliers of y, for each x if given",
    "strip": "a tick for each row's y, in a strip for each x if given",
    "heatmap": "a cell for each x (across) and color (down), shaded by y",
    "pie": "each x as a slice of the total y",
    "donut": "a pie with a hole",
    "bar_line": "y as bars and also[0] as a line on its own axis, for each x",
    "waterfall": "each x adds its y to a running total",
    "pareto": "y for each x, largest first, with the cumulative share as a line",
    "funnel": "y at each stage x, or one stage for each of y and also",
    "slope": "y at the first and last value of color, a line for each x",
    "dumbbell": "y at the first and last value of color (or y and also[0]), a row for each x",
    "likert": "shares of the ordered answers in color (and in each column of also), for each x if given",
    "kpi": "y as one big number; also adds more",
    "wordcloud": "the words or values of x, sized by how often they occur or by y",
    "treemap": "a tile for each x, sized by y; color groups the tiles",
    "sankey": "flows of y from x to color, and on to facet if given",
    "bullet": "y against the target also[0], or against reference, for each x if given",
    "gantt": "a bar for each x, from the date y to the date also[0]",
    "bump": "the rank of each color by y, over the time x",
    "violin": "the smoothed distribution of y, for each x if given",
    "calendar": "a cell for each day of the date x, shaded by y",
    "range_band": "the range of y over x, or a band from y to also[0]",
    "radar": "y on a spoke for each x, or a spoke for each of y and also; a shape for each color",
    "table": "y and also as a table by x; with color, a pivot table",
    "choropleth": "a map of the countries or US states in x, shaded by y",
    "point_map": "points at longitude x and latitude y; color and size are optional",
}

_EVERY = (
    "kind table filters title subtitle width height theme show_all x y aggregate legend legend_title text_scale "
    "title_scale font renames footnote"
)
_AXES = (
    "x_title y_title number_format mark_color gridlines y_min y_max x_min x_max label_angle line_width line_shape "
    "points annotations"
)
_GROUPS = "time_unit sort top bottom"
_COLORS = "color color_unit colors color_by_meaning highlight"
_SERIES = f"{_AXES} {_GROUPS} {_COLORS} per also also_aggregate bin facet stack share running_total rolling labels"
_POINTS = f"{_AXES} {_COLORS} x_aggregate detail size facet top bottom labels reference reference_label trend log"
_SLICES = f"{_GROUPS} {_COLORS} also facet share labels number_format"
_PAIRS = f"{_AXES} {_GROUPS} {_COLORS} per also also_aggregate labels"
_USES: dict[ChartKind, str] = {
    "bar": f"{_SERIES} sort_by horizontal reference reference_label trend log",
    "line": f"{_SERIES} reference reference_label trend log",
    "area": f"{_SERIES} reference reference_label trend",
    "scatter": f"{_POINTS} time_unit",
    "bubble": f"{_POINTS} time_unit",
    "histogram": f"{_AXES} {_GROUPS} {_COLORS} bin facet stack share running_total labels horizontal reference "
    "reference_label log",
    "density": f"{_AXES} {_COLORS} facet reference reference_label",
    "box": f"{_AXES} {_GROUPS} {_COLORS} facet horizontal labels reference reference_label log",
    "strip": f"{_AXES} {_GROUPS} {_COLORS} facet horizontal reference reference_label log",
    "heatmap": f"{_AXES} {_GROUPS} color color_unit per also also_aggregate bin facet share labels log",
    "pie": _SLICES,
    "donut": _SLICES,
    "bar_line": f"{_AXES} {_GROUPS} also also_aggregate labels",
    "waterfall": f"{_AXES} time_unit sort also labels colors",
    "pareto": f"{_AXES} time_unit top labels highlight",
    "funnel": f"{_AXES} {_GROUPS} also labels highlight colors",
    "slope": _PAIRS,
    "dumbbell": _PAIRS,
    "likert": "color also time_unit sort labels share stack colors color_by_meaning x_title y_title",
    "kpi": "per also also_aggregate number_format mark_color",
    "wordcloud": "top mark_color highlight",
    "treemap": f"{_GROUPS} {_COLORS} also share labels number_format mark_color",
    "sankey": "color facet detail time_unit color_unit top colors number_format",
    "bullet": f"{_AXES} {_GROUPS} also also_aggregate sort_by labels reference reference_label",
    "gantt": f"{_AXES} {_COLORS} also also_aggregate sort",
    "bump": f"{_AXES} {_GROUPS} {_COLORS} per",
    "violin": f"{_AXES} {_GROUPS} highlight colors",
    "calendar": "per number_format mark_color log",
    "range_band": f"{_AXES} {_GROUPS} {_COLORS} also also_aggregate facet reference reference_label",
    "radar": f"{_GROUPS} {_COLORS} per also also_aggregate number_format mark_color",
    "table": f"{_GROUPS} color color_unit facet detail per also also_aggregate bin sort_by share running_total rolling "
    "number_format",
    "choropleth": f"{_GROUPS} color_unit facet per share labels log number_format mark_color",
    "point_map": f"{_COLORS} size detail mark_color labels",
}
SLOTS: Mapping[ChartKind, frozenset[str]] = {
    kind: frozenset(f"{_EVERY} {uses}".split()) for kind, uses in _USES.items()
}
