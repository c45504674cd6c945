"""Checks a query against its source's columns, and puts its constants in the type that each column has."""

from copy import replace
from datetime import timedelta
from typing import Any

from chartchat.data.table import Table
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.labels import capitalize_phrase, describe_expression
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    Constant,
    Expression,
    InPeriod,
    Node,
    Predicate,
    Query,
    Scalar,
)
from chartchat.query.value_types import find_window_axis, infer_type

_ARGUMENT_COUNTS = {
    "round": (1, 2),
    "power": (2, 2),
    "left": (2, 2),
    "coalesce": (1, 99),
    "least": (1, 99),
    "greatest": (1, 99),
}
_NON_NUMERIC_FUNCTIONS = ("count", "distinct", "min", "max", "first", "last")
_BOOLEAN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def normalize_query(query: Query, table: Table) -> Query:
    """Return `query` with column ids, typed constants, and date comparisons as periods.

    Raise InvalidRequestError if a node does not fit its operands, and ClarificationRequired if a column is ambiguous.
    """
    if not query.measures:
        raise InvalidRequestError("The query has no measure. Name a column to total, or count the rows.")
    query = nodes.transform_nodes(query, lambda node: _normalize_node(node, table))
    query = replace(
        query, dimensions=tuple(dict.fromkeys(query.dimensions)), measures=tuple(dict.fromkeys(query.measures))
    )
    query = replace(query, where=tuple(item for test in query.where for item in nodes.split_conjunction(test)))
    query = replace(query, where=_merge_period_bounds(query.where))
    if len(query.dimensions) == 1:
        limits = (
            replace(limit, dimension=query.dimensions[0]) if limit.other_label else limit for limit in query.limits
        )
        query = replace(query, limits=tuple(limits))
    _validate_levels(query, table)
    for node in nodes.walk_nodes(query):
        _validate_node(node, query, table)
    return query


def _merge_period_bounds(where: tuple[Predicate, ...]) -> tuple[Predicate, ...]:
    """Return `where` with a lower bound on a date and the upper bound that follows it as one period."""
    merged: list[Predicate] = []
    for test in where:
        match merged[-1:], test:
            case [InPeriod(date, AbsolutePeriod(first, None))], InPeriod(other, AbsolutePeriod(None, last)) if (
                date == other
            ):
                merged[-1] = InPeriod(date, AbsolutePeriod(first, last))
            case _:
                merged.append(test)
    return tuple(merged)


def _normalize_node(node: Any, table: Table) -> Node:
    match node:
        case nodes.ColumnRef(name):
            column = table.column(name)
            if column.question:
                raise ClarificationRequired(column.question)
            return nodes.ColumnRef(column.id)
        case nodes.TimeBucket(operand, "year") if infer_type(operand, table).type == "integer":
            return operand
        case nodes.Comparison(nodes.TimeBucket(operand, "year"), operator, Constant(int() | str() as year)):
            return _compare_with_period(operand, operator, year)
        case nodes.Between(nodes.TimeBucket(operand, "year"), low, high):
            return InPeriod(operand, AbsolutePeriod(f"{low:04.0f}", f"{high:04.0f}"))
        case nodes.InSet(nodes.TimeBucket(operand, "year"), years):
            return _normalize_node(nodes.InSet(operand, years), table)
        case nodes.InSet(operand, values) if infer_type(operand, table).is_date:
            tests = tuple(_compare_with_period(operand, "=", value) for value in values)
            return tests[0] if len(tests) == 1 else nodes.Or(tests)
        case nodes.InSet(operand, values):
            return nodes.InSet(operand, tuple(_coerce_value(value, operand, table) for value in values))
        case nodes.Comparison(operand, operator, Constant(value)):
            if infer_type(operand, table).is_date:
                return _compare_with_period(operand, operator, value)
            value = _coerce_value(value, operand, table)
            if operator in ("=", "!=") and not infer_type(operand, table).is_numeric:
                return nodes.InSet(operand, (value,)) if operator == "=" else nodes.Not(nodes.InSet(operand, (value,)))
            if isinstance(value, str) and value in (order := infer_type(operand, table).order):
                index = order.index(value) + (operator in (">", "<="))
                return nodes.InSet(operand, order[index:] if ">" in operator else order[:index])
            return nodes.Comparison(operand, operator, Constant(value))
    return node  # type: ignore[no-any-return]


