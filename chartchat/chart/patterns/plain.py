"""Rewrites a chart of a simple query as plain Vega-Lite over its source table, whose fields a raw patch can swap."""

import json
import re
from copy import deepcopy
from datetime import datetime
from typing import Any

from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.layout import MAIN, format_datum
from chartchat.chart.patterns.plot import Plot, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.data.table import Table
from chartchat.query import nodes, periods
from chartchat.query.fields import OutputField
from chartchat.query.nodes import Aggregate, ColumnRef, Constant, Predicate

AGGREGATE_OPERATIONS: dict[nodes.AggregateFunction, str] = {
    "sum": "sum", "mean": "mean", "median": "median", "min": "min", "max": "max", "count": "valid",
    "distinct": "distinct",
}  # fmt: skip
COMPARISON_KEYS = {"=": "equal", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_BUCKET_UNITS = ("year", "quarter", "month", "day", "hour", "minute")


class _NotPlainError(Exception):
    """Plain Vega-Lite does not express the query simply."""


def rewrite_as_plain(plot: Plot, document: Spec) -> Spec | None:
    """Return `document` over the source table, with the same marks, or None if that would not be simple."""
    query, table = plot.resolved.query, plot.resolved.table
    if not isinstance(query.source, str) or query.having or query.limits or _has_added_rows(plot):
        return None
    plain = deepcopy(document)
    try:
        rewriter = _Rewriter(plot, plain["layers"][MAIN]["encoding"])
        for layer in (layer for layer in plain["layers"].values() if "data" not in layer):
            rewriter.rewrite_layer(layer)
        if "facet" in plain:
            rewriter.rewrite_channel(plain["facet"], "facet")
        filters = [{"filter": build_filter(predicate, table)} for predicate in query.where]
    except _NotPlainError:
        return None
    return plain | {"data": {"name": table.name}} | ({"transform": filters} if filters else {})


def build_filter(predicate: Predicate, table: Table) -> Any:
    """Return the Vega-Lite predicate for a test of one column against constants. Like SQL, it rejects a blank."""
    match predicate:
        case nodes.InSet(ColumnRef(name), values):
            return {"field": name, "equal": values[0]} if len(values) == 1 else {"field": name, "oneOf": list(values)}
        case nodes.Not(nodes.InSet(ColumnRef()) as inner):
            return {"not": build_filter(inner, table)}
        case nodes.Not(nodes.IsNull(ColumnRef(name))):
            return _build_presence_test(name)
        case nodes.Comparison(ColumnRef(name), operator, Constant(int() | float() as value)) if operator != "!=":
            test: Spec = {"field": name, COMPARISON_KEYS[operator]: value}
        case nodes.Between(ColumnRef(name), low, high):
            test = {"field": name, "range": [low, high]}
        case nodes.InPeriod(ColumnRef(name), nodes.AbsolutePeriod() as period):
            test = _build_period_filter(name, period, table)
        case _:
            raise _NotPlainError
    return {"and": [_build_presence_test(name), test]} if table.column(name).missing or table.remote else test


def _build_presence_test(name: str) -> str:
    return f"isValid({format_datum(name)})"


def _build_period_filter(name: str, period: nodes.AbsolutePeriod, table: Table) -> Spec:
    time_range = periods.get_period_range(period)
    unit, is_year_column = periods.get_aligned_unit(time_range), table.column(name).type == "integer"
    if unit not in ("year", "quarter", "month", "day") or (is_year_column and unit != "year"):
        raise _NotPlainError
    unit = "month" if unit == "quarter" else unit

    def format_bound(index: int) -> int | Spec:
        start = periods.get_period_start(index, unit)
        parts = {"year": start.year, "month": start.month} | ({"date": start.day} if unit == "day" else {})
        return start.year if unit == "year" else parts

    first = time_range.start != datetime.min and format_bound(time_range.get_first_index(unit))
    last = time_range.end != datetime.max and format_bound(time_range.get_last_index(unit))
    if not (first or last):
        raise _NotPlainError
    bounds = {"equal": first} if first == last else {"range": [first, last]} if first and last else None
    test = {"field": name} | ({} if is_year_column else {"timeUnit": encodings.TIME_FORMATS[unit][0]})
    return test | (bounds or ({"gte": first} if first else {"lte": last}))


def _has_added_rows(plot: Plot) -> bool:
    """Return whether some rows have no source rows: empty periods, or rows that the builder made."""
    if plot.folded_measures or plot.has_renamed_values or len(plot.rows) != len(plot.result.rows):
        return True
    return plot.resolved.fill is not None and any(not row[plot.value.id] for row in plot.rows)


class _Rewriter:
    def __init__(self, plot: Plot, main_encoding: Spec) -> None:
        self._plot = plot
        query, fields = plot.resolved.query, plot.resolved.fields
        self._expressions = dict(zip((output.id for output in fields), query.dimensions + query.measures, strict=False))
        self._fields = {output.id: output for output in fields}
        self._value_axis = next(
            (axis for axis in "xy" if main_encoding.get(axis, {}).get("field") == plot.value.id), None
        )
        unchanged = {name for name, expression in self._expressions.items() if expression == ColumnRef(name)}
        self._computed = re.compile("|".join(rf"\b{name}\b" for name in plot.column_types.keys() - unchanged) or "$^")
        encoded = {channel.get("field") for channel in main_encoding.values() if isinstance(channel, dict)}
        if self._expressions.keys() - encoded - {plot.facet and plot.facet.id} or plot.kind == "kpi":
            raise _NotPlainError

    def rewrite_layer(self, layer: Spec) -> None:
        if self._plot.is_grouped and "transform" in layer:
            raise _NotPlainError
        encoding = layer.get("encoding", {})
        for axis in (axis for axis in "xy" if "bin" in encoding.get(axis, {})):
            del encoding[f"{axis}2"]
        conditions = [channel.get("condition") for channel in encoding.values() if isinstance(channel, dict)]
        expressions = [value for value in layer["mark"].values() if isinstance(value, dict) and "expr" in value]
        if self._computed.search(json.dumps([layer.get("transform"), conditions, expressions])):
            raise _NotPlainError
        for name, channel in encoding.items():
            for definition in channel if isinstance(channel, list) else [channel]:
                if definition.get("field") in self._plot.column_types:
                    self.rewrite_channel(definition, name)

    def rewrite_channel(self, channel: Spec, name: str) -> None:
        output = self._fields.get(channel["field"])
        if output is None or self._plot.column_types[output.id] != output.type:
            raise _NotPlainError
        if isinstance(channel.get("sort"), dict):
            channel["sort"] = self._build_sort(output, name)
        source = self._describe_source(output, channel, name)
        rest = {key: value for key, value in channel.items() if key not in source and key != "field"}
        channel.clear()
        channel |= source | rest

    def _describe_source(self, output: OutputField, channel: Spec, name: str) -> Spec:
        """Return the properties that compute `output` from the source table."""
        match self._expressions[output.id]:
            case ColumnRef(column_id):
                return {"field": column_id}
            case Aggregate("count", None, None, per=()):
                return {"aggregate": "count"}
            case Aggregate(function, ColumnRef(column_id), None, per=()) if function in AGGREGATE_OPERATIONS:
                column = self._plot.resolved.table.column(column_id)
                counts_blanks = function == "distinct" and column.missing  # Vega counts a blank as one more value
                has_empty_group = any(row[output.id] is None for row in self._plot.rows)  # whose sum Vega makes 0
                if not (counts_blanks or has_empty_group or column.type == "boolean"):
                    return {"aggregate": AGGREGATE_OPERATIONS[function], "field": column_id}
            case nodes.TimeBucket(ColumnRef(column_id), "year"):
                is_continuous = channel["type"] == "quantitative"
                guide = "axis" if name in "xy" else "header" if name == "facet" else "legend"
                source = {"field": column_id, "timeUnit": "year"}
                if "domain" in channel.get("scale", {}) or isinstance(channel.get("sort"), list):
                    raise _NotPlainError
                if is_continuous:
                    channel.pop("scale", None)
                    return source | {
                        "type": "temporal",
                        guide: {"format": "%Y", "tickCount": channel["axis"]["tickCount"]},
                    }
                return source
            case nodes.TimeBucket(ColumnRef(column_id), unit) if unit in _BUCKET_UNITS:
                return {"field": column_id, "timeUnit": encodings.TIME_FORMATS[unit][0]}
            case nodes.Bins(ColumnRef(column_id), float() | int() as width) if "bin" in channel and self._plot.rows:
                starts = self._plot.list_values(output)
                return {
                    "field": column_id,
                    "bin": {"step": width, "extent": [starts[0], round(starts[-1] + width, 10)]},
                }
        raise _NotPlainError

    def _build_sort(self, output: OutputField, name: str) -> Any:
        plot = self._plot
        values = plot.list_values(output)
        if name in "xy" and self._value_axis and plot.is_grouped and not plot.facet:
            totals = {
                key: sum(row[plot.value.id] or 0 for row in rows) for (key,), rows in plot.group_rows(output).items()
            }
            is_summed = plot.series is None or plot.value.additivity == "additive"
            numbers = [totals[value] for value in values]
            is_by_value = is_summed and not output.order and values != sort_naturally(values, output, descending=True)
            if is_by_value and numbers in (sorted(numbers), sorted(numbers, reverse=True)):
                return self._value_axis if numbers[0] < numbers[-1] else f"-{self._value_axis}"
        if None not in values and values == sorted(values, reverse=True) and not output.order:
            return "descending"
        if encodings.is_date(output) or len(values) > encodings.MAX_LABELED_BANDS:
            raise _NotPlainError
        return [value for value in values if value is not None]
