"""Build and rewrite aggregates. The grammar and completion share these functions."""

from copy import replace

from chartchat.parser.phrases import Statistic
from chartchat.parser.schema import Schema
from chartchat.query.defaults import get_default_measure
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    Constant,
    Expression,
    Labeled,
    Node,
    Predicate,
    Rate,
    combine_predicates,
    is_aggregated,
    map_children,
)


def apply_statistic(statistic: Statistic, operand: Expression) -> Aggregate:
    return Aggregate(statistic.function, operand, quantile=statistic.quantile)


def is_additive(schema: Schema, expression: Expression) -> bool:
    """Return whether the sum of the row-level `expression` is its usual summary."""
    match expression:
        case Labeled(operand):
            return is_additive(schema, operand)
        case Arithmetic(left, "*", right):
            return is_additive(schema, left) or is_additive(schema, right)
        case Arithmetic(left, operator, right):
            return is_additive(schema, left) and (
                isinstance(right, Constant) or (operator in "+-" and is_additive(schema, right))
            )
    info = schema.get_column(expression)
    return bool(info and info.is_additive)


def aggregate_by_default(schema: Schema, measure: Expression) -> Expression:
    """Return `measure` if it is an aggregate, and else its usual summary."""
    if is_aggregated(measure):
        return measure
    if info := schema.get_column(measure):
        return get_default_measure(info.column)
    return Aggregate("sum" if is_additive(schema, measure) else "mean", measure)


def get_total(measure: Expression) -> Expression:
    """Return `measure` as an operand of a ratio, which divides totals."""
    return measure if is_aggregated(measure) else Aggregate("sum", measure)


def is_total(measure: Expression) -> bool:
    return isinstance(measure, Aggregate) and measure.function in ("sum", "count", "distinct") and not measure.per


def restrict_measure[N: Node](measure: N, condition: Predicate) -> N:
    """Return `measure` with each of its aggregates computed over the rows that meet `condition`."""
    if isinstance(measure, Aggregate | Rate):
        return replace(measure, where=combine_predicates(measure.where, condition))  # type: ignore[return-value]
    return map_children(measure, lambda child: restrict_measure(child, condition))
