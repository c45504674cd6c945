"""The summary statistics that the tests need: winsorizing bounds, moments and correlations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from chartchat.analysis.quantity import Quantity
from chartchat.analysis.table import AnalysisTable

WINSORIZED_FRACTION = 0.05
MAX_CORRELATED_MEASURES = 50
MIN_CORRELATION_ROWS = 12


def add_summary_statistics(table: AnalysisTable) -> AnalysisTable:
    """Return `table` with only the quantities that vary, their bounds and moments, and their correlations."""
    table = replace(table, quantities=_compute_moments(table, _compute_bounds(table)))
    measures = [quantity for quantity in table.quantities if quantity.kind != "rate"]
    if len(measures) > MAX_CORRELATED_MEASURES:
        table.notes.append(
            f"Correlations were sought among the first {MAX_CORRELATED_MEASURES} of {len(measures)} measures."
        )
    measures = measures[:MAX_CORRELATED_MEASURES]
    pairs = list(combinations(range(len(measures)), 2)) if table.row_count >= MIN_CORRELATION_ROWS else []
    results = table.compute_aggregates(
        [f"corr(v{a}, v{b})" for a, b in pairs], [quantity.winsorized_sql for quantity in measures]
    )
    correlations = {(measures[a].id, measures[b].id): r or 0.0 for (a, b), r in zip(pairs, results, strict=True)}
    return replace(table, correlations=correlations)


def _compute_bounds(table: AnalysisTable) -> list[Quantity]:
    unbounded = [quantity for quantity in table.quantities if quantity.kind != "rate"]
    forms = (
        f"quantile_cont(v#, {WINSORIZED_FRACTION})",
        f"quantile_cont(v#, {1 - WINSORIZED_FRACTION})",
        "min(v#)",
        "max(v#)",
    )
    fields = [form.replace("#", str(index)) for index in range(len(unbounded)) for form in forms]
    results = iter(table.compute_aggregates(fields, [quantity.sql for quantity in unbounded]))
    bounded = []
    for quantity in table.quantities:
        low, high, minimum, maximum = (0, 100, 0, 100) if quantity.kind == "rate" else (next(results) for _ in forms)
        if None not in (low, high, minimum, maximum) and maximum > minimum:
            low, high = (low, high) if high > low else (minimum, maximum)
            bounded.append(replace(quantity, low=low, high=high, maximum=maximum))
    return bounded


def _compute_moments(table: AnalysisTable, quantities: Sequence[Quantity]) -> tuple[Quantity, ...]:
    powers = [f"avg({' * '.join([f'v{index}'] * power)})" for index in range(len(quantities)) for power in (1, 2, 3)]
    results = iter(table.compute_aggregates(powers, [quantity.winsorized_sql for quantity in quantities]))
    described = []
    for quantity in quantities:
        mean, square, cube = (next(results) or 0.0 for _ in range(3))
        if (variance := square - mean**2) > 1e-12:
            skew = (cube - 3 * mean * square + 2 * mean**3) / variance**1.5
            described.append(replace(quantity, standard_deviation=variance**0.5, skewness=skew))
    return tuple(described)
