"""The user's themes and default theme: TOML files under `themes/` in the store directory."""

import re
import tomllib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from chartchat import settings
from chartchat.chart import colors
from chartchat.chart.export.files import write_atomically
from chartchat.chart.theme import BASE_THEME_NAME, THEMES, Theme
from chartchat.errors import InvalidRequestError, format_suggestion

MAX_FILE_BYTES = 100_000

_THEME_NAME = re.compile(r"[^\W_][\w-]{0,39}")
_FONT_LIST = re.compile(r"[\w .,'+-]{1,200}")
_COLOR_KEYS = ("background", "text_color", "secondary_text_color", "grid", "muted", "good", "bad")
_MIN_LIST_LENGTHS = {"palette": 1, "ramp": 2, "diverging": 3}
_FONT_KEYS = ("font", "title_font")
_KEYS = ("inherits", *_MIN_LIST_LENGTHS, *_COLOR_KEYS, *_FONT_KEYS, "footer", "colors")


def list_theme_names() -> list[str]:
    """Return the names of the built-in themes, then those of the saved ones."""
    return [*THEMES, *sorted(path.stem for path in _get_directory().glob("*.toml") if path.stem not in THEMES)]


def get_default_theme_name() -> str:
    try:
        name = (_get_directory() / "default.txt").read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return BASE_THEME_NAME
    return name if name in list_theme_names() else BASE_THEME_NAME


def load_theme(name: object = None) -> Theme:
    """Return the theme called `name`, or the default theme if there is none."""
    if not isinstance(name, str) or (name not in THEMES and name not in list_theme_names()):
        name = get_default_theme_name()
    if name in THEMES:
        return THEMES[name]
    path = _get_directory() / f"{name}.toml"
    return _parse_theme(_read_theme_file(path), path)


def save_default_theme(name: str, source: str | Path | None = None) -> None:
    """Make `name` the default theme. With `source`, first validate that TOML file and save it under `name`."""
    name = name.casefold()
    if source is not None:
        if name in THEMES:
            raise InvalidRequestError(
                f'{name} is a built-in theme. Choose another name, and put inherits = "{name}" in the file.'
            )
        if not _THEME_NAME.fullmatch(name):
            raise InvalidRequestError(f"{name!r} cannot name a theme. Use up to 40 letters, digits, - and _.")
        text = _read_theme_file(path := Path(source).expanduser())
        _parse_theme(text, path)
        write_atomically(_get_directory() / f"{name}.toml", text.encode())
    elif name not in list_theme_names():
        advice = f"{format_suggestion(name, list_theme_names())} To add one, pass --from FILE.toml."
        raise InvalidRequestError(f"There is no theme {name!r}. {advice}")
    load_theme(name)
    write_atomically(_get_directory() / "default.txt", name.encode())


def _get_directory() -> Path:
    return settings.get_store_directory() / "themes"


def _read_theme_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InvalidRequestError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a theme.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InvalidRequestError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from error


@lru_cache(16)
def _parse_theme(text: str, path: Path) -> Theme:
    try:
        values = tomllib.loads(text)
        base_name = values.pop("inherits", BASE_THEME_NAME)
        if not isinstance(base_name, str) or base_name not in THEMES:
            raise ValueError(f"inherits must name a built-in theme. {format_suggestion(str(base_name), THEMES)}")
        changes = {key: _parse_value(key, value) for key, value in values.items()}
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(
            f"{path} is not a valid theme: {str(error).rstrip('.')}.".replace("?.", "?")
        ) from error
    base = THEMES[base_name]
    if palette := changes.get("palette"):
        # Series beyond a short palette take the inherited colors, the least similar first.
        inherited = sorted(base.palette, key=lambda color: any(colors.is_similar(color, own) for own in palette))
        changes["palette"] = (*palette, *inherited)[: max(len(palette), len(base.palette))]
        background = changes.get("background", base.background)
        extreme = "#000000" if colors.is_light(background) else "#ffffff"
        tints = (colors.mix_colors(palette[0], background, amount) for amount in (0.88, 0.5))
        changes.setdefault("ramp", (*tints, palette[0], colors.mix_colors(palette[0], extreme, 0.5)))
    return replace(base, value_colors=changes.pop("colors", ()), **changes)


def _parse_value(key: str, value: Any) -> Any:
    """Return the `Theme` field for the TOML `key`. Raise ValueError if `value` is invalid."""
    if key not in _KEYS:
        raise ValueError(f"there is no setting {key!r}. {format_suggestion(key, _KEYS)}")
    if key in _MIN_LIST_LENGTHS:
        if not isinstance(value, list) or len(value) < _MIN_LIST_LENGTHS[key]:
            raise ValueError(f'{key} must be a list of at least {_MIN_LIST_LENGTHS[key]} colours, such as ["#0b5394"]')
        return tuple(_parse_color(key, item) for item in value)
    if key == "colors":
        if not isinstance(value, dict):
            raise ValueError('colors must be a table of values and their colours, such as North = "#0b5394"')
        return tuple((label, _parse_color(f"colors.{label}", color)) for label, color in value.items())
    if key in _COLOR_KEYS:
        return _parse_color(key, value)
    if not isinstance(value, str) or (key in _FONT_KEYS and not _FONT_LIST.fullmatch(value)):
        raise ValueError(f"{key} must be {'the name of a font' if key in _FONT_KEYS else 'text'}, in quotes")
    return value


def _parse_color(key: str, value: object) -> str:
    rgb = colors.parse_color(value) if isinstance(value, str) else None
    if rgb is None:
        raise ValueError(
            f'{key} has {value!r}, which is not a colour. Give a hex code such as "#0b5394", or a CSS name'
        )
    return colors.format_hex(rgb)
