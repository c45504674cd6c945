"""Parsing, comparison and mixing of CSS colors."""

import re
from collections.abc import Iterable
from functools import lru_cache

type RGB = tuple[int, ...]

_HEX_COLOR = re.compile(r"#[0-9a-fA-F]{6}")
_MIN_DISTINCT_DISTANCE = 95  # Manhattan distance in 8-bit RGB


@lru_cache(4096)
def parse_color(color: str) -> RGB | None:
    """Return the red, green and blue of `color`, from 0 to 255; None if Pillow cannot parse it."""
    if _HEX_COLOR.fullmatch(color):
        return tuple(bytes.fromhex(color[1:]))
    from PIL import ImageColor

    try:
        return tuple(ImageColor.getrgb(color.strip())[:3])
    except ValueError:
        return None


def format_hex(rgb: Iterable[float]) -> str:
    return "#" + bytes(min(255, round(channel)) for channel in rgb).hex()


def is_similar(first: str, second: str) -> bool:
    """Return whether two colors are too close to tell apart in a legend."""
    one, other = parse_color(first), parse_color(second)
    return bool(one and other and sum(abs(a - b) for a, b in zip(one, other, strict=True)) < _MIN_DISTINCT_DISTANCE)


def is_light(color: str) -> bool:
    """Return whether dark text is more legible on `color` than white text."""
    red, green, blue = parse_color(color) or (255, 255, 255)
    return 0.299 * red + 0.587 * green + 0.114 * blue > 150


def mix_colors(first: str, second: str, amount: float) -> str:
    """Return the color `amount` (0 to 1) of the way from `first` to `second`. An invalid color counts as black."""
    one, other = (parse_color(color) or (0, 0, 0) for color in (first, second))
    return format_hex(a + (b - a) * amount for a, b in zip(one, other, strict=True))
