"""Notes on what the dates behind a result cover: partial periods, uneven cycles, and totals across periods."""

from collections import defaultdict

from chartchat.data.table import Table
from chartchat.query import nodes, periods
from chartchat.query.labels import describe_rows
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Query, TimePartName, TimeUnit
from chartchat.query.probes import DataSpan, Prober, get_filtered_range
from chartchat.query.value_types import get_time_operand, infer_type, is_total

_CYCLE_UNITS: dict[TimePartName | None, TimeUnit] = {"month_of_year": "month", "quarter_of_year": "quarter"}
_EVEN_COVERAGE = 0.8  # the smallest count of values in a period, as a fraction of the largest


def describe_coverage(query: Query, prober: Prober) -> list[str]:
    """Return the notes for a resolved `query`."""
    notes = _describe_panel_coverage(query, prober)
    if any(map(_grows_with_period_length, query.measures)):
        for dimension in query.dimensions:
            notes += _describe_partial_periods(dimension, query, prober) + _describe_uneven_cycle(
                dimension, query, prober
            )
        notes += _describe_partial_comparison(query, prober)
    return list(dict.fromkeys(notes))


def find_partial_periods(dimension: Expression, query: Query, prober: Prober) -> dict[int, list[str]]:
    """Return where the rows start or end, for each period index of `dimension` that they cover only in part."""
    unit, date = infer_type(dimension, prober.table).time_unit, get_time_operand(dimension)
    span = prober.get_data_span(date, unit) if unit else None
    if span is None or unit is None or periods.SECONDS_PER_UNIT[unit] <= max(periods.SECONDS_PER_UNIT[span.unit], 3600):
        return {}
    covered = span.time_range.intersect(get_filtered_range(query.where, date))
    if covered.seconds <= 0:
        return {}
    whole = periods.get_index_range(covered.get_first_index(unit), covered.get_last_index(unit), unit)
    starts_late = (
        not span.is_start_complete(unit) if covered.start == span.time_range.start else covered.start > whole.start
    )
    ends_early = not span.is_end_complete(unit) if covered.end == span.time_range.end else covered.end < whole.end
    preposition = "in" if span.unit in periods.MONTHS_PER_UNIT else "on" if span.unit == "day" else "around"
    partial = defaultdict(list)
    if starts_late:
        first = periods.format_period(covered.get_first_index(span.unit), span.unit)
        partial[covered.get_first_index(unit)].append(f"start {preposition} {first}")
    if ends_early:
        last = periods.format_period(covered.get_last_index(span.unit), span.unit)
        partial[covered.get_last_index(unit)].append(f"end {preposition} {last}")
    if partial and query.where:
        rows = prober.fetch_rows((dimension,), (Aggregate("count"),), query.where)
        present = {periods.get_period_index(moment, unit) for moment, _ in rows if moment is not None}
        return {index: ends for index, ends in partial.items() if index in present}
    return partial


def _grows_with_period_length(measure: Expression) -> bool:
    """Return whether a partial period understates `measure`, as it does a total and not a mean or a ratio."""
    match measure:
        case (
            nodes.Window(_, operand)
            | nodes.Arithmetic(operand, "+" | "-", _)
            | nodes.Arithmetic(operand, _, nodes.Constant())
        ):
            return _grows_with_period_length(operand)
        case nodes.Arithmetic(operand, "growth", _):
            return _grows_with_period_length(operand)
    return isinstance(measure, Aggregate) and is_total(measure)


def _describe_partial_periods(dimension: Expression, query: Query, prober: Prober) -> list[str]:
    unit = infer_type(dimension, prober.table).time_unit
    partial = find_partial_periods(dimension, query, prober)
    if unit in ("week", "iso_week"):
        return [
            f"The {'first' if end.startswith('start') else 'last'} week is incomplete"
            for ends in partial.values()
            for end in ends
        ]
    return [
        f"{periods.format_period(index, unit)} is incomplete: the rows {' and '.join(ends)}"
        for index, ends in partial.items()
        if unit
    ]


