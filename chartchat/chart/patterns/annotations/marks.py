"""Annotations of single marks: callouts, differences and targets."""

from dataclasses import dataclass
from typing import Any

from chartchat.chart.definition import Annotation, Callout, Difference, TargetLine
from chartchat.chart.patterns import colors
from chartchat.chart.patterns.annotations.annotator import (
    EDGE_FRACTION,
    Annotator,
    build_label,
    build_sparse_layer,
    get_x_fraction,
)
from chartchat.chart.patterns.layout import Layout, format_datum, get_mark_type
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.patterns.value_labels import LINE_SEPARATOR
from chartchat.chart.spec import Spec
from chartchat.query import periods
from chartchat.query.labels import capitalize_phrase, describe_expression
from chartchat.query.nodes import Scalar
from chartchat.query.number_format import POINTS_UNIT, format_number

_CALLOUT_WORDS = {"max": "Peak", "min": "Low"}


@dataclass(frozen=True)
class _Anchor:
    """The row that an annotation sits on, and the value at the end of its mark: its own, or its stack's total."""

    row: Row
    value: float
    name: str


def build_callout(annotator: Annotator, callout: Callout) -> dict[str, Spec]:
    plot, layout = annotator.plot, annotator.layout
    anchors = _find_anchors(annotator, callout, callout.target, callout.series)
    if len(anchors) > 12:
        anchors = [max(anchors, key=lambda anchor: anchor.value)]
    is_bar = get_mark_type(layout.main) == "bar"
    prefix = callout.text or (
        "" if colors.locate_value(plot, callout.target) else _CALLOUT_WORDS.get(str(callout.target), "")
    )
    low, high = plot.get_extent(plot.value)
    texts, alignments, offsets = [], [], []
    for anchor in anchors:
        place = f" ({anchor.name})" if anchor.name and not (is_bar and not (plot.x and plot.x.time_unit)) else ""
        texts.append(f"{prefix}{': ' * bool(prefix)}{annotator.format_level(anchor.value)}{place}")
        fraction = get_x_fraction(plot, anchor.row)
        alignments.append("left" if fraction < EDGE_FRACTION else "right" if fraction > 1 - EDGE_FRACTION else "center")
        is_below = (
            anchor.value < 0
            if is_bar
            else _is_trough(annotator, anchor) and anchor.value > min(low, 0) + 0.08 * (high - low)
        )
        offsets.append(18 if is_below else -14 if not is_bar else -10)
    rows = [anchor.row for anchor in anchors]
    level_id = annotator.add_sparse_column("value", ((anchor.row, anchor.value) for anchor in anchors))
    text_id = annotator.add_sparse_column("text", zip(rows, texts, strict=True), "text")
    mark: Spec = {"fontWeight": "bold", "fontSize": 13, "align": "left", "dx": 8}
    if annotator.value_axis == "y":
        align = annotator.add_sparse_column("align", zip(rows, alignments, strict=True), "text")
        dy = annotator.add_sparse_column("offset", zip(rows, offsets, strict=True))
        mark |= {
            "align": "center" if is_bar else {"expr": format_datum(align)},
            "dx": 0,
            "dy": {"expr": format_datum(dy)},
        }
    position = annotator.encode_positions(with_offset=not layout.is_stacked) | annotator.encode_level(level_id)
    _hide_value_labels(plot, layout, rows)
    ring = {
        "type": "point",
        "filled": False,
        "size": 150,
        "strokeWidth": 2,
        "opacity": 1,
        "color": plot.theme.text_color,
    }
    layers = {} if is_bar else {f"{annotator.name}_point": build_sparse_layer(level_id, ring, position)}
    return layers | build_label(annotator, text_id, mark, position)


