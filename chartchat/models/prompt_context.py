"""Brief descriptions of tables, results and charts, for prompts. Cell values are quoted, truncated and on one line."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset, Result
from chartchat.data.table import Column, ColumnSemantics, Table
from chartchat.models.schemas import dump_compact_json
from chartchat.query.resolve import resolve_query

MAX_DESCRIBED_COLUMNS = 40
MAX_COLUMN_LIST_CHARACTERS = 6000
MAX_VALUE_CHARACTERS = 40
MAX_SPEC_CHARACTERS = 6000
MAX_RESULT_CHARACTERS = 3000
MAX_SQL_CHARACTERS = 1500
MAX_NAME_CHARACTERS = 100
_SQL_LITERAL = re.compile(r"'(?:[^']|'')*'|(?<![\w.])(?:\d{3,}|\d+\.)\d*")
# The slots that hold column ids or our own words, and so never a cell value.
STRUCTURAL_SLOTS = {
    "kind",
    "table",
    "x",
    "y",
    "aggregate",
    "per",
    "also",
    "time_unit",
    "color",
    "size",
    "facet",
    "stack",
    "sort",
}


def describe_tables(dataset: Dataset, linked: Collection[tuple[str, str]] = (), *, private: bool) -> str:
    """Return every table. Of more than MAX_DESCRIBED_COLUMNS columns, those in `linked` and the first are described."""
    positions = {
        (table.name, column.id): index for table in dataset.tables for index, column in enumerate(table.columns)
    }
    described_columns = set(
        sorted(positions, key=lambda key: (key not in linked, positions[key]))[:MAX_DESCRIBED_COLUMNS]
    )
    max_characters = MAX_COLUMN_LIST_CHARACTERS // len(dataset.tables)
    return "\n".join(_describe_table(table, described_columns, max_characters, private) for table in dataset.tables)


def describe_column(column: Column, *, private: bool, example_count: int = 6) -> str:
    """Return the id, kind and semantics of `column` and, unless `private`, its range or some of its values."""
    is_name_redundant = "".join(filter(str.isalnum, column.name.lower())) == column.id.replace("_", "")
    has_name = not is_name_redundant and not (private and column.name_from_cells)
    name = f" {dump_compact_json(column.name[:MAX_NAME_CHARACTERS])}" if has_name else ""
    kind = ("whole years" if column.type == "integer" else column.type) if column.kind == "time" else column.kind
    parts = [f"{column.id}{name}: {kind}{_describe_semantics(column.semantics)}"]
    if private:
        return parts[0]
    if column.unit:
        parts.append(f"in {format_value(column.unit)}")
    if column.kind in ("measure", "time") and column.low is not None:
        parts.append(f"{format_value(column.low)} to {format_value(column.high)}")
        parts += [f"{column.distinct} values"] if column.distinct <= 20 else []
    else:
        values = column.order or column.values
        examples = values[: example_count if column.distinct <= example_count else example_count // 2]
        count = f"{column.distinct} values " if column.distinct > len(examples) else ""
        parts.append(count + " ".join(map(format_value, examples)))
    return ", ".join(parts + [f"{column.missing} missing"] * bool(column.missing))


def _describe_semantics(semantics: ColumnSemantics) -> str:
    """Return a bracketed note if the column's values cannot simply be summed."""
    notes = [f"repeated_per {semantics.repeated_per}" if semantics.repeated_per else semantics.additivity]
    notes += [f"sum only within {' '.join(semantics.additive_within)}"] if semantics.additive_within else []
    text = ", ".join(note for note in notes if note not in (None, "additive"))
    return f" [{text}]" if text else ""


def format_value(cell: Any) -> str:
    if isinstance(cell, str):
        return dump_compact_json(cell[:MAX_VALUE_CHARACTERS] + "…" * (len(cell) > MAX_VALUE_CHARACTERS))
    return f"{cell:.10g}" if isinstance(cell, float) else dump_compact_json(cell)


def describe_result(result: Result, max_rows: int = 20) -> str:
    lines = [", ".join(result.columns), *(", ".join(map(format_value, row)) for row in result.rows[:max_rows])]
    suffix = f"\n… of {len(result.rows)}{'+' * result.truncated} rows" if len(result.rows) > max_rows else ""
    return truncate_text("\n".join(lines), MAX_RESULT_CHARACTERS) + suffix


