"""Infer a column's kind, grain, order and unit from its name and values."""

import re
from collections.abc import Sequence

from chartchat.data.names import split_words
from chartchat.data.ordinals import infer_natural_order
from chartchat.data.table import Column, ColumnKind, Scalar, TimeGrain

_YEAR = re.compile(r"year|yr|yyyy|fy|jahr|annee|ano|anno|anio|jaar|rok|vuosi|ar|年")
_DATED = re.compile(r"date|time|period|season|cohort|vintage|born|founded|built|established|opened|released?|since")
_AMOUNT = re.compile(r"total|sum|avg|average|mean|count|per|of|max|min|amount|num|number|anzahl|#")
_KEY = re.compile(
    r"id|uuid|guid|key|code|zip|zipcode|postcode|plz|fips|sku|isbn|ean|upc|iban|ssn|phone|telephone|fax|ref|reference"
    r"|(?:user|order|customer|cust|product|item|emp|employee|stu|student|fac|row|geo|object|apt|dept|store)id"
)
_NUMBERED = re.compile(r"no|nr|num|number|nummer|#|\w{4,}(?:nummer|nr)")
_CALENDAR = re.compile(r"(?:month|monat|mois|mes|quarter|qtr|week|weekday|day|hour)(?: of \w+| no| num| number)?")
_CODE = re.compile(r"(?=.*\d)[A-Za-z\d][A-Za-z\d_./-]{3,}")
_UNITS = (
    r"%|(?:[a-z]{1,2}\$|[$€£¥₹])\s?(?:k|m|bn|000s?|'000)?|usd|eur|gbp|chf|jpy|inr|cad|aud|[kmµ]?g|lbs?|oz|t|tonnes|[kcm]?m[²³23]?|ft|mi"
    r"|miles|ha|m?l|[kmgt]?wh?|°\s?[cf]|m?s|sec|seconds|min|minutes|h|hrs|hours|days|years|mph|km/h|m/s|[kmgt]b|ppm"
    r"|h?pa|pcs|pieces|thousands?|millions?|billions?|[\w$€£ ]+ per \w+"
)
_BRACKETED_UNIT = re.compile(rf"(?:\[([^\[\]\d][^\[\]]{{1,11}})\]|[(\[](?:in )?({_UNITS})[)\]])$", re.IGNORECASE)
_TRAILING_UNIT = re.compile(
    r"([%$€£]|[$€£](?:m|bn|k))$|[ _](kg|km|cm|mm|kwh|mwh|usd|eur|gbp|pct|percent)$|^(%)", re.IGNORECASE
)
_MAX_CATEGORY_COUNT = 60
_MAX_ORDERED_COUNT = 200
_MIN_PROSE_LENGTH = 50


def classify_column(column: Column, values: Sequence[Scalar], non_null_count: int) -> Column:
    """Return `column` with its kind and its grain, order or unit set. `values` are distinct values."""
    if column.type in ("date", "datetime"):
        return column.model_copy(update={"kind": "time", "grain": _infer_grain(column, values)})
    if column.type == "text":
        texts = [str(value) for value in values]
        order = infer_natural_order(texts) if column.distinct <= _MAX_ORDERED_COUNT else ()
        kind = "ordered category" if order else _infer_text_kind(column, texts, non_null_count)
        return column.model_copy(update={"kind": kind, "order": order})
    return (
        column if column.type == "boolean" else apply_kind(column, _infer_numeric_kind(column, values, non_null_count))
    )


def apply_kind(column: Column, kind: ColumnKind) -> Column:
    """Return `column` with `kind`, keeping only the grain, order and unit that are valid for that kind."""
    grain = (column.grain or "year") if kind == "time" else None
    unit = (column.unit or extract_unit(column.name)) if kind == "measure" else None
    unit = "%" if unit and unit.lower() in ("pct", "percent", "per cent") else unit
    order: tuple[str, ...] = ()
    if kind == "ordered category" and column.type == "text":
        order = column.order or tuple(sorted(map(str, column.values)))
    return column.model_copy(update={"kind": kind, "grain": grain, "unit": unit, "order": order})


