"""Complete a parse as a new query."""

from copy import replace
from typing import Any

from chartchat.chart.definition import ChartDefinition, Encoding
from chartchat.parser.aggregation import aggregate_by_default, apply_statistic, is_additive
from chartchat.parser.completion.calculations import find_compared_periods
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.completion.dimensions import (
    apply_bin_width,
    collect_dimensions,
    get_first_period,
    is_temporal,
    is_time_axis,
    make_time_dimension,
    overlay_years,
)
from chartchat.parser.completion.limits import merge_rankings
from chartchat.parser.completion.measures import (
    apply_conditional_share,
    collect_measures,
    convert_units,
    merge_conditions,
    take_entity_count,
)
from chartchat.parser.lexicon import is_function_word, is_in_class
from chartchat.parser.phrases import MEASURE, Dimension, Ranking
from chartchat.query.defaults import is_default_measure_uncertain
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    Between,
    Bins,
    Comparison,
    Constant,
    Expression,
    InPeriod,
    InSet,
    Or,
    PartitionAggregate,
    Predicate,
    Query,
    RelativePeriod,
    TimeBucket,
    get_column_ids,
    is_aggregated,
    map_children,
    walk_nodes,
)
from chartchat.query.periods import parse_period

_SPREAD_KINDS = ("box", "strip", "density", "violin")
_MAX_DIMENSIONS = 3
_SPECIFIC_EXTREMES = frozenset(("longest", "shortest", "strongest", "weakest", "fastest", "slowest"))
_COMPARATIVE_WORDS = frozenset(
    ("more", "less", "higher", "lower", "likely", "better", "worse", "bigger", "longer", "differ")
)


def complete_new_query(clauses: Clauses) -> ChartDefinition:
    """Return the definition before its limits, calculations, order and style are applied."""
    schema, features = clauses.schema, clauses.features
    dimensions = collect_dimensions(clauses)
    expressions = [dimension.expression for dimension in dimensions]
    measures = collect_measures(clauses, expressions)
    measures = apply_conditional_share(clauses, measures, expressions)
    ranking = merge_rankings(clauses)
    has_subject = any(
        phrase.start < other.start
        for phrase in clauses.select("ENTITY")[:1]
        for other in clauses.select("DIMENSION")[-1:] or [phrase]
    )
    is_measure_named = bool(
        measures
        or (
            clauses.select("ENTITY")
            and (
                has_subject
                or ranking
                or not clauses.select("DIMENSION")
                or clauses.select("DIMENSION")[0].has_feature("group_periodic")
            )
        )
        or (ranking and ranking.measure)
    )
    is_grouping_named = bool(dimensions or clauses.select("ENTITY") or clauses.cues & {"trend", "who"})
    _add_implied_dimensions(clauses, dimensions, measures, ranking)
    features["new_complete"] = bool(
        clauses.context.current
        and dimensions
        and is_grouping_named
        and (is_measure_named or ranking or len(clauses.select("DIMENSION")) > 1)
    )
    filtered_ids = {
        column_id for condition in clauses.get_values("CONDITION") for column_id in get_column_ids(condition)
    }
    if (
        "when" in clauses.cues
        and clauses.is_question
        and not ranking
        and all(set(get_column_ids(m)) <= filtered_ids for m in measures)
    ):
        measures = measures if any(dimension.marker != "which" for dimension in dimensions) else []
    if not measures:
        measures = _infer_measures(clauses, dimensions, ranking)
    measures = convert_units(clauses, measures)
    conditions = merge_conditions(clauses.get_values("CONDITION") + [d.selection for d in dimensions if d.selection])
    current = clauses.context.current
    if (
        current
        and clauses.is_question
        and clauses.skipped_words
        & {"those", "them", "these", "they", "their", "that"} - _get_relative_pronouns(clauses)
    ):
        named_ids = {column_id for condition in conditions for column_id in get_column_ids(condition)}
        conditions += [test for test in current.query.where if named_ids.isdisjoint(get_column_ids(test))]
    encoding = Encoding()
    clauses.named_measure = aggregate_by_default(schema, measures[0])
    if ungrouped := _complete_ungrouped(clauses, dimensions, measures, ranking):
        measures, encoding = ungrouped
        features["new_complete"] = bool(
            clauses.context.current and (encoding.kind == "scatter" or clauses.kind or "distribution" in clauses.cues)
        )
    else:
        measures = [_aggregate_measure(clauses, measure, dimensions, ranking) for measure in measures]
    if len(dimensions) > _MAX_DIMENSIONS or not (
        measures and (is_measure_named or dimensions or conditions or clauses.select("STATISTIC", "OPERATION"))
    ):
        raise IncompleteParseError
    dimensions.sort(key=lambda dimension: _get_dimension_rank(clauses, dimension))
    expressions = list(overlay_years(tuple(dimension.expression for dimension in dimensions)))
    channels: dict[str, Any] = {
        d.channel: e
        for d, e in zip(dimensions, expressions, strict=True)
        if d.channel and (len(dimensions) > 1 or ungrouped)
    }
    query = Query(schema.source, tuple(expressions), tuple(dict.fromkeys(measures)))
    query = _add_conditions(clauses, query, conditions, bool(ungrouped))
    return ChartDefinition(query, replace(encoding, **channels))


