"""From a definition to a plot: chooses the kind and the channels, runs the query, and caps its categories."""

from copy import replace
from typing import Any

from chartchat.chart.definition import ChartDefinition, ChartKind
from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.kinds.kind import MAX_COLORS, Channel, Kind
from chartchat.chart.patterns.plot import Plot, sort_naturally
from chartchat.chart.patterns.titles import describe_field
from chartchat.chart.pushdown.escaping import shorten_values
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.defaults import get_default_measure
from chartchat.query.edits import ReplaceMeasure, apply_query_edit
from chartchat.query.fields import OutputField
from chartchat.query.labels import join_phrases
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Limit, Query
from chartchat.query.resolve import ResolvedQuery, get_source_table, resolve_query
from chartchat.query.value_types import infer_type

OTHER_LABEL = "All others"
_MAX_KPI_COUNT = 4
_MIN_LINE_PERIODS = 3
_SIZE_RANGE = range(50, 4001)
_NAMED_TIME_PARTS = {"weekday": 7, "month_of_year": 12, "quarter_of_year": 4}


def normalize_definition(definition: ChartDefinition, dataset: Dataset) -> ChartDefinition:
    """Return `definition` with the query that its kind draws: a box plot reads rows, and a pie aggregates them."""
    for side in ("width", "height"):
        if (pixels := getattr(definition.style, side)) is not None and pixels not in _SIZE_RANGE:
            raise InvalidRequestError(
                f"{side} is {pixels}. Give a number from {_SIZE_RANGE[0]} to {_SIZE_RANGE[-1]:,}."
            )
    query, name = definition.query, definition.encoding.kind
    if name is None and not query.dimensions and len(query.measures) == 1 and not _is_grouped(query):
        name = "histogram"
    if name is None:
        return definition
    kind, table = KINDS[name], get_source_table(query.source, dataset)
    if kind.normalize:
        definition = kind.normalize(definition, table)
    if kind.grouping == "rows":
        return replace(definition, query=ungroup_measures(definition.query, name))
    return (
        replace(definition, query=group_measures(definition.query, table)) if kind.grouping == "groups" else definition
    )


def group_measures(query: Query, table: Table) -> Query:
    """Return `query` with its default aggregate around each row-level measure."""
    for index, measure in enumerate(() if _is_grouped(query) else query.measures):
        total = Aggregate("sum" if infer_type(measure, table).is_additive else "mean", measure)
        aggregate = get_default_measure(table.column(measure.id)) if isinstance(measure, ColumnRef) else total
        query = apply_query_edit(query, ReplaceMeasure(aggregate, index))
    return query


def ungroup_measures(query: Query, kind: ChartKind) -> Query:
    """Return `query` with the operand of each aggregate as its measure."""
    if not _is_grouped(query):
        return query
    if query.having:
        raise InvalidRequestError(f"A {kind} chart draws single rows, so it cannot filter whole groups by a total.")
    measures = [nodes.strip_windows(nodes.strip_labels(measure)) for measure in query.measures]
    operands = [
        measure.operand
        for measure in measures
        if isinstance(measure, Aggregate) and measure.function not in ("count", "distinct")
        if measure.operand and not (measure.per or measure.where)
    ]
    if len(operands) < len(measures):
        raise InvalidRequestError(f"A {kind} chart needs a column of numbers, not a count or a ratio. Name one.")
    only_dimension = query.dimensions[0] if len(query.dimensions) == 1 else None
    limits = (replace(limit, dimension=limit.dimension or only_dimension, by=None) for limit in query.limits)
    order_by = (order if order.key in query.dimensions else replace(order, key=None) for order in query.order_by)
    return replace(query, measures=tuple(operands), limits=tuple(limits), order_by=tuple(order_by))


