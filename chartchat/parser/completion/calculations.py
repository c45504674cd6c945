"""Apply shares, running figures, growth, first occurrences and arithmetic to the measures of a query."""

from collections.abc import Iterable
from copy import replace

from chartchat.parser.aggregation import is_total, restrict_measure
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.completion.dimensions import is_temporal, is_time_axis, make_time_dimension
from chartchat.parser.phrases import Calculation
from chartchat.query.edits import ReplaceMeasure, apply_query_edit
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    Arithmetic,
    ColumnRef,
    Comparison,
    Conditional,
    Expression,
    InPeriod,
    InSet,
    Offset,
    Or,
    PartitionAggregate,
    Predicate,
    Query,
    Rate,
    RelativePeriod,
    TimeBucket,
    Window,
    is_aggregated,
    strip_windows,
)

_CHANGE_NAMES = ("growth", "decline", "difference", "change")
_DEFAULT_ROLLING_SIZES = {"day": 7, "week": 4}


def _map_measures(query: Query, measures: list[Expression]) -> Query:
    for index, measure in enumerate(measures):
        query = apply_query_edit(query, ReplaceMeasure(measure, index, keep_windows=False))
    return query


def _is_cumulative(clauses: Clauses, measure: Expression) -> bool:
    return any(info.column.semantics.additivity == "cumulative" for info in clauses.schema.get_columns(measure))


def apply_calculations(clauses: Clauses, query: Query) -> Query:
    query = _apply_first_occurrence(clauses, query)
    calculations: list[Calculation] = clauses.get_values("OPERATION")
    names = [calculation.name for calculation in calculations]
    if "absolute" in clauses.cues and clauses.is_edit and not names:
        query = _map_measures(query, [strip_windows(measure) for measure in query.measures])
    if names and not is_aggregated(query.measures[0]):
        if set(names) != {"change"}:
            raise IncompleteParseError
        return query
    offset = next((c.offset for c in calculations if c.offset and c.name != "rolling"), None)
    if set(names) & set(_CHANGE_NAMES):
        query = _apply_change(clauses, query, names, offset)
    elif "share" in names:
        query = _apply_share(clauses, query)
    for calculation in dict.fromkeys(calculations):
        if calculation.name in ("cumulative", "rolling", "index", "compound_growth"):
            query = _apply_series_calculation(clauses, query, calculation)
    for scaling in clauses.get_values("SCALING"):
        query = _map_measures(
            query, [Arithmetic(measure, scaling.operator, scaling.operand) for measure in query.measures]
        )
    return query


def _apply_first_occurrence(clauses: Clauses, query: Query) -> Query:
    """Keep the first row of each counted entity. "New" of a cumulative column is its increase."""
    phrases, measure = clauses.select("FIRST"), query.measures[0]
    if not phrases:
        return query
    has_time = any(is_time_axis(clauses.schema, dimension) for dimension in query.dimensions)
    if (
        isinstance(measure, Aggregate)
        and measure.function == "distinct"
        and isinstance(measure.operand, ColumnRef)
        and clauses.time_column
    ):
        date = next(
            (phrase.value for phrase in phrases if not phrase.has_feature("first_new")), clauses.time_column.reference
        )
        clauses.features["first_occurrence"] = has_time or any(isinstance(test, InPeriod) for test in query.where)
        return replace(
            query,
            where=(*query.where, Comparison(date, "=", PartitionAggregate(Aggregate("min", date), (measure.operand,)))),
        )
    if not all(phrase.has_feature("first_new") for phrase in phrases):
        clauses.unused += phrases
    elif _is_cumulative(clauses, measure):
        clauses.features["first_occurrence"] = 1
        return _map_measures(query, [Window("difference", item) for item in query.measures])
    return query


