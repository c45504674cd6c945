"""The chart tab: an image if the terminal can show one at a legible size, otherwise text cells."""

from functools import partial
from typing import TYPE_CHECKING

from rich.control import Control
from rich.segment import ControlType, Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.strip import Strip

from chartchat.cli.tui.graphics import KITTY_DELETE_IMAGE, GraphicsSupport
from chartchat.cli.tui.pane import Page, Pane, lay_out_page
from chartchat.cli.views import make_text

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart

MIN_IMAGE_SCALE = 0.7  # below this, an axis label is under 8 pixels high


class ChartPane(Pane, can_focus=False):
    def __init__(self, graphics: GraphicsSupport | None) -> None:
        super().__init__("chart")
        self.chart: Chart | None = None
        self._graphics = graphics
        self._is_image_placed = False
        self._image_override: bool | None = None  # set by Ctrl+G; overrides MIN_IMAGE_SCALE

    def on_mount(self) -> None:
        self._request_drawing()

    def on_hide(self) -> None:
        self._remove_image()

    def show_chart(self, chart: Chart | None) -> None:
        """Display `chart`. Skip redrawing if its spec and tables are unchanged, as when a draft is committed."""
        previous, self.chart = self.chart, chart
        if not (previous and chart and (previous.spec, previous.dataset.tables) == (chart.spec, chart.dataset.tables)):
            self._request_drawing()

    def toggle_image(self) -> None:
        self._image_override = not self.page.image
        self._request_drawing()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Emit the image with empty rows, which would otherwise cover it. Omit it under a dialog or at a stale size."""
        if not (self.page.image and self.screen.is_active and self.page.size == self.size):
            self._remove_image()
            return super().render_lines(crop)
        self._is_image_placed = True
        x, y, width, height = self.region
        blank = Strip.blank(width, self.rich_style).render(self.app.console)
        wipe = "".join(f"{Control.move_to(x, y + row)}{blank}" for row in range(height))
        codes = f"\x1b7{wipe}{Control.move_to(x, y)}{self.page.image}\x1b8"
        drawing = Strip([Segment(codes, Style(), [(ControlType.CURSOR_FORWARD, 0)])], crop.width)
        return [*[Strip([])] * (crop.height - 1), drawing]

    def _remove_image(self) -> None:
        """Delete a Kitty image explicitly. Unlike a Sixel image, text does not erase it."""
        if self._is_image_placed and self._graphics and self._graphics.protocol == "Kitty" and self.app._driver:
            self.app._driver.write(KITTY_DELETE_IMAGE)
        self._is_image_placed = False

    def _request_drawing(self) -> None:
        graphics = None if self._image_override is False else self._graphics
        self.set_builder(
            partial(
                _build_chart_page,
                self.chart,
                graphics,
                0 if self._image_override else MIN_IMAGE_SCALE,
                self.app.no_color,
            )
        )


def _build_chart_page(
    chart: Chart | None, graphics: GraphicsSupport | None, min_scale: float, textured: bool, size: Size
) -> Page:
    if chart is None:
        return lay_out_page(make_text("\n The chart appears here.", "dim"), size)
    if graphics:
        from chartchat.cli.tui import images

        if image := images.render_fitted_image(chart, size, graphics, min_scale):
            return Page([], size, image=images.encode_image(image, size, graphics))
    from chartchat.cli import terminal_renderer

    return lay_out_page(
        terminal_renderer.render_chart(chart, size.width, size.height, textured=textured), size, margin=0
    )
