"""Vega-Lite's properties as its JSON Schema describes them."""

import json
import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from chartchat.chart import schema
from chartchat.docs_index.section import Section

_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")
_TAG = re.compile(r"</?(?:a|br|span)\b[^>]*>|&#\d+;")
_MAX_TITLE_DEFINITIONS = 3
_MAX_LISTED_TYPES = 16


def build_property_sections() -> list[Section]:
    """Return one section for each property description, however many definitions repeat it."""
    owners: dict[tuple[str, str], list[str]] = defaultdict(list)
    property_schemas = {}
    for owner, definition in schema.load_schema()["definitions"].items():
        for name, property_schema in definition.get("properties", {}).items():
            if description := _get_description(property_schema):
                owners[name, description].append(owner.partition("<")[0])
                property_schemas[name, description] = property_schema
    sections = []
    for (name, description), names in owners.items():
        definition_names = sorted(set(names), key=lambda owner: ("Config" in owner, len(owner), owner))[
            :_MAX_TITLE_DEFINITIONS
        ]
        sections.append(
            Section(
                f"{', '.join(definition_names)}: {name}",
                describe_property(name, property_schemas[name, description]),
                "schema",
            )
        )
    return sections


def get_definition_properties(name: str) -> dict[str, Any]:
    """Return the properties of the definition `name`, including those of its anyOf variants."""
    return _collect_properties(schema.load_schema()["definitions"].get(name, {}))


def describe_property(name: str, property_schema: dict[str, Any]) -> str:
    """Return the `name`, accepted types and description of a property, on one line."""
    accepted = list(dict.fromkeys(_list_accepted_types(property_schema)))
    choices = " | ".join(accepted[:_MAX_LISTED_TYPES]) + (" | …" if len(accepted) > _MAX_LISTED_TYPES else "")
    return f"`{name}` ({choices or 'any'}): {' '.join(strip_links(_get_description(property_schema)).split())}"


def strip_links(markdown: str) -> str:
    return _LINK.sub(r"\1", _TAG.sub("", markdown)).replace("__", "")


def _get_description(property_schema: dict[str, Any]) -> str:
    """Return the description of `property_schema`, or of its first anyOf variant that has one."""
    return next(
        (
            str(variant["description"])
            for variant in [property_schema, *property_schema.get("anyOf", ())]
            if "description" in variant
        ),
        "",
    )


def _collect_properties(property_schema: dict[str, Any]) -> dict[str, Any]:
    properties = (
        get_definition_properties(_get_reference_name(property_schema))
        if "$ref" in property_schema
        else dict(property_schema.get("properties", {}))
    )
    for variant in property_schema.get("anyOf", ()):
        properties = _collect_properties(variant) | properties
    return properties


def _list_accepted_types(property_schema: dict[str, Any]) -> list[str]:
    if "$ref" in property_schema:
        target = schema.load_schema()["definitions"].get(_get_reference_name(property_schema), {})
        return (
            _list_accepted_types(target)
            if "enum" in target
            else [_get_reference_name(property_schema).partition("<")[0]]
        )
    if "anyOf" in property_schema:
        return [choice for variant in property_schema["anyOf"] for choice in _list_accepted_types(variant)]
    if "enum" in property_schema or "const" in property_schema:
        return [json.dumps(value) for value in property_schema.get("enum") or [property_schema["const"]]]
    types = property_schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _get_reference_name(property_schema: dict[str, Any]) -> str:
    return unquote(property_schema["$ref"].rpartition("/")[2])
