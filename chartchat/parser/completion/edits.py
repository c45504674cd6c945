"""Complete a parse as edits of the current chart."""

from copy import replace
from typing import Any

from chartchat.chart.definition import ChartDefinition, Edit, Encoding, SetEncoding, apply_edits
from chartchat.parser.aggregation import aggregate_by_default, apply_statistic, is_additive
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.completion.dimensions import (
    apply_bin_width,
    collect_dimensions,
    is_temporal,
    is_time_axis,
    make_time_dimension,
    overlay_years,
)
from chartchat.parser.completion.measures import (
    apply_conditional_share,
    apply_denominator,
    collect_measures,
    convert_units,
    merge_conditions,
    take_entity_count,
)
from chartchat.parser.phrases import Dimension, Statistic
from chartchat.query.edits import (
    AddDimension,
    AddFilter,
    AddMeasure,
    RemoveDimension,
    RemoveFilter,
    ReplaceDimension,
    ReplaceMeasure,
)
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    Bins,
    Constant,
    Expression,
    InPeriod,
    InSet,
    Node,
    Not,
    Predicate,
    Query,
    Rate,
    TimeBucket,
    get_column_ids,
    is_aggregated,
    strip_windows,
    substitute_node,
    transform_nodes,
)
from chartchat.query.periods import SECONDS_PER_UNIT, parse_period

_ADDING_WORDS = frozenset(
    ("add", "also", "too", "include", "plus", "well", "overlay", "next", "alongside", "back", "compare", "vs")
)


def complete_edits(clauses: Clauses, current: ChartDefinition) -> ChartDefinition:
    """Return `current` with its filters, measures and dimensions edited. Limits and the like are applied later."""
    features = clauses.features
    definition = apply_edits(current, [edit for edits in clauses.get_values("REMOVAL") for edit in edits])
    dimensions = collect_dimensions(clauses)
    if "trend" in clauses.cues and not any(
        is_temporal(clauses.schema, e) for e in (*(d.expression for d in dimensions), *current.query.dimensions)
    ):
        dimensions.append(Dimension(make_time_dimension(clauses), "by"))
    expressions = [dimension.expression for dimension in dimensions]
    measures = collect_measures(clauses, expressions or list(current.query.dimensions))
    if not clauses.cues & {"only"} and (measures or clauses.select("ENTITY") or clauses.context.get_word(0) != "as"):
        measures = apply_conditional_share(clauses, measures, expressions or list(current.query.dimensions))
    entities = clauses.select("ENTITY")
    is_substitute = (
        "instead" in clauses.cues or clauses.context.get_word(entities[0].start - 1) in ("by", "add")
        if entities
        else False
    )
    is_attribute = bool(entities) and entities[0].value.key is not None and not entities[0].has_feature("entity_key")
    if (
        entities
        and not measures
        and is_substitute
        and not is_attribute
        and not clauses.select("CONDITION", "DIMENSION")
    ):
        measures = [take_entity_count(clauses, entities[0], list(current.query.dimensions))]
    names_measure = bool(measures or (clauses.select("ENTITY") and not clauses.select("CONDITION")))
    edited = _edit_conditions(clauses, definition, dimensions)
    edited = _edit_measures(clauses, edited, measures)
    edited = _edit_dimensions(clauses, edited, dimensions)
    is_restated = (edited.query.measures, set(edited.query.dimensions)) == (
        current.query.measures,
        set(current.query.dimensions),
    )
    has_edit_word = bool(clauses.select("SORT") or (clauses.select("EDIT") and not current.query.where))
    features["edit_restates_chart"] = is_restated and names_measure and bool(dimensions) and has_edit_word
    features["edit_question"] = clauses.is_question and (
        names_measure or bool(dimensions and clauses.select("RANKING"))
    )
    for cue in ("instead", "only", "add", "drill", "anaphor"):
        features[f"edit_cue_{cue}"] = cue in clauses.cues
    return edited


