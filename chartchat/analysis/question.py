"""Read a question of choice: its options, the metric that ranks them, and which end of the ranking answers it."""

import re
from collections.abc import Sequence
from copy import replace
from typing import Literal

from chartchat.data.dataset import Dataset
from chartchat.data.names import split_words
from chartchat.data.semantics.inference import infer_polarity, rank_measure
from chartchat.data.semantics.vocabulary import MAIN_MEASURE_WORDS, make_word_set, split_singular_words
from chartchat.data.table import Column, Table
from chartchat.errors import ClarificationRequired
from chartchat.parser.interpret import Interpretation, rank_interpretations
from chartchat.parser.links import find_links
from chartchat.query import nodes
from chartchat.query.defaults import get_default_measure
from chartchat.query.labels import describe_column, describe_expression
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, InSet, Query
from chartchat.query.resolve import get_source_table
from chartchat.query.value_types import infer_type

RankingEnd = Literal["highest", "lowest"]

MAX_LISTED_COLUMNS = 8
HIGHEST_WORDS = make_word_set("highest largest biggest most dearest priciest")
LOWEST_WORDS = make_word_set("lowest smallest least fewest cheapest")
SLOWEST_WORDS = make_word_set("slowest longest")
FASTEST_WORDS = make_word_set("fastest quickest shortest")
WORST_WORDS = make_word_set("""lose cut cuts drop close shut stop discontinue reduce remove cancel exit retire axe kill
    less worst weakest worse underperforming underperforms struggling fix improve help attention support avoid sell""")
BEST_WORDS = make_word_set("""invest expand grow promote reward keep back scale double best better strongest more extra
    gain increase prioritise prioritize choose pick buy focus push win bonus get""")
_NEGATIONS = make_word_set("not never shouldn")
_BUDGET_WORDS = make_word_set("budget spend spending funding investment")
_PRICE_ADJECTIVES = make_word_set("cheapest dearest priciest expensive")
_COUNT_WORDS = make_word_set("number count many most fewest")
# Words that frame a choice and say nothing about its metric. The parser does not see them.
_FRAMING_WORDS = make_word_set("""we i you us me my our should shall would could can needs need deserves deserve up down
    out off next first now overall based given judged according terms go put give gets take takes run open hire money
    effort resources staff perform performs performing performer performance doing recommend decide please t option
    choice""")
_UNNAMED_MEASURE_FEATURES = frozenset({"count_by_default", "measure_unnamed"})


def build_ranking_query(dataset: Dataset, question: str, planned: Query | None) -> Query:
    """Return one measure for each option. `planned` is a model's reading of `question`; without one it is parsed.

    Raise ClarificationRequired if the options or the metric are not in the data.
    """
    interpretation = None if planned else _parse_question(question, dataset)
    query = planned or (interpretation.definition.query if interpretation else Query(dataset.get_table().name))
    table = get_source_table(query.source, dataset)
    if not table.row_count and isinstance(query.source, str):
        raise ClarificationRequired("There are no rows to decide from. Add a file that holds the options.")
    option = _select_option(query, table, question, dataset)
    where = tuple(test for test in query.where if not _is_single_value_of(test, option))
    if interpretation:
        _reject_unmatched_words(interpretation, table)
    if not query.measures or (interpretation and not _has_named_measure(interpretation, option, table)):
        measure, where = _select_default_measure(table, question, where)
    else:
        measure = _convert_budget_to_return(query.measures[0], table, question)
    measure = measure if nodes.is_aggregated(measure) else Aggregate("mean", measure)
    has_blanks = any(table.column(column_id).missing for column_id in nodes.get_column_ids(option))
    return Query(
        query.source,
        (option,),
        (measure,),
        (*where, *([nodes.Not(nodes.IsNull(option))] if has_blanks else [])),
        query.having,
    )


