"""Reads the query nodes that a Vega-Lite field definition or a simple filter stands for."""

import json
import re
from typing import Any

from chartchat.chart.patterns.encodings import TIME_FORMATS
from chartchat.chart.patterns.plain import AGGREGATE_OPERATIONS, COMPARISON_KEYS
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.query import nodes
from chartchat.query.nodes import AbsolutePeriod, Aggregate, ColumnRef, Constant, Expression, Predicate

DATA_KEYS = ("field", "aggregate", "timeUnit", "bin", "impute")  # the properties of a channel that decide its values
_FUNCTIONS: dict[str, nodes.AggregateFunction] = {
    **{operation: function for function, operation in AGGREGATE_OPERATIONS.items()},
    "average": "mean", "stdev": "stddev", "variance": "variance",
}  # fmt: skip
_QUANTILES = {"q1": 0.25, "q3": 0.75}
_BUCKETS: dict[str, Any] = {name: unit for unit, (name, _) in TIME_FORMATS.items()} | {"yearweek": "week"}
_PARTS: dict[str, nodes.TimePartName] = {
    "quarter": "quarter_of_year", "month": "month_of_year", "date": "day_of_month", "day": "weekday",
    "hours": "hour_of_day",
}  # fmt: skip
_OPERATORS: dict[str, Any] = {key: operator for operator, key in COMPARISON_KEYS.items()}
_FIELD = r"""datum(?:\.(\w+)|\[["'](\w+)["']\])"""
_COMPARISON = re.compile(rf"""(year\()?{_FIELD}(?(1)\))\s*(===?|!==?|[<>]=?)\s*(-?\d+(?:\.\d+)?|'[^'\\]*'|"[^"\\]*")""")
_PRESENCE = re.compile(rf"isValid\({_FIELD}\)")


class UnreadableError(Exception):
    """The part of the spec has no simple equivalent in a query."""


def read_channel(channel: Spec, table: Table) -> Expression:
    """Return the expression that `channel` computes from the columns of `table`."""
    operation, time_unit, bins = (channel.get(key) for key in ("aggregate", "timeUnit", "bin"))
    if sum(map(bool, (operation, time_unit, bins))) > 1 or channel.get("impute"):
        raise UnreadableError
    if operation == "count":
        return Aggregate("count")
    column = _read_column(channel.get("field"), table)
    if isinstance(operation, str) and operation in _QUANTILES:
        return Aggregate("quantile", column, quantile=_QUANTILES[operation])
    if isinstance(operation, str) and operation in _FUNCTIONS:
        return Aggregate(_FUNCTIONS[operation], column)
    if isinstance(time_unit, str) and (name := time_unit.removeprefix("utc")) in (_BUCKETS | _PARTS):
        return nodes.TimePart(column, _PARTS[name]) if name in _PARTS else nodes.TimeBucket(column, _BUCKETS[name])
    if bins is True or (
        isinstance(bins, dict) and isinstance(bins.get("step"), int | float) and bins.keys() <= {"step", "extent"}
    ):
        return nodes.Bins(column, None if bins is True else float(bins["step"]))
    if operation or time_unit or bins:
        raise UnreadableError
    return column


def read_filter(test: Any, table: Table) -> list[Predicate]:
    """Return the predicates that must all hold for the Vega-Lite predicate `test` to hold."""
    if isinstance(test, str):
        return _drop_presence_tests([_read_comparison(part.strip(), table) for part in test.split("&&")])
    if not isinstance(test, dict):
        raise UnreadableError
    if isinstance(test.get("and"), list):
        return _drop_presence_tests([predicate for part in test["and"] for predicate in read_filter(part, table)])
    if "not" in test:
        match read_filter(test["not"], table):
            case [nodes.InSet() as inner]:
                return [nodes.Not(inner)]
        raise UnreadableError
    column, keys = _read_column(test.get("field"), table), test.keys() - {"field", "timeUnit"}
    if len(keys) != 1:
        raise UnreadableError
    key = keys.pop()
    if key == "valid":
        return [nodes.Not(nodes.IsNull(column)) if test[key] else nodes.IsNull(column)]
    values = test[key] if isinstance(test[key], list) else [test[key]]
    if "timeUnit" in test:
        return [_read_period_test(column, key, [_read_period(value, test["timeUnit"]) for value in values])]
    return [_read_value_test(column, key, values, table)]