def _is_adding(clauses: Clauses) -> bool:
    return bool(clauses.skipped_words & _ADDING_WORDS) and not clauses.skipped_words & {"instead", "rather", "only"}


def _edit_conditions(clauses: Clauses, definition: ChartDefinition, dimensions: list[Dimension]) -> ChartDefinition:
    schema, is_adding = clauses.schema, _is_adding(clauses)
    for condition in merge_conditions(
        clauses.get_values("CONDITION") + [d.selection for d in dimensions if d.selection]
    ):
        query, columns = definition.query, schema.get_columns(condition)
        shares_column = any(set(get_column_ids(old)) == set(get_column_ids(condition)) for old in query.where)
        clauses.features["edit_refilters_column"] += shares_column
        if (
            "instead" in clauses.cues
            and "only" not in clauses.cues
            and not shares_column
            and (swapped := _swap_condition(clauses, query, condition))
        ):
            definition = replace(definition, query=swapped)
            continue
        edits: list[Edit] = [
            AddFilter(condition, extend=is_adding and shares_column and not isinstance(condition, Not))
        ]
        if is_adding and isinstance(condition, InSet) and not isinstance(next(iter(query.where), None), Not):
            is_series = "vs" in clauses.words or all(is_temporal(schema, item) for item in query.dimensions)
            if (
                shares_column
                and is_series
                and any(isinstance(old, InSet) and old.operand == condition.operand for old in query.where)
            ):
                edits.append(AddDimension(condition.operand))
            elif (
                not shares_column and clauses.skipped_words & {"add", "vs", "compare"} and "filter" not in clauses.words
            ):
                raise IncompleteParseError("The chart already includes those rows.")
        if (
            isinstance(condition, InSet)
            and len(condition.values) > 1
            and (clauses.words & {"each", "separately"} or "compare" in clauses.cues)
        ):
            edits.append(AddDimension(condition.operand))
        if isinstance(condition, InPeriod):
            clauses.features["unconfirmed"] += not shares_column and bool(
                clauses.skipped_words & {"compare", "compared", "vs", "against"}
            )
            edits += _refine_time_unit(clauses, query, condition, dimensions)
        edits += [
            RemoveFilter(old)
            for old in query.where
            if columns and columns[0].is_time and _is_other_time_filter(old, condition)
        ]
        definition = apply_edits(definition, edits)
    return definition


def _is_other_time_filter(old: Predicate, new: Predicate) -> bool:
    """Return whether the period `new` replaces `old`, a list of months or quarters on the same date."""
    is_months = isinstance(old, InSet) and getattr(old.operand, "part", "") == "month_of_year"
    return is_months and isinstance(new, InPeriod) and len(getattr(new.period, "first", None) or "") > 4


def _swap_condition(clauses: Clauses, query: Query, condition: Predicate) -> Query | None:
    """Return `query` with one flag in place of another, as "the same for drinking" asks."""

    def is_flag(predicate: Predicate) -> bool:
        return any(predicate in (info.flag_predicates or ()) for info in clauses.schema.get_columns(predicate))

    replaced = clauses.get_values("REPLACED")
    tested = [measure.condition for measure in map(strip_windows, query.measures) if isinstance(measure, Rate)]
    rivals = [old for old in (*tested, *query.where) if old in replaced or (is_flag(old) and is_flag(condition))]
    rivals += [old for old in tested if get_column_ids(old) == get_column_ids(condition)]
    if not rivals or (not replaced and clauses.takes_variant("flag_as_filter")):
        return None
    return substitute_node(query, rivals[0], condition)


def _refine_time_unit(clauses: Clauses, query: Query, condition: InPeriod, dimensions: list[Dimension]) -> list[Edit]:
    """Return the edit that keeps a time axis from shrinking to one point when the request zooms into a period."""
    first, last = getattr(condition.period, "first", None), getattr(condition.period, "last", None)
    if not first or first != last or any(is_temporal(clauses.schema, d.expression) for d in dimensions):
        return []
    seconds = SECONDS_PER_UNIT[parse_period(first)[1]]
    return [
        ReplaceDimension(make_time_dimension(clauses), index)
        for index, item in enumerate(query.dimensions)
        if isinstance(item, TimeBucket) and item.operand == condition.operand and SECONDS_PER_UNIT[item.unit] >= seconds
        if clauses.words & {"zoom", "drill", "focus"}
    ]


