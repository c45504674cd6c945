"""Cancellable background jobs, run off the UI thread or the event loop."""

import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from chartchat import cancel
from chartchat.errors import ChartChatError

ERROR_LOG_NAME = "last-error.txt"


class Job[T]:
    """Calls `on_done` exactly once with the result or the error of `work`, on the thread that ends the job."""

    def __init__(self, work: Callable[[], T], on_done: Callable[[T | ChartChatError], object]) -> None:
        self._work, self._on_done = work, on_done
        self._token = cancel.Token()
        self._claim = threading.Lock()

    def run(self) -> None:
        if not self._claim.acquire(blocking=False):
            return
        with self._token.active():
            result = call_catching_errors(self._work)
        self._on_done(result)

    def cancel(self) -> None:
        """Interrupt the job if it is running. If it is queued, call `on_done` immediately."""
        self._token.cancel()
        if self._claim.acquire(blocking=False) and self._token.reason:
            self._on_done(self._token.reason)

    def skip(self) -> None:
        """Prevent a queued job from starting. A running job continues: interrupting a render restarts its process."""
        self._claim.acquire(blocking=False)


class SerialExecutor:
    """Runs jobs one at a time, in order, on a daemon thread, so that a blocked job cannot prevent exit."""

    def __init__(self, name: str) -> None:
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._process_queue, name=name, daemon=True)

    def submit[T](self, work: Callable[[], T], on_done: Callable[[T | ChartChatError], object]) -> Job[T]:
        if self._thread.ident is None:
            self._thread.start()
        job = Job(work, on_done)
        self._queue.put(job.run)
        return job

    def close(self, timeout_seconds: float = 1) -> None:
        """Wait up to `timeout_seconds` for the thread: DuckDB aborts if a query is running at interpreter exit."""
        self._queue.put(None)
        if self._thread.is_alive():
            self._thread.join(timeout_seconds)

    def _process_queue(self) -> None:
        for run in iter(self._queue.get, None):
            run()


def call_catching_errors[T](work: Callable[[], T]) -> T | ChartChatError:
    """Return the result of `work`, or its error. An unexpected exception is logged and wrapped in a ChartChatError."""
    try:
        return work()
    except ChartChatError as error:
        return error
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"[:200]
        return ChartChatError(
            f"chartchat met a fault of its own ({cause}). Try again, or in other words.{_log_traceback()}"
        )


def _log_traceback() -> str:
    from chartchat import settings

    with suppress(OSError, ChartChatError):
        file = settings.get_store_directory() / ERROR_LOG_NAME
        file.write_text(traceback.format_exc(), encoding="utf-8", errors="replace")
        return f" The details are in {file}."
    return ""
