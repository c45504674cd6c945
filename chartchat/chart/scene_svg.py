"""Writes a scenegraph as SVG for the rasterizer, so that Vega evaluates a chart once for its checks and its PNG.

The output has the same pixels as Vega's own SVG, without its accessibility attributes. Only the common marks are
supported: the caller asks Vega for any other chart.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import groupby

from chartchat.chart import fonts
from chartchat.chart.scene import Node

_STYLE_ATTRIBUTES = {
    "fill": "fill", "fillOpacity": "fill-opacity", "stroke": "stroke", "strokeOpacity": "stroke-opacity",
    "strokeWidth": "stroke-width", "strokeCap": "stroke-linecap", "strokeJoin": "stroke-linejoin",
    "strokeDash": "stroke-dasharray", "strokeDashOffset": "stroke-dashoffset", "opacity": "opacity",
    "font": "font-family", "fontStyle": "font-style", "fontVariant": "font-variant", "fontWeight": "font-weight",
}  # fmt: skip
_TEXT_ANCHORS = {"center": "middle", "right": "end"}
_CORNERS = ("TopLeft", "TopRight", "BottomRight", "BottomLeft")
_BEZIER_OFFSET = 0.448084975506  # of a corner's control points, as a fraction of its radius
_BASELINE_OFFSETS = {"top": 0.79, "middle": 0.3, "bottom": -0.21, "line-top": 0.29, "line-bottom": 0.29}
_LINE_HEIGHT_OFFSETS = {"line-top": 0.5, "line-bottom": -0.5}


class _UnsupportedMarkError(Exception):
    pass


def convert_to_svg(scenegraph: Node, background: object) -> str | None:
    """Return `scenegraph`, from `render.render_scenegraph`, as SVG; None if it has a mark that is not supported."""
    if not isinstance(background, str):
        return None
    writer = _SvgWriter()
    try:
        body = "".join(writer.write_mark(scenegraph["scenegraph"], {}))
    except _UnsupportedMarkError, TypeError:  # TypeError: an expression gave a property the wrong type
        return None
    width, height = scenegraph["width"], scenegraph["height"]
    has_background = background not in ("", "transparent", "none")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        + (f'<rect width="{width}" height="{height}" fill="{escape(background)}"/>' if has_background else "")
        + f'<g fill="none" stroke-miterlimit="10" transform="translate({",".join(map(str, scenegraph["origin"]))})">'
        + f"{body}</g><defs>{''.join(writer.definitions)}</defs></svg>"
    )


class _SvgWriter:
    def __init__(self) -> None:
        self.definitions: list[str] = []

    def write_mark(self, mark: Node, group: Node) -> Iterator[str]:
        kind, items = mark["marktype"], mark.get("items", [])
        yield f"<g{self._format_clip(group) if mark.get('clip') else ''}>"
        if kind in ("line", "area") and items:
            yield f'<path d="{_build_series_path(kind, items)}"{self._format_style(items[0])}/>'
        elif kind == "group":
            for item in _sort_by_zindex(items):
                yield from self._write_group(item)
        elif kind == "text":
            yield from map(self._format_text, _sort_by_zindex(items))
        elif kind in _PATH_BUILDERS:
            for item in _sort_by_zindex(items):
                transform = "" if kind == "rect" else f' transform="{_format_placement(item)}"'
                yield f'<path d="{_PATH_BUILDERS[kind](item)}"{transform}{self._format_style(item)}/>'
        elif items:
            raise _UnsupportedMarkError
        yield "</g>"

    def _write_group(self, group: Node) -> Iterator[str]:
        yield f'<g transform="translate({group.get("x") or 0},{group.get("y") or 0})">'
        is_outlined_last = group.get("strokeForeground") and group.get("stroke")
        if group.get("fill") or group.get("stroke"):
            yield self._format_frame(group, "stroke" if is_outlined_last else None)
        yield f"<g{self._format_clip(group) if group.get('clip') else ''}>"
        for mark in _sort_by_zindex(group.get("items", [])):
            yield from self.write_mark(mark, group)
        yield f"</g>{self._format_frame(group, 'fill') if is_outlined_last else ''}</g>"

    def _format_frame(self, group: Node, omitted_paint: str | None) -> str:
        stroke_width, offset = _get_number(group, "strokeWidth", 1), group.get("strokeOffset")
        if offset is None:  # Vega aligns a thin outline with the pixel grid
            offset = 0.5 - abs(stroke_width - 1) if group.get("stroke") and 0.5 < stroke_width < 1.5 else 0
        style = self._format_style({key: value for key, value in group.items() if key != omitted_paint})
        return f'<path d="{_build_rect_path({**group, "x": offset, "y": offset})}"{style}/>'

    def _format_clip(self, group: Node) -> str:
        name = f"clip{len(self.definitions)}"
        path = _build_rect_path({**group, "x": 0, "y": 0})
        self.definitions.append(f'<clipPath id="{name}"><path d="{path}"/></clipPath>')
        return f' clip-path="url(#{name})"'

    def _format_style(self, item: Node) -> str:
        if item.get("blend"):
            raise _UnsupportedMarkError
        paints = [paint for paint in ("fill", "stroke") if item.get(paint) not in (None, "transparent")]
        if len(paints) == 1 and (opacity := _get_number(item, "opacity", 1)) < 1:
            # The rasterizer composites a layer for each element with an opacity, but not for a translucent paint.
            key = f"{paints[0]}Opacity"
            item = {**item, "opacity": None, key: opacity * _get_number(item, key, 1)}
        attributes = []
        for key, value in item.items():
            if key in _STYLE_ATTRIBUTES and value is not None and value != "transparent":
                if isinstance(value, dict):
                    value = self._define_gradient(value)
                text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
                attributes.append(f' {_STYLE_ATTRIBUTES[key]}="{escape(text)}"')
        return "".join(attributes)

    def _define_gradient(self, gradient: Node) -> str:
        if gradient.get("gradient") != "linear":
            raise _UnsupportedMarkError
        name = f"gradient{len(self.definitions)}"
        ends = "".join(f' {key}="{_get_number(gradient, key, key == "x2")}"' for key in ("x1", "x2", "y1", "y2"))
        stops = "".join(
            f'<stop offset="{_get_number(stop, "offset")}" stop-color="{escape(str(stop.get("color")))}"/>'
            for stop in gradient["stops"]
        )
        self.definitions.append(f'<linearGradient id="{name}"{ends}>{stops}</linearGradient>')
        return f"url(#{name})"

    def _format_text(self, item: Node) -> str:
        if item.get("opacity") == 0:
            return ""
        size = _get_number(item, "fontSize", 11)
        line_height = _get_number(item, "lineHeight", size + 2)
        first, *rest = _get_text_lines(item, size)
        baseline = item.get("baseline", "")
        offset = _BASELINE_OFFSETS.get(baseline, 0) * size + _LINE_HEIGHT_OFFSETS.get(baseline, 0) * line_height
        radius, theta = _get_number(item, "radius"), _get_number(item, "theta") - math.pi / 2
        x, y = _get_number(item, "x") + radius * math.cos(theta), _get_number(item, "y") + radius * math.sin(theta)
        dx, dy = _get_number(item, "dx"), _get_number(item, "dy") + math.floor(offset + 0.5)
        angle = _get_number(item, "angle")
        transform = (
            f"translate({x},{y}) rotate({angle}) translate({dx},{dy})" if angle else f"translate({x + dx},{y + dy})"
        )
        lines = "".join(f'<tspan x="0" dy="{line_height}">{escape(line)}</tspan>' for line in rest)
        return (
            f'<text text-anchor="{_TEXT_ANCHORS.get(item.get("align", ""), "start")}" transform="{transform}" '
            f'font-size="{size}px"{self._format_style({"font": "sans-serif", **item})}>'
            + (f"<tspan>{escape(first)}</tspan>{lines}</text>" if rest else f"{escape(first)}</text>")
        )


def _get_number(item: Node, key: str, default: float = 0) -> float:
    value = item.get(key)
    if value is None:
        return +default
    if type(value) not in (int, float):
        raise _UnsupportedMarkError
    return float(value)


def _sort_by_zindex(items: Sequence[Node]) -> Sequence[Node]:
    """Vega draws the items with no zindex first, then the others in ascending order."""
    return sorted(items, key=lambda item: (bool(item.get("zindex")), item.get("zindex") or 0))


def _get_text_lines(item: Node, size: float) -> list[str]:
    """Return the trimmed lines of `item`. Truncating one at its `limit` needs the renderer's font metrics."""
    text = item.get("text")
    if isinstance(text, str) and item.get("lineBreak"):
        text = text.split(item["lineBreak"])
    values = (text or [None]) if isinstance(text, list) else [text]
    if any(value is not None and type(value) not in (str, int) for value in values):
        raise _UnsupportedMarkError
    lines = ["" if value is None else str(value).strip() for value in values]
    if (limit := _get_number(item, "limit")) > 0:
        has_known_metrics = str(item.get("font")).startswith(fonts.DEFAULT_FAMILY)
        for line in lines:
            estimate = fonts.measure_text_width(line, size, bold=True) * 1.1
            if (estimate if has_known_metrics and line.isascii() else len(line) * size * 1.2) >= limit:
                raise _UnsupportedMarkError
    return lines


