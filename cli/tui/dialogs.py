"""The picker and the help."""

from collections.abc import Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from chartchat.cli.terminal_text import replace_control_characters
from chartchat.cli.tui.commands import COMMANDS
from chartchat.cli.tui.keys import KEYS, PROMPT_KEYS
from chartchat.cli.tui.outcome import Offer, PickerOptions
from chartchat.cli.views import make_text

MAX_LISTED_OFFERS = 300
USAGE_HINT = (
    'Say what to draw ("revenue by region"), then change it ("only 2025", "top 5", "make it a line"), '
    'or ask ("which month was highest?").'
)


class Picker(ModalScreen[str | None]):
    """A searchable list, dismissed with the `line` of the selected offer."""

    BINDINGS = [
        Binding("escape", "dismiss", "Close"),
        Binding("up", "move('cursor_up')", "Up"),
        Binding("down", "move('cursor_down')", "Down"),
        Binding("pageup", "move('page_up')", "Page up"),
        Binding("pagedown", "move('page_down')", "Page down"),
    ]

    def __init__(self, options: PickerOptions) -> None:
        super().__init__()
        self.offers: Sequence[Offer] = ()
        self._picker_options = options
        self._search_input = Input(placeholder="Type here", select_on_focus=False)
        self._list = OptionList()
        self._list.can_focus = False
        self._last_search: str | None = None

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = self._picker_options.title, "Enter picks · Esc closes"
            yield Static(make_text(self._picker_options.note))
            yield self._search_input
            yield self._list

    def on_mount(self) -> None:
        self._update_offers()

    def on_input_changed(self) -> None:
        self._update_offers()

    def on_input_submitted(self) -> None:
        self._update_offers()
        self._list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        offer = self.offers[event.option_index]
        if offer.line:
            self.dismiss(offer.line)
        else:
            self._search_input.value = replace_control_characters(offer.label)
            self._search_input.cursor_position = len(offer.label)

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    def _update_offers(self) -> None:
        if self._last_search != self._search_input.value:
            self._last_search = self._search_input.value
            self.offers = self._picker_options.search(self._last_search)[:MAX_LISTED_OFFERS]
            self._list.set_options(
                Text.assemble(make_text(o.label), "  ", make_text(o.detail, "dim")) for o in self.offers
            )
            self._list.highlighted = 0 if self.offers else None


class Help(ModalScreen[None]):
    BINDINGS = [Binding("escape,f1,q", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        keys = [*PROMPT_KEYS, *((key.key_display or key.key, key.tooltip) for key in KEYS if key.tooltip)]
        commands = [(command.usage, command.description) for command in COMMANDS.values()]
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "↑ ↓ scroll · Esc closes"
            yield Static(
                Group(Text(USAGE_HINT), _render_help_section("Keys", keys), _render_help_section("Commands", commands))
            )


def _render_help_section(title: str, rows: Sequence[tuple[str, str]]) -> Group:
    grid = Table.grid(padding=(0, 2, 0, 0))
    grid.add_column(style="bold", width=22)
    for row in rows:
        grid.add_row(*map(Text, row))
    return Group(Text(), Text(title, "bold underline"), grid)
