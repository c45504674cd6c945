"""Charts as an Excel workbook: one sheet for each, with its numbers and a native chart."""

import io
import math
import re
import zipfile
from collections.abc import Sequence
from datetime import date
from typing import Any

from xlsxwriter import Workbook

from chartchat.chart import captions
from chartchat.chart.export import cell_formats, office_chart
from chartchat.chart.export.exportable import Exportable
from chartchat.chart.export.native_chart import NativeChart
from chartchat.chart.export.native_reader import describe_native_chart
from chartchat.chart.export.office_chart import ChartStyle
from chartchat.chart.pushdown.escaping import truncate_label

_MAX_CELL_LENGTH = 32_767
_MAX_SHEET_NAME_LENGTH = 31
_CHART_SIZE = {"width": 760, "height": 430}  # pixels
_DATA_SHEET = "Data"
_FIRST_CHART_PATH = "xl/charts/chart1.xml"


def build_workbook(charts: Sequence[Exportable]) -> bytes:
    """Return an .xlsx file. A chart whose type Excel lacks gets a picture beside its numbers."""
    stream = io.BytesIO()
    natives: list[tuple[NativeChart, str]] = []
    with Workbook(stream, {"in_memory": True}) as workbook:
        for chart in charts:
            sheet = workbook.add_worksheet(
                _build_sheet_name(chart.title, [other.name for other in workbook.worksheets()])
            )
            native, table = describe_native_chart(chart), chart.full_table.result
            header, rows = (native.header, native.rows) if native else (table.columns, table.rows)
            _write_table(workbook, sheet, header, rows)
            column = len(header) + 1
            lines = [*captions.get_subtitle_lines(chart.inlined.spec), *chart.footer_lines] if native else []
            notes = (item.text for item in (native.annotations if native else ()) if item.text)
            lines += dict.fromkeys(text for text in notes if not cell_formats.is_formatted_number(text))
            for row, line in enumerate(lines):
                sheet.write_string(row, column, line)
            if native:
                drawing = office_chart.build_chart(
                    workbook, sheet.name, native, ChartStyle(chart.theme, 10, chart.title)
                )
                drawing.set_size(_CHART_SIZE)
                sheet.insert_chart(len(lines) + 1, column, drawing, {"description": chart.title})
                natives.append((native, sheet.name))
            else:
                options = {"image_data": io.BytesIO(chart.png(2)), "x_scale": 0.5, "y_scale": 0.5}
                sheet.insert_image(1, column, "chart.png", options | {"description": chart.title})
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    return _finish_charts(stream, natives)


def build_embedded_chart(chart: NativeChart, style: ChartStyle) -> tuple[bytes, bytes]:
    """Return the DrawingML of `chart`, and the workbook of its data, for embedding in a slide."""
    streams = io.BytesIO(), io.BytesIO()
    for stream in streams:
        with Workbook(stream, {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet(_DATA_SHEET)
            _write_table(workbook, sheet, chart.header, chart.rows)
            if stream is streams[0]:
                sheet.insert_chart(0, 0, office_chart.build_chart(workbook, _DATA_SHEET, chart, style))
    with zipfile.ZipFile(streams[0]) as archive:
        return office_chart.finish_chart_xml(archive.read(_FIRST_CHART_PATH), chart, _DATA_SHEET), streams[1].getvalue()


def _write_table(workbook: Workbook, sheet: Any, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Write each cell by its type, so that no text becomes a formula, a link or a number."""
    for column, name in enumerate(header):
        values = [row[column] for row in rows]
        dates = [value for value in values if isinstance(value, date)]
        date_format = workbook.add_format({"num_format": cell_formats.infer_date_format(dates), "align": "left"})
        is_numeric = any(type(value) in (int, float) for value in values)
        header_format = workbook.add_format({"bold": True, "bottom": 1, "align": "right" if is_numeric else "left"})
        sheet.write_string(0, column, truncate_label(name), header_format)
        for row, value in enumerate(values, 1):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif (
                isinstance(value, int | float)
                and math.isfinite(value)
                and abs(value if type(value) is int else 0) < 1e15
            ):
                sheet.write_number(row, column, value)
            elif isinstance(value, date) and value.year >= 1900:
                sheet.write_datetime(row, column, value, date_format)
            elif value is not None:
                sheet.write_string(row, column, truncate_label(str(value), _MAX_CELL_LENGTH))
        sheet.set_column(column, column, min(40, max(12, *(len(str(cell)) + 2 for cell in (name, *values[:200])))))
    sheet.freeze_panes(1, 0)


def _build_sheet_name(title: str, existing: Sequence[str]) -> str:
    """Return a valid sheet name from `title` that differs, ignoring case, from each of `existing`."""
    base = " ".join(re.sub(r"""[][:*?/\\'"!\x00-\x1f\U00010000-\U0010ffff]""", " ", title).split()) or "Chart"
    taken = {"history", *(name.lower() for name in existing)}  # Excel reserves History
    suffixes = ("", *(f" ({number})" for number in range(2, len(taken) + 2)))
    names = (base[: _MAX_SHEET_NAME_LENGTH - len(suffix)].rstrip() + suffix for suffix in suffixes)
    return next(name for name in names if name.lower() not in taken)


def _finish_charts(stream: io.BytesIO, natives: Sequence[tuple[NativeChart, str]]) -> bytes:
    """Return the workbook in `stream` with `finish_chart_xml` applied to each (chart, sheet name) of `natives`."""
    charts = {f"xl/charts/chart{number}.xml": native for number, native in enumerate(natives, 1)}
    output = io.BytesIO()
    with zipfile.ZipFile(stream) as source, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, office_chart.finish_chart_xml(content, *charts[name]) if name in charts else content)
    return output.getvalue()
