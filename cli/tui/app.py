"""The Textual app, which connects the widgets to the job controller. It contains no project logic."""

import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from textual import events as ui
from textual.app import App, ComposeResult, SystemCommand
from textual.screen import Screen
from textual.theme import Theme

from chartchat import events
from chartchat.cli.jobs import call_catching_errors
from chartchat.cli.tui import commands, editor
from chartchat.cli.tui.actions import charts, projects
from chartchat.cli.tui.blocks import OfferList
from chartchat.cli.tui.body import Body
from chartchat.cli.tui.controller import Action, JobController, JobEvent, JobFinished, execute_line
from chartchat.cli.tui.graphics import GraphicsSupport
from chartchat.cli.tui.keys import KEYS
from chartchat.cli.tui.outcome import Outcome
from chartchat.cli.tui.prompt import CompletionMenu, Prompt
from chartchat.cli.tui.session import Session
from chartchat.cli.tui.status import StatusLine
from chartchat.cli.tui.tabs import Tab, TabbedPanes
from chartchat.cli.tui.transcript import Transcript

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart

DOUBLE_INTERRUPT_SECONDS = 2
MODAL_ACTIONS = ("quit", "command_palette", "focus_next", "focus_previous")
# Each colour is one of the standard 256, so that it looks the same without true colour.
THEME = Theme(
    "chartchat",
    primary="#005faf",
    accent="#5fafff",
    foreground="#dadada",
    background="#121212",
    surface="#1c1c1c",
    panel="#303030",
    warning="#ffaf5f",
    error="#ff5f5f",
)