def _compare_with_period(operand: Expression, operator: str, value: Scalar) -> Predicate:
    text = str(value)
    index, unit = periods.parse_period(text)
    if operator in ("<", ">"):
        neighbor = index + (1 if operator == ">" else -1)
        adjacent = periods.make_absolute_period(periods.get_index_range(neighbor, neighbor, unit))
        text = str(adjacent.first if operator == ">" else adjacent.last)
    test = InPeriod(operand, AbsolutePeriod(None if "<" in operator else text, None if ">" in operator else text))
    return nodes.Not(test) if operator == "!=" else test


def _coerce_value(value: Scalar, operand: Expression, table: Table) -> Scalar:
    operand_type = infer_type(operand, table)
    if operand_type.type == "text":
        return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
    if operand_type.type == "boolean" and str(value).lower() in _BOOLEAN_WORDS:
        return _BOOLEAN_WORDS[str(value).lower()]
    try:
        if operand_type.is_numeric:
            number = value if type(value) is int else float(value)
            return int(number) if float(number).is_integer() and abs(number) < 2**63 else number
    except ValueError:
        pass
    raise InvalidRequestError(
        f"{_name_expression(operand, table)} holds {operand_type.type}s, and {value!r} is not one."
    )


def _name_expression(expression: Expression, table: Table) -> str:
    return capitalize_phrase(describe_expression(expression, table))


def _validate_levels(query: Query, table: Table) -> None:
    """Check that row values and group values are each where they can be computed."""
    if any(map(nodes.is_aggregated, (*query.dimensions, *query.where))):
        raise InvalidRequestError("An aggregate cannot group or filter the rows that it is computed from.")
    keys = [order.key for order in query.order_by] + [limit.by for limit in query.limits]
    group_values: list[Node] = [*query.measures, *query.having, *filter(None, keys)]
    if not any(map(nodes.is_aggregated, query.measures)):
        if query.having or any(map(nodes.is_aggregated, group_values)):
            raise InvalidRequestError(
                "Single rows cannot be filtered or sorted by an aggregate. Aggregate the measure too."
            )
        return

    def check_grouped(node: Node) -> None:
        if isinstance(node, nodes.PartitionAggregate) and set(node.partition_by) <= set(query.dimensions):
            return  # it has one value in each group
        if isinstance(node, nodes.ColumnRef | nodes.PartitionAggregate) and node not in query.dimensions:
            raise InvalidRequestError(
                f"Single rows of {describe_expression(node, table)} and aggregates cannot share a chart. "
                "Give every measure an aggregate."
            )
        if node not in query.dimensions and not isinstance(node, Aggregate | nodes.Rate):
            for child in (node.operand,) if isinstance(node, nodes.Window) else nodes.iter_children(node):
                check_grouped(child)

    for value in group_values:
        check_grouped(value)


def _validate_node(node: Node, query: Query, table: Table) -> None:
    def require_type(operand: Expression, is_valid: bool, expected: str) -> None:
        if not is_valid:
            raise InvalidRequestError(f"{_name_expression(operand, table)} does not hold {expected}.")

    def require_numbers(*operands: Expression) -> None:
        for operand in operands:
            require_type(operand, infer_type(operand, table).type in ("integer", "number", "boolean"), "numbers")

    match node:
        case nodes.TimeBucket(operand, "decade") | InPeriod(operand) | nodes.DateShift(operand):
            require_type(operand, infer_type(operand, table).type in ("date", "datetime", "integer"), "dates")
        case nodes.TimeBucket(operand) | nodes.TimePart(operand):
            require_type(operand, infer_type(operand, table).is_date, "dates")
            _validate_precision(node, table)
        case nodes.DateDifference(start, end):
            for operand in (start, end):
                require_type(operand, infer_type(operand, table).is_date, "dates")
        case nodes.Arithmetic(left, _, right):
            require_numbers(left, right)
        case nodes.Between(operand):
            require_numbers(operand)
        case nodes.Comparison(left, _, right):
            kinds = {(side.is_numeric, side.is_date) for side in (infer_type(left, table), infer_type(right, table))}
            require_type(right, len(kinds) == 1, f"the same kind of value as {describe_expression(left, table)}")
        case nodes.Bins(operand, width, edges):
            require_numbers(operand)
            if (
                (width is not None and not width > 0)
                or list(edges) != sorted(set(edges))
                or (node.closed and len(edges) < 2)
            ):
                raise InvalidRequestError("Ranges need a width above zero, or edges in increasing order.")
        case nodes.InSet(values=()) | nodes.And(()) | nodes.Or(()) | nodes.ValueGroups(groups=()):
            raise InvalidRequestError("A filter or a group has no values. Give at least one.")
        case nodes.ScalarFunction(name, arguments):
            minimum, maximum = _ARGUMENT_COUNTS.get(name, (1, 1))
            if not minimum <= len(arguments) <= maximum:
                raise InvalidRequestError(f"{name}() cannot take {len(arguments)} arguments.")
        case Aggregate(function, operand):
            _validate_aggregate(node)
            if function not in _NON_NUMERIC_FUNCTIONS:
                require_numbers(*filter(None, [operand, node.argument]))
        case nodes.Window(_, operand):
            require_numbers(operand)
            _validate_window(node, query, table)
        case nodes.Limit():
            _validate_limit(node, query)


