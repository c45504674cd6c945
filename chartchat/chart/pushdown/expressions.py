"""Vega expressions as SQL, with JavaScript's rules for missing values. A division by zero counts as missing."""

import math
from collections.abc import Callable
from functools import partial

from sqlglot import exp

from chartchat.chart.expression import Node, parse_expression
from chartchat.chart.pushdown import functions, time_units
from chartchat.chart.pushdown.terms import (
    SQL,
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_cast,
    build_is_null,
    build_literal,
    build_not,
    build_operand,
    coerce_to_boolean,
    coerce_to_number,
    get_common_type,
    merge_null_kinds,
)
from chartchat.data.table import ColumnType

type TermResolver = Callable[[str], Term]

_CONSTANTS = {"PI": math.pi, "E": math.e, "LN2": math.log(2), "LN10": math.log(10), "SQRT2": math.sqrt(2)}
_ORDERINGS: dict[str, type[exp.Binary]] = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_ARITHMETIC: dict[str, type[exp.Binary]] = {"+": exp.Add, "-": exp.Sub, "*": exp.Mul, "/": exp.Div, "%": exp.Mod}
_TYPES: dict[type, ColumnType] = {bool: "boolean", int: "integer", float: "number", str: "text"}
_NOT_FOUND = Node("unary", "-", (Node("literal", 1),))
_MAX_NODES = 5000  # a missing value's rules repeat their operand, so nesting can multiply the SQL


def compile_value(text: str, get_term: TermResolver) -> Term:
    return _compile_text(text, lambda tree: _compile_node(tree, get_term))


def compile_predicate(text: str, get_term: TermResolver) -> SQL:
    return _compile_text(text, lambda tree: _build_boolean_term(_compile_test_node(tree, get_term))).sql


def _compile_text(text: str, compile_tree: Callable[[Node], Term]) -> Term:
    try:
        term = compile_tree(parse_expression(text))
    except ValueError, OverflowError, RecursionError:
        raise UnsupportedError from None
    if any(count > _MAX_NODES + len(text) for count, _ in enumerate(term.sql.walk())):
        raise UnsupportedError
    return term


def _build_boolean_term(sql: SQL) -> Term:
    return Term(sql, "boolean", "never")


def _compile_test_node(node: Node, get_term: TermResolver) -> SQL:
    """Compile `node` in a boolean context, where `&&` and `||` accept operands of any type."""
    if node.kind != "binary" or node.value not in ("&&", "||"):
        return coerce_to_boolean(_compile_node(node, get_term))
    left, right = (_compile_test_node(part, get_term) for part in node.children)
    short_circuit_value = node.value == "||"
    for one, other in ((left, right), (right, left)):
        if isinstance(one, exp.Boolean):
            return one if one.this == short_circuit_value else other
    connective = exp.Or if short_circuit_value else exp.And
    return connective(
        this=left if isinstance(left, connective) else build_operand(left), expression=build_operand(right)
    )


def _compile_node(node: Node, get_term: TermResolver) -> Term:
    if node.field is not None:
        return get_term(node.field)
    if functions.is_constant(node):
        constant = functions.get_constant(node)
        return Term(
            build_literal(constant), _TYPES.get(type(constant), "number"), "null" if constant is None else "never"
        )
    if node.kind == "name" and node.value in _CONSTANTS:
        return Term(build_literal(_CONSTANTS[str(node.value)]), "number", "never")
    if node.kind == "choice":
        return _compile_conditional(node, get_term)
    if node.kind == "member":
        return _compile_lookup(node, get_term)
    if node.kind == "unary" and node.value == "!":
        inner = _compile_test_node(node.children[0], get_term)
        return _build_boolean_term(
            build_literal(not inner.this) if isinstance(inner, exp.Boolean) else build_not(inner)
        )
    if node.kind == "unary" and node.value in ("+", "-"):
        number = coerce_to_number(_compile_node(node.children[0], get_term))
        return (
            number if node.value == "+" else Term(build_binary(exp.Sub, 0, number.sql), number.type, number.null_kind)
        )
    if node.kind == "binary":
        return _compile_binary(node, get_term)
    if node.kind == "call":
        return _compile_call(node, get_term)
    raise UnsupportedError


def _build_case_term(branches: list[tuple[SQL, Term]], otherwise: Term) -> Term:
    terms = [*(term for _, term in branches), otherwise]
    sql = build_case([(test, term.sql) for test, term in branches], otherwise.sql) if branches else otherwise.sql
    return Term(sql, get_common_type(terms), merge_null_kinds(terms))


def _compile_conditional(node: Node, get_term: TermResolver) -> Term:
    branches = []
    while node.kind == "choice":
        when, then, node = node.children
        branches.append((_compile_test_node(when, get_term), _compile_node(then, get_term)))
    return _build_case_term(branches, _compile_node(node, get_term))


def _compile_lookup(node: Node, get_term: TermResolver) -> Term:
    """Compile an index into a literal, such as `{"a": "Ant"}[datum.code]` or `["Jan", "Feb"][datum.month]`."""
    table, key = node.children[0], _compile_node(node.children[1], get_term)
    if table.kind == "array":
        pairs = [(Node("literal", index), item) for index, item in enumerate(table.children)]
    elif table.kind == "object":
        pairs = list(zip(table.children[::2], table.children[1::2], strict=True))[::-1]
    else:
        raise UnsupportedError
    branches = [
        (_compile_equality(key, _compile_node(label, get_term), False), _compile_node(item, get_term))
        for label, item in pairs
    ]
    return _build_case_term(branches, Term(exp.null(), "number", "undefined"))


