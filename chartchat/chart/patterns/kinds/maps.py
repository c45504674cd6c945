"""Choropleths and point maps. `chart.maps` adds their geometry when they are drawn."""

import math
import statistics
from collections import defaultdict
from copy import replace

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.maps import matching
from chartchat.chart.patterns import colors, encodings, formats, titles
from chartchat.chart.patterns.kinds.heatmap import encode_shade
from chartchat.chart.patterns.kinds.kind import MAX_COLORS, PANEL_CAP, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.data.table import Column, Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.labels import capitalize_phrase
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, ValueGroups
from chartchat.query.resolve import resolve_query

_MAX_LINEAR_SKEW = 30  # the maximum over the median; beyond it, a linear ramp leaves most regions the palest shade
_MAX_LABELED_POINTS = 40
_COORDINATES = ("longitude", "latitude")
_COORDINATE_NAMES = dict.fromkeys(("lat", "latitude"), "latitude") | dict.fromkeys(
    ("lon", "lng", "longitude"), "longitude"
)


def build_choropleth(plot: Plot) -> Layout:
    assert plot.x is not None
    if len(plot.measures) > 1:
        raise InvalidRequestError("A map shades its regions by one measure. Name one, or make a map for each.")
    _merge_spellings(plot, plot.x)
    shade, numbers = encode_shade(plot), plot.list_numbers(plot.value)
    if (
        "scale" not in shade
        and numbers
        and min(numbers) > 0
        and max(numbers) > _MAX_LINEAR_SKEW * statistics.median(numbers)
    ):
        shade["scale"] = {"type": "log"}
        exponents = range(math.ceil(math.log10(min(numbers))), math.floor(math.log10(max(numbers))) + 1)
        shade["legend"]["values"] = [10**exponent for exponent in exponents]
        plot.notes.append("The shades follow a log scale")
    place = {"field": plot.x.id, "type": "nominal", "title": plot.x.label}
    encoding: Spec = {"shape": place | {"type": "geojson"}, "color": shade}
    encoding["tooltip"] = [place, encodings.encode_tooltip(shade)]
    if highlighted := {id(row) for name in plot.style.highlight for row in colors.select_rows(plot, name)}:
        test = format_datum(plot.add_column("highlight", (int(id(row) in highlighted) for row in plot.rows), "integer"))
        encoding["stroke"] = {"condition": {"test": test, "value": plot.theme.text_color}, "value": None}
        encoding["strokeWidth"] = {"value": 1.5}
    if plot.style.labels:
        number_format = formats.get_value_format(plot)
        texts = (
            "" if (value := row[plot.value.id]) is None else number_format.format_label(value) for row in plot.rows
        )
        encoding["text"] = {"field": plot.add_column("label", texts, "text"), "type": "nominal"}
    return Layout({MAIN: {"mark": {"type": "geoshape"}, "encoding": encoding}})


