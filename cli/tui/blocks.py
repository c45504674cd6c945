"""One widget for each kind of block in the conversation. Text reaches them as `Text`, which is never parsed."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from chartchat import events
from chartchat.cli.plan_progress import PlanStep, update_plan_steps
from chartchat.cli.tui.outcome import Offer, Offers
from chartchat.cli.views import make_text

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAME_SECONDS = 0.12
BAR_CELLS = 12
MAX_DETAIL_LENGTH = 600
# Messages from the core name shell commands, which are replaced by the equivalent slash commands.
SLASH_COMMAND_BY_SHELL_COMMAND = {"model": "/model", "plan": "/plan", "list": "/open"}
SHELL_COMMAND_PATTERN = re.compile(rf"`chart-chat ({'|'.join(SLASH_COMMAND_BY_SHELL_COMMAND)})(?: NAME)?`")


class Request(Static):
    def __init__(self, line: str) -> None:
        super().__init__(make_text(line))


class Reply(Static):
    """A reply, whose CSS class is the turn's status or "aside"."""

    def __init__(self, reply: str, status: str) -> None:
        super().__init__(_format_reply(reply), classes=status)


class PastTurns(Static):
    """Several finished exchanges in one widget, reduced to their requests and replies."""

    def __init__(self, turns: Sequence[tuple[str, str]]) -> None:
        parts = [
            Text.assemble(make_text(f"› {line}\n" * bool(line), "bold"), _format_reply(reply)) for line, reply in turns
        ]
        super().__init__(Text("\n\n").join(parts))


class Checklist(Static):
    MARKS = {"waiting": ("○", "dim"), "running": ("●", "yellow"), "ok": ("✓", "green"), "failed": ("✗", "red")}

    def __init__(self) -> None:
        super().__init__()
        self.steps: tuple[PlanStep, ...] = ()

    def apply_event(self, event: events.Event) -> None:
        self.steps = update_plan_steps(self.steps, event)
        self.update(_render_hanging_indent([(Text(*self.MARKS[state]), make_text(goal)) for state, goal in self.steps]))


class ToolCalls(Static):
    """A turn's tool calls, folded to one line until clicked or toggled with Ctrl+O."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[events.ToolCalled] = []
        self.folded = True

    def add_call(self, call: events.ToolCalled) -> None:
        self.calls.append(call)
        self._redraw()

    def toggle_folded(self) -> None:
        self.folded = not self.folded
        self._redraw()

    def on_click(self) -> None:
        self.toggle_folded()

    def _redraw(self) -> None:
        count, failed_count = len(self.calls), sum(not call.ok for call in self.calls)
        summary = f"{count} tool call{'s' * (count > 1)}" + f", {failed_count} refused" * bool(failed_count)
        rows = [(Text("▸" if self.folded else "▾"), Text(summary))]
        for call in () if self.folded else self.calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False, default=str)
            name = make_text(f"{call.tool} ({call.seconds:.2f} s) ", "bold")
            answer = make_text(f"\n→ {_truncate_detail(call.result)}", "" if call.ok else "red")
            rows.append((Text(), Text.assemble(name, make_text(_truncate_detail(arguments)), answer)))
        self.update(_render_hanging_indent(rows))


class Activity(Static):
    """The current stage of a job. It shows no model output, which is unverified until the turn ends."""

    def __init__(self) -> None:
        super().__init__()
        self.stage = "Working"
        self.stopping = False
        self._fraction: float | None = None
        self._start_time = time.monotonic()

    def on_mount(self) -> None:
        self.set_interval(FRAME_SECONDS, self.refresh)

    def apply_event(self, event: events.Event) -> None:
        match event:
            case events.Progress(stage, fraction):
                self.stage, self._fraction = stage, fraction
            case events.ModelStreaming(role, size):
                state = f"writing: {size:,} characters" if size else "thinking"
                self.stage, self._fraction = f"The {role} is {state}", None
            case events.StepStarted() | events.ModelCalled():
                self.stage, self._fraction = "Working", None

    def render(self) -> Text:
        seconds = time.monotonic() - self._start_time
        parts = [SPINNER[int(seconds / FRAME_SECONDS) % len(SPINNER)], "Stopping" if self.stopping else self.stage]
        if self._fraction is not None:
            parts.append(("━" * round(self._fraction * BAR_CELLS)).ljust(BAR_CELLS, "┄"))
        return make_text(" ".join(parts) + f" · {seconds:.0f} s" * (seconds >= 1))


class OfferList(Widget):
    """Numbered offers. The prompt keeps the focus and forwards keys to this widget."""

    @dataclass
    class Highlighted(Message):
        offer: Offer

    @dataclass
    class Selected(Message):
        offer: Offer

    def __init__(self, offers: Offers) -> None:
        self.offers, self.index, self.is_open = offers.items, offers.initial_index, True
        self._rows = [_OfferRow(self, index) for index in range(len(offers.items))]
        self._hint = Reply(offers.hint, "aside")
        super().__init__(*self._rows, self._hint)

    @property
    def current(self) -> Offer:
        return self.offers[self.index]

    def highlight_offer(self, index: int) -> None:
        previous, self.index = self.index, index % len(self.offers)
        for row in (self._rows[previous], self._rows[self.index]):
            row.redraw()
        self.call_after_refresh(self._rows[self.index].scroll_visible, animate=False)
        self.post_message(self.Highlighted(self.current))

    def pick_offer(self, index: int) -> None:
        """Select the offer at `index`. An offer with a chart is highlighted first, and selected when picked again."""
        if self.offers[index].chart and index != self.index:
            self.highlight_offer(index)
        else:
            self.post_message(self.Selected(self.offers[index]))

    def close(self) -> None:
        self.is_open = False
        self._rows[self.index].redraw()
        self._hint.remove()


class _OfferRow(Static):
    def __init__(self, owner: OfferList, index: int) -> None:
        super().__init__()
        self._owner, self._index = owner, index

    def on_mount(self) -> None:
        self.redraw()

    def on_click(self) -> None:
        if self._owner.is_open:
            self._owner.pick_offer(self._index)

    def redraw(self) -> None:
        offer, is_highlighted = (
            self._owner.offers[self._index],
            self._owner.is_open and self._owner.index == self._index,
        )
        number = Text(str(self._index + 1).rjust(len(str(len(self._owner.offers)))), "bold")
        detail = [make_text(f"\n{offer.detail}", "not bold")] if is_highlighted and offer.detail else []
        self.set_class(is_highlighted, "highlighted")
        self.update(_render_hanging_indent([(number, Text.assemble(make_text(offer.label), *detail))]))


def _format_reply(reply: str) -> Text:
    return make_text(SHELL_COMMAND_PATTERN.sub(lambda match: SLASH_COMMAND_BY_SHELL_COMMAND[match[1]], reply))


def _render_hanging_indent(rows: list[tuple[Text, Text]]) -> RenderableType:
    """Render (marker, text) `rows` so that each text wraps to the right of its marker."""
    grid = Table.grid(padding=(0, 1, 0, 0))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _truncate_detail(detail: str) -> str:
    return detail if len(detail) <= MAX_DETAIL_LENGTH else f"{detail[:MAX_DETAIL_LENGTH]}…"
