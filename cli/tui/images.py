"""A chart as a Kitty or Sixel image that fits a pane."""

import base64
import io
import math
import re
from typing import Any

from PIL import Image
from rich.console import Console
from rich.control import Control
from textual.geometry import Size
from textual_image.renderable import sixel
from textual_image.widget import get_cell_size  # type: ignore[attr-defined]

from chartchat.chart import render
from chartchat.chart.chart import Chart
from chartchat.cli.tui.graphics import KITTY_ID, GraphicsSupport

MAX_SCALE = 4
KITTY_CHUNK_SIZE = 4096
SMALL_PALETTE_SIZE, MIN_COLOUR_DISTANCE = 64, 24
SIXEL_COLOUR_DEFINITION = re.compile(r"(#\d+);2;\d+;\d+;\d+")


def render_fitted_image(chart: Chart, size: Size, graphics: GraphicsSupport, min_scale: float) -> Image.Image | None:
    """Render `chart` centred at the pixel size of the pane, without resampling. Return None below `min_scale`."""
    cell = get_cell_size()
    pixel_size = min(size.width * cell.width, graphics.width), min(size.height * cell.height, graphics.height)
    width, height = render.get_svg_size(chart.svg())
    if (scale := min(pixel_size[0] / width, pixel_size[1] / height, MAX_SCALE)) < min_scale:
        return None
    rendered = Image.open(io.BytesIO(render.svg_to_png(chart.svg(), scale))).convert("RGBA")
    rendered = Image.alpha_composite(Image.new("RGBA", rendered.size, "white"), rendered).convert("RGB")
    canvas = Image.new("RGB", pixel_size, rendered.getpixel((0, 0)))
    canvas.paste(rendered, ((pixel_size[0] - rendered.width) // 2, (pixel_size[1] - rendered.height) // 2))
    return canvas


def encode_image(image: Image.Image, size: Size, graphics: GraphicsSupport) -> str:
    """Return the escape codes that centre `image` in a pane of `size`, starting from a cursor at its top left."""
    cell = get_cell_size()
    indent = Control.move(
        (size.width - image.width // cell.width) // 2, (size.height - image.height // cell.height) // 2
    )
    return f"{indent}{_encode_kitty(image) if graphics.protocol == 'Kitty' else _encode_sixel(image, graphics.colours)}"


def _encode_kitty(image: Image.Image) -> str:
    """Encode `image` as a direct placement, since some terminals support the protocol without Unicode placeholders."""
    image.save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    chunks = [data[offset : offset + KITTY_CHUNK_SIZE] for offset in range(0, len(data), KITTY_CHUNK_SIZE)]
    header = f"a=T,f=100,i={KITTY_ID},C=1,"
    return "".join(
        f"\x1b_G{header * (not index)}q=2,m={int(index < len(chunks) - 1)};{chunk}\x1b\\"
        for index, chunk in enumerate(chunks)
    )


def _encode_sixel(image: Image.Image, colours: int) -> str:
    image = _quantize_by_frequency(image, colours) if colours < SMALL_PALETTE_SIZE else image
    # This quantizer keeps unlike colours apart, however small their area, which is what a legend needs.
    options = sixel.SixelOptions(colors=colours, quantize="maxcoverage")
    segments = Console(width=image.width, height=image.height).render(sixel.Image(image, sixel_options=options))
    data = next(segment.text for segment in segments if segment.text.startswith("\x1bP"))
    # The encoder assumes that defining a colour also selects it. xterm needs an explicit selection.
    return SIXEL_COLOUR_DEFINITION.sub(r"\g<0>\1", data)


def _quantize_by_frequency(image: Image.Image, colours: int) -> Image.Image:
    """Reduce `image` to its most frequent distinct `colours`, so that anti-aliasing shades cannot displace a series."""
    histogram: Any = image.getcolors(image.width * image.height)
    kept: list[tuple[int, ...]] = []
    for _, colour in sorted(histogram, reverse=True):
        if len(kept) < colours and all(math.dist(colour, other) >= MIN_COLOUR_DISTANCE for other in kept):
            kept.append(colour)
    palette = Image.new("P", (1, 1))
    palette.putpalette([part for colour in kept for part in colour])
    return image.quantize(palette=palette, dither=Image.Dither.NONE).convert("RGB")
