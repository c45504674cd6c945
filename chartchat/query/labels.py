"""Expressions and predicates in an analyst's words. A phrase is in mid-sentence case: "average order value"."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from chartchat.data.semantics.vocabulary import pluralize
from chartchat.data.table import Column, Table
from chartchat.query import nodes, periods
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    ColumnRef,
    Constant,
    Expression,
    Predicate,
    Rate,
    Scalar,
    Window,
)
from chartchat.query.number_format import format_threshold, is_currency_prefix
from chartchat.query.value_types import find_window_axis, get_period_step, infer_type

MAX_LABEL_LENGTH = 80
_MAX_LISTED_VALUES = 6
_PROPER_WORDS = frozenset((*periods.MONTH_NAMES, *periods.WEEKDAY_NAMES))
_ACRONYMS = frozenset(
    [
        "id",
        "usd",
        "eur",
        "gbp",
        "gdp",
        "sku",
        "vat",
        "url",
        "kpi",
        "roi",
        "ctr",
        "cpc",
        "nps",
        "bmi",
        "mpg",
        "co2",
        "ytd",
        "uk",
        "eu",
    ]
)
_AGGREGATE_WORDS = {
    "sum": "total", "mean": "average", "median": "median", "min": "minimum", "max": "maximum", "first": "first",
    "last": "latest", "stddev": "standard deviation of", "variance": "variance of",
}  # fmt: skip
_STATED_AGGREGATE = {"sum": ("total", "sum"), "mean": ("average", "avg", "mean"), "min": ("min",), "max": ("max",)}
_COMPARISON_WORDS = {
    "=": "is",
    "!=": "is not",
    "<": "is under",
    "<=": "is at most",
    ">": "is over",
    ">=": "is at least",
}
_DATE_COMPARISON_WORDS = {"<": "is before", "<=": "is on or before", ">": "is after", ">=": "is on or after"}
_NEGATED_OPERATORS: dict[str, nodes.ComparisonOperator] = {
    "=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
}  # fmt: skip
_TIME_PART_WORDS = {
    "quarter_of_year": "quarter of the year", "month_of_year": "month of the year", "week_of_year": "week of the year",
    "day_of_month": "day of the month", "weekday": "day of the week", "hour_of_day": "hour of the day",
    "minute_of_day": "time of day",
}  # fmt: skip
_TRUE_WORDS = frozenset({"true", "yes", "y", "t", "1"})


def capitalize_phrase(phrase: str) -> str:
    first_word = phrase.split(" ", 1)[0]
    return phrase if first_word[1:2].isupper() else phrase[:1].upper() + phrase[1:]


def join_phrases(phrases: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}" if len(phrases) > 1 else "".join(phrases)


def truncate_label(text: str) -> str:
    return text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"


def describe_column(column: Column) -> str:
    """Return the column's name as words: `payment_method` and `PaymentMethod` are both "payment method"."""
    name = truncate_label(column.semantics.label or column.name)
    if " " not in name:
        name = re.sub(
            r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z][a-z])(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z])\.(?=[A-Za-z])",
            " ",
            name,
        )
    name = " ".join(name.replace("_", " ").split()) or column.id
    is_all_capitals = name.isupper() and len(name) > 5

    def convert_case(match: re.Match[str]) -> str:
        word = match[0]
        if word.lower() in _ACRONYMS:
            return word.upper()
        is_ordinary = (word.istitle() and len(word) > 1 and word not in _PROPER_WORDS) or is_all_capitals
        return word.lower() if is_ordinary else word

    return re.sub(r"[^\W_]+", convert_case, name)


def describe_rows(table: Table) -> str:
    return pluralize(table.semantics.entity or "row")


def format_value(value: Scalar, operand: Expression, table: Table) -> str:
    """Return a value of `operand` as a reader expects it: weekday 1 is "Monday", and a year has no separator."""
    operand_type = infer_type(operand, table)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return periods.format_period(*periods.parse_period(value)) if operand_type.is_date else truncate_label(value)
    if operand_type.time_part:
        return periods.format_time_part(int(value), operand_type.time_part)
    is_code = operand_type.time_unit or not operand_type.is_ordered
    return f"{value:.15g}" if is_code else format_threshold(value, operand_type.unit)


