"""Bars and histograms: plain, grouped, stacked, 100% and diverging."""

from copy import replace

from chartchat.chart import theme
from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import colors, encodings, formats, gaps, titles, value_labels, wholes
from chartchat.chart.patterns.kinds.kind import DEFAULT_CAPS, PART_CAP, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, make_label_field
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.value_types import infer_type

_MAX_BAR_WIDTH = 150
_MAX_COMPARED_PERIODS = 4  # so few are being compared, and stand side by side
_MAX_AUTOMATIC_LABELS = 16
_MAX_UNBINNED_INTEGERS = 30


def build_bars(plot: Plot) -> Layout:
    if plot.x is None:
        _add_placeholder_x(plot)
    assert plot.x is not None
    gaps.insert_empty_bands(plot)
    is_horizontal, is_stacked = is_drawn_horizontally(plot), should_stack(plot)
    is_two_sided = plot.definition.encoding.stack == "diverging" and plot.series is not None
    if encodings.get_bin_width(plot.x) and encodings.has_natural_order(plot, plot.x):
        encoding = encodings.encode_bins(plot, plot.x)
    else:
        encoding = {"x": encodings.encode_bands(plot, plot.x, is_vertical=is_horizontal)}
    y = encodings.encode_value(plot)
    encoding["y"] = encodings.use_log_scale(plot, plot.value, y, includes_zero=True) if plot.style.log else y
    layer: Spec = {"mark": {"type": "bar"}, "encoding": encoding}
    layout = Layout({MAIN: layer}, value_axis="y", is_stacked=is_stacked and not is_two_sided)
    colors.apply_colors(plot, layer)
    if is_two_sided:
        _set_back_to_back(plot, layer)
    elif is_stacked:
        stack_series(plot, layout, is_upward=not is_horizontal)
    else:
        _separate_series(plot, layer)
    bars_per_band = 1 if is_stacked or is_two_sided else count_bars_per_band(plot)
    _add_labels(plot, layout, is_horizontal, bars_per_band)
    if plot.kind == "histogram" and plot.value.expression == nodes.Aggregate("count"):
        subject = f"distribution of {titles.describe_field(plot, plot.x)}"
        layout.subject = titles.append_dimensions(plot, subject, plot.series, plot.facet)
    layout.properties |= compute_size(plot, is_horizontal, bars_per_band)
    if plot.facet and any(plot.facet.expression in limit.partition_by for limit in plot.resolved.effective.limits):
        _rank_within_panels(plot, layout, is_horizontal)
    if is_horizontal:
        layout.flip_axes()
    return layout


def is_drawn_horizontally(plot: Plot) -> bool:
    """Return the requested direction, or else whether the labels of x would not fit side by side."""
    x, encoding = plot.x, plot.definition.encoding
    if encoding.horizontal is not None:
        return encoding.horizontal
    if encoding.stack == "diverging" and plot.series:
        return True
    if x is None or encodings.has_natural_order(plot, x):
        return False
    return not encodings.labels_fit_across(plot, x) and plot.count_values(x) <= encodings.MAX_LABELED_BANDS


def should_stack(plot: Plot) -> bool:
    """Return whether the series are stacked. Only parts of a whole are: never means, or lengths on a log scale."""
    series, requested = plot.series, plot.definition.encoding.stack
    if series is None or requested in ("grouped", "diverging") or plot.style.log:
        return False
    if requested == "percent":
        wholes.require_sum(plot, plot.x, plot.facet)
        wholes.reject_negatives(plot, "shares")
        return True
    if plot.kind != "area" and count_bars_per_band(plot) == 1:
        return False
    measure = nodes.strip_labels(plot.value.expression)
    is_share = isinstance(measure, nodes.Window) and measure.function == "share"
    if is_share and series.expression in measure.partition_by and not plot.folded_measures:  # type: ignore[union-attr]
        return False  # each series has a whole of its own
    if requested == "stacked" or is_share:
        return wholes.adds_up(plot, plot.x, plot.facet)
    is_compared = plot.kind == "bar" and series.time_unit and plot.count_values(series) <= _MAX_COMPARED_PERIODS
    return plot.value.additivity == "additive" and not (plot.folded_measures or is_compared)


