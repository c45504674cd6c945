"""Detect the tables in a grid: split it at new headers and empty columns, and trim titles and footers."""

import re
from dataclasses import replace

from chartchat import cancel
from chartchat.data.reading.grid import Area, Block, Grid, format_excluded_note
from chartchat.data.reading.inference.cells import (
    CellType,
    Row,
    classify_cell,
    get_filled_indexes,
    is_separator_row,
    normalize_whitespace,
)
from chartchat.data.reading.layout import footers, header_rows
from chartchat.data.reading.layout.column_names import build_headings
from chartchat.data.reading.layout.header_provenance import mark_unproven_names
from chartchat.data.reading.layout.header_rows import Header
from chartchat.data.reading.layout.normalization import normalize_block
from chartchat.data.reading.layout.row_schema import RowSchema

_SAMPLE_ROWS = 80
_MAX_TITLE_ROWS = 15


def detect_tables(grid: Grid) -> list[Block]:
    """Return the tables of `grid` in reading order. Rows outside every table are noted on the nearest one."""
    blocks = _find_blocks(grid, Area(range(len(grid.rows)), range(grid.width)))
    data_blocks = [block for block in blocks if not footers.is_annotation_block(block, blocks)] or blocks
    for block in blocks:
        if not any(block is other for other in data_blocks):
            rows = [row for row in _slice_area(grid, block.area) if get_filled_indexes(row)]
            nearest = min(data_blocks, key=lambda other: abs(other.area.rows.start - block.area.rows.start))
            if after := next((other for other in data_blocks if other.area.rows.start == block.area.rows.stop), None):
                nearest = after
                after.caption = after.caption or _select_caption(rows)
                after.titles[:0] = rows
            nearest.notes.insert(0, format_excluded_note("outside the table", rows))
    return [part for block in _join_page_breaks(data_blocks) for part in normalize_block(block)]


def read_table_at(grid: Grid, area: Area, open_ended: bool) -> list[Block]:
    """Return the table whose header is the first row of `area`. If `open_ended`, it ends with its data."""
    rows = _slice_area(grid, area)
    if open_ended:
        area = replace(area, rows=area.rows[: next(iter(_find_table_starts(rows)[1:]), len(rows))])
    block = _build_block(grid, area, Header(1, [0]), trim=open_ended)
    return normalize_block(block) if block else []


def _find_blocks(grid: Grid, area: Area) -> list[Block]:
    rows = _slice_area(grid, area)
    starts = _find_table_starts(rows)
    blocks = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        cancel.raise_if_cancelled()
        part = replace(area, rows=area.rows[start:stop])
        if gap := _find_column_split(rows[start:stop]):
            for columns in (area.columns[:gap], area.columns[gap:]):
                blocks += _find_blocks(grid, replace(part, columns=columns))
        elif block := _build_block(grid, part):
            blocks.append(block)
    return blocks


def _slice_area(grid: Grid, area: Area) -> list[Row]:
    rows = grid.rows[area.rows.start : area.rows.stop]
    if len(area.columns) == grid.width:
        return rows
    return [row[area.columns.start : area.columns.stop] for row in rows]


def _count_filled_cells(rows: list[Row]) -> list[int]:
    """Return the non-blank cell count of each row. Only nearly empty rows are checked for whitespace."""
    estimates = [len(row) - row.count("") for row in rows]
    return [
        n if n > 2 and row[0].strip() else len(get_filled_indexes(row)) for n, row in zip(estimates, rows, strict=True)
    ]


