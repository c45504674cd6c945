"""Answers on a scale, as shares on either side of the neutral point.

The query counts rows by the answer columns. Several of them are questions, each with a bar; otherwise x is the bars.
"""

from collections import Counter, defaultdict
from typing import Any

from chartchat.chart.patterns import colors, encodings, formats, titles, value_labels, wholes
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row, make_label_field
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query.fields import OutputField

_MAX_ANSWERS = 11
_MIN_LABELED_SHARE = 6
_NEGATIVE_COLORS = ("#f6d3a8", "#eeb070", "#e08a3c", "#c9601a", "#96400a")
_POSITIVE_COLORS = ("#c3ddf1", "#8dbde3", "#529bd2", "#1f6fb2", "#124a7d")
_SHADE_INDEXES = {0: (), 1: (3,), 2: (1, 3), 3: (0, 2, 4), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4)}
_WHOLE_PERCENTS = formats.NumberFormat(".0f", is_exact=True, suffix="%")


def build_likert(plot: Plot) -> Layout:
    group, questions = _split_dimensions(plot)
    wholes.require_sum(plot, group)
    wholes.reject_negatives(plot)
    answers = _list_answers(plot, questions)
    is_named = len(questions) == 1 and questions[0].label.lower().rstrip("s") not in ("answer", "response")
    subject = f"{titles.describe_field(plot, questions[0])}: share of answers" if is_named else "share of answers"
    subject = titles.append_dimensions(plot, subject, group)
    if any(None in plot.list_values(question) for question in questions):
        plot.notes.append("Blank answers are left out")
    bar, answer = _tabulate_shares(plot, group, questions, answers)
    color = {"field": answer.id, "type": "nominal", "title": "Answer", "legend": {"title": None}}
    color["scale"] = colors.build_color_scale(plot, answer, _choose_palette(plot, len(answers)))
    for name, _ in plot.style.colors:
        colors.select_rows(plot, name)
    axis = {"labelExpr": "abs(datum.value) + '%'", "title": plot.style.y_title}
    encoding: Spec = {"x": {"field": "_start", "type": "quantitative", "axis": axis}, "x2": {"field": "_end"}}
    if bar:
        encoding["y"] = encodings.encode_bands(plot, bar, is_vertical=True)
        encoding["y"] |= {"axis": {"title": None}} if group is None else {}
    share = {"field": "share", "type": "quantitative", "title": "Share (%)", "format": ".1f"}
    tooltip = [*(encodings.encode_tooltip(channel) for channel in (encoding.get("y"), color) if channel), share]
    mark = {"type": "bar"} | ({} if bar else {"size": 44})
    layer = {"mark": mark, "encoding": encoding | {"color": color, "tooltip": tooltip}}
    bar_count = plot.count_values(bar)
    layout = Layout(
        {MAIN: layer}, {"height": max(encodings.compute_axis_length(bar_count, 20), min(400, bar_count * 56))}
    )
    if plot.style.labels is not False and bar_count <= encodings.MAX_LABELED_BANDS:
        layout.layers["labels"] = _build_labels(plot, layer, answer)
    layout.subject = subject
    return layout


def _split_dimensions(plot: Plot) -> tuple[OutputField | None, list[OutputField]]:
    """Return the dimension that has a bar for each value, if any, and the dimensions that hold answers."""
    dimensions = [output for output in plot.resolved.fields if output.role == "dimension"]
    dimensions = [next((other for other in plot.dimensions if other.id == output.id), output) for output in dimensions]
    if not dimensions:
        raise InvalidRequestError("A likert chart needs the column that holds the answers.")
    named = dict(zip(plot.definition.query.dimensions, dimensions, strict=False))
    group = named.get(plot.definition.encoding.x) if len(dimensions) > 1 else None  # type: ignore[arg-type]
    if group is None and len(dimensions) == 2:
        first, second = (set(plot.list_values(output)) - {None} for output in dimensions)
        answer = named.get(plot.definition.encoding.color) or max(reversed(dimensions), key=lambda o: bool(o.order))  # type: ignore[arg-type]
        group = None if first & second else next(output for output in dimensions if output != answer)
    questions = [output for output in dimensions if output != group]
    if group and len(questions) > 1:
        raise InvalidRequestError("A likert chart has a bar for each x or for each question, not both. Remove one.")
    return group, questions


