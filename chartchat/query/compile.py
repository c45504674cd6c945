"""Compiles a resolved query to one SELECT, in stages: aggregate, fill empty periods, windows, having, limits, order."""

from itertools import count

from chartchat.data.engine import quote_identifier
from chartchat.query import nodes
from chartchat.query.nodes import Query
from chartchat.query.sql.aggregation import add_aggregate_stages, add_row_stage
from chartchat.query.sql.limits import (
    add_filter_stage,
    add_limit_stage,
    apply_selections,
    make_ranking,
    ranks_result_rows,
)
from chartchat.query.sql.ordering import build_order_keys
from chartchat.query.sql.select import PeriodFill, Relation, Select, find_windows
from chartchat.query.sql.windows import add_window_stage


def compile_query(query: Query, relation: Relation, field_ids: tuple[str, ...], fill: PeriodFill | None) -> str:
    """Return the SQL of a resolved `query`, whose dimensions and measures are named `field_ids`."""
    aliases = count(1)

    def build_subquery(subquery: Query) -> str:
        return f"({_build_select(Select(subquery, relation, aliases, build_subquery))})"

    return _build_select(Select(query, relation, aliases, build_subquery, fill), field_ids)


def _build_select(select: Select, field_ids: tuple[str, ...] | None = None) -> str:
    """Return the SELECT. Without `field_ids` it is a subquery, with positional column names and no order."""
    selections = [limit for limit in select.query.limits if not ranks_result_rows(select, limit)]
    rankings = {limit: make_ranking(select, limit) for limit in selections}
    late_selections = apply_selections(select, rankings)
    query = select.query
    if any(map(nodes.is_aggregated, query.measures)):
        add_aggregate_stages(select)
        for window in find_windows(query):
            add_window_stage(select, window)
    else:
        add_row_stage(select)
    add_filter_stage(select, [select.renderer.render_predicate(test) for test in query.having], late_selections)
    for limit in query.limits:
        if limit not in selections:
            add_limit_stage(select, limit)
    positional = [f"_d{i}" for i in range(len(query.dimensions))] + [f"_m{i}" for i in range(len(query.measures))]
    names = positional if field_ids is None else map(quote_identifier, field_ids)
    values = map(select.renderer.render_expression, query.dimensions + query.measures)
    outputs = ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    order = build_order_keys(select) if field_ids else []
    definitions = ",\n".join(f"{name} AS ({sql})" for name, sql in select.stages.items())
    order_clause = f" ORDER BY {', '.join(order)}" if order else ""
    return f"WITH {definitions}\nSELECT {outputs} FROM {select.last_stage}{order_clause}"
