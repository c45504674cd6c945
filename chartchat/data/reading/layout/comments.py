"""Exclude `#` comment lines between the records of a table."""

import re

from chartchat.data.reading.grid import Block, format_excluded_note
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell, get_filled_indexes

_PREFIXES = ("#", "//")
_SPACED_PREFIX = re.compile(r"(?:#+|//)(?:\s|$)")


def drop_comment_rows(block: Block) -> None:
    """Drop the comment rows of `block`. An order number (`#501`) or a label with values (`# of staff, 12`) is data."""
    candidates = [index for index, row in enumerate(block.rows) if row[0].startswith(_PREFIXES)]
    comments = {index for index in candidates if _is_comment(block.rows[index], block.value_columns)}
    # In a column of hashtags or order numbers, a row without values is a record like the others.
    if len(comments) < len(candidates) or len(block.headings) == 1:
        comments = {index for index in comments if _SPACED_PREFIX.match(block.rows[index][0])}
    if comments and len(comments) < len(block.rows):
        block.notes.append(format_excluded_note("of comments", [block.rows[index] for index in sorted(comments)]))
        block.drop_rows(comments)


def _is_comment(row: Row, value_columns: list[int]) -> bool:
    if classify_cell(row[0]) is CellType.NULL_MARKER and row[0].isupper():  # #N/A
        return False
    if len(get_filled_indexes(row)) == 1:
        return True
    types = {classify_cell(row[index]) for index in value_columns}
    return bool(_SPACED_PREFIX.match(row[0])) and bool(types) and types <= {CellType.TEXT, CellType.EMPTY}
