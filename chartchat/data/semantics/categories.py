"""Semantics of columns that are not measures: flags, statuses, entities and hierarchies."""

import re
from collections.abc import Sequence

from chartchat.data.names import split_words
from chartchat.data.semantics import vocabulary
from chartchat.data.semantics.sample import Sample
from chartchat.data.semantics.vocabulary import split_singular_words
from chartchat.data.table import Column, Scalar

MAX_FLAG_VALUES = 4  # Yes, No, and answers such as "No internet service" or "Unknown"
MIN_HIERARCHY_MATCHES = 4
MAX_VIOLATION_SHARE = 0.01
MAX_PLACE_VIOLATION_SHARE = 0.2  # several states have a city of the same name
_PLACE_LEVELS = ("city", "county", "state", "province", "country", "continent")
_JOINED_KEY = re.compile(r"([a-z]{3,})id")
_WORD_ENDING_IN_ID = re.compile(r".*(aid|oid|uid|acid|valid|solid|humid|hybrid|lipid|rapid|covid|grid|bid)")


def find_positive_values(column: Column) -> tuple[Scalar, ...]:
    """Return the values on the true side of a flag or status `column`; empty for any other column."""
    if column.type == "boolean":
        return (True,)
    if column.kind in ("time", "identifier") or not 2 <= column.distinct <= MAX_FLAG_VALUES:
        return ()
    texts = {value: " ".join(split_words(value)) if isinstance(value, str) else str(value) for value in column.values}
    true_values = tuple(value for value, text in texts.items() if text in vocabulary.TRUE_VALUES)
    false_values = [value for value, text in texts.items() if text in vocabulary.FALSE_VALUES]
    if true_values and false_values:
        other_count = column.distinct - len(true_values) - len(false_values)
        has_words = column.type == "text" and "yes" in texts.values()
        return true_values if not other_count or has_words else ()
    if column.type != "text":
        return ()
    negated = {match[1] for text in texts.values() if (match := re.fullmatch(r"(?:not? |non ?|un|did not )(.+)", text))}
    if column.distinct == 2 and (affirmed := tuple(value for value, text in texts.items() if text in negated)):
        return affirmed
    words = {value: set(text.replace("on time", "ontime").split()) for value, text in texts.items()}
    for positive, negative in vocabulary.OUTCOME_PAIRS if column.distinct <= 3 else ():
        matches = tuple(value for value in words if words[value] & positive and "not" not in words[value])
        if matches and any(words[value] & negative for value in words if value not in matches):
            return matches
    return ()


def is_numeric_identifier(column: Column, row_count: int) -> bool:
    """Return whether `column` was profiled as a measure but holds ids or codes, as whole numbers under "Member" do."""
    words = split_words(column.name)
    if column.kind != "measure" or column.type != "integer" or column.unit or len(words) != 1:
        return False
    if _JOINED_KEY.fullmatch(words[0]):
        return not _WORD_ENDING_IN_ID.fullmatch(words[0])
    if re.fullmatch("[a-z]{1,2}(id|no)", words[0]) and words[0] not in ("paid", "bid"):
        return column.distinct == row_count or words[0].endswith("id")
    return words[0] in vocabulary.CODE_NOUNS or (words[0] in vocabulary.ENTITY_NOUNS and column.low != 0)


def infer_entity(column: Column) -> str | None:
    """Return the singular noun that `column` identifies: "order" for `order_id`, "customer" for `Customer Name`."""
    if column.kind in ("time", "text"):
        return None
    words = [word for word in split_singular_words(column.name) if not word.isdigit()]
    if len(words) == 1 and (match := _JOINED_KEY.fullmatch(words[0])) and words[0] not in vocabulary.KEY_WORDS:
        words = [match[1], "id"] if column.kind != "category" or match[1] in vocabulary.ENTITY_NOUNS else words
    if len(words) == 1:
        return words[0] if words[0] in vocabulary.ENTITY_NOUNS else None
    if words and words[0] == "id":
        words = [*words[1:], "id"]
    is_key = words and words[-1] in vocabulary.KEY_WORDS and (column.kind == "identifier" or words[-1] == "id")
    if not 2 <= len(words) <= 3 or not (is_key or words[-1] == "name"):
        return None
    nouns = [vocabulary.ABBREVIATIONS.get(word, word) for word in words[:-1]]
    if nouns[-1] in vocabulary.GENERIC_KEY_WORDS or len(nouns[-1]) < 3 or not nouns[-1].isalpha():
        return None
    return " ".join(noun for noun in nouns if noun not in vocabulary.GENERIC_KEY_WORDS)


def find_parents(columns: Sequence[Column], sample: Sample) -> dict[str, str]:
    """Map each category's id to the id of the finest coarser category that its values determine."""
    categories = [
        column
        for column in columns
        if column.kind in ("category", "ordered category") and column in sample and not find_positive_values(column)
    ]
    categories.sort(key=lambda column: -column.distinct)
    parents = {}
    for child in categories:
        candidates = (c for c in categories if 1.25 * c.distinct <= child.distinct and "id" not in split_words(c.name))
        if parent := next((parent for parent in candidates if _is_parent(parent, child, sample)), None):
            parents[child.id] = parent.id
    return parents


def _is_parent(parent: Column, child: Column, sample: Sample) -> bool:
    child_level, parent_level = _get_place_level(child), _get_place_level(parent)
    are_places = child_level is not None and parent_level is not None and child_level < parent_level
    tolerance = MAX_PLACE_VIOLATION_SHARE if are_places else MAX_VIOLATION_SHARE
    matches, violations = sample.measure_dependency(child, parent, int(tolerance * sample.row_count))
    if violations > tolerance * (matches + violations):
        return False
    # A nearly constant column is determined by any other, so the matches must exceed what its mode explains.
    values = [value for value in sample.values[parent.id] if value is not None]
    minority_share = 1 - values.count(parent.values[0]) / len(values) if values else 0
    return (are_places and minority_share > 0.05) or matches * minority_share >= MIN_HIERARCHY_MATCHES + 10 * violations


def _get_place_level(column: Column) -> int | None:
    words = split_singular_words(column.name)
    return next((level for level, word in enumerate(_PLACE_LEVELS) if word in words[-1:]), None)
