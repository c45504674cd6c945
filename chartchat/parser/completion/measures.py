"""Assemble the measures of a request from its counts, statistics, denominators and shares."""

from copy import replace
from itertools import pairwise

from chartchat.parser.aggregation import apply_statistic, is_additive, is_total, restrict_measure
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.lexicon import MeasurementUnit, is_function_word
from chartchat.parser.phrases import Entity, Phrase, Statistic
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    Arithmetic,
    Constant,
    DateDifference,
    Expression,
    InPeriod,
    InSet,
    Labeled,
    Node,
    Predicate,
    Rate,
    TimeBucket,
    combine_predicates,
    is_aggregated,
    transform_nodes,
)
from chartchat.query.periods import SECONDS_PER_UNIT

# A word that separates the rows that a share is taken of from the condition that they are tested for.
_PREDICATE_WORDS = frozenset((
    "is", "are", "was", "were", "has", "have", "had", "that", "who", "which", "do", "does", "did", "also", "came",
    "come", "comes", "went", "got",
))  # fmt: skip
_JOINING_WORDS = frozenset(("and", ",", "&", "vs", "v", "v/s", "versus", "against", "with", "to", "alongside"))
_SCOPE_WORDS = frozenset(("in", "for", "among", "amongst", "within", "during", "only", "across"))


def collect_measures(clauses: Clauses, dimensions: list[Expression]) -> list[Expression]:
    """Return the measures that the request names. One with no statistic is left unaggregated.

    Each clause that was used is removed from `clauses.phrases`, except the measures themselves.
    """
    positioned = [(phrase.start, phrase.value) for phrase in clauses.select("MEASURE")]
    counts = [
        phrase
        for phrase in clauses.select("COUNT")
        if clauses.context.get_word(phrase.start - 1) not in ("only", "just")
    ]
    for phrase in counts:
        if (count := _resolve_count(clauses, phrase, dimensions, len(counts) > 1)) is not None:
            positioned.append((phrase.start, count))
    entities = clauses.select("ENTITY")
    if entities and not positioned and clauses.select("PER") and not clauses.is_edit:
        positioned.append((entities[0].start, take_entity_count(clauses, entities[0], dimensions)))
    positioned.sort(key=lambda entry: entry[0])
    measures = [measure for _, measure in positioned]
    clauses.features["measures_unjoined"] = sum(
        first != second and not clauses.get_words_between(start, end) & _JOINING_WORDS
        for (start, first), (end, second) in pairwise(positioned)
    )
    measures = _apply_statistics(clauses, list(dict.fromkeys(measures)))
    operands = {measure.operand for measure in measures if isinstance(measure, Aggregate)}
    return [measure for measure in dict.fromkeys(measures) if measure not in operands]


def take_entity_count(clauses: Clauses, phrase: Phrase, dimensions: list[Expression]) -> Aggregate:
    """Return the count of the ENTITY `phrase`, and remove it from the clauses."""
    entity: Entity = phrase.value
    clauses.phrases = [other for other in clauses.phrases if other is not phrase]
    clauses.features["count_singular"] += not clauses.is_plural(phrase) and entity.key is not None
    clauses.features["count_attribute"] += phrase.has_feature("link_missing_last") and entity.key is not None
    clauses.features["count_value_as_rows"] += phrase.has_feature("entity_is_value")
    clauses.features["count_ranked_entity"] += any(
        other.value.count and other.end == phrase.start for other in clauses.select("RANKING")
    )
    clauses.features["count_doubtful"] += phrase.has_feature("entity_doubtful")
    clauses.features["count_panel_rows"] += phrase.has_feature("entity_of_panel")
    if phrase.has_feature("entity_unknown"):
        clauses.features["count_unknown_noun"] = clauses.schema.table.semantics.entity is None
        has_row_noun = any(
            other.has_feature("entity_topic") and clauses.is_plural(other) for other in clauses.select("ENTITY")
        )
        previous = phrase.start - 1
        has_modifier = not is_function_word(clauses.context.get_word(previous) or "a") and not any(
            other.end == phrase.start and other.category != "ENTITY" for other in clauses.parse.clauses
        )
        clauses.features["count_doubtful"] += (
            has_row_noun or has_modifier or bool(clauses.words & {"different", "distinct", "unique"})
        )
        clauses.notes.append(
            f"I counted each row as one of the “{clauses.context.get_source_text(phrase.start, phrase.end)}”."
        )
    if entity.key in dimensions:
        clauses.features["count_own_dimension"] += 1
        return Aggregate("count")
    return entity.count


