"""A scene as plots: the marks and axes of each panel, in coordinates normalized to 0..1."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from chartchat.chart.scene import Box, Item, Scene
from chartchat.cli.terminal_renderer.text_fitting import normalize_text

_TRANSPOSED_SIDES = {"bottom": "left", "left": "bottom", "right": "top", "top": "right"}
_PERIOD = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*|q|w|h|fy|am|pm|week"
_SEQUENTIAL_LABEL = re.compile(rf"({_PERIOD}|[^a-z])+", re.IGNORECASE)
_MAX_ATTACHED_OFFSET = 12  # pixels; a text with a larger offset is positioned apart from its mark


class Tick(NamedTuple):
    position: float
    text: str


@dataclass(frozen=True)
class Axis:
    """A `banded` axis has one equal band per tick. The labels of a `sequence` are predictable and may be skipped."""

    ticks: tuple[Tick, ...] = ()
    title: str = ""
    banded: bool = False
    sequence: bool = True

    @property
    def labels(self) -> list[str]:
        return [tick.text for tick in self.ticks]

    @property
    def zero_position(self) -> float | None:
        return next((tick.position for tick in self.ticks if re.fullmatch(r"[^\w.]*0(\.0+)?\W*", tick.text)), None)

    @property
    def step(self) -> float | None:
        """The distance between ticks, if it is the same throughout."""
        gaps = [after.position - tick.position for tick, after in pairwise(self.ticks)]
        if gaps and min(gaps) > 0 and max(gaps) - min(gaps) < 0.006:
            return sum(gaps) / len(gaps)
        return None


class Shape(NamedTuple):
    """A scene item in normalized coordinates. `alignment` is a text's side of its anchor: -1, 0 or 1 in x and y."""

    item: Item
    x: float
    y: float
    x2: float
    y2: float
    alignment: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Plot:
    shapes: tuple[Shape, ...]
    axes: Mapping[str, Axis]  # by side
    box: Box
    title: str = ""
    transposed: bool = False

    @property
    def x(self) -> Axis:
        return self.axes.get("bottom", Axis())

    @property
    def y(self) -> Axis:
        return self.axes.get("left", Axis())

    def filter_shapes(self, *types: str) -> list[Shape]:
        return [shape for shape in self.shapes if shape.item.type in types]

    def transpose(self) -> Plot:
        """Return the plot with x and y swapped, so that the first column becomes the top row."""
        both_banded = self.y.banded

        def map_y_to_x(y: float) -> float:
            return y if both_banded else 1 - y

        shapes = [
            Shape(s.item, map_y_to_x(s.y), s.x, map_y_to_x(s.y2), s.x2, (-s.alignment[1], s.alignment[0]))
            for s in self.shapes
        ]
        axes = {
            _TRANSPOSED_SIDES[side]: replace(
                axis, ticks=tuple(sorted(Tick(map_y_to_x(position), text) for position, text in axis.ticks))
            )
            if side in ("left", "right")
            else axis
            for side, axis in self.axes.items()
        }
        return Plot(tuple(shapes), axes, self.box, self.title, transposed=True)


def extract_plots(scene: Scene, title: str, discrete_types: Mapping[str, str]) -> list[Plot]:
    """Return one plot per panel of `scene`. `discrete_types` maps "x" and "y" to their Vega-Lite type, if discrete."""
    panels: dict[Box, list[Item]] = defaultdict(list)
    for item in scene.marks:
        if item.visible or item.type in ("line", "area", "trail"):
            panels[item.panel.box].append(item)
    guides: dict[int, list[Item]] = defaultdict(list)
    for item in scene.get_items("axis-label", "axis-title"):
        guides[item.guide].append(item)
    headings = [item for item in scene.get_texts("title-text") if item.text != title]
    return [
        Plot(
            tuple(_normalize_item(item, box) for item in panels[box]),
            _extract_axes(guides.values(), box, panels, discrete_types),
            box,
            _find_panel_title(headings, box, panels),
        )
        for box in sorted(panels, key=lambda box: (round(box.top), box.left))
    ]


def _normalize_item(item: Item, box: Box) -> Shape:
    width, height = box.width or 1, box.height or 1
    x, y, x2, y2, alignment = item.x, item.y, item.x2, item.y2, (0, 0)
    if item.type == "text":
        dx, dy = item.raw.get("dx") or 0, item.raw.get("dy") or 0
        x, y = x2, y2 = x + dx * (abs(dx) > _MAX_ATTACHED_OFFSET), y + dy * (abs(dy) > _MAX_ATTACHED_OFFSET)
        align_x = {"center": 0, "right": -1}.get(item.raw.get("align", ""), 1)
        align_y = {"top": 1, "bottom": -1}.get(item.raw.get("baseline", ""), (dy > 3) - (dy < -3))
        alignment = align_x, align_y
    left, top = box.left, box.top
    return Shape(item, (x - left) / width, (y - top) / height, (x2 - left) / width, (y2 - top) / height, alignment)


def _belongs_to_panel(item: Item, box: Box, panels: Collection[Box]) -> bool:
    """Return whether the guide `item` is owned by the panel at `box`, or shared by its row or column."""
    if item.panel.box in panels:
        return item.panel.box == box
    if item.orient in ("top", "bottom"):
        return box.left - 2 <= item.x <= box.right + 2
    return box.top - 2 <= item.y <= box.bottom + 2


def _find_panel_title(headings: list[Item], box: Box, panels: Collection[Box]) -> str:
    """Return the facet values of the panel at `box`: the nearest heading on each side."""
    nearest: dict[str, Item] = {}
    for item in sorted(headings, key=lambda item: abs(item.x - box.left) + abs(item.y - box.top)):
        if _belongs_to_panel(item, box, panels):
            nearest.setdefault(item.orient, item)
    return ", ".join(normalize_text(item.text) for item in nearest.values())


def _extract_axes(
    guides: Iterable[list[Item]], box: Box, panels: Collection[Box], discrete_types: Mapping[str, str]
) -> dict[str, Axis]:
    axes: dict[str, Axis] = {}
    for items in guides:
        side = items[0].orient
        if side not in axes and _belongs_to_panel(items[len(items) // 2], box, panels):
            horizontal = side in ("top", "bottom")
            axes[side] = _build_axis(items, box, horizontal, discrete_types.get("x" if horizontal else "y"))
    for side, default_side in (("top", "bottom"), ("right", "left")):
        if side in axes and default_side not in axes:
            axes[default_side] = axes.pop(side)
    return axes


def _build_axis(items: list[Item], box: Box, horizontal: bool, discrete_types: str | None) -> Axis:
    start, size = (box.left, box.width or 1) if horizontal else (box.top, box.height or 1)
    labels = [item for item in items if item.role == "axis-label"]
    ticks = sorted(
        Tick(((item.x if horizontal else item.y) - start) / size, normalize_text(item.text)) for item in labels
    )
    title = next((normalize_text(item.text) for item in items if item.role == "axis-title"), "")
    axis = Axis(tuple(ticks), title)
    if discrete_types and ticks:
        step = axis.step or (1 if len(ticks) == 1 else 0)
        if step and min(ticks[0].position, 1 - ticks[-1].position) > 0.35 * step:
            in_sequence = discrete_types != "nominal" and all(
                _SEQUENTIAL_LABEL.fullmatch(name[:24]) for name in axis.labels if name
            )
            return replace(axis, banded=True, sequence=in_sequence)
    return replace(axis, ticks=tuple(tick for tick in ticks if tick.text))
