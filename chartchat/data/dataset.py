"""A project's tables and views, and read-only SQL over them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from typing import Any

from sqlglot import exp

from chartchat import cancel
from chartchat.data import engine, guard, lineage, names, relations, views
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.remote import execution as remote
from chartchat.data.result import Result, ResultCache
from chartchat.data.table import Column, LiteralTable, Scalar, Table
from chartchat.errors import DataError, InvalidRequestError, QueryError, format_suggestion

__all__ = ["Dataset", "Result"]

SQL = str | exp.Expr
_UNKNOWN_COLUMN = re.compile(r'Referenced column "?(.+?)"? (?:was )?not found|does not have a column named "(.+?)"')
_result_cache = ResultCache(64_000_000)


class Dataset:
    """Immutable, cheap to make and safe to share between threads. It connects at its first query.

    `definitions` are the user's definitions, which only `chartchat.query` interprets.
    """

    def __init__(self, tables: Iterable[Table], definitions: Iterable[Any] = ()) -> None:
        self.tables = tuple(tables)
        self.definitions = tuple(definitions)
        self._by_name = {table.name.lower(): table for table in self.tables}

    def with_tables(self, tables: Iterable[Table]) -> Dataset:
        """Return a dataset of `tables` with the same definitions."""
        return Dataset(tables, self.definitions)

    def with_definitions(self, definitions: Iterable[Any]) -> Dataset:
        """Return a dataset of the same tables with `definitions` in place of its own."""
        return Dataset(self.tables, definitions)

    def get_table(self, name: str | None = None) -> Table:
        """Return the table or view called `name`, ignoring case, or the first table if `name` is None."""
        if not self.tables:
            raise DataError("There is no data yet. Add a file first.")
        table = self.tables[0] if name is None else self._by_name.get(name.lower())
        if table is None:
            raise DataError(
                f"There is no table {name!r}. {format_suggestion(str(name), (t.name for t in self.tables))}"
            )
        return table

    def run_query(self, sql: SQL, *, limit: int | None = 10_000, cache: bool = True) -> Result:
        """Run one SELECT in DuckDB's dialect on the engine that holds its tables. Division by zero gives NULL."""
        cancel.raise_if_cancelled()
        statement = _parse_statement(sql)
        tables = self._resolve_dependencies(statement)
        table_versions = [
            remote.get_cache_version(table.remote) if table.remote else relations.build_table_select(table)
            for table in tables
        ]
        key = (*(table.name for table in tables), *table_versions, statement.text, limit, date.today())
        if cache and (cached := _result_cache.get(key)):
            return cached
        with _explain_unknown_column(tables):
            result = self._execute_statement(tables, statement, limit)
        if cache:
            _result_cache.put(key, result)
        return result

    def with_view(self, name: str, sql: str) -> Dataset:
        """Return a copy with the view `name` defined as `sql`. An existing view is replaced and its
        dependents rebuilt.
        """
        name = self._validate_view_name(name)
        statement = _parse_statement(sql)
        tables = self._resolve_dependencies(statement)
        if any(table.name == name for table in tables):
            raise InvalidRequestError(f"The view {name!r} cannot read itself. Give the new view another name.")
        with _explain_unknown_column(tables):
            shapes = {table.name: relations.build_empty_select(table) for table in tables}
            fields = engine.describe_select(self._get_connection(), shapes, statement.text)
        query_lineage = lineage.trace_lineage(statement.tree, self.get_table)
        query_lineage.check_derived()
        origins = query_lineage.get_origins([column_name for column_name, _ in fields])
        draft = views.build_unprofiled_view(
            name, statement.text, fields, origins, query_lineage.control_columns, self._columns_by_key
        )
        draft_dataset = Dataset([*tables, draft])
        view = views.profile_view(draft, lambda text: draft_dataset.run_query(text, limit=None).rows, origins)
        dependent_views = [
            t
            for t in self.tables
            if t.sql and name in (inner.name for inner in self._resolve_dependencies(_parse_statement(t.sql)))
        ]
        stale = {name, *(table.name for table in dependent_views)}
        return self.with_tables([*(table for table in self.tables if table.name not in stale), view]).rebuild_views(
            dependent_views
        )

    def rebuild_views(self, stored_views: Iterable[Table]) -> Dataset:
        """Return a copy with `stored_views`, given in creation order, validated and profiled again."""
        dataset = self
        for view in stored_views:
            dataset = dataset.with_view(view.name, view.sql or "")
        return dataset

    def check_derived(self, sql: SQL) -> None:
        """Raise InvalidRequestError if `sql` returns hard-coded numbers instead of values derived from a table."""
        self._trace_lineage(sql).check_derived()

    def get_referenced_columns(self, sql: SQL) -> list[tuple[Table, Column]]:
        """Return the columns that `sql` selects, filters, joins, groups or sorts by, in table order."""
        referenced = self._trace_lineage(sql).get_referenced_columns()
        return [(t, column) for t in self.tables for column in t.columns if (t.name, column.id) in referenced]

    def infer_units(self, result: Result) -> dict[str, str]:
        """Return the unit of each column of `result` that has one. Sums, means and extrema keep their
        operand's unit.
        """
        origins = self._trace_lineage(result.sql).get_origins(result.columns)
        return {name: origin.unit for name, origin in zip(result.columns, origins, strict=True) if origin.unit}

    def get_distinct_values(self, table: Table, column: Column, limit: int = 5000) -> tuple[Scalar, ...]:
        """Return up to `limit` distinct values of `column`, most frequent first. Dates are ISO strings."""
        if _has_all_values(column):
            return column.values[:limit]
        field = quote_identifier(column.id)
        sql = (
            f"SELECT {field} FROM {quote_identifier(table.name)} WHERE {field} IS "
            f"NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
        )
        rows = self.run_query(f"{sql} LIMIT {limit}", limit=None).rows
        return tuple(value.isoformat() if isinstance(value, date) else value for (value,) in rows)

    def find_values(self, table: Table, phrases: Iterable[str]) -> list[tuple[Column, str]]:
        """Return the text values of `table` that equal one of `phrases`, ignoring case, in column order."""
        search_terms = {phrase.lower() for phrase in phrases if phrase.isprintable()}
        text_columns = {
            index: column for index, column in enumerate(table.columns) if column.type == "text" and search_terms
        }
        matches = {
            (index, str(v))
            for index, column in text_columns.items()
            for v in column.values
            if str(v).lower() in search_terms
        }
        # One pass over the table, with a sub-select for each column whose profile does not list every value.
        scans = [
            f"SELECT DISTINCT {index}, {quote_identifier(column.id)} FROM {quote_identifier(table.name)} "
            f"WHERE lower({quote_identifier(column.id)}) IN (SELECT phrase FROM _search_terms)"
            for index, column in text_columns.items()
            if not _has_all_values(column)
        ]
        if scans:
            term_rows = ", ".join(f"({quote_literal(phrase)})" for phrase in sorted(search_terms))
            sql = f"WITH _search_terms AS (SELECT * FROM (VALUES {term_rows}) AS v(phrase)) {' UNION ALL '.join(scans)}"
            matches.update(self.run_query(sql).rows)
        return [(text_columns[index], value) for index, value in sorted(matches)]

    @cached_property
    def _columns_by_key(self) -> views.SourceColumns:
        return {(table.name, column.id): column for table in self.tables for column in table.columns}

    def _get_connection(self) -> engine.Connection:
        return engine.get_sandboxed_connection(frozenset(table.path for table in self.tables if table.path))

    def _execute_statement(self, tables: list[Table], statement: guard.Statement, limit: int | None) -> Result:
        if any(table.remote for table in tables):
            return remote.run_statement(tables, statement, limit)
        selects = {table.name: relations.build_table_select(table) for table in tables}
        return engine.execute_select(self._get_connection(), selects, statement.text, limit)

    def _resolve_dependencies(self, statement: guard.Statement) -> list[Table]:
        """Return the tables and views that `statement` reads, in topological order."""
        dependencies: dict[str, Table] = {}
        for name in statement.tables:
            try:
                table = self.get_table(name)
            except DataError as error:
                raise QueryError(str(error)) from error
            if table.sql and not table.path and not isinstance(table, LiteralTable):
                dependencies |= {inner.name: inner for inner in self._resolve_dependencies(_parse_statement(table.sql))}
            dependencies[table.name] = table
        return list(dependencies.values())

    def _trace_lineage(self, sql: SQL) -> lineage.Lineage:
        return lineage.trace_lineage(_parse_statement(sql).tree, self.get_table)

    def _validate_view_name(self, name: str) -> str:
        safe_name = names.make_identifier(name)
        if safe_name != name.lower():
            raise InvalidRequestError(
                f"{name!r} cannot name a view: use letters, digits and underscores, as in {safe_name!r}."
            )
        if safe_name in self._by_name and not self._by_name[safe_name].sql:
            raise InvalidRequestError(f"{name!r} is already a table. Give the view another name.")
        return safe_name


def clear_caches() -> None:
    """Discard cached results and Parquet metadata, which outlive a file change that keeps its size and mtime."""
    _result_cache.clear()
    engine.get_sandboxed_connection.cache_clear()


def _parse_statement(sql: SQL) -> guard.Statement:
    return guard.parse_select(sql if isinstance(sql, str) else sql.sql("duckdb"))


def _has_all_values(column: Column) -> bool:
    return 0 < column.distinct <= len(column.values)


@contextmanager
def _explain_unknown_column(tables: list[Table]) -> Iterator[None]:
    """Replace an unknown-column QueryError with one that suggests the closest column ids of `tables`."""
    try:
        yield
    except QueryError as error:
        match = _UNKNOWN_COLUMN.search(str(error))
        ids = {column.id: None for table in tables for column in table.columns}
        if not match or (name := match[1] or match[2]) in ids:
            raise
        table_names = " or ".join(table.name for table in tables) or "the query"
        raise QueryError(
            f"There is no column {name!r} in {table_names}. {format_suggestion(names.make_identifier(name), ids)}"
        ) from error
