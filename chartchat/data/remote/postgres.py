"""PostgreSQL, through psycopg. Each query runs in a read-only transaction that is then rolled back."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

from chartchat.data import interrupts
from chartchat.data.engine import quote_identifier
from chartchat.data.remote.address import Address, get_secrets, redact_secrets
from chartchat.data.remote.metadata import RemoteColumn, RemoteTable, build_missing_driver_error, select_table_names
from chartchat.data.result import Row
from chartchat.data.table import ColumnType
from chartchat.errors import DataError, QueryError

try:
    import psycopg
except ImportError as error:
    raise build_missing_driver_error("PostgreSQL", "postgres") from error

_COLUMNS_SQL = """
    SELECT n.nspname, c.relname, a.attname, coalesce(base.typname, t.typname)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_type base ON base.oid = t.typbasetype
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relispopulated
      AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY n.nspname <> 'public', 1, 2, a.attnum"""
_FINITE_TEMPLATE = "CASE WHEN abs({0}) < 'Infinity' THEN {0}::float8 END"
_TYPES: dict[str, tuple[ColumnType, str]] = {
    "int2": ("integer", "{0}::int8"),
    "int4": ("integer", "{0}::int8"),
    "int8": ("integer", "{0}"),
    "float4": ("number", _FINITE_TEMPLATE.replace("::", "::text::")),  # keeps 0.1 from becoming 0.10000000149
    "float8": ("number", _FINITE_TEMPLATE),
    "numeric": ("number", "CASE WHEN abs({0}) < 1e308 THEN {0}::float8 END"),  # NaN sorts above every number
    "money": ("number", "{0}::numeric::float8"),
    "bool": ("boolean", "{0}"),
    "date": ("date", "CASE WHEN isfinite({0}) THEN {0} END"),
    "timestamp": ("datetime", "CASE WHEN isfinite({0}) THEN {0} END"),
    "timestamptz": ("datetime", "CASE WHEN isfinite({0}) THEN {0} AT TIME ZONE 'UTC' END"),
}
_Connection = psycopg.Connection[Row]
_idle_connections: dict[str, _Connection] = {}


def list_tables(address: Address) -> list[RemoteTable]:
    tables = {}
    for (schema, table), rows in groupby(fetch_rows(address.location, _COLUMNS_SQL), key=lambda row: row[:2]):
        columns = [row[2:] for row in rows]
        name = table if schema == "public" else f"{schema}.{table}"
        notes = tuple(f"Times in {column} are in UTC." for column, type_name in columns if type_name == "timestamptz")
        fields = [_build_column(column, type_name) for column, type_name in columns]
        tables[name] = RemoteTable(name, f"{quote_identifier(schema)}.{quote_identifier(table)}", fields, notes=notes)
    return [tables[name] for name in select_table_names(address, list(tables))]


def fetch_rows(location: str, sql: str) -> list[Row]:
    try:
        with (
            _open_transaction(location) as connection,
            interrupts.interrupt_on_timeout_or_cancel(connection.cancel_safe),
        ):
            return connection.execute(sql.encode()).fetchall()
    except psycopg.Error as error:
        cause = redact_secrets(error.diag.message_primary or str(error), location)
        raise QueryError(f"PostgreSQL could not run the query: {cause}.") from None


def _build_column(name: str, type_name: str) -> RemoteColumn:
    column_type, value = _TYPES.get(type_name, ("text", "{0}::text"))
    return RemoteColumn(name, column_type, value.format(quote_identifier(name)))


@contextmanager
def _open_transaction(location: str) -> Iterator[_Connection]:
    """Yield a connection in a read-only transaction. One idle connection per server is reused."""
    connection = _idle_connections.pop(location, None)
    if connection:
        with suppress(psycopg.OperationalError):  # the server has dropped it meanwhile
            _begin_transaction(connection)
    if not connection or connection.closed:
        connection = _open_connection(location)
        _begin_transaction(connection)
    try:
        yield connection
    finally:
        with suppress(psycopg.OperationalError):
            connection.rollback()
        if _idle_connections.setdefault(location, connection) is not connection:
            connection.close()


def _begin_transaction(connection: _Connection) -> None:
    """Begin with a statement_timeout, so that the server ends the query even if this process is killed."""
    connection.execute(
        f"BEGIN READ ONLY; SET LOCAL statement_timeout = {int(interrupts.QUERY_TIMEOUT_SECONDS * 1000) + 1000}; "
        "SET LOCAL TimeZone = 'UTC'; SET LOCAL standard_conforming_strings = on".encode()
    )


def _open_connection(location: str) -> _Connection:
    try:
        options: dict[str, Any] = {"connect_timeout": 10, "application_name": "chartchat", "client_encoding": "UTF8"}
        options |= psycopg.conninfo.conninfo_to_dict(location, **get_secrets(location))
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except psycopg.Error as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2].rstrip(".")
        advice = "Check the address, and that the server is running."
        if "password" in cause:
            advice = "chartchat never stores a password: set PGPASSWORD, or add a line to ~/.pgpass."
        # The driver's own exception holds the password, so it is not kept as the cause.
        failure = DataError(f"Cannot connect to {location}: {redact_secrets(cause, location)}. {advice}")
    raise failure


@atexit.register
def close_connections() -> None:
    while _idle_connections:
        _idle_connections.popitem()[1].close()
