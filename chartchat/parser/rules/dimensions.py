"""Rules for how rows are grouped. A GROUP is an expression, and a DIMENSION is a GROUP in its role."""

from copy import replace
from itertools import pairwise

from chartchat.parser.compose import Scored, rule, with_features
from chartchat.parser.phrases import TIME, Bound, Dimension, Entity, Marker, ParseContext, Phrase, Quantity
from chartchat.parser.rules.conditions import convert_quantity, list_implicit_operands, negate_condition, select_ranges
from chartchat.parser.rules.periods import place_months_in_year
from chartchat.parser.schema import ColumnInfo
from chartchat.query.labels import describe_filter_briefly, describe_predicate
from chartchat.query.nodes import (
    AbsolutePeriod,
    And,
    Bins,
    ColumnRef,
    Comparison,
    Conditional,
    Constant,
    Expression,
    InPeriod,
    InSet,
    Or,
    Predicate,
    RelativePeriod,
    TimeBucket,
    TimePart,
    ValueGroups,
    get_column_ids,
    is_aggregated,
    substitute_node,
)
from chartchat.query.periods import SECONDS_PER_UNIT, parse_period

MAX_UNBINNED_VALUES = 60
_MAX_BANDS = 12


@rule("GROUP", "COLUMN")
def group_by_column(column: ColumnInfo) -> Scored | None:
    profile = column.column
    is_continuous = (
        column.is_numeric
        and not column.is_discrete
        and not (profile.type == "integer" and profile.distinct <= 25 < column.row_count / 4)
    )
    return with_features(
        column.reference,
        group_flag=bool(column.flag_predicates),
        group_discrete_number=column.is_numeric and not is_continuous and not column.flag_predicates,
        group_continuous_number=is_continuous,
        group_additive_number=column.is_numeric and column.is_additive,
        group_identifier=profile.kind in ("identifier", "text") and profile.distinct > MAX_UNBINNED_VALUES,
        group_date=column.is_date,
    )


@rule("GROUP", "ENTITY GROUP", weight=0.2)
def drop_owner_noun(
    context: ParseContext, children: tuple[Phrase, ...], entity: Entity, group: Expression
) -> Scored | None:
    """In "customer segment" the first noun only says whose attribute the second is."""
    owner = children[0]
    is_plain = context.schema.get_column(group) and not children[1].has_feature("rule_drop_owner_noun")
    if not is_plain or owner.has_feature("link_plural") or owner.end != children[1].start or owner.has_feature("guess"):
        return None
    is_individual = entity.key is None or bool(
        entity.column and (entity.column.column.semantics.entity or entity.column.column.distinct > 25)
    )
    return (
        with_features(group, owner_is_category=not is_individual)
        if entity.key != group and not (entity.column and entity.column.is_time)
        else None
    )


@rule("GROUP", "ENTITY", weight=-0.8)
def group_by_row(context: ParseContext, children: tuple[Phrase, ...]) -> Scored | None:
    label = context.schema.label_column
    features = children[0].features
    is_row = features.get("entity_topic") or (
        features.get("entity_generic") and label and label.is_unique and label.column.kind != "identifier"
    )
    return (
        with_features(label.reference, group_generic_row=not features.get("entity_topic")) if label and is_row else None
    )


@rule("GROUP", "NUMBER GROUP", weight=0.3)
def drop_group_count(context: ParseContext, number: Quantity, group: Expression) -> Expression | None:
    info = context.schema.get_column(group)
    return group if info and info.column.distinct == number.value and not (info.is_numeric or info.is_time) else None


@rule("GROUP", "count_of COLUMN", weight=0.3)
def group_by_count_column(column: ColumnInfo) -> ColumnRef | None:
    return column.reference if column.is_numeric and column.column.distinct <= 20 else None


@rule("GROUP", "UNIT", "PERIODIC", weight=0.2)
def group_by_time(context: ParseContext, unit: str = "", periodic: str = "") -> Scored | None:
    name = unit or periodic
    if not context.schema.time_columns and name in SECONDS_PER_UNIT:
        return None
    expression = TimeBucket(TIME, name) if name in SECONDS_PER_UNIT else TimePart(TIME, name)  # type: ignore[arg-type]
    is_shadowed = bool(unit) and context.schema.find_named_column(name) is not None
    return with_features(expression, group_unit_shadowed=is_shadowed, group_periodic=bool(periodic))


