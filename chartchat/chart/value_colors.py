"""Gives each value of a categorical color field the same color in every chart of a dataset.

A value's palette index is its position among all the values of its column, so it does not depend on a chart's
filters, sort order or type.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from chartchat.chart import colors
from chartchat.chart.pushdown import views
from chartchat.chart.pushdown.inlining import iter_inlined_units
from chartchat.chart.pushdown.tables import Row
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme
from chartchat.data.dataset import Dataset

type _Use = tuple[Spec, list[Row]]  # a channel definition, and the rows of its view


def assign_value_colors(spec: Spec, dataset: Dataset, theme: Theme) -> None:
    """Set the domain and range of each nominal color scale in the inlined `spec`, in place.

    Colors from outside the palette of `theme` were chosen by the user, and are kept.
    """
    for uses in _iter_color_scales(spec):
        scale = {key: value for definition, _ in uses for key, value in (definition.get("scale") or {}).items()}
        domain, current = scale.get("domain") or _compute_domain(uses), scale.get("range", theme.palette)
        if scale.keys() - {"domain", "range"} or not isinstance(domain, list) or not isinstance(current, list | tuple):
            continue
        if not all(isinstance(color, str) for color in current) or not any(isinstance(item, str) for item in domain):
            continue
        if not current or not all(item is None or isinstance(item, str) for item in domain):
            continue
        default_range = [current[index % len(current)] for index in range(len(domain))]
        assigned = _assign_colors(domain, default_range, views.get_field_name(uses[0][0]), dataset, theme)
        if assigned != default_range:
            for definition, _ in uses:
                definition["scale"] = {"domain": domain, "range": assigned}


def _iter_color_scales(spec: Spec) -> Iterator[list[_Use]]:
    """Yield the uses of each color channel whose views all encode the same nominal field."""
    uses: dict[str, list[_Use]] = defaultdict(list)
    skipped = set()
    for view, rows in iter_inlined_units(spec):
        for channel, definition in views.get_channels(view):
            if channel in ("color", "fill", "stroke"):
                uses[channel].append((definition, rows))
                is_nominal = views.infer_type(channel, definition, view) == "nominal"
                if not is_nominal or definition.get("scale", {}) is None or definition.keys() & {"timeUnit", "datum"}:
                    skipped.add(channel)
    for channel, definitions in uses.items():
        if channel not in skipped and len({definition.get("field") for definition, _ in definitions}) == 1:
            yield definitions


def _compute_domain(uses: Sequence[_Use]) -> list[Any] | None:
    """Return the values of the scale in Vega's order; None if a transform computes them or their sort key."""
    field, sort = views.get_field_name(uses[0][0]), uses[0][0].get("sort", "ascending")
    rows = [row for _, view_rows in uses for row in view_rows if field in row]
    if not rows or not all(row[field] is None or isinstance(row[field], str) for row in rows):
        return None
    values = list(dict.fromkeys(row[field] for row in rows))
    if sort is None:
        return values
    if isinstance(sort, list):
        return sorted(values, key=lambda value: [*sort, value].index(value))
    if sort in ("ascending", "descending"):
        return sorted(values, key=lambda value: (value is not None, value), reverse=sort == "descending")
    if not isinstance(sort, dict) or sort.get("op") not in ("min", "max"):
        return None
    keys = defaultdict(list)
    for row in rows:
        if isinstance(key := row.get(views.get_field_name(sort)), int | float):
            keys[row[field]].append(key)
    if len(keys) < len(values):
        return None
    extreme = min if sort["op"] == "min" else max
    return sorted(values, key=lambda value: extreme(keys[value]), reverse=sort.get("order") == "descending")


def _assign_colors(domain: list[Any], current: list[str], field: str, dataset: Dataset, theme: Theme) -> list[str]:
    """Return a color for each value of `domain`, replacing those of `current` that came from the palette."""
    fixed = {label.strip().casefold(): color for label, color in theme.value_colors}
    assigned = {value: color for value, color in zip(domain, current, strict=True) if color not in theme.palette}
    for value in domain:
        if value is not None and value not in assigned and value.strip().casefold() in fixed:
            assigned[value] = fixed[value.strip().casefold()]
    pending = [value for value in domain if value not in assigned]
    known = _get_column_values(field, {value for value in pending if value is not None}, dataset)
    # Colors by meaning leave neutral colors to the other values.
    is_by_meaning = not {theme.good, theme.bad}.isdisjoint(current)
    reserved = {fixed[value.strip().casefold()] for value in known or () if value.strip().casefold() in fixed}
    taken = {*assigned.values(), *reserved} - {theme.muted}
    free = [color for color in theme.palette if not any(colors.is_similar(color, other) for other in taken)]
    if is_by_meaning or len(pending) > len(free) or (known is None and not taken):
        return [assigned.get(value, color) for value, color in zip(domain, current, strict=True)]
    # If the palette has room, the absent values take their colors too, so that no choice depends on the chart.
    absent = [value for value in known or () if value not in domain and value.strip().casefold() not in fixed]
    competing = sorted(pending + absent if len(pending + absent) <= len(free) else pending, key=str)
    for value in competing:
        if (color := _get_preferred_color(value, known or pending, theme)) is not None and color in free:
            assigned[value] = free.pop(free.index(color))
    assigned |= {value: free.pop(0) for value in competing if value not in assigned}
    return [assigned[value] for value in domain]


def _get_preferred_color(value: str | None, known: list[str], theme: Theme) -> str | None:
    if value is None:
        return None
    index = known.index(value) if value in known else zlib.crc32(value.encode(errors="replace"))
    return theme.palette[index % len(theme.palette)]


def _get_column_values(field: str, drawn: set[str], dataset: Dataset) -> list[str] | None:
    """Return the profiled values, in palette order, of the columns that `field` shows; None if it shows no column."""
    columns = [column for table in dataset.tables if not table.sql for column in table.columns if column.type == "text"]
    matches = [column for column in columns if column.id == field]
    matches = matches or [column for column in columns if drawn and drawn <= set(column.values)][:1]
    if not matches:
        return None
    return list(dict.fromkeys([*matches[0].order, *sorted({str(v) for column in matches for v in column.values})]))
