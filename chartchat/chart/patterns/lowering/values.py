"""Lowers a slot that names a column or holds SQL, and the filter slots."""

import math
import re
from typing import Any

from chartchat.chart.patterns.slots import Filter
from chartchat.data.dataset import Dataset
from chartchat.data.table import Column, Scalar, Table
from chartchat.errors import DataError, InvalidRequestError, format_suggestion
from chartchat.query import nodes, periods
from chartchat.query.nodes import AbsolutePeriod, Aggregate, ColumnRef, Constant, Expression, InPeriod, InSet, Predicate
from chartchat.query.sql_parsing import parse_expression, parse_predicate
from chartchat.query.value_types import infer_type

DATE_PARTS: dict[str, nodes.TimePartName] = {
    "quarter": "quarter_of_year",
    "month": "month_of_year",
    "weekday": "weekday",
}
_PART_COUNTS = {"quarter_of_year": 4, "month_of_year": 12, "weekday": 7}
_VALUE_COUNTS = {"between": 2, "not_between": 2, "missing": 0, "not_missing": 0, ">": 1, ">=": 1, "<": 1, "<=": 1}
_SQL_SYNTAX = re.compile(r"""[(*+/"'<>=]|\s-\s|^case\s""", re.IGNORECASE)


def lower_expression(text: str, table: Table) -> Expression:
    """Return the column whose id or name is `text`, or else the SQL expression `text`."""
    try:
        return ColumnRef(table.column(text).id)
    except DataError:
        if not _SQL_SYNTAX.search(text) and not re.fullmatch(r"\w+-\w+", text):
            raise
    expression = parse_expression(text, table)
    if not (nodes.get_column_ids(expression) or nodes.is_aggregated(expression)):
        raise InvalidRequestError(f"{text[:80]!r} is a constant. A chart's values must come from the table's columns.")
    return expression


def lower_filter(rule: Filter, table: Table, dataset: Dataset) -> Predicate:
    """Return the predicate of `rule`, with its values spelled as the column holds them."""
    if rule.sql is not None:
        return nodes.transform_nodes(parse_predicate(rule.sql, table), lambda node: _check_node(node, table, dataset))
    if rule.column is None and rule.aggregate != "count":
        raise InvalidRequestError("A filter needs a column, unless its aggregate is 'count'.")
    if len(rule.values) != (count := _VALUE_COUNTS.get(rule.op, len(rule.values) or 1)):
        expected = count if rule.op in _VALUE_COUNTS else "1 or more"
        raise InvalidRequestError(f"The filter {rule.op!r} takes {expected} values, not {len(rule.values)}.")
    operand = lower_expression(rule.column, table) if rule.column else None
    if rule.aggregate and rule.aggregate != "none":
        operand = Aggregate(rule.aggregate, operand)
    assert operand is not None
    if rule.part:
        if not infer_type(operand, table).is_date:
            raise InvalidRequestError(f"{rule.column} holds no dates, so it has no {rule.part}. Filter on its values.")
        operand = nodes.TimePart(operand, DATE_PARTS[rule.part])
    test = _build_test(rule.op.removeprefix("not_"), operand, rule.values, table, dataset)
    return nodes.Not(test) if rule.op.startswith("not_") else test