def _read_column(field: object, table: Table) -> ColumnRef:
    if not any(column.id == field for column in table.columns):
        raise UnreadableError
    return ColumnRef(str(field))


def _drop_presence_tests(predicates: list[Predicate]) -> list[Predicate]:
    """A comparison in SQL already rejects a blank."""
    others = [
        test for test in predicates if not (isinstance(test, nodes.Not) and isinstance(test.operand, nodes.IsNull))
    ]
    compared = {nodes.get_column_ids(test) for test in others if not isinstance(test, nodes.Not)}
    return [test for test in predicates if test in others or nodes.get_column_ids(test) not in compared]


def _read_value_test(column: ColumnRef, key: str, values: list[Any], table: Table) -> Predicate:
    is_date = table.column(column.id).type in ("date", "datetime")
    if is_date or not values or not all(isinstance(value, str | int | float) for value in values):
        raise UnreadableError
    if key in ("equal", "oneOf"):
        return nodes.InSet(column, tuple(values))
    if key == "range" and len(values) == 2 and not any(isinstance(value, str) for value in values):
        return nodes.Between(column, *sorted(values))
    if key not in _OPERATORS or isinstance(values[0], str):
        raise UnreadableError
    return nodes.Comparison(column, _OPERATORS[key], Constant(values[0]))


def _read_period(value: Any, time_unit: object) -> str:
    names = {"year": ["year"], "yearmonth": ["year", "month"], "yearmonthdate": ["year", "month", "date"]}
    parts = names.get(str(time_unit).removeprefix("utc"), [])
    value = value if isinstance(value, dict) else {"year": value}
    if not parts or sorted(value) != sorted(parts) or not all(isinstance(part, int) for part in value.values()):
        raise UnreadableError
    return "-".join(f"{value[name]:02}" for name in parts)


def _read_period_test(column: ColumnRef, key: str, texts: list[str]) -> Predicate:
    if key in ("equal", "oneOf") and texts:
        tests = tuple(nodes.InPeriod(column, AbsolutePeriod(text, text)) for text in texts)
        return nodes.Or(tests) if len(tests) > 1 else tests[0]
    if key == "range" and len(texts) == 2:
        return nodes.InPeriod(column, AbsolutePeriod(*sorted(texts)))
    if key not in _OPERATORS or len(texts) != 1:
        raise UnreadableError
    return nodes.Comparison(column, _OPERATORS[key], Constant(texts[0]))


def _read_comparison(text: str, table: Table) -> Predicate:
    if presence := _PRESENCE.fullmatch(text):
        return nodes.Not(nodes.IsNull(_read_column(presence[1] or presence[2], table)))
    if not (match := _COMPARISON.fullmatch(text)):
        raise UnreadableError
    is_year, name, quoted_name, operator, literal = match.groups()
    column = _read_column(name or quoted_name, table)
    value = literal[1:-1] if literal[0] in "'\"" else json.loads(literal)
    key = "equal" if operator[0] in "=!" else COMPARISON_KEYS[operator]
    test = (
        _read_period_test(column, key, [_read_period(value, "year")])
        if is_year
        else _read_value_test(column, key, [value], table)
    )
    return nodes.Not(test) if operator[0] == "!" else test


def get_channel_source(channel: object) -> Spec:
    return {key: channel[key] for key in DATA_KEYS if channel.get(key)} if isinstance(channel, dict) else {}


def normalize_title(document: Spec) -> Spec:
    title = document.get("title")
    document["title"] = title if isinstance(title, dict) else {"text": title or ""}
    return document["title"]  # type: ignore[no-any-return]


def list_lines(text: object) -> list[str]:
    return [text] if isinstance(text, str) else [str(line) for line in text] if isinstance(text, list) else []


def join_lines(text: object) -> str:
    return " ".join(list_lines(text))
