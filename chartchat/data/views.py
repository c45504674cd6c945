"""Views: named SELECTs whose columns get safe ids, readable names and their source columns' metadata."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from chartchat.data import engine, names, profile
from chartchat.data.engine import quote_identifier
from chartchat.data.origins import Origin
from chartchat.data.result import Row
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.table import Column, Table

type SourceColumns = Mapping[tuple[str, str], Column]


def build_unprofiled_view(
    name: str,
    sql: str,
    fields: Sequence[tuple[str, str]],
    origins: Sequence[Origin],
    control_columns: frozenset[tuple[str, str]],
    sources: SourceColumns,
) -> Table:
    """Return a queryable view without statistics. `fields` are its column names and DuckDB types."""
    columns: list[Column] = []
    for (sql_name, duckdb_type), origin in zip(fields, origins, strict=True):
        column_id = names.make_identifier(sql_name.replace("count_star()", "count"), [column.id for column in columns])
        title = _choose_column_name(
            sql_name, column_id, origin, [sources[key] for key in sorted(origin.source_columns)]
        )
        if title in (column.name for column in columns):
            title = _humanize_id(column_id, ())
        column_type = (
            "date" if origin.is_date and duckdb_type.startswith("TIMESTAMP") else engine.get_column_type(duckdb_type)
        )
        question = next(
            filter(None, (sources[key].question for key in sorted(origin.source_columns | control_columns))), None
        )
        unit = origin.unit if column_type in ("integer", "number") else None
        columns.append(Column(name=title, id=column_id, kind="text", type=column_type, unit=unit, question=question))
    return Table(name=name, title=_humanize_id(name, ()), columns=tuple(columns), row_count=0, sql=sql)


def profile_view(view: Table, fetch_rows: Callable[[str], list[Row]], origins: Sequence[Origin]) -> Table:
    """Return `view` with its row count, column statistics and semantics."""
    columns, row_count = profile.profile_relation(
        fetch_rows, quote_identifier(view.name), [(c.name, c.id, c.type) for c in view.columns]
    )
    inherited = [
        column.model_copy(
            update={"unit": unprofiled.unit, "question": unprofiled.question, **_get_inherited_fields(column, origin)}
        )
        for column, unprofiled, origin in zip(columns, view.columns, origins, strict=True)
    ]
    passthrough = {
        column.id: source
        for column, origin in zip(columns, origins, strict=True)
        if (source := origin.passthrough_column) and source.type == column.type
    }
    view = view.model_copy(update={"columns": tuple(inherited), "row_count": row_count})
    return infer_semantics(view, fetch_rows, quote_identifier(view.name), passthrough)


def _get_inherited_fields(column: Column, origin: Origin) -> dict[str, Any]:
    """Return the fields of `column` that `origin` determines. They override the profile's inference."""
    source = origin.passthrough_column
    if source and source.type == column.type:
        grain = column.grain if column.type in ("date", "datetime") else source.grain
        return {"kind": source.kind, "grain": grain, "order": _keep_present_values(source.order, column)}
    if origin.is_computed and column.type in ("integer", "number"):
        return {"kind": "measure", "grain": None, "order": ()}
    if origin.band_labels and column.type == "text" and not column.order:
        return {"kind": "ordered category", "order": _keep_present_values(origin.band_labels, column)}
    return {}


def _keep_present_values(order: tuple[str, ...], column: Column) -> tuple[str, ...]:
    if column.distinct > len(column.values):
        return order
    return tuple(value for value in order if value in map(str, column.values))


def _choose_column_name(sql_name: str, column_id: str, origin: Origin, source_columns: Sequence[Column]) -> str:
    for source in source_columns:
        if sql_name.lower() == source.id and (origin.passthrough_column or origin.unit == source.unit):
            return source.name
    return sql_name if " " in sql_name and "(" not in sql_name else _humanize_id(column_id, source_columns)


def _humanize_id(column_id: str, source_columns: Sequence[Column]) -> str:
    """Return a label for `column_id`: avg_vat becomes "Avg VAT" if a source column spells the word so."""
    spellings = {
        word.lower(): word
        for column in source_columns
        for word in re.findall(r"\w+", column.name)
        if not word.istitle()
    }
    words = " ".join(spellings.get(word, word) for word in column_id.split("_") if word)
    return words[:1].upper() + words[1:]
