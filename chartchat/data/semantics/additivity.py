"""Additivity that depends on the table's grain: stocks, running totals, repeated values and mixed units."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from chartchat.data.names import split_words
from chartchat.data.semantics import grain, vocabulary
from chartchat.data.semantics.quantities import ASSUMED, LIKELY, NAMED, is_currency_unit
from chartchat.data.semantics.sample import Sample
from chartchat.data.semantics.vocabulary import split_singular_words
from chartchat.data.table import Column, Table

UNCERTAIN = 0.5  # a confidence at which the user is asked
MIN_MONOTONIC_STEPS = 10
CONCLUSIVE_MONOTONIC_STEPS = 30
MAX_DECREASE_SHARE = 0.03  # published running totals have a few downward corrections
MIN_INCREMENT_VARIATION = 0.4  # steady growth has even increments; the increments of a running total are a flow
MAX_CHANCE_PROBABILITY = 0.001
MAX_PARENT_KEYS = 8

type Update = dict[str, Any]  # fields of ColumnSemantics


@dataclass(frozen=True)
class GrainContext:
    """A table whose columns have their name-based semantics, with its sample, key and main date."""

    table: Table
    sample: Sample
    key: tuple[Column, ...]
    time_column: Column | None

    @cached_property
    def is_periodic(self) -> bool:
        """Whether the table has one row per period, or per member and period."""
        return any(column.kind == "time" for column in self.key)

    @cached_property
    def series_indices(self) -> list[list[int]]:
        """The sample's row indices for each member of a periodic table, in time order."""
        if not self.is_periodic:
            return []
        times = self.sample.get_keys([column for column in self.key if column.kind == "time"])
        members = self.sample.get_keys([column for column in self.key if column.kind != "time"])
        indices = defaultdict(list)
        for index in sorted(range(self.sample.row_count), key=times.__getitem__):
            indices[members[index]].append(index)
        return list(indices.values())

    @cached_property
    def parent_keys(self) -> list[Column]:
        """The columns that can identify a parent record, ids first."""
        columns = [
            c for c in self.table.columns if c in self.sample and c.kind != "time" and not c.semantics.additivity
        ]
        columns = [c for c in columns if c.distinct < self.table.row_count and not c.semantics.positive_values]
        return sorted(columns, key=lambda column: (not _is_identifier(column), -column.distinct))[:MAX_PARENT_KEYS]

    @cached_property
    def currency_columns(self) -> list[Column]:
        return [column for column in self._varying_texts if _is_currency_column(column)]

    @cached_property
    def unit_columns(self) -> list[Column]:
        return [column for column in self._varying_texts if _is_unit_column(column)]

    @cached_property
    def indicator_columns(self) -> list[Column]:
        return [column for column in self._varying_texts if is_indicator_column(column)]

    @cached_property
    def _varying_texts(self) -> list[Column]:
        return [column for column in self.table.columns if column.type == "text" and column.distinct > 1]


def refine_additivity(column: Column, context: GrainContext) -> Update:
    """Return the changes to the semantics of the measure `column` that the grain and the sample call for."""
    update: Update = {"additive_within": _find_unit_columns(column, context)}
    name = " ".join(split_singular_words(column.semantics.label or column.name))
    if column.semantics.quantity != "rate" and vocabulary.CUMULATIVE_PATTERN.search(name):
        is_score = column.semantics.quantity == "score"  # a cumulative GPA is an average
        return update if is_score else update | {"additivity": "cumulative", "confidence": NAMED, "is_summable": False}
    if column.semantics.additivity != "additive":
        return update
    is_stock = is_stock_name(name)
    if is_stock and context.is_periodic:
        return update | {"additivity": "semi_additive", "confidence": NAMED}
    return update | (
        _detect_repetition(column, context, is_stock)
        or (_classify_stock(column, context) if is_stock else None)
        or _detect_running_total(column, context)
        or _detect_level(column, context)
        or {}
    )


def is_indicator_column(column: Column) -> bool:
    """Return whether the values of `column` name what each row measures."""
    return column.type == "text" and bool(vocabulary.INDICATOR_PATTERN.fullmatch(" ".join(split_words(column.name))))


def has_generic_name(column: Column) -> bool:
    """Return whether the name of `column`, such as "Value", does not say what it measures."""
    return " ".join(split_words(column.name)) in vocabulary.GENERIC_VALUE_NAMES


