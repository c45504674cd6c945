"""Replays a definition's overrides: JSON Patch operations on the form that `Layout.to_document` returns."""

import json
import re
from collections.abc import Iterable
from copy import deepcopy

from jsonpointer import JsonPointer

from chartchat.chart.patterns.layout import MAIN
from chartchat.chart.spec import Spec

_FIELD_PROPERTIES = frozenset(
    ("title", "sort", "domain", "domainMin", "domainMax", "domainMid", "format", "values", "labelExpr")
)
_FIELD_REFERENCE = re.compile(r'"(fields?|aggregate|select)":|"sort": "-?[xy]"|datum(?!\.(value|label)\b)[.\[]')
_CREATED_DEPTH = 4  # "/layers/main/encoding/x": a layer or a channel that the chart no longer has is not recreated


def replay_overrides(document: Spec, overrides: Iterable[Spec]) -> None:
    """Apply `overrides` to `document` in place. A missing parent is created, unless it is a layer or a channel."""
    for operation in overrides:
        if operation.get("data", document["data"]["name"]) != document["data"]["name"]:
            continue  # it reads the fields of another table
        *parents, key = JsonPointer(operation["path"]).parts
        node = document
        for depth, name in enumerate(parents, 1):
            is_structural = (parents[0] == "layers" and depth <= _CREATED_DEPTH and depth != 3) or name == "facet"
            if name == "title" and depth == 1 and isinstance(node.get(name), str):
                node[name] = {"text": node[name]}
            if not isinstance(node.get(name), dict):
                if is_structural or operation["op"] == "remove" or (name in node and node[name] is None):
                    break
                node[name] = {}
            node = node[name]
        else:
            if operation["op"] == "remove":
                node.pop(key, None)
            elif operation.get("behind"):
                document["layers"] = {key: deepcopy(operation["value"])} | node
            else:
                node[key] = deepcopy(operation["value"])


def reads_fields(operation: Spec) -> bool:
    """Return whether the value of `operation` refers to a row's fields, which ties it to one table."""
    text = json.dumps({operation["path"].rpartition("/")[2]: operation.get("value")})
    return bool(_FIELD_REFERENCE.search(text))


def carry_overrides(overrides: Iterable[Spec], old: Spec, new: Spec, *, is_restyled: bool) -> tuple[Spec, ...]:
    """Return the `overrides` of the generated document `old` that still apply to `new`.

    An override of an axis follows its field when the chart is flipped, and one that describes a field's values goes
    with that field. If the edit `is_restyled`, it also wins over an override of a property that it changed.
    """
    old_channels, new_channels = (document["layers"][MAIN]["encoding"] for document in (old, new))
    is_flipped = _is_horizontal(old_channels) != _is_horizontal(new_channels)
    carried = []
    for operation in overrides:
        old_path = JsonPointer(operation["path"]).parts
        path = list(old_path)
        if "data" in operation and (old["data"] != new["data"] or _list_sources(old) != _list_sources(new)):
            continue
        if path[:3] == ["layers", MAIN, "encoding"] and len(path) > 4:
            path[3] = {"x": "y", "y": "x"}.get(path[3], path[3]) if is_flipped else path[3]
            is_same_field = _get_title(old_channels, old_path[3]) == _get_title(new_channels, path[3])
            if not is_same_field and _FIELD_PROPERTIES.intersection(path[4:]):
                continue
        if not (is_restyled and _get_property(old, old_path) != _get_property(new, path)):
            carried.append(operation | {"path": JsonPointer.from_parts(path).path})
    return tuple(carried)


def _list_sources(document: Spec) -> list[str]:
    """Return the fields and aggregates that the main layer of `document` encodes."""
    channels = [*document["layers"][MAIN]["encoding"].values(), document.get("facet")]
    sources = (
        [channel.get(key) for key in ("field", "aggregate", "timeUnit")]
        for channel in channels
        if isinstance(channel, dict)
    )
    return sorted({str(source) for source in sources if any(source)})


def _is_horizontal(channels: Spec) -> bool:
    return bool(channels.get("x", {}).get("type") == "quantitative" != channels.get("y", {}).get("type"))


def _get_title(channels: Spec, name: str) -> object:
    return channels[name].get("title") if isinstance(channels.get(name), dict) else None


def _get_property(document: Spec, path: list[str]) -> object:
    return JsonPointer.from_parts(path).resolve(document, None)
