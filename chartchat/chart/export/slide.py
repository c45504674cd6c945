"""A chart laid out again to fill a 16:9 slide.

The chart is fitted to a small canvas, which is then enlarged, so that type, lines and gaps all grow together.
The smallest canvas on which no more labels collide than before gives the largest type.
"""

import copy
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from chartchat.chart import fonts, render, scene
from chartchat.chart.scene import Box, Scene, count_collisions
from chartchat.chart.spec import Spec
from chartchat.chart.units import get_at_path, iter_units

WIDTH, HEIGHT = 960, 540  # a widescreen slide in points; at the default scale, a PNG of 1920 by 1080
CANVAS_SIZES = (40, 45, 50, 60, 70, 80, 100, 120)  # in units of 16 by 9 pixels; on the first, 12 px type becomes 18 pt
MIN_PLOT_FRACTION = 0.35  # of the canvas, each way
PADDING = 18
MAX_FIT_ITERATIONS = 4


@dataclass(frozen=True)
class Slide:
    spec: Spec
    svg: str


def lay_out_slides(specs: Sequence[Spec]) -> list[Slide]:
    """Return the self-contained `specs` resized to fill 16:9, all with the largest type size that suits each."""
    specs = [_remove_autosize(spec) | {"padding": PADDING} for spec in specs]
    scenes = list(map(_render_scene, specs))

    @cache
    def fit_chart(index: int, size: int) -> tuple[Spec, Scene] | None:
        return _fit_to_canvas(specs[index], scenes[index], 16 * size, 9 * size)

    def find_canvas_size(index: int, minimum: int) -> int | None:
        return next((size for size in CANVAS_SIZES if size >= minimum and fit_chart(index, size)), None)

    common_size = CANVAS_SIZES[0]
    for index in range(len(specs)):
        common_size = find_canvas_size(index, common_size) or common_size
    slides = []
    for index, natural in enumerate(zip(specs, scenes, strict=True)):
        size = find_canvas_size(index, common_size)
        slides.append(_center_on_slide(*((size and fit_chart(index, size)) or natural), common_size))
    return slides


def fit_to_area(spec: Spec, width: float, height: float) -> Spec:
    """Return the self-contained `spec` resized to fill `width` by `height`, or a larger area of the same shape."""
    spec = _remove_autosize(spec) | {"padding": 4}
    natural_scene = _render_scene(spec)
    factors = (size / CANVAS_SIZES[0] for size in CANVAS_SIZES)
    fits = (_fit_to_canvas(spec, natural_scene, int(width * factor), int(height * factor)) for factor in factors)
    return next(filter(None, fits), (spec,))[0]


def _remove_autosize(spec: Spec) -> Spec:
    return {key: value for key, value in spec.items() if key != "autosize"}


def _center_on_slide(fitted: Spec, layout: Scene, min_size: int) -> Slide:
    size = max(min_size, math.ceil(layout.width / 16), math.ceil(layout.height / 9))
    spare_width, spare_height = 16 * size - layout.width, 9 * size - layout.height
    margins = {
        "left": spare_width // 2,
        "right": spare_width - spare_width // 2,
        "top": spare_height // 2,
        "bottom": spare_height - spare_height // 2,
    }
    padded = fitted | {"padding": {side: PADDING + margin for side, margin in margins.items()}}
    svg = re.sub(
        r'width="[^"]*" height="[^"]*"', f'width="{WIDTH}" height="{HEIGHT}"', render.render_svg(padded), count=1
    )
    return Slide(padded, svg)


def _render_scene(spec: Spec) -> Scene:
    return scene.parse_scenegraph(render.render_scenegraph(spec))


def _fit_to_canvas(spec: Spec, natural_scene: Scene, width: int, height: int) -> tuple[Spec, Scene] | None:
    """Return `spec` resized to fill `width` by `height`, with its scene; None if more labels would collide."""
    spec, layout = _wrap_title(spec, width - 2 * PADDING), natural_scene
    # A title that is wider than the plots would hide the room beside them.
    titled = {"title": spec["title"]} if spec.get("title") else {}
    spec = spec | {key: title | {"limit": MIN_PLOT_FRACTION * width} for key, title in titled.items()}
    for _ in range(MAX_FIT_ITERATIONS):
        if not (plots := _get_plot_boxes(layout)):
            return None
        plot_width = _compute_covered_length((plot.left, plot.right) for plot in plots)
        plot_height = _compute_covered_length((plot.top, plot.bottom) for plot in plots)
        new_width, new_height = plot_width + width - layout.width, plot_height + height - layout.height
        if new_width < MIN_PLOT_FRACTION * width or new_height < MIN_PLOT_FRACTION * height:
            return None
        spec = _resize_plots(spec, plots[0], new_width / plot_width, new_height / plot_height)
        layout = _render_scene(spec)
        if 0 <= width - layout.width < 16 and 0 <= height - layout.height < 9:
            break
    if titled:
        layout = _render_scene(spec := spec | titled)
    is_inside = layout.width <= width and layout.height <= height
    return (
        (spec, layout)
        if is_inside and _count_label_collisions(layout) <= _count_label_collisions(natural_scene)
        else None
    )


def _get_plot_boxes(layout: Scene) -> list[Box]:
    return [box for box in dict.fromkeys(item.panel.box for item in layout.marks) if box.width and box.height]


def _compute_covered_length(spans: Iterable[tuple[float, float]]) -> float:
    """Return the length of the union of `spans`."""
    total, covered_end = 0.0, -math.inf
    for start, end in sorted(spans):
        total, covered_end = total + max(0, end - max(start, covered_end)), max(covered_end, end)
    return total


def _resize_plots(spec: Spec, plot: Box, width_factor: float, height_factor: float) -> Spec:
    datasets = {"datasets": spec["datasets"]} if "datasets" in spec else {}
    spec = copy.deepcopy({key: value for key, value in spec.items() if key not in datasets}) | datasets
    for path in {unit.frame_path for unit in iter_units(spec)}:
        frame = get_at_path(spec, path)
        for size_key, drawn_size, factor in (
            ("width", plot.width, width_factor),
            ("height", plot.height, height_factor),
        ):
            declared_size = frame.get(size_key)
            frame[size_key] = math.floor(
                (declared_size if isinstance(declared_size, int | float) else drawn_size) * factor
            )
    return spec


def _count_label_collisions(layout: Scene) -> int:
    guides = (*layout.get_axis_labels(), layout.get_texts("title-text", "axis-title"))
    return sum(count_collisions(texts, gap=2) for texts in guides) + count_collisions(layout.get_texts("mark"))


def _wrap_title(spec: Spec, width: int) -> Spec:
    if not (title := spec.get("title")):
        return spec
    title = dict(title) if isinstance(title, dict) else {"text": title}
    style = spec.get("config", {}).get("title", {}) | title
    for key, size, bold in (("text", "fontSize", True), ("subtitle", "subtitleFontSize", False)):
        lines, font_size = title.get(key), style.get(size, 13)
        if isinstance(lines, str | list) and isinstance(font_size, int | float):
            # A title's line breaks were computed for another width; a subtitle's separate its notes.
            lines = [lines] if isinstance(lines, str) else [" ".join(lines)] if key == "text" else lines
            title[key] = [part for line in lines for part in _wrap_text(line, width, font_size, bold)]
    return spec | {"title": title}


def _wrap_text(text: str, width: int, size: float, bold: bool) -> list[str]:
    first, *words = text.split(" ")
    lines = [first]
    for word in words:
        if fonts.measure_text_width(f"{lines[-1]} {word}", size, bold) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
