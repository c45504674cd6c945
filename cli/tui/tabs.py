"""The tab bar and its panes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from chartchat.cli.tui import tab_contents
from chartchat.cli.tui.chart_pane import ChartPane
from chartchat.cli.tui.graphics import GraphicsSupport
from chartchat.cli.tui.outcome import SessionSnapshot
from chartchat.cli.tui.pane import Pane, lay_out_page
from chartchat.cli.tui.session import Session
from chartchat.cli.views import make_text

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart

TABS = ("chart", "numbers", "data", "spec", "trace", "output")
CHART_TABS = ("chart", "numbers", "spec")


class Tab(Static):
    @dataclass
    class Clicked(Message):
        tab: str

    def __init__(self, tab: str) -> None:
        super().__init__(tab.capitalize(), id=f"{tab}-tab")
        self._tab = tab

    def on_click(self) -> None:
        self.post_message(self.Clicked(self._tab))


class TabbedPanes(Widget):
    def __init__(self, session: Session, graphics: GraphicsSupport | None) -> None:
        super().__init__()
        self.chart_pane = ChartPane(graphics)
        self.panes: dict[str, Pane] = {"chart": self.chart_pane} | {name: Pane(name) for name in TABS[1:]}
        self.active = "chart"
        self._session = session
        self._tabs = {name: Tab(name) for name in TABS}
        self._caption = Static(id="caption")
        self._snapshot = SessionSnapshot()

    def compose(self) -> ComposeResult:
        self._tabs["output"].display = False
        self.activate_tab("chart")
        yield Widget(*self._tabs.values(), self._caption, id="tabs")
        yield from self.panes.values()

    def activate_tab(self, tab: str) -> None:
        self.active = tab
        for name in TABS:
            self._tabs[name].set_class(name == tab, "active")
            self.panes[name].display = name == tab

    def get_next_tab(self) -> str:
        visible_tabs = [name for name in TABS if self._tabs[name].display]
        return visible_tabs[(visible_tabs.index(self.active) + 1) % len(visible_tabs)]

    def apply_snapshot(self, snapshot: SessionSnapshot | None) -> None:
        """Display `snapshot`, or the previous snapshot if it is None."""
        if snapshot:
            previous, self._snapshot = self._snapshot.dataset, snapshot
            if previous is None or snapshot.dataset is None or previous.tables != snapshot.dataset.tables:
                self._set_tab_content("data", partial(tab_contents.render_data_tab, snapshot.dataset))
            self._set_tab_content("trace", partial(tab_contents.render_trace_tab, self._session.active_project))
        self.show_chart(self._snapshot.chart, "")

    def discard_preview(self) -> None:
        """Replace a draft or a preview with the stored chart, cancelling any rendering in progress."""
        if self.chart_pane.chart is not self._snapshot.chart:
            for name in CHART_TABS:
                self.panes[name].cancel_jobs()
            self.apply_snapshot(None)

    def show_chart(self, chart: Chart | None, caption: str) -> None:
        """Display `chart` with `caption`, or with its number and version if it is the current version."""
        current = self._snapshot.chart
        if chart and current and chart.version == current.version:
            caption = f"chart {chart.number} · v{chart.version}"
        self._caption.update(make_text(caption), layout=False)
        if chart is not self.chart_pane.chart or chart is None:
            self.chart_pane.show_chart(chart)
            self._set_tab_content("numbers", partial(tab_contents.render_numbers_tab, chart))
            self._set_tab_content("spec", partial(tab_contents.render_spec_tab, self._session.active_project, chart))

    def show_output(self, output: RenderableType) -> None:
        self._tabs["output"].display = True
        self._set_tab_content("output", lambda: output)

    def _set_tab_content(self, name: str, render: Callable[[], RenderableType]) -> None:
        pane = self.panes[name]
        if pane.scroll_offset:
            pane.scroll_to(0, 0, animate=False)
        pane.set_builder(lambda size: lay_out_page(render(), size))