def build_difference(annotator: Annotator, difference: Difference) -> dict[str, Spec]:
    """Return a level line from the first mark, and a measured line from there to the second."""
    plot = annotator.plot
    sides = [
        _find_anchors(annotator, difference, target, difference.series)
        for target in (difference.first, difference.second)
    ]
    if not all(sides):
        return {}
    if max(map(len, sides)) > 1:
        ambiguous = difference.first if len(sides[0]) > 1 else difference.second
        plot.unmatched_values[difference] = (
            f"{ambiguous!r} is several marks on this chart. Name one, or group it more coarsely."
        )
        return {}
    (first,), (second,) = sides
    change = second.value - first.value
    size = format_number(abs(change), POINTS_UNIT) if plot.value.unit == "%" else annotator.format_level(abs(change))
    sign = "−" if change < 0 else "+"
    percent = (
        f" ({sign}{format_number(100 * abs(change / first.value), '%')})"
        if first.value > 0 and plot.value.unit != "%"
        else ""
    )
    separator = LINE_SEPARATOR if annotator.value_axis == "y" else " "
    base_id = annotator.add_sparse_column("base", ((anchor.row, first.value) for anchor in (first, second)))
    end_id = annotator.add_sparse_column("end", [(second.row, second.value)])
    top_id = annotator.add_sparse_column("top", [(second.row, max(first.value, second.value))])
    text_id = annotator.add_sparse_column(
        "text", [(second.row, f"{sign}{size}{percent}{separator}vs {first.name}")], "text"
    )
    position, axis = annotator.encode_positions(with_offset=not annotator.layout.is_stacked), annotator.value_axis
    stroke = {"color": plot.theme.text_color, "strokeWidth": 1.5}
    is_late = get_x_fraction(plot, second.row) > 1 - EDGE_FRACTION and get_mark_type(annotator.layout.main) != "bar"
    mark = {"dy": -26, "align": "right" if is_late else "center"} if axis == "y" else {"dx": 8, "align": "left"}
    _hide_value_labels(plot, annotator.layout, [second.row])
    return {
        f"{annotator.name}_level": build_sparse_layer(
            base_id, {"type": "line", "strokeDash": [3, 3]} | stroke, position | annotator.encode_level(base_id)
        ),
        f"{annotator.name}_span": build_sparse_layer(
            end_id,
            {"type": "rule"} | stroke | {"strokeWidth": 2.5},
            position | annotator.encode_level(base_id) | {f"{axis}2": {"field": end_id}},
        ),
    } | build_label(
        annotator, text_id, mark | {"fontWeight": "bold", "fontSize": 13}, position | annotator.encode_level(top_id)
    )


def build_target(annotator: Annotator, target: TargetLine) -> dict[str, Spec]:
    """Return a tick on each bar, or a dashed line, at the target measure of each x."""
    plot, layout = annotator.plot, annotator.layout
    keys = tuple(
        output
        for output in (plot.facet, plot.x, None if layout.is_stacked else plot.series)
        if output and output.expression in plot.resolved.effective.dimensions
    )
    levels = {}
    for *values, level in plot.query_overall(target.measure, *keys):
        levels[tuple(map(_make_key, keys, values, strict=True))] = level
    cells = [
        (rows[0], levels.get(tuple(map(_make_key, keys, key, strict=True))))
        for key, rows in plot.group_rows(*keys).items()
    ]
    level_id = annotator.add_sparse_column("value", cells)
    position = annotator.encode_positions(with_offset=not layout.is_stacked) | annotator.encode_level(level_id)
    is_bar = get_mark_type(layout.main) == "bar"
    mark: Spec = (
        {"type": "tick", "thickness": 3, "opacity": 1}
        if is_bar
        else {"type": "line", "strokeDash": [5, 4], "strokeWidth": 1.5}
    )
    mark |= {"orient": "horizontal" if annotator.value_axis == "y" else "vertical"} if is_bar else {}
    position |= {"detail": {"field": plot.series.id}} if plot.series and plot.series in keys and not is_bar else {}
    layout.automatic_layers.pop("labels", None)
    name = target.label or describe_expression(target.measure, plot.resolved.table)
    plot.notes.append(capitalize_phrase(f"{'ticks mark' if is_bar else 'the dashed line is'} {name}"))
    return {f"{annotator.name}_target": build_sparse_layer(level_id, mark | {"color": plot.theme.text_color}, position)}


