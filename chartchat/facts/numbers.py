"""Verify a number: it must match a value of the groups beside it, in their unit and at its written precision."""

import re
from collections.abc import Sequence

from chartchat.facts import lexicon
from chartchat.facts.candidates import Candidate, find_rank_cue, find_relation, is_amount_of_change, iter_candidates
from chartchat.facts.changes import is_change_measure, list_changes
from chartchat.facts.comparisons import list_compared_values, split_comparison
from chartchat.facts.cues import check_each_group, get_sign
from chartchat.facts.fact import Fact
from chartchat.facts.grid import Measure
from chartchat.facts.literals import FRACTION, WrittenNumber, is_english, normalize_unit
from chartchat.facts.owners import Owner, find_owners
from chartchat.facts.sentence import COMPARISON_TAGS, MEASURE_AXIS, RANK_TAGS, Scope, Sentence
from chartchat.query.number_format import CURRENCY_SYMBOLS, RATIO_UNIT, split_scale

MAX_BOUND_DISTANCE = 0.3  # "over 60%" must be near a derived value, since some such value is over any bound
_PERCENT_NAME = re.compile(r"%|pct|percent|rate|share|margin|growth", re.IGNORECASE)
_STRICT_UNITS = (
    "%",
    RATIO_UNIT,
    "kg",
    "g",
    "lb",
    "tonnes",
    "points",
    "bp",
    *CURRENCY_SYMBOLS,
)  # never assumed for a measure with no unit


def check_number(sentence: Sentence, index: int, number: WrittenNumber, stated: Sequence[Fact]) -> bool:
    """Return whether `number`, the token at `index`, is true of the grid or is one of the `stated` facts."""
    segment, owners, bound = sentence.get_segment(index), find_owners(sentence, index), get_bound(sentence, index)
    if (fact := sentence[index].fact) and fact not in stated and _is_reference_in_scope(sentence, index, fact, owners):
        return True
    for fact in stated:
        candidate = Candidate(fact.value, Measure(fact.measure, fact.unit), is_difference=True)
        if _is_match(sentence, index, number, candidate, bound) and not _has_other_subject(sentence, fact, owners):
            return True
    if number.unit == "%" and re.search(r"\b100\b", sentence.grid.sql):  # the query may have computed a percent
        cells = (
            item for item in iter_candidates(sentence, index, owners) if item.measure.name and not item.measure.unit
        )
        if any(number.matches(item.value) for item in cells if not item.is_difference and not item.measure.additive):
            return True
    if bound and len(sentence.grid.rows) == 1 and sentence.find_numbers(range(segment.start, index)):
        return False  # "95 patients over 70" states a filter, not a bound on 95
    if (subset_sizes := _count_matching_groups(sentence, index)) is not None:
        return number.value in subset_sizes
    is_universal = _is_universal(sentence, index)
    if sentence[index].has_tag("majority"):
        shares = (item for item in iter_candidates(sentence, index, owners) if not item.is_difference)
        return any(
            0.5 < share <= 1 for item in shares if item.measure.unit == "%" for share in _convert_unit(number, item)
        )
    if bound or is_universal or sentence.has_tag(segment, "other") or sentence.has_tag(range(index), "tie"):
        verdict = _check_each_value(sentence, index, number, owners, bound)
        is_final = (bound or is_universal) and find_relation(sentence, index) is None
        if verdict or (verdict is False and is_final and number.unit not in ("%", "points")):
            return verdict
    return any(_is_match(sentence, index, number, item, bound) for item in iter_candidates(sentence, index, owners))


def _is_universal(sentence: Sentence, index: int) -> bool:
    """Return whether a number is said of each of several groups, unlike in "A leads all regions with 5"."""
    segment = sentence.get_segment(index)
    if sentence.has_tag(segment, "combined") or any(sentence[i].key.startswith("total") for i in segment):
        return False
    quantifiers = [
        i for i in segment if sentence[i].has_tag("every") and sentence[i - 1].key not in ("across", "of", "in")
    ]
    return any(
        sentence[i].key in ("each", "both") or not sentence.find_mentions(range(segment.start, i)) for i in quantifiers
    )


def get_bound(sentence: Sentence, index: int) -> float:
    """Return 1 for "over N" and -1 for "under N", halved if N itself is included; 0 if N is no bound."""
    previous, following = sentence[index - 1 - sentence[index - 1].has_tag("than")], sentence[index + 1]
    if following.has_tag("or_more", "or_less"):
        return 0.5 if following.has_tag("or_more") else -0.5
    if not previous.has_tag("over", "under", *COMPARISON_TAGS):
        return 0
    return (1 if previous.has_tag("over", "more") else -1) * (0.5 if " " in previous.key else 1)


