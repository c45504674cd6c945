"""Read the sheet details of an Excel 97-2003 workbook."""

import io
from pathlib import Path

import xlrd

from chartchat.data.reading.formats.sheet_details import SheetDetails, parse_format_code

_RIGHT_ALIGNED = 3


def read_details(path: Path) -> dict[str, SheetDetails]:
    book = xlrd.open_workbook(
        file_contents=path.read_bytes(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    formats = [
        parse_format_code(
            getattr(book.format_map.get(style.format_key), "format_str", None) or "",
            0 if style.alignment.hor_align == _RIGHT_ALIGNED else style.alignment.indent_level,
        )
        for style in book.xf_list
    ]
    sheets = {}
    for sheet in book.sheets():
        details = sheets[sheet.name] = SheetDetails(
            hidden_rows={row for row, info in sheet.rowinfo_map.items() if info.hidden}
        )
        for row in range(sheet.nrows if any(formats) else 0):
            for column in range(sheet.row_len(row)):
                if cell_format := formats[sheet.cell_xf_index(row, column)]:
                    details.formats[row, column] = cell_format
    return sheets
