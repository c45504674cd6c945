"""The input (`CheckContext`) and the output (`Diagnostic`) of a check."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartchat.chart import pushdown
from chartchat.chart.chart import Chart
from chartchat.chart.scene import Item
from chartchat.chart.spec import Spec
from chartchat.chart.spec_edits import SetProperty, SpecEdit
from chartchat.chart.units import Channel, SpecNode, Unit, iter_objects, iter_units
from chartchat.chart.validation.fields import Field, FieldScope, split_field_reference
from chartchat.chart.validation.sources import resolve_table
from chartchat.chart.validation.transforms import trace_fields
from chartchat.data.table import Column, Table

GROUPING_TRANSFORMS = (
    "aggregate",
    "joinaggregate",
    "window",
    "pivot",
    "density",
    "quantile",
    "regression",
    "loess",
    "stack",
)
COLOR_CHANNELS = ("color", "fill", "stroke")
_VEGA_MARK_TYPES = {
    **dict.fromkeys(("bar", "tick"), ("rect",)),
    **dict.fromkeys(("point", "circle", "square"), ("symbol",)),
    **dict.fromkeys(("boxplot", "errorbar"), ("rect", "rule")),
    "errorband": ("area",),
    "geoshape": ("shape",),
}


@dataclass(frozen=True)
class Diagnostic:
    """`message` is reported unless `edits` repair the problem, in which case `repair_message` is."""

    message: str
    fatal: bool = False
    edits: Sequence[SpecEdit] = ()
    repair_message: str = ""


@dataclass(frozen=True)
class Layer:
    """A unit spec with its table. `stages` holds the fields before each transform and after the last."""

    unit: Unit
    table: Table
    stages: list[FieldScope]

    def get_field(self, channel: Channel) -> Field:
        name = split_field_reference(channel.field)[0] if channel.field else None
        return self.stages[-1].known.get(name, Field()) if name else Field()

    def get_source_column(self, channel: Channel) -> Column | None:
        """Return the source column of `channel`, or None if a transform aggregates or derives its field."""
        field = self.get_field(channel)
        return None if field.op else field.column

    def get_display_name(self, channel: Channel) -> str:
        column = self.get_field(channel).column
        return column.name if column else channel.field or "the count"

    def get_aggregate(self, channel: Channel) -> str | None:
        """Return the aggregate operation of `channel`, from its encoding or from a transform."""
        return channel.aggregate or self.get_field(channel).op

    @property
    def measure(self) -> Channel | None:
        """The quantitative channel that sets a mark's length, angle, color or size."""
        channels = (self.unit.get_channel(name) for name in ("y", "x", "theta", *COLOR_CHANNELS, "size"))
        measures = [channel for channel in channels if channel and channel.is_measure]
        return next((channel for channel in measures if self.get_aggregate(channel)), measures[0] if measures else None)

    @property
    def row_transforms(self) -> tuple[SpecNode, ...]:
        """The transforms before the first one that groups rows."""
        steps = self.unit.transforms
        return steps[: next((i for i, step in enumerate(steps) if step.body.keys() & GROUPING_TRANSFORMS), len(steps))]

    @property
    def is_hover_only(self) -> bool:
        """Whether the layer is transparent until a selection shows it."""
        opacity = self.unit.encoding.get("opacity", ())
        hidden = self.unit.style.get("opacity") == 0 or any(channel.body.get("value") == 0 for channel in opacity)
        return hidden and ("params" in self.unit.body or any("condition" in channel.body for channel in opacity))

    def build_mark_edit(self, **style: object) -> SetProperty:
        return SetProperty((*self.unit.path, "mark"), self.unit.style | style)


