"""Painting a plot's marks: bars and areas in blocks, lines and points in braille, labels as text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from chartchat.cli.terminal_renderer import labels
from chartchat.cli.terminal_renderer.canvas import Canvas, Rgb, blend_colours, parse_colour
from chartchat.cli.terminal_renderer.plots import Plot, Shape
from chartchat.cli.terminal_renderer.scales import BandScale, Scale

MAX_TICK_PIXELS = 3  # a rect this thin that is not a bar is a tick, such as a median
MAX_ENLARGED_POINTS = 150  # up to this many points are drawn larger


def draw_marks(canvas: Canvas, plot: Plot, x: Scale, y: Scale, left: int, right: int) -> int:
    """Draw the marks of `plot`, and return how many labels did not fit between the columns `left` and `right`."""
    painter = _Painter(canvas, plot, x, y)
    for _, series in groupby(plot.shapes, lambda shape: shape.item.mark):
        shapes = list(series)
        if paint := _PAINTERS.get(shapes[0].item.type):
            paint(painter, shapes)
    return labels.draw_text_marks(canvas, plot, x, y, left, right)


def _get_opacity(shape: Shape) -> float:
    raw = shape.item.raw
    paint_opacity = raw.get("strokeOpacity" if shape.item.type in ("line", "rule") else "fillOpacity")
    return math.prod(float(value) for value in (raw.get("opacity"), paint_opacity) if value is not None)


def _get_sorted_properties(shape: Shape, *properties: str) -> list[float]:
    return sorted(shape.item.raw.get(name) or 0 for name in properties)


@dataclass(frozen=True)
class _Painter:
    canvas: Canvas
    plot: Plot
    x: Scale
    y: Scale

    def get_dot_colour(self, shape: Shape, min_opacity: float) -> Rgb:
        """Return the colour of `shape` with at least `min_opacity`, since small dots need more contrast."""
        return blend_colours(
            parse_colour(shape.item.color), self.canvas.background_colour, max(_get_opacity(shape), min_opacity)
        )

    def project_point(self, shape: Shape) -> tuple[float, float] | None:
        x, y = self.x.project(shape.x), self.y.project(shape.y)
        # A value on a grid line belongs to the row above the line.
        return None if x is None or y is None or not shape.item.visible else (x, y - 0.01)

    def draw_rects(self, shapes: Sequence[Shape]) -> None:
        horizontal = self.is_horizontal(shapes)
        value_scale, band_scale = (self.x, self.y) if horizontal else (self.y, self.x)
        sides = [(s.y, s.y2) if horizontal else (s.x, s.x2) for s in shapes]
        edges = {round(edge, 3) for pair in sides for edge in pair}
        touching = not isinstance(band_scale, BandScale) and len(edges) < 1.5 * len(set(sides))
        for shape, side in zip(shapes, sides, strict=True):
            ends = (shape.x, shape.x2) if horizontal else (shape.y, shape.y2)
            lanes = band_scale.get_cell_range(*side)
            if touching:
                low, high = sorted(round(band_scale.project_clamped(edge)) for edge in side)
                lanes = range(low, max(high, low + 1))
            if isinstance(value_scale, BandScale):
                if not (cells := value_scale.get_cell_range(*ends)):
                    continue
                start, end = float(cells[0]), cells[-1] + 1.0
            else:
                start, end = value_scale.project_clamped(ends[0]), value_scale.project_clamped(ends[1])
            self.draw_rect(shape, lanes, start, end, horizontal)

    def draw_rect(self, shape: Shape, lanes: range, start: float, end: float, horizontal: bool) -> None:
        item, box = shape.item, shape.item.box
        is_tick = min(box.width, box.height) <= MAX_TICK_PIXELS and item.raw.get("ariaRoleDescription") != "bar"
        is_tick = is_tick and (
            box.width if horizontal != self.plot.transposed else box.height
        ) <= MAX_TICK_PIXELS < max(box.width, box.height)
        for lane in lanes:
            if is_tick and horizontal:
                self.canvas.draw_glyph(math.floor(start), lane, "┃", parse_colour(item.color))
            elif is_tick:
                self.canvas.draw_glyph(lane, math.floor(start), "━", parse_colour(item.color))
            else:
                self.canvas.fill_span(
                    lane, start, end, parse_colour(item.color), horizontal=horizontal, opacity=_get_opacity(shape)
                )

    def is_horizontal(self, shapes: Sequence[Shape]) -> bool:
        if isinstance(self.y, BandScale) or self.plot.x.banded:
            return isinstance(self.y, BandScale)
        widths = {round(abs(s.x2 - s.x), 2) for s in shapes}
        return len(widths) > 2 and len({round(abs(s.y2 - s.y), 2) for s in shapes}) == 1

    def draw_lines(self, shapes: Sequence[Shape]) -> None:
        colour, dashed = self.get_dot_colour(shapes[0], 0.45), any((shapes[0].item.raw.get("strokeDash") or [0, 0])[1:])
        stepped = str(shapes[0].item.raw.get("interpolate", "")).startswith("step")
        points = [self.project_point(shape) for shape in shapes]
        for point, next_point in pairwise([*points, None]):
            if point and next_point and stepped:
                self.canvas.draw_line(*point, next_point[0], point[1], colour, dashed=dashed)
                self.canvas.draw_line(next_point[0], point[1], *next_point, colour, dashed=dashed)
            elif point:
                self.canvas.draw_line(*point, *(next_point or point), colour, dashed=dashed and bool(next_point))

    def draw_areas(self, shapes: Sequence[Shape]) -> None:
        horizontal = (shapes[0].item.raw.get("orient") == "horizontal") != self.plot.transposed
        value_scale, domain_scale = (self.x, self.y) if horizontal else (self.y, self.x)
        colour, opacity = parse_colour(shapes[0].item.color), _get_opacity(shapes[0])
        sections = []
        for s in shapes:
            position, ends = (
                domain_scale.project(s.y if horizontal else s.x),
                (s.x, s.x2) if horizontal else (s.y, s.y2),
            )
            sections.append(
                (position, *map(value_scale.project_clamped, ends)) if position is not None and s.item.visible else None
            )
        for section, next_section in pairwise(sections):
            if section and next_section:
                (start, top, bottom), (end, top2, bottom2) = sorted((section, next_section))
                for lane in range(math.ceil(start - 0.5), math.ceil(end - 0.5)):
                    fraction = (lane + 0.5 - start) / (end - start)
                    high, low = top + (top2 - top) * fraction, bottom + (bottom2 - bottom) * fraction
                    if abs(high - low) > 1 / 16:
                        self.canvas.fill_span(lane, high, low, colour, horizontal=horizontal, opacity=opacity)

    def draw_rules(self, shapes: Sequence[Shape]) -> None:
        for shape in shapes:
            colour, dashed = self.get_dot_colour(shape, 0.6), bool(shape.item.raw.get("strokeDash"))
            x, x2 = sorted((self.x.project_clamped(shape.x), self.x.project_clamped(shape.x2)))
            y, y2 = sorted((self.y.project_clamped(shape.y), self.y.project_clamped(shape.y2)))
            if shape.x == shape.x2:
                for row in range(round(y), round(y2)) if self.x.project(shape.x) is not None else ():
                    self.canvas.draw_glyph(math.floor(x), row, "╎" if dashed else "│", colour)
            elif shape.y != shape.y2:
                ends = self.project_point(shape), self.project_point(shape._replace(x=shape.x2, y=shape.y2))
                if ends[0] and ends[1]:
                    self.canvas.draw_line(*ends[0], *ends[1], colour, dashed=dashed)
            elif self.y.project(shape.y) is None:
                continue
            elif isinstance(self.y, BandScale):
                for column in range(round(x), round(x2)):
                    self.canvas.draw_glyph(column, math.floor(y), "─", colour)
            else:
                self.canvas.draw_line(x, y - 0.01, x2 - 0.01, y - 0.01, colour, dashed=dashed)

    def draw_symbols(self, shapes: Sequence[Shape]) -> None:
        on_lines = bool(self.plot.filter_shapes("line")) and len(shapes) > 24
        sized = len({shape.item.raw.get("size") for shape in shapes}) > 1
        for shape in shapes:
            if not (point := self.project_point(shape)):
                continue
            colour, size = self.get_dot_colour(shape, 0.85), shape.item.raw.get("size") or 30
            if isinstance(self.y, BandScale) and size >= 40 and not self.plot.filter_shapes("line"):
                self.canvas.draw_glyph(math.floor(point[0]), math.floor(point[1]), "●", colour)
                continue
            min_radius = 1 if len(shapes) <= MAX_ENLARGED_POINTS and not on_lines else 0
            self.draw_disc(
                *point, max(min_radius, math.sqrt(size) * self.y.length * 2 / self.plot.box.height * sized), colour
            )

    def draw_disc(self, x: float, y: float, radius: float, colour: Rgb) -> None:
        """Draw a filled circle whose `radius` is in braille dots."""
        offsets = range(-int(radius), int(radius) + 1)
        for dx in offsets:
            for dy in offsets:
                if dx**2 + dy**2 <= radius**2 and self.y.start <= y + dy / 4 < self.y.start + self.y.length:
                    self.canvas.draw_dot(x + dx / 2, y + dy / 4, colour)
        self.canvas.draw_dot(x, y, colour)

    def draw_arcs(self, shapes: Sequence[Shape]) -> None:
        x, y = self.x.project_clamped(shapes[0].x), self.y.project_clamped(shapes[0].y)
        per_column, per_row = self.plot.box.width / self.x.length, self.plot.box.height / self.y.length
        slices = [
            (
                _get_sorted_properties(s, "startAngle", "endAngle"),
                _get_sorted_properties(s, "innerRadius", "outerRadius"),
                s,
            )
            for s in shapes
        ]
        max_radius = max(outer for _, (_, outer), _ in slices)
        for column in range(math.floor(x - max_radius / per_column), math.ceil(x + max_radius / per_column)):
            for half in range(math.floor((y - max_radius / per_row) * 2), math.ceil((y + max_radius / per_row) * 2)):
                dx, dy = (column + 0.5 - x) * per_column, ((half + 0.5) / 2 - y) * per_row
                radius, angle = math.hypot(dx, dy), math.atan2(dx, -dy)
                for (start, end), (inner, outer), shape in slices:
                    if inner <= radius <= outer and (angle - start) % math.tau <= end - start:
                        self.canvas.fill_span(
                            column, half / 2, half / 2 + 0.5, parse_colour(shape.item.color), horizontal=False
                        )


_PAINTERS: dict[str, Callable[[_Painter, Sequence[Shape]], None]] = {
    "rect": _Painter.draw_rects,
    "line": _Painter.draw_lines,
    "trail": _Painter.draw_lines,
    "area": _Painter.draw_areas,
    "rule": _Painter.draw_rules,
    "symbol": _Painter.draw_symbols,
    "arc": _Painter.draw_arcs,
}
SUPPORTED_MARK_TYPES = (*_PAINTERS, "text")
