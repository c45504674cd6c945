"""Rewrites a spec so that it reads, groups and writes every date in UTC, and so draws the same in any time zone."""

import re
from typing import Any

from chartchat.chart.expression import unquote_string
from chartchat.chart.pushdown import predicates, time_units, views
from chartchat.chart.spec import Spec

_UTC_FUNCTIONS = {name: f"utc{name}" for name in time_units.PARTS} | {"datetime": "utc"}
_UTC_FUNCTIONS |= {f"time{name}": f"utc{name}" for name in ("Format", "Parse", "Offset", "Sequence")}
_STRING = views.STRING
_CALL = re.compile(
    rf"""{_STRING}|(?<![\w$.])(?:(?:datetime|toDate|time)\(\s*(?P<text>{_STRING})\s*\)|(?P<name>[a-zA-Z]+)\s*\()"""
)
_UNSCALED_CHANNELS = ("text", "tooltip", "description", "href", "url", "key", "detail", "order", *views.FACETS)
_FULL_TIME_UNIT = "binnedutcyearmonthdatehoursminutesseconds"
_DATE_FORMAT = "%b %d, %Y"  # Vega-Lite's default


def convert_spec_to_utc(spec: Spec) -> Spec:
    """Convert the normalized `spec` in place, and return it."""
    date_format = spec.get("config", {}).get("timeFormat", _DATE_FORMAT)
    for view in views.walk_views(spec):
        for step in view.get("transform", []):
            if "timeUnit" in step:
                step["timeUnit"] = _convert_time_unit(step["timeUnit"])
        renamed: dict[str, str] = {}
        for channel, definition in views.get_channels(view):
            if views.is_temporal(channel, definition, view):
                renamed |= _convert_channel(channel, definition, view, date_format)
        if renamed:
            views.rename_field_references([view.get("mark"), view.get("encoding")], renamed)
    _convert_values(spec)
    return spec


def _convert_channel(channel: str, definition: Spec, view: Spec, date_format: str) -> dict[str, str]:
    """Convert `definition` in place. Return the new name of each field that Vega-Lite derives for it."""
    kind, time_unit = views.infer_type(channel, definition, view), definition.get("timeUnit")
    unit = time_units.parse_time_unit(time_unit) if time_unit else None
    if channel[-1] != "2" and "datum" not in definition:
        definition.setdefault("type", kind)
    _convert_listed_times(definition, unit, view)
    for container in (definition, *(definition.get(guide) or {} for guide in views.GUIDES)):
        if container.get("formatType") == "time":
            del container["formatType"]
    has_scale = channel not in _UNSCALED_CHANNELS and channel[-1] != "2" and definition.get("scale", {}) is not None
    continuous = has_scale and kind == "temporal" and channel not in ("shape", "strokeDash")
    if continuous and definition.get("scale", {}).get("type", "time") == "time":
        definition.setdefault("scale", {})["type"] = "utc"
    if time_unit:
        definition["timeUnit"] = _convert_time_unit(time_unit)
    elif not continuous and channel[-1] != "2" and "field" in definition:
        # Only a time unit makes Vega-Lite write a label in UTC. A binned one leaves the values as they are.
        definition["timeUnit"] = _FULL_TIME_UNIT
        container = views.get_guide_key(channel)
        if channel in ("text", "tooltip", "description"):
            definition.setdefault("format", date_format)
        elif (
            (has_scale or container == "header")
            and "Offset" not in channel
            and definition.get(container, {}) is not None
        ):
            definition.setdefault(container, {}).setdefault("format", date_format)
    if not isinstance(time_unit, str) or "utc" in time_unit or time_unit.startswith("binned"):
        return {}
    old = f"{time_unit}_{definition.get('field')}"
    return {old + end: f"utc{old}{end}" for end in ("", "_end")}


def _convert_listed_times(definition: Spec, unit: time_units.TimeUnit | None, view: Spec) -> None:
    """Convert the times in the datum, domain, tick values and sort order of `definition`."""
    scale = definition.get("scale") or {}
    domain = scale.get("domain")
    containers = [definition, scale, domain, *(definition.get(guide) for guide in views.GUIDES)]
    for container in (container for container in containers if isinstance(container, dict)):
        for key in container.keys() & {"datum", "domain", "domainMin", "domainMax", "unionWith", "values"}:
            listed = container[key]
            container[key] = (
                [_convert_time_value(value, unit) for value in listed]
                if isinstance(listed, list)
                else _convert_time_value(listed, unit)
            )
    if isinstance(definition.get("sort"), list) and "field" in definition:
        steps = view.setdefault("transform", [])
        name = f"position_{len(steps)}"
        steps.append(
            {"calculate": predicates.build_index_expression(definition["field"], unit, definition["sort"]), "as": name}
        )
        definition["sort"] = {"op": "min", "field": name}


def _convert_time_value(value: Any, unit: time_units.TimeUnit | None) -> Any:
    time = time_units.parse_datetime(value, unit)
    if time is None:
        return value
    parts = {"year": time.year, "month": time.month, "date": time.day}
    clock = {
        "hours": time.hour,
        "minutes": time.minute,
        "seconds": time.second,
        "milliseconds": time.microsecond // 1000,
    }
    return parts | {name: count for name, count in clock.items() if count} | {"utc": True}


def _convert_time_unit(time_unit: str | Spec) -> str | Spec:
    if isinstance(time_unit, dict):
        return time_unit | {"utc": True}
    return re.sub(r"^(binned)?(?:utc)?", r"\1utc", time_unit)


def _convert_values(value: Any, key: str = "") -> Any:
    """Convert every expression, predicate and DateTime object in `value`."""
    if key in ("filter", "test"):
        value = predicates.normalize_predicate(value)
    if isinstance(value, str):
        return _CALL.sub(_convert_call, value) if key in views.EXPRESSION_KEYS else value
    if isinstance(value, list):
        value[:] = [_convert_values(item, key) for item in value]
    elif time_units.is_datetime_object(value) and key != "value":
        return _convert_time_value(value, None)
    elif isinstance(value, dict):
        value.update({inner: _convert_values(item, inner) for inner, item in value.items() if inner != "usermeta"})
    return value


def _convert_call(match: re.Match[str]) -> str:
    if match["text"] and (time := time_units.parse_datetime_text(unquote_string(match["text"]))):
        return f"utc({time.year}, {time.month - 1}, {time.day}, {time.hour}, {time.minute}, {time.second})"
    if match["name"] == "datetime" and _has_one_argument(match.string[match.end() :]):
        return match[0]  # it reads a time, and builds none from parts
    return f"{_UTC_FUNCTIONS[match['name']]}(" if match["name"] in _UTC_FUNCTIONS else match[0]


def _has_one_argument(rest: str) -> bool:
    """`rest` starts after the opening parenthesis of a call."""
    depth = 0
    for character in re.sub(_STRING, "", rest):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0 or (character == "," and depth == 0):
            return depth < 0
    return True
