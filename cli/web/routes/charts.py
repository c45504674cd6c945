"""Moving among chart versions, and the details of one: its numbers, SQL, spec, chip options and marks."""

import json

import sqlglot

from chartchat.cli.web import chips, selection
from chartchat.cli.web.endpoints import PROJECT_PATH, VERSION_PATH, Context, Json, Parameters, build_route
from chartchat.cli.web.payloads import run_project_job, serialize_drawing, serialize_rows, serialize_source_rows
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.nodes import Aggregate, ColumnRef, Predicate, Query, Scalar
from chartchat.query.resolve import resolve_query

MAX_NUMBER_ROWS = 1000
MAX_SOURCE_ROWS, MAX_SOURCE_COLUMNS = 100, 60
MAX_LISTED_VALUES = 200


class OptionsRequest(Parameters, frozen=True):
    role: chips.ChipRole
    index: int | None = None


class ValuesRequest(Parameters, frozen=True):
    column: str
    search: str = ""


class SelectionRequest(Parameters, frozen=True):
    datum: dict[str, Scalar | None]


class RowsRequest(Parameters, frozen=True):
    predicates: tuple[Predicate, ...]


def checkout_version(context: Context) -> Json:
    return run_project_job(context.session, lambda: context.project.checkout(context.request.path_params["version"]))


def delete_chart(context: Context) -> Json:
    number = context.request.path_params["number"]
    return run_project_job(context.session, lambda: context.project.delete_chart(number)) | {"message": ""}


def list_history(context: Context) -> list[Json]:
    versions = context.project.history()
    previous_numbers = [None, *(version.number for version in versions)]
    return [
        {"version": v.number, "parent": v.parent, "summary": v.summary, "is_branch": v.parent != previous}
        for previous, v in zip(previous_numbers, versions, strict=False)
    ]


def get_numbers(context: Context) -> Json:
    numbers = context.chart.numbers()
    result = numbers.result
    quantities = [name in numbers.measures for name in result.columns]
    table = serialize_rows(result.columns, result.rows[:MAX_NUMBER_ROWS], quantities)
    return table | {"is_truncated": result.truncated or len(result.rows) > MAX_NUMBER_ROWS}


def get_sql(context: Context) -> Json:
    chart = context.chart
    sql = resolve_query(chart.query, chart.dataset).sql if chart.query else chart.numbers().result.sql
    return {"text": sqlglot.transpile(sql, read="duckdb", pretty=True)[0] if sql else "This chart has no SQL."}


def get_spec(context: Context) -> Json:
    return {"text": json.dumps(context.chart.spec, indent=2, ensure_ascii=False)}


def list_options(context: Context) -> list[Json]:
    request = context.parse_parameters(OptionsRequest)
    return chips.list_chip_options(context.chart, request.role, request.index)


def list_values(context: Context) -> Json:
    """Return the most frequent values of a column that contain the search text, with their row counts."""
    request, chart = context.parse_parameters(ValuesRequest), context.chart
    query, table = chips.get_query_and_table(chart)
    column = table.column(request.column)
    reference, is_text = ColumnRef(column.id), column.type == "text"
    where: list[Predicate] = [nodes.Not(nodes.IsNull(reference))]
    where += [nodes.TextMatch(reference, request.search)] if request.search and is_text else []
    is_ordered = column.kind == "ordered category" or not is_text
    order = nodes.Order(reference) if is_ordered else nodes.Order(descending=True)
    counts = Query(query.source, (reference,), (Aggregate("count"),), tuple(where), order_by=(order,))
    resolved = resolve_query(counts, chart.dataset)
    result = resolved.run(MAX_LISTED_VALUES if is_text or not request.search else None)
    rows = [row for row in result.rows if is_text or request.search in str(row[0])][:MAX_LISTED_VALUES]
    values = [{"value": value, "label": resolved.fields[0].format_value(value), "count": n} for value, n in rows]
    return {"values": values, "is_truncated": result.truncated}


def describe_mark(context: Context) -> Json:
    datum = context.parse_parameters(SelectionRequest).datum
    try:
        return selection.build_mark_menu(context.chart, datum)
    except InvalidRequestError as error:
        return {"unavailable": str(error)}


def list_source_rows(context: Context) -> Json:
    """Return the first source rows that pass the chart's row filters and the mark's predicates, and their count."""
    chart, predicates = context.chart, context.parse_parameters(RowsRequest).predicates
    query, table = chips.get_query_and_table(chart)
    where = (*resolve_query(query, chart.dataset).effective.where, *predicates)
    columns = table.columns[:MAX_SOURCE_COLUMNS]
    listing = Query(query.source, measures=tuple(ColumnRef(column.id) for column in columns), where=where)
    count = Query(query.source, measures=(Aggregate("count"),), where=where)
    rows = resolve_query(listing, chart.dataset).run(MAX_SOURCE_ROWS).rows
    return serialize_source_rows(columns, rows) | {"row_count": resolve_query(count, chart.dataset).run().rows[0][0]}


ROUTES = [
    build_route("POST", PROJECT_PATH + "/undo", lambda context: run_project_job(context.session, context.project.undo)),
    build_route("POST", PROJECT_PATH + "/redo", lambda context: run_project_job(context.session, context.project.redo)),
    build_route("POST", PROJECT_PATH + "/charts/{number:int}/delete", delete_chart),
    build_route("POST", VERSION_PATH + "/checkout", checkout_version),
    build_route("GET", PROJECT_PATH + "/history", list_history),
    build_route("GET", VERSION_PATH, lambda context: serialize_drawing(context.chart)),
    build_route("GET", VERSION_PATH + "/numbers", get_numbers),
    build_route("GET", VERSION_PATH + "/sql", get_sql),
    build_route("GET", VERSION_PATH + "/spec", get_spec),
    build_route("GET", VERSION_PATH + "/options", list_options),
    build_route("GET", VERSION_PATH + "/columns", lambda context: chips.serialize_filter_columns(context.chart)),
    build_route("GET", VERSION_PATH + "/values", list_values),
    build_route("POST", VERSION_PATH + "/selection", describe_mark),
    build_route("POST", VERSION_PATH + "/rows", list_source_rows),
]
