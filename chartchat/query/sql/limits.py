"""The stages that keep some groups: `having`, and the top or bottom values with their ties."""

from copy import replace
from typing import Any

from chartchat.query import nodes
from chartchat.query.nodes import Aggregate, Expression, Limit, Query, Window
from chartchat.query.sql.select import (
    CROSS_GROUP_WINDOWS,
    IsSelected,
    Select,
    build_key_test,
    build_partition,
    find_windows,
)
from chartchat.query.value_types import (
    find_time_dimension,
)


def ranks_result_rows(select: Select, limit: Limit) -> bool:
    is_finest = limit.dimension is None or {limit.dimension, *limit.partition_by} >= set(select.query.dimensions)
    is_grouped = any(map(nodes.is_aggregated, select.query.measures))
    return is_finest and (is_grouped or limit.dimension is None) and limit.other_label is None


def make_ranking(select: Select, limit: Limit) -> Query:
    """Return the query of the values that `limit` keeps, ranked on their totals across the other dimensions."""
    assert limit.dimension is not None
    query, keys = select.query, (limit.dimension, *limit.partition_by)
    drops_time = find_time_dimension(tuple(d for d in query.dimensions if d not in keys), select.table) is not None

    def unwrap_window(node: Any) -> Any:
        return node.operand if isinstance(node, Window) and (drops_time or node.offset is None) else node

    measure = nodes.transform_nodes(limit.by or query.measures[0], unwrap_window)
    if not nodes.is_aggregated(measure):
        measure = Aggregate("median", measure)
    having = query.having if set(keys) == set(query.dimensions) else ()
    return Query(query.source, keys, (measure,), query.where, having, (), (replace(limit, by=None, other_label=None),))


def apply_selections(select: Select, rankings: dict[Limit, Query]) -> list[Query]:
    """Filter or relabel the source rows. Return the rankings that must wait until shares and ranks are known."""
    compares_groups = any(window.function in CROSS_GROUP_WINDOWS for window in find_windows(select.query))
    postponed = []
    for limit, ranking in rankings.items():
        is_selected: Any = IsSelected(ranking)
        dimension = ranking.dimensions[0]
        if limit.other_label is not None:
            _replace_dimension(
                select, dimension, nodes.Conditional(is_selected, dimension, nodes.Constant(limit.other_label))
            )
        elif compares_groups:
            postponed.append(ranking)
        else:
            select.query = replace(select.query, where=(*select.query.where, is_selected))
    return postponed


def _replace_dimension(select: Select, old: Expression, new: Expression) -> None:
    def rebind_keys(node: Any) -> Any:
        if isinstance(node, Window):
            return replace(node, partition_by=tuple(new if key == old else key for key in node.partition_by))
        return replace(node, key=new) if isinstance(node, nodes.Order) and node.key == old else node

    dimensions = tuple(new if dimension == old else dimension for dimension in select.query.dimensions)
    select.query = replace(nodes.transform_nodes(select.query, rebind_keys), dimensions=dimensions)


def add_filter_stage(select: Select, tests: list[str], rankings: list[Query]) -> None:
    source = select.last_stage if select.stages else ""
    for ranking in rankings:
        alias = f"_join{next(select.aliases)}"
        keys = [
            build_key_test(key, f"{source}.{select.columns[key]}", f"{alias}._d{index}", True, select.table)
            for index, key in enumerate(ranking.dimensions)
        ]
        tests.append(f"EXISTS (SELECT 1 FROM {select.build_subquery(ranking)} AS {alias} WHERE {' AND '.join(keys)})")
    if tests:
        select.add_stage("kept", f"SELECT * FROM {source} WHERE {' AND '.join(tests)}")


def add_limit_stage(select: Select, limit: Limit) -> None:
    query, render = select.query, select.renderer.render_expression
    value = render(limit.by or query.measures[0])
    ranked = [limit.dimension] if limit.dimension else [d for d in query.dimensions if d not in limit.partition_by]
    is_grouped = any(map(nodes.is_aggregated, query.measures))
    required = [value, *map(render, ranked if is_grouped and len(ranked) == 1 else ())]
    partition = build_partition([render(key) for key in limit.partition_by])
    tiebreak = "" if limit.keep_ties else "".join(f", {render(key)} NULLS LAST" for key in query.dimensions)
    outputs, tests = [], []
    for size, direction in ((limit.top, " DESC"), (limit.bottom, "")):
        if size:
            rank, over = f"_rank{next(select.aliases)}", f"OVER ({partition}ORDER BY {value}{direction}{tiebreak})"
            outputs.append(f"{'rank' if limit.keep_ties else 'row_number'}() {over} AS {rank}")
            tests.append(f"{rank} <= {limit.skip + size}")
            if limit.skip:  # a tie spans the positions from its rank to the count of rows that are at least as high
                outputs.append(f"count(*) {over} AS {rank}_last")
                tests[-1] += f" AND {rank}_last > {limit.skip}"
    present = " AND ".join(f"{column} IS NOT NULL" for column in required)
    select.add_stage("ranked", f"SELECT *, {', '.join(outputs)} FROM {select.last_stage} WHERE {present}")
    select.add_stage("kept", f"SELECT * FROM {select.last_stage} WHERE {' OR '.join(tests)}")
