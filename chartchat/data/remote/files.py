"""DuckDB files and Parquet directories, which the local DuckDB queries in place."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from chartchat.data import engine
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.relations import SQL_TYPES
from chartchat.data.remote.address import Address
from chartchat.data.remote.metadata import RemoteColumn, RemoteTable, select_table_names
from chartchat.errors import DataError, QueryError


@contextmanager
def open_databases(databases: Sequence[str], files: Sequence[str]) -> Iterator[engine.Connection]:
    """Yield a sandboxed connection to `databases` and `files`. Databases are detached on exit to release
    their locks.
    """
    if missing_file := next((file for file in [*databases, *files] if not Path(file).is_file()), None):
        raise QueryError(f"{missing_file} is gone. Put it back, or refresh the project.")
    if not databases:
        yield engine.get_sandboxed_connection(frozenset(files))
        return
    with closing(engine.open_connection()) as connection:
        for path in dict.fromkeys(databases):
            try:
                connection.execute(f"ATTACH {quote_literal(path)} AS {quote_identifier(path)} (TYPE duckdb, READ_ONLY)")
            except duckdb.Error as error:
                raise DataError(f"Cannot open {path}. Close any program that writes to it. {error}") from error
        yield engine.sandbox_connection(connection, files)


def list_duckdb_tables(address: Address) -> list[RemoteTable]:
    listing = (
        "SELECT table_schema, table_name FROM information_schema.tables "
        f"WHERE table_catalog = {quote_literal(address.location)} ORDER BY table_schema <> 'main', 1, 2"
    )
    with open_databases([address.location], []) as database:
        relations = {
            name if schema == "main" else f"{schema}.{name}": ".".join(
                map(quote_identifier, (address.location, schema, name))
            )
            for schema, name in engine.execute_select(database, {}, listing, None).rows
        }
        return [
            _describe_table(database, name, relations[name]) for name in select_table_names(address, list(relations))
        ]


def list_parquet_tables(address: Address) -> list[RemoteTable]:
    """Group the files of `address` into tables. A file joins a group whose columns include its own."""
    files = address.list_files()
    if not files:
        raise DataError(f"{address.location} holds no Parquet files. Name a file, or a folder of .parquet files.")
    with open_databases([], files) as database:
        listing = f"SELECT file_name, name FROM parquet_schema({_format_path_list(files)}) WHERE type IS NOT NULL"
        columns: dict[str, set[str]] = {file: set() for file in files}
        try:
            for file, name in engine.execute_select(database, {}, listing, None).rows:
                columns[file].add(name.lower())
        except QueryError as error:
            raise DataError(f"Cannot read {address.location}: {error}. Move that file away.") from error
        groups: dict[frozenset[str], list[str]] = {}
        for file in sorted(files, key=lambda file: -len(columns[file])):
            key = next((names for names in groups if columns[file] <= names), frozenset(columns[file]))
            groups.setdefault(key, []).append(file)
        return [
            _describe_table(
                database,
                _name_file_group(group, is_only_group=len(groups) == 1),
                f"read_parquet({_format_path_list(sorted(group))}, union_by_name = true)",
                tuple(sorted(group)),
            )
            for group in groups.values()
        ]


def _name_file_group(files: list[str], *, is_only_group: bool) -> str:
    """Return the name of the common directory of `files` above any partitions, or the stem of a lone file."""
    if len(files) == 1 and not is_only_group and not Path(files[0]).name.startswith(("part", "data_")):
        return Path(files[0]).stem
    directories = (
        directory for directory in Path(files[0]).parents if all(Path(f).is_relative_to(directory) for f in files)
    )
    return next((directory.name for directory in directories if "=" not in directory.name), "") or "data"


def _describe_table(database: engine.Connection, name: str, relation: str, files: tuple[str, ...] = ()) -> RemoteTable:
    try:
        described = engine.describe_select(database, {}, f"FROM {relation}")
    except QueryError as error:
        return RemoteTable(name, relation, (), notes=(str(error),))
    zoned_columns = [column for column, duckdb_type in described if duckdb_type.endswith("TIME ZONE")]
    notes = tuple(f"Times in {column} are in UTC." for column in zoned_columns)
    return RemoteTable(
        name, relation, [_build_column(column, duckdb_type) for column, duckdb_type in described], files, notes
    )


def _build_column(name: str, duckdb_type: str) -> RemoteColumn:
    column_type = engine.get_column_type(duckdb_type)
    value = f"CAST({quote_identifier(name)} AS {SQL_TYPES[column_type]})"
    if duckdb_type == "FLOAT":
        value = f"{quote_identifier(name)}::VARCHAR::DOUBLE"  # keeps 0.1 from becoming 0.10000000149
    if duckdb_type in ("DOUBLE", "FLOAT"):
        value = f"CASE WHEN isfinite({quote_identifier(name)}) THEN {value} END"
    elif duckdb_type in ("UBIGINT", "HUGEINT", "UHUGEINT"):
        value = quote_identifier(name)
    return RemoteColumn(name, column_type, value)


def _format_path_list(files: Sequence[str]) -> str:
    return f"[{', '.join(map(quote_literal, files))}]"