def _resolve_count(
    clauses: Clauses, phrase: Phrase, dimensions: list[Expression], has_rival: bool
) -> Expression | None:
    """Return what the COUNT `phrase` counts, or None if it only introduces a measure ("how many units")."""
    if isinstance(phrase.value, Entity):
        return phrase.value.count
    following = []
    for other in (other for other in clauses.phrases if other.start >= phrase.end):
        is_apart = clauses.get_words_between(phrase.end, other.start) & {"and", ",", "by", "vs", "?"}
        if other.category not in ("CONDITION", "ENTITY", "MEASURE", "TIME_COLUMN", "FIRST") or (
            is_apart and (other.category != "ENTITY" or "by" in is_apart)
        ):
            break
        following.append(other)
    subjects = [other for other in following if other.category in ("ENTITY", "MEASURE")]
    preceding = [other for other in clauses.select("ENTITY", "MEASURE") if other.end == phrase.start]
    subject = next(iter(subjects[:1] + preceding), None)
    if (
        subject
        and subject.category == "ENTITY"
        and any(o.category == "ENTITY" and o.start == subject.end for o in subjects)
    ):
        clauses.features["count_compound_noun"] += 1
        subject = subjects[1]  # the head of "pet food purchases" is its last noun
    if subject and subject.category == "MEASURE":
        info = clauses.schema.get_column(subject.value)
        is_countable = (
            not info
            or (info.is_additive and not info.is_money)
            or info.unit
            or info.column.semantics.quantity == "count"
        )
        clauses.features["count_of_amount" if is_countable else "count_of_non_amount"] += 1
        return None
    if subject is None and phrase.value == "distinct":
        if not any(other.start < phrase.start for other in clauses.select("ENTITY")):
            raise IncompleteParseError
        subject = clauses.select("ENTITY")[0]
    clauses.features["count_distinct_rows"] += bool(
        phrase.value == "distinct" and subject and subject.value.column is None and subject.value.key is None
    )
    is_headcount = clauses.context.get_word(phrase.start) in ("headcount", "head")
    clauses.features["count_doubtful"] += is_headcount and not clauses.schema.describes_people
    clauses.features["count_with_subject"] += subject is not None
    clauses.features["count_distinct_alone"] += bool(
        subject and subject.value.key and not dimensions and not clauses.is_question
    )
    count = take_entity_count(clauses, subject, dimensions) if subject else Aggregate("count")
    conditions = [other for other in following if other.category == "CONDITION"]
    other_counts = [other for other in clauses.select("COUNT") if other is not phrase]
    is_parallel = any(
        c.start == other.end for other in other_counts for c in clauses.parse.clauses if c.category == "CONDITION"
    )
    if has_rival and conditions and conditions[0].start == phrase.end and is_parallel:
        clauses.phrases.remove(conditions[0])
        return restrict_measure(count, conditions[0].value)
    return count


def _apply_statistics(clauses: Clauses, measures: list[Expression]) -> list[Expression]:
    """Return `measures` under the statistics and the denominator that stand apart from them in the request."""
    phrases = clauses.select("STATISTIC")
    if not measures:
        return measures
    statistics: list[Statistic] = list(dict.fromkeys(phrase.value for phrase in phrases))
    clauses.phrases = [phrase for phrase in clauses.phrases if phrase.category != "STATISTIC"]
    if len(statistics) > 1 and not clauses.words & {"and", ",", "vs"}:
        statistics = [statistic for statistic in statistics if statistic.function != "sum"]
    if clauses.select("PER"):
        return [apply_denominator(clauses, measure, statistics, phrases) for measure in measures]
    results: list[Expression] = []
    inherited = statistics
    for measure in measures:
        if not is_aggregated(measure):
            results += [apply_statistic(statistic, measure) for statistic in inherited] or [measure]
            clauses.features["statistic_apart"] += bool(statistics)
        elif isinstance(measure, Aggregate) and measure.operand and not measure.per and measure.function != "distinct":
            is_listed = any(clauses.context.get_word(phrase.end) in ("and", ",", "vs", "/") for phrase in phrases)
            own = [Statistic(measure.function, measure.quantile)]
            replaces_sum = measure.function == "sum" and statistics and not is_listed
            chosen = statistics if replaces_sum else statistics + own if is_listed else own
            clauses.unused += [
                p for p in phrases if p.value not in chosen and p.value.function != "sum" and len(measures) == 1
            ]
            results += [replace(measure, function=item.function, quantile=item.quantile) for item in chosen]
            inherited = statistics or (own if "and" in clauses.words or "vs" in clauses.words else [])
        else:
            is_implied = {"sum"} if is_total(measure) else {"sum", "mean"}
            clauses.unused += [p for p in phrases if p.value.function not in is_implied and len(measures) == 1]
            results.append(measure)
    return results