def describe_chart(chart: Chart, *, private: bool, with_spec: bool = False) -> str:
    """Return the title and slots of `chart`, the SQL of its views, and its spec if it has no slots or `with_spec`."""
    slots, title = _get_slots(chart, private), truncate_text(chart.title, MAX_NAME_CHARACTERS)
    lines = [] if private else [f"The current chart: {dump_compact_json(title)}"]
    lines += [f"Its slots: {dump_compact_json(slots)}"] if slots else []
    if chart.query and '"<' in dump_compact_json(slots):  # a slot in words does not say how it is computed
        lines.append(f"Its SQL: {_describe_sql(resolve_query(chart.query, chart.dataset).sql, private)}")
    used_text = dump_compact_json(chart.spec)
    for view in reversed([table for table in chart.dataset.tables if table.sql]):
        if re.search(rf"\b{re.escape(view.name)}\b", used_text):
            used_text += f" {view.sql}"
            lines.append(f"View {view.name}: {_describe_sql(view.sql or '', private)}")
    if with_spec or not slots:
        advice = "" if slots else " (no pattern made it: redraw it, or edit it in a looks step)"
        lines.append(f"Its spec{advice}: {describe_spec(chart.spec, private=private)}")
    return "\n".join(lines)


def _describe_sql(sql: str, private: bool) -> str:
    return truncate_text(_SQL_LITERAL.sub("…", sql) if private else sql, MAX_SQL_CHARACTERS)


def describe_spec(spec: Spec, *, private: bool) -> str:
    """Return `spec` as JSON. With `private`, every text that could quote a cell is masked, and the paths are kept."""
    visible_spec = {key: item for key, item in spec.items() if key not in ("usermeta", "$schema")}
    return truncate_text(
        dump_compact_json(_mask_values(visible_spec) if private else visible_spec), MAX_SPEC_CHARACTERS
    )


def _get_slots(chart: Chart, private: bool) -> dict[str, Any]:
    slots = patterns.describe_slots(chart.spec, chart.dataset)
    if not private:
        return slots
    # A formula is described between angle brackets, and may quote a cell.
    return {slot: value for slot, value in slots.items() if slot in STRUCTURAL_SLOTS and "<" not in str(value)}


def truncate_text(text: str, max_characters: int) -> str:
    return text if len(text) <= max_characters else text[:max_characters] + "…"


def _describe_table(table: Table, described_columns: set[tuple[str, str]], max_characters: int, private: bool) -> str:
    notes = [] if private else [f"{table.row_count} rows"]
    notes += [f"long form of {table.long_of}"] * bool(table.long_of) + ["a view"] * bool(table.sql)
    notes += [f"part of {table.part_of}"] * bool(table.part_of)
    if table.level:
        notes.append(f"parent rows sum the rows under them: keep SQL to one value of {table.level}")
    for column in (column for column in table.columns if column.wholes):
        groups = "" if private else f" ({', '.join(map(format_value, column.wholes[:8]))})"
        notes.append(f"{column.id} mixes members and totals of them{groups}: never sum across it")
    lines = [f"Table {table.name}" + (f" ({'; '.join(notes)})" if notes else "")]
    lines += [
        f"- {describe_column(column, private=private)}"
        for column in table.columns
        if (table.name, column.id) in described_columns
    ]
    if other_ids := [column.id for column in table.columns if (table.name, column.id) not in described_columns]:
        lines.append(
            f"- {len(other_ids)} more (see inspect_data): {truncate_text(' '.join(other_ids), max_characters)}"
        )
    return "\n".join(lines)


def _mask_values(node: Any, key: str = "") -> Any:
    if isinstance(node, dict):
        return {name: _mask_values(item, name) for name, item in node.items()}
    if isinstance(node, Sequence) and not isinstance(node, str):
        return [_mask_values(item, key) for item in node]
    return node if key in ("mark", "type", "field", "aggregate", "op", "timeUnit", "name", "as", "groupby") else "…"