def describe_expression(
    expression: Expression, table: Table, dimensions: tuple[Expression, ...] = (), *, explicit: bool = False
) -> str:
    """Return the phrase for `expression`. `explicit` names every aggregate: "total revenue" for "revenue"."""

    def describe(item: Expression) -> str:
        return describe_expression(item, table, dimensions, explicit=explicit)

    match expression:
        case ColumnRef(column_id):
            column = table.column(column_id)
            name = describe_column(column)
            return name if explicit or re.match("(first|last|full|user|file) ", name) else name.removesuffix(" name")
        case Constant(value):
            return truncate_label(value) if isinstance(value, str) else format_threshold(value)
        case nodes.TimeBucket(operand, unit):
            return _describe_period(periods.name_time_unit(unit), operand, table, explicit)
        case nodes.TimePart(operand, part):
            return _describe_period(_TIME_PART_WORDS[part], operand, table, explicit)
        case nodes.Bins(operand, edges=(_, *_)):
            return f"{describe(operand)} band"
        case nodes.Bins(operand) | nodes.ValueGroups(operand):
            return describe(operand)
        case nodes.Conditional():
            return _describe_conditional(expression, table)
        case Arithmetic():
            return _describe_arithmetic(expression, table, dimensions, explicit)
        case nodes.ScalarFunction(name, arguments):
            if name in ("round", "coalesce", "lower", "upper"):
                return describe(arguments[0])
            return f"{name}({', '.join(map(describe, arguments))})"
        case nodes.DateDifference(start, end, unit):
            return f"{periods.name_time_unit(unit)}s from {describe(start)} to {describe(end)}"
        case nodes.DateShift(operand, offset):
            return f"{describe(operand)} {'plus' if offset.count > 0 else 'minus'} {_describe_offset(offset)}"
        case nodes.PartitionAggregate(operand, partition_by):
            inner = describe_expression(operand, table, explicit=True)
            keys = join_phrases([_describe_entity(key, table) for key in partition_by])
            return f"{inner} per {keys}" if keys else f"the overall {inner}"
        case nodes.Labeled(_, label):
            return truncate_label(label)
        case Aggregate(where=where):
            phrase = _describe_aggregate(expression, table, explicit)
            return f"{phrase} {_describe_scope(where, table)}" if where else phrase
        case Rate():
            return _describe_rate(expression, table)
        case Window():
            return _describe_window(expression, table, dimensions, explicit)


def _describe_entity(expression: Expression, table: Table) -> str:
    """Return the singular noun for one value of `expression`: "order" for an order id."""
    if isinstance(expression, ColumnRef) and (entity := table.column(expression.id).semantics.entity):
        return entity
    name = describe_expression(expression, table)
    return "unit" if name in ("quantity", "qty", "units") else name


def _describe_period(name: str, operand: Expression, table: Table, explicit: bool) -> str:
    source = describe_expression(operand, table)
    date_count = sum(column.type in ("date", "datetime") for column in table.columns)
    is_main_date = isinstance(operand, ColumnRef) and (date_count < 2 or operand.id == table.semantics.time_column)
    is_implied = is_main_date and not (explicit and date_count > 1)
    return name if is_implied or source == name else f"{name} of {source}"


def _describe_offset(offset: nodes.Offset) -> str:
    return f"{abs(offset.count)} {periods.name_time_unit(offset.unit)}{'s' * (abs(offset.count) != 1)}"


def _describe_conditional(conditional: nodes.Conditional, table: Table) -> str:
    if conditional.if_true == Constant("Yes"):
        return f"whether {describe_predicate(conditional.condition, table)}"
    if isinstance(conditional.if_true, Constant) and isinstance(conditional.if_true.value, str):
        labels, column_ids = infer_type(conditional, table).order, nodes.get_column_ids(conditional)
        if len(labels) == 2 and len("".join(labels)) <= 30:
            return " vs ".join(label.lower() if label.startswith("Week") else label for label in labels)
        return join_phrases([describe_column(table.column(column_id)) for column_id in column_ids])
    value, condition = describe_expression(conditional.if_true, table), describe_predicate(conditional.condition, table)
    fallback = f", else {describe_expression(conditional.if_false, table)}" if conditional.if_false else ""
    return f"{value} if {condition}{fallback}"