def infer_ranking_end(question: str, measure: Expression, table: Table) -> RankingEnd | None:
    """Return the end of the ranking by `measure` that answers `question`, or None if the question does not say."""
    name = describe_expression(measure, table)
    if not _NEGATIONS.isdisjoint(split_words(question)):
        return None
    words = set(split_words(question)) - set(split_words(name))
    if _is_duration(measure, table) and bool(words & SLOWEST_WORDS) != bool(words & FASTEST_WORDS):
        return "highest" if words & SLOWEST_WORDS else "lowest"
    seeks_worst, seeks_best = bool(words & WORST_WORDS), bool(words & BEST_WORDS)
    is_literal = bool(words & HIGHEST_WORDS) != bool(words & LOWEST_WORDS)
    if is_literal and not seeks_worst and not (seeks_best and "most" in words):
        return "highest" if words & HIGHEST_WORDS else "lowest"
    if not (seeks_worst or seeks_best):
        return None
    columns = [table.column(column_id) for column_id in nodes.get_column_ids(measure)]
    is_elapsed_time = any(isinstance(node, nodes.DateDifference) for node in nodes.walk_nodes(measure))
    polarity = (columns[0].semantics.polarity if len(columns) == 1 else None) or infer_polarity(name)
    return "lowest" if seeks_worst != (is_elapsed_time or polarity == "lower_is_better") else "highest"


def _parse_question(question: str, dataset: Dataset) -> Interpretation | None:
    """Parse `question` without the words that only frame the choice, unless a column or a value has them."""
    links = find_links(question, dataset)
    names = [*(column.name for _, column in links.columns), *(value for *_, value in links.values)]
    linked_words = {word for name in names for word in split_words(name)}
    ranking_words = (HIGHEST_WORDS | LOWEST_WORDS | WORST_WORDS | BEST_WORDS) - _PRICE_ADJECTIVES
    dropped = (_FRAMING_WORDS | _NEGATIONS | _BUDGET_WORDS | ranking_words) - linked_words
    text = re.sub(r"[^\W\d_]+", lambda match: "" if match[0].lower() in dropped else match[0], question)
    return next(iter(rank_interpretations(text, dataset).interpretations), None)


def _select_option(query: Query, table: Table, question: str, dataset: Dataset) -> Expression:
    """Return the dimension to choose among: a grouping of `query`, a column with listed values, or a named one."""
    named_ids = {column.id for _, column in find_links(question, dataset).columns}
    dimensions = sorted(
        query.dimensions,
        key=lambda d: (bool(infer_type(d, table).time_unit), named_ids.isdisjoint(nodes.get_column_ids(d))),
    )
    listed = [test.operand for test in query.where if isinstance(test, InSet) and len(test.values) > 1]
    named = [
        ColumnRef(c.id) for c in table.columns if c.id in named_ids and c.kind != "time" and not c.semantics.additivity
    ]
    if options := [*dimensions, *listed, *named]:
        return options[0]
    names = [c.name for c in table.columns if c.kind in ("category", "ordered category") and c.distinct > 1]
    examples = f", such as {', '.join(names[:MAX_LISTED_COLUMNS])}" if names else ""
    raise ClarificationRequired(f"What are the options to choose among? Name a column{examples}.")


def _has_named_measure(interpretation: Interpretation, option: Expression, table: Table) -> bool:
    """Return False if the parser chose the measure by default, or took the options themselves for what to count."""
    measure = interpretation.definition.query.measures[0]
    is_row_option = nodes.get_column_ids(option) == table.semantics.key
    counts_options = measure == Aggregate("distinct", option) or (measure == Aggregate("count") and is_row_option)
    return not counts_options and _UNNAMED_MEASURE_FEATURES.isdisjoint(interpretation.features)


def _is_single_value_of(test: nodes.Predicate, option: Expression) -> bool:
    return isinstance(test, InSet) and test.operand == option and len(test.values) == 1


def _list_measures(table: Table) -> list[Column]:
    return [column for column in table.columns if column.semantics.additivity and not column.semantics.geography]


def _ask_for_metric(table: Table, opening: str) -> ClarificationRequired:
    names = ", ".join(describe_column(column) for column in _list_measures(table)[:MAX_LISTED_COLUMNS])
    return ClarificationRequired(f"{opening}Which should they be judged by: {names or 'the number of rows'}?")


