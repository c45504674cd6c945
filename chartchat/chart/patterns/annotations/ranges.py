"""Annotations across the plot: a line at a date, a shaded period and a band of values."""

from datetime import datetime
from typing import Any

from chartchat.chart.definition import Annotation, EventLine, ShadedRange, ValueBand
from chartchat.chart.patterns import colors, titles
from chartchat.chart.patterns.annotations.annotator import (
    EDGE_FRACTION,
    Annotator,
    build_label,
    build_sparse_layer,
    get_x_fraction,
)
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.patterns.value_labels import build_text_mark
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.nodes import Scalar

_SHADE_OPACITY = 0.13
_PADDED_BAND_WIDTH = 1.39


def _locate_span(annotator: Annotator, annotation: Annotation, first: Scalar, last: Scalar) -> tuple[Any, Any] | None:
    """Return the values of x from `first` to `last`, clipped to the chart; on a continuous axis, exact positions."""
    plot, x = annotator.plot, annotator.plot.x or annotator.plot.measures[-1]
    channel = annotator.layout.main["encoding"].get(annotator.position_axis, {})
    values = [row[channel["field"]] for row in plot.rows if row.get(channel.get("field")) is not None]
    span: tuple[Any, Any] | None = None
    if channel.get("type") == "temporal" and values:
        time_range = periods.get_period_range(nodes.AbsolutePeriod(str(first), str(last)))
        unit, ends = x.time_unit or "day", (min(values), max(values))
        last_start = periods.get_period_start(time_range.get_last_index(unit), unit)
        end = time_range.end if last_start <= time_range.start else last_start
        span = max(time_range.start, periods.to_datetime(ends[0])), min(end, periods.to_datetime(ends[1]))
    elif channel.get("type") == "quantitative" and values:
        numbers = [_to_position(bound, is_year=bool(x.time_unit)) for bound in (first, last)]
        span = (max(numbers[0], min(values)), min(numbers[1], max(values)))
    elif plot.x:
        starts, finishes = colors.find_values(plot, plot.x, first), colors.find_values(plot, plot.x, last)
        if starts and finishes:
            return starts[0], finishes[-1]
    if span is None or span[0] > span[1]:
        shown = " to ".join(dict.fromkeys(map(str, (first, last))))
        plot.unmatched_values[annotation] = f"{shown} is not on this chart's axis of {titles.describe_field(plot, x)}."
        return None
    return span


def _to_position(bound: Scalar, *, is_year: bool) -> float:
    if is_year and isinstance(bound, str):
        return periods.get_period_start(*periods.parse_period(bound)).year
    try:
        return float(bound)
    except ValueError:
        raise InvalidRequestError(f"{bound!r} is not a number, and this chart's axis holds numbers.") from None


def _list_panel_rows(plot: Plot) -> list[Row]:
    return [rows[0] for rows in plot.group_rows(plot.facet).values()]


def _encode_position(annotator: Annotator, suffix: str, value: Any) -> tuple[str, Spec]:
    """Add a column that holds the position `value` once in each panel. Return its id and its channel."""
    plot, axis = annotator.plot, annotator.position_axis
    channel = annotator.encode_positions(with_offset=False)[axis]
    if channel["type"] in ("temporal", "quantitative"):
        column_type = "datetime" if isinstance(value, datetime) else "number"
        field_id = annotator.add_sparse_column(suffix, ((row, value) for row in _list_panel_rows(plot)), column_type)
        return field_id, {key: item for key, item in channel.items() if key != "timeUnit"} | {"field": field_id}
    matching = (
        next((row for row in rows if row[channel["field"]] == value), None)
        for rows in plot.group_rows(plot.facet).values()
    )
    return annotator.add_sparse_column(suffix, ((row, 1) for row in matching if row)), channel


def _place_at_far_edge(annotator: Annotator, annotation: Annotation, fraction: float) -> Spec:
    """Return text properties for a label past the end of a line across the plot. Neighbours alternate rows."""
    if annotator.position_axis == "y":
        return {"x": "width", "align": "left", "dx": 6}
    labeled: list[Annotation] = [
        item for item in annotator.plot.definition.annotations if isinstance(item, EventLine | ShadedRange)
    ]
    align = "left" if fraction < EDGE_FRACTION else "right" if fraction > 1 - EDGE_FRACTION else "center"
    return {"y": 0, "baseline": "bottom", "dy": -4 - 15 * (labeled.index(annotation) % 2), "align": align}


