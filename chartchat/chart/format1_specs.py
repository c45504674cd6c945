"""Converts a spec of store format 1, which holds its pattern's slots as `usermeta.recipe`, to one with a definition."""

import json
import re
import zlib
from collections.abc import Iterator
from copy import replace
from typing import Any

from jsonpointer import JsonPointer
from pydantic import ValidationError

from chartchat.chart import patterns, spec_edits
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, SetQuery, apply_edits
from chartchat.chart.format1_views import convert_growth_view
from chartchat.chart.patterns.layout import MAIN, disassemble_spec
from chartchat.chart.patterns.lowering.dimensions import split_dimension
from chartchat.chart.patterns.slots import PatternCall
from chartchat.chart.patterns.spec_reading import UnreadableError, read_channel, read_filter
from chartchat.chart.patterns.stored import keep_metadata
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.errors import ClarificationRequired, DataError, InvalidRequestError, QueryError
from chartchat.query import edits, nodes

_AGGREGATES = ("sum", "mean", "median", "min", "max", "distinct")
_SERIES_KINDS = ("bar", "line", "area")
_GENERATED_LAYERS = (
    "labels", "totals", "trend", "reference", "reference_label", "points", "line", "gap", "links", "total",
    "total_label", "number", "caption",
)  # fmt: skip
# What the patterns of format 1 wrote. Any other property came from a raw patch, and becomes an override.
_GENERATED_KEYS = {
    "": "layers title data transform facet columns width height resolve usermeta $schema",
    "title": "text subtitle",
    "mark": "type color point line fillOpacity size box thickness xOffset outerRadius innerRadius stroke limit x align "
    "fontSize fontWeight",
    "axis": "format labelExpr labelAngle labelOverlap labelSeparation labelFontSize tickCount tickMinStep values ticks "
    "title titleColor labelColor labelLimit labelFontWeight domain labels",
    "legend": "format labelExpr tickCount tickMinStep offset symbolFillColor title",
    "scale": "zero nice padding type constant domainMid domainMin range",
}


def convert_format1_spec(spec: Spec, dataset: Dataset) -> Spec:
    """Return the spec of a definition that draws the same numbers as `spec`.

    If there is none, as after a raw patch that no query expresses, `spec` is returned and is a custom chart.
    """
    metadata = spec.get("usermeta")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("recipe"), dict):
        return spec
    try:
        old = Chart(spec_edits.revert_repairs(spec), dataset)
        definition = _keep_patched_size(_read_definition(old), old)
        if definition.query.source != spec["data"]["name"]:  # a growth view, whose dates a refresh has not followed
            return keep_metadata(spec, patterns.build_chart(definition, dataset).spec)
        for candidate in (definition, nodes.transform_nodes(definition, _make_verbatim)):
            converted = keep_metadata(spec, patterns.build_chart(candidate, dataset).spec)
            if _have_same_numbers(old, Chart(converted, dataset)):
                return converted
    except UnreadableError, ValidationError, InvalidRequestError, DataError, QueryError, ClarificationRequired:
        pass
    return spec


def describe_fixed_dates(spec: Spec, dataset: Dataset) -> str | None:
    """Return a warning if `spec` reads a summary view of format 1 with dates in its SQL, which omits newer rows."""
    definition = patterns.read_definition(spec)
    source = definition.query.source if definition else spec.get("data", {}).get("name")
    view = next(
        (table for table in dataset.tables if table.name == source and table.name.startswith("summary_of_")), None
    )
    dates = re.findall(r"'(\d{4}-\d\d-\d\d)", view.sql or "") if view else []
    return (
        f"It covers only the fixed dates {min(dates)} to {max(dates)}. Ask for it again to include newer rows."
        if dates
        else None
    )