def _describe_partial_comparison(query: Query, prober: Prober) -> list[str]:
    """Return a note for each period that a measure compares with another, and that the data covers only in part."""
    tests = [
        node for measure in query.measures for node in nodes.walk_nodes(measure) if isinstance(node, nodes.InPeriod)
    ]
    ranges = [(test.operand, get_filtered_range((test,), test.operand)) for test in tests]
    windows = (
        node for measure in query.measures for node in nodes.walk_nodes(measure) if isinstance(node, nodes.Window)
    )
    has_time_axis = any(infer_type(dimension, prober.table).time_unit for dimension in query.dimensions)
    for offset in (window.offset for window in windows if window.offset and not has_time_axis):
        for test in (test for test in query.where if isinstance(test, nodes.InPeriod)):
            current = get_filtered_range((test,), test.operand)
            if current.is_bounded:
                back = nodes.Offset(-offset.count, offset.unit)
                earlier = periods.TimeRange(
                    periods.shift_datetime(current.start, back), periods.shift_datetime(current.end, back)
                )
                ranges += [(test.operand, current), (test.operand, earlier)]
    notes = []
    for date, time_range in ranges:
        span = prober.get_data_span(date)
        if span and time_range.is_bounded and _is_partly_covered(time_range, span):
            covered = span.time_range.intersect(time_range)
            rows = (
                f"the rows cover only {periods.format_time_range(covered)}"
                if covered.seconds > 0
                else "there are no rows"
            )
            notes.append(f"{periods.format_time_range(time_range)} is incomplete: {rows}")
    return notes


def _is_partly_covered(time_range: periods.TimeRange, span: DataSpan) -> bool:
    missing_seconds = time_range.seconds - span.time_range.intersect(time_range).seconds
    return missing_seconds > max(0.07 * time_range.seconds, span.tolerance.total_seconds())


def _describe_uneven_cycle(dimension: Expression, query: Query, prober: Prober) -> list[str]:
    unit, date = _CYCLE_UNITS.get(infer_type(dimension, prober.table).time_part), get_time_operand(dimension)
    is_split_by_year = any(other != dimension and get_time_operand(other) == date for other in query.dimensions)
    span = prober.get_data_span(date) if unit and not is_split_by_year else None
    if span is None or unit is None or any(isinstance(test, nodes.Or) for test in query.where):
        return []
    covered = span.time_range.intersect(get_filtered_range(query.where, date))
    first_index, last_index = covered.get_first_index(unit), covered.get_last_index(unit)
    period_count, periods_per_year = last_index - first_index + 1, 12 // periods.MONTHS_PER_UNIT[unit]
    if period_count <= periods_per_year or period_count % periods_per_year == 0:
        return []
    return [
        f"The rows cover {periods.format_period_span(first_index, last_index, unit)}, "
        f"so some {unit}s count more years than others"
    ]


def _find_panel_period(table: Table) -> tuple[ColumnRef, TimeUnit] | None:
    """Return the column of years, quarters or months if the table lists the same things for each, and its unit."""
    time_id = table.semantics.time_column
    if time_id is None or not ((time_id in table.semantics.key and len(table.semantics.key) > 1) or table.long_of):
        return None
    unit = infer_type(ColumnRef(time_id), table).time_unit
    return (ColumnRef(time_id), unit) if unit and unit in periods.MONTHS_PER_UNIT else None


def _describe_panel_coverage(query: Query, prober: Prober) -> list[str]:
    """Return a note if a panel's periods are merged into one figure, or have very different numbers of entities."""
    panel, measure = _find_panel_period(prober.table), query.measures[0]
    if panel is None or not isinstance(measure, Aggregate) or measure.per or measure.function not in ("sum", "mean"):
        return []
    time, unit = panel
    is_only_dimension = [(get_time_operand(d), infer_type(d, prober.table).time_unit) for d in query.dimensions] == [
        panel
    ]
    if time.id in nodes.get_column_ids(query) and not is_only_dimension:
        return []
    rows = prober.fetch_rows((time,), (Aggregate("count", measure.operand),), query.where)
    counts = {periods.get_period_index(moment, unit): count for moment, count in rows if moment is not None and count}
    if len(counts) < 2:
        return []
    if not is_only_dimension:
        verb = "Summed" if measure.function == "sum" else "Averaged"
        return [f"{verb} over {periods.format_period_span(min(counts), max(counts), unit)}"]
    smallest, largest = min(counts.values()), max(counts.values())
    if smallest >= _EVEN_COVERAGE * largest:
        return []
    return [
        f"The {unit}s do not all cover the same {describe_rows(prober.table)}: "
        f"from {smallest:,} to {largest:,} have a value"
    ]
