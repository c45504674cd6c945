"""Rewrites the time units, bins, aggregates and sorts of an encoding as explicit transforms.

The view keeps its encoding. Vega then aggregates groups of one row, which is the identity, so titles, stacks and
formats are the same as from the full rows.
"""

import json
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from chartchat.chart.pushdown import time_units, views
from chartchat.chart.pushdown.predicates import format_datum_access, unescape_field
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec

type ExtentQuery = Callable[[str], list[float]]

COUNT_TITLE = "Count of Records"
_IDEMPOTENT_AGGREGATES = ("sum", "mean", "average", "median", "q1", "q3", "min", "max")
_ROLLUP_AGGREGATES = {"sum": "sum", "count": "sum", "valid": "sum", "missing": "sum", "min": "min", "max": "max"}
_COARSE_BIN_CHANNELS = ("row", "column", "size", "color", "fill", "stroke", "strokeWidth", "shape")
_NOT_STACKED_BY = ("x", "y", "x2", "y2", "xOffset", "yOffset", "theta", "radius", "tooltip", *views.FACETS)


@dataclass
class ChannelBinding:
    """A channel definition and the result `column` that it draws. `end` is a bin's end field; `order` is its sort
    field.
    """

    channel: str
    definition: Spec
    column: str
    end: str | None = None
    order: str | None = None
    descending: bool = False
    bin: Spec | None = None

    @property
    def op(self) -> str | None:
        aggregate = self.definition.get("aggregate")
        return str(next(iter(aggregate))) if isinstance(aggregate, dict) else aggregate

    @property
    def representative_expression(self) -> str:
        """An expression for a value that falls in the same period or bin as the row's own."""
        start = format_datum_access(self.column)
        return f"isValid({start}) ? ({start} + {format_datum_access(self.end)}) / 2 : null" if self.end else start

    @property
    def sort(self) -> Spec:
        return {"op": "min", "field": self.order} | ({"order": "descending"} if self.descending else {})


@dataclass
class EncodingPlan:
    """`steps` transform the view's rows into the plotted table. `kept_fields` are those that the rewritten
    view reads.
    """

    view: Spec
    bindings: list[ChannelBinding] = field(default_factory=list)
    steps: list[Spec] = field(default_factory=list)
    kept_fields: list[str] = field(default_factory=list)

    @property
    def is_aggregated(self) -> bool:
        return any(binding.op for binding in self.bindings)

    @property
    def fields(self) -> list[str]:
        """The fields of the plotted table that are drawn or sorted by."""
        return list(
            dict.fromkeys(
                name for binding in self.bindings for name in (binding.column, binding.end, binding.order) if name
            )
        )

    def get_binding(self, channel: str) -> ChannelBinding | None:
        return next((binding for binding in self.bindings if binding.channel == channel), None)

    def rewrite_encoding(self) -> list[Spec]:
        """Rebind the view's definitions to the plotted table. Return those that were given a default title."""
        untitled = []
        renamed: dict[str, str] = {}
        for binding in self.bindings:
            definition = binding.definition
            if binding.order:
                definition["sort"] = binding.sort
            if binding.bin and self.is_aggregated:
                definition["bin"] = binding.bin
            if binding.op and (
                binding.column != views.get_field_name(definition) or binding.op not in _IDEMPOTENT_AGGREGATES
            ):
                op = binding.op if binding.op in ("min", "max") else "sum"
                old = "__count" if binding.op == "count" else f"{binding.op}_{definition['field']}"
                renamed |= {old + end: f"{op}_{binding.column}{end}" for end in ("", "_start", "_end")}
                if "title" not in definition:
                    definition["title"] = get_default_title(definition)
                    untitled.append(definition)
                if binding.op in ("count", "valid", "missing", "distinct") and "type" in definition:
                    definition["type"] = "quantitative"
                definition.update(aggregate=op, field=binding.column)
        views.rename_field_references([self.view.get("mark"), self.view.get("encoding")], renamed)
        return untitled


def get_default_title(definition: Spec) -> str:
    """Return the title that Vega-Lite generates for `definition`."""
    op, name = definition.get("aggregate"), definition.get("field")
    if isinstance(op, dict):
        return next(f"{name} for {kind.removeprefix('arg')} {other}" for kind, other in op.items())
    if op:
        return COUNT_TITLE if op == "count" else f"{str(op).capitalize()} of {name}"
    if _is_binned(definition):
        return f"{name} (binned)"
    unit = _get_time_unit(definition)
    return f"{name} ({'-'.join(unit.parts)})" if unit and unit.parts else str(name)


