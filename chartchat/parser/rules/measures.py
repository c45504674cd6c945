"""Rules for what is measured.

A NUMERIC is a number on each row. A MEASURE is a NUMERIC or an aggregate of one. A TERM is an aggregate that can
stand in a ratio. An ENTITY is something to count.
"""

from copy import replace

from chartchat.parser.aggregation import apply_statistic, get_total, is_additive, restrict_measure
from chartchat.parser.compose import Scored, rule, with_features
from chartchat.parser.lexicon import MeasurementUnit
from chartchat.parser.phrases import (
    ROWS,
    TIME,
    Calculation,
    Entity,
    ParseContext,
    Phrase,
    Quantity,
    Ranking,
    Scaling,
    Statistic,
)
from chartchat.parser.schema import ColumnInfo
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    ArithmeticOperator,
    ColumnRef,
    Comparison,
    Constant,
    DateDifference,
    Expression,
    InSet,
    Labeled,
    Offset,
    Predicate,
    Rate,
    TimeBucket,
    get_column_ids,
    is_aggregated,
)
from chartchat.query.periods import SECONDS_PER_UNIT

_ONE = Quantity(1)


@rule("NUMBER", "NUMBER_WORD", weight=-0.3)
def read_number_word(number_word: str) -> Quantity:
    return Quantity(int(number_word))


@rule("ORDINAL", "ORDINAL_WORD")
def read_ordinal_word(ordinal_word: str) -> int:
    return int(ordinal_word)


@rule("NUMBER", "NUMBER MAGNITUDE", "a MAGNITUDE", weight=0.5)
def scale_number(magnitude: str, number: Quantity = _ONE) -> Quantity:
    return replace(number, value=number.value * float(magnitude))


@rule("NUMBER", "NUMBER percent|currency|MEASUREMENT_UNIT", "an|a MEASUREMENT_UNIT", weight=0.3)
def attach_unit(
    number: Quantity = _ONE, percent: str = "", measurement_unit: MeasurementUnit | None = None
) -> Quantity | None:
    return None if number.unit else replace(number, unit=measurement_unit or ("percent" if percent else "currency"))


@rule("NUMERIC", "COLUMN")
def read_numeric_column(column: ColumnInfo) -> Scored | None:
    return with_features(column.reference, numeric_flag=bool(column.flag_predicates)) if column.is_numeric else None


@rule(
    "NUMERIC",
    "left:NUMERIC minus|plus|times right:NUMERIC",
    "difference between left:NUMERIC and right:NUMERIC",
    weight=0.8,
)
def combine_columns(left: Expression, right: Expression, plus: str = "", times: str = "") -> Arithmetic | None:
    is_left_associative = not isinstance(right, Arithmetic) or (right.operator == "*" and not times)
    return (
        Arithmetic(left, "+" if plus else "*" if times else "-", right)
        if left != right and is_left_associative
        else None
    )


@rule("NUMERIC", "left:NUMERIC and right:NUMERIC combined", "combined left:NUMERIC and right:NUMERIC", weight=1.0)
def add_columns(left: Expression, right: Expression) -> Arithmetic | None:
    return combine_columns(left, right, plus="+")


@rule("NUMERIC", "NUMERIC times|divided_by NUMBER", weight=0.5)
def scale_column(numeric: Expression, number: Quantity, times: str = "", divided_by: str = "") -> Arithmetic | None:
    is_valid = number.value and not number.unit and divided_by != "over"
    return Arithmetic(numeric, "*" if times else "/", Constant(number.value)) if is_valid else None


@rule("NUMERIC", "NUMERIC currency|sold", "currency NUMERIC", weight=0.3)
def drop_unit_word(context: ParseContext, numeric: Expression, currency: str = "") -> Expression | None:
    """The second word of "units sold" or "budget dollars" names no other column."""
    info = context.schema.get_column(numeric)
    return numeric if info and (info.is_money or not (currency and info.column.semantics.quantity)) else None