@rule("GROUP", "DATE UNIT", "UNIT of? DATE", weight=0.8)
def group_date_by_unit(context: ParseContext, date: ColumnRef, unit: str) -> Expression | None:
    result = group_by_time(context, "hour_of_day" if unit == "hour" else unit)
    is_name_word = unit == "day" and "day" not in context.request.lower()  # "date" belongs to the column's name
    return substitute_node(result.value, TIME, date) if result and not is_name_word else None


@rule("GROUP", "NUMERIC bin", "bin of? NUMERIC", weight=0.3)
def group_into_bins(context: ParseContext, numeric: Expression) -> Bins | None:
    info = context.schema.get_column(numeric)
    return None if info and info.is_discrete else Bins(numeric)


@rule("BIN_WIDTH", "bin of|by|'size|width? of? NUMBER", "NUMBER bin", weight=0.8)
def read_bin_width(number: Quantity) -> Quantity | None:
    return number if number.value > 0 else None


@rule("BIN_WIDTH", "into NUMBER bin", "count_of bin is? NUMBER", "with|use NUMBER bins|buckets", weight=1.6)
def read_bin_count(number: Quantity) -> int | None:
    return int(number.value) if number.is_count else None


@rule("BANDS", "first:BOUND ,|and|versus|/? BOUND", "first:BOUND , and BOUND", weight=0.5)
def start_bands(first: Bound, bound: Bound) -> tuple[Bound, ...] | None:
    return extend_bands((first,), bound)


@rule("BANDS", "NUMBER , BOUND", weight=0.5)
def start_bands_with_value(number: Quantity, bound: Bound) -> tuple[Bound, ...] | None:
    return (
        extend_bands((Bound("<=", number),), bound) if number.value < bound.quantity.value <= number.value + 1 else None
    )


@rule("BANDS", "BANDS ,|and|versus|/? BOUND", "BANDS , and BOUND", weight=1.5)
def extend_bands(bands: tuple[Bound, ...], bound: Bound) -> tuple[Bound, ...] | None:
    previous = bands[-1]
    previous_end = previous.upper if previous.upper is not None else previous.quantity.value
    is_open_ended = previous.upper is None and previous.operator[0] == ">"
    if len(bands) == 1 and is_open_ended and bound.operator[0] == "<" and bound.quantity.value <= previous_end:
        return bound, previous
    is_next = not is_open_ended and bound.operator[0] == ">" and bound.quantity.value >= previous_end
    return (*bands, bound) if is_next and len(bands) < _MAX_BANDS else None


@rule("GROUP", "COLUMN bin? :|into|of? BANDS", "bin COLUMN into|:|as BANDS", "BANDS of? COLUMN", weight=1.5)
def group_into_bands(context: ParseContext, column: ColumnInfo, bands: tuple[Bound, ...]) -> Scored | None:
    return _make_bands(context, column.reference, bands) if column.is_numeric or column.value_ranges else None


@rule("GROUP", "bin? :? BANDS", weight=-0.5)
def group_implicit_column_into_bands(context: ParseContext, bands: tuple[Bound, ...]) -> list[Scored]:
    unit = next((band.quantity.unit for band in bands if band.quantity.unit), None)
    results = (
        (_make_bands(context, operand, bands), evidence) for operand, evidence in list_implicit_operands(context, unit)
    )
    return [Scored(result.value, result.features | evidence) for result, evidence in results if result]


def _make_bands(context: ParseContext, operand: Expression, bands: tuple[Bound, ...]) -> Scored | None:
    info = context.schema.get_column(operand)
    if info and info.value_ranges:
        selections = [select_ranges(info, band) for band in bands]
        groups = tuple(
            (", ".join(map(str, selection.values)), selection.values) for selection in selections if selection
        )
        return Scored(ValueGroups(operand, groups), {}) if len(groups) == len(bands) else None
    conversion = convert_quantity(
        context, operand, next((band.quantity.unit for band in bands if band.quantity.unit), None)
    )
    if conversion is None:
        return None
    operand, factor, features = conversion
    edges, inclusive_edges = [], []
    for below, above in pairwise(bands):
        end = below.upper if below.upper is not None else below.quantity.value
        edges.append(end * factor)
        if below.operator != "<" and (above.operator == ">" or above.quantity.value > end):
            inclusive_edges.append(end * factor)
    if bands[-1].upper is not None and info and info.contains_number(bands[-1].upper * factor + 1e-9):
        edges.append(bands[-1].upper * factor)
        inclusive_edges.append(edges[-1])
    if bands[0].upper is not None and info and info.contains_number(bands[0].quantity.value * factor - 1e-9):
        edges.insert(0, bands[0].quantity.value * factor)
    is_outside = info is not None and not all(map(info.contains_number, edges))
    return Scored(
        Bins(operand, edges=tuple(edges), inclusive_edges=tuple(inclusive_edges)),
        features | {"bound_outside_data": is_outside},
    )


