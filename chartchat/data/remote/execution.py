"""Runs a validated statement on the engine that holds its tables."""

import importlib
import time
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any, Protocol, cast

from chartchat.data import engine, guard, relations
from chartchat.data.remote import files
from chartchat.data.remote.address import Address, fingerprint_files
from chartchat.data.remote.metadata import RemoteTable, TableReference, parse_reference
from chartchat.data.result import Result, Row, collect_result
from chartchat.data.table import ColumnType, Table
from chartchat.errors import QueryError

CACHE_TTL_SECONDS = 60
MAX_INLINED_ROWS = 2000
SERVER_ENGINES = ("postgres", "spark")


class ServerDriver(Protocol):
    """The interface of the modules `postgres` and `spark`."""

    def list_tables(self, address: Address) -> list[RemoteTable]: ...

    def fetch_rows(self, location: str, sql: str) -> list[Row]: ...


def load_driver(name: str) -> ServerDriver:
    return cast(ServerDriver, importlib.import_module(f"{__package__}.{name}"))


def get_cache_version(remote: str) -> tuple[str, str | int]:
    """Return a cache key that changes with the files of `remote`, or every CACHE_TTL_SECONDS for a server."""
    reference = parse_reference(remote)
    if reference.engine in SERVER_ENGINES:
        return remote, int(time.monotonic() / CACHE_TTL_SECONDS)
    return remote, fingerprint_files(reference.files or Address(reference.engine, reference.location).list_files())


def run_statement(tables: Sequence[Table], statement: guard.Statement, limit: int | None) -> Result:
    references = {table.name: parse_reference(table.remote) for table in tables if table.remote}
    server_references = {
        name: reference for name, reference in references.items() if reference.engine in SERVER_ENGINES
    }
    if not server_references:
        return _run_locally(tables, statement.text, limit)
    if len({reference.location for reference in server_references.values()}) > 1:
        raise QueryError(
            f"{' and '.join(server_references)} are on different servers, so one query cannot read them together."
        )
    return _run_on_server(tables, server_references, statement, limit)


def _run_locally(tables: Sequence[Table], sql: str, limit: int | None) -> Result:
    references = [parse_reference(table.remote) for table in tables if table.remote]
    paths = [
        *(file for reference in references for file in reference.files),
        *(table.path for table in tables if table.path),
    ]
    selects = {
        t.name: parse_reference(t.remote).select if t.remote else relations.build_table_select(t) for t in tables
    }
    with files.open_databases(
        [reference.location for reference in references if reference.engine == "duckdb"], paths
    ) as database:
        return engine.execute_select(database, selects, sql, limit)


def _run_on_server(
    tables: Sequence[Table], references: dict[str, TableReference], statement: guard.Statement, limit: int | None
) -> Result:
    from chartchat.data.remote.transpile import transpile_query

    # DuckDB reads the query first, over empty tables. That names and types the result as on any other source, and it
    # refuses every function that only the server knows, such as those that read its files or run Java.
    empty_selects = {table.name: relations.build_empty_select(table) for table in tables}
    fields = engine.describe_select(engine.get_sandboxed_connection(frozenset()), empty_selects, statement.text)
    reference = next(iter(references.values()))
    selects = {
        t.name: relations.build_table_select(t) if t.sql else _inline_table(t)
        for t in tables
        if t.name not in references
    }
    stored = [(table, references[table.name].select) for table in tables if table.name in references]
    sql = transpile_query(statement.tree, selects, stored, reference.engine, None if limit is None else limit + 1)
    rows = load_driver(reference.engine).fetch_rows(reference.location, sql)
    converters = [
        _CONVERTERS.get(engine.get_column_type(duckdb_type), lambda value: value) for _, duckdb_type in fields
    ]
    typed = [
        tuple(None if v is None else convert(v) for convert, v in zip(converters, row, strict=True)) for row in rows
    ]
    return collect_result([name for name, _ in fields], typed, statement.text, limit)


def _inline_table(table: Table) -> str:
    """Return a small local `table` as a SELECT of literals, so that a server can join it."""
    if table.row_count > MAX_INLINED_ROWS:
        raise QueryError(
            f"{table.name} has over {MAX_INLINED_ROWS:,} rows, too many to send to the server for a join. "
            "Load it into the database."
        )
    return relations.build_values_select(
        table, _run_locally([table], f"FROM {engine.quote_identifier(table.name)}", None).rows
    )


def _convert_to_datetime(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


_CONVERTERS: dict[ColumnType, Callable[[Any], Any]] = {
    "integer": int,
    "number": float,
    "date": lambda value: _convert_to_datetime(value).date(),
    "datetime": _convert_to_datetime,
}
