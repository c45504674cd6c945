"""The one place where a number is rounded for a reader."""

import math
import re

CURRENCY_SYMBOLS = "$€£¥₹₩₽₺"
SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"))
RATIO_UNIT = "×"
POINTS_UNIT = "points"
_UNIT_SYMBOLS = {"percent": "%", "per cent": "%", "pct": "%", "usd": "$", "eur": "€", "gbp": "£", "inr": "₹"}
_SCALE_WORD = r"(thousand|million|billion|trillion|mn|bn)s?"
_SCALED_UNIT = re.compile(
    rf"((?:[A-Z]{{1,2}})?[{CURRENCY_SYMBOLS}]|) ?(?:in )?(?:{_SCALE_WORD}|(?<=[{CURRENCY_SYMBOLS}])([kmb]))", re.I
)
_SCALED_NAME = re.compile(rf"(?<![a-z])(?:{_SCALE_WORD}|[{CURRENCY_SYMBOLS}] ?([kmb]))(?![a-z])", re.I)
_UNSCALED_NAME = re.compile(r"(?<![a-z])per(?![a-z])|/|\d ?[a-z]*illion|count|number|share|correl", re.I)


def normalize_unit(unit: str) -> str:
    return _UNIT_SYMBOLS.get(unit.casefold(), unit)


def is_currency_prefix(unit: str | None) -> bool:
    return bool(unit) and str(unit)[-1] in CURRENCY_SYMBOLS


def split_scale(unit: str, measure_name: str = "") -> tuple[str, str]:
    """Return `unit` without its scale, and the scale that it or `measure_name` states: "£m", "Assets (billions)"."""
    if match := _SCALED_UNIT.fullmatch(unit):
        return match[1], match[2] or match[3]
    can_scale = (not unit or is_currency_prefix(unit)) and not _UNSCALED_NAME.search(measure_name)
    if can_scale and (match := _SCALED_NAME.search(measure_name)):
        return unit, (match[1] or match[2]).casefold()
    return unit, ""


def format_number(value: float, unit: str | None = "", *, short: bool = False) -> str:
    """Return `value` with its `unit`. Below a billion every whole digit is kept, unless `short` asks for fewer."""
    sign, unit = "-" if value < 0 else "", normalize_unit(unit or "")
    base_unit, scale = split_scale(unit)
    if scale:
        return format_scaled_number(value, base_unit, scale, short=short)
    digits = _format_magnitude(abs(value), unit, short)
    if is_currency_prefix(unit):
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{unit}" if unit in ("", "%", RATIO_UNIT) else f"{sign}{digits} {unit}"


def format_scaled_number(value: float, unit: str, scale: str, *, short: bool = False) -> str:
    """Return `value`, which is already in units of `scale`, such as "£3.1m"."""
    digits = f"{abs(value):,.0f}" if abs(value) >= 1e6 else _format_magnitude(abs(value), "", short)
    return f"{'-' if value < 0 else ''}{unit}{digits}{' ' if len(scale) > 2 else ''}{scale}"


def format_threshold(value: float, unit: str | None = "") -> str:
    """Return a constant of a filter or a formula with every digit, since rounding would misstate it."""
    digits = f"{abs(value):,.12f}".rstrip("0").rstrip(".") if abs(value) < 1e3 else f"{abs(value):,.15g}"
    sign = "-" if value < 0 else ""
    if is_currency_prefix(unit):
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{unit or ''}" if unit in (None, "", "%") else f"{sign}{digits} {unit}"


def _format_magnitude(magnitude: float, unit: str, short: bool) -> str:
    magnitude *= 1 + 1e-13 * (magnitude != int(magnitude))  # a half rounds up, in whatever order a sum was added
    if magnitude >= 1e15 or 0 < magnitude < 1e-6:
        return f"{magnitude:.3g}"
    if magnitude >= (1e6 if short else 1e9):
        scale, letter = next(pair for pair in SCALES if float(f"{magnitude:.3g}") >= pair[0])
        return f"{magnitude / scale:.3g}{letter}" if short else f"{round(magnitude / scale, 2):g}{letter}"
    has_exact_cents = magnitude < 10_000 and not short and abs(magnitude - round(magnitude, 2)) < 1e-9
    if (magnitude >= 1000 and not has_exact_cents) or magnitude == int(magnitude):
        return f"{magnitude:,.0f}"
    if is_currency_prefix(unit) and magnitude >= 0.1:
        return f"{magnitude:,.2f}"
    rounds_to_hundred = 99.9 < magnitude < 100
    if short and magnitude >= 10 and not rounds_to_hundred:
        decimals = 0 if magnitude >= 100 else 1
    elif unit in ("%", RATIO_UNIT, POINTS_UNIT) and magnitude >= 1.1 and not rounds_to_hundred:
        decimals = 1
    else:
        decimals = 2 if magnitude >= 0.1 else 2 - math.floor(math.log10(magnitude))
    return f"{magnitude:,.{decimals}f}".rstrip("0").rstrip(".") if decimals else f"{magnitude:,.0f}"
