"""Writes a `NativeChart` with XlsxWriter. Excel and PowerPoint share this DrawingML, so one writer serves both."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Any

from lxml import etree
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from chartchat.chart import colors, fonts
from chartchat.chart.export.native_chart import PERCENT_FORMAT, Axis, NativeChart, Series
from chartchat.chart.pushdown.time_units import convert_from_epoch_ms
from chartchat.chart.scene import Box
from chartchat.chart.theme import Theme

type Options = dict[str, Any]

NAMESPACE = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_NAMESPACES = {None: NAMESPACE[1:-1]}
_LABEL_FLAGS = ("showLegendKey", "showVal", "showCatName", "showSerName", "showPercent", "showBubbleSize")
# XlsxWriter omits Excel 2007's defaults, which later readers take as true: (parent, element, value, later siblings).
_EXPLICIT_DEFAULTS = (
    (".", "date1904", "0", "lang chart"),
    (".", "roundedCorners", "0", "chart"),
    ("chart", "dispBlanksAs", "gap", ""),
    *((f".//{parent}", "overlay", "0", "spPr txPr") for parent in ("title", "legend")),
    *((f".//{axis}Ax", "delete", "0", "axPos") for axis in ("cat", "date", "val")),
    (".//ser/..", "varyColors", "0", "ser"),
    (".//barChart/ser", "invertIfNegative", "0", "dPt dLbls cat val"),
    (".//barChart/ser/dPt", "invertIfNegative", "0", "spPr"),
    (".//bubbleChart/ser", "invertIfNegative", "0", "dLbls xVal"),
    (".//bubbleChart/ser", "bubble3D", "0", ""),
    *((f".//{kind}Chart/ser", "smooth", "0", "") for kind in ("line", "scatter")),
    *(
        (".//dLbls", flag, "0", " ".join([*_LABEL_FLAGS[index:], "separator"]))
        for index, flag in enumerate(_LABEL_FLAGS)
    ),
)
_MAX_CATEGORY_LABELS = 12  # on a time axis


@dataclass(frozen=True)
class ChartStyle:
    """With `inherits_text_style`, text takes its font and color from the document. `font_size` is in points.

    `plot_area`, in fractions of the chart, fixes the layout and the axis ranges so that shapes can be placed over it.
    """

    theme: Theme
    font_size: float
    title: str = ""
    inherits_text_style: bool = False
    is_transparent: bool = False
    plot_area: Box | None = None

    @property
    def font(self) -> Options:
        own = (
            {}
            if self.inherits_text_style
            else {"name": fonts.get_office_font(self.theme.font), "color": self.theme.secondary_text_color}
        )
        return {"size": self.font_size, "bold": False} | own


def build_chart(workbook: Workbook, sheet_name: str, chart: NativeChart, style: ChartStyle) -> Any:
    """Return an XlsxWriter chart whose series refer to the table of `chart` at A1 of `sheet_name`."""
    parts: dict[tuple[str, bool], Any] = {}
    for series in chart.series:
        key = (series.kind, series.is_secondary)
        if key not in parts:
            parts[key] = workbook.add_chart(_get_chart_type(series, chart))
        parts[key].add_series(_build_series_options(series, chart, sheet_name, style))
    main, *combined = parts.values()
    for other in combined[:1]:
        main.combine(other)
        secondary_options = {"major_gridlines": {"visible": False}, "label_position": "high"}
        other.set_y2_axis(_build_value_axis(chart.secondary_axis, style) | secondary_options)
    is_round = chart.kind in ("pie", "doughnut")
    if not is_round:
        category, value = _build_category_axis(chart, style), _build_value_axis(chart.value_axis, style)
        if chart.stacking == "percent_stacked":
            value |= {"num_format": "0%", "min": None, "max": None}
        if chart.kind == "bar":  # a reversed category axis would move the value axis to the top
            category, value = value, category | {"reverse": True}
            category["label_position"] = "high"
        main.set_x_axis(category)
        main.set_y_axis(value)
    if chart.kind == "doughnut":
        main.set_hole_size(55)
    title_font = style.font | {"size": style.font_size + 4, "bold": True, "color": style.theme.text_color}
    main.set_title({"name": _escape_name(style.title), "name_font": title_font} if style.title else {"none": True})
    legend = {"position": chart.legend_position, "font": style.font}
    main.set_legend(legend if chart.legend_position else {"none": True})
    fill = {"none": True} if style.is_transparent else {"color": style.theme.background}
    main.set_chartarea({"border": {"none": True}, "fill": fill})
    area = style.plot_area
    layout = {"layout": {"x": area.left, "y": area.top, "width": area.width, "height": area.height}} if area else {}
    main.set_plotarea({"fill": {"none": True}} | layout)
    return main


def finish_chart_xml(xml: bytes, chart: NativeChart, sheet_name: str) -> bytes:
    """Return XlsxWriter's chart `xml` with explicit defaults, typed category caches, and bubbles, which it lacks."""
    root = etree.fromstring(xml)
    for reference in root.iterfind(".//cat/numRef", _NAMESPACES):
        if isinstance(chart.rows[0][0], str):  # XlsxWriter caches text such as 00501 as a number
            etree.strip_elements(reference, f"{NAMESPACE}formatCode")
            reference.tag, reference[1].tag = f"{NAMESPACE}strRef", f"{NAMESPACE}strCache"
        for format_code in reference.iterfind("numCache/formatCode", _NAMESPACES):
            format_code.text = chart.category_axis.number_format
    for plot in root.findall(".//scatterChart", _NAMESPACES) if chart.kind == "bubble" else ():
        _convert_to_bubbles(plot, chart, sheet_name)
    for path, name, value, successors in _EXPLICIT_DEFAULTS:
        for parent in root.findall(path, _NAMESPACES):
            if parent.find(name, _NAMESPACES) is None:
                names = [etree.QName(child).localname for child in parent]
                index = next((index for index, other in enumerate(names) if other in successors.split()), len(names))
                parent.insert(index, etree.Element(NAMESPACE + name, val=value))
    return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))


