"""Link spans of tokens to the cell values of text columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import log10
from typing import Literal

from chartchat.data.dataset import Dataset
from chartchat.data.geography import find_region
from chartchat.data.table import Column, Table
from chartchat.parser.lexicon import is_function_word, is_in_class, load_keywords, load_thesaurus
from chartchat.parser.linking.columns import get_opposite_roots, is_derivation
from chartchat.parser.phrases import Features, ParseContext, Phrase
from chartchat.parser.schema import ColumnInfo, Schema
from chartchat.parser.words import (
    get_root,
    get_singular,
    get_stem,
    is_english_word,
    is_plural,
    is_proper_noun,
    split_words,
)
from chartchat.query.nodes import InSet, Not, Or

MAX_INDEXED_VALUES = 5000  # a column with more distinct values is searched with SQL, for whole values only
MAX_STATUS_VALUES = 30  # up to this many values, a column is also matched by synonyms and derived words
_DEMONYM = re.compile(r"([a-z]{4,}?)(?:i?an|ese|ish)")
_MAX_SPAN_WORDS = 12
_MAX_PARTIAL_MATCHES = 12

type _Match = tuple[ColumnInfo, list[str], str]  # the column, its matching values, and the feature for the match kind


class ValueIndex:
    """The distinct text values of a schema. `origins` maps each column id to the table and column that hold them."""

    def __init__(self, schema: Schema, dataset: Dataset, origins: dict[str, tuple[Table, Column]]) -> None:
        self.origins = origins
        self.by_text: dict[str, list[tuple[ColumnInfo, str]]] = defaultdict(list)
        self.by_stem: dict[str, list[tuple[ColumnInfo, str, list[str]]]] = defaultdict(list)
        self.statuses: list[tuple[ColumnInfo, str, list[str]]] = []  # with the roots of each value's words
        self.regions: dict[tuple[Literal["country", "us_state"], str], list[tuple[ColumnInfo, str]]] = defaultdict(list)
        self.unindexed: list[ColumnInfo] = []
        for info in schema.columns.values():
            if info.column.type != "text":
                continue
            if info.column.distinct > MAX_INDEXED_VALUES:
                self.unindexed.append(info)
                continue
            for value in dataset.get_distinct_values(*origins[info.id], MAX_INDEXED_VALUES):
                self._add_value(info, str(value))

    def _add_value(self, info: ColumnInfo, value: str) -> None:
        words = split_words(value)
        self.by_text["".join(words).replace(",", "")].append((info, value))
        if info.column.kind not in ("text", "identifier"):
            stems = [get_stem(word) for word in words]
            for stem in set(stems):
                self.by_stem[stem].append((info, value, stems))
        if info.column.distinct <= MAX_STATUS_VALUES and words and not info.flag_predicates:
            self.statuses.append((info, value, [get_root(word) for word in words]))
        kind = info.column.semantics.geography
        if kind in ("country", "us_state") and (region := find_region(value, kind)):
            self.regions[kind, region.name].append((info, value))


def link_values(context: ParseContext, index: ValueIndex, dataset: Dataset) -> list[Phrase]:
    """Return a VALUE phrase for each span that matches all or part of a cell value."""
    positions = [position for position, token in enumerate(context.tokens) if token.kind != "symbol"]
    spans = [
        (start, last + 1, [word for p in positions[offset:count] for word in split_words(context.get_word(p))])
        for offset, start in enumerate(positions)
        for count, last in enumerate(positions[offset : offset + _MAX_SPAN_WORDS], offset + 1)
    ]
    searched = _search_unindexed(context, index, dataset, spans)
    phrases = []
    for start, end, words in spans:
        if not words or (all(map(is_function_word, words)) and not _is_typed_as_code(context, start, end)):
            continue
        matches = list(_match_span(context, index, start, end, words)) + searched.get((start, end), [])
        linked: dict[ColumnInfo, Phrase] = {}
        for info, values, kind in matches:
            if info not in linked:
                features = {kind: 1.0} | _describe_value(context, info, start, end, words, kind, values)
                linked[info] = Phrase(start, end, "VALUE", InSet(info.reference, tuple(values)), features)
        phrases += [*linked.values(), *_link_either_column(context, linked)]
    return phrases + list(_link_opposites(context, index))


def _is_typed_as_code(context: ParseContext, start: int, end: int) -> bool:
    text = context.get_source_text(start, end)
    if context.get_word(start - 1) in ("in", "for") and text == "it" and context.get_word(end) in ("", "by", ",", "?"):
        return True
    if (
        text.istitle()
        and len(text) > 1
        and context.get_word(start - 1) not in ("", ".", "?", ";", ":")
        and not context.request.istitle()
    ):
        return end - start == 1
    return text.isupper() and not context.request.isupper() and (len(text) > 1 or (start > 0 and text != "I"))


def _match_span(context: ParseContext, index: ValueIndex, start: int, end: int, words: list[str]) -> Iterator[_Match]:
    """Yield the matches of `words`, the closest kind first."""
    text = "".join(words).replace(",", "")
    is_typed_as_code = _is_typed_as_code(context, start, end)
    is_code_like = is_typed_as_code or len(text) > 3 or not is_english_word(text) or text in ("usa", "uk")
    exact = [
        (info, value)
        for info, value in index.by_text.get(text, ())
        if len(words) == 1 or len(words) == len(split_words(value)) or not any(map(is_function_word, words))
        if is_code_like or not value.isupper() or info.column.distinct <= MAX_STATUS_VALUES
    ]
    yield from _group_by_column(exact, "value_exact")
    is_delimited = len(words) == 1 or not (is_function_word(words[0]) or is_function_word(words[-1]))
    for kind in {kind for kind, _ in index.regions} if is_code_like and is_delimited and len(words) < 6 else ():
        if (len(text) > 3 or is_typed_as_code or text in ("usa", "uk")) and (
            region := find_region(" ".join(words), kind)
        ):
            yield from _group_by_column(index.regions.get((kind, region.name), []), "value_region")
    if is_function_word(words[-1]) or (is_function_word(words[0]) and len(words) < 2):
        return
    stems, roots = [get_stem(word) for word in words], [get_root(word) for word in words]
    containing = [entry for entry in index.by_stem.get(stems[0], ()) if _contains_sequence(entry[2], stems)]
    whole = [(info, value) for info, value, value_stems in containing if len(value_stems) == len(stems)]
    whole += [(info, value) for info, value, value_roots in index.statuses if value_roots == roots]
    yield from _group_by_column(whole, "value_stem")
    if len(words) == 1 and len(text) > 2:
        synonyms = load_thesaurus().value_synonyms.get(roots[0], set())
        similar = [
            entry
            for entry in index.statuses
            if (entry[2][0] in synonyms and (len(entry[1]) > 1 or entry[0].column.distinct <= 5))
            or is_derivation(roots[0], entry[2][0])
        ]
        yield from _group_by_column([entry[:2] for entry in similar if len(entry[2]) == 1], "value_synonym")
        containing += similar
        if is_proper_noun(text) or (start > 0 and context.tokens[start].source.istitle()):
            codes = [entry[:2] for entry in index.statuses if _is_contraction(entry[1], text)]
            yield from _group_by_column(codes if len(codes) == 1 else [], "value_initials")
        if demonym := _DEMONYM.fullmatch(text):
            places = [(info, value) for info, value, _ in index.statuses if value.lower().startswith(demonym[1])]
            yield from _group_by_column(places, "value_synonym")
    if not text.isdigit() and len(text) > 2 and not is_function_word(words[0]):
        is_noun = len(words) == 1 and is_plural(words[0]) and start in set().union(*context.mentions.values())
        cells = [
            entry[:2]
            for entry in containing
            if not is_noun or get_singular(words[0]) in map(get_singular, split_words(entry[1]))
        ]
        partial = _group_by_column(cells, "value_partial")
        yield from (
            match for match in partial if len(match[1]) <= min(_MAX_PARTIAL_MATCHES, match[0].column.distinct - 1)
        )
    if (
        1 < len(words) < 5
        and not any(map(is_function_word, words))
        and context.name_positions.isdisjoint(range(start, end))
        and not _is_common_word(words[0])
    ):
        initials = "".join(word[0] for word in words)
        codes = [(i, value) for i, value in index.by_text.get(initials, ()) if value.isupper() and i.is_discrete]
        yield from _group_by_column(codes, "value_initials")


def _is_contraction(code: str, word: str) -> bool:
    """Return whether `code` is `word` with letters left out, as an upper-case abbreviation is."""
    letters = iter(word)
    return (
        code.isupper()
        and 3 < len(code) < len(word)
        and code[0].lower() == word[0]
        and all(letter in letters for letter in code.lower())
    )


def _contains_sequence(items: list[str], sequence: list[str]) -> bool:
    return any(items[offset : offset + len(sequence)] == sequence for offset in range(len(items) - len(sequence) + 1))


def _group_by_column(cells: list[tuple[ColumnInfo, str]], kind: str) -> list[_Match]:
    values: dict[ColumnInfo, dict[str, None]] = defaultdict(dict)
    for info, value in cells:
        values[info][value] = None
    return [(info, list(column_values), kind) for info, column_values in values.items()]


def _search_unindexed(
    context: ParseContext, index: ValueIndex, dataset: Dataset, spans: list[tuple[int, int, list[str]]]
) -> dict[tuple[int, int], list[_Match]]:
    """Return the whole-value matches in large columns, for the spans that hold a word with no other explanation."""
    mentioned = set().union(*context.mentions.values())
    unexplained = [
        position
        for position, token in enumerate(context.tokens)
        if position not in mentioned and token.kind != "symbol" and not _is_common_word(token.text)
    ]
    texts = {
        context.get_source_text(start, end).lower(): (start, end)
        for start, end, _ in (spans if index.unindexed else ())
        if any(start <= position < end for position in unexplained)
    }
    matches: dict[tuple[int, int], list[_Match]] = defaultdict(list)
    for info in index.unindexed if texts else ():
        table, column = index.origins[info.id]
        for _, value in dataset.find_values(table.model_copy(update={"columns": (column,)}), texts):
            if span := texts.get(value.lower()):
                matches[span].append((info, [value], "value_exact"))
    return matches


def _is_common_word(word: str) -> bool:
    keywords = load_keywords()
    is_keyword = any(
        category != "currency" for form in (word, get_singular(word)) for category, _ in keywords.get((form,), ())
    )
    return (
        is_keyword
        or is_function_word(word)
        or any(is_in_class(word, name) for name in ("filler", "neutral", "row_noun"))
    )


def _describe_value(
    context: ParseContext, info: ColumnInfo, start: int, end: int, words: list[str], kind: str, values: list[str]
) -> Features:
    is_exact = kind in ("value_exact", "value_region")
    is_large = info.column.distinct > MAX_STATUS_VALUES
    is_capitalized = start > 0 and context.tokens[start].source[0].isupper()
    names_column = context.name_positions.issuperset(range(start, end))
    is_common = all(_is_common_word(word) or get_root(word) in context.schema.topic_roots for word in words)
    return {
        "value_extra_words": len(words) - 1,
        "value_log_distinct": log10(max(info.column.distinct, 1)),
        "value_proper_noun": not is_exact and not is_common and (is_capitalized or any(map(is_proper_noun, words))),
        "value_common_word": is_common and not is_capitalized,
        "value_common_word_inexact": is_common
        and not is_exact
        and (is_large or kind != "value_stem" or (is_in_class(words[0], "filler") and not is_plural(words[0]))),
        "value_common_word_large": is_common and is_large and not is_capitalized,
        "value_inexact_large": is_large and not is_exact,
        "value_several": len(values) > 1 and not is_exact,
        "value_inside_name": kind == "value_partial"
        and is_large
        and not all(split_words(value)[: len(words)] == words for value in values),
        "value_several_large": len(values) > 1 and not is_exact and is_large,
        "value_names_column": names_column and not (is_exact and is_capitalized),
        "value_verb_form": kind == "value_stem" and words[-1].endswith("ed") and not values[0].lower().endswith("ed"),
        "link_other_side": info.has_word_in("other_side"),
        "value_number": words[0][0].isdigit() and len(words) == 1,
        "value_of_flag": bool(info.flag_predicates),
        "value_constant_column": info.column.distinct <= 1,
        "value_on_chart": info.id in context.chart_column_ids,
        "value_column_mentioned": _is_mentioned_elsewhere(context, info, start, end),
        "value_name_words": min(len(info.words), 4) - 1,
        "link_plural": get_singular(words[-1]) != words[-1],
    }


def _is_mentioned_elsewhere(context: ParseContext, info: ColumnInfo, start: int, end: int) -> float:
    """Return from 0 to 1.5 how clearly the other tokens name `info`. A word that columns share counts less."""
    outside = [position for position in context.mentions.get(info.id, ()) if not start <= position < end]
    column_counts = [sum(position in indices for indices in context.mentions.values()) for position in outside]
    return min(1.5, sum(1.0 if count == 1 else 0.6 for count in column_counts))


def _link_either_column(context: ParseContext, linked: dict[ColumnInfo, Phrase]) -> Iterator[Phrase]:
    """Yield the disjunction for a value that two paired columns share, such as a home and an away team."""
    columns = list(linked)
    for position, info in enumerate(columns[:-1]):
        if (other := context.schema.get_counterpart(info)) in columns[position + 1 :] and other:
            first, second = linked[info], linked[other]
            features = {name: min(value, second.features.get(name, 0)) for name, value in first.features.items()}
            features |= {"value_either_column": 1.0, "value_either_requested": _has_alternative(context, info, other)}
            yield Phrase(first.start, first.end, "CONDITION", Or((first.value, second.value)), features)


def _has_alternative(context: ParseContext, first: ColumnInfo, second: ColumnInfo) -> bool:
    mentions = context.mentions.get(first.id, set()) ^ context.mentions.get(second.id, set())
    return any(context.get_word(position + 1) in ("or", "and") and position + 2 in mentions for position in mentions)


def _link_opposites(context: ParseContext, index: ValueIndex) -> Iterator[Phrase]:
    """Yield the exclusion of a status for a word that negates it: "unresolved", or "open" against Closed."""
    for position, token in enumerate(context.tokens):
        opposites = get_opposite_roots(token.text)
        own_columns = {info for info, _, roots in index.statuses if opposites and roots == [get_root(token.text)]}
        cells = [(i, value) for i, value, roots in index.statuses if roots[0] in opposites and i not in own_columns]
        for info, values, _ in _group_by_column(cells, ""):
            predicate = Not(InSet(info.reference, tuple(values)))
            yield Phrase(position, position + 1, "CONDITION", predicate, {"link_antonym": 1.0})
