"""Annotate each span of a request with every candidate meaning, and each token with the cost of skipping it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from chartchat.data.dataset import Dataset
from chartchat.parser.lexicon import is_function_word, is_in_class, load_keywords, load_thesaurus, load_word_classes
from chartchat.parser.linking.columns import describe_column, link_columns
from chartchat.parser.linking.sources import SourceIndex
from chartchat.parser.linking.values import link_values
from chartchat.parser.literals import annotate_literals
from chartchat.parser.phrases import Entity, Features, ParseContext, Phrase, Ranking
from chartchat.parser.tokens import Token, tokenize_request
from chartchat.parser.words import (
    get_lemma,
    get_root,
    get_singular,
    get_stem,
    is_english_word,
    is_inflected_verb,
    is_plural,
    is_proper_noun,
    is_verb_form,
)
from chartchat.query.definitions import get_table_definitions
from chartchat.query.nodes import Expression, InSet, Join, Labeled, is_aggregated, is_predicate
from chartchat.query.periods import SECONDS_PER_UNIT

# Skipping a token of the last four classes is never silent: it ends in a question.
type SkipClass = Literal[
    "function",
    "filler",
    "linked_filler",
    "style",
    "neutral",
    "linked_neutral",
    "name_part",
    "column",
    "condition",
    "operator",
    "unknown",
]

# Keyword categories that change the numbers.
_OPERATOR_CATEGORIES = frozenset((
    "not", "exclude", "or", "unsupported", "minus", "times", "divided_by", "as_percent_of", "rolling", "rate",
    "difference", "missing", "first_time", "latest", "MAGNITUDE", "ORDINAL_WORD", "TEXT_MATCH", "instead_of", "once",
    "never",
    "AGGREGATE", "QUANTILE", "EXTREME", "FREQUENCY_EXTREME", "COMPARE", "SIGN", "UNIT", "PERIODIC", "LAG", "TO_DATE",
    "CALCULATION", "MONTH", "MONTH_RANGE", "SEASON", "WEEKDAYS", "DAY_PART", "NAMED_HOUR", "NUMBER_WORD", "DIRECTION",
    "count", "duration", "last",
))  # fmt: skip
_GENERIC_DEGREES = frozenset((
    "highest", "largest", "biggest", "smallest", "higher", "larger", "bigger", "smaller", "latest", "later", "earlier",
))  # fmt: skip
_CHART_NOUNS = ("chart", "graph", "plot", "way", "total", "number", "value", "time", "name")
_MAX_KEYWORD_WORDS = 5
_MAX_GUESSES_PER_TYPE = 4


@dataclass
class Annotations:
    phrases: list[Phrase]
    skip_classes: list[SkipClass]
    cues: list[Phrase]


def correct_spelling(tokens: list[Token], index: SourceIndex) -> list[Token]:
    """Return `tokens` with each non-word replaced by the one keyword, name word or status word next to it."""

    def correct_token(token: Token) -> Token:
        word = token.text
        if (
            token.kind != "word"
            or len(word) < 3
            or token.source.isupper()
            or is_english_word(word)
            or word in _get_lexicon_words()
        ):
            return token
        is_linked = index.names.find_matches(word) or word in index.names.joined_words or word in index.names.initials
        if is_linked or word in index.values.by_text or get_stem(word) in index.values.by_stem or not word.isalpha():
            return token
        for vocabulary in (index.spelling_words, _get_lexicon_words()):
            for form, suffix in dict.fromkeys(((word, ""), (re.sub("ies$", "y", word).removesuffix("s"), "s"))):
                matches = process.extract(form, vocabulary, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8))
                closest = [text for text, distance, _ in matches if distance == matches[0][1] and text[0] == word[0]]
                closest = [text for text in closest if len(word) > 4 or sorted(text) == sorted(word) or len(text) > 4]
                closest = (
                    [text for text in closest if len(text) > len(word)] or closest
                    if len(set(map(get_root, closest))) > 1
                    else closest
                )
                if len(set(map(get_root, closest))) == 1:
                    return replace(token, text=re.sub("(?<![aeiou])ys$", "ies", closest[0] + suffix))
        return token

    return [correct_token(token) for token in tokens]


@cache
def _get_lexicon_words() -> dict[str, str]:
    words = {word for phrase in load_keywords() for word in phrase} | load_thesaurus().abbreviations.keys()
    return {
        word: word
        for word in sorted(words.union(*load_word_classes().values(), load_thesaurus().units, load_thesaurus().words))
    }


def annotate_request(context: ParseContext, index: SourceIndex, dataset: Dataset) -> Annotations:
    keywords = list(_annotate_keywords(context))
    links = link_columns(context, index.names)
    links += link_values(context, index.values, dataset)
    links += [*_annotate_definitions(context, dataset), *_annotate_adjectives(context)]
    for phrase in links:
        phrase.score = context.score_features(phrase.features)
    skip_classes = [_classify_token(context, position, keywords, links) for position in range(len(context.tokens))]
    others = [
        *annotate_literals(context),
        *_annotate_entities(context, links, skip_classes),
        *_annotate_guesses(context, index, skip_classes),
    ]
    for phrase in keywords:
        is_name = phrase.end - phrase.start == 1 and phrase.start in context.name_positions
        phrase.features["keyword_is_name"] = is_name and phrase.category in (
            "CALCULATION",
            "LAG",
            "KIND",
            "SEASON",
            "COLOR",
        )
    _mark_nested_phrases([*keywords, *links, *others])
    for phrase in (*keywords, *links, *others):
        phrase.score = context.score_features(phrase.features)
    return Annotations([*keywords, *links, *others], skip_classes, [p for p in keywords if p.category == "CUE"])


def _mark_nested_phrases(phrases: list[Phrase]) -> None:
    """Add a feature to each phrase that lies inside a longer name, value or keyword, which is the likelier reading."""
    spans = {
        (phrase.start, phrase.end, "inside_link" if phrase.category in ("COLUMN", "VALUE") else "inside_keyword")
        for phrase in phrases
        if phrase.end - phrase.start > 1 and (phrase.features.get("keyword_extra_words") or phrase.score > 0.5)
        if phrase.category != "CUE"
    }
    for phrase in phrases:
        for start, end, name in spans:
            if start <= phrase.start and phrase.end <= end and phrase.end - phrase.start < end - start:
                phrase.features[name] = phrase.category.isupper()


def _annotate_keywords(context: ParseContext) -> Iterator[Phrase]:
    """Yield each keyword phrase, and each token as a category of its own for the literal words in rule patterns."""
    keywords, words = load_keywords(), [token.text for token in context.tokens]
    for start, word in enumerate(words):
        yield from (Phrase(start, start + 1, f"'{form}") for form in {word, get_singular(word)})
        for end in range(start + 1, min(len(words), start + _MAX_KEYWORD_WORDS) + 1):
            forms = {tuple(words[start:end]), (*words[start : end - 1], get_singular(words[end - 1]))}
            for category, value in sorted({entry for form in forms for entry in keywords.get(form, ())}, key=str):
                yield Phrase(
                    start,
                    end,
                    category,
                    value,
                    {
                        "keyword_extra_words": end - start - 1,
                        "keyword_plural": category in ("AGGREGATE", "CALCULATION", "LAG")
                        and end - start == 1
                        and is_plural(word)
                        and not word.startswith("percent"),
                    },
                )
        if unit := load_thesaurus().units.get(get_singular(word)):
            yield Phrase(start, start + 1, "MEASUREMENT_UNIT", unit)


def _annotate_definitions(context: ParseContext, dataset: Dataset) -> Iterator[Phrase]:
    """Yield the meaning of each span that the user has defined for this source."""
    roots = [get_root(token.text) for token in context.tokens]
    for definition in get_table_definitions(dataset.definitions, context.schema.table):
        name_roots, meaning = [get_root(token.text) for token in tokenize_request(definition.term)], definition.value
        for start in range(len(roots)):
            end = start + len(name_roots)
            if name_roots and roots[start:end] == name_roots:
                features: Features = {"link_definition": 1.0, "link_plural": is_plural(context.get_word(end - 1))}
                if info := context.schema.get_column(meaning):
                    yield Phrase(start, end, "COLUMN", info, features)
                elif is_predicate(meaning):
                    yield Phrase(start, end, "VALUE" if isinstance(meaning, InSet) else "CONDITION", meaning, features)
                else:
                    yield Phrase(
                        start,
                        end,
                        "MEASURE" if is_aggregated(meaning) else "NUMERIC",
                        Labeled(meaning, definition.term),
                        features,
                    )


def _annotate_adjectives(context: ParseContext) -> Iterator[Phrase]:
    """Yield a SUPERLATIVE, a COMPARATIVE or a plain GRADED phrase for an adjective that grades a column."""
    for position, token in enumerate(context.tokens):
        targets = load_thesaurus().adjectives.get(get_lemma(token.text)) or load_thesaurus().adjectives.get(token.text)
        if not targets:
            continue
        previous = context.get_word(position - 1)
        start = position - (previous in ("most", "least", "more", "less", "how"))
        is_superlative = token.text.endswith("est") or previous in ("most", "least")
        is_comparative = token.text.endswith("er") or previous in ("more", "less")
        if not (is_superlative or is_comparative or previous == "how"):
            continue
        category = "SUPERLATIVE" if is_superlative else "COMPARATIVE" if is_comparative else "GRADED"
        if is_superlative and (token.text,) not in load_keywords():
            direction = "max" if targets[0][1] != (previous == "least") else "min"
            yield Phrase(start, position + 1, "RANKING", Ranking(direction), {"link_adjective_alone": 1.0})
        graded: list[tuple[Expression, frozenset[str]]] = [
            (info.reference, info.roots) for info in context.schema.numeric_columns + context.schema.time_columns
        ]
        graded += [(duration, frozenset({"durat"})) for duration in context.schema.durations]
        for expression, roots in graded:
            info = context.schema.get_column(expression)
            for rank, (root, is_high) in enumerate(targets):
                if root in roots and not (info and info.is_time and root not in ("year", "date", "birth", "born")):
                    direction = "max" if is_high != (previous in ("least", "less")) else "min"
                    features: Features = {"link_adjective": 1.0, "link_adjective_rank": min(rank, 3)}
                    features["link_adjective_keyword"] = token.text in _GENERIC_DEGREES
                    if info:
                        features |= describe_column(context, info, "") | {
                            "link_context": bool(context.mentions.get(info.id))
                        }
                    yield Phrase(start, position + 1, category, Ranking(direction, measure=expression), features)
                    break


def _classify_token(context: ParseContext, position: int, keywords: list[Phrase], links: list[Phrase]) -> SkipClass:
    token = context.tokens[position]
    word = token.text
    covering = [phrase for phrase in links if phrase.start <= position < phrase.end]
    own = [phrase for phrase in covering if phrase.end - phrase.start == 1]
    if word == "no" and context.get_word(position + 1) == "," and position == 0:
        return "function"
    if word == "change" and position and context.get_word(position + 1) in ("in", "from", "since", "between"):
        return "operator"
    if word == "many":
        return "style"
    if is_function_word(word):
        return "condition" if any(phrase.category == "VALUE" for phrase in own) else "function"
    is_filler = (
        is_in_class(word, "filler") and not (is_plural(word) and is_in_class(word, "row_noun") and covering)
    ) or get_root(word) in context.schema.topic_roots
    is_filler |= any(phrase.category == "CUE" and phrase.start <= position < phrase.end for phrase in keywords)
    if any(_is_condition_link(phrase, is_filler or is_in_class(word, "neutral")) for phrase in covering):
        return "condition"
    categories = {phrase.category for phrase in keywords if phrase.start == position and phrase.end == position + 1}
    operators = categories & _OPERATOR_CATEGORIES - ({"COMPARE"} if is_in_class(word, "neutral") else set())
    if "KIND" in categories and get_singular(word) not in ("bar", "line", "box", "cluster", "curve"):
        operators.add("KIND")
    is_only_topic = "PERIODIC" in categories or (
        "UNIT" in categories and is_plural(word) and _get_previous_word(context, position).isdigit()
    )
    if token.kind in ("number", "date", "clock") or (operators and (is_only_topic or not is_filler)):
        return "operator"
    if is_filler and not _is_required(context, position, covering):
        is_name = any(
            p.category == "COLUMN"
            and p.features.get("link_exact")
            and (not p.features.get("link_missing_head") or context.get_word(position - 1) == "by")
            for p in covering
        )
        is_whole_name = any(phrase.features.get("link_whole_name") for phrase in own)
        is_whole_name |= is_plural(word) and any(p.category == "COLUMN" and _names_entity(p) for p in own)
        return (
            "linked_filler"
            if is_whole_name or (is_name and get_root(word) not in context.schema.topic_roots)
            else "filler"
        )
    if any(phrase.features.get("link_whole_name") or phrase.features.get("link_definition") for phrase in covering):
        return "column"
    if is_in_class(word, "restrictive") and context.get_word(position + 1) != "from":
        return "condition" if covering else "unknown"
    numeric_links = [phrase.features for phrase in own if phrase.category == "COLUMN" and phrase.value.is_numeric]
    if any(
        not features.get("link_missing_head")
        and (features.get("link_exact") or (features.get("link_money") and not features.get("link_verb")))
        for features in numeric_links
    ):
        return "name_part"
    is_participle = word.endswith(("ed", "paid", "sold")) and not is_in_class(word, "transparent_participle")
    if (
        is_participle
        and is_plural(context.get_word(position + 1))
        and _get_previous_word(context, position) in ("", "of", "many", "for", "only", "by")
    ):
        return "column" if covering else "unknown"  # "paid orders"
    if (is_in_class(word, "neutral") or is_in_class(word, "row_noun")) and not _is_required(
        context, position, covering
    ):
        heads = [
            p for p in own if p.category == "COLUMN" and not p.features.get("link_missing_head") and not p.value.is_time
        ]
        heads += [
            p
            for p in own
            if p.category == "COLUMN"
            and p.value.is_date
            and p.value is not context.schema.time_column
            and not p.features.get("link_synonym")
        ]
        return (
            "linked_neutral"
            if any(p.value.is_date for p in heads)
            or any(p.value.is_numeric or not p.features.get("link_verb") for p in heads)
            else "neutral"
        )
    if any(phrase.features.get("link_exact") or phrase.features.get("link_stem") for phrase in own):
        return "name_part"
    if (
        any(not category.startswith("'") for category in categories - {"COLOR", "currency", "MEASUREMENT_UNIT"})
        and not is_filler
    ):
        return "style"
    if covering and not is_filler and max(phrase.score for phrase in covering) > context.weights["skip_unknown"]:
        return "column"
    has_outcomes = any(
        info.column.semantics.positive_values or "status" in info.roots for info in context.schema.columns.values()
    )
    is_relation = is_inflected_verb(word) and is_verb_form(word) and not token.source[0].isupper()
    return "neutral" if is_relation and not has_outcomes and not _modifies_next_word(context, position) else "unknown"


def _is_condition_link(phrase: Phrase, is_common_word: bool) -> bool:
    features = phrase.features
    if phrase.category == "COLUMN":
        is_close = any(features.get(name) for name in ("link_exact", "link_stem", "link_derived"))
        is_partial = features.get("link_missing_share", 0) > 0.5
        return bool(phrase.value.flag_predicates) and is_close and not (is_common_word and is_partial)
    is_whole_value = (
        features.get("link_antonym")
        or features.get("value_exact")
        or features.get("value_stem")
        or features.get("value_region")
        or features.get("value_synonym")
    )
    is_incidental = (
        features.get("value_common_word_large")
        or features.get("value_common_word_inexact")
        or features.get("value_constant_column")
        or features.get("value_of_flag")
    )
    return bool(is_whole_value and not is_incidental) and not (is_common_word and features.get("value_names_column"))


def _get_previous_word(context: ParseContext, position: int) -> str:
    """Return the nearest word before `position` that is not an article or a possessive."""
    words = (context.get_word(index) for index in range(position - 1, -2, -1))
    return next(word for word in words if word not in ("a", "an", "the", "our", "their", "its", "my"))


def _modifies_next_word(context: ParseContext, position: int) -> bool:
    following = context.get_word(position + 1)
    return (
        following.isalpha() and not is_function_word(following) and following not in ("most", "more", "last", "since")
    )


def _is_required(context: ParseContext, position: int, links: list[Phrase]) -> bool:
    """Return whether token `position` is the whole object of "by" or of an aggregate, and so must name a column."""
    previous = _get_previous_word(context, position)
    is_object = previous in ("by", "per", "each", "average", "avg", "mean", "median", "which")
    is_about_chart = context.get_word(position) in _CHART_NOUNS
    is_verb = is_inflected_verb(context.get_word(position)) and previous not in ("by", "per")
    is_linked = any(phrase.category == "COLUMN" and phrase.features.get("link_exact") for phrase in links)
    return is_object and not (is_about_chart or is_verb or is_linked or _modifies_next_word(context, position))


def _annotate_entities(context: ParseContext, links: list[Phrase], skip_classes: list[SkipClass]) -> Iterator[Phrase]:
    """Yield an ENTITY phrase for each noun that may stand for the table's rows."""
    schema = context.schema
    topic_synonyms = set().union(*(load_thesaurus().synonyms.get(root, ()) for root in schema.topic_roots))
    table_roots = {get_root(word) for table in context.tables for word in table.name.split("_")}
    row_noun = schema.table.semantics.entity or ""
    has_own_key = not schema.describes_people and any(
        info.is_unique and info.column.semantics.entity for info in schema.columns.values()
    )
    for position, token in enumerate(context.tokens):
        word, root = token.text, get_root(token.text)
        if (
            token.kind != "word"
            or is_function_word(word)
            or is_inflected_verb(word)
            or (word == "line" and root not in schema.topic_roots)
        ):
            continue
        is_noun = (
            is_plural(word)
            or word in row_noun.split()
            or any(get_singular(part) == word != part for part in schema.table.name.split("_"))
        )
        is_time_unit = get_singular(word) in SECONDS_PER_UNIT and get_singular(word) != row_noun
        if is_time_unit or (root in schema.topic_roots and not (is_noun or is_in_class(word, "row_noun"))):
            continue
        is_topic = root in schema.topic_roots or root in topic_synonyms
        is_generic = get_singular(word) in load_word_classes()["row_noun"]
        is_open_class = (
            skip_classes[position] in ("unknown", "neutral", "name_part")
            and is_plural(word)
            and is_english_word(word)
            and not token.source.isupper()
        )
        is_excluded = is_in_class(word, "restrictive") or is_in_class(word, "measure_noun")
        if not (root in schema.topic_roots or ((is_topic or is_generic or is_open_class) and not is_excluded)):
            continue
        columns = [p for p in links if p.category == "COLUMN" and p.start == position and p.end == position + 1]
        columns_of_key = [p for p in columns if p.value.id in schema.table.semantics.key and not p.value.is_time]
        is_row_word = get_singular(word) in ("row", "record", "entry", "observation", "line")
        is_other_kind = (
            is_in_class(word, "person") and has_own_key and not is_in_class(row_noun.rpartition(" ")[2], "person")
        )
        features: Features = {
            "entity_topic" if is_topic else "entity_generic" if is_generic else "entity_unknown": 1.0,
            "entity_is_value": skip_classes[position] == "condition" and root not in schema.topic_roots,
            "entity_of_other_table": root not in schema.topic_roots
            and root in table_roots
            and not isinstance(schema.source, Join),
            "entity_names_series": schema.is_panel and bool(columns_of_key),
            "entity_names_date": not is_topic
            and any(p.value.is_date and not p.features.get("link_synonym") for p in columns),
            "entity_shadowed": not is_row_word and any(_names_entity(phrase) for phrase in columns),
            "entity_doubtful": not (is_row_word or root in schema.topic_roots)
            and (
                schema.is_panel
                or (is_other_kind and not is_topic)
                or (token.source[0].isupper() and position > 0 and not is_generic)
            ),
            "entity_of_panel": schema.is_panel
            and not is_row_word
            and get_singular(word) != row_noun
            and not (is_generic and root in schema.name_roots and not columns_of_key),
            "link_plural": is_plural(word),
        }
        yield Phrase(position, position + 1, "ENTITY", Entity(), features)
        if position and (context.get_word(position - 1), get_singular(word)) in (("order", "line"), ("line", "item")):
            yield Phrase(position - 1, position + 1, "ENTITY", Entity(), features | {"keyword_extra_words": 2})


