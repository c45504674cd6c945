"""Expand labels that a report writes once for many rows: pivot groups, staggered columns and packed keys."""

import re
from itertools import pairwise

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import get_filled_indexes
from chartchat.data.reading.layout.sections import has_repeats
from chartchat.data.reading.totals.column_sums import get_label_columns
from chartchat.data.reading.totals.labels import is_total_label


def fill_pivot_groups(block: Block, first_column: int, subtotalled: bool) -> None:
    """Forward-fill the group labels of a pivot table, from `first_column` on."""
    for outer, inner in pairwise(column for column in get_label_columns(block) if column >= first_column):
        if not _forward_fill(block, outer, inner, subtotalled):
            break


def merge_staggered_labels(block: Block) -> None:
    """Merge leading unnamed columns into one indented column, if they only indent the lines of a statement."""
    width = min(block.value_columns, default=0)
    if width < 2 or sum(map(bool, block.names[:width])) > 1:
        return
    filled = [get_filled_indexes(row[:width]) for row in block.rows]
    if any(len(indexes) > 1 for indexes in filled) or len({indexes[0] for indexes in filled if indexes}) < 2:
        return
    labels = [
        "  " * indexes[0] + row[indexes[0]] if indexes else "" for row, indexes in zip(block.rows, filled, strict=True)
    ]
    if any(map(is_total_label, labels)):
        block.add_column(0, max(block.names[:width]), labels)
        block.keep_columns([0, *range(width + 1, len(block.headings))])


def _forward_fill(block: Block, outer: int, inner: int, subtotalled: bool) -> bool:
    """Forward-fill the column `outer` if it is a pivot table's group label, and return whether it was."""
    rows = block.rows
    if inner != outer + 1 or len(rows) < 3 or not rows[0][outer].strip() or all(row[outer] for row in rows):
        return False
    if not all(row[inner].strip() for row in rows) and not all(row[inner + 1 :][:1] != [""] for row in rows):
        return False
    labels = [(*row[:outer], row[outer]) for row in rows if row[outer].strip()]
    current = ""
    filled_rows = [[*row[:outer], current := row[outer].strip() or current, *row[inner:]] for row in rows]
    keys = {tuple(row[index] for index in get_label_columns(block)) for row in filled_rows}
    proven = subtotalled or not block.names[outer] or has_repeats([row[inner] for row in rows])
    if not proven or len(set(labels)) < len(labels) or len(keys) < len(rows) or len(labels) > len(rows) * 0.7:
        return False
    if len(labels) < 2 and not subtotalled:
        return False
    block.rows = filled_rows
    block.notes.append(f"{block.names[outer] or 'The first column'}: each label was repeated in the blanks under it.")
    return True


def stack_column_runs(block: Block) -> None:
    """Concatenate the side-by-side runs of a list that is printed under repeated column names."""
    names, rows = block.names, block.rows
    width = names.index(names[0], 1) if names.count(names[0]) > 1 and all(names) else 0
    if width < 2 or names != names[:width] * (len(names) // width) or 0 not in get_label_columns(block):
        return
    starts = range(0, len(names), width)
    runs = [(row[index : index + width], line) for index in starts for row, line in zip(rows, block.lines, strict=True)]
    runs = [(row, line) for row, line in runs if get_filled_indexes(row)]
    if len({row[0] for row, _ in runs}) == len(runs):
        block.keep_columns(list(range(width)))
        block.rows, block.lines = [row for row, _ in runs], [line for _, line in runs]
        block.notes.append(f"The list runs on in {len(starts)} sets of columns, which were put end to end.")


def split_packed_keys(block: Block) -> None:
    r"""Split a first column of comma-separated keys, under a header such as `unit,geo\time`."""
    match = re.fullmatch(r"(\w+(?:,\w+)*)\\\w+", block.names[0])
    names = match[1].split(",") if match else []
    keys = [row[0].split(",") for row in block.rows] if names else []
    if not keys or any(len(key) != len(names) for key in keys):
        return
    for index, name in enumerate(names):
        block.add_column(index + 1, name, [key[index] for key in keys])
    block.keep_columns(list(range(1, len(block.headings))))
