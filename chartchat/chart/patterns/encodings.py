"""Vega-Lite field definitions for output fields, with their titles, order and axes."""

import math
from datetime import date
from typing import Any

from chartchat.chart.patterns import formats
from chartchat.chart.patterns.layout import format_literal
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.query import nodes, periods
from chartchat.query.fields import BLANK_LABEL, OutputField
from chartchat.query.nodes import TimeUnit

CHARACTER_WIDTH = 6.6  # the mean width of a label's characters, in pixels
MAX_LABELED_BANDS = 200
_MAX_AXIS_LENGTH = 1200
_MIN_BAND_SIZE = 11  # with the smallest font
_MAX_MEASURED_LABELS = 500
# The Vega-Lite time unit that leaves a period's start unchanged, and the format of its label.
TIME_FORMATS: dict[TimeUnit | None, tuple[str, str]] = {
    "year": ("year", "%Y"),
    "quarter": ("yearquarter", "Q%q %Y"),
    "month": ("yearmonth", "%b %Y"),
    "week": ("yearmonthdate", "%-d %b %Y"),
    "iso_week": ("yearmonthdate", "%-d %b %Y"),
    "day": ("yearmonthdate", "%-d %b %Y"),
    "hour": ("yearmonthdatehours", "%-d %b %H:%M"),
    "minute": ("yearmonthdatehoursminutes", "%-d %b %H:%M"),
    "second": ("yearmonthdatehoursminutesseconds", "%-d %b %H:%M:%S"),
}
_TICK_INTERVALS: dict[TimeUnit | None, str | Spec] = {
    "year": "year", "quarter": {"interval": "month", "step": 3}, "month": "month", "day": "day",
}  # fmt: skip


def is_date(output: OutputField) -> bool:
    return output.type in ("date", "datetime")


def is_numeric(output: OutputField) -> bool:
    return output.type in ("integer", "number")


def get_bin_width(output: OutputField | None) -> float | None:
    """Return the width of the equal ranges that are the values of `output`, or None if it has other values."""
    expression = output and nodes.strip_labels(output.expression)
    return expression.width if output and isinstance(expression, nodes.Bins) and is_numeric(output) else None


def measure_label_width(plot: Plot, output: OutputField) -> float:
    """Return the approximate width of the longest label of `output`, in pixels."""
    values = plot.list_values(output)[:_MAX_MEASURED_LABELS]
    return CHARACTER_WIDTH * max((len(output.format_value(value)) for value in values), default=0)


def labels_fit_across(plot: Plot, output: OutputField) -> bool:
    return measure_label_width(plot, output) + 2 <= plot.size[0] / plot.count_values(output)


def has_natural_order(plot: Plot, output: OutputField) -> bool:
    """Return whether the values of `output` are numbers, dates or parts of dates, drawn in ascending order."""
    if output.time_part and output.order:
        return plot.list_values(output) == [label for label in output.order if label in plot.list_values(output)]
    values = [value for value in plot.list_values(output) if value is not None]
    return output.is_ordered and output.type != "text" and values == sorted(values)


def compute_axis_length(band_count: int, band_size: int) -> int:
    """Return the length for bands of `band_size` pixels, which shrink on a long axis as far as their labels allow."""
    if band_count > MAX_LABELED_BANDS:
        return _MAX_AXIS_LENGTH
    return min(band_count * band_size, max(_MAX_AXIS_LENGTH, band_count * _MIN_BAND_SIZE))


def add_order_column(plot: Plot, output: OutputField) -> str:
    """Add the index of each row's value of `output` in drawing order, and return the column's id."""
    indexes = {value: index for index, value in enumerate(plot.list_values(output))}
    return plot.add_column(f"{output.id}_order", (indexes[row[output.id]] for row in plot.rows), "integer")


def has_default_order(plot: Plot, output: OutputField) -> bool:
    """Return whether Vega-Lite's ascending order, which puts a blank first, is the drawing order of `output`."""
    values = plot.list_values(output)
    return None not in values and values == sorted(values)


def encode_discrete(plot: Plot, output: OutputField, guide: str = "axis") -> Spec:
    """Return `output` as separate values in drawing order. `guide` is "axis", "legend" or "header"."""
    is_ordinal = output.is_ordered and guide != "legend"
    channel: Spec = {"field": output.id, "type": "ordinal" if is_ordinal else "nominal", "title": output.label}
    values = plot.list_values(output)
    if is_date(output):
        time_unit, specifier = TIME_FORMATS[output.time_unit]
        channel |= {"timeUnit": time_unit, guide: {"format": specifier}}
    elif (output.time_unit == "decade" or get_bin_width(output) or output.time_part) and is_numeric(output):
        labels = {f"{value:.15g}": output.format_value(value) for value in values if value is not None}
        channel[guide] = {"labelExpr": f"{format_literal(labels)}[datum.value]"}
    elif None in values:
        channel[guide] = {"labelExpr": _BLANK_EXPRESSION}
    if not has_default_order(plot, output):
        if plot.is_listed:
            channel["sort"] = {"field": add_order_column(plot, output), "op": "min"}
        elif not is_date(output) and len(values) <= MAX_LABELED_BANDS:
            channel["sort"] = [value for value in values if value is not None]
    return channel


