"""Numbers and dates as people write them, in several locales."""

import re
import unicodedata
from dataclasses import dataclass

from chartchat.facts import lexicon
from chartchat.facts.lexicon import build_alternation
from chartchat.query.number_format import CURRENCY_SYMBOLS

FRACTION = "fraction"  # the unit of "a third", which may be a share or a ratio
APPROXIMATE_TOLERANCE = 0.06
FRACTION_TOLERANCE = 0.1

type PartialDate = dict[str, int]  # any of year, half, quarter, month, day and weekday

_DIGITS = r"\d{1,3}(?:[ '’]\d{3})+(?![\d])(?:[.,]\d+)?|\d+(?:[.,]\d+)*(?:e[+-]\d{1,2})?|\.\d+"
_CARDINAL = build_alternation(lexicon.CARDINALS)
_SCALE = build_alternation(lexicon.SCALES)
_NUMBER = re.compile(
    rf"(?P<sign>(?<![\w%)])[-−+])?(?P<currency>(?:US)?[{CURRENCY_SYMBOLS}] ?|(?:USD|EUR|GBP|JPY) ?)?"
    rf"(?P<inner_sign>(?<=[{CURRENCY_SYMBOLS}])[-−])?"
    rf"(?:(?P<myriads>(?:\d[\d,.]*[兆億万])+\d[\d,]*万?)|(?P<digits>{_DIGITS})"
    rf"|(?P<words>(?:{_CARDINAL})(?:-(?:{_CARDINAL}))?|an?(?= (?:hundred|thousand|[mb]illion|hour))))"
    rf"(?: ?(?P<scale>{_SCALE})(?:(?<=Mio|Mrd|Tsd)\.)?(?: (?P<second_scale>\w+illion))?)?"
    rf"(?: ?(?P<unit>{build_alternation(lexicon.UNITS)}))?",
    re.IGNORECASE,
)
_FRACTION = re.compile(
    rf"(?:(?P<numerator>a|{_CARDINAL})[ -](?P<denominator>{'|'.join(lexicon.DENOMINATORS)})s?"
    r"|(?<!first )(?<!second )half)(?![\w-])(?! (?:earlier|later|ago|before))",
    re.IGNORECASE,
)
_ENGLISH_WORD = re.compile(
    r"\b(the|is|are|at|with|of|and|has|had|for|from|to|by|than|all|was|were|both|its)\b", re.IGNORECASE
)
_ODDS = re.compile(rf"({_CARDINAL}) in (?:every )?({_CARDINAL})", re.IGNORECASE)
_MULTIPLE = re.compile(build_alternation(lexicon.MULTIPLES), re.IGNORECASE)
_MONTH = rf"(?P<month>{build_alternation(lexicon.MONTHS)})"
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)(?![.,]?\d)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![.,]?\d)"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}-(?P<month>[01]\d)(?:-{_DAY})?(?!\d)",
        rf"(?:{_YEAR}年)?(?P<month>1?\d)月(?:{_DAY}日)?",
        rf"{_DAY}\.? (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH}\.? {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH}(?:\.? (?:of |de )?{_YEAR})?",
        rf"Q(?P<quarter>[1-4])(?: (?:of )?{_YEAR})?",
        rf"(?P<quarter>first|second|third|fourth|last|final)[ -]quarter(?: (?:of )?{_YEAR})?",
        rf"(?P<half>first|second)[ -]half(?: (?:of )?{_YEAR})?",
        rf"H(?P<half>[12])(?: {_YEAR})?(?!\w)",
        rf"{_YEAR}[ -]?Q(?P<quarter>[1-4])",
        rf"(?:FY ?)?{_YEAR}(?! ?(?:%|{_SCALE}))年?",
        rf"(?P<weekday>{build_alternation(lexicon.WEEKDAYS)})",
    )
]


@dataclass(frozen=True)
class WrittenNumber:
    """`readings` are (value, rounding error) pairs: "1.234" has two, since its point may group thousands."""

    readings: tuple[tuple[float, float], ...]
    unit: str = ""
    has_sign: bool = False
    has_scale: bool = False

    @property
    def value(self) -> float:
        return self.readings[0][0]

    def matches(self, actual: float, *, is_approximate: bool = False) -> bool:
        """Return whether `actual` rounds to this number. With `is_approximate`, a few percent of error also pass."""
        tolerance = APPROXIMATE_TOLERANCE * abs(actual) if is_approximate else 0
        return any(abs(actual - value) <= max(error * (1 + 1e-6), tolerance) for value, error in self.readings)


