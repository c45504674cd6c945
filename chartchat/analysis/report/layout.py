"""A chart's height on the page. Its width is left to page.js, which knows the screen."""

from chartchat.chart.spec import Spec

HEIGHT = 300
BAR_HEIGHT = 30
MAX_SIZED_BARS = 15


def apply_compact_height(spec: Spec, group_count: int) -> Spec:
    """Return `spec` low enough for two to a printed page, and with horizontal bars no taller than they need be."""
    encodings = [view["encoding"] for view in (spec, *spec.get("layer", ())) if "encoding" in view]
    if any({"row", "column", "facet", "yOffset"} & encoding.keys() for encoding in encodings):
        return spec
    if any(encoding.get("y", {}).get("type") in ("nominal", "ordinal") for encoding in encodings):
        return spec | {"height": max(BAR_HEIGHT * group_count, 90)} if 0 < group_count <= MAX_SIZED_BARS else spec
    has_axes = any("x" in encoding and "y" in encoding for encoding in encodings)
    return {"height": HEIGHT} | spec if has_axes else spec