def _describe_scope(predicate: Predicate, table: Table) -> str:
    tag = describe_filter_briefly(predicate, table)
    return f"({tag})" if tag else f"where {describe_predicate(predicate, table)}"


def _describe_aggregate(aggregate: Aggregate, table: Table, explicit: bool) -> str:
    function, operand = aggregate.function, aggregate.operand
    if aggregate.per:
        return _describe_nested_aggregate(aggregate, table)
    if operand is None:
        return f"number of {describe_rows(table)}" if explicit or not table.semantics.entity else describe_rows(table)
    name = describe_expression(operand, table)
    match function:
        case "count":
            return f"number of {describe_rows(table)} with {name}"
        case "distinct":
            noun = pluralize(_describe_entity(operand, table))
            is_entity = isinstance(operand, ColumnRef) and table.column(operand.id).semantics.entity
            return f"number of distinct {noun}" if explicit else noun if is_entity else f"number of {noun}"
        case "correlation":
            return f"correlation of {name} and {describe_expression(aggregate.argument or operand, table)}"
        case "sum" if not explicit and infer_type(operand, table).is_additive:
            return name
        case "min" | "max" if infer_type(operand, table).time_unit:
            return f"{'first' if function == 'min' else 'latest'} {name}"
        case "sum" if isinstance(operand, ColumnRef) and not aggregate.verbatim:
            if table.column(operand.id).semantics.additivity in ("semi_additive", "cumulative"):
                return name
    words = name.split() if function == "sum" else name.split()[: not explicit]
    is_stated = not set(words).isdisjoint(_STATED_AGGREGATE.get(function, ()))
    return name if is_stated else f"{_name_function(aggregate)} {name}"


def _name_function(aggregate: Aggregate) -> str:
    if aggregate.function != "quantile":
        return _AGGREGATE_WORDS.get(aggregate.function, aggregate.function)
    return f"{format_ordinal(100 * (aggregate.quantile or 0))} percentile of"


