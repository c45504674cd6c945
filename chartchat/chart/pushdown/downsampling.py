"""Downsampling of views with over MAX_MARKS marks: points become a 2D histogram, and a line keeps its extremes."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from sqlglot import exp

from chartchat.chart.pushdown import aggregates, time_units, transforms, views
from chartchat.chart.pushdown.grouping import ChannelBinding, EncodingPlan, get_default_title
from chartchat.chart.pushdown.predicates import build_position_test, format_datum_access
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.terms import (
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_is_null,
    build_literal,
    build_not,
    coerce_to_nullable_number,
)
from chartchat.chart.spec import Spec

MAX_MARKS = 20_000
COUNT_TITLE = "Points"  # of a density plot
POINT_MARKS = ("point", "circle", "square", "tick")
PATH_MARKS = ("line", "area", "trail")

_CELL_PIXELS = 8  # pixels
_MAX_CELLS_PER_AXIS = 90  # along one side
_SERIES_CHANNELS = ("color", "fill", "stroke", "strokeDash", "detail", "size", "opacity", *views.FACETS)
_KEPT_IN_CELLS = ("title", "type", "scale", "axis", "legend", "header", "sort")


@dataclass(frozen=True)
class DownsampledView:
    """`view` holds the replacement mark and encoding, if any, and `fields` the fields that they read."""

    relation: Relation
    note: str
    view: Spec = field(default_factory=dict)
    fields: tuple[str, ...] = ()


def downsample_view(plan: EncodingPlan, plotted: Relation, size: Spec, config: Spec) -> DownsampledView | None:
    """Return the downsampled form of the relation `plotted`, or None if the mark type has none."""
    mark = views.get_mark_type(plan.view)
    sizes = {"x": _get_size_in_pixels(size, config, "width"), "y": _get_size_in_pixels(size, config, "height")}
    with suppress(UnsupportedError):
        if mark in POINT_MARKS and plan.get_binding("longitude"):
            return _downsample_locations(plan, plotted, sizes)
        if mark in POINT_MARKS:
            return _downsample_points(plan, plotted, sizes)
        if mark in PATH_MARKS and plan.get_binding("order") is None:
            return _downsample_path(plan, plotted, sizes)
    return None


def _get_size_in_pixels(size: Spec, config: Spec, size_key: str) -> float:
    declared = size.get(size_key, config.get("view", {}).get(f"continuous{size_key.title()}", 300))
    return float(declared) if isinstance(declared, int | float) and declared >= 1 else 800


@dataclass(frozen=True)
class _AxisBins:
    """Divides a continuous channel into bins of equal width in pixels."""

    position: exp.Expr
    low: float
    step: float
    count: int
    logarithmic: bool
    extent: tuple[float, float]

    @property
    def index(self) -> Term:
        index = build_call("floor", build_binary(exp.Div, build_binary(exp.Sub, self.position, self.low), self.step))
        return Term(build_call("least", index, build_literal(self.count - 1)), "number", "never")

    def compile_edge(self, index: exp.Expr) -> exp.Expr:
        edge = build_binary(exp.Add, self.low, build_binary(exp.Mul, index, self.step))
        return build_call("exp", edge) if self.logarithmic else edge


def _build_axis_bins(relation: Relation, binding: ChannelBinding, count: int) -> _AxisBins:
    position = coerce_to_nullable_number(relation[binding.column])
    logarithmic = (binding.definition.get("scale") or {}).get("type") == "log"
    if logarithmic:
        position = build_case([(build_binary(exp.GT, position, 0), build_call("ln", position))])
    low, high = relation.query_extent(position)
    if low is None:
        raise UnsupportedError
    step, extent = (high - low) / count or 1, (low, high)
    if relation[binding.column].type in ("integer", "date") and not logarithmic:
        # Cells that hold unequal numbers of whole values would show as stripes.
        unit_size = 1 if relation[binding.column].type == "integer" else time_units.MILLISECONDS_PER_DAY
        step = math.ceil((high - low + unit_size) / count / unit_size) * unit_size
        low -= unit_size / 2
    return _AxisBins(position, float(low), float(step), count, logarithmic, extent)


def _is_continuous(binding: ChannelBinding, view: Spec) -> bool:
    return not views.is_discrete(binding.channel, binding.definition, view) and not binding.bin


def _downsample_points(plan: EncodingPlan, relation: Relation, sizes: dict[str, float]) -> DownsampledView:
    axes = [binding for channel in sizes if (binding := plan.get_binding(channel))]
    continuous_axes = [binding for binding in axes if _is_continuous(binding, plan.view)]
    if not continuous_axes or any(binding.bin for binding in axes):
        raise UnsupportedError
    carried = [
        binding
        for binding in plan.bindings
        if binding.channel in views.FACETS or (binding in axes and binding not in continuous_axes)
    ]
    encoding: Spec = {
        binding.channel: binding.definition for binding in carried if binding.channel in plan.view["encoding"]
    }
    keys = {name: relation[name] for binding in carried for name in (binding.column, binding.end) if name}
    for binding in continuous_axes:
        axis_bins = _build_axis_bins(
            relation, binding, min(_MAX_CELLS_PER_AXIS, max(10, round(sizes[binding.channel] / _CELL_PIXELS)))
        )
        relation = relation.add_filter(build_not(build_is_null(axis_bins.position)))
        start, end, index = f"{binding.channel}_from", f"{binding.channel}_to", axis_bins.index.sql
        keys[start] = Term(axis_bins.compile_edge(index), "number", "never", (index,))
        keys[end] = Term(axis_bins.compile_edge(build_binary(exp.Add, index, 1)), "number", "never", (index,))
        encoding |= {
            binding.channel: _rebind_definition(binding, start, plan.view),
            f"{binding.channel}2": {"field": end},
        }
    extra = {
        name for binding in carried for name in (binding.order, views.get_field_name(binding.definition)) if name
    } - keys.keys()
    measures = {name: aggregates.compile_aggregate("min", relation[name]) for name in sorted(extra)} | {
        "points": aggregates.COUNT
    }
    note = "Too many points to draw one by one: stronger cells hold more"
    color = plan.get_binding("color")
    if color and not _is_continuous(color, plan.view) and color.column == views.get_field_name(color.definition):
        cells = _keep_largest_group(
            aggregates.group_relation(relation, keys | {color.column: relation[color.column]}, measures), keys
        )
        encoding["color"] = _rebind_definition(color, color.column, plan.view)
        note += ", and take their commonest colour"
    else:
        cells = aggregates.group_relation(relation, keys, measures)
        color_definition = plan.view["encoding"].get("color") or {}
        encoding |= {"color": {"value": color_definition["value"]}} if "value" in color_definition else {}
    points = {"field": "points", "type": "quantitative", "title": COUNT_TITLE, "format": ",d"}
    legend = {"format": ",d", "tickCount": 4, "symbolType": "square"}
    opacity = {key: points[key] for key in ("field", "type", "title")} | {"scale": {"type": "log", "range": [0.15, 1]}}
    encoding |= {"opacity": opacity | {"legend": legend}, "tooltip": [points]}
    mark_properties = plan.view["mark"] if isinstance(plan.view["mark"], dict) else {}
    mark = {"type": "rect", "strokeWidth": 0} | {
        key: mark_properties[key] for key in ("color", "clip") if key in mark_properties
    }
    return DownsampledView(
        cells,
        note,
        {"mark": mark, "encoding": encoding},
        (*keys, *measures, *([color.column] if color and "field" in encoding.get("color", {}) else [])),
    )


def _downsample_locations(plan: EncodingPlan, relation: Relation, sizes: dict[str, float]) -> DownsampledView:
    """Return one point for each grid cell, at the mean of the cell's positions and with their count."""
    longitude, latitude = plan.get_binding("longitude"), plan.get_binding("latitude")
    panels = [binding for binding in plan.bindings if binding.channel in views.FACETS]
    if (
        longitude is None
        or latitude is None
        or any(binding.column != views.get_field_name(binding.definition) for binding in panels)
    ):
        raise UnsupportedError
    relation = transforms.push_all_transforms(
        relation, [{"filter": build_position_test(longitude.column, latitude.column)}]
    )
    keys = {name: relation[name] for binding in panels for name in (binding.column, binding.order) if name}
    measures = {"points": aggregates.COUNT}
    encoding: Spec = {item.channel: item.definition for item in panels if item.channel in plan.view["encoding"]}
    for binding, pixels in ((longitude, sizes["x"]), (latitude, sizes["y"])):
        cell_count = min(_MAX_CELLS_PER_AXIS, max(10, round(pixels / _CELL_PIXELS)))
        keys[f"__{binding.channel}_cell"] = _build_axis_bins(relation, binding, cell_count).index
        measures[binding.channel] = aggregates.compile_aggregate("mean", relation[binding.column])
        encoding[binding.channel] = {"field": binding.channel, "type": "quantitative", "title": binding.channel.title()}
    points = {"field": "points", "type": "quantitative", "title": COUNT_TITLE}
    encoding["size"] = points | {"scale": {"range": [3, 70]}, "legend": {"format": ",d", "tickCount": 4}}
    encoding["tooltip"] = [points | {"format": ",d"}]
    mark_properties = plan.view["mark"] if isinstance(plan.view["mark"], dict) else {}
    mark = {"type": "circle", "opacity": 0.7, "aria": False} | {
        key: mark_properties[key] for key in ("color",) if key in mark_properties
    }
    note = "Too many points to draw one by one: each dot counts those near it"
    fields = (*(name for name in keys if not name.startswith("__")), *measures)
    return DownsampledView(
        aggregates.group_relation(relation, keys, measures), note, {"mark": mark, "encoding": encoding}, fields
    )


