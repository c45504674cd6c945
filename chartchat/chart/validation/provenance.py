"""Provenance of a calculated value: derived from the table, or hard-coded in the expression."""

import re
from collections.abc import Callable, Sequence
from enum import Enum

from chartchat.chart.expression import DATUM, Node


class Origin(Enum):
    DATA = "computed from a column or a row count"
    FLAG = "0, 1 or -1 by a test on the row, whose sum is a row count"
    LABEL = "words chosen by the row"
    CONSTANT = "the same for every row"
    HARD_CODED = "numbers that were typed in, chosen by the row"


_COMPARISON_OPERATORS = {"==", "!=", "===", "!==", "<", ">", "<=", ">=", "!"}
_PREDICATE_FUNCTIONS = re.compile(r"is[A-Z]\w*|test|inrange|toBoolean")
_NUMBER = re.compile(r"\W?\s*[-+]?\.?\d[\d.,]*\s*(%|[kKmMbB])?")


def infer_origin(node: Node, get_field_origin: Callable[[str], Origin]) -> Origin:
    if node.field is not None:
        return get_field_origin(node.field)
    origins = [infer_origin(child, get_field_origin) for child in node.children]
    if all(child is Origin.CONSTANT for child in origins):
        return Origin.DATA if node == DATUM else Origin.CONSTANT
    if node.kind == "choice":
        return _infer_choice_origin(node.children[1:], origins[1:], test=node.children[0])
    if node.kind == "member" and origins[0] is Origin.CONSTANT:
        return _infer_lookup_origin(node.children[0])
    if node.kind == "member":
        return origins[0]
    if node.kind in ("array", "object"):
        return _infer_choice_origin(_get_entries(node), origins if node.kind == "array" else origins[1::2])
    if node.value in _COMPARISON_OPERATORS or (node.kind == "call" and _PREDICATE_FUNCTIONS.fullmatch(str(node.value))):
        return Origin.FLAG
    if node.value in ("&&", "||"):
        return _infer_choice_origin(node.children, origins)
    if node.kind == "binary":
        return _infer_arithmetic_origin(node, origins)
    if node.value == "replace" and len(node.children) == 3 and _is_numeric_literal(node.children[2]):
        return Origin.HARD_CODED
    return next(origin for origin in (Origin.HARD_CODED, Origin.DATA, Origin.LABEL, Origin.FLAG) if origin in origins)


def _infer_arithmetic_origin(node: Node, origins: list[Origin]) -> Origin:
    left, right = node.children
    zeroed = node.value == "*" and 0 in (_get_literal_value(left), _get_literal_value(right))
    if zeroed or (node.value in ("-", "/") and left == right):
        return Origin.CONSTANT
    if Origin.DATA in origins and (Origin.HARD_CODED not in origins or node.value in ("*", "/")):
        return Origin.DATA  # a rate for each category still scales the table's own numbers
    if Origin.HARD_CODED in origins or (
        Origin.FLAG in origins and Origin.CONSTANT in origins and not _is_flag_preserving(node, origins)
    ):
        return Origin.HARD_CODED
    return Origin.LABEL if Origin.LABEL in origins else Origin.FLAG


def _is_flag_preserving(node: Node, origins: list[Origin]) -> bool:
    constant = node.children[origins.index(Origin.CONSTANT)]
    return _get_literal_value(constant) in (0, 1, -1) or _is_text_literal(constant)


def _infer_choice_origin(branches: Sequence[Node], origins: Sequence[Origin], test: Node | None = None) -> Origin:
    """Return the origin of a conditional. A numeric branch is hard-coded unless it is null, a flag or a clamp."""
    if Origin.HARD_CODED in origins:
        return Origin.HARD_CODED
    constants = [branch for branch, origin in zip(branches, origins, strict=True) if origin is Origin.CONSTANT]
    numbers = [
        branch for branch in constants if not _is_text_literal(branch) and _get_literal_value(branch) not in (0, None)
    ]
    if Origin.DATA in origins:
        return Origin.DATA if all(_is_clamp(test, number, branches) for number in numbers) else Origin.HARD_CODED
    if any(_get_literal_value(number) not in (1, -1) for number in numbers):
        return Origin.HARD_CODED
    return Origin.LABEL if Origin.LABEL in origins or any(map(_is_text_literal, constants)) else Origin.FLAG


def _is_clamp(test: Node | None, number: Node, branches: Sequence[Node]) -> bool:
    """Return whether the conditional has the form `datum.x > 100 ? 100 : datum.x`."""
    if test is None or test.value not in ("<", ">", "<=", ">=") or number not in test.children:
        return False
    return any(side != number and side in branch.walk() for side in test.children for branch in branches)


def _infer_lookup_origin(table: Node) -> Origin:
    if table.kind not in ("array", "object"):
        return Origin.HARD_CODED
    entries = _get_entries(table)
    return _infer_choice_origin(entries, [Origin.CONSTANT] * len(entries))


def _get_entries(node: Node) -> Sequence[Node]:
    return node.children if node.kind == "array" else node.children[1::2]


def _get_literal_value(node: Node) -> object:
    """Return the value of a literal, or else `node` itself, which equals no value."""
    if (
        node.kind == "unary"
        and node.value == "-"
        and isinstance(number := _get_literal_value(node.children[0]), int | float)
    ):
        return -number
    if node == Node("name", "NaN"):
        return None
    return node.value if node.kind == "literal" else node


def _is_text_literal(node: Node) -> bool:
    return node.kind == "literal" and isinstance(node.value, str) and not _is_numeric_literal(node)


def _is_numeric_literal(node: Node) -> bool:
    return node.kind == "literal" and _NUMBER.fullmatch(str(node.value)) is not None