@dataclass(frozen=True)
class CheckContext:
    chart: Chart

    @property
    def spec(self) -> Spec:
        return self.chart.spec

    @cached_property
    def layers(self) -> list[Layer]:
        dataset = self.chart.drawing.dataset
        tables = ((unit, resolve_table(unit.data, dataset)) for unit in iter_units(self.spec) if unit.data)
        return [
            Layer(unit, table, trace_fields(unit, dataset)) for unit, table in tables if table and unit.field_channels
        ]

    @property
    def main_layer(self) -> Layer | None:
        """The layer called "main", or else the first that is not a text, rule or hover layer."""
        if named := next(
            (layer for layer in self.layers if layer.unit.name.removesuffix("_marks").rstrip("_").endswith("main")),
            None,
        ):
            return named
        plots = (layer for layer in self.layers if layer.unit.mark not in ("text", "rule") and not layer.is_hover_only)
        return next(plots, self.layers[0] if self.layers else None)

    def get_drawn_items(self, layer: Layer) -> list[Item]:
        """Return the scene items of `layer`, visible or not; all items of its mark type if no name matches."""
        mark_types = _VEGA_MARK_TYPES.get(layer.unit.mark, (layer.unit.mark,))
        items = [item for item in self._marks if item.type in mark_types]
        items = [item for item in items if item.name.startswith(layer.unit.name)] or items
        # A downsampled scatter plot is drawn as rect marks.
        return items or (self._marks if self.chart.inlined.notes else [])

    @cached_property
    def _marks(self) -> list[Item]:
        return [item for item in self.chart.scene.marks if not item.name.endswith(("_brush", "_brush_bg"))]

    def query_value_range(self, layer: Layer, channel: Channel) -> set[float]:
        """Return the minimum and maximum that `channel` plots."""
        unit, value = layer.unit, channel.field
        steps = get_bodies(unit.transforms)
        if channel.aggregate:
            keys = build_grouping_transforms(unit)
            total = {"op": channel.aggregate, "as": "amount"} | ({"field": value} if value else {})
            steps += [*keys, {"aggregate": [total], "groupby": [key["as"] for key in keys]}]
        field = "amount" if channel.aggregate else str(value)
        extremes = (self.query_rows(layer, steps, None, aggregate=op, field=field) for op in ("min", "max"))
        return {row[-1] for rows in extremes for row in rows if isinstance(row[-1], int | float)}

    def query_minimum(self, layer: Layer, channel: Channel) -> float:
        return min(self.query_value_range(layer, channel), default=math.inf)

    def get_requested_option(self, option: str) -> Any:
        """Return the value of `option` in the chart's pattern, or None."""
        if definition := self.chart.definition:
            return getattr(definition.style, option, None) or getattr(definition.encoding, option, None)
        recipe = self.spec.get("usermeta", {}).get("recipe")
        return recipe.get(option) if isinstance(recipe, dict) else None

    def query_rows(
        self, layer: Layer, steps: Iterable[Spec], group_field: str | None, **measure: str
    ) -> list[tuple[Any, ...]]:
        """Return rows of (`group_field`, measure), or of the measure alone, after `steps` on the layer's table.

        The query is a spec, so `steps` have the same semantics as in the chart.
        """
        encoding: Spec = {"y": {"type": "quantitative", **measure}}
        if group_field is not None:
            encoding = {"x": {"field": group_field, "type": "nominal"}} | encoding
        # A selection is empty in a static render, so its filter keeps every row.
        steps = [step for step in steps if not any("param" in part.body for part in iter_objects(step.get("filter")))]
        params = [param for param in self.spec.get("params", ()) if "select" not in param]
        probe_spec = {"data": {"name": layer.table.name}, "transform": steps, "mark": "bar", "encoding": encoding}
        return pushdown.query_plotted_table(
            probe_spec | ({"params": params} if params else {}), self.chart.drawing.dataset
        ).result.rows

    def query_count(self, layer: Layer, steps: Iterable[Spec], distinct: str | None = None) -> int:
        measure = {"aggregate": "distinct", "field": distinct} if distinct else {"aggregate": "count"}
        return sum(int(row[-1] or 0) for row in self.query_rows(layer, steps, None, **measure))


def build_grouping_transforms(unit: Unit) -> list[Spec]:
    """Return a transform for each channel or facet that groups the rows of `unit`, which writes its group key."""
    groups = (group for group in (*unit.field_channels, *(facet for facet, _ in unit.facets)) if not group.aggregate)
    return [_build_grouping_transform(group, f"group_{index}") for index, group in enumerate(groups)]


def _build_grouping_transform(channel: Channel, name: str) -> Spec:
    """Return a transform that writes the group key of `channel` to the field `name`."""
    for key in ("timeUnit", "bin"):
        if channel.body.get(key) and channel.body[key] != "binned":
            return {key: channel.body[key], "field": channel.field, "as": name}
    return {"calculate": f"datum[{json.dumps(split_field_reference(str(channel.field))[0])}]", "as": name}


def get_bodies(parts: Iterable[SpecNode]) -> list[Spec]:
    return [part.body for part in parts]


def build_merge_edit(channel: Channel, key: str, **changes: object) -> SetProperty:
    """Return an edit that merges `changes` into the channel's `key` (axis, legend or scale). None removes a
    property.
    """
    settings = (channel.body.get(key) or {}) | changes
    return SetProperty((*channel.path, key), {name: value for name, value in settings.items() if value is not None})


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
