"""A chart's stored source of truth: its query and how that is drawn. Every follow-up is an edit of it."""

from collections.abc import Iterable
from copy import replace
from typing import Any, Literal

import msgspec

from chartchat.errors import InvalidRequestError
from chartchat.query.edits import QueryEdit, ReplaceDimension, apply_query_edit
from chartchat.query.nodes import Expression, Node, Query, Scalar

type ChartKind = Literal[
    "bar", "line", "area", "scatter", "bubble", "histogram", "density", "box", "strip", "heatmap", "pie", "donut",
    "bar_line", "waterfall", "pareto", "funnel", "slope", "dumbbell", "likert", "kpi", "wordcloud", "treemap",
    "sankey", "bullet", "gantt", "bump", "violin", "calendar", "range_band", "radar", "table", "choropleth",
    "point_map",
]  # fmt: skip


class Encoding(Node, frozen=True):
    """The kind of chart, and the dimension on each channel. Whatever is None is chosen from the query's shape.

    Dimensions that no channel names fill `x`, `color` and `facet` in order, a time dimension taking `x`. `x` is the
    category or time axis whichever way the bars lie. Several measures are series, except in these kinds:

    - scatter, bubble: the measures are x, y and size; a dimension is `color`, or `detail` if it identifies a point.
      With a dimension as `x`, the measures are y and size.
    - bar, scatter, bubble: `color` may be a measure, which shades the marks.
    - likert: a count by the columns of answers, and by `x` if there is only one of those.
    - waterfall: with no dimension each measure is a step, and a last one that equals their sum is the total.
    - box, strip, density, violin: one ungrouped measure, spread for each dimension.
    - histogram: a `Bins` dimension and a count.
    - bullet: the measures are the actual value and its target. gantt: the start and end dates.
    - range_band: a low and a high measure, and a middle one if there are three.
    - sankey: a column of nodes for each dimension. table: a column for each field, or a pivot of two dimensions.
    """

    kind: ChartKind | None = None
    x: Expression | None = None
    color: Expression | None = None
    facet: Expression | None = None
    detail: Expression | None = None
    stack: Literal["stacked", "grouped", "percent", "diverging"] | None = None
    horizontal: bool | None = None


class Style(Node, frozen=True):
    """What the user set about the presentation. None leaves the choice to the pattern. Nothing here changes a value."""

    title: str | None = None
    subtitle: str | None = None
    x_title: str | None = None
    y_title: str | None = None
    number_format: str | None = None  # a d3 format, or "percent", "currency", "integer" or "short"
    labels: bool | None = None
    log: bool = False
    show_all: bool = False  # lifts the cap on the number of categories
    highlight: tuple[Scalar, ...] = ()  # values of x or color; "max" and "min" select the extreme
    mark_color: str | None = None  # for every mark, or for the highlighted ones
    colors: tuple[tuple[str, str], ...] = ()  # (value, colour); "positive" and "negative" colour by sign
    color_by_meaning: bool = False
    width: int | None = None
    height: int | None = None
    theme: str | None = None
    legend: Literal["top", "bottom", "left", "right", "none"] | None = None
    legend_title: str | None = None  # empty for none, as with the axis titles
    gridlines: Literal["both", "horizontal", "vertical", "none"] | None = None
    y_min: float | None = None  # of the measure's axis, whichever way the bars lie
    y_max: float | None = None
    x_min: float | None = None
    x_max: float | None = None
    label_angle: int | None = None  # of the labels along the bottom, in degrees
    text_scale: float | None = None  # a factor for every font size
    title_scale: float | None = None  # a further factor for the title's
    font: str | None = None
    line_width: float | None = None
    line_shape: Literal["smooth", "step", "dashed", "dotted"] | None = None
    points: bool | None = None  # markers on a line
    renames: tuple[tuple[str, str], ...] = ()  # (old, new) for a value, a series or a word in the generated titles
    footnote: str | None = None


class ReferenceLine(Node, frozen=True):
    """A line across the measure's axis, at a number or at a statistic of the plotted values."""

    value: float | Literal["mean", "median"]
    label: str | None = None


class TrendLine(Node, frozen=True):
    """A least-squares line for each series."""


class Forecast(Node, frozen=True):
    """The next `horizon` periods of each line, computed whenever the chart is drawn."""

    horizon: int


class Callout(Node, frozen=True):
    """A label with the computed value at `target`: "max", "min", "first", "last", a category or a period."""

    target: Scalar
    text: str | None = None
    series: Scalar | None = None


class EventLine(Node, frozen=True):
    """A line across the chart at a value of x, such as a date written as in AbsolutePeriod."""

    position: Scalar
    label: str | None = None


class ShadedRange(Node, frozen=True):
    """A shade over the values of x from `first` to `last`, inclusive."""

    first: Scalar
    last: Scalar
    label: str | None = None


class ValueBand(Node, frozen=True):
    """A shade between two values of the measure."""

    low: float
    high: float
    label: str | None = None


class TargetLine(Node, frozen=True):
    """A second `measure` drawn as the target of each mark."""

    measure: Expression
    label: str | None = None


class Difference(Node, frozen=True):
    """The change from one mark to another, each named as the target of a Callout is."""

    first: Scalar
    second: Scalar
    series: Scalar | None = None


type Annotation = (
    ReferenceLine | TrendLine | Forecast | Callout | EventLine | ShadedRange | ValueBand | TargetLine | Difference
)


