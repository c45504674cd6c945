"""DuckDB connections, and the sandbox in which queries over snapshots run."""

import os
import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain

import duckdb

from chartchat import settings
from chartchat.data.interrupts import interrupt_on_sigint, interrupt_on_timeout_or_cancel
from chartchat.data.result import BATCH_ROWS, Result, collect_result
from chartchat.data.table import ColumnType
from chartchat.errors import QueryError

MEMORY_LIMIT = "2GB"
SPILL_LIMIT = "20GB"

Connection = duckdb.DuckDBPyConnection


def open_connection(**config: str | bool | int) -> Connection:
    """Return an in-memory database that downloads nothing and spills into the store. It is not sandboxed."""
    defaults: dict[str, str | bool | int] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": MEMORY_LIMIT,
        "max_temp_directory_size": SPILL_LIMIT,
        "temp_directory": str(settings.get_store_directory() / f"spill-{os.getpid()}-{uuid.uuid4().hex[:8]}"),
    }
    connection = duckdb.connect(config={**defaults, **config})
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    return connection


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sandbox_connection(connection: Connection, paths: Collection[str]) -> Connection:
    """Deny `connection` the network, its settings and every file except `paths`.

    Division by zero gives NULL, because one infinite ratio would make every sum and mean that includes it infinite.
    """
    connection.execute(f"""
        SET allowed_paths = [{", ".join(map(quote_literal, paths))}];
        SET GLOBAL parquet_metadata_cache = true;
        SET GLOBAL ieee_floating_point_ops = false;
        SET GLOBAL error_on_division_by_zero = false;
        SET enable_external_access = false;
        SET lock_configuration = true""")
    return connection


@lru_cache(maxsize=4)
def get_sandboxed_connection(paths: frozenset[str]) -> Connection:
    return sandbox_connection(open_connection(), paths)


def execute_select(database: Connection, relations: Mapping[str, str], sql: str, limit: int | None) -> Result:
    """Run the SELECT `sql`. `relations` maps each name that it may read to a SELECT, in topological order."""
    with _open_read_only_cursor(database, relations) as cursor:
        if len(cursor.extract_statements(sql)) != 1:
            raise QueryError("Give one SELECT at a time.")
        cursor.execute(sql)
        rows = chain.from_iterable(iter(lambda: cursor.fetchmany(BATCH_ROWS), []))
        return collect_result([field[0] for field in cursor.description], rows, sql, limit)


def describe_select(database: Connection, relations: Mapping[str, str], sql: str) -> list[tuple[str, str]]:
    """Return the name and DuckDB type of each column of `sql`, without running it."""
    with _open_read_only_cursor(database, relations) as cursor:
        return [(name, duckdb_type) for name, duckdb_type, *_ in cursor.execute(f"DESCRIBE {sql}").fetchall()]


def get_column_type(duckdb_type: str) -> ColumnType:
    """Return the column type for `duckdb_type`. Any other type, such as a list or a time of day, is "text"."""
    patterns: dict[ColumnType, str] = {
        "integer": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
        "number": r"DOUBLE|FLOAT|DECIMAL\([\d,]+\)",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "datetime": r"TIMESTAMP[\w ]*",
    }
    return next(
        (column_type for column_type, pattern in patterns.items() if re.fullmatch(pattern, duckdb_type)), "text"
    )


@contextmanager
def _open_read_only_cursor(database: Connection, relations: Mapping[str, str]) -> Iterator[Connection]:
    """Yield a cursor with `relations` as temporary views, which other cursors on `database` cannot see."""
    cursor = database.cursor()
    try:
        with interrupt_on_timeout_or_cancel(cursor.interrupt), interrupt_on_sigint(cursor.interrupt):
            for name, select in relations.items():
                cursor.execute(f"CREATE TEMP VIEW {quote_identifier(name)} AS {select}")
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor
    except duckdb.OutOfMemoryException as error:
        raise QueryError(
            f"The query needs over {MEMORY_LIMIT} of memory. Filter or aggregate the rows first."
        ) from error
    except (duckdb.IOException, duckdb.PermissionException) as error:
        raise QueryError(
            f"A file that the query needs is gone or unreadable. Refresh the project. {_summarize_error(error)}"
        ) from error
    except (duckdb.Error, OverflowError) as error:
        raise QueryError(_summarize_error(error)) from error
    finally:
        cursor.close()


def _summarize_error(error: Exception) -> str:
    """Return the first lines of a DuckDB error, without the quoted query and the list of overloads."""
    return " ".join(line.strip() for line in str(error).split("\n\nLINE ")[0].splitlines()[:4])[:500]
