"""Applies column semantics to a query, so that no total counts anything twice or adds unlike things."""

from copy import replace
from typing import Any

from chartchat.data.semantics.vocabulary import pluralize
from chartchat.data.table import Column, Table
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.labels import capitalize_phrase, describe_column, describe_expression, join_phrases
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, InSet, Query
from chartchat.query.probes import Prober
from chartchat.query.value_types import find_time_dimension, get_time_operand, infer_column_type, infer_type

_PER_PARENT_FUNCTIONS = ("sum", "mean", "median", "quantile", "stddev", "variance")
_FULL_PERIOD_COVERAGE = 0.8  # of the largest number of values that any period has


def add_implicit_filters(query: Query, prober: Prober) -> tuple[Query, list[str]]:
    """Return `query` confined to one level of a hierarchy and, for a stock, to one period; and notes that say so.

    Raise ClarificationRequired where a total would mix currencies, or groups with their own members.
    """
    query, notes = _select_hierarchy_level(query, prober)
    query = _select_latest_period(query, prober)
    _reject_mixed_units(query, prober)
    _reject_aggregate_members(query, prober)
    _reject_shares_of_a_loss(query, prober)
    return query, notes


def rewrite_aggregates(query: Query, table: Table) -> tuple[Query, list[str]]:
    """Return `query` with repeated values counted once and stocks taken at period end, and notes that say so."""
    notes: list[str] = []

    def rewrite_node(node: Any, dimensions: tuple[Expression, ...]) -> Any:
        if isinstance(node, nodes.PartitionAggregate):
            dimensions = node.partition_by
        elif isinstance(node, Aggregate) and node.per:
            dimensions += node.per
        elif isinstance(node, Aggregate) and node.operand is not None and not node.verbatim:
            rewritten = _count_once_per_parent(node, table) or _take_period_end(node, dimensions, query, table)
            if rewritten:
                notes.append(rewritten[1])
                return rewritten[0]
        return nodes.map_children(node, lambda child: rewrite_node(child, dimensions))

    return rewrite_node(query, query.dimensions), list(dict.fromkeys(notes))


def _get_measure_columns(expression: Expression | None, table: Table) -> list[Column]:
    columns = (table.column(column_id) for column_id in (nodes.get_column_ids(expression) if expression else ()))
    return [column for column in columns if column.semantics.additivity]


def _count_once_per_parent(aggregate: Aggregate, table: Table) -> tuple[Aggregate, str] | None:
    parents = {column.semantics.repeated_per for column in _get_measure_columns(aggregate.operand, table)}
    if aggregate.function not in _PER_PARENT_FUNCTIONS or len(parents) != 1 or (parent_id := parents.pop()) is None:
        return None
    assert aggregate.operand is not None
    parent = table.column(parent_id)
    name = capitalize_phrase(describe_expression(aggregate.operand, table))
    note = (
        f"{name} repeats on several rows, so it is counted once for each "
        f"{parent.semantics.entity or describe_column(parent)}"
    )
    return replace(aggregate, operand=Aggregate("max", aggregate.operand), per=(ColumnRef(parent_id),)), note


def _get_stock_kind(aggregate: Aggregate | nodes.Rate, table: Table) -> str | None:
    """Return "semi_additive" or "cumulative" if `aggregate` sums such columns and the table has several dates."""
    time_id = table.semantics.time_column
    if not isinstance(aggregate, Aggregate) or aggregate.function != "sum" or aggregate.verbatim or aggregate.per:
        return None
    kinds = {column.semantics.additivity for column in _get_measure_columns(aggregate.operand, table)} - {
        "non_additive"
    }
    if (
        time_id is None
        or table.column(time_id).distinct < 2
        or not kinds
        or not kinds <= {"semi_additive", "cumulative"}
    ):
        return None
    return "cumulative" if "cumulative" in kinds else "semi_additive"


