"""Computed facts, and the verifier that checks a text against them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from chartchat.data.result import Result
from chartchat.facts.fact import Fact, list_cell_facts, list_key_facts
from chartchat.facts.grid import Grid, Measure, build_grid, is_number
from chartchat.facts.summary import summarize_grid
from chartchat.query.number_format import CURRENCY_SYMBOLS
from chartchat.query.number_format import format_number as say

__all__ = ["Fact", "Facts", "from_result", "say"]

MAX_LISTED_FACTS = 40
_ASSERTION = re.compile(r" ?\[\[.*?\]\]")
_REFERENCE = re.compile(r"\{(?P<id>f\d+|[a-z ]+|[a-z ]*\|[^{}]*?)(?P<name>\.name)?\}")
_VALUE_REFERENCE = re.compile(
    rf"(?P<prefix>[{CURRENCY_SYMBOLS}]?)(?P<reference>\{{[^{{}}]+\}})(?P<suffix> ?%| ?[^\W\d]+|)"
)
_FIGURE = re.compile(rf"\{{[^{{}}]*\}}|\[\[.*?\]\]|-?[{CURRENCY_SYMBOLS}]?\d+(?:[.,]\d+)*[%BT]?")
_CELL_ROLES = ("highest", "lowest", "first", "last")


@dataclass(frozen=True)
class Facts:
    """Whole results (`grids`), and single facts that code derived from them (`stated`).

    `names` may appear in a text and claim nothing. `absent_labels` are groups of the data that no result holds.
    `context` describes the queries: a text may repeat the thresholds and dates in it.
    """

    grids: tuple[Grid, ...] = ()
    stated: tuple[Fact, ...] = ()
    names: tuple[str, ...] = ()
    absent_labels: tuple[str, ...] = ()
    context: str = ""

    def __add__(self, other: Facts) -> Facts:
        return Facts(
            self.grids + other.grids,
            self.stated + other.stated,
            self.names + other.names,
            self.absent_labels + other.absent_labels,
            f"{self.context} {other.context}".strip(),
        )

    def listing(self, limit: int = MAX_LISTED_FACTS, *, private: bool = False) -> str:
        """Return one line a fact, for a prompt: the key facts, then cells up to `limit`. `private` omits all data."""
        numbered = [(fact, _format_fact(f"f{number}", fact, private)) for number, fact in enumerate(self._facts, 1)]
        lines = [line for fact, line in numbered if fact.role or fact in self.stated]
        max_count = (limit - len(lines)) // max(len(self.grids), 1)
        for grid in self.grids:
            cells = set(list_cell_facts(grid))
            cell_lines = [line for fact, line in numbered if fact in cells]
            if not grid.measures:
                lines.append(f"(a list of {grid.axes[0].name})" if private and grid.axes else summarize_grid(grid))
            elif len(grid.rows) == 1 or (len(cell_lines) <= max_count and not private):
                lines += cell_lines
            elif not private:  # the end of a series and the start of a ranking are what a reply cites
                kept = (
                    cell_lines[::-1][: max(max_count, 0) // 2][::-1]
                    if grid.time_axis is not None
                    else cell_lines[: max(max_count, 0)]
                )
                lines += [*(kept if grid.axes and not grid.is_raw else ()), "(more rows are not listed)"]
        return "\n".join(lines)

    def fill(self, text: str) -> str:
        """Return `text` with the value of each {f1}, the subject of each {f1.name}, and no [[assertion]]."""
        return self._fill_values(self._fill_names(_ASSERTION.sub("", text)), keep_plain=False)

    def verify(self, text: str, *, quoted: Sequence[str] = (), names: Iterable[str] = ()) -> list[str]:
        """Return what is false or unproven in `text`. `quoted` are the user's own texts, and `names` claim nothing."""
        return list(dict.fromkeys(e for _, errors in self._verify_sentences(text, quoted, names) for e in errors))

    def remove_false_sentences(self, text: str, *, quoted: Sequence[str] = (), names: Iterable[str] = ()) -> str:
        """Return the sentences of `text` that pass `verify`, filled. One that refers back to a removed one goes too."""
        kept, was_removed = [], False
        for sentence, errors in self._verify_sentences(text, quoted, names):
            was_removed = bool(errors) or (was_removed and bool(re.match(r"(It|Its|That|This|They)\b", sentence)))
            kept += [] if was_removed else [sentence]
        return self.fill("".join(kept)).strip()

    def bind_references(self, text: str) -> str:
        """Return `text` with its references and exact figures as keys that still resolve after the data changes."""

        def build_reference(fact: Fact, suffix: str = "") -> str:
            cell = replace(fact, role="")  # beside its subject's name, the highest value is that subject's value
            is_named = not suffix and fact.subject and fact.name in text and _get_stable_key(cell) in self._references
            return f"{{{_get_stable_key(cell if is_named and fact.role in _CELL_ROLES else fact)}{suffix}}}"

        def bind_reference(match: re.Match[str]) -> str:
            fact = self._references.get(match["id"])
            return build_reference(fact, match["name"] or "") if fact else match[0]

        figures: dict[str, Fact] = {}
        for fact in self._facts:
            is_specific = not re.fullmatch(r"\D*(\d|100?|(19|20)\d\d)\D*", fact.text)
            if is_specific and (fact.name in text or (fact.role and fact.role not in _CELL_ROLES)):
                figures.setdefault(fact.text, fact)
        bound = _FIGURE.sub(lambda match: build_reference(figures[match[0]]) if match[0] in figures else match[0], text)
        return _REFERENCE.sub(bind_reference, bound)

    @staticmethod
    def is_dictated(text: str, quoted: Sequence[str]) -> bool:
        """Return whether `text` is verbatim in one of the user's `quoted` texts, and therefore not a model's claim."""
        from chartchat.facts.modality import is_dictated

        return is_dictated(text, quoted)

    def summary(self) -> str:
        """Return a sentence or two about each grid."""
        return " ".join(dict.fromkeys(summarize_grid(grid) for grid in self.grids))

    @property
    def queries(self) -> list[str]:
        """The distinct SQL statements behind the facts."""
        return [sql for sql in dict.fromkeys([g.sql for g in self.grids] + [f.sql for f in self.stated]) if sql]

    def _verify_sentences(
        self, text: str, quoted: Sequence[str], names: Iterable[str]
    ) -> Iterator[tuple[str, list[str]]]:
        from chartchat.facts.verify import Evidence, verify_sentences

        if not _REFERENCE.search(text) and self.is_dictated(text, quoted):
            yield text, []
            return
        references = {f"{{{key}}}": fact for key, fact in self._references.items()}
        known_names = [*names, *self.names]
        evidence = Evidence(self.grids, self.stated, references, quoted, known_names, self.absent_labels, self.context)
        for sentence, errors in verify_sentences(self._fill_values(self._fill_names(text), keep_plain=True), evidence):
            unknown = [match[0] for match in _REFERENCE.finditer(sentence) if match["id"] not in self._references]
            yield sentence, [f"There is no fact {reference}." for reference in unknown] or errors

    def _fill_names(self, text: str) -> str:
        def fill_name(match: re.Match[str]) -> str:
            fact = self._references.get(match["id"])
            return fact.name if fact and match["name"] else match[0]

        return _REFERENCE.sub(fill_name, text)

    def _fill_values(self, text: str, *, keep_plain: bool) -> str:
        """Return `text` with value references filled. With `keep_plain`, only those that the writer added a unit to."""

        def fill_value(match: re.Match[str]) -> str:
            if (fact := self._references.get(match["reference"][1:-1])) is None:
                return match[0]
            from chartchat.facts.lexicon import SCALES, UNITS

            # A unit that the writer put beside the reference is not repeated.
            words = [part.strip().casefold() for part in (match["suffix"], re.sub(r".*\d", "", fact.text))]
            written_unit, own_unit = (SCALES.get(word) or UNITS.get(word, word) for word in words)
            prefix = "" if match["prefix"] in fact.text else match["prefix"]
            suffix = "" if own_unit and written_unit == own_unit else match["suffix"]
            adds_unit = prefix or (suffix and (words[0] in SCALES or written_unit in ("%", "×", *CURRENCY_SYMBOLS)))
            return match["reference"] + suffix if keep_plain and not adds_unit else prefix + fact.text + suffix

        return _VALUE_REFERENCE.sub(fill_value, text)

    @cached_property
    def _facts(self) -> list[Fact]:
        key_facts = [fact for grid in self.grids for fact in list_key_facts(grid)]
        return [*self.stated, *key_facts, *(fact for grid in self.grids for fact in list_cell_facts(grid))]

    @cached_property
    def _references(self) -> dict[str, Fact]:
        """Each fact by its number ("f2") and its stable key. The first of each role is also known by that role."""
        references = {f"f{number}": fact for number, fact in enumerate(self._facts, 1)}
        for fact in self._facts:
            references.setdefault(_get_stable_key(fact), fact)
            references.setdefault(fact.role or "value", fact)
        return references