def is_stock_name(name: str) -> bool:
    """Return whether `name` denotes a level at a point in time, such as a headcount, and not a change in one."""
    words = split_singular_words(name)
    is_stock = not vocabulary.STOCK_WORDS.isdisjoint(words) or bool(vocabulary.STOCK_PHRASES.search(" ".join(words)))
    return is_stock and vocabulary.FLOW_WORDS.isdisjoint(words)


def _classify_stock(column: Column, context: GrainContext) -> Update | None:
    """Classify a stock in a table that is not periodic: an attribute of distinct things, or a ledger's balance."""
    noun = context.key[0].semantics.entity if len(context.key) == 1 else None
    if noun in vocabulary.LEDGER_NOUNS or _is_running_balance(column, context):
        return {"additivity": "non_additive", "confidence": NAMED}
    if context.key or context.time_column is None:
        return None
    # With no key, many rows on each of a few dates are snapshots; scattered dates are events.
    is_snapshot = context.time_column.grain in ("year", "quarter", "month") or context.time_column.distinct <= 60
    if is_snapshot and context.table.row_count >= 2 * context.time_column.distinct:
        return {"additivity": "semi_additive", "confidence": LIKELY}
    return {"additivity": "non_additive", "confidence": ASSUMED, "is_summable": True}


def _is_running_balance(column: Column, context: GrainContext) -> bool:
    """Return whether, in file order or its reverse, `column` mostly changes by the value of another measure."""
    sample = context.sample
    if column not in sample:
        return False
    others = [
        sample.values[c.id] for c in context.table.columns if c.kind == "measure" and c in sample and c is not column
    ]
    steps = [
        (index, abs(after - before))
        for index, (before, after) in enumerate(pairwise(sample.values[column.id][:200]))
        if before is not None and after is not None and before != after
    ]
    return len(steps) >= 3 and any(
        sum(any(abs(step - abs(other[index + shift] or 0)) < 0.006 for other in others) for index, step in steps)
        >= 0.8 * len(steps)
        for shift in (0, 1)
    )


def _detect_running_total(column: Column, context: GrainContext) -> Update | None:
    if column not in context.sample:
        return None
    series = _get_series(column, context)
    steps = [after - before for values in series for before, after in pairwise(values)]
    increases = [step for step in steps if step > 0]
    if len(increases) < 3 or sum(step < 0 for step in steps) > MAX_DECREASE_SHARE * len(increases):
        return None
    if _is_sum_of_other_column(column, context):
        return {"additivity": "cumulative", "confidence": NAMED}
    if len(increases) < MIN_MONOTONIC_STEPS or min(values[0] for values in series) < 0:
        return None
    variation = statistics.pstdev(map(float, steps[:500])) / statistics.fmean(increases[:500])
    starts_near_zero = sum(values[0] for values in series) <= 0.15 * sum(values[-1] for values in series)
    is_yearly = context.time_column is not None and context.time_column.grain == "year"
    # Revenue, and most things measured by the year, can grow for a long time without being a running total.
    if variation < MIN_INCREMENT_VARIATION or column.semantics.quantity == "money" or is_yearly:
        return None
    if len(increases) >= CONCLUSIVE_MONOTONIC_STEPS:
        return {"additivity": "cumulative", "confidence": NAMED if starts_near_zero else ASSUMED}
    return {"additivity": "cumulative", "confidence": UNCERTAIN} if starts_near_zero else None


def _is_sum_of_other_column(column: Column, context: GrainContext) -> bool:
    totals = context.sample.values[column.id]
    pairs = [pair for indices in context.series_indices for pair in pairwise(indices)][:200]
    steps = [
        (after, totals[after] - totals[before])
        for before, after in pairs
        if None not in (totals[before], totals[after])
    ]
    steps = [(index, step) for index, step in steps if step]
    others = (context.sample.values[c.id] for c in context.table.columns if c.kind == "measure" and c in context.sample)
    return len({step for _, step in steps}) >= 3 and any(
        sum(abs(step - (other[index] or 0)) < 0.006 for index, step in steps) >= 0.9 * len(steps)
        for other in others
        if other is not totals
    )


def _detect_level(column: Column, context: GrainContext) -> Update | None:
    """Detect a rate or a price under an unknown name: a fractional series that barely moves between periods."""
    if column.semantics.confidence > ASSUMED or column.type != "number" or column not in context.sample:
        return None
    if context.time_column is None or context.time_column.grain == "year":
        return None
    pairs = [pair for values in _get_series(column, context) for pair in pairwise(values) if pair[0]]
    if len(pairs) < CONCLUSIVE_MONOTONIC_STEPS:
        return None
    is_persistent = statistics.median(abs(after / before - 1) for before, after in pairs) < 0.015
    update = {"quantity": "reading", "additivity": "non_additive", "confidence": ASSUMED, "is_summable": True}
    return update if is_persistent else None