def is_key_name(name: str) -> bool:
    """Return whether the header `name` denotes ids or codes: `order_id`, `ZIP`, `Invoice No`, but not `Number
    of ids`.
    """
    last_part = re.sub(r"(?i)\((?:no\.?|number)\)$", "(count)", name.rpartition(" / ")[2])
    parts = [word for word in split_words(last_part) if not word.isdigit()]
    if not parts or any(_AMOUNT.fullmatch(word) for word in parts[:-1]):
        return False
    numbered = _NUMBERED.fullmatch(parts[-1]) and (len(parts) > 1 or len(parts[0]) > 6)
    return bool(_KEY.fullmatch(parts[-1]) or parts[0] == "id" or numbered)


def is_calendar_part_name(name: str) -> bool:
    return bool(_CALENDAR.fullmatch(" ".join(split_words(name))))


def extract_unit(name: str) -> str | None:
    """Return the unit at the end of the header `name`: `Mass [kg]`, `Price (EUR)`, `Share %`."""
    match = _BRACKETED_UNIT.search(name) or _TRAILING_UNIT.search(name)
    return next(filter(None, match.groups())) if match else None


def is_unit(text: str) -> bool:
    return bool(re.fullmatch(rf"(?:in )?(?:{_UNITS}|no\.|number|percent|per cent|qkm)|\[.+\]|\(.+\)", text, re.I))


def _infer_numeric_kind(column: Column, values: Sequence[Scalar], non_null_count: int) -> ColumnKind:
    low, high = column.low, column.high
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        return "measure"
    if any(isinstance(value, float) and not value.is_integer() for value in values):
        return "measure"
    parts = split_words(column.name)
    if _is_year_column(parts, low, high):
        return "time"
    if is_calendar_part_name(column.name) and low >= 0 and high <= 53:
        return "ordered category"
    is_row_number = low in (0, 1) and column.distinct == non_null_count == high - low + 1 > 2
    unnamed = re.fullmatch(r"(?:column|unnamed)(?: \d+)?|index|row|no|nr|#|", " ".join(parts))
    return "identifier" if is_key_name(column.name) or (is_row_number and unnamed) else "measure"


def _is_year_column(parts: list[str], low: float, high: float) -> bool:
    if any(_YEAR.fullmatch(word) or word.endswith(("year", "jahr")) for word in parts):
        if low >= 1000 and high <= 2200:
            return "per" not in parts
        named = parts[-1] in ("year", "yr") and parts[:-1] in ([], ["model"], ["fiscal"], ["birth"], ["release"])
        return named and low >= 0 and high <= 99
    return low >= 1700 and high <= 2100 and any(_DATED.fullmatch(word) for word in parts or ["time"])


def _infer_text_kind(column: Column, texts: list[str], non_null_count: int) -> ColumnKind:
    if not texts:
        return "text"
    unique = column.distinct == non_null_count
    if sum(map(str.isdigit, texts)) >= 0.9 * len(texts):
        return "identifier"
    if is_key_name(column.name) and (unique or column.distinct > _MAX_CATEGORY_COUNT):
        return "identifier"
    if column.distinct > max(_MAX_CATEGORY_COUNT, non_null_count // 2) and all(_CODE.fullmatch(text) for text in texts):
        return "identifier"
    is_prose = sum(map(len, texts)) / len(texts) > _MIN_PROSE_LENGTH
    return "text" if is_prose and column.distinct > max(12, non_null_count // 5) else "category"


def _infer_grain(column: Column, values: Sequence[Scalar]) -> TimeGrain:
    timestamps = [str(value) for value in values]
    if any(timestamp[11:19] not in ("", "00:00:00") for timestamp in timestamps):
        return "time"
    if column.distinct < 2 or any(timestamp[8:10] != "01" for timestamp in timestamps):
        return "day"
    return "quarter" if {timestamp[5:7] for timestamp in timestamps} == {"01", "04", "07", "10"} else "month"
