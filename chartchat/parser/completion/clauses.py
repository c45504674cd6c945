"""The clauses of one parse with their dates bound, and what completion records about them."""

import dataclasses
import re
from collections import defaultdict
from copy import replace
from functools import cached_property
from typing import Any

from chartchat.chart.definition import ChartKind, SetEncoding
from chartchat.parser.annotate import Annotations
from chartchat.parser.compose import Parse
from chartchat.parser.phrases import TIME, ParseContext, Phrase
from chartchat.parser.schema import ColumnInfo
from chartchat.parser.words import is_plural
from chartchat.query.nodes import (
    AbsolutePeriod,
    And,
    ColumnRef,
    Expression,
    InPeriod,
    InSet,
    Node,
    TimeBucket,
    TimePart,
    get_column_ids,
    substitute_node,
    transform_nodes,
    walk_nodes,
)
from chartchat.query.periods import MONTH_NAMES, WEEKDAY_NAMES, to_datetime

_AUXILIARY_VERBS = ("do", "does", "did", "is", "are", "was", "were", "has", "have")
_CHART_WORD = re.compile(r"chart|plot|graph|visuali[sz]e|draw")
_MAX_HOURLY_SPAN_DAYS = 4
# The names of a column that holds a part of the date by itself, and the labels of that part.
_PART_COLUMNS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "month_of_year": (("month", "mo", "mnth", "month name"), tuple(MONTH_NAMES)),
    "weekday": (("weekday", "day of week", "day", "dow", "day name"), tuple(WEEKDAY_NAMES)),
    "hour_of_day": (("hour", "hr", "hour of day"), ()),
}


class IncompleteParseError(Exception):
    """The clauses make no chart. A message, if there is one, says why in words for the user."""


