"""Validation of each encoding: its fields exist, and its measures derive from the data."""

import re
from itertools import islice

from chartchat.chart.spec import Spec
from chartchat.chart.units import COMPOSITE_MARKS, Channel, Path, SpecNode, Unit, iter_objects, iter_units
from chartchat.chart.validation.errors import build_validation_error
from chartchat.chart.validation.fields import (
    COUNT_AGGREGATES,
    Field,
    FieldScope,
    parse_expression_at,
    split_field_reference,
)
from chartchat.chart.validation.provenance import Origin
from chartchat.chart.validation.transforms import build_hard_coded_error, trace_fields, validate_fill_value
from chartchat.data.dataset import Dataset

MAX_UNITS = 200
MAX_MARKERS = 2  # points placed by constants: one or two annotate, and more are a series

_POSITION_CHANNELS = ("x", "y", "x2", "y2", "theta", "theta2", "radius", "radius2", "latitude", "longitude")
_QUANTITY_CHANNELS = (*_POSITION_CHANNELS, "size", "color", "fill", "stroke", "text", "tooltip", "xError", "yError")
_ANNOTATION_MARKS = ("rule", "text", "rect", "tick")
_POINT_MARKS = ("point", "circle", "square")
# The names that Vega-Lite gives to what it computes for an encoding.
_DERIVED_FIELD_NAME = re.compile(r"__count(_start|_end)?|bin_.+|.+_(start|end|range|offset|sort_index)")


def validate_encodings(spec: Spec, dataset: Dataset) -> None:
    marks = list(islice(iter_units(spec), MAX_UNITS + 1))
    if not 0 < len(marks) <= MAX_UNITS:
        raise build_validation_error(
            (), f"a chart holds from 1 to {MAX_UNITS} layers and repeats. Add a mark, or split the chart."
        )
    for unit in marks:
        if unit.data is None:
            raise build_validation_error(
                unit.path, f'this mark has no data. Add "data": {{"name": "{dataset.get_table().name}"}}.'
            )
        _validate_unit(unit, trace_fields(unit, dataset))
    _validate_constants(marks)


def _validate_unit(unit: Unit, stages: list[FieldScope]) -> None:
    for channel, start in unit.facets:
        _validate_channel(unit, channel, stages[start])
    fields = stages[-1]
    for channel in unit.channels:
        _validate_channel(unit, channel, fields)
    for param in iter_objects(unit.body.get("params"), (*unit.path, "params")):
        if param.path[-1] == "select":
            for index, name in enumerate(param.body.get("fields", ())):
                fields.resolve_reference(name, (*param.path, "fields", index))
    for part in iter_objects(unit.style, (*unit.path, "mark")):
        if "expr" in part.body:
            _validate_expression_value(part, str(part.path[len(unit.path) + 1]), unit, fields)


def _validate_channel(unit: Unit, channel: Channel, fields: FieldScope) -> None:
    path, body = channel.path, channel.body
    if channel.field is not None and (channel.aggregate != "count" or channel.field != "*"):
        _validate_measure(unit, channel, fields.resolve_reference(channel.field, (*path, "field")))
    elif channel.aggregate not in (None, "count"):
        raise build_validation_error(path, f"{channel.aggregate} needs a 'field'. Add it.")
    if isinstance(body.get("aggregate"), dict):
        fields.resolve_reference(body["aggregate"][channel.aggregate], (*path, "aggregate", str(channel.aggregate)))
    sort = body.get("sort")
    if isinstance(sort, dict) and "field" in sort and (sort.get("op") != "count" or sort["field"] != "*"):
        fields.resolve_reference(sort["field"], (*path, "sort", "field"))
    if isinstance(palette := channel.scale.get("range"), dict) and "field" in palette:
        fields.resolve_reference(palette["field"], (*path, "scale", "range", "field"))
    validate_fill_value((body.get("impute") or {}).get("value"), (*path, "impute", "value"))
    for part in iter_objects({key: body[key] for key in ("condition", "value", "datum") if key in body}, path):
        _validate_condition(part, unit, fields)
        if "expr" in part.body:
            _validate_expression_value(part, channel.name, unit, fields)
    _validate_condition(channel, unit, fields)