def _find_table_starts(rows: list[Row]) -> list[int]:
    """Return the index of each table's first row, including its title."""
    widths = _count_filled_cells(rows)
    wide = [
        index
        for index, width in enumerate(widths)
        if width > 1 or (width and _is_single_cell_header(rows, widths, index))
    ]
    starts, first = [0], 0
    schema, sampled_count = RowSchema.from_rows([]), 0
    for n in range(1, len(wide)):
        index, previous = wide[n], wide[n - 1]
        if n - first > min(sampled_count * 2, sampled_count + _SAMPLE_ROWS * 20):
            schema, sampled_count = (
                RowSchema.from_rows([rows[a] for a in wide[max(first, n - _SAMPLE_ROWS) : n]]),
                n - first,
            )
        row = rows[index]
        if index == previous + 1:
            probe = next(reversed(schema.value_types), None)
            is_new_table = (
                probe is not None and _is_textual(row[probe]) and _is_adjacent_header(row, rows[previous], schema)
            )
            is_new_table = is_new_table and first + 1 < n < len(wide) - 1 and not schema.is_header(rows[wide[n + 1]])
        else:
            is_new_table = _is_new_header(row, schema, [rows[a] for a in wide[n + 1 : n + 9]], n - first)
            gap = widths[previous + 1 : index]
            is_titled = any(gap)
            # Below a section heading, `Rent, 1963` is a record. A new table would also have a blank row above it.
            is_set_apart = is_titled and not all(gap) and not row[0].startswith(" ")
            is_new_table = is_new_table and (is_set_apart or not _is_yearlike_record(row, rows[wide[first]]))
            if not is_new_table and n + 1 < len(wide) and n - first > 1:
                is_new_table = _is_numbered_header(row, rows[previous], rows[wide[n + 1]], is_titled)
            if is_new_table and not schema.value_types:
                series = RowSchema.from_rows([rows[a] for a in wide[n : n + 40]])
                is_new_table = not header_rows.is_series_metadata([rows[a] for a in wide[first:n]], series)
        if is_new_table:
            starts.append(_find_title_start(widths, previous + 1, index))
            first, sampled_count = n, 0
    repeats = _find_titled_header_repeats(rows, widths)
    replaced = {index for start, header in repeats for index in range(start - 1, header + 1)}
    return sorted({0, *(start for start in starts if start not in replaced), *(start for start, _ in repeats)})


def _find_titled_header_repeats(rows: list[Row], widths: list[int]) -> list[tuple[int, int]]:
    """Return the title and header index of each repeat of the first header that has title rows like the first's."""
    first = max(range(min(len(rows), _MAX_TITLE_ROWS)), key=widths.__getitem__, default=0)
    if not first or any(classify_cell(cell) in (CellType.NUMBER, CellType.DATE) for cell in rows[first]):
        return []
    repeats = []
    for header in (index for index in range(first + 2, len(rows)) if rows[index] == rows[first]):
        height = 0
        while height < first and (
            get_filled_indexes(rows[header - height - 1]) == get_filled_indexes(rows[first - height - 1])
            and widths[header - height - 1] < min(widths[first], 3)
        ):
            height += 1
        if titles := [index for index in range(header - height, header) if widths[index]]:
            repeats.append((titles[0], header))
    return repeats


def _is_single_cell_header(rows: list[Row], widths: list[int], index: int) -> bool:
    """Return whether the only cell of `rows[index]` is the header of the only numeric column below."""
    column = get_filled_indexes(rows[index])[0]
    below = next((rows[n] for n in range(index + 1, min(index + 3, len(rows))) if widths[n]), None)
    if below is None or (index and widths[index - 1] > 1) or classify_cell(rows[index][column]) is not CellType.TEXT:
        return False
    number_columns = [n for n in get_filled_indexes(below)[1:] if classify_cell(below[n]) is CellType.NUMBER]
    return number_columns == [column]


def _is_textual(cell: str) -> bool:
    return (bool(cell) and not cell[-1].isdigit()) or cell[:1].isalpha()


def _is_adjacent_header(row: Row, previous: Row, schema: RowSchema) -> bool:
    """Return whether `row` is a header directly after a record, as in concatenated files."""
    labels, _ = schema.count_labels_and_values(row)
    named = [row[index] for index in schema.value_types]
    return labels == len(set(named)) == len(named) > 1 and schema.count_labels_and_values(previous) == (0, labels)


def _is_new_header(row: Row, above: RowSchema, below: list[Row], height: int) -> bool:
    """Return whether `row`, which follows a gap, starts a new table, given the schema `above` and the rows `below`."""
    beyond = not set(get_filled_indexes(row)) <= above.used_columns
    if above.value_types and not beyond and any(above.count_labels_and_values(row)):
        return (
            above.is_header(row)
            and (bool(below) or len(get_filled_indexes(row)) < above.median_width)
            and not _is_placeholder_record(row, above)
        )
    schema = RowSchema.from_rows(below)
    if any(classify_cell(cell) is CellType.NUMBER for cell in row):
        label_count, value_count = schema.count_labels_and_values(row)
        return label_count > 0 and not value_count
    if schema.value_types:
        return schema.is_header(row)
    return beyond and (height > 1 or len(get_filled_indexes(row)) > above.median_width + 1)