@rule("NUMERIC", "share|stock|unit NUMERIC", weight=0.8)
def drop_priced_noun(context: ParseContext, numeric: Expression) -> Expression | None:
    info = context.schema.get_column(numeric)
    return numeric if info and [word.text for word in info.words] == ["price"] else None


@rule("NUMERIC", "ALIAS operand:NUMERIC", weight=1.5)
def name_formula(alias: str, operand: Expression) -> Labeled | None:
    return Labeled(operand, alias) if isinstance(operand, Arithmetic | DateDifference) else None


@rule("MEASURE", "ALIAS operand:MEASURE", weight=1.5)
def name_ratio(alias: str, operand: Expression) -> Labeled | None:
    return name_formula(alias, operand) if is_aggregated(operand) else None


@rule("DURATION_NAME", "duration", "UNIT", "duration in UNIT", "count_of UNIT", "UNIT elapsed|passed|lasting")
def read_duration_name(unit: str = "") -> str | None:
    return unit if not unit or unit in SECONDS_PER_UNIT else None


def _make_duration(context: ParseContext, start: ColumnRef, end: ColumnRef, unit: str) -> DateDifference | None:
    columns = context.schema.columns
    if start == end or not (columns[start.id].is_date and columns[end.id].is_date):
        return None
    return DateDifference(start, end, unit or context.schema.get_duration_unit(start, end))  # type: ignore[arg-type]


@rule(
    "NUMERIC",
    "unit:DURATION_NAME lasting? between start:DATE and|to end:DATE",
    "start:DATE to end:DATE unit:DURATION_NAME",
    "end:DATE minus start:DATE",
    "difference between start:DATE and end:DATE",
    weight=1.5,
)
def measure_between_dates(
    context: ParseContext, start: ColumnRef, end: ColumnRef, unit: str = ""
) -> DateDifference | None:
    return _make_duration(context, start, end, unit)


@rule("NUMERIC", "unit:DURATION_NAME lasting? to|until end:DATE", "end:DATE unit:DURATION_NAME", weight=0.3)
def measure_until_date(context: ParseContext, end: ColumnRef, unit: str) -> DateDifference | None:
    start = context.schema.date_span[0] if context.schema.date_span else context.schema.time_column
    return _make_duration(context, start.reference, end, unit) if start else None


@rule("NUMERIC", "duration", weight=-0.8)
def measure_row_duration(context: ParseContext) -> list[DateDifference]:
    return context.schema.durations


@rule("NUMERIC", "GRADED", "graded:COMPARATIVE", weight=-0.3)
def read_graded_column(context: ParseContext, graded: Ranking) -> Expression | None:
    info = context.schema.get_column(graded.measure)
    return None if info and info.is_time else graded.measure


@rule("TARGET_UNIT", "'in MEASUREMENT_UNIT", weight=0.5)
def read_target_unit(measurement_unit: MeasurementUnit) -> MeasurementUnit:
    return measurement_unit


@rule("ENTITY", "COLUMN")
def count_column_values(column: ColumnInfo) -> Scored | None:
    if column.is_time:
        return with_features(Entity(column=column), entity_event=1)
    if column.flag_predicates or (column.is_numeric and not column.is_discrete):
        return None
    is_row = column.column.distinct == column.row_count or (column.is_unique and column.column.kind != "identifier")
    return with_features(
        Entity(None if is_row else column.reference, column),
        entity_key=column.column.kind == "identifier" or is_row,
        entity_numeric=column.is_numeric,
    )


@rule("ENTITY", "UNIT", weight=-1.2)
def count_periods(context: ParseContext, unit: str) -> Entity | None:
    is_available = any(info.is_date or unit == "year" for info in context.schema.time_columns)
    return Entity(TimeBucket(TIME, unit)) if unit in SECONDS_PER_UNIT and is_available else None


@rule("COUNT", "count|count_of", "count_of|count distinct", "distinct count", "ENTITY volume", "volume of", weight=0.6)
def read_count(
    children: tuple[Phrase, ...], distinct: str = "", count_of: str = "", entity: Entity | None = None
) -> Scored | None:
    is_bare = count_of == "number" and children[-1].end - children[0].start == 1
    return with_features(entity or ("distinct" if distinct else "count"), count_bare_number=is_bare)