def _format_placement(item: Node) -> str:
    rotation = f" rotate({_get_number(item, 'angle')})" if item.get("angle") else ""
    return f"translate({_get_number(item, 'x')},{_get_number(item, 'y')}){rotation}"


def _format_point(x: float, y: float) -> str:
    return f"{x:.3f},{y:.3f}"  # d3-shape's precision


def _build_rect_path(item: Node) -> str:
    left, top, width, height = (_get_number(item, key) for key in ("x", "y", "width", "height"))
    default, largest = _get_number(item, "cornerRadius"), min(width, height) / 2
    radii = [max(0, min(_get_number(item, f"cornerRadius{corner}", default), largest)) for corner in _CORNERS]
    if not any(radii):
        return f"M{left},{top}h{width}v{height}h{-width}Z"
    (tl, tr, br, bl), right, bottom, c = radii, left + width, top + height, _BEZIER_OFFSET
    return (
        f"M{left + tl},{top}L{right - tr},{top}C{right - c * tr},{top},{right},{top + c * tr},{right},{top + tr}"
        f"L{right},{bottom - br}C{right},{bottom - c * br},{right - c * br},{bottom},{right - br},{bottom}"
        f"L{left + bl},{bottom}C{left + c * bl},{bottom},{left},{bottom - c * bl},{left},{bottom - bl}"
        f"L{left},{top + tl}C{left},{top + c * tl},{left + c * tl},{top},{left + tl},{top}Z"
    )


