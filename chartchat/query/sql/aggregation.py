"""The stages that read the source rows: filters, grouping at each level, and rows for empty periods."""

from copy import replace
from typing import Any

from chartchat.data.table import Table
from chartchat.query import nodes, periods
from chartchat.query.nodes import Aggregate, Expression, Node, PartitionAggregate, Query, Rate
from chartchat.query.sql.expressions import (
    SqlRenderer,
    build_aggregate_sql,
    build_period_index_sql,
    build_period_start_sql,
)
from chartchat.query.sql.select import (
    IsSelected,
    Level,
    PeriodFill,
    Select,
    build_key_test,
    find_windows,
    get_column_key,
    get_window_level,
)
from chartchat.query.value_types import find_time_dimension, get_time_operand, infer_type, is_total


def add_row_stage(select: Select) -> None:
    query = select.query
    keys = [order.key for order in query.order_by] + [limit.by for limit in query.limits]
    keys += [key for limit in query.limits for key in limit.partition_by]
    values = dict.fromkeys((*query.dimensions, *query.measures, *filter(None, keys)))
    select.columns = {value: f"_v{index}" for index, value in enumerate(values)}
    select.add_stage("rows", _build_scan(select, query, {name: value for value, name in select.columns.items()}, False))


def add_aggregate_stages(select: Select) -> None:
    """Add a stage for each level, and one that puts their aggregates side by side for each group."""
    dimensions = select.query.dimensions
    levels = _collect_levels(select)
    names = {level: select.add_stage("groups", _build_level(select, level, items)) for level, items in levels.items()}
    select.columns = {dimension: f"_d{index}" for index, dimension in enumerate(dimensions)}
    main_level = next(iter(levels))
    if len(levels) == 1 and select.fill is None:
        select.columns |= {aggregate: f"_a{index}" for index, aggregate in enumerate(levels[main_level])}
        return
    keys = _add_key_stage(select, names[main_level], [name for level, name in names.items() if level.offset])
    outputs, joins = [f"{keys}._d{index}" for index in range(len(dimensions))], ""
    for level, name in names.items():
        if name != keys:
            pairs = ((dimensions.index(dimension), index) for index, dimension in enumerate(level.dimensions))
            tests = [f"{keys}._d{outer} IS NOT DISTINCT FROM {name}._d{inner}" for outer, inner in pairs]
            joins += f" LEFT JOIN {name} ON {' AND '.join(tests) or 'TRUE'}"
        for index, aggregate in enumerate(levels[level]):
            column = f"_a{len(outputs)}"
            outputs.append(f"{_fill_zero(select, aggregate, f'{name}._a{index}', level, name, keys)} AS {column}")
            select.columns[get_column_key(aggregate, replace(level, nested=None), dimensions)] = column
    select.add_stage("values", f"SELECT {', '.join(outputs)} FROM {keys}{joins}")


def _build_scan(select: Select, query: Query, outputs: dict[str, Expression], is_grouped: bool) -> str:
    """Return the SELECT of `outputs` from the rows that pass `query.where`, joined to the subqueries they need."""
    joins: dict[Node, tuple[str, str]] = {}

    def find_joined_column(node: Node) -> str | None:
        if isinstance(node, PartitionAggregate | IsSelected) and node not in joins:
            subquery = node.source if isinstance(node, IsSelected) else _make_partition_query(node, query)
            alias = f"_join{next(select.aliases)}"
            # A blank is a group on the chart, but it is not one entity: blank customers share no first order.
            groups = (*select.query.dimensions, *(subquery.dimensions[1:] if isinstance(node, IsSelected) else ()))
            tests = [
                build_key_test(key, renderer.render_expression(key), f"{alias}._d{index}", key in groups, select.table)
                for index, key in enumerate(subquery.dimensions)
            ]
            clause = f" LEFT JOIN {select.build_subquery(subquery)} AS {alias} ON {' AND '.join(tests) or 'TRUE'}"
            joins[node] = f"({alias}._d0 IS NOT NULL)" if isinstance(node, IsSelected) else f"{alias}._m0", clause
        return joins[node][0] if node in joins else None

    renderer = SqlRenderer(select.table, find_joined_column, select.relation.absent_is_zero)
    selected = ", ".join(f"{renderer.render_expression(value)} AS {name}" for name, value in outputs.items())
    tests = [renderer.render_filter(test) for test in query.where]
    sql = f"SELECT {selected} FROM {select.relation.sql}{''.join(clause for _, clause in joins.values())}"
    sql += f" WHERE {' AND '.join(tests)}" if tests else ""
    positions = ", ".join(str(i + 1) for i in range(len(query.dimensions)))
    return f"{sql} GROUP BY {positions}" if is_grouped and positions else sql


def _make_partition_query(partition: PartitionAggregate, query: Query) -> Query:
    """Return the query of `partition`. Inside a filter, it cannot depend on other filters of its own kind."""
    filters = query.where if partition.filtered else ()
    if any(partition in nodes.walk_nodes(test) for test in filters):
        filters = tuple(test for test in filters if not _needs_filtered_join(test))
    return Query(query.source, partition.partition_by, (partition.operand,), filters)