def _apply_share(clauses: Clauses, query: Query) -> Query:
    measure = query.measures[0]
    if isinstance(measure, Arithmetic) and measure.operator == "/":
        return _map_measures(query, [replace(measure, operator="percent")])
    if isinstance(measure, Window) and measure.function == "difference":
        return _map_measures(query, [replace(measure, function="growth")])
    if not is_total(measure):
        is_percent = not isinstance(measure, Aggregate) or any(
            i.column.semantics.quantity == "rate" for i in clauses.schema.get_columns(measure)
        )
        if is_percent:
            return query
        if not (
            isinstance(measure, Aggregate)
            and measure.function == "mean"
            and any(i.column.semantics.is_summable for i in clauses.schema.get_columns(measure))
        ):
            raise IncompleteParseError("Only a total or a count can be shown as a share.")
        query = _map_measures(query, [measure := replace(measure, function="sum")])
    within = [
        d.expression for d in clauses.get_values("DIMENSION") if d.marker == "each" and d.expression in query.dimensions
    ]
    if clauses.is_edit and within == list(query.dimensions) and query.where and measure == Aggregate("count"):
        return replace(query, measures=(Rate(query.where[-1]),), where=query.where[:-1])
    if not query.dimensions:
        raise IncompleteParseError("Say what the share is of: a condition, or a column to group by.")
    if clauses.kind in ("pie", "donut"):
        return query
    partition: list[Expression] = []
    if len(query.dimensions) > 1 and "total" not in clauses.words:
        partition = (
            within[:1] or [d for d in query.dimensions if is_time_axis(clauses.schema, d)][:1] or [query.dimensions[0]]
        )
    return _map_measures(query, [Window("share", item, tuple(partition)) for item in query.measures])


def _apply_series_calculation(clauses: Clauses, query: Query, calculation: Calculation) -> Query:
    schema, name = clauses.schema, calculation.name
    if name == "compound_growth":
        year = make_time_dimension(clauses, "year")
        query = replace(query, dimensions=tuple(d for d in query.dimensions if not is_time_axis(schema, d)))
        return _map_measures(query, [Aggregate("compound_growth", measure, per=(year,)) for measure in query.measures])
    unit = calculation.offset.unit if calculation.offset else None
    axis = next((dimension for dimension in query.dimensions if is_temporal(schema, dimension)), None)
    has_ordered_axis = any(
        not (info := schema.get_column(d)) or info.is_numeric or info.column.kind == "ordered category"
        for d in query.dimensions
    )
    is_stored = name == "cumulative" and _is_cumulative(clauses, query.measures[0])
    if (
        axis is None
        and not has_ordered_axis
        and not (query.dimensions and (is_stored or clauses.is_edit or not schema.time_column))
    ):
        axis = make_time_dimension(clauses, unit)
        query = replace(query, dimensions=(axis, *query.dimensions))
    elif unit and isinstance(axis, TimeBucket) and axis.unit != unit:
        if any(dimension.expression == axis for dimension in clauses.get_values("DIMENSION")):
            raise IncompleteParseError(f"A rolling average over {unit}s needs a value for each {unit}.")
        query = replace(query, dimensions=tuple(replace(axis, unit=unit) if d == axis else d for d in query.dimensions))
    clauses.features["series_of_categories"] = axis is None and not has_ordered_axis and not is_stored
    if is_stored:
        return query
    size = calculation.offset.count if calculation.offset else _DEFAULT_ROLLING_SIZES.get(getattr(axis, "unit", ""), 3)
    measures = [m.operand if isinstance(m, Window) and m.function == name else m for m in query.measures]
    if name == "cumulative":
        measures = [
            replace(m, function="sum")
            if isinstance(m, Aggregate)
            and m.function == "mean"
            and not clauses.words & {"average", "avg", "mean"}
            and not clauses.is_edit
            else m
            for m in measures
        ]
    return _map_measures(query, [Window(name, m, size=size if name == "rolling" else None) for m in measures])  # type: ignore[arg-type]


