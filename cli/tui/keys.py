"""Key bindings. The palette and the help use their labels and tooltips."""

from textual.binding import Binding


def _build_binding(key: str, action: str, label: str, tooltip: str, *, priority: bool = False) -> Binding:
    key_display = key.title().replace("Escape", "Esc").replace("Pageup", "PgUp").replace("Pagedown", "PgDn")
    return Binding(key, action, label, show=False, key_display=key_display, tooltip=tooltip, priority=priority)


KEYS = [
    _build_binding("escape", "stop", "Stop", "Stop the turn and keep the last good chart, or close a list"),
    _build_binding(
        "ctrl+c", "interrupt", "Interrupt", "Copy the selection, stop the turn or clear the line; twice, quit"
    ),
    _build_binding("pageup", "page(-1)", "Scroll up", "Scroll the conversation up"),
    _build_binding("pagedown", "page(1)", "Scroll down", "Scroll the conversation down"),
    _build_binding("f1", "help", "Help", "Show the keys and commands"),
    _build_binding("f2", "tab('chart')", "Chart tab", "The chart"),
    _build_binding("f3", "tab('numbers')", "Numbers tab", "The plotted numbers"),
    _build_binding("f4", "tab('data')", "Data tab", "The data as it was read, with its notes"),
    _build_binding("f5", "tab('spec')", "Spec tab", "The spec, with the last patch"),
    _build_binding("f6", "tab('trace')", "Trace tab", "The last turn's model and tool calls"),
    _build_binding("ctrl+t", "tab", "Next tab", "Go to the next tab"),
    _build_binding("ctrl+l", "layout", "Layout", "Fill the screen with the tab, then the conversation, then both"),
    _build_binding("ctrl+g", "image", "Image or cells", "Switch between the true image and cells"),
    _build_binding("ctrl+o", "tools", "Tool calls", "Unfold or fold the last turn's tool calls"),
    _build_binding("ctrl+z", "enter('/undo')", "Undo", "Go back one version"),
    _build_binding("ctrl+y", "enter('/redo')", "Redo", "Go forward one version"),
    _build_binding("ctrl+p", "command_palette", "Palette", "Search the commands, keys and themes", priority=True),
    _build_binding("ctrl+q", "quit", "Quit", "Leave; everything is already saved", priority=True),
]
PROMPT_KEYS = [
    ("Enter", "Send the line; on an empty line, take the highlighted choice"),
    ("1 to 9", "Pick a numbered choice"),
    ("Tab", "Complete a column, value, command or path; on an empty line, go to the tab, where arrows scroll"),
    ("↑ ↓", "Move through completions or choices, or else through earlier lines"),
]