def _get_relative_pronouns(clauses: Clauses) -> set[str]:
    """Return the pronouns that refer to something in the request itself, and not to the rows on the chart."""
    is_final = any(
        clauses.context.get_word(i + 1) in ("", "?", ".")
        for i in clauses.parse.skipped
        if clauses.context.get_word(i) == "that"
    )
    return (set() if is_final else {"that"}) | ({"they", "their"} if clauses.select("DIMENSION") else set())


def _get_dimension_rank(clauses: Clauses, dimension: Dimension) -> tuple[bool, ...]:
    """Return a sort key that puts the axis first: series and facets follow it, as does a dimension that is split."""
    is_series = dimension.channel in ("color", "facet") or dimension.marker in ("split", "versus")
    is_part = dimension.marker is None and not clauses.select("RANKING", "MEASURE")
    return dimension.channel != "x", is_series, is_part and clauses.kind != "histogram"


def _add_implied_dimensions(
    clauses: Clauses, dimensions: list[Dimension], measures: list[Expression], ranking: Ranking | None
) -> None:
    """Append the dimensions that the request implies: time, what is ranked, and the values that are compared."""
    schema, cues = clauses.schema, clauses.cues
    has_time = any(is_temporal(schema, dimension.expression) for dimension in dimensions)
    is_scatter = clauses.kind in ("scatter", "bubble") or (
        len(measures) > 1 and "vs" in clauses.words and "time" not in clauses.words
    )
    has_numeric_axis = any((info := schema.get_column(d.expression)) and info.is_numeric for d in dimensions)
    is_line = clauses.kind in ("line", "area") and not has_numeric_axis and (schema.time_column or not dimensions)
    is_series = not (
        dimensions
        or ranking
        or clauses.is_question
        or clauses.select("OPERATION", "COUNT")
        or any(map(is_aggregated, measures))
    )
    is_series = (
        is_series
        and len(measures) == 1
        and "distribution" not in cues
        and not clauses.kind
        and any(_spans_periods(clauses, c) for c in clauses.get_values("CONDITION"))
    )
    needs_time = "trend" in cues or is_line or is_series or ("when" in cues and ranking and not dimensions)
    if needs_time and not (has_time or is_scatter or (has_numeric_axis and "time" not in clauses.words)):
        dimensions.insert(0, Dimension(make_time_dimension(clauses), "which" if "when" in cues and ranking else "by"))
        has_time = True
    if ranking and not any(dimension.marker in (None, "which", "and") for dimension in dimensions):
        _add_ranked_dimension(clauses, dimensions, measures, ranking)
    for phrase in clauses.select("CONDITION"):
        condition, words = phrase.value, clauses.get_words_between(phrase.start, phrase.end)
        is_comparison = "compare" in cues or bool(clauses.words & {"each", "between", "vs"} & clauses.skipped_words)
        expression: Expression | None = None
        if isinstance(condition, InSet) and (
            (len(condition.values) > 1 and words & {"and", ","}) or ("or" in words and "which" in clauses.words)
        ):
            is_total = (
                clauses.is_question
                and not is_comparison
                and "which" not in clauses.words
                and bool(clauses.select("COUNT") or "combined" in clauses.words or "total" in clauses.words)
            )
            if "or" not in words or "which" in clauses.words:
                is_wanted = is_comparison or (
                    not is_total and all(is_temporal(schema, d.expression) for d in dimensions)
                )
                expression = (
                    condition.operand
                    if is_wanted and (schema.get_column(condition.operand) or not dimensions)
                    else None
                )
        elif isinstance(condition, Or) and not has_time and (is_comparison or (not dimensions and "or" not in words)):
            first = condition.operands[0]
            if isinstance(first, InPeriod) and (text := getattr(first.period, "first", None)):
                expression = TimeBucket(first.operand, parse_period(text)[1])
        if expression is not None and expression not in (dimension.expression for dimension in dimensions):
            dimensions.append(
                Dimension(
                    expression, "which" if ranking and "which" in clauses.words else "each" if ranking else "versus"
                )
            )
    for phrase in clauses.select("CONDITION") if clauses.kind in ("slope", "dumbbell") and len(dimensions) == 1 else ():
        if isinstance(phrase.value, InPeriod | Or) and (compared := find_compared_periods([phrase.value])):
            phrase.value = Or(compared[1:])
            dimensions.append(
                Dimension(
                    make_time_dimension(clauses, parse_period(get_first_period(compared[1]) or "2000")[1]), "versus"
                )
            )
    _add_compared_dimension(clauses, dimensions, measures)


