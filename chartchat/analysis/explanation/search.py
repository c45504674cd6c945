"""Search the dimensions, and pairs of them, for the few segments that account for a difference beyond their size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from chartchat.analysis.explanation import scoring
from chartchat.analysis.explanation.comparison import Comparison, Side, label_group
from chartchat.analysis.explanation.metric import get_row_value, is_census
from chartchat.analysis.explanation.scoring import Effect, Moments
from chartchat.data.semantics.vocabulary import AUDIT_WORDS, split_singular_words
from chartchat.data.table import Column, Scalar, Table
from chartchat.query import nodes
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Predicate

FALSE_POSITIVE_RATE = 0.03  # for the whole search, by Bonferroni's correction
MIN_EXCESS_SHARE = 0.15  # of the difference; a smaller excess is not worth naming
MIN_REMAINDER_SHARE = 0.25  # of the difference, for the search to go on after a driver
MIN_OVERLAP = 0.5  # the share of each side's rows that lies in segments which the other side has too
MAX_DRIVERS = 3
MAX_DIMENSIONS = 16
MAX_LEVELS = 7  # a whole-number scale this short, such as a job level, also divides the rows
MAX_SEGMENTS = 300
MAX_PAIR_SEGMENTS = 600
LARGE_TABLE_ROWS = 200_000
PAIRED_DIMENSIONS = 7  # the highest-scoring ones; a driver that is a pair also shows in both of its dimensions
PAIRED_DIMENSIONS_IF_LARGE = 4
REPEATED_GROUPINGS = 3
MAX_LARGE_ROWS = 3
MIN_LARGE_ROW_SHARE = 0.08  # of the absolute values on its side, for the largest; half of that for the next
MIN_ROWS_FOR_LARGE_ROWS = 50


@dataclass(frozen=True)
class Segment:
    """The rows that have `values` in `columns`. None stands for a blank."""

    columns: tuple[Column, ...]
    values: tuple[Scalar | None, ...]

    @property
    def condition(self) -> Predicate:
        """A predicate that is never NULL, so that its negation keeps the blank rows."""
        tests: list[Predicate] = []
        for column, value in zip(self.columns, self.values, strict=True):
            is_blank = nodes.IsNull(ColumnRef(column.id))
            tests += [nodes.Not(is_blank)] if column.missing and value is not None else []
            tests.append(is_blank if value is None else nodes.InSet(ColumnRef(column.id), (value,)))
        return tests[0] if len(tests) == 1 else nodes.And(tuple(tests))

    def can_overlap(self, other: Segment) -> bool:
        """Return whether a row can be in both segments: no column that they share has different values."""
        values = dict(zip((column.id for column in self.columns), self.values, strict=True))
        return all(values.get(c.id, value) == value for c, value in zip(other.columns, other.values, strict=True))

    def describe(self, table: Table) -> str:
        return " / ".join(
            label_group(ColumnRef(c.id), v, table) for c, v in zip(self.columns, self.values, strict=True)
        )


@dataclass(frozen=True)
class Grouping:
    """The moments of every segment of `columns`, with a column of `moments` for each side key in `sides`."""

    columns: tuple[Column, ...]
    keys: list[tuple[Scalar | None, ...]]
    sides: dict[object, int]
    moments: Moments

    def get_segment(self, index: int) -> Segment:
        return Segment(self.columns, self.keys[index])


@dataclass(frozen=True)
class Driver:
    """`excess` is the part of the difference beyond the segment's size. `p_value` is adjusted for the search."""

    segment: Segment
    effect: Effect
    excess: float
    score: float
    p_value: float


@dataclass(frozen=True)
class SearchResult:
    """`drivers` are disjoint: each excludes the rows of those before it. `groupings` are by one column, best first."""

    drivers: tuple[Driver, ...]
    groupings: tuple[Grouping, ...]


