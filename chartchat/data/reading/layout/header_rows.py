"""Detect the header rows of a table."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from chartchat.data.column_kinds import is_unit
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell, get_filled_indexes
from chartchat.data.reading.layout.row_schema import RowSchema

_MAX_SEARCH_ROWS = 60
_MAX_HEADER_ROWS = 14
_METADATA_KEY = re.compile(
    r".*:|(?:report|source|title|author|account|generated|exported|created|prepared|printed|updated|last updated"
    r"|released?|data source|currency|notes?|version)\b.*",
    re.IGNORECASE,
)
NAME_ROW = re.compile(r"title|name|description|series(?: name| description| title)?|label|indicator", re.IGNORECASE)
TIME_NAME = re.compile(r"date|year|month|quarter|period|time.*", re.IGNORECASE)
PLACEHOLDER = re.compile(
    r"(?:open-ended )?response|unnamed: \d+\w*|\{\"importid.*|[-=_ ]{3,}|(?-i:#[a-z]\w*)(?: ?\+\w+)*", re.IGNORECASE
)


@dataclass
class Header:
    """Row indexes of a header. Other rows before `body_start` are excluded from the table."""

    body_start: int = 0
    names: list[int] = field(default_factory=list)
    units: int | None = None


def is_metadata_row(row: Row) -> bool:
    """Return whether `row` is a key and value about the file, such as `Account: 1234`."""
    cells = get_filled_indexes(row)
    return 0 < len(cells) <= 2 and bool(_METADATA_KEY.fullmatch(row[cells[0]].strip()))


def find_header(rows: list[Row], schema: RowSchema, merged: set[int]) -> Header:
    """Return the header of `rows`, which start at the top of a table. `merged` indexes rows with horizontal merges."""
    main = _find_main_row(rows[:_MAX_SEARCH_ROWS], schema)
    if main is None:
        return _find_unlabelled_header(rows, schema)
    top, body = main, _find_body_start(rows, main, schema)
    while top > 0 and _is_group_header(rows[top - 1], rows[top], top - 1 in merged, schema):
        top -= 1
    if top > 0 and body - top > 2 and NAME_ROW.fullmatch(rows[top - 1][min(schema.used_columns)].strip()):
        top -= 1
    stack = [index for index in range(top, body) if index == main or not _is_nameless_row(rows[index], schema)]
    candidates = [index for index in reversed(stack[1:]) if _is_unit_row(rows[index], schema)]
    units = min(candidates, key=lambda index: not has_unit_label(rows[index], schema), default=None)
    return Header(body, _select_name_rows(rows, [index for index in stack if index != units], schema), units)


def is_ascending_header(row: Row) -> bool:
    """Return whether `row` is a label followed only by two or more ascending whole numbers."""
    label, *cells = [row[index].strip() for index in get_filled_indexes(row)] or [""]
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 4]
    is_ascending = len(numbers) == len(cells) > 1 and all(earlier < later for earlier, later in pairwise(numbers))
    return is_ascending and classify_cell(label) is CellType.TEXT


def is_series_metadata(above: list[Row], below: RowSchema) -> bool:
    """Return whether the rows `above` are per-column metadata of the time series `below`, even across a blank row."""
    first_column = min(below.used_columns, default=0)
    named = any(
        NAME_ROW.fullmatch(row[first_column].strip()) and set(get_filled_indexes(row)) == below.used_columns
        for row in above[:2]
    )
    return (
        named
        and len(above) < _MAX_HEADER_ROWS
        and below.value_types.get(first_column) in (CellType.DATE, CellType.YEAR)
    )


def _is_nameless_row(row: Row, schema: RowSchema) -> bool:
    return (
        _is_placeholder_row(row)
        or _is_dash_row(row, schema)
        or _is_column_number_row(row, schema)
        or is_time_label(row, schema)
    )


def is_time_label(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` holds only a word such as `Date`, above a first column of dates."""
    first_column = min(schema.used_columns, default=0)
    return (
        get_filled_indexes(row) == [first_column]
        and first_column in schema.value_types
        and bool(TIME_NAME.fullmatch(row[first_column].strip()))
    )


