"""Lists and profiles the tables of a database."""

from collections.abc import Callable, Collection
from functools import partial

from chartchat.data import guard, names, profile
from chartchat.data.engine import quote_identifier
from chartchat.data.reading.totals.typed_tables import separate_aggregate_rows
from chartchat.data.remote import execution, files
from chartchat.data.remote.address import Address
from chartchat.data.remote.metadata import RemoteTable, TableReference
from chartchat.data.result import Row
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.table import Column, Source, Table
from chartchat.errors import DataError, QueryError
from chartchat.events import Progress, emit_event


def read_catalog(address: Address, reserved_names: Collection[str]) -> Source:
    stamp = address.compute_fingerprint()
    readers = _list_table_readers(address)
    tables: list[Table] = []
    skipped: list[str] = []
    for index, (title, reader) in enumerate(readers):
        emit_event(Progress(f"Reading {title}", index / len(readers)))
        try:
            tables.append(reader(names.make_identifier(title, [*reserved_names, *(other.name for other in tables)])))
        except QueryError as error:
            skipped.append(f"Left out {title}. {error}")
    if not tables:
        raise DataError(f"No table of {address.location} can be read. {' '.join(skipped)}")
    tables.sort(key=lambda table: not table.row_count)  # the first table is the one that a request means by default
    tables[0] = tables[0].model_copy(update={"notes": (*tables[0].notes, *skipped)})
    return Source(location=str(address), stamp=stamp, tables=tuple(tables))


def _list_table_readers(address: Address) -> list[tuple[str, Callable[[str], Table]]]:
    """Return each table's title, with a function that reads the table under a given name."""
    if address.engine == "sqlite":
        from chartchat.data.remote import sqlite

        return [(title, partial(sqlite.copy_table, address, title)) for title in sqlite.list_table_names(address)]
    if address.engine in execution.SERVER_ENGINES:
        remote_tables = execution.load_driver(address.engine).list_tables(address)
    elif address.engine == "duckdb":
        remote_tables = files.list_duckdb_tables(address)
    elif address.engine == "parquet":
        remote_tables = files.list_parquet_tables(address)
    else:
        raise DataError(
            f"Cannot read {address.location}. A server's address starts with postgresql:// or sc://. "
            "Name a SQLite or DuckDB file by its path."
        )
    return [(table.name, partial(_profile_remote_table, address, table)) for table in remote_tables]


def _profile_remote_table(address: Address, remote_table: RemoteTable, name: str) -> Table:
    if not remote_table.fields or not address.engine:
        raise QueryError(" ".join(remote_table.notes) or "It has no columns.")
    columns: list[Column] = []
    for field in remote_table.fields:
        column_id = names.make_identifier(field.name, [column.id for column in columns])
        columns.append(Column(name=field.name, id=column_id, kind="text", type=field.type))
    quote = "`" if address.engine == "spark" else '"'
    values = ", ".join(f"{f.value} AS {quote}{c.id}{quote}" for f, c in zip(remote_table.fields, columns, strict=True))
    reference = TableReference(
        engine=address.engine,
        location=address.location,
        select=f"SELECT {values} FROM {remote_table.relation}",
        files=remote_table.files,
    )
    draft = Table(
        name=name,
        title=remote_table.name,
        columns=tuple(columns),
        row_count=0,
        notes=remote_table.notes,
        remote=reference.model_dump_json(),
    )
    fields = [(column.name, column.id, column.type) for column in columns]

    relation = quote_identifier(name)

    def fetch_rows(sql: str) -> list[Row]:
        return execution.run_statement([draft], guard.parse_select(sql), None).rows

    def profile_draft(fields: list[profile.FieldSpec]) -> Table:
        profiled, row_count = profile.profile_relation(fetch_rows, relation, fields)
        return draft.model_copy(update={"columns": profiled, "row_count": row_count})

    def replace_rows(select: str, fields: list[profile.FieldSpec]) -> Table:
        nonlocal draft
        draft = _wrap_select(draft, reference, select, fields)
        return profile_draft(fields)

    table = separate_aggregate_rows(profile_draft(fields), fetch_rows, relation, replace_rows)
    return infer_semantics(table, fetch_rows, relation)


def _wrap_select(table: Table, reference: TableReference, select: str, fields: list[profile.FieldSpec]) -> Table:
    """Return `table` defined by `select`, which is DuckDB SQL over the table's current rows and yields `fields`."""
    if reference.engine in execution.SERVER_ENGINES:
        from chartchat.data.remote.transpile import transpile_query

        tree = guard.parse_select(select).tree
        select = transpile_query(tree, {}, [(table, reference.select)], reference.engine, None)
    else:
        source = f" FROM {quote_identifier(table.name)} WHERE "
        select = select.replace(source, f" FROM ({reference.select}) WHERE ", 1)
    columns = tuple(Column(name=name, id=column_id, kind="text", type=kind) for name, column_id, kind in fields)
    wrapped = reference.model_copy(update={"select": select})
    return table.model_copy(update={"columns": columns, "remote": wrapped.model_dump_json()})
