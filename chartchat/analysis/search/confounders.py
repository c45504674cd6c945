"""Check whether a difference between groups is confounded by another dimension."""

from dataclasses import replace

from chartchat.analysis.candidate import Candidate
from chartchat.analysis.wording import format_column_name, format_group_name
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Column

MAX_STRATIFIERS = 4
MAX_STRATA = 20
MAX_ADJUSTED_RATIO = 0.3  # of the gap within strata to the crude gap
MIN_OVERLAP_WEIGHT = 10  # the sum of the Mantel-Haenszel weights


def annotate_confounder(candidate: Candidate) -> Candidate:
    """Return `candidate`, reworded if it is a difference that mostly vanishes within the strata of another column."""
    if candidate.kind != "difference":
        return candidate
    stratifiers = [c for c in candidate.table.dimensions if c not in candidate.columns and c.distinct <= MAX_STRATA]
    adjusted_ratios = {
        column: _compute_adjusted_gap_ratio(candidate, column) for column in stratifiers[:MAX_STRATIFIERS]
    }
    column = min(adjusted_ratios, key=adjusted_ratios.__getitem__, default=None)
    if column is None or adjusted_ratios[column] > MAX_ADJUSTED_RATIO:
        return candidate
    name, group_label = (
        format_column_name(column),
        format_group_name(candidate.group_by[0], candidate.definition.style.highlight[0]),
    )
    sentences = candidate.sentences._replace(
        implication=f"Little of the gap is left between rows with the same {name}, so it mostly reflects that mix.",
        next_step=f"Compare {group_label} with the others one {name} at a time before acting on it.",
    )
    return replace(candidate, sentences=sentences)


def _compute_adjusted_gap_ratio(candidate: Candidate, column: Column) -> float:
    """Return the gap within the strata of `column`, pooled with Mantel-Haenszel weights, over the crude gap."""
    value, in_group = (
        candidate.quantities[0].sql,
        candidate.table.build_equality_sql(candidate.group_by[0], candidate.definition.style.highlight[0]),
    )
    sides = (f"CASE WHEN {test} THEN {value} END" for test in (in_group, f"NOT ({in_group})"))
    fields = [f"{op}({side})" for side in sides for op in ("count", "sum")]
    rows = [
        [cell or 0 for cell in row[1:]]
        for row in candidate.table.select_rows(fields, [quote_identifier(column.id)]).rows
    ]
    gaps = [
        (group_count * rest_count / (group_count + rest_count), group_sum / group_count - rest_sum / rest_count)
        for group_count, group_sum, rest_count, rest_sum in rows
        if group_count and rest_count
    ]
    if (overlap := sum(weight for weight, _ in gaps)) < MIN_OVERLAP_WEIGHT:
        return 1.0
    group_count, group_sum, rest_count, rest_sum = map(sum, zip(*rows, strict=True))
    crude_gap = group_sum / group_count - rest_sum / rest_count
    return float(sum(weight * gap for weight, gap in gaps) / overlap / crude_gap) if crude_gap else 1.0
