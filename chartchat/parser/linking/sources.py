"""The sources that a request may be about: tables, and joins on an evident key. Their indexes are cached."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from chartchat.data.dataset import Dataset
from chartchat.data.table import Column, Table
from chartchat.parser.linking.columns import NameIndex
from chartchat.parser.linking.values import ValueIndex
from chartchat.parser.schema import Schema
from chartchat.parser.words import get_root, split_identifier, split_words
from chartchat.query.nodes import Join, Source
from chartchat.query.resolve import get_source_table

_MAX_CACHED_INDEXES = 32
_MAX_KEY_PAIRS = 8
_MIN_MATCHED_KEY_SHARE = 0.8
_KEY_SAMPLE_SIZE = 5000

_indexes: OrderedDict[tuple[object, ...], SourceIndex] = OrderedDict()
_indexes_lock = Lock()


@dataclass
class SourceIndex:
    schema: Schema
    names: NameIndex
    values: ValueIndex

    @cached_property
    def spelling_words(self) -> list[str]:
        """The words that a misspelling may be corrected to: those of names, and of the values of small columns."""
        values = (word for _, value, _ in self.values.statuses for word in split_words(value))
        return sorted({*self.names.occurrences, *self.names.joined_words, *values})


def _list_tables(source: Source, dataset: Dataset) -> list[Table]:
    if isinstance(source, Join):
        return [*_list_tables(source.left, dataset), dataset.get_table(source.right)]
    return [dataset.get_table(source)] if isinstance(source, str) else []


def get_source_index(source: Source, dataset: Dataset) -> SourceIndex:
    tables = _list_tables(source, dataset)
    key = (source, *tables, *(table.path for table in dataset.tables))  # a view changes with the tables that it reads
    with _indexes_lock:
        index = _indexes.pop(key, None)
    if index is None:
        schema = Schema(source, get_source_table(source, dataset))
        joined_keys = {source.right_key} if isinstance(source, Join) else set()
        columns = [(t, c) for t in tables for c in t.columns if t is tables[0] or c.id not in joined_keys]
        origins = dict(zip(schema.columns, columns, strict=False))
        index = SourceIndex(schema, NameIndex(schema), ValueIndex(schema, dataset, origins))
    with _indexes_lock:
        _indexes[key] = index
        while len(_indexes) > _MAX_CACHED_INDEXES:
            _indexes.popitem(last=False)
    return index


def list_joins(facts: Table, lookup: Table, dataset: Dataset) -> Iterator[Join]:
    """Yield each join that gives nearly every row of `facts` one row of `lookup`."""
    pairs = [
        (left, right)
        for right in lookup.columns
        if right.type in ("text", "integer") and right.distinct >= 0.9 * lookup.row_count
        for left in facts.columns
        if left.type == right.type
    ]
    pairs = [pair for pair in pairs if _are_named_alike(*pair, lookup)] or [
        pair for pair in pairs if pair[0].type == "text"
    ]
    for left, right in pairs[:_MAX_KEY_PAIRS]:
        left_values = dataset.get_distinct_values(facts, left, _KEY_SAMPLE_SIZE)
        right_values = set(dataset.get_distinct_values(lookup, right, _KEY_SAMPLE_SIZE))
        is_sampled = len(right_values) == _KEY_SAMPLE_SIZE and _are_named_alike(left, right, lookup)
        is_unique = len(right_values) == lookup.row_count - right.missing
        matched_count = sum(value in right_values for value in left_values)
        if is_sampled or (is_unique and matched_count >= max(1, _MIN_MATCHED_KEY_SHARE * len(left_values))):
            yield Join(facts.name, lookup.name, left.id, right.id)


def _are_named_alike(left: Column, right: Column, lookup: Table) -> bool:
    """`product_id` matches `product_id`, and `id` in a table of products. Two bare `id`s do not match."""
    left_roots, right_roots, table_roots = (
        [get_root(word) for word in split_identifier(item.name)] for item in (left, right, lookup)
    )
    return (left_roots == right_roots != ["id"]) or left_roots == table_roots[-1:] + right_roots