@rule("GROUP", "UNIT? :? first:PERIOD , second:PERIOD ,|and and? third:PERIOD", weight=2.0)
def group_into_day_parts(first: Predicate, second: Predicate, third: Predicate) -> Bins | None:
    match first, second, third:
        case Comparison(TimePart(_, "hour_of_day") as hour, "<", Constant(int(start))), And(), Comparison(
            _, ">=", Constant(int(end))
        ):
            return Bins(hour, edges=(start, end))
    return None


@rule("GROUP", "whether 'or|not? CONDITION", "CONDITION or not", "with and|or|versus without CONDITION", weight=1.5)
def group_by_condition(context: ParseContext, condition: Predicate) -> Expression | None:
    columns = context.schema.get_columns(condition)
    if columns and condition in (columns[0].flag_predicates or ()):
        return columns[0].reference
    if is_aggregated(condition):
        return None
    opposite = negate_condition(context, condition)
    return Conditional(condition, _label_condition(context, condition), _label_condition(context, opposite))


@rule(
    "GROUP", "with and|or|versus without COLUMN", "with COLUMN and|versus without", "whether with? COLUMN", weight=1.4
)
def group_by_presence(context: ParseContext, column: ColumnInfo) -> Expression | None:
    if column.is_numeric and not column.flag_predicates:
        return group_by_condition(context, Comparison(column.reference, ">", Constant(0)))
    return column.reference if column.flag_predicates else None


@rule("GROUP", "CONDITION ENTITY? versus not|other|everything ENTITY?", weight=1.0)
def group_against_rest(context: ParseContext, condition: Predicate) -> Expression | None:
    return group_by_condition(context, condition)


def _label_condition(context: ParseContext, condition: Predicate) -> Constant:
    if (
        isinstance(condition, InSet)
        and condition.operand == TimePart(TIME, "weekday")
        and condition.values in ((6, 7), (1, 2, 3, 4, 5))
    ):
        return Constant("Weekend" if condition.values == (6, 7) else "Weekday")
    schema = context.schema
    bound = substitute_node(condition, TIME, schema.time_column.reference) if schema.time_column else condition
    if TIME.id in get_column_ids(bound):
        return Constant("")
    text = describe_filter_briefly(bound, schema.table) or describe_predicate(bound, schema.table)
    return Constant(text[:1].upper() + text[1:])


@rule("DIMENSION", "first:CONDITION ENTITY? versus in|with|for? second:CONDITION", weight=1.8)
def contrast_conditions(context: ParseContext, first: Predicate, second: Predicate) -> Dimension | None:
    if first == second or is_aggregated(first) or is_aggregated(second):
        return None
    if isinstance(first, InSet) and isinstance(second, InPeriod) and (year := getattr(second.period, "first", None)):
        first = place_months_in_year(context, first, int(year[:4])) or first  # "Q1 vs Q2 2024"
    match first, second:
        case InPeriod(operand, RelativePeriod(unit, 1) as left), InPeriod(
            other, RelativePeriod(other_unit, 1) as right
        ) if (operand, unit) == (other, other_unit):
            if left.complete != right.complete and not (left.offset or right.offset):  # "this year vs last year"
                first, second = (
                    InPeriod(operand, replace(item, offset=int(item.complete), complete=False))
                    for item in (left, right)
                )
            return Dimension(TimeBucket(operand, unit), "versus", selection=Or((first, second)))
        case InSet(operand, left), InSet(other, right) if operand == other and not set(left) & set(right):
            info = context.schema.get_column(operand)
            is_everything = len(left + right) == (
                info.column.distinct if info else 7 if operand == TimePart(TIME, "weekday") else 0
            )
            selection = None if is_everything and not (info and info.column.missing) else InSet(operand, left + right)
            if len(left) == len(right) == 1:
                return Dimension(operand, "versus", selection=selection)
            return Dimension(
                Conditional(first, _label_condition(context, first), _label_condition(context, second)),
                "versus",
                selection=selection,
            )
        case InPeriod(operand, AbsolutePeriod(str(left), left_last)), InPeriod(
            other, AbsolutePeriod(str(right), right_last)
        ):
            unit = parse_period(left)[1]
            if operand == other and (left, right, unit) == (left_last, right_last, parse_period(right)[1]):
                return Dimension(TimeBucket(operand, unit), "versus", selection=Or((first, second)))
    if negate_condition(context, first) == second:
        expression = group_by_condition(context, first)
        return Dimension(expression, "versus") if expression else None
    if get_column_ids(first) != get_column_ids(second):
        return None
    labels = _label_condition(context, first), _label_condition(context, second)
    return Dimension(Conditional(first, *labels), "versus", selection=Or((first, second)))


