"""Which periods a claim of change compares, and whether its direction is true."""

import re
from itertools import pairwise

from chartchat.facts.cues import check_each_group, get_sign, is_cue
from chartchat.facts.fact import compute_trend
from chartchat.facts.grid import BLANK, Measure
from chartchat.facts.sentence import Labels, Scope, Sentence

type ValuePair = tuple[float, float]  # a value and the base that it is compared with

FLAT_TOLERANCE = 0.05
MIN_TREND_CORRELATION = 0.6
_CHANGE_NAME = re.compile("growth|change|increase|difference", re.IGNORECASE)


def select_change_axis(sentence: Sentence) -> int | None:
    """Return the axis that a direction runs along: time, or else an ordered axis."""
    axes = sentence.grid.axes
    temporal = [index for index in range(len(axes)) if not sentence.is_categorical(index)]
    return next(iter(temporal or [index for index, axis in enumerate(axes) if axis.is_ordered]), None)


def is_change_measure(sentence: Sentence, measure: Measure) -> bool:
    """Return whether the values of `measure` are themselves rises and falls."""
    return bool(_CHANGE_NAME.search(measure.name)) or (measure.unit == "%" and select_change_axis(sentence) is None)


def list_previous_periods(sentence: Sentence, axis: int, period: Labels) -> list[Labels]:
    """Return the period before `period` and, if the sentence speaks of years, the same period a year earlier."""
    labels, dates = sentence.grid.axes[axis].labels, sentence.aliases.dates[axis]
    start = min(map(labels.index, period), default=0)
    periods = [frozenset(labels[max(start - len(period), 0) : start])]
    if any(re.search("year|yoy|annual|jahr|前年", token.key) for token in sentence.tokens):
        shifted = [fields | {"year": fields["year"] - 1} for x in period if "year" in (fields := dates.get(x, {}))]
        periods.append(frozenset(label for label, fields in dates.items() if fields in shifted))
    return list(filter(None, periods))


def list_changes(sentence: Sentence, index: int, measure: Measure, scope: Scope) -> list[ValuePair]:
    """Return the (later, earlier) values of `scope` for each span of time that the claim at `index` may mean."""
    axis = select_change_axis(sentence)
    if axis is None:
        return []
    periods = [frozenset({label}) for label in sentence.estimate_values(measure, scope, axis) if label != BLANK]
    spans = _list_spans(sentence, index, axis, periods) if len(periods) > 1 else []
    values = ([sentence.estimate_value(measure, scope | {axis: period}) for period in span] for span in spans)
    return [(new, base) for new, base in values if new is not None and base is not None]


def _list_spans(sentence: Sentence, index: int, axis: int, periods: list[Labels]) -> list[tuple[Labels, Labels]]:
    def get_position(period: Labels) -> int:
        return min(map(sentence.grid.axes[axis].labels.index, period))

    # The claim extends over the neighbouring segments that make no claim of their own.
    segment = sentence.get_segment(index)
    cues = [i for i in sentence.indices if i not in segment and is_cue(sentence, i)]
    start = max((sentence.get_segment(i).stop for i in cues if i < index), default=0)
    stop = min((sentence.get_segment(i).start for i in cues if i > index), default=len(sentence.tokens))
    mentions = sorted(
        sentence.find_mentions(range(start, stop), axis), key=lambda i: (i not in segment, abs(i - index))
    )
    named = list(dict.fromkeys(sentence.mentions[i][axis] for i in mentions))[:2]
    earlier = [sentence.mentions[i][axis] for i in sentence.find_mentions(range(start), axis)][-1:]
    if not all([*named, *earlier]):
        return []
    if len(named) == 2:
        base, new = sorted(named, key=get_position)
        return [(new, base)]
    if not named:
        is_episode = sentence.has_tag(segment, "sequence")  # "before recovering"
        spans = [(new, base) for base, new in pairwise(periods)] if is_episode else [(periods[-1], periods[0])]
        ends = [*earlier, *(periods[-1:] if sentence.has_tag(range(start, stop), "recent") else [])]
        return spans + [(end, base) for end in ends for base in list_previous_periods(sentence, axis, end)]
    period, mention = named[0], mentions[0]
    is_origin = sentence.has_tag((mention - 2, mention - 1), "origin") and sentence[mention - 1].key != "in"
    if is_origin and not periods[-1] <= period:  # "since March"
        return [(new, period) for new in (*earlier, periods[-1]) if get_position(new) > get_position(period)]
    starts = periods[:1] if mention not in segment or sentence.has_tag(segment, "destination") else []
    bases = [*list_previous_periods(sentence, axis, period), *earlier, *starts]
    spans = [(period, base) for base in bases if get_position(base) < get_position(period)]
    inner = [member for member in periods if member <= period]
    return spans or [(inner[-1], first) for first in inner[:-1][:1]]


def check_direction(sentence: Sentence, index: int) -> bool | None:
    """Return whether the rise, fall or flatness at `index` is true, or None if the grid has no such series."""
    sign, segment, axis = get_sign(sentence, index), sentence.get_segment(index), select_change_axis(sentence)
    is_flat = sentence[index].has_tag("flat")
    ends = {sentence[i - 1].key: sentence[i].number for i in sentence.find_numbers(range(index, segment.stop))}
    if (origin := ends.get("from")) and (destination := ends.get("to")) and not is_flat:
        return sign * (destination.value - origin.value) > 0  # both numbers are verified separately

    def has_direction(measure: Measure, scope: Scope) -> bool | None:
        if scope and is_change_measure(sentence, measure) and (value := sentence.estimate_value(measure, scope)):
            return sign * value > 0 or sentence[index].key == "growth"
        changes = list_changes(sentence, index, measure, scope)
        if axis is None or not changes:
            return None
        if is_flat:
            return abs(changes[0][0] - changes[0][1]) <= FLAT_TOLERANCE * abs(changes[0][1])
        series = sentence.estimate_values(measure, scope, axis)
        named = {label for i in sentence.find_mentions(segment, axis) for label in sentence.mentions[i][axis]}
        if any(
            sentence[i].has_tag("every") and sentence.find_named_axis((i + 1, i + 2)) == axis for i in segment
        ) or "every step" in sentence.quote_tokens(segment):
            positions = [position for position, label in enumerate(series) if label in named] or [0]
            values = list(series.values())[positions[0] : positions[-1] + 1 if len(positions) > 1 else None]
            return all(sign * (new - base) > 0 for base, new in pairwise(values))
        has_trend = not named and sign * compute_trend(list(series.values())) > MIN_TREND_CORRELATION
        return has_trend or any(sign * (new - base) > 0 for new, base in changes)

    return check_each_group(sentence, index, sentence.build_subject_scope(index), has_direction)
