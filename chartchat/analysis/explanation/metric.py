"""A measure as a total, or as a ratio of two totals: the two forms whose difference can be split among segments."""

from copy import replace
from dataclasses import dataclass
from typing import Any

from chartchat.data.table import Table
from chartchat.errors import ClarificationRequired
from chartchat.query import nodes
from chartchat.query.labels import capitalize_phrase, describe_expression
from chartchat.query.nodes import Aggregate, Arithmetic, Constant, Expression, Predicate, Rate, ScalarFunction
from chartchat.query.value_types import infer_type

ZERO = Constant(0)


@dataclass(frozen=True)
class Metric:
    """`measure` equals `numerator`, or `scale * numerator / denominator`. Both parts are totals."""

    measure: Expression
    name: str
    unit: str | None
    numerator: Expression
    denominator: Expression | None = None
    scale: float = 1

    @property
    def is_ratio(self) -> bool:
        return self.denominator is not None

    @property
    def has_distinct_count(self) -> bool:
        """Whether a part counts distinct values, and so adds up only over groupings that do not share them."""
        parts = (node for part in (self.numerator, self.denominator) if part for node in nodes.walk_nodes(part))
        return any(isinstance(node, Aggregate) and node.function == "distinct" for node in parts)

    def restrict(self, *conditions: Predicate | None) -> Expression:
        """Return the measure over the rows that meet `conditions`. A total over no rows is 0."""
        if self.denominator is None:
            return restrict_total(self.numerator, *conditions)
        numerator, denominator = (restrict_total(part, *conditions) for part in (self.numerator, self.denominator))
        return Arithmetic(numerator, "percent" if self.scale == 100 else "/", denominator)


def build_metric(measure: Expression, table: Table) -> Metric:
    """Return `measure` without its windows, as a Metric. Raise ClarificationRequired if it has neither form."""
    measure = nodes.strip_windows(measure)
    name, unit = describe_expression(measure, table), infer_type(measure, table).unit
    plain = nodes.strip_labels(measure)
    if _is_total(plain):
        return Metric(measure, name, unit, plain)
    match plain:
        case Aggregate("mean", operand, where, per=()):
            return Metric(
                measure, name, unit, replace(plain, function="sum", verbatim=True), Aggregate("count", operand, where)
            )
        case Aggregate("mean", Aggregate() as inner, None, per=(entity,)) if (
            _is_total(inner) and inner.function != "distinct"
        ):
            return Metric(measure, name, unit, inner, Aggregate("distinct", entity, inner.where))
        case Rate(condition, entity, where):
            function: Any = "distinct" if entity else "count"
            is_known = None if entity else nodes.Or((condition, nodes.Not(condition)))
            numerator = Aggregate(function, entity, nodes.combine_predicates(where, condition))
            return Metric(
                measure,
                name,
                unit,
                numerator,
                Aggregate(function, entity, nodes.combine_predicates(where, is_known)),
                100,
            )
        case Arithmetic(left, "/" | "percent" as operator, right) if _is_total(left) and _is_total(right):
            return Metric(measure, name, unit, left, right, 100 if operator == "percent" else 1)
    columns = [table.column(column_id) for column_id in nodes.get_column_ids(plain)]
    names = [describe_expression(nodes.ColumnRef(c.id), table) for c in columns if c.semantics.additivity][:1]
    raise ClarificationRequired(
        f"{capitalize_phrase(name)} cannot be split into parts that add up. I can explain a total, a count, an average "
        "or a rate. Which should I use?",
        tuple(f"why did average {column_name} change" for column_name in names),
    )


def restrict_total(total: Expression, *conditions: Predicate | None) -> Expression:
    def add_conditions(node: Any) -> Any:
        if isinstance(node, Aggregate):
            return coalesce_zero(replace(node, where=nodes.combine_predicates(node.where, *conditions)))
        return nodes.map_children(node, add_conditions)

    restricted: Expression = add_conditions(total)
    return restricted


def coalesce_zero(expression: Expression) -> Expression:
    return ScalarFunction("coalesce", (expression, ZERO))


def get_row_value(total: Expression, table: Table) -> Expression | None:
    """Return what one row adds to `total`; None for a count, or where the total is not a plain sum of rows."""
    match total:
        case Aggregate("sum", operand, where, per=(), verbatim=verbatim) if operand is not None:
            additivities = {table.column(column_id).semantics.additivity for column_id in nodes.get_column_ids(operand)}
            if verbatim or additivities.isdisjoint({"semi_additive", "cumulative", "repeated"}):
                return nodes.Conditional(where, operand, None) if where else operand
        case Arithmetic(left, "+" | "-" as operator, right):
            first, second = get_row_value(left, table), get_row_value(right, table)
            if first and second:
                return Arithmetic(coalesce_zero(first), operator, coalesce_zero(second))
    return None


def is_census(table: Table) -> bool:
    """Return whether the rows are reported figures, one for each combination of a key, rather than events."""
    return bool(table.long_of) or (
        len(table.semantics.key) > 1 and not (table.semantics.entity or "").endswith(" line")
    )


def _is_total(expression: Expression) -> bool:
    match expression:
        case Aggregate(function, per=per):
            return function in ("sum", "count", "distinct") and not per
        case Arithmetic(left, "+" | "-", right):
            return _is_total(left) and _is_total(right)
        case Arithmetic(total, "*" | "/", Constant()) | Arithmetic(Constant(), "*", total):
            return _is_total(total)
    return False
