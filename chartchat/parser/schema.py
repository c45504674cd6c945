"""What the parser knows about one source: each column's name words, type and role, and the table's entity."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import inf

from chartchat.data.table import Column, Scalar, Table
from chartchat.parser.lexicon import MeasurementUnit, is_function_word, is_in_class, load_thesaurus, load_word_classes
from chartchat.parser.words import get_root, get_singular, is_english_word, split_identifier
from chartchat.query.nodes import (
    Arithmetic,
    ColumnRef,
    DateDifference,
    Expression,
    InSet,
    Not,
    Predicate,
    Source,
    TimeUnit,
    get_column_ids,
)
from chartchat.query.periods import to_datetime

MAX_DISCRETE_VALUES = 12  # a number with at most this many values groups rows as a category does
_MIN_UNIQUE_SHARE = 0.95
_RANGE_LABEL = re.compile(
    r"(?P<below><|under|less than|below|up to)?(?P<above>>|over|more than|above)?\D{0,3}(?P<low>\d+(?:\.\d+)?)"
    r"(?:\s*(?:-|–|to|\.\.)\s*\D?(?P<high>\d+(?:\.\d+)?))?\s*(?P<onward>\+|(?:and|or) (?:over|more|older"
    r"|above))?[a-z ]{0,10}"
)


@dataclass(frozen=True, slots=True)
class NameWord:
    """`weight` is how much of the column's identity the word carries, from 0 to 1."""

    text: str
    weight: float


@dataclass(frozen=True, eq=False)
class ColumnInfo:
    column: Column
    row_count: int

    @property
    def id(self) -> str:
        return self.column.id

    @cached_property
    def reference(self) -> ColumnRef:
        return ColumnRef(self.id)

    @cached_property
    def words(self) -> tuple[NameWord, ...]:
        texts = [part for word in split_identifier(self.column.name) for part in _split_compound(word)] or [self.id]
        minor_words = load_word_classes()["generic_name"] | load_thesaurus().units.keys()
        weights = [0.15 if is_function_word(text) else 0.3 if text in minor_words else 1.0 for text in texts]
        if len(texts) > 1 and texts[-1] in ("for", "in", "out", "to", "from"):
            weights[-1] = 0.9  # "Goals For"
        return tuple(NameWord(text, weight / max(weights)) for text, weight in zip(texts, weights, strict=True))

    @cached_property
    def head_index(self) -> int:
        """The index in `words` of the noun that the others modify: the last significant one before a preposition."""
        head = 0
        for index, word in enumerate(self.words):
            if index > head and word.text in ("of", "in", "per", "at", "since", "from", "with", "to", "by"):
                break
            head = index if word.weight == 1 else head
        return head

    @cached_property
    def roots(self) -> frozenset[str]:
        """The roots of `words`, and of what their abbreviations stand for."""
        abbreviations = load_thesaurus().abbreviations
        return frozenset(
            root for word in self.words for root in (get_root(word.text), *abbreviations.get(word.text, ()))
        )

    @property
    def is_numeric(self) -> bool:
        is_key = (
            self.column.type == "integer"
            and self.is_unique
            and self.row_count > 50
            and len(self.words) > 1
            and self.words[-1].text in ("num", "no", "nbr")
        )
        return self.column.kind == "measure" and not (self.column.semantics.entity or is_key)

    @property
    def is_time(self) -> bool:
        return self.column.kind == "time"

    @property
    def is_date(self) -> bool:
        return self.column.type in ("date", "datetime")

    @property
    def is_money(self) -> bool:
        return self.column.semantics.quantity in ("money", "unit_price")

    @property
    def is_additive(self) -> bool:
        return self.column.semantics.additivity not in (None, "non_additive")

    @property
    def is_unique(self) -> bool:
        return self.column.distinct >= _MIN_UNIQUE_SHARE * self.row_count

    @property
    def is_discrete(self) -> bool:
        return self.column.distinct <= MAX_DISCRETE_VALUES

    @cached_property
    def flag_predicates(self) -> tuple[Predicate, Predicate] | None:
        """The true and the false side of a yes-or-no column; None for any other."""
        classes = load_word_classes()
        positive, negative = (
            tuple(value for value in self.column.values if str(value).lower() in classes[name])
            for name in ("positive_value", "negative_value")
        )
        if not (positive and negative) or self.column.distinct > (4 if self.column.type == "text" else 2):
            return None
        true_side = InSet(self.reference, positive)
        return true_side, InSet(self.reference, negative) if self.column.distinct == 2 else Not(true_side)

    @cached_property
    def unit(self) -> MeasurementUnit | None:
        units = load_thesaurus().units
        texts = [word.text for word in self.words]
        if "per" in texts or not self.is_numeric:
            return None
        if "age" in texts:
            texts.append("year")
        candidates = [
            "meter" if "m" in (self.column.unit, texts[-1]) else self.column.unit or "",
            *(text for text in texts if text != "min" or text == texts[-1]),
        ]
        return next((units[word] for word in map(get_singular, candidates) if word in units), None)

    @cached_property
    def value_ranges(self) -> dict[Scalar, tuple[float, float]]:
        """The numeric range of each label of a column of ranges such as "18-29" and "60+"; otherwise empty."""
        if self.column.type != "text" or not 2 < self.column.distinct <= 30:
            return {}
        ranges: dict[Scalar, tuple[float, float]] = {}
        for value in self.column.values:
            if match := _RANGE_LABEL.fullmatch(str(value).lower().replace(",", "")):
                low = float(match["low"])
                is_open_above = match["above"] or match["onward"]
                ranges[value] = (
                    (-inf, low - 1e-9)
                    if match["below"]
                    else (low + 1e-9 * bool(match["above"]), inf if is_open_above else float(match["high"] or low))
                )
        return ranges if len(ranges) >= max(3, self.column.distinct - 1) else {}

    def contains_number(self, number: float) -> bool:
        low, high = self.column.low, self.column.high
        return isinstance(low, int | float) and isinstance(high, int | float) and low <= number <= high

    def has_word_in(self, class_name: str) -> bool:
        return any(is_in_class(word.text, class_name) for word in self.words)


