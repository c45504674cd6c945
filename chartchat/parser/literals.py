"""Annotate numbers, dates, clock times and free text."""

import re
from collections.abc import Iterator
from datetime import date

from chartchat.parser.lexicon import is_function_word, load_thesaurus
from chartchat.parser.phrases import TIME, ParseContext, Phrase, Quantity
from chartchat.query.nodes import AbsolutePeriod, InPeriod

_NUMBER = re.compile(r"(?P<sign>-?)(?P<currency>[$€£¥₹]?)(?P<digits>[\d,.]+)(?P<suffix>.*)")
_MAGNITUDES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_QUOTED_TEXT = re.compile(r"""["“]([^"“”]+)["”]|(?<!\w)['‘]([^'‘’]+)['’](?!\w)""")
_MAX_ALIAS_WORDS = 3
_MAX_NUMBER = 1e18


def annotate_literals(context: ParseContext) -> Iterator[Phrase]:
    for position, token in enumerate(context.tokens):
        span = position, position + 1
        if token.kind == "number":
            yield from (Phrase(*span, category, value) for category, value in _parse_number(token.text))
        elif token.kind == "date" and (text := _parse_date(token.text)):
            yield Phrase(*span, "PERIOD", InPeriod(TIME, AbsolutePeriod(text, text)))
        elif token.kind == "clock" and (minutes := _parse_clock_time(token.text)) is not None:
            yield Phrase(*span, "CLOCK", minutes)
        elif re.fullmatch("#[0-9a-f]{6}", token.text):
            yield Phrase(*span, "COLOR", token.text)
        if token.kind != "symbol" and (not is_function_word(token.text) or token.source.isupper()):
            yield Phrase(*span, "TEXT", token.source)
        for start in range(position - 1, max(position - 1 - _MAX_ALIAS_WORDS, -1), -1) if token.text == "(" else ():
            if context.tokens[start].kind != "word" or is_function_word(context.get_word(start)):
                break
            yield Phrase(start, position + 1, "ALIAS", context.get_source_text(start, position))
    for match in _QUOTED_TEXT.finditer(context.request):
        inside = [index for index, token in enumerate(context.tokens) if match.start() < token.start < match.end()]
        for category in ("TEXT", "QUOTED") if inside else ():
            yield Phrase(inside[0], inside[-1] + 1, category, match[1] or match[2], {"quoted_text": 1.0})


def _parse_number(text: str) -> Iterator[tuple[str, object]]:
    """Yield the (category, value) readings of a number token."""
    match = _NUMBER.fullmatch(text)
    if not match:  # an apostrophe and a two-digit year
        yield "YEAR", 2000 + int(text[1:]) - 100 * (int(text[1:]) > 60)
        return
    value = float(match["sign"] + match["digits"].replace(",", ""))
    suffix, is_bare = match["suffix"], text.isdigit()
    if abs(value) > _MAX_NUMBER:
        return
    if suffix in ("st", "nd", "rd", "th"):
        yield "ORDINAL", int(value)
    elif suffix.endswith("s") and value % 10 == 0 and (1500 <= value <= 2100 or 50 <= value <= 90):
        first_year = int(value) + 1900 * (value < 100)
        yield "PERIOD", InPeriod(TIME, AbsolutePeriod(str(first_year), str(first_year + 9)))
    if suffix not in ("st", "nd", "rd", "th"):
        yield "NUMBER", Quantity(value * _MAGNITUDES.get(suffix, 1), "currency" if match["currency"] else None)
    if suffix == "m" and not match["currency"]:
        yield "NUMBER", Quantity(value, load_thesaurus().units["meter"])
    if is_bare and 1000 <= value <= 2200:
        yield "YEAR", int(value)
    if 1 <= value <= 31 and (is_bare or suffix in ("st", "nd", "rd", "th")):
        yield "DAY", int(value)


def _parse_date(text: str) -> str | None:
    """Return `text` in ISO form, or None if it is no date or its day and month could be either way round."""
    parts = [int(part) for part in re.split("[-/]", text)]
    if len(parts) == 2:
        return text if parts[1] else None
    if parts[0] < 100:
        day, month = max(parts[:2]), min(parts[:2])
        if day <= 12 and day != month:
            return None
        parts = [parts[2], month, day]
    return format_date(*parts)


def format_date(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def _parse_clock_time(text: str) -> int | None:
    """Return the minutes after midnight."""
    hour, minute = [*map(int, re.findall(r"\d+", text)), 0][:2]
    if hour > 24 or minute > 59:
        return None
    return 60 * (hour % 12 + 12 * ("p" in text) if text.endswith("m") else hour) + minute
