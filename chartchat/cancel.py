"""Cooperative cancellation of model calls, queries and renders from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from chartchat.errors import Cancelled, ChartChatError

type Interrupt = Callable[[], object]


class Token:
    """The working thread runs inside `with token.active():`; any other thread may call `cancel`."""

    def __init__(self) -> None:
        self.reason: ChartChatError | None = None
        self._interrupts: list[Interrupt] = []
        self._lock = threading.Lock()

    def cancel(self, reason: ChartChatError | None = None) -> None:
        with self._lock:
            self.reason = self.reason or reason or Cancelled("Stopped.")
            for interrupt in self._interrupts:
                interrupt()

    @contextmanager
    def active(self) -> Iterator[None]:
        previous = _active_tokens.set((*_active_tokens.get(), self))
        try:
            yield
        finally:
            _active_tokens.reset(previous)


_active_tokens: ContextVar[tuple[Token, ...]] = ContextVar("tokens", default=())


def raise_if_cancelled() -> None:
    """Raise the `reason` of the first cancelled token that is active in this thread."""
    for token in _active_tokens.get():
        if token.reason:
            raise token.reason


@contextmanager
def interruptible(interrupt: Interrupt) -> Iterator[None]:
    """Run a blocking call that `interrupt` can abort. If a token is cancelled, raise its `reason`."""
    tokens = _active_tokens.get()
    for token in tokens:
        with token._lock:
            token._interrupts.append(interrupt)
    try:
        raise_if_cancelled()
        yield
    except Exception:
        raise_if_cancelled()
        raise
    finally:
        for token in tokens:
            with token._lock:
                token._interrupts.remove(interrupt)
    raise_if_cancelled()
