"""Find one or two groups that dominate a total or the rows, and a few of many that hold much of a total."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from chartchat.analysis import stats, wording
from chartchat.analysis.candidate import MAX_BARS, MAX_P_VALUE, Candidate, build_bar_chart
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity, is_status
from chartchat.analysis.search.aggregation import GroupSums
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_column_name, format_group_name, format_percent
from chartchat.data.engine import quote_identifier
from chartchat.data.semantics.vocabulary import DOCUMENT_NOUNS
from chartchat.data.table import Column
from chartchat.facts import Fact
from chartchat.query.labels import capitalize_phrase, join_phrases
from chartchat.query.number_format import format_number

MIN_DOMINANCE_RATIO = 1.5  # of a dominant group's total to the next one's
MIN_CONCENTRATION_GROUPS = 20
MAX_CONCENTRATION_GROUPS = 50_000
MAX_CONCENTRATION_COLUMNS = 6
MAX_TOP_GROUPS = 10
MIN_TOP_SHARE = 0.25
MIN_CONCENTRATION_RATIO = 2.5  # of the top groups' share of the total to their share of the groups


def detect_dominance(
    table: AnalysisTable, column: Column, values: Sequence[Any], quantity: Quantity, sums: GroupSums
) -> Candidate | None:
    is_banded = bool(column.order) and not any(map(str.isalpha, "".join(column.order)))  # the widest band would win
    if len(values) < 3 or sums.total.min() < 0 or not sums.total.any() or is_banded:
        return None
    order, is_count = np.argsort(-sums.total, kind="stable"), quantity.kind == "count"
    totals, ranked = sums.total[order], [values[index] for index in order]
    leader_count = next(
        (n for n in (1, 2) if len(values) > 2 * n and totals[n - 1] >= MIN_DOMINANCE_RATIO * totals[n] > 0), 0
    )
    share = float(totals[:leader_count].sum() / totals.sum())
    if not max(min(0.15, 3 / len(values)), 0.05) <= share <= 0.97:
        return None
    last, runner_up = totals[leader_count - 1], totals[leader_count]
    variance = (
        last + runner_up
        if is_count
        else _compute_sum_of_squares(table, column, ranked[leader_count - 1 : leader_count + 1], quantity)
    )
    p_value = 4 * stats.compute_normal_tail((last - runner_up) / math.sqrt(variance))
    if p_value > MAX_P_VALUE:
        return None
    leaders, heading = ranked[:leader_count], format_column_name(column)
    labels = [format_group_name(column, value) for value in leaders]
    subject, name = join_phrases(labels), table.row_noun if is_count else quantity.name
    amounts = join_phrases(
        [f"{quantity.format_value(total)} for {label}" for total, label in zip(totals, labels, strict=False)]
    )
    row_share = float(sums.count[order][:leader_count].sum() / sums.count.sum())
    implication = (
        f"An even split over the {len(values)} groups would give {'it' if leader_count == 1 else 'them'} "
        f"{format_percent(leader_count / len(values))}."
    )
    if not is_count:
        implication = (
            f"That comes from {format_percent(row_share)} of the {table.row_noun}. "
            f"{_describe_exposure(quantity, share, subject)}"
        )
    sentences = Sentences(
        f"This chart compares {quantity.total_label} by {heading}.",
        f"That is {amounts}, against {quantity.format_value(runner_up)} for "
        f"{format_group_name(column, ranked[leader_count])}.",
        "Sorted bars show the lead at a glance.",
        implication,
        _suggest_next_step(table, quantity, labels[0]),
    )
    if is_count and wording.is_survey_question(column):
        whole = f"the answers to {heading}"
    else:
        whole = f"{name} with a known {heading}" if column.missing else f"{name} by {heading}"
    headline = (
        f"{subject} {'accounts' if leader_count == 1 else 'together account'} "
        f"for {format_number(100 * share, '%')} of {whole}."
    )
    if subject[0].islower():  # a value keeps its own spelling, and so cannot open the sentence
        headline = f"By {heading}, {headline.replace(f' by {heading}', '')}"
    is_expected = is_status(column) or column.order or column.type != "text" or column.semantics.positive_values
    # A total's share that only mirrors the share of rows, among a handful of groups, says little.
    is_mirror = not is_count and abs(share - row_share) < 0.05 and len(values) <= 5
    weight = (0.5 if is_expected or share > 0.8 else 1) * (0.5 if is_mirror else 1)
    return Candidate(
        "dominance",
        table,
        (quantity,),
        (column,),
        build_bar_chart(table, column, quantity.build_measure(is_sum=True), highlight=leaders),
        capitalize_phrase(headline),
        sentences,
        topic=("dominance", *leaders),
        stated_facts=(_build_share_fact(table, column, quantity, name, share),) if len(values) > MAX_BARS else (),
        p_value=p_value,
        effect_size=weight * (0.45 + 0.5 * (1 - runner_up / last)) * (1 if is_count else 0.8),
        coverage=share,
        claim=("share", quantity.id, column.id, *leaders),
    )


def find_concentrations(table: AnalysisTable) -> Iterator[Candidate | None]:
    """Test the main total by each column that names many members, such as customers or products."""
    quantity = table.main_quantity
    if quantity is None or not quantity.is_additive or quantity.low < 0:
        return
    columns = [
        column
        for column in table.source.columns
        if MIN_CONCENTRATION_GROUPS <= column.distinct <= min(MAX_CONCENTRATION_GROUPS, table.row_count / 2)
        if column.kind != "time" and not column.semantics.additivity and wording.pluralize_groups(column)
        if (column.semantics.entity or "").rpartition(" ")[2] not in DOCUMENT_NOUNS and not column.question
    ]
    for column in columns[:MAX_CONCENTRATION_COLUMNS]:
        yield _test_concentration(table, column, quantity)


def _test_concentration(table: AnalysisTable, column: Column, quantity: Quantity) -> Candidate | None:
    """Under the null hypothesis rows fall into the groups evenly, so the totals' index of dispersion is chi-squared."""
    winsorized = f"({quantity.low / (quantity.high - quantity.low):.12e} + {quantity.winsorized_sql})"
    fields = [f"sum({quantity.sql})", f"sum({winsorized})", f"sum(power({winsorized}, 2))"]
    rows = table.select_rows(fields, [quote_identifier(column.id)], [f"{quantity.sql} IS NOT NULL"]).rows
    if len(rows) < MIN_CONCENTRATION_GROUPS:
        return None
    rows.sort(key=lambda row: -row[1])
    totals, winsorized_totals, squares = np.array([row[1:] for row in rows], dtype=float).T
    top_count = min(MAX_TOP_GROUPS, max(len(rows) // 10, 3))
    share, group_share = float(totals[:top_count].sum() / totals.sum()), top_count / len(rows)
    if not max(MIN_TOP_SHARE, MIN_CONCENTRATION_RATIO * group_share) <= share <= 1:
        return None
    # The factor of 2 allows for the skew of sparse groups, whose statistic has a heavier tail than chi-squared.
    dispersion = float(((winsorized_totals - winsorized_totals.mean()) ** 2).sum() / squares.mean()) / 2
    noun, leaders = wording.pluralize_groups(column), [row[0] for row in rows[:top_count]]
    first = format_group_name(column, leaders[0])
    sentences = Sentences(
        f"This chart shows the {noun} with the highest {quantity.total_label}.",
        f"The largest is {first}, with {quantity.format_value(totals[0])}.",
        "Sorted bars show how quickly the amounts fall away.",
        f"They are {format_percent(group_share)} of the {noun}. "
        f"{_describe_exposure(quantity, float(totals[0] / totals.sum()), first)}",
        _suggest_next_step(table, quantity, first),
    )
    counts = (Fact(count, noun or "", role="number") for count in (top_count, len(rows)))
    return Candidate(
        "concentration",
        table,
        (quantity,),
        (column,),
        build_bar_chart(table, column, quantity.build_measure(is_sum=True), highlight=leaders),
        f"{top_count} of {len(rows):,} {noun} account for {format_number(100 * share, '%')} of {quantity.name}.",
        sentences,
        topic=("concentration", leaders[0]),
        stated_facts=(_build_share_fact(table, column, quantity, quantity.name, share), *counts),
        p_value=stats.compute_chi_squared_tail(dispersion, len(rows) - 1),
        effect_size=0.35 + 0.45 * (share - group_share),
        implied_claims=tuple(
            ("share", key, column.id, *leaders[:count]) for key in (quantity.id, "") for count in (1, 2)
        ),
    )


def _describe_exposure(quantity: Quantity, share: float, subject: str) -> str:
    return f"A 10% change for {subject} alone would move {quantity.total_label} by {format_percent(share / 10)}."


def _suggest_next_step(table: AnalysisTable, quantity: Quantity, group: str) -> str:
    name = table.row_noun if quantity.kind == "count" else quantity.name
    if table.time_columns:
        return f"Ask for “{name} over time for {group}” to see whether its lead is growing."
    return f"Look at the other figures with and without {group}, since it weighs on all of them."


def _build_share_fact(table: AnalysisTable, column: Column, quantity: Quantity, name: str, share: float) -> Fact:
    sql = table.build_sql([f"sum({quantity.sql})"], [quote_identifier(column.id)])
    return Fact(100 * share, name, unit="%", role="share of total", sql=sql)


def _compute_sum_of_squares(table: AnalysisTable, column: Column, values: Sequence[Any], quantity: Quantity) -> float:
    """Return the variance of the difference between the totals of two groups, if their rows arrive at random."""
    result = table.select_rows([f"sum(power({quantity.sql}, 2))"], where=[table.build_equality_sql(column, *values)])
    return float(result.rows[0][0] or math.inf)
