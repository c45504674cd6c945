"""Readers of settings: the legend, gridlines, axis ranges, label angles, text, lines and the chart's shape."""

import re

from chartchat.chart import theme
from chartchat.chart.definition import SetStyle
from chartchat.parser.finishing.clause import NUMBER, REMOVAL, Clause, Edits, parse_number, set_style, unquote_text
from chartchat.query.nodes import InSet

_BASE_FONT_SIZE, _BASE_LINE_WIDTH = 12, 2.5
_INCREASE = (
    r"bigger|larger|large|big|increase|enlarge|bump|boost|raise|grow|scale up|crank|"
    r"hard to read|(?:barely|can.?t|cannot) read"
)
_DECREASE = r"smaller|decrease|reduce|shrink|lower|down|small"
_FONT_NAMES = (
    r"arial|helvetica(?: neue)?|georgia|times(?: new roman)?|calibri|cambria|verdana|tahoma|courier(?: new)?|"
    r"roboto|lato|"
    r"open sans|inter|garamond|segoe(?: ui)?|montserrat|trebuchet(?: ms)?|comic sans(?: ms)?|futura|aptos|palatino"
)
_GENERIC_FONTS = {"sans-serif": "sans[- ]?serif", "serif": "serif", "monospace": "monospaced?"}
_LABELS = r"(?:(?:x|bottom|horizontal)[- ]?)?(?:axis|labels?|ticks?|names?|dates?|text)|along|bottom|underneath"


def read_legend(clause: Clause) -> Edits:
    if not clause.take_words(r"legend|(?:colou?r )?key"):
        return None
    position = clause.take_choice({
        "top": r"top|above(?: it)?", "bottom": r"bottom|below(?: it)?|under(?:neath)?(?: it)?|beneath",
        "left": r"left(?:[- ]hand)?", "right": r"right(?:[- ]hand)?",
    })  # fmt: skip
    is_removed, is_restored = clause.take_words(REMOVAL), clause.has_words("add|show|back|include|with|want|need")
    clause.take_words(r"across|down|bars|lines|plot area|altogether|completely|belongs?|relocate|bring|back")
    if is_removed and not position:
        return set_style(legend="none")
    return set_style(legend=position or "right") if position or is_restored else None


def read_gridlines(clause: Clause) -> Edits:
    if not clause.take_words(r"(?:background )?grid(?:[- ]?lines?)?|(?:background|guide) lines"):
        return None
    is_removed = clause.take_words(REMOVAL)
    sides = [
        side
        for side, pattern in (
            ("horizontal", r"horizontal(?:ly)?|y(?:[- ]axis)?"),
            ("vertical", r"vertical(?:ly)?|x(?:[- ]axis)?"),
        )
        if clause.take_words(pattern)
    ]
    is_only = clause.has_words("only|just")
    is_full = clause.take_words(r"full|both|directions?|ways|axes|too|as well|also")
    clause.take_words(
        r"ones?|back|bring|enable|light|faint|subtle|behind|bars|clean(?:er)?|completely|altogether|busy|want"
    )
    if is_removed:
        kept = {"horizontal": "vertical", "vertical": "horizontal"}[sides[0]] if len(sides) == 1 else "none"
        shown = clause.style.gridlines or "horizontal"
        return set_style(gridlines=kept if shown in ("both", kept) else "none")
    is_added = sides == ["vertical"] and not is_only and clause.style.gridlines != "none"
    return set_style(gridlines="both" if len(sides) != 1 or is_added or (is_full and not is_only) else sides[0])


def read_axis_range(clause: Clause) -> Edits:
    axis = clause.take_words(
        r"(?:(x|y|horizontal|vertical|value|left)[- ]?)?(?:axis|scale|range)|(x|y)(?=[- ]?(?:min|max|from|\d))|"
        r"(x|y)(?=min|max)"
    )
    if axis is None or not clause.has_words(NUMBER):
        return None
    prefix = "x" if (axis[1] or axis[2] or axis[3] or "").lower() in ("x", "horizontal") else "y"
    if prefix == "x" and clause.current and clause.current.encoding.horizontal:
        prefix = "y"
    ends: dict[str, float] = {}
    bounds = (
        (
            "max",
            r"max(?:imum|es)?|cap(?:ped)?|end(?:s|ing)?|stops?|top(?:s| out)?|upper|ceiling|extend|up to|limit|stretch",
        ),
        ("min", r"min(?:imum)?|start(?:s|ing)?|begins?|bottom|lower|floor"),
    )
    pair = clause.take_words(rf"({NUMBER})\s*(?:to|-|–|and|through|up to)\s*({NUMBER})")
    if pair:
        ends = {"min": parse_number(pair[1]), "max": parse_number(pair[2])}
        if (scale := parse_number(f"1{re.sub(r'[^a-zA-Z]', '', pair[2])}")) > 1 and ends["min"] * scale < ends["max"]:
            ends["min"] *= scale  # "10 to 60k"
    for name, pattern in bounds:
        if match := clause.take_words(rf"(?:{pattern})\b[^\d$€£]*?({NUMBER})"):
            ends[name] = parse_number(match[1])
        clause.take_words(pattern)
    if not ends and len(numbers := clause.take_numbers()) == 1:
        ends = {"min" if clause.has_words("from") or not numbers[0] else "max": numbers[0]}
    clause.take_words(
        r"run(?:s|ning)?|between|fix(?:ed)?|lock|zoom|span|limits?|out|bounds?|force|pin|range|instead of zero"
    )
    return set_style(**{f"{prefix}_{name}": value for name, value in ends.items()}) if ends else None


