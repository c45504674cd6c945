"""A chart's query as chips, and the edits that each chip offers. The page posts an option's `edits` back unchanged."""

from collections.abc import Sequence
from copy import replace
from typing import Literal

from chartchat.chart.chart import Chart
from chartchat.chart.definition import Edit, SetEncoding
from chartchat.cli.web.endpoints import Json
from chartchat.data.table import Column, Table
from chartchat.errors import ChartChatError, InvalidRequestError
from chartchat.query import defaults, edits, nodes
from chartchat.query.describe import describe_limit
from chartchat.query.labels import capitalize_phrase, describe_column, describe_expression, describe_predicate
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Query, TimeBucket, TimePart, TimeUnit
from chartchat.query.periods import SECONDS_PER_UNIT
from chartchat.query.resolve import get_source_table
from chartchat.query.value_types import infer_column_type, infer_type

type ChipRole = Literal["measure", "dimension", "limit"]

TIME_UNITS: tuple[TimeUnit, ...] = ("year", "quarter", "month", "week", "day", "hour")
CATEGORY_KINDS = ("category", "ordered category")
CUSTOM_CHART_MESSAGE = "This is a custom chart, so its marks cannot be selected. Describe the change in the chat."
LIMIT_SIZES = (3, 5, 10, 20)
_AGGREGATES: tuple[nodes.AggregateFunction, ...] = ("sum", "mean", "median", "min", "max")


def get_query_and_table(chart: Chart) -> tuple[Query, Table]:
    """Return the query of `chart` and the columns of its source. Raise InvalidRequestError for a custom chart."""
    if chart.query is None:
        raise InvalidRequestError(CUSTOM_CHART_MESSAGE)
    return chart.query, get_source_table(chart.query.source, chart.dataset)


def build_option(label: str, summary: str, *option_edits: Edit) -> Json:
    """Return a menu item. `summary` stands for the request in the conversation and the history."""
    return {"label": capitalize_phrase(label), "summary": summary, "edits": option_edits}


def build_chips(chart: Chart) -> list[Json] | None:
    """Return a chip for each measure, dimension, filter and limit, or None if `chart` has no usable query."""
    try:
        query, table = get_query_and_table(chart)
        return _list_chips(query, table)
    except ChartChatError:
        return None


def list_chip_options(chart: Chart, role: ChipRole, index: int | None) -> list[Json]:
    """Return the replacements for the chip of `role` at `index`, or the possible additions if `index` is None."""
    query, table = get_query_and_table(chart)
    items = {"measure": query.measures, "dimension": query.dimensions, "limit": query.limits}[role]
    if (index is None and role == "limit") or (index is not None and not 0 <= index < len(items)):
        raise InvalidRequestError(f"The chart has no such {role}.")
    if role == "measure":
        return _list_measure_options(query, table, index)
    if role == "dimension":
        return _list_dimension_options(query, table, index)
    return _list_limit_options(query, table, query.limits[index or 0])


def replace_dimension(query: Query, table: Table, dimension: Expression, index: int) -> tuple[Edit, ...]:
    """Return the edits that replace a dimension. Between periods and categories, the chart type is chosen again."""
    was_time, is_time = (bool(infer_type(item, table).time_unit) for item in (query.dimensions[index], dimension))
    reset = (SetEncoding(cleared=("kind", "horizontal")),) if was_time != is_time else ()
    return (edits.ReplaceDimension(dimension, index), *reset)


def list_time_units(column: Column) -> list[TimeUnit]:
    """Return the units that the dates of `column` can be grouped by, coarsest first."""
    finest = infer_column_type(column).time_unit
    if finest is None or column.type not in ("date", "datetime"):
        return []
    return [unit for unit in TIME_UNITS if SECONDS_PER_UNIT[unit] >= SECONDS_PER_UNIT[finest]]


def serialize_filter_columns(chart: Chart) -> list[Json]:
    """Return the columns that `chart` can be filtered by, each with the kind of editor that it needs."""
    columns = []
    for column in get_query_and_table(chart)[1].columns:
        is_period = column.kind == "time" and column.low is not None
        editor = "period" if is_period else "range" if column.kind == "measure" else "values"
        bounds = {"low": column.low, "high": column.high}
        label = capitalize_phrase(describe_column(column))
        columns.append({"id": column.id, "label": label, "editor": editor, "version": chart.version, **bounds})
    return columns


def get_filter_column_id(predicate: nodes.Predicate) -> str | None:
    """Return the one column that `predicate` restricts, or None if there are several or it is on aggregates."""
    column_ids = nodes.get_column_ids(predicate)
    return column_ids[0] if len(column_ids) == 1 and not nodes.is_aggregated(predicate) else None


