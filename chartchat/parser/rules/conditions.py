"""Rules for conditions on rows and on groups. A BOUND is a comparison that still lacks its left operand."""

from copy import replace
from math import inf

from chartchat.parser.compose import Scored, rule, with_features
from chartchat.parser.lexicon import MeasurementUnit
from chartchat.parser.phrases import (
    MEASURE,
    ROWS,
    Bound,
    Entity,
    Features,
    ParseContext,
    Phrase,
    Quantity,
    QuantityUnit,
    Ranking,
    Statistic,
)
from chartchat.parser.schema import ColumnInfo
from chartchat.query.nodes import (
    Aggregate,
    And,
    Between,
    ColumnRef,
    Comparison,
    ComparisonOperator,
    Constant,
    DateDifference,
    Expression,
    InSet,
    IsNull,
    Not,
    Or,
    PartitionAggregate,
    Predicate,
    Scalar,
    TextMatch,
    is_aggregated,
)
from chartchat.query.periods import SECONDS_PER_UNIT

_OPPOSITE_OPERATORS: dict[str, ComparisonOperator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


def make_constant(value: float) -> Constant:
    return Constant(int(value) if value == int(value) else value)


@rule("VALUES", "VALUE")
def read_value(value: InSet) -> InSet:
    return value


@rule("VALUES", "VALUE ,|and|or|/ VALUES", "VALUE , and|or VALUES", weight=0.6)
def join_values(children: tuple[Phrase, ...], value: InSet, values: InSet) -> InSet | None:
    if children[0].has_feature("value_of_flag"):
        return None
    return (
        InSet(value.operand, tuple(dict.fromkeys(value.values + values.values)))
        if value.operand == values.operand
        else None
    )


@rule("VALUES", "COLUMN is|'by? VALUES", "VALUES COLUMN", weight=1.0)
def qualify_values(column: ColumnInfo, values: InSet) -> Scored | None:
    return (
        with_features(values, value_of_flag=-bool(column.flag_predicates))
        if values.operand == column.reference
        else None
    )


@rule("NUMBERS", "NUMBER", "NUMBER ,|and|or NUMBERS", "NUMBER , and|or NUMBERS")
def join_numbers(number: Quantity, numbers: tuple[Scalar, ...] = ()) -> tuple[Scalar, ...] | None:
    return (make_constant(number.value).value, *numbers) if len(numbers) < 12 else None


@rule("VALUES", "COLUMN is|'number|#? NUMBERS", "leading:NUMBERS COLUMN", weight=0.3)
def select_numbers(
    column: ColumnInfo, numbers: tuple[Scalar, ...] = (), leading: tuple[Scalar, ...] = ()
) -> Scored | None:
    values = numbers or leading
    if column.column.type not in ("integer", "number") or not all(column.contains_number(float(v)) for v in values):
        return None
    is_continuous = column.is_numeric and column.column.distinct > 30
    return with_features(
        InSet(column.reference, values), equals_leading_number=bool(leading), equals_continuous=is_continuous
    )


@rule("CONDITION", "VALUES")
def filter_by_values(values: InSet) -> InSet:
    return values


@rule("CONDITION", "side:from|'to|into VALUES", weight=0.0)
def filter_by_route_end(context: ParseContext, side: str, values: InSet) -> Scored | None:
    info = context.schema.get_column(values.operand)
    is_match = info and info.has_word_in("start_name" if side == "from" else "end_name")
    return (
        with_features(values, value_route_end=1) if is_match and info and context.schema.get_counterpart(info) else None
    )


@rule("CONDITION", "COLUMN", weight=0.2)
def filter_by_flag(column: ColumnInfo) -> Predicate | None:
    return column.flag_predicates[0] if column.flag_predicates else None


@rule("CONDITION", "with COLUMN", "with? negation:not COLUMN", "negation:not with COLUMN", weight=-0.6)
def filter_by_presence(column: ColumnInfo, negation: str = "") -> Scored | None:
    """An amount is present when it is above zero, and any other column when it is not blank."""
    has_zeros = column.is_numeric and column.contains_number(0)
    if column.flag_predicates or not (has_zeros or column.column.missing):
        return None
    if has_zeros and (column.column.low == 0 or not column.column.missing):
        is_signed = column.column.low != 0
        return with_features(
            Comparison(column.reference, "=" if negation else ">", Constant(0)), presence_signed=is_signed
        )
    return with_features(
        IsNull(column.reference) if negation else Not(IsNull(column.reference)), presence_not_blank=not negation
    )


@rule("CONDITION", "COLUMN", weight=-2.2)
def filter_by_occurrence(children: tuple[Phrase, ...], column: ColumnInfo) -> Scored | None:
    """A verb or a modifier that names an amount or a date selects the rows that have one: "discounted", "shipped"."""
    presence = filter_by_presence(column) if column.is_numeric or column.is_date else None
    is_verb = children[0].has_feature("link_verb") and not children[0].has_feature("link_exact") and column.is_numeric
    return with_features(presence.value, occurrence_verb=is_verb) if presence else None


@rule("CONDITION", "COLUMN is? missing", "missing COLUMN", "COLUMN is? negation:not missing", weight=1.2)
def filter_by_blank(column: ColumnInfo, negation: str = "") -> Scored | None:
    blank = IsNull(column.reference)
    return with_features(Not(blank) if negation else blank, blank_never_occurs=not column.column.missing)


@rule("CONDITION", "COLUMN is? negation:not VALUES", weight=1.3)
def exclude_column_values(context: ParseContext, column: ColumnInfo, values: InSet) -> Predicate | None:
    return negate_condition(context, values) if values.operand == column.reference else None


@rule(
    "CONDITION",
    "not|exclude in|with|from? CONDITION",
    "not|exclude ENTITY|anyone who|in|from? CONDITION",
    "CONDITION excluded|removed",
    weight=1.0,
)
def negate_condition(context: ParseContext, condition: Predicate) -> Predicate:
    for info in context.schema.get_columns(condition):
        if info.flag_predicates and condition in info.flag_predicates:
            return info.flag_predicates[condition == info.flag_predicates[0]]
    match condition:
        case Not(operand):
            return operand
        case Comparison(left, operator, right):
            return Comparison(left, _OPPOSITE_OPERATORS[operator], right)
    return Not(condition)


@rule(
    "CONDITION",
    "first:CONDITION or|nor who|in|with? second:CONDITION",
    "either first:CONDITION or second:CONDITION",
    weight=0.5,
)
def join_alternatives(first: Predicate, second: Predicate) -> Or | None:
    if is_aggregated(first) != is_aggregated(second) or isinstance(first, Or) or first == second:
        return None
    if isinstance(first, InSet) and isinstance(second, InSet) and first.operand == second.operand:
        return None
    return Or((first, *(second.operands if isinstance(second, Or) else (second,))))


@rule("CONDITION", "with first:COLUMN or second:COLUMN", weight=-0.3)
def join_present_columns(first: ColumnInfo, second: ColumnInfo) -> Or | None:
    left, right = filter_by_presence(first), filter_by_presence(second)
    return join_alternatives(left.value, right.value) if left and right else None


@rule("CONDITION", "COLUMN negation:not? TEXT_MATCH TEXT", "owner:with|word|letter? text:TEXT 'in COLUMN", weight=0.8)
def match_column_text(
    column: ColumnInfo, text: str, text_match: str = "", negation: str = "", owner: str = ""
) -> Scored | None:
    if column.column.type != "text" or not (text_match or column.column.distinct > 30):
        return None
    match = TextMatch(column.reference, text, text_match or "contains")  # type: ignore[arg-type]
    return with_features(
        Not(match) if negation else match, text_without_verb=not (text_match or owner), text_in_name=bool(owner)
    )


@rule("CONDITION", "TEXT_MATCH TEXT", weight=-1.5)
def match_any_text(context: ParseContext, text_match: str, text: str) -> list[Scored | None]:
    columns = [info for info in context.schema.columns.values() if info.column.kind == "text"]
    columns = columns or [info for info in (context.schema.label_column,) if info]
    return [
        match_column_text(info, text, text_match) for info in columns[:3] if "includ" not in context.request.lower()
    ]


@rule("BOUND", "COMPARE NUMBER", "NUMBER compare:ONWARD", "negation:not COMPARE NUMBER", weight=0.5)
def read_bound(compare: ComparisonOperator, number: Quantity, negation: str = "") -> Bound:
    return Bound(_OPPOSITE_OPERATORS[compare] if negation else compare, number)


@rule("BOUND", "between low:NUMBER and|to high:NUMBER", "low:NUMBER to COMPARE? high:NUMBER", weight=0.5)
def read_range(context: ParseContext, low: Quantity, high: Quantity, compare: str = "<=") -> Bound | None:
    years = [
        int(str(info.column.high)[:4]) for info in context.schema.time_columns if str(info.column.high)[:4].isdigit()
    ]
    is_years = (
        not (low.unit or high.unit)
        and 1900 < low.value < high.value <= max(years, default=0) + 1
        and high.value % 100 > 0
    )
    if is_years or compare[0] != "<":
        return None
    value = low.value
    if 0 < value < 1000 <= high.value and high.value % 1000 == 0:  # "50-100k" shares its magnitude
        factor = next((size for size in (1e9, 1e6) if value * size < high.value), 1e3)
        value *= factor if value * factor < high.value and high.value / value > 200 else 1
    return (
        Bound(">=", Quantity(value, low.unit or high.unit), high.value, "<" if compare == "<" else "<=")
        if value < high.value
        else None
    )


@rule("BOUND", "BOUND MEASUREMENT_UNIT|percent|currency", weight=0.3)
def attach_bound_unit(bound: Bound, measurement_unit: MeasurementUnit | None = None, percent: str = "") -> Bound | None:
    unit: QuantityUnit = measurement_unit or ("percent" if percent else "currency")
    return None if bound.quantity.unit else replace(bound, quantity=replace(bound.quantity, unit=unit))


@rule("BOUND", "SIGN")
def read_sign(sign: ComparisonOperator) -> Bound:
    return Bound(sign, Quantity(0))


@rule("BOUND", "first:BOUND and|but second:BOUND", weight=0.5)
def join_bounds(first: Bound, second: Bound) -> Bound | None:
    is_range = first.upper is None and second.upper is None and (first.operator[0], second.operator[0]) == (">", "<")
    if not is_range or first.quantity.value >= second.quantity.value:
        return None
    return Bound(first.operator, first.quantity, second.quantity.value, second.operator)


def convert_quantity(
    context: ParseContext, operand: Expression, unit: object
) -> tuple[Expression, float, Features] | None:
    """Return `operand`, the factor from `unit` to its own unit and the features of that fit; None if they clash."""
    columns = context.schema.get_columns(operand)
    info = columns[0] if len(columns) == 1 else None
    if isinstance(unit, MeasurementUnit):
        if isinstance(operand, DateDifference):
            return (
                (replace(operand, unit=unit.name), 1, {"unit_matches": 0.7}) if unit.name in SECONDS_PER_UNIT else None
            )
        if info and info.unit:
            is_usable = info.unit.dimension == unit.dimension
            return (
                (operand, unit.size / info.unit.size, {"unit_matches": 1 if info.unit == unit else 0.5})
                if is_usable
                else None
            )
        is_related = bool(info and info.roots & _DIMENSION_ROOTS[unit.dimension])
        return None if info and info.is_money else (operand, 1, {"unit_matches": 0.7 * is_related, "unit_assumed": 1})
    if isinstance(operand, DateDifference):
        return None if unit else (operand, 1, {"unit_assumed": 1})
    if (unit == "percent" and info and not is_aggregated(operand)) or (
        unit == "percent" and isinstance(operand, Aggregate) and info
    ):
        is_fraction = info.column.unit != "%" and not info.contains_number(1.01) and info.column.type == "number"
        return operand, 0.01 if is_fraction else 1, {"unit_matches": info.column.semantics.quantity == "rate"}
    return operand, 1, {"unit_matches": unit == "currency" and bool(info and info.is_money)}


_DIMENSION_ROOTS = {
    "duration": {"durat", "time", "tenur", "runtim", "length", "delay", "wait", "experi"},
    "length": {"distanc", "length", "height", "depth", "elev", "altitud", "width"},
    "mass": {"weight", "mass"},
}


@rule("CONDITION", "NUMERIC is|lasting|total? BOUND", "BOUND of|in? NUMERIC", "NUMERIC lasting? BOUND old", weight=1.2)
def compare_with_bound(context: ParseContext, numeric: Expression, bound: Bound) -> Scored | None:
    conversion = convert_quantity(context, numeric, bound.quantity.unit)
    if conversion is None:
        return None
    operand, factor, features = conversion
    low = make_constant(round(bound.quantity.value * factor, 10))
    predicate: Predicate = Comparison(operand, bound.operator, low)
    if bound.upper is not None:
        high = make_constant(round(bound.upper * factor, 10))
        is_closed = (bound.operator, bound.upper_operator) == (">=", "<=")
        predicate = (
            Between(operand, low.value, high.value)  # type: ignore[arg-type]
            if is_closed
            else And((predicate, Comparison(operand, bound.upper_operator, high)))
        )
    info = context.schema.get_column(operand)
    is_outside = info is not None and not info.contains_number(float(low.value)) and bound.upper is None
    return Scored(predicate, features | {"bound_outside_data": is_outside})


@rule("CONDITION", "either? first:NUMERIC or second:NUMERIC is? BOUND", weight=2.0)
def compare_either_column(context: ParseContext, first: Expression, second: Expression, bound: Bound) -> Or | None:
    left, right = compare_with_bound(context, first, bound), compare_with_bound(context, second, bound)
    return join_alternatives(left.value, right.value) if left and right else None


@rule("CONDITION", "at least one CONDITION", "with? at least one COLUMN", weight=2.0)
def read_existence(condition: Predicate | None = None, column: ColumnInfo | None = None) -> Predicate | Scored | None:
    return condition or (filter_by_presence(column) if column else None)


@rule("CONDITION", "never with|in? CONDITION", weight=1.8)
def exclude_groups_with_rows(condition: Predicate) -> Comparison | None:
    return None if is_aggregated(condition) else Comparison(Aggregate("count", where=condition), "=", Constant(0))


@rule("CONDITION", "COLUMN is? BOUND", weight=1.2)
def select_ranges(column: ColumnInfo, bound: Bound) -> InSet | None:
    """Return the range labels of `column` that lie inside `bound`, unless one of them straddles it."""
    value = bound.quantity.value
    low, high = (value, bound.upper or inf) if bound.operator[0] == ">" else (-inf, value)
    low, high = low + 1e-10 * (bound.operator == ">"), high - 1e-10 * (bound.operator == "<")
    ranges = column.value_ranges.items()
    inside = tuple(label for label, (first, last) in ranges if low <= first and last <= high)
    overlapping = [label for label, (first, last) in ranges if first < high and low < last]
    return InSet(column.reference, inside) if inside and set(overlapping) <= set(inside) else None


def list_implicit_operands(context: ParseContext, unit: object) -> list[tuple[Expression, Features]]:
    """Return what a number in `unit` may be compared with when the request does not say, with the evidence for each."""
    schema = context.schema
    operands: list[tuple[Expression, Features]] = []
    for info in schema.numeric_columns + [info for info in schema.columns.values() if info.value_ranges]:
        evidence = {
            "implicit_mentioned": bool(context.mentions.get(info.id)),
            "implicit_on_chart": info.id in context.chart_column_ids,
            "implicit_main_measure": info is schema.main_measure,
            "implicit_main_amount": info is schema.main_measure and unit == "currency" and info.is_additive,
            "implicit_age": "age" in info.roots and unit is None,
        }
        is_unsupported = not any(evidence.values()) and not (
            info.is_money if unit == "currency" else unit and info.unit
        )
        operands.append(
            (info.reference, {**evidence, "implicit_unsupported": is_unsupported and len(schema.numeric_columns) > 1})
        )
    return operands + [(duration, {}) for duration in schema.durations if isinstance(unit, MeasurementUnit)]


@rule("CONDITION", "lasting? BOUND old?", weight=-2.0)
def compare_implicit_column(context: ParseContext, bound: Bound) -> list[Scored]:
    results = []
    for operand, evidence in list_implicit_operands(context, bound.quantity.unit):
        info = context.schema.get_column(operand)
        result = (
            with_features(select_ranges(info, bound))
            if info and info.value_ranges
            else compare_with_bound(context, operand, bound)
        )
        if result and (result.features.get("unit_matches") or not isinstance(bound.quantity.unit, MeasurementUnit)):
            is_unsupported = bool(evidence.get("implicit_unsupported")) and not result.features.get("unit_matches")
            is_unsupported |= (
                bound.quantity.unit is None and 1900 < bound.quantity.value < 2100 and bound.quantity.value % 100 > 0
            )
            results.append(Scored(result.value, result.features | evidence | {"implicit_unsupported": is_unsupported}))
    return results


@rule("CONDITION", "COMPARATIVE than NUMBER", weight=1.5)
def compare_by_adjective(context: ParseContext, comparative: Ranking, number: Quantity) -> Scored | None:
    assert comparative.measure is not None
    return compare_with_bound(
        context, comparative.measure, Bound(">" if comparative.direction == "max" else "<", number)
    )


@rule(
    "CONDITION", "left:NUMERIC is? COMPARE right:NUMERIC", "compare:DEGREE left:NUMERIC than right:NUMERIC", weight=0.8
)
def compare_columns(left: Expression, compare: ComparisonOperator, right: Expression) -> Comparison | None:
    return Comparison(left, compare, right) if left != right else None


@rule("CONDITION", "left:DATE is? COMPARE right:DATE", weight=1.2)
def compare_dates(
    context: ParseContext, left: ColumnRef, compare: ComparisonOperator, right: ColumnRef
) -> Comparison | None:
    are_dates = context.schema.columns[left.id].is_date == context.schema.columns[right.id].is_date
    return compare_columns(left, compare, right) if are_dates else None


@rule(
    "CONDITION",
    "BOUND between start:DATE and|to end:DATE",
    "end:DATE lasting? BOUND after|of|from start:DATE",
    weight=1.8,
)
def compare_time_between(context: ParseContext, bound: Bound, start: ColumnRef, end: ColumnRef) -> Scored | None:
    return (
        compare_with_bound(context, DateDifference(start, end), bound) if start != end and bound.quantity.unit else None
    )


@rule("CONDITION", "end:DATE in? BOUND", "lasting? BOUND to end:DATE", weight=0.8)
def compare_time_until(context: ParseContext, bound: Bound, end: ColumnRef) -> Scored | None:
    span = context.schema.date_span
    return compare_time_between(context, bound, span[0].reference, end) if span else None


@rule(
    "CONDITION",
    "left:COLUMN is? relation:different|differ|differs|same|matches|equals|not|=|!= from|than|to|as? right:COLUMN",
    "relation:different|same left:COLUMN than|from|as|and right:COLUMN",
    "left:COLUMN and right:COLUMN relation:different|differ|same|match",
    weight=0.8,
)
def compare_paired_columns(left: ColumnInfo, relation: str, right: ColumnInfo) -> Comparison | None:
    shared_values = set(left.column.values) & set(right.column.values)
    if (
        left is right
        or left.column.type != right.column.type
        or not shared_values
        or left.flag_predicates
        or (left.is_numeric and relation in ("nor", "neither", "no", "without"))
    ):
        return None
    is_different = relation.startswith("differ") or relation in ("not", "!=", "<>", "other")
    first, second = sorted((left.id, right.id))
    return Comparison(ColumnRef(first), "!=" if is_different else "=", ColumnRef(second))


@rule("CONDITION", "relation:different|same COLUMN", weight=-0.5)
def compare_with_counterpart(context: ParseContext, relation: str, column: ColumnInfo) -> Scored | None:
    other = context.schema.get_counterpart(column)
    is_named = bool(other and context.mentions.get(other.id, set()) ^ context.mentions.get(column.id, set()))
    return with_features(compare_paired_columns(column, relation, other), counterpart_named=is_named) if other else None


@rule(
    "CONDITION",
    "NUMERIC is? COMPARE overall? STATISTIC",
    "COMPARE overall? STATISTIC of? NUMERIC",
    "compare:DEGREE NUMERIC than overall? STATISTIC",
    weight=1.8,
)
def compare_with_average(
    numeric: Expression, compare: ComparisonOperator, statistic: Statistic, overall: str = ""
) -> Comparison | None:
    if statistic.function not in ("mean", "median", "quantile"):
        return None
    return Comparison(
        numeric,
        compare,
        PartitionAggregate(Aggregate(statistic.function, numeric, quantile=statistic.quantile), filtered=not overall),
    )


@rule("CONDITION", "COMPARATIVE than overall? STATISTIC", weight=1.8)
def compare_adjective_with_average(comparative: Ranking, statistic: Statistic) -> Comparison | None:
    assert comparative.measure is not None
    return compare_with_average(comparative.measure, ">" if comparative.direction == "max" else "<", statistic)


@rule("CONDITION", "COMPARE overall? STATISTIC", "COMPARE overall rate?", weight=0.3)
def compare_group_with_average(compare: ComparisonOperator, statistic: Statistic | None = None) -> Comparison | None:
    return Comparison(MEASURE, compare, PartitionAggregate(MEASURE)) if statistic in (None, Statistic("mean")) else None


@rule("CONDITION", "BOUND ENTITY", "BOUND 'times", "COUNT is? BOUND", weight=0.8)
def compare_group_count(context: ParseContext, bound: Bound, entity: Entity = ROWS) -> Scored | None:
    is_period = entity.key is not None and not isinstance(entity.key, ColumnRef)
    return None if bound.quantity.unit or is_period else compare_with_bound(context, entity.count, bound)


@rule("CONDITION", "COMPARE once", "only once", weight=1.0)
def compare_count_with_one(compare: ComparisonOperator = "=") -> Comparison:
    return Comparison(Aggregate("count"), compare, Constant(1))


@rule("CONDITION", "MEASURE is? BOUND", "BOUND of|in? MEASURE", weight=1.2)
def compare_group_measure(context: ParseContext, measure: Expression, bound: Bound) -> Scored | None:
    return compare_with_bound(context, measure, bound) if is_aggregated(measure) else None


@rule("CONDITION", "anyone? BOUND", weight=-1.5)
def compare_shown_measure(context: ParseContext, bound: Bound, anyone: str = "") -> Scored | None:
    result = (
        compare_with_bound(context, MEASURE, bound) if not isinstance(bound.quantity.unit, MeasurementUnit) else None
    )
    return with_features(result.value, bound_on_groups=bool(anyone)) if result else None


@rule("CONDITION", "lose|losing|lost money", "unprofitable", "loss making", "at|make|made loss", weight=1.5)
def filter_by_loss(context: ParseContext) -> list[Comparison]:
    profits = [info for info in context.schema.numeric_columns if "profit" in info.roots]
    return [Comparison(info.reference, "<", Constant(0)) for info in profits]


@rule("CONDITION", "outcome:win|won|lose|lost|draw|drew|drawn|tie|tied", weight=-1.0)
def compare_scores(context: ParseContext, outcome: str) -> list[Scored | None]:
    """A result that no column states is a comparison of two paired scores, from the side that the request names."""
    results = []
    for info in context.schema.numeric_columns:
        if info.roots & {"score", "goal", "point"} and (other := context.schema.get_counterpart(info)):
            qualifiers = info.roots - other.roots
            is_named = any(token.text in qualifiers for token in context.tokens) or any(
                context.schema.columns[column_id].roots & qualifiers
                for column_id in context.chart_column_ids
                if column_id in context.schema.columns
            )
            if outcome[0] not in "dt":
                comparison = Comparison(info.reference, ">" if outcome[0] == "w" else "<", other.reference)
                results.append(with_features(comparison, counterpart_named=is_named, guess=not is_named))
            elif info.id < other.id:
                results.append(with_features(Comparison(info.reference, "=", other.reference), counterpart_named=1))
    return results
