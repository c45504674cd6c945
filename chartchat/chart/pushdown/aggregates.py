"""Vega's aggregate, joinaggregate and window transforms in SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from chartchat.chart.pushdown.predicates import unescape_field
from chartchat.chart.pushdown.relation import Relation, build_row_number
from chartchat.chart.pushdown.terms import (
    SQL,
    Term,
    UnsupportedError,
    build_alias,
    build_binary,
    build_call,
    build_case,
    build_column,
    build_conjunction,
    build_literal,
    coerce_to_nullable_number,
)
from chartchat.chart.spec import Spec

COUNT = Term(build_call("count", exp.Star()), "integer", "never")
_QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
_DISPERSION_FUNCTIONS = {"stdev": "stddev_samp", "variance": "var_samp", "stdevp": "stddev_pop", "variancep": "var_pop"}
_RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")
_WINDOW_AGGREGATES = ("count", "valid", "sum", "mean", "average", "min", "max")


def push_aggregate(relation: Relation, step: Spec) -> Relation:
    keys = _get_group_keys(relation, step)
    return group_relation(
        relation, keys, {_get_output_name(entry): _compile_entry(relation, entry) for entry in step["aggregate"]}
    )


def group_relation(relation: Relation, keys: Mapping[str, Term], measures: Mapping[str, Term]) -> Relation:
    """Return one row for each group of `keys`, in order of first occurrence, as Vega does."""
    grouping = _get_grouping_expressions(keys.values())
    if relation.position:
        position: SQL | None = build_call("min", relation.position)
    else:
        position = (
            build_row_number(*varying)
            if (varying := [key for key in grouping if key.find(exp.Column)])
            else build_literal(1)
        )
    result = relation.add_step({**keys, **measures}, position, grouping)
    return replace(result, keys=frozenset(keys))


def push_join_aggregate(relation: Relation, step: Spec) -> Relation:
    entries = step["joinaggregate"]
    if relation.keys is not None and all(entry["op"] in _WINDOW_AGGREGATES for entry in entries):
        return push_window(relation, {"window": entries, "groupby": step.get("groupby", []), "frame": [None, None]})
    measures = {_get_output_name(entry): _compile_entry(relation, entry) for entry in entries}
    return join_group_aggregates(relation, _get_group_keys(relation, step).values(), measures)


def join_group_aggregates(relation: Relation, keys: Iterable[Term], measures: Mapping[str, Term]) -> Relation:
    """Return each row with the `measures` of its group. A join scans twice, but a window would buffer every row."""
    grouping = _get_grouping_expressions(keys)
    key_names = [relation.get_join_alias(f"key{index}") for index in range(len(grouping))]
    value_names = {name: relation.get_join_alias(f"value{index}") for index, name in enumerate(measures)}
    columns = [
        *map(build_alias, grouping, key_names, strict=False),
        *(build_alias(measures[name].sql, value_names[name]) for name in measures),
    ]
    tests = [
        build_binary(exp.NullSafeEQ, key, build_column(name)) for key, name in zip(grouping, key_names, strict=True)
    ]
    totals = relation.build_select(columns, grouping)
    # This holds for every group. It tells the planner that they are fewer than the rows, or it would hash the rows.
    totals.set("having", exp.Having(this=build_binary(exp.GT, COUNT.sql, 0)))
    joined = relation.add_join(totals, build_conjunction(tests) if tests else None)
    joined = joined.with_fields(
        {name: replace(measures[name], sql=build_column(value_names[name])) for name in measures}
    )
    return joined.add_step(joined.fields, joined.position)


def push_window(relation: Relation, step: Spec) -> Relation:
    added = {_get_output_name(entry): _compile_window_entry(relation, step, entry) for entry in step["window"]}
    widened = relation.with_fields(added)
    return widened.add_step(widened.fields, widened.position)


def compile_aggregate(op: str, term: Term) -> Term:
    """Return the aggregate `op` of `term`. As in Vega, nulls are skipped and an all-null group is undefined."""
    if op in ("min", "max") and term.type != "boolean":
        return replace(term, sql=build_call(op, term.sql), null_kind="undefined", grouping=())
    valid_count = build_call(
        "count", build_call("nullif", term.sql, build_literal("")) if term.type == "text" else term.sql
    )
    row_count = COUNT.sql
    if op in ("valid", "missing"):
        return Term(valid_count if op == "valid" else build_binary(exp.Sub, row_count, valid_count), "integer", "never")
    if op == "distinct":
        values = build_call("count", exp.Distinct(expressions=[term.sql]))
        if term.null_kind != "never":  # to Vega, missing is one more value
            values = build_binary(
                exp.Add,
                values,
                build_case(
                    [(build_binary(exp.LT, build_call("count", term.sql), row_count), build_literal(1))],
                    build_literal(0),
                ),
            )
        return Term(values, "integer", "never")
    number = coerce_to_nullable_number(term)
    if op == "sum":
        is_integer = term.type != "number"
        return Term(
            build_call("sum" if is_integer else "fsum", number), "integer" if is_integer else "number", "undefined"
        )
    return Term(_compile_statistic(op, number, valid_count), "number", "undefined")


def _compile_statistic(op: str, number: SQL, valid_count: SQL) -> SQL:
    if op in ("mean", "average"):
        return build_call("favg", number)
    if op in _QUANTILES:
        return build_call("quantile_cont", number, build_literal(_QUANTILES[op]))
    if op == "stderr":
        return build_binary(exp.Div, build_call("stddev_samp", number), build_call("sqrt", valid_count))
    if op not in _DISPERSION_FUNCTIONS:
        raise UnsupportedError
    return build_case([(build_binary(exp.GT, valid_count, 1), build_call(_DISPERSION_FUNCTIONS[op], number))])


def _compile_entry(relation: Relation, entry: Spec) -> Term:
    if entry["op"] == "count":
        return COUNT
    return compile_aggregate(entry["op"], relation.get_term(entry.get("field", "")))


def _get_output_name(entry: Spec) -> str:
    if "as" not in entry:
        raise UnsupportedError
    return str(entry["as"])


def _get_group_keys(relation: Relation, step: Spec) -> dict[str, Term]:
    return {unescape_field(field): relation.get_term(field) for field in step.get("groupby", [])}


def _get_grouping_expressions(keys: Iterable[Term]) -> list[SQL]:
    return list(dict.fromkeys(sql for key in keys for sql in key.grouping or (key.sql,)))


def _compile_window_entry(relation: Relation, step: Spec, entry: Spec) -> Term:
    op, sort = entry["op"], step.get("sort", [])
    keys = _get_group_keys(relation, step)
    partition = [key.sql for key in keys.values() if key.sql.find(exp.Column)]
    peers = [_build_sort_key(relation.get_term(by["field"]).sql, by.get("order") == "descending") for by in sort]
    # Vega breaks ties by the order of the rows. A large table has none, so any fixed order will do.
    tie_breakers = [relation.position] if relation.position else [term.sql for term in relation.fields.values()]
    total_order = [*peers, *(_build_sort_key(sql, False) for sql in tie_breakers if sql.find(exp.Column))]

    def build_window(function: SQL, order: list[SQL], frame: exp.WindowSpec | None = None) -> SQL:
        ordered = exp.Order(expressions=order) if order else None
        return exp.Window(this=function, partition_by=partition, order=ordered, spec=frame)

    if op == "row_number" or op in _RANKS:
        order = peers if peers and op != "row_number" else total_order
        return Term(build_window(build_call(op), order), "number" if op in _RANKS[2:] else "integer", "never")
    if op in ("lag", "lead"):
        term = relation.get_term(entry["field"])
        return Term(
            build_window(build_call(op, term.sql, build_literal(int(entry.get("param") or 1))), total_order), term.type
        )
    if op not in _WINDOW_AGGREGATES:
        raise UnsupportedError
    before, after = step.get("frame", [None, 0])
    ordering = {*keys, *(unescape_field(by["field"]) for by in sort)}
    no_ties = not peers or step.get("ignorePeers") or (relation.keys is not None and relation.keys <= ordering)
    frame: exp.WindowSpec | None = None
    if before is None and after is None:
        order = []
    elif no_ties:
        order, frame = total_order, _build_window_frame("ROWS", before, after)
    elif not (before or after):
        order, frame = peers, _build_window_frame("RANGE", before, after)
    else:
        raise UnsupportedError
    term = _compile_entry(relation, entry)
    return replace(term, sql=build_window(term.sql, order, frame))


def _build_sort_key(sql: SQL, descending: bool) -> SQL:
    """Return an ORDER BY key that sorts nulls lowest, as Vega does."""
    return exp.Ordered(this=sql, desc=descending or None, nulls_first=not descending)


def _build_window_frame(kind: str, before: int | None, after: int | None) -> exp.WindowSpec:
    bounds: dict[str, SQL | str] = {}
    for end, count, side in (("start", before, "PRECEDING"), ("end", after, "FOLLOWING")):
        offset = "UNBOUNDED" if count is None else build_literal(abs(count))
        bounds |= {end: "CURRENT ROW"} if count == 0 else {end: offset, f"{end}_side": side}
    return exp.WindowSpec(kind=kind, **bounds)
