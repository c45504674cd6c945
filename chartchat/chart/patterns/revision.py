"""Applies edits to a chart. What the user set before stays, unless it would now mislead."""

import re
from collections.abc import Sequence
from copy import replace
from typing import Any

from chartchat.chart.definition import (
    AddAnnotation,
    ChartDefinition,
    Edit,
    ReferenceLine,
    SetOverrides,
    SetQuery,
    SetStyle,
    ValueBand,
    apply_edits,
)
from chartchat.chart.patterns import encodings, planning, titles
from chartchat.chart.patterns.builder import BuiltChart, build_chart
from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.overrides import carry_overrides
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.patterns.styling import LINE_SETTINGS
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.edits import RemoveDimension, SetOrder
from chartchat.query.labels import describe_column, format_value
from chartchat.query.resolve import get_source_table
from chartchat.query.value_types import infer_type

TEXT_FIELDS = ("title", "subtitle", "x_title", "y_title")
# What people call each aggregate, window and time unit in titles of their own.
_SYNONYMS: dict[str, tuple[str, ...]] = {
    "sum": ("total", "sum"), "mean": ("mean", "average", "avg"), "median": ("median",), "min": ("minimum",),
    "max": ("maximum",), "count": ("count", "number of"), "distinct": ("count", "number of", "distinct", "unique"),
    "share": ("share",), "cumulative": ("cumulative", "running"), "rolling": ("rolling", "moving"),
    "growth": ("growth",), "year": ("year", "yearly", "annual"), "quarter": ("quarter", "quarterly"),
    "month": ("month", "monthly"), "week": ("week", "weekly"), "iso_week": ("week", "weekly"), "day": ("day", "daily"),
    "hour": ("hour", "hourly"),
}  # fmt: skip


def build_new_chart(definition: ChartDefinition, dataset: Dataset) -> BuiltChart:
    """Like `build_chart`, but raise InvalidRequestError if the style names a value that is not on the chart."""
    built = build_chart(definition, dataset)
    for message in built.plot.unmatched_values.values():
        raise InvalidRequestError(message)
    return built


def revise_chart(definition: ChartDefinition, edits: Sequence[Edit], dataset: Dataset) -> BuiltChart:
    """Return the chart of `definition` after `edits`, without the settings that they have made false."""
    before = build_chart(definition, dataset)
    edited = apply_edits(definition, edits)
    if edited.encoding.kind not in (None, before.plot.kind) and not any(isinstance(edit, SetQuery) for edit in edits):
        edited = convert_kind(before.plot, edited, dataset)
    after = build_chart(_drop_unsuitable_settings(before.plot, edited, dataset), dataset)
    styles = [edit.style for edit in edits if isinstance(edit, SetStyle)]
    requested: set[object] = {name for style in styles for name in (*style.highlight, *dict(style.colors))}
    requested |= {old for style in styles for old, _ in style.renames}
    requested |= {edit.annotation for edit in edits if isinstance(edit, AddAnnotation)}
    requested |= {LINE_SETTINGS for style in styles if style.line_width or style.line_shape or style.points}
    for name in requested & after.plot.unmatched_values.keys():
        raise InvalidRequestError(after.plot.unmatched_values[name])
    style, unmatched = after.definition.style, after.plot.unmatched_values
    stale_words = _list_words(before.plot) - _list_words(after.plot)
    dictated = {name for name in TEXT_FIELDS for requested_style in styles if getattr(requested_style, name)}
    changes: dict[str, Any] = {
        name: None for name in TEXT_FIELDS if name not in dictated and _mentions(getattr(style, name), stale_words)
    }
    changes["highlight"] = tuple(name for name in style.highlight if name not in unmatched)
    changes |= dict.fromkeys(LINE_SETTINGS.split(", ")) if LINE_SETTINGS in unmatched else {}
    changes["renames"] = tuple(pair for pair in style.renames if pair[0] not in unmatched)
    changes["colors"] = tuple(pair for pair in style.colors if pair[0] not in unmatched)
    changes |= {"mark_color": None} if style.highlight and not changes["highlight"] else {}
    is_restyled = after.plot.kind == before.plot.kind and any(
        getattr(before.definition, name) != getattr(after.definition, name) for name in ("style", "encoding")
    )
    is_reordered = definition.query.order_by != edited.query.order_by or any(isinstance(e, SetOrder) for e in edits)
    old_count = len(edited.overrides) - sum(edit.new_count for edit in edits if isinstance(edit, SetOverrides))
    overrides = carry_overrides(edited.overrides[:old_count], before.document, after.document, is_restyled=is_restyled)
    overrides = tuple(item for item in overrides if not (is_reordered and item["path"].endswith("/sort")))
    overrides += edited.overrides[old_count:]
    annotations = tuple(item for item in after.definition.annotations if item not in unmatched)
    revised = replace(after.definition, style=replace(style, **changes), annotations=annotations, overrides=overrides)
    return after if revised == after.definition else build_chart(revised, dataset)


