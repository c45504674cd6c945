"""Vega's scenegraph as a flat list of items, each with its role and absolute position."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count, groupby
from typing import Any

from chartchat.chart import fonts

type Node = Mapping[str, Any]

TOLERANCE_PIXELS = 1.5  # pixels; the widths of texts are estimates
BODY_NAME = "body"  # of the view that holds the plot of a chart with a footer
MAX_COMPARED_TEXTS = 2000


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True, slots=True)
class Panel:
    """A plotting area: the only one of a plain chart, or one of a faceted or concatenated chart."""

    box: Box
    clipped: bool = False


@dataclass(frozen=True, slots=True)
class Item:
    """One thing drawn. Pixels count from the picture's top left corner.

    `x2` and `y2` are the far corner of a rect, the far end of a rule or the baseline of an area, and otherwise repeat
    `x` and `y`. A line or an area is one item for each vertex, all with the same `mark`.
    """

    type: str  # rect, symbol, line, area, trail, arc, rule, text, shape, path
    role: str  # "mark" for data; axis-label, axis-title, axis-grid, legend-symbol, legend-label, title-text, ...
    name: str  # a data mark's name in the compiled spec, such as layer_0_marks
    mark: int  # shared by the items of one series, or of one axis's labels
    x: float
    y: float
    x2: float
    y2: float
    panel: Panel
    orient: str  # the side of the axis, legend or title that holds this item
    guide: int  # shared by the items of one axis, legend or title; 0 outside them
    raw: Node  # Vega's own properties: size, shape, startAngle, outerRadius, align, fontSize, description, ...

    @property
    def lines(self) -> list[str]:
        """The lines of a text, without the suffix of `escape_reserved_names`."""
        text = self.raw.get("text")
        return (
            []
            if text is None
            else [str(line).removesuffix("\u200a") for line in (text if isinstance(text, list) else [text])]
        )

    @property
    def text(self) -> str:
        """The full text, even where Vega truncates it to `raw["limit"]` pixels."""
        return " ".join(self.lines)

    @property
    def color(self) -> str | None:
        """The fill or, with none, the stroke. None when neither paints anything."""
        for paint in ("stroke",) if self.type in ("line", "rule") else ("fill", "stroke"):
            color = self.raw.get(paint)
            thin = paint == "stroke" and self.raw.get("strokeWidth") == 0
            if color and color not in ("transparent", "none") and self.raw.get(f"{paint}Opacity") != 0 and not thin:
                return str(color["stops"][-1]["color"] if isinstance(color, dict) else color)
        return None

    @property
    def visible(self) -> bool:
        """False for a label that Vega hid, a gap in a line, and anything with no paint or no size."""
        raw = self.raw
        if raw.get("opacity") == 0 or raw.get("defined") is False or self.color is None:
            return False
        match self.type:
            case "rect":
                return self.x != self.x2 and self.y != self.y2
            case "symbol" | "trail":
                return (raw.get("size", 1) or 0) > 0
            case "arc":
                return raw.get("startAngle") != raw.get("endAngle") and raw.get("outerRadius") != raw.get("innerRadius")
            case "text":
                return bool(self.text.strip()) and raw.get("fontSize") != 0
        return True

    @property
    def text_width(self) -> float:
        """The width of the longest line, before truncation."""
        bold = self.raw.get("fontWeight") in ("bold", "bolder", 600, 700, 800, 900)
        return max(
            (fonts.measure_text_width(line.strip(), self.raw.get("fontSize", 11), bold) for line in self.lines),
            default=0,
        )

    @property
    def unrotated_box(self) -> Box:
        """The bounds of a text in a coordinate system that is rotated by its angle."""
        raw = self.raw
        size = raw.get("fontSize", 11)
        width = min(self.text_width, raw["limit"]) if (raw.get("limit") or 0) > 0 else self.text_width
        left = (raw.get("dx") or 0) - width * {"center": 0.5, "right": 1}.get(raw.get("align", ""), 0)
        baseline = (raw.get("dy") or 0) + size * _BASELINES.get(raw.get("baseline", ""), 0)
        top = baseline - 0.72 * size
        bottom = baseline + 0.08 * size + (len(self.lines) - 1) * (raw.get("lineHeight") or size + 2)
        x, y = _rotate_point(self.x, self.y, -self.angle)
        return Box(x + left, y + top, x + left + width, y + bottom)

    @property
    def angle(self) -> float:
        """In degrees, clockwise."""
        return float(self.raw.get("angle") or 0)

    @property
    def box(self) -> Box:
        """The bounds of a text, a rect or a rule; the centre of a symbol or an arc."""
        corners = [(self.x, self.y), (self.x2, self.y2)]
        if self.type == "text":
            unrotated = self.unrotated_box
            corners = [
                _rotate_point(x, y, self.angle)
                for x in (unrotated.left, unrotated.right)
                for y in (unrotated.top, unrotated.bottom)
            ]
        xs, ys = zip(*corners, strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))


def _rotate_point(x: float, y: float, degrees: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos - y * sin, x * sin + y * cos


# How far below its anchor Vega sets a text's baseline, in font sizes.
_BASELINES = {"top": 0.79, "middle": 0.3, "bottom": -0.21, "line-top": 0.88, "line-bottom": -0.3}


@dataclass(frozen=True)
class Scene:
    width: float
    height: float
    items: tuple[Item, ...]  # in the scenegraph's order

    def get_items(self, *roles: str) -> list[Item]:
        return [item for item in self.items if item.role in roles]

    @property
    def marks(self) -> list[Item]:
        """The items that represent data."""
        return self.get_items("mark")

    def get_texts(self, *roles: str) -> list[Item]:
        """Return the visible texts with one of `roles`, or with any role. Identical texts at one position
        count once.
        """
        texts = (item for item in self.items if item.type == "text" and (not roles or item.role in roles))
        return list({(item.x, item.y, item.text): item for item in texts if item.visible}.values())

    def get_axis_labels(self) -> list[list[Item]]:
        """Return the labels of each axis."""
        return [list(labels) for _, labels in groupby(self.get_texts("axis-label"), lambda item: item.guide)]


def count_collisions(texts: list[Item], gap: float = -TOLERANCE_PIXELS) -> int:
    """Return how many of `texts` are within `gap` pixels of another. The default counts only certain overlaps."""
    texts = texts[:MAX_COMPARED_TEXTS]
    parallel = len({item.angle for item in texts}) == 1
    boxes = sorted((item.unrotated_box if parallel else item.box for item in texts), key=lambda box: box.left)
    colliding: set[int] = set()
    for index, box in enumerate(boxes):
        for later in range(index + 1, len(boxes)):
            other = boxes[later]
            if other.left > box.right + gap:
                break
            if min(box.bottom, other.bottom) - max(box.top, other.top) > -gap:
                colliding |= {index, later}
    return len(colliding)


@dataclass(frozen=True)
class _GroupContext:
    x: float
    y: float
    panel: Panel
    orient: str = ""
    guide: int = 0


def parse_scenegraph(scenegraph: Node) -> Scene:
    """Flatten the result of `render.render_scenegraph`."""
    width, height = scenegraph["width"] or 0, scenegraph["height"] or 0
    x, y = (offset or 0 for offset in scenegraph["origin"])
    page = _GroupContext(x, y, Panel(Box(0, 0, width, height)))
    return Scene(width, height, tuple(_flatten_mark(scenegraph["scenegraph"], page, count(1))))


def _flatten_mark(mark: Node, context: _GroupContext, id_counter: Iterator[int]) -> Iterator[Item]:
    if mark["marktype"] == "group":
        for group in mark.get("items", ()):
            inside = _enter_group(mark, group, context, id_counter)
            for child in group.get("items", ()):
                yield from _flatten_mark(child, inside, id_counter)
        return
    kind, role, name, number = mark["marktype"], mark.get("role", "mark"), mark.get("name", ""), next(id_counter)
    name = name.removeprefix(f"{BODY_NAME}_")
    panel = Panel(context.panel.box, clipped=True) if mark.get("clip") else context.panel
    for raw in mark.get("items", ()):
        x, y, x2, y2 = _get_item_span(kind, raw)
        left, top = context.x, context.y
        yield Item(
            kind, role, name, number, left + x, top + y, left + x2, top + y2, panel, context.orient, context.guide, raw
        )


def _enter_group(mark: Node, group: Node, context: _GroupContext, id_counter: Iterator[int]) -> _GroupContext:
    x, y = context.x + (group.get("x") or 0), context.y + (group.get("y") or 0)
    if mark.get("role") in ("axis", "legend", "title"):
        return _GroupContext(x, y, context.panel, group.get("orient", ""), next(id_counter))
    name = mark.get("name", "")
    if name == "root" or (name.endswith(("cell", "_group")) and mark.get("role") == "scope"):
        box = Box(x, y, x + (group.get("width") or 0), y + (group.get("height") or 0))
        return _GroupContext(x, y, Panel(box, bool(group.get("clip"))))
    panel = Panel(context.panel.box, clipped=True) if mark.get("clip") else context.panel
    return _GroupContext(x, y, panel, context.orient, context.guide)


def _get_item_span(kind: str, raw: Node) -> tuple[float, float, float, float]:
    x, y = raw.get("x") or 0, raw.get("y") or 0
    if kind in ("rect", "area"):
        return x, y, x + (raw.get("width") or 0), y + (raw.get("height") or 0)
    if kind == "rule":
        x2, y2 = raw.get("x2"), raw.get("y2")
        return x, y, x if x2 is None else x2, y if y2 is None else y2
    if kind == "text" and (radius := raw.get("radius")):
        theta = raw.get("theta") or 0
        x, y = x + radius * math.sin(theta), y - radius * math.cos(theta)
    return x, y, x, y