def _convert_to_bubbles(plot: Any, chart: NativeChart, sheet_name: str) -> None:
    plot.tag = f"{NAMESPACE}bubbleChart"
    etree.strip_elements(plot, f"{NAMESPACE}scatterStyle", f"{NAMESPACE}marker", f"{NAMESPACE}smooth")
    for element, series in zip(plot.findall(f"{NAMESPACE}ser"), chart.series, strict=True):
        column = series.size_column or 0
        reference = etree.SubElement(etree.SubElement(element, f"{NAMESPACE}bubbleSize"), f"{NAMESPACE}numRef")
        cells = xl_range_abs(series.rows[0] + 1, column, series.rows[-1] + 1, column)
        etree.SubElement(reference, f"{NAMESPACE}f").text = f"'{sheet_name.replace("'", "''")}'!{cells}"
        cache = etree.SubElement(reference, f"{NAMESPACE}numCache")
        etree.SubElement(cache, f"{NAMESPACE}ptCount", val=str(len(series.rows)))
        for index, row in enumerate(series.rows):
            point = etree.SubElement(cache, f"{NAMESPACE}pt", idx=str(index))
            etree.SubElement(point, f"{NAMESPACE}v").text = str(chart.rows[row][column])
    plot.find(f"{NAMESPACE}axId").addprevious(etree.Element(f"{NAMESPACE}bubbleScale", val="35"))


def _get_chart_type(series: Series, chart: NativeChart) -> Options:
    if series.kind in ("scatter", "bubble"):
        return {"type": "scatter"} | ({"subtype": "straight_with_markers"} if series.has_line else {})
    return {"type": series.kind} | ({"subtype": chart.stacking} if chart.stacking and series.kind == chart.kind else {})


def _build_series_options(series: Series, chart: NativeChart, sheet_name: str, style: ChartStyle) -> Options:
    first, last = series.rows[0] + 1, series.rows[-1] + 1
    options: Options = {
        "name": [sheet_name, series.name_cell[0] + 1, series.name_cell[1]],
        "categories": [sheet_name, first, 0, last, 0],
        "values": [sheet_name, first, series.column, last, series.column],
        "y2_axis": series.is_secondary,
    }
    fill = {"color": series.color, "transparency": 30 if series.kind in ("scatter", "bubble") else 0}
    if series.kind in ("line", "scatter", "radar"):
        marker = {"type": "circle", "size": 6, "fill": fill, "border": {"none": True}}
        options["marker"] = marker if series.has_markers else {"type": "none"}
        options["line"] = {"color": series.color, "width": 2.25} if series.has_line else {"none": True}
    else:
        is_overlaid = series.kind == "area" and len(chart.series) > 1 and not chart.stacking
        is_round = series.kind in ("pie", "doughnut")
        border = {"color": style.theme.background, "width": 1} if is_round else {"none": True}
        options |= {"fill": fill | ({"transparency": 40} if is_overlaid else {}), "border": border}
        options["points"] = [{"fill": {"color": color}, "border": border} for color in series.point_colors]
    if series.kind in ("column", "bar"):
        options["gap"] = 4 if chart.is_histogram else 40
    if chart.label_format is not None:
        options["data_labels"] = _build_label_options(series, chart, style)
    return options