def _get_series(column: Column, context: GrainContext) -> list[list[float]]:
    values = context.sample.values[column.id]
    series = ([values[index] for index in indices if values[index] is not None] for indices in context.series_indices)
    return [present for present in series if present]


def _detect_repetition(column: Column, context: GrainContext, is_stock: bool) -> Update | None:
    """Detect a parent's value that is copied to each of its rows, such as an order total on each line."""
    sample = context.sample
    if column not in sample:
        return None
    words = set(split_singular_words(column.name))
    for parent in context.parent_keys:
        matches, violations = sample.measure_dependency(parent, column, sample.row_count // 200)
        if not matches or violations > 0.01 * matches:
            continue
        parent_words = set(split_singular_words(parent.semantics.entity or parent.name)) - vocabulary.KEY_WORDS
        is_named = bool(words & parent_words) and not words & {"line", "item", "qty", "quantity"}
        is_document = _is_identifier(parent) and grain.is_single_event(parent, context.time_column, sample)
        is_header_amount = is_document and bool(words & vocabulary.HEADER_AMOUNT_WORDS) and "line" not in words
        is_conclusive = _compute_chance_probability(sample.values[column.id], matches) < MAX_CHANCE_PROBABILITY
        is_dated = context.time_column is not None or not parent_words.isdisjoint(vocabulary.DOCUMENT_NOUNS)
        if (is_document and is_named) or is_header_amount:
            confidence = NAMED
        elif is_conclusive and (is_stock or (is_named and not context.is_periodic) or (is_document and is_dated)):
            confidence = LIKELY
        elif is_conclusive and is_document:
            confidence = UNCERTAIN
        else:  # a fixed monthly fee also repeats for each customer, but is paid each time
            continue
        return {"additivity": "repeated", "repeated_per": parent.id, "confidence": confidence}
    return None


def _compute_chance_probability(values: Sequence[Any], match_count: int) -> float:
    """Return the probability that `match_count` independent pairs of `values` are all equal."""
    counts = Counter(value for value in values if value is not None)
    return float(sum((count / counts.total()) ** 2 for count in counts.values()) ** match_count)


def _is_identifier(column: Column) -> bool:
    has_codes = all(str(value).lstrip("#").isdigit() for value in column.values) and column.kind != "ordered category"
    is_document = (column.semantics.entity or "").rpartition(" ")[2] in vocabulary.DOCUMENT_NOUNS
    return column.kind == "identifier" or has_codes or is_document or "id" in split_words(column.name)


def _find_unit_columns(column: Column, context: GrainContext) -> tuple[str, ...]:
    """Return the ids of the columns that give the currency, unit or indicator of each value of `column`."""
    words = set(split_singular_words(column.name))
    quantity, is_generic = column.semantics.quantity, has_generic_name(column)
    is_generic = is_generic or words in ({"amount"}, {"result"}, {"reading"}, {"measurement"}, {"estimate"})
    columns = list(context.indicator_columns) if is_generic else []
    is_converted = words & (vocabulary.CURRENCY_CODES | vocabulary.CONVERTED_WORDS) or is_currency_unit(
        column.unit or ""
    )
    is_money = quantity in ("money", "unit_price") or (quantity is None and not column.unit)
    if (is_money or is_generic or "balance" in words) and not is_converted:
        named = [c for c in context.currency_columns if words.intersection(split_singular_words(c.name))]
        columns += (named or context.currency_columns)[:1]
    if is_generic or words & {"quantity", "qty", "volume", "weight", "usage", "consumption"}:
        columns += context.unit_columns
    return tuple(dict.fromkeys(other.id for other in columns))


def _is_currency_column(column: Column) -> bool:
    if vocabulary.CURRENCY_WORDS.intersection(split_singular_words(column.name)):
        return True
    return all(str(value).lower() in vocabulary.CURRENCY_CODES for value in column.values)


def _is_unit_column(column: Column) -> bool:
    words = split_words(column.name)
    if vocabulary.UNIT_COLUMN_PATTERN.fullmatch(" ".join(words)):
        return True
    if not {"unit", "units"}.intersection(words):
        return False
    known = vocabulary.UNIT_VALUES | vocabulary.CURRENCY_CODES
    return 2 * sum("%" in str(v) or not known.isdisjoint(split_singular_words(str(v))) for v in column.values) > len(
        column.values
    )
