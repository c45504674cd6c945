"""Labels that suggest a total or a derived line. A label only lowers the evidence that the arithmetic must give."""

import re

from chartchat.data.reading.inference.cells import TOTAL_WORDS, Row, is_null_marker, normalize_whitespace

_MAX_LABEL_LENGTH = 120
_SEARCHED_CELLS = 8
_PLAIN = re.compile(rf"\W*(?:{TOTAL_WORDS})\W*(?:\(.*\)|\d\)?)?", re.IGNORECASE)
_LABEL = re.compile(
    rf"\W*(?:{TOTAL_WORDS})(?:\W.*)?|.*\W(?:{TOTAL_WORDS}|ergebnis)\W*|(?:all|overall|both sexes)(?: .*)?",
    re.IGNORECASE,
)
_LABEL_PREFILTER = re.compile(rf"{TOTAL_WORDS}|ergebnis|all|both")
_AFFIX = re.compile(rf"^\W*(?:{TOTAL_WORDS})\b\W*(?:(?:for|of) )?|\W*\b(?:{TOTAL_WORDS}|ergebnis)\W*$", re.IGNORECASE)
_DERIVED = re.compile(
    r"\b(?:gross|net|profit|loss|ebit(?:da)?|ebt|margin|surplus|deficit|earnings|result(?:at|ado)?|contribution"
    r"|operating income|income before|\w*ergebnis|\w*gewinn|\w*ertrag|\w*überschuss|marge|bénéfice|beneficio|winst)\b",
    re.IGNORECASE,
)


def is_total_label(cell: str) -> bool:
    return len(cell) < _MAX_LABEL_LENGTH and bool(_LABEL.fullmatch(cell.strip()))


def is_plain_total(cell: str) -> bool:
    """Return whether `cell` is a word for total and nothing else."""
    return bool(_PLAIN.fullmatch(cell))


def is_derived_label(cell: str) -> bool:
    """Return whether `cell` reads as a computed line of a statement, such as Gross Profit."""
    return len(cell) < _MAX_LABEL_LENGTH and bool(_DERIVED.search(cell))


def is_blank_label(cell: str) -> bool:
    """Return whether `cell` is empty or a placeholder such as `--`."""
    text = cell.strip()
    return not text or (not any(map(str.isalnum, text)) and is_null_marker(text))


def find_total_label(row: Row) -> str | None:
    """Return the first of the leading cells of `row` that is a total label."""
    cells = row[:_SEARCHED_CELLS]
    if not _LABEL_PREFILTER.search("\t".join(cells).lower()):
        return None
    return next((normalize_whitespace(cell) for cell in cells if is_total_label(cell)), None)


def get_label_subject(label: str) -> str:
    """Return `label` in lower case without its word for total: `Total for Rent` and `Less Rent:` both give `rent`."""
    subject = _AFFIX.sub("", normalize_whitespace(label[:_MAX_LABEL_LENGTH])).casefold().strip(" :")
    return re.sub(r"^(?:less|plus):? ", "", subject)