def _list_chips(query: Query, table: Table) -> list[Json]:
    def build_chip(role: str, label: str, removal: Sequence[Edit], **details: object) -> Json:
        option = build_option(label, f"Remove “{label}”", *removal) if removal else None
        return {"role": role, "label": capitalize_phrase(label), "removal": option, **details}

    chips = []
    for index, measure in enumerate(query.measures):
        label = describe_expression(measure, table, query.dimensions, explicit=True)
        chips.append(
            build_chip("measure", label, [edits.RemoveMeasure(index)] * (len(query.measures) > 1), index=index)
        )
    for index, dimension in enumerate(query.dimensions):
        label = describe_expression(dimension, table, explicit=True)
        chips.append(build_chip("dimension", label, [edits.RemoveDimension(index)], index=index))
    for predicate in (*query.where, *query.having):
        details = {"predicate": predicate, "column_id": get_filter_column_id(predicate)}
        chips.append(
            build_chip("filter", describe_predicate(predicate, table), [edits.RemoveFilter(predicate)], **details)
        )
    for index, limit in enumerate(query.limits):
        removal = [edits.SetLimit(None), *(edits.SetLimit(other) for other in query.limits if other != limit)]
        chips.append(build_chip("filter", describe_limit(limit, query, table), removal, index=index, is_limit=True))
    return chips


def _list_measure_options(query: Query, table: Table, index: int | None) -> list[Json]:
    current = None if index is None else nodes.strip_windows(query.measures[index])

    def build_measure_option(measure: Expression) -> Json:
        label = describe_expression(measure, table, query.dimensions, explicit=True)
        if index is None:
            return build_option(label, f"Add {label}", edits.AddMeasure(measure))
        option = build_option(label, f"Show {label} instead", edits.ReplaceMeasure(measure, index))
        return option | {"is_current": measure == current}

    columns = [column for column in table.columns if column.kind == "measure"]
    measures: list[Expression]
    if any(map(nodes.is_aggregated, query.measures)):
        flags = [column for column in table.columns if column.semantics.positive_values]
        measures = [*map(defaults.get_default_measure, [*columns, *flags]), defaults.get_entity_count(table)]
    else:
        measures = [ColumnRef(column.id) for column in columns]
    options = [build_measure_option(m) for m in dict.fromkeys(measures) if m == current or m not in query.measures]
    match current:
        case Aggregate(operand=ColumnRef(column_id)) if (column := table.column(column_id)) in columns:
            can_sum = defaults.get_default_measure(column) == Aggregate("sum", ColumnRef(column.id))
            functions = _AGGREGATES[0 if can_sum else 1 :]
            variants = [build_measure_option(replace(current, function=name, quantile=None)) for name in functions]
            others = [option for option in options if not any(option["label"] == item["label"] for item in variants)]
            return [{"heading": "Calculation"}, *variants, {"heading": "Other measures"}, *others]
    return options


def _list_dimension_options(query: Query, table: Table, index: int | None) -> list[Json]:
    current = None if index is None else query.dimensions[index]

    def build_dimension_option(dimension: Expression) -> Json:
        label = describe_expression(dimension, table, explicit=has_several_dates)
        if index is None:
            return build_option(label, f"Split by {label}", edits.AddDimension(dimension))
        option = build_option(label, f"By {label} instead", *replace_dimension(query, table, dimension, index))
        return option | {"is_current": dimension == current}

    def build_group(heading: str, dimensions: Sequence[Expression]) -> list[Json]:
        unused = [dimension for dimension in dimensions if dimension == current or dimension not in query.dimensions]
        return [{"heading": heading}, *map(build_dimension_option, unused)] if unused else []

    time_columns = [column for column in table.columns if column.kind == "time"]
    has_several_dates = len(time_columns) > 1
    categories = [ColumnRef(column.id) for column in table.columns if column.kind in CATEGORY_KINDS]
    groups = [build_group("Categories", categories), build_group("Time", _list_time_dimensions(time_columns))]
    is_time = current is not None and infer_type(current, table).time_unit
    return [option for group in (groups[::-1] if is_time else groups) for option in group]


def _list_time_dimensions(columns: Sequence[Column]) -> list[Expression]:
    dimensions: list[Expression] = []
    for column in columns:
        reference, units = ColumnRef(column.id), list_time_units(column)
        dimensions += [TimeBucket(reference, unit) for unit in units] or [reference]
        dimensions += [TimePart(reference, "weekday")] * ("day" in units)
        dimensions += [TimePart(reference, "hour_of_day")] * ("hour" in units)
    return dimensions


def _list_limit_options(query: Query, table: Table, current: nodes.Limit) -> list[Json]:
    limits = [replace(current, top=size, bottom=None, skip=0) for size in LIMIT_SIZES]
    limits += [replace(current, top=None, bottom=size, skip=0) for size in LIMIT_SIZES]
    options = []
    for limit in limits:
        label = describe_limit(limit, query, table)
        options.append(
            build_option(label, capitalize_phrase(label), edits.SetLimit(limit)) | {"is_current": limit == current}
        )
    return options