def _build_label_options(series: Series, chart: NativeChart, style: ChartStyle) -> Options:
    options: Options = {"value": True, "num_format": chart.label_format, "font": style.font}
    if series.kind in ("pie", "doughnut"):
        options |= {"value": False, "percentage": True} if chart.label_format == PERCENT_FORMAT else {}
    elif chart.stacking == "percent_stacked":  # Office labels a 100% stack with its values, not its shares
        options["num_format"] = "#,##0"
    if series.kind == "doughnut":
        return options | {"fill": {"color": style.theme.background}}
    if chart.stacking and series.kind == chart.kind:
        return options | {"font": style.font | {"color": "#111111" if colors.is_light(series.color) else "#ffffff"}}
    return options | (
        {}
        if series.kind == "area"
        else {"position": "above" if series.kind in ("line", "scatter", "bubble") else "outside_end"}
    )


def _build_value_axis(axis: Axis, style: ChartStyle) -> Options:
    options = _build_axis(axis, style) | {"line": {"none": True}}
    options["major_gridlines"] = {"visible": axis.has_grid, "line": {"color": style.theme.grid, "width": 0.75}}
    if axis.domain and (style.plot_area or axis.is_fixed or ("%" in axis.number_format and axis.domain[1] in (1, 100))):
        options |= dict(zip(("min", "max"), axis.domain, strict=True))
    elif axis.domain and axis.is_log:
        options["min"] = 10 ** math.floor(math.log10(axis.domain[0]))
    elif axis.domain and axis.domain[0] == 0:  # Office would cut the baseline of bars that differ little
        options["min"] = 0
    return options | ({"log_base": 10} if axis.is_log else {})


def _build_category_axis(chart: NativeChart, style: ChartStyle) -> Options:
    axis, first = chart.category_axis, chart.rows[0][0]
    options = _build_axis(axis, style) | {"line": {"color": style.theme.muted}, "major_gridlines": {"visible": False}}
    if chart.kind in ("scatter", "bubble") and not isinstance(first, date):
        return _build_value_axis(axis, style)
    if isinstance(first, date) and axis.domain and chart.kind != "column":
        options |= {"min": convert_from_epoch_ms(axis.domain[0]), "max": convert_from_epoch_ms(axis.domain[1])}
        if chart.kind == "scatter":
            return options
        return options | {"date_axis": True, "position_axis": "on_tick"} | _get_date_unit(chart)
    if isinstance(first, date) or chart.is_histogram:
        options["interval_unit"] = -(-len(chart.rows) // _MAX_CATEGORY_LABELS)
    return options | {"text_axis": True}


def _get_date_unit(chart: NativeChart) -> Options:
    days = (chart.rows[-1][0] - chart.rows[0][0]).days / (_MAX_CATEGORY_LABELS - 2)
    steps = [(count, "days", float(count)) for count in (1, 2, 7, 14)] * ("d" in chart.category_axis.number_format)
    steps += [(count, "months", 30.5 * count) for count in (1, 2, 3, 6)] * ("m" in chart.category_axis.number_format)
    steps += [(count, "years", 366 * count) for count in (1, 2, 5, 10, 20, 50, 1000)]
    count, unit = next((count, unit) for count, unit, length in steps if length >= abs(days))
    return {"major_unit": count, "major_unit_type": unit}


def _build_axis(axis: Axis, style: ChartStyle) -> Options:
    options: Options = {"num_font": style.font, "major_tick_mark": "none", "minor_tick_mark": "none"}
    options |= {"num_format": axis.number_format, "label_position": "low"}
    return options | ({"name": _escape_name(axis.title), "name_font": style.font} if axis.title else {})


def _escape_name(text: str) -> str:
    """XlsxWriter reads a title such as `Sheet1!A1` as a formula; an invisible word joiner keeps it text."""
    return text.replace("!", "!\u2060")
