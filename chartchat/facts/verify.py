"""Verify a text against facts, one sentence at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from chartchat.facts.aliases import GridAliases
from chartchat.facts.changes import check_direction
from chartchat.facts.comparisons import check_association, check_comparison, check_sign
from chartchat.facts.cues import get_sign, is_cue
from chartchat.facts.fact import Fact
from chartchat.facts.grid import Grid
from chartchat.facts.literals import normalize_text
from chartchat.facts.modality import is_dictated, is_hypothetical, is_parameter
from chartchat.facts.numbers import check_number
from chartchat.facts.ranks import check_rank, check_succession, check_tie
from chartchat.facts.sentence import COMPARISON_TAGS, CUE_TAGS, DIRECTION_TAGS, MEASURE_AXIS, RANK_TAGS, Scope, Sentence
from chartchat.facts.tokens import ASSERTION, NameKind, split_sentences, tokenize

type Readings = Sequence[Sentence]  # one sentence, read against each grid

_QUOTATION = re.compile(r'"([^"]+)"|“([^”]+)”')
_NUMERAL = re.compile(r"-?[\d.,]+%?")
_ASSERTION_HINT = "State it in a checkable form too, such as [[A > B]], [[A is highest]] or [[A rose]]."


@dataclass(frozen=True)
class Evidence:
    """What a text is verified against: the fields of a `Facts`, its facts by reference, and the user's own texts."""

    grids: Sequence[Grid]
    stated: Sequence[Fact]
    references: Mapping[str, Fact]
    user_texts: Sequence[str]
    names: Sequence[str]
    absent_labels: Sequence[str]
    context: str


def verify_sentences(text: str, evidence: Evidence) -> Iterator[tuple[str, list[str]]]:
    """Yield each sentence of `text` with its errors."""
    aliases = [GridAliases(grid) for grid in evidence.grids or [Grid((), (), [])]]
    names = _collect_names(normalize_text(text).casefold(), aliases, evidence)
    context = normalize_text(" ".join([*evidence.user_texts, evidence.context]))
    topics: list[Scope] = [{} for _ in aliases]

    def parse_sentence(written: str) -> Readings:
        tokens = tokenize(normalize_text(written), names, evidence.references)
        return [Sentence(tokens, item, context, topic) for item, topic in zip(aliases, topics, strict=True)]

    def remove_quotation(match: re.Match[str]) -> str:
        return "it" if is_dictated(match[1] or match[2], evidence.user_texts, is_quotation=True) else match[0]

    for written in split_sentences(text, names):
        assertions = [parse_sentence(content) for content in ASSERTION.findall(written)]
        readings = parse_sentence(_QUOTATION.sub(remove_quotation, ASSERTION.sub("", written)))
        for assertion, reading in (pair for parsed in assertions for pair in zip(parsed, readings, strict=True)):
            cited = {
                token.fact.measure for token in reading.tokens if token.fact and token.fact.role != "number"
            }  # an assertion may omit its measure
            assertion.default_measures = reading.get_named_labels(MEASURE_AXIS) | cited or assertion.default_measures
        errors = [error for assertion in assertions for error in _verify_assertion(assertion, evidence.stated)]
        errors += _verify_numbers(readings, evidence.stated)
        errors += _verify_cues(readings, assertions, evidence.stated)
        errors += [] if evidence.stated else _find_unproven_claims(readings, assertions)
        yield written, errors
        topics = [_get_topic(reading) for reading in readings]


def _collect_names(text: str, aliases: Sequence[GridAliases], evidence: Evidence) -> dict[str, NameKind]:
    """Return the kind of each known name that occurs in the case-folded `text`, by decreasing precedence."""
    spellings: list[tuple[NameKind, Sequence[str]]] = [
        ("label", [alias for item in aliases for labels in item.labels for alias in labels]),
        ("measure", [alias for item in aliases for alias in item.measures]),
        ("axis", [alias for item in aliases for alias in item.axes]),
        ("name", [label for fact in evidence.stated for label in fact.subject]),
        ("label", evidence.absent_labels),
        ("name", evidence.names),
    ]
    names: dict[str, NameKind] = {}
    for kind, candidates in spellings:
        for name in candidates:
            if name.strip() and name.casefold() in text and not _NUMERAL.fullmatch(name):
                names.setdefault(name, kind)
    return names