def _measure_fraction(annotator: Annotator, position: Any) -> float:
    plot = annotator.plot
    field_id = annotator.layout.main["encoding"][annotator.position_axis]["field"]
    values = [row[field_id] for row in plot.rows if row[field_id] is not None]
    if isinstance(position, datetime):
        values = list(map(periods.to_datetime, values))
    if isinstance(position, datetime | float) and min(values) < max(values):
        return float((position - min(values)) / (max(values) - min(values)))
    return next((get_x_fraction(plot, row) for row in plot.rows if row[field_id] == position), 0.5)


def build_event_line(annotator: Annotator, event: EventLine) -> dict[str, Spec]:
    if (span := _locate_span(annotator, event, event.position, event.position)) is None:
        return {}
    plot, (field_id, channel) = annotator.plot, _encode_position(annotator, "position", span[0])
    position = {annotator.position_axis: channel}
    rule = {"type": "rule", "strokeDash": [4, 3], "strokeWidth": 1.5, "color": plot.theme.text_color}
    is_period = isinstance(event.position, str) and plot.x and plot.x.time_unit
    text = event.label or (
        periods.format_period(*periods.parse_period(str(event.position))) if is_period else str(event.position)
    )
    text_id = annotator.add_sparse_column(
        "text", ((row, text) for row in plot.rows if row[field_id] is not None), "text"
    )
    mark = _place_at_far_edge(annotator, event, _measure_fraction(annotator, span[0])) | {"fontWeight": "bold"}
    return {f"{annotator.name}_line": build_sparse_layer(field_id, rule, position)} | build_label(
        annotator, text_id, mark, position
    )


def _build_shade_mark(plot: Plot) -> Spec:
    return {"type": "rect", "color": plot.theme.secondary_text_color, "opacity": _SHADE_OPACITY}


def build_shaded_range(annotator: Annotator, shade: ShadedRange) -> dict[str, Spec]:
    if (span := _locate_span(annotator, shade, shade.first, shade.last)) is None:
        return {}
    plot, axis = annotator.plot, annotator.position_axis
    start_id, channel = _encode_position(annotator, "start", span[0])
    encoding, shown_id, shade_mark = {axis: channel}, start_id, _build_shade_mark(plot)
    if channel["type"] in ("temporal", "quantitative"):
        encoding[f"{axis}2"] = {"field": _encode_position(annotator, "end", span[1])[0]}
    elif plot.x:
        values = plot.list_values(plot.x)
        inside = values[min(map(values.index, span)) : max(map(values.index, span)) + 1]
        bands = (rows[0] for rows in plot.group_rows(plot.facet, plot.x).values() if rows[0][plot.x.id] in inside)
        # A bar keeps the padding of the band scale, where a rect would remove it; its width covers that padding.
        shade_mark |= {"type": "bar", "width" if axis == "x" else "height": {"band": _PADDED_BAND_WIDTH}}
        shown_id = annotator.add_sparse_column("band", ((row, 1) for row in bands))
    layers = {f"{annotator.name}_shade": build_sparse_layer(shown_id, shade_mark, encoding)}
    if shade.label:
        text_id = annotator.add_sparse_column(
            "text", ((row, shade.label) for row in plot.rows if row[start_id] is not None), "text"
        )
        mark = _place_at_far_edge(annotator, shade, 0) | {
            "color": plot.theme.secondary_text_color,
            "fontWeight": "bold",
        }
        annotator.layout.layers |= build_label(annotator, text_id, mark, {axis: channel})
    return layers


def build_value_band(annotator: Annotator, band: ValueBand) -> dict[str, Spec]:
    plot, axis = annotator.plot, annotator.value_axis
    low, high = sorted((band.low, band.high))
    text = f"{band.label}: " * bool(band.label) + f"{annotator.format_level(low)} to {annotator.format_level(high)}"
    level = {"datum": high, "type": "quantitative"}
    placement: Spec = {"x": "width", "align": "left", "dx": 6, "baseline": "top"}
    if axis == "x":
        placement = {"y": 0, "align": "right", "dy": -4, "baseline": "bottom"}
    elif plot.series or plot.facet:  # the margin holds their names
        placement |= {"align": "right", "dx": -4, "dy": 3}
    label = build_text_mark(placement | {"text": text, "color": plot.theme.secondary_text_color})
    once: Spec = {"data": {"values": [{}]}}
    annotator.layout.layers[f"{annotator.name}_label"] = once | {"mark": label, "encoding": {axis: level}}
    shade = once | {
        "mark": _build_shade_mark(plot) | {"tooltip": False},
        "encoding": {axis: level, f"{axis}2": {"datum": low}},
    }
    return {f"{annotator.name}_shade": shade}
