"""The verifier's word lists, loaded from lexicon.toml."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ"  # scripts that put spaces between words


def _split_phrases(text: str) -> list[str]:
    return [phrase.replace("_", " ") for phrase in text.split()]


def _invert_table(table: Mapping[str, str]) -> dict[str, str]:
    return {phrase: key for key, text in table.items() for phrase in _split_phrases(text)}


def _number_names(lines: Iterable[str], start: int) -> dict[str, int]:
    return {name: number for number, line in enumerate(lines, start) for name in line.split()}


def build_alternation(phrases: Iterable[str]) -> str:
    """Return a regular expression for any of `phrases`, longest first, that does not end inside a word or number."""
    patterns = (
        re.escape(phrase) + (rf"(?![{LETTER}\d])" if re.match(rf"[{LETTER}\d]", phrase[-1]) else "")
        for phrase in sorted(set(phrases), key=len, reverse=True)
    )
    return "|".join(patterns) or "(?!)"


TAGS: dict[str, set[str]] = {}
for _tag, _text in _TABLES["tags"].items():
    for _phrase in _split_phrases(_text):
        TAGS.setdefault(_phrase, set()).add(_tag)

ORDINALS: dict[str, int] = _TABLES["ordinals"]
MULTIPLES: dict[str, float] = _TABLES["multiples"]
DENOMINATORS: dict[str, int] = _TABLES["denominators"]
CARDINALS = _number_names(_TABLES["numbers"]["cardinals"].split(), 0) | {
    name: 10 * number for name, number in _number_names(_TABLES["numbers"]["tens"].split(), 2).items()
}
SCALES = {word: float(scale) for word, scale in _invert_table(_TABLES["scales"]).items()}
UNITS = _invert_table(_TABLES["units"])
CONVERSIONS: list[dict[str, float]] = _TABLES["conversions"]
MONTHS = _number_names(_TABLES["calendar"]["months"], 1)
WEEKDAYS = _number_names(_TABLES["calendar"]["weekdays"], 1)
