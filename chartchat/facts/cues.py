"""Cues: the words that state a rank, a comparison or a direction, and the negation and quantifiers around them."""

from collections.abc import Callable

from chartchat.facts.grid import Measure
from chartchat.facts.sentence import COMPARISON_TAGS, CUE_TAGS, DIRECTION_TAGS, RANK_TAGS, Scope, Sentence

_NEGATIVE_TAGS = ("low", "trough", "worst", "less", "down", "negative")
MAX_RANK_COUNT = 100


def is_cue(sentence: Sentence, index: int) -> bool:
    token, following = sentence[index], sentence[index + 1]
    if token.ordinal:  # "ranks second with 5", but neither "second quarter" nor "second highest"
        is_position = following.kind in ("symbol", "number") or following.has_tag("link") or following.key == "place"
        return is_position and not sentence.has_tag((index + 1, index + 2), *RANK_TAGS)
    if token.has_tag(*DIRECTION_TAGS) and find_superlative(sentence, index) is not None:
        return False
    is_bound = token.has_tag(*COMPARISON_TAGS) and index + 1 + following.has_tag("than") in sentence.number_indices
    return token.has_tag(*CUE_TAGS) and token.kind in ("word", "number") and not is_bound


def get_sign(sentence: Sentence, index: int) -> int:
    return -1 if sentence[index].has_tag(*_NEGATIVE_TAGS) else 1


def find_superlative(sentence: Sentence, direction_index: int) -> int | None:
    """Return the rank word that makes "grew the most" or "the biggest drop" one claim."""
    nearby = (direction_index + offset for offset in (-1, -2, 1, 2))
    superlatives = (i for i in nearby if sentence[i].has_tag(*RANK_TAGS) and sentence[i].key.endswith("st"))
    return next((i for i in superlatives if i in sentence.get_segment(direction_index)), None)


def get_rank_count(sentence: Sentence, index: int) -> int:
    """Return the N of "top N" or "the N largest" for the rank word at `index`, or 0."""
    token = sentence[index + 1] if sentence[index].key in ("top", "bottom") else sentence[index - 1]
    if sentence[index].has_tag(*RANK_TAGS) and token.number and not token.number.unit and not token.fact:
        return int(token.number.value) if token.number.value in range(2, MAX_RANK_COUNT + 1) else 0
    return 0


def check_each_group(
    sentence: Sentence, index: int, scope: Scope, predicate: Callable[[Measure, Scope], bool | None]
) -> bool | None:
    """Return whether `predicate` holds of each group that the claim at `index` covers, for some measure in `scope`.

    After "not" it must hold of none, and after "only" of no other group. Return None if it decides nothing.
    """
    preceding = range(sentence.get_segment(index).start, index)
    is_negated = sentence.has_tag(preceding, "negation")
    is_exclusive = any(
        sentence[i].has_tag("only") and (i + 1 in sentence.mentions or sentence[i - 1].key == "the") for i in preceding
    )
    if any(not member for axis, labels in scope.items() if axis >= 0 for member in sentence.list_members(axis, labels)):
        return False
    verdicts = []
    for measure, labels in sentence.split_by_measure(scope):
        results = {predicate(measure, member) for member in sentence.expand_scope(labels, index)} - {None}
        others = (
            labels | {axis: frozenset({label})}
            for axis in labels
            if is_exclusive and sentence.is_categorical(axis)
            for label in sentence.grid.axes[axis].labels
            if label not in labels[axis]
        )
        if results:
            verdicts.append(results == {not is_negated} and not any(predicate(measure, other) for other in others))
    return any(verdicts) if verdicts else None