def _rebind_definition(binding: ChannelBinding, name: str, view: Spec) -> Spec:
    kept = {key: binding.definition[key] for key in _KEPT_IN_CELLS if key in binding.definition}
    if binding.order:
        del kept["sort"]
    kind = views.infer_type(binding.channel, binding.definition, view)
    return {"field": name, "type": kind, "title": get_default_title(binding.definition)} | kept


def _keep_largest_group(cells: Relation, keys: dict[str, Term]) -> Relation:
    """Return one row for each cell: that of its largest group, with the total count."""
    steps: list[Spec] = [
        {"window": [{"op": "row_number", "as": "__place"}], "sort": [{"field": "points", "order": "descending"}]},
        {"joinaggregate": [{"op": "sum", "field": "points", "as": "points"}]},
    ]
    return transforms.push_all_transforms(
        cells, [*(step | {"groupby": list(keys)} for step in steps), {"filter": "datum.__place === 1"}]
    )


def _downsample_path(plan: EncodingPlan, relation: Relation, sizes: dict[str, float]) -> DownsampledView:
    view = plan.view
    along, value = plan.get_binding("x"), plan.get_binding("y")
    if not (along and value and _is_continuous(along, view) and _is_continuous(value, view)):
        raise UnsupportedError
    is_horizontal = isinstance(view["mark"], dict) and view["mark"].get("orient") == "horizontal"
    if (
        is_horizontal
        or (relation[value.column].is_time and not relation[along.column].is_time)
        or (along.op and not value.op)
    ):
        along, value = value, along
    axis_bins = _build_axis_bins(relation, along, round(sizes[along.channel]))
    series = [binding for binding in plan.bindings if binding.channel in _SERIES_CHANNELS and not binding.op]
    panels = [binding.column for binding in series if binding.channel in views.FACETS]
    stacked = len(series) > len(panels) and bool(value.definition.get("stack", views.get_mark_type(view) == "area"))
    position = Term(axis_bins.position, "number", "undefined")
    relation = relation.add_filter(build_not(build_is_null(position.sql)))
    relation = relation.with_fields({"__pixel": axis_bins.index, "__x": position, "__y": relation[value.column]})
    steps: list[Spec] = []
    if stacked:  # every series must keep the same x values, so select them by the total
        steps.append({"joinaggregate": [{"op": "sum", "field": "__y", "as": "__y"}], "groupby": [*panels, "__x"]})
    group_fields = [*(panels if stacked else (binding.column for binding in series)), "__pixel"]
    extremes = [{"op": op, "field": "__y", "as": f"__y_{op}"} for op in ("min", "max")]
    roles = ["!isValid(datum.__y)", *(f"datum.__y === datum.__y_{op}" for op in ("min", "max"))]
    roles += [f"datum.__x === {end!r}" for end in axis_bins.extent]
    rank = {"op": "dense_rank" if stacked else "row_number", "as": "__rank"}
    steps += [
        {"joinaggregate": extremes, "groupby": group_fields},
        {"calculate": "".join(f"{test} ? {role} : " for role, test in enumerate(roles, 1)) + "0", "as": "__role"},
        {"filter": "datum.__role > 0"},
        {"window": [rank], "sort": [{"field": "__x"}], "groupby": [*group_fields, "__role"]},
        {"filter": f"{format_datum_access('__rank')} === 1"},
    ]
    kept = transforms.push_all_transforms(relation, steps).order_by(
        ["__x", *(binding.column for binding in series), value.column]
    )
    return DownsampledView(kept, "Too many points to draw one by one: each pixel shows its highest and lowest")
