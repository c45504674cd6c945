"""Recovers the query behind a growth view that a store of format 1 holds. The view's SQL has fixed dates."""

from copy import replace

from sqlglot import exp

from chartchat.data.dataset import Dataset
from chartchat.data.guard import parse_select
from chartchat.data.table import Table
from chartchat.errors import DataError, InvalidRequestError
from chartchat.query import nodes
from chartchat.query.nodes import Expression, Predicate, Query, TimeUnit
from chartchat.query.sql_parsing import parse_expression, parse_predicate

_SUMMARY_PREFIX = "summary_of_"
_UNITS: dict[str, TimeUnit] = {"DAY": "day", "WEEK": "week", "MONTH": "month", "QUARTER": "quarter", "YEAR": "year"}


def convert_growth_view(view: Table, dataset: Dataset) -> Query | None:
    """Return the query over the source table that computes the rows of `view`, or None for any other kind of view.

    Its dimensions are the view's leading columns, which have the ids of their source columns, and its measure is the
    last one. The view holds growth as a fraction, and the query as a percentage.
    """
    if not (view.sql and view.name.startswith(_SUMMARY_PREFIX) and "__before" in view.sql):
        return None
    outer, *_, grouped = parse_select(view.sql).tree.copy().find_all(exp.Select)
    is_relative = isinstance(outer.selects[-1].unalias(), exp.Case)
    try:
        table = dataset.get_table(grouped.args["from_"].name)
        if window := outer.find(exp.Window):
            return _convert_period_series(grouped, window, table, is_relative)
        return _convert_period_pair(grouped, table, is_relative)
    except InvalidRequestError, DataError:  # a filter that no query node expresses, or a column that is gone
        return None


def _convert_period_series(grouped: exp.Select, window: exp.Window, table: Table, is_relative: bool) -> Query:
    """`grouped` selects a period, the other keys and a total. Its last filter is the fixed date range."""
    period, *keys, total = grouped.selects
    truncation, interval = period.find(exp.DateTrunc, exp.TimestampTrunc), window.find(exp.Interval)
    assert truncation and interval
    unit = _UNITS[truncation.text("unit").upper()]
    offset = nodes.Offset(int(interval.name), _UNITS[interval.text("unit").upper()])
    measure = nodes.Window(
        "growth" if is_relative else "difference",
        _parse_value(total, table),
        offset=None if offset == nodes.Offset(1, unit) else offset,
    )
    dimensions = (nodes.TimeBucket(nodes.ColumnRef(period.alias), unit), *(_parse_value(key, table) for key in keys))
    return Query(table.name, dimensions, (measure,), _parse_filters(_split_where(grouped)[:-1], table))


def _convert_period_pair(grouped: exp.Select, table: Table, is_relative: bool) -> Query | None:
    """`grouped` selects the keys and the totals of two named periods."""
    *keys, before, after = grouped.selects
    if not grouped.args.get("group"):  # its only key is a caption
        return None
    totals = _parse_period_total(after, table), _parse_period_total(before, table)
    measure = nodes.Arithmetic(totals[0], "growth" if is_relative else "-", totals[1])
    dimensions = tuple(_parse_value(key, table) for key in keys)
    return Query(table.name, dimensions, (measure,), _parse_filters(_split_where(grouped), table))


def _parse_period_total(total: exp.Expr, table: Table) -> Expression:
    """`total` is built from aggregates that each have a FILTER with the same date range."""
    date_range = next(total.find_all(exp.Between))
    first, last = (next(date_range.args[bound].find_all(exp.Literal)).name for bound in ("low", "high"))
    column = table.column(next(date_range.find_all(exp.Column)).name)
    period = (
        nodes.AbsolutePeriod(first, last) if column.type != "integer" else nodes.AbsolutePeriod(first[:4], last[:4])
    )
    condition = nodes.InPeriod(nodes.ColumnRef(column.id), period)
    for node in list(total.find_all(exp.Filter, exp.Coalesce))[::-1]:
        node.replace(node.this)
    return nodes.transform_nodes(
        _parse_value(total, table),
        lambda node: replace(node, where=condition) if isinstance(node, nodes.Aggregate) else node,
    )


def _parse_value(item: exp.Expr, table: Table) -> Expression:
    return parse_expression(item.unalias().sql("duckdb"), table)


def _split_where(select: exp.Select) -> list[exp.Expr]:
    if not (where := select.args.get("where")):
        return []
    return list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]


def _parse_filters(conditions: list[exp.Expr], table: Table) -> tuple[Predicate, ...]:
    """An equality with a constant becomes a set, so that a later filter on its column can extend it."""

    def convert_equality(node: nodes.Node) -> nodes.Node:
        match node:
            case nodes.Comparison(nodes.ColumnRef() as column, "=", nodes.Constant(value)):
                return nodes.InSet(column, (value,))
        return node

    predicates = (parse_predicate(condition.sql("duckdb"), table) for condition in conditions)
    return tuple(nodes.transform_nodes(predicate, convert_equality) for predicate in predicates)