def _build_test(op: Any, operand: Expression, raw: tuple[Scalar, ...], table: Table, dataset: Dataset) -> Predicate:
    operand_type = infer_type(operand, table)
    if op == "missing":
        return nodes.IsNull(operand)
    if op in ("contains", "starts_with", "ends_with"):
        if operand_type.type != "text":
            raise InvalidRequestError(f"The filter {op!r} needs text. Use 'in', 'between', '<' or '>'.")
        return _combine_with_or([nodes.TextMatch(operand, str(value), op) for value in raw])
    is_free_text = operand_type.type == "text" and not operand_type.order and op != "in"
    values: list[Any] = [
        str(value) if is_free_text else _convert_value(value, operand, table, dataset) for value in raw
    ]
    if op == "in" and operand_type.is_date:
        return _combine_with_or([InPeriod(operand, AbsolutePeriod(value, value)) for value in values])
    if op == "in":
        return InSet(operand, tuple(values))
    if op != "between":
        return nodes.Comparison(operand, op, Constant(values[0]))
    if operand_type.is_date:
        first, last = sorted(values, key=lambda text: periods.get_period_start(*periods.parse_period(text)))
        return InPeriod(operand, AbsolutePeriod(first, last))
    if operand_type.time_part:  # November to February wraps around
        size = _PART_COUNTS.get(operand_type.time_part, 0)
        if size:
            return InSet(
                operand, tuple((values[0] - 1 + i) % size + 1 for i in range((values[1] - values[0]) % size + 1))
            )
    if operand_type.is_numeric:
        return nodes.Between(operand, *sorted(values))
    low, high = sorted(values, key=operand_type.order.index) if operand_type.order else values
    return nodes.And((nodes.Comparison(operand, ">=", Constant(low)), nodes.Comparison(operand, "<=", Constant(high))))


def _combine_with_or(tests: list[Predicate]) -> Predicate:
    return nodes.Or(tuple(tests)) if len(tests) > 1 else tests[0]


def _check_node(node: Any, table: Table, dataset: Dataset) -> Any:
    """Return an equality with text as a set of the column's own spellings, since a misspelled one matches no rows."""
    match node:
        case nodes.Comparison(ColumnRef(name) as column, "=" | "!=" as operator, Constant(str() as text)):
            if table.column(name).type == "text":
                test = InSet(column, (_find_cell(text, table.column(name), table, dataset),))
                return test if operator == "=" else nodes.Not(test)
        case InSet(ColumnRef(name) as column, values) if table.column(name).type == "text":
            return InSet(column, tuple(_find_cell(str(value), table.column(name), table, dataset) for value in values))
    return node


def _convert_value(value: Scalar, operand: Expression, table: Table, dataset: Dataset) -> Scalar:
    operand_type = infer_type(operand, table)
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if (part := operand_type.time_part) in _PART_COUNTS and part:
        names = [periods.format_time_part(number, part) for number in range(1, _PART_COUNTS[part] + 1)]
        for number, name in enumerate(names, 1):
            if text.lower() in (str(number), name.lower(), name[:3].lower()):
                return number
        raise InvalidRequestError(f"{value!r} is not a {part.split('_')[0]}. {format_suggestion(text, names)}")
    if operand_type.is_date:
        text = re.sub(r"[T ]00:00(:00)?$", "", text.strip()).replace(" Q", "-Q")
        periods.parse_period(text)
        return text
    if operand_type.is_numeric:
        return _parse_number(value)
    if operand_type.type == "text" and isinstance(operand, ColumnRef):
        return _find_cell(text, table.column(operand.id), table, dataset)
    return value


def _parse_number(value: Scalar) -> Scalar:
    try:
        number = float(re.sub(r"[$€£%\s]|,(?=\d{3})", "", str(value)))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InvalidRequestError(f"The filter compares numbers, and {value!r} is not one. Give a number such as 100.")
    return value if isinstance(value, int) else int(number) if number.is_integer() else number


def _find_cell(text: str, column: Column, table: Table, dataset: Dataset) -> str:
    """Return the value of `column` that equals `text` but for case and padding."""
    known = [str(value) for value in column.values]
    if text in known or not any(other.name == table.name for other in dataset.tables):
        return text
    if column.distinct > len(known):
        known = [found for owner, found in dataset.find_values(table, [text, text.strip()]) if owner.id == column.id]
    matches = [found for found in known if found.casefold() == text.strip().casefold() or found == text]
    if not matches:
        suggestion = format_suggestion(text, map(str, dataset.get_distinct_values(table, column)))
        raise InvalidRequestError(f"{column.name} has no value {text!r}. {suggestion}")
    return text if text in matches else matches[0]
