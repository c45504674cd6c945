"""Find totals that are a labelled value of a column, as `Total` is beside `Male` and `Female`, in SQL at any size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.profile import SqlRunner
from chartchat.data.reading.totals.labels import is_plain_total, is_total_label
from chartchat.data.table import Column

_MAX_MEASURES = 6
_TOLERANCE = 0.002


@dataclass(frozen=True)
class TotalMembers:
    condition: str  # an SQL predicate that is true for their rows
    labels: str


def find_total_members(run_sql: SqlRunner, relation: str, columns: Sequence[Column]) -> TotalMembers | None:
    """Return the total labels of `columns` whose rows have the same sum as all other rows, or None."""
    measures = [quote_identifier(column.id) for column in columns if column.kind == "measure"][:_MAX_MEASURES]
    conditions, descriptions = [], []
    for column in columns if measures else ():
        labels = _find_total_labels(run_sql, relation, column)
        condition = f"COALESCE({quote_identifier(column.id)} IN ({', '.join(map(quote_literal, labels))}), false)"
        if labels and _matches_remaining_sum(run_sql, relation, condition, measures):
            conditions.append(condition)
            descriptions.append(f"{labels[0]!r} in {column.name}")
    return TotalMembers(" OR ".join(conditions), ", ".join(descriptions)) if descriptions else None


def has_subtotals(run_sql: SqlRunner, relation: str, columns: Sequence[Column], row_count: int) -> bool:
    """Return whether rows with a total label are in the only label column, or lack a label that records have."""
    keys = [column for column in columns if column.kind != "measure" and column.missing < row_count / 2]
    for column in columns:
        labels = [
            label for label in _find_total_labels(run_sql, relation, column) if not label.lower().startswith("all")
        ]
        others = [f"{quote_identifier(key.id)} IS NULL" for key in keys if key is not column and key.missing]
        if labels and keys == [column]:
            return any(map(is_plain_total, labels))
        if labels and others:
            labelled = f"{quote_identifier(column.id)} IN ({', '.join(map(quote_literal, labels))})"
            share = run_sql(f"SELECT avg(({' OR '.join(others)})::INT) FROM {relation} WHERE {labelled}")[0][0]
            if share > 0.9:
                return True
    return False


def _find_total_labels(run_sql: SqlRunner, relation: str, column: Column) -> list[str]:
    if column.type != "text":
        return []
    values = [str(value) for value in column.values]
    if column.distinct > len(values):
        field = quote_identifier(column.id)
        rows = run_sql(f"SELECT DISTINCT {field} FROM {relation} WHERE {field} LIKE '%otal%' LIMIT 5000")
        values += [value for (value,) in rows]
    return sorted({value for value in values if is_total_label(value) and not re.match("(?i)sum ", value)})


def _matches_remaining_sum(run_sql: SqlRunner, relation: str, condition: str, measures: list[str]) -> bool:
    sums = ", ".join(f"sum({measure}::DOUBLE)" for measure in measures)
    sides = [row[1:] for row in run_sql(f"SELECT {condition}, count(*), {sums} FROM {relation} GROUP BY 1 ORDER BY 1")]
    if len(sides) < 2 or sides[0][0] < 1.5 * sides[1][0] or sides[1][0] < 2:
        return False
    pairs = [(rest, total) for rest, total in zip(sides[0][1:], sides[1][1:], strict=True) if rest and total]
    # Subtotals and a grand total together come to twice the rest.
    match_count = sum(any(abs(total / rest - times) < _TOLERANCE for times in (1, 2)) for rest, total in pairs)
    return match_count > 0 and match_count * 3 >= len(pairs)