def apply_denominator(
    clauses: Clauses, measure: Expression, statistics: list[Statistic], phrases: list[Phrase]
) -> Expression:
    """Return the statistic of `measure` over the totals of each entity or period that the PER clause names."""
    denominators = clauses.select("PER")
    phrase, features = denominators[0], clauses.features
    entity: Entity = phrase.value
    if len({other.value for other in denominators}) > 1 or not (
        isinstance(measure, Aggregate) or not is_aggregated(measure)
    ):
        raise IncompleteParseError
    own = measure if isinstance(measure, Aggregate) else None
    is_count = own is not None and own.function in ("count", "distinct")
    operand = own.operand if own else measure
    named = [s for s in statistics if s.function != "sum"] or (
        [Statistic(own.function, own.quantile)] if own and not is_total(own) else []
    )
    statistic = named[0] if named else Statistic("mean")
    named = [statistic] if phrase.has_feature("rule_read_typical_period") else named
    features["per_across"] = clauses.context.get_word(phrase.start) == "across" and statistic.function != "mean"
    features["per_without_statistic"] = not named
    features["per_of_explicit_total"] = bool(own and own.function == "sum") and (1 if named else -1)
    if entity.key is None:
        if is_count or operand is None or (own and own.per):
            raise IncompleteParseError
        is_spread = not named and ("distribution" in clauses.cues or clauses.kind in ("histogram", "box"))
        return operand if is_spread else apply_statistic(statistic, operand)
    is_summed = (
        is_count
        or (own is not None and own.function == "sum")
        or (operand is not None and is_additive(clauses.schema, operand))
    )
    statistic_starts = [item.start for item in (*phrases, *clauses.select("MEASURE"))]
    features["per_with_dimension"] = bool(clauses.select("DIMENSION")) or clauses.is_edit
    features["per_question"] = clauses.is_question and bool(named)
    features["per_count_with_statistic"] = is_count and bool(named)
    features["per_non_additive"] = not is_summed
    features["per_period_without_statistic"] = isinstance(entity.key, TimeBucket) and not named
    features["per_adjective"] = isinstance(entity.key, TimeBucket) and any(item.end == phrase.start for item in phrases)
    features["per_before_statistic"] = phrase.has_feature("rule_read_periodic_denominator") and phrase.start < min(
        statistic_starts, default=0
    )
    if not is_summed and operand is not None:
        return apply_statistic(statistic, operand)
    inner = own if own and is_count else Aggregate("sum", operand)
    if entity.key == inner.operand:
        raise IncompleteParseError
    return replace(apply_statistic(statistic, inner), per=(entity.key,))


def apply_conditional_share(
    clauses: Clauses, measures: list[Expression], dimensions: list[Expression]
) -> list[Expression]:
    """Return the share of rows or of a total that meets a condition, if the request asks for one; else `measures`."""
    marker = next((phrase for phrase in clauses.select("OPERATION") if phrase.value.name == "share"), None)
    is_growth = any(phrase.value.name not in ("share", "cumulative") for phrase in clauses.select("OPERATION"))
    if (
        marker is None
        or is_growth
        or (dimensions and clauses.kind in ("pie", "donut"))
        or len(measures) > 1
        or any(is_aggregated(m) and not is_total(m) for m in measures)
    ):
        return measures
    tested = _find_tested_conditions(clauses, marker, dimensions)
    if not tested or (
        dimensions
        and "of" in clauses.words
        and not clauses.get_words_between(marker.end, tested[0].end) & _PREDICATE_WORDS
        and clauses.takes_variant("share_of_total")
    ):
        return measures
    condition = combine_predicates(*merge_conditions([phrase.value for phrase in tested]))
    assert condition is not None
    clauses.phrases = [phrase for phrase in clauses.phrases if phrase is not marker and phrase not in tested]
    clauses.features["conditional_share"] = 1
    clauses.features["share_beside_change"] = bool(clauses.skipped_words & {"change", "changed"})
    entities = [phrase for phrase in clauses.select("ENTITY") if clauses.is_plural(phrase)]
    measure = (
        measures[0]
        if measures
        else take_entity_count(clauses, entities[0], dimensions)
        if entities
        else Aggregate("count")
    )
    current = clauses.context.current
    if current and not (measures or entities) and "total" in clauses.words and is_total(current.query.measures[0]):
        measure = current.query.measures[0]
    if (
        isinstance(measure, Aggregate)
        and measure.function == "distinct"
        and isinstance(measure.operand, TimeBucket)
        and clauses.schema.is_panel
    ):
        measure = Aggregate("count")
    if isinstance(measure, Aggregate) and measure.function in ("count", "distinct"):
        return [Rate(condition, measure.operand)]
    starts = [phrase.start for phrase in clauses.select("MEASURE")]
    clauses.features["share_of_measure_after_entity"] = any(
        marker.start < phrase.start < min(starts, default=0) for phrase in entities
    )
    clauses.features["share_of_non_additive"] = not is_aggregated(measure) and not is_additive(clauses.schema, measure)
    total = measure if is_aggregated(measure) else Aggregate("sum", measure)
    return [Arithmetic(restrict_measure(total, condition), "percent", total)]


