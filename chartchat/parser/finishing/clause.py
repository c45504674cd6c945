"""`Clause`: a piece of a request from which a reader takes the words that it understands."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from chartchat.chart.definition import ChartDefinition, Edit, SetStyle, Style
from chartchat.parser.phrases import Phrase
from chartchat.query.nodes import get_column_ids

type PhraseReader = Callable[[str], list[Phrase]]  # the grammar's phrases that span a whole text, the best first
type Edits = list[Edit] | None

QUOTATION = re.compile(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)""")
NUMBER = r"(?:-?[$€£]?\d[\d,]*(?:\.\d+)?(?:\s?(?:k|m|bn|thousand|million|billion)\b|\s?%)?|zero)"
REMOVAL = (
    r"remove|hide|drop|delete|lose|kill|ditch|rid|without|no|none|(?<!read )off|"
    r"disable|suppress|clear|away|strip|out|not|"
    r"do ?n['’]?t|gone|nix|scrap|skip|unnecessary|redundant"
)
# Words that add nothing to a finishing request, once its subject is known.
_FILLER_WORDS = """
    a about add adding again all along also am an and any are around as at be bit both but by can change chart could d
    display do draw each easier easy entirely every everything fine for from get give go goes graph have i if in include
    insert instead into is it its just keep kindly legible let lets like little ll look looks m make maybe me mind more
    move much my need needs nice now of ok okay on one only onto our over overall place please pls plot position
    possible put quick rather read readability readable really s set shift should show showing shown shows side sit
    slide slightly so some stick switch take than thank thanks that the their them then there these they this those to
    too touch try turn up us use using very want we whole will with would you re need needed see prefer good great
    three two four total dollar dollars going
"""
_FILLERS = frozenset(_FILLER_WORDS.split())
_MAGNITUDES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
# Words of another operation, or of a setting that no reader takes. A clause that has one left over was misread.
_SIGNIFICANT_WORDS = re.compile(
    r"bold|italic|underline|border|outline|box|frame|shadow|background|transparen\w+|opa\w+|logo|icon|image|wrap\w*|"
    r"cent(?:er|re)\w*|align\w*|inside|exclud\w+|except|filter\w*|sort\w*|order|revers\w+|split|per|versus|vs|"
    r"forecast\w*|why|legend|grid\w*|title|colou?r\w*|log|decimals?|remove|hide|delete|without|no|not|"
    r"shad\w+|band|annotat\w+|gap|difference|target|first|last|latest|peak|value|number"
)
_DATA_CATEGORIES = frozenset((
    "VALUE", "CONDITION", "NUMBER", "COLOR", "CALCULATION", "MONTH", "YEAR", "ENCODING_SETTING", "RESIZE", "EXTREME",
    "AGGREGATE", "PERIODIC",
))  # fmt: skip
_MAX_IGNORED_WORDS = 5


@dataclass
class Clause:
    text: str
    current: ChartDefinition | None
    read_phrases: PhraseReader

    @property
    def style(self) -> Style:
        return self.current.style if self.current else Style()

    @property
    def remaining_words(self) -> list[str]:
        return [word for word in re.findall(r"[^\W_]+", self.text.lower()) if word not in _FILLERS]

    @property
    def is_exhausted(self) -> bool:
        """Whether the remaining words are only fillers, and a few that mean nothing on this table."""
        words = self.remaining_words
        return len(words) <= _MAX_IGNORED_WORDS and not any(map(self.is_significant, words))

    def is_significant(self, word: str) -> bool:
        shown = get_column_ids(self.current.query) if self.current else ()
        phrases = self.read_phrases(word)
        names_other_column = any(
            phrase.category == "COLUMN"
            and phrase.value.column.id not in shown
            and word in phrase.value.column.name.lower()
            for phrase in phrases
        )
        has_meaning = any(phrase.category in _DATA_CATEGORIES for phrase in phrases)
        return self.current is None or names_other_column or has_meaning or bool(_SIGNIFICANT_WORDS.fullmatch(word))

    def has_words(self, pattern: str) -> bool:
        return _compile_words(pattern).search(self.text) is not None

    def take_words(self, pattern: str) -> re.Match[str] | None:
        """Remove every match of `pattern` as whole words, and return the first."""
        compiled = _compile_words(pattern)
        match = compiled.search(self.text)
        self.text = compiled.sub(" ", self.text)
        return match

    def take_choice[T](self, patterns: dict[T, str]) -> T | None:
        """Remove the words of every key of `patterns`, and return the first key that had any."""
        return next(iter([key for key, pattern in patterns.items() if self.take_words(pattern)]), None)

    def take_numbers(self) -> list[float]:
        numbers = [parse_number(match[0]) for match in _compile_words(NUMBER).finditer(self.text)]
        self.take_words(NUMBER)
        return numbers

    def take_quotation(self) -> str | None:
        match = QUOTATION.search(self.text)
        if match is None:
            return None
        self.text = f"{self.text[: match.start()]} {self.text[match.end() :]}"
        return match[1] or match[2]

    def find_value(self, text: str, category: str) -> Any:
        """Return the value of the grammar's best `category` phrase for `text`, without its filler words, or None."""
        words = text.replace(":", " ").strip(" .,!?-").split()
        while words and words[0].lower() in _FILLERS:
            words.pop(0)
        while words and words[-1].lower().strip(".,!?") in _FILLERS:
            words.pop()
        phrases = self.read_phrases(" ".join(words)) if words else ()
        return next((phrase.value for phrase in phrases if phrase.category == category), None)


def _compile_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.IGNORECASE)


def parse_number(text: str) -> float:
    match = re.fullmatch(r"(-?)[$€£]?([\d,.]+)\s?(\w*)%?", text.lower())
    return float(match[1] + match[2].replace(",", "")) * _MAGNITUDES.get(match[3], 1) if match else 0


def unquote_text(text: str) -> str:
    """Return free text without its quotes, or without the politeness and punctuation that end a request."""
    text = re.sub(r"(?:[,\s]+(?:please|pls|thanks|thank you|instead))*[\s.!?]*$", "", text.strip(), flags=re.IGNORECASE)
    match = QUOTATION.fullmatch(text)
    return match[1] or match[2] if match else text


def set_style(**fields: Any) -> list[Edit]:
    return [SetStyle(Style(**fields))]
