"""Tables. Two dimensions and one measure make a pivot table, with totals that the database computes."""

import re
from typing import Any

from chartchat.chart import fonts
from chartchat.chart.patterns import colors, encodings, formats, value_labels
from chartchat.chart.patterns.kinds import canvas
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES, Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot, Row, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.data.table import ColumnType
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.number_format import format_number

MAX_PIVOT_COLUMNS = 12
_FONT_SIZE, _ROW_HEIGHT, _COLUMN_GAP, _MAX_COLUMN_WIDTH = 13, 26, 28, 420
_CELL_TYPES: dict[str, ColumnType] = {
    "_text": "text",
    "_align": "text",
    "_weight": "text",
    "_is_highlighted": "boolean",
}

type Cell = tuple[str, Row]  # its text, and the result row that it shows, which is empty for a heading or a total


def build_table(plot: Plot) -> Layout:
    dimensions = [output for output in plot.resolved.fields if output.role == "dimension"]
    plot.x, plot.detail = (*dimensions, None, None)[:2]
    highlighted = {id(row) for name in plot.style.highlight for row in colors.select_rows(plot, name)}
    is_pivot = len(dimensions) == 2 and len(plot.measures) == 1 and plot.is_grouped and plot.is_listed
    if is_pivot and plot.count_values(dimensions[1]) > MAX_PIVOT_COLUMNS:
        dimensions.reverse()
    if is_pivot and plot.count_values(dimensions[1]) <= MAX_PIVOT_COLUMNS:
        header, body, footer = _make_pivot_cells(plot, *dimensions)
        alignments = ["left"] + ["right"] * (len(header) - 1)
    else:
        header, body, footer = _make_list_cells(plot, dimensions)
        alignments = [
            "right" if output.role == "measure" and encodings.is_numeric(output) else "left"
            for output in plot.resolved.fields
        ]
    if len(body) > MAX_CATEGORIES and not (plot.style.show_all and len(body) <= encodings.MAX_LABELED_BANDS):
        row_count = len(body) if len(body) <= encodings.MAX_LABELED_BANDS else plot.select_rows("count(*)")[0][0]
        plot.notes.append(f"Showing the first {MAX_CATEGORIES} of {row_count:,} rows; export the numbers for all")
        body = body[:MAX_CATEGORIES]
    lines = [_make_plain_cells(header), *body, *([_make_plain_cells(footer)] if footer else [])]
    return _lay_out_cells(plot, lines, alignments, highlighted, has_footer=bool(footer))


def _make_plain_cells(texts: list[str]) -> list[Cell]:
    return [(text, {}) for text in texts]


def _format_cell(plot: Plot, output: OutputField, value: Any) -> str:
    """Return `value` as text. The numbers of a column have the same decimals, so that their digits line up."""
    if output.role == "dimension" or not output.number_format or value is None:
        return "" if value is None and output.role == "measure" else output.format_value(value)
    number_format = formats.get_number_format(plot, output, plot.style.number_format)
    if plot.style.number_format == "short":
        return format_number(value, number_format.symbol, short=True)
    magnitude, symbol = max(map(abs, plot.get_extent(output))), number_format.symbol
    value *= 100 if "%" in number_format.specifier else 1
    decimals = (
        1 if symbol == "%" else 0 if output.type == "integer" or magnitude >= 1000 else 2 if magnitude >= 0.1 else 4
    )
    precision = re.search(r"\.(\d+)", number_format.specifier) if number_format.is_exact else None
    digits, sign = f"{abs(value):,.{int(precision[1]) if precision else decimals}f}", "−" * (value < 0)
    return f"{sign}{digits}%" if symbol == "%" else f"{sign}{symbol}{digits}"


def _has_totals(plot: Plot) -> bool:
    """Return whether the rows are the whole, so that a total under them cannot be misread."""
    query = plot.resolved.effective
    is_plain = (
        nodes.strip_windows(query) == query and not plot.resolved.semantic_notes and not (query.limits or query.having)
    )
    return plot.is_grouped and is_plain and len(plot.rows) > 1


def _name_total(plot: Plot) -> str:
    return "Total" if all(measure.additivity == "additive" for measure in plot.measures) else "Overall"


def _make_list_cells(plot: Plot, dimensions: list[OutputField]) -> tuple[list[str], list[list[Cell]], list[str]]:
    outputs = plot.resolved.fields
    header = [
        formats.format_title(output, formats.get_number_format(plot, output) if output.number_format else None)
        for output in outputs
    ]
    body = [
        [(_format_cell(plot, output, row[output.id]), row) for output in outputs]
        for row in plot.rows[: encodings.MAX_LABELED_BANDS + 1]
    ]
    if not (dimensions and _has_totals(plot)):
        return header, body, []
    totals = [_format_cell(plot, measure, plot.query_overall(measure.expression)[0][0]) for measure in plot.measures]
    return (
        header,
        body,
        [_name_total(plot), *[""] * (len(dimensions) - 1), *totals],
    )