def _is_single_date(time: Column, dimensions: tuple[Expression, ...], query: Query, table: Table) -> bool:
    """Return whether each group has rows of only one date of `time`."""
    grain = infer_column_type(time).time_unit
    for dimension in dimensions:
        if get_time_operand(dimension) == ColumnRef(time.id) and infer_type(dimension, table).time_unit == grain:
            return True
    for predicate in query.where:
        match predicate:
            case nodes.InPeriod(ColumnRef(time.id), nodes.AbsolutePeriod(str(), str()) as period) if grain:
                time_range = periods.get_period_range(period)
                if time_range.get_first_index(grain) == time_range.get_last_index(grain):
                    return True
            case InSet(ColumnRef(time.id), (_,)) | nodes.Comparison(ColumnRef(time.id), "=", nodes.Constant()):
                return True
    return False


def _is_snapshot_table(table: Table) -> bool:
    """Return whether most of the table's entities have a row on each of its dates."""
    time = table.column(table.semantics.time_column or "")
    entity_counts = [table.column(key).distinct for key in table.semantics.key if key != time.id]
    return table.row_count / time.distinct >= 0.5 * max(entity_counts, default=1)


def _take_period_end(
    aggregate: Aggregate, dimensions: tuple[Expression, ...], query: Query, table: Table
) -> tuple[Aggregate, str] | None:
    kind = _get_stock_kind(aggregate, table)
    if kind is None or aggregate.operand is None:
        return None
    time = table.column(table.semantics.time_column or "")
    is_one_row_per_date = time.id in table.semantics.key
    if is_one_row_per_date and _is_single_date(time, dimensions, query, table):
        return None
    name = capitalize_phrase(describe_expression(aggregate.operand, table))
    moment = "the end of each period" if find_time_dimension(dimensions, table) else "its latest date"
    note = (
        f"{name} is {'cumulative' if kind == 'cumulative' else 'a level'}, "
        f"so it is taken at {moment} and not summed over time"
    )
    entity_keys = tuple(ColumnRef(key) for key in table.semantics.key if key != time.id) if is_one_row_per_date else ()
    if entity_keys and (kind == "cumulative" or not _is_snapshot_table(table)):
        latest = Aggregate("last", aggregate.operand, argument=ColumnRef(time.id))
        return replace(aggregate, operand=latest, per=entity_keys), note
    on_one_date = Aggregate("max" if kind == "cumulative" and not is_one_row_per_date else "sum", aggregate.operand)
    return replace(aggregate, function="last", operand=on_one_date, per=(ColumnRef(time.id),)), note


def _select_latest_period(query: Query, prober: Prober) -> Query:
    """Return `query` filtered to the latest period that most entities report, if it totals only stocks."""
    table, time_id = prober.table, prober.table.semantics.time_column
    aggregates = [
        aggregate for measure in query.measures for aggregate in nodes.iter_aggregates(nodes.strip_labels(measure))
    ]
    if not aggregates or any(_get_stock_kind(aggregate, table) != "semi_additive" for aggregate in aggregates):
        return query
    if time_id is None or time_id in nodes.get_column_ids(query) or not _is_snapshot_table(table):
        return query
    first, unit = aggregates[0], infer_column_type(table.column(time_id)).time_unit
    if unit is None or unit == "second" or not isinstance(first, Aggregate):
        return query
    rows = prober.fetch_rows((ColumnRef(time_id),), (Aggregate("count", first.operand),), query.where)
    counts = {periods.get_period_index(moment, unit): count for moment, count in rows if moment is not None and count}
    if len(counts) < 2:
        return query
    latest = max(index for index, count in counts.items() if count >= _FULL_PERIOD_COVERAGE * max(counts.values()))
    period = periods.make_absolute_period(periods.get_index_range(latest, latest, unit))
    return replace(query, where=(*query.where, nodes.InPeriod(ColumnRef(time_id), period)))


def _select_hierarchy_level(query: Query, prober: Prober) -> tuple[Query, list[str]]:
    """Return `query` on the first level that has something to compare, since parent rows sum the rows under them."""
    table = prober.table
    if not table.level or table.level in nodes.get_column_ids(query):
        return query, []
    categories = [dimension for dimension in query.dimensions if not infer_type(dimension, table).is_ordered]
    is_named = any(isinstance(test, InSet) and test.operand in categories for test in query.where)
    if is_named and nodes.strip_windows(query) == query:
        return query, []  # the user named the rows, and each is shown apart
    level = ColumnRef(table.level)
    label = next(iter((*categories, *query.dimensions)), level)
    label_counts = sorted(
        row for row in prober.fetch_rows((level,), (Aggregate("distinct", label),), query.where) if row[0] is not None
    )
    if len(label_counts) < 2:
        return query, []
    chosen = next((number for number, label_count in label_counts if label_count > 1), label_counts[0][0])
    note = "One level is drawn, because parent rows already include the rows under them"
    return replace(query, where=(*query.where, InSet(level, (chosen,)))), [note]


