"""Checks of a spec against the profiles and semantics of its columns."""

from collections.abc import Iterator

from chartchat.chart.checks.context import (
    CheckContext,
    Diagnostic,
    Layer,
    build_grouping_transforms,
    build_merge_edit,
    get_bodies,
)
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES
from chartchat.chart.spec import Spec
from chartchat.chart.spec_edits import RemoveProperty, SetProperty, SpecEdit
from chartchat.chart.units import Channel
from chartchat.data.table import Column, Table

_MIN_CONFIDENCE = 0.6
_FILLED_MARKS = ("bar", "area")
_SYMLOG_TICKS = [0, *(sign * 10**power for power in range(16) for sign in (1, -1))]


def check_year_as_date(context: CheckContext) -> Iterator[Diagnostic]:
    """Report integer years typed as temporal: Vega-Lite reads 2024 as milliseconds since 1970."""
    for layer, channel, column in _iter_encoded_columns(context):
        if column.grain != "year" or column.type != "integer" or channel.aggregate:
            continue
        if channel.type == "temporal" or channel.body.get("timeUnit"):
            yield Diagnostic(
                f"{column.name} holds years as whole numbers, which would be drawn as moments in 1970. "
                "Type it as ordinal, with no timeUnit.",
                fatal=True,
                edits=_build_year_edits(layer, channel),
                repair_message=f"Drew {column.name} as years: typed as dates, they would all fall in 1970.",
            )
        elif channel.is_measure and channel.name in ("x", "y") and _has_default_labels(channel):
            edits = [build_merge_edit(channel, "axis", format="d", tickMinStep=1)]
            edits += [] if channel.scale else [build_merge_edit(channel, "scale", zero=False, nice=False)]
            yield Diagnostic(f"{column.name} is written as 2,024.", False, edits, f"Wrote {column.name} as years.")


def _has_default_labels(channel: Channel) -> bool:
    axis = channel.body.get("axis", {})
    return axis is not None and not axis.keys() & {"format", "labelExpr"}


def _build_year_edits(layer: Layer, channel: Channel) -> list[SpecEdit]:
    body = {key: value for key, value in channel.body.items() if key not in ("timeUnit", "format", "scale")}
    for guide in ("axis", "legend"):
        if body.get(guide):
            body[guide] = {key: value for key, value in body[guide].items() if key not in ("format", "tickCount")}
    is_continuous_axis = channel.name in ("x", "y") and layer.unit.mark not in ("bar", "rect", "boxplot")
    return [SetProperty(channel.path, body | {"type": "quantitative" if is_continuous_axis else "ordinal"})]


def check_field_types(context: CheckContext) -> Iterator[Diagnostic]:
    for layer, channel, column in _iter_encoded_columns(context):
        if channel.aggregate in ("count", "distinct", "valid", "missing") or channel.name in ("tooltip", "order"):
            continue
        is_numeric = column.type in ("integer", "number")
        is_temporal = channel.type == "temporal" or channel.body.get("timeUnit")
        if column.type == "text" and channel.type == "quantitative" and not _has_digits(column):
            yield Diagnostic(
                f"{column.name} holds words, so it has no amounts to draw. Count it, or group by it.", True
            )
        elif column.type == "text" and is_temporal and not _has_digits(column):
            yield Diagnostic(f"{column.name} holds words, not dates. Type it as nominal or ordinal.", True)
        elif is_numeric and is_temporal and column.grain != "year" and abs(float(column.high or 0)) < 1e10:
            yield Diagnostic(
                f"{column.name} holds numbers, which as dates all fall in 1970. Type it as a number.", True
            )
        elif _is_untyped_measure(layer, channel, column):
            yield Diagnostic(
                f"{column.name} has no type, so each of its amounts is drawn as a category. Type it as quantitative.",
                edits=[SetProperty((*channel.path, "type"), "quantitative")],
                repair_message=f"Drew {column.name} as amounts, not as categories.",
            )
    for layer in context.layers:
        for step, fields in zip(layer.unit.transforms, layer.stages, strict=False):
            source = fields.known.get(step.body.get("field", "")) if "timeUnit" in step.body else None
            if source and source.column and not source.op and source.column.type == "integer" and source.column.grain:
                yield Diagnostic(
                    f"{source.column.name} already holds years; a timeUnit makes them all 1970. Drop it.", True
                )


