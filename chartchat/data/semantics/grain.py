"""A table's grain: its main date, the columns that identify a row, and the noun for a row."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import combinations, islice, pairwise

from chartchat.data.names import split_words
from chartchat.data.semantics import vocabulary
from chartchat.data.semantics.sample import Sample
from chartchat.data.semantics.vocabulary import singularize, split_singular_words
from chartchat.data.table import Column, Table

MAX_KEY_COLUMNS = 4
MAX_KEY_CANDIDATES = 8
MAX_KEY_TESTS = 40
MIN_GRID_DENSITY = 0.25  # a composite key fills this share of its columns' cross product; sparser ones are chance
MIN_SPARSE_GRID_ROWS = 30
_GENERIC_KEY_NAMES = vocabulary.make_word_set("name title label summary description column")
_GENERIC_TABLE_NAMES = vocabulary.make_word_set("result detail value stat statistic figure number record row metric")


def select_time_column(columns: Sequence[Column], row_count: int) -> Column | None:
    """Return the date on which a row happened, in preference to a later step, a birth date or an audit stamp."""

    def rank_column(column: Column) -> tuple[bool, ...]:
        words = set(split_words(column.name))
        return (
            column.distinct < 2,
            bool(words & (vocabulary.AUDIT_WORDS | vocabulary.BIRTH_WORDS)),
            column.missing > 0.2 * row_count,
            bool(words & vocabulary.END_WORDS),
            column.type == "integer",
            not words & vocabulary.START_WORDS and not words <= {"date", "time", "datetime", "timestamp"},
        )

    return min((column for column in columns if column.kind == "time"), key=rank_column, default=None)


def find_key(table: Table, time_column: Column | None, sample: Sample) -> tuple[Column, ...]:
    """Return the fewest columns that identify a row, or none. An id is preferred, then a date, then a name."""
    complete = [c for c in table.columns if c in sample and not c.missing]
    identifiers = [c for c in complete if c.kind == "identifier" or (c.kind == "measure" and c.semantics.entity)]
    categories = [c for c in complete if c.kind in ("category", "ordered category")]
    times = [time_column] if time_column and time_column in complete else []
    if unique := next((c for c in identifiers if _is_unique([c], table, sample)), None):
        return (unique,)
    names = [c for c in categories if _is_unique([c], table, sample)]
    if times and _is_unique(times, table, sample) and not names and _is_regular(times[0], sample):
        return (*times,)
    if names:
        return (names[0],)
    if line_key := _find_line_key(table, [*identifiers, *categories], sample):
        return line_key
    # Whole-number measures such as an age group can be axes of a grid too.
    axes = [c for c in complete if c.kind == "measure" and c.type == "integer" and c.distinct <= table.row_count / 10]
    axes = [column for column in axes if _is_balanced(column, sample)]
    other_times = [c for c in complete if c.kind == "time" and c not in times]
    candidates = [*times, *identifiers, *categories, *other_times, *axes]
    candidates = [column for column in candidates if column.distinct < table.row_count][:MAX_KEY_CANDIDATES]
    subsets = (subset for size in range(2, MAX_KEY_COLUMNS + 1) for subset in combinations(candidates, size))
    min_density = MIN_GRID_DENSITY if table.row_count >= MIN_SPARSE_GRID_ROWS else 0.75
    grids = (s for s in subsets if min_density <= table.row_count / math.prod(c.distinct for c in s) <= 1.05)
    if key := next((grid for grid in islice(grids, MAX_KEY_TESTS) if _is_unique(grid, table, sample)), None):
        return tuple(sorted(key, key=lambda column: column.kind == "time"))
    return _find_panel_key(table, times, candidates, sample)


def find_document_column(table: Table, time_column: Column | None, sample: Sample) -> Column | None:
    """Return the id of the order, invoice or similar document whose lines are the rows of `table`."""
    for column in table.columns:
        noun = (column.semantics.entity or "").rpartition(" ")[2]
        if noun in vocabulary.DOCUMENT_NOUNS and column in sample and is_single_event(column, time_column, sample):
            present = [value for value in sample.values[column.id] if value is not None]
            if len(set(present)) < 0.98 * len(present):
                return column
    return None


def is_single_event(column: Column, time_column: Column | None, sample: Sample) -> bool:
    """Return whether all rows with one value of `column` have the same date, as the lines of an order do."""
    if time_column is None or time_column not in sample:
        return True
    matches, violations = sample.measure_dependency(column, time_column, sample.row_count // 20)
    return violations <= 0.05 * matches


def infer_row_entity(table: Table, key: Sequence[Column], document: Column | None) -> str | None:
    """Return the singular noun for one row of `table`."""
    if len(key) == 1 and key[0].kind == "time":
        return _get_period_noun(key[0], table.row_count)
    if len(key) == 1 and key[0].semantics.entity:
        return key[0].semantics.entity
    if document:
        return f"{document.semantics.entity} line"
    if len(key) > 1 or table.long_of:
        return None
    table_noun = _get_table_noun(table)
    key_words = [word for column in key for word in split_singular_words(column.name)]
    is_generic_key = not key_words or key_words[-1] in vocabulary.KEY_WORDS | _GENERIC_KEY_NAMES
    if is_generic_key or (table_noun and len(split_words(table.name)) == 1):
        return table_noun
    is_noun = len(key_words) == 1 and key_words[0].isalpha() and key[0].kind != "identifier"
    return key_words[0] if is_noun else None


def _get_table_noun(table: Table) -> str | None:
    """Return the singular of a short, plural table name such as "tickets", unless a column counts or names those."""
    words = [word for word in split_words(table.title or table.name) if word.isalpha()]
    if table.sql or not 0 < len(words) <= 2 or (noun := singularize(words[-1])) == words[-1]:
        return None
    is_measured = any(
        column.kind == "measure" and noun in split_singular_words(column.name) for column in table.columns
    )
    is_repeated = any(column.semantics.entity == noun for column in table.columns)
    return None if is_measured or is_repeated or noun in _GENERIC_TABLE_NAMES else noun


def _is_unique(columns: Sequence[Column], table: Table, sample: Sample) -> bool:
    can_be_unique = math.prod(column.distinct for column in columns) >= 0.97 * table.row_count
    return can_be_unique and sample.count_distinct(columns) == sample.row_count


def _is_regular(time_column: Column, sample: Sample) -> bool:
    """Return whether the dates are evenly spaced, as those of a series are and those of events are not."""
    times = sorted(set(sample.values[time_column.id]))
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    return bool(gaps) and gaps[int(0.7 * (len(gaps) - 1))] <= gaps[len(gaps) // 10] * 1.15


def _is_balanced(column: Column, sample: Sample) -> bool:
    values = sample.values[column.id]
    return values.count(column.values[0]) * column.distinct <= 1.1 * len(values)


def _find_line_key(table: Table, columns: Sequence[Column], sample: Sample) -> tuple[Column, ...]:
    documents = [c for c in columns if (c.semantics.entity or "").rpartition(" ")[2] in vocabulary.DOCUMENT_NOUNS]
    pairs = ((document, item) for document in documents[:1] for item in columns if item is not document)
    return next((pair for pair in islice(pairs, MAX_KEY_TESTS) if _is_unique(pair, table, sample)), ())


def _find_panel_key(
    table: Table, times: Sequence[Column], candidates: Sequence[Column], sample: Sample
) -> tuple[Column, ...]:
    """Find a member and a period, where members cover too few of the periods to fill a grid."""
    if not times or times[0].grain not in ("year", "quarter", "month"):
        return ()
    members = (c for c in candidates if c.kind != "time" and c.distinct <= table.row_count / 3)
    return next(((member, *times) for member in members if _is_unique([member, *times], table, sample)), ())


def _get_period_noun(column: Column, row_count: int) -> str | None:
    if column.grain == "day" and row_count > 1:
        first, last = (date.fromisoformat(str(bound)[:10]) for bound in (column.low, column.high))
        spacing = (last - first).days / (row_count - 1)
        return "day" if spacing < 1.6 else "week" if 6.5 < spacing < 7.5 else "month" if 29 < spacing < 32 else None
    return None if column.grain == "time" else column.grain
