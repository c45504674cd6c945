"""Chooses the periods that a query compares or averages, so that each is whole or of the same length as the other."""

from copy import replace
from typing import Any

from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.coverage import find_partial_periods
from chartchat.query.labels import join_phrases
from chartchat.query.nodes import Aggregate, ColumnRef, InPeriod, Offset, Query, TimeUnit, Window
from chartchat.query.probes import Prober, get_filtered_range
from chartchat.query.value_types import (
    find_time_dimension,
    find_window_axis,
    get_period_step,
    get_time_operand,
    infer_type,
    is_total,
)

_COMPARISON_UNITS: tuple[TimeUnit, ...] = ("year", "quarter", "month", "week", "day")
_PERIOD_STATISTICS = ("mean", "median", "min", "quantile", "stddev", "variance", "compound_growth")


def is_lookback(node: nodes.Node) -> bool:
    return isinstance(node, Window) and node.function in ("previous", "difference", "growth")


def add_comparison_period(query: Query, prober: Prober) -> Query:
    """Return `query` filtered to the latest whole period, if it asks for growth and names no time at all."""
    table, windows = (
        prober.table,
        [node for node in nodes.walk_nodes(query) if isinstance(node, Window) and is_lookback(node)],
    )
    if not windows or any(isinstance(test, InPeriod) for test in query.where):
        return query
    has_offset = windows[0].offset is not None
    axis = find_window_axis(windows[0], query.dimensions, table)
    if axis is not None and (
        infer_type(axis, table).time_unit or (infer_type(axis, table).is_ordered and not has_offset)
    ):
        return query
    time = ColumnRef(table.semantics.time_column or "")
    span = prober.get_data_span(time) if time.id else None
    units = (windows[0].offset.unit,) if windows[0].offset else _COMPARISON_UNITS
    unit = span and next((unit for unit in units if len(span.get_complete_indexes(unit)) >= 2), None)
    if not unit:
        raise InvalidRequestError("Growth needs two whole periods to compare, and this table does not have them.")
    return replace(query, where=(*query.where, InPeriod(time, nodes.RelativePeriod(unit, complete=True))))


def choose_offset(window: Window, query: Query, prober: Prober) -> Offset | None:
    """Return how far `window` looks back on the calendar, or None to take the previous group instead."""
    table = prober.table
    axis = find_time_dimension(query.dimensions, table)
    if nodes.strip_windows(window.operand) != window.operand:
        if axis is None or window.offset not in (None, Offset(1, infer_type(axis, table).time_unit or "day")):
            raise InvalidRequestError(
                "A share, a rank or a running figure can only be compared with the period before."
            )
        return None
    if axis is None:
        period_filter = next((test for test in query.where if isinstance(test, InPeriod)), None)
        other_axis = find_window_axis(window, query.dimensions, table)
        if window.offset or period_filter is None or (other_axis and infer_type(other_axis, table).is_ordered):
            return window.offset
        time_range = get_filtered_range(query.where, period_filter.operand)
        if span := prober.get_data_span(period_filter.operand):
            time_range = time_range if time_range.is_bounded else time_range.intersect(span.time_range)
        unit = periods.get_aligned_unit(time_range)
        return Offset(time_range.get_last_index(unit) - time_range.get_first_index(unit) + 1, unit)
    unit = infer_type(axis, table).time_unit or "day"
    has_irregular_dates = periods.SECONDS_PER_UNIT[unit] <= 86_400 and not prober.relation.absent_is_zero
    return window.offset or (None if has_irregular_dates else Offset(get_period_step(axis, table), unit))


def clip_compared_period(query: Query, prober: Prober) -> Query:
    """Return `query` with an unfinished period cut at the end of the data, so that its baseline is cut there too."""
    windows = [node for node in nodes.walk_nodes(query) if isinstance(node, Window) and node.offset]
    if not windows or find_time_dimension(query.dimensions, prober.table):
        return query

    def clip_filter(test: nodes.Predicate) -> nodes.Predicate:
        span = prober.get_data_span(test.operand) if isinstance(test, InPeriod) else None
        if span is None or not isinstance(test, InPeriod):
            return test
        requested = get_filtered_range((test,), test.operand)
        covered = periods.TimeRange(requested.start, span.time_range.end)
        is_unfinished = requested.is_bounded and requested.start < covered.end < requested.end
        is_complete = (
            is_unfinished
            and span.is_end_complete(periods.get_aligned_unit(requested))
            and (requested.end - covered.end).days < 28
        )
        return (
            InPeriod(test.operand, periods.make_absolute_period(covered)) if is_unfinished and not is_complete else test
        )

    return replace(query, where=tuple(map(clip_filter, query.where)))


def exclude_partial_periods(query: Query, prober: Prober) -> tuple[Query, list[str]]:
    """Return `query` with each statistic of weekly or longer totals taken over whole periods, and notes that say so."""
    notes = []

    def confine_aggregate(node: Any) -> Any:
        if not (isinstance(node, Aggregate) and node.function in _PERIOD_STATISTICS and len(node.per) == 1):
            return node
        period, unit = node.per[0], infer_type(node.per[0], prober.table).time_unit
        if not (
            unit
            and periods.SECONDS_PER_UNIT[unit] > 86_400
            and isinstance(node.operand, Aggregate)
            and is_total(node.operand)
        ):
            return node
        partial, date = sorted(find_partial_periods(period, query, prober)), get_time_operand(period)
        if not partial or len(prober.fetch_rows((period,), (Aggregate("count"),), query.where)) <= len(partial):
            return node
        ranges = (periods.make_absolute_period(periods.get_index_range(index, index, unit)) for index in partial)
        names = [f"{'the week of ' * ('week' in unit)}{periods.format_period(index, unit)}" for index in partial]
        notes.append(f"Left out as incomplete: {join_phrases(names)}")
        return replace(
            node, where=nodes.combine_predicates(node.where, *(nodes.Not(InPeriod(date, item)) for item in ranges))
        )

    return nodes.transform_nodes(query, confine_aggregate), list(dict.fromkeys(notes))
