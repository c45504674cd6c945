"""Read files, piped text, data frames and databases as sources."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from chartchat.data import remote
from chartchat.data.names import make_identifier
from chartchat.data.reading import files
from chartchat.data.reading.options import KnownTable, ReadOptions
from chartchat.data.reading.snapshots import store
from chartchat.data.table import Correction, Source
from chartchat.errors import DataError, format_suggestion


def read_source(
    origin: str | Path | object, *, reserved_names: Collection[str] = (), corrections: Sequence[Correction] = ()
) -> Source:
    """Read `origin`: a path, "-" for standard input, a data frame or a database address.

    No table is given a name in `reserved_names`.
    """
    if isinstance(origin, str | Path) and remote.is_database_target(str(origin)):
        if corrections:
            raise DataError("A database is read with its own types, which cannot be corrected here. Use a view.")
        return remote.read_database(str(origin), reserved_names)
    # `reserved_names` stay out of the cache key where possible, so that every project shares one snapshot.
    targets_a_table = any(correction.table for correction in corrections)
    options = ReadOptions(
        corrections=_normalize_corrections(corrections),
        reserved_names=tuple(sorted(reserved_names)) if targets_a_table else (),
    )
    return deduplicate_table_names(files.read_origin(origin, options), reserved_names)


def read_sources(
    origins: Iterable[object], corrections: Sequence[Correction] = (), reserved_names: Collection[str] = ()
) -> list[Source]:
    """Read each of `origins`, with table names that are unique across them."""
    sources: list[Source] = []
    for origin in origins:
        names = [*reserved_names, *(table.name for source in sources for table in source.tables)]
        sources.append(read_source(origin, reserved_names=names, corrections=corrections))
    for column in filter(None, (correction.column for correction in corrections)):
        find_sources_with_column(column, sources)
    return sources


def find_sources_with_column(column: str, sources: Sequence[Source]) -> tuple[Source, ...]:
    """Return the `sources` that have a column with the id or name `column`. Raise DataError if none has."""
    requested = column.casefold()
    columns = [[column for table in source.tables for column in table.columns] for source in sources]
    matches = [
        s
        for s, source_columns in zip(sources, columns, strict=True)
        if any(requested in (c.id, c.name.casefold()) for c in source_columns)
    ]
    if not matches:
        raise DataError(
            f"There is no column {column!r}. "
            f"{format_suggestion(requested, (c.id for source_columns in columns for c in source_columns))}"
        )
    return tuple(matches)


def reread_source(
    source: Source,
    *,
    location: str | Path | None = None,
    corrections: Sequence[Correction] = (),
    reserved_names: Collection[str] = (),
    force: bool = False,
) -> Source:
    """Read `source` again, from `location` if given, with `corrections` added. Table names and column ids are kept.

    With `force`, the file's content is read even if its metadata is unchanged.
    """
    origin = source.location if location is None else location
    if remote.is_database_target(str(origin)):
        return read_source(origin, reserved_names=reserved_names, corrections=corrections)
    known_tables = [
        KnownTable(
            name=t.name,
            title=t.title,
            ids={c.name: c.id for c in t.columns},
            units={c.name: c.unit for c in t.columns if c.unit},
        )
        for t in source.tables
        if not t.long_of
    ]
    options = ReadOptions(
        corrections=_normalize_corrections([*source.corrections, *corrections]),
        known_tables=tuple(known_tables),
        reserved_names=tuple(sorted(reserved_names)),
        is_refresh=not corrections,
    )
    if location is None and not source.stamp:
        return files.reread_spooled_input(source, options)
    return files.read_origin(origin, options, force=force)


def has_changed(source: Source) -> bool:
    """Return whether `source` is stale. An unreachable file counts as unchanged, so its snapshot is used."""
    if remote.is_database_target(source.location):
        return remote.has_database_changed(source)
    if not source.stamp or not os.path.isfile(source.location):  # noqa: PTH113 (never raises)
        return False
    is_snapshot_missing = not all(Path(table.path or "").is_file() for table in source.tables)
    return is_snapshot_missing or files.get_file_stamp(Path(source.location)) != source.stamp


def free_snapshots(keep: Iterable[Source]) -> None:
    """Delete the snapshots that neither these sources nor another running process uses."""
    store.delete_unused_snapshots(
        {Path(table.path).parent.name for source in keep for table in source.tables if table.path}
    )


def _normalize_corrections(corrections: Sequence[Correction]) -> tuple[Correction, ...]:
    """Validate `corrections` and drop superseded ones: a header row or range replaces an earlier one for its table."""
    effective: list[Correction] = []
    for correction in corrections:
        if correction.kind and not correction.column:
            raise DataError(f"Name the column that is a {correction.kind}.")
        if correction.encoding is not None:
            _validate_encoding(correction.encoding)
        if correction.header_row is not None and correction.header_row < 1:
            raise DataError("Rows are numbered from 1. Give the row that holds the column names.")
        if correction.header_row or correction.cells:
            cleared = {"header_row": None, "cells": None}
            effective = [old.model_copy(update=cleared) if old.table == correction.table else old for old in effective]
        effective = [*(old for old in effective if old != correction), correction]
    return tuple(c for c in effective if c != Correction(table=c.table, column=c.column))


def _validate_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError) as error:
        raise DataError(f"There is no encoding {name!r}. Name one such as utf-8, windows-1250 or shift_jis.") from error


def deduplicate_table_names(source: Source, reserved_names: Collection[str]) -> Source:
    """Return `source` with a new name for each table whose name is in `reserved_names`."""
    names: dict[str | None, str] = {}
    original_names = [table.name for table in source.tables]
    for table in source.tables:
        preferred = f"{names[table.long_of]}_long" if table.long_of else table.name
        clashes = preferred in reserved_names or (preferred != table.name and preferred in original_names)
        names[table.name] = (
            make_identifier(preferred, [*reserved_names, *original_names, *names.values()]) if clashes else preferred
        )
    tables = [
        t.model_copy(update={"name": names[t.name], "long_of": names.get(t.long_of), "part_of": names.get(t.part_of)})
        for t in source.tables
    ]
    return source.model_copy(update={"tables": tuple(tables)})