def plan_plot(definition: ChartDefinition, dataset: Dataset) -> Plot:
    """Return the plot of a normalized `definition`. Raise InvalidRequestError if its kind cannot show its query."""
    resolved = resolve_query(definition.query, dataset)
    _reject_empty_columns(resolved)
    name = definition.encoding.kind or _choose_kind(resolved)
    plot = _run_plot(definition, name, resolved)
    is_short_series = plot.x and plot.x.time_unit and plot.is_listed and plot.count_values(plot.x) < _MIN_LINE_PERIODS
    if definition.encoding.kind is None and name == "line" and is_short_series:
        plot.kind = name = "bar"
    kind = KINDS[name]
    caps = {} if definition.style.show_all else _find_exceeded_caps(plot, kind)
    if caps:
        query = resolved.effective
        kept = [limit for limit in query.limits if limit.dimension not in [cap.dimension for cap in caps]]
        capped = resolve_query(replace(query, limits=(*kept, *caps)), dataset)
        capped = replace(capped, semantic_notes=resolved.semantic_notes)
        plot = replace(_run_plot(definition, name, capped), description=plot.description, notes=[*caps.values()])
    _drop_leading_blanks(plot)
    _note_blank_groups(plot)
    _name_time_parts(plot)
    other = next((measure for measure in plot.measures if not encodings.is_numeric(measure)), None)
    if kind.needs_numbers and other:
        raise InvalidRequestError(f"{other.label} is not a number, so a {name} chart cannot draw it.")
    if kind.folds_measures:
        plot.fold_measures()
    if missing := next((channel for channel in kind.required_channels if getattr(plot, channel) is None), None):
        count = "a column" if missing == "x" else "two columns"
        raise InvalidRequestError(f"A {name} chart needs {count} to group by. Name its {missing}.")
    return plot


def _is_grouped(query: Query) -> bool:
    return any(map(nodes.is_aggregated, query.measures))


def _reject_empty_columns(resolved: ResolvedQuery) -> None:
    table = resolved.table
    for output in resolved.fields:
        for column in map(table.column, nodes.get_column_ids(output.expression)):
            if column.missing == table.row_count > 0 and not (column.distinct or table.remote):
                raise InvalidRequestError(
                    f"{column.name} is empty in every row. `chart-chat data` shows how it was read."
                )


def _choose_kind(resolved: ResolvedQuery) -> ChartKind:
    dimensions = [output for output in resolved.fields if output.role == "dimension"]
    measures = [output for output in resolved.fields if output.role == "measure"]
    has_time = any(output.time_unit for output in dimensions)
    if not _is_grouped(resolved.query) and not has_time:
        if len(measures) > 1:
            return "scatter" if len(measures) == 2 else "bubble"
        keys = {column_id for output in dimensions for column_id in nodes.get_column_ids(output.expression)}
        is_unique = any(resolved.table.column(key).distinct >= 0.9 * resolved.table.row_count for key in keys)
        return "bar" if is_unique or resolved.query.limits else "strip"
    if not dimensions:
        return "kpi" if len(measures) <= _MAX_KPI_COUNT else "bar"
    if len(dimensions) == 1 and len(measures) == 2 and (measures[0].unit == "%") != (measures[1].unit == "%"):
        return "bar_line"
    if encodings.get_bin_width(dimensions[0]) and measures[0].expression == Aggregate("count"):
        return "histogram"
    if len(dimensions) == 2 and len(measures) == 1 and all(output.time_part for output in dimensions):
        return "heatmap"
    query = resolved.effective
    is_ranked = any(order.key not in query.dimensions for order in query.order_by) or any(
        limit.partition_by or limit.dimension is None or len(dimensions) == 1 for limit in query.limits
    )
    return "line" if has_time and not is_ranked else "bar"