def _is_dash_row(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` has only dashes, all in value columns: a unit row, since a record would have a label."""
    cells = set(get_filled_indexes(row))
    unlabelled = (
        bool(cells) and cells <= schema.value_types.keys() and bool(schema.used_columns - schema.value_types.keys())
    )
    return unlabelled and all(row[index].strip() in ("-", "–") for index in cells)


def _is_placeholder_row(row: Row) -> bool:
    return all(PLACEHOLDER.fullmatch(row[index].strip()) for index in get_filled_indexes(row))


def _is_column_number_row(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` numbers the columns, as 1, 2, 3 or (1), (2), (3). A spreadsheet turns (1) into -1."""
    cells = [row[index].strip() for index in get_filled_indexes(row)]
    is_sequence = [cell.strip("()-") for cell in cells] == [str(n + 1) for n in range(len(cells))]
    if not is_sequence or len(cells) < 3:
        return False
    return all(cell[0] == "(" for cell in cells) or not set(get_filled_indexes(row)) <= schema.value_types.keys()


def find_preamble_end(rows: list[Row]) -> int:
    """Return the index of a header directly below key-value rows such as `Opening balance, 12.50`, or else 0."""
    index = next((index for index, row in enumerate(rows[:_MAX_SEARCH_ROWS]) if len(get_filled_indexes(row)) > 2), 0)
    metadata_rows = [row for row in rows[:index] if len(get_filled_indexes(row)) == 2]
    below = RowSchema.from_rows([row for row in rows[index + 1 : index + _MAX_SEARCH_ROWS] if get_filled_indexes(row)])
    if len(metadata_rows) < 2 or any(
        classify_cell(row[get_filled_indexes(row)[0]]) is not CellType.TEXT or get_filled_indexes(row)[0] > 1
        for row in metadata_rows
    ):
        return 0
    return (
        index
        if below.median_width > 2 and below.is_header(rows[index]) and not below.count_labels_and_values(rows[index])[1]
        else 0
    )


def _find_main_row(rows: list[Row], schema: RowSchema) -> int | None:
    """Return the index of the first row that labels most columns, or else of the widest label row above the body."""
    best, widest, data_row_count = None, 0, 0
    for index in range(find_preamble_end(rows), len(rows) - 1):
        row, cells = rows[index], get_filled_indexes(rows[index])
        wide = len(cells) >= min(max(2, schema.median_width * 0.6), len(schema.used_columns))
        if schema.is_header(row) if schema.value_types else cells:
            below = rows[index + 1]
            if (
                is_metadata_row(row)
                and (len(get_filled_indexes(below)) > len(cells) or schema.is_header(below))
                and index + 2 < len(rows)
            ):
                continue
            if wide and not (_is_partial_header(row, below, schema) and index + 2 < len(rows)):
                return index
            if len(cells) >= widest and (len(cells) > 1 or cells[0] > min(schema.used_columns)):
                best, widest = index, len(cells)
        elif wide and schema.is_record(row) and not is_metadata_row(row):
            data_row_count += 1
            if data_row_count > 2 or best is not None:
                break
    return best


def _is_partial_header(row: Row, below: Row, schema: RowSchema) -> bool:
    """Return whether `row` is a preamble to the complete header `below`."""
    complete = len(get_filled_indexes(below)) == len(schema.used_columns) > len(get_filled_indexes(row))
    return complete and (
        schema.is_header(below) if schema.value_types else len(get_filled_indexes(row)) < len(schema.used_columns) - 1
    )


def _find_unlabelled_header(rows: list[Row], schema: RowSchema) -> Header:
    """Handle `rows` with no text above the values: the first is a header only if it is a sequence or its first cell is
    empty.
    """
    first = next(
        (index for index, row in enumerate(rows) if len(get_filled_indexes(row)) >= min(2, len(schema.used_columns))), 0
    )
    row, rest = rows[first], rows[first + 1 : first + _MAX_SEARCH_ROWS]
    numbers = [int(row[index]) for index in schema.value_types if row[index].strip().isdecimal()]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    counts_up = len(numbers) > 1 and len(steps) == 1 and (steps == {1} or (len(numbers) > 2 and min(steps) > 0))
    first_column = min(schema.used_columns, default=0)
    has_empty_corner = not row[first_column].strip() and all(other[first_column].strip() for other in rest)
    # A column may be called x or Unknown, which elsewhere stand for a missing number.
    lettered = [
        row[index]
        for index in schema.value_types
        if any(map(str.isalpha, row[index])) and classify_cell(row[index]) is CellType.NULL_MARKER
    ]
    named = len(set(lettered)) == len(schema.value_types) and not any(
        cell in other for cell in lettered for other in rest
    )
    named = named or (min(schema.used_columns, default=0) in schema.value_types and is_ascending_header(row))
    return Header(first + 1, [first]) if rest and (counts_up or has_empty_corner or named) else Header(first)


def _find_body_start(rows: list[Row], main: int, schema: RowSchema) -> int:
    body, first_column = main + 1, min(schema.used_columns)
    is_time_series = schema.value_types.get(first_column) in (CellType.DATE, CellType.YEAR)
    for index in range(main + 1, min(main + _MAX_HEADER_ROWS, len(rows) - 1)):
        row = rows[index]
        below = rows[index + 1 : index + _MAX_SEARCH_ROWS]
        if _is_banner(row, schema) and any(
            _is_banner(a, schema) and schema.is_record(b) for a, b in pairwise(below[1:])
        ):
            break
        if _is_column_number_row(row, schema) or _is_label_name_row(row, rows[main:index], below, schema):
            return index + 1
        if _is_dash_row(row, schema) or _is_header_continuation(row, rows[index - 1], below, schema):
            body = index + 1
        # Above a series, rows that describe it may hold numbers. They end at the first date.
        elif not (
            is_time_series
            and (classify_cell(row[first_column]) is CellType.TEXT or (body > main + 1 and not get_filled_indexes(row)))
        ):
            break
    while (
        is_time_series
        and len(get_filled_indexes(rows[body])) == 1
        and classify_cell(rows[body][first_column]) is CellType.TEXT
    ):
        if body <= main + 2 and not TIME_NAME.fullmatch(rows[body][first_column].strip()):
            break
        body += 1
        if body == len(rows) - 1:
            break
    return body


def _is_banner(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` is one phrase across the value columns. Repeated banners are section headings."""
    cells = get_filled_indexes(row)
    alone = len({row[index] for index in cells}) == 1 and schema.value_types.get(cells[0]) is CellType.NUMBER
    return alone and cells[0] > min(schema.used_columns) and classify_cell(row[cells[0]]) is CellType.TEXT


def _is_label_name_row(row: Row, header: list[Row], below: list[Row], schema: RowSchema) -> bool:
    """Return whether `row` names the label column, below a `header` whose first cell is a word such as `Time`."""
    first_column = min(schema.used_columns)
    if (
        first_column in schema.value_types
        or not get_filled_indexes(row)
        or set(get_filled_indexes(row)) & schema.value_types.keys()
    ):
        return False
    is_time_series = any(
        TIME_NAME.fullmatch(other[first_column].strip()) and has_periods(other, schema) for other in header
    )
    # The first of several rows with no figures is a section, or a record with nothing to report.
    records = takewhile(get_filled_indexes, below)
    return is_time_series and all(any(other[index].strip() for index in schema.value_types) for other in records)


def has_periods(row: Row, schema: RowSchema) -> bool:
    return sum(classify_cell(row[index]) in (CellType.YEAR, CellType.DATE) for index in schema.value_types) > 1


def _is_header_continuation(row: Row, above: Row, below: list[Row], schema: RowSchema) -> bool:
    cells = get_filled_indexes(row)
    if cells and _is_placeholder_row(row):
        tagged = len(cells) > 1 and row[cells[0]].startswith("#") and cells[0] not in schema.value_types
        return tagged or len(cells) == len(schema.used_columns) or not schema.value_types or schema.is_header(row)
    if not schema.is_header(row):
        return False
    labels, values = schema.count_labels_and_values(row)
    first_column = min(schema.used_columns)
    if (
        _is_unit_row(row, schema)
        or row[first_column].strip() in ("", above[first_column].strip())
        or not above[first_column].strip()
    ):
        return not values or labels > 2 * values
    # What is left could be a first record with words for numbers, as in `Ann, pending`.
    texts = [index for index in cells if index not in schema.value_types]
    named = len({above[index].strip() for index in schema.value_types} - {""}) == len(schema.value_types)
    if (
        named
        and all(classify_cell(row[index]) is CellType.YEAR for index in cells if index in schema.value_types)
        and texts
    ):
        return bool(TIME_NAME.fullmatch(row[first_column].strip()))
    recurs_below = any(row[index] == other[index] for index in texts for other in below)
    repeats = len({row[index] for index in schema.value_types}) == 1 and bool(texts)
    return not recurs_below and not values and labels > 1 and not repeats


def _is_group_header(row: Row, below: Row, merged: bool, schema: RowSchema) -> bool:
    """Return whether `row` names groups of the columns in `below`, as opposed to being a title."""
    cells = get_filled_indexes(row)
    if not cells or is_metadata_row(row) or not set(cells) <= schema.used_columns | set(get_filled_indexes(below)):
        return False
    if len({row[index] for index in cells}) == 1:
        # Words alone over the first value column may be either; repeated or missing names below need them.
        names = [below[index].strip() for index in sorted(schema.used_columns) if index >= cells[0]]
        needed = len(set(names)) < len(names) or all(classify_cell(name) is CellType.YEAR for name in names)
        return cells[0] > min(schema.used_columns) and (
            merged or needed or len(cells) > 1 or _is_unit_row(below, schema)
        )
    if any(classify_cell(row[index]) is CellType.NUMBER for index in cells):
        return False
    names = [below[index].strip() for index in schema.used_columns]
    return merged or cells[0] > min(schema.used_columns) or len(set(names)) < len(names) or "" in names


def _is_unit_row(row: Row, schema: RowSchema) -> bool:
    cells = [
        row[index].strip()
        for index in schema.value_types
        if classify_cell(row[index]) is CellType.TEXT and schema.value_types[index] is CellType.NUMBER
    ]
    labelled = has_unit_label(row, schema) and len(set(cells)) <= max(1, len(cells) / 2)
    return bool(cells) and (labelled or sum(map(is_unit, cells)) * 2 > len(cells))


def has_unit_label(row: Row, schema: RowSchema) -> bool:
    return row[min(schema.used_columns, default=0)].strip().lower() in ("unit", "units")


def _select_name_rows(rows: list[Row], stack: list[int], schema: RowSchema) -> list[int]:
    """Return the rows of `stack` that form the names: all of them, or one if they are per-column metadata."""
    first_column = min(schema.used_columns)
    if len(stack) < 3 or not all(rows[index][first_column].strip() for index in stack[1:]):
        return stack
    if len({rows[index][first_column] for index in stack}) < len(stack) - 1:
        return stack
    by_label = (index for index in stack if NAME_ROW.fullmatch(rows[index][first_column].strip()))
    return [next(by_label, stack[-1] if TIME_NAME.fullmatch(rows[stack[-1]][first_column].strip()) else stack[0])]
