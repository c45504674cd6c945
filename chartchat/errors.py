"""Exceptions that a user can cause. Each message names the subject, the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches

from chartchat.redaction import mask_passwords


class ChartChatError(Exception):
    """Base of every error that a user can cause. Passwords in `message` are masked, since it may quote any input."""

    def __init__(self, message: str = "") -> None:
        super().__init__(mask_passwords(message))


class DataError(ChartChatError):
    """A source cannot be read, or lacks a table or column."""


class QueryError(ChartChatError):
    """SQL was rejected, failed or exceeded a limit."""


class InvalidRequestError(ChartChatError):
    """A patch, a pattern or a tool call was rejected, and changed nothing."""


class RenderError(ChartChatError):
    """A chart could not be drawn or written."""


class ModelError(ChartChatError):
    """A model could not be reached, or gave no usable reply."""


class StoreError(ChartChatError):
    """The project store cannot perform the operation."""


class ConcurrentUpdateError(StoreError):
    """Another command changed the project after this one read it. Nothing was stored, so it can be run again."""

    def __init__(
        self, message: str = "Other commands keep changing this project. Nothing was stored; try again."
    ) -> None:
        super().__init__(message)


class ClarificationRequired(ChartChatError):
    """The request is ambiguous. The message is the question, and each of `choices` is a complete answer to it."""

    def __init__(self, message: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.choices = tuple(choices)


class BudgetExceededError(ChartChatError):
    """A turn exceeded its limit of calls, tokens, cost, time or retries."""


class Cancelled(ChartChatError):
    """The user stopped the work."""


def find_close_matches(name: str, choices: Iterable[str], max_count: int = 3) -> list[str]:
    """Return up to `max_count` of `choices` that resemble `name`, best first, ignoring case."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[match] for match in get_close_matches(name.casefold(), folded, max_count, cutoff=0.5)]


def format_suggestion(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the `choices` closest to `name`, or the first 12 if none is close."""
    options = list(choices)
    if matches := find_close_matches(name, options):
        return f"Did you mean {' or '.join(map(repr, matches))}?"
    listing = ", ".join(map(repr, options[:12])) + (", …" if len(options) > 12 else "")
    return f"Choose from {listing}." if options else "There is nothing to choose from."
