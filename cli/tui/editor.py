"""Editing text in the user's external editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from chartchat.errors import ChartChatError


def edit_in_editor(draft: str) -> str:
    """Return `draft` as edited in $VISUAL or $EDITOR. This blocks, and the caller must have suspended the app."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="chartchat-") as directory:
        file = Path(directory) / "chart.vl.json"
        file.write_text(draft, encoding="utf-8", errors="replace")
        try:
            status = subprocess.call([*shlex.split(editor, posix=os.name != "nt"), file])
            changed = file.read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise ChartChatError(f"Editing with {editor!r} failed: {error}. Set EDITOR to one that works.") from error
    if status:
        raise ChartChatError(f"The editor ended with status {status}, so the chart is unchanged.")
    return changed