def _run_plot(definition: ChartDefinition, name: ChartKind, resolved: ResolvedQuery) -> Plot:
    kind = KINDS[name]
    result = resolved.run(kind.max_listed_rows)
    field_ids = [output.id for output in resolved.fields]
    labels = shorten_values(cell for row in result.rows for cell in row) if name != "wordcloud" else {}
    plot = Plot(
        definition,
        name,
        resolved,
        resolved.description,
        result,
        rows=[
            dict(zip(field_ids, map(labels.get, row, row, strict=True) if labels else row, strict=True))
            for row in result.rows
        ],
        column_types={output.id: output.type for output in resolved.fields},
        measures=tuple(output for output in resolved.fields if output.role == "measure"),
        view_sql=resolved.sql if result.truncated else None,
    )
    _assign_channels(plot, kind)
    is_ranked = resolved.effective.order_by or resolved.effective.limits
    if name in ("line", "area") and plot.x and encodings.is_numeric(plot.x) and not (plot.x.is_ordered or is_ranked):
        plot.x = replace(plot.x, is_ordered=True)  # a line reads serial numbers as a sequence
        plot.set_order(plot.x, sort_naturally(plot.list_values(plot.x), plot.x))
    return plot


def _assign_channels(plot: Plot, kind: Kind) -> None:
    if kind.channels is None:
        return
    query, encoding = plot.definition.query, plot.definition.encoding
    dimensions = [output for output in plot.resolved.fields if output.role == "dimension"]
    fields: dict[Expression, OutputField] = dict(zip(dict.fromkeys(query.measures), plot.measures, strict=False))
    fields |= dict(zip(dict.fromkeys(query.dimensions), dimensions, strict=False))
    assigned = {
        channel: output for channel in kind.channels if (output := fields.get(getattr(encoding, channel))) is not None
    }
    shade = assigned.get("color")
    if shade and shade.role == "measure" and len(plot.measures) > (1 if kind.folds_measures else 2):
        plot.measures = tuple(output for output in plot.measures if output != shade)
    channels = list(kind.channels)
    if kind.folds_measures and len(plot.measures) > 1 and "color" in channels:
        channels.remove("color")
        assigned.pop("color", None)
    if "x" in channels and "x" not in assigned and len(dimensions) == 1 and assigned.get("color") in dimensions:
        assigned |= {"x": dimensions[0]} if "x" in kind.required_channels else {}
    unassigned = [output for output in dimensions if output not in assigned.values()]
    free = [channel for channel in channels if channel not in assigned]
    if len(unassigned) > len(free):
        names = join_phrases([describe_field(plot, output) for output in dimensions])
        reason = " beside several measures" if len(channels) < len(kind.channels) else ""
        raise InvalidRequestError(f"A {plot.kind} chart has no room for {names}{reason}. Remove a grouping.")
    for channel, output in _match_channels(plot, unassigned, free).items():
        assigned[channel] = output
    for channel, output in assigned.items():
        setattr(plot, channel, output)


def _match_channels(plot: Plot, dimensions: list[OutputField], channels: list[Channel]) -> dict[Channel, OutputField]:
    """Return a channel for each of `dimensions`: in order, except where a dimension suits a particular one."""
    matched: dict[Channel, OutputField] = {}

    def take_channel(channel: Channel, candidates: list[OutputField]) -> None:
        candidate = next((output for output in candidates if output not in matched.values()), None)
        if candidate and channel in channels and channel not in matched:
            matched[channel] = candidate

    partitions = [key for limit in plot.resolved.effective.limits for key in limit.partition_by]
    times = [output for output in dimensions if output.time_unit]
    if "x" in channels and len(dimensions) > 1:
        take_channel("facet", [output for output in dimensions if output.expression in partitions])
    if plot.kind in ("slope", "dumbbell"):
        take_channel("color", times if len(dimensions) > 1 or "x" not in channels else [])
    elif plot.kind in ("scatter", "bubble") and len(plot.measures) > 1:
        channels = [channel for channel in channels if channel != "x"]
        is_named = plot.is_grouped and "detail" in channels
        by_count = sorted(dimensions, key=plot.count_values, reverse=True)
        take_channel("detail", [output for output in by_count if is_named or plot.count_values(output) > MAX_COLORS])
    elif plot.kind in ("line", "area"):
        cycles = [output for output in dimensions if output.time_part]
        take_channel("x", cycles if cycles and all(output.time_unit == "year" for output in times) else times)
    elif plot.kind in ("bar", "bar_line", "heatmap") and not any(output.time_part for output in dimensions):
        is_compared = plot.kind == "bar" and any(plot.count_values(output) < _MIN_LINE_PERIODS for output in times)
        take_channel("x", [] if is_compared else times)
    for channel in channels:
        take_channel(channel, dimensions)
    return matched


