"""Find a group whose mean or rate differs from that of the other rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from chartchat.analysis import stats, wording
from chartchat.analysis.candidate import MAX_BARS, MAX_P_VALUE, Candidate, build_bar_chart
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity
from chartchat.analysis.search.aggregation import GroupSums
from chartchat.analysis.stats import Array
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_column_name, format_group_name, format_percent
from chartchat.data.semantics.vocabulary import make_word_set, split_singular_words
from chartchat.data.table import Column
from chartchat.facts import Fact
from chartchat.query.labels import capitalize_phrase

MIN_STANDARDIZED_GAP = 0.25
MIN_RATE_RATIO = 1.5
MIN_GROUP_ROWS = 3
MIN_SATURATED_ROWS = 200
CONCLUSIVE_P_VALUE = 1e-5
HIGH_SIDE_PREFERENCE = 1.25  # a high group is easier to act on than the others that it leaves low
EXPECTED_WEIGHT = 0.3
_PRODUCT_WORDS = make_word_set("product item sku article category department")


@dataclass(frozen=True)
class GroupTest:
    """Tests each group's winsorized mean of `quantity` against that of all other rows. No group of `sums` is empty."""

    quantity: Quantity
    sums: GroupSums

    @cached_property
    def row_count(self) -> float:
        return float(self.sums.count.sum())

    @cached_property
    def is_testable(self) -> Array:
        return np.asarray(np.minimum(self.sums.count, self.row_count - self.sums.count) >= MIN_GROUP_ROWS)

    @cached_property
    def means(self) -> Array:
        return self.sums.total / self.sums.count

    @cached_property
    def standardized_gaps(self) -> Array:
        count, total = self.sums.count, self.sums.winsorized_total
        return np.asarray(
            (total / count - (total.sum() - total) / (self.row_count - count)) / self.quantity.standard_deviation
        )

    @cached_property
    def z_scores(self) -> Array:
        count = self.sums.count
        return np.where(self.is_testable, self.standardized_gaps / np.sqrt(1 / count + 1 / (self.row_count - count)), 0)

    def get_rest_mean(self, index: int) -> float:
        return float((self.sums.total.sum() - self.sums.total[index]) / (self.row_count - self.sums.count[index]))

    def compute_p_value(self, index: int) -> float:
        """Return the two-sided p-value of group `index`, with Bonferroni's correction for the number of groups."""
        count, share, totals = (
            self.sums.count[index],
            self.sums.count[index] / self.row_count,
            self.sums.winsorized_total,
        )
        if self.quantity.kind == "rate":
            tail = stats.compute_binomial_tail(round(totals[index]), int(count), totals.sum() / self.row_count)
        else:
            skewness = self.quantity.skewness * (1 - 2 * share) / math.sqrt(count * (1 - share))
            tail = stats.compute_pearson3_tail(self.z_scores[index], skewness)
        return float(2 * tail * (self.is_testable.sum() if len(totals) > 2 else 1))


def build_group_test(values: Sequence[Any], quantity: Quantity, sums: GroupSums) -> tuple[list[Any], GroupTest]:
    """Return the `values` of the groups that have `quantity`, and the test over those groups."""
    is_present = sums.count > 0
    return [value for value, kept in zip(values, is_present, strict=True) if kept], GroupTest(
        quantity, sums.select_groups(is_present)
    )


