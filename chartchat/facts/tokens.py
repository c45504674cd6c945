"""Split a text into sentences of tokens: names from the facts, references, dates, numbers and tagged words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from chartchat.facts import lexicon
from chartchat.facts.fact import Fact
from chartchat.facts.lexicon import LETTER, build_alternation
from chartchat.facts.literals import FRACTION, PartialDate, WrittenNumber, match_date, match_number, normalize_unit

type NameKind = Literal["label", "measure", "axis", "name"]
type TokenKind = NameKind | Literal["date", "number", "word", "symbol"]

ASSERTION = re.compile(r" ?\[\[(.*?)\]\]")
_SENTENCE_END = re.compile(
    r"(?:(?<!\bvs)(?<!\bSt)(?<!\bca)(?<!\be\.g)(?<!\bi\.e)(?<!Mio)(?<!Mrd)(?<!\bNo)(?<!approx)(?<!\b[A-Z])[.!?]+[\"”)]*"
    r"(?=\s|$|\[\[)|[。！？]|(?=\n))(?:\s*\[\[.*?\]\])*\s*"
)
_LIST_MARKER = re.compile(r"^\s*(?:\d{1,2}[.)]|[-•*])\s+")
_PHRASE = re.compile(build_alternation(lexicon.TAGS), re.IGNORECASE)
_ORDINAL = re.compile(rf"(\d+)(?:st|nd|rd|th)\b|#(\d+)|{build_alternation(lexicon.ORDINALS)}", re.IGNORECASE)
_WORD = re.compile(rf"\d\d?:\d\d(?::\d\d)?|[{LETTER}][{LETTER}\d_]*|\S")
_DETERMINERS = ("the", "its", "their", "his", "her", "dem")
_REFERENCE = re.compile(r"\{[^{}]+\}")


@dataclass(frozen=True)
class Token:
    """`key` is the case-folded text, or the name as the facts spell it. A reference is a number with its `fact`."""

    kind: TokenKind
    text: str
    key: str = ""
    tags: frozenset[str] = frozenset()
    number: WrittenNumber | None = None
    date: PartialDate = field(default_factory=dict)
    ordinal: int = 0
    fact: Fact | None = None

    @property
    def unit(self) -> str:
        return self.number.unit if self.number else ""

    def has_tag(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


def split_sentences(text: str, names: Mapping[str, NameKind]) -> list[str]:
    """Return the sentences of `text`, which join to it again. Each keeps the assertions that follow it."""
    dotted_names = re.compile(build_alternation(name for name in names if "." in name), re.IGNORECASE)
    protected = rf"{dotted_names.pattern}|\[\[.*?\]\]|(?m:^\s*\d+\.)"
    protected += rf"|\b\d\d?\.(?= (?:Perzentil|{build_alternation(lexicon.MONTHS)}))"
    masked = re.sub(protected, lambda match: match[0].replace(".", "_"), text, flags=re.IGNORECASE)
    ends = sorted({0, len(text), *(match.end() for match in _SENTENCE_END.finditer(masked))})
    return [text[start:end] for start, end in pairwise(ends)]


def tokenize(sentence: str, names: Mapping[str, NameKind], references: Mapping[str, Fact]) -> list[Token]:
    """Return the tokens of `sentence`. `names` maps each spelling to its kind, and `references` is keyed as "{f1}"."""
    tokens = list(_iter_tokens(_LIST_MARKER.sub("", sentence), names, references))
    return [_disambiguate_token(tokens, index) for index in range(len(tokens))]


def _disambiguate_token(tokens: Sequence[Token], index: int) -> Token:
    """Return the token at `index`, retagged if the word after it changes its meaning."""
    token = tokens[index]
    noun = next((other for other in tokens[index + 1 :] if other.key not in _DETERMINERS), token)
    if token.key in ("over", "under", "within", "über", "unter") and (noun.kind == "measure" or noun.has_tag("marker")):
        return replace(token, tags=frozenset({"more" if token.has_tag("over") else "less"}))  # "over budget"
    if token.key in ("tops", "topped", "topping") and noun.number and not noun.date:
        return replace(token, tags=frozenset({"more"}))
    if token.key == "one" and noun.kind == "axis" and tokens[index - 1].key == "only":
        return Token("number", token.text, token.key, number=WrittenNumber(((1, 0),)))
    is_quantity = token.key == "most" and (index == 0 or (noun.key == "of" and tokens[index - 1].key != "the"))
    if token.has_tag("majority") or (is_quantity and (noun.key == "of" or noun.text.endswith("s"))):
        return Token("number", token.text, token.key, frozenset({"majority"}), WrittenNumber(((0.5, 0),), FRACTION))
    return token


def _iter_tokens(text: str, names: Mapping[str, NameKind], references: Mapping[str, Fact]) -> Iterator[Token]:
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        token = max(_iter_candidates(text, position, names, references), key=lambda candidate: len(candidate.text))
        position += len(token.text)
        if token.text != "-" or text[position - 2 : position + 1] == " - ":  # a hyphen only joins words
            yield token


def _iter_candidates(
    text: str, position: int, names: Mapping[str, NameKind], references: Mapping[str, Fact]
) -> Iterator[Token]:
    """Yield each token that could start at `position`. Of those that are equally long, the first is preferred."""
    if (match := _REFERENCE.match(text, position)) and (fact := references.get(match[0])):
        number = WrittenNumber(((fact.value, abs(fact.value) * 1e-9),), normalize_unit(fact.unit))
        yield Token("number", match[0], number=number, fact=fact)
    date_match, phrase = match_date(text, position), _PHRASE.match(text, position)
    if date_match and date_match[0].keys() != {"year"} and names.get(text[position : date_match[1]]) != "label":
        yield Token("date", text[position : date_match[1]], date=date_match[0])
    for name, kind in names.items():
        written = _match_name(text, position, name, kind)
        if written and (kind == "label" or written.casefold() not in lexicon.TAGS):
            yield Token(kind, written, name)
        elif written and kind != "name":  # a column called "Total" or "Month" is also that word
            yield Token(kind, written, name, frozenset(lexicon.TAGS[written.casefold()]))
    if date_match:
        written = text[position : date_match[1]]
        number_match = match_number(written, 0) if written.isdigit() else None
        yield Token("date", written, date=date_match[0], number=number_match[0] if number_match else None)
    if number_match := match_number(text, position):
        written = text[position : number_match[1]]
        tags = frozenset(lexicon.TAGS.get(written.casefold(), ()))
        yield Token("number", written, written.casefold(), tags, number_match[0])
    if match := _ORDINAL.match(text, position):
        ordinal = lexicon.ORDINALS.get(match[0].casefold()) or int((match[1] or match[2])[:9])
        yield Token("word", match[0], match[0].casefold(), ordinal=ordinal)
    if phrase and (tags := frozenset(lexicon.TAGS.get(phrase[0].casefold(), ()))):
        yield Token("word", phrase[0], phrase[0].casefold(), tags)
    if match := _WORD.match(text, position):
        yield Token("word" if match[0][0].isalnum() else "symbol", match[0], match[0].casefold())


def _match_name(text: str, position: int, name: str, kind: NameKind) -> str:
    """Return the text at `position` that spells `name` or its plural, or "". A short label must match in case."""
    end = position + len(name)
    written = text[position:end]
    is_case_sensitive = kind == "label" and (
        len(name) <= 2 or bool(lexicon.TAGS.get(name.casefold(), {"stop"}) - {"stop"})
    )
    if written != name and (is_case_sensitive or written.casefold() != name.casefold()):
        return ""
    if not re.match(rf"[{LETTER}\d]", name[-1]):
        return written
    suffix = re.match(rf"(?:e?s)?(?![{LETTER}\d])" if len(name) > 2 else rf"(?![{LETTER}\d])", text[end : end + 3])
    return written + suffix[0] if suffix else ""