def plan_encoding(
    view: Spec, panels: Sequence[Channel], extent: ExtentQuery | None, independent_channels: Collection[str] = ()
) -> EncodingPlan:
    """Plan the encoding of `view` inside the facets `panels`. `independent_channels` have one scale for each panel.

    If `extent` is None, Vega computes the extent of each bin step.
    """
    plan = EncodingPlan(view)
    view_channels = views.get_field_channels(view)
    for channel, definition in [
        *((channel, remove_sort(facet_definition)) for channel, facet_definition in panels),
        *view_channels,
    ]:
        plan.bindings.append(ChannelBinding(channel, definition, views.get_field_name(definition)))
    keys = [binding for binding in plan.bindings if not binding.op]
    for binding in keys:
        _add_derivation_step(plan, binding, extent)
    facets = [binding.column for binding in keys if binding.channel in views.FACETS]
    sorts = [
        (binding, sort, [*(facets if binding.channel in independent_channels else []), binding.column])
        for binding in keys
        if (sort := plan_sort(plan, binding))
    ]
    if plan.is_aggregated:
        _add_aggregate_steps(plan, keys, sorts)
    else:
        plan.steps += [{"joinaggregate": [sort], "groupby": by} for _, sort, by in sorts]
    plan.kept_fields += [binding.order for binding in keys if binding.order]
    return plan


def pin_bin_extents(view: Spec, extent: ExtentQuery) -> None:
    """Set the extent of each binned channel. A layer's bins span its rows before its own transforms."""
    for _, definition in views.get_field_channels(view):
        if _is_binned(definition):
            options = {} if definition["bin"] is True else definition["bin"]
            with suppress(UnsupportedError):
                definition["bin"] = (
                    options if "extent" in options else options | {"extent": extent(definition["field"])}
                )


def pin_unaggregated_domains(view: Spec, extent: ExtentQuery, config: Spec) -> None:
    """Replace each scale domain of `view` that spans the rows before aggregation with their extent."""
    default = "unaggregated" if config.get("scale", {}).get("useUnaggregatedDomain") else None
    for channel, definition in views.get_field_channels(view):
        scale = definition.get("scale", {})
        if scale is None or scale.get("domain", default) != "unaggregated":
            continue
        definition["scale"] = scale = {key: value for key, value in scale.items() if key != "domain"}
        if definition.get("aggregate") in _IDEMPOTENT_AGGREGATES[1:] and scale.get("type") != "log":
            with suppress(UnsupportedError):
                scale["domain"] = {"unionWith": extent(definition["field"])}
                scale.setdefault("zero", channel in ("x", "y", "size"))


def can_roll_up(view: Spec) -> bool:
    """Return whether each aggregate of `view` can be computed again from the aggregates of finer groups."""
    operations = [item["aggregate"] for _, item in views.get_field_channels(view) if "aggregate" in item]
    return (
        views.get_mark_type(view) not in (*views.COMPOSITE_MARKS, "geoshape")
        and "longitude" not in view["encoding"]
        and all(str(op) in _ROLLUP_AGGREGATES for op in operations)
    )


def remove_sort(definition: Spec) -> Spec:
    return {key: value for key, value in definition.items() if key != "sort"}


def has_derived_field(definition: Spec) -> bool:
    """Return whether Vega-Lite computes a time unit or bins for `definition`."""
    return _is_binned(definition) or _get_time_unit(definition) is not None


def _is_binned(definition: Spec) -> bool:
    options = definition.get("bin")
    return options is True or (isinstance(options, dict) and not options.get("binned"))


def _get_time_unit(definition: Spec) -> time_units.TimeUnit | None:
    unit = time_units.parse_time_unit(definition["timeUnit"]) if "timeUnit" in definition else None
    return None if unit is None or unit.binned else unit


def _add_derivation_step(plan: EncodingPlan, binding: ChannelBinding, extent: ExtentQuery | None) -> None:
    """Add the timeUnit or bin step of `binding`, unless an identical step exists."""
    definition, name = binding.definition, binding.column
    step: Spec = {"field": definition["field"]}
    if _is_binned(definition):
        binding.bin = {} if definition["bin"] is True else dict(definition["bin"])
        if not binding.bin.keys() & {"maxbins", "step"}:
            is_coarse = binding.channel in _COARSE_BIN_CHANNELS or binding.channel.lower().endswith("opacity")
            binding.bin["maxbins"] = 4 if binding.channel == "strokeDash" else 6 if is_coarse else 10
        if extent and "extent" not in binding.bin:
            binding.bin["extent"], step["covers"] = extent(definition["field"]), True
        step["bin"] = binding.bin
    elif _get_time_unit(definition):
        step["timeUnit"] = definition["timeUnit"]
    else:
        return
    existing = next(
        (other for other in plan.steps if other | step == other and other.keys() - step.keys() == {"as"}), None
    )
    binding.column = (
        existing["as"]
        if existing
        else f"{sanitize_name(name)}_{'bin' if binding.bin else 'period'}_{len(plan.steps) + 1}"
    )
    binding.end = f"{binding.column}_end" if binding.bin else None
    if not existing:
        plan.steps.append(step | {"as": binding.column})


def sanitize_name(name: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in name)