def build_point_map(plot: Plot) -> Layout:
    outputs = plot.resolved.fields
    longitude, latitude = (
        next((output for output in outputs if _get_geography(output.expression, plot.resolved.table) == name), None)
        for name in _COORDINATES
    )
    if longitude is None or latitude is None:
        longitude, latitude, *_ = plot.measures
    sizes = [output for output in plot.measures if output not in (longitude, latitude)]
    _assign_point_channels(plot, [o for o in outputs if o.role == "dimension" and o not in (longitude, latitude)])
    if len(sizes) > 2 or (len(sizes) == 2 and plot.color):
        raise InvalidRequestError("A point map shows one measure as size and one thing as colour. Remove a measure.")
    point_count = len(plot.rows)
    mark: Spec = {"type": "circle", "opacity": 0.8 if point_count <= 200 else 0.55}
    encoding: Spec = {
        name: {"field": output.id, "type": "quantitative", "title": name.title()}
        for name, output in zip(_COORDINATES, (longitude, latitude), strict=True)
    }
    layer: Spec = {"mark": mark, "encoding": encoding}
    plot.measures = (*sizes, longitude, latitude)
    if sizes and plot.get_extent(sizes[0])[0] >= 0:
        encoding["size"] = encodings.encode_value(plot, "legend") | {
            "scale": {"range": [6, 700 if point_count <= 200 else 200]}
        }
        encoding["size"]["legend"] |= {"symbolFillColor": plot.theme.muted, "tickCount": 4}
    else:
        mark["size"] = 60 if point_count <= 200 else 24 if point_count <= 1000 else 10
    if shade := next(iter(sizes["size" in encoding :]), None):  # an area cannot be negative, so such a measure shades
        if plot.color or len(sizes) > 1 + ("size" in encoding):
            raise InvalidRequestError(
                f"{sizes[0].label} has negative values, which need the colour. Remove the other colour."
            )
        encoding["color"] = (
            encode_shade(plot) if shade == plot.value else encodings.encode_measure(plot, shade, "legend")
        )
    else:
        colors.apply_colors(plot, layer)
    layout = Layout({MAIN: layer}, subject=_describe_points(plot, sizes))
    if plot.detail:
        encoding["detail"] = {"field": plot.detail.id, "type": "nominal", "title": plot.detail.label}
    if plot.style.labels:
        if not plot.detail or point_count > _MAX_LABELED_POINTS:
            raise InvalidRequestError(
                f"A map labels up to {_MAX_LABELED_POINTS} named points. Group by their name, or keep the top few."
            )
        label_encoding = {name: dict(encoding[name]) for name in _COORDINATES} | {"text": dict(encoding["detail"])}
        radius = f"sqrt(scale('size', {format_datum(sizes[0].id)})) / 2" if "size" in encoding else "4"
        layout.layers["labels"] = {
            "mark": {"type": "text", "dy": {"expr": f"-7 - {radius}"}, "fontSize": 11},
            "encoding": label_encoding,
        }
    return layout


def _assign_point_channels(plot: Plot, dimensions: list[OutputField]) -> None:
    """Set the plot's facet and color as requested, its detail to a dimension that names the points, then its color."""
    encoding = plot.definition.encoding
    expressions = dict(zip(plot.resolved.fields, dict.fromkeys(plot.definition.query.dimensions), strict=False))
    plot.facet = next((output for output in dimensions if expressions.get(output) == encoding.facet), None)
    plot.color = next((output for output in dimensions if expressions.get(output) == encoding.color), None)
    for output in sorted(
        set(dimensions) - {plot.facet, plot.color}, key=lambda item: (-plot.count_values(item), item.id)
    ):
        names_points = plot.count_values(output) > MAX_COLORS or plot.count_values(output) == len(plot.rows)
        if plot.detail is None and (names_points or plot.color):
            plot.detail = output
        elif plot.color is None and plot.count_values(output) <= MAX_COLORS:
            plot.color = output
        else:
            raise InvalidRequestError(f"A point map has no room for {output.label}. Remove a grouping.")


def _describe_points(plot: Plot, sizes: list[OutputField]) -> str:
    if not sizes:
        entity = plot.resolved.table.semantics.entity
        subject = f"{entity} locations" if entity else "locations"
        return capitalize_phrase(titles.append_dimensions(plot, subject, plot.series, plot.facet))
    subject = " and ".join(titles.describe_field(plot, output) for output in sizes)
    if plot.detail and plot.is_grouped:
        return titles.append_dimensions(plot, subject, plot.detail, plot.series, plot.facet)
    return titles.append_dimensions(plot, f"{subject} at each location", plot.series, plot.facet)


