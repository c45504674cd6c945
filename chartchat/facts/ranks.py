"""Verify ranks: "highest", "second", "the top three", "grew most", "followed by", "tied"."""

import re
from collections.abc import Iterator
from functools import partial

from chartchat.facts.changes import FLAT_TOLERANCE, is_change_measure, list_previous_periods, select_change_axis
from chartchat.facts.cues import check_each_group, find_superlative, get_rank_count, get_sign
from chartchat.facts.grid import BLANK, Measure
from chartchat.facts.sentence import CUE_TAGS, DIRECTION_TAGS, MEASURE_AXIS, RANK_TAGS, Scope, Sentence

TIE_TOLERANCE = 0.002
_COST_NAME = re.compile(r"\b(wait|delay|latency|churn|cancel|attrition|error|defect|bounce|complaint)", re.IGNORECASE)


def check_rank(sentence: Sentence, index: int, *, is_loose: bool = False) -> bool | None:
    """Return whether the subject has the rank at `index`; with `is_loose` ("trails"), whether it is in that half."""
    segment, count = sentence.get_segment(index), get_rank_count(sentence, index)
    scope = sentence.build_subject_scope(index) | _find_following_subject(sentence, index)
    ordinal = sentence[index].ordinal or sentence[index - 1].ordinal or 2 * (sentence[index - 1].key == "next")
    directions = [i for i in segment if sentence[i].has_tag("up", "down") and find_superlative(sentence, i) == index]
    is_inverted = sentence.has_tag(directions, "down") or sentence.has_tag((index - 2, index + 1), "loss")
    names = " ".join(scope.get(MEASURE_AXIS, sentence.default_measures))
    is_inverted |= sentence[index].has_tag("best", "worst") and not directions and bool(_COST_NAME.search(names))
    sign = get_sign(sentence, index) * (-1 if is_inverted else 1)

    subjects = sentence.find_mentions(range(segment.start, index))
    if (
        len(subjects) > 1
        and sentence[subjects[-1] - 1].text == "/"
        and not directions
        and not sentence.find_mentions(range(index, segment.stop))
    ):  # "West / 2024 is highest"
        return check_each_group(sentence, index, scope, partial(_is_ranked_cell, sentence, sign, ordinal or 1))

    def check_axis(axis: int) -> bool | None:
        member_count = len(sentence.list_members(axis, scope[axis]))

        def has_rank(measure: Measure, member: Scope) -> bool | None:
            verdicts = []
            for values in _iter_rankings(sentence, measure, member, axis, is_change=bool(directions)):
                if own := [sign * values[label] for label in member[axis] if label in values]:
                    rank = 1 + sum(sign * value > max(own) for value in values.values())
                    max_rank = len(values) // 2 if is_loose else max(count, member_count)
                    verdicts.append(0 <= rank - ordinal < member_count if ordinal else rank <= max_rank)
            return any(verdicts) if verdicts else None

        return check_each_group(sentence, index, scope, has_rank)

    verdicts = {axis >= 0 and check_axis(axis) for axis in _select_axes(sentence, index, scope)}
    return True if True in verdicts else False if False in verdicts else None


def _is_ranked_cell(sentence: Sentence, sign: int, rank: int, measure: Measure, scope: Scope) -> bool:
    ranking = sorted((cell.value for cell in sentence.grid.get_cells(measure)), reverse=sign > 0)
    return any(cell.value in ranking[rank - 1 : rank] for cell in sentence.grid.get_cells(measure, scope))


def _find_following_subject(sentence: Sentence, index: int) -> Scope:
    """Return a subject that is in the next segment: "the top three: A, B and C", "the peak was 5, in March"."""
    segment = sentence.get_segment(index)
    if sentence.find_mentions(segment) or sentence[segment.stop].text not in (",", ":", "—", "–", "-"):
        return {}
    following = sentence.get_segment(segment.stop)
    has_subject = sentence.find_mentions(range(index)) or sentence.has_tag(segment, "range")
    is_apposition = get_rank_count(sentence, index) or sentence[segment.stop + 1].key == "in" or not has_subject
    mentions = sentence.find_mentions(following) if is_apposition and not sentence.has_tag(following, *CUE_TAGS) else []
    return {axis: sentence.get_labels(i, axis) for i in mentions[:1] for axis in sentence.mentions[i]}


