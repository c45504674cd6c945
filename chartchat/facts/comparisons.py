"""Verify comparisons: of two groups, of two measures, with the average, or between two variables."""

from statistics import fmean

from chartchat.facts.changes import ValuePair, list_changes
from chartchat.facts.cues import check_each_group, get_sign, is_cue
from chartchat.facts.fact import compute_correlation
from chartchat.facts.grid import Measure
from chartchat.facts.sentence import COMPARISON_TAGS, MEASURE_AXIS, RANK_TAGS, Scope, Sentence

MIN_ASSOCIATION = 0.1


def split_comparison(sentence: Sentence, index: int) -> tuple[Scope, range]:
    """Return the subject of the comparative at `index`, and the indices of the tokens that hold its object."""
    segment = sentence.get_segment(index)
    stop = next((i for i in range(index + 2, segment.stop) if sentence[i].has_tag(*COMPARISON_TAGS)), segment.stop)
    has_no_object = sentence[index + 1].key in ("in", "for", "among", "on", "at")  # "is higher in West"
    split = next((i for i in range(index, stop) if sentence[i].has_tag("than")), stop - 1 if has_no_object else index)
    if sentence[index + 1].kind == "measure" and sentence[index].key in ("more", "less", "fewer", "higher", "lower"):
        split = max(split, index + 1)  # "makes less profit" names the measure, not the object
    scope = sentence.build_subject_scope(index, split + 1)
    for axis in sentence.axes:  # "ahead of B in 2024" is about 2024 on both sides
        for mention in sentence.find_mentions(range(split + 2, stop), axis)[:1]:
            target = range(split + 1, mention)
            follows_target = any(i in sentence.mentions for i in target) or sentence.has_tag(target, "other", "mean")
            if follows_target and sentence.find_subject(split, axis) is None:
                scope[axis] = sentence.get_labels(mention, axis)
    return scope, range(split + 1, stop)


def list_compared_values(sentence: Sentence, objects: range, measure: Measure, scope: Scope) -> list[ValuePair]:
    """Return the value of `scope` paired with each value that the tokens at `objects` name or imply."""
    value = sentence.estimate_value(measure, scope)
    targets = [i for i in sentence.find_mentions(objects) if scope.items() - (scope | sentence.mentions[i]).items()]
    named = {name for i in sentence.find_mentions(objects, MEASURE_AXIS) for name in sentence.mentions[i][MEASURE_AXIS]}
    other_measures = [other for other in sentence.grid.measures if other.name in named and measure.name not in named]
    if sentence[objects.start - 1].has_tag("against_target"):  # "overspent" implies the other measure
        other_measures = list(sentence.grid.measures[1:2]) if measure == sentence.grid.measures[0] else []
        targets, objects = [], range(0)
    bases: list[float | None] = []
    if targets:
        common = scope | {axis: sentence.get_labels(i, axis) for i in targets for axis in sentence.mentions[i]}
        members = (
            [{}] if sentence.has_tag(objects, "combined") else map(sentence.mentions.get, sentence.lists[targets[0]])
        )
        bases = [sentence.estimate_value(measure, common | (member or {})) for member in members]
    elif other_measures:
        bases = [sentence.estimate_value(other_measures[0], scope)]
    elif objects.stop and not sentence.find_mentions(objects):
        is_temporal = sentence.has_tag(objects, "recent") and sentence.grid.time_axis is not None
        bases = [*_list_implied_bases(sentence, objects, measure, scope)] if scope and not is_temporal else []
        if not bases and (is_temporal or not any(map(sentence.is_categorical, scope))):
            return list_changes(sentence, objects.start - 1, measure, scope)[:1]
    return [(value, base) for base in bases if value is not None and base is not None]