def _is_numbered_header(row: Row, previous: Row, following: Row, is_titled: bool) -> bool:
    """Return whether `row` is a header such as `Cohort, 7, 14, 30`, given the rows around it."""
    if not header_rows.is_ascending_header(row) or CellType.NUMBER not in map(classify_cell, previous):
        return False
    first = get_filled_indexes(row)[0]
    is_above_values = classify_cell(following[first]) in (CellType.NUMBER, CellType.YEAR, CellType.DATE)
    has_new_width = get_filled_indexes(previous) != get_filled_indexes(row) == get_filled_indexes(following)
    return is_above_values or (
        has_new_width and (is_titled or len(get_filled_indexes(previous)) < len(get_filled_indexes(row)))
    )


def _is_yearlike_record(row: Row, header: Row) -> bool:
    """Return whether `row`, such as `Ayr, 1990`, is a record whose last value only looks like a year."""
    cells = get_filled_indexes(row)
    years = [index for index in cells[1:] if classify_cell(row[index]) is CellType.YEAR]
    if cells != get_filled_indexes(header) or years != cells[-1:]:
        return False
    return classify_cell(header[cells[-1]]) is not CellType.YEAR and row[cells[0]] != header[cells[0]]


def _is_placeholder_record(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` repeats one lower-case word in all value columns, which makes it a record."""
    words = [row[index] for index in schema.value_types if row[index].strip()]
    return len(words) > 1 and len(set(words)) == 1 and classify_cell(words[0]) is CellType.TEXT and words[0].islower()


def _find_title_start(widths: list[int], start: int, header: int) -> int:
    """Return where the title above `header` starts: at the last run of non-empty rows after `start`."""
    index = header
    while index > start and not widths[index - 1]:
        index -= 1
    end = index
    while index > start and widths[index - 1]:
        index -= 1
    return end if index == start and end < header else index


def _find_column_split(rows: list[Row]) -> int | None:
    """Return the first column of a second table to the right, or None. A spacer column has only numbers after it."""
    sample = [row for row in rows[:_SAMPLE_ROWS] if len(get_filled_indexes(row)) > 1]
    used = sorted({index for row in sample for index in get_filled_indexes(row)})
    schema = RowSchema.from_rows(sample)
    for n in range(1, len(used)):
        left, right = used[:n], used[n:]
        if right[0] == left[-1] + 1 or any(row[left[-1] + 1].strip() for row in rows[_SAMPLE_ROWS:]):
            continue
        left_filled, right_filled = (
            [any(row[index].strip() for index in side) for row in sample] for side in (left, right)
        )
        ragged = sum(a != b for a, b in zip(left_filled, right_filled, strict=True))
        has_same_header = len(left) > 1 and any(
            classify_cell(r[left[0]]) is CellType.TEXT and r[left[0]] == r[right[0]] for r in sample[:4]
        )
        labelled = [_has_labels_and_numbers(side, schema) for side in (left, right)]
        headed = any(all(row[index].strip() for index in (*left[:2], *right[:2])) for row in sample[:4])
        remark = (
            len(right) == 1
            and right[0] not in schema.value_types
            and sum(right_filled) * 2 < sum(left_filled)
            and not headed
        )
        if has_same_header or remark or (all(labelled) and (ragged or len(left) + len(right) <= 8 or not headed)):
            return right[0]
    return None


def _has_labels_and_numbers(columns: list[int], schema: RowSchema) -> bool:
    kinds = [schema.value_types.get(index) for index in columns]
    return kinds[0] is not CellType.NUMBER and CellType.NUMBER in kinds


def _build_block(grid: Grid, area: Area, header: Header | None = None, trim: bool = True) -> Block | None:
    rows, merged = _expand_merged_cells(grid, area)
    widths = _count_filled_cells(rows)
    start = header_rows.find_preamble_end(rows)
    wide = [row for row, width in zip(rows[start:], widths[start:], strict=True) if width > 1]
    if len(wide) < 2 and sum(map(bool, widths)) > 3 * len(wide):
        wide = [row for row, width in zip(rows, widths, strict=True) if width]
    if len(wide) < 2 and sum(map(bool, widths)) < 2:
        return _build_text_block(area, rows)
    schema = RowSchema.from_rows(wide[len(wide) // 4 if len(wide) < 400 else 100 :] if len(wide) > 12 else wide)
    schema = replace(
        schema,
        used_columns=schema.used_columns
        | set(get_filled_indexes(max(wide[:_SAMPLE_ROWS], key=lambda row: len(get_filled_indexes(row))))),
    )
    is_detected = header is None
    header = header or header_rows.find_header(rows, schema, merged)
    end = footers.find_body_end(rows, widths, header.body_start, schema) if trim else len(rows)
    body = [
        index
        for index in range(header.body_start, end)
        if widths[index] and not (schema.median_width > 1 and _is_separator(rows[index]))
    ]
    if not body:
        return _build_text_block(area, rows)
    above = [
        rows[index]
        for index in range(header.body_start)
        if widths[index] and index not in (*header.names, header.units)
    ]
    top = min(header.names, default=header.body_start)
    title_rows = [rows[index] for index in range(top) if widths[index] and not is_separator_row(rows[index])]
    block = Block(
        area=area,
        headings=build_headings(rows, header, schema, area.columns.start),
        rows=[rows[index] for index in body],
        lines=[area.rows[index] for index in body],
        value_columns=list(schema.value_types),
        caption=_select_caption(title_rows),
        titles=title_rows,
        header_line=area.rows[header.names[-1]] if header.names else None,
    )
    if is_detected and header.names:
        block.headings = mark_unproven_names(block.headings, rows[header.names[-1]], block.rows, schema)
    if above:
        block.notes.append(format_excluded_note("above the data", above))
    if below := [rows[index] for index in range(end, len(rows)) if widths[index]]:
        block.notes.append(format_excluded_note("below the data", below))
    if not header.names:
        block.notes.append("Found no header, so the columns' names are made up. Name the header row if there is one.")
    return block


def _is_separator(row: Row) -> bool:
    return not row[0][:1].isalnum() and is_separator_row(row)


def _select_caption(lines: list[Row]) -> str:
    """Return the last of the leftmost title `lines`. A line further right is a remark, such as a unit."""
    title = min(reversed(lines), key=lambda row: get_filled_indexes(row)[0]) if lines else []
    return normalize_whitespace(" ".join(dict.fromkeys(title)))


def _build_text_block(area: Area, rows: list[Row]) -> Block | None:
    """Return a block without rows for an `area` that has text and no table."""
    return Block(area, [], [], [], []) if any(map(get_filled_indexes, rows)) else None


def _expand_merged_cells(grid: Grid, area: Area) -> tuple[list[Row], set[int]]:
    """Return the rows of `area` with merged labels copied to all their cells, and the rows with horizontal merges.

    A merged number is not copied, since it would be counted twice. Neither is a title.
    """
    rows, across = list(_slice_area(grid, area)), set()
    for (top, left), (bottom, right) in grid.merges:
        if top not in area.rows or left not in area.columns:
            continue
        top, bottom = top - area.rows.start, min(bottom + 1, area.rows.stop) - area.rows.start
        left, right = left - area.columns.start, min(right + 1, area.columns.stop) - area.columns.start
        text = rows[top][left]
        lone = len(get_filled_indexes(rows[top])) == 1 and not any(
            row[:left] != [""] * left for row in rows[top : top + 4]
        )
        if not text or lone or (classify_cell(text) is CellType.NUMBER and left > 0):
            continue
        wide = right if top < _SAMPLE_ROWS // 4 and (left > 0 or bottom - top > 1) else left + 1
        across |= {top} if wide - left > 1 else set()
        for index in range(top, bottom):
            rows[index] = [*rows[index][:left], *[text] * (wide - left), *rows[index][wide:]]
    return rows, across


def _join_page_breaks(blocks: list[Block]) -> list[Block]:
    """Concatenate consecutive `blocks` that repeat one header with no new title."""
    joined: list[Block] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if last and block.rows and block.names == last.names and block.area.columns == last.area.columns:
            # Titles that appear only above the first page do not count.
            pairs = zip(reversed(last.titles), reversed(block.titles), strict=False)
            titles = {re.sub(r"(?i)page \d+.*", "", part.caption) for part in (last, block)}
            titles |= {
                one[1]
                for one, other in pairs
                if len(one) > 1 and one[0] == other[0] and one[1] != other[1] and "page" not in " ".join(one).lower()
            }
            if (not block.caption and block.lines[0] == last.lines[-1] + 2) or (block.caption and len(titles) == 1):
                last.rows, last.lines = last.rows + block.rows, last.lines + block.lines
                last.area = replace(last.area, rows=range(last.area.rows.start, block.area.rows.stop))
                last.notes = list(dict.fromkeys([*last.notes, *block.notes, "Set aside repeats of the header."]))
                continue
        joined.append(block)
    return joined
