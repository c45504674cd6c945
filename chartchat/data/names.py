"""Build identifiers that are safe in SQL and in Vega field paths, and tokenize names."""

import re
import unicodedata
from collections.abc import Collection

_MAX_IDENTIFIER_LENGTH = 40
_TRANSLITERATIONS = str.maketrans(
    {"%": " pct ", "#": " no ", "ß": "ss", "ø": "o", "æ": "ae", "ł": "l", "'": "", "’": ""}
)
# DuckDB's reserved words, those that sqlglot cannot parse as a bare name, and one that every JavaScript object has.
_RESERVED_WORDS = """
    all alter analyse analyze and anti any array as asc asof asymmetric at authorization between binary both by case
    cast check collate collation column concurrently constraint constructor create cross current_date current_time
    current_timestamp current_user default deferrable desc describe distinct do drop else end except false fetch for
    foreign freeze from full glob grant group having ilike in initially inner insert intersect into is isnull join
    lambda lateral leading left like limit localtime localtimestamp natural not notnull null offset on only or order
    outer overlaps over pivot pivot_longer pivot_wider placing positional primary qualify references regexp returning
    revoke right rlike rollback select semi session_user show similar some summarize symmetric table tablesample then
    to trailing true union unique unpack unpivot using values variadic verbose when where window with xor
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())


def make_identifier(name: str, reserved_names: Collection[str] = ()) -> str:
    """Return a lower-case id for `name` that needs no quoting and is not in `reserved_names`: `Mass [kg]` is
    `mass_kg`.
    """
    parts = re.findall(r"[^\W_]+", strip_accents(name.lower().translate(_TRANSLITERATIONS)))
    # Long names in one table tend to differ at their ends, so middle words are dropped.
    while len("_".join(parts)) > _MAX_IDENTIFIER_LENGTH and len(parts) > 2:
        del parts[len(parts) // 2]
    base = "_".join(parts)[:_MAX_IDENTIFIER_LENGTH].rstrip("_") or "unnamed"
    if not base[0].isalpha():
        base = f"_{base}"
    if base in _RESERVED:
        base += "_"
    candidate, suffix = base, 1
    while candidate in reserved_names:
        suffix += 1
        candidate = f"{base.rstrip('_')}_{suffix}"
    return candidate


def split_words(name: str) -> list[str]:
    """Return the lower-case, unaccented words of `name`: `orderID` gives order, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    return re.findall(r"[^\W_]+|#", strip_accents(spaced.lower()))


def strip_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def deduplicate_names(names: list[str]) -> list[str]:
    """Return `names` with blanks filled and duplicates numbered."""
    used_names: dict[str, None] = {}
    for index, original in enumerate(names):
        name = base = original or f"Column {index + 1}"
        suffix = 1
        while name in used_names:
            suffix += 1
            name = f"{base} ({suffix})"
        used_names[name] = None
    return list(used_names)
