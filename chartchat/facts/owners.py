"""Find the groups and the measure that stand beside a number."""

from dataclasses import dataclass

from chartchat.facts.cues import get_rank_count
from chartchat.facts.literals import FRACTION, is_english
from chartchat.facts.sentence import COMPARISON_TAGS, MEASURE_AXIS, Labels, Sentence

MAX_LINK_TOKENS = 4  # between a number and a group that follows it: "5 in sales for the West"


@dataclass(frozen=True)
class Owner:
    """The labels on one axis that a number may be about. If `is_optional`, it may also be about the whole axis."""

    alternatives: tuple[Labels, ...]
    is_optional: bool
    is_local: bool = False  # it is in the number's own segment


def find_owners(sentence: Sentence, index: int) -> dict[int, Owner]:
    """Return the owner of the number at `index` on each axis that the sentence or its topic mentions."""
    owners = {axis: Owner((labels,), True) for axis, labels in sentence.topic.items()}
    segment = sentence.get_segment(index)
    for axis in sentence.axes:
        alternatives = [sentence.mentions[i][axis] for i in _find_paired_mention(sentence, index, axis)]
        mention, is_optional = _find_nearest_mention(sentence, index, axis), False
        if mention is not None:
            members, is_local = sentence.lists[mention], mention in segment
            is_inside_list = sentence[index - 1].text == "(" or members[0] < index < members[-1]
            is_respective = bool(alternatives) and len(members) > 1 and sentence[index].fact is not None
            if not is_respective:
                alternatives.append(
                    sentence.mentions[mention][axis] if is_inside_list else sentence.get_labels(mention, axis)
                )
            if not is_local and not is_respective and (subject := sentence.find_subject(index, axis)) is not None:
                alternatives.append(sentence.get_labels(subject, axis))
            if axis == MEASURE_AXIS:
                is_base = sentence.has_tag((mention - 2, mention - 1), *COMPARISON_TAGS)  # "above target"
                is_whole = mention > index and len(sentence.grid.rows) == 1  # "half of visitors" is another measure
                is_distant = mention > index + 3 or (not is_local and len(segment) > MAX_LINK_TOKENS)
                is_optional = is_base or is_distant or (is_whole and sentence[index].unit in ("%", FRACTION))
            else:
                labels = sentence.grid.axes[axis].labels if not sentence.is_categorical(axis) else ()
                spans_axis = len(labels) > 2 and {labels[0], labels[-1]} <= sentence.get_named_labels(axis)
                is_range = (
                    spans_axis
                    and len(sentence.number_indices) == 1
                    and sentence[mention - 1].has_tag("origin", "destination")
                )
                is_optional = is_range or _is_overall(sentence, index, is_local)  # "5 from 2018 to 2024"
            is_optional |= _has_other_number(sentence, index, mention)
        if alternatives:
            owners[axis] = Owner(tuple(dict.fromkeys(alternatives)), is_optional, mention in segment)
    is_first = sentence.number_indices[:1] == [index] and not sentence[index].fact
    if is_first and MEASURE_AXIS not in sentence.axes and is_english(sentence.quote_tokens(sentence.indices)):
        first_by_unit = {measure.unit: measure.name for measure in reversed(sentence.grid.measures)}
        is_one_row = len(sentence.grid.rows) == 1  # its measures are paraphrased more often than named
        owners[MEASURE_AXIS] = Owner((frozenset(first_by_unit.values()),), is_one_row or len(first_by_unit) > 2)
    return owners


def _find_nearest_mention(sentence: Sentence, index: int, axis: int) -> int | None:
    segment = sentence.get_segment(index)
    before = sentence.find_mentions(range(segment.start, index), axis)[-1:]
    for after in sentence.find_mentions(range(index + 1, segment.stop), axis)[:1]:
        gap = range(index + 1, after)
        is_ratio = axis >= 0 and sentence[index].unit == "×"
        is_object = is_ratio or sentence.has_tag(gap, "than", "idiom", *COMPARISON_TAGS) or sentence.find_numbers(gap)
        is_linked = len(gap) <= MAX_LINK_TOKENS and (
            sentence.has_tag(gap, "link") or (not gap and axis == MEASURE_AXIS)
        )
        is_free = not before or (is_linked and (axis == MEASURE_AXIS or _has_other_number(sentence, index, before[0])))
        if is_free and not is_object and sentence[index - 1].text != "(":
            return after
    if before:
        return before[0]
    earlier = sentence.find_mentions(range(segment.start), axis)[-1:]
    for later in sentence.find_mentions(range(segment.stop, len(sentence.tokens)), axis)[:1]:
        is_short = len(sentence.get_segment(later)) <= MAX_LINK_TOKENS and later == segment.stop + 2
        if sentence[later - 1 if is_short else 0].has_tag("link") and (is_short or segment.start == 0):
            return later  # "5, in March", and "At 5, West leads"
    is_base = earlier and sentence[earlier[0] - 1].has_tag("origin") and not sentence.is_categorical(axis)
    return earlier[0] if earlier and not is_base else None


def _find_paired_mention(sentence: Sentence, index: int, axis: int) -> list[int]:
    """Return the mention, if any, in the same position of its series as the number: "A and B have 5 and 3"."""
    series = [index]
    for step in (-1, 1):
        for other in (i for i in sentence.number_indices[::step] if step * (i - index) > 0):
            gap = range(min(other, series[-1]) + 1, max(other, series[-1]))
            if len(gap) > 2 or sentence.find_mentions(gap, axis) or sentence[other].unit != sentence[index].unit:
                break
            series.append(other)
        series.sort()
    before = sentence.find_mentions(range(series[0]), axis)[-len(series) :]
    after = sentence.find_mentions(range(series[-1], sentence.get_segment(series[-1]).stop), axis)
    mentions = before if len(before) == len(series) else after
    return [mentions[series.index(index)]] if len(mentions) == len(series) > 1 else []


def _has_other_number(sentence: Sentence, index: int, mention: int) -> bool:
    """Return whether `mention` has a value of its own, other than the number at `index`."""
    others = [i for i in sentence.number_indices if i != index and not _is_count(sentence, i)]
    if mention > index:
        is_possessive = sentence[mention + 1].key in ("'s", "(") or sentence.is_parenthetical[mention]
        return any(index < i <= mention + 1 + is_possessive for i in others)
    linked_start = max(mention - MAX_LINK_TOKENS, sentence.get_segment(mention).start)
    return any(
        mention < i < index
        or i == mention - 1
        or (linked_start <= i < mention and sentence.has_tag(range(i, mention), "link"))
        for i in others
    )


def _is_count(sentence: Sentence, index: int) -> bool:
    is_rank_count = get_rank_count(sentence, index + 1) or get_rank_count(sentence, index - 1)
    is_qualifier = sentence[index + 1].kind == "axis" or sentence[index - 1].has_tag("baseline", "other")
    return bool(is_rank_count or is_qualifier or sentence[index].date)


def _is_overall(sentence: Sentence, index: int, has_local_group: bool) -> bool:
    """Return whether the words around a number say that it is a total or an average of all groups."""
    if not has_local_group and sentence[index - 2].key != "of":
        return sentence.has_tag(sentence.get_segment(index), "mean", "median", "total", "other")
    follows_noun = any(
        sentence[i].has_tag("mean", "median", "total") and sentence[i - 1].key in ("the", "overall")
        for i in range(index - 3, index)
    )
    is_whole = sentence.quote_tokens((index - 2, index - 1)).casefold().endswith(("of the", "out of"))
    return follows_noun or is_whole or sentence[index + 1].has_tag("total", "mean")
