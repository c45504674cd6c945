"""The functions of Vega's expression language that run in SQL."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from chartchat.chart.expression import Node
from chartchat.chart.pushdown import time_units
from chartchat.chart.pushdown.terms import (
    SQL,
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_cast,
    build_conjunction,
    build_is_null,
    build_literal,
    build_not,
    coerce_to_nullable_number,
    coerce_to_number,
    get_common_type,
    merge_null_kinds,
)

_TOTAL_FUNCTIONS = ("abs", "floor", "ceil", "exp")


def is_constant(node: Node) -> bool:
    """Return whether `node` is a literal or a negated number."""
    negative = (node.kind, node.value) == ("unary", "-") and type(node.children[0].value) in (int, float)
    return negative or node.kind == "literal"


def get_constant(node: Node) -> Any:
    return node.value if node.kind == "literal" else -get_constant(node.children[0])


def compile_function(name: str, arguments: Sequence[Node], evaluate: Callable[[Node], Term]) -> Term:
    constants = [get_constant(node) for node in arguments if is_constant(node)]
    if name == "utc" and len(constants) == len(arguments) > 1 and all(type(value) is int for value in constants):
        return Term(build_literal(time_units.build_datetime(*constants)), "datetime", "never")
    terms = [evaluate(node) for node in arguments]
    if name in ("min", "max") and terms:
        return _compile_min_max(name, [coerce_to_number(term) for term in terms])
    if len(terms) == 1:
        return _compile_unary_function(name, terms[0])
    # Any other power could be of a negative number, which is an error in some databases.
    if name == "pow" and len(terms) == 2 and (arguments[1].value in (2, 3, 4) or arguments[0].value in (2, 10)):
        numbers = [coerce_to_number(term) for term in terms]
        return Term(build_call("power", *(number.sql for number in numbers)), "number", merge_null_kinds(numbers))
    if len(terms) > 1 and terms[0].type == "text" and all(map(is_constant, arguments[1:])):
        return _compile_text_function(name, terms[0], [get_constant(node) for node in arguments[1:]])
    raise UnsupportedError


def coerce_to_text(term: Term) -> SQL:
    """Return `term` as JavaScript concatenates it. Only text and integers format identically in SQL."""
    if term.type not in ("text", "integer"):
        raise UnsupportedError
    text = term.sql if term.type == "text" else build_cast(term.sql, "TEXT")
    return text if term.null_kind == "never" else build_call("coalesce", text, build_literal(term.null_kind))


def _compile_unary_function(name: str, term: Term) -> Term:
    present = exp.true() if term.null_kind == "never" else build_not(build_is_null(term.sql))
    if name == "isValid" or (name == "isFinite" and term.is_number):
        return Term(present, "boolean", "never")
    if name in ("isNumber", "isFinite"):
        return Term(present if term.is_number else exp.false(), "boolean", "never")
    if name in ("lower", "upper", "trim"):
        return Term(build_call(name, coerce_to_text(term)), "text", "never")
    if name == "toString":
        return Term(coerce_to_text(Term(term.sql, term.type, "never")), "text", term.null_kind)
    if name == "toNumber":
        return Term(coerce_to_nullable_number(term), coerce_to_number(term).type, term.null_kind)
    if name == "length" and term.type == "text":
        return Term(build_call("length", term.sql), "integer", "never" if term.null_kind == "never" else "undefined")
    if name == "toDate" and term.is_time:
        return term
    if name == "time" and term.is_time:
        return coerce_to_number(term)
    if name.startswith("utc") and term.is_time:
        return _compile_date_part(name.removeprefix("utc"), term)
    return _compile_numeric_function(name, coerce_to_number(term))


def _compile_date_part(name: str, time: Term) -> Term:
    if time.null_kind == "null":
        time = Term(build_call("coalesce", time.sql, build_literal(time_units.EPOCH)), "datetime", "never")
    part = time_units.compile_date_part(time, name)
    return Term(build_binary(exp.Sub, part, 1) if name == "month" else part, "integer", time.null_kind)


def _compile_numeric_function(name: str, number: Term) -> Term:
    if name in _TOTAL_FUNCTIONS:
        return Term(build_call(name, number.sql), number.type if name == "abs" else "number", number.null_kind)
    if name == "round":
        return Term(build_call("floor", build_binary(exp.Add, number.sql, 0.5)), "number", number.null_kind)
    if name not in ("sqrt", "log"):
        raise UnsupportedError
    allowed = build_binary(exp.GTE if name == "sqrt" else exp.GT, number.sql, 0)
    return Term(build_case([(allowed, build_call("ln" if name == "log" else name, number.sql))]), "number", "undefined")


def _compile_min_max(name: str, numbers: list[Term]) -> Term:
    extreme = build_call("least" if name == "min" else "greatest", *(number.sql for number in numbers))
    if present := [build_not(build_is_null(number.sql)) for number in numbers if number.null_kind != "never"]:
        extreme = build_case([(build_conjunction(present), extreme)])
    return Term(extreme, get_common_type(numbers), merge_null_kinds(numbers))


def _compile_text_function(name: str, text: Term, arguments: list[object]) -> Term:
    null_kind = text.null_kind
    match name, arguments:
        case "indexof", [str(wanted)]:
            return Term(
                build_binary(exp.Sub, build_call("strpos", text.sql, build_literal(wanted)), 1), "integer", null_kind
            )
        case "slice", [int(start)] if start < 0:
            return Term(build_call("right", text.sql, build_literal(-start)), "text", null_kind)
        case "slice" | "substring", [int(start)] if start >= 0:
            return Term(build_call("substring", text.sql, build_literal(start + 1)), "text", null_kind)
        case "slice" | "substring", [int(start), int(end)] if 0 <= start <= end:
            return Term(
                build_call("substring", text.sql, build_literal(start + 1), build_literal(end - start)),
                "text",
                null_kind,
            )
    raise UnsupportedError
