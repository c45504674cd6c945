"""Detection of the terminal's graphics protocol."""

import os
import re
import select
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal

# The colour registers and the largest image; then the device attributes, which every terminal answers.
LIMITS_QUERY = "\x1b[?1;1;0S\x1b[?2;1;0S\x1b[c"
RESPONSE_TIMEOUT_SECONDS = 0.5  # seconds
KITTY_ID = 4242
KITTY_DELETE_IMAGE = f"\x1b_Ga=d,d=I,i={KITTY_ID},q=2\x1b\\"


@dataclass(frozen=True)
class GraphicsSupport:
    """`width` and `height` are the maximum size of an image, in pixels."""

    protocol: Literal["Kitty", "Sixel"]
    colours: int = 256
    width: int = 10_000
    height: int = 10_000


@cache
def detect_graphics() -> GraphicsSupport | None:
    """Query the terminal for Kitty or Sixel support. The first call must precede Textual's reading of stdin."""
    if _get_unavailable_reason():
        return None
    from textual_image import renderable

    if renderable.Image not in (renderable.TGPImage, renderable.SixelImage):
        return None
    import_module("textual_image.widget")  # it queries the cell size on import
    return (
        GraphicsSupport("Kitty")
        if renderable.Image is renderable.TGPImage
        else parse_sixel_limits(_query_terminal(LIMITS_QUERY))
    )


def parse_sixel_limits(response: str) -> GraphicsSupport:
    """Parse the `response` to LIMITS_QUERY. xterm as a VT340 has 16 colours and crops images at 1,000 pixels."""
    colours = re.search(r"\[\?1;0;([1-9]\d*)S", response)
    size = re.search(r"\[\?2;0;([1-9]\d*);([1-9]\d*)S", response)
    return GraphicsSupport(
        "Sixel", min(int(colours[1]), 256) if colours else 256, *map(int, size.groups() if size else ())
    )


def describe_graphics() -> str:
    if support := detect_graphics():
        return f"charts are true images, over {support.protocol} graphics"
    return (
        f"charts are drawn in text cells: "
        f"{_get_unavailable_reason() or 'this terminal has neither Kitty nor Sixel graphics'}"
    )


def _query_terminal(query: str) -> str:
    if sys.platform == "win32":
        return ""
    import termios
    import tty

    stdin_fd, response = sys.stdin.fileno(), b""
    saved_attributes = termios.tcgetattr(stdin_fd)
    tty.setcbreak(stdin_fd, termios.TCSANOW)
    try:
        os.write(sys.stdout.fileno(), query.encode())
        while not response.endswith(b"c") and select.select([stdin_fd], [], [], RESPONSE_TIMEOUT_SECONDS)[0]:
            response += os.read(stdin_fd, 1) or b"c"
    finally:
        termios.tcsetattr(stdin_fd, termios.TCSANOW, saved_attributes)
    return response.decode(errors="replace")


def _get_unavailable_reason() -> str:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return "this is not a terminal"
    if os.environ.get("CHARTCHAT_IMAGES") == "0":
        return "CHARTCHAT_IMAGES is 0"
    if os.environ.get("TMUX") or os.environ.get("TERM", "").startswith(("screen", "tmux")):
        # tmux may claim Sixel whatever the terminal around it can do.
        return "images do not pass through tmux or screen"
    return ""
