"""Full-text search of the Vega-Lite documentation, with SQLite's FTS5."""

import re
import sqlite3
import threading
from dataclasses import replace
from functools import lru_cache

from chartchat.docs_index import corpus
from chartchat.docs_index.section import Section

__all__ = ["Section", "search_sections"]

CHARACTERS_PER_TOKEN = 3.5
_MAX_WORDS = 40
_MIN_EXCERPT_CHARACTERS = 200
# The guide describes our own specs and validation, so it outranks a page with an equal score.
_WEIGHTS = {"guide": 1.0, "vega-lite": 0.55, "schema": 0.45}
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about also an and are as at be because but by can could do does doesn don for from get has have how i
        if in into is isn it its just like look looks make me my need of on or our please put s should so t that the
        their them then there these they this to too use very want we what when where which with would you""",
    )
)
_SYMBOL_TERMS = {r"\b(19|20)\d\d\b": "year", "[$£€¥]": "currency", "%": "percent"}
_lock = threading.Lock()


def search_sections(query: str, *, limit: int = 5, budget: int = 1200) -> list[Section]:
    """Return up to `limit` sections that match `query`, best first, truncated to `budget` tokens in all."""
    # An exact property name matches as one term; a misspelled one is retried by its parts.
    matches = _rank_sections(query) or _rank_sections(_expand_camel_case(query))
    return _fit_to_budget(matches[: max(limit, 0)], int(budget * CHARACTERS_PER_TOKEN))


def _rank_sections(query: str) -> list[Section]:
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", _replace_symbols(query))))[:_MAX_WORDS]
    terms = [word for word in words if word not in _STOP_WORDS] or words
    if not terms:
        return []
    file = corpus.get_synced_path()
    with _lock:
        index, sections = _build_index((file, file.stat().st_mtime_ns) if file.exists() else None)
        rows = index.execute(
            "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY bm25(docs, 4, 3, 1, 0.2) * weight",
            (" OR ".join(f'"{term}"' for term in terms),),
        )
        return [sections[row] for (row,) in rows]


@lru_cache(maxsize=1)
def _build_index(_synced_version: object) -> tuple[sqlite3.Connection, list[Section]]:
    """Return an in-memory index and its sections. Building it is fast, so that none is stored to go stale."""
    sections = corpus.load_all_sections()
    index = sqlite3.connect(":memory:", check_same_thread=False)
    index.execute(
        "CREATE VIRTUAL TABLE docs USING fts5(title, keywords, prose, code, weight UNINDEXED, tokenize = porter)"
    )
    for row, section in enumerate(sections):
        pieces = section.text.split("```")
        prose, code = " ".join(pieces[::2]), " ".join(pieces[1::2])
        index.execute(
            "INSERT INTO docs (rowid, title, keywords, prose, code, weight) VALUES (?, ?, ?, ?, ?, ?)",
            (row, _expand_camel_case(section.title), section.keywords, prose, code, _WEIGHTS[section.source]),
        )
    return index, sections


def _replace_symbols(query: str) -> str:
    """Return `query` with years and symbols replaced by words, since the index holds only words."""
    for pattern, word in _SYMBOL_TERMS.items():
        query = re.sub(pattern, f" {word} ", query)
    return query.lower()


def _expand_camel_case(text: str) -> str:
    """Return `text` with each camelCase name followed by its parts: "labelAngle label Angle"."""
    return re.sub(r"\b\w*[a-z][A-Z]\w*", lambda name: f"{name[0]} {re.sub('(?=[A-Z])', ' ', name[0])}", text)


def _fit_to_budget(sections: list[Section], remaining_characters: int) -> list[Section]:
    """Return `sections` truncated to `remaining_characters`. Each may use two thirds of the rest, and the last one all
    of it.
    """
    fitted: list[Section] = []
    for section in sections:
        max_characters = (remaining_characters if section is sections[-1] else remaining_characters * 2 // 3) - len(
            section.title
        )
        if len(section.text) > max_characters:
            if fitted and max_characters < _MIN_EXCERPT_CHARACTERS:
                break
            section = replace(section, text=_truncate_section(section.text, max_characters))
        fitted.append(section)
        remaining_characters -= len(section.title) + len(section.text)
    return fitted


def _truncate_section(text: str, max_characters: int) -> str:
    """Return `text` cut at a line or word boundary, and never inside a code block."""
    prefix = text[: max(0, max_characters - 2)]
    if prefix.count("```") % 2:
        return prefix.rpartition("```")[0].rstrip() + " …"
    return (prefix.rpartition("\n")[0] or prefix.rpartition(" ")[0]).rstrip() + " …"
