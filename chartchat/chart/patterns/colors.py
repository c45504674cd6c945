"""Colours of marks: by series, by name, by sign, by meaning, and for a highlight."""

import re
from contextlib import suppress
from typing import Any

from chartchat.chart.colors import is_similar
from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError, format_suggestion
from chartchat.query import nodes, periods
from chartchat.query.fields import OutputField
from chartchat.query.nodes import Scalar

# CSS's own red, green and so on are too saturated for a slide.
NAMED_COLORS = {
    "red": "#d1342f", "orange": "#ef8a17", "yellow": "#e8c62e", "green": "#2e9e5b", "teal": "#14939c",
    "blue": "#2673c4", "purple": "#8e44ad", "pink": "#e573a6", "brown": "#8c5a3c", "grey": "#8c98a4", "gray": "#8c98a4",
}  # fmt: skip
SIGNS, EXTREMES = ("positive", "negative"), ("max", "min")
_NEGATION = re.compile(r"\b(not|never|non)\b")
_BAD_WORD = re.compile(
    r"\b(no|false|bad|poor|fail\w*|error|lost|loss\w*|late|overdue|delayed|cancel\w*|rejected|denied|declined|blocked"
    r"|churn\w*|critical|severe|down|decrease\w*|negative|worse|worst|missed|behind|risk|red|detractor\w*|inactive"
    r"|dis(agree|satisf|approv|like)\w*|un(happy|likely|satisf|favo|paid|resolved|healthy|successful)\w*)\b"
)
_GOOD_WORD = re.compile(
    r"\b(yes|true|good|great|excellent|pass\w*|success\w*|ok|won|win\w*|gain\w*|profit\w*|on.(time|track)|approve\w*"
    r"|accepted|complete\w*|done|resolved|delivered|paid|active|healthy|up|increase\w*|positive|better|best|ahead"
    r"|green|promoter\w*|agree|satisfied|happy|likely|favo\w*)\b"
)
_NO_MEANING = "None of these values reads as good or bad. Name their colours instead."


def resolve_color(name: str) -> str:
    """Return the CSS colour for `name`, which is a colour name or a hex code."""
    key = re.sub(r"\s", "", name.lower())
    if key in NAMED_COLORS or re.fullmatch(r"#([0-9a-f]{3}|[0-9a-f]{6})", key):
        return NAMED_COLORS.get(key, key)
    from PIL.ImageColor import colormap

    if key not in colormap:
        suggestion = format_suggestion(key, [*NAMED_COLORS, *colormap])
        raise InvalidRequestError(f"{name!r} is not a colour name or a #hex code. {suggestion}")
    return key


def get_accent_color(plot: Plot) -> str:
    return resolve_color(plot.style.mark_color) if plot.style.mark_color else plot.theme.palette[0]


def get_sentiment(value: object) -> int:
    """Return 1 for a label that reads as good, -1 for one that reads as bad, and 0 otherwise."""
    text = str(value).lower()
    is_bad, is_good = bool(_BAD_WORD.search(text)), bool(_GOOD_WORD.search(text))
    return 0 if not (is_bad or is_good) else -1 if is_bad != bool(_NEGATION.search(text)) else 1


def build_contrast_color(background: str) -> Spec:
    """Return white or near-black, whichever contrasts more with the colour expression `background`."""
    return {"expr": f"contrast('white', {background}) >= contrast('#111111', {background}) ? 'white' : '#111111'"}


def apply_colors(plot: Plot, layer: Spec, series: OutputField | None = None) -> None:
    """Colour the marks of `layer`. `series` replaces the plot's colour field, as the slices of a pie do."""
    style, encoding, series = plot.style, layer["encoding"], series or plot.color
    highlight = build_highlight_test(plot)
    if series and series.role == "measure":
        encoding["color"] = encodings.encode_measure(plot, series, "legend")
    elif series:
        encoding["color"] = _encode_series(plot, series)
    elif conditions := _build_color_conditions(plot, highlight):
        is_muted = highlight or style.color_by_meaning
        encoding["color"] = {"condition": conditions, "value": plot.theme.muted if is_muted else get_accent_color(plot)}
        return
    elif style.mark_color:
        layer["mark"]["color"] = get_accent_color(plot)
    if highlight:
        encoding["opacity"] = {"condition": {"test": highlight, "value": 1}, "value": 0.25}


