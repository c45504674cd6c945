"""Bump charts: the rank of each series in each period."""

from chartchat.chart.patterns import colors, encodings, titles, value_labels
from chartchat.chart.patterns.kinds.kind import PALETTE_SIZE, Cap, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes

_RANK_HEIGHT = 40


def build_bump(plot: Plot) -> Layout:
    if plot.x and plot.series and plot.series.is_ordered and not plot.x.is_ordered:
        plot.x, plot.color = plot.series, plot.x
    x, series, value_id = plot.x, plot.series, plot.value.id
    if x is None or series is None:
        raise InvalidRequestError(
            "A bump chart needs periods and the things to rank, such as the year and the product."
        )
    plot.replace_rows([row for row in plot.rows if row[value_id] is not None])
    rank_id = plot.add_column("rank", _compute_ranks(plot), "integer")
    rank_count = max((row[rank_id] for row in plot.rows), default=1)
    y: Spec = {"field": rank_id, "type": "quantitative", "title": plot.style.y_title or "Rank"}
    y |= {"scale": {"domain": [0.5, rank_count + 0.5], "reverse": True, "nice": False, "zero": False}}
    y["axis"] = {"values": list(range(1, rank_count + 1)), "format": "d", "labelPadding": 12}
    mark = {
        "type": "line",
        "interpolate": "monotone",
        "strokeWidth": 3,
        "point": {"size": 110 if plot.count_values(x) <= 30 else 20},
    }
    layer: Spec = {"mark": mark, "encoding": {"x": encodings.encode_continuous(plot, x), "y": y}}
    colors.apply_colors(plot, layer)
    channels = (layer["encoding"]["color"], layer["encoding"]["x"], y, encodings.encode_value(plot))
    layer["encoding"]["tooltip"] = [encodings.encode_tooltip(channel) for channel in channels]
    subject = titles.describe_field(plot, plot.value)
    subject = f"rank of each {titles.describe_field(plot, series)} on {subject}" if not _is_rank(plot) else subject
    if plot.resolved.effective.limits and not _is_rank(plot):
        plot.notes.append("Ranks are among those shown")
    layout = Layout(
        {MAIN: layer},
        {"height": min(max(rank_count, 3) * _RANK_HEIGHT, 800)},
        subject=titles.append_dimensions(plot, subject, x),
    )
    last_rows = [row for row in plot.rows if row[x.id] == plot.list_values(x)[-1]]
    if len(last_rows) == plot.count_values(series) and not encodings.is_date(series):
        offsets = value_labels.spread_positions([row[rank_id] for row in last_rows], 0.4)
        positions = {id(row): offset for row, offset in zip(last_rows, offsets, strict=True)}
        position_id = plot.add_column("label_rank", (positions.get(id(row)) for row in plot.rows))
        name_id = plot.add_column("series_label", (series.format_value(row[series.id]) for row in plot.rows), "text")
        text = {"x": "width", "align": "left", "dx": 12, "fontWeight": "bold", "fontSize": 13, "limit": 200}
        layout.automatic_layers["series_labels"] = {
            "transform": [{"filter": f"isValid({format_datum(position_id)})"}],
            "mark": value_labels.build_text_mark(text | {"color": value_labels.build_series_text_color(series.id)}),
            "encoding": {"y": {"field": position_id, "type": "quantitative"}, "text": {"field": name_id}},
        }
        layout.replaces_legend = True
    return layout


def _is_rank(plot: Plot) -> bool:
    measure = nodes.strip_labels(plot.value.expression)
    return isinstance(measure, nodes.Window) and measure.function == "rank"


def _compute_ranks(plot: Plot) -> list[int]:
    """Return each row's rank in its period: 1 for the highest value, and the same rank for equal values."""
    assert plot.x is not None
    value_id, by_period = plot.value.id, plot.group_rows(plot.x)
    if _is_rank(plot):
        return [row[value_id] for row in plot.rows]
    return [1 + sum(other[value_id] > row[value_id] for other in by_period[row[plot.x.id],]) for row in plot.rows]


BUMP = Kind(build_bump, ("x", "color"), required_channels=("x",), caps={"color": Cap(PALETTE_SIZE, PALETTE_SIZE)})
