"""Readers of annotations: callouts, lines at a date, shaded ranges, targets and differences."""

import re

from chartchat.chart.definition import (
    AddAnnotation,
    Annotation,
    Callout,
    Difference,
    EventLine,
    ReferenceLine,
    RemoveAnnotations,
    ShadedRange,
    TargetLine,
    ValueBand,
)
from chartchat.parser.finishing.clause import NUMBER, REMOVAL, Clause, Edits, parse_number, unquote_text
from chartchat.query.nodes import AbsolutePeriod, Aggregate, InPeriod, InSet, Scalar, TimeBucket, is_aggregated
from chartchat.query.periods import parse_period

_LABEL_LINK = (
    r"(?:and |with )?(?:(?:labell?ed|called|named|titled|tagged|captioned|saying|reading|label:|write|"
    r"(?:that|which) (?:says|reads))(?: as)?|(?:label|call|name) (?:it|that|them)(?: as)?|"
    r"with (?:the |a )?(?:note|label|text|caption|words?)(?: saying)?)"
)
_EXTREMES = {
    "max": r"peak|highest|max(?:imum)?|best|top|biggest|largest|tallest|high(?: point)?|spike|record|strongest|leading",
    "min": r"lowest|low(?: point)?|min(?:imum)?|worst|trough|dip|smallest|shortest|weakest|bottom",
    "last": r"last|latest|final|most recent|end(?:ing)?|current|newest",
    "first": r"first|earliest|start(?:ing)?|beginning|opening",
}
_MARK_NOUNS = (
    r"(?:data )?points?|values?|figures?|numbers?|amounts?|totals?|bars?|columns?|lines?|stack|months?|quarters?|"
    r"years?|weeks?|days?|exact|actual|performing|performer|single|period"
)
_CALLOUT_VERBS = (
    r"call ?-?outs?|call (?:it )?out|annotat\w+|point (?:out|to|at)|flag|circle|tag|note|comment|"
    r"arrow(?: pointing)?|pin|"
    r"label|mark(?:er)?"
)
_REMOVABLE = {
    "Callout": "call ?-?outs?", "ShadedRange": "shading|shade", "ValueBand": "band", "EventLine": "vertical line|event "
"line",
    "": "annotations?",
}  # fmt: skip


def _take_label(clause: Clause) -> str | None:
    """Remove and return the text that an annotation is to carry."""
    if quotation := clause.take_quotation():
        clause.take_words(rf"{_LABEL_LINK}|with|text|note|label(?= *$)")
        return quotation
    match = re.search(rf"(?:\b{_LABEL_LINK}\b:?|:\s|\s[-–—]\s)\s*(?P<text>[^,;]+)$", clause.text, re.IGNORECASE)
    match = match or re.search(
        r"(?:(?<=\d)|(?<=\dk))\s+(?:as|for|to (?:mark|show)|marking)\s+(?:the |our )?"
        r"(?!a (?:line|target|band))(?P<text>[^\d,;][^,;]*)$",
        clause.text,
        re.IGNORECASE,
    )
    if match is None or re.search(
        r"(?i)\b(?:and|then) (?:make|add|show|sort|only|move|remove|hide|put)\b", match["text"]
    ):
        return None
    clause.text = clause.text[: match.start()]
    return unquote_text(match["text"])


def _find_period(clause: Clause, text: str) -> AbsolutePeriod | None:
    """Return the longest period that `text` names, if its other words could not change the chart."""
    words = re.sub(r"(?<=\w)[.:](?=\s|$)", "", text).split()
    if period := _read_period(clause, text):
        return period
    for length in range(min(len(words), 8), 0, -1) if re.search(r"\d{4}", text) else ():
        for start in range(len(words) - length + 1):
            span = " ".join(words[start : start + length])
            if re.search(r"\d{4}\W*$", span) and (period := _read_period(clause, span)):
                others = Clause(" ".join(words[:start] + words[start + length :]), clause.current, clause.read_phrases)
                return period if others.is_exhausted else None
    return None


def _read_period(clause: Clause, text: str) -> AbsolutePeriod | None:
    text = re.sub(r"(?i)\b(?:period|months|range|area|region|window|date|(?:the )?(?:start|beginning) of)\b", " ", text)
    for wording in (text, f"during {text}"):
        match clause.find_value(wording, "CONDITION"):
            case InPeriod(_, AbsolutePeriod(str(), str()) as period):
                return period
    return None


