"""Recognize version numbers, in which 1.1 and 1.10 differ."""

import re
from collections.abc import Collection

from chartchat.data.names import split_words
from chartchat.data.ordinals import VERSION

_VERSION_WORDS = re.compile(
    r"\w*versions?|ver|v|release|build|firmware|fw|sdk|api|os|ios|android|rev|revision|patch|section|clause|chapter|wbs"
)
_QUANTITY_WORDS = re.compile(
    r"\w*conversions?|price|cost|amount|total|rate|ratio|value|score|weight|height|length|size|time|hours|avg|mean|share|pct"
)
_MAJOR_MINOR = re.compile(r"[vV]?\d{1,4}[.](?:[1-3]?\d|40)")


def are_versions(cells: Collection[str], name: str) -> bool:
    """Return whether the trimmed `cells` are versions, by the column's `name` or because 1.1 and 1.10 both occur."""
    words = [word for word in split_words(name) if word not in ("no", "number", "name")]
    if any(map(_QUANTITY_WORDS.fullmatch, words)):
        return False
    is_version_name = bool(words) and (words[-1].endswith("version") or words[0] == "version")
    # A decimal may be 2.05 or 2.75. A minor version has no leading zero and is small.
    if not all(map((VERSION if is_version_name else _MAJOR_MINOR).fullmatch, cells)):
        return False
    if is_version_name:
        return any("." in cell for cell in cells)
    return bool(words and _VERSION_WORDS.fullmatch(words[-1])) or any(f"{cell}0" in cells for cell in cells)
