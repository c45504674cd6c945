"""Splits a spec into unit specs, each with its inherited data, transforms and encoding."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from operator import getitem
from typing import Any

from chartchat.chart.spec import Spec

type Path = tuple[str | int, ...]

COMPOSITE_MARKS = ("boxplot", "errorbar", "errorband")


@dataclass(frozen=True)
class SpecNode:
    """A JSON object in a spec, and its path."""

    path: Path
    body: Spec


@dataclass(frozen=True)
class Channel(SpecNode):
    """A definition in an encoding or a facet. `body` includes inherited properties; `path` is the innermost."""

    name: str

    @property
    def field(self) -> str | None:
        return self.body.get("field")

    @property
    def aggregate(self) -> str | None:
        op = self.body.get("aggregate")
        return next(iter(op)) if isinstance(op, dict) else op

    @property
    def type(self) -> str:
        """The declared type, or the one that Vega-Lite infers."""
        body = self.body
        if "type" in body:
            return str(body["type"])
        if self.name in ("latitude", "longitude") or isinstance(body.get("datum"), int | float):
            return "quantitative"
        if body.get("timeUnit"):
            return "temporal"
        continuous = self.scale.get("type") in ("linear", "log", "pow", "sqrt", "symlog")
        return "quantitative" if self.aggregate or body.get("bin") or continuous else "nominal"

    @property
    def scale(self) -> Spec:
        return self.body.get("scale") or {}

    @property
    def is_discrete(self) -> bool:
        return self.type in ("nominal", "ordinal")

    @property
    def is_measure(self) -> bool:
        """Whether the channel is quantitative, with no bins or time unit."""
        return self.type == "quantitative" and not self.body.get("bin") and not self.body.get("timeUnit")


@dataclass(frozen=True)
class Unit:
    """One mark. A repeated chart gives one for each set of repeated fields."""

    path: Path = ()
    body: Spec = field(default_factory=dict)
    data: SpecNode | None = None
    transforms: tuple[SpecNode, ...] = ()
    facets: tuple[tuple[Channel, int], ...] = ()  # each with the number of transforms that run before it
    encoding: dict[str, tuple[Channel, ...]] = field(default_factory=dict)
    repeated: dict[str, str] = field(default_factory=dict)
    name: str = ""  # how the names of its compiled marks begin, unless it is repeated

    @property
    def mark(self) -> str:
        return str(self.style["type"])

    @property
    def style(self) -> Spec:
        mark = self.body["mark"]
        return mark if isinstance(mark, dict) else {"type": mark}

    @property
    def frame_path(self) -> Path:
        """The path of the view that holds this mark's width and height."""
        path = self.path
        while path[-2:-1] == ("layer",):
            path = path[:-2]
        return path

    @property
    def channels(self) -> list[Channel]:
        return [channel for channels in self.encoding.values() for channel in channels]

    @property
    def field_channels(self) -> list[Channel]:
        """The channels that show a field or a count."""
        return [channel for channel in self.channels if channel.field is not None or channel.aggregate]

    def get_channel(self, name: str) -> Channel | None:
        """Return the definition of the channel `name`, if it encodes a field or a count."""
        return next((channel for channel in self.field_channels if channel.name == name), None)


def iter_units(spec: Spec) -> Iterator[Unit]:
    """Yield the unit specs of `spec`, which must match the Vega-Lite schema."""
    return _iter_view_units(spec, Unit())


def format_pointer(path: Path) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def get_at_path(spec: Spec, path: Path) -> Any:
    return reduce(getitem, path, spec)  # type: ignore[arg-type]


def iter_objects(value: object, path: Path = ()) -> Iterator[SpecNode]:
    """Yield every JSON object in `value`, outermost first, except those under the top-level `usermeta`."""
    if isinstance(value, dict):
        yield SpecNode(path, value)
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if isinstance(child, dict | list) and (path or key != "usermeta"):
            yield from iter_objects(child, (*path, key))


def _iter_view_units(node: Spec, outer: Unit) -> Iterator[Unit]:
    unit = _inherit_properties(node, outer)
    if "mark" in node:
        yield unit
    for key in ("layer", "concat", "hconcat", "vconcat"):
        for index, child in enumerate(node.get(key, ())):
            name = f"{unit.name}{'layer' if key == 'layer' else 'concat'}_{index}_"
            yield from _iter_view_units(child, replace(unit, path=(*unit.path, key, index), name=name))
    if "spec" in node:
        repeat = node.get("repeat", {})
        lists = repeat if isinstance(repeat, dict) else {"repeat": repeat}
        for fields in product(*lists.values()):
            repeated = unit.repeated | dict(zip(lists, fields, strict=True))
            yield from _iter_view_units(
                node["spec"], replace(unit, path=(*unit.path, "spec"), repeated=repeated, name=f"{unit.name}child_")
            )


def _inherit_properties(node: Spec, outer: Unit) -> Unit:
    path = outer.path
    if node.get("name"):
        outer = replace(outer, name=re.sub(r"\W", "_", node["name"], flags=re.ASCII) + "_")
    if "data" in node:
        outer = replace(outer, data=SpecNode((*path, "data"), node["data"] or {}), transforms=(), facets=())
    own_transforms = (
        SpecNode((*path, "transform", index), step) for index, step in enumerate(node.get("transform", ()))
    )
    transforms = (*outer.transforms, *own_transforms)
    facet = node.get("facet", {})
    panels = [(name, (*path, "facet", name), facet[name]) for name in ("row", "column") if name in facet]
    if facet and not panels:
        panels = [("facet", (*path, "facet"), facet)]
    facets = (
        (Channel(facet_path, _substitute_repeat_fields(body, outer.repeated), name), len(transforms))
        for name, facet_path, body in panels
    )
    encoding = dict(outer.encoding)
    for name, definition in node.get("encoding", {}).items():
        encoding[name] = _resolve_channels(name, _substitute_repeat_fields(definition, outer.repeated), outer)
    return replace(outer, body=node, transforms=transforms, facets=(*outer.facets, *facets), encoding=encoding)


def _resolve_channels(name: str, definition: Any, outer: Unit) -> tuple[Channel, ...]:
    path = (*outer.path, "encoding", name)
    if isinstance(definition, list):
        return tuple(Channel((*path, index), body, name) for index, body in enumerate(definition))
    inherited = outer.encoding.get(name, ())
    shared = inherited[0].body if len(inherited) == 1 else {}
    if not definition:
        return () if definition is None else inherited
    if definition.keys() & {"field", "datum", "aggregate"}:
        return (Channel(path, shared | definition, name),)
    condition = definition.get("condition")
    if isinstance(condition, dict) and condition.keys() & {"field", "datum", "aggregate"}:
        return (Channel((*path, "condition"), shared | condition, name),)
    return (Channel(path, definition, name),)


def _substitute_repeat_fields(value: Any, repeated: dict[str, str]) -> Any:
    """Return `value` with each {"repeat": ...} replaced by its field in `repeated`."""
    if not repeated or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_substitute_repeat_fields(item, repeated) for item in value]
    if value.keys() == {"repeat"} and isinstance(value["repeat"], str):
        return repeated.get(value["repeat"], value)
    return {key: _substitute_repeat_fields(item, repeated) for key, item in value.items()}
