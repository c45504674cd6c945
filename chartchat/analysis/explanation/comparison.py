"""Decide which two sets of rows a "why" compares: a period with an earlier one, or a group with the others."""

from collections.abc import Hashable
from copy import replace
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from chartchat.analysis.explanation.metric import Metric
from chartchat.analysis.subject import has_levels
from chartchat.analysis.wording import is_self_describing, pluralize_groups
from chartchat.data.dataset import Dataset
from chartchat.data.result import Row
from chartchat.data.semantics.vocabulary import singularize
from chartchat.data.table import Scalar, Table
from chartchat.errors import ClarificationRequired, InvalidRequestError, format_suggestion
from chartchat.query import nodes, periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.labels import describe_expression, format_value
from chartchat.query.nodes import ColumnRef, Expression, InPeriod, Predicate, Query, TimeBucket, TimeUnit
from chartchat.query.probes import DataSpan, get_filtered_range
from chartchat.query.resolve import ResolvedQuery, resolve_query
from chartchat.query.value_types import find_time_dimension, get_time_operand, infer_type

HISTORY_PERIODS = 12  # on each side of the compared periods
MIN_LATEST_MOVE_SHARE = 0.5  # of the largest move, for "why did it drop?" to mean the latest period


class ExplanationRequest(BaseModel):
    """What a "why" names. Periods are ISO text as in AbsolutePeriod; `column` and `by` are column ids."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    period: str | None = None
    baseline_period: str | None = None
    unit: TimeUnit | None = None
    column: str | None = None
    value: Scalar | None = None
    baseline_value: Scalar | None = None
    direction: Literal["up", "down"] | None = None
    by: str | None = None


@dataclass(frozen=True)
class Side:
    label: str
    condition: Predicate
    key: Hashable  # the period's index, or 0 for the baseline group and 1 for the target


@dataclass(frozen=True)
class Timeline:
    """The periods around a change. `shown_values` is the measure by period index; `values` omits partial ones."""

    date: Expression
    unit: TimeUnit
    span: DataSpan
    values: dict[int, float]
    shown_values: dict[Any, float]
    covered: periods.TimeRange | None = None  # set if a side is partial: the part of that period that has data


@dataclass(frozen=True)
class Comparison:
    """`metric` on two sides, over the rows of `source` that pass `where`.

    Grouping by `side_dimension` under `scan_filter` gives both sides and the `history` of earlier side pairs.
    `baseline_weight` is 1 / n when the baseline is the mean total of n groups.
    """

    dataset: Dataset = field(repr=False)
    source: nodes.Source
    table: Table = field(repr=False)
    where: tuple[Predicate, ...]
    metric: Metric
    baseline: Side
    target: Side
    side_dimension: Expression
    scan_filter: Predicate
    history: tuple[tuple[int, int], ...] = ()
    baseline_weight: float = 1.0
    timeline: Timeline | None = None  # None for a gap between groups

    @property
    def is_level(self) -> bool:
        return has_levels(self.metric.measure, self.table)

    def fetch_rows(
        self, dimensions: tuple[Expression, ...], measures: tuple[Expression, ...], *filters: Predicate
    ) -> list[Row]:
        return fetch_rows(Query(self.source, dimensions, measures, (*self.where, *filters)), self.dataset)

    def get_side_key(self, value: Any) -> Hashable:
        """Return the key of the side that a value of `side_dimension` stands for."""
        return periods.get_period_index(value, self.timeline.unit) if self.timeline else value


def fetch_rows(query: Query, dataset: Dataset) -> list[Row]:
    """Return the rows of `query`, with a value for each repeated measure too, and no row for an empty period."""
    measures = tuple(dict.fromkeys(query.measures))
    rows = replace(resolve_query(replace(query, measures=measures), dataset), fill=None).run().rows
    count = len(query.dimensions)
    positions = [*range(count), *(count + measures.index(measure) for measure in query.measures)]
    return rows if len(measures) == len(query.measures) else [tuple(row[index] for index in positions) for row in rows]


def build_comparison(resolved: ResolvedQuery, metric: Metric, request: ExplanationRequest) -> Comparison:
    """Return the comparison that `request` means on the chart whose query is `resolved`."""
    query, table = resolved.effective, resolved.table
    time_dimension = find_time_dimension(query.dimensions, table)
    groups = [dimension for dimension in query.dimensions if dimension != time_dimension]
    is_about_time = bool(request.period or request.unit)
    if request.column and is_about_time and request.value is not None and request.baseline_value is None:
        query = replace(query, where=(*query.where, nodes.InSet(ColumnRef(request.column), (request.value,))))
    elif request.column:
        if request.period and (date := table.semantics.time_column):
            period = InPeriod(ColumnRef(date), nodes.AbsolutePeriod(request.period, request.period))
            query = replace(query, where=(*query.where, period))
        return _compare_groups(resolved, query, metric, ColumnRef(table.column(request.column).id), request)
    elif (
        groups and not time_dimension and not is_about_time and not (request.direction and table.semantics.time_column)
    ):
        return _compare_groups(resolved, query, metric, groups[0], request)
    return _compare_periods(resolved, query, metric, time_dimension, request)


def _compare_groups(
    resolved: ResolvedQuery, query: Query, metric: Metric, dimension: Expression, request: ExplanationRequest
) -> Comparison:
    dataset, table = resolved.prober.dataset, resolved.table
    selections = [test for test in query.where if isinstance(test, nodes.InSet) and test.operand == dimension]
    lifted = [test for test in selections if len(test.values) == 1 or request.baseline_value is not None]
    where = tuple(test for test in query.where if test not in lifted)
    rows = fetch_rows(Query(query.source, (dimension,), (metric.measure,), where), dataset)
    values = {group: value for group, value in rows if group is not None and value is not None}
    name = describe_expression(dimension, table)
    if len(values) < 2:
        raise InvalidRequestError(f"There is only one {name} with a value here, so there is no gap to explain.")
    ranked = sorted(values, key=values.__getitem__, reverse=request.direction != "down")
    target = ranked[0] if request.value is None else _find_group(request.value, ranked, name)
    others = [group for group in ranked if group != target]
    if request.baseline_value is not None:
        others = [_find_group(request.baseline_value, others, name)]
    elif metric.has_distinct_count and not metric.is_ratio:  # distinct counts of several groups have no simple mean
        others = others[:1]
    is_target = nodes.InSet(dimension, (target,))
    if len(others) == 1:
        baseline = Side(label_group(dimension, others[0], table), nodes.InSet(dimension, (others[0],)), 0)
    else:
        noun = pluralize_groups(table.column(dimension.id)) if isinstance(dimension, ColumnRef) else None
        label = (
            f"the other {noun or 'groups'}" if metric.is_ratio else f"the average other {singularize(noun or 'groups')}"
        )
        baseline = Side(label, nodes.And((nodes.Not(nodes.IsNull(dimension)), nodes.Not(is_target))), 0)
    return Comparison(
        dataset, query.source, table, where, metric, baseline,
        target=Side(label_group(dimension, target, table), is_target, 1),
        side_dimension=nodes.Conditional(is_target, nodes.Constant(1), nodes.Constant(0)),
        scan_filter=nodes.Or((is_target, baseline.condition)),
        baseline_weight=1 if metric.is_ratio else 1 / len(others),
    )  # fmt: skip


def label_group(dimension: Expression, value: Scalar | None, table: Table) -> str:
    """Return a name for the group `value`, with its column unless the value is clear by itself."""
    name = describe_expression(dimension, table)
    if value is None:
        return f"blank {name}"
    text = format_value(value, dimension, table)
    is_named = isinstance(value, str) or infer_type(dimension, table).time_part in ("weekday", "month_of_year")
    is_place = any(table.column(column_id).semantics.geography for column_id in nodes.get_column_ids(dimension))
    return text if is_named and (is_self_describing(text) or is_place) else f"{name} {text}"


def _find_group(value: Scalar, groups: list[Any], name: str) -> Any:
    for group in groups:
        if group == value or str(group).casefold() == str(value).casefold():
            return group
    raise InvalidRequestError(
        f"There is no {name} {value!r} to compare. {format_suggestion(str(value), map(str, groups))}"
    )


def _compare_periods(
    resolved: ResolvedQuery,
    query: Query,
    metric: Metric,
    time_dimension: Expression | None,
    request: ExplanationRequest,
) -> Comparison:
    dataset, table = resolved.prober.dataset, resolved.table
    if time_dimension is None and not table.semantics.time_column:
        raise ClarificationRequired(
            "This data has no dates, so I can explain only a gap between groups. Which group should I look at?"
        )
    date = get_time_operand(time_dimension) if time_dimension else ColumnRef(table.semantics.time_column or "")
    span = resolved.prober.get_data_span(date)
    if span is None:
        raise InvalidRequestError(f"No row has a {describe_expression(date, table)}, so there is no change to explain.")
    shown = span.time_range.intersect(get_filtered_range(query.where, date))
    unit = _choose_unit(time_dimension, date, shown, span, table, request)
    span = resolved.prober.get_data_span(date, unit) or span
    bucket = TimeBucket(date, unit) if infer_type(date, table).is_date else date
    date_ids = set(nodes.get_column_ids(date))
    where = tuple(
        test
        for test in query.where
        if set(nodes.get_column_ids(test)) != date_ids
        or any(isinstance(n, nodes.TimePart) for n in nodes.walk_nodes(test))
    )
    rows = resolve_query(Query(query.source, (bucket,), (metric.measure,), where), dataset).run().rows
    values = {periods.get_period_index(start, unit): value for start, value in rows if value is not None}
    target, baseline = _choose_periods(values, unit, shown, span, request)
    whole = span.get_complete_indexes(unit)
    timeline = Timeline(date, unit, span, {index: value for index, value in values.items() if index in whole}, values)
    is_sensitive = not metric.is_ratio and not has_levels(metric.measure, table)
    if partial := [index for index in (target, baseline) if index not in whole and is_sensitive]:
        covered = span.time_range.intersect(periods.get_index_range(partial[0], partial[0], unit))
        timeline = replace(timeline, covered=covered)
    lag = target - baseline
    nearby = [
        index for index in timeline.values if abs(index - target) <= HISTORY_PERIODS and index - lag in timeline.values
    ]
    history = tuple((index - lag, index) for index in nearby if target not in (index, index - lag))
    indexes = sorted({baseline, target, *(index for pair in history for index in pair)})
    ranges = {index: _get_comparable_range(index, timeline) for index in indexes}
    conditions = {index: InPeriod(date, periods.make_absolute_period(ranges[index])) for index in indexes}
    scanned = InPeriod(date, periods.make_absolute_period(periods.get_index_range(indexes[0], indexes[-1], unit)))
    sides = [
        Side(_label_period(index, ranges[index], timeline), conditions[index], index) for index in (baseline, target)
    ]
    scan_filter = nodes.Or(tuple(conditions.values())) if timeline.covered else scanned
    return Comparison(
        dataset, query.source, table, where, metric, sides[0], sides[1], bucket, scan_filter, history, 1, timeline
    )


def _choose_unit(
    time_dimension: Expression | None,
    date: Expression,
    shown: periods.TimeRange,
    span: DataSpan,
    table: Table,
    request: ExplanationRequest,
) -> TimeUnit:
    chart_unit = infer_type(time_dimension, table).time_unit if time_dimension else None
    unit = periods.parse_period(request.period)[1] if request.period else request.unit or chart_unit
    if unit == "day" and (request.unit or chart_unit) in ("week", "iso_week"):  # a week is named by its first day
        unit = request.unit or chart_unit
    if unit is None and shown != span.time_range and shown.seconds > 0:
        unit = periods.get_aligned_unit(shown)
    if unit is None and isinstance(date, ColumnRef):
        unit = infer_type(get_default_time_dimension(table.column(date.id)), table).time_unit
    finest = infer_type(date, table).time_unit or "year"
    if unit and periods.SECONDS_PER_UNIT[unit] < periods.SECONDS_PER_UNIT[finest]:
        raise InvalidRequestError(f"The data is by {finest}, so it has no figure for a {periods.name_time_unit(unit)}.")
    return unit or finest


def _choose_periods(
    values: dict[int, float], unit: TimeUnit, shown: periods.TimeRange, span: DataSpan, request: ExplanationRequest
) -> tuple[int, int]:
    """Return the indexes of the target and the baseline. By default the target is the latest period that is shown."""
    indexes = sorted(values)
    previous = dict(zip(indexes[1:], indexes, strict=False))
    candidates = [index for index in previous if shown.get_first_index(unit) <= index <= shown.get_last_index(unit)]

    def parse_index(text: str) -> int:
        index = periods.get_period_index(periods.get_period_start(*periods.parse_period(text)), unit)
        if index not in values:
            covered = f" They cover {periods.format_period_span(indexes[0], indexes[-1], unit)}." if indexes else ""
            raise InvalidRequestError(f"These rows have no figure for {periods.format_period(index, unit)}.{covered}")
        return index

    if request.period:
        target = parse_index(request.period)
    elif not candidates:
        raise InvalidRequestError(f"These rows do not have two {periods.name_time_unit(unit)}s to compare.")
    else:
        if request.unit and len(candidates) > 1 and not span.is_end_complete(unit):  # "last month" is a whole one
            candidates = [index for index in candidates if index != span.time_range.get_last_index(unit)]
        target = candidates[-1]
        if request.direction and not request.unit:
            sign, whole = 1 if request.direction == "up" else -1, span.get_complete_indexes(unit)
            moves = {
                i: sign * (values[i] - values[previous[i]]) for i in candidates if previous[i] in whole or i == target
            }
            largest = max(moves, key=moves.__getitem__)
            target = (
                target if moves[target] >= MIN_LATEST_MOVE_SHARE * moves[largest] or moves[largest] <= 0 else largest
            )
    baseline = parse_index(request.baseline_period) if request.baseline_period else previous.get(target)
    if baseline is None or baseline == target:
        name = periods.format_period(target, unit)
        raise InvalidRequestError(f"There is no earlier {periods.name_time_unit(unit)} to compare {name} with.")
    return target, baseline


def _get_comparable_range(index: int, timeline: Timeline) -> periods.TimeRange:
    """Return period `index`, cut to the same part of it that the partial side covers."""
    whole = periods.get_index_range(index, index, timeline.unit)
    if timeline.covered is None:
        return whole
    offset = nodes.Offset(index - timeline.covered.get_first_index(timeline.unit), timeline.unit)
    last_moment = timedelta(seconds=1)
    start = periods.shift_datetime(timeline.covered.start, offset)
    return whole.intersect(
        periods.TimeRange(start, periods.shift_datetime(timeline.covered.end - last_moment, offset) + last_moment)
    )


def _label_period(index: int, time_range: periods.TimeRange, timeline: Timeline) -> str:
    if timeline.covered is None:
        label = periods.format_period(index, timeline.unit)
        return f"the week of {label}" if timeline.unit in ("week", "iso_week") else label
    first, _, last = periods.format_time_range(time_range).partition(" to ")
    first_words = first.split()
    for word in reversed(last.split()[1:]):  # state the month and the year once if both ends share them
        if first_words[-1] != word:
            break
        first_words.pop()
    return "–".join(filter(None, [" ".join(first_words), last]))
