"""A chart's title and subtitle, from its query's description."""

import textwrap
from copy import replace

from chartchat.chart import theme
from chartchat.chart.patterns.layout import MAIN
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.query import periods
from chartchat.query.fields import OutputField
from chartchat.query.labels import describe_expression, join_phrases


def build_title(plot: Plot, subject: str | None) -> str | Spec:
    """Return the `title` property. Every filter, limit and note that the title omits is in the subtitle."""
    style = plot.style
    description = replace(plot.description, subject=subject) if subject else plot.description
    limits = f"Showing the {description.limits}" if style.title and description.limits else None
    filters = description.format_filter_line(has_own_title=bool(style.title))
    lines = dict.fromkeys(
        filter(None, [style.subtitle, filters, limits, _describe_order(plot), *plot.resolved.notes, *plot.notes])
    )
    width = max(style.width or theme.WIDTH, 400)
    subtitle = [part for line in lines for part in textwrap.wrap(line, width // 6)]
    heading = _unwrap_single_line(textwrap.wrap(style.title or description.title, width // 10) or [""])
    if subtitle:
        return {"text": heading, "subtitle": _unwrap_single_line(subtitle)}
    return heading if isinstance(heading, str) else {"text": heading}


def describe_scope(plot: Plot) -> str | None:
    """Return one line with every filter and limit of the query."""
    limits = plot.description.limits and f"Showing the {plot.description.limits}"
    return "; ".join(filter(None, [plot.description.format_filter_line(has_own_title=True), limits])) or None


def describe_field(plot: Plot, output: OutputField) -> str:
    """Return the label of `output` in mid-sentence case."""
    if plot.folded_measures and output == plot.value:
        return join_phrases([describe_field(plot, measure) for measure in plot.folded_measures if measure != output])
    return describe_expression(output.expression, plot.resolved.table, plot.resolved.effective.dimensions)


def append_dimensions(plot: Plot, subject: str, *outputs: OutputField | None) -> str:
    """Return `subject` followed by "by" and the labels of those `outputs` that are dimensions of the query."""
    dimensions = plot.resolved.effective.dimensions
    names = [describe_field(plot, o) for o in dict.fromkeys(outputs) if o and o.expression in dimensions]
    return f"{subject} by {join_phrases(names)}" if names else subject


def hide_repeated_axis_titles(plot: Plot, document: Spec, generated: Spec) -> None:
    """Hide each axis title of `document` that the chart's title states, unless the user worded it.

    `generated` is the main layer's encoding before overrides. Two numeric axes keep their titles.
    """
    title = document.get("title") or ""
    text = title.get("text", "") if isinstance(title, dict) else title
    heading = (" ".join(map(str, text)) if isinstance(text, list) else str(text)).casefold()
    encoding = document["layers"][MAIN]["encoding"]
    axes = {name: encoding[name] for name in "xy" if isinstance(encoding.get(name), dict)}
    labels = {output.id for output in plot.dimensions if output.type == "text" or output.time_unit}
    is_ambiguous = sum(channel.get("field") not in labels for channel in axes.values()) > 1 or "resolve" in document
    for name, channel in axes.items():
        label, axis = channel.get("title"), channel.get("axis", {})
        is_generated = label == generated.get(name, {}).get("title") and label not in (
            plot.style.x_title,
            plot.style.y_title,
        )
        if not is_generated or not isinstance(axis, dict) or "title" in axis:
            continue
        is_stated = str(label).casefold() in heading or (bool(plot.folded_measures) and label == "Measure")
        if is_stated and (channel.get("field") in labels or not is_ambiguous):
            channel["axis"] = axis | {"title": None}


def _describe_order(plot: Plot) -> str | None:
    """Return a note if the marks are sorted by something that the chart does not show."""
    query = plot.resolved.effective
    order = next(iter(query.order_by), None)
    if order is None or order.key is None or order.key in (*query.dimensions, *query.measures):
        return None
    key = describe_expression(order.key, plot.resolved.table, query.dimensions)
    return f"In order of {key}, {'highest' if order.descending else 'lowest'} first"


def _unwrap_single_line(lines: list[str]) -> str | list[str]:
    return lines[0] if len(lines) == 1 else lines


def list_period_words(period: str) -> list[str]:
    """Return the words by which a title might name `period`, which is written as in AbsolutePeriod."""
    index, unit = periods.parse_period(period)
    start = periods.get_period_start(index, unit)
    month = periods.MONTH_NAMES[start.month - 1]
    return [str(start.year), *{"year": [], "quarter": [f"Q{index % 4 + 1}"]}.get(unit, [month, month[:3]])]