def _names_entity(phrase: Phrase) -> bool:
    """Return whether the COLUMN `phrase` gives its noun a meaning other than one for each row."""
    info, features = phrase.value, phrase.features
    is_close = features.get("link_exact") or (
        features.get("link_synonym")
        and info.column.semantics.entity
        and not features.get("link_missing_share", 0) > 0.4
    )
    is_head = not (features.get("link_missing_head") or features.get("link_missing_last")) and features.get(
        "link_missing_share", 1
    ) < (0.7 if info.is_numeric or info.column.kind == "identifier" else 0.4)
    return bool(is_close and is_head) and not (info.is_time or (info.is_unique and not info.is_numeric))


def _annotate_guesses(context: ParseContext, index: SourceIndex, skip_classes: list[SkipClass]) -> Iterator[Phrase]:
    """Yield the columns and values that a run of unknown words might mean. A guess is only ever offered as a choice."""
    schema = context.schema
    for run in list(re.finditer("u+", "".join("u" if name == "unknown" else " " for name in skip_classes)))[:3]:
        start, end = run.span()
        text = " ".join(token.text for token in context.tokens[start:end])
        similarity = {info: fuzz.ratio(text, info.column.name.lower()) / 100 for info in schema.columns.values()}
        usable = [
            info for info in schema.columns.values() if info.column.distinct > 1 and not context.mentions.get(info.id)
        ]
        usable.sort(
            key=lambda info: (
                -similarity[info] * (similarity[info] > 0.6),
                info is not schema.main_measure,
                is_in_class(info.words[-1].text, "code_name"),
            )
        )
        groups = (
            [info for info in usable if info.is_numeric and not info.flag_predicates],
            [info for info in usable if info.flag_predicates],
            [info for info in usable if info.column.kind.endswith("category") and not info.flag_predicates],
        )
        for info in (info for group in groups for info in group[:_MAX_GUESSES_PER_TYPE]):
            features = {
                "guess": 1.0,
                "guess_similarity": max(similarity[info] - 0.5, 0),
                "link_code_of_name": is_in_class(info.words[-1].text, "code_name"),
            }
            yield Phrase(
                start, end, "COLUMN", info, features | describe_column(context, info, context.get_word(end - 1))
            )
        codes = [
            (i, v, fuzz.ratio(text, v.lower()) / 100 - 0.3)
            for i, v, _ in index.values.statuses
            if v.isupper() and 1 < len(v) < 6 and v[0].lower() == text[0]
        ]
        matches = process.extract(
            text.replace(" ", ""), list(index.values.by_text), scorer=fuzz.ratio, score_cutoff=70, limit=3
        )
        cells = [(*cell, score / 100 - 0.5) for key, score, _ in matches for cell in index.values.by_text[key]]
        cells += [(i, value, 0) for i, value, _ in index.values.statuses if i.column.semantics.positive_values][:4]
        for info, value, closeness in (
            cells + codes[: 4 * (is_proper_noun(text) or context.tokens[start].source[0].isupper())]
        ):
            yield Phrase(
                start, end, "VALUE", InSet(info.reference, (value,)), {"guess": 1.0, "guess_similarity": closeness}
            )
