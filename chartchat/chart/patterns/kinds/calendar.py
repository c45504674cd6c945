"""Calendar heatmaps: a cell for each day, a column for each week, and a strip for each year."""

from copy import replace
from datetime import date

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.kinds import heatmap
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_literal
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.value_types import get_time_operand, infer_type

MAX_YEARS = 10
_CELL_SIZE = 15
_STRIP_HEIGHT = 8.5  # in cells: seven weekdays and a gap
_LABELED_WEEKDAYS = (2, 4)  # the year takes Monday's place


def build_calendar(plot: Plot) -> Layout:
    day = plot.x
    assert day is not None
    if len(plot.measures) > 1:
        raise InvalidRequestError("A calendar heatmap shades each day by one measure. Remove the others.")
    all_years = sorted({row[day.id].year for row in plot.rows})
    years = all_years[-MAX_YEARS:]
    if len(years) < len(all_years):
        plot.notes.append(f"Showing the last {MAX_YEARS} of {len(all_years)} years")
    plot.replace_rows([row for row in plot.rows if row[day.id].year in years and row[plot.value.id] is not None])
    days: list[date] = [row[day.id] for row in plot.rows]
    columns = [_get_week_column(moment) for moment in days]
    lines = [years.index(moment.year) * _STRIP_HEIGHT + moment.weekday() for moment in days]
    line_count = max(len(years), 1) * _STRIP_HEIGHT - 1.5
    month_labels = {f"{month * 4.345 + 2.3:.1f}": name[:3] for month, name in enumerate(periods.MONTH_NAMES)}
    line_labels: dict[str, str] = {}
    for index, year in enumerate(years):
        names = {0: f"{year}  Mon"} | {weekday: periods.WEEKDAY_NAMES[weekday][:3] for weekday in _LABELED_WEEKDAYS}
        line_labels |= {f"{index * _STRIP_HEIGHT + weekday + 0.5:.1f}": name for weekday, name in names.items()}
    encoding: Spec = {
        "x": _encode_cells(plot.add_column("week", columns), 54, month_labels, "top"),
        "x2": {"field": plot.add_column("week_end", (column + 1 for column in columns))},
        "y": _encode_cells(plot.add_column("weekday", lines), line_count, line_labels, "left"),
        "y2": {"field": plot.add_column("weekday_end", (line + 1 for line in lines))},
        "color": heatmap.encode_shade(plot),
    }
    encoding["color"]["legend"] |= {"orient": "bottom", "direction": "horizontal", "gradientLength": 260}
    encoding["tooltip"] = [
        encodings.encode_tooltip(channel) for channel in (encodings.encode_discrete(plot, day), encoding["color"])
    ]
    layer = {"mark": {"type": "rect", "stroke": plot.theme.background, "strokeWidth": 1.5}, "encoding": encoding}
    return Layout({MAIN: layer}, {"width": 54 * _CELL_SIZE, "height": round(line_count * _CELL_SIZE)})


def _get_week_column(moment: date) -> int:
    """Return the index of the week of `moment` in its year. Weeks start on Monday, and 1 January is in week 0."""
    new_year = date(moment.year, 1, 1)
    return ((moment - new_year).days + new_year.weekday()) // 7


def _encode_cells(field_id: str, cell_count: float, labels: dict[str, str], side: str) -> Spec:
    axis: Spec = {
        "values": [float(position) for position in labels],
        "labelExpr": f"{format_literal(labels)}[format(datum.value, '.1f')]",
    }
    axis |= {
        "orient": side,
        "grid": False,
        "domain": False,
        "ticks": False,
        "labelOverlap": False,
        "tickCount": len(labels),
        "labelFlush": False,
    }
    scale = {"domain": [0, cell_count], "nice": False, "reverse": side == "left"}
    return {"field": field_id, "type": "quantitative", "title": None, "scale": scale, "axis": axis}


def _group_by_day(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` grouped by the day of its own date, or of the table's."""
    query = definition.query
    dates = [operand for operand in map(get_time_operand, query.dimensions) if infer_type(operand, table).is_date]
    others = tuple(dimension for dimension in query.dimensions if get_time_operand(dimension) not in dates)
    if not dates and table.semantics.time_column:
        dates = [nodes.ColumnRef(table.semantics.time_column)]
    if not dates or infer_type(dates[0], table).time_unit in periods.MONTHS_PER_UNIT:
        raise InvalidRequestError("A calendar heatmap needs a column of dates that go down to the day.")
    limits = tuple(limit for limit in query.limits if limit.dimension in others)
    query = replace(query, dimensions=(nodes.TimeBucket(dates[0], "day"), *others), order_by=(), limits=limits)
    return replace(definition, query=query, encoding=replace(definition.encoding, x=None))


CALENDAR = Kind(
    build_calendar,
    ("x",),
    required_channels=("x",),
    folds_measures=False,
    max_listed_rows=None,
    normalize=_group_by_day,
)