def _validate_precision(node: nodes.TimeBucket | nodes.TimePart, table: Table) -> None:
    needs_clock = (
        node.part in ("hour_of_day", "minute_of_day")
        if isinstance(node, nodes.TimePart)
        else (timedelta(seconds=periods.SECONDS_PER_UNIT[node.unit]) < timedelta(days=1))
    )
    if needs_clock and infer_type(node.operand, table).type == "date":
        raise InvalidRequestError(f"{_name_expression(node.operand, table)} holds dates with no time of day.")


def _validate_aggregate(aggregate: Aggregate) -> None:
    function, operand = aggregate.function, aggregate.operand
    if operand is None and function != "count":
        raise InvalidRequestError(f"The aggregate {function!r} needs a column.")
    if operand is not None and nodes.is_aggregated(operand) != bool(aggregate.per):
        raise InvalidRequestError(
            "An aggregate of an aggregate needs the inner grouping as `per`, and no other takes one."
        )
    if function == "quantile" and not (aggregate.quantile is not None and 0 <= aggregate.quantile <= 1):
        raise InvalidRequestError("A percentile must be between 0 and 100.")
    needs_argument = function == "correlation" or (function in ("first", "last") and not aggregate.per)
    if (needs_argument and aggregate.argument is None) or (function == "compound_growth" and len(aggregate.per) != 1):
        raise InvalidRequestError(f"The aggregate {function!r} needs a second column, or a period to run over.")


def _validate_window(window: nodes.Window, query: Query, table: Table) -> None:
    function, name = window.function, _name_expression(window.operand, table)
    if not nodes.is_aggregated(window.operand):
        raise InvalidRequestError(f"{name} needs an aggregate before it can be compared across groups.")
    is_distinct_count = (
        isinstance(inner := nodes.strip_labels(window.operand), Aggregate) and inner.function == "distinct"
    )
    if function in ("share", "cumulative") and not (infer_type(window.operand, table).is_additive or is_distinct_count):
        result = "shares" if function == "share" else "running total"
        raise InvalidRequestError(f"{name} does not add up, so it has no {result}. Use a sum or a count.")
    if function == "rolling" and (window.size or 0) < 1:
        raise InvalidRequestError("A rolling average needs a number of periods of at least 1.")
    if function in ("cumulative", "rolling", "index") and find_window_axis(window, query.dimensions, table) is None:
        raise InvalidRequestError(f"{name} needs a grouping to run along, such as the month.")
    if function in ("share", "rank", "mean") and not set(window.partition_by) <= set(query.dimensions):
        raise InvalidRequestError("A share or a rank can only be taken within one of the chart's groupings.")


def _validate_limit(limit: nodes.Limit, query: Query) -> None:
    sizes = [size for size in (limit.top, limit.bottom) if size is not None]
    if not sizes or min(sizes) < 1 or limit.skip < 0:
        raise InvalidRequestError("A top or bottom must keep at least 1.")
    keys = {*filter(None, [limit.dimension]), *limit.partition_by}
    if not keys <= set(query.dimensions) or (limit.other_label and limit.dimension is None):
        raise InvalidRequestError("A top or bottom must rank one of the chart's groupings.")