def _edit_measures(clauses: Clauses, definition: ChartDefinition, measures: list[Expression]) -> ChartDefinition:
    query = definition.query
    statistics = clauses.select("STATISTIC")
    if not measures and (statistics or clauses.select("PER", "TARGET_UNIT")):
        if statistics and clauses.is_question and "instead" not in clauses.cues:
            definition = ChartDefinition(
                Query(query.source, (), tuple(map(strip_windows, query.measures)), query.where)
            )
            clauses.features["edit_asks_statistic"] = 1
        edited = convert_units(
            clauses,
            [
                _restate_measure(clauses, measure, [phrase.value for phrase in statistics])
                for measure in definition.query.measures
            ],
        )
        clauses.phrases = [phrase for phrase in clauses.phrases if phrase.category != "STATISTIC"]
        if _is_adding(clauses):
            return apply_edits(definition, map(AddMeasure, edited))
        return apply_edits(definition, (ReplaceMeasure(m, index, keep_windows=False) for index, m in enumerate(edited)))
    measures = convert_units(clauses, measures)
    shown = {get_column_ids(measure): measure for measure in query.measures}
    replaced = [get_column_ids(part) for part in clauses.get_values("REPLACED")]
    index = next((i for i, measure in enumerate(query.measures) if get_column_ids(measure) in replaced), None)
    bins = next((item for item in query.dimensions if isinstance(item, Bins)), None)
    if definition.encoding.kind == "histogram" and bins and len(measures) == 1 and not is_aggregated(measures[0]):
        return apply_edits(
            definition,
            [
                ReplaceDimension(
                    bins if bins.operand == measures[0] else Bins(measures[0]), query.dimensions.index(bins)
                )
            ],
        )
    is_scatter = definition.encoding.kind in ("scatter", "bubble")
    if is_scatter and len(measures) == 1 and index is None:
        phrase = next(iter(clauses.select("MEASURE")), None)
        axis = (
            next((leaf.value or "size" for leaf in phrase.walk_phrases() if leaf.category in ("AXIS", "sized")), "y")
            if phrase
            else "y"
        )
        if axis == "size":
            return apply_edits(
                replace(definition, query=replace(query, measures=query.measures[:2])),
                [AddMeasure(measures[0]), SetEncoding(Encoding("bubble"))],
            )
        if measures[0] in query.measures[:2]:
            is_moved = query.measures.index(measures[0]) != "xy".index(axis)
            return (
                replace(definition, query=replace(query, measures=(*query.measures[1::-1], *query.measures[2:])))
                if is_moved
                else definition
            )
        index = "xy".index(axis)
    template = query.measures[index or 0]
    measures = [
        m if is_aggregated(m) else shown.get(get_column_ids(m)) or _inherit_aggregate(clauses, template, m)
        for m in measures
    ]
    is_listed = clauses.context.get_word(0) == "and" and not clauses.words & {"?", "instead"}
    if not measures:
        return definition
    if (_is_adding(clauses) or is_listed) and not is_scatter:
        is_combo = clauses.kind == "line" and definition.encoding.kind in (None, "bar")
        clauses.kind = "bar_line" if is_combo else clauses.kind
        return apply_edits(definition, map(AddMeasure, measures))
    if (
        (index is None and len(query.measures) > 1 and not set(measures) <= set(query.measures) | {None})
        or ("only" in clauses.cues and index is None)
        or len(measures) > 1
    ):
        if is_scatter and len(measures) < 2:
            raise IncompleteParseError
        definition = replace(definition, query=replace(query, measures=query.measures[:1]))
    elif index is None and measures[0] in query.measures:
        return definition
    return apply_edits(definition, [ReplaceMeasure(measures[0], index or 0), *map(AddMeasure, measures[1:])])