@rule("COUNT", "'distinct|'unique", weight=0.2)
def read_distinct_count() -> str:
    return "distinct"


@rule("STATISTIC", "AGGREGATE", "QUANTILE")
def read_statistic(aggregate: str = "quantile", quantile: str | None = None) -> Statistic:
    return Statistic(aggregate, float(quantile) if quantile else None)  # type: ignore[arg-type]


@rule("STATISTIC", "ORDINAL percentile", weight=1.0)
def read_percentile(ordinal: int) -> Statistic | None:
    return Statistic("quantile", ordinal / 100) if 0 < ordinal < 100 else None


@rule("MEASURE", "NUMERIC")
def measure_column(context: ParseContext, numeric: Expression) -> Scored | None:
    info = context.schema.get_column(numeric)
    return with_features(
        numeric,
        measure_discrete=bool(info and info.is_discrete and not info.is_additive and info.row_count > 30),
        measure_discrete_count=bool(info and info.is_discrete and info.is_additive and info.row_count > 30),
        measure_additive=bool(info and info.is_additive),
    )


@rule("MEASURE", "STATISTIC of|count_of? NUMERIC", weight=1.0)
def aggregate_column(statistic: Statistic, numeric: Expression) -> Aggregate:
    return apply_statistic(statistic, numeric)


@rule("MEASURE", "STATISTIC of? DATE", weight=0.3)
def aggregate_year(context: ParseContext, statistic: Statistic, date: ColumnRef) -> Aggregate | None:
    info = context.schema.columns[date.id]
    is_attribute = not info.is_date and len(info.words) > 1  # "year built", not the table's own year
    return apply_statistic(statistic, date) if is_attribute and statistic.function != "sum" else None


@rule("MEASURE", "EXTREME ENTITY? NUMERIC", weight=0.2)
def aggregate_extreme(extreme: str, numeric: Expression, entity: Entity = ROWS) -> Aggregate | None:
    function = {"max": "max", "min": "min"}.get(extreme) if entity.key is None else None
    return Aggregate(function, numeric) if function else None  # type: ignore[arg-type]


@rule("MEASURE", "SUPERLATIVE", weight=-0.2)
def aggregate_superlative(superlative: Ranking) -> Aggregate:
    return Aggregate("max" if superlative.direction == "max" else "min", superlative.measure)


@rule("MEASURE", "STATISTIC ENTITY size", "STATISTIC ENTITY NUMERIC", weight=1.0)
def aggregate_per_entity(
    context: ParseContext, statistic: Statistic, entity: Entity, numeric: Expression | None = None, size: str = ""
) -> Scored | None:
    """The average order value is the mean of each order's total."""
    main_measure = context.schema.main_measure
    operand = numeric or (main_measure.reference if main_measure and size == "size" else context.schema.amount)
    if (
        operand is None
        or statistic.function == "sum"
        or (entity.key and not (entity.column and entity.column.column.kind == "identifier"))
    ):
        return None
    if entity.key and is_additive(context.schema, operand):
        measure = replace(apply_statistic(statistic, Aggregate("sum", operand)), per=(entity.key,))
        return with_features(measure, measure_implicit=numeric is None)
    return with_features(apply_statistic(statistic, operand), measure_implicit=numeric is None)


@rule("MEASURE", "CONDITION ENTITY? rate", "'rate of CONDITION", weight=1.5)
def measure_rate(children: tuple[Phrase, ...], condition: Predicate, rate: str = "rate") -> Scored | None:
    is_period = TIME.id in get_column_ids(condition)
    if is_period or is_aggregated(condition):
        return None
    is_amount = isinstance(condition, Comparison) and any(
        child.has_feature("rule_filter_by_occurrence") for child in children
    )
    return with_features(Rate(condition), rate_as_percent=rate not in ("rate", "ratio"), guess=is_amount)


@rule("MEASURE", "COLUMN", weight=-1.5)
def measure_flag(column: ColumnInfo) -> Rate | None:
    return Rate(column.flag_predicates[0]) if column.flag_predicates else None


