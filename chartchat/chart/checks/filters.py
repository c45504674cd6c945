"""Checks of filters and conditions against the values in the data."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chartchat.chart import expression
from chartchat.chart.checks.context import CheckContext, Diagnostic, Layer, get_bodies
from chartchat.chart.spec_edits import SetProperty
from chartchat.chart.units import Path, get_at_path, iter_objects
from chartchat.chart.validation.fields import Field, FieldScope
from chartchat.data.table import Column
from chartchat.errors import format_suggestion

MAX_VALUE_LOOKUPS = 20  # looked up in a column whose profile does not list them all


@dataclass(frozen=True)
class ValueReference:
    """A value that a predicate compares `field` with. `path` locates the value or its enclosing expression."""

    field: str
    value: object
    path: Path


def check_unknown_values(context: CheckContext) -> Iterator[Diagnostic]:
    for layer, column, reference in _iter_text_references(context):
        value = str(reference.value)
        if value in column.values:
            continue
        spellings = _find_spelling_variants(context, layer, column, value)
        if value in spellings:
            continue
        known = [str(cell) for cell in context.chart.drawing.dataset.get_distinct_values(layer.table, column)]
        message = f"{column.name} has no value {value!r}. {format_suggestion(value, spellings or known)}"
        edits = _build_spelling_edits(context, reference, spellings[0]) if len(spellings) == 1 else []
        yield Diagnostic(
            message, False, edits, f"Read {value!r} as {spellings[0]!r} in {column.name}." if edits else ""
        )


def _iter_text_references(context: CheckContext) -> Iterator[tuple[Layer, Column, ValueReference]]:
    for layer in context.layers:
        for predicate, path, fields in _iter_predicates(layer):
            for count, reference in enumerate(iter_value_references(predicate, path)):
                field = fields.known.get(reference.field)
                column = field.column if field and not field.op else None
                is_text = column and column.type == "text" and isinstance(reference.value, str) and reference.value
                if (
                    column
                    and is_text
                    and column in layer.table.columns
                    and (_has_all_values_profiled(column) or count < MAX_VALUE_LOOKUPS)
                ):
                    yield layer, column, reference


def _iter_predicates(layer: Layer) -> Iterator[tuple[Any, Path, FieldScope]]:
    for step, fields in zip(layer.unit.transforms, layer.stages, strict=False):
        for key in ("filter", "calculate"):
            if key in step.body:
                yield step.body[key], (*step.path, key), fields
    for channel in layer.unit.channels:
        for part in iter_objects(channel.body.get("condition"), (*channel.path, "condition")):
            if "test" in part.body:
                yield part.body["test"], (*part.path, "test"), layer.stages[-1]


def _has_all_values_profiled(column: Column) -> bool:
    return len(column.values) >= column.distinct


def _find_spelling_variants(context: CheckContext, layer: Layer, column: Column, value: str) -> list[str]:
    """Return the values of `column` that equal `value`, ignoring case and surrounding whitespace."""
    if _has_all_values_profiled(column):
        return [str(cell) for cell in column.values if str(cell).strip().casefold() == value.strip().casefold()]
    matches = context.chart.drawing.dataset.find_values(layer.table, {value, value.strip()})
    return [cell for matched_column, cell in matches if matched_column.id == column.id]


def _build_spelling_edits(context: CheckContext, reference: ValueReference, spelling: str) -> list[SetProperty]:
    try:
        text = get_at_path(context.spec, reference.path)
    except LookupError:
        return []  # the condition is inherited from an outer layer
    if text == reference.value:
        return [SetProperty(reference.path, spelling)]
    literals = [literal for literal in (f"'{reference.value}'", f'"{reference.value}"') if text.count(literal) == 1]
    return (
        [SetProperty(reference.path, text.replace(literals[0], json.dumps(spelling, ensure_ascii=False)))]
        if literals
        else []
    )


def iter_value_references(predicate: Any, path: Path) -> Iterator[ValueReference]:
    if isinstance(predicate, str):
        for node in expression.parse_expression(predicate).walk():
            if node.value in ("==", "===", "!=", "!==", "indexof") and len(node.children) == 2:
                yield from _iter_compared_values(node, path)
    elif "field" in predicate:
        if "equal" in predicate:
            yield ValueReference(predicate["field"], predicate["equal"], (*path, "equal"))
        for index, value in enumerate(predicate.get("oneOf", ())):
            yield ValueReference(predicate["field"], value, (*path, "oneOf", index))
    elif "not" in predicate:
        yield from iter_value_references(predicate["not"], (*path, "not"))
    else:
        for key in ("and", "or"):
            for index, inner in enumerate(predicate.get(key, ())):
                yield from iter_value_references(inner, (*path, key, index))


def _iter_compared_values(node: expression.Node, path: Path) -> Iterator[ValueReference]:
    left, right = node.children
    if node.kind == "call":
        pairs = [(right, item) for item in left.children] if left.kind == "array" else []
    else:
        pairs = [(left, right), (right, left)]
    for field, other in pairs:
        if field.field is not None and other.kind == "literal":
            yield ValueReference(field.field, other.value, path)


def check_empty_filters(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if (
        layer is None
        or not any("filter" in step.body for step in layer.unit.transforms)
        or context.get_drawn_items(layer)
    ):
        return
    steps = layer.unit.transforms
    for index, step in enumerate(steps):
        if "filter" in step.body and not context.query_count(layer, get_bodies(steps[: index + 1])):
            filtered_fields = _get_filtered_fields(step.body["filter"], layer.stages[index])
            field_names = ", ".join(
                dict.fromkeys(
                    f"{field.op} of {column.name}" if field.op else column.name for field, column in filtered_fields
                )
            )
            qualifier = " that the earlier filters keep" if any("filter" in part.body for part in steps[:index]) else ""
            hints = [diagnostic.message for diagnostic in check_unknown_values(context)]
            hints = hints or [_describe_column_values(column) for field, column in filtered_fields if not field.op]
            summary = f"No row{qualifier} matches the filter{f' on {field_names}' * bool(field_names)}."
            yield Diagnostic(" ".join([summary, *hints[:3]]), fatal=True)
            return


def _get_filtered_fields(predicate: Any, fields: FieldScope) -> list[tuple[Field, Column]]:
    """Return the fields that `predicate` reads, each with its source column."""
    texts = [predicate] if isinstance(predicate, str) else []
    names = [node.field for text in texts for node in expression.parse_expression(text).walk()]
    names += [part.body.get("field") for part in iter_objects(predicate)]
    referenced_fields = [fields.known[name] for name in dict.fromkeys(names) if name in fields.known]
    return [(field, field.column) for field in referenced_fields if field.column]


def _describe_column_values(column: Column) -> str:
    if column.type == "text" or column.low is None:
        return f"{column.name} has {', '.join(map(repr, column.values[:8]))}{', …' if column.distinct > 8 else '.'}"
    return f"{column.name} runs from {column.low} to {column.high}."
