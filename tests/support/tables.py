"""Snapshots made straight from SQL, for tests that need exact types and no reader."""

import duckdb

from chartchat.data import engine, names, profile
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.table import Table

ORDERS = """SELECT
    i AS "Order ID",
    DATE '2023-01-01' + (i * 7 % 730)::INT AS "Order Date",
    TIMESTAMP '2024-03-01' + INTERVAL (i * 97) MINUTE AS "Shipped At",
    ['North', 'South', 'East', 'Côte', NULL][1 + i % 5] AS "Region",
    ['Low', 'Medium', 'High'][1 + i % 3] AS "Priority",
    'Customer ' || (i * i % 193) AS "Customer",
    i % 7 AS "Units",
    CASE WHEN i % 11 > 0 THEN (i * 37 % 1000) / 4 - 20 END::DOUBLE AS "Revenue USD",
    i % 4 = 0 AS "Returned"
    FROM range(1, 601) AS t(i)"""


def create_snapshot(directory, name, select, **changes):
    """A table of what `select` yields. `changes` maps a column id to the fields to set on it."""
    path = directory / f"{name}.parquet"
    with duckdb.connect() as database:
        described = database.execute(f"DESCRIBE {select}").fetchall()
        fields = [
            (title, names.make_identifier(title), engine.get_column_type(duckdb_type))
            for title, duckdb_type, *_ in described
        ]
        ids = ", ".join(engine.quote_identifier(column_id) for _, column_id, _ in fields)
        database.execute(f"COPY (FROM ({select}) AS given({ids})) TO '{path}'")
        columns, row_count = profile.profile_relation(lambda sql: database.execute(sql).fetchall(), f"'{path}'", fields)
        table = _change_columns(Table(name=name, columns=columns, row_count=row_count, path=str(path)), changes)
        table = infer_semantics(table, lambda sql: database.execute(sql).fetchall(), f"'{path}'")
    return _change_columns(table, changes)  # again, so that given semantics replace the inferred ones


def _change_columns(table, changes):
    columns = tuple(column.model_copy(update=changes.get(column.id, {})) for column in table.columns)
    return table.model_copy(update={"columns": columns})