def _is_within_bound(value: float, limit: float, bound: float) -> bool:
    return bound * (value - limit) > 0 or (abs(bound) < 1 and abs(value - limit) <= abs(limit) * 0.005)


def _check_each_value(
    sentence: Sentence, index: int, number: WrittenNumber, owners: dict[int, Owner], bound: float
) -> bool | None:
    """Check a bound, or a number that "each", "both" or "every other" applies to several groups."""
    scope = {axis: owner.alternatives[-1] for axis, owner in owners.items() if axis in sentence.axes}
    bound = bound or 0.5 * ((sentence[index - 1].key == "between") - (sentence[index - 3].key == "between"))

    has_same_unit = any(normalize_unit(measure.unit) == number.unit for measure in sentence.grid.measures)

    def is_true_of(measure: Measure, member: Scope) -> bool | None:
        if has_same_unit and MEASURE_AXIS not in scope and normalize_unit(measure.unit) != number.unit:
            return None
        total = sentence.grid.get_value(measure, member)
        values = [cell.value for cell in sentence.grid.get_cells(measure, member)]
        if total is not None and (member or sentence.has_tag(sentence.get_segment(index), "total")):
            values = [total, *values] if bound > 0 else [total]
        readings = [reading for value in values for reading in _convert_unit(number, Candidate(value, measure))]
        if not readings:
            return None
        if bound:
            return any(_is_within_bound(reading, number.value, bound) for reading in readings)
        return _is_match(sentence, index, number, Candidate(values[0], measure))

    return check_each_group(sentence, index, scope, is_true_of)


def _count_matching_groups(sentence: Sentence, index: int) -> set[int] | None:
    """For "3 regions are over 100", return how many are, by each measure. Return None for any other number."""
    segment, axis = sentence.get_segment(index), sentence.find_named_axis(range(index + 1, index + 5))
    rest = range(index + 1, segment.stop)
    conditions = [
        i for i in rest if sentence[i].has_tag("up", "down", "loss", "gain", *COMPARISON_TAGS) or get_bound(sentence, i)
    ]
    if (
        axis is None
        or not conditions
        or sentence[index].unit
        or index > segment.start + 2
        or sentence[index - 1].key == "the"
    ):
        return None
    limits = [(number, bound) for i in rest if (number := sentence[i].number) and (bound := get_bound(sentence, i))]
    cue = conditions[0]

    def is_matching(measure: Measure, scope: Scope) -> bool:
        value = sentence.estimate_value(measure, scope) or 0
        if limits:
            return _is_within_bound(value, limits[0][0].value, limits[0][1])
        if sentence[cue].has_tag("loss", "gain"):
            return value < 0 if sentence[cue].has_tag("loss") else value > 0
        if sentence[cue].has_tag("up", "down"):
            pairs = list_changes(sentence, cue, measure, scope)[:1]
        else:
            pairs = list_compared_values(sentence, split_comparison(sentence, cue)[1], measure, scope)
        return any(get_sign(sentence, cue) * (new - base) > 0 for new, base in pairs)

    subject = {key: labels for key, labels in sentence.build_subject_scope(index, cue).items() if key != axis}
    return {
        sum(is_matching(measure, scope | {axis: frozenset({label})}) for label in sentence.grid.axes[axis].labels)
        for measure, scope in sentence.split_by_measure(subject)
    }


def _has_other_subject(sentence: Sentence, fact: Fact, owners: dict[int, Owner]) -> bool:
    """Return whether the number stands beside a group, and `fact` is about a different one on the same axis."""
    for axis, owner in owners.items():
        subject = set(fact.subject) & set(sentence.grid.axes[axis].labels) if axis >= 0 else set()
        if (
            subject
            and (owner.is_local or not owner.is_optional)
            and not any(subject & labels for labels in owner.alternatives)
        ):
            return True
    return False