def _find_target(clause: Clause, text: str) -> tuple[Scalar, Scalar | None] | None:
    """Return the mark that `text` names, and the series that it is on if it names one too."""
    part = Clause(re.sub(r"['’]s\b", "", text), clause.current, clause.read_phrases)
    is_named = isinstance(part.find_value(part.text, "CONDITION"), InSet)
    extreme = None if is_named else part.take_choice(_EXTREMES)
    part.take_words(_MARK_NOUNS if not is_named else "line")
    words = [word for word in part.text.split() if not _is_chart_column(clause, word)]
    part.text = " ".join(words)
    if extreme and part.is_exhausted:
        return extreme, None
    series = None
    spans = [(start, end) for start in range(len(words)) for end in range(min(len(words), start + 4), start, -1)]
    for start, end in spans:
        value = part.find_value(" ".join(words[start:end]), "CONDITION")
        if isinstance(value, InSet) and len(value.values) == 1 and isinstance(value.values[0], str):
            series, part.text = value.values[0], " ".join(words[:start] + words[end:])
            break
    if part.is_exhausted:
        return (extreme, series) if extreme else None if series is None else (series, None)
    period = _find_period(clause, part.text)
    return (period.first, series) if period and period.first and period.first == period.last else None


def _is_chart_column(clause: Clause, word: str) -> bool:
    column = clause.find_value(word, "COLUMN") if word.isalpha() else None
    return bool(column) and not isinstance(clause.find_value(word, "CONDITION"), InSet | InPeriod)


def _add_annotations(clause: Clause, *annotations: Annotation) -> Edits:
    clause.text = ""
    return [AddAnnotation(annotation) for annotation in annotations]


def read_removal(clause: Clause) -> Edits:
    name = clause.take_choice(_REMOVABLE) if clause.take_words(REMOVAL) else None
    return None if name is None else [RemoveAnnotations(name or None)]


def read_difference(clause: Clause) -> Edits:
    """Read "mark the gap between A and B". Without a word of drawing, that is a question for the grammar."""
    is_drawn = clause.take_words(rf"{_CALLOUT_VERBS}|brackets?|highlight|indicate") or clause.has_words(
        r"show|add|draw|display|on the chart"
    )
    if not (
        is_drawn
        and clause.current
        and clause.take_words(
            r"(?:difference|gap|delta|change|increase|drop(?:ped)?|fell|rose|grew|growth|jump|rise|"
            r"spread)(?: in \w+)?|how (?:much|many|far)"
        )
    ):
        return None
    match = re.search(
        r"\b(?:between|from)\b(.+?)\b(?:and|to|vs|versus)\b(.+)|"
        r"(.+?)\b(?:vs|versus|(?:is )?(?:ahead of|behind|above|below))\b(.+)",
        clause.text,
        re.IGNORECASE,
    )
    if higher := re.search(r"(?i)^.*?\b(?:higher|lower|bigger|larger|smaller|more|less)\b(.+?)\bthan\b", clause.text):
        match = re.match(r"()()(.+)\|(.+)", f"{higher[1]}|{clause.text[higher.end() :]}")
    sides = [_find_target(clause, text) for text in match.groups() if text] if match else []
    if (
        match is None
        or None in sides
        or (match[1] and not Clause(clause.text[: match.start()], None, clause.read_phrases).is_exhausted)
    ):
        return None
    (first, _), (second, _) = (side for side in (sides if match[1] else sides[::-1]) if side)
    if not all(_is_single_mark(clause, target) for target in (first, second)):
        return None
    series = next((side[1] for side in sides if side and side[1]), None)
    if series and isinstance(first, str) and not re.match(r"\d{4}|max|min|first|last", first):
        first, second, series = first, series, second  # two series in one period
    return _add_annotations(clause, Difference(first, second, series))


def _is_single_mark(clause: Clause, target: Scalar) -> bool:
    """Return whether `target` can be one mark of the current chart. If not, a difference asks for a new figure."""
    dimensions = clause.current.query.dimensions if clause.current else ()
    if target in _EXTREMES:
        return bool(dimensions)
    if isinstance(value := clause.find_value(str(target), "CONDITION"), InSet):
        return value.operand in dimensions
    unit = parse_period(str(target))[1] if re.match(r"\d{4}", str(target)) else None
    units = [dimension.unit for dimension in dimensions if isinstance(dimension, TimeBucket)]
    return unit in units if units else unit == "year" and bool(dimensions)


