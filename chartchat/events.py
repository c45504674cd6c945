"""Typed progress events. Any layer emits them; a front end subscribes for the duration of one call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """A long operation is running. `fraction` is from 0 to 1, or None if the total is unknown."""

    stage: str
    fraction: float | None = None


@dataclass(frozen=True)
class Planned:
    """The goals of the steps that will now run, in order."""

    steps: tuple[str, ...]


@dataclass(frozen=True)
class StepStarted:
    index: int
    goal: str


@dataclass(frozen=True)
class StepFinished:
    index: int
    ok: bool
    outcome: str


@dataclass(frozen=True)
class ToolCalled:
    tool: str
    arguments: dict[str, Any]
    ok: bool
    result: str
    seconds: float


@dataclass(frozen=True)
class ModelStreaming:
    """A reply is arriving. It carries a size and no text, because unverified prose is never shown."""

    role: str
    characters: int


@dataclass(frozen=True)
class ModelCalled:
    """One finished request. `cost` is in US dollars, or None when the model has no known price."""

    role: str
    model: str
    request: dict[str, Any]
    reply: str
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    seconds: float
    error: str = ""


@dataclass(frozen=True)
class Usage:
    """Totals over model calls. `cost` is in US dollars, or None if any called model has no known price."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __str__(self) -> str:
        cost = "cost unknown" if self.cost is None else f"${self.cost:.4f}"
        return f"{self.calls} model calls, {self.prompt_tokens:,} tokens in, {self.completion_tokens:,} out, {cost}"


@dataclass(frozen=True)
class ChartChanged:
    """A patch passed validation. `chart` is a `chartchat.Chart`; it is stored only if the turn finishes."""

    chart: Any


Event = Progress | Planned | StepStarted | StepFinished | ToolCalled | ModelStreaming | ModelCalled | ChartChanged
type Listener = Callable[[Event], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def emit_event(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass `listener` each event that this thread emits inside the block."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def suppress_events() -> Iterator[None]:
    """Hide the events that this thread emits inside the block from the listeners outside it."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)
