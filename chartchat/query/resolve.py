"""Resolves a query against today's data: validates it, settles what was left open, and compiles it."""

import math
from copy import replace
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.names import make_identifier
from chartchat.data.result import Result
from chartchat.data.table import Table, TableSemantics
from chartchat.errors import InvalidRequestError
from chartchat.query import additivity, comparisons, nodes, periods
from chartchat.query.compile import compile_query
from chartchat.query.coverage import describe_coverage
from chartchat.query.describe import QueryDescription, describe_query
from chartchat.query.fields import OutputField, get_output_fields
from chartchat.query.labels import describe_column
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, InPeriod, Query, Window
from chartchat.query.probes import Prober, get_filtered_range
from chartchat.query.sql.select import PeriodFill, Relation
from chartchat.query.validation import normalize_query
from chartchat.query.value_types import (
    find_time_dimension,
    find_window_axis,
    get_period_step,
    get_time_operand,
    infer_type,
    is_total,
)

MAX_FILLED_ROWS = 50_000
_TARGET_BIN_COUNT = 20
_MIN_PANEL_DENSITY = 0.85  # of all pairs of an entity and a date
_MIN_SCHEDULE_DENSITY = 0.6  # trading days are 69% of all days


@dataclass(frozen=True, eq=False)
class ResolvedQuery:
    """A query with every choice made, for the data as it is now. Store the original; this is recomputed on each run.

    `effective` is what the reader is told: the original with absolute periods, and implicit filters after its own.
    `query` is what is computed: `effective` without labels, and with column semantics applied to its aggregates.
    """

    effective: Query
    query: Query
    prober: Prober
    fill: PeriodFill | None  # set if periods with no rows are added with a total of zero
    semantic_notes: tuple[str, ...]
    source_filters: tuple[str, ...]

    @property
    def table(self) -> Table:
        return self.prober.table

    @cached_property
    def fields(self) -> tuple[OutputField, ...]:
        return get_output_fields(self.effective, self.table)

    @cached_property
    def sql(self) -> str:
        return compile_query(self.query, self.prober.relation, tuple(field.id for field in self.fields), self.fill)

    @cached_property
    def description(self) -> QueryDescription:
        return describe_query(self.effective, self.table, self.source_filters)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know about the numbers, such as a partial period: sentences with no full stop."""
        return (*self.semantic_notes, *describe_coverage(self.query, self.prober))

    def run(self, limit: int | None = None) -> Result:
        """Return the rows in display order: a column for each of `fields`."""
        return self.prober.dataset.run_query(self.sql, limit=limit)


def resolve_query(query: Query, dataset: Dataset) -> ResolvedQuery:
    """Raise InvalidRequestError or DataError if `query` does not fit `dataset`, and ClarificationRequired to ask."""
    relation, source_notes, source_filters = _resolve_source(query.source, dataset)
    prober, table = Prober(dataset, relation), relation.table
    query = comparisons.add_comparison_period(normalize_query(query, table), prober)
    query = nodes.transform_nodes(query, lambda node: _resolve_period(node, prober))
    query, filter_notes = additivity.add_implicit_filters(query, prober)
    effective = nodes.transform_nodes(query, lambda node: _choose_parameters(node, query, prober))
    effective = comparisons.clip_compared_period(effective, prober)
    computed, period_notes = comparisons.exclude_partial_periods(nodes.strip_labels(effective), prober)
    computed, aggregate_notes = additivity.rewrite_aggregates(computed, table)
    computed = _aggregate_partition_values(computed)
    computed = replace(computed, where=(*computed.where, *_exclude_undefined_groups(computed, table)))
    computed = nodes.transform_nodes(computed, lambda node: _count_first_occurrences(node, computed.dimensions, table))
    notes = (*source_notes, *filter_notes, *period_notes, *aggregate_notes)
    return ResolvedQuery(effective, computed, prober, _plan_period_fill(computed, prober), notes, source_filters)


def get_source_table(source: nodes.Source, dataset: Dataset) -> Table:
    """Return the columns that a query over `source` can refer to."""
    return _resolve_source(source, dataset)[0].table


def _resolve_source(source: nodes.Source, dataset: Dataset) -> tuple[Relation, tuple[str, ...], tuple[str, ...]]:
    """Return the relation of `source`, and the notes and filter clauses that it brings with it."""
    if isinstance(source, Query):
        inner = resolve_query(source, dataset)
        columns = tuple(field.to_column() for field in inner.fields)
        key = tuple(field.id for field in inner.fields if field.role == "dimension")
        entity = inner.fields[0].label.lower() if len(key) == 1 else None
        table = Table(name="result", columns=columns, row_count=0, semantics=TableSemantics(entity=entity, key=key))
        filters = (*inner.description.filters, *filter(None, [inner.description.limits]))
        return Relation(table, f"({inner.sql}) AS _source"), inner.semantic_notes, filters
    if isinstance(source, nodes.Join):
        return _resolve_join(source, dataset), (), ()
    table = dataset.get_table(source)
    return Relation(table, quote_identifier(table.name), not _has_periodic_rows(table)), (), ()


def _has_periodic_rows(table: Table) -> bool:
    """Return whether `table` reports on a schedule, so that a period with no row is unknown rather than zero."""
    semantics = table.semantics
    if table.long_of or semantics.time_column not in semantics.key:
        return table.long_of is not None
    time = table.column(semantics.time_column or "")
    if time.grain in ("year", "quarter", "month"):
        return True
    entity_count = max((table.column(key).distinct for key in semantics.key if key != time.id), default=1)
    if time.low is None or time.high is None or table.row_count < _MIN_PANEL_DENSITY * entity_count * time.distinct:
        return False
    moments = sorted(map(periods.to_datetime, time.values))
    step = math.gcd(*(round((moment - moments[0]).total_seconds()) for moment in moments))
    span = periods.to_datetime(time.high) - periods.to_datetime(time.low)
    is_month_end = all((moment + timedelta(days=4)).day <= 5 for moment in moments)
    return is_month_end or time.distinct * step >= _MIN_SCHEDULE_DENSITY * span.total_seconds()


def _resolve_join(join: nodes.Join, dataset: Dataset) -> Relation:
    left, right = _resolve_source(join.left, dataset)[0], _resolve_source(join.right, dataset)[0]
    left_key, right_key = left.table.column(join.left_key), right.table.column(join.right_key)
    key_counts = Aggregate("count", ColumnRef(right_key.id)), Aggregate("distinct", ColumnRef(right_key.id))
    ((row_count, key_count),) = Prober(dataset, right).fetch_rows((), key_counts)
    if row_count != key_count:
        raise InvalidRequestError(
            f"{right.table.name} has several rows for one {describe_column(right_key)}, so joining it would count rows "
            f"of {left.table.name} twice. Start from {right.table.name} instead."
        )
    columns, outputs = list(left.table.columns), [f"_left.{quote_identifier(c.id)}" for c in left.table.columns]
    for column in (column for column in right.table.columns if column != right_key):
        taken = [other.id for other in columns]
        is_taken = column.id in taken
        column_id = make_identifier(f"{right.table.name}_{column.id}", taken) if is_taken else column.id
        repeats = {"repeated_per": left_key.id} if column.semantics.additivity == "additive" else {}
        semantics = column.semantics.model_copy(
            update={"additive_within": (), "parent": None, "repeated_per": None} | repeats
        )
        name = f"{right.table.name} {column.name}" if is_taken else column.name
        columns.append(column.model_copy(update={"id": column_id, "name": name, "semantics": semantics, "missing": 1}))
        outputs.append(f"_right.{quote_identifier(column.id)} AS {quote_identifier(column_id)}")
    sides = [f"_left.{quote_identifier(left_key.id)}", f"_right.{quote_identifier(right_key.id)}"]
    if left_key.type != right_key.type and "text" in (left_key.type, right_key.type):
        sides = [f"CAST({side} AS VARCHAR)" for side in sides]
    joined = f"(SELECT * FROM {left.sql}) AS _left LEFT JOIN {right.sql} AS _right ON {' = '.join(sides)}"
    table = left.table.model_copy(update={"columns": tuple(columns)})
    return Relation(table, f"(SELECT {', '.join(outputs)} FROM {joined}) AS _source", left.absent_is_zero)


def _resolve_period(node: Any, prober: Prober) -> Any:
    if isinstance(node, InPeriod) and isinstance(node.period, nodes.RelativePeriod):
        return InPeriod(node.operand, prober.resolve_period(node.operand, node.period))
    return node


def _exclude_undefined_groups(query: Query, table: Table) -> list[nodes.Predicate]:
    """Return filters for the rows that no period or range can hold. A blank category is a group like any other."""
    tests: list[nodes.Predicate] = []
    for dimension in query.dimensions:
        dimension_type = infer_type(dimension, table)
        if dimension_type.time_unit or dimension_type.time_part or isinstance(dimension, nodes.Bins):
            is_open_bins = isinstance(dimension, nodes.Bins) and not dimension.closed
            operand = (
                dimension.operand if isinstance(dimension, nodes.Bins) and is_open_bins else get_time_operand(dimension)
            )
            column = table.column(operand.id) if isinstance(operand, ColumnRef) else None
            if column is None or column.missing or not column.distinct or table.remote:
                tests.append(nodes.Not(nodes.IsNull(operand)))
    return tests


def _choose_parameters(node: Any, query: Query, prober: Prober) -> Any:
    """Return `node` with the parameter that it left open: a bin width or a look-back offset."""
    if isinstance(node, nodes.Bins) and not node.edges and node.width is None:
        return replace(node, width=_choose_bin_width(node.operand, query, prober))
    if isinstance(node, Window) and comparisons.is_lookback(node):
        return replace(node, offset=comparisons.choose_offset(node, query, prober))
    return node


def _choose_bin_width(operand: Expression, query: Query, prober: Prober) -> float:
    low, high = prober.get_bounds(operand, query.where)
    if not isinstance(low, int | float) or not isinstance(high, int | float) or low == high:
        return 1
    minimum = (high - low) / _TARGET_BIN_COUNT
    magnitude = 10.0 ** math.floor(math.log10(minimum))
    width = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= minimum)
    return max(width, 1) if infer_type(operand, prober.table).type == "integer" else float(f"{width:.1g}")


def _aggregate_partition_values(query: Query) -> Query:
    """Return `query` with each overall figure that its groups are compared with read off the group's rows."""

    def wrap_node(node: Any) -> Any:
        if isinstance(node, nodes.PartitionAggregate) and node not in query.dimensions:
            return Aggregate("max", node)
        return (
            node
            if isinstance(node, Aggregate | nodes.Rate) or node in query.dimensions
            else nodes.map_children(node, wrap_node)
        )

    if not any(map(nodes.is_aggregated, query.measures)):
        return query
    return replace(query, measures=tuple(map(wrap_node, query.measures)), having=tuple(map(wrap_node, query.having)))


