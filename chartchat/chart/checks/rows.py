"""Checks that query the rows: double counting, too many categories, nulls and negative parts."""

import json
from collections.abc import Iterator

from chartchat.chart import spec_edits
from chartchat.chart.checks.context import COLOR_CHANNELS, CheckContext, Diagnostic, Layer, format_count, get_bodies
from chartchat.chart.checks.filters import iter_value_references
from chartchat.chart.expression import parse_expression
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES
from chartchat.chart.patterns.result_table import RESULT_TABLE
from chartchat.chart.pushdown.predicates import build_position_test
from chartchat.chart.spec import Spec
from chartchat.chart.spec_edits import InsertItem
from chartchat.chart.units import Channel, SpecNode
from chartchat.chart.validation.fields import FieldScope
from chartchat.chart.validation.provenance import Origin
from chartchat.chart.validation.transforms import RANK_OPERATIONS
from chartchat.errors import InvalidRequestError

MAX_LISTED_PLACES = 100
_RANKABLE_AGGREGATES = (
    "sum",
    "mean",
    "average",
    "median",
    "min",
    "max",
    "distinct",
    "valid",
    "q1",
    "q3",
    "stdev",
    "variance",
)


def check_mixed_hierarchy_levels(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        level, steps = layer.table.level, layer.unit.transforms
        if not level or not _is_summarizing(layer) or level in (groups := _get_grouping_columns(layer)):
            continue
        row_transforms = get_bodies(layer.row_transforms) + _get_post_aggregate_row_filters(layer)
        label = next((name for name in groups if layer.table.column(name).type == "text"), None)
        filtered_fields = {
            reference.field
            for step in row_transforms
            if "filter" in step
            for reference in iter_value_references(step["filter"], ())
        }
        if (
            label in filtered_fields
            and not _is_stacked_by(layer, label)
            and _has_one_level_per_label(context, layer, row_transforms, label)
        ):
            continue  # the rows are selected by label, and none is stacked on another
        counts = sorted(
            row
            for row in context.query_rows(layer, row_transforms, level, aggregate="distinct", field=label or level)
            if row[0]
        )
        if len(counts) < 2:
            continue
        selected_level = next((number for number, labels in counts if labels > 1), counts[0][0])
        level_filter, first = {"filter": {"field": level, "equal": selected_level}}, len(layer.row_transforms)
        insert_path = steps[first].path if first < len(steps) else None
        filter_edit = (
            InsertItem(insert_path[:-1], level_filter, int(insert_path[-1]))
            if insert_path
            else InsertItem((*layer.unit.path, "transform"), level_filter)
        )
        note = f"Level {selected_level} rows only: parent rows already include those under them"
        yield Diagnostic(
            f"{layer.table.name} holds parent rows and the rows that they sum, so this counts them twice. "
            f"Filter {level} to one value.",
            fatal=True,
            edits=[filter_edit, *spec_edits.build_subtitle_edits(context.spec, note)],
            repair_message=f"Kept the rows of level {selected_level}, "
            f"so that parent rows and their parts are not counted twice.",
        )


def _is_summarizing(layer: Layer) -> bool:
    unit = layer.unit
    is_aggregated = len(layer.row_transforms) < len(unit.transforms) or any(
        channel.aggregate for channel in unit.field_channels
    )
    return is_aggregated or unit.mark in ("bar", "area", "arc", "boxplot")


def _get_grouping_columns(layer: Layer) -> list[str]:
    """Return the ids of the source columns that `layer` groups by, those on an axis first."""
    channels = [*layer.unit.field_channels, *(channel for channel, _ in layer.unit.facets)]
    channels.sort(key=lambda channel: channel.name not in ("x", "y"))
    columns = [
        layer.get_source_column(channel) for channel in channels if not channel.aggregate and not channel.is_measure
    ]
    return [column.id for column in columns if column and column in layer.table.columns]


def _get_post_aggregate_row_filters(layer: Layer) -> list[Spec]:
    """Return the filters after an aggregate that read only group keys, and so commute with it."""
    row_filters, first = [], len(layer.row_transforms)
    for step, fields in zip(layer.unit.transforms[first:], layer.stages[first:], strict=False):
        unchanged = {
            name: field for name, field in fields.known.items() if layer.stages[first].known.get(name) == field
        }
        try:
            if "filter" in step.body:
                FieldScope(unchanged).validate_predicate(step.body["filter"], ())
                row_filters.append(step.body)
        except InvalidRequestError:
            continue
    return row_filters


def _is_stacked_by(layer: Layer, label: str) -> bool:
    is_on_axis = any(channel.field == label and channel.name in ("x", "y") for channel in layer.unit.field_channels)
    return layer.unit.mark in ("bar", "area", "arc") and not is_on_axis


def _has_one_level_per_label(context: CheckContext, layer: Layer, steps: list[Spec], label: str) -> bool:
    levels = context.query_rows(layer, steps, label, aggregate="distinct", field=str(layer.table.level))
    return all(count == 1 for _, count in levels)


def check_category_count(context: CheckContext) -> Iterator[Diagnostic]:
    if context.get_requested_option("show_all"):
        return
    for layer in context.layers:
        for channel in filter(None, map(layer.unit.get_channel, ("x", "y"))):
            if not _is_high_cardinality(layer, channel):
                continue
            total = context.query_count(layer, get_bodies(layer.unit.transforms), distinct=channel.field)
            if total > MAX_CATEGORIES:
                yield _build_category_limit_diagnostic(context, layer, channel, total)
                return


def _is_high_cardinality(layer: Layer, channel: Channel) -> bool:
    """Return whether `channel` may exceed MAX_CATEGORIES unordered values that no rank filter limits."""
    if not channel.is_discrete or channel.aggregate or channel.body.get("bin") or channel.body.get("timeUnit"):
        return False
    field = layer.get_field(channel)
    if field.op or _has_rank_filter(layer):
        return False
    if column := field.column:
        unordered = column.kind == "identifier" or (column.type == "text" and column.kind in ("category", "text"))
        return unordered and column.distinct > MAX_CATEGORIES
    return channel.type == "nominal" and layer.table.row_count > MAX_CATEGORIES and field.origin is Origin.DATA


def _has_rank_filter(layer: Layer) -> bool:
    for step, fields in zip(layer.unit.transforms, layer.stages, strict=False):
        ranks = [name for name, field in fields.known.items() if field.op in RANK_OPERATIONS]
        if "filter" in step.body and any(name in json.dumps(step.body["filter"]) for name in ranks):
            return True
    return False


def _build_category_limit_diagnostic(context: CheckContext, layer: Layer, channel: Channel, total: int) -> Diagnostic:
    label, name, limit, measure = (
        str(channel.field),
        layer.get_display_name(channel),
        MAX_CATEGORIES,
        layer.measure,
    )
    value: Spec = {"op": "count"}
    if measure and measure.field and measure.aggregate != "count":
        default_aggregate = "sum" if layer.unit.mark == "bar" else "mean"
        value = {
            "op": measure.aggregate if measure.aggregate in _RANKABLE_AGGREGATES else default_aggregate,
            "field": measure.field,
        }
    totals = {"aggregate": [value | {"as": "cap_value"}], "groupby": [label]}
    steps = [*get_bodies(layer.unit.transforms), totals, *_build_top_filter(label, limit)]
    top = [row[0] for row in context.query_rows(layer, steps, label, field="cap_value")]
    predicate: Spec = {"field": label, "oneOf": [category for category in top if category is not None]}
    if None in top:
        predicate = {"or": [predicate, f"!isValid(datum[{json.dumps(label)}])"]}
    sibling_layers = [
        other
        for other in context.layers
        if other.unit.frame_path == layer.unit.frame_path and label in other.stages[-1].known
    ]
    filters = [InsertItem((*other.unit.path, "transform"), {"filter": predicate}) for other in sibling_layers]
    note = f"Showing the top {len(top)} of {total:,} values of {name}"
    return Diagnostic(
        f"{name} has {total:,} values, too many to read. Keep the top ones, or group them.",
        edits=[] if layer.unit.repeated else [*filters, *spec_edits.build_subtitle_edits(context.spec, note)],
        repair_message=f"{note}. Ask for all of them to see the rest.",
    )


def check_map_coverage(context: CheckContext) -> Iterator[Diagnostic]:
    """Report the places that match no region, beyond those in the subtitle, and rows with impossible coordinates."""
    places = context.chart.inlined.unmatched_places
    if places and not any(note.endswith(", ".join(places)) for note in context.chart.notes):
        listed = ", ".join(places[:MAX_LISTED_PLACES]) + (", …" if len(places) > MAX_LISTED_PLACES else "")
        yield Diagnostic(f"{format_count(len(places), 'place')} match no region: {listed}.")
    layer = context.main_layer
    longitude, latitude = (layer and layer.unit.get_channel(name) for name in ("longitude", "latitude"))
    if layer and longitude and latitude and longitude.field and latitude.field:
        steps = [
            *get_bodies(layer.unit.transforms),
            {"filter": f"!({build_position_test(longitude.field, latitude.field)})"},
        ]
        if count := context.query_count(layer, steps):
            verb = "is" if count == 1 else "are"
            yield Diagnostic(f"{format_count(count, 'row')} with missing or impossible coordinates {verb} left out.")


def _build_top_filter(label: str, count: int) -> list[Spec]:
    """Return the transforms that keep the `count` values of `label` with the highest cap_value. Ties go by label."""
    order = [{"field": "cap_value", "order": "descending"}, {"field": label}]
    return [
        {"filter": {"field": "cap_value", "valid": True}},
        {"window": [{"op": "dense_rank", "as": "cap_rank"}], "sort": order},
        {"filter": {"field": "cap_rank", "lte": count}},
    ]


def check_missing_rows(context: CheckContext) -> Iterator[Diagnostic]:
    layer = context.main_layer
    if layer is None or layer.table.name == RESULT_TABLE:  # its blanks are gaps, which the subtitle names
        return
    channels = (
        channel for channel in layer.unit.field_channels if channel.name in ("x", "y", "theta", "size", *COLOR_CHANNELS)
    )
    required_columns = [layer.get_field(channel).column for channel in channels if _is_value_required(channel)]
    nullable_columns = {
        column.id: column for column in required_columns if column and column.missing and column in layer.table.columns
    }
    if not nullable_columns:
        return
    steps = [step.body for step in layer.row_transforms if not _is_null_filter(step)]
    if len(nullable_columns) == 1 and not steps:
        count = sum(column.missing for column in nullable_columns.values())
    else:
        null_predicate = " || ".join(f"!isValid(datum[{json.dumps(name)}])" for name in nullable_columns)
        count = context.query_count(layer, [*steps, {"filter": null_predicate}])
    if count:
        names = " or no ".join(column.name for column in nullable_columns.values())
        yield Diagnostic(f"{format_count(count, 'row')} with no {names} {'is' if count == 1 else 'are'} left out.")


def _is_value_required(channel: Channel) -> bool:
    is_count = channel.aggregate in ("count", "valid", "missing", "distinct")
    return not is_count and (not channel.is_discrete or bool(channel.body.get("timeUnit") or channel.body.get("bin")))


def _is_null_filter(step: SpecNode) -> bool:
    predicate = step.body.get("filter")
    if isinstance(predicate, str):
        operators = {
            node.value for node in parse_expression(predicate).walk() if node.kind in ("call", "unary", "binary")
        }
        return "isValid" in operators and operators <= {"isValid", "isFinite", "&&"}
    return isinstance(predicate, dict) and predicate.get("valid") is True


def check_negative_parts(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        channel = layer.measure
        if not channel or layer.get_aggregate(channel) in ("count", "distinct") or "theta2" in layer.unit.encoding:
            continue
        is_pie = layer.unit.mark == "arc" and channel.name == "theta"
        if not is_pie and not (layer.unit.mark in ("bar", "area") and channel.body.get("stack") == "normalize"):
            continue
        column = layer.get_field(channel).column
        if (
            not (column and isinstance(column.low, int | float) and column.low >= 0)
            and context.query_minimum(layer, channel) < 0
        ):
            shape = "a pie" if is_pie else "a 100% stack"
            yield Diagnostic(
                f"{layer.get_display_name(channel)} has negative values, which {shape} cannot show. Use plain bars.",
                True,
            )