def _read_definition(old: Chart) -> ChartDefinition:
    spec, dataset, document = old.spec, old.dataset, disassemble_spec(old.spec)
    if document is None or any(
        name != MAIN and name.rstrip("_0123456789") not in _GENERATED_LAYERS for name in document["layers"]
    ):
        raise UnreadableError
    slots, table = dict(spec["usermeta"]["recipe"]), dataset.get_table(document["data"]["name"])
    title_checksum, _, *step_checksums = [*str(spec["usermeta"].get("checksums", "")).split(), "", ""]
    kind, mark = slots.pop("kind", "bar"), document["layers"][MAIN]["mark"]["type"]
    slots |= {"pattern": mark if kind in _SERIES_KINDS and mark in _SERIES_KINDS else kind, "table": table.name}
    slots |= {"theme": theme} if (theme := spec["usermeta"].get("theme")) else {}
    if _compute_checksum(spec.get("title")) != title_checksum:
        slots["title"] = old.title or None
    steps = document.get("transform", [])
    present = set(map(_compute_checksum, steps))
    row_filters = [rule for rule in slots.get("filters", ()) if not rule.get("aggregate")]
    removed = [rule for rule, checksum in zip(row_filters, step_checksums, strict=False) if checksum not in present]
    slots["filters"] = [rule for rule in slots.get("filters", ()) if rule not in removed]
    added = [read_filter(step.get("filter"), table) for step in steps if _compute_checksum(step) not in step_checksums]
    slots |= _read_choices(old, slots, table)
    is_plain = all("filter" in step for step in steps) and list(document["layers"]) == [MAIN]
    encoding = document["layers"][MAIN]["encoding"]
    measure = None
    if is_plain and slots["pattern"] in _SERIES_KINDS:
        measure, channel_slots = _read_channels(encoding, document.get("facet"), table)
        slots |= channel_slots
    known = PatternCall.model_fields.keys() & patterns.SLOTS[slots["pattern"]] | {"pattern"}
    call = PatternCall.model_validate({name: value for name, value in slots.items() if name in known})
    definition = patterns.lower_call(call, dataset)
    changes = [edits.ReplaceMeasure(measure)] if measure else []
    definition = apply_edits(definition, changes)
    where = (*definition.query.where, *(predicate for predicates in added for predicate in predicates))
    definition = apply_edits(definition, [SetQuery(replace(definition.query, where=where))])
    return replace(_inline_growth_view(definition, table, dataset), overrides=tuple(_list_overrides(document)))


def _keep_patched_size(definition: ChartDefinition, old: Chart) -> ChartDefinition:
    """Return `definition` with the width and height of `old`, where they are not those that it would get anyway."""
    built, view = patterns.build_chart(definition, old.dataset).document, old.spec.get("spec", old.spec)
    sizes = {side: view[side] for side in ("width", "height") if type(view.get(side)) is int}
    patched = {side: size for side, size in sizes.items() if size != built.get(side) and 50 <= size <= 4000}
    return replace(definition, style=replace(definition.style, **patched))


def _read_choices(old: Chart, slots: Spec, table: Table) -> Spec:
    """Return the aggregate, the time unit and the bin width that the pattern chose, since today's may differ."""
    choices: Spec = {}
    for body in (part.body for part in iter_objects(old.spec) if "filter" not in part.path and "sort" not in part.path):
        function, field = body.get("op", body.get("aggregate")), body.get("field")
        if field and field == slots.get("y") and function in _AGGREGATES and not slots.get("per"):
            choices.setdefault("aggregate", function)
        if field and field == slots.get("x") and "timeUnit" in body:
            dimension = read_channel({"field": field, "timeUnit": body["timeUnit"]}, table)
            choices.setdefault("time_unit", split_dimension(dimension)[1]["time_unit"])
        if field and field == slots.get("x") and body.get("bin") and "bin" not in choices:
            result = old.numbers().result
            index = next((i for i, name in enumerate(result.columns) if name.endswith(" from")), None)
            if index is not None and result.rows:
                choices["bin"] = float(f"{result.rows[0][index + 1] - result.rows[0][index]:.10g}")
    is_ambiguous = slots.get("also") or slots["pattern"] in ("box", "strip", "scatter", "bubble")
    return {
        name: value
        for name, value in choices.items()
        if name == "bin" or not (slots.get(name) or (name == "aggregate" and is_ambiguous))
    }


