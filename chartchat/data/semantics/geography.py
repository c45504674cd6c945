"""Recognize columns of countries, US states and coordinates."""

from chartchat.data.geography import RegionKind, find_region
from chartchat.data.semantics.vocabulary import make_word_set, split_singular_words
from chartchat.data.table import Column, Geography

_COUNTRY_WORDS = make_word_set("country nation iso")
_MAX_TESTED_VALUES = 30
# The fewest distinct values that decide when the column's name gives no hint. Short codes match by chance.
_MIN_UNNAMED_NAMES = 3
_MIN_UNNAMED_CODES = 6


def infer_geography(column: Column) -> Geography | None:
    words = set(split_singular_words(column.name))
    if isinstance(column.low, int | float) and isinstance(column.high, int | float):
        extent = max(abs(column.low), abs(column.high))
        if words & {"lat", "latitude"} and extent <= 90:
            return "latitude"
        is_longitude = words & {"lon", "lng", "longitude"} or (words == {"long"} and column.type == "number")
        return "longitude" if is_longitude and extent <= 360 else None
    if column.type != "text" or not column.values or "city" in words:
        return None
    values = [str(value) for value in column.values[:_MAX_TESTED_VALUES]]
    is_named_country, is_named_state = not words.isdisjoint(_COUNTRY_WORDS), "state" in words
    is_named = is_named_country or is_named_state
    min_values = _MIN_UNNAMED_CODES if all(len(value) <= 3 for value in values) else _MIN_UNNAMED_NAMES
    has_enough_values = len(values) >= min_values

    def compute_match_share(kind: RegionKind) -> float:
        return sum(
            (len(value) > 3 or value.isupper() or is_named) and find_region(value, kind) is not None for value in values
        ) / len(values)

    if is_named_country:
        return "country" if compute_match_share("country") >= 0.5 else None
    if (is_named_state or has_enough_values) and compute_match_share("us_state") >= 0.85:
        return "us_state"
    return "country" if has_enough_values and compute_match_share("country") >= 0.8 else None
