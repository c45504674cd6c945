"""Decide which column names may be cell text, because the header may be the first record of a headerless file."""

from dataclasses import replace

from chartchat.data.names import split_words
from chartchat.data.reading.grid import Heading
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell
from chartchat.data.reading.layout.row_schema import RowSchema

_HEADER_WORD_LIST = """
    account address age amount answer area assignee author branch brand categories category channel city class code
    color colour comment comments company cost count country county customer date day department description division
    email employee gender grade group id industry indicator item job key kind label labels level location manager
    measure metric month name no note notes number order owner period phone place price priority product project qty
    quantity quarter question rate rating reason region response result revenue role sales score sector segment series
    sex size source stage state status store subject summary supplier task team time title total town type unit units
    user value vendor week year
"""
_HEADER_WORDS = frozenset(_HEADER_WORD_LIST.split())
_SAMPLE_ROWS = 1000


def mark_unproven_names(headings: list[Heading], header: Row, body: list[Row], schema: RowSchema) -> list[Heading]:
    """Return `headings`, with `is_from_cells` set unless `header` is evidently not a record like those of `body`.

    The evidence is text above every column of numbers or dates, or mostly words that only headers use. A name that
    consists of such words reveals nothing, and is never marked.
    """
    texts = [(index, cell.strip()) for index, cell in enumerate(header) if classify_cell(cell) is CellType.TEXT]
    recurs = any(row[index].strip() == text for row in body[:_SAMPLE_ROWS] for index, text in texts[:20])
    label_count, value_count = schema.count_labels_and_values(header)
    text_count = sum(index in schema.value_types for index, _ in texts)
    has_typed_evidence = text_count > 0 and not value_count and (label_count > 1 or _is_clean(body, schema))
    header_word_count = sum(not _HEADER_WORDS.isdisjoint(split_words(text)[-1:]) for _, text in texts)
    if not recurs and (has_typed_evidence or (not value_count and header_word_count * 2 > len(texts))):
        return headings
    return [
        replace(heading, is_from_cells=bool(cell.strip()) and not is_usual_header(heading.name))
        for heading, cell in zip(headings, header, strict=True)
    ]


def _is_clean(body: list[Row], schema: RowSchema) -> bool:
    """Return whether no record in `body` has text in a value column, as `Ann, pending` would."""
    return not any(
        classify_cell(row[index]) is CellType.TEXT for row in body[:_SAMPLE_ROWS] for index in schema.value_types
    )


def is_usual_header(name: str) -> bool:
    """Return whether `name` consists of words that are common in headers and rare in records."""
    return _HEADER_WORDS.issuperset(split_words(name))