class ChatApp(App[None]):
    TITLE = "chartchat"
    CSS_PATH = "app.tcss"
    BINDINGS = [*KEYS]
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "short"), (30, "tall")]

    def __init__(
        self, targets: Sequence[str], options: dict[str, Any], graphics: GraphicsSupport | None = None
    ) -> None:
        super().__init__()
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = THEME.name
        self.session = Session(options)
        self.controller = JobController(self.session, self.post_message)
        self.transcript, self.menu, self.status = Transcript(), CompletionMenu(), StatusLine()
        self.panels = TabbedPanes(self.session, graphics)
        self.prompt = Prompt(
            self.transcript, self.menu, lambda typed: commands.complete_line(typed, self.session.completion_index)
        )
        self.body = Body(self.transcript, self.menu, self.panels)
        self._targets = targets
        self._last_interrupt_time = -float("inf")

    def compose(self) -> ComposeResult:
        yield from (self.body, self.prompt, self.status)

    def on_mount(self) -> None:
        self.prompt.focus()

    async def on_ready(self) -> None:
        await self._start_job("", partial(projects.start_session, targets=self._targets))

    def on_unmount(self) -> None:
        self.controller.close()
        if self.session.web_server:
            self.session.web_server.close()

    # Input

    async def action_enter(self, line: str | None) -> None:
        if not line:
            return
        if (command := commands.COMMANDS.get(line.casefold())) and not command.action:
            await self.run_action(command.name[1:])
        elif command and command.requires_argument:
            self.prompt.set_line(f"{command.name} ")
        else:
            offers = self.transcript.offers
            await self._start_job(line, partial(execute_line, line, offers.current if offers else None))

    async def on_prompt_line_submitted(self, message: Prompt.LineSubmitted) -> None:
        await self.action_enter(message.line)

    async def on_offer_list_selected(self, message: OfferList.Selected) -> None:
        if not message.offer.line.startswith("/"):
            self.prompt.add_to_history([message.offer.line])
        await self.action_enter(message.offer.line)

    async def on_event(self, event: ui.Event) -> None:
        """Focus the prompt before a printable key or a paste is routed, so that no input is lost."""
        typed = isinstance(event, ui.Paste) or (isinstance(event, ui.Key) and event.is_printable)
        if typed and not self.screen.is_modal:
            self.screen.set_focus(self.prompt)
        paged = isinstance(event, ui.Key) and event.key in ("pageup", "pagedown")
        if paged and not all(listing.scrollable_content_region for listing in self.screen.query("OptionList")):
            return  # Textual raises when a list of zero size is paged
        await super().on_event(event)

    async def _start_job(self, line: str, action: Action) -> None:
        await self.transcript.start_exchange(self.controller.start_job(action), line)
        self.status.set_busy(True)

    # Job results

    def on_job_event(self, message: JobEvent) -> None:
        self.transcript.queue_event(message.job_id, message.event)
        if isinstance(message.event, events.ModelCalled):
            self.status.add_usage(message.event)
        elif isinstance(message.event, events.ChartChanged):
            self._show_chart(message.event.chart, "draft")

    async def on_job_finished(self, message: JobFinished) -> None:
        outcome = message.outcome
        self.panels.apply_snapshot(message.snapshot)
        if message.snapshot:
            self.status.apply_snapshot(message.snapshot)
        if outcome.past_turns is not None:
            self.prompt.add_to_history(turn.request for turn in outcome.past_turns)
        self.body.show_outcome(outcome)
        await self.transcript.finish_exchange(message.job_id, outcome)
        if outcome.picker:
            from chartchat.cli.tui.dialogs import Picker

            self.push_screen(Picker(outcome.picker), self.action_enter)
        if outcome.editor_text is not None:
            await self._run_editor(outcome.editor_text)
        self.controller.finish_job(message.job_id)
        self.status.set_busy(self.controller.busy)

    def on_offer_list_highlighted(self, message: OfferList.Highlighted) -> None:
        if message.offer.chart and self.transcript.offers:
            self._show_chart(message.offer.chart, "preview")

    async def _run_editor(self, draft: str) -> None:
        with nullcontext() if self.is_headless else self.suspend():
            text = call_catching_errors(partial(editor.edit_in_editor, draft))
        failure = Outcome(str(text), "failed")
        await self._start_job(
            "/edit", partial(charts.apply_edited_spec, text=text) if isinstance(text, str) else lambda _: failure
        )

    def _show_chart(self, chart: Chart, caption: str) -> None:
        self.panels.show_chart(chart, caption)
        self.body.reveal_chart()

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in MODAL_ACTIONS or not self.screen.is_modal

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for command in commands.COMMANDS.values():
            yield SystemCommand(command.name, command.description, partial(self.action_enter, command.name))
        for key in KEYS:
            if key.action.startswith(("tab", "layout", "image", "tools")):
                about = f"{key.tooltip} ({key.key_display})"
                yield SystemCommand(key.description, about, partial(self.run_action, key.action))
        yield SystemCommand("Theme", "Change the colours around the chart", self.search_themes)

    def action_stop(self) -> None:
        if self.controller.busy:
            self.controller.cancel_jobs()
            self.transcript.mark_stopping()
        elif self.focused is self.prompt and not self.menu.completions:
            self.transcript.close_offers()
        else:
            self.menu.set_completions([])
            self.prompt.focus()
            return
        self.panels.discard_preview()

    def action_interrupt(self) -> None:
        if self.controller.busy:
            self.action_stop()
        elif self.prompt.value:
            self.prompt.set_line("")
        elif time.monotonic() - self._last_interrupt_time < DOUBLE_INTERRUPT_SECONDS:
            self.exit()
        else:
            self._last_interrupt_time = time.monotonic()
            self.status.flash_hint("^C", "again quits", DOUBLE_INTERRUPT_SECONDS)

    def action_help(self) -> None:
        from chartchat.cli.tui.dialogs import Help

        self.push_screen(Help())

    def action_tab(self, tab: str | None = None) -> None:
        self.body.reveal_tab(tab or self.panels.get_next_tab())
        self.prompt.focus()

    def on_tab_clicked(self, message: Tab.Clicked) -> None:
        self.action_tab(message.tab)

    def action_layout(self) -> None:
        self.body.cycle_layout()
        self.prompt.focus()

    def action_page(self, step: int) -> None:
        self.body.scroll_by_page(step)

    def action_image(self) -> None:
        self.panels.chart_pane.toggle_image()

    def action_tools(self) -> None:
        self.transcript.toggle_tool_calls()
