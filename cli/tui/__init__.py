"""The terminal chat. This module avoids heavy imports, because `doctor` imports `graphics` through it."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from chartchat.cli import output
from chartchat.cli.tui import graphics

GIL_SWITCH_INTERVAL_SECONDS = 0.001
ESCAPE_DELAY_MS = "50"  # how long an Esc may be the start of another key


def run_chat(targets: Sequence[str], **options: Any) -> None:
    """Run the terminal chat on `targets` until the user quits. `options` are settings, as for `chartchat.open`."""
    support = graphics.detect_graphics()
    os.environ.setdefault("ESCDELAY", ESCAPE_DELAY_MS)  # Textual reads it as it loads
    from chartchat.cli.tui.app import ChatApp

    # Handling a key press acquires the GIL many times, each time waiting up to this interval for a busy worker.
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
    app = ChatApp(targets, options, graphics=support)
    app.run()
    if project := app.session.active_project:
        output.print_note(f"`chart-chat {project.id}` reopens this conversation.")
    if app.return_code:
        sys.exit(app.return_code)
