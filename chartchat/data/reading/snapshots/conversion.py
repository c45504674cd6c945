"""Convert a raw table to typed Parquet.

Types are inferred from the first rows, and the copy fails at any cell that they do not cover. Such cells are added to
the sample and the copy restarts, so the types hold for every value and a clean file is read only once.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import duckdb

from chartchat.data import profile
from chartchat.data.engine import quote_identifier
from chartchat.data.names import deduplicate_names, make_identifier
from chartchat.data.reading.inference import column_types
from chartchat.data.reading.inference.column_types import ColumnConversion
from chartchat.data.reading.inference.value_format import ColumnHints, ValueFormat
from chartchat.data.reading.raw_table import RawTable
from chartchat.data.reading.snapshots.session import ImportSession
from chartchat.errors import DataError

_SAMPLE_ROWS = 1000
_MAX_OPTIMIZED_COLUMNS = 300
_MAX_DIGIT_MASKS = 2000
_MAX_INFERENCE_ROUNDS = 5


def convert_columns(
    session: ImportSession, raw_table: RawTable, column_hints: list[ColumnHints], ids: list[str], path: Path
) -> tuple[list[ColumnConversion], list[profile.FieldSpec]]:
    """Write `raw_table` to `path` with the field names `ids`. Return each column's conversion, and the fields."""
    relation = raw_table.relation
    # DuckDB's optimizer takes time quadratic in the number of CASE expressions.
    session.run_sql(f"PRAGMA {'disable' if len(ids) > _MAX_OPTIMIZED_COLUMNS else 'enable'}_optimizer")
    sample = session.run_sql(f"FROM {relation} LIMIT {_SAMPLE_ROWS}")
    column_hints = [replace(hints, is_complete_sample=len(sample) < _SAMPLE_ROWS) for hints in column_hints]
    samples = list(zip(*sample, strict=True)) or [()] * len(ids)
    cells = {index: Counter(filter(None, samples[index])) for index in range(len(ids)) if index not in raw_table.types}
    conversions = {
        index: ColumnConversion(column_hints[index], ValueFormat(column_type, column_hints[index].field))
        for index, column_type in raw_table.types.items()
    }
    for attempt in range(_MAX_INFERENCE_ROUNDS + len(ids)):
        inferred = column_types.infer_conversions([(column_hints[index], cells[index]) for index in cells])
        conversions.update(zip(cells, inferred, strict=True))
        ordered = [conversions[index] for index in range(len(ids))]
        select_list, fields = _build_select_list(ordered, ids)
        try:
            session.write_parquet(f"SELECT {select_list} FROM {relation}", path, f"Reading {raw_table.title}")
        except duckdb.InvalidInputException as error:
            if column_types.UNSEEN_FORMAT_ERROR not in str(error):
                raise
        else:
            session.run_sql("PRAGMA enable_optimizer")
            return ordered, fields
        checks = ", ".join(f"bool_or({conversion.is_unseen_sql})" for conversion in ordered)
        for index, has_unseen_cells in enumerate(session.run_sql(f"SELECT {checks} FROM {relation}")[0]):
            if has_unseen_cells:
                unseen = _sample_digit_masks(session, relation, ordered[index])
                cells[index] = Counter({**dict.fromkeys(cells[index], 1), **unseen})
                if len(unseen) >= _MAX_DIGIT_MASKS or attempt >= _MAX_INFERENCE_ROUNDS - 1:
                    conversions[index] = column_types.build_text_conversion(column_hints[index])
                    del cells[index]
    raise DataError(f"{raw_table.title} changed while it was being read. Try again.")


def _sample_digit_masks(session: ImportSession, relation: str, conversion: ColumnConversion) -> Counter[str]:
    """Return the minimum and maximum cell of each digit mask in the whole column, which share the mask's count."""
    field = conversion.hints.field
    groups = session.run_sql(
        f"SELECT min({field}), max({field}), count(*) FROM {relation} WHERE {field} IS NOT NULL "
        f"GROUP BY {column_types.build_digit_mask_sql(field)}, {conversion.is_unseen_sql} LIMIT {_MAX_DIGIT_MASKS}"
    )
    counts: Counter[str] = Counter()
    for least, greatest, count in groups:
        counts[least] += count - count // 2
        counts[greatest] += count // 2
    return counts


def _build_select_list(conversions: list[ColumnConversion], ids: list[str]) -> tuple[str, list[profile.FieldSpec]]:
    """Return SQL and fields for the typed columns, then one more for each column that has unparsed cells."""
    values = [conversion.value_sql for conversion in conversions]
    fields = [
        (conversion.hints.name, column_id, conversion.value_format.type)
        for conversion, column_id in zip(conversions, ids, strict=True)
    ]
    for conversion in conversions:
        if conversion.unparsed_cells:
            name = deduplicate_names([*(field[0] for field in fields), f"{conversion.hints.name} (unread)"])[-1]
            values.append(conversion.unparsed_sql)
            fields.append((name, make_identifier(name, [field[1] for field in fields]), "text"))
    return ", ".join(
        f"{value} AS {quote_identifier(column_id)}" for value, (_, column_id, _) in zip(values, fields, strict=True)
    ), fields
