"""A scrolling view whose content is built off the UI thread, and only while it is visible."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rich.console import Console, Group, RenderableType
from rich.table import Table
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from chartchat.cli.jobs import Job, SerialExecutor
from chartchat.cli.views import make_text
from chartchat.errors import Cancelled, ChartChatError

MAX_TABLE_WIDTH = 4000  # cells; a table that needs more folds its text
HEADER_LINES = 2


@dataclass(frozen=True)
class Page:
    """Scrollable `lines`, of which the first `pinned_line_count` stay visible, or the escape codes of an `image`."""

    lines: list[Strip]
    size: Size  # of the pane that it was made for
    pinned_line_count: int = 0
    image: str = ""


type PageBuilder = Callable[[Size], Page]


class Pane(ScrollView, can_focus=True):
    @dataclass
    class PageBuilt(Message, bubble=False):
        request_id: int
        result: Page | ChartChatError

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self.page = Page([], Size())
        self._executor = SerialExecutor(name)
        self._builder: PageBuilder | None = None
        self._requested_size: Size | None = None
        self._jobs: list[Job[Page]] = []
        self._last_requested_id = self._last_delivered_id = 0

    @property
    def is_up_to_date(self) -> bool:
        return self._last_delivered_id == self._last_requested_id

    def set_builder(self, builder: PageBuilder) -> None:
        """Rebuild the content with `builder`. The current page stays visible until the new one is ready."""
        self._builder, self._requested_size = builder, None
        self._request_page()

    def cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()

    def on_resize(self) -> None:
        self._request_page()

    def on_show(self) -> None:
        self._request_page()

    def on_unmount(self) -> None:
        self.cancel_jobs()
        self._executor.close()

    def on_pane_page_built(self, message: PageBuilt) -> None:
        if message.request_id < self._last_delivered_id:
            return
        self._last_delivered_id = message.request_id
        if self.is_up_to_date:
            self._jobs.clear()
        if isinstance(message.result, Page):
            self.show_page(message.result)
        elif self.is_up_to_date and isinstance(message.result, Cancelled):  # no newer request replaced it
            self._requested_size = None
            self._request_page()
        elif self.is_up_to_date:
            self.show_page(lay_out_page(make_text(message.result, "red"), self.size))

    def show_page(self, page: Page) -> None:
        self.page = page
        self.virtual_size = Size(max((line.cell_length for line in page.lines), default=0), len(page.lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        row, width = y if y < self.page.pinned_line_count else top + y, self.size.width
        line = self.page.lines[row] if row < len(self.page.lines) else Strip.blank(0)
        return line.crop_extend(left, left + width, None).apply_style(self.rich_style)

    def _request_page(self) -> None:
        size = self.content_size
        if (
            self._builder
            and size.area
            and size != self._requested_size
            and all(node.display for node in self.ancestors)
        ):
            for job in self._jobs:
                job.skip()
            self._requested_size, self._last_requested_id = size, self._last_requested_id + 1
            self._jobs.append(
                self._executor.submit(partial(self._builder, size), partial(self._post_page, self._last_requested_id))
            )

    def _post_page(self, request_id: int, result: Page | ChartChatError) -> None:
        self.post_message(self.PageBuilt(request_id, result))


def lay_out_page(renderable: RenderableType, size: Size, margin: int = 1) -> Page:
    """Wrap prose to `size`, less `margin` for a scrollbar. A table keeps its width and, if alone, pins its header."""
    console = Console(width=MAX_TABLE_WIDTH, markup=False, emoji=False, highlight=False)
    parts, lines = list(_flatten_groups(renderable)), []
    for part in parts:
        width = MAX_TABLE_WIDTH if isinstance(part, Table) else max(size.width - margin, 1)
        lines += [Strip(line) for line in console.render_lines(part, console.options.update_width(width), pad=False)]
    return Page(lines, size, HEADER_LINES if isinstance(parts[0], Table) and not parts[2:] else 0)


def _flatten_groups(renderable: RenderableType) -> Iterator[RenderableType]:
    if isinstance(renderable, Group):
        for part in renderable.renderables:
            yield from _flatten_groups(part)
    else:
        yield renderable
