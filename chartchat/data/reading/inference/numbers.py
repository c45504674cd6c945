"""Parse formatted numbers: either decimal mark, digit grouping, units, accounting negatives and footnote flags."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from chartchat.data.column_kinds import is_calendar_part_name, is_key_name, is_unit
from chartchat.data.engine import quote_literal
from chartchat.data.reading.inference.value_format import ColumnHints, ValueFormat, build_match_sql, trim_cell
from chartchat.data.reading.notes import Note
from chartchat.data.table import Assumption

# These patterns run in Python and in DuckDB, so they keep to the syntax that the two share.
_SPACE = " \u00a0\u202f\u2009"
_INTEGER = {
    ".": f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[,'’{_SPACE}][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})",
    ",": f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[.'’{_SPACE}][0-9]{{3}})+)",
}
_DECIMAL = {
    mark: f"(?:{whole}(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?" for mark, whole in _INTEGER.items()
}
_AMBIGUOUS = "[1-9][0-9]{0,2}[.,][0-9]{3}"
_DIGITS = f"[.,]?[0-9](?:[0-9.,'’{_SPACE}]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_BEFORE, _AFTER = f"[-−–+({_SPACE}]*", f"[-){_SPACE}]*"
_NEGATIVE = rf"^[^0-9]*[-−–(]|[0-9][^.,0-9]*-[{_SPACE}]*$|[0-9] ?D[Rr]$"
_CURRENCY = (
    r"(?:[A-Z]{1,2})?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|ZAR"
    r"|HKD|SGD|MXN|CZK|HUF|AED|KRW|TRY|ILS|RUB|THB|kr|zł|Kč|Rs"
)
_FOOTNOTE = r"[*†‡]+|\([a-zA-Z]\)|\[[a-z]{1,4}\]|[ᴱᵖʳ]|[¹²³⁴⁵⁶⁷⁸⁹]"
_FLAG = f"[{_SPACE}][bcdefnprsuz]{{1,3}}|[{_SPACE}]?(?:{_FOOTNOTE})| ?(?:C[Rr]|D[Rr])| ?[EPRpr]"
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "m": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9}
_NUMBER = re.compile(
    rf"{_BEFORE}(?P<currency>{_CURRENCY})?{_BEFORE}(?P<digits>{_DIGITS})(?P<scale>bn|mn|[kKMB]\b|(?(currency)m\b|(?!)))?"
    rf"(?:(?P<flag>{_FLAG})|{_AFTER}(?P<unit>[^-\d()\s]{{1,8}})?{_AFTER})"
)
_PLAIN = re.compile(r"(?:-?[0-9]{1,30}(?:[.][0-9]+)?)?")
_PLAIN_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14})(?:[.][0-9]+)?\n)++")
_PROVEN_FRACTION = re.compile(r"[.](?!0\n|[0-9]{3}\n)")  # neither 7.0 nor the ambiguous 1.234
_FLAGGABLE = r"[.,][0-9]+[EPRr]$|^(?:19|20)[0-9]{2}.$"
_CODE = re.compile(r"0[0-9]+|\+[0-9 ]{9,}|[0-9]{19,}")


@dataclass(frozen=True)
class ParsedNumber:
    digits: str
    marks: str  # the decimal marks under which the digits are a number
    unit: str
    scale: str
    flag: str


@lru_cache(maxsize=1 << 16)
def parse_number(text: str) -> ParsedNumber | None:
    """Split the trimmed cell `text` into its parts, or return None if it is not a number."""
    match = _NUMBER.fullmatch(text)
    if not match or text.count("(") != text.count(")"):
        return None
    digits, unit = match["digits"], match["unit"] or ""
    if unit and (match["currency"] or not (is_currency(unit) or is_unit(unit))):
        return None
    # A letter straight after a short whole number makes a label of it, as in seat 12E, or an amount in pence.
    if len(match["flag"] or "") == 1 and match["flag"] in "EPRpr" and not re.search(_FLAGGABLE, text):
        return None
    marks = "".join(mark for mark, pattern in _DECIMAL.items() if re.fullmatch(pattern, digits))
    parts = ParsedNumber(digits, marks, match["currency"] or unit, match["scale"] or "", match["flag"] or "")
    return parts if marks else None


def is_currency(text: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, text))


def parse_values(cells: Iterable[str]) -> list[float | None]:
    """Return the value of each of `cells` under the likelier decimal mark, for sum checks."""
    texts = [trim_cell(cell) for cell in cells]
    if all(map(_PLAIN.fullmatch, texts)):
        return [float(text) if text else None for text in texts]
    parts = [parse_number(text) for text in texts]
    mark = "," if any(part and part.marks == "," for part in parts) else "."
    values: list[float | None] = []
    for text, part in zip(texts, parts, strict=True):
        if part is None:
            values.append(None)
            continue
        digits = re.sub(f"[^-0-9eE{mark if mark in part.marks else part.marks}]", "", part.digits)
        magnitude = float(digits.replace(",", ".")) * _SCALES.get(part.scale, 1)
        values.append(-magnitude if re.search(_NEGATIVE, text) else magnitude)
    return values


def infer_plain_format(cells: Collection[str], hints: ColumnHints) -> ValueFormat | None:
    """Return a bare cast if `cells` are the whole column and all are plain numbers, else None.

    This gives what `infer_format` would, without parsing each cell or compiling a guard: for a short, wide table those
    are most of the work.
    """
    text = "\n".join(cells) + "\n"
    if not hints.is_complete_sample or text.count("\n") != len(cells) or not _PLAIN_LINES.fullmatch(text):
        return None
    if "." not in text:
        return ValueFormat("integer", f"TRY_CAST({hints.field} AS BIGINT)", is_exhaustive=True)
    if hints.overrides.decimal or not _PROVEN_FRACTION.search(text):
        return None
    convention = None if hints.has_stored_floats else "."
    return ValueFormat(
        "number", f"TRY_CAST({hints.field} AS DOUBLE)", confirmed_convention=convention, is_exhaustive=True
    )


def infer_format(cells: Collection[str], hints: ColumnHints) -> ValueFormat | None:
    """Return the number format of the trimmed `cells`, or None if they are codes or none is a number."""
    parts = {cell: part for cell in cells if (part := parse_number(cell))}
    forced = hints.overrides.kind == "measure"
    if not parts or (not forced and _are_codes(parts, len(cells), hints.name)):
        return None
    units = sorted({part.unit for part in parts.values()} - {""})
    if len(units) > 1 and not forced:
        note = f"kept as text, because it mixes units ({', '.join(units)})."
        return ValueFormat("text", hints.field, frozenset(parts), notes=(note,))
    proven_marks = {part.marks for part in parts.values() if len(part.marks) == 1}
    ambiguous = [cell for cell, part in parts.items() if re.fullmatch(_AMBIGUOUS, part.digits)]
    mark, is_certain = _infer_decimal_mark(proven_marks, ambiguous, parts, hints)
    patterns = {mark: _DECIMAL[mark]} | {other: _DECIMAL[other] for other in proven_marks}
    is_integer = proven_marks <= {mark} and all(_is_integer(part, mark) for part in parts.values())
    if is_integer:
        patterns = {mark: _build_integer_pattern(mark)}
    if not is_certain and not proven_marks:
        patterns = {mark: f"(?:{_AMBIGUOUS}|[0-9]+)"}
    # A column of counts with a few percentages among them has no one unit.
    partial = units == ["%"] and any(not part.unit and part.digits != "0" for part in parts.values())
    return ValueFormat(
        "integer" if is_integer else "number",
        _build_sql(patterns, parts, hints, is_integer, decimal_mark=mark if is_certain else None),
        frozenset(parts),
        unit=units[0] if len(units) == 1 and not partial else None,
        question=None if is_certain else _build_question(hints.name, ambiguous[0], parts[ambiguous[0]].digits),
        notes=tuple(
            _build_notes(
                parts,
                mark if is_certain and (ambiguous or proven_marks) else ".",
                not (proven_marks or hints.overrides.decimal),
                partial,
            )
        ),
        confirmed_convention=mark if proven_marks == {mark} and not hints.has_stored_floats else None,
        is_guess=bool(ambiguous) and not proven_marks,
    )


def _are_codes(parts: dict[str, ParsedNumber], cell_count: int, name: str) -> bool:
    if is_key_name(name) and (len(parts) < cell_count or not all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in parts)):
        return True
    fractions = any(re.search("[.,]", cell) for cell in parts)
    # Seat 12B and a 4K screen are no amounts.
    if not fractions and any(part.scale and not part.unit for part in parts.values()):
        return True
    if all(re.fullmatch(r"[0-9]{16,}|[0-9]+[eE][0-9]+", cell) for cell in parts):
        return True
    return not fractions and not is_calendar_part_name(name) and any(_CODE.fullmatch(cell) for cell in parts)


def _build_integer_pattern(mark: str) -> str:
    """Allow a trailing `.0`, which pandas writes for an integer column that has a null."""
    return f"{_INTEGER[mark]}(?:[{mark}]0)?"


def _is_integer(part: ParsedNumber, mark: str) -> bool:
    return bool(re.fullmatch(_build_integer_pattern(mark), part.digits)) and not part.scale and len(part.digits) < 19


def _infer_decimal_mark(
    proven_marks: set[str], ambiguous: list[str], parts: dict[str, ParsedNumber], hints: ColumnHints
) -> tuple[str, bool]:
    """Return the decimal mark for `ambiguous` cells such as 1,234, and whether there is evidence for it."""
    if hints.has_stored_floats:
        return ".", True
    if hints.overrides.decimal:
        return hints.overrides.decimal, True
    if len(proven_marks) == 1:
        return next(iter(proven_marks)), True
    if proven_marks or not ambiguous:
        return ".", not ambiguous
    if len(confirmed_marks := hints.confirmed_conventions & {".", ","}) == 1:
        return next(iter(confirmed_marks)), True
    if hints.delimiter == "," or parts[ambiguous[0]].unit in ("$", "£"):
        return ".", True
    # Beside a plain 987, 1,234 looks like a thousand; a writer of decimals would seldom use none or just three.
    grouped = any(re.fullmatch("[1-9][0-9]{1,2}", part.digits) for part in parts.values())
    has_comma = "," in parts[ambiguous[0]].digits
    if hints.delimiter == ";":
        return ",", grouped != has_comma
    return ".", grouped or not has_comma


def _build_sql(
    patterns: dict[str, str],
    parts: dict[str, ParsedNumber],
    hints: ColumnHints,
    is_integer: bool,
    decimal_mark: str | None,
) -> str:
    cell, target = hints.trimmed_sql, "BIGINT" if is_integer else "DOUBLE"
    padded = any(re.match("0[0-9]", part.digits) for part in parts.values())
    # Plain cells skip the patterns. DuckDB's cast is lenient: it rounds 1.5, and takes 007, 1_000 and inf.
    branches, cast = [], f"TRY_CAST({hints.field} AS {target})"
    if is_integer:
        branches.append(f"WHEN {cast}::VARCHAR = {hints.field} THEN {cast}")
        branches += [] if padded else [f"WHEN {build_match_sql(cell, _CODE.pattern)} THEN NULL"]
    elif decimal_mark:
        cast = cast if decimal_mark == "." else f"TRY_CAST(replace({hints.field}, ',', '.') AS DOUBLE)"
        is_irregular = f"contains({hints.field}, '_')" + (
            "" if decimal_mark == "." else f" OR contains({hints.field}, '.')"
        )
        branches.append(f"WHEN NOT ({is_irregular}) AND isfinite({cast}) THEN {cast}")
    scales = {part.scale for part in parts.values()} - {""}
    unit, flag = (
        _build_alternation(part.unit for part in parts.values()),
        _build_alternation(part.flag for part in parts.values()),
    )
    factor = f"CASE WHEN regexp_matches({cell}, {quote_literal(_NEGATIVE)}) THEN -1 ELSE 1 END"
    for scale in sorted(scales):
        factor += f" * CASE WHEN regexp_matches({cell}, '[0-9]{scale}\\b') THEN {_SCALES[scale]} ELSE 1 END"
    for mark, body in patterns.items():
        pattern = f"{_BEFORE}{unit}{_BEFORE}{body}{_build_alternation(scales)}{_AFTER}{unit}{_AFTER}{flag}"
        digits = f"regexp_replace(regexp_extract({cell}, {quote_literal(_DIGITS)}), '[^-0-9eE{mark}]', '', 'g')"
        branches.append(
            f"WHEN {build_match_sql(cell, pattern)} THEN TRY_CAST(replace({digits}, ',', '.') AS {target}) * {factor}"
        )
    return f"CASE {' '.join(branches)} END"


def _build_alternation(texts: Iterable[str]) -> str:
    escaped = (re.sub(r"[$*()\[\].+?^|{}\\]", r"\\\g<0>", text) for text in sorted(set(texts)))
    return f"(?:{'|'.join(escaped)})?"


def _build_question(name: str, cell: str, digits: str) -> str:
    large, small = re.sub("[.,]", "", digits), digits.replace(",", ".")
    if_point, if_comma = (large, small) if "," in digits else (small, large)
    return (
        f"In {name}, is {cell} the number {if_point} or {if_comma}? "
        f"Say 'decimal point' for {if_point}, or 'decimal comma' for {if_comma}."
    )


def _build_notes(parts: dict[str, ParsedNumber], mark: str, is_guess: bool, partial: bool) -> Iterable[Note]:
    if mark == ",":
        text = "read with a decimal comma, and any point as a thousands mark."
        yield Assumption(kind="decimal_mark", text=text) if is_guess else text
    if partial:
        text = "only some cells are percentages; each was read as the number that it shows."
        yield Assumption(kind="mixed_percentages", text=text)
    flags = {part.flag.strip().upper() for part in parts.values()} - {""}
    if "DR" in flags:
        yield Assumption(kind="sign", text="amounts marked DR were read as negative.")
    if flags - {"CR", "DR"}:
        yield "flags after numbers were left out."