class ChartDefinition(Node, frozen=True):
    """`overrides` holds the presentation-only JSON Patch operations that are replayed on the built spec."""

    query: Query
    encoding: Encoding = Encoding()
    style: Style = Style()
    annotations: tuple[Annotation, ...] = ()
    overrides: tuple[dict[str, Any], ...] = ()


class SetEncoding(Node, frozen=True):
    """Sets the fields of `encoding` that differ from their defaults, and resets those named in `cleared`."""

    encoding: Encoding = Encoding()
    cleared: tuple[str, ...] = ()


class SetStyle(Node, frozen=True):
    """Sets the fields of `style` that differ from their defaults, and resets those named in `cleared`.

    `colors` are added to the earlier ones, unless they are also cleared.
    """

    style: Style = Style()
    cleared: tuple[str, ...] = ()


class AddAnnotation(Node, frozen=True):
    annotation: Annotation


class RemoveAnnotations(Node, frozen=True):
    """Removes the annotations of the class called `type_name`, or all of them."""

    type_name: str | None = None


class SetQuery(Node, frozen=True):
    """Replaces the whole query. A channel whose dimension it lacks is left open."""

    query: Query


class SetOverrides(Node, frozen=True):
    """Replaces the overrides. The last `new_count` were written for the chart as the other edits leave it."""

    overrides: tuple[dict[str, Any], ...]
    new_count: int = 0


type Edit = QueryEdit | SetQuery | SetOverrides | SetEncoding | SetStyle | AddAnnotation | RemoveAnnotations

_DIMENSION_CHANNELS = ("x", "color", "facet", "detail")


def apply_edits(definition: ChartDefinition, edits: Iterable[Edit]) -> ChartDefinition:
    """Return `definition` after `edits`, applied in order."""
    for edit in edits:
        definition = _apply_edit(definition, edit)
    return definition


def _apply_edit(definition: ChartDefinition, edit: Edit) -> ChartDefinition:
    match edit:
        case SetEncoding(encoding, cleared):
            return replace(definition, encoding=_merge_fields(definition.encoding, encoding, cleared))
        case SetStyle(style, cleared):
            if style.colors and "colors" not in cleared:
                style = replace(style, colors=tuple((dict(definition.style.colors) | dict(style.colors)).items()))
            if style.renames and "renames" not in cleared:
                style = replace(style, renames=_chain_renames(definition.style.renames, style.renames))
            return replace(definition, style=_merge_fields(definition.style, style, cleared))
        case AddAnnotation(annotation):
            return replace(definition, annotations=tuple(dict.fromkeys((*definition.annotations, annotation))))
        case RemoveAnnotations(type_name):
            kept = (item for item in definition.annotations if type_name not in (None, type(item).__name__))
            return replace(definition, annotations=tuple(kept))
        case SetOverrides(overrides):
            return replace(definition, overrides=overrides)
    query = edit.query if isinstance(edit, SetQuery) else apply_query_edit(definition.query, edit)
    renamed = {definition.query.dimensions[edit.index]: edit.dimension} if isinstance(edit, ReplaceDimension) else {}
    channels: dict[str, Any] = {}
    for channel in _DIMENSION_CHANNELS:
        dimension = getattr(definition.encoding, channel)
        dimension = renamed.get(dimension, dimension)
        channels[channel] = dimension if dimension in (*query.dimensions, *query.measures) else None
    return replace(definition, query=query, encoding=replace(definition.encoding, **channels))


def _chain_renames(
    earlier: tuple[tuple[str, str], ...], later: tuple[tuple[str, str], ...]
) -> tuple[tuple[str, str], ...]:
    """Return both sets of renames. A later one may use the name that an earlier one gave."""
    originals = {new.casefold(): old for old, new in earlier}
    return tuple((dict(earlier) | {originals.get(old.casefold(), old): new for old, new in later}).items())


def _merge_fields[N: (Encoding, Style)](current: N, update: N, cleared: tuple[str, ...]) -> N:
    defaults = msgspec.structs.asdict(type(current)())
    if unknown := [name for name in cleared if name not in defaults]:
        raise InvalidRequestError(f"There is no setting {unknown[0]!r} to clear.")
    changed = {name: value for name, value in msgspec.structs.asdict(update).items() if value != defaults[name]}
    return replace(current, **({name: defaults[name] for name in cleared} | changed))


def diff_definitions(old: ChartDefinition, new: ChartDefinition) -> tuple[Edit, ...]:
    """Return edits that turn `old` into `new`, none of which sets a part that is unchanged."""
    edits: list[Edit] = [SetQuery(new.query)] if new.query != old.query else []
    for edit_type, before, after in ((SetEncoding, old.encoding, new.encoding), (SetStyle, old.style, new.style)):
        defaults = msgspec.structs.asdict(type(after)())
        changed = {name: value for name in defaults if (value := getattr(after, name)) != getattr(before, name)}
        cleared = tuple(name for name, value in changed.items() if value == defaults[name] or name == "colors")
        edits += [edit_type(type(after)(**changed), cleared)] if changed else []  # type: ignore[arg-type]
    kept = old.annotations if new.annotations[: len(old.annotations)] == old.annotations else ()
    edits += [RemoveAnnotations()] if kept != old.annotations else []
    return (*edits, *map(AddAnnotation, new.annotations[len(kept) :]))