def _get_topic(sentence: Sentence) -> Scope:
    """Return what "It" means in the next sentence: the first group of this one."""
    for index in sentence.find_mentions(sentence.indices)[:1]:
        axes = filter(sentence.is_categorical, sentence.mentions[index])
        return {axis: sentence.get_labels(index, axis) for axis in axes}
    return sentence.topic


def _verify_assertion(readings: Readings, stated: Sequence[Fact]) -> Iterator[str]:
    """Unlike prose, an assertion must make a claim, and one that the facts decide."""
    sentence = readings[0]
    cues = [index for index in sentence.indices if is_cue(sentence, index)]
    is_true = all(any(_check_cue(reading, index) for reading in readings) for index in cues)
    if not is_true or not (cues or sentence.number_indices) or any(_verify_numbers(readings, stated)):
        yield f"The facts do not show [[{sentence.quote_tokens(sentence.indices)}]]."


def _verify_numbers(readings: Readings, stated: Sequence[Fact]) -> Iterator[str]:
    sentence = readings[0]
    for index, token in enumerate(sentence.tokens):
        is_mention = any(index in reading.mentions for reading in readings)
        is_value = sentence[index - 1].has_tag("copula", "verb") or sentence[index - 1].key in ("at", "with")
        if token.date and (is_mention or not token.number or not is_value):
            if not any(_is_known_date(reading, index, stated) for reading in readings):
                yield f'The result does not hold "{token.text}".'
        elif token.number and not is_mention:
            number = token.number
            if not any(is_parameter(r, index, number) or check_number(r, index, number, stated) for r in readings):
                groups = sentence.quote_tokens(sentence.find_mentions(sentence.get_segment(index)))
                written = token.fact.text if token.fact else token.text
                yield f'No fact gives "{written}" beside "{groups}".' if groups else f'No fact gives "{written}".'


def _is_known_date(sentence: Sentence, index: int, stated: Sequence[Fact]) -> bool:
    """Return whether a date is in the grid, the request or the SQL. A month or weekday off the axes is only a name."""
    token = sentence[index]
    if any(sentence.mentions.get(index, {}).values()) or is_hypothetical(sentence, index) or not sentence.grid.rows:
        return True
    context = " ".join([sentence.context, *(f"{fact.name} {fact.period} {fact.value}" for fact in stated)]).casefold()
    if "year" not in token.date:
        return index not in sentence.mentions or token.text.casefold() in context
    return str(token.date["year"]) in context or bool(token.number and check_number(sentence, index, token.number, ()))


def _check_cue(sentence: Sentence, index: int) -> bool | None:
    """Return whether the claim at `index` is true, or None if the grid cannot decide it."""
    token, segment = sentence[index], sentence.get_segment(index)
    if (verdict := check_association(sentence)) is not None:
        return verdict
    if token.has_tag("gain", "loss"):
        return check_sign(sentence, index)
    if token.has_tag("next", "tie"):
        return check_succession(sentence, index) if token.has_tag("next") else check_tie(sentence, index)
    if token.has_tag("transitive"):  # "A leads B" compares, and "A leads" or "A trails" ranks
        preceding = range(segment.start, index)
        has_rival = any(sentence.find_mentions(preceding, axis) for axis in sentence.mentions.get(index + 1, ()))
        has_object = has_rival or sentence.has_tag(range(index + 1, segment.stop), "other")
        if has_object and sentence.find_mentions(preceding):
            return check_comparison(sentence, index)
        return check_rank(sentence, index, is_loose=token.has_tag("less"))
    if token.has_tag(*COMPARISON_TAGS):
        return check_comparison(sentence, index)
    if token.has_tag(*DIRECTION_TAGS):
        return check_direction(sentence, index)
    return check_rank(sentence, index) if token.ordinal or token.has_tag(*RANK_TAGS) else None


