"""The generated table that holds a plot's rows, which a spec reads under the name RESULT_TABLE."""

import json
from collections import Counter
from datetime import date
from typing import Any

from chartchat.chart.patterns.plot import Plot
from chartchat.data.engine import quote_literal
from chartchat.data.table import Column, ColumnType, LiteralTable, Table
from chartchat.query.fields import OutputField

RESULT_TABLE = "_result"  # no name of a project's table starts with an underscore
_MAX_PROFILED_VALUES = 60


def build_result_table(plot: Plot) -> Table:
    """Return a view of the rows of `plot`: as literals if they are listed, and otherwise as the query's SQL."""
    outputs = {output.id: output for output in (*plot.resolved.fields, *plot.dimensions, *plot.measures)}
    cells = {name: [_serialize_cell(row[name]) for row in plot.rows] for name in plot.column_types}
    columns = tuple(
        _profile_column(name, column_type, cells[name], outputs.get(name), plot.is_listed)
        for name, column_type in plot.column_types.items()
    )
    lists = (
        f"unnest(CAST(CAST({quote_literal(json.dumps(values))} AS JSON) AS VARCHAR[]))" for values in cells.values()
    )
    row_count = len(plot.rows) if plot.is_listed else max(plot.resolved.table.row_count, len(plot.rows) + 1)
    sql = plot.view_sql or f"SELECT {', '.join(lists)}"
    table_type = LiteralTable if plot.is_listed else Table
    return table_type(name=RESULT_TABLE, columns=columns, row_count=row_count, sql=sql)


def _serialize_cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.14g}") if abs(value) < 1e11 else value  # parallel sums differ in their last digits
    return value.isoformat() if isinstance(value, date) else value


def _profile_column(
    name: str, column_type: ColumnType, values: list[Any], output: OutputField | None, is_listed: bool
) -> Column:
    column = output.to_column() if output else Column(name=name, id=name, kind="measure", type=column_type)
    counts = Counter(values)
    missing = counts.pop(None, 0)
    statistics: dict[str, Any] = {
        "type": column_type,
        "missing": missing or int(not is_listed),
        "distinct": len(counts),
    }
    if is_listed and counts:
        statistics["values"] = tuple(value for value, _ in counts.most_common(_MAX_PROFILED_VALUES))
        statistics |= {"low": min(counts), "high": max(counts)} if column_type != "text" else {}
    return column.model_copy(update=statistics)
