"""The layers of reference lines and trend lines."""

import statistics

from chartchat.chart.definition import ReferenceLine, TrendLine
from chartchat.chart.patterns import encodings, formats
from chartchat.chart.patterns.layout import Layout, format_datum, format_literal
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.patterns.value_labels import build_text_mark
from chartchat.chart.spec import Spec
from chartchat.data.engine import quote_identifier
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes


def add_statistic_lines(plot: Plot, layout: Layout) -> None:
    """Add a layer for each ReferenceLine and TrendLine among the annotations."""
    annotations = plot.definition.annotations
    references = [line for line in annotations if isinstance(line, ReferenceLine)]
    if TrendLine() in annotations and _has_ordered_x(plot, layout):
        layout.layers["trend"] = _build_trend_layer(plot, layout)
    elif TrendLine() in annotations:
        message = "A trend line needs a bar, line or scatter chart whose x runs in order of time or number."
        plot.unmatched_values[TrendLine()] = message
    for index, line in enumerate(references):
        if layout.value_axis is None:
            plot.unmatched_values[line] = f"A {plot.kind} chart has no axis for a reference line. Use bars or lines."
        else:
            layout.layers |= _build_reference_layers(
                plot, layout, line, f"reference_{index + 1}" if index else "reference"
            )


def _build_reference_layers(plot: Plot, layout: Layout, line: ReferenceLine, name: str) -> dict[str, Spec]:
    assert layout.value_axis is not None
    axis, number_format = layout.value_axis, formats.get_value_format(plot)
    level, label = _compute_level(plot, layout, line.value) if isinstance(line.value, str) else (line.value, None)
    if plot.kind == "histogram" and plot.x and encodings.get_bin_width(plot.x):  # the line marks a value of x
        axis, number_format = "x" if axis == "y" else "y", formats.get_number_format(plot, plot.x)
    elif layout.main["encoding"][axis].get("stack") == "normalize":
        if isinstance(line.value, str):
            raise InvalidRequestError(f"Every stack is 100%, so there is no {line.value} to mark. Give a percent.")
        number_format = formats.PERCENT_OF_ONE
    if level is None:
        return {}
    if "%" in number_format.specifier and not isinstance(line.value, str) and abs(level) > 1:
        level /= 100
    level = float(f"{level:.12g}")
    prefix = f"{label}: " if (label := line.label or label) else ""
    text: str | Spec = prefix + number_format.format_label(
        level, short=isinstance(line.value, str) and abs(level) >= 10
    )
    if number_format.is_exact:
        text = {"expr": f"{format_literal(prefix)} + ({number_format.build_expression(f'({level})')})"}
    placement: Spec = {"y": 0, "baseline": "bottom", "dy": -4}
    if axis == "y":
        is_inside = plot.facet or plot.series or plot.kind in ("bar_line", "pareto")
        inside = {"x": "width", "align": "right", "baseline": "bottom", "dy": -4}
        placement = inside if is_inside else {"x": "width", "align": "left", "dx": 6}
    rule = {"type": "rule", "strokeDash": [5, 4], "strokeWidth": 1.5, "color": plot.theme.text_color, "tooltip": False}
    shared = {"data": {"values": [{}]}, "encoding": {axis: {"datum": level, "type": "quantitative"}}}
    return {
        name: {"mark": rule} | shared,
        f"{name}_label": {"mark": build_text_mark(placement | {"text": text})} | shared,
    }


def _compute_level(plot: Plot, layout: Layout, statistic: str) -> tuple[float | None, str]:
    """Return the mean or median and its label: that of the marks, or of all rows if the marks are means or ratios."""
    if plot.folded_measures and plot.series and not layout.is_stacked:
        raise InvalidRequestError(f"Several measures have no one {statistic}. Keep one measure, or give a number.")
    label = "Average" if statistic == "mean" else "Median"
    measure, x = nodes.strip_labels(plot.value.expression), plot.x and nodes.strip_labels(plot.x.expression)
    if plot.kind == "histogram" and isinstance(x, nodes.Bins) and not x.edges:
        return plot.query_overall(nodes.Aggregate("mean" if statistic == "mean" else "median", x.operand))[0][0], label
    is_ratio = isinstance(measure, nodes.Rate) or (
        isinstance(measure, nodes.Arithmetic) and measure.operator in ("/", "percent")
    )
    is_same_statistic = isinstance(measure, nodes.Aggregate) and measure.function == statistic
    has_overall = is_same_statistic or (is_ratio and statistic == "mean" and nodes.strip_windows(measure) == measure)
    if plot.is_grouped and has_overall and not plot.folded_measures:
        return plot.query_overall(measure)[0][0], "Overall" if is_ratio else f"Overall {label.lower()}"
    if not plot.is_listed:
        function = "avg" if statistic == "mean" else "median"
        return plot.select_rows(f"{function}({quote_identifier(plot.value.id)})")[0][0], label
    numbers = plot.list_numbers(plot.value)
    if layout.is_stacked:
        numbers = [
            sum(row[plot.value.id] or 0 for row in rows) for rows in plot.group_rows(plot.facet, plot.x).values()
        ]
    query = plot.resolved.effective
    is_partial = query.having or any(not limit.other_label for limit in query.limits)
    if is_partial or (plot.is_grouped and plot.value.additivity != "additive"):
        label += " of those shown"
    return (statistics.fmean if statistic == "mean" else statistics.median)(numbers) if numbers else None, label


def _has_ordered_x(plot: Plot, layout: Layout) -> bool:
    if plot.kind not in ("bar", "line", "area", "scatter", "bubble"):
        return False
    x = layout.main["encoding"]["y" if layout.value_axis == "x" else "x"]
    is_sequence = plot.x is not None and plot.x.type != "text" and encodings.has_natural_order(plot, plot.x)
    return is_sequence or x["type"] in ("quantitative", "temporal")


def _build_trend_layer(plot: Plot, layout: Layout) -> Spec:
    """Return a least-squares line for each series, or one through the totals of stacks."""
    encoding, value_axis = layout.main["encoding"], layout.value_axis
    other_axis = "y" if value_axis == "x" else "x"
    x = encoding.get(other_axis, {})
    y = encoding[value_axis]
    steps: list[Spec] = [{"filter": " && ".join(f"isValid({format_datum(channel['field'])})" for channel in (x, y))}]
    if layout.is_stacked:
        steps.append({"aggregate": [{"op": "sum", "field": y["field"], "as": y["field"]}], "groupby": [x["field"]]})
    regression: Spec = {"regression": y["field"], "on": x["field"]}
    mark: Spec = {"type": "line", "strokeDash": [6, 4], "strokeWidth": 2, "tooltip": False}
    position = {key: x[key] for key in ("field", "type", "timeUnit") if key in x}
    channels = {other_axis: position, str(value_axis): {"field": y["field"], "type": "quantitative"}}
    if plot.series and not layout.is_stacked:
        channels["color"] = color = encodings.strip_guides(encoding["color"])
        order = [color["sort"]["field"]] if isinstance(color.get("sort"), dict) else []
        regression["groupby"] = [plot.series.id, *order]
    else:
        mark["color"] = plot.theme.text_color
    return {"transform": [*steps, regression], "mark": mark, "encoding": channels}
