"""SQLite files, whose tables are copied into snapshots as a workbook's sheets are.

SQLite stores dates as text in any format, mixes types in one column and has no median, so SQL translated for it would
give wrong values without an error. The copy never leaves the machine that the file is on.
"""

import json
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet

from chartchat.data import interrupts
from chartchat.data.engine import quote_identifier
from chartchat.data.reading import files
from chartchat.data.remote.address import Address
from chartchat.data.remote.metadata import select_table_names
from chartchat.data.table import Table
from chartchat.errors import DataError, QueryError

type Batch = Sequence[str | Sequence[Any]]  # each column's values, as a JSON array or a sequence

_BATCH_ROWS = 20_000
_MAX_PENDING_BATCHES = 4
_BLOB_TEXT = "(binary)"
_TABLES_SQL = """SELECT name FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite~_%' ESCAPE '~' ORDER BY type, rowid"""


def list_table_names(address: Address) -> list[str]:
    try:
        with _open_database(address) as database:
            return select_table_names(address, [name for (name,) in database.execute(_TABLES_SQL)])
    except QueryError as error:
        raise DataError(f"Cannot read {address.location}. {error}") from error


def copy_table(address: Address, title: str, name: str) -> Table:
    """Return a snapshot, called `name`, of the SQLite table or view `title`."""
    write_parquet = partial(pyarrow.parquet.write_table, _read_arrow_table(address, title), write_statistics=False)
    try:
        table = files.read_parquet_stream(write_parquet).tables[0]
    except DataError as error:
        raise QueryError(str(error).replace(f"{files.FRAME} has", "It has")) from error
    return table.model_copy(update={"name": name, "title": title})


def _read_arrow_table(address: Address, table: str) -> pa.Table:
    """A column of numbers stays numeric. Any other becomes text, for the reader to type as it does a file's cells."""
    converted: list[list[pa.Array]] = []
    pending: deque[Future[list[pa.Array]]] = deque()
    # SQLite releases the GIL while it builds a batch, so the previous batch is converted at the same time.
    with _open_database(address) as database, ThreadPoolExecutor(1) as converter:
        database.execute("BEGIN")  # every batch comes from one state of the file
        names = [field[0] for field in database.execute(f"SELECT * FROM {quote_identifier(table)} LIMIT 0").description]
        fetch_batches = _fetch_json_batches if _supports_json_batches(database, table, names) else _fetch_row_batches
        for batch in fetch_batches(database, table, names):
            pending.append(converter.submit(_convert_batch, batch))
            if len(pending) > _MAX_PENDING_BATCHES:
                converted.append(pending.popleft().result())
    converted += [future.result() for future in pending]
    return pa.table([_unify_chunks([batch[index] for batch in converted]) for index in range(len(names))], names)


def _supports_json_batches(database: sqlite3.Connection, table: str, names: Sequence[str]) -> bool:
    """Return whether `table` can be paged by rowid, and this SQLite writes every digit of a double into JSON."""
    if database.execute("SELECT json_array(?) != '[0.30000000000000004]'", [0.1 + 0.2]).fetchone()[0]:
        return False
    kinds = database.execute("SELECT type, wr FROM pragma_table_list(?)", [table]).fetchall()
    return kinds == [("table", 0)] and "_rowid_" not in map(str.lower, names)


def _fetch_json_batches(database: sqlite3.Connection, table: str, names: Sequence[str]) -> Iterator[Batch]:
    """Yield one JSON array per column and batch, which is several times faster than one Python tuple per row."""
    arrays = ", ".join(f"json_group_array({_build_select_item(name)})" for name in names)
    source = f"FROM {quote_identifier(table)} WHERE _rowid_"
    last_rowid = database.execute(f"SELECT max(_rowid_) FROM {quote_identifier(table)}").fetchone()[0]
    next_start = f"SELECT _rowid_ {source} >= ? ORDER BY _rowid_ LIMIT 1 OFFSET ?"
    start = database.execute(next_start, [-(2**63), 0]).fetchone()
    while start:
        end = database.execute(next_start, [start[0], _BATCH_ROWS]).fetchone()
        bounds = [start[0], end[0] - 1 if end else last_rowid]
        yield database.execute(f"SELECT {arrays} {source} BETWEEN ? AND ?", bounds).fetchone()
        start = end


def _fetch_row_batches(database: sqlite3.Connection, table: str, names: Sequence[str]) -> Iterator[Batch]:
    cursor = database.execute(f"SELECT {', '.join(map(_build_select_item, names))} FROM {quote_identifier(table)}")
    while rows := cursor.fetchmany(1000):  # larger batches of tuples keep the garbage collector busy
        yield list(zip(*rows, strict=True))


def _build_select_item(name: str) -> str:
    """Replace blobs with a placeholder. Only a blob is >= x'', and that comparison is faster than typeof()."""
    column = quote_identifier(name)
    return f"CASE WHEN {column} >= x'' THEN '{_BLOB_TEXT}' ELSE {column} END"


def _convert_batch(batch: Batch) -> list[pa.Array]:
    return [_convert_values(_decode_json(values) if isinstance(values, str) else values) for values in batch]


def _decode_json(array: str) -> list[Any]:
    try:
        values: list[Any] = msgspec.json.decode(array)
    except msgspec.DecodeError:  # SQLite writes an infinity as 9.0e+999, which msgspec rejects
        values = json.loads(array)
    return values


def _convert_values(values: Sequence[Any]) -> pa.Array:
    with suppress(pa.ArrowException):
        return pa.array(values)
    if any(isinstance(value, str) for value in values):
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    return pa.array([None if value is None else float(value) for value in values])  # reals and integers above 2**53


def _unify_chunks(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    types = {chunk.type for chunk in chunks} - {pa.null()}
    common = pa.string() if pa.string() in types else pa.int64() if types == {pa.int64()} else pa.float64()
    return pa.chunked_array([chunk.cast(common, safe=False) for chunk in chunks], common)


@contextmanager
def _open_database(address: Address) -> Iterator[sqlite3.Connection]:
    read_only = f"{Path(address.location).as_uri()}?mode=ro"
    try:
        with (
            closing(sqlite3.connect(read_only, uri=True)) as database,
            interrupts.interrupt_on_timeout_or_cancel(database.interrupt),
            interrupts.interrupt_on_sigint(database.interrupt),
        ):
            yield database
    except sqlite3.Error as error:
        raise QueryError(f"SQLite says: {str(error)[:200]}.") from error
