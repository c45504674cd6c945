"""Kernel density estimates and linear regression in SQL."""

import math
from dataclasses import replace

from sqlglot import exp

from chartchat.chart.pushdown import expressions
from chartchat.chart.pushdown.aggregates import COUNT, compile_aggregate, group_relation, join_group_aggregates
from chartchat.chart.pushdown.predicates import unescape_field
from chartchat.chart.pushdown.relation import MAX_ORDERED_ROWS, Relation
from chartchat.chart.pushdown.terms import (
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_conjunction,
    build_is_null,
    build_not,
    coerce_to_nullable_number,
    coerce_to_number,
)
from chartchat.chart.spec import Spec

_SLICES_PER_BANDWIDTH = 40  # binning changes the estimate by less than 1e-4
_KERNEL_CUTOFF = 12  # bandwidths, past which a value adds nothing
# Scott's rule, as Vega applies it.
_SPREAD = "min(datum.__sd, (datum.__q3 - datum.__q1) / 1.34) || datum.__sd || abs(datum.__q1) || 1"


def push_density(relation: Relation, step: Spec) -> Relation:
    """Vega's kernel density estimate, at evenly spaced points."""
    if step.get("cumulative") or (step.get("resolve") == "independent" and "steps" not in step):
        raise UnsupportedError
    value, group_fields = relation.get_term(step["density"]), _get_group_fields(step)
    if not value.is_number or (step.get("resolve") == "independent" and "extent" not in step):
        raise UnsupportedError
    low, high = step.get("extent") or relation.query_extent(value.sql)
    if low is None:
        raise UnsupportedError
    steps = int(step.get("steps") or step.get("maxsteps") or 200)
    pooled = _bin_values(relation, value, group_fields, step.get("bandwidth"))
    grid, index = pooled.repeat_rows(steps + 1)
    grid_point = build_binary(
        exp.Add, float(low), build_binary(exp.Mul, build_binary(exp.Div, index, float(steps)), float(high - low))
    )
    grid = grid.with_fields({"__at": Term(grid_point, "number", "never", (index,))})
    grid = _add_calculated_fields(grid, __z="abs(datum.__at - datum.__value) / datum.__width")
    height = f"datum.__z < {_KERNEL_CUTOFF} ? exp(-0.5 * datum.__z * datum.__z) * datum.__weight / datum.__width : 0"
    grid = _add_calculated_fields(grid, __height=height)
    sums = {name: compile_aggregate("sum", grid[name]) for name in ("__height", "__weight")}
    curve = group_relation(grid, {name: grid[name] for name in (*group_fields, "__at")}, sums)
    scale = "" if step.get("counts") else " / datum.__weight"
    estimate = expressions.compile_value(f"datum.__height / {math.sqrt(2 * math.pi)}{scale}", curve.__getitem__)
    x_name, y_name = step.get("as", ["value", "density"])
    return replace(
        curve, fields={**{name: curve[name] for name in group_fields}, x_name: curve["__at"], y_name: estimate}
    )


def _bin_values(relation: Relation, value: Term, group_fields: list[str], bandwidth: float | None) -> Relation:
    """Return one weighted row for each distinct value of each group, or for each narrow bin of a large table."""
    keys = [relation[name] for name in group_fields]
    relation = relation.with_fields({"__value": coerce_to_number(value)})
    if bandwidth:
        relation = _add_calculated_fields(relation, __width=repr(float(bandwidth)))
    else:
        statistics = {
            f"__{name}": compile_aggregate(op, value) for name, op in (("sd", "stdev"), ("q1", "q1"), ("q3", "q3"))
        }
        relation = _add_calculated_fields(
            join_group_aggregates(relation, keys, statistics | {"__n": COUNT}), __spread=_SPREAD
        )
        width = build_binary(
            exp.Mul, relation["__spread"].sql, build_call("power", relation["__n"].sql, build_binary(exp.Sub, 0, 0.2))
        )
        relation = relation.with_fields({"__width": Term(build_binary(exp.Mul, 1.06, width), "number", "never")})
    exact = relation.size <= MAX_ORDERED_ROWS // 10
    relation = _add_calculated_fields(
        relation,
        __slice="datum.__value" if exact else f"floor(datum.__value / datum.__width * {_SLICES_PER_BANDWIDTH})",
    )
    measures = {
        "__value": compile_aggregate("mean", relation["__value"]),
        "__width": compile_aggregate("min", relation["__width"]),
    }
    return group_relation(
        relation, {name: relation[name] for name in (*group_fields, "__slice")}, measures | {"__weight": COUNT}
    )


def push_regression(relation: Relation, step: Spec) -> Relation:
    """Return the two endpoints of each group's least-squares line."""
    if step.get("method", "linear") != "linear" or step.get("params"):
        raise UnsupportedError
    x, y = (Term(coerce_to_nullable_number(relation.get_term(step[key])), "number") for key in ("on", "regression"))
    paired = build_conjunction([build_not(build_is_null(x.sql)), build_not(build_is_null(y.sql))])
    measures = {
        "__slope": Term(build_call("regr_slope", y.sql, x.sql), "number"),
        "__x": compile_aggregate("mean", Term(build_case([(paired, x.sql)]), "number")),
        "__y": compile_aggregate("mean", Term(build_case([(paired, y.sql)]), "number")),
        "__low": compile_aggregate("min", x),
        "__high": compile_aggregate("max", x),
        "__n": COUNT,
    }
    group_fields = _get_group_fields(step)
    fits = group_relation(relation, {name: relation[name] for name in group_fields}, measures)
    endpoints, index = fits.add_filter(build_binary(exp.GT, fits["__n"].sql, 2)).repeat_rows(2)
    low, high = step.get("extent") or ("datum.__low", "datum.__high")
    endpoints = _add_calculated_fields(
        endpoints.with_fields({"__end": Term(index, "integer", "never")}), __at=f"datum.__end ? {high} : {low}"
    )
    # With one x there is no slope, which DuckDB gives as NaN and Vega as 0.
    fitted = "datum.__y + (datum.__low < datum.__high ? datum.__slope : 0) * (datum.__at - datum.__x)"
    x_name, y_name = step.get("as", [unescape_field(step["on"]), unescape_field(step["regression"])])
    line = {x_name: endpoints["__at"], y_name: expressions.compile_value(fitted, endpoints.__getitem__)}
    return replace(
        endpoints,
        fields={**{name: endpoints[name] for name in group_fields}, **line},
        keys=frozenset([*group_fields, x_name]),
    )


def _get_group_fields(step: Spec) -> list[str]:
    return [unescape_field(field) for field in step.get("groupby", [])]


def _add_calculated_fields(relation: Relation, **formulas: str) -> Relation:
    return relation.with_fields(
        {name: expressions.compile_value(text, relation.__getitem__) for name, text in formulas.items()}
    )
