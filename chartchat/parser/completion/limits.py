"""Apply rankings, group conditions and sort orders to a query."""

from copy import replace
from math import ceil

from chartchat.parser.aggregation import aggregate_by_default, is_total
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.completion.dimensions import is_temporal
from chartchat.parser.lexicon import is_in_class
from chartchat.parser.phrases import MEASURE, Ranking
from chartchat.query.edits import SetLimit, apply_query_edit
from chartchat.query.nodes import (
    Aggregate,
    Expression,
    InSet,
    Limit,
    Order,
    PartitionAggregate,
    Query,
    Rate,
    TimeBucket,
    Window,
    get_column_ids,
    is_aggregated,
    strip_windows,
    substitute_node,
)

_DEFAULT_LIMIT = 10
_MAX_UNLIMITED_GROUPS = 60


def merge_rankings(clauses: Clauses) -> Ranking | None:
    """Return the RANKING clauses as one. In "top 5 with the lowest", one has the count and another the direction."""
    rankings: list[Ranking] = clauses.get_values("RANKING")
    if not rankings:
        return None
    counted = next((ranking for ranking in rankings if ranking.count), rankings[0])
    directions = [ranking.direction for ranking in rankings if ranking.direction]
    direction = next((item for item in reversed(directions) if item != "top"), directions[0] if directions else None)
    measure = next((ranking.measure for ranking in rankings if ranking.measure is not None), None)
    return replace(counted, direction=direction, measure=measure)


def _is_descending(clauses: Clauses, direction: str | None, measure: Expression) -> bool:
    if direction not in ("best", "worst"):
        return direction != "min"
    columns = clauses.schema.get_columns(measure)
    is_adverse = any(
        info.column.semantics.polarity == "lower_is_better" or info.has_word_in("undesirable") or "rank" in info.roots
        for info in columns[:1]
    )
    if isinstance(measure, Rate) and columns and columns[0].flag_predicates:
        is_adverse ^= measure.condition == columns[0].flag_predicates[1]
    elif isinstance(measure, Rate) and isinstance(measure.condition, InSet):
        is_adverse = is_in_class(str(measure.condition.values[0]).lower(), "undesirable")
    is_known = (
        is_adverse
        or not columns
        or isinstance(measure, Rate)
        or any(
            i.column.semantics.polarity or i.column.semantics.quantity in ("money", "score", "count") for i in columns
        )
    )
    return (direction == "best") != (is_adverse or (not is_known and clauses.takes_variant("lower_is_better")))


def apply_ranking(clauses: Clauses, query: Query) -> Query:
    ranking, features = merge_rankings(clauses), clauses.features
    other_label = next(iter(clauses.get_values("OTHER")), None)
    if ranking is None:
        if other_label and not query.limits:
            raise IncompleteParseError
        return (
            replace(query, limits=tuple(replace(limit, other_label=other_label) for limit in query.limits))
            if other_label
            else query
        )
    features["adjective_without_measure"] = any(
        p.has_feature("link_adjective_alone") for p in clauses.select("RANKING")
    ) and not clauses.select("MEASURE")
    if ranking.direction is None and clauses.is_edit and query.limits:  # "make it 12"
        old = query.limits[-1]
        resized = replace(old, top=old.top and ranking.count, bottom=old.bottom and ranking.count)
        return replace(query, limits=(*query.limits[:-1], resized))
    if ranking.direction is None:
        if not clauses.select("SORT"):
            clauses.unused += clauses.select("RANKING")
            return query
        ranking = replace(ranking, direction="min" if clauses.get_values("SORT")[0].descending is False else "max")
    if not query.dimensions and not ranking.count:
        features["ranking_without_dimension"] = 1
        if not (isinstance(query.measures[0], Aggregate) and query.measures[0].function in ("min", "max")):
            clauses.unused += clauses.select("RANKING")
        return query
    if not query.dimensions and is_aggregated(query.measures[0]):
        raise IncompleteParseError
    by = None
    if ranking.measure is not None and not any(
        set(get_column_ids(ranking.measure)) <= set(get_column_ids(m))
        and (get_column_ids(ranking.measure) or is_total(m))
        for m in query.measures
    ):
        by = aggregate_by_default(clauses.schema, ranking.measure)
        features["ranking_by_other_measure"] = 1
    is_descending = _is_descending(clauses, ranking.direction, by or query.measures[0])
    is_descending ^= any(calculation.name == "decline" for calculation in clauses.get_values("OPERATION"))
    ranked, partition = _find_ranked_dimension(clauses, query)
    count = ranking.count
    if ranking.is_percent and count:
        info = clauses.schema.get_column(ranked)
        if info is None:
            raise IncompleteParseError
        count = ceil(info.column.distinct * count / 100)
    is_single = _is_single_answer(clauses, ranked)
    if count is None and ((is_single and (clauses.is_question or partition)) or "only" in clauses.cues):
        count = query.limits[0].top or query.limits[0].bottom if query.limits and not is_single else 1
    elif count is None and partition:
        count = 3
    elif count is None and query.limits:
        count = query.limits[0].top or query.limits[0].bottom
    elif (
        count is None
        and (info := clauses.schema.get_column(ranked))
        and info.column.distinct > _MAX_UNLIMITED_GROUPS
        and not info.is_time
    ):
        count = _DEFAULT_LIMIT
    clauses.is_answer = count == 1 and clauses.is_question and not clauses.wants_chart
    order = (
        (Order(by, is_descending),)
        if not partition and (not ranked or not is_temporal(clauses.schema, ranked) or len(query.dimensions) == 1)
        else ()
    )
    if count is None:
        return replace(query, order_by=order)
    limit = Limit(
        ranked,
        count if is_descending else None,
        None if is_descending else count,
        ranking.skip,
        by,
        partition,
        other_label,
    )
    ends = {item.direction: item.count for item in clauses.get_values("RANKING") if item.direction in ("top", "min")}
    if len(ends) == 2 and "and" in clauses.skipped_words:
        limit = replace(limit, top=ends["top"] or count, bottom=ends["min"] or count)
    return replace(apply_query_edit(query, SetLimit(limit)), order_by=() if other_label else order)


