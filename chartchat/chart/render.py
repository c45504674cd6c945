"""Renders self-contained specs in one long-lived worker process, which is killed on a timeout or a cancellation.

This module has no heavy imports, so that a front end can call `start_worker` first.
"""

import atexit
import json
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from chartchat import cancel
from chartchat.chart.spec import Spec
from chartchat.errors import RenderError

TIMEOUT_SECONDS = 60.0  # seconds
MAX_PIXELS = 200_000_000

# As JSON writes them: the characters that XML forbids, which abort vl-convert, and the escapes to step over.
_INVALID_XML_CHARACTER = re.compile(r"\\\\|\\[bf]|\\u00[01][0-9a-f]|[\ud800-\udfff\ufffe\uffff]")
_SVG_SIZE = re.compile(r'width="([^"]+)" height="([^"]+)"')


class VegaError(RenderError):
    """Vega or Vega-Lite rejected the spec. `cause` is their message; `while_running` means that it compiled."""

    def __init__(self, cause: str, while_running: bool) -> None:
        super().__init__(f"The chart cannot be drawn: {cause}. Undo or fix the last change.")
        self.cause, self.while_running = cause, while_running


def start_worker() -> None:
    """Start the worker, without waiting for it."""
    if _worker.lock.acquire(blocking=False):
        try:
            _worker.start()
        finally:
            _worker.lock.release()


def stop_worker() -> None:
    """Kill the worker. The next render starts another."""
    _worker.stop()


def render_svg(spec: Spec) -> str:
    return str(_worker.call_function("vegalite_to_svg", _serialize_spec(spec)))


def render_png(spec: Spec, scale: float = 2) -> bytes:
    return svg_to_png(render_svg(spec), scale)


def render_scenegraph(spec: Spec) -> dict[str, Any]:
    """Return Vega's mark tree under "scenegraph", with the image's "width", "height" and "origin"."""
    return dict(_worker.call_function("vegalite_to_scenegraph", _serialize_spec(spec)))


def svg_to_png(svg: str, scale: float = 2) -> bytes:
    validate_scale(svg, scale)
    return bytes(_worker.call_function("svg_to_png", svg, scale))


def svg_to_pdf(svg: str) -> bytes:
    return bytes(_worker.call_function("svg_to_pdf", svg))


def build_javascript_bundle() -> str:
    """A script that defines `vega`, `vegaLite` and `vegaEmbed`, at the versions that draw here."""
    return str(_worker.call_function("javascript_bundle"))


def get_svg_size(svg: str) -> tuple[float, float]:
    width, height = next(_SVG_SIZE.finditer(svg)).groups()
    return float(width), float(height)


def validate_scale(svg: str, scale: float) -> None:
    """Raise RenderError if `svg` at `scale` has no pixels or more than MAX_PIXELS."""
    width, height = (side * scale for side in get_svg_size(svg))
    if not (width >= 1 and height >= 1 and width * height <= MAX_PIXELS):
        raise RenderError(
            f"At scale {scale:g} the picture would be {width:,.0f} by {height:,.0f} pixels; a PNG holds from 1 to "
            f"{MAX_PIXELS:,}. Change the scale or the chart's size, or save it as SVG."
        )


def _serialize_spec(spec: Spec) -> str:
    return _INVALID_XML_CHARACTER.sub(_replace_invalid_character, json.dumps(spec, ensure_ascii=False))


def _replace_invalid_character(match: re.Match[str]) -> str:
    """Map a control character to its Unicode control picture, so that distinct labels stay distinct."""
    if match[0] == "\\\\":
        return match[0]
    code = ord(json.loads(f'"{match[0]}"'))
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def _extract_error_cause(error: str) -> str:
    """Return the JavaScript `error` without vl-convert's heading and the stack trace."""
    lines = [line for line in error.splitlines() if line and not line.startswith(" ") and not line.endswith("failed:")]
    return " ".join(lines).removeprefix("Error: ").rstrip(".")[:300]


class _Worker:
    """The process and its pipes. One request is in flight at a time, under `lock`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._liveness_fd = -1

    def call_function(self, function: str, *arguments: object) -> Any:
        cancel.raise_if_cancelled()
        while not self.lock.acquire(timeout=0.02):
            cancel.raise_if_cancelled()
        try:
            # A worker that was killed while idle is detected only now, so retry once.
            reply = self._send_request(function, arguments) or self._send_request(function, arguments)
        finally:
            self.lock.release()
        if reply is None:
            raise RenderError("The renderer crashed on this chart twice. Undo the last change, or draw fewer marks.")
        value, error = reply
        if error:
            raise VegaError(_extract_error_cause(error), while_running=value is not None)
        return value

    def _send_request(self, function: str, arguments: tuple[object, ...]) -> tuple[Any, str] | None:
        """Return the worker's reply, or None if it exited."""
        process, start_time, reply = self.start(), time.monotonic(), None
        assert process.stdin and process.stdout
        try:
            with cancel.interruptible(process.kill):
                pickle.dump((function, arguments, TIMEOUT_SECONDS), process.stdin)
                process.stdin.flush()
                reply = pickle.load(process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            if time.monotonic() - start_time >= TIMEOUT_SECONDS:
                raise RenderError(
                    f"The chart was not drawn within {TIMEOUT_SECONDS:g} s. Filter or aggregate it to fewer marks."
                ) from None
        finally:
            if reply is None:  # also after Ctrl-C, when a late reply would answer the next request
                self.stop()
                self.start()
        return reply

    def start(self) -> subprocess.Popen[bytes]:
        if self._process:
            return self._process
        library = find_spec("vl_convert")
        if not library or not library.origin:
            raise RenderError("The renderer is not installed. Run: pip install vl-convert-python")
        script, library_directory = Path(__file__).with_name("worker.py"), Path(library.origin).parents[1]
        child_fd, parent_fd = os.pipe()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", script, library_directory, str(child_fd)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[child_fd] if os.name == "posix" else [],
                start_new_session=True,  # Ctrl-C at the terminal is for the parent to handle
                env=os.environ | {"TZ": "UTC", "NO_COLOR": "1"},
            )
        except OSError as error:
            os.close(parent_fd)
            raise RenderError(f"The renderer cannot start: {error.strerror}. Free some memory and retry.") from error
        finally:
            os.close(child_fd)
        self._liveness_fd = parent_fd
        return self._process

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()
            self._close_pipes()

    def detach_after_fork(self) -> None:
        """In a forked child, close the pipes without killing the parent's worker."""
        self.lock = threading.Lock()
        if self._process:
            self._process.returncode = 0
            self._close_pipes()

    def _close_pipes(self) -> None:
        process, self._process = self._process, None
        if process:
            os.close(self._liveness_fd)
            for pipe in (process.stdin, process.stdout):
                pipe.raw.close()  # type: ignore[union-attr]  # under the buffer, which must not flush half a request


_worker = _Worker()
atexit.register(stop_worker)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.detach_after_fork)
