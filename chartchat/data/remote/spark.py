"""Spark, through Spark Connect. Spark has no read-only session, so it is sent nothing but a checked SELECT."""

import atexit
import logging
import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from chartchat.data import interrupts
from chartchat.data.remote.address import Address, get_secrets, redact_secrets
from chartchat.data.remote.metadata import RemoteColumn, RemoteTable, build_missing_driver_error, select_table_names
from chartchat.data.result import Row
from chartchat.data.table import ColumnType
from chartchat.errors import DataError, QueryError

warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # results come as Arrow
warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED\]")  # our own error follows, with the cause
os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # likewise; gRPC reads it at import

try:
    import grpc
    from pyspark.errors import PySparkException
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession
except ImportError as error:
    raise build_missing_driver_error("Spark", "spark") from error

# PySpark prints each failed query with its Java stack; our own error gives the cause.
logging.getLogger("SQLQueryContextLogger").disabled = True

_FINITE_TEMPLATE = "CASE WHEN abs({0}) < double('Infinity') THEN double({0}) END"
_TYPES: dict[str, tuple[ColumnType, str]] = {
    "byte": ("integer", "bigint({0})"),
    "short": ("integer", "bigint({0})"),
    "integer": ("integer", "bigint({0})"),
    "long": ("integer", "{0}"),
    "float": ("number", _FINITE_TEMPLATE.replace("double({0})", "double(string({0}))")),  # or 0.1 becomes 0.10000000149
    "double": ("number", _FINITE_TEMPLATE),
    "decimal": ("number", "double({0})"),
    "boolean": ("boolean", "{0}"),
    "date": ("date", "{0}"),
    "timestamp": ("datetime", "{0}"),
    "timestamp_ntz": ("datetime", "timestamp({0})"),
}
_sessions: dict[str, SparkSession] = {}


def list_tables(address: Address) -> list[RemoteTable]:
    """Return the tables of the current database, and of each database that `address` names, as in #shop.orders."""
    databases = ["", *sorted({name.rpartition(".")[0] for name in address.tables} - {""})]
    paths = {}  # in full, so that a WITH clause of the same name cannot hide a table
    for database in databases:
        for namespace, name, _ in fetch_rows(
            address.location, f"SHOW TABLES IN {_quote_qualified_name(database)}" if database else "SHOW TABLES"
        ):
            paths[f"{database}.{name}" if database else name] = _quote_qualified_name(f"{database or namespace}.{name}")
    return [_describe_table(address.location, name, paths[name]) for name in select_table_names(address, list(paths))]


def fetch_rows(location: str, sql: str) -> list[Row]:
    with _use_session(location) as session:
        columns = session.sql(sql).toArrow().columns
    return list(zip(*(column.to_pylist() for column in columns), strict=True))


def _describe_table(location: str, name: str, path: str) -> RemoteTable:
    with _use_session(location) as session:
        columns = [(field.name, field.dataType.typeName()) for field in session.table(path).schema]
    fields = []
    for column, type_name in columns:
        column_type, value = _TYPES.get(type_name, ("text", "string({0})"))
        fields.append(RemoteColumn(column, column_type, value.format(_quote_identifier(column))))
    notes = tuple(f"Times in {column} are in UTC." for column, type_name in columns if type_name == "timestamp")
    return RemoteTable(name, path, fields, notes=notes)


def _quote_identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _quote_qualified_name(name: str) -> str:
    return ".".join(map(_quote_identifier, name.split(".")))


@contextmanager
def _use_session(location: str) -> Iterator[SparkSession]:
    """Yield the session of `location` with a thread-local tag, so that a cancellation stops only this query."""
    session = _sessions.get(location) or _sessions.setdefault(location, _open_session(location))
    tag = uuid.uuid4().hex
    session.addTag(tag)
    try:
        with interrupts.interrupt_on_timeout_or_cancel(lambda: session.interruptTag(tag)):
            yield session
    except (PySparkException, grpc.RpcError) as error:
        if "INVALID_HANDLE" in str(error) or "UNAVAILABLE" in str(error):
            _sessions.pop(
                location, None
            )  # the server has restarted or ended the session; the next query starts another
        raise QueryError(f"Spark could not run the query: {_summarize_error(error, location)}") from None
    finally:
        session.removeTag(tag)


def _open_session(location: str) -> SparkSession:
    url = location + "".join(f";{name}={quote(value, safe='')}" for name, value in get_secrets(location).items())
    try:
        session = SparkSession(url)
        atexit.register(_close_session, session)
        session.client.set_retry_policies([DefaultPolicy(max_retries=2)])  # the default waits ten minutes for a server
        session.conf.set("spark.sql.session.timeZone", "UTC")
        session.conf.set("spark.sql.variable.substitute", "false")  # or "${...}" in a cell's text would be expanded
    except (PySparkException, grpc.RpcError, ValueError) as error:
        failure = DataError(
            f"Cannot connect to {location}: {_summarize_error(error, location)} Check the address. "
            "chartchat never stores a token: if the server needs one, set SPARK_CONNECT_AUTHENTICATE_TOKEN."
        )
    else:
        return session
    raise failure


def _close_session(session: SparkSession) -> None:
    """Release `session`. An open session can block interpreter shutdown."""
    with suppress(PySparkException, grpc.RpcError, RuntimeError):
        session.client.release_session()
    session.client.close()


def _summarize_error(error: Exception, location: str) -> str:
    text = str(error).partition('details = "')[2].partition('"\n')[0] or str(error)
    return redact_secrets(text.strip().splitlines()[0], location).partition(" SQLSTATE")[0].rstrip(".") + "."
