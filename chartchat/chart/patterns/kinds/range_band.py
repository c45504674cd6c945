"""Range bands: the span between a low and a high measure, with a line for a middle one."""

from copy import replace

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import colors, encodings, gaps, titles
from chartchat.chart.patterns.kinds import bars, lines
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField


def build_range_band(plot: Plot) -> Layout:
    x = plot.x
    assert x is not None
    if len(plot.measures) not in (2, 3):
        raise InvalidRequestError("A range band needs a low and a high measure, and may have a middle one.")
    by_level = sorted(plot.measures, key=lambda output: _get_level(plot, output))
    low, high, middle = by_level[0], by_level[-1], next(iter(by_level[1:-1]), None)
    is_continuous = x.is_ordered and plot.count_values(x) > 2
    if is_continuous:
        gaps.insert_line_breaks(plot)
    position = (
        encodings.encode_continuous(plot, x) if is_continuous else encodings.encode_bands(plot, x, is_vertical=True)
    )
    y = encodings.encode_measure(plot, low, requested_format=plot.style.number_format)
    y |= {"title": plot.style.y_title or low.unit, "scale": {"zero": False}, "stack": None}
    mark = {"type": "area", "line": False} if is_continuous else {"type": "bar", "cornerRadius": 3}
    band: Spec = {
        "mark": mark | {"fillOpacity": 0.3 if middle or plot.series else 0.6},
        "encoding": {"x": position, "y": y, "y2": {"field": high.id}},
    }
    if all(row[low.id] == row[high.id] for row in plot.rows):
        raise InvalidRequestError("The low and the high are equal everywhere, so there is no range. Use a bar chart.")
    colors.apply_colors(plot, band)
    measures = [encodings.encode_measure(plot, output) for output in by_level]
    groups = [encodings.encode_discrete(plot, output) for output in plot.dimensions]
    band["encoding"]["tooltip"] = [encodings.encode_tooltip(channel) for channel in (*groups, *measures)]
    layout = Layout({MAIN: band}, value_axis="y")
    if middle:
        shared = {
            name: encodings.strip_guides(band["encoding"][name]) for name in ("x", "color") if name in band["encoding"]
        }
        center = {"type": "line"} if is_continuous else {"type": "tick", "thickness": 3, "opacity": 1}
        center |= {} if "color" in shared else {"color": colors.get_accent_color(plot)}
        channels = shared | {"y": {"field": middle.id, "type": "quantitative"}, "tooltip": band["encoding"]["tooltip"]}
        layout.layers["middle"] = {"mark": center, "encoding": channels}
    span = f"{titles.describe_field(plot, low)} to {titles.describe_field(plot, high)}"
    layout.subject = titles.append_dimensions(
        plot, titles.describe_field(plot, middle) if middle else span, *plot.dimensions
    )
    plot.notes += [f"The band runs from {span}"] if middle else []
    if not is_continuous:
        layout.properties |= bars.compute_size(plot, is_horizontal=True)
        layout.flip_axes()
    return layout


def _get_level(plot: Plot, measure: OutputField) -> tuple[int, float]:
    """Return a sort key that puts a minimum first, a maximum last, and other measures in order of their means."""
    function, numbers = getattr(nodes.strip_labels(measure.expression), "function", ""), plot.list_numbers(measure)
    return {"min": -1, "max": 1}.get(function, 0), sum(numbers) / (len(numbers) or 1)


def _add_extremes(definition: ChartDefinition, table: Table) -> ChartDefinition:
    """Return `definition` with the minimum and maximum around its measure, if it has only one."""
    definition = lines.add_time_dimension(definition, table)
    match nodes.strip_labels(definition.query).measures:
        case (nodes.Aggregate("sum" | "mean" | "median" as function, operand, per=()) as aggregate,) if operand:
            center = replace(aggregate, function="mean" if function == "sum" else function)
        case (nodes.ColumnRef() as column,):
            center = nodes.Aggregate("mean", column)
        case _:
            return definition
    measures = (center, replace(center, function="min"), replace(center, function="max"))
    return replace(definition, query=replace(definition.query, measures=measures))


RANGE_BAND = Kind(build_range_band, required_channels=("x",), folds_measures=False, normalize=_add_extremes)
