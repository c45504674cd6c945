"""Expressions and predicates as SQL in DuckDB's dialect. Names and text are always quoted."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.nodes import Aggregate, Expression, Node, Predicate, Rate, Scalar, TimeUnit
from chartchat.query.value_types import infer_type, make_band_labels

_AGGREGATE_TEMPLATES = {
    "count": "count({0})", "distinct": "count(DISTINCT {0})", "sum": "sum({0})", "mean": "avg({0})",
    "median": "median({0})", "min": "min({0})", "max": "max({0})", "quantile": "quantile_cont({0}, {1})",
    "stddev": "stddev_samp({0})", "variance": "var_samp({0})", "first": "arg_min({0}, {1})",
    "last": "arg_max({0}, {1})",
    "correlation": "CASE WHEN isfinite(corr({0}, {1})) THEN corr({0}, {1}) END",
    "compound_growth": "CASE WHEN arg_min({0}, {1}) > 0 AND arg_max({0}, {1}) > 0 THEN 100 * (power("
    "arg_max({0}, {1}) / arg_min({0}, {1}), 1 / nullif(max(CASE WHEN {0} IS NOT NULL THEN {1} END) "
    "- min(CASE WHEN {0} IS NOT NULL THEN {1} END), 0)) - 1) END",
}  # fmt: skip
_TIME_PART_TEMPLATES = {
    "quarter_of_year": "quarter({0})", "month_of_year": "month({0})", "week_of_year": "week({0})",
    "day_of_month": "day({0})", "weekday": "isodow({0})", "hour_of_day": "hour({0})",
    "minute_of_day": "(hour({0}) * 60 + minute({0}))",
}  # fmt: skip
ARITHMETIC_TEMPLATES = {
    "+": "({0} + {1})", "-": "({0} - {1})", "*": "(CAST({0} AS DOUBLE) * {1})", "/": "({0} / nullif({1}, 0))",
    "percent": "({0} / nullif({1}, 0) * 100)", "growth": "(({0} - {1}) / nullif(abs({1}), 0) * 100)",
}  # fmt: skip
_FUNCTION_TEMPLATES = {
    "ln": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "log10": "CASE WHEN {0} > 0 THEN log10({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
}


def format_constant(value: Scalar) -> str:
    if isinstance(value, str):
        return quote_literal(value)
    if isinstance(value, bool):
        return str(value).upper()
    if not math.isfinite(value):
        raise InvalidRequestError(f"{value} is not a finite number.")
    literal = f"CAST({value!r} AS DOUBLE)" if isinstance(value, float) else repr(value)
    return f"({literal})" if value < 0 else literal


def build_period_index_sql(value: str, unit: TimeUnit) -> str:
    """Return SQL for `periods.get_period_index` of the time bucket `value`."""
    if unit in ("decade", "year"):
        return value if unit == "year" else f"({value} // 10)"
    if unit in periods.MONTHS_PER_UNIT:
        return f"(year({value}) * {12 // periods.MONTHS_PER_UNIT[unit]} + {unit}({value}) - 1)"
    if unit in ("week", "iso_week"):
        return f"(date_diff('day', {_format_datetime(periods.get_epoch(unit), True)}, {value}) // 7)"
    return f"date_diff('{unit}', {_format_datetime(periods.get_epoch(unit), unit == 'day')}, {value})"


def build_period_start_sql(index: str, unit: TimeUnit) -> str:
    """Return SQL for the time bucket whose period index is `index`."""
    if unit in ("decade", "year"):
        return index if unit == "year" else f"({index} * 10)"
    if unit in periods.MONTHS_PER_UNIT:
        months = periods.MONTHS_PER_UNIT[unit]
        return f"make_date({index} // {12 // months}, {index} % {12 // months} * {months} + 1, 1)"
    seconds = periods.SECONDS_PER_UNIT[unit]
    if seconds < 86_400:
        return f"epoch_ms(CAST({index} AS BIGINT) * {seconds * 1000})"
    return f"({_format_datetime(periods.get_epoch(unit), True)} + CAST({index} * {seconds // 86_400} AS INTEGER))"


def build_aggregate_sql(aggregate: Aggregate, operand: str, argument: str | None) -> str:
    second = repr(float(aggregate.quantile or 0)) if aggregate.function == "quantile" else argument
    return _AGGREGATE_TEMPLATES[aggregate.function].format(operand, second)


def _format_datetime(moment: datetime, is_date: bool) -> str:
    if is_date and moment.time() == datetime.min.time():
        return f"DATE '{moment.date().isoformat()}'"
    return f"TIMESTAMP '{moment.isoformat(' ')}'"


@dataclass(frozen=True)
class SqlRenderer:
    """Renders nodes over the columns of `table`. `find_column` returns the SQL of a node that is already computed."""

    table: Table
    find_column: Callable[[Node], str | None]
    absent_is_zero: bool = True  # a conditional sum that matches no row is 0 rather than NULL

    def render_expression(self, expression: Expression) -> str:
        if (computed := self.find_column(expression)) is not None:
            return computed
        render = self.render_expression
        match expression:
            case nodes.ColumnRef(column_id):
                return quote_identifier(column_id)
            case nodes.Constant(value):
                return format_constant(value)
            case nodes.TimeBucket(operand, unit):
                return self._render_time_bucket(operand, unit)
            case nodes.TimePart(operand, part):
                return _TIME_PART_TEMPLATES[part].format(render(operand))
            case nodes.Bins():
                return self._render_bins(expression)
            case nodes.ValueGroups(operand, groups, other_label):
                branches = (
                    f"WHEN {self.render_predicate(nodes.InSet(operand, values))} THEN {quote_literal(label)}"
                    for label, values in groups
                )
                fallback = self.render_text(operand) if other_label is None else quote_literal(other_label)
                return f"CASE {' '.join(branches)} ELSE {fallback} END"
            case nodes.Conditional(condition, if_true, if_false):
                render_branch = self.render_text if infer_type(expression, self.table).type == "text" else render
                test = self.render_predicate(condition)
                fallback = "" if if_false is None else f" WHEN NOT ({test}) THEN {render_branch(if_false)}"
                if isinstance(if_false, nodes.Conditional):
                    fallback = f" ELSE {render_branch(if_false)}"
                return f"CASE WHEN {test} THEN {render_branch(if_true)}{fallback} END"
            case nodes.Arithmetic(left, operator, right):
                return ARITHMETIC_TEMPLATES[operator].format(self._render_number(left), self._render_number(right))
            case nodes.ScalarFunction(name, arguments):
                rendered = [render(argument) for argument in arguments]
                template = _FUNCTION_TEMPLATES.get(name)
                return template.format(*rendered) if template else f"{name}({', '.join(rendered)})"
            case nodes.DateDifference(start, end, unit):
                return self._render_date_difference(start, end, unit)
            case nodes.DateShift(operand, offset):
                return self._render_date_shift(operand, offset)
            case nodes.Labeled(operand):
                return render(operand)
            case Aggregate():
                return self._render_aggregate(expression)
            case Rate():
                return self._render_rate(expression)
        raise InvalidRequestError(f"A {type(expression).__name__} cannot be computed at this point of the query.")

    def render_text(self, expression: Expression) -> str:
        sql = self.render_expression(expression)
        return sql if infer_type(expression, self.table).type == "text" else f"CAST({sql} AS VARCHAR)"

    def render_filter(self, predicate: Predicate) -> str:
        """Return SQL for `predicate` as a filter, where an exclusion keeps the rows whose value is blank."""
        match predicate:
            case nodes.Not(operand) if not any(isinstance(node, _RANGE_TESTS) for node in nodes.walk_nodes(operand)):
                return f"NOT coalesce({self.render_predicate(operand)}, FALSE)"
            case nodes.And(operands) | nodes.Or(operands):
                return _join_predicates(predicate, [self.render_filter(operand) for operand in operands])
        return self.render_predicate(predicate)

    def render_predicate(self, predicate: Predicate) -> str:
        """Return SQL that is NULL where `predicate` is unknown."""
        if (computed := self.find_column(predicate)) is not None:
            return computed
        render = self.render_expression
        match predicate:
            case nodes.Comparison(left, operator, right):
                return f"{render(left)} {operator} {render(right)}"
            case nodes.Between(operand, low, high):
                return f"{render(operand)} BETWEEN {format_constant(low)} AND {format_constant(high)}"
            case nodes.InSet(operand, values):
                test = f"{render(operand)} IN ({', '.join(map(format_constant, values))})"
                return f"coalesce({test}, FALSE)" if self._is_blank_false(operand) else test
            case nodes.InPeriod(operand, nodes.AbsolutePeriod() as period):
                return self._render_period_test(operand, periods.get_period_range(period))
            case nodes.TextMatch(operand, text, mode):
                return f"{mode}(lower({self.render_text(operand)}), lower({quote_literal(text)}))"
            case nodes.IsNull(operand):
                return f"({render(operand)} IS NULL)"
            case nodes.And(operands) | nodes.Or(operands):
                return _join_predicates(predicate, [self.render_predicate(operand) for operand in operands])
            case nodes.Not(operand):
                return f"NOT ({self.render_predicate(operand)})"
        raise InvalidRequestError("A relative period must be resolved before the query is compiled.")

    def _is_blank_false(self, operand: Expression) -> bool:
        """Return whether `operand` is a tick-box column: one value, and blanks for the rest."""
        if not isinstance(operand, nodes.ColumnRef):
            return False
        column = self.table.column(operand.id)
        return column.distinct == 1 and column.missing > 0

    def _render_number(self, expression: Expression) -> str:
        sql = self.render_expression(expression)
        return f"CAST({sql} AS INTEGER)" if infer_type(expression, self.table).type == "boolean" else sql

    def _render_time_bucket(self, operand: Expression, unit: TimeUnit) -> str:
        value = self.render_expression(operand)
        if unit in ("decade", "year"):
            year = f"year({value})" if infer_type(operand, self.table).is_date else value
            return year if unit == "year" else f"({year} // 10 * 10)"
        if unit in ("week", "iso_week"):
            days = f"isodow({value}) % 7" if unit == "week" else f"isodow({value}) - 1"
            return f"(CAST({value} AS DATE) - CAST({days} AS INTEGER))"
        if unit == "day":
            return f"CAST({value} AS DATE)"
        if unit in periods.MONTHS_PER_UNIT:
            return f"CAST(date_trunc('{unit}', {value}) AS DATE)"
        return f"date_trunc('{unit}', CAST({value} AS TIMESTAMP))"

    def _render_bins(self, bins: nodes.Bins) -> str:
        value = self.render_expression(bins.operand)
        if not bins.edges:
            width = format_constant(float(bins.width or 1))
            # The tolerance keeps 0.3 out of the range that ends at 0.3, where 0.3 / 0.1 is just under 3.
            return f"round(floor({value} / {width} + 1e-9) * {width}, 10)"
        labels = [quote_literal(label) for label in make_band_labels(bins, self.table)]
        tests = [f"{value} {'<=' if e in bins.inclusive_edges else '<'} {format_constant(e)}" for e in bins.edges]
        if bins.closed:
            labels, tests[0] = ["NULL", *labels, "NULL"], f"{value} < {format_constant(bins.edges[0])}"
        branches = zip([*tests, f"{value} IS NOT NULL"], labels, strict=True)
        return f"CASE {' '.join(f'WHEN {test} THEN {label}' for test, label in branches)} END"

    def _render_date_difference(self, start: Expression, end: Expression, unit: TimeUnit) -> str:
        types = {infer_type(side, self.table).type for side in (start, end)}
        first, last = self.render_expression(start), self.render_expression(end)
        if types == {"date"} and unit == "day":
            return f"date_diff('day', {first}, {last})"
        seconds = f"(epoch(CAST({last} AS TIMESTAMP)) - epoch(CAST({first} AS TIMESTAMP)))"
        return f"({seconds} / {periods.SECONDS_PER_UNIT[unit]})"

    def _render_date_shift(self, operand: Expression, offset: nodes.Offset) -> str:
        value, operand_type = self.render_expression(operand), infer_type(operand, self.table)
        months = periods.MONTHS_PER_UNIT.get(offset.unit, 0) * offset.count
        seconds = periods.SECONDS_PER_UNIT[offset.unit] * offset.count
        if not operand_type.is_date:
            return f"({value} + {format_constant(months // 12)})"
        is_whole_days = bool(months) or seconds % 86_400 == 0
        amount, unit = (
            (months, "MONTH") if months else (seconds // 86_400, "DAY") if is_whole_days else (seconds, "SECOND")
        )
        shifted = f"{value} + INTERVAL '{amount}' {unit}"
        return f"CAST({shifted} AS {'DATE' if operand_type.type == 'date' and is_whole_days else 'TIMESTAMP'})"

    def _render_period_test(self, operand: Expression, time_range: periods.TimeRange) -> str:
        value, operand_type = self.render_expression(operand), infer_type(operand, self.table)
        if not operand_type.is_date:
            return f"{value} BETWEEN {time_range.get_first_index('year')} AND {time_range.get_last_index('year')}"
        bounds = ((">=", time_range.start), ("<", time_range.end))
        tests = [
            f"{value} {operator} {_format_datetime(bound, operand_type.type == 'date')}"
            for operator, bound in bounds
            if bound not in (datetime.min, datetime.max)
        ]
        return f"({' AND '.join(tests or [f'{value} IS NOT NULL'])})"

    def _render_aggregate(self, aggregate: Aggregate) -> str:
        if aggregate.operand is None:
            operand = "*" if aggregate.where is None else "1"
        elif aggregate.function in ("count", "distinct", "first", "last"):
            operand = self.render_expression(aggregate.operand)
        else:
            operand = self._render_number(aggregate.operand)
        argument = None if aggregate.argument is None else self._render_number(aggregate.argument)
        if aggregate.where is None:
            return build_aggregate_sql(aggregate, operand, argument)
        test = self.render_filter(aggregate.where)
        sql = build_aggregate_sql(aggregate, f"CASE WHEN {test} THEN {operand} END", argument)
        if aggregate.function == "sum" and self.absent_is_zero:
            return f"CASE WHEN count(CASE WHEN {test} THEN 1 END) = 0 THEN 0 ELSE {sql} END"
        return sql

    def _render_rate(self, rate: Rate) -> str:
        test = self.render_predicate(rate.condition)
        scope = "" if rate.where is None else f"{self.render_filter(rate.where)} AND "
        counted = "1" if rate.entity is None else self.render_expression(rate.entity)
        count = "count(" if rate.entity is None else "count(DISTINCT "
        numerator = f"{count}CASE WHEN {scope}{test} THEN {counted} END)"
        denominator = f"{count}CASE WHEN {scope}({test}) IS NOT NULL THEN {counted} END)"
        return ARITHMETIC_TEMPLATES["percent"].format(numerator, denominator)


_RANGE_TESTS = (nodes.Comparison, nodes.Between, nodes.InPeriod)


def _join_predicates(connective: nodes.And | nodes.Or, operands: list[str]) -> str:
    return f"({f' {type(connective).__name__.upper()} '.join(operands)})"