def _find_ranked_dimension(clauses: Clauses, query: Query) -> tuple[Expression | None, tuple[Expression, ...]]:
    """Return the dimension whose values are ranked, and those within which they are."""
    markers = {dimension.expression: dimension.marker for dimension in clauses.get_values("DIMENSION")}
    markers |= {
        d: markers[d.operand]
        for d in query.dimensions
        if isinstance(d, TimeBucket) and d.operand in markers and d not in markers
    }
    priority = {"which": 0, None: 1, "and": 2, "by": 3, "split": 4, "versus": 4, "each": 5}

    def get_priority(dimension: Expression) -> tuple[int, bool]:
        is_implied = dimension not in markers and (clauses.is_edit or is_temporal(clauses.schema, dimension))
        is_periodic = (
            markers.get(dimension) is None and is_temporal(clauses.schema, dimension) and len(query.dimensions) > 1
        )
        is_listed = (
            any(isinstance(test, InSet) and test.operand == dimension for test in query.where)
            and len(query.dimensions) > 1
        )
        return 3 if is_implied or is_periodic or is_listed else priority[markers.get(dimension)], is_temporal(
            clauses.schema, dimension
        )

    ranked = min(query.dimensions, key=get_priority, default=None)
    others = [dimension for dimension in query.dimensions if dimension != ranked]
    is_within = not any(ranking.count for ranking in clauses.get_values("RANKING")) or bool(
        clauses.words & {"each", "within", "per", "every"}
    )
    partition = tuple(
        d
        for d in others
        if markers.get(d) == "each"
        or (is_within and not clauses.is_edit)
        or (
            markers.get(d) == "by"
            and not is_temporal(clauses.schema, d)
            and not clauses.takes_variant("overall_ranking")
        )
    )
    if ranked is not None and not clauses.is_edit:
        clauses.features["ranking_of_grouping"] = markers.get(ranked) in ("by", "each") and not any(
            r.count for r in clauses.get_values("RANKING")
        )
        clauses.features["ranking_of_subject"] = markers.get(ranked) in (None, "which")
    return ranked, partition


def _is_single_answer(clauses: Clauses, ranked: Expression | None) -> bool:
    phrases = [
        phrase
        for phrase in clauses.select("DIMENSION")
        if phrase.value.expression in (ranked, getattr(ranked, "operand", None))
    ]
    if phrases:
        return not any(map(clauses.is_plural, phrases))
    return bool(clauses.features["ranking_singular"] or clauses.cues & {"who", "when"} or "which" in clauses.words) or (
        clauses.is_edit and "ones" not in clauses.words
    )


def bind_group_conditions(clauses: Clauses, query: Query) -> Query:
    """Return `query` with the MEASURE placeholder of its `having` replaced by its first measure."""
    if not query.having:
        return query
    measure = query.measures[0]
    if not is_aggregated(measure) or not query.dimensions:
        raise IncompleteParseError
    overall = (
        Window("mean", measure) if is_total(measure) else PartitionAggregate(strip_windows(measure), filtered=True)
    )
    having = (substitute_node(condition, PartitionAggregate(MEASURE), overall) for condition in query.having)
    return replace(query, having=tuple(substitute_node(condition, MEASURE, measure) for condition in having))


def apply_sort(clauses: Clauses, query: Query) -> Query:
    sorts = clauses.get_values("SORT")
    if not sorts:
        if "reverse" not in clauses.cues or not clauses.is_edit:
            return query
        old = query.order_by[0] if query.order_by else Order(None, True)
        return replace(query, order_by=(replace(old, descending=not old.descending),))
    key = next((sort.key for sort in sorts if sort.key is not None), None)
    is_descending = next((sort.descending for sort in sorts if sort.descending is not None), None)
    if not query.dimensions:
        clauses.unused += clauses.select("SORT") if key is not None else []
        return query
    if (
        key is None
        and is_temporal(clauses.schema, query.dimensions[0])
        and is_descending is False
        and not clauses.is_edit
    ):
        return query
    if key == "label":
        key = query.dimensions[0]
    elif key is not None and key not in query.dimensions:
        column_ids = get_column_ids(key)
        is_count = isinstance(key, Aggregate) and key.function in ("count", "distinct")
        shown = [
            m
            for m in query.measures
            if m == key or (get_column_ids(m) == column_ids and not is_aggregated(key)) or (is_count and is_total(m))
        ]
        grouped = [d for d in query.dimensions if get_column_ids(d) == column_ids and not is_aggregated(key)]
        if shown or grouped:
            key = (shown or grouped)[0]
        elif not is_aggregated(key) and not all(info.is_numeric for info in clauses.schema.get_columns(key)):
            raise IncompleteParseError
        else:
            key = aggregate_by_default(clauses.schema, key)
            clauses.features["sort_by_other_measure"] = 1
            if clauses.is_edit and ("instead" in clauses.words or (query.limits and "rank" in clauses.words)):
                return replace(query, measures=(key,), order_by=(Order(None, is_descending is not False),))
    is_label = key in query.dimensions
    return replace(
        query,
        order_by=(
            Order(None if key == query.measures[0] else key, not is_label if is_descending is None else is_descending),
        ),
    )
