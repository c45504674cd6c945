"""Link spans of tokens to column names."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from chartchat.parser.lexicon import is_function_word, is_in_class, load_keywords, load_thesaurus
from chartchat.parser.phrases import Features, ParseContext, Phrase
from chartchat.parser.schema import ColumnInfo, Schema
from chartchat.parser.words import get_root, get_singular, is_english_word, is_inflected_verb, is_plural
from chartchat.query.nodes import Arithmetic
from chartchat.query.periods import SECONDS_PER_UNIT

# The ways in which a word can match a name word, the closest first. Each is also a feature, prefixed with "link_".
MATCH_KINDS = ("exact", "stem", "abbreviation", "derived", "contraction", "synonym", "related")
_DERIVATION_SUFFIXES = frozenset(
    ["r", "er", "or", "ur", "ant", "ent", "ee", "ship", "al", "ment", "ist", "ian", "i", "ful", "ness", "ership"]
)
_CONNECTIVES = frozenset(("of", "the", "in", "on", "a", "their", "is", "was", "(", ")", ".", ":", "/", "&"))
_MAX_COLUMNS_PER_SPAN = 6
_MAX_JOINED_WORDS = 6


def match_word(word: str, name_word: str) -> str | None:
    """Return the closest of MATCH_KINDS by which the request's `word` matches `name_word`, if any."""
    if word == name_word or get_singular(word) == get_singular(name_word):
        return "exact"
    if is_function_word(word) or is_function_word(name_word) or not (word.isalpha() and name_word.isalpha()):
        return None
    thesaurus, root, name_root = load_thesaurus(), get_root(word), get_root(name_word)
    if root == name_root:
        return "stem"
    roots = {root, *thesaurus.abbreviations.get(word, ())}
    name_roots = {name_root, *thesaurus.abbreviations.get(name_word, ())}
    if roots & name_roots:
        return "abbreviation"
    if word[0] == name_word[0]:
        short, long = sorted((word, name_word), key=len)
        if is_derivation(root, name_root):
            return "derived"
        if len(short) > 2 and not is_english_word(short) and short not in thesaurus.abbreviations:
            letters = iter(long)
            if long.startswith(short):
                return "abbreviation"
            if short == name_word and len(short) < 6 and all(letter in letters for letter in short):
                return "contraction"
    if any(name_roots & thesaurus.synonyms.get(item, set()) for item in roots):
        return "synonym"
    return "related" if name_roots & thesaurus.related.get(root, set()) else None


def is_derivation(first_root: str, second_root: str) -> bool:
    """Return whether one root is the other plus a derivational suffix, as with "smoker" and "smoke"."""
    short, long = sorted((first_root, second_root), key=len)
    bases = (short, short.removesuffix("e"), short + short[-1])
    return (len(short) > 3 or long == f"{short}er") and any(
        long.startswith(base) and long[len(base) :] in _DERIVATION_SUFFIXES for base in bases
    )


class NameIndex:
    """The name words of a schema, and the columns that have each."""

    def __init__(self, schema: Schema) -> None:
        self.occurrences: dict[str, list[tuple[ColumnInfo, int]]] = defaultdict(list)
        self.joined_words: dict[str, list[tuple[ColumnInfo, range]]] = defaultdict(list)
        self.initials: dict[str, list[tuple[ColumnInfo, range]]] = defaultdict(list)
        for info in schema.columns.values():
            texts = [word.text for word in info.words]
            for start, text in enumerate(texts):
                self.occurrences[text].append((info, start))
                for end in range(start + 1, min(len(texts), start + _MAX_JOINED_WORDS) + 1):
                    self.joined_words["".join(texts[start:end])].append((info, range(start, end)))
                    if end - start > 1:
                        for parts in {tuple(texts[start:end]), tuple(p for p in texts[start:end] if p != "per")}:
                            self.initials["".join(part[0] for part in parts)].append((info, range(start, end)))
        self.find_matches = lru_cache(maxsize=2000)(self._find_matches)

    def _find_matches(self, word: str) -> list[tuple[ColumnInfo, int, str]]:
        """Return (column, index in its words, match kind) for each name word that `word` matches."""
        kinds = ((name_word, match_word(word, name_word)) for name_word in self.occurrences)
        return [(info, index, kind) for name_word, kind in kinds if kind for info, index in self.occurrences[name_word]]