def _read_channels(encoding: Spec, facet: Spec | None, table: Table) -> tuple[nodes.Expression | None, Spec]:
    """Return the measure and the grouping slots of a plain chart, which raw patches may have swapped."""
    axes = sorted((encoding.get("x", {}), encoding.get("y", {})), key=lambda channel: "aggregate" in channel)
    if "aggregate" not in axes[1]:
        return None, {}
    slots: Spec = {}
    for name, channel in (("x", axes[0]), ("color", encoding.get("color", {})), ("facet", facet or {})):
        if "aggregate" not in channel:
            slots[name] = channel.get("field")
        if "timeUnit" in channel:
            unit = split_dimension(read_channel(channel, table))[1]["time_unit"]
            slots["time_unit" if name == "x" else "color_unit"] = unit
    return read_channel(axes[1], table), slots


def _inline_growth_view(definition: ChartDefinition, table: Table, dataset: Dataset) -> ChartDefinition:
    """Return `definition` over the table behind a growth view, so that it follows a refresh."""
    growth, query = convert_growth_view(table, dataset), definition.query
    if growth is None:
        return definition
    dimensions = dict(zip((column.id for column in table.columns), growth.dimensions, strict=False))
    if len(query.dimensions) != len(dimensions):
        return definition
    for old in query.dimensions:
        definition = nodes.substitute_node(definition, old, dimensions[nodes.get_column_ids(old)[0]])
    definition = nodes.substitute_node(definition, query.measures[0], growth.measures[0])
    inlined = replace(definition.query, source=growth.source, where=(*growth.where, *definition.query.where))
    style = replace(definition.style, number_format=None, title=None, subtitle=None, y_title=None)
    return replace(definition, query=inlined, style=style)


def _list_overrides(document: Spec) -> Iterator[Spec]:
    main = document["layers"][MAIN]
    containers: list[tuple[list[str], str, Any]] = [([], "", document), (["title"], "title", document.get("title"))]
    containers.append((["layers", MAIN, "mark"], "mark", main["mark"]))
    for name, channel in main["encoding"].items():
        for guide in ("axis", "legend", "scale") if isinstance(channel, dict) else ():
            containers.append((["layers", MAIN, "encoding", name, guide], guide, channel.get(guide)))
    recipe = document["usermeta"]["recipe"]
    is_simple = recipe.get("kind") in _SERIES_KINDS
    for path, role, container in containers:
        generated = set(_GENERATED_KEYS[role].split())
        generated -= (
            {"color"}
            if is_simple and not {"mark_color", "highlight", "colors", "color_by_meaning"} & recipe.keys()
            else set()
        )
        generated |= {"opacity", "strokeWidth", "grid"} if not is_simple else set()
        generated |= {"domain"} if path[-2:] not in (["x", "scale"], ["y", "scale"]) or not is_simple else set()
        for key, value in container.items() if isinstance(container, dict) else ():
            if key not in generated and not _is_generated_value(key, value):
                yield {"op": "add", "path": JsonPointer.from_parts([*path, key]).path, "value": value}


def _is_generated_value(key: str, value: Any) -> bool:
    """Return whether a pattern wrote `value`: the domain of periods or of shares, or the width of a dense line."""
    if key == "domain" and isinstance(value, list):
        return len(value) != 2 or value == [0, 1] or isinstance(value[0], dict)
    return (key, value) == ("strokeWidth", 1.5)


def _make_verbatim(node: Any) -> Any:
    return replace(node, verbatim=True) if isinstance(node, nodes.Aggregate) and node.function == "sum" else node


def _have_same_numbers(old: Chart, new: Chart) -> bool:
    """Return whether both charts plot the same first measure. Shares are now percents, and empty periods are zeros."""

    def list_numbers(chart: Chart, factor: int = 1) -> set[float]:
        table = chart.numbers()
        cells = (row[len(table.labels)] for row in table.result.rows) if table.measures else ()
        return {float(f"{cell * factor * (1 + 1e-11):.7g}") for cell in cells if isinstance(cell, int | float) and cell}

    before, after = list_numbers(old), list_numbers(new)
    assert new.definition is not None
    has_more_rows = new.definition.encoding.kind == "waterfall" or any(
        isinstance(node, nodes.Window | nodes.Limit) for node in nodes.walk_nodes(new.definition.query)
    )
    return any(numbers == after or (has_more_rows and numbers < after) for numbers in (before, list_numbers(old, 100)))


def _compute_checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()) & 0xFFFFFF:06x}"
