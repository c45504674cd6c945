"""Rewrites each function and operator so that a server computes what DuckDB would: see functions.toml."""

import tomllib
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.errors import UnsupportedError

from chartchat.data.remote.patterns import split_time_format, translate_regex

type TemplateCall = tuple[str, Sequence[exp.Expr]]  # a template's name, and its arguments

_TRANSLATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PORTABLE_FUNCTIONS = frozenset(_TRANSLATIONS["same"].split())
_SECONDS_PER_UNIT = {"hour": 3600, "minute": 60, "second": 1}
_TRUNCATION_UNITS = {"year", "quarter", "month", "week", "day", *_SECONDS_PER_UNIT}
_ORDERING_NODES = (
    exp.LT,
    exp.LTE,
    exp.GT,
    exp.GTE,
    exp.Between,
    exp.Min,
    exp.Max,
    exp.Least,
    exp.Greatest,
    exp.Ordered,
)
_MAX_EXACT_DECIMALS = 10  # half a mantissa times this power of ten is exact in a double
_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))  # what DuckDB's trim removes


def rewrite_functions(tree: exp.Expr, dialect: str) -> exp.Expr:
    """Rewrite the type-annotated `tree` for `dialect`, arguments before the calls that take them."""
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Glob | exp.SimilarTo | exp.Slice):
            raise UnsupportedError(f"{node.key} is not supported")
        if call := _match_text_operation(node, dialect) or _match_operator(node) or _match_function(node, dialect):
            name, arguments = call
            result = _apply_template(_TRANSLATIONS["aliases"].get(name, name), dialect, *arguments)
            result.type = node.type
            node.replace(result)
        elif isinstance(node, exp.Try) or (isinstance(node, exp.IgnoreNulls) and node.find(exp.Min) is node.this):
            node.replace(node.this)
        else:
            _adjust_text_operands(node, dialect)
    return tree


def _adjust_text_operands(node: exp.Expr, dialect: str) -> None:
    """Rewrite in place the operands of a `node` whose text semantics differ: escapes, spaces and collation."""
    if isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
        node.set("expression", _apply_template("like_pattern", dialect, node.expression))
    elif isinstance(node, exp.Trim) and not node.expression:
        node.set("expression", exp.Literal.string(_SPACES))
    elif isinstance(node, _ORDERING_NODES) and node.this.is_type(*exp.DataType.TEXT_TYPES):
        select = node.parent.parent if isinstance(node, exp.Ordered) and node.parent else None
        if not isinstance(select, exp.Query):  # `transpile` collates a query's own sort keys
            collated = _apply_template("byte_order", dialect, node.this)
            collated.type = node.this.type
            node.set("this", collated)


def _match_text_operation(node: exp.Expr, dialect: str) -> TemplateCall | None:
    if isinstance(node, exp.TimeToStr):
        return "unless_null", [node.this, _format_time(node.this, _get_literal_text(node.args["format"]), dialect)]
    if isinstance(node, exp.RegexpLike):
        flags = _get_literal_text(node.args["flag"]) if node.args.get("flag") else ""
        if flags not in ("", "c", "i"):
            raise UnsupportedError(f"the regular expression option {flags!r} is not supported")
        pattern = "(?i)" * (flags == "i") + _get_literal_text(node.expression)
        return "regexp_like", [node.this, exp.Literal.string(translate_regex(pattern, dialect))]
    if isinstance(node, exp.Substring):
        return _match_substring(node.this, node.args["start"], node.args.get("length"), dialect)
    if isinstance(node, exp.SplitPart) and not _get_literal_text(node.args["delimiter"]):
        raise UnsupportedError("split_part with an empty separator is not supported")
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES) and node.this.is_type("double"):
        return "double_to_text", [node.this]
    return None


def _match_substring(text: exp.Expr, start: exp.Expr, length: exp.Expr | None, dialect: str) -> TemplateCall:
    """In DuckDB a negative `start` counts from the end, and a negative `length` extends backwards."""
    if start.is_int and start.to_py() > 0 and (length is None or (length.is_int and length.to_py() >= 0)):
        return ("substring", [text, start, length]) if length else ("suffix", [text, start])
    position = _apply_template("text_position", dialect, text, start)
    if length is None:
        return "text_between", [text, position, exp.Literal.number(2**30)]
    return "text_between", [
        text,
        *(_apply_template(end, dialect, position, length) for end in ("range_start", "range_end")),
    ]


def _format_time(value: exp.Expr, time_format: str, dialect: str) -> exp.Expr:
    """Return strftime as a concatenation, since a server's own format language would reinterpret literal text."""
    value = exp.cast(value, "timestamp") if value.is_string else value
    pieces: list[exp.Expr] = [exp.Literal.string("")]
    for token in split_time_format(time_format):
        if token == "%%" or not token.startswith("%"):
            pieces.append(exp.Literal.string(token.removeprefix("%")))
            continue
        if token[-1] not in _TRANSLATIONS["time_format"]:
            raise UnsupportedError(f"{token} in strftime is not supported")
        name, width = _TRANSLATIONS["time_format"][token[-1]]
        part = _apply_template(name, dialect, value)
        if width and "-" not in token:
            part = _apply_template("zero_padded", dialect, part, exp.Literal.number(width))
        elif width:
            part = _apply_template("integer_to_text", dialect, part)
        pieces.append(part)
    return reduce(lambda left, right: _apply_template("join_text", dialect, left, right), pieces)


def _get_literal_text(node: exp.Expr) -> str:
    if not node.is_string:
        raise UnsupportedError("a format, pattern or separator that is not a string literal is not supported")
    return node.name


