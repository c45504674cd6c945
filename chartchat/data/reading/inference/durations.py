"""Parse durations as measures: `1:30:00`, `26:30`, `1h 30m`, `2 days 01:30:00` and `PT1H30M`."""

import re
import statistics
from collections.abc import Collection
from dataclasses import dataclass

from chartchat.data.engine import quote_literal
from chartchat.data.names import split_words
from chartchat.data.reading.inference.value_format import ColumnHints, ValueFormat, build_match_sql
from chartchat.data.table import Assumption

UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}

# These patterns run on lower-case text in Python and in DuckDB. Each group is a count of the seconds beside it.
_DECIMAL = "([0-9]+(?:[.][0-9]+)?)"
_SECONDS = "([0-5][0-9](?:[.][0-9]+)?)"


@dataclass(frozen=True)
class _Notation:
    pattern: str
    seconds: tuple[int, ...]  # per unit of each group


_THREE_PARTS = _Notation(
    f"(?:([0-9]+)(?: days?,? |d |[.]))?([0-9]{{1,5}}):([0-5][0-9]):{_SECONDS}", (86400, 3600, 60, 1)
)
_HOURS_MINUTES = _Notation(f"([0-9]{{1,5}}):{_SECONDS}", (3600, 60))
_MINUTES_SECONDS = _Notation(_HOURS_MINUTES.pattern, (60, 1))
_WORDS = _Notation(
    "".join(
        f"(?:{_DECIMAL} ?(?:{unit}),? ?)?"
        for unit in ("days?|d", "hours?|hrs?|h", "minutes?|mins?|m", "seconds?|secs?|s")
    ),
    (86400, 3600, 60, 1),
)
_ISO = _Notation(f"p(?:{_DECIMAL}d)?t?(?:{_DECIMAL}h)?(?:{_DECIMAL}m)?(?:{_DECIMAL}s)?", (86400, 3600, 60, 1))
_PREFILTER = re.compile(r"^-?(?:[\d.]+:\d\d|\d+ ?[dhm][a-z, ]*\d|p[t\d])", re.IGNORECASE | re.MULTILINE)
_CLOCK_WORDS = re.compile(
    r"start\w*|end|ends|ended|begin\w*|finish|stop|from|to|at|in|out|clock|arriv\w*|depart\w*|open\w*|clos\w*|created"
    r"|slot|timestamp|sunrise|sunset|kickoff|scheduled|uhrzeit"
)
_DURATION_WORDS = re.compile(
    r"duration|dur|elapsed|spent|length|hours|hrs|minutes|mins|seconds|worked|logged|tracked|billable|billed|wait\w*"
    r"|handl\w+|aht|talk|hold|idle|delay|\w+time|total|avg|average|mean|sum|taken|estimate\w*|effort|remaining|lap|pace"
    r"|split|response|resolution|watch\w*|session|engagement|sleep|moving|chip|\w*dauer|duree|duracion|durata"
)
_NOT_DURATION_WORDS = frozenset({"datetime", "bedtime", "localtime", "showtime", "starttime", "endtime"})
_OTHER_COLON_WORDS = frozenset({"ratio", "score", "result", "verse", "reference", "aspect", "odds", "code", "id"})
_MINUTE_WORDS = re.compile(
    r"mins?|minutes|ss|lap|pace|split|song|track|length|call|talk|hold|aht|handl\w+|watch\w*|view|session|wait\w*"
)
_HOUR_WORDS = re.compile(r"h|hh|hrs?|hours|worked|logged|billable|overtime|shift")


