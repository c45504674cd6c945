"""Validation against the Vega-Lite JSON Schema, with each failure reduced to one cause."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft7Validator, ValidationError, validators

from chartchat.chart import schema
from chartchat.chart.validation.errors import build_validation_error
from chartchat.errors import InvalidRequestError, find_close_matches, format_suggestion

type Subschema = dict[str, Any]

_TYPE_DESCRIPTIONS = {
    "object": "an object",
    "array": "a list",
    "string": "text",
    "number": "a number",
    "boolean": "true or false",
}


def validate_schema(spec: object) -> None:
    root = {"$ref": schema.load_schema()["$ref"]}
    if not _is_valid(spec, root):
        raise _build_error(spec, [root], "")


def _is_valid(value: object, subschema: Subschema) -> bool:
    """Return whether `value` matches `subschema`. Alternatives with the wrong type or keys are skipped, for speed."""
    if "$ref" in subschema:
        return _is_valid_for_reference(json.dumps(value), subschema["$ref"])
    return any(
        _is_candidate(value, alternative) and _build_validator().evolve(schema=alternative).is_valid(value)
        for alternative in _iter_alternatives(subschema)
    )


@lru_cache(8192)
def _is_valid_for_reference(text: str, reference: str) -> bool:
    """Return whether the JSON `text` matches the definition `reference`. Cached: a patch changes few subtrees."""
    return _is_valid(json.loads(text), _get_definition(reference))


def _is_candidate(value: object, alternative: Subschema) -> bool:
    if not isinstance(value, dict):
        return _has_type(value, alternative)
    return (
        _has_type(value, alternative)
        and not _find_unknown_keys(value, alternative)
        and not _find_missing_keys(value, alternative)
    )


@cache
def _build_validator() -> Any:
    def build_keyword_validator(name: str) -> Any:
        def validate_keyword(
            _validator: object, argument: object, value: object, _subschema: Subschema
        ) -> Iterator[ValidationError]:
            if not _is_valid(value, {name: argument}):
                yield ValidationError("fits no form")

        return validate_keyword

    return validators.extend(Draft7Validator, {name: build_keyword_validator(name) for name in ("$ref", "anyOf")})({})  # type: ignore[no-untyped-call]


def _get_definition(reference: str) -> Subschema:
    return schema.load_schema()["definitions"][reference.removeprefix("#/definitions/")]  # type: ignore[no-any-return]


def _iter_alternatives(subschema: Subschema) -> Iterator[Subschema]:
    """Yield the alternatives of `subschema`, with `$ref` and `anyOf` flattened."""
    if "$ref" in subschema:
        yield from _iter_alternatives(_get_definition(subschema["$ref"]))
    elif "anyOf" in subschema:
        bounds = {key: subschema[key] for key in ("minimum", "maximum") if key in subschema}
        for branch in subschema["anyOf"]:
            yield from (alternative | bounds if bounds else alternative for alternative in _iter_alternatives(branch))
    else:
        yield subschema


def _get_types(alternative: Subschema) -> list[str]:
    declared = alternative.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def _has_type(value: object, alternative: Subschema) -> bool:
    return "type" not in alternative or any(_build_validator().is_type(value, name) for name in _get_types(alternative))


def _find_unknown_keys(value: dict[str, Any], alternative: Subschema) -> list[str]:
    closed = alternative.get("additionalProperties") is False
    return [key for key in value if key not in alternative.get("properties", ())] if closed else []


def _find_missing_keys(value: dict[str, Any], alternative: Subschema) -> list[str]:
    return [key for key in alternative.get("required", ()) if key not in value]


def _build_error(value: Any, subschemas: list[Subschema], path: str) -> InvalidRequestError:
    """Return the error for a `value` that matches none of `subschemas`, descending into the closest alternatives."""
    alternatives = [alternative for subschema in subschemas for alternative in _iter_alternatives(subschema)]
    typed = [alternative for alternative in alternatives if _has_type(value, alternative)]
    if typed and isinstance(value, dict):
        return _build_object_error(value, typed, path)
    if typed and isinstance(value, list):
        subschemas = [alternative["items"] for alternative in typed if isinstance(alternative.get("items"), dict)]
        for index, item in enumerate(value):
            if subschemas and not any(_is_valid(item, subschema) for subschema in subschemas):
                return _build_error(item, subschemas, f"{path}/{index}")
    value_text = json.dumps(value, ensure_ascii=False)[:60]
    choices = list(dict.fromkeys(choice for alternative in alternatives for choice in _get_string_choices(alternative)))
    if choices and isinstance(value, str):
        prefixes = [choice for choice in choices if len(choice) > 2 and value.lower().startswith(choice)]
        number = (
            " A number also fits." if any("number" in _get_types(alternative) for alternative in alternatives) else ""
        )
        return build_validation_error(
            path,
            f"{value_text} is not allowed. {format_suggestion(max(prefixes, key=len, default=value), choices)}{number}",
        )
    if typed and (error := next(_build_validator().evolve(schema=typed[0]).iter_errors(value), None)):
        return build_validation_error(path, f"{value_text} is not allowed: {error.message[-120:]}.")
    kinds = dict.fromkeys(
        _TYPE_DESCRIPTIONS.get(name, name)
        for alternative in alternatives
        if not _get_string_choices(alternative)
        for name in _get_types(alternative)
    )
    return build_validation_error(
        path, f"{value_text} is not allowed. Give {' or '.join([*map(repr, choices[:12]), *kinds])}."
    )


def _get_string_choices(alternative: Subschema) -> list[str]:
    return [choice for choice in alternative.get("enum", [alternative.get("const")]) if isinstance(choice, str)]


def _build_object_error(value: dict[str, Any], alternatives: list[Subschema], path: str) -> InvalidRequestError:
    distances = [_compute_distance(value, alternative) for alternative in alternatives]
    closest = [
        alternative for alternative, distance in zip(alternatives, distances, strict=True) if distance == min(distances)
    ]
    if unknown := _find_unknown_keys(value, closest[0]):
        key = unknown[0]
        if any(key in alternative.get("properties", ()) for alternative in alternatives):
            conflicting_keys = [
                k
                for k in value
                if k not in unknown
                and not any({k, key} <= _get_property_names(alternative) for alternative in alternatives)
            ]
            beside = (
                f"beside {', '.join(map(repr, conflicting_keys))}" if conflicting_keys else "on this kind of object"
            )
            return build_validation_error(f"{path}/{key}", f"{key!r} is not allowed {beside}. Remove it, or move it.")
        return build_validation_error(
            f"{path}/{key}", f"there is no property {key!r} here. {_suggest_property(key, closest)}"
        )
    if all(missing_keys := [_find_missing_keys(value, alternative) for alternative in closest]):
        if any("mark" in keys for keys in missing_keys):
            return build_validation_error(path, 'this needs a "mark", such as "bar", or a "layer" of marks. Add it.')
        required_keys = list(dict.fromkeys(keys[0] for keys in missing_keys))
        return build_validation_error(path, f"this needs {' or '.join(map(repr, required_keys[:8]))}. Add it.")
    # Report the key that the most alternatives reject.
    key = max(
        value,
        key=lambda key: sum(
            not _is_valid(value[key], _get_property_schema(key, alternative)) for alternative in closest
        ),
    )
    return _build_error(
        value[key], [_get_property_schema(key, alternative) for alternative in closest], f"{path}/{key}"
    )


def _compute_distance(value: dict[str, Any], alternative: Subschema) -> tuple[bool, int, int]:
    other_type = "type" in value and not (
        "type" in _get_property_names(alternative)
        and _is_valid(value["type"], _get_property_schema("type", alternative))
    )
    return other_type, len(_find_unknown_keys(value, alternative)), len(_find_missing_keys(value, alternative))


def _get_property_names(alternative: Subschema) -> set[str]:
    return set(alternative.get("properties", ()))


def _get_property_schema(key: str, alternative: Subschema) -> Subschema:
    subschema = alternative.get("properties", {}).get(key, alternative.get("additionalProperties"))
    return subschema if isinstance(subschema, dict) else {}


def _suggest_property(key: str, alternatives: list[Subschema]) -> str:
    """Return advice for the unknown property `key`: the child object that accepts it, or a close name."""
    properties = {
        name: subschema for alternative in alternatives for name, subschema in alternative.get("properties", {}).items()
    }
    parents = [
        name
        for name, subschema in properties.items()
        if any(key in _get_property_names(alternative) for alternative in _iter_alternatives(subschema))
    ]
    if 0 < len(parents) <= 3 and key.casefold() not in map(str.casefold, find_close_matches(key, properties)):
        return f"It belongs inside {' or '.join(map(repr, parents))}."
    return format_suggestion(key, properties)