def detect_difference(
    table: AnalysisTable, column: Column, fingerprints: Mapping[Any, str], quantity: Quantity, sums: GroupSums
) -> Candidate | None:
    """`fingerprints` has a key for each group of `sums`, in order. Groups with the same rows have the same value."""
    values, test = build_group_test(list(fingerprints), quantity, sums)
    index = _select_group(test) if test.is_testable.any() else None
    if index is None:
        return None
    means, gap, group_mean, rest_mean = (
        test.means,
        float(test.standardized_gaps[index]),
        float(test.means[index]),
        test.get_rest_mean(index),
    )
    more_extreme_count = int((means > group_mean).sum() if gap > 0 else (means < group_mean).sum())
    # A rate of exactly 0% or 100% over many rows holds by definition, as "no internet" does for a streaming rate.
    is_saturated = np.isin(means, (0, 100)).all() or (
        group_mean in (0, 100) and test.sums.count[index] >= MIN_SATURATED_ROWS
    )
    if (quantity.kind == "rate" and is_saturated) or (group_mean > rest_mean) != (gap > 0):
        return None
    if more_extreme_count >= min(MAX_BARS, len(values) / 2) or _is_gap_negligible(
        quantity, abs(gap), group_mean, rest_mean
    ):
        return None
    topic: object = (table.get_correlation_group(quantity), fingerprints[values[index]])
    if quantity.kind == "rate" and _is_rated(
        table, column
    ):  # two associated statuses or answers are one finding, whichever is the dimension
        topic = frozenset((quantity.sources[0].id, column.id))
    return replace(
        _build_candidate(table, column, values, test, index, is_extreme=not more_extreme_count),
        topic=("difference", topic),
        p_value=test.compute_p_value(index),
        effect_size=math.tanh(abs(gap) / 1.2 * (2 if group_mean < 0 < rest_mean else 1))
        * (EXPECTED_WEIGHT if _is_expected(quantity, column) and group_mean > 0 else 1),
        coverage=float(min(1, 4 * test.sums.count[index] / table.row_count)),
        claim=("mean", quantity.id, column.id),
        implied_claims=(("share", quantity.id, column.id, values[index]),),
    )


def _select_group(test: GroupTest) -> int | None:
    """Return the most significant group, or a more extreme one on the same side if its evidence is conclusive."""
    index = int(np.argmax(np.where(test.z_scores > 0, HIGH_SIDE_PREFERENCE * test.z_scores, -test.z_scores)))
    if test.compute_p_value(index) > MAX_P_VALUE:
        return None
    sign = np.sign(test.standardized_gaps[index])
    more_extreme = [
        int(other) for other in np.argsort(-sign * test.means) if sign * (test.means[other] - test.means[index]) > 0
    ]
    conclusive = (
        other
        for other in more_extreme
        if sign * test.z_scores[other] > 0 and test.compute_p_value(other) < CONCLUSIVE_P_VALUE
    )
    return next(conclusive, index) if len(more_extreme) > 1 else index


def _is_gap_negligible(quantity: Quantity, standardized_gap: float, group_mean: float, rest_mean: float) -> bool:
    """A rare outcome that is half as common again matters, though it is a small fraction of a standard deviation."""
    gap, (smaller, larger) = abs(group_mean - rest_mean), sorted((group_mean, rest_mean))
    if quantity.kind == "rate" and gap >= 2 and larger >= MIN_RATE_RATIO * smaller:
        return False
    return (
        standardized_gap < MIN_STANDARDIZED_GAP or gap < 0.05 * abs(rest_mean) or (quantity.unit == "%" and gap < 0.5)
    )


