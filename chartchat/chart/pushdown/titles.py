"""Channel titles after pushdown: the same as Vega-Lite generates from the full rows, and escaped for its
expressions.
"""

import re
from typing import Any

from chartchat.chart.pushdown import grouping, views
from chartchat.chart.spec import Spec

_LINE_BREAK = re.compile(r"[\n\r\u2028\u2029]")


def finalize_titles(spec: Spec, untitled: list[Spec]) -> None:
    """Merge and escape the titles of `spec`. `untitled` are the definitions that were given a default title."""
    for definition in untitled:
        if definition["title"] == grouping.COUNT_TITLE:
            definition["title"] = spec.get("config", {}).get("countTitle", grouping.COUNT_TITLE)
    _merge_shared_titles(spec, untitled)
    escape_titles(spec)


def escape_titles(spec: Spec) -> None:
    """Vega-Lite pastes a channel's title into the expression for its tooltip, and escapes only the quotes.

    So the channel gets its title escaped, and its axis, legend or header shows the title as it was written.
    """
    for channel, definition in (pair for view in views.walk_views(spec) for pair in views.get_channels(view)):
        title = definition.get("title") or []
        lines = title if isinstance(title, list) else [title]
        escaped = [_LINE_BREAK.sub(" ", line.replace("\\", "\\\\")) for line in lines]
        if escaped != lines:
            definition["title"] = escaped if isinstance(title, list) else escaped[0]
            if definition.get(guide := views.get_guide_key(channel), {}) is not None:
                definition[guide] = {"title": title} | definition.get(guide, {})


def _merge_shared_titles(view: Spec, untitled: list[Spec]) -> None:
    """Treat the titles of `untitled` as defaults, which Vega-Lite joins on a shared axis unless one is explicit."""
    if "mark" not in view and "layer" not in view:
        for child in views.get_children(view):
            _merge_shared_titles(child, untitled)
        return
    units = [unit for unit in views.walk_views(view) if "mark" in unit]
    for channel in ("x", "y", "color", "size"):
        sharing = [
            (unit, d) for unit in units for name, d in views.get_field_channels(unit) if name.rstrip("2") == channel
        ]
        generated = [definition for _, definition in sharing if any(definition is written for written in untitled)]
        if not generated or view.get("resolve", {}).get("scale", {}).get(channel) == "independent":
            continue
        if sum(
            "title" in definition or views.get_mark_type(unit) in views.COMPOSITE_MARKS for unit, definition in sharing
        ) > len(generated):
            for definition in generated:
                del definition["title"]
        else:
            for _, definition in sharing:
                definition.setdefault("title", grouping.get_default_title(definition))


def add_subtitle(spec: Spec, notes: tuple[str, ...]) -> None:
    title: Any = spec.get("title") or " "  # Vega-Lite draws no subtitle without a title
    title = title if isinstance(title, dict) else {"text": title}
    lines = title.get("subtitle") or []
    spec["title"] = title | {"subtitle": [*([lines] if isinstance(lines, str) else lines), *notes]}
