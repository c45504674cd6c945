"""Turn heading rows, which only name the rows under them, into columns."""

from collections.abc import Collection
from dataclasses import dataclass

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import (
    CellType,
    Row,
    classify_cell,
    get_filled_indexes,
    normalize_whitespace,
)
from chartchat.data.reading.totals.column_sums import get_text_columns
from chartchat.data.reading.totals.labels import find_total_label, get_label_subject, is_total_label

_NAMES = ("Section", "Subsection", "Subsection 2", "Subsection 3")


@dataclass(frozen=True)
class _Section:
    name: str
    indent: tuple[int, int]
    total_index: int | None  # of the total that names it


def find_section_rows(block: Block) -> dict[int, str]:
    """Return the text of each heading row by index. A record without values looks the same, so it takes evidence."""
    rows = block.rows
    if not block.value_columns or (len(rows) > 1000 and not _is_single_value_row(rows[0])):
        return {}
    texts = {index: _get_first_text(row) for index, row in enumerate(rows) if _is_single_value_row(row)}
    candidates = {
        index: text
        for index, text in texts.items()
        if classify_cell(text) in (CellType.TEXT, CellType.YEAR) and not is_total_label(text)
    }
    if not candidates:
        return {}
    subjects = {get_label_subject(label): index for index, row in enumerate(rows) if (label := find_total_label(row))}
    named = {index: text for index, text in candidates.items() if subjects.get(get_label_subject(text), 0) > index}
    if len(named) * 2 >= len(candidates) or (0 in candidates and _has_section_layout(block, candidates)):
        return candidates
    return named


def _has_section_layout(block: Block, candidates: dict[int, str]) -> bool:
    rows, lines, names = block.rows, block.lines, list(candidates.values())
    column = get_filled_indexes(rows[0])[0]
    members = [row[column] for i, row in enumerate(rows) if i not in candidates and not is_total_label(row[column])]
    later = [index for index in candidates if index]
    evidence = (
        column in block.value_columns and classify_cell(rows[0][column]) is CellType.TEXT,
        not any(cell.strip() for cell in members),
        later and sum(lines[index] > lines[index - 1] + 1 for index in later) * 2 > len(later),
        later and sum(any(map(is_total_label, rows[index - 1])) for index in later) * 2 >= len(later),
        later and sum(map(bool, map(find_total_label, rows))) >= len(candidates),
        all(name.endswith(":") for name in names),
        sum(cell.startswith(" ") for cell in members) > 0.7 * len(members) and not rows[0][column].startswith(" "),
        later and all(map(str.isupper, names)) and not any(map(str.isupper, members)),
        later and len(set(names)) == len(names) and has_repeats(members) and not set(members) & set(names),
    )
    return len(candidates) <= len(members) and any(evidence)


def add_section_columns(block: Block, headings: dict[int, str], totals: Collection[int]) -> int:
    """Insert a leading column for each depth of the sections that `headings` open, and return how many.

    A section ends at the total that names it, or else at the next heading that is not indented further.
    """
    if not headings:
        return 0
    rows, text_columns = block.rows, get_text_columns(block)
    totals_by_subject: dict[str, list[int]] = {}
    for index in sorted(totals):
        totals_by_subject.setdefault(
            get_label_subject(find_total_label(rows[index]) or _get_first_text(rows[index])), []
        ).append(index)
    stack: list[_Section] = []
    paths = []
    for index, row in enumerate(rows):
        name = headings.get(index) or _get_first_text(row)
        subject = get_label_subject(name)
        total_index = next((total for total in totals_by_subject.get(subject, ()) if total > index), None)
        is_open = any(section.total_index == total_index for section in stack)
        if index in headings:
            while stack and stack[-1].total_index is None and stack[-1].indent >= _get_indent(row):
                stack.pop()
            stack.append(_Section(name.rstrip(":"), _get_indent(row), None if is_open else total_index))
        elif total_index and not is_open and index not in totals and len(text_columns) == 1:
            stack.append(_Section(name, _get_indent(row), total_index))  # a parent account with an amount of its own
        paths.append([section.name for section in stack] or [name if len(text_columns) == 1 else ""])
        del stack[next((depth for depth, section in enumerate(stack) if section.total_index == index), len(stack)) :]
    records = [path for index, path in enumerate(paths) if index not in headings and index not in totals]
    depth = min(max(map(len, records), default=1), len(_NAMES))
    for level, name in enumerate(_NAMES[:depth]):
        block.add_column(level, name, [path[min(level, len(path) - 1)] for path in paths])
    block.notes.append(
        f"Rows that only name a section became the column{'s' * (depth > 1)} {', '.join(_NAMES[:depth])}."
    )
    return depth


def _get_first_text(row: Row) -> str:
    return next((normalize_whitespace(cell) for cell in row if cell.strip()), "")


def _get_indent(row: Row) -> tuple[int, int]:
    column = get_filled_indexes(row)[0]
    return column, len(row[column]) - len(row[column].lstrip())


def _is_single_value_row(row: Row) -> bool:
    """Return whether `row` holds one value, which a merge may have copied to several cells."""
    texts = set(row) - {""}
    return (
        len(texts) == 1
        and bool(get_filled_indexes(row))
        and (len(get_filled_indexes(row)) == 1 or classify_cell(texts.pop()) is CellType.TEXT)
    )


def has_repeats(labels: list[str]) -> bool:
    return len(set(labels)) <= len(labels) * 0.75
