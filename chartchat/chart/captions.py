"""The text around a plot: reading the subtitle of a spec, and drawing a footer, which Vega-Lite lacks."""

import textwrap
from collections.abc import Sequence

from chartchat.chart.pushdown.escaping import MAX_TEXT_LENGTH, truncate_label
from chartchat.chart.scene import BODY_NAME
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme

_FOOTER_LINE_LENGTH = 120
_TOP_LEVEL_KEYS = ("$schema", "autosize", "background", "config", "datasets", "description", "padding", "title")


def get_subtitle_lines(spec: Spec) -> list[str]:
    title = spec.get("title")
    lines = title.get("subtitle") or [] if isinstance(title, dict) else []
    return [lines] if isinstance(lines, str) else [line for line in lines if isinstance(line, str)]


def get_footer_lines(spec: Spec, theme: Theme) -> list[str]:
    """Return the lines of `usermeta.footnote` in `spec`, then those of the footer of `theme`."""
    footnote = spec.get("usermeta", {}).get("footnote")
    texts = (text for text in (footnote, theme.footer) if isinstance(text, str))
    return [line for text in texts for line in truncate_label(text, MAX_TEXT_LENGTH).splitlines() if line.strip()]


def add_footer(spec: Spec, lines: Sequence[str], theme: Theme) -> Spec:
    """Return `spec` inside a concatenation of one view, whose own title draws `lines` under the plot."""
    if not lines:
        return spec
    wrapped = [part for line in lines for part in textwrap.wrap(line, _FOOTER_LINE_LENGTH)]
    footer = {"text": wrapped, "orient": "bottom", "anchor": "start", "frame": "bounds", "offset": 14}
    footer |= {
        "font": spec["config"]["font"],
        "fontSize": 11,
        "fontWeight": "normal",
        "color": theme.secondary_text_color,
    }
    outer = {key: value for key, value in spec.items() if key in _TOP_LEVEL_KEYS}
    body = {key: value for key, value in spec.items() if key not in (*_TOP_LEVEL_KEYS, "params")}
    for param in spec.get("params", []):  # a selection belongs to its view, and a variable to the top level
        (body if "select" in param and "views" not in param else outer).setdefault("params", []).append(param)
    return outer | {"vconcat": [{"name": BODY_NAME} | body | {"title": footer}]}