def offset_legend(layer: Spec) -> None:
    """Move the legend of `layer`, if it has one, clear of labels that extend past the right edge."""
    color = layer["encoding"].get("color", {})
    if "field" in color and (legend := color.get("legend", {})) is not None:
        color["legend"] = legend | {"offset": 60}


def find_values(plot: Plot, output: OutputField, name: Scalar) -> list[Any]:
    """Return the values of `output` that `name` refers to. A period refers to every period that overlaps it."""
    name = next((new for old, new in plot.style.renames if old.casefold() == str(name).casefold()), name)
    values, key = plot.list_values(output), str(name).casefold().removesuffix(".0")
    matches = [value for value in values if key in (str(value).casefold(), output.format_value(value).casefold())]
    if output.time_part and not matches:
        with suppress(ValueError):
            key = periods.format_time_part(int(key), output.time_part).casefold()
        return [value for value in values if output.format_value(value).casefold()[:3] == key[:3] and key.isalpha()]
    if (unit := output.time_unit) and not matches:
        with suppress(InvalidRequestError):
            span = periods.get_period_range(nodes.AbsolutePeriod(key, key))
            indexes = range(span.get_first_index(unit), span.get_last_index(unit) + 1)
            return [value for value in values if value is not None and periods.get_period_index(value, unit) in indexes]
    return matches


def locate_value(plot: Plot, name: Scalar) -> tuple[OutputField, list[Any]] | None:
    """Return the first dimension with values that `name` refers to, and those values."""
    dimensions = sorted(plot.dimensions, key=lambda output: output.type != "text")
    return next(((output, values) for output in dimensions if (values := find_values(plot, output, name))), None)


def select_rows(plot: Plot, name: Scalar) -> list[Row]:
    """Return the rows that `name` refers to: a value of a dimension, or "max" or "min" in each panel."""
    if located := locate_value(plot, name):
        return [row for row in plot.rows if row[located[0].id] in located[1]]
    if name not in EXTREMES:
        labels = [output.format_value(value) for output in plot.dimensions for value in plot.list_values(output)]
        message = f"Nothing on this chart is labelled {name!r}. {format_suggestion(str(name), labels[:1000])}"
        plot.unmatched_values[name] = message.strip()
        return []
    value_id, selected = plot.value.id, []
    is_whole_bar = plot.kind == "bar" and plot.x and plot.value.additivity == "additive" and not plot.folded_measures
    for panel in plot.group_rows(plot.facet).values():
        marks: dict[Any, list[Row]] = {}
        for index, row in enumerate(row for row in panel if row[value_id] is not None):
            marks.setdefault(row[plot.x.id] if is_whole_bar and plot.x else index, []).append(row)
        totals = [sum(row[value_id] for row in rows) for rows in marks.values()]
        extreme = (max if name == "max" else min)(totals, default=None)
        selected += [
            row for rows, total in zip(marks.values(), totals, strict=True) if total == extreme for row in rows
        ]
    return selected


def build_highlight_test(plot: Plot) -> Any:
    """Return the Vega-Lite predicate for the highlighted marks, or None if there are none."""
    tests = [test for name in plot.style.highlight if (test := _build_value_test(plot, name))]
    return {"or": tests} if len(tests) > 1 else next(iter(tests), None)


def build_color_scale(plot: Plot, output: OutputField, palette: list[str] | None = None) -> Spec:
    """Return a colour for each value of `output`: its named or meaningful one, or else the next of the palette."""
    style, theme, values = plot.style, plot.theme, plot.list_values(output)
    chosen = {value: color for value in values if (color := _get_meaning_color(plot, value))}
    if style.color_by_meaning and not chosen and not palette:
        raise InvalidRequestError(_NO_MEANING)
    highlights = [(name, style.mark_color) for name in style.highlight if style.mark_color]
    for name, color in (*highlights, *style.colors):
        chosen |= dict.fromkeys(find_values(plot, output, name), resolve_color(color))
    chosen = dict.fromkeys(_list_muted_values(plot, output), theme.muted) | chosen
    if palette is None and style.color_by_meaning:
        palette = [theme.palette[(7, 1, 4)[index % 3]] for index in range(len(values))]
    if palette is None and style.colors and style.mark_color and not style.highlight:
        palette = [resolve_color(style.mark_color)] * len(values)
    if palette is None:
        distinct = [color for color in theme.palette if not any(is_similar(color, used) for used in chosen.values())]
        unused = iter(distinct * len(values))
        palette = [chosen.get(value) or next(unused, theme.muted) for value in values]
    colors = [chosen.get(value, color) for value, color in zip(values, palette, strict=True)]
    if encodings.is_date(output):
        return {"range": colors}
    return {"domain": values, "range": colors}