type _Step = tuple[int, range, str]  # the end token, the indices of the name words that it covers, and the match kind


def link_columns(context: ParseContext, index: NameIndex) -> list[Phrase]:
    """Return a COLUMN phrase for each span that matches all or part of a name, and fill `context.mentions`."""
    steps = _find_steps(context, index)
    phrases_by_span: dict[tuple[int, int], list[Phrase]] = defaultdict(list)
    context.name_positions |= {
        start
        for info, by_start in steps.items()
        for start, found in by_start.items()
        if any(
            kind in MATCH_KINDS[:3] and (info.head_index in indices or info.is_time or info.flag_predicates)
            for _, indices, kind in found
        )
    }
    for info, steps_by_start in steps.items():
        content_starts = {start for start in steps_by_start if not is_function_word(context.get_word(start))}
        context.mentions[info.id] = {
            start
            for start in content_starts
            if start not in context.name_positions or any(step[2] in MATCH_KINDS[:4] for step in steps_by_start[start])
        }
        for start in steps_by_start if content_starts else ():
            for end, matched in _extend_span(context, steps_by_start, start):
                if not any(start <= token_index < end for token_index in content_starts):
                    continue
                features = _describe_link(context, info, start, end, matched)
                features["link_context"] = any(
                    not start <= other < end and kind != "related" and info.words[indices[0]].weight == 1
                    for other in context.mentions[info.id]
                    for _, indices, kind in steps_by_start[other]
                    if indices[0] not in matched
                )
                phrases_by_span[start, end].append(Phrase(start, end, "COLUMN", info, features))
    phrases = []
    for (start, end), candidates in phrases_by_span.items():
        longer = {
            p.value
            for (s, e), others in phrases_by_span.items()
            if s <= start and end <= e and e - s > end - start
            for p in others
        }
        for phrase in candidates:
            phrase.features |= {"link_context": 0, "link_truncated": 1} if phrase.value in longer else {}
        candidates.sort(key=lambda phrase: -context.score_features(phrase.features))
        phrases += candidates[:_MAX_COLUMNS_PER_SPAN]
    return phrases + list(_link_by_quantity(context)) + list(_link_antonyms(context))


def _find_steps(context: ParseContext, index: NameIndex) -> dict[ColumnInfo, dict[int, list[_Step]]]:
    steps: dict[ColumnInfo, dict[int, list[_Step]]] = defaultdict(lambda: defaultdict(list))
    for start, token in enumerate(context.tokens):
        word = {"%": "percent", "#": "number"}.get(token.text, token.text)
        if not word[0].isalnum():
            continue
        for info, word_index, kind in index.find_matches(word):
            steps[info][start].append((start + 1, range(word_index, word_index + 1), kind))
        if token.source.isupper() or not (is_english_word(word) or is_function_word(word)):
            for info, indices in index.initials.get(get_singular(word), ()):
                steps[info][start].append((start + 1, indices, "contraction"))
        if len(word) == 1 and context.get_word(start + 1) in ("/", "&") and len(context.get_word(start + 2)) == 1:
            for info, indices in index.initials.get(word + context.get_word(start + 2), ()):
                steps[info][start].append((start + 3, indices, "abbreviation"))  # "P/E"
        for end in range(start + 1, min(len(context.tokens), start + 4) + 1):
            words = [item.text for item in context.tokens[start:end]]
            joined = "".join(words)
            for info, indices in index.joined_words.get(joined) or index.joined_words.get(joined.removesuffix("s"), []):
                if len(indices) != len(words) and (len(indices) > 1 or not any(map(is_function_word, words))):
                    steps[info][start].append((end, indices, "exact"))
            if len(words) > 2 and not is_function_word(words[0]) and not is_function_word(words[-1]):
                for info, word_index in index.occurrences.get("".join(item[0] for item in words), ()):
                    if not is_english_word(info.words[word_index].text) or info.column.name.isupper():
                        steps[info][start].append((end, range(word_index, word_index + 1), "abbreviation"))
    return steps


