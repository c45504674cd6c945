"""The values that a number may state about its owners: their cells, totals, shares, differences and ratios."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from statistics import fmean, median

from chartchat.facts.changes import ValuePair, is_change_measure, list_changes
from chartchat.facts.comparisons import list_compared_values, split_comparison
from chartchat.facts.cues import get_rank_count, get_sign, is_cue
from chartchat.facts.fact import MAX_LISTED_MEASURES, compute_correlation
from chartchat.facts.grid import Measure
from chartchat.facts.owners import Owner
from chartchat.facts.sentence import COMPARISON_TAGS, RANK_TAGS, Scope, Sentence
from chartchat.query.number_format import POINTS_UNIT, RATIO_UNIT

MAX_APPOSITION_TOKENS = 5  # in a segment such as ", at about 5"
_PERCENT, _RATIO, _COUNT = Measure("", "%"), Measure("", RATIO_UNIT), Measure("")


@dataclass(frozen=True)
class Candidate:
    """`value` is in the unit of `measure`. A difference is written without its sign."""

    value: float
    measure: Measure
    is_difference: bool = False


def iter_candidates(sentence: Sentence, index: int, owners: dict[int, Owner]) -> Iterator[Candidate]:
    """Yield each value that the number at `index` may state."""
    relation = find_relation(sentence, index)
    if relation is not None and sentence[relation].has_tag(*COMPARISON_TAGS):
        subject, objects = split_comparison(sentence, relation)
        for measure, scope in sentence.split_by_measure(subject):
            pairs = list_compared_values(sentence, objects, measure, scope)
            yield from _iter_relative_values(sentence, index, measure, pairs)
    options = {axis: [*owner.alternatives, *([None] if owner.is_optional else [])] for axis, owner in owners.items()}
    for combination in product(*options.values()):
        selected = {axis: labels for axis, labels in zip(options, combination, strict=True) if labels is not None}
        is_widened = any(axis >= 0 and axis not in selected for axis in owners.keys() & set(sentence.axes))
        for measure, scope in sentence.split_by_measure(selected) if all(selected.values()) else ():
            if not is_amount_of_change(sentence, index) or is_change_measure(sentence, measure):
                yield from _iter_absolute_values(sentence, index, measure, scope, is_widened)
            pairs = _list_implied_pairs(sentence, index, relation, measure, scope)
            yield from _iter_relative_values(sentence, index, measure, pairs)
    yield from _iter_counts(sentence, index)


def find_relation(sentence: Sentence, index: int) -> int | None:
    """Return the comparison or direction in the segment of the number at `index`: "5 ahead", "rose by 5"."""
    cues = [i for i in sentence.get_segment(index) if sentence[i].has_tag("up", "down", *COMPARISON_TAGS)]
    cues = [i for i in cues if sentence[i].has_tag("up", "down") or is_cue(sentence, i)]
    return min(cues, key=lambda i: abs(i - index), default=None)


def find_rank_cue(sentence: Sentence, index: int) -> int | None:
    """Return the rank word that the number at `index` is the value of: "peaks at 5", "is highest, at 5"."""
    segment = sentence.get_segment(index)
    is_apposition = segment.start > 0 and len(segment) <= MAX_APPOSITION_TOKENS
    start = sentence.get_segment(segment.start - 1).start if is_apposition else segment.start
    start = max([start, *(i for i in sentence.find_numbers(range(index)) if not get_rank_count(sentence, i - 1))])
    nearby = [*reversed(range(start, index)), *range(index + 1, min(index + 3, segment.stop))]
    return next((i for i in nearby if sentence[i].has_tag(*RANK_TAGS)), None)


def is_amount_of_change(sentence: Sentence, index: int) -> bool:
    """Return whether the number at `index` is the size of a difference: "rose 5", "5 ahead", "leads by 5"."""
    relation = find_relation(sentence, index)
    is_adjacent = relation in (index - 1, index + 1) and sentence[index - 1].key not in ("(", "at", "with", "mit")
    return relation is not None and (is_adjacent or sentence[index - 1].key == "by")


def _iter_absolute_values(
    sentence: Sentence, index: int, measure: Measure, scope: Scope, is_widened: bool
) -> Iterator[Candidate]:
    """Yield the value of `scope` and its shares; of several cells, also those that the sentence need not name."""
    grid, segment = sentence.grid, sentence.get_segment(index)
    values = [cell.value for cell in grid.get_cells(measure, scope)]
    cue, count = find_rank_cue(sentence, index), max((get_rank_count(sentence, i) for i in range(index)), default=0)
    is_total = len(values) == 1 or (values and measure.additive and (cue is None or count or scope))
    is_total = is_total and (len(values) == 1 or not any(sentence[i].key in ("averages", "averaged") for i in segment))
    amounts, statistics = [sum(values)] if is_total else [], []
    margins = [
        [*grid.group_by_axis(axis, measure, scope).values()] for axis in range(len(grid.axes)) if axis not in scope
    ]
    for series in (series for series in (values, *margins) if len(series) > 1):
        ranked = sorted(series, reverse=cue is None or get_sign(sentence, cue) > 0)
        if sentence.has_tag(range(segment.stop), "mean", "median") or any(
            sentence[i].key in ("per", "each") for i in segment
        ):
            statistics.append(median(series) if sentence.has_tag(segment, "median") else fmean(series))
        if count and measure.additive:
            amounts += [sum(ranked[:count]), sum(ranked[-count:]), sum(ranked[count:])]
        elif cue is not None:
            amounts += ranked[max(sentence[cue - 1].ordinal - 1, 0) :][:1]
        elif sentence.has_tag(segment, "range", "destination") and not is_widened:
            statistics += [ranked[0], ranked[-1]]
    may_be_endpoint = sentence.has_tag(segment, "endpoint") or not (is_widened or sentence.has_tag(segment, "total"))
    if cue is None and may_be_endpoint and not sentence.has_tag(segment, "mean") and grid.time_axis not in scope:
        timeline = [*grid.get_time_series(measure, scope).values()]
        statistics += timeline[:1] + timeline[-1:]
    for axis in range(len(grid.axes)) if sentence.has_tag({0, *segment}, "other") and measure.additive else ():
        rest = scope | {axis: frozenset(grid.axes[axis].labels) - sentence.get_named_labels(axis)}
        amounts.append(sum(cell.value for cell in grid.get_cells(measure, rest)))
    if measure.unit == "%" and len(values) == 1 and sentence.has_tag(segment, "other", "negation"):
        statistics.append(100 - values[0])  # "the remaining 70%"
    for premise in sentence.find_numbers(sentence.get_segment(0)) if sentence[0].has_tag("premise") else ():
        if (rate := sentence[premise].number) and rate.unit == "%":  # "If West grew by 10%, it would reach 22"
            sign = -1 if sentence.has_tag(range(premise), "down") else 1
            statistics += [amount * (1 + sign * rate.value / 100) for amount in amounts]
    yield from (Candidate(value, measure) for value in (*amounts, *statistics))
    if measure.additive and not grid.is_partial:
        wholes = [{}, *({other: labels for other, labels in scope.items() if other != axis} for axis in scope)]
        for whole in filter(None, (grid.get_value(measure, whole) for whole in wholes)):
            yield from (Candidate(100 * amount / whole, _PERCENT) for amount in amounts if amount != whole)
    for other in grid.measures[:MAX_LISTED_MEASURES]:
        base, value = grid.get_value(other, scope), grid.get_value(measure, scope)
        if other != measure and other.unit == measure.unit and base and value:  # "a margin of 15%", "95% of target"
            yield from (Candidate(100 * value / base, _PERCENT), Candidate(100 * base / value, _PERCENT))
        elif other.unit == "%" and not measure.unit and base and value:  # the count that a rate stands for
            yield Candidate(value * base / 100, measure)


def _list_implied_pairs(
    sentence: Sentence, index: int, relation: int | None, measure: Measure, scope: Scope
) -> list[ValuePair]:
    """Return the pairs of values that the number at `index` may relate, other than by a comparative."""
    if relation is not None:
        changes = list_changes(sentence, relation, measure, scope) if sentence[relation].has_tag("up", "down") else []
        return [(new, base) for new, base in changes if get_sign(sentence, relation) * (new - base) >= 0]
    grid, segment = sentence.grid, sentence.get_segment(index)
    pairs = list_changes(sentence, index, measure, scope)
    pairs += list_compared_values(sentence, range(index + 1, segment.stop), measure, scope)
    stop = segment.stop if sentence.has_tag(segment, "gap") else index
    for axis in range(len(grid.axes)):  # "the gap between A and B"
        named = [scope | sentence.mentions[i] for i in sentence.find_mentions(range(stop), axis)[-2:]]
        values = [value for member in named if (value := sentence.estimate_value(measure, member)) is not None]
        pairs += [(max(values), min(values))] if len(values) == 2 else []
    values = [cell.value for cell in grid.get_cells(measure, scope)]
    if len(values) > 1 and sentence.has_tag(segment, "range", *RANK_TAGS):
        pairs.append((max(values), min(values)))
    if (value := grid.get_value(measure, scope)) is not None:
        bases = (grid.get_value(other, scope) for other in grid.measures[:MAX_LISTED_MEASURES] if other != measure)
        pairs += [(value, base) for base in bases if base is not None]
    return pairs


def _iter_relative_values(
    sentence: Sentence, index: int, measure: Measure, pairs: list[ValuePair]
) -> Iterator[Candidate]:
    previous, has_relation = sentence[index - 1], find_relation(sentence, index) is not None
    is_level = previous.has_tag("copula") or previous.key in ("to", "at", "with", "has", "had")
    is_gap = has_relation or not is_level or sentence.has_tag(sentence.indices, "gap")
    for value, base in pairs:
        if is_gap:
            yield Candidate(value - base, Measure("", POINTS_UNIT) if measure.unit == "%" else measure, True)
        if is_gap and base and (has_relation or (sentence[index + 1].key != "of" and sentence[index].unit == "%")):
            yield Candidate(100 * (value - base) / abs(base), _PERCENT, True)
        if base:
            yield Candidate(value / base, _RATIO)
        if base and (sentence[index + 1].key in ("of", "the") or sentence[index + 1].has_tag("idiom")):
            yield Candidate(100 * value / base, _PERCENT)
        if has_relation and previous.key in ("from", "to") and not sentence.find_mentions((index + 1, index + 2)):
            yield Candidate(base if previous.key == "from" else value, measure)


def _iter_counts(sentence: Sentence, index: int) -> Iterator[Candidate]:
    """Yield the correlation, and the numbers of rows and groups if a noun follows the number at `index`."""
    grid, segment, following = sentence.grid, sentence.get_segment(index), sentence[index + 1]
    if (correlation := compute_correlation(grid)) is not None and not sentence[index].text.isdigit():
        yield Candidate(correlation, _COUNT, True)
    has_noun = following.kind not in ("measure", "symbol") or sentence[index].unit
    if not has_noun and not sentence.has_tag((index - 1, index - 2), "other", "every", "link"):
        return
    named_axis = sentence.find_named_axis(range(index + 1, index + 5))
    counts = {len(grid.rows)} if named_axis is None else set()
    for axis in range(len(grid.axes)) if named_axis is None else [named_axis]:
        label_count, named_count = len(grid.axes[axis].labels), len(sentence.get_named_labels(axis))
        counts |= {label_count, len({fields.get("year") for fields in sentence.aliases.dates[axis].values()})}
        counts |= {label_count - max(named_count, 1)} if sentence.has_tag(segment, "other") else {named_count}
    yield from (Candidate(count, _COUNT) for count in counts if count)
