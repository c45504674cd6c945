"""Decide by margin whether to act on the best interpretation or to ask, and word the question and the notes."""

from dataclasses import dataclass
from itertools import groupby

from chartchat.data.dataset import Dataset
from chartchat.errors import ChartChatError
from chartchat.parser.interpret import Candidates, Interpretation
from chartchat.parser.lexicon import is_function_word
from chartchat.parser.phrases import ParseContext, Phrase
from chartchat.parser.tokens import tokenize_request
from chartchat.query.describe import describe_query
from chartchat.query.labels import describe_predicate, join_phrases
from chartchat.query.nodes import is_aggregated
from chartchat.query.resolve import resolve_query
from chartchat.query.validation import normalize_query

AMBIGUITY_QUESTION = "That can be read in more than one way."
MAX_CHOICES = 4
MIN_MARGIN = 1.0  # the lead over any interpretation with other numbers that is needed to act
_DOUBTFUL_MARGIN = 0.6  # over one that would itself need confirming
_MARGIN_PER_PENALTY = 0.25  # a poor fit needs a larger lead
MAX_PENALTY = 2.8
_PENALTY_PER_TOKEN = 0.1  # a long request has more words to skip
_MAX_FEATURE_PENALTY = 2.5
_ROUTINE_COSTS = (
    "clause", "idle_clause", "rule_", "skip_filler", "value_log_distinct", "value_of_flag", "second_dimension",
    "several_measures", "time_column_default", "measure_after_dimension", "measure_verb", "dimension_many_groups",
    "dimension_is_key", "dimension_different", "group_identifier",
)  # fmt: skip
_REFUNDS = ("echo_", "dimension_modifier", "link_money_main")
SURE_MARGIN = 3.0
SURE_PENALTY = 1.0
_MAX_CHOICE_GAP = 4.0
_MAX_COMPARED_ROWS = 2000
_ERROR_LEAD = 1.5  # a parse that fails with a reason is reported if it leads the best that completes by this much

# Features of a link that is reported to the user, since it does not go by spelling.
_LOOSE_LINKS = frozenset((
    "link_synonym", "link_related", "link_money", "link_contraction", "link_antonym", "value_synonym", "value_partial",
    "value_initials",
))  # fmt: skip
_DOUBTFUL_FEATURES = frozenset((
    "guess", "unconfirmed", "link_contraction_of_verb", "count_doubtful", "count_panel_rows", "value_several_large",
    "edit_changes_nothing", "count_value_as_rows", "implicit_unsupported", "count_unknown_noun",
))  # fmt: skip
_ASSUMED_FEATURES = _LOOSE_LINKS | {
    "measure_unnamed", "link_price_times_quantity", "entity_unknown", "unit_assumed", "time_column_default",
    "source_join", "link_missing_head", "rule_compare_implicit_column", "rule_filter_by_occurrence",
    "entity_idle_column", "time_column_idle", "rule_read_recent_period", "rule_read_current_period",
    "rule_read_day_part", "link_derived", "count_by_default", "link_table_name", "dangling_marker", "no_dimension",
    "link_abbreviation", "echo_name_part", "echo_column", "entity_generic",
}  # fmt: skip


@dataclass(frozen=True)
class Decision:
    """Either `interpretation` is acted on, or `question` is asked with `choices`, each under the text that picks it."""

    interpretation: Interpretation | None = None
    is_sure: bool = False
    question: str = ""
    choices: tuple[tuple[str, Interpretation], ...] = ()
    needs_model: bool = False


def is_doubtful(interpretation: Interpretation) -> bool:
    """Return whether `interpretation` drops a possible condition or rests on a guess, so that it needs confirming."""
    return bool(interpretation.blocking or interpretation.features.keys() & _DOUBTFUL_FEATURES)