def _extend_span(
    context: ParseContext, steps: dict[int, list[_Step]], start: int
) -> Iterator[tuple[int, dict[int, str]]]:
    """Yield each end of a span from `start`, with the match kind of each name word that the span covers."""
    matched: dict[int, str] = {}
    position = start
    while position < len(context.tokens):
        unused = [step for step in steps.get(position, ()) if not any(index in matched for index in step[1])]
        if unused:
            position, indices, kind = min(unused, key=lambda step: (MATCH_KINDS.index(step[2]), -len(step[1])))
            matched = matched | dict.fromkeys(indices, kind)
            yield position, matched
        elif context.get_word(position) in _CONNECTIVES:
            position += 1
        else:
            return


def _describe_link(context: ParseContext, info: ColumnInfo, start: int, end: int, matched: dict[int, str]) -> Features:
    words = [token.text for token in context.tokens[start:end]]
    matched_weight = sum(info.words[index].weight for index in matched)
    missing_share = 1 - matched_weight / sum(word.weight for word in info.words)
    is_literal = all(kind in MATCH_KINDS[:3] for kind in matched.values())
    is_whole = len(matched) == len(info.words) and is_literal
    is_keyword = all(
        (word,) in load_keywords() or is_in_class(word, "filler") or is_function_word(word) for word in words
    )
    features: Features = {f"link_{kind}": 1.0 for kind in matched.values()}
    return (
        features
        | {
            "link_whole_name": is_whole,
            "link_missing_share": missing_share,
            "link_missing_head": info.head_index not in matched and not (info.flag_predicates or info.is_time),
            "link_plural_modifier": info.is_numeric
            and len(info.words) - 1 not in matched
            and is_plural(words[-1])
            and all(words[-1] != word.text for word in info.words)
            and is_literal
            and info.words[-1].text not in ("count", "number")
            and not info.unit,
            "link_unrequested_code": info.column.kind == "identifier" and len(info.words) - len(matched) > 1,
            "link_other_side": any(
                is_in_class(word.text, "other_side") for index, word in enumerate(info.words) if index not in matched
            ),
            "link_contraction_of_verb": "contraction" in matched.values() and is_in_class(words[0], "neutral"),
            "link_code_of_name": _is_code_of_name(context.schema, info, matched),
            "link_missing_percent": any(word.text in ("percent", "percentage", "pct") for word in info.words)
            and not {"%", "percent", "percentage", "pct", "share", "rate"} & {token.text for token in context.tokens},
            "link_time_word": not is_whole
            and len(words) == 1
            and get_singular(words[0]) in SECONDS_PER_UNIT
            and not info.is_time
            and bool(context.schema.time_columns),
            "link_missing_last": (
                len(info.words) - 1 not in matched and not is_in_class(info.words[-1].text, "key_name")
            )
            or (0 not in matched and info.words[0].text == "type"),
            "link_outranked": not is_literal and end - start == 1 and start in context.name_positions,
            "link_minor_words_only": matched_weight < 1,
            "link_extra_words": min(len(matched), end - start) - 1,
            "link_keyword": is_keyword
            and not (is_literal and missing_share < 0.3)
            and context.get_word(start - 1) not in ("by", "per", "each", "which"),
            "link_inexact_keyword": (is_keyword and not is_literal)
            or (len(words) > 1 and any(_is_inexact_keyword(word, info) for word in words)),
            "link_number_of": words[:2] == ["number", "of"] and not info.is_numeric,
            "link_inexact_part": not is_literal
            and missing_share > 0.4
            and len(matched) == 1
            and not info.flag_predicates,
        }
        | describe_column(context, info, words[-1])
    )


def _is_code_of_name(schema: Schema, info: ColumnInfo, matched: dict[int, str]) -> bool:
    """Return whether `info` holds unrequested codes for the values of another column, which reads better."""
    has_code_word = is_in_class(info.words[-1].text, "code_name")
    stem = [word.text for word in (info.words[:-1] if has_code_word else info.words)]
    names = ([*stem, "name"], [*stem, "description"], [*stem, "title"], *([stem] * has_code_word))
    is_requested = has_code_word and len(info.words) - 1 in matched
    return not is_requested and any(
        [word.text for word in other.words] in names
        and other.column.type == "text"
        and other.column.distinct < 2 * info.column.distinct
        for other in schema.columns.values()
    )


