"""Extract what the header omits from a table's title: the measure, its unit and the dimension."""

import re
from dataclasses import replace

from chartchat.data.column_kinds import extract_unit, is_unit
from chartchat.data.names import strip_accents
from chartchat.data.ordinals import MONTHS
from chartchat.data.reading.grid import Block, Heading
from chartchat.data.reading.inference.cells import (
    CellType,
    Row,
    classify_cell,
    get_filled_indexes,
    normalize_whitespace,
)
from chartchat.data.table import Assumption

_NUMBERING = re.compile(r"(?:table|tab\.|tabelle|tabla|tableau|figure|chart)\s*[A-Z]?\d[\d.a-z]*\W*", re.IGNORECASE)
_BY = re.compile(r",? (?:by|nach|par|por) ", re.IGNORECASE)
_PHRASE_END = re.compile(r" ?[(\[]|[,;:]| [-–—] | (?:(?:in|for|from|at|as of) )?(?:FY ?|Q[1-4] )?\d", re.IGNORECASE)
_NO_SUBJECT = re.compile(
    r"\b(?:report|export\b|extract|sheet|worksheet|data|table|statistics|office|bureau|department|ltd|inc|plc|gmbh"
    r"|source|notes?|released?|published|printed|generated|prepared|updated|confidential|draft|contents|page)\b",
    re.IGNORECASE,
)
_MISSING = re.compile(r"\b(?:missing|no ?data)\b[^\d.]{0,40}?(-99+(?:[.]9+)?|9999+)(?!\d)", re.IGNORECASE)
_MAX_PHRASE_LENGTH = 45
_SAMPLE_ROWS = 50


def extract_measure(block: Block) -> Heading:
    """Return the measure and unit that the titles of `block` name. The name is empty if they name none."""
    lines = _get_title_lines(block.titles)
    units = [line.strip("()[]") if _is_unit_line(line) else extract_unit(line.rstrip("]")) for line in lines]
    subject = _extract_leading_phrase(_BY.split(_select_main_line(lines))[0])
    return Heading(subject, next(filter(None, units), None), is_from_cells=bool(subject))


def clear_declared_sentinel(block: Block) -> None:
    """Take out the number that a title declares to stand for a missing value, as in `Missing: -999`."""
    match = next(filter(None, (_MISSING.search(" ".join(row)) for row in block.titles)), None)
    if match:
        code = re.compile(rf"\s*{re.escape(match[1])}(?:[.]0+)?\s*")
        block.rows = [["" if code.fullmatch(cell) else cell for cell in row] for row in block.rows]
        block.notes.append(Assumption(kind="sentinel", text=f"{match[1]} read as missing, as the title says."))


def apply_declared_units(block: Block) -> None:
    """Take a column's unit from a title row that describes it by name, as in `RATE, "Prime rate, Percent, Daily"`."""
    for row in block.titles:
        name, *descriptions = [normalize_whitespace(row[index]) for index in get_filled_indexes(row)]
        index = block.names.index(name) if name in block.names else None
        if index in block.value_columns and index is not None and not block.headings[index].unit:
            parts = (part.strip() for description in descriptions for part in description.split(","))
            block.headings[index] = replace(block.headings[index], unit=next(filter(is_unit, parts), None))


