"""Infer the natural order of labels: months, weekdays, ranges and rating scales."""

import re
from collections.abc import Callable, Sequence

from chartchat.data.names import strip_accents

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january jan januar janner janvier janv enero ene gennaio gen janeiro januari",
    "february feb februar fevrier fevr fev febrero febbraio fevereiro februari",
    "march mar marz mrz mars marzo marco maart mrt",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "june jun juni juin junio giugno giu junho",
    "july jul juli juillet juil julio luglio lug julho",
    "august aug aout agosto ago augustus",
    "september sep sept septembre septiembre settembre set setembro",
    "october oct oktober okt octobre octubre ottobre ott outubro out",
    "november nov novembre noviembre novembro",
    "december dec dezember dez decembre diciembre dic dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

# Commas separate the steps of a scale, and bars the synonyms of a step.
_SCALES = (
    ",".join(names.replace(" ", "|") for names in _MONTH_NAMES),
    "monday|mon|montag|lundi|lunes,tuesday|tue|tues|dienstag|mardi|martes,wednesday|wed|mittwoch|mercredi|miercoles,"
    "thursday|thu|thur|thurs|donnerstag|jeudi|jueves,friday|fri|freitag|vendredi|viernes,"
    "saturday|sat|samstag|samedi|sabado,sunday|sun|sonntag|dimanche|domingo",
    "spring,summer,autumn|fall,winter",
    "morning,midday|noon,afternoon,evening,night",
    "none,lowest|very low,low|minor,lower middle,medium|med|moderate|mid|middle|normal|average,upper middle,high|major,"
    "very high|highest|severe,urgent|extreme,critical|blocker",
    "xxs,xs|extra small,s|small,m|medium,l|large,xl|extra large,xxl",
    "terrible|very poor|very bad,poor|bad,below average,fair,average|ok|okay,above average,good,very good,great,"
    "excellent,outstanding",
    "never,almost never|very rarely,rarely|seldom,occasionally,sometimes,often|frequently,usually|very often,"
    "almost always,always",
    "never,yearly|annually,quarterly,monthly,weekly,daily",
    "not at all|none,not much|very little,a little,some|somewhat,a moderate amount,a lot,a great deal",
    "beginner|novice,intermediate,advanced,expert",
    "first,second,third,fourth,fifth,sixth",
    "freshman,sophomore,junior,senior",
    "bronze,silver,gold,platinum",
)
_RANKS = [{word: index for index, step in enumerate(scale.split(",")) for word in step.split("|")} for scale in _SCALES]
VERSION = re.compile(r"[vV]?\d{1,4}(?:[.]\d{1,5}){0,3}")
_NO_ANSWER = re.compile(
    r"n/?a|other|unknown|unsure|not sure|do(n'?t| not) know|no (answer|opinion|response)|not (applicable|stated)"
    r"|prefer not to \w+|.*\(n/a\)"
)
_STRENGTH = {"extremely": 5, "completely": 5, "strongly": 4, "very": 4, "highly": 4, "much": 4, "mostly": 2.5}
_STRENGTH |= {"moderately": 2, "fairly": 2, "quite": 2, "somewhat": 2, "tend to": 2, "slightly": 1}
_DEGREE = re.compile(rf"(not at all |not so |not very |not too |not )?(?:({'|'.join(_STRENGTH)}) )?(un|dis)?(\w+)")
_OPPOSITES = {"oppose": "support", "negative": "positive", "worse": "better", "difficult": "easy", "bad": "good"}
_NEUTRAL = re.compile(r"neutral|undecided|neither .+|(about )?the same")
_NUMBER = re.compile(r"(\d[\d,]*(?:\.\d+)?)(k\b)?")
_BELOW = re.compile(r"<|≤|under|less than|fewer than|below|up to|unter|bis\b")
_BAND = re.compile(
    r".*#\W*(?:-|–|to|bis)\D*#.*|.*#.*(?:\+|over|more|above|older|plus|mehr).*|(?:>|≥|over|more|above).*#.*"
)


def infer_natural_order(labels: Sequence[str]) -> tuple[str, ...]:
    """Return `labels` in order, with non-answers such as `Don't know` last, or () if they are unordered."""
    normalized = {
        label: " ".join(strip_accents(label).lower().replace("_", " ").split()).rstrip(".") for label in labels
    }
    ranked = {label: text for label, text in normalized.items() if not _NO_ANSWER.fullmatch(text)}
    if len(ranked) < 2:
        return ()
    rankers: tuple[Callable[[list[str]], Sequence[object] | None], ...] = (
        _rank_by_scale,
        _rank_by_degree,
        _rank_by_version,
        _rank_by_number,
    )
    for ranker in rankers:
        if ranks := ranker(list(ranked.values())):
            ordered = [label for _, label in sorted(zip(ranks, ranked, strict=True))]
            return (*ordered, *sorted(normalized.keys() - ranked.keys()))
    return ()


def _rank_by_scale(texts: list[str]) -> list[int] | None:
    if len(texts) == 2 and max(map(len, texts)) == 1:
        return None
    return next(([ranks[text] for text in texts] for ranks in _RANKS if all(text in ranks for text in texts)), None)


def _rank_by_degree(texts: list[str]) -> list[float] | None:
    """Rank `texts` on a Likert scale: very dissatisfied, neutral, somewhat satisfied."""
    ranks: list[float] = []
    qualities = set()
    for text in texts:
        if _NEUTRAL.fullmatch(text):
            ranks.append(0)
            continue
        if not (match := _DEGREE.fullmatch(text)):
            return None
        negation, adverb, prefix, quality = match.groups()
        strength = 6 if negation == "not at all " else _STRENGTH.get(adverb, 3)
        ranks.append(-strength if negation or prefix or quality in _OPPOSITES else strength)
        qualities.add(_OPPOSITES.get(quality, quality))
    graded = len(set(ranks)) > 2 or qualities <= {"agree", "satisfied", "likely"}
    return ranks if len(qualities) == 1 and graded else None


def _rank_by_version(texts: list[str]) -> list[tuple[int, ...]] | None:
    if not all(map(VERSION.fullmatch, texts)) or not any("." in text for text in texts):
        return None
    return [tuple(map(int, text.lstrip("v").split("."))) for text in texts]


def _rank_by_number(texts: list[str]) -> list[tuple[float, ...]] | None:
    """Rank ranges (`18-29`, `60+`), numbered steps (`1 - Low`) and periods (`Q1`, `Week 2`, `2019-20`)."""
    numbers = [[float(n.replace(",", "")) * (1000 if k else 1) for n, k in _NUMBER.findall(text)] for text in texts]
    if not all(numbers):
        return None
    shapes = [_NUMBER.sub("#", text) for text in texts]
    banded = sum(bool(_BAND.fullmatch(shape) or _BELOW.match(shape)) for shape in shapes) * 2 >= len(shapes)
    stepped = all(re.match(r"#(?: ?[-.:)=] ?[a-z]|(?:st|nd|rd|th)\b| stars?$)", shape) for shape in shapes)
    period = r"(?:(?:fy ?)?#[ /-]?)?(?:q|h|w|fy|quarter|week|month|day|year|grade|level|stage|tier|round) ?#(?:[/-]#)?"
    if not (banded or stepped or all(re.fullmatch(period, shape) for shape in shapes) or set(shapes) == {"#:#"}):
        return None
    if banded and any(len(match) > 2 or match[0] > 10_000_000 for match in numbers):
        return None
    return [(match[0], -bool(_BELOW.match(text)), *match[1:]) for match, text in zip(numbers, texts, strict=True)]