def _compile_call(node: Node, get_term: TermResolver) -> Term:
    array = next((part for part in node.children if part.kind == "array"), None)
    if array is None:
        return functions.compile_function(str(node.value), node.children, partial(_compile_node, get_term=get_term))
    if node.value == "indexof" and array is node.children[0]:
        subject = _compile_node(node.children[1], get_term)
        tests = [_compile_equality(subject, _compile_node(item, get_term), True) for item in array.children]
        branches = [(test, _compile_node(Node("literal", index), get_term)) for index, test in enumerate(tests)]
        return _build_case_term(branches, _compile_node(_NOT_FOUND, get_term))
    if node.value == "inrange" and len(node.children) == len(array.children) == 2:
        bounds = list(array.children)
        if all(functions.is_constant(end) and _compile_node(end, get_term).is_number for end in bounds):
            bounds.sort(key=lambda end: functions.get_constant(end) or 0)
        low, high = (
            Node("binary", ">=", (node.children[0], bounds[0])),
            Node("binary", "<=", (node.children[0], bounds[1])),
        )
        return _build_boolean_term(_compile_test_node(Node("binary", "&&", (low, high)), get_term))
    raise UnsupportedError


def _compile_binary(node: Node, get_term: TermResolver) -> Term:
    operator_text = str(node.value)
    if member := _compile_membership(node, get_term):
        return member
    left, right = (_compile_node(part, get_term) for part in node.children)
    if operator_text in ("&&", "||"):
        if left.type == right.type == "boolean" and left.null_kind == right.null_kind == "never":
            return _build_boolean_term(_compile_test_node(node, get_term))
        either = _build_case_term(
            [(coerce_to_boolean(left), left if operator_text == "||" else right)],
            right if operator_text == "||" else left,
        )
        return Term(either.sql, either.type, right.null_kind if operator_text == "||" else either.null_kind)
    if operator_text in ("==", "===", "!=", "!=="):
        equal = _compile_equality(left, right, len(operator_text) == 3)
        return _build_boolean_term(build_not(equal) if operator_text[0] == "!" else equal)
    if operator_text in _ORDERINGS:
        return _build_boolean_term(_compile_comparison(_ORDERINGS[operator_text], *_coerce_operands(left, right)))
    if operator_text == "+" and "text" in (left.type, right.type):
        return Term(
            build_binary(exp.DPipe, functions.coerce_to_text(left), functions.coerce_to_text(right)), "text", "never"
        )
    if operator_text not in _ARITHMETIC or (operator_text == "+" and (left.is_time or right.is_time)):
        raise UnsupportedError
    return _compile_arithmetic(operator_text, coerce_to_number(left), coerce_to_number(right))


def _compile_membership(node: Node, get_term: TermResolver) -> Term | None:
    """`indexof([…], x) !== -1` as IN, so that a long list stays fast."""
    search = node.children[0]
    if (node.value, node.children[1], search.kind, search.value) != ("!==", _NOT_FOUND, "call", "indexof"):
        return None
    array, subject = search.children[0], _compile_node(search.children[1], get_term)
    items = [_compile_node(item, get_term) for item in array.children] if array.kind == "array" else []
    if not items or not all(item.null_kind == "never" and item.is_compatible_with(subject) for item in items):
        return None
    membership = exp.In(this=build_operand(subject.sql), expressions=[item.sql for item in items])
    return _build_boolean_term(coerce_to_boolean(Term(membership, "boolean", subject.null_kind)))


def _compile_arithmetic(operator_text: str, left: Term, right: Term) -> Term:
    null_kind = merge_null_kinds([left, right])
    is_small_constant = isinstance(right.sql, exp.Literal) and 0 < float(right.sql.this) < 1e6
    is_integer = left.type == right.type == "integer" and (
        operator_text in "+-" or (operator_text in "*%" and is_small_constant)
    )
    first = left.sql if is_integer or left.type == "number" else build_cast(left.sql, "DOUBLE")
    second = right.sql
    if operator_text in "/%" and not is_small_constant:
        second, null_kind = build_call("nullif", second, build_literal(0)), "undefined"
    return Term(
        build_binary(_ARITHMETIC[operator_text], first, second), "integer" if is_integer else "number", null_kind
    )


def _coerce_operands(left: Term, right: Term) -> tuple[Term, Term]:
    """Return both operands in a comparable type. Text that is compared with a date is parsed as a date."""

    def coerce_term(term: Term, other: Term) -> Term:
        is_text = isinstance(term.sql, exp.Literal) and term.type == "text"
        time = time_units.parse_datetime_text(term.sql.this) if is_text and other.is_time else None
        return Term(build_literal(time), "datetime", "never") if time else term

    if "text" not in (left.type, right.type) and not (
        left.is_compatible_with(right) and merge_null_kinds([left, right]) != "null"
    ):
        return coerce_to_number(left), coerce_to_number(right)
    return coerce_term(left, right), coerce_term(right, left)


def _compile_comparison(operator: type[exp.Binary], left: Term, right: Term) -> SQL:
    if not left.is_compatible_with(right):
        raise UnsupportedError
    return coerce_to_boolean(
        Term(build_binary(operator, left.sql, right.sql), "boolean", merge_null_kinds([left, right]))
    )


def _compile_equality(left: Term, right: Term, strict: bool) -> SQL:
    for term, other in ((left, right), (right, left)):
        if isinstance(other.sql, exp.Null):
            return exp.false() if strict and term.null_kind == "undefined" else build_is_null(term.sql)
    if left.is_time != right.is_time:
        left, right = _coerce_operands(left, right)
    if not left.is_compatible_with(right):
        raise UnsupportedError
    if "never" in (left.null_kind, right.null_kind):
        return _compile_comparison(exp.EQ, left, right)
    return build_binary(exp.NullSafeEQ, left.sql, right.sql)
