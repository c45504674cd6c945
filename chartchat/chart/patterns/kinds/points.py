"""Scatter and bubble charts: a point for each row, or for each group."""

from copy import replace

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import colors, encodings, formats, titles, value_labels
from chartchat.chart.patterns.kinds.kind import PANEL_CAP, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField

_MAX_LABELS = 12
_MAX_ALL_NAMED = 25  # up to this many named points, each gets a label where there is room
_AXIS_PADDING = 20


def build_points(plot: Plot) -> Layout:
    across, size = _split_measures(plot)
    point_count = len(plot.rows)
    mark_size, opacity = (110, 0.85) if point_count <= 60 else (50, 0.65) if point_count <= 1000 else (30, 0.5)
    mark: Spec = {"type": "circle"} | (
        {"opacity": min(opacity, 0.7)} if size else {"size": mark_size, "opacity": opacity}
    )
    y = _fit_to_data(plot, plot.value, encodings.encode_value(plot), is_log=plot.style.log)
    layer: Spec = {"mark": mark, "encoding": {"x": _encode_x(plot, across), "y": y}}
    encoding = layer["encoding"]
    if encoding["x"]["type"] in ("nominal", "ordinal") and not plot.is_grouped and point_count > 30:
        # The jitter is a hash of the value, so that the chart draws the same every time.
        reach = round(min(0.25 * plot.size[0] / plot.count_values(plot.x), 40))
        mark["xOffset"] = {"expr": f"(abs(sin({format_datum(plot.value.id)})) * 43758.5453 % 2 - 1) * {reach}"}
    if detail := plot.detail:
        encoding["detail"] = {"field": detail.id, "type": "nominal", "title": detail.label}
        encoding["detail"] |= (
            {"timeUnit": encodings.TIME_FORMATS[detail.time_unit][0]} if encodings.is_date(detail) else {}
        )
    if size:
        encoding["size"] = encodings.encode_measure(plot, size, "legend")
        encoding["size"]["scale"] = {"range": [12, 1500 if point_count <= 200 else 400]}
        encoding["size"]["legend"] |= {"symbolFillColor": plot.theme.muted, "tickCount": 4}
    colors.apply_colors(plot, layer)
    layout = Layout({MAIN: layer}, value_axis="y", subject=_describe_points(plot, across, size))
    is_few_named = plot.detail and point_count <= _MAX_LABELS and not plot.facet
    if plot.is_listed and (plot.style.labels or (plot.style.labels is None and is_few_named)):
        layers = layout.layers if plot.style.labels else layout.automatic_layers
        layers["labels"] = _build_labels(plot, layer, across, size)
    return layout


def _split_measures(plot: Plot) -> tuple[OutputField | None, OutputField | None]:
    """Return the measures on the x and size channels, and leave the one on y as the plot's first."""
    across, rest = (None, plot.measures) if plot.x else (plot.measures[0], plot.measures[1:])
    if not 1 <= len(rest) <= 2:
        raise InvalidRequestError(f"A {plot.kind} chart needs a measure for x and one for y, and at most one for size.")
    plot.measures = rest
    return across, rest[1] if len(rest) > 1 else None


def _describe_points(plot: Plot, across: OutputField | None, size: OutputField | None) -> str:
    subject = titles.describe_field(plot, plot.value)
    subject += f" against {titles.describe_field(plot, across)}" if across else ""
    subject = titles.append_dimensions(
        plot, subject, plot.x, plot.detail if plot.is_grouped else None, plot.series, plot.facet
    )
    return f"{subject}, sized by {titles.describe_field(plot, size)}" if size else subject


def _encode_x(plot: Plot, across: OutputField | None) -> Spec:
    if across is None:
        assert plot.x is not None
        channel = encodings.encode_continuous(plot, plot.x)
        is_continuous = channel["type"] in ("temporal", "quantitative")
        return channel | {"scale": channel.get("scale", {}) | {"padding": 16}} if is_continuous else channel
    low, high = plot.get_extent(across) if plot.style.log else (0, 0)
    channel = _fit_to_data(plot, across, encodings.encode_measure(plot, across), is_log=0 < low * 1000 < high)
    return encodings.set_title(channel, plot.style.x_title)