def _list_implied_bases(sentence: Sentence, objects: range, measure: Measure, scope: Scope) -> list[float]:
    """Return the values of "the others" or "the average", or of the group that the sentence names elsewhere."""
    axis = max(scope, key=sentence.is_categorical)
    values = sentence.estimate_values(measure, scope, axis)
    others = [value for label, value in values.items() if label not in scope[axis]]
    if sentence.has_tag(objects, "other", "every"):
        return [sum(others)] if sentence.has_tag(objects, "combined") else others
    if values and (sentence.has_tag(objects, "mean") or sentence[objects.start].key == "that"):
        return [fmean(values.values())]
    noun = sentence[objects.start + (sentence[objects.start].key in ("the", "its", "their", "his", "her"))]
    if objects and (noun.key == "it" or noun.has_tag("marker")):
        return [0] if min(values.values(), default=0) < 0 else []  # "above target", of a signed gap
    mentions = sorted(sentence.find_mentions(sentence.indices, axis), key=lambda i: abs(i - objects.start))
    for labels in (*(sentence.mentions[i][axis] for i in mentions), sentence.topic.get(axis)):
        if labels and labels != scope[axis] and (base := sentence.estimate_value(measure, scope | {axis: labels})):
            return [base]
    return others if len(others) == 1 else []


def check_comparison(sentence: Sentence, index: int) -> bool | None:
    scope, objects = split_comparison(sentence, index)
    sign, targets = get_sign(sentence, index), [sentence.mentions[i] for i in sentence.find_mentions(objects)]
    if not all(labels for target in targets for labels in target.values()):
        return False
    compares_growth = sentence.has_tag(range(sentence.get_segment(index).start, objects.start), "up", "down")

    def is_ordered(measure: Measure, member: Scope) -> bool | None:
        if compares_growth and targets and all(map(sentence.is_categorical, targets[0])):  # "A grew faster than B"
            changes = [
                x for side in ({}, targets[0]) for x in list_changes(sentence, index, measure, member | side)[:1]
            ]
            if len(changes) == 2 and all(base for _, base in changes):
                own, other = ((abs(new - base), abs(new / base - 1)) for new, base in changes)
                return any(sign * (mine - theirs) > 0 for mine, theirs in zip(own, other, strict=True))
        pairs = list_compared_values(sentence, objects, measure, member)
        return all(sign * (value - base) > 0 for value, base in pairs) if pairs else None

    verdict = check_each_group(sentence, index, scope, is_ordered)
    return False if verdict is None and targets else verdict


def check_sign(sentence: Sentence, index: int) -> bool | None:
    """Check "makes a loss" or "is profitable" against a measure that may be negative."""
    sign = -1 if sentence[index].has_tag("loss") else 1

    def has_sign(measure: Measure, scope: Scope) -> bool | None:
        is_signed = "profit" in measure.name.casefold() or any(c.value < 0 for c in sentence.grid.get_cells(measure))
        value = sentence.estimate_value(measure, scope)
        return sign * value > 0 if is_signed and scope and value is not None else None

    is_superlative = sentence.has_tag((index - 2, index - 1), *RANK_TAGS) and sign > 0  # "the least profitable"
    scope = sentence.build_subject_scope(index)
    scope.pop(MEASURE_AXIS, None)  # whichever measure has a sign
    return None if is_superlative else check_each_group(sentence, index, scope, has_sign)


def check_association(sentence: Sentence) -> bool | None:
    """Check "price rises with weight" or "a negative correlation" against the first two measures of the grid."""
    correlation = compute_correlation(sentence.grid)
    if correlation is None or sentence.find_mentions(sentence.indices):
        return None
    if stated := [i for i in sentence.indices if sentence[i].has_tag("positive", "negative")]:
        return get_sign(sentence, stated[0]) * correlation > 0
    cues = [i for i in sentence.indices if sentence[i].has_tag("up", "down", "more", "less") and is_cue(sentence, i)]
    has_two_variables = len(cues) > 1 or len(sentence.get_named_labels(MEASURE_AXIS)) > 1
    if not cues or not has_two_variables or sentence.grid.time_axis is not None:
        return None
    sign = get_sign(sentence, cues[0]) * (get_sign(sentence, cues[1]) if len(cues) > 1 else 1)
    return sign * correlation > MIN_ASSOCIATION