def read_label_angle(clause: Clause) -> Edits:
    has_subject = clause.has_words(r"labels?|ticks?|names|dates|text|axis")
    angle = clause.take_choice({
        0: (
            r"horizontal(?:ly)?|flat|straight(?:en)?|level|un-?(?:rotate|tilt)|(?:do ?n['’]?t|no|not|stop) (?:rotat|"
            r"tilt|slant|angl)\w*"
        ),
        -90: r"vertical(?:ly)?|sideways|upright|on (?:their|its) side",
        -45: r"rotat\w+|tilt\w*|slant\w*|angle[sd]?|diagonal(?:ly)?",
    })  # fmt: skip
    degrees = clause.take_words(r"(-?\d+)\s*(?:°|deg(?:rees?)?)") or (
        clause.take_words(r"(-?\d+)") if angle is not None else None
    )
    if (
        not has_subject
        or (angle is None and not degrees)
        or (angle in (0, -90) and not clause.has_words("labels|ticks|names|dates|text"))
    ):
        return None
    if match := re.search(r"(\w+)\s+(?:labels?|names)", clause.text, re.IGNORECASE):
        is_subject = clause.find_value(match[1], "COLUMN") or clause.find_value(match[1], "UNIT")
        clause.take_words(re.escape(match[1]) if is_subject else "labels")
    clause.take_words(rf"{_LABELS}|x|overlap\w*|cramped|crowded|stand|lie")
    return set_style(label_angle=-abs(int(degrees[1])) if degrees else angle)


def read_font(clause: Clause) -> Edits:
    family = clause.take_choice(_GENERIC_FONTS)
    if named := clause.take_words(_FONT_NAMES):
        if isinstance(clause.find_value(named[0], "CONDITION"), InSet):  # Georgia may be a value of the table
            named = named if clause.has_words("fonts?|typeface") else None
        family = named and named[0].title().replace(" Ms", " MS").replace(" Ui", " UI")
    elif match := re.search(
        r"\b(?:font|typeface)(?: family)?\s*(?:to|:|=|should be)\s*([A-Z\"“'‘][\w\"”'’ ]{2,40})[\s.]*$", clause.text
    ):
        family, clause.text = unquote_text(match[1]), clause.text[: match.start()]
    if family and family.lower() in ("times", "inter") and not clause.has_words("fonts?|typeface|use"):
        return None
    clause.take_words(
        r"fonts?|typeface|family|text|labels|throughout|everywhere|brand|corporate|company|house|match|deck|swap|render"
    )
    return set_style(font=family) if family else None


def read_text_size(clause: Clause) -> Edits:
    subject = clause.take_words(r"fonts?|text|labels?|words|lettering|type|numbers|title|writing")
    complaint = clause.take_choice({1.3: "(?:too|so) (?:small|tiny)", 0.8: "(?:too|so) (?:big|large)"})
    direction = clause.take_choice({1.3: _INCREASE, 0.8: _DECREASE})
    factor = complaint or direction
    percent = clause.take_words(r"(\d+)\s?%")
    points = clause.take_words(r"(\d+)\s?(?:pt|px|points?|pixels?)|(?<=size )(?:to )?(\d+)")
    if subject is None or not (factor or points):
        return None
    clause.take_words(r"sizes?|axis|notch|tad|lot|projector|room|back|across|board|tick|way|screen|presentation|tiny")
    if factor and percent:
        factor = 1 + int(percent[1]) / (100 if factor > 1 else -100)
    field = "title_scale" if subject[0].lower() == "title" else "text_scale"
    if points:
        return set_style(
            **{field: round(int(points[1] or points[2]) / (20 if field == "title_scale" else _BASE_FONT_SIZE), 2)}
        )
    return set_style(**{field: round((getattr(clause.style, field) or 1) * (factor or 1), 2)})