def _fit_to_data(plot: Plot, output: OutputField, channel: Spec, *, is_log: bool) -> Spec:
    """Points need no zero to stand on, so the axis covers only the data."""
    linear = channel | {"scale": {"zero": False, "nice": False}}
    channel = encodings.use_log_scale(plot, output, channel) if is_log else linear
    return channel | {"scale": channel["scale"] | {"padding": _AXIS_PADDING}}


def _build_labels(plot: Plot, layer: Spec, across: OutputField | None, size: OutputField | None) -> Spec:
    """Return each point's name if it has one, or else its value, for the highest or highlighted points with room."""
    value_id, detail, number_format = plot.value.id, plot.detail, formats.get_value_format(plot)
    highlighted = [row for name in plot.style.highlight for row in colors.select_rows(plot, name)]
    rows = [
        row
        for row in highlighted or plot.rows
        if row[value_id] is not None and (not across or row[across.id] is not None)
    ]
    rows.sort(key=lambda row: -row[value_id])
    is_limited = any(plot.resolved.effective.limits) or (detail and len(rows) <= _MAX_ALL_NAMED)
    texts = {
        id(row): detail.format_value(row[detail.id]) if detail else number_format.format_label(row[value_id])
        for row in rows[: None if is_limited else _MAX_LABELS]
    }
    sides = _choose_label_sides(plot, across, [row for row in rows if id(row) in texts], texts)
    if len(sides) < len(rows) and plot.style.labels:
        plot.notes.append(
            f"Only {'points with room' if len(texts) == len(rows) else 'the highest points'} are labelled"
        )
    side = format_datum(plot.add_column("label_side", (sides.get(id(row), 0) for row in plot.rows), "integer"))
    radius = f"sqrt(scale('size', {format_datum(size.id)})) / 2" if size else "5"
    mark = {"baseline": "middle", "dy": {"expr": f"{side} * (9 + {radius})"}}
    labels = value_labels.build_label_layer(plot, layer, mark, is_shown=lambda row: id(row) in sides)
    if detail:
        labels.pop("transform", None)
        plot.add_column("label", (texts[id(row)] if id(row) in sides else "" for row in plot.rows), "text")
    return labels


def _choose_label_sides(
    plot: Plot, across: OutputField | None, rows: list[Row], texts: dict[int, str]
) -> dict[int, int]:
    """Return -1 (above) or 1 (below) by row identity, omitting each row whose label would overlap an earlier one."""

    def compute_pixel(row: Row, output: OutputField, length: int) -> float:
        low, high = extents[output]
        return float((row[output.id] - low) / (high - low or 1) * (length - 2 * _AXIS_PADDING))

    extents = {output: plot.get_extent(output) for output in (plot.value, across) if output}
    (width, height), sides = plot.size, {}
    boxes: list[tuple[object, float, float, float]] = []
    for row in rows:
        if across:
            x = compute_pixel(row, across, width)
        else:
            assert plot.x is not None
            x = plot.list_values(plot.x).index(row[plot.x.id]) * width / plot.count_values(plot.x)
        half_width, panel = len(texts[id(row)]) * encodings.CHARACTER_WIDTH / 2 + 3, plot.facet and row[plot.facet.id]
        for side in (-1, 1):
            y = 15 * side - compute_pixel(row, plot.value, height)
            if not any(panel == p and abs(x - bx) < half_width + bw and abs(y - by) < 18 for p, bx, by, bw in boxes):
                boxes.append((panel, x, y, half_width))
                sides[id(row)] = side
                break
    return sides


def _add_point_names(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` with the column that names the rows as its detail, if single rows are to be labelled."""
    query = definition.query
    is_unnamed = len(query.measures) > 1 and not any(map(nodes.is_aggregated, query.measures))
    names = (c for c in table.columns if c.type == "text" and c.distinct >= 0.75 * table.row_count > 0)
    name = next((nodes.ColumnRef(column.id) for column in names), None)
    if not (definition.style.labels and is_unnamed and name) or definition.encoding.detail or name in query.dimensions:
        return definition
    query = replace(query, dimensions=(*query.dimensions, name))
    return replace(definition, query=query, encoding=replace(definition.encoding, detail=name))


SCATTER = Kind(
    build_points,
    channels=("x", "color", "facet", "detail"),
    caps={"facet": PANEL_CAP},
    folds_measures=False,
    grouping="either",
    normalize=_add_point_names,
)
