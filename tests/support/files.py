"""Write small files, read them, and inspect the resulting tables."""

import textwrap

import duckdb
import openpyxl

from chartchat.data import sources
from chartchat.data.table import Correction


def write_file(directory, text, name="data.csv", encoding="utf-8"):
    path = directory / name
    path.write_bytes(textwrap.dedent(text).removeprefix("\n").encode(encoding))
    return path


def write_workbook(directory, sheets, name="book.xlsx", merges=(), formats=None):
    """`sheets` maps titles to rows. `merges` and `formats` apply to the last one."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    for cells in merges:
        sheet.merge_cells(cells)
    for cell, code in (formats or {}).items():
        sheet[cell].number_format = code
    book.save(directory / name)
    return directory / name


def read_tables(path, **correction):
    """A file's tables, without their long forms."""
    source = sources.read_source(path, corrections=[Correction(**correction)] if correction else [])
    return [table for table in source.tables if not table.long_of]


def read_single_table(path, **correction):
    (table,) = read_tables(path, **correction)
    return table


def get_column_names(table):
    return [column.name for column in table.columns]


def get_rows(table):
    return duckdb.execute("FROM read_parquet(?)", [table.path]).fetchall()


def get_column_values(table, name):
    index = table.columns.index(table.column(name))
    return [row[index] for row in get_rows(table)]
