"""Gantt charts: a bar from each start date to its end date."""

from copy import replace
from datetime import timedelta

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import colors, encodings, titles
from chartchat.chart.patterns.kinds.kind import COLOR_CAP, MAX_CATEGORIES, Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.value_types import infer_type

_BAND_SIZE = 26


def build_gantt(plot: Plot) -> Layout:
    task, (start, end) = plot.x, plot.measures
    assert task is not None
    rows = [row for row in plot.rows if row[start.id] is not None and row[end.id] is not None]
    rows = [row for row in rows if periods.to_datetime(row[start.id]) <= periods.to_datetime(row[end.id])]
    if omitted_count := len(plot.rows) - len(rows):
        plot.notes.append(f"Left out: {omitted_count:,} with a blank date, or an end before the start")
    if not plot.resolved.effective.order_by:
        rows.sort(key=lambda row: (row[start.id], row[end.id]))
    tasks = list(dict.fromkeys(row[task.id] for row in rows))
    if len(tasks) > MAX_CATEGORIES and not plot.style.show_all:
        plot.notes.append(
            f"Showing the first {MAX_CATEGORIES} of {len(tasks):,} values of {titles.describe_field(plot, task)}"
        )
        tasks = tasks[:MAX_CATEGORIES]
    shown = set(tasks)
    plot.replace_rows([row for row in rows if row[task.id] in shown])
    plot.set_order(task, tasks)
    last_day = timedelta(days=end.type == "date")  # work that ends on a date includes that day
    bar_end = plot.add_column("bar_end", (row[end.id] + last_day for row in plot.rows), end.type)
    x = {"field": start.id, "type": "temporal", "title": plot.style.y_title, "axis": {"grid": True, "tickCount": 8}}
    encoding = {"x": x, "x2": {"field": bar_end}, "y": encodings.encode_bands(plot, task, is_vertical=True)}
    layer: Spec = {
        "mark": {"type": "bar", "cornerRadius": 2, "minBandSize": 2, "height": {"band": 0.7}},
        "encoding": encoding,
    }
    colors.apply_colors(plot, layer)
    names = [{"field": output.id, "title": output.label} for output in plot.dimensions]
    encoding["tooltip"] = names + [{"field": side.id, "type": "temporal", "title": side.label} for side in (start, end)]
    subject = f"{titles.describe_field(plot, start)} to {titles.describe_field(plot, end)}"
    size = {"height": max(encodings.compute_axis_length(len(tasks), _BAND_SIZE), 2 * _BAND_SIZE)}
    return Layout({MAIN: layer}, size, subject=titles.append_dimensions(plot, subject, *plot.dimensions))


def _select_dates(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` with a start and an end as its measures: its own dates, or the table's first two."""
    query = definition.query
    dates = [item for item in (*query.measures, *query.dimensions) if infer_type(item, table).is_date]
    if len(dates) < 2:
        columns = [column for column in table.columns if column.type in ("date", "datetime")][:2]
        dates = [nodes.ColumnRef(column.id) for column in sorted(columns, key=lambda column: str(column.low))]
    if len(dates) < 2:
        raise InvalidRequestError("A Gantt chart needs two columns of dates: a start and an end.")
    dimensions = tuple(dimension for dimension in query.dimensions if not infer_type(dimension, table).is_date)
    if not dimensions:
        labels = (column for column in table.columns if column.type == "text")
        dimensions = tuple(
            nodes.ColumnRef(column.id) for column in sorted(labels, key=lambda column: -column.distinct)[:1]
        )
    order_by = tuple(order for order in query.order_by if order.key in (*dimensions, *dates))
    return replace(
        definition, query=replace(query, dimensions=dimensions, measures=tuple(dates[:2]), order_by=order_by)
    )


GANTT = Kind(
    build_gantt,
    ("x", "color"),
    required_channels=("x",),
    caps={"color": COLOR_CAP},
    folds_measures=False,
    grouping="either",
    needs_numbers=False,
    has_computed_layout=True,
    normalize=_select_dates,
)