def _needs_filtered_join(predicate: Node) -> bool:
    return any(
        isinstance(node, IsSelected) or (isinstance(node, PartitionAggregate) and node.filtered)
        for node in nodes.walk_nodes(predicate)
    )


def _collect_levels(select: Select) -> dict[Level, list[Aggregate | Rate]]:
    """Return the aggregates to compute at each level. The first level has a row for every group."""
    dimensions = select.query.dimensions
    requests: list[tuple[Level, Node]] = [(Level(dimensions), select.query)]
    requests += [(level, w.operand) for w in find_windows(select.query) if (level := get_window_level(select, w))]
    levels: dict[Level, list[Aggregate | Rate]] = {Level(dimensions): []}
    for level, node in requests:
        for aggregate in nodes.iter_aggregates(node):
            nested = aggregate if isinstance(aggregate, Aggregate) and aggregate.per else None
            aggregates = levels.setdefault(replace(level, nested=nested), [])
            if aggregate not in aggregates:
                aggregates.append(aggregate)
    if not levels[Level(dimensions)] and len(levels) == 2:
        del levels[Level(dimensions)]
    return levels


def _build_level(select: Select, level: Level, aggregates: list[Aggregate | Rate]) -> str:
    query = Query(select.query.source, level.dimensions, tuple(aggregates), select.query.where)
    if level.offset is not None:
        query = _shift_dates(query, level.offset, select.table)
    if level.nested is not None:
        return _build_nested_aggregate(select, query)
    outputs: dict[str, Expression] = {f"_d{index}": value for index, value in enumerate(query.dimensions)}
    outputs |= {f"_a{index}": value for index, value in enumerate(query.measures)}
    return _build_scan(select, query, outputs | {"_row_count": Aggregate("count")}, True)


def _shift_dates(query: Query, offset: nodes.Offset, table: Table) -> Query:
    """Return `query` over rows whose date is moved forward by `offset`. Weekdays and durations keep the true date."""
    time_dimension = find_time_dimension(query.dimensions, table)
    filtered_dates = (node.operand for node in nodes.walk_nodes(query) if isinstance(node, nodes.InPeriod))
    date = get_time_operand(time_dimension) if time_dimension else next(filtered_dates)
    shifted = nodes.DateShift(date, offset)

    def shift_node(node: Any) -> Any:
        if node == date:
            return shifted
        if isinstance(node, Aggregate):  # its inner groups and order use the true date: 30 and 31 March stay apart
            inner = shift_node(node.operand) if node.per and node.operand else node.operand
            return replace(node, operand=inner, where=node.where and shift_node(node.where))
        is_short_cycle = isinstance(node, nodes.TimePart) and node.part in ("weekday", "hour_of_day", "minute_of_day")
        is_column_test = isinstance(node, nodes.Comparison) and not isinstance(node.right, nodes.Constant)
        keeps_true_date = isinstance(node, nodes.DateDifference | PartitionAggregate | IsSelected)
        return node if is_short_cycle or is_column_test or keeps_true_date else nodes.map_children(node, shift_node)

    result: Query = nodes.map_children(query, shift_node)
    unit = time_dimension and infer_type(time_dimension, table).time_unit
    if unit and offset.unit in periods.MONTHS_PER_UNIT and periods.SECONDS_PER_UNIT[unit] <= 86_400:
        # 29 February has no counterpart a year later, and must not be added to the 28th.
        days = nodes.TimePart(shifted, "day_of_month"), nodes.TimePart(date, "day_of_month")
        result = replace(result, where=(*result.where, nodes.Comparison(days[0], "=", days[1])))
    return result


def _build_nested_aggregate(select: Select, query: Query) -> str:
    (aggregate,) = query.measures
    assert isinstance(aggregate, Aggregate)
    extra_keys = tuple(key for key in aggregate.per if key not in query.dimensions)
    conditions = nodes.split_conjunction(aggregate.where)
    is_ordered = aggregate.function in ("first", "last", "compound_growth")
    measures = (aggregate.operand or Aggregate("count"), *filter(None, [aggregate.argument]))
    where = (*(test for test in conditions if not nodes.is_aggregated(test)), *map(_is_present, aggregate.per))
    inner = Query(query.source, query.dimensions + extra_keys, measures, query.where + where)
    argument = "_m1"
    if is_ordered and aggregate.argument is None:
        argument = f"_d{inner.dimensions.index(aggregate.per[0])}"
        if unit := infer_type(aggregate.per[0], select.table).time_unit:
            argument = build_period_index_sql(argument, unit)
    operand = "_m0"
    if group_tests := nodes.combine_predicates(*filter(nodes.is_aggregated, conditions)):
        inner = replace(inner, measures=(nodes.Conditional(group_tests, measures[0], None), *measures[1:]))
    keys = [f"_d{index}" for index in range(len(query.dimensions))]
    outputs = [*keys, f"{build_aggregate_sql(aggregate, operand, argument)} AS _a0", "count(*) AS _row_count"]
    group_by = f" GROUP BY {', '.join(keys)}" if keys else ""
    subquery = select.build_subquery(inner) if group_tests else _add_inactive_periods(select, inner, aggregate)
    return f"SELECT {', '.join(outputs)} FROM {subquery} AS _per{next(select.aliases)}{group_by}"