def _split_compound(word: str) -> list[str]:
    """Return the two words that `word` runs together, as "startdate" does, or `word` alone."""
    if len(word) < 5 or not word.isalpha() or is_english_word(word) or is_in_class(word, "end_name"):
        return [word]

    def is_part(part: str) -> bool:
        return part == "id" or (len(part) > 2 and (part in load_thesaurus().abbreviations or is_english_word(part)))

    indices = sorted(range(3, len(word) - 1), key=lambda index: abs(2 * index - len(word)))
    return next(([word[:i], word[i:]] for i in indices if is_part(word[:i]) and is_part(word[i:])), [word])


class Schema:
    """The columns of `source`. `table` describes them, also where `source` is a join."""

    def __init__(self, source: Source, table: Table) -> None:
        self.source, self.table = source, table
        self.columns = {column.id: ColumnInfo(column, table.row_count) for column in table.columns}
        self.numeric_columns = [info for info in self.columns.values() if info.is_numeric and not info.flag_predicates]
        self.time_columns = [info for info in self.columns.values() if info.is_time]
        self.time_column = self.columns.get(table.semantics.time_column or "")
        self.main_measure = self.columns.get(table.semantics.main_measure or "")

    def get_column(self, expression: Expression | Predicate | None) -> ColumnInfo | None:
        """Return the column that `expression` is, or None if it is anything else."""
        return self.columns.get(expression.id) if isinstance(expression, ColumnRef) else None

    def get_columns(self, node: Expression | Predicate) -> list[ColumnInfo]:
        return [self.columns[column_id] for column_id in get_column_ids(node) if column_id in self.columns]

    def find_named_column(self, *names: str) -> ColumnInfo | None:
        """Return the first column whose whole name is one of `names`."""
        return next((info for info in self.columns.values() if " ".join(w.text for w in info.words) in names), None)

    @cached_property
    def name_roots(self) -> frozenset[str]:
        words = split_identifier(f"{self.table.name} {self.table.title}")
        return frozenset(get_root(word) for word in words if not is_function_word(word) and word != "long")

    @cached_property
    def topic_roots(self) -> frozenset[str]:
        """The roots of the words that name the table or its rows."""
        return self.name_roots | set(map(get_root, split_identifier(self.table.semantics.entity or "")))

    @cached_property
    def _name_column(self) -> ColumnInfo | None:
        """The column that names a row to a reader: a name or a title, else the key."""
        candidates = [
            info
            for info in self.columns.values()
            if not (info.is_numeric or info.is_time) and (info.is_unique or info.roots & {"name", "titl"})
            if info.column.distinct > self.table.row_count / 2
        ]
        return min(
            candidates,
            key=lambda info: (
                info.column.kind == "identifier" or not info.roots & {"name", "titl", *self.topic_roots},
                {"identifier": 1, "text": 2}.get(info.column.kind, 0),
            ),
            default=None,
        )

    @cached_property
    def label_column(self) -> ColumnInfo | None:
        """The column that a ranking of rows is labelled by: their name, a panel's series or date, or a description."""
        key = [self.columns[column_id] for column_id in self.table.semantics.key if column_id in self.columns]
        series = [info for info in key if not info.is_time] or key
        descriptions = [
            info
            for info in self.columns.values()
            if info.words[-1].text in ("description", "name", "title") and info.column.distinct > 50
        ]
        if self.is_panel and len(series) == 1:
            return series[0]
        name = self._name_column
        return descriptions[0] if descriptions and (name is None or name.column.kind == "identifier") else name

    @cached_property
    def amount(self) -> Expression | None:
        """What a row is worth: the main money column, or else the unit price times the quantity."""
        amounts = [info for info in self.numeric_columns if info.is_money and info.is_additive]
        prices = [info for info in self.numeric_columns if info.column.semantics.quantity == "unit_price"]
        quantities = [info for info in self.numeric_columns if info.is_additive and info.roots & {"quantiti", "unit"}]
        if not amounts and len(prices) == len(quantities) == 1:
            return Arithmetic(prices[0].reference, "*", quantities[0].reference)
        return self.main_measure.reference if self.main_measure and self.main_measure.is_money else None

    @cached_property
    def describes_people(self) -> bool:
        is_person = any(
            is_in_class(word, "person")
            for word in split_identifier(f"{self.table.name} {self.table.semantics.entity or ''}")
        )
        return is_person or any(
            info.roots & {"age", "sex", "gender", "salari", "employe", "job"} for info in self.columns.values()
        )

    @cached_property
    def is_panel(self) -> bool:
        """Whether a row holds the figures of a period or an indicator, so that the number of rows counts nothing in the
        world.
        """
        key = [self.columns[column_id] for column_id in self.table.semantics.key if column_id in self.columns]
        is_periodic = any(info.is_time and info.column.grain != "time" for info in key)
        return (is_periodic and bool(self.numeric_columns)) or (
            len(key) > 1 and len(self.numeric_columns) == 1 and not self.table.semantics.entity
        )

    @cached_property
    def date_span(self) -> tuple[ColumnInfo, ColumnInfo] | None:
        """The dates on which a row starts and ends, if its columns' names tell."""
        dates = [info for info in self.time_columns if info.is_date]
        starts = [info for info in dates if info.has_word_in("start_name")]
        ends = [info for info in dates if info.has_word_in("end_name") and info not in starts[:1]]
        if starts and ends:
            return starts[0], ends[0]
        return (dates[0], dates[1]) if len(dates) == 2 else None

    @cached_property
    def durations(self) -> list[DateDifference]:
        """The length of a row's span, unless a column already holds it."""
        if not self.date_span or any(info.roots & {"durat", "runtim"} for info in self.numeric_columns):
            return []
        start, end = (info.reference for info in self.date_span)
        return [DateDifference(start, end, self.get_duration_unit(start, end))]

    def get_duration_unit(self, start: ColumnRef, end: ColumnRef) -> TimeUnit:
        """Return the unit that suits the time between two dates, judged by the gap between their earliest values."""
        first, second = self.columns[start.id].column, self.columns[end.id].column
        if first.grain != "time" or second.grain != "time":
            return "day"
        gaps = [
            to_datetime(str(b)) - to_datetime(str(a)) for a, b in ((first.low, second.low), (first.high, second.high))
        ]
        return "minute" if max(gaps).total_seconds() < 7200 else "hour"

    def get_counterpart(self, info: ColumnInfo) -> ColumnInfo | None:
        """Return the one other column whose name differs from that of `info` in its qualifier only."""
        texts = [word.text for word in info.words]
        matches = [
            other
            for other in self.columns.values()
            if other is not info and other.column.type == info.column.type and len(other.words) == len(texts) > 1
            if sum(word.text != text for word, text in zip(other.words, texts, strict=True)) == 1
            if other.words[other.head_index].text == texts[info.head_index]
        ]
        if not matches and len(texts) == 1 and info.has_word_in("start_name") != info.has_word_in("end_name"):
            side = "end_name" if info.has_word_in("start_name") else "start_name"
            matches = [o for o in self.columns.values() if o.column.type == info.column.type and o.has_word_in(side)]
        return matches[0] if len(matches) == 1 else None
