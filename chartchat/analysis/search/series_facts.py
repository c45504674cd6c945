"""The facts and candidates that state the levels of a series."""

from dataclasses import replace

import numpy as np

from chartchat.analysis import wording
from chartchat.analysis.candidate import Candidate
from chartchat.analysis.finding import FindingKind, Sentences
from chartchat.analysis.search.series import Series
from chartchat.chart.definition import ChartDefinition, ReferenceLine
from chartchat.facts import Fact
from chartchat.query.labels import capitalize_phrase
from chartchat.query.number_format import POINTS_UNIT


def compute_weighted_mean(series: Series, selection: slice | np.ndarray) -> float:
    return float(np.average(series.values[selection], weights=series.weights[selection]))


def compute_relative_change(first: float, second: float) -> float:
    return abs(second - first) / (max(abs(first), abs(second)) or 1)


def build_fact(series: Series, value: float, role: str, *subject: str) -> Fact:
    averages_totals = series.per_period_suffix and role in ("earlier", "later", "change")
    measure = f"average{series.per_period_suffix} of {series.name}" if averages_totals else series.name
    return Fact(value, measure, subject, series.quantity.unit, role, series.sql)


def build_change_facts(
    series: Series, levels: tuple[float, float], before_end: int, after_start: int
) -> tuple[Fact, ...]:
    """Return the `levels` before position `before_end` and from `after_start`, their gap, and their signed change."""
    (before, after), starts, quantity = levels, series.starts, series.quantity
    return (
        replace(build_fact(series, before, "earlier"), period=(starts[0], starts[before_end - 1])),
        replace(build_fact(series, after, "later"), period=(starts[after_start], starts[-1])),
        replace(
            wording.build_gap_fact(after, before, quantity.unit, is_ratio_scale=quantity.is_ratio_scale),
            measure="from earlier to later",
        ),
        replace(
            build_fact(series, after - before, "change"), unit=POINTS_UNIT if quantity.unit == "%" else quantity.unit
        ),
    )


def build_candidate(
    kind: FindingKind,
    series: Series,
    definition: ChartDefinition,
    headline: str,
    sentences: Sentences,
    stated: tuple[Fact, ...],
    p_value: float,
    effect_size: float,
) -> Candidate:
    group_by = (series.periods.column, *(series.group[:1] if series.group else ()))
    family, group = "trend" if kind == "shift" else kind, series.group[1] if series.group else None
    coverage = min(1.0, 2 * series.row_counts.sum() / series.table.row_count)
    candidate = Candidate(
        kind, series.table, (series.quantity,), group_by, definition, capitalize_phrase(headline), sentences
    )
    short_years = [label for label in series.labels if len(label) < 4 and label in headline]  # "82" reads as a figure
    stated += tuple(Fact(int(label), series.periods.column.name, role="named") for label in short_years)
    # A pattern in the main total implies the same pattern in the number of rows.
    count_claim = (family, series.periods.column.id, group)
    return replace(
        candidate,
        topic=(family, series.table.get_correlation_group(series.quantity)),
        stated_facts=stated,
        filtered_groups=(wording.format_group_name(*series.group),) if series.group else (),
        p_value=p_value,
        effect_size=effect_size,
        coverage=coverage,
        claim=count_claim if series.quantity.kind == "count" else (),
        implied_claims=(count_claim,) if series.is_sum and series.quantity == series.table.main_quantity else (),
    )


def build_reference_line_chart(series: Series, level: float, label: str) -> ChartDefinition:
    return series.build_line_chart(ReferenceLine(float(f"{level:.4g}"), label))


def suggest_explanation(series: Series, position: int, fallback: str) -> str:
    """Suggest explaining the change into the period at `position`; return `fallback` if no dimension can."""
    if len(series.table.dimensions) <= bool(series.group):
        return fallback
    preposition = "on" if series.periods.unit == "day" else "in"
    question = f"why did {series.name.removeprefix('the ')} change {preposition} {series.labels[position]}"
    return f"Ask “{question}” to see which segments account for it."


def describe_excess(series: Series, selection: slice, baseline: float, period_label: str) -> str:
    """Return what the periods in `selection` add to, or take from, the total or the mean, compared with `baseline`."""
    format_value = series.quantity.format_value
    if series.is_sum:
        excess = float((series.values[selection] - baseline).sum())
        amount = f"{format_value(abs(excess))} {'more' if excess > 0 else 'less'}"
        return (
            f"{capitalize_phrase(period_label)} that comes to {amount} than the "
            f"{'usual' if selection.stop else 'earlier'} level would have given."
        )
    if selection.stop is None:
        mean, recent = (compute_weighted_mean(series, part) for part in (slice(None), selection))
        return (
            f"The overall average of {format_value(mean)} "
            f"{'understates' if recent > mean else 'overstates'} the level {period_label}."
        )
    is_other = np.ones(len(series.values), dtype=bool)
    is_other[selection] = False
    overall, others = (format_value(compute_weighted_mean(series, part)) for part in (slice(None), is_other))
    return f"The average over the whole span is {overall}, and without that stretch {others}."
