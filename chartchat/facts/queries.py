"""The facts of a typed query, each named by its own output field, and the answer that they give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from chartchat.data.result import Result
from chartchat.facts import Facts
from chartchat.facts.grid import BLANK, Axis, Grid, Measure, build_axis, format_label, is_number
from chartchat.facts.summary import NO_ROWS, answer_from_grid, format_subject, get_phrase
from chartchat.query import nodes, periods
from chartchat.query.fields import OutputField
from chartchat.query.labels import describe_expression, format_ordinal, join_phrases
from chartchat.query.resolve import ResolvedQuery

MAX_FACT_ROWS = 50_000


def extract_query_facts(resolved: ResolvedQuery, result: Result | None = None) -> Facts:
    """Return the facts of `resolved`, running it unless its `result` is given."""
    result, query = result or resolved.run(MAX_FACT_ROWS), resolved.effective
    is_partial = result.truncated or bool(query.having) or any(not limit.other_label for limit in query.limits)
    is_grouped = any(map(nodes.is_aggregated, query.measures))
    has_overlap = any(resolved.table.column(name).wholes for d in query.dimensions for name in nodes.get_column_ids(d))
    coordinates = slice(len(query.dimensions), len(query.dimensions) + 2)  # a point that lacks one is not drawn
    rows = [row for row in result.rows if is_grouped or None not in row[coordinates]]
    grid = build_field_grid(resolved.fields, rows, is_whole=is_grouped and not is_partial and not has_overlap)
    grid = replace(grid, sql=result.sql, is_partial=is_partial, leading_extreme=_get_leading_extreme(query))
    return Facts((grid,), context=" ".join([resolved.description.reading, *resolved.notes]))


def build_field_grid(fields: Sequence[OutputField], rows: Sequence[Sequence[Any]], *, is_whole: bool) -> Grid:
    """Return `rows`, which have a value for each of `fields`, as a grid. Only rows that are a whole have a total."""
    numeric = [index for index, field in enumerate(fields) if field.role == "measure" and field.number_format]
    axes = [_build_field_axis(field, [row[i] for row in rows]) for i, field in enumerate(fields) if i not in numeric]
    measures = (fields[index] for index in numeric)
    return Grid(
        tuple(axis for axis, _ in axes),
        tuple(
            Measure(field.label, field.unit or "", is_whole and field.additivity == "additive") for field in measures
        ),
        [
            (
                tuple(labels[position] for _, labels in axes),
                tuple(row[i] if is_number(row[i]) else None for i in numeric),
            )
            for position, row in enumerate(rows)
        ],
    )


def answer_query(resolved: ResolvedQuery, grid: Grid) -> str:
    """Return the answer that `grid`, the result of `resolved`, gives to a question; then how it was computed."""
    query, description = resolved.effective, resolved.description
    phrases = {
        field.label: describe_expression(field.expression, resolved.table, query.dimensions, explicit=True)
        for field in resolved.fields
    }
    measures = (replace(measure, name=phrases.get(measure.name, measure.name)) for measure in grid.measures)
    answer = _state_answer(query, replace(grid, measures=tuple(measures)))
    if not query.dimensions and not query.limits and len(grid.rows) == 1 and answer != NO_ROWS:
        conditions = description.format_filter_line(has_own_title=True)
        return f"{answer.removesuffix('.')} w{conditions[1:]}." if conditions else answer
    return f"{answer} Computed as: {get_phrase(description.reading)}."


def _state_answer(query: nodes.Query, grid: Grid) -> str:
    limit = query.limits[0] if len(query.limits) == 1 else nodes.Limit()
    cells = grid.get_cells(grid.measures[0]) if len(grid.measures) == 1 and grid.axes else []
    asks_for_one = {limit.top, limit.bottom} == {1, None} and not limit.partition_by and not limit.other_label
    if not asks_for_one or limit.by not in (None, query.measures[0]) or len({cell.value for cell in cells}) != 1:
        return answer_from_grid(grid)
    names = list(dict.fromkeys(format_subject(grid, cell.labels) for cell in cells))
    listed = names if len(names) <= 6 else [*names[:5], f"{len(names) - 5:,} others"]
    rank = f"{format_ordinal(limit.skip + 1) + ' ' if limit.skip else ''}{'highest' if limit.top else 'lowest'}"
    measure = cells[0].measure
    verb = "tie for" if len(names) > 1 else "has"
    value = measure.format_value(cells[0].value)
    return f"{join_phrases(listed)} {verb} the {rank} {get_phrase(measure.name)}, at {value}."


def _build_field_axis(field: OutputField, values: list[Any]) -> tuple[Axis, list[str]]:
    """Return the axis of `field`, and the label of each of its `values`, spelled as the chart spells them."""
    is_binned = isinstance(nodes.strip_labels(field.expression), nodes.Bins)
    if not (field.time_unit or field.time_part or is_binned or field.unit):
        axis, labels = build_axis(field.label, values)
        order = [label for label in map(format_label, field.order) if label in axis.labels]
        is_ordered = bool(order) and len(order) >= len(axis.labels) - (BLANK in axis.labels)
        return replace(
            axis, labels=tuple(dict.fromkeys([*order, *axis.labels])), is_ordered=True
        ) if is_ordered else axis, labels
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    ordered = distinct if any(isinstance(value, str) for value in distinct) else sorted(distinct)
    texts = {value: format_label(field.format_value(value)) for value in ordered} | dict.fromkeys(
        {None} & {*values}, BLANK
    )
    dates = {}
    if unit := field.time_unit:
        periodic = (value for value in ordered if not isinstance(value, str))
        dates = {texts[v]: periods.get_period_start(periods.get_period_index(v, unit), unit).date() for v in periodic}
    is_temporal = bool(field.time_unit) or field.time_part == "month_of_year"
    axis = Axis(field.label, tuple(dict.fromkeys(texts.values())), True, is_temporal, dates)
    return axis, [texts[value] for value in values]


def _get_leading_extreme(query: nodes.Query) -> Literal["highest", "lowest", ""]:
    """Return the end of the ranking that a limit or an order on the first measure asks for."""
    first_measure = (None, *query.measures[:1])
    for limit in query.limits:
        if limit.by in first_measure and (len(query.dimensions) == 1 or limit.bottom):
            return "highest" if limit.top else "lowest"
    for order in query.order_by[:1]:
        if order.key in first_measure:
            return "highest" if order.descending else "lowest"
    return ""
