"""Parsing of slash command arguments. A path needs no quotes, even if it contains spaces."""

import re
import shlex
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from chartchat.cli.file_names import make_file_stem
from chartchat.errors import ChartChatError
from chartchat.redaction import register_secrets, unwrap_url


def extract_flag(text: str, name: str) -> tuple[str, bool]:
    """Return `text` without `--name`, and whether the flag was present."""
    rest, match_count = re.subn(rf"(^|\s+)--{name}(?=\s|$)", "", text)
    return rest.strip(), bool(match_count)


def extract_option(text: str, name: str, *, greedy: bool = False) -> tuple[str, str | None]:
    """Return `text` without `--name VALUE`, and the value.

    The value is a quoted string or one word. If `greedy`, an unquoted value extends to the next option.
    """
    unquoted = r".+?(?=\s+--\w|$)" if greedy else r"(?!--)\S+"
    match = re.search(rf"""(?:^|\s+)--{name}[\s=]+("[^"]*"(?!\S)|'[^']*'(?!\S)|{unquoted})""", text)
    return (text.replace(match[0], "", 1).strip(), _strip_quotes(match[1])) if match else (text, None)


def parse_positional(text: str) -> str:
    """Return `text` unquoted. Raise ChartChatError if it still contains an option."""
    if match := re.search(r"(?:^|\s)(--\w\S*)", text):
        raise ChartChatError(f"The option {match[1]} is unknown here, or lacks its value. /help lists the options.")
    return _strip_quotes(text)


def parse_number(text: str, noun: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ChartChatError(f"{text!r} is not a {noun} number. Leave it out to pick from a list.")
    return int(text)


def parse_path(text: str) -> Path:
    path = Path(parse_positional(text))
    with suppress(RuntimeError):  # "~name" may be a file, and no user
        return path.expanduser()
    return path


def parse_sources(text: str) -> list[str]:
    """Return `text` as one path if that exists, otherwise as the paths and URLs of a shell-style split."""
    register_secrets(text)
    if "://" in (url := unwrap_url(text)) and url != text:
        return [url]
    words = [text]
    with suppress(ValueError, OSError):
        words = words if parse_path(text).exists() else shlex.split(text)
    return [word if "://" in word else str(parse_path(word).absolute()) for word in words]


def find_unused_path(stem: str, suffix: str) -> Path:
    """Return a path in the working directory, derived from `stem`, that no existing file has."""
    slug = make_file_stem(stem)
    names = chain([slug], (f"{slug}_{copy}" for copy in count(2)))
    return next(Path(name + suffix) for name in names if not _is_name_taken(name, suffix))


def _is_name_taken(name: str, suffix: str) -> bool:
    """Return whether a file has `name`, or a numbered form of it (name-1, name-2) from an export of several charts."""
    return Path(name + suffix).exists() or any(Path().glob(f"{name}-[0-9]*{suffix}"))


def _strip_quotes(text: str) -> str:
    return text[1:-1] if text[1:] and text[0] == text[-1] and text[0] in "'\"" else text
