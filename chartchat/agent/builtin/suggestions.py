"""Suggest requests that suit the tables, and describe their columns."""

from itertools import pairwise

from chartchat.data.dataset import Dataset
from chartchat.data.semantics.inference import rank_measure
from chartchat.data.table import Column, Table
from chartchat.parser.decide import decide_request
from chartchat.parser.interpret import rank_interpretations
from chartchat.parser.linking.sources import get_source_index
from chartchat.parser.schema import MAX_DISCRETE_VALUES
from chartchat.query.labels import describe_column, join_phrases

_LONG_NAME_CHARACTERS = 40
_MAX_LISTED_COLUMNS = 15
_MIN_HISTOGRAM_ROWS = 20


def list_suggestions(dataset: Dataset, count: int = 5) -> list[str]:
    """Return up to `count` requests that fit the tables. Each is parsed, to be sure that it makes a chart."""
    reshaped = {table.long_of for table in dataset.tables}
    tables = [t for t in dataset.tables if t.name not in reshaped and not t.part_of and (t.long_of or not t.sql)]
    ranked = sorted(
        (rank, request) for table in tables[:count] for rank, request in enumerate(list_table_requests(table, dataset))
    )
    suggestions: list[str] = []
    for _, request in ranked:
        if len(suggestions) < count and request not in suggestions:
            interpretation = decide_request(rank_interpretations(request, dataset), dataset).interpretation
            suggestions += [request] * bool(interpretation and not interpretation.is_answer)
    return suggestions


def list_table_requests(table: Table, dataset: Dataset) -> list[str]:
    """Return requests that suit `table`, the most useful first."""
    schema = get_source_index(table.name, dataset).schema
    usable = [c for c in table.columns if not c.question and c.distinct > 1 and c.id != table.level]
    usable.sort(key=lambda column: len(column.name) > _LONG_NAME_CHARACTERS)
    numbers = sorted((c for c in usable if schema.columns[c.id] in schema.numeric_columns), key=rank_measure)
    categories = [
        describe_column(c) for c in usable if c.kind.endswith("category") and c.distinct <= MAX_DISCRETE_VALUES
    ]
    large = [describe_column(c) for c in usable if c.kind.endswith("category") and c.distinct > MAX_DISCRETE_VALUES]
    measures = [
        f"{'total' if schema.columns[c.id].is_additive else 'average'} {describe_column(c)}" for c in numbers[:2]
    ] or ["count"]
    first, second = measures[0], measures[-1]
    if mixed := next((column for column in table.columns if column.wholes), None):  # no sum across it is true
        return [f"top 10 {describe_column(mixed)} by {measure}" for measure in measures]
    names = [describe_column(column) for column in numbers[:2]]
    return [
        *(f"{first} by {name}" for name in (categories or large)[:1]),
        *([f"{first} over time"] if schema.time_column else []),
        *(f"top 10 {name} by {second}" for name in large[:1]),
        *(f"{second} by {axis}, split by {series}" for series, axis in pairwise(categories[:2])),
        *(f"{y} vs {x}" for x, y in pairwise(names)),
        *(f"distribution of {name}" for name in names[:1] if table.row_count >= _MIN_HISTOGRAM_ROWS),
        *(f"{second} over time by {name}" for name in categories[:1] if schema.time_column),
        *(f"count by {name}" for name in categories[:3] if table.row_count > MAX_DISCRETE_VALUES),
    ]


def format_advice(dataset: Dataset) -> str:
    requests = list_suggestions(dataset)
    if not requests:
        return "I see nothing to chart here: a table needs a category, a date or a number."
    return "\n".join(["These would suit this data:", *(f"- {request}" for request in requests)])


def describe_tables(dataset: Dataset) -> str:
    def list_names(columns: list[Column]) -> str:
        hidden_count = len(columns) - _MAX_LISTED_COLUMNS
        return join_phrases(
            [column.name for column in columns[:_MAX_LISTED_COLUMNS]] + [f"{hidden_count} more"] * (hidden_count > 0)
        )

    lines = []
    for table in (table for table in dataset.tables if not table.long_of):
        groups = {
            "numbers": [column for column in table.columns if column.kind == "measure"],
            "dates": [column for column in table.columns if column.kind == "time"],
            "other columns": [column for column in table.columns if column.kind not in ("measure", "time")],
        }
        parts = [f"{name}: {list_names(columns)}" for name, columns in groups.items() if columns]
        lines.append(f"{table.title or table.name} has {'; '.join(parts)}.")
    return "\n".join(lines)