def measure_penalty(interpretation: Interpretation) -> float:
    """Return the weight of the evidence against `interpretation`: its loose links, skipped words and defaults."""
    weights = interpretation.clauses.context.weights
    scores = {name: value * weights.get(name, 0.0) for name, value in interpretation.features.items()}
    refund = sum(score for name, score in scores.items() if name.startswith(_REFUNDS))
    return max(
        0,
        -refund
        - sum(
            max(min(score, 0), -_MAX_FEATURE_PENALTY)
            for name, score in scores.items()
            if not name.startswith(_ROUTINE_COSTS)
        ),
    )


def decide_request(candidates: Candidates, dataset: Dataset) -> Decision:
    ranked = candidates.interpretations
    error_score, error = max(candidates.errors, default=(float("-inf"), ""))
    if not ranked or (
        error_score > ranked[0].clauses.parse.score + _ERROR_LEAD and (ranked[0].blocking or ranked[0].reported)
    ):
        context, annotations = candidates.annotated[0]
        unknown = [position for position, name in enumerate(annotations.skip_classes) if name == "unknown"]
        return Decision(
            question=error or (_describe_unknown(context, unknown) if unknown else ""), needs_model=not error
        )
    best = ranked[0]
    features = best.features
    if is_doubtful(best):
        return Decision(
            question=_describe_doubt(best),
            choices=_list_choices(ranked),
            needs_model=bool(best.blocking) or "guess" in features,
        )
    penalty = measure_penalty(best)
    if penalty > MAX_PENALTY + _PENALTY_PER_TOKEN * len(best.clauses.context.tokens):
        return Decision(question="I am not sure that I read that correctly.", choices=_list_choices(ranked))
    required_margin = MIN_MARGIN + _MARGIN_PER_PENALTY * penalty
    rivals = [
        other
        for other in ranked[1:MAX_CHOICES]
        if best.score - other.score < (_DOUBTFUL_MARGIN if is_doubtful(other) else required_margin)
    ]
    if any(not _have_same_numbers(best, rival, dataset) for rival in rivals):
        return Decision(question=AMBIGUITY_QUESTION, choices=_list_choices(ranked))
    margin = best.score - ranked[1].score if len(ranked) > 1 else SURE_MARGIN
    is_verbatim = not (best.reported or features.keys() & _ASSUMED_FEATURES or list_corrections(best.clauses.context))
    return Decision(best, is_sure=is_verbatim and margin >= SURE_MARGIN and penalty < SURE_PENALTY)


def _have_same_numbers(first: Interpretation, second: Interpretation, dataset: Dataset) -> bool:
    """Return whether two interpretations give the same values, as when a name and its code are both columns."""
    is_uncounted = not any(ranking.count for ranking in first.clauses.get_values("RANKING"))
    if (
        is_uncounted
        and first.meaning[:-1] == second.meaning[:-1]
        and first.definition.query.order_by == second.definition.query.order_by
    ):
        return True  # the same ranking, cut or whole
    results = []
    for interpretation in (first, second):
        query = interpretation.definition.query
        try:
            rows = resolve_query(query, dataset).run(_MAX_COMPARED_ROWS).rows
        except ChartChatError:
            return interpretation is second
        values = (value for row in rows for value in row[len(query.dimensions) :])
        if is_aggregated(query.measures[0]) and len(query.dimensions) != len(first.definition.query.dimensions):
            return False
        results.append(sorted(f"{value:.9g}" if isinstance(value, int | float) else str(value) for value in values))
    return results[0] == results[1]


def describe_interpretation(interpretation: Interpretation) -> str:
    """Return the complete reading that stands for `interpretation` among the choices."""
    definition, schema = interpretation.definition, interpretation.clauses.schema
    text = describe_query(normalize_query(definition.query, schema.table), schema.table).reading
    if not is_aggregated(definition.query.measures[0]) and definition.encoding.kind:
        text += f", as a {definition.encoding.kind} plot"
    return text


