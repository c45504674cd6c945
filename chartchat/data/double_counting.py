"""Detect SQL that adds parent rows or aggregate members to the rows that they already sum."""

from sqlglot import exp

from chartchat.data import guard
from chartchat.data.dataset import Dataset

SEPARATING_CLAUSES = (exp.Where, exp.Group, exp.Join, exp.Case, exp.If, exp.Qualify)


def find_double_counting(dataset: Dataset, sql: str) -> str | None:
    """Return an error message if `sql` reads such rows and neither filters nor groups by the column that separates
    them.
    """
    statement = guard.parse_select(sql)
    separated_columns = {
        column.name.lower()
        for column in statement.tree.find_all(exp.Column)
        if column.find_ancestor(*SEPARATING_CLAUSES)
    }
    for table in map(dataset.get_table, statement.tables):
        if table.level and table.level not in separated_columns:
            return (
                f"{table.name} has parent rows that sum the rows under them, so a total over all rows counts twice. "
                f"Keep to one level, as in WHERE {table.level} = 1."
            )
        overlapping_column = next(
            (column for column in table.columns if column.wholes and column.id not in separated_columns), None
        )
        if overlapping_column and statement.tree.find(exp.Sum):
            return f"{overlapping_column.overlap_warning} Filter or group by {overlapping_column.id}."
    return None