def count_bars_per_band(plot: Plot) -> int:
    """Return the number of series, or 1 if each x belongs to only one of them."""
    is_nested = plot.is_listed and len(plot.group_rows(plot.x, plot.series)) == plot.count_values(plot.x) > 1
    return 1 if is_nested else plot.count_values(plot.series)


def compute_size(plot: Plot, is_horizontal: bool, bars_per_band: int = 1) -> Spec:
    """Return the width or height that leaves room for every band, and keeps a few bars from becoming too wide."""
    x, band_count, (width, height) = plot.x, plot.count_values(plot.x), plot.size
    if x is None or encodings.get_bin_width(x):
        return {}
    if band_count > encodings.MAX_LABELED_BANDS and not encodings.has_natural_order(plot, x):
        plot.notes.append(f"{band_count:,} values of {titles.describe_field(plot, x)} are drawn, too many to label")
    if is_horizontal:
        minimum = encodings.compute_axis_length(band_count, 8 * bars_per_band + 9)
        if plot.style.labels and bars_per_band > 1:  # each bar of a group needs a line of its own
            minimum = band_count * (13 * bars_per_band + 6)
        return {"height": min(max(minimum, min(height, band_count * bars_per_band * 64)), 4000)}
    widest = band_count * bars_per_band * _MAX_BAR_WIDTH
    if plot.facet is None and widest < theme.WIDTH:
        labels_fit = encodings.measure_label_width(plot, x) < _MAX_BAR_WIDTH * bars_per_band
        return {"width": max(widest, 240 if band_count == 1 else 360)} if labels_fit else {}
    needs_every_label = not encodings.has_natural_order(plot, x)
    return (
        {"width": encodings.compute_axis_length(band_count, 15)}
        if needs_every_label and band_count * 15 > width
        else {}
    )


def stack_series(plot: Plot, layout: Layout, *, is_upward: bool) -> None:
    """Stack the series in the order of the legend, as shares of each x if the encoding asks for that."""
    assert plot.series is not None
    assert plot.x is not None
    encoding = layout.main["encoding"]
    if plot.definition.encoding.stack == "percent" and not _is_share_of_x(plot):
        subject = f"share of {titles.describe_field(plot, plot.value)}"
        title = plot.style.y_title or subject.capitalize()[0] + subject[1:]
        encoding["y"] |= {"stack": "normalize", "axis": {"format": ".0%", "title": title}}
        subject += f" in each {titles.describe_field(plot, plot.x)}"
        layout.subject = titles.append_dimensions(plot, subject, plot.series, plot.facet)
    elif _is_share_of_x(plot) and not (plot.has_negatives or plot.definition.annotations):
        encoding["y"]["scale"] = {"domain": [0, 100]}  # rounding error would otherwise extend the axis to 120%
    if plot.is_listed and (plot.style.labels or not encodings.has_default_order(plot, plot.series)):
        order = encodings.add_order_column(plot, plot.series)
        encoding["order"] = {"field": order, "sort": "descending" if is_upward else "ascending"}


def pad_value_axis(channel: Spec, *, is_narrow: bool) -> None:
    """Leave room between the label of a negative bar and the axis."""
    channel["scale"] = channel.get("scale", {}) | {"padding": 20 if is_narrow else 52, "nice": False}


def _is_share_of_x(plot: Plot) -> bool:
    measure = plot.value.expression
    keys = {output.expression for output in (plot.x, plot.facet) if output}
    return isinstance(measure, nodes.Window) and measure.function == "share" and set(measure.partition_by) == keys


def _add_placeholder_x(plot: Plot) -> None:
    """Put the series on x, or else the measure's name, so that a chart with no grouping has one bar."""
    if plot.series:
        plot.x = plot.series
    else:
        plot.x = make_label_field(plot.add_column("measure", [plot.value.label] * len(plot.rows), "text"), "Measure")


def _separate_series(plot: Plot, layer: Spec) -> None:
    encoding = layer["encoding"]
    if plot.series and "bin" in encoding["x"]:
        encoding["y"]["stack"] = None
        layer["mark"]["opacity"] = 0.6
    elif count_bars_per_band(plot) > 1:
        assert plot.series is not None
        offset = encodings.encode_discrete(plot, plot.series, "legend")
        encoding["xOffset"] = encodings.strip_guides(offset) | {"title": plot.series.label}
        if plot.definition.encoding.stack == "stacked":
            plot.notes.append("Side by side, because these values do not add up to a total")
    elif plot.style.log:
        encoding["y"]["stack"] = None
    elif plot.x and not plot.is_grouped and len(plot.group_rows(*plot.dimensions)) < len(plot.rows):
        layer["mark"] |= {"stroke": plot.theme.background, "strokeWidth": 1}
        plot.notes.append(f"Rows with the same {titles.describe_field(plot, plot.x)} are stacked")


