"""`Term`, a Vega value as a typed SQL expression, and builders of SQLGlot nodes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlglot import exp

from chartchat.data.table import ColumnType

NullKind = Literal["never", "null", "undefined"]
SQL = exp.Expr


class UnsupportedError(Exception):
    """SQL cannot reproduce Vega's result, so Vega must evaluate the step."""


@dataclass(frozen=True)
class Term:
    """`null_kind` is the JavaScript value that NULL represents: null coerces to 0, and undefined to NaN.

    `grouping` holds cheaper expressions that determine the value. `computed` is false for a stored column.
    """

    sql: SQL
    type: ColumnType
    null_kind: NullKind = "null"
    grouping: tuple[SQL, ...] = ()
    computed: bool = True

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def is_time(self) -> bool:
        return self.type in ("date", "datetime")

    def is_compatible_with(self, other: Term) -> bool:
        """Return whether one SQL column can hold both this term and `other`."""
        return self.type == other.type or (self.is_number and other.is_number) or (self.is_time and other.is_time)


def build_literal(value: Any) -> SQL:
    if isinstance(value, datetime):
        return build_cast(exp.Literal.string(value.isoformat(" ")), "TIMESTAMP")
    if isinstance(value, str) and "\0" in value:
        raise UnsupportedError
    if isinstance(value, bool) or not isinstance(value, int | float):
        return exp.convert(value)
    if not math.isfinite(value):
        raise UnsupportedError
    text = repr(abs(value))
    # Without an exponent, DuckDB would take a fraction as a DECIMAL.
    number = exp.Literal(this=f"{text}e0" if "." in text and "e" not in text else text, is_string=False)
    return exp.Paren(this=exp.Neg(this=number)) if value < 0 else number


def build_column(name: str) -> SQL:
    return exp.Column(this=exp.Identifier(this=name, quoted=not name.isascii()))


def build_alias(sql: SQL, name: str) -> SQL:
    if isinstance(sql, exp.Column) and sql.name == name:
        return sql
    return exp.Alias(this=sql, alias=build_column(name).this)


def build_call(name: str, *arguments: SQL) -> SQL:
    """Return a call of the DuckDB function `name`."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def build_cast(sql: SQL, to: str) -> SQL:
    return exp.Cast(this=sql, to=exp.DataType(this=exp.DataType.Type[to]))


def build_binary(operator: type[exp.Binary], left: Any, right: Any) -> SQL:
    """Return `left operator right`. Either operand may be a Python value."""
    return operator(this=build_operand(left), expression=build_operand(right))


def build_operand(value: Any) -> SQL:
    if not isinstance(value, exp.Expr):
        return build_literal(value)
    return exp.Paren(this=value) if isinstance(value, exp.Binary | exp.Not | exp.In) else value


def build_conjunction(tests: Iterable[SQL]) -> SQL:
    first, *rest = tests
    for test in rest:
        first = exp.And(
            this=first if isinstance(first, exp.And) else build_operand(first), expression=build_operand(test)
        )
    return first


def build_not(test: SQL) -> SQL:
    return exp.Not(this=build_operand(test))


def build_is_null(sql: SQL) -> SQL:
    return build_binary(exp.Is, sql, None)


def build_case(branches: Iterable[tuple[SQL, SQL]], otherwise: SQL | None = None) -> SQL:
    return exp.Case(ifs=[exp.If(this=test, true=value) for test, value in branches], default=otherwise)


def coerce_to_number(term: Term) -> Term:
    """Apply JavaScript's numeric coercion to `term`."""
    if term.type == "text":
        raise UnsupportedError
    sql = term.sql
    if term.is_time:
        sql = build_call("epoch_ms", build_cast(sql, "TIMESTAMP"))
    elif term.type == "boolean":
        sql = build_cast(sql, "INT")
    kind: ColumnType = "number" if term.type == "number" else "integer"
    if term.null_kind == "null":
        return Term(build_call("coalesce", sql, build_literal(0)), kind, "never")
    return Term(sql, kind, term.null_kind)


def coerce_to_nullable_number(term: Term) -> SQL:
    """Return `term` as a number, keeping its NULLs."""
    return coerce_to_number(Term(term.sql, term.type, "undefined")).sql


def coerce_to_boolean(term: Term) -> SQL:
    """Return JavaScript's truthiness of `term`, which is never NULL."""
    if term.is_time:
        return build_not(build_is_null(term.sql))
    test = term.sql if term.type == "boolean" else build_binary(exp.NEQ, term.sql, "" if term.type == "text" else 0)
    return test if term.null_kind == "never" else build_call("coalesce", test, exp.false())


def merge_null_kinds(terms: Iterable[Term]) -> NullKind:
    null_kinds = {term.null_kind for term in terms}
    return "null" if "null" in null_kinds else "undefined" if "undefined" in null_kinds else "never"


def get_common_type(terms: list[Term]) -> ColumnType:
    """Return the type that can hold any of `terms`."""
    typed = [term for term in terms if not isinstance(term.sql, exp.Null)] or terms
    if not all(term.is_compatible_with(typed[0]) for term in typed):
        raise UnsupportedError
    types = {term.type for term in typed}
    return "number" if "number" in types else "datetime" if "datetime" in types else typed[0].type
