"""Find the columns and cell values that a request names, as hints for a model."""

from dataclasses import dataclass

from chartchat.data.dataset import Dataset
from chartchat.data.table import Column, Table
from chartchat.parser.interpret import annotate_source

MAX_REQUEST_CHARACTERS = 2000
_MIN_LINK_SCORE = -1.5
_MAX_SCORE_GAP = 1.5  # behind the best link on the same words


@dataclass(frozen=True)
class Links:
    """In the order of the tables, then of the request. Words that fit a few columns equally well link them all."""

    columns: tuple[tuple[Table, Column], ...]
    values: tuple[tuple[Table, Column, str], ...]


def find_links(request: str, dataset: Dataset) -> Links:
    columns: dict[tuple[str, str], tuple[Table, Column]] = {}
    values: dict[tuple[str, str, str], tuple[Table, Column, str]] = {}
    for table in dataset.tables:
        _, annotations = annotate_source(request[:MAX_REQUEST_CHARACTERS], table.name, dataset)
        links = [p for p in annotations.phrases if p.category in ("COLUMN", "VALUE") and p.score > _MIN_LINK_SCORE]
        for link in sorted(links, key=lambda phrase: (phrase.start, -phrase.score)):
            rivals = (
                other
                for other in links
                if other.category == link.category and other.start <= link.start and link.end <= other.end
            )
            if link.score < max(other.score for other in rivals) - _MAX_SCORE_GAP:
                continue
            if link.category == "COLUMN":
                columns[table.name, link.value.id] = table, table.column(link.value.id)
            else:
                column = table.column(link.value.operand.id)
                values |= {(table.name, column.id, value): (table, column, value) for value in link.value.values}
    return Links(tuple(columns.values()), tuple(values.values()))