def _has_digits(column: Column) -> bool:
    return any(character.isdigit() for value in column.values for character in str(value))


def _is_untyped_measure(layer: Layer, channel: Channel, column: Column) -> bool:
    untyped = "type" not in channel.body and channel.is_discrete and channel.name in ("x", "y", "theta", "size")
    return untyped and column.kind == "measure" and (column.distinct > MAX_CATEGORIES or layer.measure is None)


def check_summed_identifiers(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        for channel in layer.unit.field_channels:
            column = layer.get_field(channel).column
            if column and layer.get_aggregate(channel) == "sum" and column.kind in ("identifier", "time"):
                if channel.name == "order" or layer.get_field(channel).op not in (None, "sum"):
                    continue
                content = "dates or years" if column.kind == "time" else "identifiers"
                is_requested = (
                    context.get_requested_option("aggregate") == "sum"
                    and context.get_requested_option("y") == column.id
                )
                yield Diagnostic(
                    f"{column.name} holds {content}, whose sum means nothing. Count them instead.", not is_requested
                )


def check_non_additive_sums(context: CheckContext) -> Iterator[Diagnostic]:
    """Report a sum in a custom chart that adds values which its column's semantics say do not add up.

    A chart with a definition needs no check: its query follows the semantics.
    """
    for layer in () if context.chart.definition else context.layers:
        for column, steps, group_fields in _iter_sums(layer):
            for key, reason in _list_additivity_limits(column, layer.table):
                entry = {"op": "distinct", "field": key} if key else {"op": "count"}
                counts = {"aggregate": [entry | {"as": "__count"}], "groupby": group_fields}
                rows = context.query_rows(layer, [*steps, counts], None, aggregate="max", field="__count")
                if any(row[-1] and row[-1] > 1 for row in rows):
                    yield Diagnostic(f"The chart sums {column.name}, which {reason}.")


def _iter_sums(layer: Layer) -> Iterator[tuple[Column, list[Spec], list[str]]]:
    """Yield each source column that `layer` sums, with the transforms before the sum and the fields that group it."""
    steps, first = get_bodies(layer.unit.transforms), len(layer.row_transforms)
    if first == len(steps):
        keys = build_grouping_transforms(layer.unit)
        names = [channel.field for channel in layer.unit.field_channels if channel.aggregate == "sum"]
        steps, group_fields = [*steps, *keys], [key["as"] for key in keys]
    else:
        names = [entry["field"] for entry in steps[first].get("aggregate", ()) if entry["op"] == "sum"]
        facets = [channel.field for channel, _ in layer.unit.facets]
        steps, group_fields = steps[:first], [*steps[first].get("groupby", ()), *facets]
    for name in dict.fromkeys(map(str, names)):
        field = layer.stages[first].known.get(name)
        if field and field.column and not field.op and field.column in layer.table.columns:
            yield field.column, steps, group_fields


def _list_additivity_limits(column: Column, table: Table) -> list[tuple[str | None, str]]:
    """Return each column (None for the row itself) that must have one value in a sum of `column`, and the reason."""
    semantics, time_column = column.semantics, table.semantics.time_column
    limits: list[tuple[str | None, str]] = [
        (key, f"mixes several values of {table.column(key).name}. Filter or group by it")
        for key in semantics.additive_within
    ]
    if semantics.confidence < _MIN_CONFIDENCE:
        return limits
    if semantics.additivity == "non_additive" and not semantics.is_summable:
        limits.append((None, "does not add up. Use its mean or median"))
    elif semantics.additivity in ("semi_additive", "cumulative") and time_column:
        limits.append((time_column, "is a level at each date and does not add up over time. Use its last value"))
    elif semantics.additivity == "repeated" and semantics.repeated_per:
        limits.append(
            (None, f"repeats on each row of one {table.column(semantics.repeated_per).name}. Count it once for each")
        )
    return limits


def check_log_scales(context: CheckContext) -> Iterator[Diagnostic]:
    """Report log scales with stacked marks or non-positive values, which render a blank chart."""
    for layer in context.layers:
        for channel in layer.unit.field_channels:
            if channel.scale.get("type") != "log" or channel.name not in ("x", "y") or not channel.is_measure:
                continue
            from_zero = (
                layer.unit.mark in _FILLED_MARKS
                and not _has_range_channel(layer, channel)
                and _is_stacking_enabled(layer, channel)
            )
            if from_zero or _has_non_positive_values(context, layer, channel):
                edits: list[SpecEdit] = [build_merge_edit(channel, "scale", type="symlog", base=None)]
                if (axis := channel.body.get("axis", {})) is not None and "values" not in axis:
                    edits.append(build_merge_edit(channel, "axis", values=sorted(_SYMLOG_TICKS)))
                cause = f"its {layer.unit.mark}s start at zero" if from_zero else "it has values at or below zero"
                yield Diagnostic(
                    f"{layer.get_display_name(channel)} cannot be drawn on a log scale: {cause}. Use a symlog scale.",
                    fatal=True,
                    edits=edits,
                    repair_message=f"Used a symmetric log scale for {layer.get_display_name(channel)}, since {cause}.",
                )


def _is_stacking_enabled(layer: Layer, channel: Channel) -> bool:
    return channel.body.get("stack", True) not in (None, False)


def _has_range_channel(layer: Layer, channel: Channel) -> bool:
    return f"{channel.name}2" in layer.unit.encoding or f"{channel.name}2" in layer.unit.style


def _has_non_positive_values(context: CheckContext, layer: Layer, channel: Channel) -> bool:
    column = layer.get_field(channel).column
    if (
        layer.get_aggregate(channel) in ("count", "distinct")
        or "domain" in channel.scale
        or "domainMin" in channel.scale
    ):
        return False
    if column and isinstance(column.low, int | float) and column.low > 0:
        return False
    return context.query_minimum(layer, channel) <= 0


def check_truncated_baseline(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        channel = layer.measure
        if (
            layer.unit.mark != "bar"
            or not channel
            or channel.name not in ("x", "y")
            or _has_range_channel(layer, channel)
        ):
            continue
        shared_channels = (
            other.unit.get_channel(channel.name)
            for other in context.layers
            if other.unit.frame_path == layer.unit.frame_path
        )
        independent = context.spec.get("resolve", {}).get("scale", {}).get(channel.name) == "independent"
        for scale_channel in [channel] if independent else filter(None, shared_channels):
            yield from _check_baseline_scale(layer, channel, scale_channel)


def _check_baseline_scale(layer: Layer, channel: Channel, scale_channel: Channel) -> Iterator[Diagnostic]:
    scale, name = scale_channel.scale, layer.get_display_name(channel)
    if scale.get("type") == "log":
        return
    domain = scale.get("domain")
    start = scale.get("domainMin", domain[0] if isinstance(domain, list) and domain else None)
    if isinstance(start, int | float) and start > 0 and not scale.get("zero"):
        message = f"The bars of {name} start at {start:,g}, not zero, which exaggerates their differences."
        clip_edits = [] if layer.unit.style.get("clip") else [layer.build_mark_edit(clip=True)]
        yield Diagnostic(
            f"{message} Remove the domain, or draw points.", False, clip_edits, "Cut the bars at the axis."
        )
    elif scale.get("zero") is False and start is None:
        edits: list[SpecEdit] = (
            [build_merge_edit(scale_channel, "scale", zero=None)]
            if len(scale) > 1
            else [RemoveProperty((*scale_channel.path, "scale"))]
        )
        message = f"The bars of {name} do not start at zero, which exaggerates their differences."
        yield Diagnostic(message, False, edits, f"Started the bars of {name} at zero, so that their lengths compare.")


def check_sample_transforms(context: CheckContext) -> Iterator[Diagnostic]:
    for layer in context.layers:
        for step in layer.unit.transforms:
            if step.body.get("sample", layer.table.row_count) < layer.table.row_count:
                size, total = step.body["sample"], layer.table.row_count
                has_totals = any(
                    layer.get_aggregate(channel) in ("sum", "count") for channel in layer.unit.field_channels
                )
                yield Diagnostic(
                    f"The chart uses a random {size:,.0f} of {total:,} rows. Remove the sample.", has_totals
                )


def _iter_encoded_columns(context: CheckContext) -> Iterator[tuple[Layer, Channel, Column]]:
    for layer in context.layers:
        for channel in (*layer.unit.field_channels, *(channel for channel, _ in layer.unit.facets)):
            if column := layer.get_source_column(channel):
                yield layer, channel, column
