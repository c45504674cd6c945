"""The input line, with its completions and its history."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Input, Static

from chartchat.cli.completion import Completion
from chartchat.cli.terminal_text import CONTROL_CHARACTERS
from chartchat.cli.tui.commands import COMMANDS
from chartchat.cli.tui.transcript import Transcript
from chartchat.cli.views import make_text

MENU_ROWS = 6
MAX_TERM_WIDTH = 40
DIGIT_TIMEOUT_SECONDS = 0.45  # a lone digit picks an offer, unless more follows it, as in "2025 only"


class CompletionMenu(Static):
    """The completions, overlaid on the bottom of the conversation."""

    def __init__(self) -> None:
        super().__init__()
        self.completions: list[Completion] = []
        self.index = 0
        self.was_navigated = False

    def set_completions(self, completions: list[Completion]) -> None:
        if completions or self.completions:
            self.completions, self.index, self.was_navigated = completions, 0, False
            self.display = bool(completions)
            self._redraw()

    def move_selection(self, step: int) -> None:
        self.index, self.was_navigated = (self.index + step) % len(self.completions), True
        self._redraw()

    def _redraw(self) -> None:
        top = max(0, self.index - MENU_ROWS + 1)
        width = min(MAX_TERM_WIDTH, max((make_text(item.text).cell_len for item in self.completions), default=0))
        lines = []
        for index, item in enumerate(self.completions[top : top + MENU_ROWS], top):
            term = make_text(item.text, "bold reverse" if index == self.index else "")
            term.pad_right(max(0, width - term.cell_len))
            lines.append(Text.assemble(term, "  ", make_text(item.description, "dim")))
        self.update(Text("\n").join(lines))


class Prompt(Input):
    BINDINGS = [
        Binding("up", "move(-1)", "Earlier", show=False),
        Binding("down", "move(1)", "Later", show=False),
        Binding("tab", "complete", "Complete", show=False),
    ]

    @dataclass
    class LineSubmitted(Message):
        line: str

    def __init__(
        self, transcript: Transcript, menu: CompletionMenu, complete: Callable[[str], list[Completion]]
    ) -> None:
        super().__init__(placeholder="Ask for a chart or a change, or type / for commands", select_on_focus=False)
        self.cursor_blink = False
        self._transcript, self._menu, self._complete = transcript, menu, complete
        self._history: list[str] = []
        self._history_offset = 0  # how many lines back in the history
        self._unsent = ""
        self._inserted_line: str | None = None  # text that was not typed, and so is not completed
        self._digit_timer: Timer | None = None

    def add_to_history(self, lines: Iterable[str]) -> None:
        """Append `lines` to the history, keeping only the last occurrence of each."""
        self._history = list(dict.fromkeys(reversed([*self._history, *lines])))[::-1]
        self._history_offset = 0

    def set_line(self, line: str) -> None:
        self._inserted_line = self.value = _flatten_to_line(line)
        self.cursor_position = len(self.value)
        self._menu.set_completions([])

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self._digit_timer:
            self._digit_timer.stop()
        if self.value == self._inserted_line:
            return
        self._inserted_line = None
        self._menu.set_completions(self._complete(self.value[: self.cursor_position]) if self.cursor_at_end else [])
        if len(self.value) == 1 and self._get_typed_offer_index() is not None:
            self._digit_timer = self.set_timer(DIGIT_TIMEOUT_SECONDS, self._pick_typed_offer)

    def _on_paste(self, event: events.Paste) -> None:
        """Join the pasted lines, where Input would keep only the first."""
        event.prevent_default().stop()
        self.replace(_flatten_to_line(event.text), *self.selection)

    async def action_submit(self) -> None:
        offers = self._transcript.offers
        if self._menu.was_navigated:
            self.action_complete()
            if not self._is_complete_command():
                return
        elif self.value.startswith("/") and " " not in self.value and (completions := self._complete(self.value)):
            self.set_line(completions[0].text)
            if not self._is_complete_command():
                return
        if self._pick_typed_offer():
            return
        if line := self.value.strip():
            self.add_to_history([line])
            self.set_line("")
            self.post_message(self.LineSubmitted(line))
        elif offers:
            offers.pick_offer(offers.index)

    def action_complete(self) -> None:
        completions = (
            self._menu.completions if self._menu.was_navigated else self._complete(self.value[: self.cursor_position])
        )
        if not completions:
            if not self.value:
                self.screen.focus_next()
            return
        start, term, _ = completions[self._menu.index if self._menu.was_navigated else 0]
        self.replace(_flatten_to_line(term), start, self.cursor_position)
        self._menu.set_completions([])

    def action_move(self, step: int) -> None:
        offers = self._transcript.offers
        if self._menu.completions:
            self._menu.move_selection(step)
        elif offers and not self.value:
            offers.highlight_offer(offers.index + step)
        elif 0 <= self._history_offset - step <= len(self._history):
            self._unsent = self._unsent if self._history_offset else self.value
            self._history_offset -= step
            self.set_line(self._history[-self._history_offset] if self._history_offset else self._unsent)

    def _is_complete_command(self) -> bool:
        command = COMMANDS.get(self.value.strip())
        return command is not None and not command.requires_argument

    def _get_typed_offer_index(self) -> int | None:
        """Return the index of the offer whose number equals the input, or None."""
        numbers = [str(n + 1) for n in range(len(self._transcript.offers.offers))] if self._transcript.offers else []
        return numbers.index(self.value) if self.value in numbers else None

    def _pick_typed_offer(self) -> bool:
        if (index := self._get_typed_offer_index()) is None or not self._transcript.offers:
            return False
        self.set_line("")
        self._transcript.offers.pick_offer(index)
        return True


def _flatten_to_line(text: str) -> str:
    return CONTROL_CHARACTERS.sub("", " ".join(text.splitlines()).replace("\t", " "))
