"""Built-in themes, and `apply_theme`, which styles a stored spec just before it is drawn."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

from chartchat.chart import fonts
from chartchat.chart.spec import Spec

WIDTH, HEIGHT = 720, 400
BASE_THEME_NAME = "light"
_TICK_COUNT = 6
_NEUTRAL_PALETTE_INDEX = 7  # a grey, which specs also use for "grey" and for neutral values
_DATA_KEYS = ("usermeta", "filter", "test", "domain", "sort", "text", "subtitle")  # whose strings are not colors
_HEX_COLOR = re.compile(r"#[0-9a-f]{6}\b")


@dataclass(frozen=True)
class Theme:
    background: str
    text_color: str
    secondary_text_color: str
    grid: str
    muted: str  # de-emphasized marks
    good: str
    bad: str
    palette: tuple[str, ...]
    ramp: tuple[str, ...]
    diverging: tuple[str, ...] = ("#a8231b", "#f0a285", "#f1f1f1", "#8dbde3", "#134b85")  # with a neutral midpoint
    font: str = fonts.DEFAULT_FAMILY
    title_font: str = ""  # empty for `font`
    footer: str = ""
    value_colors: tuple[tuple[str, str], ...] = ()  # (value, color)


# The first six hues of each palette follow Okabe and Ito's, which stay apart for colour-blind readers.
THEMES = {
    "light": Theme(
        "#ffffff", "#1f2933", "#52606d", "#e6e9ed", "#c3cad2", "#0f9468", "#c9372c",
        ("#1f6fb2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#c24a00", "#5b3c99", "#8d99a6", "#7a5230", "#d4cd4a"),
        ("#e8f1fa", "#8dbde3", "#2c7bbd", "#0b3a66"),
    ),
    "dark": Theme(
        "#171b22", "#f0f3f6", "#b3bcc7", "#2e353f", "#59636f", "#2fc48d", "#f2665c",
        ("#56b4e9", "#f0ad24", "#23b88e", "#dd8fba", "#3d7dd8", "#e8702a", "#a78bfa", "#aab4bf", "#b08968", "#f0e442"),
        ("#1e2f45", "#2565a3", "#56b4e9", "#d9f0fd"),
        ("#ff9b8a", "#b0453c", "#333333", "#2565a3", "#8fd0f5"),
    ),
    # Neighbours also differ in lightness, so they stay apart in a grey photocopy.
    "print": Theme(
        "#ffffff", "#000000", "#222222", "#dddddd", "#bbbbbb", "#5fbf8f", "#9c1c12",
        ("#12365c", "#e8b04a", "#2f8f76", "#c9dff0", "#8a2d0b", "#d99cc0", "#000000", "#9a9a9a", "#5b3c99", "#ece67a"),
        ("#f2f2f2", "#a8b4c0", "#51677e", "#0b1f33"),
    ),
}  # fmt: skip


def get_theme(name: object) -> Theme:
    """Return the built-in theme whose colors a stored spec uses: `name` if it is one, and otherwise the base theme."""
    return THEMES.get(str(name), THEMES[BASE_THEME_NAME])


def apply_theme(spec: Spec, theme: Theme | None = None) -> Spec:
    """Return `spec` with the `config` of `theme` merged under its own, compact numbers and fitted axes.

    The colors of the built-in theme that `spec` was written with, the default for `theme`, become those of `theme`.
    """
    original = get_theme(spec.get("usermeta", {}).get("theme"))
    theme = theme or original
    spec = _style_guides(spec if theme is original else _replace_colors(spec, original, theme))
    return dict(_add_font_fallbacks(spec | {"config": _merge_config(build_config(theme), spec.get("config", {}))}))


def build_compact_number_expression(value: str, prefix: str = "", digits: int = 3) -> str:
    """A Vega expression that writes `value` as 0.25, 950, 1.2k, 3.4M or 5B. d3's own would write 250m and 5G."""
    format_expression = f"abs({value}) < 1 ? '{prefix}.{digits}~r' : '{prefix}.{digits}~s'"
    return f"replace(format({value}, {format_expression}), 'G', 'B')"