def from_result(
    result: Result,
    labels: Sequence[str] | None = None,
    measures: Sequence[str] | None = None,
    *,
    units: Mapping[str, str] | None = None,
    additive: bool | Collection[str] = False,
    partial: bool = False,
) -> Facts:
    """Return the facts in `result`. Totals and shares exist only for `additive` measures; `partial` marks a top N."""
    if measures is None:
        measures = [name for name in _infer_measures(result) if name not in (labels or ())]
    if labels is None:
        labels = [name for name in result.columns if name not in measures]
    summable = () if result.truncated or additive is False else measures if additive is True else additive
    described = [Measure(name, (units or {}).get(name) or "", name in summable) for name in measures]
    return Facts((build_grid(result, labels, described, partial),))


def _infer_measures(result: Result) -> list[str]:
    """Return the numeric columns of `result`, except a first one whose integers identify the rows, as years do."""
    columns = {name: [row[i] for row in result.rows if row[i] is not None] for i, name in enumerate(result.columns)}
    numeric = [name for name, values in columns.items() if all(map(is_number, values))]
    if len(numeric) > 1 and all(isinstance(value, int) for value in columns[numeric[0]]):
        first = columns[numeric[0]]
        is_key = len(numeric) == len(columns) and len(set(first)) == len(first) > 1
        if is_key or ("year" in numeric[0].casefold() and all(1500 <= value < 2200 for value in first)):
            return numeric[1:]
    return numeric


def _get_stable_key(fact: Fact) -> str:
    """Return a key of `fact` without the labels that depend on the data, such as which group is highest."""
    subject = () if fact.role.startswith(("highest", "lowest", "share")) else fact.subject
    subject = subject[:-1] if fact.role in ("first", "last") else subject
    return re.sub("[{}]", "", f"{fact.role}|{fact.measure}|{' / '.join(subject)}")


def _format_fact(key: str, fact: Fact, private: bool) -> str:
    description = f"{fact.role} {fact.measure}".strip()
    if private:
        return f"{{{key}}} {description}" + (f", of {{{key}.name}}" if fact.subject else "")
    if fact.role.endswith("change"):
        description = f"{'rise' if fact.value >= 0 else 'fall'} in {fact.measure}, first to last"
    return f"{{{key}}} {description}{f', {fact.name}' if fact.subject else ''}: {fact.text}"
