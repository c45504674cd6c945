"""Time the terminal chat on a pseudo-terminal, from a key press to the output that shows its effect."""

import fcntl
import os
import pty
import re
import select
import socket
import statistics
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

from measure import BenchmarkResult, generate_orders_file

COMMAND = Path(sys.executable).with_name("chart-chat")
RUN_COUNT, TIMEOUT_SECONDS, DRAIN_SECONDS = 5, 120, 0.5
ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?<>=$]*[A-Za-z]")
MINIMAL_APP = """
from textual.app import App
from textual.widgets import Input
class Bare(App):
    def compose(self):
        yield Input(placeholder="Ask for a chart")
Bare().run()
"""
ENDLESS_QUERY = "/sql SELECT sum(a.revenue * b.units) FROM {0} AS a, {0} AS b"


class Terminal:
    def __init__(self, master_fd):
        self._master_fd, self._start_time = master_fd, time.perf_counter()

    def send_keys(self, keys):
        self._start_time = time.perf_counter()
        os.write(self._master_fd, keys.encode())
        return self

    def wait_for_text(self, text):
        """Return the seconds from the last key press until `text` is written. Raise TimeoutError after
        TIMEOUT_SECONDS.
        """
        output = b""
        while text not in ESCAPE_SEQUENCE.sub("", output.decode(errors="ignore")):
            if time.perf_counter() - self._start_time > TIMEOUT_SECONDS:
                raise TimeoutError(f"{text!r} did not appear within {TIMEOUT_SECONDS} s")
            output += self._read_output(1)
        return time.perf_counter() - self._start_time

    def drain_output(self, seconds=DRAIN_SECONDS):
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self._read_output(0.02)

    def submit_line(self, line):
        self.send_keys(f"\x1b[200~{line}\x1b[201~").drain_output()
        return self.send_keys("\r")

    def _read_output(self, timeout_seconds):
        return (
            os.read(self._master_fd, 1 << 16) if select.select([self._master_fd], [], [], timeout_seconds)[0] else b""
        )


@contextmanager
def open_terminal(*command, size=(160, 50), **variables):
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(master_fd, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    env = os.environ | variables | {"TERM": "tmux-256color", "COLUMNS": str(size[0]), "LINES": str(size[1])}
    terminal = Terminal(master_fd)
    process = subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, env=env)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(master_fd)
        os.close(slave_fd)


def measure_first_paint(*command):
    with open_terminal(*command) as terminal:
        return terminal.wait_for_text("Ask for a chart")


def measure_cancellation(terminal, line):
    terminal.submit_line(line).drain_output(1)
    return terminal.send_keys("\x1b").wait_for_text("F1 help")  # shown only after the job has ended


def measure_model_call_cancellations(path):
    """Return three latencies of Esc during a request to a loopback server that never responds."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"OPENAI_API_KEY": "none", "OPENAI_API_BASE": f"http://127.0.0.1:{server.getsockname()[1]}/v1"}
        with open_terminal(COMMAND, path, "--model", "openai/silent", **env) as terminal:
            terminal.wait_for_text("interesting")
            terminal.submit_line("total revenue by region").wait_for_text("thinking")
            with server.accept()[0]:
                terminal.send_keys("\x1b").wait_for_text("F1 help")
            return [measure_cancellation(terminal, "total revenue by region") for _ in range(3)]


def measure_key_latencies(terminal):
    """Return the echo latency of each key press while `/explore` runs."""
    terminal.submit_line("/explore").wait_for_text("stop")  # shown while the job runs
    return [terminal.send_keys(letter).wait_for_text(letter) for letter in "αβγδεζηθικλμ"]


def build_result(feature, size, durations, target_seconds=None, **peer):
    seconds = statistics.median(durations)
    verdict = {"target": f"{target_seconds} s", "is_target_met": seconds <= target_seconds} if target_seconds else {}
    return BenchmarkResult(feature, "Terminal chat", size, seconds, **verdict, **peer)


def run_benchmarks():
    path, size = generate_orders_file(1_000_000), "1,000,000 rows"
    peer_seconds = statistics.median(measure_first_paint(sys.executable, "-c", MINIMAL_APP) for _ in range(RUN_COUNT))
    durations = [measure_first_paint(COMMAND, path) for _ in range(RUN_COUNT)]
    yield build_result(
        "First paint", size, durations, 0.8, peer="A Textual app of one input", peer_seconds=peer_seconds
    )
    with open_terminal(COMMAND, path) as terminal:
        yield build_result("Launch to the offered requests, file unread", size, [terminal.wait_for_text("interesting")])
        terminal.drain_output(4)
        terminal.submit_line("total revenue by region").wait_for_text("Total revenue by region")
        # Only the chart's title has the product after a colon, and no two requests share a result.
        durations = [terminal.submit_line(f"only product {n}").wait_for_text(f": Product {n}") for n in range(11, 20)]
        yield build_result("Follow-up, Enter to the new chart", size, durations, 0.2)
        query = ENDLESS_QUERY.format(path.stem.replace("-", "_"))
        yield build_result("Esc in a query", size, [measure_cancellation(terminal, query) for _ in range(3)], 0.3)
        yield build_result("A key press during /explore", size, measure_key_latencies(terminal))
    yield build_result("Esc in a model call", size, measure_model_call_cancellations(path), 0.3)