def _list_choices(ranked: list[Interpretation]) -> tuple[tuple[str, Interpretation], ...]:
    choices: dict[str, Interpretation] = {}
    has_several_sources = len({item.definition.query.source for item in ranked[:MAX_CHOICES]}) > 1
    for interpretation in ranked:
        if len(choices) == MAX_CHOICES or interpretation.score < ranked[0].score - _MAX_CHOICE_GAP:
            break
        try:
            text = describe_interpretation(interpretation)
        except ChartChatError:
            continue
        table = interpretation.clauses.schema.table
        choices.setdefault(f"{text} ({table.title or table.name})" if has_several_sources else text, interpretation)
    return tuple(choices.items())


def _quote_runs(context: ParseContext, positions: list[int], conjunction: str = "or") -> str:
    """Return the runs of consecutive token `positions` as quoted text."""
    runs = [
        [position for _, position in run] for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0])
    ]
    texts = dict.fromkeys(f"“{context.get_source_text(run[0], run[-1] + 1)}”" for run in runs)
    return f" {conjunction} ".join(texts)


def _describe_unknown(context: ParseContext, positions: list[int]) -> str:
    table = context.schema.table
    return f"I found no column or value for {_quote_runs(context, positions)} in {table.title or table.name}."


def list_leaves(interpretation: Interpretation) -> list[Phrase]:
    return [
        phrase
        for clause in interpretation.clauses.parse.clauses
        for phrase in clause.walk_phrases()
        if not phrase.children
    ]


def _describe_doubt(best: Interpretation) -> str:
    context, skip_classes = best.clauses.context, best.clauses.annotations.skip_classes
    guesses = [leaf for leaf in list_leaves(best) if leaf.features.get("guess") or leaf.features.get("entity_doubtful")]
    unknown = [
        position
        for position in best.blocking
        if skip_classes[position] == "unknown" or position in best.clauses.missing
    ]
    unknown = sorted(
        {*unknown, *best.clauses.missing, *(position for leaf in guesses for position in range(leaf.start, leaf.end))}
    )
    if unknown:
        near = [
            p
            for p in best.clauses.annotations.phrases
            if p.category == "VALUE" and p.start in unknown and p.features.get("guess_similarity", 0) >= 0.3
        ]
        closest = max(near, key=lambda phrase: phrase.score, default=None)
        return _describe_unknown(context, unknown) + (
            f" The nearest value is {closest.value.values[0]}." if closest else ""
        )
    if misplaced := [position for position in best.blocking if not is_function_word(context.get_word(position))]:
        is_dated = any(
            p.category in ("UNIT", "PERIODIC", "YEAR", "MONTH") and p.start in misplaced
            for p in best.clauses.annotations.phrases
        )
        if is_dated and not context.schema.time_columns:
            return f"The table has no date or year column for {_quote_runs(context, misplaced)}."
        return (
            f"I could not fit {_quote_runs(context, misplaced)} into the rest of the request, "
            f"and it could change the numbers."
        )
    if best.clauses.features["edit_changes_nothing"]:
        return "I found nothing in that which changes the chart."
    return "I am not sure which column that is about."


def list_corrections(context: ParseContext) -> list[str]:
    """Return a phrase for each word whose spelling was corrected."""
    pairs = zip(tokenize_request(context.request), context.tokens, strict=True)
    return [f"“{typed.source}” as “{token.text}”" for typed, token in pairs if typed.text != token.text]


def describe_assumptions(interpretation: Interpretation) -> list[str]:
    """Return a sentence for each word that was corrected, loosely linked or skipped."""
    clauses = interpretation.clauses
    context, table = clauses.context, clauses.schema.table
    readings = list_corrections(context)
    for leaf in list_leaves(interpretation):
        if any(leaf.features.get(name) for name in _LOOSE_LINKS):
            meaning = leaf.value.column.name if leaf.category == "COLUMN" else describe_predicate(leaf.value, table)
            readings.append(f"“{context.get_source_text(leaf.start, leaf.end)}” as {meaning}")
    sentences = [f"I read {join_phrases(list(dict.fromkeys(readings)))}."] if readings else []
    if interpretation.reported:
        sentences.append(f"I did not use {_quote_runs(context, interpretation.reported)}.")
    return sentences + clauses.notes
