"""Treat values such as -999 and 9999 as missing where they lie far outside a column's range."""

import re
from collections.abc import Mapping
from typing import Literal

from chartchat.data.engine import quote_identifier
from chartchat.data.names import split_words
from chartchat.data.profile import SqlRunner
from chartchat.data.reading.notes import format_count
from chartchat.data.reading.repairs.repair import Repair
from chartchat.data.table import Assumption, Column, Scalar, Table

type Verdict = Literal["missing", "number", "ambiguous"]

_SENTINEL = re.compile(r"-9(?:[.]0)?|-?9{2,}(?:[.](?:0|9+))?|-(?:8{3,}|7{3,}|32768)(?:[.]0)?")
_LAST_DATE = "9999-"
_MONEY_UNIT = re.compile(r".*[$€£¥₹].*|[A-Z]{3}")
_MONEY_WORDS = frozenset(
    {
        "price",
        "cost",
        "amount",
        "revenue",
        "sales",
        "fee",
        "total",
        "spend",
        "profit",
        "balance",
        "mrr",
        "paid",
        "payment",
    }
)
_MIN_OTHER_VALUES = 3
_MIN_OTHERS_OF_ONE_OUTLIER = 5
_FAR = 5  # distances are in multiples of the other values' range
_VERY_FAR = 20


def clear_sentinels(table: Table, run_sql: SqlRunner, relation: str, overrides: Mapping[str, Verdict | None]) -> Repair:
    """Replace sentinel values with NULL, or ask where they may be real. `overrides` are the user's, by column id."""
    repair = Repair()
    for column in table.columns:
        if overrides.get(column.id) == "number":
            continue
        field = quote_identifier(column.id)
        if column.type in ("date", "datetime") and str(column.high).startswith(_LAST_DATE):
            repair.replacements[column.id] = f"CASE WHEN year({field}) < 9999 THEN {field} END"
            repair.column_notes[column.id] = Assumption(kind="sentinel", text="dates in 9999 count as missing.")
        elif column.kind == "measure" and _has_distant_code(column):
            _repair_column(repair, column, run_sql, relation, overrides.get(column.id))
    return repair


def _has_distant_code(column: Column) -> bool:
    """Return whether the minimum or maximum of `column` may be a sentinel, judging by its listed values alone."""
    codes = [float(value or 0) for value in (column.low, column.high) if _is_sentinel(value)]
    others = [float(value) for value in column.values if not _is_sentinel(value)] if codes else []
    return any(code < 0 or code >= 999 or code > 2 * max(others, default=0) for code in codes)


def _repair_column(repair: Repair, column: Column, run_sql: SqlRunner, relation: str, override: Verdict | None) -> None:
    field = quote_identifier(column.id)
    inner = [value for value in column.values if _is_sentinel(value) and abs(float(value)) >= 999]
    codes = sorted({float(value or 0) for value in (column.low, column.high, *inner) if _is_sentinel(value)})
    counts_sql = ", ".join(f"count(*) FILTER ({field} = {code})" for code in codes)
    other = f"CASE WHEN {field} NOT IN ({', '.join(map(str, codes))}) THEN {field} END"
    ((low, high, other_count, *counts),) = run_sql(
        f"SELECT min({other}), max({other}), count({other}), {counts_sql} FROM {relation}"
    )
    missing = {}
    for code, count in zip(codes, counts, strict=True):
        minimum = _MIN_OTHER_VALUES if count > 1 or code < 0 else _MIN_OTHERS_OF_ONE_OUTLIER
        verdict = _classify_code(column, code, count, low, high) if other_count >= minimum else "number"
        # An answer without a column name applies to the whole table, where it must not clear a plain 99.
        if verdict == "missing" or (override == "missing" and (verdict == "ambiguous" or abs(code) >= 999)):
            missing[code] = count
        elif verdict == "ambiguous":
            repair.questions[column.id] = (
                f"In {column.name}, is {code:.15g} a real value or a code for a missing one? The other values are "
                f"{low:.15g} to {high:.15g}. Say '{code:.15g} is missing' or '{code:.15g} is a number'."
            )
    if missing:
        listed = [f"{code:.15g}" for code in missing]
        repair.replacements[column.id] = f"CASE WHEN {field} NOT IN ({', '.join(listed)}) THEN {field} END"
        repair.column_notes[column.id] = Assumption(
            kind="sentinel",
            text=f"{' and '.join(listed)} was read as a code for a missing value, "
            f"in {format_count(sum(missing.values()), 'row')}.",
        )


def _classify_code(column: Column, code: float, count: int, low: float, high: float) -> Verdict:
    """Classify `code`, which occurs `count` times, given that the column's other values are `low` to `high`."""
    spread = max(high - low, abs(high) / 10, abs(low) / 10) or 1
    distance = max(low - code, code - high) / spread
    if _MONEY_UNIT.fullmatch(column.unit or "") or not _MONEY_WORDS.isdisjoint(split_words(column.name)):
        is_price_point = 0 < code < 9999.5 or abs(code) < 999
        return "ambiguous" if not is_price_point and distance >= (_FAR if count > 1 else _VERY_FAR) else "number"
    is_only_negative = code < 0 <= low
    if abs(code) < 999:  # 99 and -9 are also ordinary values
        is_scale = column.type == "integer" and low >= 0 and high <= 10
        is_code = (code <= -99 and distance >= _FAR) or (count > 1 and (is_only_negative and (is_scale or code <= -99)))
        return "missing" if is_code else "ambiguous" if is_scale and count > 1 and distance >= _FAR else "number"
    if is_only_negative or distance >= (_FAR if count > 1 or code < 0 else _VERY_FAR):
        return "missing"
    return "ambiguous" if distance >= (2 if count > 1 else 2 * _FAR) else "number"


def _is_sentinel(value: Scalar | None) -> bool:
    return bool(_SENTINEL.fullmatch(str(value)))
