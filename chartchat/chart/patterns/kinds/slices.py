"""Pies and donuts. Each slice is labelled, because angles are hard to read."""

import math

from chartchat.chart.patterns import colors, encodings, formats, titles, value_labels, wholes
from chartchat.chart.patterns.kinds.kind import PANEL_CAP, PART_CAP, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError

_MIN_NAMED_SHARE = 0.045  # the names of thinner slices would overlap


def build_slices(plot: Plot) -> Layout:
    x, value_id = plot.x, plot.value.id
    assert x is not None
    if plot.series:
        raise InvalidRequestError(f"A {plot.kind} chart shows one measure for each x, or several with no x.")
    wholes.reject_negatives(plot)
    side = min(plot.size)
    radius = "min(width, height) / 2 - 30" if plot.facet is None else str(side // 2 - 28)
    mark: Spec = {"type": "arc", "outerRadius": {"expr": radius}}
    mark |= {"innerRadius": {"expr": f"({radius}) * 0.58"}} if plot.kind == "donut" else {}
    value = encodings.encode_value(plot)
    theta = {key: item for key, item in value.items() if key != "axis"} | {"stack": True}
    order = {"field": encodings.add_order_column(plot, x), "type": "quantitative"}
    layer: Spec = {"mark": mark, "encoding": {"theta": theta, "order": order}}
    colors.apply_colors(plot, layer, x)
    color = layer["encoding"]["color"]
    layer["encoding"]["tooltip"] = [encodings.encode_tooltip(color), encodings.encode_tooltip(value)]
    share_id, middle_id = _add_share_columns(plot, order["field"])
    shares = [row[share_id] for row in plot.rows]
    is_named = not (plot.facet or plot.style.width) and min(shares, default=0) >= _MIN_NAMED_SHARE
    text_mark: Spec = {"radius": {"expr": f"{radius} + 24"}, "fontSize": 11 if plot.facet else 13}
    size: Spec = {"width": side + 40, "height": side}
    if is_named:
        middle = format_datum(middle_id)
        text_mark = {"radius": {"expr": f"{radius} + 12"}, "fontSize": 14}
        text_mark |= {
            "align": {"expr": f"{middle} < 0.5 ? 'left' : 'right'"},
            "dy": {"expr": f"-6 * cos(2 * PI * {middle})"},
        }
        color["legend"], size["width"] = None, side + 200
    shows_shares = _should_show_shares(plot)
    labels = value_labels.build_label_layer(
        plot,
        layer,
        text_mark,
        field_id=share_id if shows_shares else value_id,
        number_format=formats.PERCENT_OF_ONE if shows_shares else None,
        is_shown=lambda row: row[share_id] >= 14 / side,
        get_affixes=lambda row: (f"{x.format_value(row[x.id])} · " if is_named else "", ""),
    )
    labels["encoding"] |= {"theta": encodings.strip_guides(theta), "order": order}
    if plot.value.unit == "%" and not math.isclose(
        sum(plot.list_numbers(plot.value)) / plot.count_values(plot.facet), 100, abs_tol=1
    ):
        plot.notes.append(
            f"Each label gives {titles.describe_field(plot, plot.value)}, not the slice's share of the pie"
        )
    size |= {"resolve": {"scale": {"theta": "independent"}}} if plot.facet else {}
    return Layout({MAIN: layer, "labels": labels}, size)


def _add_share_columns(plot: Plot, order_id: str) -> tuple[str, str]:
    """Add each slice's fraction of its pie, and the fraction of a turn at which its middle lies."""
    shares, middles = {}, {}
    for rows in plot.group_rows(plot.facet).values():
        total, start = sum(row[plot.value.id] or 0 for row in rows) or 1, 0.0
        for row in sorted(rows, key=lambda row: row[order_id]):
            shares[id(row)] = (row[plot.value.id] or 0) / total
            middles[id(row)] = start + shares[id(row)] / 2
            start += shares[id(row)]
    share_id = plot.add_column("share", (shares[id(row)] for row in plot.rows))
    return share_id, plot.add_column("middle", (middles[id(row)] for row in plot.rows))


def _should_show_shares(plot: Plot) -> bool:
    """A share of only some groups, of their means or of their percents would be misread."""
    query, style = plot.resolved.effective, plot.style
    is_whole = not query.having and all(limit.other_label for limit in query.limits)
    if not is_whole or plot.value.unit == "%" or style.labels or style.number_format:
        return False
    return wholes.adds_up(plot, plot.facet)


PIE = Kind(build_slices, ("x", "facet"), required_channels=("x",), caps={"x": PART_CAP, "facet": PANEL_CAP})
