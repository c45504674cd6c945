"""A scene's legends as entries of swatches and text, wrapped above the plot or stacked beside it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from chartchat.chart.scene import Item, Scene
from chartchat.cli.terminal_renderer import text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas, Rgb, blend_colours, parse_colour

GRADIENT_CELLS = 10  # cells


class LegendEntry(NamedTuple):
    prefix: str
    swatches: tuple[Rgb, ...] = ()
    text: str = ""

    @property
    def width(self) -> int:
        return sum(size + 1 for size in (cell_len(self.prefix), len(self.swatches), cell_len(self.text)) if size) - 1


def extract_legend_entries(scene: Scene) -> list[LegendEntry]:
    items = [item for item in scene.items if item.role.startswith("legend-")]
    return [entry for _, legend in groupby(items, lambda item: item.guide) for entry in _iter_entries(list(legend))]


def _iter_entries(items: list[Item]) -> Iterator[LegendEntry]:
    def filter_by_role(*roles: str) -> list[Item]:
        return [item for item in items if item.role in roles]

    title = "".join(f"{text_fitting.normalize_text(item.text)}:" for item in filter_by_role("legend-title"))
    names = [text_fitting.normalize_text(item.text) for item in filter_by_role("legend-label")]
    symbols, gradients = filter_by_role("legend-symbol"), filter_by_role("legend-gradient", "legend-band")
    if gradients and names:
        yield LegendEntry(
            f"{title} {names[0]}".strip(), _sample_gradient(gradients, filter_by_role("legend-label")), names[-1]
        )
    elif len(symbols) > 1 and len({item.color for item in symbols}) == 1:
        sized = len({item.raw.get("size") for item in symbols}) > 1
        yield LegendEntry(f"{title} {'by size' if sized else 'by shape or dash, which cells do not show'}".strip())
    else:
        for index, (symbol, name) in enumerate(zip(symbols, names, strict=False)):
            yield LegendEntry("" if index else title, (parse_colour(symbol.color),), name)


def _sample_gradient(gradients: list[Item], labels: list[Item]) -> tuple[Rgb, ...]:
    """Return GRADIENT_CELLS colours from the first to the last of `labels`, which may lie inside the gradient."""
    fill, box = gradients[0].raw.get("fill"), gradients[0].box
    if not isinstance(fill, dict):
        return tuple(parse_colour(item.color) for item in gradients)
    low, high = (
        (box.bottom - item.y) / box.height if box.height > box.width else (item.x - box.left) / (box.width or 1)
        for item in (labels[0], labels[-1])
    )
    colours = []
    for step in range(GRADIENT_CELLS):
        offset = low + (high - low) * step / (GRADIENT_CELLS - 1)
        nearest, second = sorted(fill["stops"], key=lambda stop: abs(stop["offset"] - offset))[:2]
        fraction = abs(offset - nearest["offset"]) / (abs(second["offset"] - nearest["offset"]) or 1)
        colours.append(blend_colours(parse_colour(second["color"]), parse_colour(nearest["color"]), min(fraction, 1)))
    return tuple(colours)


def wrap_entries(entries: Sequence[LegendEntry], width: int) -> list[list[LegendEntry]]:
    lines: list[list[LegendEntry]] = []
    for entry in entries:
        if lines and sum(other.width + 2 for other in lines[-1]) + entry.width <= width:
            lines[-1].append(entry)
        else:
            lines.append([entry])
    return lines


def stack_entries(entries: Sequence[LegendEntry], width: int, height: int) -> list[list[LegendEntry]]:
    """Return one entry per line, with a title line for each legend if `height` allows."""
    names = text_fitting.truncate_distinctly([entry.text for entry in entries], width - 2)
    titled = len(entries) + sum(bool(entry.prefix) for entry in entries) <= height
    lines = []
    for entry, name in zip(entries, names, strict=True):
        if len(entry.swatches) == 1:
            lines += [[LegendEntry(entry.prefix)]] * (titled and bool(entry.prefix)) + [
                [LegendEntry("", entry.swatches, name)]
            ]
        else:
            lines.append([entry])
    return lines


def draw_legend(canvas: Canvas, lines: Sequence[Sequence[LegendEntry]], left: int, top: int) -> None:
    for row, line in enumerate(lines, top):
        column = left
        for entry in line:
            prefix = text_fitting.truncate_text(
                entry.prefix, max(canvas.width - column - entry._replace(prefix="").width - 1, 0)
            )
            canvas.write_text(column, row, prefix)
            column += cell_len(prefix) + bool(prefix)
            for swatch in entry.swatches:
                canvas.write_text(column, row, "■" if len(entry.swatches) == 1 else "█", swatch)
                column += 1
            canvas.write_text(column + 1, row, text_fitting.truncate_text(entry.text, canvas.width - column - 1))
            column += cell_len(entry.text) + 3 * bool(entry.swatches) + (not entry.swatches)