def infer_format(cells: Collection[str], hints: ColumnHints) -> ValueFormat | None:
    """Return the duration format of the trimmed `cells`, or None if they are not durations or are times of day."""
    if not _PREFILTER.search("\n".join(cell[:40] for cell in cells)):
        return None
    words = split_words(hints.name)
    two_parts = _select_two_part_notation(cells, words)
    notations = (_THREE_PARTS, two_parts, _WORDS, _ISO)
    parsed = {cell: result for cell in cells if (result := _parse_duration(cell, notations))}
    used = [notation for notation in notations if any(notation is found for found, _ in parsed.values())]
    if not parsed or not _are_durations(parsed, used, words, hints):
        return None
    unit = hints.known_unit if hints.known_unit in UNITS else _select_unit([s for _, s in parsed.values()], used)
    text, branches = f"lower({hints.trimmed_sql})", []
    for notation in used:
        pattern = f"-?{notation.pattern}"
        parts = (
            f"regexp_extract({text}, {quote_literal(f'^{pattern}$')}, {n + 1})" for n in range(len(notation.seconds))
        )
        total = " + ".join(
            f"COALESCE(TRY_CAST({p} AS DOUBLE), 0) * {s}" for p, s in zip(parts, notation.seconds, strict=True)
        )
        branches.append(f"WHEN {build_match_sql(text, pattern)} AND regexp_matches({text}, '[0-9]') THEN {total}")
    sql = f"(CASE {' '.join(branches)} END * CASE WHEN starts_with({text}, '-') THEN -1 ELSE 1 END / {UNITS[unit]})"
    example = max(parsed, key=lambda cell: (parsed[cell][0] is two_parts, parsed[cell][1]))
    note = f"read as durations in {unit}, so {example} is {round(parsed[example][1] / UNITS[unit], 2):g} {unit}."
    return ValueFormat("number", sql, frozenset(parsed), unit, notes=(Assumption(kind="duration", text=note),))


def _parse_duration(cell: str, notations: Collection[_Notation]) -> tuple[_Notation, float] | None:
    """Return the first of `notations` that `cell` is in, and its length in seconds."""
    for notation in notations:
        if (match := re.fullmatch(f"-?{notation.pattern}", cell.lower())) and any(match.groups()):
            seconds = sum(float(part or 0) * size for part, size in zip(match.groups(), notation.seconds, strict=True))
            return notation, -seconds if cell.startswith("-") else seconds
    return None


def _select_two_part_notation(cells: Collection[str], words: list[str]) -> _Notation:
    """`4:13` is minutes and seconds beside `1:02:33`, with a fraction, or under a name that implies it."""
    if any(re.search(r":\d\d[:.]", cell) for cell in cells):
        return _MINUTES_SECONDS
    is_minutes = any(map(_MINUTE_WORDS.fullmatch, words)) and not any(map(_HOUR_WORDS.fullmatch, words))
    return _MINUTES_SECONDS if is_minutes else _HOURS_MINUTES


def _are_durations(
    parsed: dict[str, tuple[_Notation, float]], used: list[_Notation], words: list[str], hints: ColumnHints
) -> bool:
    if hints.overrides.kind or hints.has_stored_durations or hints.known_unit in UNITS:
        return hints.overrides.kind in (None, "measure")
    if _ISO in used:
        return True
    if _WORDS in used:  # cells with one unit each, such as `5 min`, are plain numbers with that unit
        return any(len(re.findall(r"\d[\d.]*", cell)) > 1 for cell in parsed)
    if any(_DURATION_WORDS.fullmatch(word) and word not in _NOT_DURATION_WORDS for word in words):
        return not _CLOCK_WORDS.fullmatch(words[0]) or "duration" in words
    if "time" in words[:1] and words[1:2] in (["to"], ["on"], ["in"]) and len(words) > 2:  # `Time on page`
        return True
    if any(map(_CLOCK_WORDS.fullmatch, words)) or not _OTHER_COLON_WORDS.isdisjoint(words):
        return False
    leading = [int(re.findall(r"\d+", cell)[0]) for cell in parsed]
    return max(leading) > 24 or any("d" in cell for cell in parsed)


def _select_unit(seconds: list[float], used: list[_Notation]) -> str:
    """Return the largest unit in which a typical value is not a small fraction."""
    if len(used) == 1 and used[0].pattern == _HOURS_MINUTES.pattern:
        return "hours" if used[0] is _HOURS_MINUTES else "minutes"
    typical = statistics.fmean(map(abs, seconds))
    return "hours" if typical >= 2700 else "minutes" if typical >= 60 else "seconds"
