"""The kinds of chart. A new one is a module here, a line in `KINDS`, and its name in `ChartKind`."""

from collections.abc import Mapping

from chartchat.chart.definition import ChartKind
from chartchat.chart.patterns.kinds import (
    bars,
    distributions,
    dual_axis,
    funnel,
    heatmap,
    kpi,
    likert,
    lines,
    maps,
    pairs,
    points,
    slices,
    waterfall,
    wordcloud,
)
from chartchat.chart.patterns.kinds.kind import Kind

KINDS: Mapping[ChartKind, Kind] = {
    "bar": bars.BAR,
    "histogram": bars.HISTOGRAM,
    "line": lines.LINE,
    "area": lines.AREA,
    "scatter": points.SCATTER,
    "bubble": points.SCATTER,
    "pie": slices.PIE,
    "donut": slices.PIE,
    "box": distributions.BOX,
    "strip": distributions.STRIP,
    "density": distributions.DENSITY,
    "heatmap": heatmap.HEATMAP,
    "bar_line": dual_axis.BAR_LINE,
    "pareto": dual_axis.PARETO,
    "waterfall": waterfall.WATERFALL,
    "funnel": funnel.FUNNEL,
    "slope": pairs.SLOPE,
    "dumbbell": pairs.DUMBBELL,
    "likert": likert.LIKERT,
    "kpi": kpi.KPI,
    "choropleth": maps.CHOROPLETH,
    "point_map": maps.POINT_MAP,
    "wordcloud": wordcloud.WORDCLOUD,
}
