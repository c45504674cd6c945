"""`Layout`: a chart as named layers, so that a property has one address in a single, layered or faceted spec."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Literal

from chartchat.chart.spec import Spec

MAIN = "main"
_VIEW_KEYS = ("mark", "encoding", "params", "projection")
_PANEL_KEYS = ("width", "height", "view")
_KEY_ORDER = ("title", "data", "transform", "facet", "columns", "width", "height", "spec", "mark", "encoding", "layer")
_OTHER_AXIS = {"x": "y", "x2": "y2", "xOffset": "yOffset", "y": "x", "y2": "x2", "yOffset": "xOffset"}


@dataclass
class Layout:
    """`layers` are in drawing order. `properties` is the rest of the spec, with the facet as a field definition.

    `automatic_layers` are drawn but not stored, so that a simple chart's spec keeps one mark and one encoding.
    """

    layers: dict[str, Spec]
    properties: Spec = field(default_factory=dict)
    value_axis: Literal["x", "y"] | None = None  # where the first measure is, if a reference line can cross it
    is_stacked: bool = False
    subject: str | None = None  # replaces the query's in the title
    automatic_layers: dict[str, Spec] = field(default_factory=dict)
    replaces_legend: bool = False  # `automatic_layers` name the series

    @property
    def main(self) -> Spec:
        return self.layers[MAIN]

    def flip_axes(self) -> None:
        """Exchange the x and y channels of every layer."""
        for layer in (*self.layers.values(), *self.automatic_layers.values()):
            layer["encoding"] = flip_channels(layer.get("encoding", {}))
        if self.value_axis:
            self.value_axis = "x" if self.value_axis == "y" else "y"

    def to_document(self) -> Spec:
        """Return a copy of the properties, with the layers by name under "layers". Overrides address this form."""
        return deepcopy(self.properties | {"layers": self.layers})


def flip_channels(encoding: Spec) -> Spec:
    channels = {_OTHER_AXIS.get(name, name): channel for name, channel in encoding.items()}
    return dict(sorted(channels.items(), key=lambda item: (item[0] != "x", item[0] != "y")))


def format_datum(field_id: str) -> str:
    """Return the Vega expression for the field `field_id` of the current row."""
    return f"datum[{json.dumps(field_id)}]"


def format_literal(value: object) -> str:
    return json.dumps(value)


def assemble_spec(document: Spec) -> Spec:
    """Return the simplest spec that holds `document`, which has the form of `Layout.to_document`."""
    top = deepcopy(document)
    layers, facet = top.pop("layers"), top.pop("facet", None)
    if list(layers) == [MAIN] and "transform" not in layers[MAIN]:
        view = layers[MAIN]
        if facet:
            view["encoding"]["facet"] = facet | ({"columns": top.pop("columns")} if "columns" in top else {})
    else:
        view = {"layer": [layer if name[0] == "#" else {"name": name} | layer for name, layer in layers.items()]}
        if facet:
            view = {"facet": facet, "spec": {key: top.pop(key) for key in _PANEL_KEYS if key in top} | view}
    spec: Spec = top | view
    return {key: spec[key] for key in _KEY_ORDER if key in spec} | spec


def disassemble_spec(spec: Spec) -> Spec | None:
    """Return the document that `assemble_spec` turns into `spec`, or None if it has no one main layer.

    A layer with no name gets "#" and its ordinal among those.
    """
    top = deepcopy(spec)
    if isinstance(panel := top.get("spec"), dict) and "facet" in top and not {"transform", "data"} & panel.keys():
        top |= top.pop("spec")
    if "layer" in top:
        views, shared = top.pop("layer"), top.pop("encoding", {})
        if not all(isinstance(item, dict) for item in (shared, *(views if isinstance(views, list) else [None]))):
            return None
    else:
        views, shared = [{key: top.pop(key) for key in _VIEW_KEYS if key in top}], {}
    if not all(isinstance(view.get("encoding", {}), dict) and isinstance(view.get("name", ""), str) for view in views):
        return None
    unnamed = [view for view in views if "mark" in view and view.get("name", MAIN) == MAIN]
    main = max(unnamed, key=lambda view: ("name" in view, get_mark_type(view) not in ("text", "rule")), default=None)
    if main is None:
        return None
    layers: dict[str, Spec] = {}
    for view in views:
        name = view.pop("name", None) or f"#{sum(name[0] == '#' for name in layers) + 1}"
        layers[MAIN if view is main else name] = view
        view |= {"mark": {"type": view["mark"]}} if isinstance(view.get("mark"), str) else {}
        view |= {"encoding": _inherit_encoding(view.get("encoding", {}), shared)} if shared else {}
    if isinstance(facet := main.setdefault("encoding", {}).get("facet"), dict):
        del main["encoding"]["facet"]
        top |= ({"columns": facet.pop("columns")} if "columns" in facet else {}) | {"facet": facet}
    return top | {"layers": layers}


def get_mark_type(view: Spec) -> object:
    mark = view.get("mark")
    return mark.get("type") if isinstance(mark, dict) else mark


def _inherit_encoding(own: Spec, shared: Spec) -> Spec:
    encoding = deepcopy(shared)
    for name, channel in own.items():
        is_merged = isinstance(channel, dict) and "value" not in channel and isinstance(encoding.get(name), dict)
        encoding[name] = encoding[name] | channel if is_merged else channel
    return encoding