def _spans_periods(clauses: Clauses, condition: Predicate) -> bool:
    """Return whether `condition` is a range of periods, or one period that holds several rows of a panel."""
    match condition:
        case InPeriod(operand, AbsolutePeriod(first, last)):
            info = clauses.schema.get_column(operand)
            is_coarse = bool(info and info.column.grain == "day" and clauses.schema.is_panel and len(first or "") == 7)
            return first != last or is_coarse
        case InPeriod(_, RelativePeriod(count=count)):
            return count > 1
    return False


def _add_ranked_dimension(
    clauses: Clauses, dimensions: list[Dimension], measures: list[Expression], ranking: Ranking
) -> None:
    """Append what is ranked, where the request names it as an entity or leaves it to the table's rows."""
    entities = [
        phrase for phrase in clauses.select("ENTITY") if not (phrase.value.column and phrase.value.column.is_time)
    ]
    has_measure = bool(measures or ranking.measure) and measures != [Aggregate("count")]
    is_wanted = (
        has_measure
        and (bool(entities) or "who" in clauses.cues)
        and (ranking.count or clauses.is_question or not dimensions)
    )
    counted = [
        phrase for phrase in entities if any(r.value.count and r.end == phrase.start for r in clauses.select("RANKING"))
    ]
    entities = counted or entities
    if dimensions and not counted and not (is_wanted and all(dimension.marker == "each" for dimension in dimensions)):
        clauses.features["unconfirmed"] += bool(ranking.count) and all(
            dimension.marker == "each" and "per" not in clauses.words for dimension in dimensions
        )
        return
    label = clauses.schema.label_column
    if "who" in clauses.cues and not entities:
        label = next(
            (info for info in clauses.schema.columns.values() if info.has_word_in("person") and not info.is_numeric),
            label,
        )
    if entities and isinstance(entities[0].value.key, TimeBucket):
        clauses.phrases.remove(entities[0])
        clauses.features["ranking_singular"] = not clauses.is_plural(entities[0])
        if clauses.names_rows and label is None:
            return
        dimensions.insert(0, Dimension(entities[0].value.key))
        return
    if entities:
        label = entities[0].value.column or label
        clauses.phrases.remove(entities[0])
        clauses.features["ranking_singular"] = not clauses.is_plural(entities[0])
        if clauses.names_rows and label is None:
            return
    elif not (ranking.count or "who" in clauses.cues):
        return
    clauses.features["unconfirmed"] += (
        label is None and (bool(entities) or "who" in clauses.cues) and (ranking.count or 1) > 1
    )
    is_row_noun = (
        not entities
        or entities[0].value.column
        or entities[0].has_feature("entity_topic")
        or is_in_class(clauses.context.get_word(entities[0].start), "row_noun")
    )
    is_person = (
        bool(entities)
        or "who" not in clauses.cues
        or bool(
            label
            and (
                clauses.schema.describes_people
                or label.is_unique
                or (label.has_word_in("person") and label.words[-1].text != "name")
            )
        )
    )
    clauses.features["unconfirmed"] += not (is_row_noun and is_person) or bool(label and label.is_date and not entities)
    if label:
        dimensions.insert(0, Dimension(TimeBucket(label.reference, "day") if label.is_date else label.reference))