def _validate_condition(part: SpecNode, unit: Unit, fields: FieldScope) -> None:
    if "test" in part.body:
        item_fields = _get_item_fields(unit, fields, part.body["test"], (*part.path, "test"))
        item_fields.validate_predicate(part.body["test"], (*part.path, "test"))


def _validate_expression_value(part: SpecNode, name: str, unit: Unit, fields: FieldScope) -> None:
    text, path = part.body["expr"], (*part.path, "expr")
    value = _get_item_fields(unit, fields, text, path).resolve_expression(text, path)
    if value.origin is Origin.HARD_CODED and name in (*_POSITION_CHANNELS, "text") and unit.mark != "text":
        raise build_hard_coded_error(value.expression_path)


def _get_item_fields(unit: Unit, fields: FieldScope, predicate: object, path: Path) -> FieldScope:
    """Return the fields of a scene item of `unit`: an aggregate encoding renames some and drops the rest."""
    if unit.mark in COMPOSITE_MARKS:
        return FieldScope(is_open=True)
    texts = [predicate] if isinstance(predicate, str) else []
    referenced = {node.field or "" for text in texts for node in parse_expression_at(text, path).walk()}
    derived = {name: Field() for name in referenced if _DERIVED_FIELD_NAME.fullmatch(name)}
    groups = []
    for channel in (*unit.field_channels, *(channel for channel, _ in unit.facets)):
        name = split_field_reference(str(channel.field))[0]
        if isinstance(channel.body.get("aggregate"), dict):
            derived[f"{channel.aggregate}_{channel.body['aggregate'][channel.aggregate]}"] = Field(nested=True)
        elif op := channel.aggregate:
            derived["__count" if op == "count" else f"{op}_{name}"] = fields.known.get(name, Field()).apply_aggregate(
                op
            )
        elif channel.body.get("timeUnit"):
            derived |= {used: Field() for used in referenced if used.endswith(f"_{name}")}
            groups += [] if isinstance(predicate, str) else [str(channel.field)]
        elif not channel.body.get("bin") or channel.body["bin"] == "binned":
            groups.append(str(channel.field))
    aggregated = any(channel.aggregate for channel in unit.channels)
    return fields.group_by(groups, derived) if aggregated else fields.add_fields(derived)


def _validate_measure(unit: Unit, channel: Channel, field: Field) -> None:
    if channel.aggregate in COUNT_AGGREGATES or channel.name not in _QUANTITY_CHANNELS:
        return
    primary_channel = unit.get_channel(channel.name.removesuffix("2")) or channel
    is_quantity = primary_channel.type == "quantitative" or channel.name == "text"
    if field.origin is Origin.HARD_CODED and is_quantity:
        raise build_hard_coded_error(field.expression_path)
    if (
        field.origin is Origin.CONSTANT
        and is_quantity
        and channel.name in _POSITION_CHANNELS
        and _is_read_as_data(unit, channel)
    ):
        raise build_hard_coded_error(field.expression_path)


def _is_read_as_data(unit: Unit, channel: Channel) -> bool:
    """Return whether a constant on `channel` would look like data, and not like a reference line or a baseline."""
    if unit.mark in _ANNOTATION_MARKS or channel.name.endswith("2") or unit.get_channel(f"{channel.name}2"):
        return False
    others = [
        other
        for other in unit.field_channels
        if other is not channel and other.name in _POSITION_CHANNELS and other.is_measure
    ]
    return not others and (unit.mark != "line" or bool(channel.aggregate))


def _validate_constants(marks: list[Unit]) -> None:
    """Reject a `datum` that stands in for data. Reference lines, bands, notes and MAX_MARKERS points are allowed."""
    datum_channels = [
        (unit, channel)
        for unit in marks
        for channel in unit.channels
        if channel.name in _POSITION_CHANNELS
        and "datum" in channel.body
        and channel.body["datum"]
        and channel.is_measure
    ]
    markers = {
        unit.path for unit, channel in datum_channels if unit.mark in _POINT_MARKS and _is_read_as_data(unit, channel)
    }
    has_data_layer = any(unit.field_channels for unit in marks)
    for unit, channel in datum_channels:
        is_marker = unit.mark in _POINT_MARKS and len(markers) <= MAX_MARKERS and len(markers) < len(marks)
        if not has_data_layer or (_is_read_as_data(unit, channel) and not is_marker):
            raise build_hard_coded_error((*channel.path, "datum"))