def normalize_text(text: str) -> str:
    """Return `text` with ASCII digits, spaces and apostrophes, and without Markdown emphasis."""
    return unicodedata.normalize("NFKC", text).replace("’", "'").replace("**", "").replace("`", "")


def is_english(text: str) -> bool:
    return bool(_ENGLISH_WORD.search(text))


def normalize_unit(unit: str) -> str:
    return lexicon.UNITS.get(unit.strip().casefold(), unit.strip())


def match_number(text: str, position: int) -> tuple[WrittenNumber, int] | None:
    """Return the number that starts at `position` in `text`, and the index of its end."""
    if match := _FRACTION.match(text, position):
        numerator = lexicon.CARDINALS.get((match["numerator"] or "").casefold(), 1)
        value = numerator / lexicon.DENOMINATORS[(match["denominator"] or "half").casefold()]
        if value < 1:  # "seven quarters" counts periods
            return WrittenNumber(((value, value * FRACTION_TOLERANCE),), FRACTION), match.end()
    if (match := _ODDS.match(text, position)) and (total := lexicon.CARDINALS[match[2].casefold()]):
        value = lexicon.CARDINALS[match[1].casefold()] / total
        return WrittenNumber(((value, value * FRACTION_TOLERANCE),), FRACTION), match.end()
    if match := _MULTIPLE.match(text, position):
        value = lexicon.MULTIPLES[match[0].casefold()]
        return WrittenNumber(((value, value * FRACTION_TOLERANCE),), "×"), match.end()
    match = _NUMBER.match(text, position)
    if not match or (match[0].casefold() == "one" and text[match.end() : match.end() + 1] != "-"):
        return None
    scale = lexicon.SCALES[match["scale"].casefold()] if match["scale"] else 1
    scale *= lexicon.SCALES.get(match["second_scale"], 1)
    if match["myriads"]:
        parts = re.findall(r"([\d,.]+)(\D?)", match["myriads"])
        terms = [(_parse_digits(digits)[0][0], lexicon.SCALES.get(unit, 1)) for digits, unit in parts]
        readings = [(sum(value * unit for value, unit in terms), terms[-1][1] / 2)]
    elif match["words"]:
        readings = [(sum(lexicon.CARDINALS.get(word, 1) for word in match["words"].casefold().split("-")), 0.5)]
    else:
        readings = _parse_digits(match["digits"].rstrip(".,"))[: 1 if is_english(text) else None]
    sign_text = match["inner_sign"] or match["sign"]
    sign = -1 if sign_text in ("-", "−") else 1
    scaled = tuple((sign * value * scale, error * scale) for value, error in readings)
    unit = normalize_unit(match["currency"] or match["unit"] or "")
    return WrittenNumber(scaled, unit, bool(sign_text), bool(match["scale"])), match.end()


def _parse_digits(digits: str) -> list[tuple[float, float]]:
    """Return the value and rounding error of `digits` with a decimal point, then with a decimal comma, where valid."""
    readings = []
    for separator, decimal_mark in ((",", "."), (".", ",")):
        whole, _, fraction = re.sub("[ '’]", separator, digits).partition(decimal_mark)
        is_grouped = re.fullmatch(rf"\d*|[1-9]\d{{0,2}}(?:\{separator}\d{{2,3}})*\{separator}\d{{3}}", whole)
        if is_grouped and (not fraction or fraction.isdigit()):
            whole = whole.replace(separator, "")
            # Trailing zeros may be rounding, if two significant digits remain: 1,200,000.
            zero_count = min(len(whole) - len(whole.rstrip("0")), len(whole) - 2, 30) if len(whole) > 3 else 0
            readings.append((float(f"{whole}.{fraction}0"), 10.0 ** (-len(fraction) or zero_count) / 2))
    if not readings and re.fullmatch(r"[\d.]+e[+-]\d+", digits, re.IGNORECASE) and digits.count(".") < 2:
        readings.append((float(digits), float(digits) * 0.005))
    return list(dict.fromkeys(readings)) or [(float("nan"), 0)]


def match_date(text: str, position: int) -> tuple[PartialDate, int] | None:
    """Return the date that starts at `position` in `text`, and the index of its end."""
    matches = [match for pattern in _DATES if (match := pattern.match(text, position))]
    match = max(matches, key=re.Match.end, default=None)
    if match is None or (match[0].isalpha() and match[0].islower()):  # "may", "march", "sat"
        return None
    names = lexicon.MONTHS | lexicon.WEEKDAYS | lexicon.ORDINALS | {"first": 1, "last": 4, "final": 4}
    fields = {name: part.casefold() for name, part in match.groupdict().items() if part}
    return {name: int(part) if part.isdigit() else names[part] for name, part in fields.items()}, match.end()
