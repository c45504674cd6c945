"""Word clouds.

Words fill lines in order of weight. Lines go above and below the first in turn, and words go right and left of the
first in their line, so the heaviest are in the middle. Each word has a box of its own, so none can overlap.
"""

import math
import re
from collections import Counter
from copy import replace
from itertools import accumulate, groupby

from chartchat.chart.patterns import colors, encodings, titles, wholes
from chartchat.chart.patterns.kinds.kind import MAX_CATEGORIES, Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.resolve import resolve_query

_MIN_FONT_SIZE, _MAX_FONT_SIZE = 13, 96
_MAX_WORD_EMS = 36
_MAX_WORDS = 200
_STOP_WORDS = (
    "a about after again all also am an and any are as at be because been before being but by can could did do does "
    "for from had has have he her here him his how i if in into is it its it's i'm i've just me more most my no nor "
    "not of off on once only or other our out over she should so some such than that the their them then there these "
    "they this those to too up us very was we were what when where which while who why will with would you your"
)
# In ems, for the bold default font. Any other character counts as one em.
_CHARACTER_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl.,'!|: ", 0.29), ("frt()-", 0.39), ("abcdeghknopqsuvxyz0123456789", 0.6),
        ("ABCDEFGHIJKLNOPQRSTUVXYZ", 0.74),
    )
    for character in characters
}  # fmt: skip
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")


def build_wordcloud(plot: Plot) -> Layout:
    word, value = plot.x, plot.value
    assert word is not None
    if word.type != "text" or len(plot.measures) > 1:
        raise InvalidRequestError(f"A word cloud needs text and one measure. Use a bar chart for {word.label}.")
    wholes.reject_negatives(plot)
    is_prose, limits = _holds_prose(plot, word), plot.resolved.effective.limits
    max_words = min(next((limit.top for limit in limits if limit.top), MAX_CATEGORIES), _MAX_WORDS)
    weights = _count_words(plot, word) if is_prose else {row[word.id]: row[value.id] for row in plot.rows}
    ranked = sorted(((text, n) for text, n in weights.items() if text and n), key=lambda item: (-item[1], item[0]))
    if is_prose:
        plot.notes.append("Very common words such as “the” are left out")
    if len(ranked) > max_words and not limits:
        plot.notes.append(f"Showing the top {max_words} of {len(ranked):,}")
    plot.replace_rows([{word.id: text, value.id: weight} for text, weight in ranked[:max_words]])
    (width, height), (x_id, y_id, size_id) = plot.size, _add_position_columns(plot, word)
    layer: Spec = {
        "mark": {"type": "text", "fontWeight": "bold", "limit": {"expr": f"{format_datum(size_id)} * {_MAX_WORD_EMS}"}},
        "encoding": {
            "x": {"field": x_id, "type": "quantitative", "axis": None, "scale": {"domain": [-width / 2, width / 2]}},
            "y": {"field": y_id, "type": "quantitative", "axis": None, "scale": {"domain": [-height / 2, height / 2]}},
            "size": {"field": size_id, "type": "quantitative", "scale": None},
            "text": {"field": word.id},
            "tooltip": [
                {"field": word.id, "title": word.label},
                encodings.encode_tooltip(encodings.encode_value(plot)),
            ],
        },
    }
    colors.apply_colors(plot, layer)
    if "color" not in layer["encoding"]:
        is_minor = {"field": plot.add_column("rank", range(len(plot.rows)), "integer"), "gte": 10}
        minor = {"test": is_minor, "value": plot.theme.secondary_text_color}
        layer["encoding"]["color"] = {"condition": minor, "value": colors.get_accent_color(plot)}
    layout = Layout({MAIN: layer}, {"width": width, "height": height})
    if value.expression == nodes.Aggregate("count"):
        layout.subject = f"most common {'words in' if is_prose else 'values of'} {titles.describe_field(plot, word)}"
    return layout


