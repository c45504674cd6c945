"""Find groups whose total is negative in a measure such as profit, while the whole is positive."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from chartchat.analysis import wording
from chartchat.analysis.candidate import MAX_P_VALUE, Candidate, build_bar_chart
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity
from chartchat.analysis.search.aggregation import GroupSums
from chartchat.analysis.search.differences import build_group_test
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_column_name, format_group_name, format_percent
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Column
from chartchat.facts import Fact
from chartchat.query.labels import capitalize_phrase, join_phrases

MIN_LOSS_SHARE = 0.01  # of the overall total
MAX_NAMED_GROUPS = 3


def can_show_loss(quantity: Quantity) -> bool:
    """Return whether a negative total of `quantity` is a loss. In a ledger's "Amount" it is merely a payment out."""
    if not quantity.is_additive or quantity.polarity != "higher_is_better":
        return False
    minimum = quantity.sources[0].low
    return isinstance(minimum, int | float) and minimum < 0


def detect_loss(
    table: AnalysisTable, column: Column, values: Sequence[Any], quantity: Quantity, sums: GroupSums
) -> Candidate | None:
    values, test = build_group_test(values, quantity, sums)
    totals = test.sums.total
    losers = [int(index) for index in np.argsort(totals) if totals[index] < 0]
    overall, loss = float(totals.sum()), -float(totals[losers].sum())
    if overall <= 0 or loss < MIN_LOSS_SHARE * overall:
        return None
    p_value = min((test.compute_p_value(index) for index in losers if test.z_scores[index] < 0), default=1.0)
    if p_value > MAX_P_VALUE:
        return None
    named, heading = losers[:MAX_NAMED_GROUPS], format_column_name(column)
    labels = [format_group_name(column, values[index]) for index in named]
    amounts = join_phrases(
        [f"{quantity.format_value(totals[index])} for {label}" for index, label in zip(named, labels, strict=True)]
    )
    noun = wording.pluralize_groups(column) or f"values of {heading}"
    subject = join_phrases(labels) if losers == named else f"{len(losers)} {noun}, most of all for {labels[0]}"
    sentences = Sentences(
        f"This chart compares {quantity.total_label} by {heading}.",
        f"It is {amounts}.",
        "Bars on either side of zero set the losses apart.",
        f"If {'it' if len(losers) == 1 else 'they'} only broke even, {quantity.total_label} would be "
        f"{quantity.format_value(loss)} ({format_percent(loss / overall)}) higher.",
        f"Ask “why is {quantity.name} different for {labels[0]}” to see where the loss sits.",
    )
    sql = table.build_sql([f"sum({quantity.sql})"], [quote_identifier(column.id)])
    highlight = [values[index] for index in losers]
    return Candidate(
        "loss",
        table,
        (quantity,),
        (column,),
        build_bar_chart(table, column, quantity.build_measure(is_sum=True), highlight=highlight, from_top=False),
        capitalize_phrase(f"{quantity.total_label} is negative for {subject}."),
        sentences,
        topic=("loss", quantity.id, values[losers[0]]),
        stated_facts=(Fact(len(losers), noun, role="number", sql=sql),),
        p_value=p_value,
        effect_size=0.7 + 0.3 * math.tanh(5 * loss / overall),
        implied_claims=(("mean", quantity.id, column.id),),
    )
