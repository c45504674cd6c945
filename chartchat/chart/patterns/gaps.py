"""Periods that a result lacks. Totals are already zero there; any other measure gets a blank row, and a note."""

from itertools import pairwise
from statistics import median_low
from typing import Any

from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.query import periods
from chartchat.query.fields import OutputField
from chartchat.query.labels import join_phrases
from chartchat.query.nodes import TimeUnit

_MAX_GAP_RATIO = 0.25  # of a line's steps; with more, it joins the points that it has
_MAX_BAND_COUNT = 120
_MAX_LISTED_GAPS = 3


def insert_empty_bands(plot: Plot) -> None:
    """Add a blank row for each missing period of x, so that an axis of bands shows the gap."""
    timeline = _read_timeline(plot)
    if timeline is None or plot.x is None:
        return
    unit, indexes, step = timeline
    missing = sorted(set(range(indexes[0], indexes[-1], step)) - set(indexes))
    is_regular = all((index - indexes[0]) % step == 0 for index in indexes)
    if not missing or not is_regular or len(missing) > len(indexes) or len(missing) + len(indexes) > _MAX_BAND_COUNT:
        return
    _add_blank_rows(plot, plot.x, [_make_blank_row(plot, plot.rows[0], index, unit) for index in missing])
    _add_gap_note(plot, unit, indexes, step)


def insert_line_breaks(plot: Plot, *, is_stacked: bool = False) -> bool:
    """Add a blank row in each gap of each series, where its line then stops. Return whether there are gaps.

    A stack breaks only where all of its series do.
    """
    timeline = _read_timeline(plot)
    if timeline is None or (x := plot.x) is None:
        return False
    unit, indexes, step = timeline
    max_step = _get_max_step(unit, step)
    steps = [
        (rows[0], before, after)
        for rows in plot.group_rows(plot.facet, plot.series).values()
        for before, after in pairwise(
            indexes if is_stacked else sorted({periods.get_period_index(row[x.id], unit) for row in rows})
        )
    ]
    blanks = [_make_blank_row(plot, row, before + 1, unit) for row, before, after in steps if after - before > max_step]
    if blanks and len(blanks) <= _MAX_GAP_RATIO * len(steps):
        _add_blank_rows(plot, x, blanks)
    _add_gap_note(plot, unit, indexes, step)
    return bool(blanks)


def _read_timeline(plot: Plot) -> tuple[TimeUnit, list[int], int] | None:
    """Return the unit of x, the indexes of its periods, and the usual step between two, if it runs in time order."""
    x, query = plot.x, plot.resolved.effective
    if x is None or x.time_unit in (None, "second") or not plot.is_listed or not encodings.has_natural_order(plot, x):
        return None
    if query.having or any(limit.dimension in (None, x.expression) for limit in query.limits):
        return None
    assert x.time_unit is not None
    values = plot.list_values(x)
    if None in values or len(values) < 3:
        return None
    indexes = sorted({periods.get_period_index(value, x.time_unit) for value in values})
    return x.time_unit, indexes, median_low([after - before for before, after in pairwise(indexes)] or [1])


def _get_max_step(unit: TimeUnit, step: int) -> int:
    """Return the longest step that is not a gap. A weekend or a quiet hour is none."""
    return max(4, 3 * step) if periods.SECONDS_PER_UNIT[unit] <= 86_400 else step * 3 // 2


def _make_blank_row(plot: Plot, neighbor: Row, index: int, unit: TimeUnit) -> Row:
    assert plot.x is not None
    start = periods.get_period_start(index, unit)
    value: Any = {"integer": start.year, "date": start.date()}.get(plot.x.type, start)
    keys = {output.id: neighbor[output.id] for output in plot.dimensions}
    return dict.fromkeys(neighbor) | keys | {plot.x.id: value}


def _add_blank_rows(plot: Plot, x: OutputField, blanks: list[Row]) -> None:
    plot.rows = sorted([*plot.rows, *blanks], key=lambda row: row[x.id])
    plot.set_order(x, (row[x.id] for row in plot.rows))


def _add_gap_note(plot: Plot, unit: TimeUnit, indexes: list[int], step: int) -> None:
    gaps = [
        (before + 1, after - 1) for before, after in pairwise(indexes) if after - before > _get_max_step(unit, step)
    ]
    if not gaps or step > 1:
        return
    name, period_count = periods.name_time_unit(unit), indexes[-1] - indexes[0] + 1
    if len(gaps) > _MAX_LISTED_GAPS:
        plot.notes.append(f"No rows for {period_count - len(indexes):,} of the {period_count:,} {name}s")
    else:
        spans = join_phrases([periods.format_period_span(first, last, unit) for first, last in gaps])
        plot.notes.append(f"No rows for {'the weeks of ' * (name == 'week')}{spans}")