def _select_axes(sentence: Sentence, index: int, scope: Scope) -> list[int]:
    """Return the axes along which the claim at `index` may rank its subject."""
    segment = sentence.get_segment(index)
    axes = [axis for axis in scope if axis != MEASURE_AXIS]
    temporal = [axis for axis in axes if not sentence.is_categorical(axis)]
    if sentence[index].has_tag("peak", "trough") and sentence.grid.time_axis is not None:
        return temporal
    named_axis = sentence.find_named_axis(range(index + 1, min(index + 3, segment.stop)))
    if named_axis is not None:
        return [named_axis] if named_axis in axes else []
    nearest_first = sorted(sentence.find_mentions(segment), key=lambda i: (i > index, abs(i - index)))
    local = [axis for i in nearest_first for axis in sentence.mentions[i] if axis in axes] or axes
    # "West is highest in March" may rank the months of West, but "in 2024" of two years ranks the regions.
    series = [axis for axis in local if axis in temporal and len(sentence.grid.axes[axis].labels) > 3]
    return [axis for axis in local if axis not in temporal][:1] + series or local


def _iter_rankings(
    sentence: Sentence, measure: Measure, scope: Scope, axis: int, *, is_change: bool
) -> Iterator[dict[str, float]]:
    """Yield the values by label of `axis`, for each metric that a claim may rank by."""
    values = sentence.estimate_values(measure, scope, axis)
    values = {label: value for label, value in values.items() if label != BLANK or label in scope[axis]}
    members = {label: scope | {axis: frozenset({label})} for label in values}
    change_axis = select_change_axis(sentence)
    if is_change and change_axis is not None and not is_change_measure(sentence, measure):
        for base_index in (0, -1):  # since the start, and since the period before
            pairs = {}
            for label, member in members.items():
                if change_axis == axis:
                    bases = [values.get(min(period)) for period in list_previous_periods(sentence, axis, member[axis])]
                    series = [*bases, values[label]]
                else:
                    series = [*sentence.estimate_values(measure, member, change_axis).values()]
                if series[:-1] and (base := series[:-1][base_index]) is not None and (new := series[-1]) is not None:
                    pairs[label] = (new - base, base)
            yield {label: difference for label, (difference, _) in pairs.items()}
            yield {label: difference / abs(base) for label, (difference, base) in pairs.items() if base}
        return
    yield values
    if len(scope[axis]) > 1 and (dates := sentence.aliases.dates[axis]):  # a year on an axis of months
        years = {frozenset(x for x in dates if dates[x].get("year") == fields.get("year")) for fields in dates.values()}
        yield {min(year): sentence.estimate_value(measure, scope | {axis: year}) or 0 for year in years}
    elif len(scope) < len(sentence.grid.axes) and (not measure.additive or sentence.number_indices):
        for select in (max, min):  # by the extreme cell of each group
            yield {x: select(cell.value for cell in sentence.grid.get_cells(measure, members[x])) for x in values}


def check_succession(sentence: Sentence, index: int) -> bool | None:
    """Return whether each group of "followed by B and C" comes directly after the one that was named before it."""
    segment = sentence.get_segment(index)
    is_postfix = sentence[index].key in ("next", "follows", "follow")
    mentions = sentence.find_mentions(segment) or (sentence.find_mentions(range(index))[-1:] if is_postfix else [])
    if not mentions or sentence.has_tag(segment, *RANK_TAGS, *DIRECTION_TAGS, "drawing"):
        return None
    axis, members = next(iter(sentence.mentions[mentions[0]])), sentence.lists[mentions[0]]
    chain = [sentence.mentions[i][axis] for i in (*sentence.find_mentions(range(members[0]), axis)[-1:], *members)]
    if len(chain) == len(members) and axis in sentence.topic:
        chain.insert(0, sentence.topic[axis])
    if not all(chain) or len(chain) < 2:
        return None if all(chain) else False
    is_change = sentence.has_tag(range(index), "up", "down")
    signs = [get_sign(sentence, i) for i in range(index) if sentence[i].has_tag(*RANK_TAGS) and not is_change][-1:]
    for measure, scope in sentence.split_by_measure(sentence.build_subject_scope(index)):
        for values in _iter_rankings(sentence, measure, scope | {axis: chain[0]}, axis, is_change=is_change):
            claimed = [values.get(min(labels)) for labels in chain]
            for ranking in (sorted(values.values(), reverse=sign > 0) for sign in signs or (1, -1)):
                if any(ranking[start : start + len(chain)] == claimed for start in range(len(ranking))):
                    return True
    return False


def check_tie(sentence: Sentence, index: int) -> bool | None:
    segment = sentence.get_segment(index)
    tolerance = FLAT_TOLERANCE if sentence.has_tag(segment, "approximate") else TIE_TOLERANCE
    tied = next((found for axis in sentence.axes if len(found := sentence.find_mentions(segment, axis)) > 1), [])
    if not tied or min(sentence.mentions[tied[0]]) < 0:
        return None
    for measure, scope in sentence.split_by_measure(sentence.build_subject_scope(index)):
        values = [sentence.estimate_value(measure, scope | sentence.mentions[i]) for i in tied]
        known = [value for value in values if value is not None]
        if len(known) == len(tied) and max(known) - min(known) <= abs(known[0]) * tolerance:
            return True
    return False
