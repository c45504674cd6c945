"""The layout of the conversation and the tabs, and which tab an outcome activates."""

from textual.widget import Widget

from chartchat.cli.tui.outcome import Outcome
from chartchat.cli.tui.tabs import CHART_TABS, TabbedPanes

LAYOUTS = ("both", "only-tab", "only-conversation")


class Body(Widget):
    """Has the CSS class "bare" until a tab has content, so that a narrow terminal shows only the conversation."""

    def __init__(self, transcript: Widget, menu: Widget, panels: TabbedPanes) -> None:
        super().__init__(Widget(transcript, menu, id="conversation"), panels, classes="both bare")
        self._transcript, self._panels = transcript, panels

    def show_outcome(self, outcome: Outcome) -> None:
        """Activate the tab for `outcome`, and restore the conversation if its reply needs attention."""
        chart = self._panels.chart_pane.chart
        if outcome.output:
            self._panels.show_output(outcome.output)
            self.reveal_tab("output")
        elif not chart and (outcome.past_turns is not None or self._panels.active == "chart"):
            self._panels.activate_tab("data")
            self.add_class("bare")
        elif outcome.past_turns or outcome.status == "done":
            self.reveal_chart()
        if outcome.status != "done" and not outcome.output and self.has_class("only-tab"):
            self._set_layout("both")

    def reveal_tab(self, tab: str) -> None:
        self._panels.activate_tab(tab)
        self.remove_class("bare")
        if self.has_class("only-conversation"):
            self._set_layout("both")

    def reveal_chart(self) -> None:
        """Activate the chart tab, unless the numbers or spec tab is active."""
        self.reveal_tab(self._panels.active if self._panels.active in CHART_TABS else "chart")

    def cycle_layout(self) -> None:
        current_index = next(index for index, name in enumerate(LAYOUTS) if self.has_class(name))
        self.set_classes(LAYOUTS[(current_index + 1) % len(LAYOUTS)])

    def scroll_by_page(self, step: int) -> None:
        area = self._panels.panes[self._panels.active] if self.has_class("only-tab") else self._transcript
        area.scroll_relative(y=step * max(area.size.height - 1, 1), animate=False)

    def _set_layout(self, layout: str) -> None:
        self.remove_class(*LAYOUTS, update=False).add_class(layout)
