"""Read "why" and forecast requests: the words of the analysis are cut out, and the parser reads the rest."""

import re
from copy import replace
from dataclasses import dataclass
from typing import Any, Literal

from chartchat.chart.definition import ChartDefinition
from chartchat.data.dataset import Dataset
from chartchat.parser.interpret import Interpretation
from chartchat.parser.lexicon import load_keywords
from chartchat.parser.links import find_links
from chartchat.parser.rules.periods import get_absolute_period
from chartchat.query.nodes import (
    AbsolutePeriod,
    ColumnRef,
    InPeriod,
    InSet,
    Or,
    Predicate,
    Query,
    RelativePeriod,
    TimePart,
    strip_windows,
)
from chartchat.query.periods import MONTH_NAMES, get_period_range, make_absolute_period

_WHY = re.compile(
    r"^\W*(?:(?:and|but|so|ok|please|can you|tell me)\W+)*(?:why|how come|explain|what(?: i|'|)s (?:driving|behind)"
    r"|what (?:drove|caused|explains))\b(?: why\b)?",
    re.IGNORECASE,
)
_DIRECTIONS = {
    "down": r"drop(?:ped|ping)?|fall(?:en|ing)?|fell|declin(?:e|ed|ing)|decreas(?:e|ed|ing)|dip(?:ped)?|down"
    r"|low(?:er|est)?|shr[ia]nk|worse|worst|small(?:er|est)|less|slump",
    "up": r"r[io]se|rising|increas(?:e|ed|ing)|jump(?:ed)?|spiked?|gr[oe]w|growth|up|high(?:er|est)?|better|best"
    r"|bigg(?:er|est)|larg(?:er|est)|more|peak(?:ed)?|surged?",
    "": r"chang(?:e|ed)|differ(?:ent|ence)?|moved?|gap|so|go|went|happen(?:ed)?",
}
_FORECAST = re.compile(
    r"\b(?:forecast(?:ed|ing)?|predict(?:ion)?|projection|extrapolate|^project(?= (?:the|this|it)\b)|what will"
    r"|going to be|look like)\b",
    re.IGNORECASE,
)
_HORIZON = re.compile(
    r"\b(?:(?:for|over|in) )?(?:the )?(?:(?:next|coming) (?:(\w+) )?|(\d+)[ -])(day|week|month|quarter"
    r"|year)s?(?: ahead| out| forward)?\b",
    re.IGNORECASE,
)
_UNTIL = re.compile(
    r"\b(?:to|through|until|till|for|in)(?: the end of)? (?:([a-z]{3})[a-z]* )?(20\d\d)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class AnalysisRequest:
    """`subject` is what is left of the request for the parser, and is empty if it is about the current chart."""

    intent: Literal["explain", "forecast"]
    subject: str
    arguments: dict[str, Any]


def match_analysis_request(request: str, dataset: Dataset) -> AnalysisRequest | None:
    arguments: dict[str, Any] = {}
    if (why := _WHY.match(request)) and not re.search(r"(?i)\b(?:count|how many|reasons?)\b", request):
        subject = re.sub(r"(?i)\bthan\b", "vs", request[why.end() :])
        name_words = (
            " ".join(column.name for table in dataset.tables for column in table.columns)
            .lower()
            .replace("_", " ")
            .split()
        )
        for direction, pattern in _DIRECTIONS.items():
            words = [
                match for match in re.finditer(rf"(?i)\b(?:{pattern})\b", subject) if match[0].lower() not in name_words
            ]
            if match := next((match for match in reversed(words) if match[0].islower()), None):
                subject = subject[: match.start()] + subject[match.end() :]
                arguments |= {"direction": direction} if direction else {}
        return AnalysisRequest("explain", _clear_if_empty(re.sub(r"(?i)\b(?:so|go|went)\b", "", subject)), arguments)
    verb, horizon = _FORECAST.search(request), _HORIZON.search(request)
    is_removal = re.search(r"(?i)\b(?:remove|drop|hide|without|no)\b.*\bforecast", request)
    names = {column.name.lower() for table in dataset.tables for column in table.columns}
    is_imperative = bool(re.match(r"(?i)\W*forecast (?!by|vs|and|per|over)", request)) and not any(
        map(request.lower().startswith, names)
    )
    if (
        not verb
        or is_removal
        or (
            not (horizon or is_imperative)
            and (find_links(verb[0], dataset).columns or find_links(verb[0], dataset).values or verb[0] == "look like")
        )
    ):
        return None
    subject = _FORECAST.sub("", request)
    if horizon:
        count = (horizon[1] or horizon[2] or "1").lower()
        number = count if count.isdigit() else dict(load_keywords().get((count,), ())).get("NUMBER_WORD") or "3"
        subject, arguments = subject.replace(horizon[0], ""), {"horizon": int(number), "unit": horizon[3].lower()}
    elif until := _UNTIL.search(subject):
        month = next(
            (
                f"-{index:02}"
                for index, name in enumerate(MONTH_NAMES, 1)
                if name[:3].lower() == (until[1] or "").lower()
            ),
            "",
        )
        subject, arguments = subject.replace(until[0], ""), {"until": until[2] + month}
    return AnalysisRequest("forecast", _clear_if_empty(subject), arguments)


def _clear_if_empty(subject: str) -> str:
    is_empty = re.fullmatch(
        r"(?i)(?:\W|\b(?:is|was|did|does|has|it|this|that|the|a|add|show|me|please|can|you|chart|be|there)\b)*", subject
    )
    return "" if is_empty else subject


def split_comparison(interpretation: Interpretation) -> tuple[ChartDefinition, dict[str, Any]]:
    """Return the measure and filters to explain, and the periods or groups to compare as the arguments of the plan."""
    clauses, query = interpretation.clauses, interpretation.definition.query
    current = clauses.context.current if interpretation.is_edit else None
    named = [test for test in query.where if not (current and test in current.query.where)]
    filter_start = next(
        (index for index, token in enumerate(clauses.context.tokens) if token.text == "where"),
        len(clauses.context.tokens),
    )
    filters = [phrase.value for phrase in clauses.select("CONDITION") if phrase.start > filter_start]
    arguments: dict[str, Any] = {}
    compared: Predicate | None = None
    for test in sorted(
        (test for test in named if test not in filters),
        key=lambda test: isinstance(getattr(test, "operand", None), ColumnRef) and isinstance(test, InSet),
    ):
        if arguments := _get_compared_arguments(interpretation, test):
            compared = test
            break
    dimensions = [d.expression for d in clauses.get_values("DIMENSION") if d.marker in ("by", "each", "split")]
    arguments |= next(({"by": item.id} for item in dimensions if isinstance(item, ColumnRef)), {})
    where = tuple(test for test in query.where if test != compared)
    base = current or ChartDefinition(Query(query.source))
    measure = strip_windows(clauses.named_measure or query.measures[0])
    return replace(base, query=replace(base.query, measures=(measure,), where=where)), arguments


def _get_compared_arguments(interpretation: Interpretation, test: Predicate) -> dict[str, Any]:
    def format_period(period: Predicate) -> str | None:
        absolute = get_absolute_period(interpretation.clauses.context, period)
        return (
            make_absolute_period(get_period_range(absolute)).first
            if absolute and absolute.first and absolute.last
            else None
        )

    match test:
        case InPeriod(_, RelativePeriod(unit)):
            return {"unit": unit}
        case InPeriod(_, AbsolutePeriod(str(start), str(end))) if start != end:
            return {"period": end, "baseline_period": start}
        case InSet(TimePart(_, "month_of_year") as part, (first, second)):
            return {
                "period": format_period(InSet(part, (first,))),
                "baseline_period": format_period(InSet(part, (second,))),
            }
        case InPeriod() | InSet(TimePart(_, "month_of_year")):
            return {"period": text} if (text := format_period(test)) else {}
        case Or((InPeriod() as first, InPeriod() as second)) if format_period(first):
            return {"period": format_period(first), "baseline_period": format_period(second)}
        case InSet(ColumnRef(column_id), values) if len(values) <= 2:
            return {"column": column_id, **dict(zip(("value", "baseline_value"), values, strict=False))}
    return {}
