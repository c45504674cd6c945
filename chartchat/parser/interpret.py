"""Rank the interpretations of a request: annotate, compose, complete and score it for each likely source."""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations

from chartchat.chart.definition import ChartDefinition, Edit
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.parser.annotate import Annotations, annotate_request, correct_spelling
from chartchat.parser.completion.calculations import apply_calculations
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.completion.edits import complete_edits
from chartchat.parser.completion.limits import apply_ranking, apply_sort, bind_group_conditions
from chartchat.parser.completion.new_query import complete_new_query
from chartchat.parser.completion.presentation import apply_presentation
from chartchat.parser.completion.review import review_definition
from chartchat.parser.compose import Parse, compose_phrases, search_parses
from chartchat.parser.finishing import extract_finishing
from chartchat.parser.linking.sources import get_source_index, list_joins
from chartchat.parser.phrases import Features, ParseContext, Phrase
from chartchat.parser.tokens import tokenize_request
from chartchat.parser.weights import load_weights
from chartchat.query.nodes import Aggregate, Join, Query, Source, get_column_ids, is_aggregated

_MAX_PARSED_TABLES = 3
_MAX_COMPLETION_GAIN = 6.0  # a parse this far below the best interpretation is not completed


@dataclass
class Interpretation:
    """`blocking` are the indices of tokens that may be conditions and found no place; `reported` were only skipped."""

    definition: ChartDefinition
    clauses: Clauses
    score: float
    blocking: list[int]
    reported: list[int]

    @property
    def is_edit(self) -> bool:
        return self.clauses.is_edit

    @property
    def is_answer(self) -> bool:
        """Whether the result is said in words and not drawn."""
        query = self.definition.query
        is_single_value = not query.dimensions and (is_aggregated(query.measures[0]) or bool(query.limits))
        return self.clauses.is_answer or (is_single_value and self.definition.encoding.kind is None)

    @property
    def features(self) -> Features:
        clauses = self.clauses
        totals = Counter(clauses.features)
        totals.update(f"skip_{clauses.annotations.skip_classes[position]}" for position in clauses.parse.skipped)
        for clause in clauses.parse.clauses:
            totals["clause"] += 1
            for phrase in clause.walk_phrases():
                totals.update(phrase.features)
        return {name: float(value) for name, value in totals.items() if value}

    @property
    def meaning(self) -> tuple[object, ...]:
        """Equal for interpretations that compute the same numbers."""
        query = self.definition.query
        return query.source, *map(
            frozenset, (query.dimensions, query.measures, query.where, query.having, query.limits)
        )


@dataclass
class Candidates:
    """`interpretations` differ in meaning, the best first. `errors` are the (score, reason) of failed parses."""

    interpretations: list[Interpretation] = field(default_factory=list)
    errors: list[tuple[float, str]] = field(default_factory=list)
    annotated: list[tuple[ParseContext, Annotations]] = field(default_factory=list)


def annotate_source(
    request: str,
    source: Source,
    dataset: Dataset,
    current: ChartDefinition | None = None,
    weights: Mapping[str, float] | None = None,
) -> tuple[ParseContext, Annotations]:
    index = get_source_index(source, dataset)
    is_own = current is not None and current.query.source in (source, getattr(source, "left", None))
    tokens = correct_spelling(tokenize_request(request), index)
    context = ParseContext(
        request, tokens, index.schema, current if is_own else None, weights or load_weights(), dataset.tables
    )
    return context, annotate_request(context, index, dataset)


def rank_interpretations(
    request: str,
    dataset: Dataset,
    current: ChartDefinition | None = None,
    sources: list[Source] | None = None,
    weights: Mapping[str, float] | None = None,
) -> Candidates:
    """Return the interpretations of `request` over `sources`, or over the tables and joins that it may refer to."""
    main_source = current.query.source if current else (sources or _list_sources(dataset, None))[0]
    read_phrases = cache(lambda text: _read_spanning_phrases(text, main_source, dataset, current))
    finishing = extract_finishing(request, current, read_phrases)
    request, captions = finishing.request, finishing.edits
    candidates = Candidates()
    annotated = [
        annotate_source(request, source, dataset, current, weights)
        for source in sources or _list_sources(dataset, current)
    ]
    annotated.sort(key=lambda entry: (entry[0].current is None, _count_unexplained(entry[1])))
    candidates.annotated = annotated[: _MAX_PARSED_TABLES + (current is not None)]
    for context, annotations in candidates.annotated:
        _add_interpretations(candidates, context, annotations, captions, current)
    best = max(candidates.interpretations, key=lambda item: item.score, default=None)
    if (
        sources is None
        and len(annotated) > 1
        and (
            best is None
            or best.blocking
            or best.reported
            or best.features.keys() & {"guess", "entity_unknown", "entity_generic"}
        )
    ):
        tables = [context.schema.table for context, _ in candidates.annotated if isinstance(context.schema.source, str)]
        for facts, lookup in permutations((table for table in tables if not (table.sql or table.level)), 2):
            for join in list_joins(facts, lookup, dataset):
                _add_interpretations(
                    candidates, *annotate_source(request, join, dataset, current, weights), captions, current
                )
    distinct: dict[tuple[object, ...], Interpretation] = {}
    for interpretation in sorted(candidates.interpretations, key=lambda item: -item.score):
        distinct.setdefault(interpretation.meaning, interpretation)
    candidates.interpretations = list(distinct.values())
    for interpretation in candidates.interpretations if finishing.ignored_words else ():
        quoted = " or ".join(f"“{word}”" for word in finishing.ignored_words)
        interpretation.clauses.notes.append(f"I did not use {quoted}.")
    return candidates


