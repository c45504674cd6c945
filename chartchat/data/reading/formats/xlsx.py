"""Read the sheet details of an xlsx workbook, and compact sheets that a far-off cell makes huge."""

import html
import io
import re
import zipfile
from bisect import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from chartchat.data.reading.formats.sheet_details import (
    CellFormat,
    CellIndex,
    SheetDetails,
    check_cell_count,
    parse_format_code,
)
from chartchat.data.reading.grid import parse_column_letters

# Ids 5 to 8, 42 and 44 show the currency of the user's locale, which the file does not record.
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"} | dict.fromkeys(("5", "6", "7", "8", "42", "44"), "$0")
_MAX_ROW_GAP, _MAX_COLUMN_GAP = 200, 50
_MIN_SPARSE_CELLS = 500_000
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*><(?!/)')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row r="(\d+)"[^>]*? hidden="(?:1|true)"')
_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"([^>]*)><(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)'
    rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v>(0|0[.]0|)</(?:\w+:)?v>)?</(?:\w+:)?c>"
)


def read_details(archive: zipfile.ZipFile, path: Path) -> tuple[dict[str, SheetDetails], Path | io.BytesIO]:
    """Return the details of each sheet, and the workbook to load: `path`, or a copy with compacted sheets."""
    formats = _parse_styles(archive.read("xl/styles.xml")) if "xl/styles.xml" in archive.namelist() else {}
    styled_cell = re.compile(rf'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*? s="({"|".join(formats)})"'.encode())
    # A library that writes formulas stores 0 for them, and asks the spreadsheet to compute them on opening.
    has_placeholders = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml")))
    sheets, compacted = {}, {}
    for name, member in _iter_sheet_members(archive):
        xml = archive.read(member)
        if (smaller := _compact_sheet(xml, name)) is not None:
            xml = compacted[member] = smaller
        details = sheets[name] = SheetDetails()
        for letters, row, style in styled_cell.findall(xml) if formats else ():
            details.formats[_parse_index(letters, row)] = formats[style.decode()]
        if b' hidden="' in xml:
            details.hidden_rows = {int(row) - 1 for row in _HIDDEN_ROW.findall(xml)}
        for letters, row, attributes, formula, zero in _FORMULA_CELL.findall(xml) if b"f>" in xml else ():
            if has_placeholders if zero else b't="str"' not in attributes:  # a computed "" has the type str
                # Compaction moves cells, so references would be wrong.
                details.formulas[_parse_index(letters, row)] = "" if smaller else html.unescape(formula.decode())
    if not compacted:
        return sheets, path
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as output:
        for member in archive.namelist():
            output.writestr(member, compacted.get(member) or archive.read(member))
    copy.seek(0)
    return sheets, copy


def _parse_index(letters: bytes, row: bytes) -> CellIndex:
    return int(row) - 1, parse_column_letters(letters.decode())


def _compact_sheet(xml: bytes, name: str) -> bytes | None:
    """Return `xml` with long runs of empty rows and columns shortened, or None if its values have no such run.

    calamine allocates every cell between the first and the last value at once.
    """
    dimension = _DIMENSION.search(xml, 0, 2000)
    last_row = re.match(rb'row r="(\d+)"', xml[(start := xml.rfind(b'row r="')) : start + 20])
    row_count = int(last_row[1]) if last_row else 0
    column_count = parse_column_letters(dimension[1].decode()) + 1 if dimension else 26
    if row_count * column_count < max(_MIN_SPARSE_CELLS, len(xml) // 4):
        check_cell_count(name, row_count, column_count)
        return None
    cells = [_parse_index(letters, row) for letters, row in _FILLED_CELL.findall(xml)] or [(0, 0)]
    rows, columns = (sorted(set(indexes)) for indexes in zip(*cells, strict=True))
    move_row, move_column = _build_gap_mapping(rows, _MAX_ROW_GAP), _build_gap_mapping(columns, _MAX_COLUMN_GAP)
    check_cell_count(name, move_row(rows[-1]) + 1, move_column(columns[-1]) + 1)
    if (move_row(rows[-1]), move_column(columns[-1])) == (rows[-1], columns[-1]):
        return None

    def move_reference(match: re.Match[bytes]) -> bytes:
        row, column = _parse_index(match[1] or b"A", match[2])
        return (_format_column_letters(move_column(column)) if match[1] else b"") + b"%d" % (move_row(row) + 1)

    xml = re.sub(rb"<(?:\w+:)?c [^>]*/>", b"", xml)
    xml = re.sub(rb"<(?:\w+:)?row [^>]*(?:/>|></(?:\w+:)?row>)", b"", xml)
    return re.sub(rb' r(?:ef)?="[A-Z\d:]+"', lambda m: re.sub(rb"([A-Z]*)(\d+)", move_reference, m[0]), xml)


def _build_gap_mapping(indexes: list[int], max_gap: int) -> Callable[[int], int]:
    """Return a function that moves an index as if no two of the sorted `indexes` were over `max_gap` apart."""
    starts, moved = [0], [0]
    for index in indexes:
        moved.append(moved[-1] + min(index - starts[-1], max_gap))
        starts.append(index)

    def move_index(index: int) -> int:
        position = bisect(starts, index) - 1
        return moved[position] + min(index - starts[position], max_gap - 1)

    return move_index


def _format_column_letters(index: int) -> bytes:
    return (_format_column_letters(index // 26 - 1) if index >= 26 else b"") + bytes([ord("A") + index % 26])


def _iter_sheet_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = targets.get(next((value for key, value in sheet.items() if key.endswith("}id")), None), "")
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        if member in archive.namelist():
            yield sheet.get("name", ""), member


def _parse_styles(styles: bytes) -> dict[str, CellFormat]:
    """Return the format of each style that changes a cell, by the style's number."""
    root = ElementTree.fromstring(styles)
    codes = _BUILT_IN_FORMATS | {f.get("numFmtId", ""): f.get("formatCode", "") for f in root.iterfind("{*}numFmts/*")}
    formats = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
        alignment = style.find("{*}alignment")
        indent = alignment.get("indent", "") if alignment is not None and alignment.get("horizontal") != "right" else ""
        if cell_format := parse_format_code(
            codes.get(style.get("numFmtId", ""), ""), int(indent) if indent.isdecimal() else 0
        ):
            formats[str(number)] = cell_format
    return formats
