"""Read Parquet files and data frames, whose columns are already typed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from chartchat.data import engine
from chartchat.data.engine import Connection, quote_identifier
from chartchat.data.names import deduplicate_names
from chartchat.data.reading.grid import Heading, check_width
from chartchat.data.reading.inference.cells import normalize_whitespace
from chartchat.data.reading.raw_table import RawTable, build_parquet_relation
from chartchat.data.table import ColumnType
from chartchat.errors import DataError

_CASTS: dict[ColumnType, str] = {
    "integer": "{}::BIGINT",
    "number": "CASE WHEN isfinite({0}) THEN {0}::DOUBLE END",
    "text": "NULLIF({}::VARCHAR, '')",
    "boolean": "{}",
    "date": "CASE WHEN isfinite({0}) THEN {0} END",
    "datetime": "CASE WHEN isfinite({0}) THEN {0}::TIMESTAMP END",
}


def read_parquet(path: Path, title: str, database: Connection) -> RawTable:
    try:
        source = database.sql(f"FROM {build_parquet_relation(path)}")
    except duckdb.Error as error:
        raise DataError(f"{title} is not a whole Parquet file: it is damaged or cut short. Save it again.") from error
    fields = [
        f
        for name, column_type in zip(source.columns, source.types, strict=True)
        for f in _flatten_struct(name, quote_identifier(name), column_type)
    ]
    check_width(title, len(fields))
    raw_table = RawTable(Path(title).stem, [], "")
    select = []
    for index, (name, sql, duckdb_type) in enumerate(fields):
        column_type = engine.get_column_type(duckdb_type)
        if duckdb_type in ("UBIGINT", "HUGEINT", "UHUGEINT"):
            column_type = "text"  # may not fit a BIGINT, so its digits decide
        elif duckdb_type == "FLOAT":
            sql = f"{sql}::VARCHAR::DOUBLE"  # keeps 0.1 from becoming 0.10000000149
        elif "TIME ZONE" in duckdb_type and column_type == "datetime":
            raw_table.notes.append(f"{name}: times are in UTC.")
        select.append(f"{_CASTS[column_type].format(sql)} AS c{index}")
        raw_table.headings.append(
            Heading("" if re.fullmatch(r"__index_level_\d+__", name) else normalize_whitespace(name))
        )
        raw_table.types |= {index: column_type} if column_type != "text" else {}
    raw_table.relation = f"(SELECT {', '.join(select)} FROM {build_parquet_relation(path)})"
    return raw_table


def _flatten_struct(name: str, sql: str, duckdb_type: Any) -> Iterator[tuple[str, str, str]]:
    """Yield the name, SQL and type of a column, or of each leaf field if it is a struct."""
    if duckdb_type.id == "struct":
        for key, inner in duckdb_type.children:
            yield from _flatten_struct(f"{name}.{key}", f"{sql}.{quote_identifier(key)}", inner)
    else:
        yield name, sql, str(duckdb_type)


def write_frame(frame: Any, path: Path) -> None:
    """Write a pandas, Polars or Arrow `frame` to `path` as Parquet."""
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.table(_stringify_mixed_columns(frame))
    except (pyarrow.ArrowException, TypeError, ValueError) as error:
        type_name, cause = type(frame).__name__, f" ({error})" if hasattr(frame, "columns") else ""
        raise DataError(
            f"A {type_name} cannot be read as a table{cause}. Pass a path or a pandas, Polars or Arrow table."
        ) from error
    if not table.num_columns:
        raise DataError(f"The {type(frame).__name__} has no columns.")
    pyarrow.parquet.write_table(table, path)


def _stringify_mixed_columns(frame: Any) -> Any:
    """Cast the object, period and interval columns of a pandas `frame` to text, since Arrow rejects mixed types."""
    if not hasattr(frame, "select_dtypes"):
        return frame
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind in "iu":
        frame = frame.reset_index(drop=True)
    names = [" / ".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in frame.columns]
    frame = frame.set_axis(deduplicate_names(names), axis="columns")
    mixed_columns = [
        name for name, type in frame.dtypes.items() if str(type).startswith(("object", "period", "interval"))
    ]
    return frame.astype(dict.fromkeys(mixed_columns, "string"))
