"""The render process, and the only importer of vl-convert. `render` runs this file as a script.

vl-convert holds the GIL, has no timeout and can abort, so whatever ends this process must work without Python code.
"""

import faulthandler
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

SPEC_FUNCTIONS = ("vegalite_to_svg", "vegalite_to_scenegraph")
FONT_DIRECTORIES = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")
WARM_UP_SPEC = (
    '{"data": {"values": [{"n": 1}]}, "mark": "bar", "encoding": {"x": {"field": "n", "type": "quantitative"}}}'
)


def serve_requests(library_directory: str, liveness_fd: int) -> None:
    """Reply to each (function, arguments, timeout_seconds) with (value, error) until stdin closes."""
    _exit_with_parent(liveness_fd)
    sys.path.append(library_directory)
    import vl_convert

    with os.fdopen(os.dup(1), "wb") as replies, tempfile.TemporaryFile(buffering=0) as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        _prefer_bundled_font(vl_convert.register_font_directory)
        vl_convert.svg_to_png(vl_convert.vegalite_to_svg(WARM_UP_SPEC, allowed_base_urls=[]))
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            function, arguments, timeout_seconds = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(timeout_seconds, exit=True)
            options: dict[str, Any] = {"allowed_base_urls": []} if function in SPEC_FUNCTIONS else {}
            try:
                reply = getattr(vl_convert, function)(*arguments, **options), _read_logged_error(log)
            except ValueError as error:
                reply = None, str(error)
            faulthandler.cancel_dump_traceback_later()
            log.seek(0)
            log.truncate()
            pickle.dump(reply, replies)
            replies.flush()


def _exit_with_parent(liveness_fd: int) -> None:
    """Arrange for SIGIO when the parent closes `liveness_fd`. On Linux that terminates even a busy process."""
    if sys.platform != "win32":
        import fcntl

        fcntl.fcntl(liveness_fd, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(liveness_fd, fcntl.F_SETFL, os.O_ASYNC)


def _prefer_bundled_font(register: Callable[[str], None]) -> None:
    """Load the system's fonts after vl-convert's own Liberation Sans, if they hold a copy that would hide it.

    A font on disk is opened again for every letter, which makes text five times as slow.
    """
    if "FONTCONFIG_FILE" in os.environ or not any(Path(FONT_DIRECTORIES[0]).glob("**/LiberationSans-Regular.ttf")):
        return
    with tempfile.NamedTemporaryFile(buffering=0) as no_fonts:
        no_fonts.write(b"<fontconfig><dir>/dev/null</dir></fontconfig>")
        os.environ["FONTCONFIG_FILE"] = no_fonts.name  # read once, at the first use of a font
        for directory in FONT_DIRECTORIES:
            register(os.path.expanduser(directory))  # noqa: PTH111  # Path.expanduser raises for a user with no home


def _read_logged_error(log: IO[bytes]) -> str:
    """Return the first error in `log`: Vega only logs a dataflow error, and renders a blank chart."""
    log.seek(0)
    lines = log.read().decode(errors="replace").splitlines()
    return next((line.removeprefix("ERROR ") for line in lines if line.startswith("ERROR ")), "")


if __name__ == "__main__":
    serve_requests(sys.argv[1], int(sys.argv[2]))
