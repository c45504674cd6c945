"""Read the sheet details of an OpenDocument spreadsheet."""

import zipfile
from itertools import product
from xml.etree import ElementTree

from chartchat.data.reading.formats.sheet_details import CellFormat, SheetDetails, check_cell_count

_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))


def read_details(archive: zipfile.ZipFile) -> dict[str, SheetDetails]:
    sheets: dict[str, SheetDetails] = {}
    name, top = "", 0
    with archive.open("content.xml") as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                name, top = element.get(f"{_TABLE}name", ""), 0
                sheets[name] = SheetDetails(merges=[])
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows = range(top, top := top + _get_repeat_count(element, "rows-repeated"))
                _read_row(element, rows, name, sheets[name])
                element.clear()
    return sheets


def _read_row(element: ElementTree.Element, rows: range, name: str, details: SheetDetails) -> None:
    left = 0
    for cell in element:
        columns = range(left, left := left + _get_repeat_count(cell, "columns-repeated"))
        if value_type := cell.get(f"{_OFFICE}value-type"):
            check_cell_count(name, rows.stop, left)
            if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                details.hidden_rows.update(rows)
        if value_type in ("percentage", "currency"):
            cell_format = CellFormat(value_type == "percentage", cell.get(f"{_OFFICE}currency", ""))
            details.formats.update(dict.fromkeys(product(rows, columns), cell_format))
        last = (
            rows[0] + _get_repeat_count(cell, "rows-spanned") - 1,
            columns[0] + _get_repeat_count(cell, "columns-spanned") - 1,
        )
        if last != (rows[0], columns[0]) and details.merges is not None:
            details.merges.append(((rows[0], columns[0]), last))


def _get_repeat_count(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(f"{_TABLE}number-{attribute}", "")
    return max(int(text), 1) if text.isdecimal() else 1
