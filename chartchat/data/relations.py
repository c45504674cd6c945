"""The SELECT statement that defines each table name."""

from collections.abc import Sequence

from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.result import Row
from chartchat.data.table import Column, ColumnType, Table

SQL_TYPES: dict[ColumnType, str] = {
    "integer": "BIGINT",
    "number": "DOUBLE",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
}


def build_table_select(table: Table) -> str:
    """Return a SELECT of the rows of a snapshot or a view, with column ids as field names."""
    if table.path:
        return f"FROM read_parquet({quote_literal(table.path)}, hive_partitioning = false)"
    return _build_typed_select(table, table.sql or "")


def build_empty_select(table: Table) -> str:
    """Return a SELECT with the columns of `table` and no rows, for type-checking a query."""
    return f"SELECT {', '.join(_cast_to_column('NULL', column) for column in table.columns)} WHERE false"


def build_values_select(table: Table, rows: Sequence[Row]) -> str:
    """Return a SELECT with the columns of `table` and `rows` as literals."""
    if not rows:
        return build_empty_select(table)
    cells = (("NULL" if value is None else quote_literal(str(value)) for value in row) for row in rows)
    return _build_typed_select(table, "VALUES " + ", ".join(f"({', '.join(row)})" for row in cells))


def _build_typed_select(table: Table, source_sql: str) -> str:
    """Cast and name the columns of `source_sql` by position, because a SELECT may repeat or omit names."""
    ids = ", ".join(quote_identifier(column.id) for column in table.columns)
    casts = ", ".join(_cast_to_column(quote_identifier(column.id), column) for column in table.columns)
    return f"SELECT {casts} FROM ({source_sql}\n) AS given({ids})"


def _cast_to_column(value: str, column: Column) -> str:
    return f"CAST({value} AS {SQL_TYPES[column.type]}) AS {quote_identifier(column.id)}"