def _reject_unmatched_words(interpretation: Interpretation, table: Table) -> None:
    """Ask back rather than choose by another metric than the one that was asked for."""
    context, skip_classes = interpretation.clauses.context, interpretation.clauses.annotations.skip_classes
    guessed = [
        position
        for clause in interpretation.clauses.parse.clauses
        for phrase in clause.walk_phrases()
        if phrase.features.get("guess") or (not phrase.children and phrase.features.get("entity_generic"))
        for position in range(phrase.start, phrase.end)
    ]
    unknown = [position for position in interpretation.reported if skip_classes[position] == "unknown"]
    words = [context.get_word(position) for position in sorted({*guessed, *unknown, *interpretation.blocking})]
    if words := [word for word in words if word not in SLOWEST_WORDS | FASTEST_WORDS]:
        raise _ask_for_metric(table, f'I can\'t match "{" ".join(words)}" to this data. ')


def _select_default_measure(
    table: Table, question: str, where: Sequence[nodes.Predicate]
) -> tuple[Expression, tuple[nodes.Predicate, ...]]:
    """Return the metric for a question that names no measure, and the filters that are not part of it."""
    words, measures = set(split_words(question)), _list_measures(table)
    for test in where:  # "the worst churn" is a rate, and not a total over those who churned
        if isinstance(test, InSet) and isinstance(test.operand, ColumnRef):
            column = table.column(test.operand.id)
            is_flag = test.values == column.semantics.positive_values
            if is_flag or (infer_polarity(str(test.values[0])) and words.isdisjoint(_COUNT_WORDS)):
                return nodes.Rate(test), tuple(other for other in where if other != test)
    if adjectives := words & (SLOWEST_WORDS | FASTEST_WORDS | _PRICE_ADJECTIVES):
        quantity = "unit_price" if adjectives & _PRICE_ADJECTIVES else "duration"
        if match := next((column for column in measures if column.semantics.quantity == quantity), None):
            return Aggregate("mean", ColumnRef(match.id)), tuple(where)
        raise _ask_for_metric(table, f'I can\'t match "{min(adjectives)}" to this data. ')
    outcome = _find_outcome(table)
    if outcome and not set(MAIN_MEASURE_WORDS).isdisjoint(split_singular_words(outcome.name)):
        return get_default_measure(outcome), tuple(where)
    if len(measures) > 1:
        raise _ask_for_metric(table, "")
    return get_default_measure(measures[0]) if measures else Aggregate("count"), tuple(where)


def _find_outcome(table: Table) -> Column | None:
    """Return the measure that options are judged by if none is named: profit, else revenue or the like."""
    outcomes = [
        column
        for column in _list_measures(table)
        if column.semantics.polarity != "lower_is_better" and _BUDGET_WORDS.isdisjoint(split_words(column.name))
    ]
    return min(outcomes, key=lambda c: ("profit" not in split_singular_words(c.name), rank_measure(c)), default=None)


def _convert_budget_to_return(measure: Expression, table: Table, question: str) -> Expression:
    """A budget is what is being shared out, so the options are judged by their return on it."""
    names = [table.column(column_id).name for column_id in nodes.get_column_ids(measure)]
    is_budget = len(names) == 1 and not _BUDGET_WORDS.isdisjoint(split_words(names[0]))
    is_allocation = not (WORST_WORDS | BEST_WORDS).isdisjoint(split_words(question))
    if not (is_budget and is_allocation and isinstance(measure, Aggregate) and (outcome := _find_outcome(table))):
        return measure
    total = get_default_measure(outcome)
    is_total = outcome.semantics.additivity == "additive"
    return nodes.Arithmetic(total, "/", replace(measure, function="sum")) if is_total else total


def _is_duration(measure: Expression, table: Table) -> bool:
    columns = (table.column(column_id) for column_id in nodes.get_column_ids(measure))
    return any(column.kind == "time" or column.semantics.quantity == "duration" for column in columns)
