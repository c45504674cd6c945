"""Translates a DuckDB query, with the views that it reads, into one SELECT for a server."""

from collections.abc import Mapping, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from chartchat.data.guard import is_cte_reference
from chartchat.data.relations import SQL_TYPES
from chartchat.data.remote.functions import rewrite_functions
from chartchat.data.table import Table
from chartchat.errors import QueryError

_SERVER_SCHEMA = "stored"  # a schema for the server's tables, so that no WITH clause can hide one
_PRODUCT_NAMES = {"postgres": "PostgreSQL", "spark": "Spark"}


def transpile_query(
    tree: exp.Expr,
    views: Mapping[str, str],
    server_tables: Sequence[tuple[Table, str]],
    dialect: str,
    limit: int | None,
) -> str:
    """`views` maps names to DuckDB SELECTs. `server_tables` pairs each table with its SELECT in `dialect`."""
    schema = {
        _SERVER_SCHEMA: {t.name: {column.id: SQL_TYPES[column.type] for column in t.columns} for t, _ in server_tables}
    }
    selects = {table.name: select for table, select in server_tables}
    try:
        if tree.find(exp.Pivot, exp.Columns, exp.TableSample):
            raise SqlglotError("PIVOT, UNPIVOT, COLUMNS and SAMPLE are not supported")
        query = qualify(_inline_views(tree.copy(), views), schema=dict(schema), dialect="duckdb")
        for select in reversed(list(query.find_all(exp.Select))):
            _expand_by_all(select)
            _expand_sort_keys(select)
            if dialect == "spark":
                _hoist_window_sort_keys(select)
        _declare_integer_series(query)
        query = annotate_types(query, schema=dict(schema), dialect="duckdb")
        if dialect == "postgres":
            _collate_sort_keys(query)
        query = rewrite_functions(query, dialect)
        for table in list(query.find_all(exp.Table)):
            if table.db == _SERVER_SCHEMA:
                _replace_table(table, exp.var(selects[table.name]))
            elif isinstance(table.this, exp.GenerateSeries):
                _replace_table(table, _build_series_select(table.this, table.alias_column_names[0], dialect))
        return _apply_row_limit(query, limit).sql(
            dialect, comments=False, unsupported_level=ErrorLevel.RAISE, copy=False
        )
    except SqlglotError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise QueryError(
            f"The query cannot be translated for {_PRODUCT_NAMES[dialect]}: {cause}. Use plainer SQL."
        ) from error


def _inline_views(tree: exp.Expr, views: Mapping[str, str]) -> exp.Expr:
    """Replace view names with subqueries. PostgreSQL would materialize a CTE that is referenced twice."""
    for table in list(tree.find_all(exp.Table)):
        if isinstance(table.this, exp.Identifier) and not is_cte_reference(table):
            if view := views.get(table.name.lower()):
                _replace_table(table, _inline_views(sqlglot.parse_one(view, read="duckdb"), views))
            else:
                table.set("db", exp.to_identifier(_SERVER_SCHEMA))
    return tree


def _replace_table(table: exp.Table, select: exp.Expr) -> None:
    alias = table.args.get("alias") or exp.TableAlias(this=table.this)
    table.replace(exp.Subquery(this=select, alias=alias, joins=table.args.get("joins")))


def _declare_integer_series(query: exp.Expr) -> None:
    """Wrap each series of integers in a cast, because SQLGlot infers no type for its column."""
    for table in list(query.find_all(exp.Table)):
        if isinstance(table.this, exp.GenerateSeries) and table.this.args["start"].is_int:
            name, series = table.alias_column_names[0], table.copy()
            series.set("joins", None)
            value = exp.cast(exp.column(name, table.alias, quoted=True), "bigint")
            _replace_table(table, exp.select(exp.alias_(value, name, quoted=True)).from_(series))


def _build_series_select(series: exp.GenerateSeries, name: str, dialect: str) -> exp.Select:
    """Return `series` as rows: Spark's sequence() returns an array, and PostgreSQL's a set."""
    rows = exp.Explode(this=series) if dialect == "spark" else series
    return exp.select(exp.alias_(rows, name, quoted=True))


