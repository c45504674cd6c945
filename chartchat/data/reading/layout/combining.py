"""Combine stacked blocks that have one header and a name each, such as the accounts of a statement."""

import re
from collections import defaultdict
from dataclasses import replace

from chartchat.data.reading.grid import Block, Heading
from chartchat.data.reading.inference.cells import (
    CellType,
    classify_cell,
    format_excerpt,
    get_filled_indexes,
    normalize_whitespace,
)
from chartchat.data.reading.notes import list_names
from chartchat.data.reading.totals.column_sums import get_label_columns
from chartchat.data.reading.totals.labels import is_total_label
from chartchat.data.table import Assumption

_GENERIC_MEASURE = re.compile(r"value|values|total|number|n|index|percent|%|", re.IGNORECASE)
_PERIOD = re.compile(r"(?:19|20)\d\d|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q[1-4])\b", re.IGNORECASE)
_ALTERNATIVE = re.compile(
    r"\b(?:budget|actuals?|forecast|plan|target|scenario|summary|combined|consolidated)\b|^#", re.IGNORECASE
)
_KEY_AND_VALUE = re.compile(r"([^\W\d][\w ]{1,24}?) ?: ?(.+)")
_MAX_NAME_LENGTH = 80


def group_matching_blocks(blocks: list[Block]) -> list[list[Block]]:
    """Return the groups of `blocks` whose rows can be added together."""
    groups = defaultdict(list)
    for block in blocks:
        if block.header_line is not None and not block.has_level_column and not is_total_label(block.caption):
            groups[tuple(block.names)].append(block)
    return [
        group
        for group in groups.values()
        if len({block.area for block in group}) == len(group) > 1 and _can_combine(group)
    ]


def combine_blocks(blocks: list[Block]) -> Block:
    """Return one block with the rows of `blocks`, and each block's name in a new first column."""
    heading, names = _split_names(blocks)
    first = blocks[0]
    text = (
        f"Combined {len(blocks)} blocks with the same header, which {heading.name} tells apart: "
        f"{list_names([format_excerpt([name]) for name in names])}."
    )
    notes = [Assumption(kind="combined_blocks", text=text), *dict.fromkeys(n for block in blocks for n in block.notes)]
    combined = Block(
        replace(first.area, rows=range(first.area.rows.start, blocks[-1].area.rows.stop)),
        list(first.headings),
        [row for block in blocks for row in block.rows],
        [line for block in blocks for line in block.lines],
        first.value_columns,
        notes=notes,
        total_rows=[row for block in blocks for row in block.total_rows],
        header_line=first.header_line,
    )
    combined.add_column(0, heading.name, [name for name, block in zip(names, blocks, strict=True) for _ in block.rows])
    combined.headings[0] = heading
    return combined


def _can_combine(blocks: list[Block]) -> bool:
    """Under a header of periods or a generic name, each block's title may name a different measure."""
    first, names = blocks[0], _split_names(blocks)[1]
    measures = [first.names[index] for index in first.value_columns if index not in get_label_columns(first)]
    has_named_measure = any(not _GENERIC_MEASURE.fullmatch(name) and not _PERIOD.search(name) for name in measures)
    is_panel = sum(bool(_PERIOD.search(name)) for name in measures) * 2 > len(measures)
    are_named = all(names) and len(set(names)) == len(names) and not any(map(_ALTERNATIVE.search, names))
    return are_named and not is_panel and (has_named_measure or len(get_label_columns(first)) > 1)


def _split_names(blocks: list[Block]) -> tuple[Heading, list[str]]:
    """Return the heading and the values of the new column, from the first title line in which `blocks` all differ."""
    titles = [[_join_title(row) for row in reversed(block.titles)] for block in blocks]
    varying = [lines for lines in zip(*titles, strict=False) if len(set(lines)) == len(blocks)]
    names = [name[:_MAX_NAME_LENGTH] for name in (varying[-1] if varying else [block.caption for block in blocks])]
    pairs = [match for name in names if (match := _KEY_AND_VALUE.fullmatch(name))]
    if len(pairs) == len(names) and len({pair[1] for pair in pairs}) == 1 and pairs[0][1] not in blocks[0].names:
        return Heading(pairs[0][1], is_from_cells=True), [pair[2] for pair in pairs]
    is_account = sum("account" in name.lower() for name in names) * 2 > len(names)
    candidates = ["Account"] * is_account + ["Section", "Block"]
    return Heading(next((name for name in candidates if name not in blocks[0].names), "Block")), names


def _join_title(row: list[str]) -> str:
    """Return the cells of `row` as one line, with a colon between a key and its value."""
    cells = list(dict.fromkeys(normalize_whitespace(row[index]) for index in get_filled_indexes(row)))
    if len(cells) == 2 and classify_cell(cells[0]) is CellType.TEXT:
        return f"{cells[0].rstrip(':')}: {cells[1]}"
    return " ".join(cells)