def _add_compared_dimension(clauses: Clauses, dimensions: list[Dimension], measures: list[Expression]) -> None:
    """Turn the condition of a yes-or-no question such as "do smokers pay more?" into the groups that it compares."""
    is_comparative = clauses.skipped_words & _COMPARATIVE_WORDS or "than" in clauses.skipped_words
    phrases = [phrase for phrase in clauses.select("CONDITION") if isinstance(phrase.value, InSet)]
    operands = [phrase.value.operand for phrase in phrases]
    operand = max(operands, key=operands.count, default=None)
    if operand is None or operand in (dimension.expression for dimension in dimensions):
        return
    if operands.count(operand) == 1:
        if dimensions or not (is_comparative and clauses.is_question):
            return
        clauses.phrases.remove(phrases[0])
    elif dimensions and not (
        is_comparative or "compare" in clauses.cues or clauses.skipped_words & {"vs", "versus", "against"}
    ):
        return
    dimensions.append(Dimension(operand, "versus"))
    clauses.features["comparative_question"] = bool(is_comparative)


def _infer_measures(clauses: Clauses, dimensions: list[Dimension], ranking: Ranking | None) -> list[Expression]:
    """Return the measure of a request that names none."""
    schema, features = clauses.schema, clauses.features
    expressions = [dimension.expression for dimension in dimensions]
    entities, main = clauses.select("ENTITY"), schema.main_measure
    asks_date = "when" in clauses.cues and clauses.is_question and all(d.marker == "which" for d in dimensions)
    if asks_date and not ranking and clauses.time_column:
        dimensions.clear()
        clauses.uses_time = True
        clauses.phrases = [phrase for phrase in clauses.phrases if phrase.category != "FIRST"]
        return [
            Aggregate("max" if clauses.words & {"last", "latest", "recent"} else "min", clauses.time_column.reference)
        ]
    features["unconfirmed"] += any(phrase.has_feature("link_adjective_alone") for phrase in clauses.select("RANKING"))
    if ranking and ranking.measure is not None and not (entities and ranking.measure == Aggregate("count")):
        return [ranking.measure]
    sorted_by = [sort.key for sort in clauses.get_values("SORT") if sort.key not in (None, "label", *expressions)]
    if sorted_by and not entities:
        return sorted_by[:1]
    is_subject = bool(dimensions) and all(dimension.marker in (None, "which") for dimension in dimensions)
    for phrase in clauses.select("CONDITION") if is_subject and not entities else ():
        # "regions with profit above 1,000" shows each region's profit, and filters the groups.
        match phrase.value:
            case Comparison(left, _, Constant() | PartitionAggregate()) | Between(left) if left != MEASURE:
                if is_aggregated(left) or all(info.is_numeric for info in schema.get_columns(left)):
                    measure = aggregate_by_default(schema, left)
                    phrase.value = _lift_to_groups(phrase.value, left, measure)
                    return [measure]
    for condition in (
        clauses.get_values("CONDITION")
        if clauses.kind in ("histogram", *_SPREAD_KINDS) or "distribution" in clauses.cues
        else ()
    ):
        if len(columns := schema.get_columns(condition)) == 1 and columns[0].is_numeric and not columns[0].is_discrete:
            return [columns[0].reference]
    statistics = [phrase for phrase in clauses.select("STATISTIC") if phrase.value.function != "sum" or not entities]
    if statistics and main and (statistics[0].value.function != "sum" or main.is_additive):
        clauses.phrases.remove(statistics[0])
        features["measure_unnamed"] = 1 + any(map(clauses.is_plural, entities))
        operand = clauses.context.get_word(statistics[0].end)
        if operand.isalpha() and not is_function_word(operand) and not is_in_class(operand, "filler"):
            clauses.missing.append(statistics[0].end)  # "average delivery time" names a measure that the table lacks
            features["unconfirmed"] += 1
        features["unconfirmed"] += len(schema.numeric_columns) > 1 and not (main.is_money and main.is_additive)
        return [apply_statistic(statistics[0].value, main.reference)]
    if entities:
        features["count_bare_entity" if any(map(clauses.is_plural, entities)) else "count_bare_singular"] = 1
        column = entities[0].value.column
        is_category = bool(column and entities[0].value.key and column.column.kind != "identifier")
        features["count_bare_category"] = is_category and not (column and column.column.semantics.entity)
        features["count_bare_alone"] = not dimensions and (
            entities[0].value.column is not None or not clauses.is_question
        )
        features["unconfirmed"] += "much" in clauses.words
        features["count_entity_after_dimension"] = (
            any(p.start < entities[0].start for p in clauses.select("DIMENSION")) and not ranking
        )
        adjacent = [other for other in entities[1:] if other.start == entities[0].end]
        return [take_entity_count(clauses, (adjacent or entities)[0], expressions)]
    is_sized = bool(ranking or "much" in clauses.words) or any(
        c.name != "share" for c in clauses.get_values("OPERATION")
    )
    is_compared = bool(features["comparative_question"]) or "trend" in clauses.cues
    if main and (
        schema.is_panel or schema.table.long_of or ((is_sized or is_compared) and main.is_money and main.is_additive)
    ):
        features["measure_unnamed"] = 1
        features["unconfirmed"] += len(schema.numeric_columns) > 1 and (
            not main.is_money or bool(clauses.words & _SPECIFIC_EXTREMES and not clauses.select("OPERATION"))
        )
        is_headline = (
            bool(main.roots & {"sale", "revenu", "total", "amount", "valu"}) or schema.is_panel or schema.table.long_of
        )
        if not (ranking and clauses.takes_variant("rank_by_count" if is_headline else "rank_minor_measure_by_count")):
            return [main.reference]
    features["count_by_default"] = 1
    features["count_despite_number"] = any(
        position in clauses.context.mentions.get(info.id, ())
        for info in schema.numeric_columns
        for position in clauses.parse.skipped
    )
    features["unconfirmed"] += bool(clauses.words & {"much", *_SPECIFIC_EXTREMES})
    return [Aggregate("count")]


