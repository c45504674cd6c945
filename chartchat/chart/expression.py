"""A parser for Vega's expression language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

MAX_DEPTH = 150


@dataclass(frozen=True)
class Node:
    """What `value` and `children` hold depends on `kind`.

    literal: the value. name: the name. member: the object and the key. call: the function's name, and its arguments.
    unary and binary: the operator, and its operands. choice: the three parts of `a ? b : c` or `if(a, b, c)`.
    array: the items. object: keys and values in turn. regex: the source.
    """

    kind: str
    value: Any = None
    children: tuple[Node, ...] = ()

    @property
    def field(self) -> str | None:
        """The name in `datum.name` or `datum["name"]`."""
        if self.kind == "member" and self.children[0] == DATUM and self.children[1].kind == "literal":
            return str(self.children[1].value)
        return None

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.children:
            yield from part.walk()


DATUM = Node("name", "datum")

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>(?:[^\W\d]|\$)[\w$\u0300-\u036f\u0900-\u0eff]*)
    |(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |(?P<sign>===|!==|>>>|[=!<>]=|&&|\|\||<<|>>|[-+*/%<>!~&|^?:,.()\[\]{}])
    |(?P<end>\Z))""",
    re.VERBOSE,
)
_REGEX_TAIL = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/[gimuy]*")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}
_KEYWORD_LITERALS = {"true": True, "false": False, "null": None}
_OPERATORS_BY_PRECEDENCE = ("||", "&&", "|", "^", "&", "== != === !==", "< > <= >=", "<< >> >>>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, signs in enumerate(_OPERATORS_BY_PRECEDENCE, 1) for operator in signs.split()}


@lru_cache(1024)
def parse_expression(text: str) -> Node:
    """Return the syntax tree of `text`. Raise ValueError on a syntax error or nesting deeper than MAX_DEPTH."""
    try:
        parser = _Parser(text)
        tree = parser.parse_conditional()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if parser.kind != "end":
        raise parser.build_syntax_error()
    level = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [part for node in level for part in node.children]):
            return tree
    raise ValueError("it is nested too deeply")


def unquote_string(literal: str) -> str:
    """Return the value of the string `literal`, combining escaped surrogate pairs."""
    return _ESCAPE.sub(_decode_escape, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1] or match[2]
    return chr(int(code, 16)) if code else _ESCAPED_CHARACTERS.get(match[3], match[3])


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.start, self.end, self.kind, self.token = text, 0, 0, "", ""
        self.advance_token()

    def advance_token(self) -> str:
        consumed, self.start = self.token, self.end
        match = _TOKEN.match(self.text, self.start)
        if not match or not match.lastgroup:
            raise self.build_syntax_error()
        self.kind, self.token, self.end = match.lastgroup, match[match.lastgroup], match.end()
        return consumed

    def build_syntax_error(self) -> ValueError:
        rest = self.text[self.start :].strip()
        return ValueError(f"it goes wrong at {rest[:30]!r}" if rest else "it ends too soon")

    def accept_token(self, operator: str) -> bool:
        return self.token == operator and bool(self.advance_token())

    def expect_token(self, operator: str) -> None:
        if not self.accept_token(operator):
            raise self.build_syntax_error()

    def parse_conditional(self) -> Node:
        test = self.parse_binary(1)
        if not self.accept_token("?"):
            return test
        then = self.parse_conditional()
        self.expect_token(":")
        return Node("choice", None, (test, then, self.parse_conditional()))

    def parse_binary(self, min_precedence: int) -> Node:
        left = self.parse_unary()
        while (precedence := _PRECEDENCE.get(self.token, 0)) >= min_precedence:
            left = Node("binary", self.advance_token(), (left, self.parse_binary(precedence + 1)))
        return left

    def parse_unary(self) -> Node:
        if self.token in ("-", "+", "!", "~"):
            return Node("unary", self.advance_token(), (self.parse_unary(),))
        node = self.parse_primary()
        while True:
            if self.accept_token("["):
                node = Node("member", None, (node, self.parse_conditional()))
                self.expect_token("]")
            elif self.accept_token("."):
                if self.kind != "name":
                    raise self.build_syntax_error()
                node = Node("member", None, (node, Node("literal", self.advance_token())))
            elif self.token == "(" and node.kind == "member":
                raise ValueError("Vega has no methods; write upper(datum.x), not datum.x.toUpperCase()")
            else:
                return node

    def parse_primary(self) -> Node:
        if self.kind == "number":
            digits = self.advance_token()
            number = float(int(digits[:200], 16) if digits[:2] in ("0x", "0X") else digits)
            return Node("literal", int(number) if number.is_integer() and abs(number) < 2**53 else number)
        if self.kind == "text":
            return Node("literal", unquote_string(self.advance_token()))
        if self.kind == "name":
            return self.parse_name(self.advance_token())
        if self.token == "/" and (tail := _REGEX_TAIL.match(self.text, self.end)):
            self.end = tail.end()
            return Node("regex", self.advance_token() + tail[0])
        if self.accept_token("["):
            return Node("array", None, self.parse_list("]"))
        if self.accept_token("{"):
            return Node("object", None, self.parse_list("}"))
        self.expect_token("(")
        inner = self.parse_conditional()
        self.expect_token(")")
        return inner

    def parse_name(self, name: str) -> Node:
        if name in _KEYWORD_LITERALS:
            return Node("literal", _KEYWORD_LITERALS[name])
        if not self.accept_token("("):
            return Node("name", name)
        arguments = self.parse_list(")")
        return (
            Node("choice", None, arguments) if name == "if" and len(arguments) == 3 else Node("call", name, arguments)
        )

    def parse_list(self, closing_token: str) -> tuple[Node, ...]:
        items: list[Node] = []
        while not self.accept_token(closing_token):
            if closing_token == "}":
                items.append(Node("literal", self.advance_token()) if self.kind == "name" else self.parse_primary())
                self.expect_token(":")
            items.append(self.parse_conditional())
            if self.token != closing_token:
                self.expect_token(",")
        return tuple(items)