def _set_back_to_back(plot: Plot, layer: Spec) -> None:
    """Draw two series on either side of zero, as in a population pyramid."""
    assert plot.series is not None
    if plot.count_values(plot.series) != 2 or plot.has_negatives:
        raise InvalidRequestError(
            "Diverging bars set two series with no negatives back to back. For answers on a scale use likert."
        )
    encoding, series_id, value_id = layer["encoding"], plot.series.id, plot.value.id
    left = plot.list_values(plot.series)[0]
    values = (row[value_id] and row[value_id] * (-1 if row[series_id] == left else 1) for row in plot.rows)
    magnitude = formats.get_value_format(plot).build_expression("abs(datum.value)")
    encoding["tooltip"] = [encodings.encode_tooltip(encoding[name]) for name in ("x", "color", "y")]
    encoding["y"] |= {"field": plot.add_column("signed_value", values), "axis": {"labelExpr": magnitude}}


def _rank_within_panels(plot: Plot, layout: Layout, is_horizontal: bool) -> None:
    """Give each panel an axis of its own categories, for a top N in each group."""
    order = {"field": plot.add_column("row_order", range(len(plot.rows)), "integer"), "op": "min"}
    for layer in layout.layers.values():
        layer["encoding"]["x"]["sort"] = order
    band_count = max(map(len, plot.group_rows(plot.facet).values()), default=1)
    layout.properties = {"resolve": {"scale": {"y" if is_horizontal else "x": "independent"}}}
    layout.properties |= {"height": max(60, 26 * band_count)} if is_horizontal else {}


def _add_labels(plot: Plot, layout: Layout, is_horizontal: bool, bars_per_band: int) -> None:
    band_count, layer = plot.count_values(plot.x), layout.main
    if plot.style.labels is False or band_count > encodings.MAX_LABELED_BANDS or not (plot.is_listed and plot.rows):
        return
    number_format, y = formats.get_value_format(plot), layer["encoding"]["y"]
    label_width = 7 * max((len(number_format.format_label(n)) for n in plot.list_numbers(plot.value)), default=0)
    bar_width = plot.size[0] / (band_count * bars_per_band) / (1.25 if bars_per_band > 1 else 1)
    is_rotated = not is_horizontal and bar_width < label_width + 2
    is_signed = plot.has_negatives or y["field"] != plot.value.id
    if not plot.style.labels:
        is_few = band_count * bars_per_band <= _MAX_AUTOMATIC_LABELS and len(plot.rows) <= band_count * bars_per_band
        is_crossed = bool(plot.definition.annotations)  # a line could run through a label
        if not is_few or is_rotated or is_crossed or layout.is_stacked or plot.facet or "bin" in layer["encoding"]["x"]:
            return
    if is_horizontal:
        colors.offset_legend(layer)
    if is_signed:
        pad_value_axis(y, is_narrow=not (is_rotated or is_horizontal))
    if layout.is_stacked:
        layout.layers |= _build_stack_labels(plot, layer, is_horizontal, is_rotated)
        return
    mark = value_labels.place_past_bar(
        y["field"], is_signed=is_signed, is_horizontal=is_horizontal, is_rotated=is_rotated
    )
    labels = value_labels.build_label_layer(plot, layer, mark)
    labels["encoding"]["y"].pop("stack", None)
    (layout.layers if plot.style.labels else layout.automatic_layers)["labels"] = labels


