"""Classify single cells, and the patterns of null markers, total labels and separators."""

import re
from enum import Enum, auto
from functools import lru_cache

from chartchat.data.reading.inference import dates, numbers
from chartchat.data.reading.inference.value_format import trim_cell

type Row = list[str]

# Control characters, line separators, and the overrides that reorder the text around them.
CONTROL_CHARACTERS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
UNCOMPUTED = "#UNCOMPUTED"  # a null marker for a formula that has no result
TOTAL_WORDS = (
    "(?:grand |sub[- ]?|overall )?totals?|totale?s?|totaal|totalt|total g[eé]n[eé]ral|sous-total|sum|summe|suma|soma"
    "|(?:gesamt|zwischen)(?:summe|ergebnis)|insgesamt|gesamt|zusammen|razem|ogółem|celkem|yhteensä|i alt|итого|всего"
    "|合计|合計|总计|小計"
)
OF_WHICH_PREFIX = re.compile(
    r"\W*(?:of which|thereof|davon|darunter|dont|waarvan|di cui|de los cuales)\b\W+\w", re.IGNORECASE
)
_NULL_MARKER = re.compile(
    r"[-–—−.…:*?/_#xX†‡@^♦]+|[$€£] ?-|n[./]? ?[ad]\.?|n[./][prsc]\.?|np|nan|null|none|nil|nat|missing|unknown"
    r"|suppressed|not (?:available|applicable|reported|stated)|no data|tb[cd]|k\. ?a\.|\\n|#[a-z/0]+[!?]?"
    r"|[-+]?inf(?:inity)?|[(\[](?:[a-z]{1,2}|low|-)[)\]]|(?::|\.\.) ?[a-z]{1,2}|<na>|\(blank\)",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.][0-9]+)?")
_SEPARATOR_LINE = re.compile(r"[-=_*+─]{3,}(?:\t[-=_*+─]{3,})*")


class CellType(Enum):
    EMPTY = auto()
    NULL_MARKER = auto()  # stands for a missing number
    NUMBER = auto()
    YEAR = auto()
    DATE = auto()
    TEXT = auto()


@lru_cache(maxsize=1 << 16)
def classify_cell(cell: str) -> CellType:
    text = trim_cell(cell)
    if not text:
        return CellType.EMPTY
    if re.fullmatch(r"(?:18|19|20|21)[0-9]{2}", text):
        return CellType.YEAR
    if _PLAIN_NUMBER.fullmatch(text):
        return CellType.NUMBER
    if number := numbers.parse_number(text):
        has_flag = number.flag and text == number.digits + number.flag
        return classify_cell(number.digits) if has_flag else CellType.NUMBER
    if is_null_marker(text):
        return CellType.NULL_MARKER
    return CellType.DATE if dates.parse_date(text) else CellType.TEXT


def is_null_marker(text: str) -> bool:
    return bool(_NULL_MARKER.fullmatch(text))


def is_separator_row(row: Row) -> bool:
    """Return whether `row` contains only a horizontal rule of dashes or asterisks."""
    return bool(_SEPARATOR_LINE.fullmatch("\t".join(filter(None, map(str.strip, row)))))


def get_filled_indexes(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell and not cell.isspace()]


def normalize_whitespace(text: str) -> str:
    """Return `text` on one line, without control characters or repeated spaces."""
    return " ".join(re.sub(CONTROL_CHARACTERS, " ", text).split())


def format_excerpt(row: Row, max_length: int = 70) -> str:
    """Return the cells of `row` as one quoted string of at most `max_length` characters."""
    text = normalize_whitespace(" ".join(row))
    return repr(text if len(text) <= max_length else text[: max_length - 1] + "…")