def _build_rule_path(item: Node) -> str:
    x, y = _get_number(item, "x"), _get_number(item, "y")
    return f"M0,0L{_get_number(item, 'x2', x) - x},{_get_number(item, 'y2', y) - y}"


def _build_circle_path(radius: float, *, clockwise: bool = True) -> str:
    arc = f"A{radius:.3f},{radius:.3f},0,1,{int(clockwise)},"
    return f"M{radius:.3f},0{arc}{-radius:.3f},0{arc}{radius:.3f},0"


def _build_symbol_path(item: Node) -> str:
    radius = math.sqrt(max(0, _get_number(item, "size", 64))) / 2
    match item.get("shape") or "circle":
        case "circle":
            return _build_circle_path(radius)
        case "square":
            return f"M{_format_point(-radius, -radius)}h{2 * radius:.3f}v{2 * radius:.3f}h{-2 * radius:.3f}Z"
        case "stroke":
            return f"M{-radius:.3f},0L{radius:.3f},0"
    raise _UnsupportedMarkError


def _build_arc_path(item: Node) -> str:
    start, end = (_get_number(item, key) - math.pi / 2 for key in ("startAngle", "endAngle"))
    inner, outer = sorted(_get_number(item, key) for key in ("innerRadius", "outerRadius"))
    if item.get("padAngle") or item.get("cornerRadius") or not 1e-6 < abs(end - start) < math.tau - 1e-6:
        raise _UnsupportedMarkError

    def format_arc(radius: float, first: float, last: float) -> str:
        flags = f"{int(abs(last - first) >= math.pi)},{int(last > first)}"
        points = [_format_point(radius * math.cos(angle), radius * math.sin(angle)) for angle in (first, last)]
        return f"{points[0]}A{radius:.3f},{radius:.3f},0,{flags},{points[1]}"

    return f"M{format_arc(outer, start, end)}L{format_arc(inner, end, start) if inner > 0 else '0,0'}Z"


def _build_series_path(kind: str, items: Sequence[Node]) -> str:
    if (items[0].get("interpolate") or "linear") != "linear":
        raise _UnsupportedMarkError
    is_horizontal = items[0].get("orient") == "horizontal"
    segments = []
    for is_defined, run in groupby(items, lambda item: item.get("defined") is not False):
        vertices = list(run) if is_defined else []
        points = [(_get_number(item, "x"), _get_number(item, "y")) for item in vertices]
        if kind == "area":
            points += [
                (x + _get_number(item, "width"), y) if is_horizontal else (x, y + _get_number(item, "height"))
                for (x, y), item in zip(points[::-1], vertices[::-1], strict=True)
            ]
        if points:
            closing = "Z" if kind == "area" or len(points) == 1 else ""
            segments.append(f"M{'L'.join(_format_point(x, y) for x, y in points)}{closing}")
    return "".join(segments)


_PATH_BUILDERS: dict[str, Callable[[Node], str]] = {
    "rect": _build_rect_path,
    "rule": _build_rule_path,
    "symbol": _build_symbol_path,
    "arc": _build_arc_path,
    "shape": lambda item: escape(str(item.get("shape") or "")),
}