def _read_spanning_phrases(
    text: str, source: Source, dataset: Dataset, current: ChartDefinition | None
) -> list[Phrase]:
    """Return the phrases that cover all of `text` and rest on no guess, the best first."""
    context, annotations = annotate_source(text, source, dataset, current)
    phrases = [*annotations.phrases, *next(iter(compose_phrases(context, annotations)), ())]
    spanning = (phrase for phrase in phrases if (phrase.start, phrase.end) == (0, len(context.tokens)))
    return sorted((phrase for phrase in spanning if not phrase.has_feature("guess")), key=lambda phrase: -phrase.score)


def _list_sources(dataset: Dataset, current: ChartDefinition | None) -> list[Source]:
    sources: list[Source] = [
        table.name
        for table in dataset.tables
        if not table.part_of and all(column.id != "geometry" for column in table.columns)
    ] or [dataset.tables[0].name]
    own = current.query.source if current else None
    return sources + ([own] if own is not None and not isinstance(own, Query) and own not in sources else [])


def _count_unexplained(annotations: Annotations) -> int:
    return sum({"unknown": 2, "neutral": 1}.get(name, 0) for name in annotations.skip_classes)


def _add_interpretations(
    candidates: Candidates,
    context: ParseContext,
    annotations: Annotations,
    captions: tuple[Edit, ...],
    current: ChartDefinition | None,
) -> None:
    best_score = float("-inf")
    for parse in search_parses(context, annotations, compose_phrases(context, annotations)):
        if parse.score + _MAX_COMPLETION_GAIN < best_score:
            break
        for is_edit in (False, True) if context.current else (False,):
            for result in _complete_variants(context, annotations, parse, is_edit, captions, current):
                if isinstance(result, str):
                    candidates.errors.append((parse.score, result))
                else:
                    candidates.interpretations.append(result)
                    best_score = max(best_score, result.score)


def _complete_variants(
    context: ParseContext,
    annotations: Annotations,
    parse: Parse,
    is_edit: bool,
    captions: tuple[Edit, ...],
    current: ChartDefinition | None,
) -> Iterator[Interpretation | str]:
    """Yield the completion of `parse` and each of its variants, or the reason why one fails."""
    variants = [""]
    for variant in variants:
        try:
            clauses = Clauses(context, annotations, parse, is_edit, variant)
            definition = _complete_definition(clauses, captions)
        except (IncompleteParseError, InvalidRequestError) as error:
            yield from filter(None, [str(error)])
            continue
        variants += sorted(clauses.variants) if not variant else []
        _add_source_features(clauses, definition, current)
        blocking, reported = review_definition(clauses, definition)
        yield Interpretation(
            definition, clauses, parse.score + context.score_features(clauses.features), blocking, reported
        )


def _complete_definition(clauses: Clauses, captions: tuple[Edit, ...]) -> ChartDefinition:
    current = clauses.context.current
    if clauses.is_edit and current:
        definition = complete_edits(
            clauses, replace(current, query=replace(current.query, source=clauses.schema.source))
        )
    elif clauses.select("REMOVAL", "REPLACED"):
        raise IncompleteParseError
    else:
        definition = complete_new_query(clauses)
    query = bind_group_conditions(clauses, apply_calculations(clauses, definition.query))
    query = apply_sort(clauses, apply_ranking(clauses, query))
    return apply_presentation(clauses, replace(definition, query=query), captions)


def _add_source_features(clauses: Clauses, definition: ChartDefinition, current: ChartDefinition | None) -> None:
    features, table, query = clauses.features, clauses.schema.table, definition.query
    features["edit"] = clauses.is_edit
    features["edit_changes_nothing"] = (
        clauses.is_edit
        and definition == current
        and all(phrase.category in ("ENTITY", "TIME_COLUMN") for phrase in clauses.parse.clauses)
    )
    features["edit_repeats_chart"] = clauses.is_edit and definition == current
    features["unconfirmed"] += features["edit_repeats_chart"] and bool(
        clauses.select("OPERATION") or ({"change", "instead"} & clauses.words and not clauses.select("EDIT"))
    )
    features["new_fragment"] = (
        current is not None and not clauses.is_edit and not features["new_complete"] and not clauses.is_question
    )
    features["unconfirmed"] += features["new_fragment"] and features["count_by_default"]
    features["source_other_table"] = current is not None and clauses.context.current is None
    features["source_join"] = isinstance(query.source, Join) and (
        current is None or current.query.source != query.source
    )
    features["source_view"] = bool(table.sql) and not table.long_of
    features["source_wide_form"] = any(
        other.long_of == table.name and other.columns[-1].id == "value" for other in clauses.context.tables
    )
    features["source_long_form_counted"] = bool(table.long_of) and query.measures == (Aggregate("count"),)
    features["source_long_form"] = bool(table.long_of) and get_column_ids(query.measures[0]) == ("value",)
    features["source_long_form_unneeded"] = bool(table.long_of) and table.columns[-1].id != "value"
