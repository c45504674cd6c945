"""Rules for the kind of chart and its style. An EDIT is a tuple of edits, none of which changes a number.

The keywords are in lexicon/style.toml. Clauses with free text, such as a title, are read by the package `finishing`.
"""

import json
from typing import Any

from chartchat.chart.definition import ChartKind, Edit, Encoding, SetEncoding, SetStyle, Style
from chartchat.parser.compose import rule
from chartchat.parser.lexicon import is_function_word, is_in_class
from chartchat.parser.phrases import Bound, ParseContext, Phrase, Quantity, Ranking
from chartchat.query.nodes import AbsolutePeriod, InPeriod, InSet, Predicate

type Edits = tuple[Edit, ...]

_DEFAULT_SIZE = 640, 400
_PIXEL_RANGE = range(100, 4001)


def make_style_edit(fields: dict[str, Any]) -> SetStyle:
    return SetStyle(Style(**fields))


@rule("EDIT", "KIND", "as|into|to KIND", weight=0.6)
def set_kind(kind: ChartKind) -> Edits:
    return (SetEncoding(Encoding(kind=kind)),)


@rule("EDIT", "ENCODING_SETTING", "negation:not|exclude ENCODING_SETTING", weight=0.5)
def set_encoding(encoding_setting: str, negation: str = "") -> Edits:
    name, _, value = encoding_setting.partition(" ")
    if negation:
        return (SetEncoding(Encoding(stack="grouped") if name == "stack" else Encoding(horizontal=value == "false")),)
    return (SetEncoding(Encoding(**{name: json.loads(value)})),)


@rule("EDIT", "STYLE_SETTING", "negation:not|exclude STYLE_SETTING", weight=0.5)
def set_style(style_setting: str, negation: str = "") -> Edits:
    name, _, value = style_setting.partition(" ")
    if negation and name == "labels":
        return (SetStyle(Style(labels=False)),)
    return (
        SetStyle(cleared=(name,)) if negation or value == "false" else SetStyle(Style(**{name: json.loads(value)})),
    )


@rule("EDIT", "flip", weight=0.5)
def flip_axes() -> Edits:
    return (FLIP,)


# Stands for the opposite orientation, which completion works out from the chart.
FLIP = SetEncoding(cleared=("horizontal", "x"))


@rule("EDIT", "facet", weight=-0.2)
def request_facets() -> Edits:
    return (FACET,)


# Stands for moving the last dimension to the facet channel.
FACET = SetEncoding(cleared=("facet",))


@rule("EDIT", "make|bit|little|chart RESIZE", "RESIZE chart|please", weight=0.3)
def resize_chart(context: ParseContext, resize: str) -> Edits | None:
    if context.current is None:
        return None
    sizes = zip(("width", "height"), _DEFAULT_SIZE, map(float, resize.split()), strict=True)
    style = context.current.style
    return (
        make_style_edit(
            {name: round((getattr(style, name) or size) * factor) for name, size, factor in sizes if factor != 1}
        ),
    )


@rule(
    "EDIT",
    "NUMBER pixel EXTENT",
    "EXTENT to|of? NUMBER pixel",
    "make NUMBER EXTENT",
    "set EXTENT to? NUMBER",
    weight=1.5,
)
def set_extent(number: Quantity, extent: str) -> Edits | None:
    return (make_style_edit({extent: int(number.value)}),) if int(number.value) in _PIXEL_RANGE else None


@rule("EDIT", "COLOR", "mark_noun|series in? COLOR", "COLOR mark_noun", weight=0.3)
def set_mark_color(context: ParseContext, children: tuple[Phrase, ...], color: str) -> Edits | None:
    following = context.get_word(children[-1].end)
    is_attribute = (
        len(children) == 1
        and following.isalpha()
        and not is_function_word(following)
        and not is_in_class(following, "filler")
    )
    return None if is_attribute else (SetStyle(Style(mark_color=color)),)  # "red wines" is a condition


@rule(
    "EDIT",
    "rest_gray",
    "absolute|raw|actual number|value|count",
    "NUMBER chart|graph|plot|panel|line|attr|attribute|column|variable",
    weight=1.0,
)
def accept_layout_remark() -> Edits:
    """A highlight grays the other marks by itself, and the number of lines or panels follows from the data."""
    return ()


@rule("TARGET", "CONDITION", "RANKING", "peak")
def read_marks(condition: Predicate | None = None, ranking: Ranking | None = None) -> tuple[object, ...] | None:
    """Return the labels of the marks that a condition names, or "max" or "min"."""
    match condition:
        case InSet(_, values):
            return values
        case InPeriod(_, AbsolutePeriod(first, last)) if first == last:
            return (first,)
        case None if ranking is None or (ranking.count or 1) == 1:
            return ("min" if ranking and ranking.direction in ("min", "worst") else "max",)
    return None


@rule(
    "EDIT",
    "highlight TARGET mark_noun|one?",
    "highlight TARGET mark_noun? in|with? COLOR",
    "make TARGET highlight",
    weight=2.0,
)
def highlight_marks(target: tuple[str, ...], color: str | None = None) -> Edits:
    return (SetStyle(Style(highlight=target, mark_color=color)),)


@rule("COLORING", "TARGET mark_noun? in|as|to? COLOR", "COLOR for TARGET", weight=0.5)
def color_marks(target: tuple[str, ...], color: str) -> tuple[tuple[str, str], ...]:
    return tuple((str(label), color) for label in target)


@rule("COLORING", "BOUND values|mark_noun|ones? in? COLOR", "COLOR for|if|when BOUND values?", weight=1.0)
def color_by_sign(bound: Bound, color: str) -> tuple[tuple[str, str], ...] | None:
    return (("positive" if bound.operator[0] == ">" else "negative", color),) if bound.quantity.value == 0 else None


@rule("COLORING", "first:COLORING ,|and? second:COLORING", weight=0.5)
def join_colorings(
    first: tuple[tuple[str, str], ...], second: tuple[tuple[str, str], ...]
) -> tuple[tuple[str, str], ...]:
    return first + second


@rule("EDIT", "make|series|paint|turn? mark_noun? COLORING", weight=0.8)
def set_colors(coloring: tuple[tuple[str, str], ...]) -> Edits:
    labels, colors = zip(*coloring, strict=True)
    if len(set(colors)) == 1 and labels[0] not in ("positive", "negative"):
        return highlight_marks(labels, colors[0])
    return (SetStyle(Style(colors=coloring)),)