def _expand_by_all(select: exp.Select) -> None:
    """Replace DuckDB's GROUP BY ALL and ORDER BY ALL with column positions."""
    positions = {exp.Literal.number(position): item for position, item in enumerate(select.selects, 1)}
    group, order = select.args.get("group"), select.args.get("order")
    if group and group.args.get("all"):
        keys = [position for position, item in positions.items() if not item.find(exp.AggFunc, exp.Window)]
        select.set("group", exp.Group(expressions=keys) if keys else None)
    if order and isinstance((first := order.expressions[0]).this, exp.Var) and first.name.upper() == "ALL":
        order.set("expressions", [exp.Ordered(**{**first.args, "this": position.copy()}) for position in positions])


def _expand_sort_keys(select: exp.Select) -> None:
    """Inline select aliases in ORDER BY expressions. A server accepts an alias only as a whole sort key."""
    results = {item.alias: item.this for item in select.selects if isinstance(item, exp.Alias)}
    for key in select.args["order"].expressions if select.args.get("order") else ():
        for column in list(key.find_all(exp.Column)):
            if column is not key.this and not column.table and column.name in results:
                column.replace(exp.paren(results[column.name]))


def _resolve_sort_keys(select: exp.Select) -> list[tuple[exp.Expr, exp.Expr]]:
    """Return each ORDER BY key with its expression, which may be a select item named by alias or position.

    Return none for SELECT DISTINCT, whose sort keys must stay as its select items.
    """
    items = {item.alias_or_name: item for item in select.selects}
    resolved = []
    for key in select.args["order"].expressions if select.args.get("order") and not select.args.get("distinct") else ():
        value = select.selects[key.this.to_py() - 1] if key.this.is_int else key.this
        if isinstance(key.this, exp.Column) and not key.this.table:
            value = items.get(key.this.name, value)
        resolved.append((key, value.unalias()))
    return resolved


def _hoist_window_sort_keys(select: exp.Select) -> None:
    """Compute the sort keys of `select` in a subquery if one has a window function, which Spark cannot sort by."""
    keys = _resolve_sort_keys(select)
    if not any(key.find(exp.Window) for key, _ in keys):
        return
    values = [*(item.unalias() for item in select.selects), *(value for _, value in keys)]
    columns = [exp.column(f"_c{index}", "_sorted") for index in range(len(values))]
    inner = exp.Select(expressions=[exp.alias_(value, f"_c{index}") for index, value in enumerate(values)])
    for name in select.args.keys() - {"expressions", "with_", "order", "limit", "offset"}:
        inner.set(name, select.args.pop(name))
    for (key, _), column in zip(keys, columns[-len(keys) :], strict=True):
        key.set("this", column)
    names = [item.alias_or_name for item in select.selects]
    select.set("expressions", [exp.alias_(c, name, quoted=True) for c, name in zip(columns, names, strict=False)])
    select.from_(inner.subquery("_sorted", copy=False), copy=False)


def _collate_sort_keys(query: exp.Expr) -> None:
    """Sort text by code point, as DuckDB and Spark do, whatever the PostgreSQL database's locale."""
    for select in list(query.find_all(exp.Select)):
        for key, value in _resolve_sort_keys(select):
            if value.is_type(*exp.DataType.TEXT_TYPES):
                key.set("this", exp.Collate(this=exp.paren(value), expression=exp.to_identifier("C", quoted=True)))


def _apply_row_limit(query: exp.Expr, limit: int | None) -> exp.Expr:
    """Add `limit` to `query`, so that the server sends no more rows."""
    if limit is None or not isinstance(query, exp.Query):
        return query
    existing_limit = query.args.get("limit")
    if existing_limit and not (isinstance(existing_limit, exp.Limit) and existing_limit.expression.is_int):
        return exp.select("*").from_(query.subquery("limited")).limit(limit)
    return query.limit(min(limit, existing_limit.expression.to_py()) if existing_limit else limit, copy=False)