@rule("MEASURE", "STATISTIC COLUMN", weight=0.3)
def average_flag(statistic: Statistic, column: ColumnInfo) -> Rate | None:
    return measure_flag(column) if statistic.function == "mean" else None


@rule("MEASURE", "NUMERIC? margin", weight=0.8)
def measure_margin(context: ParseContext, numeric: Expression | None = None) -> Labeled | None:
    amounts = [info for info in context.schema.numeric_columns if info.is_additive]
    profits = [info for info in amounts if "profit" in info.roots and numeric in (None, info.reference)]
    revenues = [info for info in amounts if info.roots & {"revenu", "sale", "turnov"}]
    if len(profits) != 1 or not revenues:
        return None
    revenue = min(revenues, key=lambda info: len(info.words))
    ratio = Arithmetic(Aggregate("sum", profits[0].reference), "percent", Aggregate("sum", revenue.reference))
    return Labeled(ratio, "profit margin")


@rule("TERM", "MEASURE")
def make_total_term(measure: Expression) -> Expression | None:
    return None if isinstance(measure, Rate) else get_total(measure)


@rule("TERM", "count_of? ENTITY", weight=-0.3)
def make_count_term(entity: Entity) -> Aggregate | None:
    return None if entity.column and entity.column.is_time else entity.count


@rule("TERM", "count_of? CONDITION", "CONDITION TERM", weight=-0.8)
def make_conditional_term(condition: Predicate, term: Expression = ROWS.count) -> Expression | None:
    is_plain = isinstance(term, Aggregate) and term.where is None and isinstance(condition, InSet)
    return restrict_measure(term, condition) if is_plain else None


@rule(
    "MEASURE",
    "left:TERM divided_by|as_percent_of right:TERM",
    "'ratio of|between left:TERM to|and|versus right:TERM",
    "left:TERM to|versus right:TERM 'ratio",
    weight=1.8,
)
def divide_terms(left: Expression, right: Expression, as_percent_of: str = "", divided_by: str = "") -> Scored | None:
    if left == right:
        return None
    is_count = isinstance(right, Aggregate) and right.function in ("count", "distinct") and right.where is None
    ratio = Arithmetic(left, "percent" if as_percent_of else "/", right)
    return with_features(ratio, ratio_by_count=is_count and not as_percent_of, ratio_over=divided_by == "over")


@rule("MEASURE", "left:TERM per NUMBER? NUMERIC", "left:TERM per NUMBER ENTITY", weight=1.5)
def divide_per_unit(
    context: ParseContext,
    left: Expression,
    numeric: Expression | None = None,
    number: Quantity | None = None,
    entity: Entity | None = None,
) -> Scored | None:
    right = get_total(numeric) if numeric else entity.count if entity else None
    if right is None or (number and not number.is_count) or not isinstance(left, Aggregate) or left == right:
        return None
    is_mean = left.function == "mean"
    if is_mean and left.operand is not None and not left.per:
        left = replace(left, function="sum")
    elif left.function not in ("sum", "count", "distinct"):
        return None
    ratio = Arithmetic(left, "/", right)
    info = context.schema.get_column(numeric)
    return with_features(
        Arithmetic(ratio, "*", Constant(number.value)) if number else ratio,
        ratio_per_discrete=bool(info and info.is_discrete and not info.is_additive),
    )


@rule(
    "MEASURE", "left:MEASURE minus|plus right:MEASURE", "difference between left:MEASURE and right:MEASURE", weight=0.6
)
def combine_aggregates(left: Expression, right: Expression, plus: str = "") -> Arithmetic | None:
    if not (is_aggregated(left) and is_aggregated(right)) or left == right:
        return None
    return Arithmetic(left, "+" if plus else "-", right)