def _verify_cues(readings: Readings, assertions: Sequence[Readings], stated: Sequence[Fact]) -> Iterator[str]:
    sentence = readings[0]
    for index, token in enumerate(sentence.tokens):
        if not is_cue(sentence, index) or is_hypothetical(sentence, index):
            continue
        verdicts = {_check_cue(reading, index) for reading in readings}
        has_object = sentence.has_tag(range(index, sentence.get_segment(index).stop), "than") and bool(
            sentence.mentions
        )
        is_unproven = not stated and ((has_object and not sentence.number_indices) or _is_predicate(sentence, index))
        is_false = True not in verdicts and (False in verdicts or is_unproven)
        if is_false and not any(_is_asserted(sentence, index, assertion[0]) for assertion in assertions):
            yield f'The facts do not show "{token.text}" in "{sentence.quote_tokens(sentence.get_segment(index))}".'


def _is_predicate(sentence: Sentence, index: int) -> bool:
    """Return whether an undecided cue is said of a name, with no number that backs it: "Sales fell"."""
    token, segment, subject = sentence[index], sentence.get_segment(index), index - 1
    if sentence.find_numbers(range(segment.start, segment.stop + 3)) or sentence.has_tag(range(index), "drawing"):
        return False
    if token.has_tag("gain", "loss"):
        return False
    while sentence[subject].has_tag("stop", "copula") and sentence[subject].kind == "word":
        subject -= 1
    is_verb = token.key.endswith(("ed", "s")) or token.key in ("rose", "fell", "grew", "shrank", "sank")
    is_named = sentence[subject].kind in ("name", "label") or (
        subject in sentence.mentions and not token.has_tag(*RANK_TAGS)
    )
    has_named_object = sentence[index + 1].has_tag("than") and sentence[index + 2].kind in ("name", "label")
    return has_named_object or (is_named and (is_verb or sentence.has_tag(range(subject, index), "copula")))


def _is_asserted(sentence: Sentence, index: int, assertion: Sentence) -> bool:
    """Return whether `assertion`, which is true, settles what the cue at `index` means, as it may for "best"."""
    cue = next((i for i in assertion.indices if is_cue(assertion, i)), None)
    if cue is None:
        return False
    own, asserted = sentence.build_subject_scope(index), assertion.build_subject_scope(cue, cue)
    is_same_subject = all(own.get(axis, labels) >= labels for axis, labels in asserted.items() if axis != MEASURE_AXIS)
    is_same_sign = get_sign(sentence, index) == get_sign(assertion, cue) or sentence[index].has_tag("best", "worst")
    is_weaker = sentence[index].has_tag("high", "low", "peak", "trough") and not assertion[cue].has_tag(*RANK_TAGS)
    return is_same_subject and is_same_sign and not is_weaker


def _find_unproven_claims(readings: Readings, assertions: Sequence[Readings]) -> Iterator[str]:
    """Yield an error where unknown words link two groups, or are all that is said of one: "East eclipses West"."""
    sentence = max(readings, key=lambda reading: sum(any(scope.values()) for scope in reading.mentions.values()))
    groups = [index for index in sentence.find_mentions(sentence.indices) if not is_hypothetical(sentence, index)]
    asserted = {token.key or token.text for assertion in assertions for token in assertion[0].tokens}
    has_checked_claim = bool(sentence.number_indices) or sentence.has_tag(sentence.indices, "drawing", *CUE_TAGS)
    has_checked_claim |= any(is_cue(sentence, index) for index in sentence.indices)
    for first, second in zip_longest(groups, groups[1:], fillvalue=-1):
        segment = sentence.get_segment(first)
        is_pair = second in segment and sentence.mentions[second].keys() == sentence.mentions[first].keys()
        is_asserted = (sentence[first].key or sentence[first].text) in asserted
        if (
            is_asserted
            or sentence.has_tag(range(first), "drawing")
            or (not is_pair and (first > 1 or has_checked_claim))
        ):
            continue
        stop = second if is_pair else segment.stop
        words = [sentence[i] for i in range(first + 1, stop) if not sentence.is_parenthetical[i]]
        is_backed = any(word.number or word.has_tag(*CUE_TAGS, "drawing", "idiom", "than") for word in words)
        is_title = sentence.tokens[-1].kind != "symbol"
        unknown = [w for w in words if w.kind == "word" and not w.tags and not (is_title and w.key in sentence.context)]
        if unknown and not is_backed:
            yield f'"{sentence.quote_tokens(range(first, stop + is_pair))}" cannot be checked. {_ASSERTION_HINT}'