def read_shade(clause: Clause) -> Edits:
    if not clause.has_words(
        r"shad(?:e|ed|ing)|band|(?:gr[ae]y|highlight|tint)\w* (?:out |the )*(?:period|range|background|area|"
        r"zone)|gr[ae]y out"
    ):
        return None
    label = _take_label(clause)
    clause.take_words(
        r"shad(?:e|ed|ing)|bands?|gr[ae]y(?:ed)?(?: out)?|highlight|tint|background|light(?:ly)?|zone|"
        r"horizontal|vertical|covering|across|behind"
    )
    if period := _find_period(clause, clause.text):
        return _add_annotations(clause, ShadedRange(str(period.first), str(period.last), label))
    pair = clause.take_words(rf"({NUMBER})\s*(?:to|-|–|and)\s*({NUMBER})")
    name = clause.take_words(r"target|goal|normal|acceptable|expected|plan|budget")
    clause.take_words(r"between|range|area|values?|region")
    if pair is None:
        return None
    low, high = parse_number(pair[1]), parse_number(pair[2])
    scale = parse_number(f"1{re.sub(r'[^a-zA-Z]', '', pair[2])}")
    return [
        AddAnnotation(
            ValueBand(
                low * scale if low * scale < high else low, high, label or (name[0].capitalize() if name else None)
            )
        )
    ]


def read_event_line(clause: Clause) -> Edits:
    if not clause.has_words(r"line|rule|marker|mark|divider|flag"):
        return None
    label = _take_label(clause)
    is_line = clause.take_words(
        r"(?:(?:vertical|dashed|dotted|reference|event|thin) )*(?:line|rule|divider)|vertical marker|drop"
    )
    if not (is_line or label) or (clause.has_words("|".join(_EXTREMES.values())) and not clause.has_words(r"\d{4}")):
        return None
    clause.take_words(r"marker|mark|flag")
    period = _find_period(clause, clause.text)
    if period is None and (
        match := re.fullmatch(r"(?is)\W*(?:mark|flag)?\s*(?:the|our)\s+(.+?)\s+(?:on|in|at)\s+(.+)", clause.text)
    ):
        label, period = label or match[1], _find_period(clause, match[2])
    if period is None or period.first != period.last or period.first is None or not clause.current:
        return None
    return _add_annotations(clause, EventLine(period.first, label))


def read_target(clause: Clause) -> Edits:
    """Read a line at a number that carries a label, or a target that is a column."""
    name = clause.has_words(r"target|goal|benchmark|threshold|(?:reference|horizontal|budget) line|line at|as a line")
    label = _take_label(clause) if name else None
    kind = clause.take_words(r"target|goal|benchmark|threshold") if name else None
    if not name or (clause.has_words(NUMBER) and not (label or kind or clause.has_words("as a line"))):
        return None
    clause.take_words(
        r"(?:(?:reference|horizontal|dashed|dotted|straight) )*(?:lines?|markers?|ticks?)|bars?|column|overlay|based|"
        r"mark|across"
    )
    if len(numbers := clause.take_numbers()) == 1:
        clause.take_words(r"monthly|quarterly|annual|(?:per|a|each) (?:month|quarter|year|\w+$)")
        clause.text = " ".join(word for word in clause.text.split() if not _is_chart_column(clause, word))
        return [AddAnnotation(ReferenceLine(numbers[0], label or (kind[0].capitalize() if kind else None)))]
    is_drawn = clause.current and not numbers and clause.has_words(r"as|from|use|using|add|draw")
    clause.text = re.sub(r"(?i)\b(?:for|on|of) (?:each|every) \w+|\b(?:monthly|quarterly)\b", " ", clause.text)
    measure = clause.find_value(clause.text, "MEASURE") if is_drawn else None
    if measure is None or clause.current is None:
        return None
    shown = clause.current.query.measures[0]
    function = shown.function if isinstance(shown, Aggregate) and shown.function in ("mean", "median") else "sum"
    return _add_annotations(
        clause, TargetLine(measure if is_aggregated(measure) else Aggregate(function, measure), label)
    )


def read_callout(clause: Clause) -> Edits:
    is_explicit = clause.has_words(_CALLOUT_VERBS)
    if not (
        is_explicit
        or (
            clause.current
            and clause.has_words(r"(?:show|put|display|print|write)\b.*\b(?:value|figure|number)\b.*\b(?:on|at)")
        )
    ):
        return None
    label = _take_label(clause)
    clause.take_words(
        rf"{_CALLOUT_VERBS}|print|write|with (?:its|the|their) (?:value|figure|amount|number|total)s?|where"
    )
    targets = [
        _find_target(clause, text) for text in re.split(r"(?i),(?! ?\d{4})|\band\b", clause.text) if text.strip()
    ]
    if not targets or None in targets:
        return None
    return _add_annotations(clause, *(Callout(target[0], label, target[1]) for target in targets if target))


READERS = (read_removal, read_difference, read_shade, read_event_line, read_target, read_callout)