def _list_answers(plot: Plot, questions: list[OutputField]) -> list[Any]:
    """Return the answers, from the most negative to the most positive."""
    values = {question: [value for value in plot.list_values(question) if value is not None] for question in questions}
    longest = max(questions, key=lambda question: len(question.order or values[question]))
    answers: list[Any] = list(longest.order) if longest.type == "text" and longest.order else sorted(values[longest])
    is_unordered_text = longest.type == "text" and not longest.order
    if longest.type == "integer":
        answers = sorted({value for question in questions if question.type == "integer" for value in values[question]})
    elif is_unordered_text:
        answers.sort(key=colors.get_sentiment)
    elif answers and colors.get_sentiment(answers[0]) > 0 > colors.get_sentiment(answers[-1]):
        answers.reverse()
    is_ambiguous = is_unordered_text and len(set(map(colors.get_sentiment, answers))) < len(answers)
    if is_ambiguous or len(answers) > _MAX_ANSWERS or encodings.is_date(longest):
        raise InvalidRequestError(f"{longest.label} does not hold answers on a short scale. Use a 100% bar chart.")
    for question in questions:
        if question.type != longest.type or set(values[question]) - set(answers):
            raise InvalidRequestError(f"{question.label} and {longest.label} use different scales. Chart them apart.")
    return answers


def _tabulate_shares(
    plot: Plot, group: OutputField | None, questions: list[OutputField], answers: list[Any]
) -> tuple[OutputField | None, OutputField]:
    """Replace the rows with one for each segment. Return the fields of the bars, if there are several, and answers."""
    bar = group or (
        make_label_field("question", "Question", [q.label for q in questions]) if len(questions) > 1 else None
    )
    answer = make_label_field("answer" if not group or group.id != "answer" else "response", "Answer")
    counts: dict[Any, Counter[Any]] = defaultdict(Counter)
    for row, question in ((row, question) for question in questions for row in plot.rows):
        if row[question.id] is not None:
            counts[row[group.id] if group else question.label][row[question.id]] += row[plot.value.id] or 0
    bar_order = plot.list_values(group) if group else list(counts)
    rows: list[Row] = []
    starts, middle = {}, (len(answers) - 1) / 2
    for key, tally in counts.items():
        shares = [100 * tally[value] / (tally.total() or 1) for value in answers]
        start = starts[key] = -sum(share * (0.5 if i == middle else i < middle) for i, share in enumerate(shares))
        for value, share in zip(answers, shares, strict=True):
            segment = {answer.id: str(value), "share": share, "_start": start, "_end": start + share}
            rows += [({bar.id: key} if bar else {}) | segment] if share else []
            start += share
    types = ({bar.id: bar.type} if bar else {}) | {answer.id: answer.type}
    plot.replace_rows(rows, types | dict.fromkeys(("share", "_start", "_end"), "number"))
    plot.x, plot.color, plot.facet, plot.detail = bar, answer, None, None
    plot.set_order(answer, map(str, answers))
    order = next(iter(plot.resolved.effective.order_by), None)
    if bar and (order.key != bar.expression if order else not bar.is_ordered):  # by value, the most positive is first
        bar_order = sorted(counts, key=starts.__getitem__, reverse=order is None or order.descending)
    if bar:
        plot.set_order(bar, (key for key in bar_order if key in counts))
    return bar, answer


def _build_labels(plot: Plot, layer: Spec, answer: OutputField) -> Spec:
    mark = {"color": colors.build_contrast_color(f"scale('color', {format_datum(answer.id)})"), "fontSize": 11}
    labels = value_labels.build_label_layer(
        plot,
        layer,
        mark,
        field_id="share",
        number_format=_WHOLE_PERCENTS,
        is_shown=lambda row: row["share"] >= _MIN_LABELED_SHARE,
    )
    middle = plot.add_column("middle", ((row["_start"] + row["_end"]) / 2 for row in plot.rows))
    labels["encoding"]["x"] = {"field": middle, "type": "quantitative"}
    return labels


def _choose_palette(plot: Plot, answer_count: int) -> list[str]:
    indexes, neutral = _SHADE_INDEXES[answer_count // 2], [plot.theme.muted] * (answer_count % 2)
    return [*(_NEGATIVE_COLORS[i] for i in reversed(indexes)), *neutral, *(_POSITIVE_COLORS[i] for i in indexes)]


LIKERT = Kind(build_likert, channels=None, caps={}, folds_measures=False, max_listed_rows=None)
