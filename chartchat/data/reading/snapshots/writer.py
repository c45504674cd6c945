"""Write a raw table as a typed, repaired and profiled snapshot."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from chartchat.data import profile
from chartchat.data.column_kinds import apply_kind
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.names import deduplicate_names
from chartchat.data.reading.inference import column_types, durations
from chartchat.data.reading.inference.cells import format_excerpt
from chartchat.data.reading.inference.column_types import ColumnConversion
from chartchat.data.reading.inference.value_format import ColumnHints
from chartchat.data.reading.notes import Note, add_column_notes, add_notes, format_count
from chartchat.data.reading.options import ReadOptions
from chartchat.data.reading.raw_table import RawTable, build_parquet_relation
from chartchat.data.reading.repairs import continuation_rows, sentinels, text
from chartchat.data.reading.repairs.repair import Repair
from chartchat.data.reading.snapshots.conversion import convert_columns
from chartchat.data.reading.snapshots.session import ImportSession
from chartchat.data.reading.totals.typed_tables import separate_aggregate_rows
from chartchat.data.table import Assumption, Column, Table
from chartchat.errors import DataError


class SnapshotWriter:
    """Writes one `raw_table` to `path`."""

    def __init__(self, session: ImportSession, options: ReadOptions, raw_table: RawTable, path: Path) -> None:
        self._session, self._options, self._raw_table, self._path = session, options, raw_table, path
        self._relation = build_parquet_relation(path)
        self._conversions: list[ColumnConversion] = []

    def write_table(self, *, repair: bool = True) -> Table:
        """Return the written table. `repair` is false for a table that is derived from a repaired one."""
        raw_table = self._raw_table
        names = deduplicate_names([heading.name for heading in raw_table.headings])
        assigned_ids = self._options.assign_column_ids(raw_table.name, names)
        ids = [raw_table.ids.get(index, column_id) for index, column_id in enumerate(assigned_ids)]
        hints = [self._build_hints(index, name, ids[index]) for index, name in enumerate(names)]
        self._conversions, fields = convert_columns(self._session, raw_table, hints, ids, self._path)
        table = self._profile_table(fields)
        repairs: list[Repair] = []
        if repair:
            table, repairs = self._repair_table(table, fields)
        table = add_column_notes(table, self._collect_column_notes(table, repairs))
        table = add_notes(table, [note for applied in repairs for note in applied.notes])
        table = add_notes(table, [column.overlap_warning for column in table.columns if column.wholes and repair])
        questions = {column_id: question for applied in repairs for column_id, question in applied.questions.items()}
        columns = [
            column.model_copy(update={"question": questions[column.id]})
            if column.id in questions and not column.question
            else column
            for column in table.columns
        ]
        return table.model_copy(update={"columns": tuple(columns)})

    def _build_hints(self, index: int, name: str, column_id: str) -> ColumnHints:
        raw_table = self._raw_table
        known_table = self._options.get_known_table(raw_table.name)
        return ColumnHints(
            name,
            f"c{index}",
            self._options.get_column_overrides(raw_table.name, name, column_id),
            raw_table.delimiter,
            has_stored_floats=index in raw_table.float_columns,
            has_stored_durations=index in raw_table.duration_columns,
            known_unit=known_table.units.get(name) if known_table else None,
        )

    def _profile_table(self, fields: list[profile.FieldSpec]) -> Table:
        raw_table, count = self._raw_table, len(self._conversions)
        profiled, row_count = profile.profile_relation(self._session.run_sql, self._relation, fields)
        if not row_count:
            raise DataError(f"{raw_table.title} has no rows.")
        typed = [
            _apply_overrides(profiled[i], conversion, raw_table, i) for i, conversion in enumerate(self._conversions)
        ]
        table = Table(
            name=raw_table.name,
            title=raw_table.title,
            columns=(*typed, *(apply_kind(column, "text") for column in profiled[count:])),
            row_count=row_count,
            path=str(self._path),
            level=typed[-1].id if raw_table.has_level_column else None,
            part_of=raw_table.part_of,
            name_from_cells=raw_table.is_title_from_cells,
            ends_in_partial_row=raw_table.ends_in_partial_row,
        )
        return add_notes(table, raw_table.notes)

    def _replace_rows(self, select: str, fields: list[profile.FieldSpec]) -> Table:
        self._session.rewrite_parquet(select, self._path)
        return self._profile_table(fields)

    def _repair_table(self, table: Table, fields: list[profile.FieldSpec]) -> tuple[Table, list[Repair]]:
        run_sql, ids = self._session.run_sql, [field[1] for field in fields]
        overrides = {i: c.hints.overrides.sentinel for i, c in zip(ids, self._conversions, strict=False)}
        repairs = []
        for find_repair in (
            text.clean_text,
            text.merge_label_variants,
            partial(sentinels.clear_sentinels, overrides=overrides),
            continuation_rows.fill_continuation_rows,
        ):
            repairs.append(repair := find_repair(table, run_sql, self._relation))
            if repair.replacements:
                table = self._replace_rows(repair.build_select(self._relation, ids), fields)
        # Layout detection does not parse durations, so it cannot have checked their sums.
        search_rows = not self._raw_table.has_layout or any(
            c.value_format.unit in durations.UNITS for c in self._conversions
        )
        return separate_aggregate_rows(
            table, run_sql, self._relation, self._replace_rows, search_rows=search_rows
        ), repairs

    def _collect_column_notes(self, table: Table, repairs: list[Repair]) -> dict[str, list[Note]]:
        notes: dict[str, list[Note]] = defaultdict(list)
        unparsed_columns = iter(table.columns[len(self._conversions) :])
        for index, note in self._raw_table.column_notes.items():
            notes[table.columns[index].id].append(note)
        for column, conversion in zip(table.columns, self._conversions, strict=False):
            notes[column.id] += conversion.notes
            if conversion.unparsed_cells:
                notes[column.id] += self._describe_unparsed_cells(column, next(unparsed_columns))
        for repair in repairs:
            for column_id, note in repair.column_notes.items():
                notes[column_id].append(note)
        return notes

    def _describe_unparsed_cells(self, column: Column, unparsed: Column) -> list[Note]:
        field, notes = quote_identifier(unparsed.id), list[Note]()
        is_censored_sql = f"regexp_full_match(trim({field}), {quote_literal(column_types.CENSORED.pattern)})"
        for is_censored, count, example in self._session.run_sql(
            f"SELECT {is_censored_sql}, count(*), min({field}) FROM {self._relation} "
            f"WHERE {field} IS NOT NULL GROUP BY 1 ORDER BY 1"
        ):
            if is_censored:
                text = (
                    f"censored in {format_count(count, 'row')}, "
                    f"such as {format_excerpt([example])}, where only a limit "
                    f"is known. Totals and averages leave those out; they are kept in {unparsed.name}."
                )
            else:
                text = (
                    f"no {'date' if 'date' in column.type else 'number'} could be "
                    f"read in {count:,} of the cells, such as "
                    f"{format_excerpt([example])}. They count as missing, and are kept in {unparsed.name}."
                )
            notes.append(Assumption(kind="censored" if is_censored else "unparsed", text=text))
        return notes


def _apply_overrides(column: Column, conversion: ColumnConversion, raw_table: RawTable, index: int) -> Column:
    """Return the profiled `column` with what its format, its heading and the corrections determine."""
    value_format, override = conversion.value_format, conversion.hints.overrides.kind
    unit, heading_unit = value_format.unit, raw_table.headings[index].unit
    unit = heading_unit if not unit or (heading_unit or "").startswith(unit) else unit  # `$m` is more exact than `$`
    kind = override or (
        "ordered category" if index in raw_table.orders else "measure" if value_format.unit else column.kind
    )
    if raw_table.has_level_column and index == len(raw_table.headings) - 1:
        kind = "ordered category"
    numeric = column.type in ("integer", "number")
    if (override == "measure" and not numeric) or (override == "time" and column.type in ("text", "boolean")):
        raise DataError(f"{column.name} cannot be a {override}: it holds {column.type} values.")
    if override == "time" and numeric and not 0 <= float(column.low or 0) <= float(column.high or 0) <= 2500:
        raise DataError(f"{column.name} cannot be a time: its numbers are neither years nor dates.")
    update = {
        "unit": unit,
        "wholes": (*column.wholes, *raw_table.headings[index].wholes),
        "name_from_cells": raw_table.headings[index].is_from_cells,
        "grain": value_format.grain or column.grain,
        "question": conversion.question,
        "order": raw_table.orders.get(index, column.order),
    }
    return apply_kind(column.model_copy(update=update), kind)