def _build_candidate(
    table: AnalysisTable, column: Column, values: Sequence[Any], test: GroupTest, index: int, *, is_extreme: bool
) -> Candidate:
    quantity, group_mean, rest_mean = test.quantity, float(test.means[index]), test.get_rest_mean(index)
    group, heading, is_high = (
        wording.format_group_rows(column, values[index], table.row_noun),
        format_column_name(column),
        group_mean > rest_mean,
    )
    others = (
        wording.format_group_rows(column, values[1 - index], "those")
        if len(values) == 2
        else wording.describe_other_groups(column)
    )
    others = others if len(others) <= wording.MAX_UNQUOTED_NAME_LENGTH else "the rest"
    gap = wording.build_gap_fact(group_mean, rest_mean, quantity.unit, is_ratio_scale=quantity.is_ratio_scale)
    fact = (
        f"It is {quantity.format_value(group_mean)} for {group}, "
        f"against {quantity.format_value(rest_mean)} for {others}"
    )
    if not is_extreme and test.is_testable[extreme := int(test.means.argmax() if is_high else test.means.argmin())]:
        fact += (
            f"; {format_group_name(column, values[extreme])} is {'highest' if is_high else 'lowest'}, "
            f"at {quantity.format_value(test.means[extreme])}"
        )
    metric = quantity.average_label.removeprefix("the ")
    sentences = Sentences(
        f"This chart compares {quantity.average_label} by {heading}.",
        f"{fact}.",
        "Bars on one scale make the gap easy to judge.",
        _describe_stake(table, test, index),
        f"Ask “why is {metric} different for {format_group_name(column, values[index])}” "
        f"to see which segments account for the gap."
        if len(table.dimensions) > 2
        else f"Find out what sets {group} apart before using the overall {metric} for it.",
    )
    higher, lower, high = ("longer", "shorter", "long") if quantity.kind == "duration" else ("higher", "lower", "high")
    comparative, than = (f"as {high}", "as") if gap.role == "ratio" else (higher if is_high else lower, "than")
    subject = f"those who answer {group} to {heading}" if wording.is_survey_question(column) else group
    opening = f"{quantity.average_label} is {wording.format_fact(gap)} {comparative} for {subject} {than}"
    if group_mean < 0 < rest_mean:
        headline = f"{quantity.average_label} is negative for {subject}, though positive for the rest taken together."
    elif not is_extreme:  # "than for the rest" would be read as "than for each of them"
        headline = f"{opening} elsewhere, by {heading}."
    else:
        headline = (
            f"{opening} for {others}{f', by {heading}' if others == 'the rest' and heading not in subject else ''}."
        )
    rest_sql = table.build_sql(
        [f"avg({quantity.sql})"], where=[f"NOT ({table.build_equality_sql(column, values[index])})"]
    )
    stated = (
        Fact(rest_mean, quantity.average_label, unit=quantity.unit, role="rest", sql=rest_sql),
        replace(gap, measure="against the rest"),
    )
    chart = build_bar_chart(
        table, column, quantity.build_measure(is_sum=False), highlight=[values[index]], from_top=is_high
    )
    return Candidate(
        "difference", table, (quantity,), (column,), chart, capitalize_phrase(headline), sentences, stated_facts=stated
    )


def _describe_stake(table: AnalysisTable, test: GroupTest, index: int) -> str:
    """State the cases or the amount beyond the level of the rest, or else the group's effect on the overall mean."""
    quantity, count, total = test.quantity, float(test.sums.count[index]), float(test.sums.total.sum())
    group_total, rest_mean = float(test.sums.total[index]), test.get_rest_mean(index)
    excess, opening = (
        group_total - count * rest_mean,
        f"That is {format_percent(count / test.row_count)} of the {table.row_noun}",
    )
    if quantity.kind == "rate":
        cases = f"{abs(excess) / 100:,.0f} {'fewer' if excess > 0 else 'more'}"
        return (
            f"{opening} and {format_percent(group_total / total)} of the cases. "
            f"At the rate of the rest, there would be about {cases}."
        )
    if quantity.is_additive and total > 0 and group_total > 0:
        amount = f"{quantity.format_value(abs(excess))} {'lower' if excess > 0 else 'higher'}"
        return (
            f"{opening} and {format_percent(group_total / total)} of {quantity.total_label}. "
            f"At the average of the rest, the total would be {amount}."
        )
    overall, rest = quantity.format_value(total / test.row_count), quantity.format_value(rest_mean)
    return f"{opening}. With them the overall average is {overall}, and without them {rest}."


def _is_rated(table: AnalysisTable, column: Column) -> bool:
    return any(quantity.kind == "rate" and quantity.sources[0].id == column.id for quantity in table.quantities)


def _is_expected(quantity: Quantity, column: Column) -> bool:
    """Return whether `column` classifies products, whose amounts and quantities differ as a matter of course."""
    is_size = quantity.kind == "measure" and quantity.sources[0].semantics.quantity in ("money", "unit_price", "count")
    return is_size and not _PRODUCT_WORDS.isdisjoint(split_singular_words(column.name))