def _merge_spellings(plot: Plot, place: OutputField) -> None:
    """If several values name one region, such as USA and United States, group them in the query and run it again."""
    query = plot.definition.query
    is_partial = bool(query.limits or query.having)
    values = (
        [row[0] for row in plot.query_overall(Aggregate("count"), place)] if is_partial else plot.list_values(place)
    )
    field = next(iter(nodes.get_column_ids(place.expression)), place.id)
    spellings = defaultdict(list)
    for value, key in matching.match_regions(values, field, plot.dataset).keys.items():
        spellings[key].append(value)
    groups = tuple((max(map(str, names), key=len), tuple(names)) for names in spellings.values() if len(names) > 1)
    if not groups:
        return
    dimension = query.dimensions[plot.resolved.fields.index(place)]
    merged = ValueGroups(dimension, groups)
    query = replace(query, dimensions=tuple(merged if item == dimension else item for item in query.dimensions))
    limits = (replace(item, dimension=merged) if item.dimension == dimension else item for item in query.limits)
    orders = (replace(item, key=merged) if item.key == dimension else item for item in query.order_by)
    query = replace(query, limits=tuple(limits), order_by=tuple(orders))
    plot.definition = replace(plot.definition, query=query, encoding=replace(plot.definition.encoding, x=merged))
    resolved = resolve_query(query, plot.dataset)
    fields = dict(zip(plot.resolved.fields, resolved.fields, strict=True))
    plot.resolved, plot.description, plot.result = resolved, resolved.description, resolved.run()
    plot.x, plot.facet, plot.measures = fields[place], plot.facet and fields[plot.facet], (fields[plot.value],)
    types = {output.id: output.type for output in resolved.fields}
    plot.replace_rows([dict(zip(types, row, strict=True)) for row in plot.result.rows], types)


def _get_geography(expression: Expression, table: Table) -> str | None:
    """Return the geography of the column that `expression` is, or averages."""
    expression = nodes.strip_labels(expression)
    operand = expression.operand if isinstance(expression, Aggregate) and expression.function == "mean" else expression
    return next((_get_column_geography(column) for column in table.columns if operand == ColumnRef(column.id)), None)


def _get_column_geography(column: Column) -> str | None:
    """A column of coordinates with an impossible value has no inferred geography, so its name decides."""
    by_name = _COORDINATE_NAMES.get(column.id) if column.type in ("integer", "number") else None
    return column.semantics.geography or by_name


def _find_geography_column(table: Table, *kinds: str) -> ColumnRef | None:
    return next((ColumnRef(column.id) for column in table.columns if _get_column_geography(column) in kinds), None)


def _fit_choropleth(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` without coordinates, and with a column of regions on x if it has or the table has one."""
    query = definition.query
    measures = tuple(item for item in query.measures if _get_geography(item, table) not in _COORDINATES)
    dimensions = tuple(item for item in query.dimensions if _get_geography(item, table) not in _COORDINATES)
    dimensions = dimensions or tuple(filter(None, [_find_geography_column(table, "country", "us_state")]))
    place = next((item for item in dimensions if _get_geography(item, table)), definition.encoding.x)
    query = replace(query, dimensions=dimensions, measures=measures or (Aggregate("count"),))
    return replace(definition, query=query, encoding=replace(definition.encoding, x=place))


def _fit_point_map(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` with the table's longitude and latitude: of each row, or their mean for each group."""
    query = definition.query
    present = {_get_geography(item, table) for item in (*query.dimensions, *query.measures)}
    columns = [_find_geography_column(table, name) for name in _COORDINATES if name not in present]
    missing = tuple(column for column in columns if column)
    if len(missing) < len(columns):
        if len(query.measures) < 2:
            raise InvalidRequestError("A point map needs columns of longitude and latitude. Name them, in that order.")
        return definition
    if missing and query.measures == (Aggregate("count"),) and not (query.limits or query.having):
        query = replace(query, measures=missing, order_by=())  # a point for each row shows the count
    elif not any(map(nodes.is_aggregated, query.measures)):
        query = replace(query, measures=(*query.measures, *missing))
    elif query.dimensions:
        query = replace(query, measures=(*query.measures, *(Aggregate("mean", column) for column in missing)))
    else:
        query = replace(query, dimensions=missing)
    return replace(definition, query=query)


CHOROPLETH = Kind(
    build_choropleth,
    channels=("x", "facet"),
    required_channels=("x",),
    caps={"facet": PANEL_CAP},
    folds_measures=False,
    max_listed_rows=None,
    normalize=_fit_choropleth,
)
POINT_MAP = Kind(
    build_point_map, channels=None, caps={}, folds_measures=False, grouping="either", normalize=_fit_point_map
)
