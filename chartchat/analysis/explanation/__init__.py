"""Explain a change between two periods, or a gap between groups, as the contributions of a few segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chartchat import events
from chartchat.analysis.explanation import search, waterfall
from chartchat.analysis.explanation.comparison import Comparison, ExplanationRequest, build_comparison
from chartchat.analysis.explanation.metric import build_metric
from chartchat.analysis.explanation.narrative import CAVEAT, BlockFigures, Narrator, SideValues
from chartchat.analysis.explanation.search import Driver, Grouping
from chartchat.analysis.explanation.waterfall import Block, Step
from chartchat.analysis.result import Analysis, parse_arguments
from chartchat.analysis.subject import build_default_query
from chartchat.chart.definition import ChartDefinition
from chartchat.data.dataset import Dataset
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.labels import describe_column, describe_predicate
from chartchat.query.nodes import Expression, Query
from chartchat.query.resolve import resolve_query

MAX_DESCRIPTIVE_STEPS = 6
MAX_READABLE_SEGMENTS = 12
MAX_EVEN_EXCESS_SHARE = 0.25  # of the difference, for any one segment, if the difference is to be called evenly spread
MIN_LARGE_DIFFERENCE = 0.25  # of the larger side
MAX_CHOICES = 4


@dataclass(frozen=True, kw_only=True)
class Explanation(Analysis):
    """`drivers` are the segments that the text names, in order. `summary` is the text without context or caveats."""

    drivers: tuple[Driver, ...] = ()
    summary: tuple[str, ...] = ()
    totals: SideValues


def explain_difference(
    dataset: Dataset, definition: ChartDefinition | None, arguments: Mapping[str, Any]
) -> Explanation:
    """Explain the difference that `arguments` name in the first measure of `definition`, or in the main measure.

    `arguments` holds the fields of ExplanationRequest.
    """
    request = parse_arguments(ExplanationRequest, arguments)
    resolved = resolve_query(_get_subject_query(definition, dataset), dataset)
    comparison = build_comparison(resolved, build_metric(resolved.effective.measures[0], resolved.table), request)
    return explain_comparison(comparison, request)


def explain_comparison(comparison: Comparison, request: ExplanationRequest) -> Explanation:
    events.emit_event(events.Progress("Comparing segments"))
    totals = SideValues(*_evaluate(comparison, waterfall.get_side_values(comparison)))
    if totals.before is None or totals.after is None:
        side = comparison.baseline if totals.before is None else comparison.target
        raise InvalidRequestError(f"There is no {comparison.metric.name} for {side.label} to compare.")
    narrator = Narrator(comparison, totals)
    headline = narrator.describe_difference(
        None if comparison.timeline and comparison.timeline.covered else request.direction
    )
    opening = [*_describe_partial_period(narrator), headline, *narrator.describe_context()]
    filters = " and ".join(describe_predicate(test, comparison.table) for test in comparison.where)
    closing = [f"This covers the rows where {filters}."] if filters else []
    if np.isclose(totals.before, totals.after, rtol=1e-9, atol=0):
        return Explanation(" ".join([*opening, *closing]), totals=totals)
    dimensions = [comparison.table.column(request.by)] if request.by else search.list_dimensions(comparison)
    result = search.find_drivers(comparison, dimensions, totals.difference)
    if result.drivers:
        steps, findings = _explain_drivers(narrator, result.drivers)
    else:
        steps, findings = [], [_describe_large_rows(narrator), _describe_no_driver(narrator, result.groupings)]
    price_steps = waterfall.build_price_volume_steps(comparison)
    details = _describe_steps(narrator, "By price and volume", price_steps, lowercase=True)
    if result.groupings and (request.by or not (steps or details)):
        steps = _build_descriptive_steps(comparison, result.groupings)
        if request.by and not comparison.metric.is_ratio:
            details = _describe_steps(narrator, "The parts are", steps) + details
    steps = steps or (price_steps if details else [])
    if not details and not result.drivers:
        details = _describe_steps(narrator, "By count and size", waterfall.build_count_size_steps(comparison))
    if steps and comparison.metric.is_ratio:
        *within, mix = (value or 0 for value in _evaluate(comparison, [step.expression for step in steps]))
        details.append(narrator.describe_split("In all", ("change within groups", "mix"), (sum(within), mix)))
    return Explanation(
        " ".join(filter(None, [*opening, *findings, *details, *closing, CAVEAT * bool(result.drivers)])),
        _build_definitions(comparison, steps, totals),
        _suggest_follow_ups(comparison, result, request),
        drivers=result.drivers,
        summary=(headline, *filter(None, findings)),
        totals=totals,
    )


def _get_subject_query(definition: ChartDefinition | None, dataset: Dataset) -> Query:
    """Return the query of `definition` with one aggregated measure."""
    if definition is None:
        return build_default_query(dataset)
    query = definition.query
    if not query.dimensions and len(query.measures) > 1 and definition.encoding.kind == "waterfall":
        raise ClarificationRequired(
            "This chart already breaks a difference down. Which figure should I explain, and for which period or group?"
        )
    measure = query.measures[-1 if definition.encoding.kind in ("scatter", "bubble") else 0]
    if not nodes.is_aggregated(measure):
        measure = nodes.Aggregate("mean", measure)
    return Query(query.source, query.dimensions, (measure,), query.where)


def _evaluate(comparison: Comparison, expressions: Sequence[Expression]) -> tuple[float | None, ...]:
    sides = nodes.Or((comparison.baseline.condition, comparison.target.condition))
    rows = comparison.fetch_rows((), tuple(expressions), sides)
    return rows[0] if rows else (None,) * len(expressions)


def _describe_partial_period(narrator: Narrator) -> list[str]:
    comparison, timeline = narrator.comparison, narrator.comparison.timeline
    if timeline is None or timeline.covered is None:
        return []
    return [
        narrator.describe_partial_period(
            SideValues(*(timeline.shown_values[side.key] for side in (comparison.baseline, comparison.target)))
        )
    ]


def _explain_drivers(narrator: Narrator, drivers: Sequence[Driver]) -> tuple[list[Step], list[str]]:
    comparison = narrator.comparison
    blocks = []
    for index, driver in enumerate(drivers):
        overlapping = [earlier.segment for earlier in drivers[:index] if earlier.segment.can_overlap(driver.segment)]
        label = driver.segment.describe(comparison.table)
        condition = nodes.combine_predicates(driver.segment.condition, *(nodes.Not(s.condition) for s in overlapping))
        blocks.append(Block(f"{label} (remaining rows)" if overlapping else label, condition))
    rest = _build_rest_block([driver.segment for driver in drivers])
    steps = waterfall.build_segment_steps(comparison, blocks, rest)
    if drivers[0].effect == "mix":
        steps[-1] = Step(f"Mix: share of {blocks[0].label}", steps[-1].expression)
    expressions = [
        expression
        for block, step in zip((*blocks, rest), steps, strict=False)
        for expression in (
            *waterfall.get_side_values(comparison, block.condition),
            *waterfall.get_side_shares(comparison, block.condition),
            step.expression,
        )
    ]
    values = iter(_evaluate(comparison, expressions))
    *figures, rest_figures = (
        BlockFigures(
            block.label,
            SideValues(next(values), next(values)),
            SideValues(next(values), next(values)),
            next(values) or 0,
        )
        for block in (*blocks, rest)
    )
    sentences = [
        narrator.describe_driver(driver, block, rest_figures) for driver, block in zip(drivers, figures, strict=True)
    ]
    return steps, [*sentences, narrator.describe_rest(rest_figures)]


def _build_rest_block(segments: Sequence[search.Segment]) -> Block:
    return Block("the rest", nodes.combine_predicates(*(nodes.Not(segment.condition) for segment in segments)))


def _describe_no_driver(narrator: Narrator, groupings: Sequence[Grouping]) -> str:
    if not groupings:
        return "There is no column of categories to break this down by."
    comparison = narrator.comparison
    readable = [grouping for grouping in groupings if len(grouping.keys) <= MAX_READABLE_SEGMENTS] or groupings
    largest_excess = max(search.compute_largest_excess(grouping, comparison) for grouping in readable)
    columns = sorted((grouping.columns[0] for grouping in groupings), key=comparison.table.columns.index)
    is_even = largest_excess <= MAX_EVEN_EXCESS_SHARE * abs(narrator.totals.difference)
    return narrator.describe_no_driver([describe_column(column) for column in columns], is_even)


def _describe_large_rows(narrator: Narrator) -> str:
    """Name the few rows that make most of a large difference. Any row can outweigh a small one."""
    totals = narrator.totals
    is_large = abs(totals.difference) >= MIN_LARGE_DIFFERENCE * max(abs(totals.before or 0), abs(totals.after or 0))
    large_rows = search.find_large_rows(narrator.comparison, totals.difference) if is_large else None
    return narrator.describe_large_rows(large_rows[1], large_rows[0].label) if large_rows else ""


def _describe_steps(narrator: Narrator, opening: str, steps: Sequence[Step], *, lowercase: bool = False) -> list[str]:
    """Return a sentence with the value of each of `steps`, or none if there are no steps or one is undefined."""
    values = _evaluate(narrator.comparison, [step.expression for step in steps]) if steps else (None,)
    known = [value for value in values if value is not None]
    labels = [step.label.lower() if lowercase else step.label for step in steps]
    return [narrator.describe_split(opening, labels, known)] if len(known) == len(values) else []


def _build_descriptive_steps(comparison: Comparison, groupings: Sequence[Grouping]) -> list[Step]:
    """Return a step for each of the segments that moved most, in the best grouping that is short enough to read."""
    grouping = next((g for g in groupings if len(g.keys) <= MAX_READABLE_SEGMENTS), groupings[0])
    before, after = (grouping.moments.select_side(index) for index in search.get_side_pair(grouping, comparison))
    if comparison.metric.is_ratio:
        sizes = before.denominator + after.denominator
    else:
        sizes = np.abs(after.numerator - comparison.baseline_weight * before.numerator)
    present = [
        int(index) for index in np.argsort(-sizes, kind="stable") if before.row_count[index] + after.row_count[index]
    ]
    *segments, last = [grouping.get_segment(index) for index in present[: MAX_DESCRIPTIVE_STEPS + 1]]
    rest = _build_rest_block(segments)
    if len(present) == len(segments) + 1:
        rest = Block(last.describe(comparison.table), rest.condition)
    blocks = [Block(segment.describe(comparison.table), segment.condition) for segment in segments]
    return waterfall.build_segment_steps(comparison, blocks, rest)


def _build_definitions(
    comparison: Comparison, steps: Sequence[Step], totals: SideValues
) -> tuple[ChartDefinition, ...]:
    if not steps:
        return ()
    values = [value or 0 for value in _evaluate(comparison, [step.expression for step in steps])]
    return (waterfall.build_waterfall(comparison, steps, values, (totals.before or 0, totals.after or 0)),)


def _suggest_follow_ups(
    comparison: Comparison, result: search.SearchResult, request: ExplanationRequest
) -> tuple[str, ...]:
    """Return requests that drill into the first driver, then requests that split the difference another way."""
    table, timeline, name = comparison.table, comparison.timeline, comparison.metric.name
    if timeline and isinstance(comparison.target.key, int) and isinstance(comparison.baseline.key, int):
        baseline, target = (
            periods.format_period(key, timeline.unit) for key in (comparison.baseline.key, comparison.target.key)
        )
        is_adjacent = comparison.target.key - comparison.baseline.key == 1
        preposition = "on" if timeline.unit == "day" else "in"
        when = f"{preposition} {target}" if is_adjacent else f"from {baseline} to {target}"
        question = f"why did {name} change {when}"
    else:
        question = f"why is {name} different for {comparison.target.label}"
    clauses = [describe_predicate(test, table) for test in comparison.where]
    choices = []
    for segment in [driver.segment for driver in result.drivers[:1] if None not in driver.segment.values]:
        tests = [
            nodes.InSet(nodes.ColumnRef(c.id), (v,))
            for c, v in zip(segment.columns, segment.values, strict=True)
            if v is not None
        ]
        where = " and ".join([*clauses, *(describe_predicate(test, table) for test in tests)])
        choices += [f"{question} where {where}"] if len(result.groupings) > len(segment.columns) else []
        choices += [f"{name} by {periods.name_time_unit(timeline.unit)} where {where}"] if timeline else []
    named_ids = {request.by, *(column.id for driver in result.drivers[:1] for column in driver.segment.columns)}
    columns = [grouping.columns[0] for grouping in result.groupings if grouping.columns[0].id not in named_ids]
    suffix = f" where {' and '.join(clauses)}" if clauses else ""
    choices += [f"{question} by {describe_column(column)}{suffix}" for column in columns]
    return tuple(choices[:MAX_CHOICES])
