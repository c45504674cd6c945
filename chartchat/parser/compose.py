"""Compose annotated phrases bottom-up by the grammar's rules, then search for the best sequences of clauses.

A pattern is a list of elements. An element is a category in capitals, a tag of the lexicon, or a literal word. It may
list alternatives with `|`, end in `?` to be optional, and start with `name:`. Its value is passed to the rule as the
argument `name`, or else as its category in lower case, if the rule has that parameter; a tag or a word passes its text.
A rule may also take `context`, and the matched phrases as `children`.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from chartchat.parser.annotate import Annotations
from chartchat.parser.lexicon import load_keywords, load_word_classes
from chartchat.parser.phrases import Features, ParseContext, Phrase

# The categories that completion reads. A parse is a sequence of them, with the other tokens skipped.
CLAUSE_CATEGORIES = frozenset(
    [
        "MEASURE",
        "ENTITY",
        "COUNT",
        "STATISTIC",
        "DIMENSION",
        "PER",
        "CONDITION",
        "RANKING",
        "OTHER",
        "SORT",
        "OPERATION",
        "SCALING",
        "TIME_COLUMN",
        "TARGET_UNIT",
        "BIN_WIDTH",
        "FIRST",
        "REMOVAL",
        "REPLACED",
        "EDIT",
    ]
)
PHRASES_PER_CELL = 6  # for each span and category
BEAM_WIDTH = 40
MAX_SCORE_GAP = 7.0
_MAX_GAP_TOKENS = 3


@dataclass(frozen=True, slots=True)
class Scored:
    value: Any
    features: Features


def with_features(value: Any, **features: float) -> Scored | None:
    """Return the result of a rule with `features` attached, or None if `value` is None."""
    return None if value is None else Scored(value, features)


@dataclass(frozen=True)
class Rule:
    """`function` returns the value of the new phrase, a Scored value, a list of alternatives, or None to reject."""

    category: str
    patterns: tuple[str, ...]
    function: Callable[..., Any]
    weight: float

    @property
    def feature(self) -> str:
        return f"rule_{self.function.__name__}"


RULES: list[Rule] = []


def rule[F: Callable[..., Any]](category: str, *patterns: str, weight: float = 0.0) -> Callable[[F], F]:
    """Register a function that builds a `category` phrase from any of `patterns`. `weight` is its prior weight."""

    def register_rule(function: F) -> F:
        RULES.append(Rule(category, patterns, function, weight))
        return function

    return register_rule


@dataclass
class _TrieNode:
    children: dict[str, _TrieNode] = field(default_factory=dict)
    completions: list[tuple[Rule, list[str | None], list[str]]] = field(default_factory=list)  # with argument names


@cache
def _build_trie() -> _TrieNode:
    tags = {category for entries in load_keywords().values() for category, _ in entries}
    root = _TrieNode()
    for item in RULES:
        parameters = inspect.signature(item.function).parameters
        for pattern in item.patterns:
            options = []
            for element in pattern.split():
                name, _, body = element.partition(":") if re.match(r"\w+:", element) else ("", "", element)
                alternatives: list[tuple[str, str | None] | None] = [None] if body.endswith("?") else []
                for symbol in body.removesuffix("?").split("|"):
                    argument = name or symbol.lower()
                    category = symbol if symbol.isupper() or symbol in tags or symbol[0] == "'" else f"'{symbol}"
                    alternatives.append((category, argument if argument in parameters else None))
                options.append(alternatives)
            for variant in product(*options):
                node, elements = root, [element for element in variant if element]
                for category, _ in elements:
                    node = node.children.setdefault(category, _TrieNode())
                node.completions.append(
                    (
                        item,
                        [argument for _, argument in elements],
                        [n for n in ("context", "children") if n in parameters],
                    )
                )
    return root


def compose_phrases(context: ParseContext, annotations: Annotations) -> list[list[Phrase]]:
    """Return the clauses that start at each token."""
    token_count = len(context.tokens)
    transparent_words = load_word_classes()["transparent"]
    is_transparent = [
        token.text in transparent_words and skip_class == "function"
        for token, skip_class in zip(context.tokens, annotations.skip_classes, strict=True)
    ]
    leaves = defaultdict(list)
    for phrase in annotations.phrases:
        leaves[phrase.start].append(phrase)
    # reachable[i] holds, by category, the phrases that start at token i or after a gap of transparent tokens.
    reachable: list[dict[str, list[Phrase]]] = [{} for _ in range(token_count + 1)]
    starting: list[list[Phrase]] = [[] for _ in range(token_count + 1)]
    for start in reversed(range(token_count)):
        starting[start] = _close_under_rules(context, leaves[start], reachable)
        for position in range(start, min(token_count, start + _MAX_GAP_TOKENS + 1)):
            for phrase in starting[position]:
                reachable[start].setdefault(phrase.category, []).append(phrase)
            if not is_transparent[position]:
                break
    return [[phrase for phrase in phrases if phrase.category in CLAUSE_CATEGORIES] for phrases in starting]


def _close_under_rules(
    context: ParseContext, leaves: list[Phrase], reachable: list[dict[str, list[Phrase]]]
) -> list[Phrase]:
    """Return `leaves` and the best phrases that rules build from them, all of which start at the same token."""
    cells: dict[tuple[int, str], dict[Any, Phrase]] = defaultdict(dict)
    agenda, root = leaves, _build_trie()
    while agenda:
        accepted = []
        for phrase in sorted(agenda, key=lambda item: -item.score):
            cell = cells[phrase.end, phrase.category]
            rival = cell.get(phrase.value)
            if rival is None and len(cell) >= PHRASES_PER_CELL * (2 if phrase.category in ("COLUMN", "VALUE") else 1):
                rival = min(cell.values(), key=lambda item: item.score)
            if rival is None or phrase.score > rival.score + 1e-9:
                cell.pop(rival.value if rival else phrase.value, None)
                cell[phrase.value] = phrase
                accepted.append(phrase)
        agenda = [
            built
            for phrase in accepted
            if (node := root.children.get(phrase.category))
            for built in _apply_rules(context, node, (phrase,), reachable)
        ]
    return [phrase for cell in cells.values() for phrase in cell.values()]


def _apply_rules(
    context: ParseContext, node: _TrieNode, children: tuple[Phrase, ...], reachable: list[dict[str, list[Phrase]]]
) -> Iterator[Phrase]:
    for item, names, extra_names in node.completions:
        arguments = {
            name: context.get_word(child.start) if child.value is None else child.value
            for name, child in zip(names, children, strict=True)
            if name
        }
        result = item.function(
            **arguments, **{name: context if name == "context" else children for name in extra_names}
        )
        for alternative in result if isinstance(result, list) else (result,):
            if alternative is None:
                continue
            value, features = (
                (alternative.value, alternative.features) if isinstance(alternative, Scored) else (alternative, {})
            )
            features = features | {item.feature: 1.0}
            score = context.score_features(features) + sum(child.score for child in children)
            yield Phrase(children[0].start, children[-1].end, item.category, value, features, score, children)
    following = reachable[children[-1].end]
    for category, child_node in node.children.items():
        for phrase in following.get(category, ()):
            yield from _apply_rules(context, child_node, (*children, phrase), reachable)


@dataclass(frozen=True, slots=True)
class Parse:
    """Clauses in request order, and the indices of the tokens outside them."""

    clauses: tuple[Phrase, ...] = ()
    skipped: tuple[int, ...] = ()
    score: float = 0.0


def search_parses(context: ParseContext, annotations: Annotations, clauses: list[list[Phrase]]) -> list[Parse]:
    """Return up to BEAM_WIDTH parses of the whole request that differ in meaning, the best first."""
    beams: list[dict[tuple[int, ...], Parse]] = [{} for _ in clauses]
    beams[0][()] = Parse()
    meaning_ids: dict[tuple[str, Any], int] = {}
    for position, starting in enumerate(clauses):
        ranked = sorted(beams[position].items(), key=lambda entry: -entry[1].score)[:BEAM_WIDTH]
        ranked = [entry for entry in ranked if entry[1].score > ranked[0][1].score - MAX_SCORE_GAP]
        if position == len(context.tokens):
            return [parse for _, parse in ranked]
        skip_score = context.weights[f"skip_{annotations.skip_classes[position]}"]
        moves = [(p, meaning_ids.setdefault((p.category, p.value), len(meaning_ids))) for p in starting]
        for key, parse in ranked:
            rival = beams[position + 1].get(key)
            if rival is None or rival.score < parse.score + skip_score:
                beams[position + 1][key] = Parse(parse.clauses, (*parse.skipped, position), parse.score + skip_score)
            for phrase, meaning_id in moves:
                score, extended_key = parse.score + phrase.score + context.weights["clause"], (*key, meaning_id)
                rival = beams[phrase.end].get(extended_key)
                if rival is None or rival.score < score:
                    beams[phrase.end][extended_key] = Parse((*parse.clauses, phrase), parse.skipped, score)
    return []