def convert_kind(old: Plot, definition: ChartDefinition, dataset: Dataset) -> ChartDefinition:
    """Return `definition` with the query that its new kind needs to show what `old` shows."""
    name, query = definition.encoding.kind, definition.query
    assert name is not None
    table, is_same_query = get_source_table(query.source, dataset), query == old.definition.query
    bins = old.x and nodes.strip_labels(old.x.expression)
    if KINDS[name].grouping == "rows" and old.kind == "histogram" and bins and is_same_query:
        operand = bins.operand if isinstance(bins, nodes.Bins) else bins
        query = nodes.Query(query.source, query.dimensions[1:], (operand,), query.where)
        return replace(
            definition, query=query, encoding=replace(definition.encoding, x=None, color=None, horizontal=None)
        )
    if KINDS[old.kind].grouping == "rows" and name in ("bar", "line", "area"):
        return replace(definition, query=planning.group_measures(query, table))
    if name == "kpi" and is_same_query:
        return apply_edits(definition, [RemoveDimension(0)] * len(query.dimensions))
    is_time_series = any(infer_type(dimension, table).time_unit for dimension in query.dimensions[:1])
    if name in ("line", "area") and is_time_series and is_same_query:
        return replace(definition, query=replace(query, order_by=()))
    return definition


def _drop_unsuitable_settings(old: Plot, definition: ChartDefinition, dataset: Dataset) -> ChartDefinition:
    """Drop a reference value, and a format that would give a false unit, if they were set for another measure."""
    query, style, previous = definition.query, definition.style, old.definition
    if not query.measures:
        return definition
    table, measure, old_measure = get_source_table(query.source, dataset), query.measures[0], previous.query.measures[0]
    if measure == old_measure:
        return definition
    unit = infer_type(measure, table).unit
    if nodes.get_column_ids(measure) == nodes.get_column_ids(old_measure) and unit == old.value.unit:
        return definition
    annotations = tuple(
        item
        for item in definition.annotations
        if item not in previous.annotations
        or not (isinstance(item, ValueBand) or (isinstance(item, ReferenceLine) and not isinstance(item.value, str)))
    )
    specifier = style.number_format or ""
    names_unit = specifier in ("percent", "currency") or "%" in specifier or "$" in specifier
    bounds = [bound for c in map(table.column, nodes.get_column_ids(measure)) for bound in (c.low, c.high)]
    is_large = all(not isinstance(bound, int | float) for bound in bounds) or any(
        isinstance(bound, int | float) and abs(bound) >= 10 for bound in bounds
    )
    is_suitable = unit is not None and unit == old.value.unit if names_unit else is_large
    if not is_suitable and style.number_format == previous.style.number_format:
        style = replace(style, number_format=None)
    if (style.y_min, style.y_max) == (previous.style.y_min, previous.style.y_max):
        style = replace(style, y_min=0 if style.y_min == 0 else None, y_max=None)
    return replace(definition, style=style, annotations=annotations)


def mentions_chart(text: str, plot: Plot) -> bool:
    """Return whether `text` names a column, a value, an aggregate or a period of `plot`."""
    return _mentions(text, _list_words(plot))


def _list_words(plot: Plot) -> set[str]:
    """Return the names, values, aggregates and periods by which someone might describe `plot`."""
    query, table = plot.resolved.effective, plot.resolved.table
    words = [titles.describe_field(plot, output) for output in plot.resolved.fields if not encodings.is_date(output)]
    for node in nodes.walk_nodes(query):
        match node:
            case nodes.ColumnRef(column_id):
                words += [table.column(column_id).name, describe_column(table.column(column_id))]
            case nodes.Aggregate(name) | nodes.Window(name) | nodes.TimeBucket(_, name):
                words += _SYNONYMS.get(name, ())
            case nodes.InSet(operand, values):
                words += [format_value(value, operand, table) for value in values]
            case nodes.Comparison(_, _, nodes.Constant(value)):
                words.append(f"{value:g}" if isinstance(value, float) else str(value))
            case nodes.Limit(top=top, bottom=bottom):
                words += [f"{end} {count}" for end, count in (("top", top), ("bottom", bottom)) if count]
            case nodes.AbsolutePeriod(first, last):
                words += [word for bound in (first, last) if bound for word in titles.list_period_words(bound)]
    return {word.lower() for word in words if word}


def _mentions(text: str | None, words: set[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(word)}s?(?!\w)", text or "", re.IGNORECASE) for word in words)