def _lift_to_groups(condition: Predicate, operand: Expression, measure: Expression) -> Predicate:
    """Return the row `condition` on `operand` as the same test of each group's `measure`."""

    def lift_node(node: Expression) -> Expression:
        is_row_average = isinstance(node, PartitionAggregate) and not is_aggregated(operand)
        return measure if node == operand else PartitionAggregate(MEASURE) if is_row_average else node

    return map_children(condition, lift_node)


def _complete_ungrouped(
    clauses: Clauses, dimensions: list[Dimension], measures: list[Expression], ranking: Ranking | None
) -> tuple[list[Expression], Encoding] | None:
    """Return the measures and the kind of a scatter plot or a distribution, or None for a chart of aggregates."""
    schema, kind, cues = clauses.schema, clauses.kind, clauses.cues
    if kind in ("scatter", "bubble") or (kind is None and not ranking and _is_scatter(clauses, dimensions, measures)):
        return _complete_scatter(clauses, dimensions, measures)
    measure = measures[0]
    if kind in _SPREAD_KINDS and isinstance(measure, Aggregate) and measure.function not in ("count", "distinct"):
        measure = measure.operand or measure
    if len(measures) > 1 or is_aggregated(measure):
        clauses.features["distribution_of_aggregate"] = kind in _SPREAD_KINDS
        return None
    if kind in _SPREAD_KINDS:
        return [measure], Encoding(kind)
    is_bare = not (
        dimensions
        or ranking
        or clauses.is_question
        or clauses.select("CONDITION", "OPERATION", "COUNT")
        or kind in ("kpi", "choropleth", "point_map")
    )
    is_categorical = bool(dimensions) and not any(
        is_time_axis(schema, dimension.expression) for dimension in dimensions
    )
    has_label = any((info := schema.get_column(d.expression)) and info.is_unique for d in dimensions)
    if "distribution" in cues and is_categorical and kind is None and not has_label:
        clauses.features["box_of_discrete"] = bool((info := schema.get_column(measure)) and info.is_discrete)
        return [measure], Encoding("box")
    if (
        (kind == "histogram" and not has_label)
        or ("distribution" in cues and not dimensions)
        or is_bare
        or clauses.select("BIN_WIDTH")
    ):
        info = schema.get_column(measure)
        is_discrete = info is not None and info.is_discrete and not clauses.select("BIN_WIDTH") and kind != "histogram"
        dimensions.insert(0, Dimension(measure if is_discrete else apply_bin_width(clauses, Bins(measure)), "by", "x"))
        clauses.features["bare_histogram"] = is_bare and "distribution" not in cues and kind != "histogram"
        return [Aggregate("count")], Encoding(None if is_discrete else "histogram")
    return None