def _iter_row_aggregates(query: Query) -> list[Aggregate]:
    found = (node for measure in query.measures for node in nodes.walk_nodes(measure) if isinstance(node, Aggregate))
    return [aggregate for aggregate in found if aggregate.operand is not None and not aggregate.verbatim]


def _find_mixed_values(column: Column, query: Query, prober: Prober) -> list[str]:
    """Return the values of `column`, most frequent first, if some total of `query` combines several; else nothing."""
    reference = ColumnRef(column.id)
    adds_groups = any(
        isinstance(node, nodes.Window) and node.function in ("share", "cumulative") for node in nodes.walk_nodes(query)
    )
    is_across = adds_groups and not find_time_dimension(query.dimensions, prober.table)
    dimensions = () if is_across else query.dimensions
    if reference in dimensions:
        return []
    most_in_a_group = (
        Aggregate("max", Aggregate("distinct", reference), per=dimensions)
        if dimensions
        else Aggregate("distinct", reference)
    )
    if (prober.fetch_rows((), (most_in_a_group,), query.where)[0][0] or 0) < 2:
        return []
    return [
        str(value)
        for value, _ in prober.fetch_rows((reference,), (Aggregate("count"),), query.where)
        if value is not None
    ]


def _reject_mixed_units(query: Query, prober: Prober) -> None:
    table = prober.table
    for aggregate in _iter_row_aggregates(query):
        if aggregate.function in ("count", "distinct", "correlation") or aggregate.per:
            continue
        scoped = replace(query, where=(*query.where, *nodes.split_conjunction(aggregate.where)))
        for measure in _get_measure_columns(aggregate.operand, table):
            for unit_column in map(table.column, measure.semantics.additive_within):
                if values := _find_mixed_values(unit_column, scoped, prober):
                    name = describe_column(unit_column)
                    raise ClarificationRequired(
                        f"{capitalize_phrase(describe_column(measure))} is in different {pluralize(name)} "
                        f"({join_phrases(values[:5])}), which cannot be combined. Which should I show?",
                        (f"split by {name}", *(f"only {value}" for value in values[:3])),
                    )


def _reject_shares_of_a_loss(query: Query, prober: Prober) -> None:
    """Raise InvalidRequestError for shares of a total that is not above zero, whose signs would be reversed."""
    for share in (
        node for node in nodes.walk_nodes(query) if isinstance(node, nodes.Window) and node.function == "share"
    ):
        lows = (column.low for column in _get_measure_columns(share.operand, prober.table))
        if any(isinstance(low, int | float) and low < 0 for low in lows):
            rows = prober.fetch_rows(share.partition_by, (nodes.strip_windows(share.operand),), query.where)
            if any(row[-1] is not None and row[-1] < 0 for row in rows):
                name = capitalize_phrase(describe_expression(share.operand, prober.table))
                raise InvalidRequestError(f"{name} is not above zero overall, so it has no shares. Show the amounts.")


def _reject_aggregate_members(query: Query, prober: Prober) -> None:
    if not any(aggregate.function == "sum" and aggregate.where is None for aggregate in _iter_row_aggregates(query)):
        return
    for column in (column for column in prober.table.columns if column.wholes):
        is_chosen = any(isinstance(test, InSet) and test.operand == ColumnRef(column.id) for test in query.where)
        values = [] if is_chosen else _find_mixed_values(column, query, prober)
        if wholes := [value for value in column.wholes if value in values]:
            exclusion = [f"exclude {join_phrases(wholes)}"] if len(wholes) <= 4 else []
            choices = (*(f"only {value}" for value in wholes[:2]), *exclusion)
            raise ClarificationRequired(f"{column.overlap_warning} Which rows should I add?", choices)