def plan_sort(plan: EncodingPlan, binding: ChannelBinding) -> Spec | None:
    """Return the aggregate that sorts the discrete channel of `binding`, or None. Sets `binding.order`."""
    sort = binding.definition.get("sort")
    if isinstance(sort, str) and sort not in ("ascending", "descending"):
        sort = {"encoding": sort.removeprefix("-"), "order": "descending" if sort[0] == "-" else "ascending"}
    if not isinstance(sort, dict) or not views.is_discrete(binding.channel, binding.definition, plan.view):
        return None
    op, name = sort.get("op"), sort.get("field")
    if "encoding" in sort:
        other = plan.get_binding(sort["encoding"])
        if other is None or other.op in ("argmin", "argmax"):
            return None
        op, name = other.op, other.definition.get("field")
    if name is None and op != "count":
        return None
    op = op or ("sum" if binding.channel not in views.FACETS and _is_sorted_by_sum(plan, str(name)) else "min")
    binding.descending = sort.get("order") == "descending"
    binding.order = f"{sanitize_name(binding.column)}_by_{op}" + (
        "" if op == "count" else f"_{sanitize_name(str(name))}"
    )
    return {"op": op, "as": binding.order} | ({} if op == "count" else {"field": name})


def _is_sorted_by_sum(plan: EncodingPlan, name: str) -> bool:
    """Return whether the default sort op for the field `name` is sum, as on a stacked chart, and not min."""
    view = plan.view
    measures = [
        binding
        for binding in plan.bindings
        if binding.channel in ("x", "y", "theta", "radius")
        and not binding.bin
        and views.infer_type(binding.channel, binding.definition, view) == "quantitative"
        and f"{binding.channel}2" not in view["encoding"]
    ]
    default = views.get_mark_type(view) in ("bar", "area", "arc")
    if not any(binding.definition.get("stack", default) for binding in measures):
        return False
    keys = [
        binding
        for binding in plan.bindings
        if not binding.op and binding not in measures and binding.channel != "tooltip"
    ]
    unstacked_fields = {binding.column for binding in keys if binding.channel in _NOT_STACKED_BY}
    if plan.is_aggregated and all(binding.column in unstacked_fields for binding in keys):
        return False
    return unescape_field(name) not in {binding.column for binding in keys if binding.channel not in views.FACETS}


def _add_aggregate_steps(
    plan: EncodingPlan, keys: list[ChannelBinding], sorts: list[tuple[ChannelBinding, Spec, list[str]]]
) -> None:
    by = list(dict.fromkeys(name for binding in keys for name in (binding.column, binding.end) if name))
    entries: list[Spec] = []
    after: list[Spec] = []
    # Vega derives periods and bins again, so each needs a value of its field that falls inside it.
    for name in dict.fromkeys(views.get_field_name(binding.definition) for binding in keys):
        plan.kept_fields.append(name)
        uses = {binding.column: binding for binding in keys if views.get_field_name(binding.definition) == name}
        binding = next(iter(uses.values()))
        if name in uses:
            continue
        if len(uses) > 1:
            entries.append({"op": "min", "field": binding.definition["field"], "as": name})
        else:
            after.append({"calculate": binding.representative_expression, "as": name})
    for binding in (binding for binding in plan.bindings if binding.op):
        if isinstance(aggregate := binding.definition["aggregate"], dict):  # a field of the row with the least or most
            row = _register_aggregate(plan, entries, str(binding.op), aggregate[binding.op], drawn=False)
            after.append(
                {
                    "calculate": f"{format_datum_access(row)}[{json.dumps(binding.column)}]",
                    "as": f"{row}_{binding.column}",
                }
            )
            binding.column = after[-1]["as"]
        else:
            binding.column = _register_aggregate(plan, entries, str(binding.op), binding.definition.get("field"))
    for _, sort, sort_by in sorts:
        if {binding.column for binding in keys} == set(sort_by):
            entries.append(sort)
        elif sort["op"] in _ROLLUP_AGGREGATES:
            part = _register_aggregate(plan, entries, sort["op"], sort.get("field"), drawn=False)
            after.append(
                {"joinaggregate": [sort | {"op": _ROLLUP_AGGREGATES[sort["op"]], "field": part}], "groupby": sort_by}
            )
        else:
            plan.steps.append({"joinaggregate": [sort], "groupby": sort_by})
            entries.append({"op": "min", "field": sort["as"], "as": sort["as"]})
    plan.steps += [{"aggregate": entries, "groupby": by}, *after]


def _register_aggregate(
    plan: EncodingPlan, entries: list[Spec], op: str, source: str | None, *, drawn: bool = True
) -> str:
    """Add an aggregate to `entries` and return its field name: the name of `source` where possible, to keep
    its title.
    """
    entry = {"op": op} | ({} if op == "count" or source is None else {"field": source})
    name = next((str(other["as"]) for other in entries if other == entry | {"as": other["as"]}), None)
    if name is None:
        taken = {*plan.kept_fields, *(other["as"] for other in entries)}
        name = unescape_field(source or "")
        if op not in _IDEMPOTENT_AGGREGATES or name in taken or not drawn:
            name = "count" if op == "count" else f"{op}_{sanitize_name(name)}"
        while name in taken:
            name += "_"
        entries.append(entry | {"as": name})
    if drawn and name not in plan.kept_fields:
        plan.kept_fields.append(name)
    return name