def _count_first_occurrences(node: Any, dimensions: tuple[Expression, ...], table: Table) -> Any:
    """Return a running total of distinct values as the running count of those that occur for the first time."""
    match node:
        case Window("cumulative", Aggregate("distinct", operand, where) as aggregate) if operand is not None:
            axis = find_window_axis(node, dimensions, table)
            assert axis is not None
            series = tuple(dict.fromkeys((operand, *node.partition_by, *(d for d in dimensions if d != axis))))
            first = nodes.PartitionAggregate(Aggregate("min", axis, where), series, filtered=True)
            is_first = nodes.combine_predicates(where, nodes.Comparison(axis, "=", first))
            return replace(node, operand=replace(aggregate, where=is_first))
    return node


def _plan_period_fill(query: Query, prober: Prober) -> PeriodFill | None:
    """Return the periods that get a row of zeros, if the rows are events and no filter leaves holes in the calendar."""
    table = prober.table
    dimension = find_time_dimension(query.dimensions, table)
    has_total = any(is_total(aggregate) for measure in query.measures for aggregate in nodes.iter_aggregates(measure))
    if dimension is None or not has_total or not prober.relation.absent_is_zero:
        return None
    date, unit = get_time_operand(dimension), infer_type(dimension, table).time_unit
    date_ids, others = set(nodes.get_column_ids(date)), [d for d in query.dimensions if d != dimension]
    restrictions = [test for test in query.where if not _keeps_calendar_contiguous(test)]
    if any(date_ids & set(nodes.get_column_ids(node)) for node in (*others, *restrictions)):
        return None
    span = prober.get_data_span(date, unit)
    if (
        span is None
        or unit is None
        or any(limit.partition_by or limit.dimension == dimension for limit in query.limits)
    ):
        return None
    if periods.SECONDS_PER_UNIT[unit] < periods.SECONDS_PER_UNIT[infer_type(date, table).time_unit or unit]:
        return None
    first_index, step = span.time_range.get_first_index(unit), get_period_step(dimension, table)
    time_range = span.time_range.intersect(get_filtered_range(query.where, date))
    start = first_index + (time_range.get_first_index(unit) - first_index) // step * step
    indexes = range(start, time_range.get_last_index(unit) + 1, step)
    series_count = math.prod(_estimate_value_count(other, query, table) for other in others)
    return PeriodFill(dimension, indexes) if 2 < len(indexes) * series_count <= MAX_FILLED_ROWS and indexes else None


def _keeps_calendar_contiguous(test: nodes.Predicate) -> bool:
    match test:
        case InPeriod() | nodes.Not(nodes.IsNull()):
            return True
        case nodes.Between(operand) | nodes.Comparison(operand, "<" | "<=" | ">" | ">=", _):
            return not isinstance(operand, nodes.TimePart)
        case nodes.Comparison(_, "=", nodes.PartitionAggregate()):
            return True
    return False


def _estimate_value_count(dimension: Expression, query: Query, table: Table) -> int:
    counts = [len(test.values) for test in query.where if isinstance(test, nodes.InSet) and test.operand == dimension]
    counts += [(limit.top or 0) + (limit.bottom or 0) + 1 for limit in query.limits if limit.dimension == dimension]
    counts += [table.column(dimension.id).distinct or 20] if isinstance(dimension, ColumnRef) else [20]
    return min(counts)
