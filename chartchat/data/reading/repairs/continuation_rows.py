"""Fill in the continuation rows of line-item exports, in which only an order's first row has the order's fields."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from chartchat.data.engine import quote_identifier
from chartchat.data.profile import SqlRunner
from chartchat.data.reading.notes import format_count, list_names
from chartchat.data.reading.repairs.repair import Repair
from chartchat.data.table import Assumption, Column, Table

type Record = tuple[Any, ...]
type Group = list[Record]  # a first row and its continuation rows

_SAMPLE_ROWS = 2000
_MAX_COLUMNS = 120
_MAX_KEY_CANDIDATES = 4
_MIN_FILLED_SHARE = 0.9
_MIN_BLANK_CELLS = 3


def fill_continuation_rows(table: Table, run_sql: SqlRunner, relation: str) -> Repair:
    """Copy labels and dates from each group's first row. Measures stay on that row, so that they are summed once."""
    columns = [column for column in table.columns if column.id != table.level][:_MAX_COLUMNS]
    if not any(column.kind != "measure" and 0 < column.missing < table.row_count for column in columns):
        return Repair()
    records = run_sql(
        f"SELECT {', '.join(quote_identifier(c.id) for c in columns)} FROM {relation} LIMIT {_SAMPLE_ROWS}"
    )
    numbered = f"(SELECT *, row_number() OVER () AS __position FROM {relation})"
    keys = [c for c in columns if not c.missing and 1 < c.distinct < table.row_count and c.type != "number"]
    for key in keys[:_MAX_KEY_CANDIDATES]:
        groups = _group_by_key(records, columns.index(key))
        if inherited := _find_inherited_columns(columns, groups):
            source = f"(SELECT *, {quote_identifier(key.id)} AS __group FROM {numbered})"
            return _build_repair(inherited, source, run_sql, f"with the same {key.name}")
    first = columns[0]
    if first.missing and first.kind != "measure" and records[0][0] is not None:
        groups = _group_by_blank(records)
        inherited = _find_inherited_columns(columns, groups)
        if _is_blank_key(first, groups, inherited):
            running_count = f"count({quote_identifier(first.id)}) OVER (ORDER BY __position)"
            return _build_repair(inherited, f"(SELECT *, {running_count} AS __group FROM {numbered})", run_sql, "above")
    return Repair()


def _group_by_key(records: Sequence[Record], index: int) -> list[Group]:
    groups = defaultdict(list)
    for record in records:
        groups[record[index]].append(record)
    return list(groups.values())


def _group_by_blank(records: Sequence[Record]) -> list[Group]:
    groups: list[Group] = []
    for record in records:
        if record[0] is not None:
            groups.append([])
        groups[-1].append(record)
    return groups


def _find_inherited_columns(columns: list[Column], groups: list[Group]) -> list[Column]:
    """Return the columns that are filled only on the first rows of `groups`, or [] if that may be chance."""
    continuations = [record for group in groups for record in group[1:]]
    shares = {
        index: sum(group[0][index] is not None for group in groups) / len(groups)
        for index in range(len(columns))
        if all(record[index] is None for record in continuations)
    }
    required = [index for index, share in shares.items() if share >= _MIN_FILLED_SHARE]
    has_label = any(columns[index].kind != "measure" for index in required)
    # A column that is filled only on later rows, as a credit is after its debit, means that the rows are peers.
    has_peer = any(
        all(group[0][index] is None for group in groups) and all(record[index] is not None for record in continuations)
        for index, column in enumerate(columns)
        if column.kind != "measure"
    )
    if not continuations or not has_label or has_peer or len(required) * len(continuations) < _MIN_BLANK_CELLS:
        return []
    # A sparse column may be blank on a few continuation rows by chance. It counts if it is among the others.
    return [
        columns[index]
        for index, share in shares.items()
        if share and (share * len(continuations) >= 3 or min(required) <= index <= max(required) + 1)
    ]


def _is_blank_key(first: Column, groups: list[Group], inherited: list[Column]) -> bool:
    """Return whether a blank in the `first` column means "as above" rather than a missing value."""
    keys = [group[0][0] for group in groups]
    if not inherited or len(groups) < 2 or len(set(keys)) < (len(keys) if first.kind != "time" else 2):
        return False
    if len(inherited) > 1:
        return True
    is_sorted = keys in (sorted(keys), sorted(keys, reverse=True)) and len(set(keys)) == len(keys)
    return first.kind in ("time", "identifier") and is_sorted and sum(map(len, groups)) >= 1.4 * len(groups)


def _build_repair(inherited: list[Column], source: str, run_sql: SqlRunner, description: str) -> Repair:
    labels = [column for column in inherited if column.kind != "measure"]
    fields = {column.id: quote_identifier(column.id) for column in labels}
    window = "OVER (PARTITION BY __group ORDER BY __position)"
    count = run_sql(f"SELECT count(*) - count(DISTINCT __group) FROM {source}")[0][0]
    text = (
        f"{format_count(count, 'continuation row')} took {list_names([column.name for column in labels])} "
        f"from the row {description}."
    )
    return Repair(
        {column_id: f"COALESCE({field}, first_value({field}) {window})" for column_id, field in fields.items()},
        notes=[Assumption(kind="continuation_rows", text=text)],
        source=source,
    )