def _list_anchors(plot: Plot, layout: Layout, series: Scalar | None) -> list[_Anchor]:
    """Return an anchor for each mark in drawing order, or for each whole stack."""
    value_id, rows = plot.value.id, [row for row in plot.rows if isinstance(row[plot.value.id], int | float)]
    if plot.x:
        indexes = {value: index for index, value in enumerate(plot.list_values(plot.x))}
        rows.sort(key=lambda row: indexes.get(row[plot.x.id], 0) if plot.x else 0)
    if layout.is_stacked:
        stacks = (
            [row for row in group if row[value_id] is not None]
            for group in plot.group_rows(plot.facet, plot.x).values()
        )
        totals = {id(stack[0]): sum(row[value_id] for row in stack) for stack in stacks if stack}
        return [
            _Anchor(row, totals[id(row)], _name_row(plot, row, with_series=False)) for row in rows if id(row) in totals
        ]
    if series is not None:
        selected = set(map(id, colors.select_rows(plot, series)))
        rows = [row for row in rows if id(row) in selected]
    return [_Anchor(row, row[value_id], _name_row(plot, row, with_series=True)) for row in rows]


def _name_row(plot: Plot, row: Row, *, with_series: bool) -> str:
    outputs = (plot.series if with_series else None, plot.detail, plot.x)
    return ", ".join(output.format_value(row[output.id]) for output in dict.fromkeys(outputs) if output)


def _find_anchors(
    annotator: Annotator, annotation: Annotation, target: Scalar, series: Scalar | None = None
) -> list[_Anchor]:
    """Return the marks that `target` names: a label, a period, "max", "min", "first" or "last"."""
    plot = annotator.plot
    anchors = _list_anchors(plot, annotator.layout, series)
    located = colors.locate_value(plot, target)
    if located and not (annotator.layout.is_stacked and located[0] == plot.series):
        anchors = [anchor for anchor in anchors if anchor.row[located[0].id] in located[1]]
        if located[0] == plot.series and plot.x and plot.x.is_ordered:
            anchors = anchors[-1:]  # a line is named at its end
    elif target in ("max", "min") and anchors:
        extreme = (max if target == "max" else min)(anchor.value for anchor in anchors)
        anchors = [anchor for anchor in anchors if anchor.value == extreme][:3]
    elif target in ("first", "last") and anchors and plot.x:
        position = anchors[0 if target == "first" else -1].row[plot.x.id]
        anchors = [anchor for anchor in anchors if anchor.row[plot.x.id] == position]
    else:
        anchors = []
    if not anchors:
        colors.select_rows(plot, target)
        plot.unmatched_values[annotation] = plot.unmatched_values.pop(
            target, f"{target!r} has no mark of its own on this chart."
        )
    return anchors


def _is_trough(annotator: Annotator, anchor: _Anchor) -> bool:
    """Return whether the line rises on both sides of `anchor`, so that a label above it would be crossed."""
    series = annotator.plot.series
    anchors = _list_anchors(annotator.plot, annotator.layout, None)
    line = [
        item
        for item in anchors
        if annotator.layout.is_stacked or not series or item.row[series.id] == anchor.row[series.id]
    ]
    index = next(index for index, item in enumerate(line) if item.row is anchor.row)
    neighbors = [item.value for item in line[max(index - 1, 0) : index + 2] if item.row is not anchor.row]
    return bool(neighbors) and sum(neighbors) / len(neighbors) > anchor.value


def _hide_value_labels(plot: Plot, layout: Layout, rows: list[Row]) -> None:
    """Blank the value labels of `rows`, which a callout repeats."""
    labels = layout.layers.get("labels") or layout.automatic_layers.get("labels") or {}
    text_id = labels.get("encoding", {}).get("text", {}).get("field")
    for row in rows if plot.column_types.get(text_id) == "text" and not layout.is_stacked else ():
        row[text_id] = ""


def _make_key(output: Any, value: Any) -> Any:
    """Return a key that is the same for a weekday or a month as its number in SQL and as its name on the chart."""
    return (
        periods.format_time_part(value, output.time_part)[:3]
        if output.time_part and output.order and isinstance(value, int)
        else value
    )
