"""Words that assert nothing: the user's own, suggestions, questions, premises, and the parameters of a chart."""

import re
from collections.abc import Sequence

from chartchat.facts.literals import WrittenNumber, match_number
from chartchat.facts.numbers import get_bound
from chartchat.facts.sentence import Sentence

MAX_PARAMETER = 100
_DICTATION = re.compile(r"\b(title|subtitle|call it|name it|label|caption|note|annotat|say|read)", re.IGNORECASE)
_NUMBER_START = re.compile(r"(?<![\w.,])\w|(?<![\d.,])\d")
_TIME_UNITS = ("hours", "days", "weeks", "months", "years")


def is_dictated(text: str, user_texts: Sequence[str], *, is_quotation: bool = False) -> bool:
    """Return whether one of `user_texts` gives `text`. "Did West lead?" does not dictate "West lead"."""
    bare = text.strip().rstrip(".").casefold()
    may_repeat_question = is_quotation or bare.endswith("?")
    pattern = re.compile(rf"(?<!\w){re.escape(bare)}(?!\w|[.,]\d)")
    return any(
        (match := pattern.search(given.casefold()))
        and (may_repeat_question or not given.rstrip().endswith("?") or _DICTATION.search(given[: match.start()]))
        for given in user_texts
    )


def is_hypothetical(sentence: Sentence, index: int) -> bool:
    """Return whether the token at `index` is in a question, a suggestion or a premise, and not presupposed there."""
    presuppositions = [
        position
        for position in range(1, index)
        if sentence[position].has_tag("presupposition")
        and (sentence[position].key != "which" or sentence[position - 1].text == ",")
    ]
    start = max(presuppositions, default=0)
    is_question = not start and sentence.tokens[-1].text == "?"
    is_premise = sentence.has_tag(range(max(start, sentence.get_segment(index).start), index), "premise")
    is_open = is_question or is_premise or sentence.has_tag(range(start, index), "suggestion")
    return is_open and sentence[index + 1].key != "that"


def is_parameter(sentence: Sentence, index: int, number: WrittenNumber) -> bool:
    """Return whether a typed number states no result: it is a setting, or repeats the request or the query."""
    previous, following = sentence[index - 1], sentence[index + 1]
    if sentence[index].fact:
        return False
    is_count = number.value in range(MAX_PARAMETER + 1) and number.unit in ("", *_TIME_UNITS)
    is_window = following.has_tag("setting") or f"{following.key}s" in _TIME_UNITS
    is_rank_count = following.has_tag("high", "low") and not previous.has_tag("verb")
    is_confidence_level = number.unit == "%" and following.key in ("confidence", "prediction", "interval")
    is_origin = number.value == 0 and previous.has_tag("more", "less", "link") and not sentence.mentions
    is_index_base = number.value == 100 and sentence.has_tag(sentence.indices, "baseline")
    if is_confidence_level or is_origin or is_index_base:
        return True
    is_span = number.unit in _TIME_UNITS or following.key in ("straight", "consecutive")  # "over three years"
    is_span = is_span and sentence.grid.time_axis is not None and not previous.has_tag("copula", "verb", "destination")
    is_span = is_span and all(measure.unit not in _TIME_UNITS for measure in sentence.grid.measures)
    if is_count and (is_span or is_window or is_rank_count or previous.has_tag("baseline")):
        return True
    is_attributed = following.kind == "symbol" or bool(sentence.find_mentions(range(index - 3, index)))
    is_asserted = previous.has_tag("copula", "verb") or (previous.text in ("(", ":", "at", "with") and is_attributed)
    if is_hypothetical(sentence, index):
        return not is_asserted or sentence.has_tag(range(index), "premise")
    if not any(map(number.matches, _list_numbers(sentence.context))):
        return False
    if sentence.has_tag(range(index), "drawing") and sentence.has_tag(range(index - 4, index + 4), "marker"):
        return True  # "the target line is at 500"
    has_subject = sentence.find_mentions(range(sentence.get_segment(index).start, index))
    is_filter = get_bound(sentence, index) and not (has_subject and sentence[index - 2].has_tag("copula", "verb"))
    is_qualifier = previous.kind in ("name", "axis") or previous.key in ("between", "and", "per")
    is_qualifier |= previous.has_tag("marker") or sentence.has_tag((index - 2, index + 1), "marker")
    is_incidental = (is_count and following.kind != "symbol") or (len(sentence.number_indices) > 1 and not has_subject)
    return bool(is_filter) or (not is_asserted and (is_qualifier or is_incidental))


def _list_numbers(text: str) -> list[float]:
    matches = (match_number(text, start.start()) for start in _NUMBER_START.finditer(text))
    return [value for match in matches if match for value, _ in match[0].readings]