def read_line_width(clause: Clause) -> Edits:
    factor = clause.take_choice({
        1.7: r"thick(?:er|en)?|heavier|bolder|fatter|(?:too|so) (?:thin|faint)|beef|increase",
        0.55: r"thin(?:ner)?|lighter|finer|slim(?:mer)?|(?:too|so) (?:thick|heavy)|reduce|decrease|hairline",
    })  # fmt: skip
    has_measure = clause.take_words(r"width|thickness|weight|wide")
    width = clause.take_words(r"(\d+(?:\.\d+)?)\s?(?:px|pt|pixels?|points?)") or (
        clause.take_words(r"(\d+(?:\.\d+)?)") if has_measure else None
    )
    if not clause.take_words(r"lines?|strokes?") or not (factor or width):
        return None
    clause.take_words(r"down|out|lot|tad|three|stands?")
    return set_style(
        line_width=float(width[1]) if width else round((clause.style.line_width or _BASE_LINE_WIDTH) * (factor or 1), 1)
    )


def read_line_shape(clause: Clause) -> Edits:
    shape = clause.take_choice(
        {"smooth": r"curved|smooth(?=.*\b(?:curve|corners))", "step": "stepped", "dashed": "dashed", "dotted": "dotted"}
    )
    clause.take_words("curves?|corners")
    if shape and clause.take_words(r"(?:the|it|them) lines?|lines"):
        return set_style(line_shape=shape)
    return [SetStyle(cleared=("line_shape",))] if clause.take_words("solid") and clause.take_words("lines?") else None


def read_points(clause: Clause) -> Edits:
    if clause.has_words(r"as (?:dots|points)") or not clause.take_words(
        r"(?:(?:point|data|circle) )?(?:markers?|dots?|points?|circles?)"
    ):
        return None
    is_removed = clause.take_words(REMOVAL)
    if not (is_removed or clause.has_words(r"add\w*|show\w*|put\w*|with|turn|on|mark|give|include|want|like|need")):
        return None
    clause.take_words(r"(?:each|every) (?:month|day|week|quarter|year|value)|lines?|mark|plain|clean|small|monthly")
    return set_style(points=not is_removed)


def read_shape(clause: Clause) -> Edits:
    width = clause.style.width or theme.WIDTH
    factors = clause.take_choice(
        {(1.4, 1): "wider|widen", (0.7, 1): "narrower", (1, 1.4): "taller", (1, 0.7): "shorter"}
    )
    if factors and clause.current and not clause.has_words(r"bars?|lines?|labels?|wider|narrower|taller|shorter|\d+"):
        sizes = {"width": width * factors[0], "height": (clause.style.height or theme.HEIGHT) * factors[1]}
        return set_style(
            **{side: round(sizes[side]) for side, factor in zip(sizes, factors, strict=True) if factor != 1}
        )
    if factors:
        return None
    if clause.take_words(r"(?:more|extra) (?:height|vertical (?:room|space))"):
        return set_style(height=round(1.4 * (clause.style.height or theme.HEIGHT)))
    if clause.take_words(r"(?:more|extra) (?:width|horizontal (?:room|space))"):
        return set_style(width=round(1.4 * width))
    if size := clause.take_words(r"(\d{3,4})\s?(?:px)?\s?(?:x|×|by)\s?(\d{3,4})\s?(?:px|pixels?)?"):
        fields = {"width": int(size[1]), "height": int(size[2])}
    elif ratio := clause.take_words(r"(16|4|3|21|9|1|2)\s?(?::|by|x)\s?(9|3|2|10|16|1|4)"):
        fields = {"width": width, "height": round(width * int(ratio[2]) / int(ratio[1]))}
    else:
        aspect = clause.take_choice({1.0: "square", 16 / 9: "wide ?screen", 0.75: "portrait"})
        if aspect is None:
            return None
        width = width if aspect > 1 else 520
        fields = {"width": width, "height": round(width / aspect)}
    clause.take_words(
        r"aspect|ratio|(?:re)?size[d]?|format|shape[d]?|fits?|wide ?screen|square|layout|dimensions|export|deck|"
        r"powerpoint|proportions"
    )
    return set_style(**fields)


READERS = (
    read_legend, read_gridlines, read_label_angle, read_axis_range, read_font, read_line_width, read_line_shape,
    read_text_size, read_points, read_shape,
)  # fmt: skip
