"""Traversal and normalization of a Vega-Lite spec's views, channel definitions and field references."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from chartchat.chart.expression import unquote_string
from chartchat.chart.pushdown.predicates import unescape_field
from chartchat.chart.spec import Spec

type Channel = tuple[str, Spec]
FACETS = ("row", "column", "facet")
GUIDES = ("axis", "legend", "header")
EXPRESSION_KEYS = ("filter", "calculate", "test", "expr", "labelExpr", "and", "or", "not", "update", "signal")
COMPOSITE_MARKS = ("errorbar", "errorband", "boxplot")
ANY_FIELD = "*"

_COMPOSITIONS = ("layer", "hconcat", "vconcat", "concat")
_FIELD_KEYS = {
    "field", "fields", "groupby", "fold", "flatten", "density", "regression", "loess", "on", "quantile", "pivot",
    "impute", "key", "lookup", "stack", "extent", "argmax", "argmin",
}  # fmt: skip
_IGNORED_KEYS = ("usermeta", "datasets", "from")
STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_DATUM_ACCESS = re.compile(rf"""{STRING}|\b(datum)\b(?:\.datum\b)?(?:\s*\.\s*([\w$]+)|\s*\[\s*({STRING})\s*\])?""")


def get_children(view: Spec) -> list[Spec]:
    return [view["spec"]] if "spec" in view else [child for key in _COMPOSITIONS for child in view.get(key, [])]


def walk_views(view: Spec, *, same_data: bool = False) -> Iterator[Spec]:
    """Yield `view` and its descendants; with `same_data`, only those that inherit its data."""
    yield view
    for child in get_children(view):
        if not (same_data and "data" in child):
            yield from walk_views(child, same_data=same_data)


def get_mark_type(view: Spec) -> str:
    mark = view.get("mark", "")
    return str(mark["type"] if isinstance(mark, dict) else mark)


def get_channels(view: Spec) -> list[Channel]:
    """Return (channel, definition) for each field, count or datum definition of `view`, facets included."""
    facet = view.get("facet", {})
    mapping = view.get("encoding") or ({"facet": facet} if "field" in facet else facet)
    pairs = []
    for channel, definitions in mapping.items():
        for definition in definitions if isinstance(definitions, list) else [definitions or {}]:
            condition = definition.get("condition")
            pairs += [(channel, d) for d in (definition, condition) if isinstance(d, dict) and _is_data_definition(d)]
    return pairs


def get_field_channels(view: Spec) -> list[Channel]:
    return [(channel, definition) for channel, definition in get_channels(view) if "datum" not in definition]


def get_guide_key(channel: str) -> str:
    """Return the property that configures the guide of `channel`: header, axis or legend."""
    return "header" if channel in FACETS else "axis" if channel in ("x", "y") else "legend"


def get_field_name(definition: Spec) -> str:
    return unescape_field(definition.get("field", ""))


def infer_type(channel: str, definition: Spec, view: Spec) -> str:
    """Return the type that Vega-Lite infers for `definition`."""
    if "type" in definition:
        return str(definition["type"])
    if channel[-1] == "2" and (main := view["encoding"].get(channel[:-1])):
        return infer_type(channel[:-1], main, view)
    if channel in (*FACETS, "shape", "strokeDash", "order") or isinstance(definition.get("sort"), list):
        return "ordinal"
    scale = (definition.get("scale") or {}).get("type")
    if "timeUnit" in definition or scale in ("time", "utc") or isinstance(definition.get("datum"), dict):
        return "temporal"
    continuous = definition.get("bin") or "aggregate" in definition or scale not in (None, "ordinal", "band", "point")
    return "quantitative" if continuous else "nominal"


def is_temporal(channel: str, definition: Spec, view: Spec) -> bool:
    formats = [definition, *(definition.get(guide) or {} for guide in GUIDES)]
    timed = "timeUnit" in definition or any(container.get("formatType") == "time" for container in formats)
    return timed or infer_type(channel, definition, view) == "temporal"


def is_discrete(channel: str, definition: Spec, view: Spec) -> bool:
    return channel in FACETS or infer_type(channel, definition, view) in ("nominal", "ordinal")


def collect_referenced_fields(value: Any, key: str = "") -> set[str]:
    """Return the fields that `value`, a part of a spec, reads. They include `ANY_FIELD` if it reads whole rows."""
    if isinstance(value, str):
        if key in _FIELD_KEYS:
            return {unescape_field(value), re.split(r"(?<!\\)[.\[]", value)[0]}
        return _collect_expression_fields(value) if key in EXPRESSION_KEYS else set()
    if isinstance(value, list):
        return {name for item in value for name in collect_referenced_fields(item, key)}
    if not isinstance(value, dict):
        return set()
    names = {
        name for key, item in value.items() if key not in _IGNORED_KEYS for name in collect_referenced_fields(item, key)
    }
    if "pivot" in value:
        names |= collect_referenced_fields(value["value"], "field")
    return names | ({ANY_FIELD} if value.get("content") == "data" else set())


def find_nested_keys(name: str, spec_json: str) -> list[str]:
    """Return each `key` that `spec_json` reads as `name.key` or `name["key"]`."""
    access = rf"""(?<![\w$]){re.escape(name)}(?:\\?["']\])?(?:\.([\w$]+)|\[\\?["']([^"'\\]+))"""
    return sorted({dotted or indexed for dotted, indexed in re.findall(access, spec_json)})


def _collect_expression_fields(expression: str) -> set[str]:
    matches = (match for match in _DATUM_ACCESS.finditer(expression) if match[1])
    return {match[2] or (unquote_string(match[3]) if match[3] else ANY_FIELD) for match in matches}


def rename_field_references(value: Any, names: Mapping[str, str], key: str = "") -> Any:
    """Rename the fields that the expressions and predicates in `value` read, in place, by the mapping `names`."""

    def rename_match(match: re.Match[str]) -> str:
        name = match[2] or (match[3] and unquote_string(match[3]))
        return f"datum[{json.dumps(names[name])}]" if name in names else match[0]

    if isinstance(value, str):
        return _DATUM_ACCESS.sub(rename_match, value) if key in EXPRESSION_KEYS else value
    if isinstance(value, list):
        value[:] = [rename_field_references(item, names, key) for item in value]
    elif isinstance(value, dict):
        if key in EXPRESSION_KEYS and value.get("field") in names:
            value["field"] = names[value["field"]]
        value.update({inner: rename_field_references(item, names, inner) for inner, item in value.items()})
    return value


def get_params(spec: Spec) -> dict[str, Spec]:
    """Return the variable and selection parameters of every view in `spec`, by name."""
    return {param["name"]: param for view in walk_views(spec) for param in view.get("params", [])}


def normalize_spec(spec: Spec) -> Spec:
    """Return a copy of `spec` with repeats expanded and shared encodings merged into each layer."""
    return _normalize_view(_copy_json(spec), {})


def _copy_json(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _is_data_definition(definition: Spec) -> bool:
    return "field" in definition or "datum" in definition or definition.get("aggregate") == "count"


def _normalize_view(view: Spec, shared: Spec) -> Spec:
    if "repeat" in view:
        view = _expand_repeat(view)
    encoding = _merge_encodings(shared, view.pop("encoding", {}))
    if "mark" in view:
        usable = {
            name: definition
            for name, definition in encoding.items()
            if _is_complete_definition(definition) or name not in shared
        }
        return view | ({"encoding": usable} if usable else {})
    if "spec" in view:
        view["spec"] = _normalize_view(view["spec"], {})
    return view | {
        key: [_normalize_view(child, encoding) for child in view[key]] for key in _COMPOSITIONS if key in view
    }


def _is_complete_definition(definition: Any) -> bool:
    """Return false for a shared definition that holds only properties, such as a title, for layers that name
    a field.
    """
    return (
        not isinstance(definition, dict)
        or _is_data_definition(definition)
        or "value" in definition
        or "condition" in definition
    )


def _merge_encodings(shared: Spec, own: Spec) -> Spec:
    merged: Spec = _copy_json(shared)
    for channel, definition in own.items():
        inherited = merged.get(channel)
        if isinstance(inherited, dict) and isinstance(definition, dict):
            if _is_data_definition(definition):
                definition = inherited | definition
            elif isinstance(definition.get("condition"), dict) and _is_data_definition(definition["condition"]):
                definition = definition | {"condition": inherited | definition["condition"]}
        merged[channel] = definition
    return merged


def _expand_repeat(view: Spec) -> Spec:
    repeat, template = view.pop("repeat"), view.pop("spec")
    if isinstance(repeat, list):
        copies = [_instantiate_template(template, {"repeat": name}, f"child__{name}") for name in repeat]
    elif "row" in repeat or "column" in repeat:
        if "layer" in repeat:
            template = {"repeat": {"layer": repeat["layer"]}, "spec": template}
        rows, columns = (
            [{direction: name} for name in repeat.get(direction, [])] or [{}] for direction in ("row", "column")
        )
        cells = [row | column for row in rows for column in columns]
        copies = [
            _instantiate_template(
                template, cell, "child__" + "".join(f"{direction}_{cell[direction]}" for direction in cell)
            )
            for cell in cells
        ]
        view["columns"] = len(columns)
    else:
        return view | {
            "layer": [
                _instantiate_template(template, {"layer": name}, f"child__layer_{name}") for name in repeat["layer"]
            ]
        }
    return {"align": "all"} | view | {"concat": copies}


def _instantiate_template(template: Spec, names: dict[str, str], suffix: str) -> Spec:
    def substitute_fields(value: Any) -> Any:
        if isinstance(value, list):
            return [substitute_fields(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"repeat"} and value["repeat"] in names:
            return names[value["repeat"]]
        filled = {key: substitute_fields(item) for key, item in value.items()}
        return {"type": "nominal"} | filled if filled.get("datum") != value.get("datum") else filled

    view: Spec = substitute_fields(template)
    suffix = re.sub(r"\W", "_", suffix)
    for inner in list(walk_views(view))[1:]:
        if "name" in inner or "repeat" in view:
            inner["name"] = "_".join(filter(None, [suffix, inner.get("name")]))
    return view | {"name": "_".join(filter(None, [view.get("name"), suffix]))}