def _is_scatter(clauses: Clauses, dimensions: list[Dimension], measures: list[Expression]) -> bool:
    schema, phrases = clauses.schema, clauses.select("MEASURE")
    if not 2 <= len(phrases) == len(measures) <= 3 or any(is_temporal(schema, d.expression) for d in dimensions):
        return False
    between = clauses.get_words_between(phrases[0].end, phrases[1].start)
    is_versus = bool(between & {"vs", "v", "v/s", "versus", "against"})
    is_related = bool(clauses.cues & {"relation", "correlation"} or clauses.words & {"vary", "varies"})
    if any(map(is_aggregated, measures)):
        return is_related and bool(dimensions)
    is_listed = bool(between & {"and", ",", "&"}) or not between
    if is_related or not (dimensions or (is_listed and clauses.is_question)) or not (is_listed or is_versus):
        return True
    if not is_versus or not dimensions:
        return "distribution" in clauses.cues
    columns = [info for measure in measures for info in schema.get_columns(measure)]
    has_label = any(
        (info := schema.get_column(d.expression)) and info.is_unique and info.row_count <= 50 for d in dimensions
    )
    are_alike = all(info.is_additive for info in columns) or bool(
        frozenset.intersection(*(info.roots for info in columns))
    )
    if has_label or any(dimension.channel or dimension.marker == "split" for dimension in dimensions) or not are_alike:
        return not has_label
    return clauses.takes_variant("scatter")