def _build_stack_labels(plot: Plot, layer: Spec, is_horizontal: bool, is_rotated: bool) -> dict[str, Spec]:
    """Return a number inside each segment that has room for it, and each total past the end of its stack."""
    assert plot.series is not None
    value_id, (width, height) = plot.value.id, plot.size
    stacks = {id(row): rows for rows in plot.group_rows(plot.facet, plot.x).values() for row in rows}
    totals = [sum(other[value_id] or 0 for other in stacks[id(row)]) for row in plot.rows]
    is_normalized = layer["encoding"]["y"].get("stack") == "normalize"
    field_id, number_format, longest = value_id, None, max(map(abs, totals))
    if is_normalized:
        shares = (
            row[value_id] and total and row[value_id] / total for row, total in zip(plot.rows, totals, strict=True)
        )
        field_id, number_format, longest = plot.add_column("share", shares), formats.PERCENT_OF_ONE, 1
    total_id = plot.add_column("total", totals)
    shows_totals = not (is_normalized or _is_share_of_x(plot))
    minimum = longest * (50 / width if is_horizontal else 17 / height)
    color = colors.build_contrast_color(f"scale('color', {format_datum(plot.series.id)})")
    inside = value_labels.build_label_layer(
        plot,
        layer,
        {"color": color if not encodings.is_date(plot.series) else plot.theme.background, "fontSize": 11},
        field_id=field_id,
        number_format=number_format,
        is_shown=lambda row: abs(row[field_id]) > minimum and not (shows_totals and row[value_id] == row[total_id]),
    )
    inside["encoding"]["y"] |= {"stack": "normalize" if is_normalized else "zero", "bandPosition": 0.5}
    inside["encoding"] |= {"detail": {"field": plot.series.id}, "order": layer["encoding"]["order"]}
    layers = {} if is_rotated and shows_totals else {"labels": inside}
    if shows_totals:
        mark = value_labels.place_past_bar(
            total_id, is_signed=plot.has_negatives, is_horizontal=is_horizontal, is_rotated=is_rotated
        )
        layers["totals"] = value_labels.build_label_layer(
            plot,
            layer,
            mark | {"fontWeight": "bold"},
            name="total_label",
            field_id=total_id,
            number_format=replace(formats.get_value_format(plot), magnitude=longest),
            is_shown=lambda row: row is stacks[id(row)][0],
        )
        # A total stands past the segments that share its sign.
        ends = (
            sum((min if row[total_id] < 0 else max)(other[value_id] or 0, 0) for other in stacks[id(row)])
            for row in plot.rows
        )
        layers["totals"]["encoding"]["y"] = {"field": plot.add_column("stack_end", ends), "type": "quantitative"}
    return layers


def _count_rows_in_bins(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return a histogram's definition: a numeric dimension becomes ranges, or else the measure's column does."""
    query = definition.query
    if any(isinstance(dimension, nodes.Bins) for dimension in query.dimensions):
        return definition
    first, measure = next(iter(query.dimensions), None), nodes.strip_windows(query.measures[0])
    operand = measure.operand if isinstance(measure, nodes.Aggregate) and not measure.per else measure
    first_type = first and infer_type(first, table)
    is_amount = first_type and first_type.is_numeric and not (first_type.time_unit or first_type.time_part)
    if first and is_amount and first not in nodes.walk_nodes(measure):
        return nodes.substitute_node(definition, first, _make_bins(first, table, definition))
    if operand is None or nodes.is_aggregated(operand) or not infer_type(operand, table).is_numeric:
        return definition
    series = query.dimensions
    if nodes.is_aggregated(measure):  # the ranges take the place of the grouping on x
        series = tuple(item for item in series if item in (definition.encoding.color, definition.encoding.facet))
    dimensions = (_make_bins(operand, table, definition), *series)
    histogram = nodes.Query(query.source, dimensions, (nodes.Aggregate("count"),), query.where)
    return replace(definition, query=histogram, encoding=replace(definition.encoding, x=None))


def _make_bins(operand: nodes.Expression, table: Table, definition: ChartDefinition) -> nodes.Expression:
    """Return ranges of `operand`, or `operand` itself if it is a short run of integers, which get a bar each."""
    if isinstance(operand, nodes.ColumnRef) and not definition.annotations:
        column = table.column(operand.id)
        span = float(column.high or 0) - float(column.low or 0)
        if column.type == "integer" and span < column.distinct <= _MAX_UNBINNED_INTEGERS:
            return operand
    return nodes.Bins(operand)


STACKED_CAPS = {**DEFAULT_CAPS, "color": PART_CAP}
BAR = Kind(build_bars, caps=STACKED_CAPS, grouping="either")
HISTOGRAM = Kind(build_bars, required_channels=("x",), caps=STACKED_CAPS, normalize=_count_rows_in_bins)
