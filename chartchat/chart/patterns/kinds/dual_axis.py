"""Bars under a line that has its own axis: a second measure, or a Pareto chart's cumulative share."""

from itertools import accumulate

from chartchat.chart.patterns import colors, encodings, gaps, value_labels, wholes
from chartchat.chart.patterns.kinds import bars
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError


def build_bar_line(plot: Plot) -> Layout:
    if len(plot.measures) != 2:
        raise InvalidRequestError("A bar_line chart needs two measures: one for the bars, and one for the line.")
    gaps.insert_empty_bands(plot)
    layout = _build_layers(plot, encodings.encode_measure(plot, plot.measures[1]))
    left, right = (layout.layers[name]["encoding"]["y"] for name in (MAIN, "line"))
    layout.main["mark"] |= {"color": colors.get_accent_color(plot)}
    left["axis"] |= dict.fromkeys(("titleColor", "labelColor"), colors.get_accent_color(plot))
    if plot.has_negatives:
        left["scale"], right["scale"] = _align_zeros([plot.get_extent(measure) for measure in plot.measures])
    return layout


def build_pareto(plot: Plot) -> Layout:
    """The share is that of all groups, also when only the first few are drawn."""
    x, value_id, query = plot.x, plot.value.id, plot.resolved.effective
    assert x is not None
    if len(plot.measures) > 1:
        raise InvalidRequestError("A pareto chart shows one measure. Remove the others.")
    wholes.require_sum(plot)
    wholes.reject_negatives(plot)
    others = [limit.other_label for limit in query.limits if limit.other_label]
    plot.rows.sort(key=lambda row: (row[x.id] in others, -(row[value_id] or 0)))
    plot.set_order(x, (row[x.id] for row in plot.rows))
    totals = list(accumulate(row[value_id] or 0 for row in plot.rows))
    groups = (
        [row[-1] or 0 for row in plot.query_overall(plot.value.expression, x)]
        if query.limits or query.having
        else totals[-1:]
    )
    share_id = plot.add_column("cumulative_share", (total / (sum(groups) or 1) for total in totals))
    share = {"field": share_id, "type": "quantitative", "title": "Cumulative share", "axis": {"format": ".0%"}}
    layout = _build_layers(plot, share | {"scale": {"domainMin": 0}})
    colors.apply_colors(plot, layout.main)
    return layout


def _build_layers(plot: Plot, line_channel: Spec) -> Layout:
    """Each axis has the colour of its marks, which makes it their legend."""
    assert plot.x is not None
    x, color = encodings.encode_bands(plot, plot.x), plot.theme.palette[5]
    line_channel["axis"] |= {"grid": False, "titleColor": color, "labelColor": color}
    bar: Spec = {"mark": {"type": "bar", "opacity": 0.7}, "encoding": {"x": x, "y": encodings.encode_value(plot)}}
    line: Spec = {
        "mark": {"type": "line", "color": color, "point": {"color": color}},
        "encoding": {"x": encodings.strip_guides(x), "y": line_channel},
    }
    properties = {"resolve": {"scale": {"y": "independent"}}} | bars.compute_size(plot, is_horizontal=False)
    layout = Layout({MAIN: bar, "line": line}, properties)
    if plot.style.labels:
        # A third layer cannot share the bars' scale, and a label on top would cross the line.
        is_upright = plot.size[0] / plot.count_values(plot.x) >= 46
        mark: Spec = {"baseline": "bottom", "dy": -5} if is_upright else {"angle": 270, "align": "left", "dx": 5}
        labels = value_labels.build_label_layer(plot, bar, mark | {"y": "height", "fontWeight": "bold"})
        del labels["encoding"]["y"]
        layout.layers["labels"] = labels
    return layout


def _align_zeros(extents: list[tuple[float, float]]) -> list[Spec]:
    """Return a scale for each of `extents`, with their zeros at the same height."""
    ends = [(min(low, 0), max(high, 0)) for low, high in extents]
    below = min(max(-low / ((high - low) or 1) for low, high in ends), 0.75)
    spans = [1.05 * max(-low / below, high / (1 - below)) or 1 for low, high in ends]
    return [{"domain": [float(f"{span * part:.4g}") for part in (-below, 1 - below)], "nice": False} for span in spans]


BAR_LINE = Kind(build_bar_line, ("x",), required_channels=("x",), folds_measures=False)
PARETO = Kind(build_pareto, ("x",), required_channels=("x",), folds_measures=False)