def name_blank_columns(block: Block) -> None:
    """Name the unnamed columns of `block` from its title, or else from their values."""
    blank = [index for index, name in enumerate(block.names) if not name]
    cells = {index: [text for row in block.rows[:_SAMPLE_ROWS] if (text := row[index].strip())] for index in blank}
    # A column that is mostly empty holds remarks or footnote marks, and no name would fit.
    full = min(len(block.rows), _SAMPLE_ROWS) / 2
    names = {
        index: _infer_name_from_cells(cells[index], index in block.value_columns) if len(cells[index]) > full else ""
        for index in blank
    }
    labels = [index for index in blank if names[index] == "Category"]
    dimension = _extract_dimension_name(block) if labels else ""
    if len(labels) == 1 and labels[0] == min(set(range(len(block.names))) - set(block.value_columns)):
        names[labels[0]] = dimension or "Category"
    elif len(labels) == 2 and labels[0] + 1 == labels[1] < min(block.value_columns, default=0):
        names[labels[0]] = "Group"
    headings = {
        index: replace(block.headings[index], name=name, is_from_cells=name == dimension != "")
        for index, name in names.items()
    }
    amounts = [
        index
        for index in block.value_columns
        if any(classify_cell(row[index]) is CellType.NUMBER for row in block.rows[:_SAMPLE_ROWS])
    ]
    if len(amounts) == 1 and amounts[0] in blank and (len(block.headings) == 2 or block.header_line is None):
        measure = extract_measure(block)
        headings[amounts[0]] = replace(
            headings[amounts[0]], name=measure.name or "Value", unit=measure.unit, is_from_cells=measure.is_from_cells
        )
    for index, heading in headings.items():
        if heading.name not in block.names:
            block.headings[index] = heading


def _infer_name_from_cells(cells: list[str], numeric: bool) -> str:
    if sum(bool(re.fullmatch("0[0-9]+", cell)) for cell in cells) * 2 > len(cells):
        return "Code"
    if all(strip_accents(cell.lower()).rstrip(".") in MONTHS for cell in cells):
        return "Month"
    if all(classify_cell(cell) is CellType.YEAR for cell in cells):
        return "Year"
    if all(re.fullmatch("Q[1-4]", cell) for cell in cells):
        return "Quarter"
    return "" if numeric else "Unit" if all(map(is_unit, cells)) else "Category"


def _extract_dimension_name(block: Block) -> str:
    """Return the X of a title `Births by X`, or "" if it is ambiguous, as in `by X and Y`."""
    _, *after = _BY.split(_select_main_line(_get_title_lines(block.titles)))
    phrase = _extract_leading_phrase(after[0]) if len(after) == 1 else ""
    if not phrase or re.search(r" (?:and|und|et|y|&) ", after[0]) or re.match(r"(?i)year|month|quarter", phrase):
        return ""
    # `by sex` may as well be about the columns or the sections, unless those are periods or there is just one.
    timed = all(re.search(r"(?:19|20)\d\d", block.names[index]) for index in block.value_columns)
    return phrase if timed or len(block.value_columns) == 1 else ""


def _get_title_lines(titles: list[Row]) -> list[str]:
    return [
        normalize_whitespace(row[get_filled_indexes(row)[0]])
        for row in titles
        if len({row[index] for index in get_filled_indexes(row)}) == 1
    ]


def _select_main_line(lines: list[str]) -> str:
    """Return the title among `lines`. Of several, it must be numbered or contain `by`."""
    if numbered := [line[match.end() :] for line in lines if (match := _NUMBERING.match(line))]:
        return numbered[0]
    worded = [
        line
        for line in lines
        if not _is_unit_line(line) and _extract_leading_phrase(_BY.split(line)[0]) and ": " not in line
    ]
    worded = [line for line in worded if _BY.search(line)] or worded
    return worded[0] if len(worded) == 1 else ""


def _is_unit_line(line: str) -> bool:
    return len(line) <= 25 and any(map(is_unit, line.strip("()[]").split()[:2])) and not re.search(r"\d{4}", line)


def _extract_leading_phrase(text: str) -> str:
    """Return the first words of `text`, without dates, which change between versions of a file."""
    parts = _PHRASE_END.split(text)[0].rstrip(".").split()
    while parts and (
        strip_accents(parts[-1].lower()) in MONTHS or parts[-1].lower() in ("in", "for", "of", "to", "at")
    ):
        parts.pop()
    phrase = " ".join(parts)
    if not 2 < len(phrase) <= _MAX_PHRASE_LENGTH or not phrase[0].isalpha() or _NO_SUBJECT.search(phrase):
        return ""
    return phrase.capitalize() if phrase.isupper() and len(phrase) > 5 else phrase[0].upper() + phrase[1:]
