"""Optimistic concurrency control: a command works without a lock, and runs again if its inputs changed meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps

from chartchat import cancel
from chartchat.errors import ConcurrentUpdateError
from chartchat.projects.records import ProjectContents, Version
from chartchat.projects.store import ProjectTransaction

MAX_ATTEMPTS = 25  # every conflict means that another command finished


@dataclass(frozen=True)
class Baseline:
    """What a command read from the store before it began its work."""

    contents: ProjectContents
    heads: tuple[Version, ...]
    draft: str | None

    @classmethod
    def from_transaction(cls, transaction: ProjectTransaction) -> Baseline:
        return cls(transaction.get_contents(), tuple(transaction.list_heads()), transaction.get_draft())

    def find_head(self, chart: int) -> Version | None:
        return next((head for head in self.heads if head.chart == chart), None)


def retry_on_conflict[**P, R](command: Callable[P, R]) -> Callable[P, R]:
    """Decorate `command` so that it runs again from the start when it raises ConcurrentUpdateError."""

    @wraps(command)
    def run_with_retries(*args: P.args, **kwargs: P.kwargs) -> R:
        for _ in range(MAX_ATTEMPTS - 1):
            with suppress(ConcurrentUpdateError):
                return command(*args, **kwargs)
            cancel.raise_if_cancelled()
        return command(*args, **kwargs)

    return run_with_retries