def _apply_change(clauses: Clauses, query: Query, names: list[str], offset: Offset | None) -> Query:
    """Apply growth or a difference: between two named periods, along a time axis, or against the period before."""
    schema = clauses.schema
    is_percent = bool({"growth", "decline", "share"} & set(names))
    is_vague = set(names) == {"change"}
    measures = [
        m.operand if isinstance(m, Window) and m.function in ("growth", "difference") else m for m in query.measures
    ]
    named_axes = [d.expression for d in clauses.get_values("DIMENSION") if d.marker != "versus"]
    has_axis = any(
        is_time_axis(schema, d) and (d in named_axes or clauses.is_edit or "trend" in clauses.cues)
        for d in query.dimensions
    )
    is_trend_question = (
        "how" in clauses.words and not clauses.words & {"much", "many"} and not offset and "share" not in names
    )
    compared = (
        None
        if has_axis or (offset and not any(d.marker == "versus" for d in clauses.get_values("DIMENSION")))
        else find_compared_periods(query.where)
    )
    if (is_trend_question and not (compared and query.dimensions)) or (
        "trend" in clauses.cues and is_vague and not offset
    ):
        if has_axis or any(
            ((info := schema.get_column(d)) and info.is_numeric) or is_temporal(schema, d) for d in query.dimensions
        ):
            return query
        return replace(query, dimensions=(make_time_dimension(clauses), *query.dimensions))
    if is_vague and clauses.is_edit and not offset and clauses.context.get_word(0) == "change":
        raise IncompleteParseError
    if compared:
        condition, earlier, later = compared
        dimensions = tuple(
            d
            for d in query.dimensions
            if not (is_time_axis(schema, d) or (isinstance(d, Conditional) and d.condition in (earlier, later)))
        )
        query = replace(query, dimensions=dimensions, where=tuple(test for test in query.where if test != condition))
        is_percent ^= not is_percent and clauses.takes_variant("change_in_percent")
        changes = [
            Arithmetic(restrict_measure(m, later), "growth" if is_percent else "-", restrict_measure(m, earlier))
            for m in measures
        ]
        return _map_measures(query, list(changes))
    if (
        offset
        and not has_axis
        and not query.dimensions
        and not (clauses.is_question and any(isinstance(test, InPeriod) for test in query.where))
    ):
        query = replace(query, dimensions=(make_time_dimension(clauses, offset.unit),))
    elif not has_axis and clauses.time_column is None:
        raise IncompleteParseError("The table has no date or year column for that.")
    clauses.uses_time = True
    if is_vague and offset and not clauses.words & {"change", "changed"}:
        is_percent = not clauses.takes_variant("plain_series")
        if not is_percent:
            axis = (
                []
                if any(is_time_axis(schema, d) for d in query.dimensions)
                else [make_time_dimension(clauses, offset.unit)]
            )
            return replace(query, dimensions=(*axis, *query.dimensions))
    units = [getattr(d, "unit", "year") for d in query.dimensions if is_time_axis(schema, d)]
    offset = None if offset and [offset.unit] == units else offset
    return _map_measures(query, [Window("growth" if is_percent else "difference", m, offset=offset) for m in measures])


def find_compared_periods(filters: Iterable[Predicate]) -> tuple[Predicate, Predicate, Predicate] | None:
    """Return the one of `filters` that names two periods, then the earlier and the later of them."""
    for test in filters:
        match test:
            case Or((InPeriod() as first, InPeriod() as second)):
                return test, *sorted((first, second), key=_get_period_position)  # type: ignore[return-value]
            case InPeriod(operand, AbsolutePeriod(str(start), str(end))) if start != end:
                return (
                    test,
                    InPeriod(operand, AbsolutePeriod(start, start)),
                    InPeriod(operand, AbsolutePeriod(end, end)),
                )
            case InSet(operand, (int(start), *_, int(end))) if getattr(operand, "part", "") == "month_of_year":
                return test, InSet(operand, (start,)), InSet(operand, (end,))
    return None


def _get_period_position(test: InPeriod) -> tuple[str, int]:
    period = test.period
    return ("9", -period.offset - period.complete) if isinstance(period, RelativePeriod) else (period.first or "", 0)