def _holds_prose(plot: Plot, word: OutputField) -> bool:
    """Return whether the values of `word` are sentences to split, and not names to keep whole."""
    if not isinstance(word.expression, nodes.ColumnRef):
        return False
    table = plot.resolved.table
    column = table.column(word.expression.id)
    word_count = max((len(str(value).split()) for value in column.values or plot.list_values(word)), default=0)
    is_mostly_unique = plot.value.expression == nodes.Aggregate("count") and column.distinct > table.row_count / 2
    return (is_mostly_unique and word_count > 1) or (column.kind == "text" and word_count > 6)


def _count_words(plot: Plot, word: OutputField) -> dict[str, float]:
    """Return the first measure summed for each word. A limit ranks the words, so it does not apply to the sentences."""
    if plot.value.additivity != "additive":
        raise InvalidRequestError("Words in sentences are sized by a count or a sum. Use one of those aggregates.")
    weights: Counter[str] = Counter()
    for sentence, weight in resolve_query(replace(plot.resolved.effective, limits=()), plot.dataset).run().rows:
        for text in _WORD.findall((sentence or "").lower().replace("’", "'")):
            weights[text] += weight or 0
    stop_words = set(_STOP_WORDS.split())
    return {text: weight for text, weight in weights.items() if len(text) > 1 and text not in stop_words}


def _add_position_columns(plot: Plot, word: OutputField) -> tuple[str, str, str]:
    """Add each word's x and y in pixels from the centre, and its font size."""
    (width, height), heaviest = plot.size, plot.get_extent(plot.value)[1]
    ems = [min(sum(_CHARACTER_WIDTHS.get(c, 1) for c in row[word.id]), _MAX_WORD_EMS) + 0.55 for row in plot.rows]
    weights = [(row[plot.value.id] / heaviest) ** 0.6 for row in plot.rows]
    widths = [em * weight for em, weight in zip(ems, weights, strict=True)]
    area = sum(box * weight for box, weight in zip(widths, weights, strict=True))
    scale = min(_MAX_FONT_SIZE, width / 2 / max(widths, default=1), math.sqrt(width * height / 2 / (area or 1)))
    sizes = [max(_MIN_FONT_SIZE, round(weight * scale)) for weight in weights]
    boxes = [em * size for em, size in zip(ems, sizes, strict=True)]
    middles = [end - box / 2 for end, box in zip(accumulate(boxes), boxes, strict=True)]
    # Later lines are shorter, which rounds the corners.
    numbers = [int(middle * (1 + 0.3 * (middle / sum(boxes)) ** 2) / (width * 0.88)) for middle in middles]
    lines = [list(indexes) for _, indexes in groupby(range(len(boxes)), numbers.__getitem__)]
    line_heights = [1.12 * sizes[line[0]] for line in lines]
    xs: dict[int, float] = {}
    for line in lines:
        xs |= dict(zip(line, _arrange_from_middle([boxes[index] for index in line]), strict=True))
    ys = {index: y for line, y in zip(lines, _arrange_from_middle(line_heights), strict=True) for index in line}
    return (
        plot.add_column("x", (round(xs[index], 1) for index in range(len(boxes)))),
        plot.add_column("y", (round(ys[index], 1) for index in range(len(boxes)))),
        plot.add_column("font_size", sizes, "integer"),
    )


def _arrange_from_middle(lengths: list[float]) -> list[float]:
    """Return the centre of each of `lengths`, placed on alternate sides of the first and centred on zero."""
    ends, centers = [0.0, 0.0], []
    for index, length in enumerate(lengths):
        side = index % 2
        centers.append((ends[side] + length / 2) * (-1 if side else 1))
        ends[side] += length
    return [center - (ends[0] - ends[1]) / 2 for center in centers]


WORDCLOUD = Kind(build_wordcloud, ("x",), required_channels=("x",), caps={}, folds_measures=False, max_listed_rows=None)
