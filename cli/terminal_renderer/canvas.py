"""A grid of terminal cells in three layers: filled eighths, braille dots and text."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from PIL import ImageColor
from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

type Rgb = tuple[int, int, int]
type Glyph = tuple[str, Rgb, Rgb]  # the character, its colour and its background

BLACK, WHITE, GREY = (0, 0, 0), (255, 255, 255), (128, 128, 128)
_LOWER_BLOCKS, _LEFT_BLOCKS = " ▁▂▃▄▅▆▇█", " ▏▎▍▌▋▊▉█"
_SWATCHES, _TEXTURES = ("■", "█"), "█░▓▒▞#+="
_BRAILLE_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))


@lru_cache(1024)
def parse_colour(css: str | None) -> Rgb:
    try:
        red, green, blue, *_ = ImageColor.getrgb(css or "")
    except ValueError:
        return GREY
    return red, green, blue


@lru_cache(4096)
def blend_colours(foreground: Rgb, background: Rgb, opacity: float) -> Rgb:
    red, green, blue = (round(a * opacity + b * (1 - opacity)) for a, b in zip(foreground, background, strict=True))
    return red, green, blue


def _compute_luma(colour: Rgb) -> float:
    return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]


def ensure_contrast(colour: Rgb, background: Rgb) -> Rgb:
    if abs(_compute_luma(colour) - _compute_luma(background)) >= 80:
        return colour
    return BLACK if _compute_luma(background) > 140 else WHITE


class Canvas:
    """Coordinates are in cells from the top left corner. Drawing outside the bounds is clipped."""

    def __init__(self, width: int, height: int, background_colour: Rgb) -> None:
        self.width, self.height, self.background_colour = width, height, background_colour
        self.text_colour = blend_colours(ensure_contrast(background_colour, background_colour), background_colour, 0.88)
        self.label_colour, self.grid_colour = (
            blend_colours(self.text_colour, background_colour, 0.75),
            blend_colours(self.text_colour, background_colour, 0.2),
        )
        self._fills: dict[tuple[int, int], tuple[bool, list[Rgb]]] = {}
        self._dots: dict[tuple[int, int], tuple[int, Rgb]] = {}
        self._glyphs: dict[tuple[int, int], tuple[str, Rgb]] = {}
        self._grid_glyphs: dict[tuple[int, int], tuple[str, Rgb]] = {}
        self._texts: dict[tuple[int, int], tuple[str, Rgb, bool]] = {}

    def fill_span(
        self, lane: int, start: float, end: float, colour: Rgb, *, horizontal: bool, opacity: float = 1
    ) -> None:
        """Fill `start` to `end` of the row (`horizontal`) or column `lane`: at least one eighth of a cell."""
        start, end = sorted((start, end))
        first, last = round(start * 8), round(end * 8)
        if first == last:
            first = math.floor((start + end) * 4)
            last = first + 1
        for step in range(max(first // 8, 0), min((last + 7) // 8, self.width if horizontal else self.height)):
            position = (step, lane) if horizontal else (lane, step)
            eighths = self._fills[position][1] if position in self._fills else [self.background_colour] * 8
            covered = range(max(first - step * 8, 0), min(last - step * 8, 8))
            for index in covered:
                eighths[index] = colour if opacity == 1 else blend_colours(colour, eighths[index], opacity)
            self._fills[position] = horizontal, eighths
            if opacity > 0.6:
                self._dots.pop(position, None)
                self._glyphs.pop(position, None)

    def draw_dot(self, x: float, y: float, colour: Rgb) -> None:
        dot_x, dot_y = math.floor(x * 2), math.floor(y * 4)
        position = dot_x // 2, dot_y // 4
        self._dots[position] = self._dots.get(position, (0,))[0] | _BRAILLE_BITS[dot_x % 2][dot_y % 4], colour

    def draw_line(self, x: float, y: float, x2: float, y2: float, colour: Rgb, *, dashed: bool = False) -> None:
        steps = max(1, math.ceil(max(abs(x2 - x) * 2, abs(y2 - y) * 4)))
        for step in range(steps + 1):
            point_x, point_y = x + (x2 - x) * step / steps, y + (y2 - y) * step / steps
            if not dashed or int(point_x + point_y) % 3 < 2:
                self.draw_dot(point_x, point_y, colour)

    def draw_glyph(self, column: int, row: int, character: str, colour: Rgb) -> None:
        """Draw a mark that occupies a whole cell. Text takes precedence over it."""
        self._glyphs[column, row] = character, colour

    def draw_grid_glyph(self, column: int, row: int, character: str, colour: Rgb) -> None:
        """Draw `character` on the lowest layer, visible only in an otherwise empty cell."""
        self._grid_glyphs[column, row] = character, colour

    def write_text(self, column: int, row: int, text: str, colour: Rgb | None = None, *, bold: bool = False) -> bool:
        """Write `text` and return True, or return False if it would be clipped or overlap other text."""
        size = cell_len(text)
        if not self.is_free(column, row, size):
            return False
        for step in range(size):
            self._texts[column + step, row] = "" if step else text, colour or self.label_colour, bold
        return True

    def is_free(self, column: int, row: int, size: int, gap: int = 0) -> bool:
        inside = column >= 0 and column + size <= self.width and 0 <= row < self.height
        return inside and not any((index, row) in self._texts for index in range(column - gap, column + size + gap))

    def get_dominant_colour(self, column: int, row: int) -> Rgb:
        """Return the colour that covers most of the cell."""
        fill = self._fills.get((column, row))
        return _find_most_common(tuple(fill[1]))[0] if fill else self.background_colour

    def get_colour_at(self, x: float, y: float) -> Rgb:
        fill = self._fills.get((math.floor(x), math.floor(y)))
        return fill[1][int((x if fill[0] else y) % 1 * 8)] if fill else self.background_colour

    def render_rows(self, *, textured: bool = False) -> list[list[Segment]]:
        """Return the segments of each row. `textured` distinguishes fills by character instead of colour."""
        textures = self._assign_textures() if textured else {}
        return [list(Segment.simplify(self._render_row(row, textures))) for row in range(self.height)]

    def _assign_textures(self) -> dict[Rgb, str]:
        """Map each fill colour to a character: a distinct one for a category, or a shade for a gradient."""
        swatches = [colour for text, colour, _ in self._texts.values() if text in _SWATCHES]
        filled = [
            colour for _, eighths in self._fills.values() for colour in eighths if colour != self.background_colour
        ]
        colours = list(dict.fromkeys(swatches + filled)) if filled else []
        if len(colours) <= len(_TEXTURES):
            return dict(zip(colours, _TEXTURES, strict=False)) if len(colours) > 1 else {}
        contrasts = {colour: abs(_compute_luma(colour) - _compute_luma(self.background_colour)) for colour in colours}
        return {
            colour: "░▒▓█"[int(3.99 * contrast / (max(contrasts.values()) or 1))]
            for colour, contrast in contrasts.items()
        }

    def _render_row(self, row: int, textures: dict[Rgb, str]) -> Iterator[Segment]:
        for column in range(self.width):
            position, bold = (column, row), False
            background = self.get_dominant_colour(*position)
            if position in self._texts:
                text, colour, bold = self._texts[position]
                if text in _SWATCHES:
                    text = textures.get(colour, text)
                else:
                    colour = ensure_contrast(colour, background)
            elif position in self._glyphs:
                text, colour = self._glyphs[position]
            elif position in self._dots:
                text, colour = chr(0x2800 + self._dots[position][0]), self._dots[position][1]
            elif background in textures:
                text, colour = textures[background], background
            elif position in self._fills:
                text, colour, background = _select_block_glyph(
                    self._fills[position][0], tuple(self._fills[position][1]), self.background_colour
                )
            else:
                text, colour = self._grid_glyphs.get(position, (" ", self.grid_colour))
            if text:
                yield Segment(text, _get_style(colour, background, bold))


@lru_cache(4096)
def _get_style(colour: Rgb, background: Rgb, bold: bool) -> Style:
    return Style(color=Color.from_rgb(*colour), bgcolor=Color.from_rgb(*background), bold=bold or None)


@lru_cache(4096)
def _find_most_common(colours: tuple[Rgb, ...]) -> tuple[Rgb, int]:
    return Counter(colours).most_common(1)[0]


@lru_cache(4096)
def _select_block_glyph(horizontal: bool, eighths: tuple[Rgb, ...], background_colour: Rgb) -> Glyph:
    """Return the two-colour block element that best approximates `eighths`."""
    if len(set(eighths)) == 1:
        return "█", eighths[0], eighths[0]  # the background hides the gaps that some fonts leave
    if eighths[0] == eighths[-1] == background_colour:
        painted = tuple(colour for colour in eighths if colour != background_colour)
        return "┃" if horizontal else "━", _find_most_common(painted)[0], background_colour
    ordered = eighths if horizontal else eighths[::-1]
    split = max(
        range(1, 8), key=lambda index: _find_most_common(ordered[:index])[1] + _find_most_common(ordered[index:])[1]
    )
    leading, trailing = _find_most_common(ordered[:split])[0], _find_most_common(ordered[split:])[0]
    if leading == background_colour:  # Unicode has few top- and right-aligned blocks
        return ("█▐▕" if horizontal else "█▀▔")[(split > 1) + (split > 5)], trailing, background_colour
    return (_LEFT_BLOCKS if horizontal else _LOWER_BLOCKS)[split], leading, trailing