def _complete_scatter(
    clauses: Clauses, dimensions: list[Dimension], measures: list[Expression]
) -> tuple[list[Expression], Encoding]:
    schema, phrases = clauses.schema, clauses.select("MEASURE")
    if len(measures) == 1 and dimensions and (info := schema.get_column(dimensions[0].expression)):
        if info.is_numeric and is_aggregated(measures[0]):
            return [Aggregate("min", info.reference), measures[0]], Encoding("scatter", detail=info.reference)
        if info.is_time:
            return [dimensions.pop(0).expression, measures[0]], Encoding("scatter")
    if len(measures) < 2:
        raise IncompleteParseError("A scatter plot needs two numbers.")
    if any(map(is_aggregated, measures)):
        ungrouped = [m.operand if isinstance(m, Aggregate) and m.operand else m for m in measures]
        measures = [aggregate_by_default(schema, measure) for measure in measures] if dimensions else ungrouped
        if not dimensions and any(map(is_aggregated, measures)):
            raise IncompleteParseError
    axes = [
        next((leaf.value for leaf in phrase.walk_phrases() if leaf.category == "AXIS"), None) for phrase in phrases[:2]
    ]
    is_listed = len(phrases) < 2 or clauses.get_words_between(phrases[0].end, phrases[1].start) & {
        "and",
        ",",
        "affect",
        "impact",
    }
    if axes[:1] == ["y"] or axes[1:] == ["x"] or not (any(axes) or is_listed):
        measures = [measures[1], measures[0], *measures[2:]]
    clauses.features["scatter"] = 1
    clauses.features["scatter_of_discrete"] = (
        any((info := schema.get_column(m)) and info.is_discrete and info.row_count > 30 for m in measures[:2])
        and not clauses.kind
    )
    return measures, Encoding("bubble" if len(measures) > 2 else "scatter")


def _aggregate_measure(
    clauses: Clauses, measure: Expression, dimensions: list[Dimension], ranking: Ranking | None
) -> Expression:
    """Return `measure` with its default aggregate. Rows that are ranked one by one keep their own values."""
    schema = clauses.schema
    if is_aggregated(measure):
        return measure
    info = schema.get_column(measure)
    if ranking and ranking.count and not dimensions:
        return measure
    labels = [label for d in dimensions if (label := schema.get_column(d.expression)) and label is schema.label_column]
    is_per_group = all(dimension.marker in ("by", "each") for dimension in dimensions) and bool(
        ranking and ranking.measure == measure and not ranking.count
    )
    if ranking and (
        not dimensions or is_per_group or (labels and not is_additive(schema, measure)) or (info and info.is_time)
    ):
        return Aggregate("min" if ranking.direction == "min" else "max", measure)
    if (info and clauses.select("COUNT") and info.column.semantics.is_summable) or (
        info
        and "much" in clauses.words
        and info.is_money
        and info.column.semantics.is_summable
        and "did" in clauses.words
    ):
        return Aggregate("sum", measure)
    default = aggregate_by_default(schema, measure)
    if (
        info
        and not labels
        and is_default_measure_uncertain(info.column)
        and isinstance(default, Aggregate)
        and clauses.takes_variant("other_aggregate")
    ):
        return replace(default, function="sum" if default.function == "mean" else "mean")
    return default


def _add_conditions(clauses: Clauses, query: Query, conditions: list[Predicate], is_ungrouped: bool) -> Query:
    where = [condition for condition in conditions if not is_aggregated(condition)]
    having = [condition for condition in conditions if is_aggregated(condition)]
    counted = (
        query.measures[0].operand
        if isinstance(query.measures[0], Aggregate) and query.measures[0].function == "distinct"
        else None
    )
    if having and counted is not None and not any(MEASURE in walk_nodes(condition) for condition in having):
        # "how many customers ordered more than once" tests each customer, not each group of the chart.
        where += [
            map_children(c, lambda n: PartitionAggregate(n, (counted,), filtered=True) if is_aggregated(n) else n)
            for c in having
        ]
        having = []
    if having and (not query.dimensions or (is_ungrouped and not is_aggregated(query.measures[0]))):
        raise IncompleteParseError
    return replace(query, where=tuple(where), having=tuple(having))
