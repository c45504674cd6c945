"""Transforms whose result depends on a selection, an input widget or the layout, and so can change in a browser."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from chartchat.chart.expression import parse_expression
from chartchat.chart.pushdown import views
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects

_LAYOUT_FUNCTIONS = frozenset({"scale", "invert", "bandwidth", "domain", "range", "data", "indata", "copy"})
_CONSTANTS = frozenset({
    "datum", "NaN", "E", "LN2", "LN10", "LOG2E", "LOG10E", "MAX_VALUE", "MIN_VALUE", "PI", "SQRT1_2", "SQRT2",
})  # fmt: skip


def split_static_steps(steps: Sequence[Spec], spec: Spec) -> tuple[list[Spec], list[Spec]]:
    """Return the longest static prefix of `steps`, and the rest. Static filters move ahead of adjacent dynamic ones."""
    static: list[Spec] = []
    deferred: list[Spec] = []
    for index, step in enumerate(steps):
        if "filter" in step:
            (deferred if is_dynamic(step, spec) else static).append(step)
        elif deferred or is_dynamic(step, spec):
            return static, [*deferred, *steps[index:]]
        else:
            static.append(step)
    return static, deferred


def is_dynamic(value: Spec, spec: Spec) -> bool:
    """Return whether `value`, a part of `spec`, reads anything but its row and constant parameters."""
    if any("param" in node.body for node in iter_objects(value)):
        return not ("extent" in value and "param" in value)  # an extent transform defines its param
    params = views.get_params(spec)
    constants = _CONSTANTS | {name for name, param in params.items() if param.keys() <= {"name", "value"}}
    steps = (step for view in views.walk_views(spec) for step in view.get("transform", []))
    constants |= {step["param"] for step in steps if "param" in step}
    return any(
        (node.kind == "name" and node.value not in constants)
        or (node.kind == "call" and node.value in _LAYOUT_FUNCTIONS)
        for text in _iter_expressions(value)
        for node in parse_expression(text).walk()
    )


def get_selection_fields(spec: Spec) -> dict[str, list[str]]:
    """Return, for each selection in `spec`, the fields that it tests. A selection of row ids has none."""
    fields = {}
    for view in views.walk_views(spec):
        for param in (param for param in view.get("params", []) if "select" in param):
            options = _get_selection_options(param)
            channels = options.get(
                "encodings", ("x", "y") * (options["type"] == "interval" and "fields" not in options)
            )
            encoded = [name for channel in channels for name in _get_encoded_fields(view, channel)]
            fields[param["name"]] = list(dict.fromkeys([*options.get("fields", []), *encoded]))
    return fields


def get_lookup_fields(spec: Spec, name: str) -> set[str]:
    """Return the fields that lookup transforms in `spec` read from the rows that the selection `name` holds."""
    steps = (step for view in views.walk_views(spec) for step in view.get("transform", []))
    fields: set[str] = set()
    for step in (step for step in steps if step.get("from", {}).get("param") == name):
        fields |= views.collect_referenced_fields(step["from"])
        fields.update(views.find_nested_keys(str(step.get("as", name)), json.dumps(spec)))
    return fields


def get_param_names(view: Spec) -> set[str]:
    """Return the parameters that `view` or a descendant defines, or reads in a predicate or a lookup."""
    return {node.body["param"] for node in iter_objects(view) if "param" in node.body} | set(views.get_params(view))


def get_filter_keys(steps: Sequence[Spec], spec: Spec) -> list[str] | None:
    """Return the fields that the filters `steps` test; None if a step is no filter, or selects by row id."""
    selections = get_selection_fields(spec)
    used = get_param_names({"transform": list(steps)})
    names = views.collect_referenced_fields(list(steps))
    if any("filter" not in step for step in steps) or views.ANY_FIELD in names or [] in map(selections.get, used):
        return None
    return sorted(names.union(*(selections.get(name, ()) for name in used)))


def freeze_steps(steps: Sequence[Spec], spec: Spec) -> list[Spec]:
    """Return `steps` with each selection replaced by its initial state."""
    frozen = []
    for step in steps:
        if "filter" in step:
            frozen.append({"filter": _freeze_predicate(step["filter"], spec)})
        elif "bin" in step:
            frozen.append(step | {"bin": freeze_bin(step["bin"])})
        elif "param" not in step.get("from", {}):
            frozen.append(step)
    return frozen


def freeze_bin(options: Any) -> Any:
    """Return the `bin` property `options` without an extent that follows a selection."""
    if isinstance(options, dict) and isinstance(options.get("extent"), dict):
        return {key: value for key, value in options.items() if key != "extent"} or True
    return options


def _freeze_predicate(predicate: Any, spec: Spec) -> Any:
    if isinstance(predicate, str) or "field" in predicate:
        return predicate
    if "not" in predicate:
        return {"not": _freeze_predicate(predicate["not"], spec)}
    if "param" not in predicate:
        return {key: [_freeze_predicate(inner, spec) for inner in operands] for key, operands in predicate.items()}
    name = predicate["param"]
    param = views.get_params(spec)[name]
    if "select" not in param:
        return f"!!{name}"
    if not param.get("value"):
        return "true" if predicate.get("empty", True) else "false"
    owner = next(view for view in views.walk_views(spec) if param in view.get("params", []))
    test = "range" if _get_selection_options(param)["type"] == "interval" else "equal"
    alternatives = []
    for selected in param["value"] if isinstance(param["value"], list) else [param["value"]]:
        values = selected if isinstance(selected, dict) else dict.fromkeys(get_selection_fields(spec)[name], selected)
        tests = [{"field": next(_get_encoded_fields(owner, key), key), test: value} for key, value in values.items()]
        alternatives.append({"and": tests})
    return {"or": alternatives}


def _get_selection_options(param: Spec) -> Spec:
    return param["select"] if isinstance(param["select"], dict) else {"type": param["select"]}


def _get_encoded_fields(view: Spec, channel: str) -> Iterator[str]:
    for unit in views.walk_views(view):
        for name, definition in views.get_field_channels(unit):
            if name == channel and "aggregate" not in definition:
                yield views.get_field_name(definition)


def _iter_expressions(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, str) and key in views.EXPRESSION_KEYS:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _iter_expressions(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _iter_expressions(item, name)
