"""Completion of column names, values and paths."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from chartchat.data.dataset import Dataset
    from chartchat.data.table import Table

MAX_COMPLETIONS = 30
MIN_PREFIX_LENGTH = 2
MAX_TERM_LENGTH = 80
MAX_PHRASE_WORDS = 5  # words
MAX_QUERIED_COLUMNS, MAX_QUERIED_VALUES = 8, 2000
WORD = re.compile(r"\w+")
DATA_FILE = re.compile(
    r"\.(csv|tsv|tab|txt|xls[xmb]?|ods|json|jsonl|ndjson|parquet|pq|arrow|feather|sqlite3?|db|duckdb|gz|zip)$", re.I
)


class Completion(NamedTuple):
    """`text` replaces the input from index `start` onwards."""

    start: int
    text: str
    description: str


class _Term(NamedTuple):
    key: str
    rank: int
    text: str
    description: str


class CompletionIndex:
    """A project's column names and values, sorted for prefix search by bisection."""

    def __init__(self, dataset: Dataset | None = None) -> None:
        self.tables = dataset.tables if dataset else ()
        self._request_terms = sorted(set(_iter_request_terms(dataset))) if dataset else []
        self._sql_terms = sorted({term for table in self.tables for term in _iter_sql_terms(table)})

    def complete_phrase(self, typed: str, *, sql: bool = False) -> list[Completion]:
        """Complete the longest phrase at the end of `typed` that is a prefix of a term, such as "unit pr"."""
        terms = self._sql_terms if sql else self._request_terms
        for word in list(WORD.finditer(typed, max(len(typed) - MAX_TERM_LENGTH, 0)))[-MAX_PHRASE_WORDS:]:
            phrase = typed[word.start() :].casefold()
            if len(phrase) >= MIN_PREFIX_LENGTH and (matches := _find_by_prefix(terms, phrase)):
                if any(term.text.casefold() == phrase.rstrip() for term in matches[:1]):
                    return []
                unique = {term.text: term.description for term in reversed(matches)}
                return [Completion(word.start(), *pair) for pair in reversed(unique.items())][:MAX_COMPLETIONS]
        return []


def complete_path(typed: str, start: int = 0) -> list[Completion]:
    """Return the data files and directories whose names contain the last component of `typed`, prefix matches first."""
    directory, slash, part = typed.rpartition(os.sep)
    matches: list[tuple[bool, bool, str]] = []
    with suppress(OSError, RuntimeError, ValueError), os.scandir(Path(directory + slash).expanduser()) as entries:
        for entry in entries:
            name = entry.name
            hidden = name.startswith((".", "~$")) and not part.startswith(name[0])
            if part.casefold() in name.casefold() and not hidden and (entry.is_dir() or DATA_FILE.search(name)):
                matches.append((not name.casefold().startswith(part.casefold()), entry.is_dir(), name))
    return [
        Completion(start, f"{directory}{slash}{name}{os.sep * is_directory}", "folder" * is_directory)
        for _, is_directory, name in sorted(matches, key=lambda item: (*item[:2], item[2].casefold()))
    ]


def _find_by_prefix(terms: list[_Term], phrase: str) -> list[_Term]:
    start = bisect_left(terms, (phrase,))
    candidates = takewhile(lambda term: term.key.startswith(phrase), islice(terms, start, start + 20 * MAX_COMPLETIONS))
    return sorted(candidates, key=lambda term: (term.text.casefold() != phrase, term.rank, term.key))


def _iter_request_terms(dataset: Dataset) -> Iterator[_Term]:
    queried_count = 0
    for table in dataset.tables:
        for column in table.columns:
            yield from _iter_word_suffixes(column.name, column.kind, 0)
            values = column.values if column.type == "text" else ()
            if (
                values
                and len(values) < column.distinct <= MAX_QUERIED_VALUES
                and table.path
                and queried_count < MAX_QUERIED_COLUMNS
            ):
                values, queried_count = (
                    dataset.get_distinct_values(table, column, MAX_QUERIED_VALUES),
                    queried_count + 1,
                )
            for value in values:
                yield from _iter_word_suffixes(str(value), column.name, 2)


def _iter_sql_terms(table: Table) -> Iterator[_Term]:
    yield _Term(table.name.casefold(), 0, table.name, "table")
    for column in table.columns:
        yield _Term(column.id.casefold(), 1, column.id, column.kind)


def _iter_word_suffixes(text: str, description: str, rank: int) -> Iterator[_Term]:
    """Yield one term for each word of `text`, so that it matches from the start of any word."""
    text = " ".join(text.split())
    if len(text) <= MAX_TERM_LENGTH and text.isprintable():
        for index, word in enumerate(islice(WORD.finditer(text), MAX_PHRASE_WORDS)):
            yield _Term(text[word.start() :].casefold(), rank + bool(index), text, description)
