"""The status line: the model, tokens and cost, the open project, and key hints."""

from rich.text import Text
from textual.widget import Widget

from chartchat import events
from chartchat.cli.tui.outcome import SessionSnapshot
from chartchat.cli.views import make_text

IDLE_KEY_HINTS = (("F1", "help"), ("^P", "commands"), ("^T", "tab"), ("^L", "layout"), ("^Q", "quit"))
BUSY_KEY_HINTS = (("Esc", "stop"),)


class StatusLine(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.snapshot = SessionSnapshot()
        self.usage = events.Usage()
        self.busy = False
        self._temporary_hints: tuple[tuple[str, str], ...] = ()

    def apply_snapshot(self, snapshot: SessionSnapshot) -> None:
        self.snapshot, self.usage = snapshot, snapshot.usage
        self.refresh()

    def add_usage(self, call: events.ModelCalled) -> None:
        self.usage += events.Usage(1, call.prompt_tokens, call.completion_tokens, call.cost)
        self.refresh()

    def set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.refresh()

    def flash_hint(self, key: str, label: str, seconds: float) -> None:
        """Replace the key hints with `key` and `label` for `seconds`."""

        def set_hints(*keys: tuple[str, str]) -> None:
            self._temporary_hints = keys
            self.refresh()

        set_hints((key, label))
        self.set_timer(seconds, set_hints)

    def render(self) -> Text:
        """Drop trailing key hints, then truncate the source names, to fit the width."""
        snapshot, usage, width = self.snapshot, self.usage, self.size.width
        cost = "cost unknown" if usage.cost is None else f"${usage.cost:.{4 if usage.cost else 2}f}"
        project_label = f"#{snapshot.project_id} {snapshot.sources}" if snapshot.project_id else ""
        parts = [*snapshot.modes, f"{usage.prompt_tokens + usage.completion_tokens:,} tokens", cost, project_label]
        left = Text.assemble(make_text(snapshot.model, "bold"), *(make_text(f" · {part}") for part in parts if part))
        left = left if snapshot.model else Text("chartchat", "bold")
        keys = Text()
        for key, label in self._temporary_hints or (BUSY_KEY_HINTS if self.busy else IDLE_KEY_HINTS):
            hint = Text.assemble("  ", (key, "bold"), f" {label}")
            if keys and left.cell_len + keys.cell_len + hint.cell_len > width:
                break
            keys += hint
        left.truncate(max(width - keys.cell_len, 1), overflow="ellipsis", pad=True)
        return left + keys
