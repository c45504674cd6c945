"""Interrupting a running query on a timeout, a cancellation or SIGINT."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chartchat import cancel
from chartchat.errors import QueryError

QUERY_TIMEOUT_SECONDS = 120.0
_INTERRUPT_RETRY_SECONDS = 0.05


@contextmanager
def interrupt_on_timeout_or_cancel(interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` from another thread on cancellation or after QUERY_TIMEOUT_SECONDS."""
    wake_event, finished, timed_out = threading.Event(), threading.Event(), threading.Event()

    def watch_query() -> None:
        if not wake_event.wait(QUERY_TIMEOUT_SECONDS):
            timed_out.set()
        # An engine forgets an interrupt that arrives just before its query starts, so repeat it.
        while not finished.is_set():
            with suppress(Exception):
                interrupt()
            finished.wait(_INTERRUPT_RETRY_SECONDS)

    watcher = threading.Thread(target=watch_query, name="query-watch", daemon=True)
    watcher.start()
    try:
        with cancel.interruptible(wake_event.set):
            yield
    except Exception as error:
        if timed_out.is_set():
            raise QueryError(
                f"The query ran for over {QUERY_TIMEOUT_SECONDS:g} s. Filter the rows or simplify it."
            ) from error
        raise
    finally:
        finished.set()
        wake_event.set()
        watcher.join()  # a late interrupt must not hit the connection's next query


_SIGINT_RETRY_SECONDS = 0.05


@contextmanager
def interrupt_on_sigint(interrupt: Callable[[], object]) -> Iterator[None]:
    """On SIGINT, call `interrupt` from another thread, and raise KeyboardInterrupt once the engine returns.

    Python runs its own handler only after a native call returns, which may be never.
    """
    if not _can_handle_sigint():
        yield
        return
    read_socket, write_socket = socket.socketpair()
    write_socket.setblocking(False)
    pressed, finished = threading.Event(), threading.Event()

    def watch_signals() -> None:
        with read_socket:
            while signals := read_socket.recv(64):
                if signal.SIGINT in signals:
                    pressed.set()
                # An engine forgets an interrupt that arrives just before its query starts, so repeat it.
                while pressed.is_set() and not finished.wait(_SIGINT_RETRY_SECONDS):
                    interrupt()

    listener = threading.Thread(target=watch_signals, name="ctrl-c", daemon=True)
    listener.start()
    # Python's own handler would raise in the middle of the clean-up, or inside DuckDB, which makes it a RuntimeError.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.set_wakeup_fd(write_socket.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        finished.set()
        write_socket.close()
        listener.join()
        if pressed.is_set():
            raise KeyboardInterrupt


def _can_handle_sigint() -> bool:
    """Return whether this is the main thread, with the default SIGINT handler and no event loop's wakeup fd."""
    if threading.current_thread() is not threading.main_thread():
        return False
    wakeup_fd = signal.set_wakeup_fd(-1)
    signal.set_wakeup_fd(wakeup_fd)
    return wakeup_fd == -1 and signal.getsignal(signal.SIGINT) is signal.default_int_handler