@rule("DIMENSION", "DIMENSION versus VALUE", weight=1.8)
def extend_contrast(dimension: Dimension, value: InSet) -> Dimension | None:
    if not isinstance(dimension.selection, InSet) or dimension.expression != value.operand:
        return None
    return replace(dimension, selection=InSet(value.operand, dimension.selection.values + value.values))


@rule("DIMENSION", "combine VALUES", "combine VALUES into|as TEXT", "VALUES combined", weight=1.0)
def merge_values(context: ParseContext, values: InSet, text: str = "") -> Dimension | None:
    is_shown = context.current is not None and values.operand in context.current.query.dimensions
    label = text or " and ".join(map(str, values.values))
    return (
        Dimension(ValueGroups(values.operand, ((label, values.values),)))
        if len(values.values) > 1 and is_shown
        else None
    )


@rule("DIMENSION", "GROUP", weight=-0.3)
def read_bare_dimension(group: Expression) -> Dimension:
    return Dimension(group)


@rule("DIMENSION", "by|each|which GROUP", "GROUP wise", "by each GROUP", weight=1.0)
def read_marked_dimension(
    children: tuple[Phrase, ...], group: Expression, by: str = "", each: str = "", which: str = ""
) -> Scored | None:
    marker: Marker = "which" if which else "each" if each or by == "per" else "by"
    is_guess = marker == "by" and children[-1].has_feature(
        "group_generic_row"
    )  # "by customer" may name a missing column
    return with_features(Dimension(group, marker), guess=is_guess, dimension_different=each in ("different", "various"))


@rule("DIMENSION", "each VALUES GROUP", weight=1.8)
def read_selected_dimension(values: InSet, group: Expression) -> Dimension | None:
    """In "each retail company" the value selects the rows, and the noun groups them."""
    return Dimension(group, "each", selection=values) if values.operand != group else None


@rule("DIMENSION", "'and GROUP", weight=0.2)
def read_further_dimension(group: Expression) -> Dimension:
    return Dimension(group, "and")


@rule("DIMENSION", "split by|into|on GROUP", "'and by GROUP", "GROUP split", "split GROUP", weight=1.8)
def read_split_dimension(group: Expression) -> Dimension:
    return Dimension(group, "split")


@rule(
    "DIMENSION",
    "series|facet by|each|on|for|'with|indicating? GROUP",
    "GROUP in|to|as|on? series|facet",
    "each GROUP shown? facet",
    "line each GROUP",
    weight=1.4,
)
def read_channel_dimension(group: Expression, facet: str = "") -> Dimension:
    return Dimension(group, "split", "facet" if facet else "color")


@rule("DIMENSION", "GROUP in|as|along? AXIS", "AXIS is|representing|showing|depicting? GROUP", weight=1.0)
def read_axis_dimension(group: Expression, axis: str) -> Scored | None:
    return with_features(Dimension(group, "by", "x"), dimension_on_y=axis == "y")


@rule(
    "MEASURE",
    "MEASURE in|as|along? AXIS",
    "AXIS is|representing|showing|depicting? MEASURE",
    "sized by MEASURE",
    weight=0.8,
)
def read_axis_measure(measure: Expression) -> Expression:
    return measure
