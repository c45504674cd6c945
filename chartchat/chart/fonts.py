"""Glyph coverage and text metrics of the renderer's fonts."""

import re
import unicodedata
from functools import lru_cache
from html import escape

from chartchat.chart import render

DEFAULT_FAMILY = "Liberation Sans, Arial, Helvetica, sans-serif"  # all three have the same metrics
MAX_GLYPH_PROBES = 200  # different characters, each of which costs a small drawing
_BUNDLED_CODE_POINT_LIMIT = 0x250  # vl-convert's own font has every printable character below this one
_UNQUOTED_FAMILY = re.compile(r"[a-zA-Z][a-zA-Z -]*")
_OFFICE_FONTS = {
    "Liberation Sans": "Arial",
    "sans-serif": "Arial",
    "serif": "Times New Roman",
    "monospace": "Courier New",
}
_UNASSIGNED = "\U0010fffd"

# Advances in font sizes, as in Arial, Helvetica and the Liberation Sans that vl-convert carries.
_CHARACTERS_BY_ADVANCE = {
    0.19: "'", 0.22: 'ijl', 0.26: '|', 0.28: ' !,./:;I[\\]ft', 0.33: '()-`r{}', 0.35: '"', 0.39: '*', 0.47: '^',
    0.5: 'Jcksvxyz', 0.56: '#$0123456789?L_abdeghnopqu', 0.58: '+<=>~', 0.61: 'FTZ', 0.67: '&ABEKPSVXY',
    0.72: 'CDHNRUw', 0.78: 'GOQ', 0.83: 'Mm', 0.89: '%', 0.94: 'W', 1.02: '@',
}  # fmt: skip
_ADVANCES = {character: advance for advance, characters in _CHARACTERS_BY_ADVANCE.items() for character in characters}


def add_fallback_fonts(family: str) -> str:
    """Return the CSS font list `family` followed by DEFAULT_FAMILY. The renderer draws no text in a missing font."""
    names = (name.strip(" '\"") for name in f"{family}, {DEFAULT_FAMILY}".split(","))
    return ", ".join(name if _UNQUOTED_FAMILY.fullmatch(name) else f"'{name}'" for name in dict.fromkeys(names) if name)


def get_office_font(family: str) -> str:
    """Return the one font that an Office file names for the CSS font list `family`."""
    first = family.partition(",")[0].strip(" '\"")
    return _OFFICE_FONTS.get(first, first)


def is_font_installed(family: str) -> bool:
    """Return whether the renderer has the first font in the CSS font list `family`."""
    first = family.partition(",")[0]
    return first in DEFAULT_FAMILY.split(", ") or _render_glyph("H", first) != _render_glyph(" ", first)


def find_missing_glyphs(text: str) -> str:
    """Return the distinct characters of `text` that no installed font has."""
    candidates = [
        character
        for character in dict.fromkeys(text)
        if ord(character) >= _BUNDLED_CODE_POINT_LIMIT and _is_valid_in_xml(character)
    ][:MAX_GLYPH_PROBES]
    return "".join(character for character in candidates if _render_glyph(character) == _render_glyph(_UNASSIGNED))


def _is_valid_in_xml(character: str) -> bool:
    return unicodedata.category(character) != "Cs" and character not in "\ufffe\uffff"


@lru_cache(4096)
def _render_glyph(character: str, family: str = "Liberation Sans") -> bytes:
    """Return a PNG of `character`. Rendering is the only way to observe the renderer's font fallback."""
    text_element = f'<text y="12" font-size="12" font-family="{escape(family)}">{character}</text>'
    return render.svg_to_png(f'<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16">{text_element}</svg>', 1)


def measure_text_width(text: str, font_size: float, bold: bool = False) -> float:
    """Return the width of `text` in pixels: accurate for Latin text in Liberation Sans, an estimate otherwise."""
    return _measure_advance(text) * font_size * (1.07 if bold else 1)


@lru_cache(4096)
def _measure_advance(text: str) -> float:
    letters = (letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter))
    return sum(_ADVANCES.get(c) or (1 if unicodedata.east_asian_width(c) in "WF" else 0.56) for c in letters)