def list_dimensions(comparison: Comparison) -> list[Column]:
    """Return the columns that can split the rows of `comparison`."""
    table = comparison.table
    used_ids = {*nodes.get_column_ids(comparison.side_dimension), table.level}
    used_ids |= {column_id for node in _iter_conditions(comparison) for column_id in nodes.get_column_ids(node)}
    used_ids |= {
        test.operand.id
        for test in comparison.where
        if isinstance(test, nodes.InSet) and len(test.values) == 1 and isinstance(test.operand, ColumnRef)
    }
    columns = [
        column
        for column in table.columns
        if _is_categorical(column)
        if 2 <= column.distinct <= MAX_SEGMENTS and column.id not in used_ids and not column.question
        if (column.id,) != table.semantics.key and AUDIT_WORDS.isdisjoint(split_singular_words(column.name))
    ]
    return sorted(columns, key=lambda column: (column.distinct > 50, 2 * column.missing > table.row_count))[
        :MAX_DIMENSIONS
    ]


def find_drivers(comparison: Comparison, dimensions: Sequence[Column], difference: float) -> SearchResult:
    """Return the segments of `dimensions` and their pairs that account for `difference`, which is not zero."""
    totals = _fetch_distinct_totals(comparison)
    singles = [g for c in dimensions if (g := fetch_grouping(comparison, (c,))) and _is_usable(g, comparison, totals)]
    effects = _list_effects(comparison)
    pair_count = max(len(singles) * (len(singles) - 1) // 2, 1)

    def test_groupings(groupings: Sequence[Grouping]) -> Iterator[Driver]:
        for grouping in groupings:
            # Half of the error rate goes to single dimensions, and half to all the pairs that could have been tried.
            family_size = 2 * len(effects) * (len(singles) if len(grouping.columns) == 1 else pair_count)
            for effect in effects:
                if driver := _find_best_segment(grouping, effect, comparison, difference, family_size):
                    yield driver

    scores = {driver.segment.columns: driver.score for driver in sorted(test_groupings(singles), key=lambda d: d.score)}
    singles.sort(key=lambda grouping: -scores.get(grouping.columns, -math.inf))
    pairs = [g for pair in _choose_pairs(singles, comparison.table) if (g := fetch_grouping(comparison, pair))]
    groupings = [*singles, *(grouping for grouping in pairs if _is_usable(grouping, comparison, totals))]
    drivers: list[Driver] = []
    while significant := [driver for driver in test_groupings(groupings) if driver.p_value <= FALSE_POSITIVE_RATE]:
        significant.sort(key=lambda driver: -driver.score)
        drivers.append(significant[0])
        unexplained = 1 - sum(driver.excess for driver in drivers) / difference
        if len(drivers) == MAX_DRIVERS or unexplained < MIN_REMAINDER_SHARE:
            break
        if drivers[-1].effect == "mix":  # the shares within the remaining rows are not shares of the whole
            effects = ("rate",)
        exclusions = [nodes.Not(driver.segment.condition) for driver in drivers]
        repeated = list(dict.fromkeys(driver.segment.columns for driver in significant))[:REPEATED_GROUPINGS]
        groupings = [g for columns in repeated if (g := fetch_grouping(comparison, columns, *exclusions))]
    return SearchResult(tuple(drivers), tuple(singles))


def fetch_grouping(comparison: Comparison, columns: tuple[Column, ...], *filters: Predicate) -> Grouping | None:
    """Return the moments by `columns`, or None if a side of `comparison` has no rows."""
    metric = comparison.metric
    dimensions = (*(ColumnRef(column.id) for column in columns), comparison.side_dimension)
    value = get_row_value(metric.numerator, comparison.table)
    is_counted = isinstance(metric.denominator, Aggregate) and metric.denominator.function != "sum"
    row_count = metric.denominator if is_counted and metric.denominator else Aggregate("count")
    measures: list[Expression] = [metric.numerator, metric.denominator or row_count, row_count]
    if value is not None:
        squares, magnitudes = nodes.Arithmetic(value, "*", value), nodes.ScalarFunction("abs", (value,))
        measures += [Aggregate("sum", operand, verbatim=True) for operand in (squares, magnitudes)]
    rows = comparison.fetch_rows(dimensions, tuple(measures), comparison.scan_filter, *filters)
    width = len(columns)
    keys: dict[tuple[Scalar | None, ...], int] = {}
    sides: dict[object, int] = {}
    key_indices = [keys.setdefault(row[:width], len(keys)) for row in rows]
    side_indices = [sides.setdefault(row[width], len(sides)) for row in rows]
    sides = {comparison.get_side_key(side): index for side, index in sides.items()}
    if comparison.baseline.key not in sides or comparison.target.key not in sides:
        return None
    sums = np.zeros((len(measures), len(keys), len(sides)))
    sums[:, key_indices, side_indices] = np.nan_to_num(np.array([row[width + 1 :] for row in rows], dtype=float)).T
    numerator, denominator, counts = sums[:3]
    if value is not None:
        sum_of_squares, magnitude = sums[3:]
    else:
        magnitude = np.abs(numerator)
        is_count = isinstance(metric.numerator, Aggregate) and metric.numerator.function != "sum"
        # A count adds 1 for each row. For any other total, assume that rows vary as much as their mean.
        sum_of_squares = magnitude if is_count else 2 * numerator**2 / np.maximum(counts, 1)
    scale = metric.scale
    moments = Moments(scale * numerator, denominator, counts, scale**2 * sum_of_squares, scale * magnitude)
    return Grouping(columns, list(keys), sides, moments)


def find_large_rows(comparison: Comparison, difference: float) -> tuple[Side, list[float]] | None:
    """Return the side and the contributions of up to MAX_LARGE_ROWS rows that make most of `difference` in a total."""
    value = get_row_value(comparison.metric.numerator, comparison.table)
    if value is None or comparison.metric.is_ratio or is_census(comparison.table):
        return None
    for side, weight in ((comparison.baseline, -comparison.baseline_weight), (comparison.target, 1)):
        totals = Aggregate("sum", nodes.ScalarFunction("abs", (value,)), verbatim=True), Aggregate("count")
        extreme = Aggregate("max" if weight * difference > 0 else "min", value)
        ((magnitude, row_count, largest),) = comparison.fetch_rows((), (*totals, extreme), side.condition)
        if row_count < MIN_ROWS_FOR_LARGE_ROWS or abs(largest or 0) < MIN_LARGE_ROW_SHARE * magnitude:
            continue
        is_large = nodes.Comparison(
            nodes.ScalarFunction("abs", (value,)), ">=", nodes.Constant(MIN_LARGE_ROW_SHARE / 2 * magnitude)
        )
        amounts = [weight * amount for (amount,) in comparison.fetch_rows((), (value,), side.condition, is_large)]
        amounts = sorted((amount for amount in amounts if amount * difference > 0), key=abs, reverse=True)[
            :MAX_LARGE_ROWS
        ]
        if sum(amounts) / difference >= 0.5:
            return side, amounts
    return None


def get_side_pair(grouping: Grouping, comparison: Comparison) -> scoring.SidePair:
    return grouping.sides[comparison.baseline.key], grouping.sides[comparison.target.key]


def compute_largest_excess(grouping: Grouping, comparison: Comparison) -> float:
    """Return the largest absolute excess of any segment of `grouping`, significant or not."""
    pair = get_side_pair(grouping, comparison)
    scores = (
        scoring.score_segments(grouping.moments, pair, effect, comparison.baseline_weight, 1)
        for effect in _list_effects(comparison)
    )
    return max(float(np.abs(score.excess).max()) for score in scores)


def _is_categorical(column: Column) -> bool:
    semantics = column.semantics
    is_level = column.type == "integer" and semantics.quantity in ("score", "reading") and column.distinct <= MAX_LEVELS
    return (
        column.kind in ("category", "ordered category")
        or is_level
        or bool(semantics.positive_values or semantics.entity)
    )


def _list_effects(comparison: Comparison) -> tuple[Effect, ...]:
    return ("rate", "mix") if comparison.metric.is_ratio else ("total",)


def _iter_conditions(comparison: Comparison) -> Iterator[nodes.Node]:
    """Yield the parts of the measure whose columns would explain it by definition, such as a rate's condition."""
    for node in nodes.walk_nodes(comparison.metric.measure):
        if isinstance(node, nodes.Rate):
            yield node.condition
        elif isinstance(node, Aggregate) and node.operand:
            yield node.operand


def _fetch_distinct_totals(comparison: Comparison) -> Grouping | None:
    return fetch_grouping(comparison, ()) if comparison.metric.has_distinct_count or _has_repeats(comparison) else None


def _has_repeats(comparison: Comparison) -> bool:
    column_ids = nodes.get_column_ids(comparison.metric.numerator)
    return any(comparison.table.column(column_id).semantics.repeated_per for column_id in column_ids)


def _is_usable(grouping: Grouping, comparison: Comparison, totals: Grouping | None) -> bool:
    """Return whether the segments add up to the `totals`, and do not merely restate the sides or the measure."""
    pair, moments = list(get_side_pair(grouping, comparison)), grouping.moments
    counts = moments.row_count[:, pair]
    if np.count_nonzero(counts, axis=0).max() < 2:  # such as a column of month names, for a change between months
        return False
    if comparison.timeline is None or not comparison.history:
        overlap = counts[counts.all(axis=1)].sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        if overlap.min() < MIN_OVERLAP:  # states lie inside regions
            return False
    if isinstance(nodes.strip_labels(comparison.metric.measure), nodes.Rate) and len(grouping.columns) == 1:
        hits, trials = moments.numerator.sum(axis=1), 100 * moments.denominator.sum(axis=1)
        if np.all((hits == 0) | (hits == trials)):  # such as the reason for leaving, for a churn rate
            return False
    if totals is None:
        return True
    total_pair = list(get_side_pair(totals, comparison))
    parts = ("numerator", "denominator") if comparison.metric.is_ratio else ("numerator",)
    return all(
        np.allclose(
            getattr(moments, part)[:, pair].sum(axis=0), getattr(totals.moments, part)[0, total_pair], rtol=0.02
        )
        for part in parts
    )


def _choose_pairs(singles: Sequence[Grouping], table: Table) -> Iterator[tuple[Column, ...]]:
    count = PAIRED_DIMENSIONS_IF_LARGE if table.row_count > LARGE_TABLE_ROWS or table.remote else PAIRED_DIMENSIONS
    columns = sorted((grouping.columns[0] for grouping in singles[:count]), key=table.columns.index)
    for first, second in combinations(columns, 2):
        is_nested = first.semantics.parent == second.id or second.semantics.parent == first.id
        if first.distinct * second.distinct <= MAX_PAIR_SEGMENTS and not is_nested:
            yield first, second


def _find_best_segment(
    grouping: Grouping, effect: Effect, comparison: Comparison, difference: float, family_size: int
) -> Driver | None:
    """Return the segment with the strongest evidence among those with a material excess in the right direction."""
    has_reported_totals = is_census(comparison.table)
    min_rows = 1 if has_reported_totals else scoring.MIN_RATE_ROWS
    pair = get_side_pair(grouping, comparison)
    scores = scoring.score_segments(grouping.moments, pair, effect, comparison.baseline_weight, min_rows)
    strength = np.sign(difference) * scores.z_score
    is_material = (scores.excess / difference >= MIN_EXCESS_SHARE) & (strength > 0)
    if not is_material.any():
        return None
    if effect == "mix" and len(grouping.keys) == 2:  # both describe one shift: name the segment that gained
        denominators = grouping.moments.denominator[:, list(pair)]
        strength = np.where(np.diff(denominators / denominators.sum(axis=0))[:, 0] > 0, strength, 0)
    index = int(np.argmax(np.where(is_material, strength, 0)))
    sides = grouping.sides
    history = [
        (sides[first], sides[second]) for first, second in comparison.history if first in sides and second in sides
    ]
    dispersion = scoring.estimate_dispersion(grouping.moments, history, effect, min_rows, has_reported_totals)
    test_count = family_size * max(int(scores.is_testable.sum()) - (len(grouping.keys) == 2), 1)
    p_value = min(1.0, test_count * dispersion.compute_p_value(float(strength[index])))
    # Twice the log-likelihood ratio, less twice the log of the number of segments tried. In a census the z-scores
    # have an arbitrary scale, so the penalty is proportional instead.
    evidence = float(strength[index]) ** 2
    score = evidence / test_count**0.05 if has_reported_totals else evidence - 2 * math.log(test_count)
    return Driver(grouping.get_segment(index), effect, float(scores.excess[index]), score, p_value)