def _find_tested_conditions(clauses: Clauses, marker: Phrase, dimensions: list[Expression]) -> list[Phrase]:
    """Return the conditions that make the numerator of the share at `marker`. The others filter the rows."""
    context = clauses.context
    conditions = [
        phrase
        for phrase in clauses.select("CONDITION")
        if not is_aggregated(phrase.value) and getattr(phrase.value, "operand", None) not in dimensions
    ]
    stops = [
        i for i in clauses.parse.skipped if i > marker.end and context.get_word(i) in (",", ";", "?", "among", "for")
    ]
    after = [phrase for phrase in conditions if marker.end <= phrase.start < min(stops, default=len(context.tokens))]
    pivots = [
        i for i in range(marker.end, after[-1].start + 1 if after else 0) if context.get_word(i) in _PREDICATE_WORDS
    ]
    pivots = [i for i in pivots if not any(phrase.start < i < phrase.end for phrase in after)]
    pivots = [i for i in pivots if i == pivots[0] or "and" not in clauses.get_words_between(pivots[0], i)]
    if pivots:
        tested = [phrase for phrase in after if phrase.start >= pivots[-1]]
    else:
        groupings = [
            p.start for p in clauses.select("DIMENSION") if p.start > marker.start and p.value.marker in ("by", "split")
        ]
        tested = [phrase for phrase in after if phrase.start < min(groupings, default=len(context.tokens))]
        unscoped = [phrase for phrase in tested if context.get_word(phrase.start - 1) not in _SCOPE_WORDS]
        tested = unscoped or (tested if not dimensions or not any(map(_is_period, tested)) else [])
        if len(tested) > 1 and "and" not in clauses.get_words_between(tested[0].end, tested[1].start):
            tested = tested[-1:] if not _is_period(tested[-1]) else tested[:-1][-1:]
    if len(tested) > 1:
        tested = [phrase for phrase in tested if not _is_period(phrase)] or tested[:1]
    if len(tested) > 1 and "and" not in clauses.get_words_between(tested[0].end, tested[-1].start):
        tested = tested if clauses.takes_variant("share_of_all_conditions") else tested[:1]
    before = [phrase for phrase in conditions if phrase.end <= marker.start and not _is_period(phrase)]
    is_adjacent = before and (
        marker.start - before[-1].end <= 1 or "as" in clauses.get_words_between(before[-1].end, marker.start)
    )
    if before and is_adjacent and "," not in clauses.get_words_between(before[-1].end, marker.start) and not pivots:
        return before[-1:]
    return tested or ([] if dimensions else (before or conditions)[-1:])


def _is_period(phrase: Phrase) -> bool:
    return isinstance(phrase.value, InPeriod)


def merge_conditions(conditions: list[Predicate]) -> list[Predicate]:
    """Return `conditions` with the value lists on one column joined, since no row could be in both."""
    merged: list[Predicate] = []
    has_year = any(isinstance(test, InPeriod) and isinstance(test.period, AbsolutePeriod) for test in conditions)
    for condition in dict.fromkeys(conditions):
        if has_year and getattr(getattr(condition, "period", None), "to_date", False):
            continue  # "2024 year to date" is all of 2024 that there is
        rivals = [
            old
            for old in merged
            if isinstance(old, InSet) and isinstance(condition, InSet) and old.operand == condition.operand
        ]
        if rivals and isinstance(condition, InSet):
            merged[merged.index(rivals[0])] = InSet(
                condition.operand, tuple(dict.fromkeys(rivals[0].values + condition.values))
            )
        else:
            merged.append(condition)
    return merged


def convert_units(clauses: Clauses, measures: list[Expression]) -> list[Expression]:
    """Return `measures` in the unit that the request asks for ("in minutes")."""
    for phrase in clauses.select("TARGET_UNIT"):
        unit: MeasurementUnit = phrase.value
        is_applied = False

        def convert_node(node: Node, unit: MeasurementUnit = unit) -> Node:
            nonlocal is_applied
            info = clauses.schema.columns.get(getattr(node, "id", ""))
            if isinstance(node, DateDifference) and unit.name in SECONDS_PER_UNIT:
                is_applied = True
                return replace(node, unit=unit.name)
            if info and info.unit and info.unit.dimension == unit.dimension:
                is_applied = True
                scaled = Arithmetic(info.reference, "/", Constant(round(unit.size / info.unit.size, 9)))
                return (
                    node
                    if info.unit == unit
                    else Labeled(scaled, f"{info.column.name} in {unit.name}s", f"{unit.name}s")
                )
            return node

        measures = [transform_nodes(measure, convert_node) for measure in measures]
        if not is_applied:
            clauses.unused.append(phrase)
    return measures