def _find_exceeded_caps(plot: Plot, kind: Kind) -> dict[Limit, str]:
    """Return a limit, and the note that states it, for each channel with more values than its cap."""
    limits, query = {}, plot.resolved.effective
    for channel, cap in kind.caps.items():
        output = plot.series if channel == "color" else getattr(plot, channel)
        if output is None or output.time_unit or output.time_part or (output.is_ordered and not cap.applies_to_ordered):
            continue
        is_limited = any(limit.dimension in (None, output.expression) for limit in query.limits)
        count = _count_values(plot, output)
        if is_limited or count <= cap.maximum:
            continue
        is_merged = cap.merges_rest and plot.is_grouped and all(m.additivity == "additive" for m in plot.measures)
        is_merged = is_merged and plot.definition.encoding.stack != "grouped" and not query.having
        kept = cap.kept - is_merged
        limit = Limit(output.expression, kept, other_label=OTHER_LABEL if is_merged else None, keep_ties=False)
        end, order = "top", next(iter(query.order_by), None)
        if channel == "x" and order and order.key not in query.dimensions and not is_merged:
            limit = replace(limit, by=order.key)
            end, limit = ("top", limit) if order.descending else ("bottom", replace(limit, top=None, bottom=kept))
        limits[limit] = f"Showing the {end} {kept} of {count:,} values of {describe_field(plot, output)}"
    return limits


def _count_values(plot: Plot, output: OutputField) -> int:
    if plot.is_listed:
        return len({row[output.id] for row in plot.rows})
    return int(plot.select_rows(f'count(DISTINCT "{output.id}")')[0][0])


def _drop_leading_blanks(plot: Plot) -> None:
    """Drop the first periods if a window has no value in them, as growth has none before there is a base."""
    x, query = plot.x, plot.resolved.query
    if not (x and x.time_unit and plot.is_listed) or nodes.strip_windows(query) == query:
        return
    periods_with_values = [row[x.id] for row in plot.rows if any(row[m.id] is not None for m in plot.measures)]
    if periods_with_values:
        first = min(periods_with_values)
        plot.replace_rows([row for row in plot.rows if row[x.id] >= first])


def _note_blank_groups(plot: Plot) -> None:
    """Name the categories that have no value, since they get no mark."""
    x = plot.x
    if x is None or x.is_ordered or not (plot.is_grouped and plot.is_listed):
        return
    groups = plot.group_rows(x).items()
    blanks = [x.format_value(key) for (key,), rows in groups if all(row[plot.value.id] is None for row in rows)]
    if blanks and len(plot.measures) == 1:
        plot.notes.append(f"No value for {join_phrases(blanks) if len(blanks) <= 3 else f'{len(blanks):,} groups'}")


def _name_time_parts(plot: Plot) -> None:
    """Replace the numbers of weekdays, months and quarters with their names, which tooltips and legends then show."""
    for output in plot.dimensions if plot.is_listed else ():
        if not (output.time_part and output.time_part in _NAMED_TIME_PARTS):
            continue
        numbers = range(1, _NAMED_TIME_PARTS[output.time_part] + 1)
        names: dict[Any, str] = {number: periods.format_time_part(number, output.time_part)[:3] for number in numbers}
        values = plot.list_values(output)
        for row in plot.rows:
            row[output.id] = names.get(row[output.id])
        named = replace(output, type="text", order=tuple(names.values()))
        plot.column_types[output.id] = "text"
        plot.set_order(named, map(names.get, values))
        for channel in ("x", "color", "facet", "detail"):
            if getattr(plot, channel) == output:
                setattr(plot, channel, named)