def _make_pivot_cells(
    plot: Plot, down: OutputField, across: OutputField
) -> tuple[list[str], list[list[Cell]], list[str]]:
    value, cells = plot.value, {key: rows[0] for key, rows in plot.group_rows(down, across).items()}
    columns = sort_naturally(plot.list_values(across), across)
    is_temporal_cycle = bool(down.time_part or across.time_part)  # their values are names here, and numbers in SQL
    has_totals = _has_totals(plot) and not is_temporal_cycle
    row_totals, column_totals = (
        dict(plot.query_overall(value.expression, side)) if has_totals else {} for side in (down, across)
    )
    body = []
    for label in plot.list_values(down):
        rows = [cells.get((label, column), {}) for column in columns]
        line = [(down.format_value(label), {}), *((_format_cell(plot, value, row.get(value.id)), row) for row in rows)]
        body.append(line + ([(_format_cell(plot, value, row_totals.get(label)), {})] if has_totals else []))
    header = [down.label, *map(across.format_value, columns), *[_name_total(plot)] * has_totals]
    if not has_totals:
        return header, body, []
    totals = [*map(column_totals.get, columns), plot.query_overall(value.expression)[0][0]]
    return header, body, [_name_total(plot), *(_format_cell(plot, value, total) for total in totals)]


def _lay_out_cells(
    plot: Plot, lines: list[list[Cell]], alignments: list[str], highlighted: set[int], *, has_footer: bool
) -> Layout:
    widths = [
        min(max(fonts.measure_text_width(line[index][0], _FONT_SIZE, bold=True) for line in lines), _MAX_COLUMN_WIDTH)
        for index in range(len(alignments))
    ]
    gap = max(_COLUMN_GAP, ((plot.style.width or 420) - sum(widths)) / max(len(widths) - 1, 1))
    size = (max(round(sum(widths) + gap * (len(widths) - 1)), 50), _ROW_HEIGHT * len(lines))
    types = {output.id: plot.column_types[output.id] for output in plot.resolved.fields} | _CELL_TYPES
    rows, xs, ys = [], [], []
    for line_index, line in enumerate(lines):
        is_bold = line_index == 0 or (has_footer and line_index == len(lines) - 1)
        is_highlighted = any(id(row) in highlighted for _, row in line)
        for index, (text, row) in enumerate(line):
            style = {
                "_text": text,
                "_align": alignments[index],
                "_weight": "bold" if is_bold or is_highlighted else "normal",
            }
            rows.append({name: row.get(name) for name in types} | style | {"_is_highlighted": is_highlighted})
            xs.append(sum(widths[:index]) + gap * index + widths[index] * (alignments[index] == "right"))
            ys.append(_ROW_HEIGHT * (line_index + 0.5))
    plot.replace_rows(rows, types)
    position = canvas.encode_pixels(plot, size, x=xs, y=ys)
    mark: Spec = {
        "fontSize": _FONT_SIZE,
        "limit": _MAX_COLUMN_WIDTH + 4,
        "align": {"expr": "datum._align"},
        "fontWeight": {"expr": "datum._weight"},
    }
    color = {
        "condition": {"test": "datum._is_highlighted", "value": colors.get_accent_color(plot)},
        "value": plot.theme.text_color,
    }
    cells = {
        "mark": value_labels.build_text_mark(mark),
        "encoding": position | {"text": {"field": "_text"}, "color": color},
    }
    is_heavy = f"datum._y < {_ROW_HEIGHT}" + (
        f" || abs(datum._y - {size[1] - 1.5 * _ROW_HEIGHT}) < 1" if has_footer else ""
    )
    rules = {
        "transform": [{"filter": f"datum._x == {round(xs[0], 2)}"}],
        "mark": {"type": "rule", "yOffset": _ROW_HEIGHT / 2, "tooltip": False},
        "encoding": {
            "y": position["y"],
            "color": {"condition": {"test": is_heavy, "value": plot.theme.text_color}, "value": plot.theme.grid},
        },
    }
    return Layout({"rules": rules, MAIN: cells}, {"width": size[0], "height": size[1]})


TABLE = Kind(
    build_table,
    channels=None,
    caps={},
    folds_measures=False,
    grouping="either",
    needs_numbers=False,
    has_computed_layout=True,
)