def _is_reference_in_scope(sentence: Sentence, index: int, fact: Fact, owners: dict[int, Owner]) -> bool:
    """Return whether the words beside a reference agree with its `fact`. They need not name its subject."""
    if fact.sql != sentence.grid.sql or _has_other_subject(sentence, fact, owners):
        return False
    if fact.role in ("correlation", "number"):
        return True
    required = {axis: owner for axis, owner in owners.items() if not owner.is_optional}
    if (owner := owners.get(MEASURE_AXIS)) and not any(fact.measure in names for names in owner.alternatives):
        # A rate may stand beside the name of an amount, as in "a profit margin of 24%".
        is_rate = (
            fact.unit == "%" and not fact.role and not sentence.find_mentions(range(index - 3, index), MEASURE_AXIS)
        )
        if (MEASURE_AXIS in required and not is_rate) or (owner.is_local and fact.role == "share of total"):
            return False
    required.pop(MEASURE_AXIS, None)
    if not _is_role_plausible(sentence, index, fact):
        return False
    for axis, owner in required.items():  # a total is not the value of one group, nor of one period
        periods = sentence.find_mentions(sentence.indices, axis)
        is_one_period = (
            len(periods) == 1 and owner.is_local and not sentence[periods[0] - 1].has_tag("origin", "destination")
        )
        is_unnamed = axis < 0 or set(fact.subject).isdisjoint(sentence.grid.axes[axis].labels)
        if is_unnamed and (sentence.is_categorical(axis) or (is_one_period and "total" in fact.role)):
            return False
    cue = find_rank_cue(sentence, index)
    is_cell = fact.role in ("", "highest", "lowest", "first", "last") and len(sentence.grid.rows) > 1
    return cue is None or bool(required) or not is_cell  # an unnamed extreme is checked by its value


def _is_role_plausible(sentence: Sentence, index: int, fact: Fact) -> bool:
    """Return whether a reference is used as what it is: a change, a total, or the value of its own subject."""
    segment, axes = sentence.get_segment(index), range(len(sentence.grid.axes))
    if "change" in fact.role:  # it runs from the first period to the last
        time_axis = sentence.grid.time_axis
        has_own_span = time_axis is not None and len(sentence.find_mentions(sentence.indices, time_axis)) > 1
        if sentence[index + 1].key == "of" or has_own_span:
            return False
    elif is_amount_of_change(sentence, index) and not is_change_measure(sentence, Measure(fact.measure, fact.unit)):
        return False
    if "total" in fact.role and any(sentence[i].key in ("averages", "averaged") for i in segment):
        return False
    subjects = {axis: set(fact.subject) & set(sentence.grid.axes[axis].labels) for axis in axes}
    unnamed_axes = [axis for axis in axes if subjects[axis] - sentence.get_named_labels(axis)]
    is_overall = any(sentence[i].key in ("total", "overall", "altogether", "whole") for i in segment)
    names_other_group = any(sentence.is_categorical(axis) and sentence.get_named_labels(axis) for axis in unnamed_axes)
    is_paraphrased = sentence.has_tag(segment, "other", "negation", *RANK_TAGS) or not is_english(
        sentence.quote_tokens(sentence.indices)
    )
    return not (unnamed_axes and is_overall) and not (names_other_group and not is_paraphrased)


def _is_match(sentence: Sentence, index: int, number: WrittenNumber, candidate: Candidate, bound: float = 0) -> bool:
    is_unsigned = candidate.is_difference or sentence.has_tag(sentence.indices, "loss", "down", "less")
    is_approximate = sentence.has_tag((index - 1, index - 2), "approximate")
    for value in _convert_unit(number, candidate):
        value = abs(value) if is_unsigned and not number.has_sign and number.value >= 0 else value
        if bound:
            is_near = abs(value - number.value) <= MAX_BOUND_DISTANCE * abs(value)
            if is_near and _is_within_bound(value, number.value, bound):
                return True
        elif number.matches(value, is_approximate=is_approximate):
            return True
    return False


def _convert_unit(number: WrittenNumber, candidate: Candidate) -> list[float]:
    """Return the values that `candidate` may have in the unit of `number`; none if their units disagree."""
    value, name = candidate.value, candidate.measure.name
    unit, scale_word = split_scale(candidate.measure.unit, name)
    unit, scale = normalize_unit(unit), lexicon.SCALES.get(scale_word.casefold(), 1)
    if number.unit == FRACTION:
        return {"%": [value / 100], RATIO_UNIT: [value]}.get(unit, [])
    if not name and unit in ("%", RATIO_UNIT):  # a derived percent or ratio must be written as one
        return [value] if number.unit == unit else []
    if name and not unit and number.unit in ("%", "points") and (abs(value) <= 1 or _PERCENT_NAME.search(name)):
        return [100 * value, value] if abs(value) <= 1 else [value]
    for sizes in lexicon.CONVERSIONS:
        if unit != number.unit and {unit, number.unit} <= sizes.keys():
            return [value * sizes[unit] / sizes[number.unit]]
    is_in_name = number.unit in map(lexicon.UNITS.get, re.findall(r"[^\W_]+|\S", name.casefold()))
    if number.unit not in ("", unit) and not is_in_name and (unit or number.unit in _STRICT_UNITS):
        return []
    return [value * scale] if number.has_scale or (number.unit and scale > 1) else [value, value * scale]