def _restate_measure(clauses: Clauses, measure: Expression, statistics: list[Statistic]) -> Expression:
    """Return the chart's `measure` with another statistic, or for each of some entity."""
    if clauses.select("PER"):
        return apply_denominator(clauses, measure, statistics, [])
    if not statistics:
        return measure
    statistic = statistics[0]
    if not is_aggregated(measure):
        return apply_statistic(statistic, measure)
    seen: list[Node] = []

    def replace_function(node: Node) -> Node:
        is_inner = isinstance(node, Aggregate) and any(
            getattr(m, "per", ()) and m.operand == node for m in [strip_windows(measure)] if isinstance(m, Aggregate)
        )
        if not isinstance(node, Aggregate) or is_inner or node.function in ("count", "distinct"):
            return node
        seen.append(node)
        return replace(node, function=statistic.function, quantile=statistic.quantile)

    restated = transform_nodes(measure, replace_function)
    if (
        len(seen) != 1
        and statistic.function != "sum"
        and not (clauses.is_question and not isinstance(measure, Aggregate))
    ):
        raise IncompleteParseError(f"The chart shows no column to take the {statistic.function} of.")
    return restated if len(seen) == 1 else measure


def _inherit_aggregate(clauses: Clauses, template: Expression, operand: Expression) -> Expression:
    """Return `operand` aggregated as the chart's measure is, unless that was only the default for its column."""
    if not is_aggregated(template):
        return operand
    match strip_windows(template):
        case Aggregate(per=(_, *_), operand=Aggregate("sum") as inner) as outer if is_additive(clauses.schema, operand):
            return replace(outer, operand=replace(inner, operand=operand))
        case Aggregate("mean" | "median" | "min" | "max" | "quantile" | "stddev", per=()) as old:
            return replace(old, operand=operand, where=None)
        case Aggregate("sum", old) if (
            old
            and not is_additive(clauses.schema, old)
            and all(i.column.semantics.is_summable for i in clauses.schema.get_columns(operand))
        ):
            return Aggregate("sum", operand)
        case Arithmetic(Aggregate() as old, "*" | "/", Constant()):
            return _inherit_aggregate(clauses, old, operand)
    return aggregate_by_default(clauses.schema, operand)


def _edit_dimensions(clauses: Clauses, definition: ChartDefinition, dimensions: list[Dimension]) -> ChartDefinition:
    for index, item in enumerate(definition.query.dimensions):
        if clauses.select("BIN_WIDTH") and isinstance(item, Bins):
            definition = apply_edits(definition, [ReplaceDimension(apply_bin_width(clauses, item), index)])
    protected = {dimension.expression for dimension in dimensions}
    for dimension in dimensions:
        query, new = definition.query, dimension.expression
        edits: list[Edit] = []
        if new not in query.dimensions:
            old_index = _find_replaced_dimension(clauses, definition, dimension, protected)
            edits.append(AddDimension(new) if old_index is None else ReplaceDimension(new, old_index))
            old = new if old_index is None else query.dimensions[old_index]
            if is_time_axis(clauses.schema, new) != is_time_axis(clauses.schema, old):
                is_generic = definition.encoding.kind in ("bar", "line", "area", "pie", "donut")
                edits.append(SetEncoding(cleared=("kind", "horizontal") if is_generic else ()))
            edits += [SetEncoding(cleared=("kind",))] if definition.encoding.kind == "kpi" else []
            edits += [RemoveFilter(test) for test in query.where if _pins_time_axis(clauses, test, new)]
        elif len(query.dimensions) > 1 and len(dimensions) == 1 and dimension.marker == "by" and "only" in clauses.cues:
            edits += [RemoveDimension(i) for i in reversed(range(len(query.dimensions))) if query.dimensions[i] != new]
        if dimension.channel:
            vacated = tuple(
                name
                for name in ("x", "color", "facet")
                if getattr(definition.encoding, name) == new and len(query.dimensions) > 1
            )
            channel: dict[str, Any] = {dimension.channel: new}
            edits.append(SetEncoding(Encoding(**channel), vacated))
        definition = apply_edits(definition, edits)
    overlaid = overlay_years(definition.query.dimensions)
    changed = [ReplaceDimension(new, i) for i, new in enumerate(overlaid) if new != definition.query.dimensions[i]]
    if len(overlaid) > 3:
        raise IncompleteParseError("A chart can be grouped by three columns at most.")
    return apply_edits(definition, changed)


