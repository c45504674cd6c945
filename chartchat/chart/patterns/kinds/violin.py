"""Violin plots: a mirrored density for each group, with its quartiles. Only summaries leave the database."""

import math
from collections import defaultdict
from copy import replace
from typing import Any

from chartchat.chart.patterns import colors, encodings, titles
from chartchat.chart.patterns.kinds.kind import MAX_PANELS, Cap, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_literal
from chartchat.chart.patterns.plot import Plot, Row, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.data.engine import quote_identifier
from chartchat.data.table import ColumnType

_BIN_COUNT, _CURVE_STEPS = 400, 48
_HALF_WIDTH = 0.42  # of a band
_BAND_SIZE = 70
_LAYOUT_TYPES: dict[str, ColumnType] = {
    "_band": "integer", "_low": "number", "_high": "number", "_q1": "number", "_median": "number", "_q3": "number",
    "_count": "integer",
}  # fmt: skip


def build_violins(plot: Plot) -> Layout:
    x, value = plot.x, plot.value
    axis = encodings.encode_value(plot) | {"scale": {"zero": False}}
    subject = titles.append_dimensions(plot, f"distribution of {titles.describe_field(plot, value)}", x)
    groups, rows = _compute_curves(plot)
    plot.replace_rows(rows, {output.id: output.type for output in (*plot.dimensions, plot.value)} | _LAYOUT_TYPES)
    if x:
        plot.set_order(x, groups)
    labels = [x.format_value(group) if x else "" for group in groups]
    band: Spec = {"field": "_low", "type": "quantitative", "title": plot.style.x_title, "stack": None}
    band["scale"] = {"domain": [-0.5, max(len(groups), 1) - 0.5], "reverse": True, "nice": False}
    band["axis"] = {
        "values": list(range(len(groups))),
        "labelExpr": f"{format_literal(labels)}[datum.value]",
        "grid": False,
        "tickCount": len(groups),
    }
    encoding: Spec = {"x": axis, "y": band, "y2": {"field": "_high"}, "detail": {"field": "_band", "type": "nominal"}}
    statistics = [("_count", "Count"), ("_q1", "Lower quartile"), ("_median", "Median"), ("_q3", "Upper quartile")]
    tooltip = [{"field": name, "type": "quantitative", "title": title, "format": ",.2~f"} for name, title in statistics]
    encoding["tooltip"] = tooltip = ([{"field": x.id, "title": x.label}] if x else []) + tooltip
    layer: Spec = {
        "mark": {"type": "area", "orient": "vertical", "fillOpacity": 0.55, "line": False},
        "encoding": encoding,
    }
    is_named = plot.style.colors or plot.style.highlight or plot.style.color_by_meaning
    colors.apply_colors(plot, layer, x if is_named else None)
    center = {"y": {"field": "_band", "type": "quantitative"}, "tooltip": tooltip}
    once = [{"filter": "isValid(datum._median)"}]
    quartiles = {"x": {"field": "_q1", "type": "quantitative"}, "x2": {"field": "_q3"}} | center
    dot = {"type": "point", "filled": True, "size": 45, "opacity": 1, "color": plot.theme.background}
    layers = {
        MAIN: layer,
        "quartiles": {
            "transform": once,
            "mark": {"type": "rule", "strokeWidth": 5, "color": plot.theme.text_color},
            "encoding": quartiles,
        },
        "medians": {
            "transform": once,
            "mark": dot | {"stroke": plot.theme.text_color, "strokeWidth": 1.5},
            "encoding": {"x": {"field": "_median", "type": "quantitative"}} | center,
        },
    }
    plot.notes.append("Bars hold the middle half of the values; dots mark the medians")
    size = {"height": max(encodings.compute_axis_length(len(groups), _BAND_SIZE), 160)}
    return Layout(layers, size, value_axis="x", subject=subject)


def _compute_curves(plot: Plot) -> tuple[list[Any], list[Row]]:
    """Return the groups in drawing order, and points on the Gaussian kernel density of each."""
    x, column = plot.x, quote_identifier(plot.value.id)
    key, clauses = quote_identifier(x.id) if x else "0 + 0", f"WHERE {column} IS NOT NULL GROUP BY 1"
    quantiles = ", ".join(f"quantile_cont({column}, {fraction})" for fraction in (0.25, 0.5, 0.75))
    outputs = f"{key}, count(*), min({column}), max({column}), stddev_samp({column}), {quantiles}"
    summaries = {group: values for group, *values in plot.select_rows(outputs, clauses)}
    low, high = plot.get_extent(plot.value)
    bin_width = (high - low) / _BIN_COUNT or 1
    bins = defaultdict(list)
    binned = f"{key}, floor(({column} - ({low!r})) / {bin_width!r}), avg({column}), count(*)"
    for group, _, center, count in sorted(plot.select_rows(binned, f"{clauses}, 2"), key=lambda row: row[1]):
        bins[group].append((center, count))
    groups = sort_naturally(summaries, x) if x else list(summaries)
    if x and not x.is_ordered:
        groups.sort(key=lambda group: -summaries[group][5])
    rows: list[Row] = []
    for band, group in enumerate(groups):
        count, minimum, maximum, deviation, q1, median, q3 = summaries[group]
        spread = min(deviation or 0, (q3 - q1) / 1.34) or deviation or 0
        bandwidth = max(0.9 * spread * count**-0.2, (maximum - minimum) / _CURVE_STEPS) or 1  # Silverman's rule
        points = [minimum + (maximum - minimum) * step / _CURVE_STEPS for step in range(_CURVE_STEPS + 1)]
        densities = [
            sum(n * math.exp(-0.5 * ((point - center) / bandwidth) ** 2) for center, n in bins[group])
            for point in points
        ]
        label = x.order[group - 1] if x and x.time_part and x.order else group
        for index, (point, density) in enumerate(zip(points, densities, strict=True)):
            half_width = _HALF_WIDTH * density / max(densities)
            row = {plot.value.id: point, "_band": band, "_low": band - half_width, "_high": band + half_width}
            row |= {"_count": count, "_q1": q1, "_median": None if index else median, "_q3": q3}
            rows.append(row | ({x.id: label} if x else {}))
    plot.measures = (replace(plot.value, type="number"),)
    return list(dict.fromkeys(row[x.id] for row in rows)) if x else groups, rows


VIOLIN = Kind(
    build_violins,
    ("x",),
    caps={"x": Cap(MAX_PANELS, MAX_PANELS)},
    folds_measures=False,
    grouping="rows",
    has_computed_layout=True,
)
