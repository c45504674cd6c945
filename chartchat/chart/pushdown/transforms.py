"""Pushes a chain of Vega-Lite transforms down to SQL."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from chartchat.chart.pushdown import aggregates, bins, estimators, expressions, predicates, terms, time_units
from chartchat.chart.pushdown.predicates import unescape_field
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.terms import Term, UnsupportedError
from chartchat.chart.spec import Spec

_MAX_STEPS = 60
_MAX_INLINE_NODES = 40  # nodes; a longer formula gets a step of its own, so that no SQL repeats it
_GROUPING_TRANSFORMS = (
    "aggregate",
    "joinaggregate",
    "window",
    "regression",
    "density",
    "loess",
    "quantile",
    "pivot",
    "impute",
    "stack",
)
_OPTIONS = ("as", "field", "groupby", "sort", "frame", "from", "on", "key", "value", "method")


def push_transforms(relation: Relation, steps: Sequence[Spec]) -> tuple[Relation, list[Spec]]:
    """Return the relation after the longest prefix of `steps` that SQL can run, and the remaining steps."""
    for index, step in enumerate(steps):
        run = next((run for kind, run in _TRANSFORMS.items() if kind in step), None)
        try:
            if run is None or len(relation.steps) > _MAX_STEPS:
                raise UnsupportedError
            relation = run(relation, step)
        except UnsupportedError:
            return relation, list(steps[index:])
    return relation, []


def push_all_transforms(relation: Relation, steps: Sequence[Spec]) -> Relation:
    relation, rest = push_transforms(relation, steps)
    if rest:
        raise UnsupportedError
    return relation


def is_grouping_transform(step: Spec) -> bool:
    return any(kind in step for kind in _GROUPING_TRANSFORMS)


def get_transform_name(step: Spec) -> str:
    return next((key for key in step if key not in _OPTIONS), "transform")


def add_facet_grouping(step: Spec, panels: Sequence[str]) -> Spec:
    """Return `step` with the facet fields `panels` added to its `groupby`."""
    if not (panels and is_grouping_transform(step)):
        return step
    return step | {"groupby": list(dict.fromkeys([*panels, *step.get("groupby", [])]))}


def query_field_extent(relation: Relation, field: str) -> list[float]:
    """Return the minimum and maximum of the numeric `field`."""
    term = relation.get_term(field)
    if not term.is_number:
        raise UnsupportedError
    low, high = relation.query_extent(term.sql)
    if low is None:
        raise UnsupportedError
    return [low, high]


def _push_filter(relation: Relation, step: Spec) -> Relation:
    return relation.add_filter(
        expressions.compile_predicate(predicates.predicate_to_expression(step["filter"]), relation.__getitem__)
    )


def _push_calculate(relation: Relation, step: Spec) -> Relation:
    term = expressions.compile_value(step["calculate"], relation.__getitem__)
    relation = relation.with_fields({step["as"]: term})
    is_long = sum(1 for _ in term.sql.walk()) > _MAX_INLINE_NODES
    return relation.add_step(relation.fields, relation.position) if is_long else relation


def _push_time_unit(relation: Relation, step: Spec) -> Relation:
    unit, name = time_units.parse_time_unit(step["timeUnit"]), step["as"]
    start = time_units.compile_period_start(relation.get_term(step["field"]), unit)
    end = (
        {f"{name}_end": time_units.compile_period_end(start, unit)}
        if f"{name}_end" in relation.source.referenced_fields
        else {}
    )
    return relation.with_fields({name: start} | end)


def _push_bin(relation: Relation, step: Spec) -> Relation:
    options = step["bin"] if isinstance(step["bin"], dict) else {}
    value, extent = relation.get_term(step["field"]), options.get("extent")
    if not value.is_number or isinstance(extent, dict):
        raise UnsupportedError
    chosen = bins.compute_bins(options, *(extent or query_field_extent(relation, step["field"])))
    within_bins = step.get("covers", not extent) and "anchor" not in options
    names = [step["as"]] if isinstance(step["as"], str) else step["as"]
    names = [names[0], names[1] if len(names) > 1 else f"{names[0]}_end"]
    return relation.with_fields(
        dict(zip(names, bins.compile_bin_edges(value, chosen, within=within_bins), strict=True))
    )


def _push_fold(relation: Relation, step: Spec) -> Relation:
    names = [unescape_field(field) for field in step["fold"]]
    values = [relation[name] for name in names]
    if not values:
        raise UnsupportedError
    folded, index = relation.repeat_rows(len(names))
    tests = [terms.build_binary(exp.EQ, index, number) for number in range(len(names))]
    key = Term(terms.build_case(zip(tests, map(terms.build_literal, names), strict=True)), "text", "never", (index,))
    cell = terms.build_case(zip(tests, (value.sql for value in values), strict=True))
    key_name, value_name = step.get("as", ["key", "value"])
    added = {key_name: key, value_name: Term(cell, terms.get_common_type(values), terms.merge_null_kinds(values))}
    folded = folded.with_fields(added)
    return replace(folded, keys=None if folded.keys is None else folded.keys | {key_name})


_TRANSFORMS: dict[str, Callable[[Relation, Spec], Relation]] = {
    "filter": _push_filter,
    "calculate": _push_calculate,
    "timeUnit": _push_time_unit,
    "bin": _push_bin,
    "fold": _push_fold,
    "aggregate": aggregates.push_aggregate,
    "joinaggregate": aggregates.push_join_aggregate,
    "window": aggregates.push_window,
    "density": estimators.push_density,
    "regression": estimators.push_regression,
}