def _pins_time_axis(clauses: Clauses, predicate: Predicate, axis: Expression) -> bool:
    """Return whether an earlier filter would leave the new time `axis` with a single period."""
    if (
        not isinstance(predicate, InPeriod)
        or predicate in clauses.get_values("CONDITION")
        or not is_time_axis(clauses.schema, axis)
    ):
        return False
    first = getattr(predicate.period, "first", None)
    is_single = (
        bool(first)
        and first == getattr(predicate.period, "last", None)
        and get_column_ids(predicate) == get_column_ids(axis)
    )
    return (
        is_single and SECONDS_PER_UNIT[parse_period(str(first))[1]] <= SECONDS_PER_UNIT[getattr(axis, "unit", "year")]
    )


def _find_replaced_dimension(
    clauses: Clauses, definition: ChartDefinition, dimension: Dimension, protected: set[Expression]
) -> int | None:
    """Return the index of the dimension that `dimension` takes the place of, or None to add it."""
    schema, new = clauses.schema, dimension.expression
    candidates = [(index, old) for index, old in enumerate(definition.query.dimensions) if old not in protected]
    replaced = [get_column_ids(part) for part in clauses.get_values("REPLACED")]
    pinned = [c.operand for c in clauses.get_values("CONDITION") if isinstance(c, InSet) and len(c.values) == 1]
    is_split = (dimension.marker in ("split", "versus") and dimension.channel != "x") or bool(
        clauses.skipped_words & {"break", "split", "down"} and "drill" not in clauses.cues
    )
    is_substitute = bool(clauses.words & {"instead", "rather"})
    for index, old in candidates:
        is_regrouping = get_column_ids(old) == get_column_ids(new) or (
            is_time_axis(schema, old) and is_time_axis(schema, new)
        )
        is_second_unit = (
            is_temporal(schema, old) and is_split and not is_substitute and getattr(new, "unit", "year") == "year"
        )
        if get_column_ids(old) in replaced or old in pinned or (is_regrouping and not is_second_unit):
            return index
    if dimension.channel and (occupant := getattr(definition.encoding, dimension.channel)) in dict(candidates).values():
        return definition.query.dimensions.index(occupant)
    categories = [
        index
        for index, old in candidates
        if not (is_temporal(schema, old) or (isinstance(old, Bins) and definition.encoding.kind == "histogram"))
    ]
    if (
        is_split
        or _is_adding(clauses)
        or (clauses.context.get_word(0) == "and" and not is_substitute and "?" not in clauses.words)
    ):
        is_full = (
            len(definition.query.dimensions) > 1 and dimension.channel != "facet" and not definition.encoding.facet
        )
        if is_full and categories and (is_substitute or not clauses.takes_variant("third_dimension")):
            return categories[-1]
        return None
    if not candidates or (definition.encoding.kind in ("scatter", "bubble", "histogram", "density") and not categories):
        return None
    if (
        not categories
        and not is_temporal(schema, new)
        and "instead" not in clauses.cues
        and "drill" not in clauses.cues
    ):
        return candidates[0][0] if clauses.takes_variant("replace_time_axis") else None
    if is_temporal(schema, new) and categories and "trend" in clauses.cues and clauses.takes_variant("add_time_axis"):
        return None
    if len(candidates) > 1 and len(categories) != 1 and clauses.takes_variant("replace_last_dimension"):
        return candidates[-1][0]
    return categories[0] if categories and not is_temporal(schema, new) else candidates[0][0]
