"""One sentence read against one grid: which cells each of its numbers and claims is about.

Only position is used. A sentence is cut into segments at punctuation and conjunctions, and a token is about the
nearest mention on each axis, in its own segment or else in an earlier one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, product
from statistics import fmean

from chartchat.facts.aliases import GridAliases
from chartchat.facts.grid import Measure
from chartchat.facts.literals import PartialDate, WrittenNumber, is_english, match_date
from chartchat.facts.tokens import Token

type Labels = frozenset[str]
type Scope = dict[int, Labels]  # the selected labels by axis index; an absent axis is unrestricted

MEASURE_AXIS = -1  # its labels are the names of the measures
FOREIGN_AXIS = -2  # holds a group that the grid lacks, if the grid has no categorical axis
RANK_TAGS = ("high", "low", "peak", "trough", "best", "worst")
COMPARISON_TAGS = ("more", "less")
DIRECTION_TAGS = ("up", "down", "flat")
CUE_TAGS = (*RANK_TAGS, *COMPARISON_TAGS, *DIRECTION_TAGS, "next", "tie", "positive", "negative", "gain", "loss")
_PUNCTUATION = frozenset(",;:—–-、|")
_PERIOD_NOUN = re.compile("(day|week|month|quarter|year|period)s?")
_NON_FILTER_SQL = re.compile(r'\bAS "[^"]*"|\b(SELECT|BY) \d+(, \d+)*', re.IGNORECASE)
_PADDING = Token("symbol", "")


class Sentence:
    """`mentions` maps a token index to the labels that it names; a group that the grid lacks has no labels.

    `context` is the user's text and the query's description. `topic` is the subject of the previous sentence.
    """

    def __init__(self, tokens: Sequence[Token], aliases: GridAliases, context: str, topic: Scope) -> None:
        self.tokens, self.aliases, self.grid, self.topic = tokens, aliases, aliases.grid, topic
        self.indices = range(len(tokens))
        self.default_measures = frozenset(measure.name for measure in self.grid.measures[:1])
        self.context = f"{context} {_NON_FILTER_SQL.sub('', self.grid.sql)}".casefold()
        self._group_axis = next(filter(self.is_categorical, range(len(self.grid.axes))), FOREIGN_AXIS)
        self.mentions: dict[int, Scope] = {}
        for index in self.indices:
            if scope := self._resolve_mention(index):
                self.mentions[index] = scope
        self.number_indices = [index for index in self.indices if tokens[index].number and index not in self.mentions]
        self._split_segments()
        self.mentions |= {i: {self._group_axis: frozenset()} for i in self.indices if self._is_unknown_group(i)}
        self._split_segments()

    def __getitem__(self, index: int) -> Token:
        return self.tokens[index] if index in self.indices else _PADDING

    def get_segment(self, index: int) -> range:
        segment_id = self._segment_ids[index]
        start = self._segment_ids.index(segment_id)
        return range(start, start + self._segment_ids.count(segment_id))

    def has_tag(self, indices: Iterable[int], *tags: str) -> bool:
        return any(self[index].has_tag(*tags) for index in indices)

    def quote_tokens(self, indices: Iterable[int]) -> str:
        return " ".join(self[index].text for index in indices).strip(" ,;:.")

    def find_mentions(self, indices: Iterable[int], axis: int | None = None) -> list[int]:
        """Return those of `indices` that mention `axis`, or with None any axis but the measures."""
        if axis is None:
            return [index for index in indices if index in self.mentions and MEASURE_AXIS not in self.mentions[index]]
        return [index for index in indices if axis in self.mentions.get(index, ())]

    def find_numbers(self, indices: range) -> list[int]:
        return [index for index in self.number_indices if index in indices]

    def get_labels(self, index: int, axis: int) -> Labels:
        """Return the labels on `axis` of the mention at `index`, and of the others in its list."""
        return frozenset[str]().union(*(self.mentions[member].get(axis, ()) for member in self.lists[index]))

    def get_named_labels(self, axis: int) -> Labels:
        """Return every label on `axis` that the sentence names, or else those of its topic."""
        named = frozenset[str]().union(*(scope.get(axis, ()) for scope in self.mentions.values()))
        return named or self.topic.get(axis, frozenset())

    def list_members(self, axis: int, labels: Labels) -> list[Labels]:
        """Return the members of the list whose labels are `labels`; a single mention is its only member."""
        listed = (i for i in self.find_mentions(self.indices, axis) if self.get_labels(i, axis) == labels)
        return next(([self.mentions[member][axis] for member in self.lists[i]] for i in listed), [labels])

    @cached_property
    def axes(self) -> list[int]:
        """The axes that the sentence mentions, the measures included."""
        return sorted({axis for scope in self.mentions.values() for axis in scope})

    def is_categorical(self, axis: int) -> bool:
        """Return whether `axis` holds groups rather than time. Months that are split by year are groups."""
        if axis < 0:
            return axis == FOREIGN_AXIS
        has_years = sum(other.is_temporal for other in self.grid.axes) > 1
        return not self.grid.axes[axis].is_temporal or (has_years and self.grid.axes[axis].is_cycle)

    def find_subject(self, index: int, axis: int) -> int | None:
        """Return the last mention on `axis` before `index` that is not the object of an earlier comparison."""
        segment = self.get_segment(index)
        for mention in reversed(self.find_mentions(range(index), axis)):
            if mention in segment or not self.has_tag(range(self.get_segment(mention).start, mention), "more", "less"):
                return mention
        return None

    def build_subject_scope(self, index: int, stop: int | None = None) -> Scope:
        """Return the scope of the claim at `index`. Mentions between it and `stop` fill the axes that are left."""
        segment, scope = self.get_segment(index), {}
        is_overall = self.has_tag(segment, "total", "other") and not self[index].has_tag(*COMPARISON_TAGS)
        is_noun = self[index].has_tag(*RANK_TAGS) and "to" in (self[index - 1].key, self[index - 2].key)
        for axis in self.axes:
            subject = self.find_subject(index, axis)
            following = self.find_mentions(range(index + 1, segment.stop if stop is None else stop), axis)
            if following and (subject not in segment or is_noun):
                subject = following[0]
            if subject is not None and (subject in segment or not (is_overall and self.is_categorical(axis))):
                scope[axis] = self.get_labels(subject, axis)
        if MEASURE_AXIS not in scope and not self.number_indices:  # nothing else says which measure is meant
            scope[MEASURE_AXIS] = self.default_measures
        return self.topic | scope if self.has_tag((0, 1), "pronoun") else scope

    def split_by_measure(self, scope: Scope) -> Iterator[tuple[Measure, Scope]]:
        """Yield each measure that `scope` allows, with the rest of the scope."""
        labels = {axis: selected for axis, selected in scope.items() if axis != MEASURE_AXIS}
        for measure in self.grid.measures if FOREIGN_AXIS not in scope else ():
            if measure.name in scope.get(MEASURE_AXIS, {measure.name}):
                yield measure, labels

    def estimate_value(self, measure: Measure, scope: Scope) -> float | None:
        """Return the sum of the cells in `scope`, or their mean if `measure` is not additive."""
        values = [cell.value for cell in self.grid.get_cells(measure, scope)]
        return None if not values else sum(values) if measure.additive else fmean(values)

    def estimate_values(self, measure: Measure, scope: Scope, axis: int) -> dict[str, float]:
        """Return the value of `scope` at each label of `axis` that has one, in order."""
        labels = self.grid.axes[axis].labels
        values = {label: self.estimate_value(measure, scope | {axis: frozenset({label})}) for label in labels}
        return {label: value for label, value in values.items() if value is not None}

    def expand_scope(self, scope: Scope, index: int) -> list[Scope]:
        """Return the scopes that must each satisfy the claim at `index`: one for each listed or quantified group."""
        segment = self.get_segment(index)
        is_collective = self.has_tag(segment, "combined", "range")
        options = {axis: [x] if is_collective else self.list_members(axis, x) for axis, x in scope.items()}
        if (axis := self.find_quantified_axis(index)) is not None:
            excluded = self.get_named_labels(axis) if self.has_tag(segment, "other", "than") else ()
            options[axis] = [frozenset({label}) for label in self.grid.axes[axis].labels if label not in excluded]
        return [dict(zip(options, combination, strict=True)) for combination in product(*options.values())]

    def find_quantified_axis(self, index: int) -> int | None:
        """Return the axis of "every region", "no other team" or "both years" that the claim at `index` runs over."""
        segment = self.get_segment(index)
        for position in segment:
            is_quantifier = self[position].has_tag("every", "other") or self[position].key == "no"
            if not is_quantifier or self[position - 1].key in ("of", "across"):
                continue
            axis = self.find_named_axis(range(position + 1, position + 4))
            is_series = axis is not None and self.grid.axes[axis].is_ordered and self.grid.time_axis is None
            if (is_series or self[position + 1].key == "step") and self[index].has_tag(*DIRECTION_TAGS):
                return None  # "rises with every extra bedroom" runs along the axis
            if axis is not None and not self.is_categorical(axis):
                return None if self[index].has_tag(*DIRECTION_TAGS) or self.find_mentions(segment, axis) else axis
            has_subject = bool(self.find_mentions(range(segment.start, index))) and not self.has_tag(segment, "other")
            if position > index:  # "highest in every segment", but not "higher than every other region"
                if self[position - 1].key not in ("in", "on", "at") or (axis is None and has_subject):
                    return None
                has_subject = False
            if axis is not None or not has_subject:
                return axis if axis is not None else self._group_axis if self._group_axis >= 0 else None
        return None

    def find_named_axis(self, indices: Iterable[int]) -> int | None:
        """Return the axis whose name is among the tokens at `indices`; "month" or "year" names the time axis."""
        for token in map(self.__getitem__, indices):
            if token.kind == "axis" and token.key in self.aliases.axes:
                return self.aliases.axes[token.key]
            if _PERIOD_NOUN.fullmatch(token.key):
                return self.grid.time_axis
        return None

    def is_cell_value(self, index: int) -> bool:
        number = self[index].number
        return number is not None and any(number.value in values for _, values in self.grid.rows)

    def _resolve_mention(self, index: int) -> Scope:
        token = self[index]
        if token.kind == "measure":
            return {MEASURE_AXIS: frozenset(self.aliases.measures.get(token.key, ()))}
        if token.kind == "label":
            return self._resolve_label(index)
        if token.date:
            years = [other.date["year"] for other in self.tokens if "year" in other.date]
            dates = [{"year": years[0]} | token.date] if len(set(years)) == 1 else []  # "March and April 2024"
            scopes = [self._resolve_date(date) for date in (*dates, token.date)]
            scope = next((scope for scope in scopes if all(scope.values())), scopes[-1])
            if scope:
                return {} if not any(scope.values()) and self.is_cell_value(index) else scope
        return self._resolve_numeric_label(index)

    def _resolve_label(self, index: int) -> Scope:
        token = self[index]
        matches = {axis: labels[token.key] for axis, labels in enumerate(self.aliases.labels) if token.key in labels}
        if matches:
            origin_axes = self.mentions.get(index - 2, {}) if self[index - 1].key == "to" else {}  # "from A to B"
            axis = min(matches, key=lambda candidate: candidate in origin_axes)
            return {axis: frozenset({matches[axis]})}
        if date_match := match_date(token.text, 0):
            return self._resolve_date(date_match[0])
        return {} if token.key.casefold() in self.grid.sql.casefold() else {self._group_axis: frozenset()}

    def _resolve_date(self, date: PartialDate) -> Scope:
        return {
            axis: frozenset(label for label, fields in dates.items() if (fields | date).items() >= fields.items())
            for axis, dates in enumerate(self.aliases.dates)
            if any(fields.keys() & date.keys() for fields in dates.values())
        }

    def _resolve_numeric_label(self, index: int) -> Scope:
        """Return the group that a number names: one beside its axis's name ("size 10"), or that is no cell's value."""
        token = self[index]
        if token.key == "one" and self[index - 1].key in ("than", "for") and self[index + 1].kind != "word":
            token = replace(token, number=WrittenNumber(((1, 0),)))
        is_bound = (
            self[index - 1].has_tag("over", "under", "than") and self[index + 1].kind != "axis" and token.key != "one"
        )
        if not token.number or token.fact or is_bound or self[index - 1].has_tag("baseline"):
            return {}
        for axis, labels in enumerate(self.aliases.labels):
            label = labels.get(token.text) or (not token.number.unit and labels.get(f"{token.number.value:g}"))
            is_named = axis in (self.find_named_axis([index + 1]), self.find_named_axis([index - 1]))
            if label and (is_named or not self.is_cell_value(index)):
                return {axis: frozenset({label})}
            is_numeric_axis = self.grid.axes[axis].is_ordered and not self.grid.axes[axis].is_temporal
            if is_named and is_numeric_axis and token.number.value != len(labels) and not self.is_cell_value(index):
                return {axis: frozenset()}
        return {}

    def _is_unknown_group(self, index: int) -> bool:
        """Return whether a capitalized word of an English sentence stands where a group would: "Atlantis leads"."""
        if self._group_axis == FOREIGN_AXIS or not self._is_proper_noun(index):
            return False
        segment, end = self.get_segment(index), index + 1
        while self._is_proper_noun(end):
            end += 1
        is_listed = any(
            self[conjunction].has_tag("conjunction") and self.find_mentions([neighbour], self._group_axis)
            for conjunction, neighbour in ((index - 1, index - 2), (end, end + 1))
        )
        labels_number = self[index - 2].number and self[index - 1].text + self[end].text == "()"
        is_object = self[index - 1].has_tag("than", "next", *COMPARISON_TAGS)
        is_english_prose = is_english(self.quote_tokens(self.indices)) and not self._is_title_case
        if is_english_prose and (is_listed or labels_number or is_object):
            return True
        if any(self.is_categorical(axis) for i in segment for axis in self.mentions.get(i, ())):
            return False
        has_order = self.has_tag(range(index, len(self.tokens)), *RANK_TAGS, *COMPARISON_TAGS)
        if self._is_title_case or (self.has_tag(segment, "total") and not has_order):
            return False
        if self[end].number or self[end].has_tag("copula", "verb", *CUE_TAGS) or self[end].text in ("(", ":"):
            return (
                is_english_prose or index == segment.start or self[index - 1].kind == "symbol"
            )  # German capitalizes nouns
        if index == 0:  # any word is capitalized here, so that only a following verb marks a subject
            return self[end].kind == "word" and self[end].key.endswith(("s", "ed") if is_english_prose else "ed")
        has_claim = has_order or self.has_tag(segment, *CUE_TAGS) or self.find_numbers(segment)
        return is_english_prose and bool(has_claim) and self[end].kind != "measure"

    def _is_proper_noun(self, index: int) -> bool:
        token = self[index]
        return token.kind == "word" and not token.tags and not token.ordinal and token.text[0].isupper()

    @cached_property
    def _is_title_case(self) -> bool:
        words = [token.text for token in self.tokens if token.kind == "word" and len(token.text) > 3]
        return len(words) > 2 and all(word[0].isupper() for word in words)

    def _split_segments(self) -> None:
        """Set `lists`, which maps each mention to the members of its list ("A, B (3) and C"), and the segments."""
        depths = list(
            accumulate((token.text == "(") - (self[i - 1].text == ")") for i, token in enumerate(self.tokens))
        )
        self.is_parenthetical = [depth > 0 for depth in depths]
        self.lists = {index: [index] for index in self.mentions}
        members: list[int] = []
        for index in self.find_mentions(self.indices):
            is_same_axis = bool(members) and self.mentions[index].keys() == self.mentions[members[-1]].keys()
            gap = [self[i] for i in range(members[-1] + 1, index) if depths[i] <= depths[index]] if is_same_axis else []
            links = "".join("&" if t.has_tag("conjunction") else t.text for t in gap if t.key not in ("the", "in"))
            starts_clause = self[index + 1].key in ("is", "was", "has") and members[:1] > [1]  # "… in A and B is …"
            if (links == "&" or (links == ",&" and len(members) > 1)) and not starts_clause:
                self.lists |= {member: [*members, index] for member in (*members, index)}
            members = [*members, index] if links == "," else [index]
        self._segment_ids = list(accumulate(self._is_boundary(index) for index in self.indices))

    def _is_boundary(self, index: int) -> bool:
        token = self[index]
        if self.is_parenthetical[index] or not (token.text in _PUNCTUATION or token.has_tag("separator", "next")):
            return False
        is_range = token.has_tag("conjunction") and any(self[i].key == "between" for i in range(index - 5, index))
        return not is_range and not any(members[0] < index < members[-1] for members in self.lists.values())
