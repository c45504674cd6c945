"""Compares the scenegraph after pushdown with that of plain Vega-Lite over all the rows."""

import json
import re
from datetime import date, datetime

from chartchat.chart import pushdown, render

_IGNORED_PROPERTIES = ("description", "tooltip", "aria", "ariaRole", "ariaRoleDescription", "name", "zindex")
_TOLERANCE_PIXELS = 0.02  # a density curve of a large table is pooled, which moves it this far at most


def serialize_cell(value):
    if isinstance(value, datetime):
        return value.isoformat() + "Z"
    return value.isoformat() if isinstance(value, date) else value


def inline_all_rows(spec, dataset):
    """The spec with every row and column of the tables that it names."""
    text = json.dumps(spec)
    datasets = {}
    for table in (table for table in dataset.tables if json.dumps({"name": table.name}) in text):
        result = dataset.run_query(f'SELECT * FROM "{table.name}"', limit=None)
        datasets[table.name] = [dict(zip(result.columns, map(serialize_cell, row), strict=True)) for row in result.rows]
    return spec | {"datasets": datasets}


def flatten_items(scenegraph):
    """Every item of every mark, axis, legend and title, in drawing order, with all that shows of it."""
    items = []

    def collect_items(mark):
        for item in mark.get("items", []):
            shown = {key: value for key, value in item.items() if key not in (*_IGNORED_PROPERTIES, "items")}
            items.append({"mark": mark["marktype"], "role": mark.get("role")} | shown)
            for inner in item.get("items", []):
                collect_items(inner)

    collect_items(scenegraph["scenegraph"])
    return items


def render_items(spec):
    """The worker draws in UTC, where a plain spec's dates stand as they are stored."""
    return flatten_items(render.render_scenegraph(spec))


def compare_with_full_rows(spec, dataset):
    return find_difference(
        render_items(pushdown.inline_data(spec, dataset).spec), render_items(inline_all_rows(spec, dataset))
    )


def find_difference(actual, expected):
    """The first way in which two lists of marks differ, or None. Marks may be drawn in another order."""
    if len(actual) != len(expected):
        return f"{len(actual)} marks against {len(expected)}"
    if all(map(_is_close, actual, expected, strict=False)):
        return None
    for one, other in zip(sorted(actual, key=_get_sort_key), sorted(expected, key=_get_sort_key), strict=True):
        if not _is_close(one, other):
            keys = sorted(key for key in one.keys() | other.keys() if not _is_close(one.get(key), other.get(key)))
            return f"{one['role']} {one['mark']}: " + ", ".join(
                f"{k} {one.get(k)} against {other.get(k)}" for k in keys
            )
    return None


def _get_sort_key(item):
    return json.dumps(
        {key: round(v + 1e-4, 2) + 0.0 if type(v) in (int, float) else v for key, v in item.items()}, sort_keys=True
    )


def _is_close(one, other):
    if type(one) in (int, float) and type(other) in (int, float):
        return abs(one - other) <= _TOLERANCE_PIXELS
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_close(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_close, one, other, strict=False))
    if isinstance(one, str) and isinstance(other, str) and one != other:
        return _round_float_noise(one) == _round_float_noise(other)
    return one == other


def _round_float_noise(text):
    """An unformatted sum shows its float noise, and the id of a gradient counts the drawings so far."""
    return re.sub(r"\d+\.\d{9,}", lambda match: f"{float(match[0]):.10g}", text)
