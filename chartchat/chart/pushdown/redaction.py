"""Keeps values that a chart does not draw out of its inlined data, and so out of HTML and JSON exports."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from chartchat.chart.pushdown import interaction, predicates, views
from chartchat.chart.pushdown.tables import Row
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects

_ROW_PRESERVING = frozenset({"calculate", "timeUnit", "bin", "window", "joinaggregate", "stack", "fold", "impute"})


def is_summarizing(view: Spec) -> bool:
    """Return whether the mark or the encoding of `view` aggregates its rows."""
    is_composite = views.get_mark_type(view) == "boxplot" or has_raw_error_mark(view)
    return is_composite or any("aggregate" in definition for _, definition in views.get_channels(view))


def has_raw_error_mark(view: Spec) -> bool:
    """Return whether `view` is an errorbar or errorband whose interval Vega-Lite computes from the rows."""
    has_bounds = view.get("encoding", {}).keys() & {"x2", "y2", "xError", "yError"}
    return views.get_mark_type(view) in ("errorbar", "errorband") and not has_bounds


def has_sort_field(view: Spec) -> bool:
    return any(_iter_sort_fields(view))


def is_row_preserving(step: Spec) -> bool:
    return not _ROW_PRESERVING.isdisjoint(step)


def get_drawn_fields(view: Spec) -> set[str] | None:
    """Return the fields that `view` or a descendant draws for every input row; None if none draws every row.

    Sort keys count, because `rank_sort_fields` hides their values.
    """
    steps = view.get("transform", [])
    if not all(map(is_row_preserving, steps)) or is_summarizing(view):
        return None
    inner = [get_drawn_fields(child) for child in views.get_children(view) if "data" not in child]
    if "mark" not in view and all(fields is None for fields in inner):
        return None
    own = views.collect_referenced_fields([view.get(key) for key in ("mark", "encoding", "facet")])
    own -= {field for field, is_rankable in _iter_sort_fields(view) if not is_rankable} - _get_encoded_fields(view)
    drawn = own.union(*filter(None, inner))
    for step in reversed(steps):
        if "fold" in step and step.get("as", ["key", "value"])[1] in drawn:
            drawn |= views.collect_referenced_fields(step)
    return drawn


def hoist_row_expressions(view: Spec, columns: Collection[str], spec: Spec) -> None:
    """Move each condition or mark expression of `view` that reads an undrawn member of `columns` into a transform.

    The data then holds the expression's result, and not the column.
    """
    if "mark" not in view or is_summarizing(view):
        return
    hidden = set(columns) - _get_encoded_fields(view)
    is_derived = views.collect_referenced_fields(view.get("encoding")) - set(columns) - _get_encoded_fields(view)
    for node in list(iter_objects([view["mark"], view.get("encoding")])):
        if {"axis", "legend", "header", "scale"}.intersection(node.path):
            continue
        for key in node.body.keys() & {"test", "expr"}:
            names = views.collect_referenced_fields({key: node.body[key]})
            if names & hidden and not names & is_derived and not interaction.is_dynamic({key: node.body[key]}, spec):
                steps = view.setdefault("transform", [])
                name = f"__{key}_{len(steps)}"
                text = predicates.predicate_to_expression(node.body[key])
                steps.append({"calculate": f"!!({text})" if key == "test" else text, "as": name})
                node.body[key] = f"datum.{name}"


def select_fields(rows: list[Row], reader: Any, extra_fields: Collection[str]) -> list[Row]:
    """Return `rows` with only `extra_fields` and the fields and nested keys that `reader`, a part of a spec, reads."""
    names = views.collect_referenced_fields(reader).union(extra_fields)
    if views.ANY_FIELD in names:
        return rows
    present = {name for row in rows for name in row}
    nested = {name for name in present & names if any(type(row.get(name)) is dict for row in rows)}
    if present <= names and not nested:
        return rows
    rows = [{name: cell for name, cell in row.items() if name in names} for row in rows]
    for name in nested:
        keys = views.find_nested_keys(name, json.dumps(reader))
        for row in (row for row in rows if isinstance(row.get(name), dict)):
            row[name] = {key: cell for key, cell in row[name].items() if key in keys}
    return rows


def rank_sort_fields(spec: Spec, datasets: dict[str, list[Row]]) -> None:
    """Replace the values of each field that `spec` only sorts by with their ranks, in `datasets` in place."""
    sorts = [sort for view in views.walk_views(spec) for sort in _iter_sort_fields(view)]
    if not sorts:
        return
    names = {name for name, _ in sorts} - {name for name, is_rankable in sorts if not is_rankable}
    other_fields = views.collect_referenced_fields(_remove_sorts(spec))
    computed = {node.body["as"] for node in iter_objects(_remove_sorts(spec)) if isinstance(node.body.get("as"), str)}
    for name in () if views.ANY_FIELD in other_fields else names - other_fields - computed:
        rows = [row for dataset in datasets.values() for row in dataset if row.get(name) is not None]
        values = {row[name] for row in rows}
        if all(isinstance(value, str) for value in values) or all(isinstance(value, int | float) for value in values):
            ranks = {value: rank for rank, value in enumerate(sorted(values), 1)}
            for row in rows:
                row[name] = ranks[row[name]]


def _iter_sort_fields(view: Spec) -> Iterator[tuple[str, bool]]:
    """Yield each field that a channel of `view` sorts by, and whether its ranks would give the same order."""
    for _, definition in views.get_field_channels(view):
        sort = definition.get("sort")
        if isinstance(sort, dict) and "field" in sort:
            yield views.get_field_name(sort), sort.get("op") in ("min", "max")


def _get_encoded_fields(view: Spec) -> set[str]:
    return {views.get_field_name(definition) for _, definition in views.get_field_channels(view)}


def _remove_sorts(value: Any) -> Any:
    """Return a copy of `value` without its datasets and the `sort` objects of its channels."""
    if isinstance(value, list):
        return [_remove_sorts(item) for item in value]
    if not isinstance(value, dict):
        return value
    skipped = ("datasets", "sort") if isinstance(value.get("sort"), dict) else ("datasets",)
    return {key: _remove_sorts(item) for key, item in value.items() if key not in skipped}