def _is_inexact_keyword(word: str, info: ColumnInfo) -> bool:
    is_keyword = (word,) in load_keywords() or is_in_class(word, "filler")
    return (
        is_keyword
        and not is_function_word(word)
        and all(match_word(word, item.text) not in ("exact", "abbreviation") for item in info.words)
    )


def describe_column(context: ParseContext, info: ColumnInfo, last_word: str) -> Features:
    """Return the features of a link to `info` that do not depend on how its name was matched."""
    return {
        "link_on_chart": info.id in context.chart_column_ids,
        "link_main_column": info in (context.schema.main_measure, context.schema.time_column),
        "link_constant_column": info.column.distinct <= 1,
        "link_plural": is_plural(last_word),
        "link_verb": is_inflected_verb(last_word),
    }


def _link_by_quantity(context: ParseContext) -> Iterator[Phrase]:
    """Yield links from money words to money columns, and from a panel's name to its measure or its series."""
    schema = context.schema
    amounts = [info for info in schema.numeric_columns if info.is_money]
    amounts.sort(key=lambda info: info is not schema.main_measure)
    if (
        not amounts
        and schema.main_measure
        and schema.main_measure.is_additive
        and not schema.main_measure.column.semantics.quantity
    ):
        amounts = [schema.main_measure]
    for index, token in enumerate(context.tokens):
        is_named = any(index in context.mentions.get(info.id, ()) for info in amounts)
        if is_in_class(token.text, "money") and not is_named:
            for info in amounts[:3]:
                features = {
                    "link_money": 1.0,
                    "link_money_rate": not info.is_additive and not info.column.semantics.is_summable,
                }
                features["link_money_main"] = info.is_money and (info is schema.main_measure or len(amounts) == 1)
                features["guess"] = not info.is_money and len(schema.numeric_columns) > 1
                features["link_keyword"] = is_in_class(token.text, "filler") and context.get_word(index - 1) not in (
                    "total",
                    "average",
                    "avg",
                    "median",
                )
                features["link_outranked"] = index in context.name_positions
                if info is schema.main_measure:
                    context.mentions.setdefault(info.id, set()).add(index)
                yield Phrase(index, index + 1, "COLUMN", info, features | describe_column(context, info, token.text))
            if isinstance(total := schema.amount, Arithmetic) and token.text != "cost":
                yield Phrase(
                    index,
                    index + 1,
                    "NUMERIC",
                    total,
                    {
                        "link_price_times_quantity": 1.0,
                        "link_keyword": is_in_class(token.text, "filler"),
                        "link_verb": is_inflected_verb(token.text),
                    },
                )
        if (
            get_root(token.text) in schema.name_roots
            and index not in context.name_positions
            and (schema.is_panel or schema.table.long_of)
        ):
            series = [
                schema.columns[column_id]
                for column_id in schema.table.semantics.key
                if not schema.columns[column_id].is_time
            ]
            if len(series) == 1 and context.get_word(index - 1) in ("by", "each", "per", "which"):
                yield Phrase(index, index + 1, "COLUMN", series[0], {"link_table_name": 1.0, "link_related": 1.0})
            elif schema.main_measure and (
                len(schema.numeric_columns) == 1 or schema.main_measure.words[0].text in ("count", "value", "number")
            ):
                yield Phrase(index, index + 1, "COLUMN", schema.main_measure, {"link_table_name": 1.0})


def _link_antonyms(context: ParseContext) -> Iterator[Phrase]:
    """Yield the false side of a flag for a word that negates its name: "retained", "uninsured"."""
    for index, token in enumerate(context.tokens):
        opposites = get_opposite_roots(token.text)
        for info in context.schema.columns.values() if opposites else ():
            if info.flag_predicates and info.roots & opposites:
                context.mentions.setdefault(info.id, set()).add(index)
                yield Phrase(index, index + 1, "CONDITION", info.flag_predicates[1], {"link_antonym": 1.0})


def get_opposite_roots(word: str) -> set[str]:
    prefixed = {get_root(word[len(prefix) :]) for prefix in ("un", "non") if word.startswith(prefix) and len(word) > 5}
    return prefixed | load_thesaurus().antonyms.get(get_root(word), set())
