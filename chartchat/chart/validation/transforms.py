"""The fields that each Vega-Lite transform reads and produces."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from chartchat.chart.units import Path, SpecNode, Unit
from chartchat.chart.validation.errors import build_validation_error
from chartchat.chart.validation.fields import Field, FieldScope
from chartchat.chart.validation.provenance import Origin
from chartchat.chart.validation.sources import resolve_table
from chartchat.data.dataset import Dataset

RANK_OPERATIONS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")


def trace_fields(unit: Unit, dataset: Dataset) -> list[FieldScope]:
    """Return the field scope before each transform of `unit` and, last, the scope of its encoding."""
    table = resolve_table(unit.data, dataset) if unit.data else None
    stages = [FieldScope.from_table(table) if table else FieldScope()]
    for index, step in enumerate(unit.transforms):
        # Inside a facet, every aggregate also groups by the facet's fields.
        panels = [channel.field for channel, start in unit.facets if start <= index and isinstance(channel.field, str)]
        after = _trace_transform(step, stages[-1], dataset)
        stages.append(after.add_fields({name: stages[-1].known[name] for name in panels if name in stages[-1].known}))
    return stages


def _trace_transform(step: SpecNode, fields: FieldScope, dataset: Dataset) -> FieldScope:
    path, body = step.path, step.body
    for index, name in enumerate(body.get("groupby", ())):
        fields.resolve_reference(name, (*path, "groupby", index))
    for index, order in enumerate(body.get("sort", ())):
        fields.resolve_reference(order["field"], (*path, "sort", index, "field"))
    if "lookup" in body:
        return _trace_lookup(step, fields, dataset)
    kind = next((kind for kind in _TRANSFORMS if kind in body), None)
    return _TRANSFORMS[kind](step, fields) if kind else fields


def _resolve_field(step: SpecNode, fields: FieldScope, key: str) -> Field:
    return fields.resolve_reference(step.body[key], (*step.path, key))


def _resolve_fields(step: SpecNode, fields: FieldScope, key: str) -> list[Field]:
    return [fields.resolve_reference(name, (*step.path, key, index)) for index, name in enumerate(step.body[key])]


def _get_output_names(step: SpecNode, *defaults: str) -> list[str]:
    declared = step.body.get("as", [])
    return [*declared, *defaults[len(declared) :]]


def _trace_filter(step: SpecNode, fields: FieldScope) -> FieldScope:
    fields.validate_predicate(step.body["filter"], (*step.path, "filter"))
    return fields


def _trace_calculate(step: SpecNode, fields: FieldScope) -> FieldScope:
    return fields.add_fields(
        {step.body["as"]: fields.resolve_expression(step.body["calculate"], (*step.path, "calculate"))}
    )


def _trace_summary_fields(step: SpecNode, fields: FieldScope, key: str) -> dict[str, Field]:
    derived = {}
    for index, entry in enumerate(step.body[key]):
        path, op = (*step.path, key, index), entry["op"]
        if "field" not in entry and op not in ("count", *RANK_OPERATIONS):
            raise build_validation_error(path, f"{op} needs a 'field'. Add it.")
        is_count = op in RANK_OPERATIONS or (op == "count" and entry.get("field", "*") == "*")
        source = Field() if is_count else fields.resolve_reference(entry["field"], (*path, "field"))
        # A rolling mean of totals still adds up across series, as they do.
        smooths_totals = key != "aggregate" and op in ("mean", "average") and source.op in ("sum", "count")
        derived[entry["as"]] = Field(op=op) if is_count else source if smooths_totals else source.apply_aggregate(op)
    return derived


def _trace_aggregate(step: SpecNode, fields: FieldScope) -> FieldScope:
    return fields.group_by(step.body.get("groupby", []), _trace_summary_fields(step, fields, "aggregate"))


def _trace_bin(step: SpecNode, fields: FieldScope) -> FieldScope:
    edge, names = replace(_resolve_field(step, fields, "field"), op="bin"), step.body["as"]
    return fields.add_fields(dict.fromkeys([names, f"{names}_end"] if isinstance(names, str) else names, edge))


def _trace_time_unit(step: SpecNode, fields: FieldScope) -> FieldScope:
    period = Field(column=_resolve_field(step, fields, "field").column, op="timeUnit")
    return fields.add_fields(dict.fromkeys([step.body["as"], f"{step.body['as']}_end"], period))


def _trace_stack(step: SpecNode, fields: FieldScope) -> FieldScope:
    edge, names = replace(_resolve_field(step, fields, "stack"), column=None, op=None), step.body["as"]
    names = [names] if isinstance(names, str) else names
    return fields.add_fields(dict.fromkeys(names if len(names) > 1 else [*names, f"{names[0]}_end"], edge))


def _trace_fold(step: SpecNode, fields: FieldScope) -> FieldScope:
    folded = _resolve_fields(step, fields, "fold")
    key, value = _get_output_names(step, "key", "value")[:2]
    hard_coded = next((field for field in folded if field.origin in (Origin.HARD_CODED, Origin.CONSTANT)), None)
    ops = {field.op for field in folded}
    merged = (
        Field(Origin.HARD_CODED, expression_path=hard_coded.expression_path)
        if hard_coded
        else Field(op=ops.pop() if len(ops) == 1 else None)
    )
    return fields.add_fields({key: Field(Origin.LABEL), value: merged})


def _trace_flatten(step: SpecNode, fields: FieldScope) -> FieldScope:
    lists = _resolve_fields(step, fields, "flatten")
    items = [replace(field, origin=Origin.HARD_CODED) if field.origin is Origin.CONSTANT else field for field in lists]
    return fields.add_fields(dict(zip(_get_output_names(step, *step.body["flatten"]), items, strict=False)))


def _trace_pivot(step: SpecNode, fields: FieldScope) -> FieldScope:
    column, cell = _resolve_field(step, fields, "pivot").column, _resolve_field(step, fields, "value")
    cell = cell.apply_aggregate(step.body.get("op", "sum"))
    if cell.origin is not Origin.DATA:
        raise build_hard_coded_error(cell.expression_path or step.path)
    has_known_values = (
        column is not None and column.type in ("text", "integer") and len(column.values) >= column.distinct
    )
    names = (
        [str(value) for value in column.values] + ["null"] * bool(column.missing) if column and has_known_values else []
    )
    return replace(
        fields.group_by(step.body.get("groupby", []), dict.fromkeys(names, cell)), is_open=not has_known_values
    )


def _trace_impute(step: SpecNode, fields: FieldScope) -> FieldScope:
    _resolve_field(step, fields, "impute")
    _resolve_field(step, fields, "key")
    validate_fill_value(step.body.get("value"), (*step.path, "value"))
    return fields


def _trace_estimator(step: SpecNode, fields: FieldScope, key: str, *defaults: str) -> FieldScope:
    """Return the scope after a density, quantile, regression or loess transform."""
    sources = [_resolve_field(step, fields, name) for name in (key, "on") if name in step.body]
    fitted = next((field for field in sources if field.origin is Origin.HARD_CODED), Field())
    names = ["coef", "rSquared", "keys"] if step.body.get("params") else _get_output_names(step, *defaults)
    return fields.group_by(step.body.get("groupby", []), dict.fromkeys(names, replace(fitted, nested=True)))


def _trace_extent(step: SpecNode, fields: FieldScope) -> FieldScope:
    _resolve_field(step, fields, "extent")
    return fields


def _trace_lookup(step: SpecNode, fields: FieldScope, dataset: Dataset) -> FieldScope:
    _resolve_field(step, fields, "lookup")
    validate_fill_value(step.body.get("default"), (*step.path, "default"))
    source = SpecNode((*step.path, "from"), step.body["from"])
    names = step.body.get("as", [source.body["param"]] if "param" in source.body else [])
    names = [names] if isinstance(names, str) else names
    table = (
        resolve_table(SpecNode((*source.path, "data"), source.body["data"]), dataset) if "data" in source.body else None
    )
    other = FieldScope.from_table(table) if table else FieldScope(is_open="param" in source.body)
    _resolve_field(source, other, "key")
    if "fields" not in source.body:
        return fields.add_fields(dict.fromkeys(names, Field(nested=True)))
    names = names if "as" in step.body else source.body["fields"]
    return fields.add_fields(dict(zip(names, _resolve_fields(source, other, "fields"), strict=False)))


def validate_fill_value(value: Any, path: Path) -> None:
    """Reject a `value` for missing data other than null, zero or text without digits."""
    if value and not (isinstance(value, str) and not any(map(str.isdigit, value))):
        raise build_validation_error(
            path, f"this would draw {value!r} where the data has nothing. Use 0 or null, or leave the gap."
        )


def build_hard_coded_error(path: Path) -> Exception:
    return build_validation_error(
        path,
        "these numbers are typed in, and a chart plots only what comes from the data. Compute them from a column or "
        'a row count (a test may give 1 or 0). For a reference line, give a rule mark {"datum": 100}.',
    )


# `density` comes before `extent`, which is also one of its options.
_TRANSFORMS: dict[str, Callable[[SpecNode, FieldScope], FieldScope]] = {
    "filter": _trace_filter,
    "calculate": _trace_calculate,
    "aggregate": _trace_aggregate,
    "joinaggregate": lambda step, fields: fields.add_fields(_trace_summary_fields(step, fields, "joinaggregate")),
    "window": lambda step, fields: fields.add_fields(_trace_summary_fields(step, fields, "window")),
    "bin": _trace_bin,
    "timeUnit": _trace_time_unit,
    "stack": _trace_stack,
    "fold": _trace_fold,
    "flatten": _trace_flatten,
    "pivot": _trace_pivot,
    "impute": _trace_impute,
    "density": lambda step, fields: _trace_estimator(step, fields, "density", "value", "density"),
    "quantile": lambda step, fields: _trace_estimator(step, fields, "quantile", "prob", "value"),
    "regression": lambda step, fields: _trace_estimator(
        step, fields, "regression", step.body["on"], step.body["regression"]
    ),
    "loess": lambda step, fields: _trace_estimator(step, fields, "loess", step.body["on"], step.body["loess"]),
    "extent": _trace_extent,
}