def _replace_colors(spec: Spec, original: Theme, theme: Theme) -> Spec:
    mapping: dict[str, str] = {}
    for name in ("diverging", "ramp"):
        old, new = getattr(original, name), getattr(theme, name)
        mapping |= {color: new[round(index * (len(new) - 1) / (len(old) - 1))] for index, color in enumerate(old)}
    mapping |= dict(zip(original.palette, theme.palette, strict=False))
    del mapping[original.palette[_NEUTRAL_PALETTE_INDEX]]
    for name in ("background", "text_color", "secondary_text_color", "grid", "muted", "good", "bad"):
        mapping[getattr(original, name)] = getattr(theme, name)

    def replace_in_value(value: Any) -> Any:
        if isinstance(value, str):
            return _HEX_COLOR.sub(lambda match: mapping.get(match[0], match[0]), value)
        if isinstance(value, list):
            return [replace_in_value(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {name: item if name in _DATA_KEYS else replace_in_value(item) for name, item in value.items()}

    return dict(replace_in_value(spec))


def _add_font_fallbacks(value: Any, key: str = "") -> Any:
    if isinstance(value, str):
        return fonts.add_fallback_fonts(value) if key == "font" or key.endswith("Font") else value
    if isinstance(value, list):
        return [_add_font_fallbacks(item, key) for item in value]
    if not isinstance(value, dict) or key == "usermeta":
        return value
    return {
        name: _add_font_fallbacks(item, key if name in ("value", "condition") else name) for name, item in value.items()
    }


def _style_guides(view: Spec) -> Spec:
    view = dict(view)
    for key in ("layer", "concat", "hconcat", "vconcat"):
        if key in view:
            view[key] = [_style_guides(child) for child in view[key]]
    if "spec" in view:
        view["spec"] = _style_guides(view["spec"])
    if "encoding" in view:
        view["encoding"] = {
            name: _fit_axis(name, _compact_guide_labels(channel)) for name, channel in view["encoding"].items()
        }
    return view


def _compact_guide_labels(channel: Any) -> Any:
    for key in ("axis", "legend"):
        guide = channel.get(key) if isinstance(channel, dict) else None
        if not isinstance(guide, dict) or "labelExpr" in guide:
            continue
        labels = "datum.label"
        if guide.get("format") in ("s", "~s", "$s", "$~s"):
            # Tooltips take the guide's format, so that is given in full and only the labels are short.
            prefix = guide["format"].rstrip("~s")
            labels, guide = (
                build_compact_number_expression("datum.value", prefix, digits=6),
                guide | {"format": f"{prefix},.2~f"},
            )
        elif guide.get("format") in (",~f", "$,~f"):
            # Vega would round the tick of a lone value to a whole number, and write fifty cents as $0.5.
            cents = "round(datum.value * 1e6) % 1e4 === 0 && datum.value % 1 ? '$,.2f' : " * ("$" in guide["format"])
            labels = f"format(datum.value, {cents}'{guide['format'].replace('~', '.10~')}')"
        if guide.get("tickMinStep") == 1:  # Vega still ticks the halves of a short axis
            labels = f"datum.value % 1 ? '' : {labels}"
            guide = {"gridOpacity": {"expr": "datum.value % 1 ? 0 : 1"}} | guide if key == "axis" else guide
        if labels != "datum.label":
            channel = channel | {key: guide | {"labelExpr": labels}}
    return channel


def _fit_axis(name: str, channel: Any) -> Any:
    """An axis of numbers ends on a gridline, and a long title breaks into lines that fit along it."""
    if name not in ("x", "y") or not isinstance(channel, dict) or not isinstance(axis := channel.get("axis"), dict):
        return channel
    title, max_characters = channel.get("title"), (WIDTH if name == "x" else HEIGHT) // 7
    if isinstance(title, str) and len(title) > max_characters and "title" not in axis:
        channel = channel | {
            "axis": axis | {"title": textwrap.wrap(title, max_characters, max_lines=3, placeholder=" …")}
        }
    scale = channel.get("scale", {})
    has_default_scale = (
        isinstance(scale, dict) and scale.keys() <= {"zero"} and not (channel.get("bin") or "tickCount" in axis)
    )
    if channel.get("type") == "quantitative" and has_default_scale and channel.get("stack") != "normalize":
        channel = channel | {"scale": scale | {"nice": _TICK_COUNT}}
    return channel


def _merge_config(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = defaults | overrides
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            merged[key] = _merge_config(defaults[key], value)
    return merged


def build_config(theme: Theme) -> dict[str, Any]:
    labels = {"labelColor": theme.secondary_text_color, "labelFontSize": 12, "labelLimit": 420}
    titles = {"titleColor": theme.secondary_text_color, "titleFontSize": 13, "titleFontWeight": "normal"}
    size = {"continuousWidth": WIDTH, "continuousHeight": HEIGHT, "discreteWidth": WIDTH, "discreteHeight": HEIGHT}
    return {
        "background": theme.background,
        "font": theme.font,
        "padding": 20,
        "view": {"stroke": None, **size},
        "title": {
            "anchor": "start",
            "font": theme.title_font or theme.font,
            "color": theme.text_color,
            "fontSize": 20,
            "offset": 18,
            "subtitleColor": theme.secondary_text_color,
            "subtitleFontSize": 13,
            "subtitlePadding": 7,
        },
        "axis": {
            **labels,
            **titles,
            "domainColor": theme.muted,
            "tickColor": theme.muted,
            "gridColor": theme.grid,
            "maxExtent": 440,
            "labelPadding": 6,
            "titlePadding": 12,
        },
        "axisQuantitative": {
            "domain": False,
            "ticks": False,
            "tickCount": _TICK_COUNT,
            "labelSeparation": 8,
            "labelFlush": False,
            "gridColor": {"condition": {"test": "datum.value === 0", "value": theme.muted}, "value": theme.grid},
        },
        "axisTemporal": {"grid": False, "tickCount": 8, "labelSeparation": 10, "labelFlush": False},
        "axisDiscrete": {"ticks": False},
        "legend": {**labels, **titles, "titleLimit": 300, "symbolOpacity": 1, "rowPadding": 4},
        "header": {**labels, **titles, "labelColor": theme.text_color, "labelFontSize": 13, "labelFontWeight": "bold"},
        "facet": {"spacing": 24},
        "scale": {"barBandPaddingInner": 0.28, "bandWithNestedOffsetPaddingInner": 0.2},
        "range": {
            "category": list(theme.palette),
            **{name: list(theme.ramp) for name in ("ramp", "heatmap")},
            "diverging": list(theme.diverging),
        },
        "mark": {"color": theme.palette[0], "tooltip": True},
        "arc": {"stroke": theme.background, "strokeWidth": 1.5},
        "line": {"strokeWidth": 2.5, "strokeJoin": "round"},
        "point": {"filled": True, "size": 45},
        "circle": {"size": 45},
        "rule": {"color": theme.secondary_text_color},
        "text": {"color": theme.text_color, "fontSize": 12},
        "boxplot": {"median": {"color": theme.text_color, "thickness": 2}, "outliers": {"size": 18, "opacity": 0.5}},
    }
