"""Select, rank and name the tables of a file's grids, and apply the user's header and range corrections."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from chartchat.data.reading.grid import Area, Block, Grid, build_totals_assumption, list_excerpts, parse_cell_range
from chartchat.data.reading.inference.cells import CellType, classify_cell, get_filled_indexes, normalize_whitespace
from chartchat.data.reading.layout import combining, detection, titles
from chartchat.data.reading.notes import format_count
from chartchat.data.reading.options import ReadOptions, is_correction_for
from chartchat.data.reading.raw_table import RawTable, stage_rows
from chartchat.data.table import Assumption, Correction
from chartchat.errors import DataError

_COVER = re.compile(
    r"(?:table of )?contents?|index|toc|cover.*|title.*|(?:.* )?notes?|read ?me|about.*|info\w*|intro\w*|sources?"
    r"|meta ?data.*|definitions|glossary|instructions|contacts?|[ei]nquiries|legend|inhalt\w*|hinweise|sommaire",
    re.IGNORECASE,
)
_MAX_PART_TABLES = 20
_UNNAMED = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|blad|planilha|worksheet) ?\d*", re.IGNORECASE)


@dataclass(eq=False)
class DetectedTable:
    grid: Grid
    block: Block
    title: str
    name: str = ""
    is_title_from_cells: bool = False
    combined: DetectedTable | None = None  # the table that also contains this block

    def to_raw_table(self, temp_directory: Path, relation: str | None = None, delimiter: str = "") -> RawTable:
        block = self.block
        return RawTable(
            self.title,
            block.headings,
            relation or stage_rows(block.rows, len(block.headings), temp_directory),
            name=self.name,
            float_columns=self._select_columns(self.grid.float_columns),
            delimiter=delimiter,
            title_measure=titles.extract_measure(block),
            notes=[*block.notes, *self._build_assumptions()],
            has_level_column=block.has_level_column,
            duration_columns=self._select_columns(self.grid.duration_columns),
            part_of=self.combined.name if self.combined else None,
            has_layout=True,
            column_notes={
                index: self.grid.column_notes[block.headings[index].source or 0]
                for index in self._select_columns(set(self.grid.column_notes))
            },
            value_columns=block.value_columns,
            is_title_from_cells=self.is_title_from_cells,
            ends_in_partial_row=block.ends_in_partial_row,
        )

    def _build_assumptions(self) -> Iterator[Assumption]:
        block = self.block
        if block.total_rows:
            yield build_totals_assumption(block.total_rows)
        if hidden := [row for row, line in zip(block.rows, block.lines, strict=True) if line in self.grid.hidden_rows]:
            text = f"Counted {format_count(len(hidden), 'row')} hidden in the workbook: {list_excerpts(hidden)}."
            yield Assumption(kind="hidden_rows", text=text)
        if block.ends_in_partial_row:
            yield Assumption(kind="partial_row", text="The last line lacks some cells, so the file may be cut short.")

    def _select_columns(self, grid_columns: set[int]) -> set[int]:
        return {index for index, heading in enumerate(self.block.headings) if heading.source in grid_columns}


@dataclass
class TableSelection:
    tables: list[DetectedTable]
    corrections: list[Correction] = field(default_factory=list)  # as they should be stored


def select_tables(grids: Iterable[Grid], filename: str, options: ReadOptions) -> TableSelection:
    sheets = [grid for grid in grids if any(map(get_filled_indexes, grid.rows))]
    if not sheets:
        raise DataError(f"{filename} is empty.")
    detected = _rank_tables(
        [table for grid in sheets for table in _detect_sheet_tables(grid, filename, is_only_sheet=len(sheets) == 1)]
    )
    for table, name in zip(
        detected, options.assign_table_names([(t.title, t.block.names) for t in detected]), strict=True
    ):
        table.name = name
    # A few blocks stay available singly. So does any that a project already has.
    part_count = sum(bool(table.combined) for table in detected)
    selection = TableSelection(
        [t for t in detected if not t.combined or part_count <= _MAX_PART_TABLES or options.get_known_table(t.name)]
    )
    for correction in options.corrections:
        moves = correction.header_row is not None or correction.cells
        selection.corrections.append(
            _apply_range_correction(correction, selection, sheets[0], options) if moves else correction
        )
    if not selection.tables:
        raise DataError(f"{filename} holds no table: it needs a header and at least one row under it.")
    if unused := [grid.title for grid in sheets if not any(table.grid is grid for table in selection.tables)]:
        selection.tables[0].block.notes.append(
            f"Set aside sheets that hold no data: {', '.join(map(normalize_whitespace, unused))}."
        )
    return selection


def _detect_sheet_tables(grid: Grid, filename: str, is_only_sheet: bool) -> list[DetectedTable]:
    title = normalize_whitespace(
        Path(filename).stem
        if grid.title == filename or (is_only_sheet and _UNNAMED.fullmatch(grid.title))
        else grid.title
    )
    blocks = detection.detect_tables(grid)
    if grid.hidden:
        for block in blocks:
            block.notes.append("This sheet is hidden in the workbook.")
    if len(blocks) == 1:
        return [DetectedTable(grid, blocks[0], title)]
    tables = [
        DetectedTable(grid, block, f"{title}: {block.caption[:80] or n}", is_title_from_cells=bool(block.caption))
        for n, block in enumerate(blocks, 1)
    ]
    for group in combining.group_matching_blocks(blocks):
        parts = [table for table in tables if any(table.block is block for block in group)]
        combined = DetectedTable(grid, combining.combine_blocks(group), title)
        tables.insert(tables.index(parts[0]), combined)
        for part in parts:
            part.combined = combined
    return tables


def _rank_tables(detected: list[DetectedTable]) -> list[DetectedTable]:
    """Return `detected` in sheet order, without prose, and with small, cover and hidden sheets last."""
    data = [table for table in detected if not _is_prose(table)] or detected
    largest = max((len(table.block.rows) for table in data if not _COVER.fullmatch(table.grid.title)), default=0)

    def get_sort_key(table: DetectedTable) -> tuple[bool, bool, bool, bool]:
        minor = len(table.block.rows) < min(largest / 10, 8) or (
            not table.block.value_columns and len(table.block.rows) < largest
        )
        return bool(table.combined), table.grid.hidden, bool(_COVER.fullmatch(table.grid.title)), minor

    return sorted(data, key=get_sort_key)


def _is_prose(table: DetectedTable) -> bool:
    block = table.block
    amounts = sum(
        classify_cell(row[index]) is CellType.NUMBER for row in block.rows[:50] for index in block.value_columns
    )
    if _COVER.fullmatch(table.grid.title):
        return amounts < 2
    return not amounts and len(block.headings) == 1 and any(len(row[0]) > 60 for row in block.rows[:50])


def _apply_range_correction(
    correction: Correction, selection: TableSelection, first: Grid, options: ReadOptions
) -> Correction:
    """Replace a table of `selection` with the one that `correction` locates, and return the correction to store."""
    tables = selection.tables
    target = next((table for table in tables if is_correction_for(correction, table.name)), None)
    if target is None and tables:
        return correction
    grid = target.grid if target else first
    name = target.name if target else options.assign_table_names([(Path(grid.title).stem, [])])[0]
    if options.is_refresh:
        correction = _relocate_correction(correction, grid, options, name)
    area = _resolve_area(correction, grid, target)
    cells = correction.cells or ""
    blocks = detection.read_table_at(grid, area, open_ended=not cells[-1:].isdigit())
    if not blocks:
        raise DataError(f"{grid.title} has no rows under row {area.rows.start + 1}. Give the row that holds the names.")
    others = [t for t in tables if t is not target and not (t.grid is grid and t.block.area.overlaps(blocks[0].area))]
    title = target.title if target else Path(grid.title).stem
    replacements = [
        DetectedTable(grid, block, title, f"{name}_{n + 1}" if n else name, bool(target and target.is_title_from_cells))
        for n, block in enumerate(blocks)
    ]
    index = min(tables.index(target), len(others)) if target else 0
    selection.tables = [*others[:index], *replacements, *others[index:]]
    if not cells[-1:].isdigit():
        return correction
    blocks[0].notes.append(Assumption(kind="cell_range", text=f"Read only the cells {cells}."))
    # A range that ends where its table does means the whole table, also once rows are added to it.
    unbounded = detection.read_table_at(
        grid, Area(range(area.rows.start, len(grid.rows)), area.columns), open_ended=True
    )
    to_the_end = unbounded and unbounded[-1].lines[-1] == blocks[-1].lines[-1]
    return correction.model_copy(update={"cells": cells.rstrip("0123456789")}) if to_the_end else correction


def _resolve_area(correction: Correction, grid: Grid, target: DetectedTable | None) -> Area:
    area = (
        parse_cell_range(correction.cells, grid) if correction.cells else Area(range(len(grid.rows)), range(grid.width))
    )
    if correction.header_row is None:
        return area
    if correction.header_row - 1 not in area.rows[:-1]:
        raise DataError(f"Row {correction.header_row} cannot be the header: {grid.title} ends at row {area.rows.stop}.")
    if not get_filled_indexes(grid.rows[correction.header_row - 1]):
        raise DataError(f"Row {correction.header_row} of {grid.title} is empty. Give the row that holds the names.")
    columns = target.block.area.columns if target and not correction.cells else area.columns
    return Area(range(correction.header_row - 1, area.rows.stop), columns)


def _relocate_correction(correction: Correction, grid: Grid, options: ReadOptions, name: str) -> Correction:
    """Shift `correction` to the nearest row of `grid` that has the known column names."""
    known, old = options.get_known_table(name), _get_first_row(correction)
    if known is None:
        return correction
    near = sorted(range(max(0, old - 100), min(old + 100, len(grid.rows))), key=lambda index: abs(index - old))
    shared = {index: len(known.ids.keys() & set(map(normalize_whitespace, grid.rows[index]))) for index in near}
    best = max(shared, key=shared.__getitem__, default=old)
    shift = best - old if shared.get(best, 0) * 2 > len(known.ids) else 0
    cells = correction.cells and re.sub(r"\d+", lambda row: str(int(row[0]) + shift), correction.cells)
    return correction.model_copy(update={"cells": cells, "header_row": correction.header_row and old + shift + 1})


def _get_first_row(correction: Correction) -> int:
    digits = re.search(r"\d+", correction.cells or "1")
    return (correction.header_row or (int(digits[0]) if digits else 1)) - 1
