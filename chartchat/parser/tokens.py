"""Split a request into word, number, date, clock-time and symbol tokens."""

import re
from dataclasses import dataclass
from typing import Literal

from chartchat.parser.words import fold_text

type TokenKind = Literal["word", "number", "date", "clock", "symbol"]

_TOKEN = re.compile(
    r"""(?P<date>\d{4}-\d\d?-\d\d?(?!\d)|\d{4}-(?:0\d|1[0-2])(?![\d-])|\d\d?/\d\d?/\d{4}|\d{4}/\d\d?/\d\d?(?!\d))
    |(?P<clock>\d\d?(?::\d\d)?\s?[ap]\.?m\b|\d\d?:\d\d\b)
    |(?P<number>(?:(?<![\w%)])-(?=[$€£¥₹\d.]))?[$€£¥₹]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<!\w)(?=\.\d))(?:\.\d+)?
        (?:(?:[km](?:'s)?|mn|bn?|st|nd|rd|th|'?s)(?![^\W_]))?|(?<!\w)['’]\d\d\b)
    |(?P<word>\#[0-9a-f]{6}\b|v/s\b|w/o\b|[^\W\d_][^\W_]*(?:['’][a-z]{1,2}\b)?)
    |(?P<symbol>[<>!=]=|<>|(?<![^\W_])-|(?<=\d[km])-|-(?![^\W\d_])(?<![^\W\d_]-)|[<>=≥≤+*×÷/%,:;()?.&\#$€£–\n])""",
    re.VERBOSE | re.IGNORECASE,
)
_NEGATED_AUXILIARY = re.compile(r"(do|does|did|is|are|was|were|has|have|had|could|would|should)n'?t|(ca|wo)n't")


@dataclass(frozen=True, slots=True)
class Token:
    """`text` is folded, and `source` is the request's text between the offsets `start` and `end`."""

    kind: TokenKind
    text: str
    source: str
    start: int
    end: int


def tokenize_request(request: str) -> list[Token]:
    """Return the tokens of `request`. Negative contractions are expanded and other clitics are dropped."""
    tokens = []
    for match in _TOKEN.finditer(request):
        kind: TokenKind = match.lastgroup  # type: ignore[assignment]
        text = fold_text(match[0]).replace("’", "'").replace("–", "-").replace("\n", ";")
        if kind == "word" and (negated := _NEGATED_AUXILIARY.fullmatch(text)):
            texts = [negated[1] or "can", "not"]
        elif kind == "word":
            texts = [re.sub(r"'(?:s|d|ll|re|ve|m)$|'", "", text)]
        else:
            texts = [re.sub(r"(?<!0)'s$", "", text)]
        tokens += [Token(kind, part, match[0], match.start(), match.end()) for part in texts if part]
    return tokens
