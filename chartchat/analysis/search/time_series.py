"""Choose the series to test: each quantity over the whole table, and the main ones within each group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from chartchat.analysis.candidate import Candidate
from chartchat.analysis.quantity import Quantity, render_expression
from chartchat.analysis.search import series_patterns
from chartchat.analysis.search.aggregation import GroupSums, aggregate_by_keys
from chartchat.analysis.search.series import PeriodIndex, Series, build_period_index, build_series
from chartchat.analysis.stats import Array
from chartchat.analysis.table import AnalysisTable
from chartchat.data.engine import quote_identifier
from chartchat.data.semantics.vocabulary import make_word_set, split_singular_words
from chartchat.data.table import Column, Scalar

MAX_DIMENSIONS = 8
MAX_GROUPS = 12
MAX_PANEL_GROUPS = 300  # for a table with one row per member and period
MAX_GROUPED_QUANTITIES = 3
MIN_RATE_ROWS = 50
MIN_BALANCED_COVERAGE = 0.8
MAX_SHARED_MOVEMENT = 0.2  # the regression slope of the rest on a group, above which the group only follows the rest
SUBGROUP_P_VALUE_FACTOR = 4  # a pattern in one group alone is less likely beforehand than one in the whole
WORKFLOW_STATE_WORDS = make_word_set(
    "new open pending submitted progress closed resolved processed complete completed approved"
)


def find_candidates(table: AnalysisTable) -> Iterator[Candidate | None]:
    for periods in filter(None, (build_period_index(table, column) for column in table.time_columns)):
        grouped = aggregate_by_keys(table, [render_expression(periods.dimension, table.source)], table.quantities)
        sums = {q: periods.reindex_sums([key for (key,) in grouped.keys], part) for q, part in grouped.sums.items()}
        non_cumulative = [quantity for quantity in sums if not _is_cumulative(quantity, sums)]
        for quantity in non_cumulative if not table.indicator_column else ():
            for series in generate_series(table, periods, quantity, sums[quantity]):
                yield from map(_reweight_candidate, series_patterns.find_series_patterns(series))
        if periods.column == table.time_columns[0]:
            main_quantities = sorted(
                (q for q in non_cumulative if q.kind != "count"), key=lambda q: q != table.main_quantity
            )[:MAX_GROUPED_QUANTITIES]
            max_groups = MAX_GROUPS if periods.has_event_dates else MAX_PANEL_GROUPS
            series_column = table.indicator_column or (table.label_column if table.source.long_of else None)
            dimensions = [
                c for c in ([series_column] if series_column else table.dimensions) if c.distinct <= max_groups
            ]
            for column in dimensions[:MAX_DIMENSIONS]:
                yield from _search_groups(
                    table, periods, column, [q for q in main_quantities if column not in q.sources], sums
                )


def generate_series(
    table: AnalysisTable,
    periods: PeriodIndex,
    quantity: Quantity,
    sums: GroupSums,
    group: tuple[Column, Scalar] | None = None,
    table_row_counts: Array | None = None,
) -> Iterator[Series]:
    """Yield the series of `quantity` that are meaningful: of its total, of its mean, both or neither."""
    counts = sums.count[sums.count > 0]
    if not len(counts) or (quantity.kind == "rate" and counts.sum() < MIN_RATE_ROWS):
        return
    is_balanced = counts.min() >= MIN_BALANCED_COVERAGE * counts.max()
    # Where years hold very unlike numbers of rows, their totals say more of the coverage than of the amount.
    is_whole = not group and (periods.unit != "year" or counts.min() >= 0.1 * counts.max())
    if periods.is_weekly and periods.unit != "day":
        sum_options = [] if quantity.kind == "count" else [False]
    elif quantity.kind == "count":
        sum_options = [True] if not table.is_panel and np.median(counts) >= 3 else []
    elif quantity.is_stock and not periods.has_event_dates and counts.min() == counts.max():
        sum_options = [True]
    elif table.source.long_of or (table.is_panel and not is_balanced):
        # Figures for a changing set of things cannot be compared from one period to the next.
        sum_options = [False] if is_balanced else []
    elif quantity.is_additive and counts.min() == counts.max():
        sum_options = [True]
    else:
        sum_options = (
            [True, False] if quantity.is_additive and quantity == table.main_quantity and is_whole else [False]
        )
    yield from (build_series(table, periods, quantity, sums, is_sum, group, table_row_counts) for is_sum in sum_options)


def _reweight_candidate(candidate: Candidate | None) -> Candidate | None:
    """Lower the effect size of an amount's mean below its total's, and that of a workflow state's rate far more.

    The newest rows are always the ones that are still open.
    """
    if not candidate:
        return None
    quantity = candidate.quantities[0]
    if quantity.kind == "rate" and not WORKFLOW_STATE_WORDS.isdisjoint(split_singular_words(quantity.name)):
        return replace(candidate, effect_size=0.15 * candidate.effect_size)
    return (
        replace(candidate, effect_size=0.9 * candidate.effect_size)
        if quantity.is_additive and candidate.definition.query.measures[0] != quantity.build_measure(is_sum=True)
        else candidate
    )


def _is_cumulative(quantity: Quantity, sums: dict[Quantity, GroupSums]) -> bool:
    """Return whether `quantity` is the running total of another quantity, in a table of events."""
    own_sums = sums[quantity]
    present = own_sums.count > 0
    levels = own_sums.total[present] / own_sums.count[present]
    if quantity.kind == "count" or len(levels) < series_patterns.MIN_PERIODS or (np.diff(levels) < 0).any():
        return False
    for other, other_sums in sums.items():
        added = other_sums.total[present]
        running_total = np.cumsum(added)
        start = running_total - added
        if (
            other.id not in (quantity.id, "")
            and ((start - 1e-6 <= levels) & (levels <= running_total * (1 + 1e-6))).all()
        ):
            return True
    return False


def _search_groups(
    table: AnalysisTable,
    periods: PeriodIndex,
    column: Column,
    quantities: Sequence[Quantity],
    table_sums: dict[Quantity, GroupSums],
) -> Iterator[Candidate | None]:
    grouped = aggregate_by_keys(
        table, [quote_identifier(column.id), render_expression(periods.dimension, table.source)], quantities
    )
    indices_by_value: dict[Scalar, list[int]] = {}
    for index, (value, _) in enumerate(grouped.keys):
        indices_by_value.setdefault(value, []).append(index)
    for value, row_indices in indices_by_value.items():
        starts = [grouped.keys[index][1] for index in row_indices]
        for quantity, sums in grouped.sums.items():
            own, total = periods.reindex_sums(starts, sums.select_groups(row_indices)), table_sums[quantity]
            rest = GroupSums(
                total.count - own.count, total.total - own.total, total.winsorized_total - own.winsorized_total
            )
            for series in generate_series(table, periods, quantity, own, (column, value), total.count):
                for candidate in series_patterns.find_series_patterns(
                    series, outliers=len(indices_by_value) <= MAX_GROUPS
                ):
                    yield candidate and _keep_if_group_specific(candidate, series, rest, (column.id, value))


def _keep_if_group_specific(
    candidate: Candidate, series: Series, rest: GroupSums, group: tuple[str, object]
) -> Candidate | None:
    """Return `candidate`, down-weighted, unless the `rest` of the table moves with its group."""
    others = build_series(series.table, series.periods, series.quantity, rest, series.is_sum)
    shared = sorted(set(series.indexes) & set(others.indexes))
    is_independent = (
        series.table.indicator_column or series.table.source.long_of or len(shared) < series_patterns.MIN_PERIODS
    )
    if is_independent:
        return replace(candidate, topic=(*candidate.topic, *group), effect_size=0.8 * candidate.effect_size)
    group_values, rest_values = (s.values[np.isin(s.indexes, shared)] for s in (series, others))
    group_values, rest_values = (
        group_values / (np.abs(group_values).mean() or 1),
        rest_values / (np.abs(rest_values).mean() or 1),
    )
    slope = np.cov(group_values, rest_values)[0, 1] / (group_values.var(ddof=1) or 1)
    if slope >= MAX_SHARED_MOVEMENT:
        return None
    return replace(
        candidate,
        topic=(*candidate.topic, series.row_counts.tobytes(), f"{series.values.sum():.9g}"),
        effect_size=0.85 * candidate.effect_size,
        p_value=SUBGROUP_P_VALUE_FACTOR * candidate.p_value,
    )
