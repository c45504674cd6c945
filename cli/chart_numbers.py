"""Parsing of the `--charts` option, for the command line and the terminal chat."""

import re

from chartchat.errors import InvalidRequestError


def parse_chart_numbers(text: str) -> list[int]:
    """Return the numbers in a list such as "3,1,4", or an empty list for "all"."""
    words = re.findall(r"[^,\s]+", text)
    if words == ["all"]:
        return []
    if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise InvalidRequestError(f"--charts takes chart numbers, such as 3,1,4, or all. {text!r} is neither.")
    return [int(word) for word in words]
