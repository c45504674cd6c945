"""Exact translations of DuckDB's pattern languages: strftime formats and RE2 regular expressions."""

import re
from collections.abc import Iterator

from sqlglot.errors import UnsupportedError

_FORMAT_TOKEN = re.compile(r"%-?.?|[^%]+", re.DOTALL)
_REGEX_TOKEN = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\.|\(\?.?|\{\d+(?:,\d*)?\}|.", re.DOTALL)
_CLASS_TOKEN = re.compile(r"\\.|.", re.DOTALL)
# RE2's classes are ASCII. PostgreSQL's follow the locale, and Java's \s includes the vertical tab.
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_WORD = f"[{_CLASSES['w']}]"
_ASSERTIONS = {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    r"\A": "^",
}
_IGNORE_CASE = "(?i)"


def split_time_format(time_format: str) -> list[str]:
    """Return the specifiers, such as "%Y" and "%-d", and the runs of literal text in `time_format`."""
    return _FORMAT_TOKEN.findall(time_format)


def translate_regex(pattern: str, dialect: str) -> str:
    """Return the RE2 `pattern` for `dialect`. Raise UnsupportedError for a construct with no exact equivalent."""
    flags = {"postgres": "(?i)", "spark": "(?iu)"}[dialect] if pattern.startswith(_IGNORE_CASE) else ""
    return flags + "".join(_translate_tokens(pattern.removeprefix(_IGNORE_CASE), dialect))


def _translate_tokens(pattern: str, dialect: str) -> Iterator[str]:
    for token in _REGEX_TOKEN.findall(pattern):
        if token in ("$", r"\z"):
            yield r"\z" if dialect == "spark" else "$"  # Java's $ also matches before a final newline
        elif token == ".":
            yield r"[^\n]"
        elif token in _ASSERTIONS:
            yield _ASSERTIONS[token]
        elif token[0] == "\\" and (members := _CLASSES.get(token[1:].lower())):
            yield f"[{'^' * token[1].isupper()}{members}]"
        elif token[0] == "\\":
            yield _translate_escape(token)
        elif token[0] == "[":
            yield _translate_class(token)
        elif token.startswith("(?") and token != "(?:":
            raise _build_error(token)
        else:
            yield f"\\{token}" if token in ("{", "}", "]") else token


def _translate_class(token: str) -> str:
    if "[:" in token[1:] or not token[1:]:
        raise _build_error(token)
    negation = "^" * token.startswith("[^")
    members = [
        _CLASSES.get(member[1:]) or _translate_escape(member)
        if member[0] == "\\"
        else re.sub(r"[][&^]", r"\\\g<0>", member)
        for member in _CLASS_TOKEN.findall(token[1 + len(negation) : -1])
    ]
    return f"[{negation}{''.join(members)}]"


def _translate_escape(token: str) -> str:
    if not re.fullmatch(r"\\(?:[tnrf]|[^0-9A-Za-z])", token):
        raise _build_error(token)
    return token


def _build_error(token: str) -> UnsupportedError:
    return UnsupportedError(f"{token} in a regular expression is not supported")