def _add_inactive_periods(select: Select, inner: Query, aggregate: Aggregate) -> str:
    """Return the subquery of the totals `inner`, with a zero where a group has no rows in a period and others have.

    A period with no rows at all, such as a day on which a shop is closed, is not counted.
    """
    totals, date_ids = select.build_subquery(inner), set(nodes.get_column_ids(aggregate.per[0]))
    is_periodic = (
        len(aggregate.per) == 1 and isinstance(aggregate.per[0], nodes.TimeBucket) and len(inner.measures) == 1
    )
    is_statistic = aggregate.function in ("mean", "median", "min", "quantile", "stddev", "variance")
    has_totals = isinstance(aggregate.operand, Aggregate) and is_total(aggregate.operand)
    if not (is_periodic and is_statistic and has_totals and select.relation.absent_is_zero):
        return totals
    times = [dimension for dimension in inner.dimensions if set(nodes.get_column_ids(dimension)) == date_ids]
    date_filters = tuple(test for test in inner.where if set(nodes.get_column_ids(test)) == date_ids)
    if len(times) == len(inner.dimensions) and date_filters == inner.where:
        return totals
    name, calendar, series = (f"_{purpose}{next(select.aliases)}" for purpose in ("totals", "calendar", "series"))
    source = (
        f"{select.build_subquery(Query(inner.source, tuple(times), (Aggregate('count'),), date_filters))} AS {calendar}"
    )
    if others := ", ".join(f"_d{index}" for index, dimension in enumerate(inner.dimensions) if dimension not in times):
        source += f" CROSS JOIN (SELECT DISTINCT {others} FROM {name}) AS {series}"
    keys = [
        f"{calendar}._d{times.index(dimension)}" if dimension in times else f"{series}._d{index}"
        for index, dimension in enumerate(inner.dimensions)
    ]
    outputs = ", ".join(f"{key} AS _d{index}" for index, key in enumerate(keys))
    tests = " AND ".join(f"{key} IS NOT DISTINCT FROM {name}._d{index}" for index, key in enumerate(keys))
    value = f"CASE WHEN {name}._d{inner.dimensions.index(aggregate.per[0])} IS NULL THEN 0 ELSE {name}._m0 END"
    return f"(WITH {name} AS {totals} SELECT {outputs}, {value} AS _m0 FROM {source} LEFT JOIN {name} ON {tests})"


def _is_present(expression: Expression) -> nodes.Predicate:
    return nodes.Not(nodes.IsNull(expression))


def _add_key_stage(select: Select, groups: str, shifted_levels: list[str]) -> str:
    """Return the stage that lists every group: those with rows, empty periods, and groups that have vanished."""
    dimensions = select.query.dimensions
    keys = [f"_d{index}" for index in range(len(dimensions))]
    selects = [f"SELECT {', '.join(keys)} FROM {groups}"]
    if select.fill is not None:
        selects.append(_build_fill(select, select.fill, groups, keys))
    elif dimensions and select.relation.absent_is_zero and not find_time_dimension(dimensions, select.table):
        selects += [f"SELECT {', '.join(keys)} FROM {name}" for name in shifted_levels]
    return select.add_stage("keys", " UNION ".join(selects)) if len(selects) > 1 else groups


def _build_fill(select: Select, fill: PeriodFill, groups: str, keys: list[str]) -> str:
    time_key, unit = select.columns[fill.dimension], infer_type(fill.dimension, select.table).time_unit
    assert unit is not None
    period, indexes = build_period_start_sql("_periods._index", unit), fill.indexes
    series = f"generate_series({indexes.start}, {indexes.stop - 1}, {indexes.step}) AS _periods(_index)"
    if other_keys := ", ".join(key for key in keys if key != time_key):
        series += f" CROSS JOIN (SELECT DISTINCT {other_keys} FROM {groups}) AS _series"
    bounds = f"(SELECT min({time_key}) AS _first, max({time_key}) AS _last FROM {groups}) AS _bounds"
    outputs = ", ".join(f"{period} AS {key}" if key == time_key else key for key in keys)
    return f"SELECT {outputs} FROM {series} CROSS JOIN {bounds} WHERE {period} BETWEEN _first AND _last"


def _fill_zero(select: Select, aggregate: Aggregate | Rate, value: str, level: Level, name: str, keys: str) -> str:
    """Return `value`, or 0 for a total over no rows. A period before the data begins stays NULL."""
    if name == keys or not (select.relation.absent_is_zero and is_total(aggregate)):
        return value
    is_empty = f"{name}._row_count IS NULL"
    if level.offset and (time_dimension := find_time_dimension(level.dimensions, select.table)):
        time_key = select.columns[time_dimension]
        is_empty += f" AND {keys}.{time_key} >= (SELECT min({time_key}) FROM {name})"
    elif level.offset:
        is_empty += f" AND (SELECT count(*) FROM {name}) > 0"
    return f"CASE WHEN {is_empty} THEN 0 ELSE {value} END"