def _match_operator(node: exp.Expr) -> TemplateCall | None:
    if isinstance(node, exp.Div | exp.IntDiv | exp.Mod | exp.Add | exp.Sub):
        return _match_arithmetic(node, node.left, node.right)
    if isinstance(node, exp.Interval) and node.unit and not isinstance(node.this, exp.Literal):
        return "interval", [node.this, exp.Interval(this=exp.Literal.string("1"), unit=node.unit)]
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES):
        if node.this.is_type("boolean"):
            return "boolean_to_whole" if _is_integer(node.to) else "boolean_to_number", [node.this]
        if isinstance(node, exp.TryCast) and node.this.is_type(*exp.DataType.TEXT_TYPES) and not _is_integer(node.to):
            return "text_to_number", [node.this]
        if _is_integer(node.to) and node.this.is_type(*exp.DataType.REAL_TYPES):
            return "number_to_whole", [node.this]
    return None


def _match_arithmetic(node: exp.Expr, left: exp.Expr, right: exp.Expr) -> TemplateCall | None:
    has_integer_operands = _is_integer(left) and _is_integer(right)
    if isinstance(node, exp.Mod):
        return "whole_remainder" if has_integer_operands else "remainder", [left, right]
    if isinstance(node, exp.Div | exp.IntDiv):
        if isinstance(node, exp.IntDiv) and not all(
            side.is_type(*exp.DataType.NUMERIC_TYPES) for side in (left, right)
        ):
            raise UnsupportedError("// is not supported here; use floor(a / b)")
        return "whole_divide" if has_integer_operands and isinstance(node, exp.IntDiv) else "divide", [left, right]
    if left.is_type("date") and _is_integer(right):
        return "add_days" if isinstance(node, exp.Add) else "subtract_days", [left, right]
    if left.is_type("date") and right.is_type("date"):
        return "diff_day", [right, left]
    return None


def _match_function(node: exp.Expr, dialect: str) -> TemplateCall | None:
    if not isinstance(node, exp.Func) or (isinstance(node.parent, exp.WithinGroup) and node.arg_key == "this"):
        return None
    name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
    arguments = [argument for key in node.arg_types for argument in _list_expressions(node.args.get(key))]
    if name in ("extract", "date_part"):
        return arguments[0].name.lower().removesuffix("s"), arguments[1:]
    if name == "datediff":
        unit, endpoints = node.text("unit").lower().removesuffix("s"), [node.expression, node.this]
        endpoints = [exp.cast(endpoint, "timestamp") if endpoint.is_string else endpoint for endpoint in endpoints]
        return (
            ("diff_seconds", [*endpoints, exp.Literal.number(_SECONDS_PER_UNIT[unit])])
            if unit in _SECONDS_PER_UNIT
            else (f"diff_{unit}", endpoints)
        )
    if name in ("timestamp_trunc", "date_trunc"):
        return (
            None
            if node.text("unit").lower() in _TRUNCATION_UNITS
            else (f"date_trunc by {node.text('unit')}", arguments)
        )
    if name == "unix_to_time" and node.text("scale") == "3":
        return "from_epoch_ms" if node.this.is_type(*exp.DataType.NUMERIC_TYPES) else "epoch_ms", [node.this]
    if name == "round":
        return _match_round(node.this, node.args.get("decimals") or exp.Literal.number(0), dialect)
    if name == "log" and (len(arguments) == 1 or arguments[0].name == "10"):
        return "log10", arguments[-1:]
    if name in ("min", "max") and node.this.is_type("boolean"):
        return f"{name}_boolean", arguments
    if name in ("sum", "avg") and node.this.is_type("boolean"):
        return name, [exp.cast(node.this, "int")]
    return None if name in _PORTABLE_FUNCTIONS else (name, arguments)


def _match_round(value: exp.Expr, decimals: exp.Expr, dialect: str) -> TemplateCall:
    if not (value.is_type("double") and decimals.is_int and 0 <= decimals.to_py() <= _MAX_EXACT_DECIMALS):
        return "round", [value, decimals]
    return "round_double", [
        value,
        exp.Literal.number(10 ** decimals.to_py()),
        _apply_template("high_bits", dialect, value),
    ]


@cache
def _parse_template(name: str, dialect: str) -> exp.Expr:
    text = _TRANSLATIONS["templates"].get(name)
    if text is None:
        raise UnsupportedError(f"{name.removeprefix('diff_')} is not supported")
    return sqlglot.parse_one(text if isinstance(text, str) else text[dialect == "spark"], read=dialect)


def _apply_template(name: str, dialect: str, *arguments: exp.Expr) -> exp.Expr:
    template = _parse_template(name, dialect)
    result = exp.paren(template)  # a parent for a template that is only a placeholder
    placeholders = list(result.find_all(exp.Placeholder))
    if len({placeholder.name for placeholder in placeholders}) != len(arguments):
        raise UnsupportedError(f"{template.sql()} is not supported with these arguments")
    for placeholder in placeholders:
        placeholder.replace(_parenthesize_expression(arguments["abc".index(placeholder.name)].copy()))
    return _parenthesize_expression(result.this.pop())


def _parenthesize_expression(node: exp.Expr) -> exp.Expr:
    return exp.paren(node, copy=False) if isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Neg) else node


def _list_expressions(value: object) -> list[exp.Expr]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, exp.Expr)]


def _is_integer(node: exp.Expr) -> bool:
    return node.is_type(*exp.DataType.INTEGER_TYPES)
