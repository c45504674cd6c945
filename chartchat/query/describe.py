"""A whole query in words: its title, the filters that the title leaves out, and the reading that a reply states."""

import re
from dataclasses import dataclass

from chartchat.data.table import Table
from chartchat.query import nodes
from chartchat.query.labels import (
    capitalize_phrase,
    describe_expression,
    describe_filter_briefly,
    describe_predicate,
    format_ordinal,
    join_phrases,
)
from chartchat.query.nodes import Limit, Query

_MAX_TITLE_FILTERS = 2
_GENERIC_TABLE_TITLE = re.compile(r"(sheet|table|book|data(set)?|export|download|untitled|values?|[\W\d])*", re.I)


@dataclass(frozen=True)
class QueryDescription:
    """Each part is a phrase in mid-sentence case, so that a chart type can reword `subject` and keep the rest."""

    subject: str  # "revenue by region"
    limits: str  # "top 5", or empty
    filters: tuple[str, ...]  # every filter as a clause: "region is West"
    filter_tags: tuple[str | None, ...]  # for each filter, its values alone if they may stand in a title
    reading: str  # the whole query, with every aggregate and filter named

    @property
    def title(self) -> str:
        headline = ", ".join(filter(None, [capitalize_phrase(self.subject), self.limits]))
        return ": ".join(filter(None, [headline, ", ".join(filter(None, self.filter_tags))]))

    def format_filter_line(self, *, has_own_title: bool = False) -> str | None:
        """Return the subtitle line for the filters that `title` omits, or for all if the chart `has_own_title`."""
        pairs = zip(self.filters, self.filter_tags, strict=True)
        clauses = [clause for clause, tag in pairs if has_own_title or tag is None]
        return f"Where {_join_clauses(clauses)}" if clauses else None


def describe_query(query: Query, table: Table, source_filters: tuple[str, ...] = ()) -> QueryDescription:
    """Return the description of `query` over `table`. `source_filters` are the clauses of a nested source query."""
    predicates = (*query.where, *query.having)
    filters = (*source_filters, *(describe_predicate(predicate, table) for predicate in predicates))
    tags = [describe_filter_briefly(predicate, table) for predicate in predicates]
    shown = [tag for tag in tags if tag][:_MAX_TITLE_FILTERS]
    filter_tags = (*(None for _ in source_filters), *(tag if tag in shown else None for tag in tags))
    limits = join_phrases([describe_limit(limit, query, table) for limit in query.limits])
    where = f"where {_join_clauses(filters)}" if filters else ""
    reading = ", ".join(filter(None, [capitalize_phrase(_describe_subject(query, table, True)), limits, where]))
    return QueryDescription(_describe_subject(query, table, False), limits, filters, filter_tags, reading)


def describe_measures(query: Query, table: Table, *, explicit: bool = False) -> str:
    """Return the measures as one phrase. An aggregate that they share is named once: "average price and weight"."""
    phrases = [describe_expression(measure, table, query.dimensions, explicit=explicit) for measure in query.measures]
    if len(phrases) == 1 and re.fullmatch(r"(total |average |median )?values?", phrases[0], re.IGNORECASE):
        topic = table.title.removesuffix(" (long)").replace("_", " ").strip()
        return phrases[0] if _GENERIC_TABLE_TITLE.fullmatch(topic) else f"{topic}: {phrases[0]}"
    for prefix in ("average ", "median ", "total "):
        if all(phrase.startswith(prefix) for phrase in phrases):
            phrases[1:] = [phrase.removeprefix(prefix) for phrase in phrases[1:]]
    return join_phrases(phrases)


def describe_limit(limit: Limit, query: Query, table: Table) -> str:
    ends = [(word, size) for word, size in (("top", limit.top), ("bottom", limit.bottom)) if size]
    if limit.skip:
        first = format_ordinal(limit.skip + 1)
        spans = [first if size == 1 else f"{first} to {format_ordinal(limit.skip + size)}" for _, size in ends]
        words = ["highest" if word == "top" else "lowest" for word, _ in ends]
        text = join_phrases([f"{span} {word}" for span, word in zip(spans, words, strict=True)])
    else:
        text = join_phrases([f"{word} {size}" for word, size in ends])
    if limit.dimension and len(query.dimensions) > 1 + len(limit.partition_by):
        text += f" of {describe_expression(limit.dimension, table)}"
    if limit.by and limit.by != query.measures[0]:
        text += f" by {describe_expression(limit.by, table, query.dimensions)}"
    if limit.partition_by:
        text += f" in each {join_phrases([describe_expression(key, table) for key in limit.partition_by])}"
    return f"{text} and the rest" if limit.other_label else text


def _describe_subject(query: Query, table: Table, explicit: bool) -> str:
    partitions = {key for m in query.measures if isinstance(m, nodes.Window) for key in m.partition_by}
    partitions |= {key for limit in query.limits for key in limit.partition_by}
    dimensions = [dimension for dimension in query.dimensions if dimension not in partitions]
    groups = join_phrases([describe_expression(dimension, table, explicit=explicit) for dimension in dimensions])
    measures = describe_measures(query, table, explicit=explicit)
    return f"{measures}{',' * (' where ' in measures)} by {groups}" if groups else measures


def _join_clauses(clauses: tuple[str, ...] | list[str]) -> str:
    """Join with "and", bracketing a clause that has its own "or" between two conditions."""
    is_ambiguous = re.compile(r" or .* (is|contains) ")
    return " and ".join(
        f"({clause})" if len(clauses) > 1 and is_ambiguous.search(clause) else clause for clause in clauses
    )