def format_ordinal(number: float) -> str:
    text = f"{number:.10g}"
    is_teen = text[-2:] in ("11", "12", "13") or "." in text
    return text + ("th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


def _describe_nested_aggregate(aggregate: Aggregate, table: Table) -> str:
    entity = join_phrases([_describe_entity(key, table) for key in aggregate.per])
    inner = aggregate.operand
    if inner is None or aggregate.function == "count":
        return f"number of {pluralize(entity)}"
    name = describe_expression(inner, table)
    if aggregate.function == "compound_growth":
        return f"compound growth in {name} per {entity}"
    is_money = is_currency_prefix(infer_type(inner, table).unit) or any(
        table.column(column_id).semantics.quantity == "money" for column_id in nodes.get_column_ids(inner)
    )
    is_total = isinstance(inner, Aggregate) and inner.function == "sum"
    if is_money and is_total and re.search(r"(order|basket|invoice|transaction)$", entity):
        return f"{_name_function(aggregate)} {entity} value"
    return f"{_name_function(aggregate)} {name} per {entity}"


def _describe_rate(rate: Rate, table: Table) -> str:
    population = pluralize(_describe_entity(rate.entity, table)) if rate.entity else describe_rows(table)
    scope = f" {_describe_scope(rate.where, table)}" if rate.where else ""
    match rate.condition:
        case nodes.InSet(ColumnRef(column_id), values) | nodes.Comparison(ColumnRef(column_id), "=", Constant(values)):
            column = table.column(column_id)
            tested = {str(value).lower() for value in (values if isinstance(values, tuple) else (values,))}
            name = re.sub(r"^(is|has|was) | (flag|indicator)$", "", describe_column(column))
            if tested <= _TRUE_WORDS and column.distinct <= 3:
                return f"share of {population}{scope} with {name}" if " " in name else f"{name} rate{scope}"
    return f"share of {population}{scope} where {describe_predicate(rate.condition, table)}"


def _describe_arithmetic(
    arithmetic: Arithmetic, table: Table, dimensions: tuple[Expression, ...], explicit: bool
) -> str:
    left, operator, right = arithmetic.left, arithmetic.operator, arithmetic.right

    def describe_operand(operand: Expression) -> str:
        phrase = describe_expression(operand, table, dimensions, explicit=explicit)
        is_sum = isinstance(operand, Arithmetic) and operand.operator in "+-"
        return f"({phrase})" if is_sum and (operator in "*/" or (operator == "-" and operand is right)) else phrase

    if isinstance(left, Aggregate | Rate) and isinstance(right, Aggregate | Rate) and operator in ("growth", "-"):
        base = replace(left, where=None)
        tags = [side.where and describe_filter_briefly(side.where, table) for side in (right, left)]
        if base == replace(right, where=None) and all(tags):
            change = "growth" if operator == "growth" else "change"
            return f"{change} in {describe_operand(base)} from {tags[0]} to {tags[1]}"
    if operator == "/" and isinstance(right, Aggregate) and not explicit and right.where is None:
        if right.operand is None:
            return f"{describe_operand(left)} per {table.semantics.entity or 'row'}"
        if right.function in ("sum", "distinct"):
            return f"{describe_operand(left)} per {_describe_entity(right.operand, table)}"
    if operator == "growth":
        return f"percent difference of {describe_operand(left)} from {describe_operand(right)}"
    words = {"+": "plus", "-": "minus", "*": "×", "/": "divided by", "percent": "as a percent of"}[operator]
    return f"{describe_operand(left)} {words} {describe_operand(right)}"


def _describe_window(window: Window, table: Table, dimensions: tuple[Expression, ...], explicit: bool) -> str:
    name = describe_expression(window.operand, table, dimensions, explicit=explicit)
    if not explicit or window.function == "share":
        name = name.removeprefix("number of ")
    if window.function == "cumulative":
        name = name.removeprefix("total ")
    axis = find_window_axis(window, dimensions, table)
    axis_unit = axis and infer_type(axis, table).time_unit
    within = join_phrases([describe_expression(key, table) for key in window.partition_by])
    within = f" within each {within}" if within else ""
    offset = window.offset
    match window.function:
        case "share":
            return f"share of {name}{within}"
        case "rank":
            return f"rank on {name}{within}"
        case "mean":
            return f"the average {name} across groups{within}"
        case "cumulative":
            return f"cumulative {name}{within}"
        case "rolling":
            step = periods.name_time_unit(axis_unit) if axis_unit else "point"
            size = (window.size or 1) * (get_period_step(axis, table) if axis else 1)
            return f"{size}-{step} rolling average of {name if explicit else name.removeprefix('average ')}"
        case "index":
            base = periods.format_period(*periods.parse_period(window.base)) if window.base else "start"
            return f"{name} ({base} = 100)"
        case "previous":
            return f"{name} {_describe_offset(offset)} earlier" if offset else f"previous {name}"
    change = "growth" if window.function == "growth" else "change"
    if offset and offset.count != 1:
        return f"{change} in {name} over {_describe_offset(offset)}"
    unit = offset and periods.name_time_unit(offset.unit)
    return f"{unit}-over-{unit} {change} in {name}" if unit else f"{change} in {name}"


def _list_values(predicate: nodes.InSet, table: Table, conjunction: str) -> str:
    shown = [format_value(value, predicate.operand, table) for value in predicate.values[:_MAX_LISTED_VALUES]]
    hidden_count = len(predicate.values) - len(shown)
    return join_phrases([*shown, f"{hidden_count} more"] if hidden_count else shown, conjunction)


def _describe_time_span(period: nodes.Period) -> str:
    """Return a phrase that can follow "is": "in 2024", "before Mar 2024" or "in the last 6 months"."""
    if isinstance(period, nodes.RelativePeriod):
        unit = periods.name_time_unit(period.unit)
        span = f"last {period.count} {unit}s" if period.count > 1 else f"latest {'whole ' * period.complete}{unit}"
        earlier = f", {_describe_offset(nodes.Offset(period.offset, period.unit))} earlier" if period.offset else ""
        return f"in the {span}{' to date' * period.to_date}{earlier}"
    if period.first and period.last:
        return f"in {periods.format_time_range(periods.get_period_range(period))}"
    bound = period.first or period.last
    if bound is None:
        return "given"
    return f"{periods.format_period(*periods.parse_period(bound))} or {'later' if period.first else 'earlier'}"


def describe_predicate(predicate: Predicate, table: Table, *, negated: bool = False) -> str:
    """Return `predicate` as a clause, such as "region is East or West"."""

    def describe(expression: Expression) -> str:
        return describe_expression(expression, table, explicit=nodes.is_aggregated(expression))

    verb = "is not" if negated else "is"
    match predicate:
        case nodes.Comparison(
            left, "=", nodes.PartitionAggregate(Aggregate("min" | "max" as end, operand), (key,))
        ) if left == operand and infer_type(left, table).time_unit:
            return (
                f"{describe(left)} {verb} the {_describe_entity(key, table)}'s {'first' if end == 'min' else 'latest'}"
            )
        case nodes.Comparison(left, operator, right):
            operator = _NEGATED_OPERATORS[operator] if negated else operator
            words = (_DATE_COMPARISON_WORDS if infer_type(left, table).is_date else {}).get(operator)
            other = format_value(right.value, left, table) if isinstance(right, Constant) else describe(right)
            return f"{describe(left)} {words or _COMPARISON_WORDS[operator]} {other}"
        case nodes.Between(operand, low, high):
            bounds = (format_value(bound, operand, table) for bound in (low, high))
            return f"{describe(operand)} {verb} between {' and '.join(bounds)}"
        case nodes.InSet(operand):
            return f"{describe(operand)} {verb} {_list_values(predicate, table, 'or')}"
        case nodes.InPeriod(operand, period):
            span = _describe_time_span(period)
            return (
                f"{describe(operand)} {verb} {span if infer_type(operand, table).is_date else span.removeprefix('in ')}"
            )
        case nodes.TextMatch(operand, text, mode):
            words = mode.replace("_", " ")
            words = f"does not {re.sub(r's\b', '', words, count=1)}" if negated else words
            return f"{describe(operand)} {words} “{truncate_label(text)}”"
        case nodes.IsNull(operand):
            return f"{describe(operand)} {verb} blank"
        case nodes.Not(operand):
            return describe_predicate(operand, table, negated=not negated)
    is_conjunction = isinstance(predicate, nodes.And) != negated
    clauses = []
    for item in predicate.operands:
        clause = describe_predicate(item, table, negated=negated)
        clauses.append(f"({clause})" if isinstance(item, nodes.And | nodes.Or) else clause)
    return (" and " if is_conjunction else " or ").join(clauses)


def describe_filter_briefly(predicate: Predicate, table: Table) -> str | None:
    """Return only the values of `predicate` if they are clear without the column, as "West" is and "Yes" is not."""
    match predicate:
        case nodes.InPeriod(ColumnRef(column_id), nodes.AbsolutePeriod(str(), str()) as period):
            date_count = sum(column.kind == "time" for column in table.columns)
            if date_count < 2 or column_id == table.semantics.time_column:
                return _describe_time_span(period).removeprefix("in ")
        case nodes.InSet(operand, values) if len(text := _list_values(predicate, table, "and")) <= 28:
            operand_type = infer_type(operand, table)
            are_names = all(
                len(str(value)) > 3 and str(value).lower() not in ("true", "false", "none") for value in values
            )
            is_calendar = operand_type.time_unit or operand_type.time_part in ("weekday", "month_of_year")
            if is_calendar or (operand_type.type == "text" and not operand_type.order and are_names):
                return text
    return None