_BLANK_EXPRESSION = f"isValid(datum.value) ? datum.label : '{BLANK_LABEL}'"


def encode_bands(plot: Plot, output: OutputField, *, is_vertical: bool = False) -> Spec:
    """Return `output` as an axis of bands. Labels that do not fit across are thinned out, wrapped or rotated."""
    channel, count = encode_discrete(plot, output), plot.count_values(output)
    if output.time_unit and _has_empty_band(plot, output):  # Vega-Lite would drop the band, which hides the gap
        channel["scale"] = {"domain": [_convert_to_date_time(value) for value in plot.list_values(output)]}
    axis: Spec = {}
    if count > MAX_LABELED_BANDS:
        axis = {"labelOverlap": "greedy", "labelSeparation": 4}
    elif count * 14 > _MAX_AXIS_LENGTH:
        axis = {"labelFontSize": 10}
    if not is_vertical:
        band_size = plot.size[0] / count - 8
        if labels_fit_across(plot, output):
            axis = {"labelAngle": 0}
        elif has_natural_order(plot, output):
            axis = {"labelAngle": 0, "labelOverlap": "parity", "labelSeparation": 10}
        elif wrapped := build_wrap_expression(plot, output, band_size):
            axis = {"labelAngle": 0, "labelExpr": wrapped}
        else:
            axis["labelAngle"] = -40 if band_size > 16 else -90
    if count > MAX_LABELED_BANDS and output.type == "text":  # measuring thousands of labels takes Vega minutes
        axis["values"] = [value for value in plot.list_values(output)[:: count // 100] if value is not None]
    channel |= {"axis": channel.get("axis", {}) | axis} if axis else {}
    return set_title(channel, plot.style.x_title) if output == plot.x else channel


def _has_empty_band(plot: Plot, output: OutputField) -> bool:
    bands = plot.group_rows(output).values() if plot.is_listed and None not in plot.list_values(output) else ()
    return any(all(row.get(plot.value.id, 0) is None for row in rows) for rows in bands)


def _convert_to_date_time(value: date | int) -> Spec | int:
    if isinstance(value, int):
        return value
    moment = periods.to_datetime(value)
    clock = {"hours": moment.hour, "minutes": moment.minute, "seconds": moment.second}
    return {"year": moment.year, "month": moment.month, "date": moment.day} | {k: v for k, v in clock.items() if v}


def build_wrap_expression(plot: Plot, output: OutputField, width: float) -> str | None:
    """Return an expression that wraps each label of `output` to `width` pixels, or None if a few lines will not do."""
    max_characters = int(width / CHARACTER_WIDTH)
    values = plot.list_values(output)
    longest_word = max((len(word) for value in values for word in str(value).split()), default=0)
    if output.type != "text" or longest_word > max_characters or measure_label_width(plot, output) > 3.5 * width:
        return None
    text = f"({_BLANK_EXPRESSION})" if None in values else "datum.label"
    return f"split(trim(replace({text}, /(.{{1,{max_characters}}})(\\s+|$)/g, '$1\\n')), '\\n')"


def encode_bins(plot: Plot, output: OutputField, axis: str = "x") -> Spec:
    """Return the two position channels of equal numeric ranges."""
    width = get_bin_width(output) or 1
    number_format = formats.get_number_format(plot, output)
    end = plot.add_column(f"{output.id}_end", (round(row[output.id] + width, 10) for row in plot.rows))
    start: Spec = {"field": output.id, "bin": {"binned": True}, "type": "quantitative"}
    start |= {"title": formats.format_title(output, number_format), "axis": number_format.build_guide()}
    if min(plot.list_values(output), default=0) >= 1000 and max(plot.list_values(output)) < 2200 and not output.unit:
        start["axis"] = {"format": "~f"}  # probably years
    start["axis"]["tickCount"] = 12
    return {axis: set_title(start, plot.style.x_title) if output == plot.x else start, f"{axis}2": {"field": end}}


def encode_continuous(plot: Plot, output: OutputField) -> Spec:
    """Return `output` as the x of a line: a continuous axis where its values allow one, and bands otherwise."""
    if output.time_part or not (is_date(output) or is_numeric(output)) or not _is_ascending(plot, output):
        return encode_bands(plot, output)
    channel: Spec = {"field": output.id, "title": formats.format_title(output)}
    if is_date(output):
        channel |= {"type": "temporal"} | _build_time_axis(plot, output)
    else:
        low, high = plot.get_extent(output)
        is_year = output.type == "integer" and (output.time_unit or 1000 <= low <= high < 3000)
        tick_count = min(12, max(2, plot.size[0] // 50), max(1, len(plot.group_rows(output)) - 1))
        axis = {"format": "d" if is_year else ",~f", "grid": False, "tickCount": tick_count, "ticks": True}
        axis |= {"tickMinStep": 1} if output.type == "integer" else {}
        channel |= {"type": "quantitative", "axis": axis, "scale": {"zero": False, "nice": False}}
    return set_title(channel, plot.style.x_title)


def _is_ascending(plot: Plot, output: OutputField) -> bool:
    if plot.is_listed and plot.is_grouped:
        return has_natural_order(plot, output)
    return output.is_ordered or is_numeric(output)


def _build_time_axis(plot: Plot, output: OutputField) -> Spec:
    unit = output.time_unit or "day"
    if unit == "second":
        return {}
    time_unit, specifier = TIME_FORMATS[unit]
    moments = [row[output.id] for row in plot.rows if row[output.id] is not None] or [2000]
    first, last = (periods.to_datetime(end(moments)) for end in (min, max))
    period_count = periods.get_period_index(last, unit) - periods.get_period_index(first, unit) + 1
    max_ticks = max(2, int(plot.size[0] / (CHARACTER_WIDTH * len(output.format_value(last)) + 20)))
    ticks = _TICK_INTERVALS.get(unit) if period_count <= max_ticks else None
    if unit == "quarter" and max_ticks < period_count <= 2 * max_ticks:
        ticks = {"interval": "month", "step": 6}
    axis = {"format": specifier, "tickCount": ticks or min(max_ticks, 8)}
    days = (last - first).days
    if "%H" not in specifier and unit != "year" and days >= (2200 if unit in periods.MONTHS_PER_UNIT else 200):
        # Over a long span the ticks fall on the first of a month or a year, and need not say so.
        axis["labelExpr"] = f"replace(datum.label, /{'^(1 Jan|Jan|Q1) ' if days >= 2200 else '^1 '}/, '')"
    return {"timeUnit": time_unit, "axis": axis}


def encode_measure(plot: Plot, output: OutputField, guide: str = "axis", requested_format: str | None = None) -> Spec:
    number_format = formats.get_number_format(plot, output, requested_format)
    properties = number_format.build_guide() | ({"tickMinStep": 1} if output.type == "integer" else {})
    title = formats.format_title(output, number_format)
    return {"field": output.id, "type": "quantitative", "title": title, guide: properties}


def encode_value(plot: Plot, guide: str = "axis") -> Spec:
    """Return the first measure, with the style's format and title."""
    return set_title(encode_measure(plot, plot.value, guide, plot.style.number_format), plot.style.y_title)


def use_log_scale(plot: Plot, output: OutputField, channel: Spec, *, includes_zero: bool = False) -> Spec:
    """Return `channel` on a log scale, which is symmetric if it must hold zero or negative values."""
    low = plot.get_extent(output)[0]
    if low > 0 and not includes_zero:
        return channel | {"scale": {"type": "log", "nice": False}}
    exponent = min(0, math.floor(math.log10(low))) if low > 0 else 0
    powers = [10**power for power in range(exponent + 1, 13)]
    ticks = [*(-power for power in reversed(powers) if low < 0), 0, *powers]
    scale = {"type": "symlog", "nice": False} | ({"constant": 10**exponent} if exponent else {})
    return channel | {"scale": scale, "axis": channel.get("axis", {}) | {"values": ticks, "tickCount": len(ticks)}}


def encode_facet(plot: Plot, output: OutputField) -> Spec:
    facet = encode_discrete(plot, output, "header")
    header: dict[str, Any] = facet.pop("header", {})
    if output.type == "text" or output.time_unit:
        header["title"] = None  # a bare 4 or true does need its column's name
    width = plot.size[0] / 1.15  # headers are bold
    if measure_label_width(plot, output) > width and (wrapped := build_wrap_expression(plot, output, width)):
        header |= {"labelExpr": wrapped.replace("datum.label", "datum.value"), "labelPadding": 24}
    return facet | ({"header": header} if header else {})


def encode_tooltip(channel: Spec) -> Spec:
    """Return the tooltip line for `channel`, with its number in full."""
    entry = {key: channel[key] for key in ("field", "type", "timeUnit", "title") if channel.get(key)}
    specifier = (channel.get("axis") or channel.get("legend") or {}).get("format", "")
    if "timeUnit" in entry and specifier:
        entry |= {"type": "temporal", "format": specifier}
    elif entry.get("type") == "quantitative":
        entry["format"] = specifier if "%" in specifier else "$,.2f" if "$" in specifier else ",.2~f"
    return entry


def set_title(channel: Spec, title: str | None) -> Spec:
    return channel if title is None else channel | {"title": title}


def strip_guides(channel: Spec) -> Spec:
    """Return `channel` for a layer that shares its scale, and leaves the axis or legend to the main layer."""
    return {key: value for key, value in channel.items() if key not in ("axis", "legend", "title", "scale")}