@rule("PER", "per|each ENTITY", "an|a ENTITY", "each:across ENTITY")
def read_denominator(entity: Entity, per: str = "", each: str = "") -> Scored | None:
    is_period = isinstance(entity.key, TimeBucket)
    if entity.column and entity.column.is_time:
        return None
    is_few = bool(
        entity.key
        and entity.column
        and entity.column.column.distinct <= 25
        and not entity.column.column.semantics.entity
    )
    return with_features(
        entity,
        per_row=entity.key is None,
        per_period=is_period,
        per_category=is_few,
        per_without_word=not per,
        per_each=bool(each),
    )


@rule("PER", "'in average|typical UNIT", weight=2.0)
def read_typical_period(context: ParseContext, unit: str) -> Entity | None:
    return count_periods(context, unit)


@rule("PER", "PERIODIC", weight=-0.5)
def read_periodic_denominator(context: ParseContext, periodic: str) -> Entity | None:
    return count_periods(context, periodic)


@rule("OPERATION", "CALCULATION", weight=0.4)
def read_calculation(calculation: str) -> Scored | None:
    return with_features(Calculation(calculation), calculation_change=calculation == "change")


@rule("OPERATION", "LAG", weight=0.6)
def read_lag(lag: str) -> Calculation:
    return Calculation("change", Offset(1, lag))  # type: ignore[arg-type]


@rule(
    "OPERATION",
    "CALCULATION from|versus|on|over|since last UNIT",
    "CALCULATION from|versus|on|over UNIT before",
    weight=2.5,
)
def read_change_since_previous(calculation: str, unit: str) -> Calculation | None:
    if unit not in SECONDS_PER_UNIT or calculation not in ("growth", "difference", "change", "decline"):
        return None
    return Calculation("difference" if calculation == "change" else calculation, Offset(1, unit))


@rule(
    "OPERATION",
    "rolling",
    "NUMBER rolling",
    "rolling over|of? NUMBER",
    "'rolling|moving|trailing NUMBER AGGREGATE",
    weight=1.2,
)
def read_rolling_mean(number: Quantity | None = None, aggregate: str = "mean") -> Scored | None:
    if number is None:
        return with_features(Calculation("rolling"), rolling_without_size=1)
    unit = number.unit.name if isinstance(number.unit, MeasurementUnit) else None
    if aggregate != "mean" or not 2 <= number.value <= 1000 or (number.unit and unit not in SECONDS_PER_UNIT):
        return None
    return with_features(Calculation("rolling", Offset(int(number.value), unit)))  # type: ignore[arg-type]


@rule("SCALING", "times|divided_by NUMBER", "multiply|divide by NUMBER", "per NUMBER", weight=0.3)
def scale_by_constant(
    number: Quantity, times: str = "", multiply: str = "", divided_by: str = "", per: str = ""
) -> Scaling | None:
    if not number.value or number.unit or divided_by == "over" or per:
        return None
    return Scaling("*" if times or multiply else "/", Constant(number.value))


@rule("SCALING", "divided_by|as_percent_of|per TERM", weight=-0.5)
def scale_by_term(
    context: ParseContext, term: Expression, as_percent_of: str = "", divided_by: str = ""
) -> Scaling | None:
    is_total = (isinstance(term, Aggregate) and term.function == "sum") or divided_by.startswith("divide")
    operator: ArithmeticOperator = "percent" if as_percent_of else "/"
    return (
        Scaling(operator, term)
        if context.current and term not in context.current.query.measures and is_total and divided_by != "over"
        else None
    )


@rule(
    "SCALING",
    "up:add|plus|increase|raise by? NUMBER TEXT?",
    "NUMBER up:increase|raise|markup|uplift|more|higher",
    "reduce|cut|subtract|minus|decrease by? NUMBER TEXT?",
    "NUMBER off|discount|lower|less|cut|reduction|decrease",
    weight=1.0,
)
def scale_by_percent(number: Quantity, up: str = "") -> Scaling | None:
    factor = round(1 + number.value / (100 if up else -100), 10)
    return Scaling("*", Constant(factor)) if number.unit == "percent" else None


@rule("FIRST", "first_time ENTITY|UNIT?", "first_time DATE", "new", weight=0.2)
def read_first_occurrence(date: ColumnRef = TIME, new: str = "") -> Scored | None:
    return with_features(date, first_new=bool(new))
