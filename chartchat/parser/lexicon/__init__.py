"""Load the keyword, word-class and thesaurus files of this directory."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from chartchat.parser.words import get_lemma, get_root, get_singular

_KEYWORD_FILES = ("grammar", "style")


@dataclass(frozen=True, slots=True)
class MeasurementUnit:
    """`size` is in the base unit of `dimension`: seconds, meters or grams."""

    name: str
    dimension: str
    size: float


@dataclass(frozen=True)
class Thesaurus:
    """`units` and `abbreviations` are keyed by word, `adjectives` by lemma, and the other mappings by root."""

    synonyms: dict[str, set[str]]
    value_synonyms: dict[str, set[str]]
    antonyms: dict[str, set[str]]
    related: dict[str, set[str]]
    abbreviations: dict[str, set[str]]
    adjectives: dict[str, list[tuple[str, bool]]]  # (root of a name word, whether the adjective is its high end)
    units: dict[str, MeasurementUnit]
    words: frozenset[str]


def _read_file(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def _split_entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _get_roots(text: str) -> set[str]:
    return {get_root(entry) for entry in _split_entries(text)}


@cache
def load_keywords() -> dict[tuple[str, ...], list[tuple[str, str | None]]]:
    """Return the (category, value) pairs of each keyword phrase."""
    keywords = defaultdict(list)
    for name in _KEYWORD_FILES:
        for section, entries in _read_file(name).items():
            for key, text in entries.items():
                for phrase in _split_entries(text):
                    keywords[tuple(phrase.split())].append((key, None) if section == "tags" else (section, key))
    return dict(keywords)


@cache
def load_word_classes() -> dict[str, frozenset[str]]:
    return {name: frozenset(_split_entries(text)) for name, text in _read_file("word_classes").items()}


def is_in_class(word: str, class_name: str) -> bool:
    """Return whether `word`, its singular or its lemma is in the word class `class_name`."""
    members = load_word_classes()[class_name]
    return word in members or get_singular(word) in members or get_lemma(word) in members


def is_function_word(word: str) -> bool:
    classes = load_word_classes()
    return word in classes["function"] or word in classes["transparent"] or word == ","


@cache
def load_thesaurus() -> Thesaurus:
    content = _read_file("thesaurus")
    mappings: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name in ("synonyms", "value_synonyms"):
        for group in map(_get_roots, content[name]):
            for root in group:
                mappings[name][root] |= group - {root}
    pairs = [("antonyms", *pair[::step]) for pair in content["antonyms"] for step in (1, -1)]
    for name, sources, targets in pairs + [("related", *pair) for pair in content["related"].items()]:
        for root in _get_roots(sources):
            mappings[name][root] |= _get_roots(targets)
    return Thesaurus(
        **{name: dict(mapping) for name, mapping in mappings.items()},
        words=frozenset(word for group in content["synonyms"] for word in _split_entries(group)),
        abbreviations={short: set(map(get_root, text.split())) for short, text in content["abbreviations"].items()},
        adjectives={
            adjective: [(get_root(entry.lstrip("-")), entry[0] != "-") for entry in _split_entries(text)]
            for adjective, text in content["adjectives"].items()
        },
        units={
            word: MeasurementUnit(_split_entries(names)[0], dimension, size)
            for dimension, sizes in content["units"].items()
            for names, size in sizes.items()
            for word in _split_entries(names)
        },
    )