class Clauses:
    """`variant` names the one alternative to take where completion has two; `variants` collects those on offer."""

    def __init__(
        self, context: ParseContext, annotations: Annotations, parse: Parse, is_edit: bool, variant: str = ""
    ) -> None:
        self.context, self.annotations, self.parse, self.schema = context, annotations, parse, context.schema
        self.is_edit, self.variant = is_edit, variant
        self.features: dict[str, float] = defaultdict(float)
        self.variants: set[str] = set()
        self.notes: list[str] = []
        self.unused: list[Phrase] = []  # clauses that would change the numbers and found no place
        self.missing: list[int] = []  # the indices of tokens that name something which the table lacks
        self.named_measure: Expression | None = None  # the first measure of a new query, with its usual aggregate
        self.is_answer = False
        self.uses_time = False
        self.phrases = [replace(phrase, value=self._bind_value(phrase.value)) for phrase in parse.clauses]

    def select(self, *categories: str) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.category in categories]

    def get_values(self, category: str) -> list[Any]:
        return [phrase.value for phrase in self.phrases if phrase.category == category]

    def takes_variant(self, name: str) -> bool:
        self.variants.add(name)
        self.features[f"variant_{name}"] = self.variant == name
        return self.variant == name

    def get_words_between(self, start: int, end: int) -> set[str]:
        return {token.text for token in self.context.tokens[start:end]}

    def is_plural(self, phrase: Phrase) -> bool:
        is_weekday = self.context.get_word(phrase.end - 1) == "week" and "days" in self.get_words_between(
            phrase.start, phrase.end
        )
        return is_weekday or is_plural(self.context.get_word(phrase.end - 1))

    @cached_property
    def cues(self) -> set[str]:
        """The values of the CUE keywords whose words were not taken for a name or a value."""
        linked = {
            position
            for clause in self.parse.clauses
            for phrase in clause.walk_phrases()
            if phrase.category in ("COLUMN", "VALUE", "PERIOD", "TEXT", "BOUND", "UNIT", "trend_line", "rest_gray")
            for position in range(phrase.start, phrase.end)
        }
        return {cue.value for cue in self.annotations.cues if linked.isdisjoint(range(cue.start, cue.end))}

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.context.tokens}

    @cached_property
    def skipped_words(self) -> set[str]:
        return {self.context.get_word(position) for position in self.parse.skipped}

    @cached_property
    def is_question(self) -> bool:
        first = self.context.get_word(0)
        is_polite = first in ("can", "could", "would") and "question" not in self.cues
        asks = "question" in self.cues or first in _AUXILIARY_VERBS or "?" in self.words
        is_relative = not {"what", "whats", "how", "?", "tell"} & self.words and first not in (
            "which",
            "who",
            "when",
            "in",
            "on",
            *_AUXILIARY_VERBS,
        )
        return asks and not (is_polite or is_relative or ("about" in self.words and "instead" in self.cues))

    @cached_property
    def kind(self) -> ChartKind | None:
        """The most specific kind of chart that the request names."""
        edits = (edit for edits in self.get_values("EDIT") for edit in edits if isinstance(edit, SetEncoding))
        kinds = [edit.encoding.kind for edit in edits if edit.encoding.kind]
        if {"bar", "line"} <= set(kinds) and len(self.select("MEASURE", "COUNT")) > 1:
            return "bar_line"
        return min(kinds, key=lambda kind: kind in ("bar", "line"), default=None)

    @property
    def names_rows(self) -> bool:
        """Whether the request asks for the table's rows as such, which then need no label."""
        return bool(self.words & {"rows", "records"})

    @property
    def wants_chart(self) -> bool:
        return self.kind is not None or any(map(_CHART_WORD.fullmatch, self.skipped_words))

    @cached_property
    def named_time_column(self) -> ColumnInfo | None:
        """The date that the request names, as a clause of its own if it does so, or else inside another."""
        candidates: list[ColumnInfo | None] = []
        for phrase in sorted(self.parse.clauses, key=lambda item: item.category != "TIME_COLUMN"):
            if phrase.category in ("TIME_COLUMN", "DIMENSION", "ENTITY", "FIRST") or phrase.has_feature(
                "rule_filter_date_by_period"
            ):
                candidates += [
                    leaf.value for leaf in phrase.walk_phrases() if leaf.category == "COLUMN" and leaf.value.is_time
                ]
        return candidates[0] if candidates else None

    @cached_property
    def time_column(self) -> ColumnInfo | None:
        current = self.context.current if self.is_edit else None
        parts = (*current.query.dimensions, *current.query.where) if current else ()
        shown = [info for part in parts for info in self.schema.get_columns(part) if info.is_time]
        return self.named_time_column or (shown[0] if shown else self.schema.time_column)

    def _bind_value(self, value: Any) -> Any:
        if isinstance(value, Node):
            return self.bind_time(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            nodes = {
                f.name: self.bind_time(item)
                for f in dataclasses.fields(value)
                if isinstance(item := getattr(value, f.name), Node)
            }
            return dataclasses.replace(value, **nodes) if nodes else value
        return value

    def bind_time[N: Node](self, node: N) -> N:
        """Return `node` with the TIME placeholder replaced by the column that can supply each unit."""
        if TIME not in walk_nodes(node):
            return node
        self.uses_time = True
        bound = transform_nodes(node, self._bind_part_column)
        if TIME.id not in get_column_ids(bound):
            return bound
        column = self.time_column
        needs_date = not all(map(_is_annual, walk_nodes(bound)))
        if column and needs_date and not column.is_date:
            column = next((info for info in self.schema.time_columns if info.is_date), None)
        elif not needs_date and not self.named_time_column and not self.is_edit:
            column = self.schema.find_named_column("year") or column
        if column is None or not column.is_time:
            raise IncompleteParseError(f"The table has no {'date' if needs_date else 'date or year'} column for that.")
        self.features["time_column_default"] = (
            column is not self.named_time_column and len(self.schema.time_columns) > 1
        )
        return transform_nodes(
            substitute_node(bound, TIME, column.reference), lambda item: _simplify_bucket(item, column)
        )

    def _bind_part_column(self, node: Any) -> Any:
        """Read a part of the date from a column of its own, in a table whose dates lack that part."""
        has_date = any(info.is_date for info in self.schema.time_columns)
        has_clock = any(info.column.grain == "time" for info in self.schema.time_columns)
        match node:
            case TimePart(operand, part) if operand == TIME and part in _PART_COLUMNS:
                info = self.schema.find_named_column(*_PART_COLUMNS[part][0])
                is_missing = not has_clock if part == "hour_of_day" else not has_date
                is_usable = info and not (part == "weekday" and info.column.type != "text")
                return info.reference if info and is_usable and is_missing else node
            case InSet(ColumnRef(column_id), values) if (
                info := self.schema.columns.get(column_id)
            ) and info.column.type == "text":
                labels = next(
                    (
                        labels
                        for names, labels in _PART_COLUMNS.values()
                        if info is self.schema.find_named_column(*names)
                    ),
                    (),
                )
                prefixes = {labels[value - 1][:3].lower() for value in values if labels and type(value) is int}
                return (
                    InSet(node.operand, tuple(v for v in info.column.values if str(v)[:3].lower() in prefixes))
                    if prefixes
                    else node
                )
            case InPeriod(operand, AbsolutePeriod(str(first), last)) if operand == TIME and not has_date:
                if first == last and re.fullmatch(r"\d{4}-\d\d", first):
                    month = transform_nodes(
                        InSet(TimePart(TIME, "month_of_year"), (int(first[5:]),)), self._bind_part_column
                    )
                    return And((InPeriod(TIME, AbsolutePeriod(first[:4], first[:4])), month))
        return node


def _is_annual(node: Node) -> bool:
    """Return whether `node` needs no more of the TIME placeholder than its year."""
    match node:
        case TimePart(operand):
            return operand != TIME
        case TimeBucket(operand, unit):
            return operand != TIME or unit in ("year", "decade")
        case InPeriod(operand, AbsolutePeriod(first, last)):
            return operand != TIME or all(len(bound or "") <= 4 for bound in (first, last))
        case InPeriod(operand, period):
            return operand != TIME or getattr(period, "unit", "") in ("year", "decade")
    return True


def _simplify_bucket(node: Any, info: ColumnInfo) -> Any:
    match node:
        case TimeBucket(operand, "year") if operand == info.reference and not info.is_date:
            return operand
        case TimeBucket(operand, "hour") if operand == info.reference and info.is_date:
            span = to_datetime(str(info.column.high)) - to_datetime(str(info.column.low))
            return TimePart(operand, "hour_of_day") if span.days > _MAX_HOURLY_SPAN_DAYS else node
    return node
