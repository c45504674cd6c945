"""Reads the clauses of a request that finish a chart, such as a legend's place, a title or a callout.

Their vocabulary does not depend on the table and they carry free text, so they are cut out before the grammar runs.
A clause is taken only if none of its other words could change the chart; anything else is left to the grammar.
"""

import re
from dataclasses import dataclass
from functools import cache

from chartchat.chart.definition import ChartDefinition, Edit
from chartchat.parser.finishing import annotations, captions, colors, settings
from chartchat.parser.finishing.clause import QUOTATION, Clause, PhraseReader

_SEPARATOR = re.compile(
    (
        r"(?:\s*(?:[;\n]|,(?!\d{3}\b)(?! ?\d{4}\b)|(?<=\w\w)[.?!](?=\s)|\s(?:and|then|also|plus|but|with|so|because|"
        r"&|[-–—])(?=\s)))+\s*"
    ),
    re.I,
)
_MAX_SEGMENTS = 12
_READERS = (*captions.READERS, *colors.READERS, *settings.READERS, *annotations.READERS)
_COMMAND = re.compile(
    r"(?i)\W*(?:(?:please|can you|could you)\s+)*(?:add|make|put|show|use|give|set|change|draw|turn|move|only|by)\b"
)
_RENAMED_REFERENCE = re.compile(
    r"(?i)\b((?:rename|call|relabel)\s+(?:the\s+)?(\w+)\b.+?\b(?:make|colou?r|paint|turn)\s+)it\b"
)


@dataclass(frozen=True)
class Finishing:
    """`request` has its finishing clauses blanked out. `ignored_words` were in or beside them, and had no meaning."""

    request: str
    edits: tuple[Edit, ...] = ()
    ignored_words: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Reading:
    """The clause from segment `first` to segment `last`."""

    first: int
    last: int
    edits: tuple[Edit, ...]
    ignored_words: tuple[str, ...]


def extract_finishing(request: str, current: ChartDefinition | None, read_phrases: PhraseReader) -> Finishing:
    text = _RENAMED_REFERENCE.sub(r"\1\2", request)
    masked = QUOTATION.sub(lambda match: "_" * len(match[0]), text)
    cuts = [(0, 0), *(match.span() for match in _SEPARATOR.finditer(masked))][:_MAX_SEGMENTS]
    ends = [*(start for start, _ in cuts[1:]), len(text)]

    def make_clause(first: int, last: int) -> Clause:
        return Clause(text[cuts[first][1] : ends[last]], current, read_phrases)

    @cache
    def read_from(first: int) -> tuple[_Reading, ...]:
        if first == len(cuts):
            return ()
        options = [read_from(first + 1)]
        for last in range(first, len(cuts)):
            for read_edits in _READERS:
                clause = make_clause(first, last)
                if (edits := read_edits(clause)) and clause.is_exhausted:
                    options.append(
                        (_Reading(first, last, tuple(edits), tuple(clause.remaining_words)), *read_from(last + 1))
                    )
                    break
        return max(options, key=lambda readings: rank_readings(readings, first))

    @cache
    def read_remark(index: int) -> _Reading | None:
        """Return segment `index` as a reason or an aside, if it gives no command and nothing in it could be one."""
        clause = make_clause(index, index)
        is_remark = not _COMMAND.match(clause.text) and not any(map(clause.is_significant, clause.remaining_words))
        return _Reading(index, index, (), tuple(clause.remaining_words)) if is_remark else None

    def list_unread(readings: tuple[_Reading, ...], first: int) -> list[int]:
        return [index for index in range(first, len(cuts)) if not any(r.first <= index <= r.last for r in readings)]

    def rank_readings(readings: tuple[_Reading, ...], first: int) -> tuple[int, int, int]:
        unread = [read_remark(index) if readings else None for index in list_unread(readings, first)]
        ignored_count = sum(len(reading.ignored_words) for reading in (*readings, *filter(None, unread)))
        return -unread.count(None), len(readings), -ignored_count

    readings = read_from(0)
    if not readings:
        return Finishing(request)
    readings += tuple(filter(None, map(read_remark, list_unread(readings, 0))))
    for reading in readings:
        start, end = cuts[reading.first][0], ends[reading.last]
        text = text[:start] + " " * (end - start) + text[end:]
    ignored_words = tuple(dict.fromkeys(word for reading in readings for word in reading.ignored_words))
    return Finishing(text, tuple(edit for reading in readings for edit in reading.edits), ignored_words)
