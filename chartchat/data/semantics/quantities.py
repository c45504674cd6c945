"""Classify one measure by its name, its unit and its profile, without regard to the table's grain."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from chartchat.data.names import split_words
from chartchat.data.semantics import vocabulary
from chartchat.data.semantics.vocabulary import singularize, split_singular_words
from chartchat.data.table import Column, ColumnSemantics, Quantity

NAMED = 0.9  # confidence when the name or the unit decides
LIKELY = 0.75  # when a name and the range of values agree
ASSUMED = 0.65  # when only the distribution of values decides

MAX_READING_VARIATION = 0.35  # coefficient of variation below which fractional values look like readings
MIN_DISTRIBUTION_ROWS = 20
_READING_UNIT = re.compile(r"°.*|mph|ppm|h?pa|k?v|db|bpm")
_TIME_UNIT = re.compile(r"m?s|sec|seconds|min|minutes|h|hrs|hours|days|years")
_CURRENCY_UNIT = re.compile(r"[$€£¥₹].*|[a-z]{1,2}\$")
_COMPOUND_SUFFIX = re.compile(r"[a-z]+?(rate|ratio|price|score|pct|index|rating|count|qty|amount|cost|sales)")
_TRAILING_UNIT = re.compile(r"(?<=\w)\s*[(\[][^()\[\]]*[)\]]$")
_PERIODIC_WORDS = vocabulary.make_word_set("hourly daily weekly monthly annual yearly nightly")
_NOUN_CLASSES = {
    "rate": vocabulary.RATE_WORDS,
    "rate_or_amount": vocabulary.RATE_OR_AMOUNT_WORDS,
    "price": vocabulary.UNIT_PRICE_WORDS,
    "pay": vocabulary.PAY_WORDS,
    "money": vocabulary.MONEY_WORDS,
    "count": vocabulary.COUNT_WORDS,
    "wait": vocabulary.WAIT_WORDS,
    "duration": vocabulary.DURATION_WORDS,
    "reading": vocabulary.READING_WORDS,
    "size": vocabulary.SIZE_WORDS,
    "score": vocabulary.SCORE_WORDS,
}
_CLASS_BY_NOUN = {noun: name for name, nouns in reversed(_NOUN_CLASSES.items()) for noun in nouns}


@dataclass(frozen=True)
class TableHints:
    """What the other columns suggest about a measure."""

    describes_people: bool = False  # a row is a person, whose income is averaged like a salary
    has_time: bool = True  # without dates, rows are things with attributes rather than events with amounts
    has_money: bool = False  # a bare "Total" is then money too


def classify_measure(column: Column, name: str, values: Sequence[float], hints: TableHints) -> ColumnSemantics:
    """Return the quantity and additivity of `column`. `name` says what it measures; `values` is a sample."""
    words = [_split_compound(word) for word in split_words(_TRAILING_UNIT.sub("", name)) if not word.isdigit()]
    all_words = set(split_singular_words(name))
    unit = (column.unit or "").lower()
    if unit == "%" or "%" in name or all_words & {"pct", "percent", "percentage"}:
        return _build_non_additive("rate")
    if _READING_UNIT.fullmatch(unit):
        return _build_non_additive("reading")
    result = _classify_by_name(column, words, hints) or _classify_by_unit(unit)
    if _is_statistic(name) or "/" in unit or " per " in unit:
        quantity = result.quantity if result else None
        if "per" in all_words or "/" in unit:
            quantity = "unit_price" if quantity in ("money", "unit_price") else "rate"
        return _build_non_additive(quantity or "reading")
    if result and result.quantity == "count" and is_currency_unit(unit):
        return _build_additive("money")
    return result or _classify_by_values(column, words, values, hints)


def is_currency_unit(unit: str) -> bool:
    return unit.lower() in vocabulary.CURRENCY_CODES or bool(_CURRENCY_UNIT.fullmatch(unit.lower()))


def _build_additive(quantity: Quantity | None, confidence: float = NAMED) -> ColumnSemantics:
    return ColumnSemantics(quantity=quantity, additivity="additive", confidence=confidence)


def _build_non_additive(quantity: Quantity, confidence: float = NAMED, *, is_summable: bool = False) -> ColumnSemantics:
    return ColumnSemantics(quantity=quantity, additivity="non_additive", confidence=confidence, is_summable=is_summable)


def _is_statistic(name: str) -> bool:
    """Return whether `name` denotes an average, an extreme or a ratio. In `Duration (min)`, "min" is a unit."""
    words = split_singular_words(name)
    is_minutes = words[-1:] == ("min",) and not (vocabulary.DURATION_WORDS | vocabulary.WAIT_WORDS).isdisjoint(words)
    return not vocabulary.STATISTIC_WORDS.isdisjoint(words[:-1] if is_minutes else words)


def _split_compound(word: str) -> str:
    """Return the head noun of a word written without separators: "rate" for `taxrate`."""
    match = None if singularize(word) in _CLASS_BY_NOUN else _COMPOUND_SUFFIX.fullmatch(word)
    return match[1] if match else word


def _find_head_class(words: Sequence[str]) -> tuple[str, str] | None:
    """Return the head noun of a name and its class: the last known noun before the first preposition."""
    end = next((index for index, word in enumerate(words) if index and word in vocabulary.PREPOSITIONS), len(words))
    for index in (*reversed(range(end)), *range(end, len(words))):
        word = words[index]
        noun = singularize(word)
        if word in vocabulary.TIME_UNIT_WORDS:
            return word, "time_unit"
        if word in ("shares", "times") or (word == "no" and index == 0):
            return word, "count"
        if noun in _CLASS_BY_NOUN and not (noun in ("lead", "response", "cycle", "stay") and index == len(words) - 1):
            return noun, _CLASS_BY_NOUN[noun]
    return None


def _classify_by_name(column: Column, words: Sequence[str], hints: TableHints) -> ColumnSemantics | None:
    nouns = set(map(singularize, words))
    is_total = bool(nouns & {"total", "sum", "extended"})
    low, high = (float(bound) if isinstance(bound, int | float) else 0.0 for bound in (column.low, column.high))
    has_currency = is_currency_unit(column.unit or "")
    is_count = len(words) > 1 and (
        words[0] in ("num", "number", "count", "#") or (words[0] == "n" and column.type == "integer")
    )
    if is_count and vocabulary.TIME_UNIT_WORDS.isdisjoint(words):
        return _build_additive("count")
    if nouns and nouns - {"adj", "adjusted"} <= vocabulary.QUOTE_WORDS and column.type == "number":
        return _build_non_additive("unit_price", LIKELY)
    noun, noun_class = _find_head_class(words) or ("", "")
    match noun_class:
        case "rate":
            is_price = noun == "rate" and (has_currency or (bool(nouns & _PERIODIC_WORDS) and high > 20))
            return _build_non_additive("unit_price" if is_price else "rate")
        case "rate_or_amount":
            if not has_currency and low >= -100 and high <= 100:
                return _build_non_additive("rate", LIKELY, is_summable=noun == "yield")
            return _build_additive("money" if noun == "margin" else None, ASSUMED)
        case "price":
            is_amount = is_total or "line" in nouns
            return _build_additive("money") if is_amount else _build_non_additive("unit_price")
        case "pay":
            return _build_non_additive("money", LIKELY, is_summable=True)
        case "money":
            if words[0] == "unit" or "each" in nouns:
                return _build_non_additive("unit_price")
            if noun in ("discount", "disc", "tax", "vat", "commission") and not has_currency and 0 <= low < high <= 1:
                return _build_non_additive("rate", LIKELY)
            if noun == "discount" and not has_currency and _are_round_percentages(column):
                return _build_non_additive("rate", ASSUMED, is_summable=True)
            if hints.describes_people and (noun == "income" or nouns & _PERIODIC_WORDS):
                return _build_non_additive("money", LIKELY, is_summable=True)
            return _build_additive("money")
        case "count":
            return _build_additive("count")
        case "wait":
            return _build_non_additive("duration", is_summable=noun in ("delay", "wait", "waiting", "stay"))
        case "duration" | "time_unit":
            return _classify_duration(words, noun, is_total)
        case "reading":
            is_stock = nouns in ({"stock", "level"}, {"inventory", "level"})
            return _build_additive("count") if is_stock else _build_non_additive("reading")
        case "size":
            return _build_additive(None) if is_total else _build_non_additive("reading", LIKELY, is_summable=True)
        case "score":
            return _build_non_additive("score", is_summable=noun in ("score", "star"))
    if is_total and not any(singularize(word) != word for word in words):
        return _build_additive("money" if has_currency or hints.has_money else None)
    return None


def _are_round_percentages(column: Column) -> bool:
    is_listed = 1 < column.distinct <= len(column.values)
    return is_listed and all(
        isinstance(value, int | float) and 0 <= value <= 100 and value % 5 == 0 for value in column.values
    )


def _classify_duration(words: Sequence[str], noun: str, is_total: bool) -> ColumnSemantics:
    """Time that is spent adds up (hours worked); time that elapses is averaged (days to ship, years at company)."""
    nouns = set(map(singularize, words))
    if "age" in nouns:
        return _build_non_additive("reading")
    is_elapsed = bool(nouns & (vocabulary.WAIT_WORDS | vocabulary.PREPOSITIONS | {"open", "late", "overdue", "old"}))
    is_spent = noun in ("hours", "hrs", "minutes", "mins", "days", "downtime", "overtime") and "duration" not in nouns
    if noun not in ("years", "yrs") and (is_total or "spent" in nouns or (is_spent and not is_elapsed)):
        return _build_additive("duration", LIKELY)
    return _build_non_additive("duration", LIKELY, is_summable=True)


def _classify_by_unit(unit: str) -> ColumnSemantics | None:
    if is_currency_unit(unit):
        return _build_additive("money")
    return _build_non_additive("duration", ASSUMED, is_summable=True) if _TIME_UNIT.fullmatch(unit) else None


def _classify_by_values(
    column: Column, words: Sequence[str], values: Sequence[float], hints: TableHints
) -> ColumnSemantics:
    """Classify a measure whose name has no known noun."""
    if not isinstance(column.low, int | float) or not isinstance(column.high, int | float):
        return _build_additive(None, ASSUMED)
    is_whole = column.type == "integer"
    nouns = set(map(singularize, words))
    is_measured = bool(nouns & {"metre", "meter", "feet", "inch", "degree"})
    is_plural = any(singularize(word) != word for word in words) and not is_measured
    if is_plural and is_whole and column.low >= 2 and column.distinct <= 8 and len(values) >= 5 * MIN_DISTRIBUTION_ROWS:
        return _build_non_additive("count", ASSUMED, is_summable=True)  # a specification, such as doors or bedrooms
    if "balance" in nouns and not _is_rating_scale(column, values):
        return _build_additive("money", LIKELY)
    if is_plural or nouns & vocabulary.STOCK_WORDS - {"balance"} or any(word.endswith("ed") for word in words[-1:]):
        return _build_additive("count" if is_whole and column.low >= 0 else None, LIKELY)
    is_year = is_whole and 1500 <= column.low < column.high <= 2100 and not hints.has_time
    if is_year or nouns & {"high", "low", "peak", "typical"}:
        return _build_non_additive("reading", ASSUMED, is_summable=not is_year)
    if not is_whole and column.low >= 0 and column.high <= 1 and column.distinct > 2:
        return _build_non_additive("rate", ASSUMED)
    if _is_rating_scale(column, values):
        return _build_non_additive("score", ASSUMED, is_summable=True)
    is_described = bool(words) and " ".join(words) not in vocabulary.GENERIC_VALUE_NAMES
    if is_described and hints.describes_people and not hints.has_time:
        return _build_non_additive("reading", ASSUMED, is_summable=True)
    is_continuous = not is_whole or is_measured or (not hints.has_time and column.distinct > 100)
    if is_described and len(values) >= MIN_DISTRIBUTION_ROWS and column.low > 0 and is_continuous:
        mean = statistics.fmean(values)
        if statistics.fmean((value - mean) ** 2 for value in values) < (MAX_READING_VARIATION * mean) ** 2:
            return _build_non_additive("reading", ASSUMED, is_summable=True)
    return _build_additive(None, ASSUMED)


def _is_rating_scale(column: Column, values: Sequence[float]) -> bool:
    """Return whether `column` uses every point of a short scale from 1. Small counts instead peak at their minimum."""
    is_scale = (
        column.type == "integer" and column.low == 1 and column.high in (4, 5, 7, 10) and column.distinct == column.high
    )
    return is_scale and len(values) >= 2 * MIN_DISTRIBUTION_ROWS and column.values[0] != 1