def _list_muted_values(plot: Plot, output: OutputField) -> list[Any]:
    others = [limit.other_label for limit in plot.resolved.effective.limits if limit.dimension == output.expression]
    return [value for value in plot.list_values(output) if value is None or value in others]


def _encode_series(plot: Plot, series: OutputField) -> Spec:
    style, channel = plot.style, encodings.encode_discrete(plot, series, "legend")
    for name, _ in style.colors:
        if name in SIGNS and not locate_value(plot, name):
            plot.unmatched_values[name] = "The colours already tell the series apart, so they cannot show the sign."
        else:
            select_rows(plot, name)
    is_named = style.colors or style.color_by_meaning or (style.highlight and style.mark_color)
    count = plot.count_values(series)
    if is_named or (_list_muted_values(plot, series) and count <= len(plot.theme.palette) + 1):
        channel["scale"] = build_color_scale(plot, series)
        if "domain" in channel["scale"]:
            channel.pop("sort", None)
    elif count > len(plot.theme.palette):
        channel["scale"] = {"scheme": "tableau20"}
    if plot.folded_measures:
        channel["legend"] = {"title": None}
    if series == plot.x and plot.kind not in ("pie", "donut", "line", "area", "scatter", "bubble"):
        channel["legend"] = None  # the axis names them
    return channel


def _build_color_conditions(plot: Plot, highlight: Any) -> list[Spec]:
    """Return the conditions for a chart with no series. The first that holds applies."""
    style, sign_colors = plot.style, _get_sign_colors(plot)
    tests = [(_build_value_test(plot, name), color) for name, color in style.colors if name not in sign_colors]
    conditions: list[Spec] = [{"test": test, "value": resolve_color(color)} for test, color in tests if test]
    conditions += [{"test": highlight, "value": get_accent_color(plot)}] if highlight else []
    for sign, color in sign_colors.items():
        conditions.append({"test": {"field": plot.value.id, "gte" if sign == "positive" else "lt": 0}, "value": color})
    if style.color_by_meaning and not sign_colors:
        meanings = {value: _get_meaning_color(plot, value) for value in (plot.list_values(plot.x) if plot.x else ())}
        if not any(meanings.values()):
            raise InvalidRequestError(_NO_MEANING)
        conditions += [{"test": _build_value_test(plot, name), "value": hue} for name, hue in meanings.items() if hue]
    return conditions


def _get_sign_colors(plot: Plot) -> dict[str, str]:
    style, theme = plot.style, plot.theme
    named = {
        name: resolve_color(color) for name, color in style.colors if name in SIGNS and not locate_value(plot, name)
    }
    labels = (value for output in plot.dimensions for value in plot.list_values(output))
    is_change = any(
        isinstance(node, nodes.Window) and node.function in ("growth", "difference")
        for node in nodes.walk_nodes(plot.value.expression)
    )
    if style.color_by_meaning and (plot.has_negatives or is_change) and not any(map(get_sentiment, labels)):
        return dict(zip(SIGNS, get_polarity_colors(plot), strict=True)) | named
    if plot.definition.encoding.stack == "diverging":
        return {"positive": get_accent_color(plot), "negative": theme.bad} | named
    return named


def get_polarity_colors(plot: Plot) -> tuple[str, str]:
    """Return the colours of a rise and of a fall in the first measure. A rise in a cost is bad."""
    columns = map(plot.resolved.table.column, nodes.get_column_ids(plot.value.expression)[:1])
    is_inverted = any(column.semantics.polarity == "lower_is_better" for column in columns)
    return (plot.theme.bad, plot.theme.good) if is_inverted else (plot.theme.good, plot.theme.bad)


def _get_meaning_color(plot: Plot, value: object) -> str | None:
    return {1: plot.theme.good, -1: plot.theme.bad}.get(get_sentiment(value)) if plot.style.color_by_meaning else None


def _build_value_test(plot: Plot, name: Scalar) -> Spec | None:
    located = locate_value(plot, name)
    if located and not encodings.is_date(located[0]) and None not in located[1]:
        return {"field": located[0].id, "oneOf": located[1]}
    selected = set(map(id, select_rows(plot, name)))
    if not selected:
        return None
    flags = (id(row) in selected for row in plot.rows)
    return {"field": plot.add_column(f"selected_{len(plot.column_types)}", flags, "boolean"), "equal": True}
