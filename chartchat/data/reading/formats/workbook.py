"""Read Excel and OpenDocument workbooks as grids, with each value as the user sees it."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from xml.etree import ElementTree

import python_calamine as calamine

from chartchat import cancel
from chartchat.data.reading.formats import ods, xlsx
from chartchat.data.reading.formats.formulas import compute_formulas
from chartchat.data.reading.formats.sheet_details import CellFormat, CellIndex, SheetDetails, check_cell_count
from chartchat.data.reading.grid import Grid
from chartchat.data.reading.inference.cells import UNCOMPUTED
from chartchat.data.table import Assumption
from chartchat.errors import DataError
from chartchat.events import Progress, emit_event

MAX_UNPACKED_BYTES = 1_000_000_000
_HEADER_ROWS = 30
_SCALE_NAMES = {1000: "thousands", 1000**2: "millions", 1000**3: "billions"}
_DECLARED_SCALES = {
    scale: re.compile(rf"\b(?:{words})\b|(?:[$€£¥(]|\b[A-Z]{{3}} )(?:{letters})\b", re.IGNORECASE)
    for scale, words, letters in (
        (1000, "thousands?|tsd|teur|000s", "k|['’]?000"),
        (1000**2, "millions?|mn|mio|mln", "mm?"),
        (1000**3, "billions?|bn|mrd", "b"),
    )
}


def read_grids(path: Path, title: str) -> Iterator[Grid]:
    """Yield a grid for each worksheet."""
    try:
        details, source = _read_details(path, title)
        # From an open file, calamine detects the format by content. A workbook's extension is often wrong.
        with (
            source.open("rb") if isinstance(source, Path) else source as file,
            calamine.CalamineWorkbook.from_filelike(file) as book,
        ):
            details = details if details is not None else _read_xls_details(path, title)
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
            for index, sheet in enumerate(sheets):
                emit_event(Progress(f"Reading {title}", index / len(sheets)))
                sheet_details = details.get(sheet.name) or SheetDetails()
                loaded = book.get_sheet_by_name(sheet.name, load_merged_cells=sheet_details.merges is None)
                grid = _build_grid(loaded, sheet_details)
                grid.merges = list(loaded.merged_cell_ranges) if sheet_details.merges is None else sheet_details.merges
                grid.hidden = sheet.visible != calamine.SheetVisibleEnum.Visible
                yield grid
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError, EOFError) as error:
        if isinstance(error, calamine.PasswordError) or _is_encrypted(path):
            raise DataError(f"{title} is protected by a password. Save a copy without one.") from error
        raise _build_damage_error(title) from error


def _build_damage_error(title: str) -> DataError:
    return DataError(f"{title} is not a whole workbook: it is damaged or cut short. Save it again.")


def _read_details(path: Path, title: str) -> tuple[dict[str, SheetDetails] | None, Path | io.BytesIO]:
    """Return the details of a zipped workbook's sheets, or None for an xls, and the workbook to load."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return None, path
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise DataError(f"{title} unpacks to {size / 1e9:.1f} GB, and the limit is 1 GB. Save it as CSV.")
        members = set(archive.namelist())
        if "content.xml" in members:
            return ods.read_details(archive), path
        if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
            return xlsx.read_details(archive, path)
        return {}, path


def _read_xls_details(path: Path, title: str) -> dict[str, SheetDetails]:
    from chartchat.data.reading.formats import xls

    try:
        return xls.read_details(path)
    except Exception as error:  # xlrd raises struct.error, IndexError and others on a damaged file
        raise _build_damage_error(title) from error


def _is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return "EncryptedPackage".encode("utf-16-le") in file.read(1 << 24)


def _build_grid(sheet: calamine.CalamineSheet, details: SheetDetails) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    check_cell_count(sheet.name, last_row + 1, last_column + 1)
    values: list[list[object]] = [*map(list, sheet.to_python(skip_empty_area=False, preserve_errors=True))]
    for (row, column), result in compute_formulas(details.formulas, values).items():
        values += [[] for _ in range(row + 1 - len(values))]
        values[row] += [""] * (column + 1 - len(values[row]))
        values[row][column] = UNCOMPUTED if result is None else result
    grid, formats = Grid(sheet.name, [], hidden_rows=details.hidden_rows), details.formats
    rows = []
    for line, cells in enumerate(values):
        if line % 4096 == 0:
            cancel.raise_if_cancelled()
        texts = []
        for index, cell in enumerate(cells):
            cell_format = formats.get((line, index)) if formats else None
            if isinstance(cell, str):
                texts.append("  " * cell_format.indent + cell if cell and cell_format else cell)
                continue
            if cell_format and isinstance(cell, int | float) and not isinstance(cell, bool):
                grid.float_columns.add(index)
                if cell_format.scale > 1 and _is_scale_declared(values, (line, index), cell_format.scale):
                    cell = cell / cell_format.scale
                    text = f"read in {_SCALE_NAMES[cell_format.scale]}, as the workbook shows it."
                    grid.column_notes[index] = Assumption(kind="scale", text=text)
                texts.append(_apply_number_format(float(cell), cell_format))
                continue
            if isinstance(cell, float) and not cell.is_integer():
                grid.float_columns.add(index)
            elif isinstance(cell, timedelta):
                grid.duration_columns.add(index)
            texts.append(_format_value(cell))
        rows.append(texts)
    return replace(grid, rows=rows)


def _is_scale_declared(values: Sequence[Sequence[object]], cell: CellIndex, scale: int) -> bool:
    """Return whether a title, or the header or the label of `cell`, says that it is in units of `scale`.

    Charts show that text, so the value must be the displayed one. Otherwise the stored value is the true one.
    """
    row, column = cell
    above = values[: min(row, _HEADER_ROWS)]
    titles = (cells[0] for cells in above[:5] if cells and not any(cells[1:10]))
    texts = (*(cells[column] for cells in above if column < len(cells)), *titles, values[row][0])
    return scale in _SCALE_NAMES and any(isinstance(t, str) and _DECLARED_SCALES[scale].search(t) for t in texts)


def _format_value(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; further digits are floating-point error.
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime):
        rounded = (cell + timedelta(microseconds=500)).isoformat(" ", "milliseconds")
        return rounded.removesuffix(".000").removesuffix(" 00:00:00")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _apply_number_format(value: float, cell_format: CellFormat) -> str:
    if cell_format.is_percentage:
        return _format_value(float(f"{value * 100:.15g}")) + "%"
    return cell_format.currency + _format_value(value).zfill(cell_format.zero_width)
