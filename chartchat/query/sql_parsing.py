"""Parses SQL expressions into query nodes, so that a chart written in SQL stays editable and can describe itself.

Besides plain SQL it reads these functions, for what SQL needs a subquery or a window to say:

    rate(condition)  share(m, within...)  rank(m, within...)  cumulative(m)  rolling(m, n)  indexed(m, 'period')
    growth(m, n, 'unit')  difference(m, n, 'unit')  previous(m, n, 'unit')  avg(per(m, key...))
    bins(x, width)  bands(x, edge...)  in_last(date, n, 'unit')  to_date(date, 'unit')
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from msgspec.structs import replace
from sqlglot import exp

from chartchat.data.guard import parse_select
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError, QueryError
from chartchat.query import nodes
from chartchat.query.nodes import Aggregate, Arithmetic, Constant, Expression, Predicate, Scalar, TimeUnit, Window
from chartchat.query.value_types import infer_type

_ARITHMETIC_OPERATORS: dict[type, nodes.ArithmeticOperator] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISON_OPERATORS: dict[type, nodes.ComparisonOperator] = {
    exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_AGGREGATES: dict[str, nodes.AggregateFunction] = {
    "sum": "sum", "avg": "mean", "mean": "mean", "median": "median", "min": "min", "max": "max", "count": "count",
    "stddev": "stddev", "stddev_samp": "stddev", "variance": "variance", "corr": "correlation", "arg_max": "last",
    "arg_min": "first", "percentile_cont": "quantile", "quantile": "quantile", "compound_growth": "compound_growth",
}  # fmt: skip
_TIME_PARTS: dict[str, nodes.TimePartName] = {
    "quarter": "quarter_of_year", "month": "month_of_year", "week": "week_of_year", "week_of_year": "week_of_year",
    "day": "day_of_month", "day_of_month": "day_of_month", "isodow": "weekday", "dayofweek_iso": "weekday",
    "hour": "hour_of_day",
}  # fmt: skip
_SCALAR_FUNCTIONS = frozenset(get_args(nodes.ScalarFunctionName.__value__))
_TIME_UNITS = frozenset(get_args(nodes.TimeUnit.__value__))


def parse_expression(sql: str, table: Table) -> Expression:
    """Return the measure or dimension that `sql` computes. An alias, `AS "Margin"`, becomes its label."""
    return _Translator(table).to_expression(_parse_tree(sql))


def parse_predicate(sql: str, table: Table) -> Predicate:
    return _Translator(table).to_predicate(_parse_tree(sql))


def _parse_tree(sql: str) -> exp.Expr:
    try:
        select = parse_select(f"SELECT {sql}").tree
    except QueryError as error:
        raise InvalidRequestError(f"{sql[:80]!r} is not one SQL expression. {error}") from error
    if len(select.expressions) != 1 or any(value for key, value in select.args.items() if key != "expressions"):
        raise InvalidRequestError(f"{sql[:80]!r} is not one SQL expression. Give each in a slot of its own.")
    tree: exp.Expr = select.expressions[0]
    return tree


def _build_unsupported_error(tree: exp.Expr) -> InvalidRequestError:
    return InvalidRequestError(f"{tree.sql('duckdb')[:80]} cannot stand in a slot. Compute it in a view instead.")


def _split_call(tree: exp.Expr) -> tuple[str, list[exp.Expr]]:
    """Return the lower-case name and the arguments of a function call, or an empty name for any other node."""
    if isinstance(tree, exp.Anonymous):
        return tree.name.lower(), list(tree.expressions)
    if not isinstance(tree, exp.Func):
        return "", []
    values = (tree.args.get(key) for key in tree.arg_types)
    listed = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return tree.sql_name().lower(), [item for item in listed if isinstance(item, exp.Expr)]


def _parse_time_unit(tree: exp.Expr) -> TimeUnit:
    unit: Any = tree.name.lower().removesuffix("s")
    if unit not in _TIME_UNITS:
        raise InvalidRequestError(f"{tree.name!r} is not a time unit. Use year, quarter, month, week, day or hour.")
    return unit  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Translator:
    table: Table

    def to_expression(self, tree: exp.Expr) -> Expression:
        convert = self.to_expression
        match tree:
            case exp.Paren():
                return convert(tree.this)
            case exp.Alias():
                return nodes.Labeled(convert(tree.this), tree.alias.replace("_", " "))
            case exp.Column() if not tree.is_star:
                return nodes.ColumnRef(self.table.column(tree.name).id)
            case exp.Boolean():
                return Constant(bool(tree.this))
            case exp.Literal():
                value = tree.to_py()
                return Constant(value if isinstance(value, str | int) else float(value))
            case exp.Neg():
                operand = convert(tree.this)
                is_number = isinstance(operand, Constant) and not isinstance(operand.value, str)
                return Constant(-self._to_number(tree.this)) if is_number else Arithmetic(Constant(0), "-", operand)
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                return self._convert_arithmetic(tree)
            case exp.Cast():
                return self._convert_cast(tree)
            case exp.Case() | exp.If():
                return self._convert_case(tree)
            case exp.Filter():
                aggregate = convert(tree.this)
                if isinstance(aggregate, Aggregate | nodes.Rate):
                    where = nodes.combine_predicates(aggregate.where, self.to_predicate(tree.expression.this))
                    return replace(aggregate, where=where)
            case exp.Window() if not tree.args.get("order"):
                return self._convert_partition(tree)
            case exp.Subquery(this=exp.Select() as select) if self._is_overall_aggregate(select):
                return nodes.PartitionAggregate(convert(select.expressions[0]))
            case exp.Predicate() | exp.Connector() | exp.Not():
                return nodes.Conditional(self.to_predicate(tree), Constant(True), Constant(False))
            case exp.Func():
                return self._convert_call(tree)
        raise _build_unsupported_error(tree)

    def to_predicate(self, tree: exp.Expr) -> Predicate:
        convert = self.to_expression
        if tree.args.get("negate"):
            positive = tree.copy()
            positive.set("negate", None)
            return nodes.Not(self.to_predicate(positive))
        match tree:
            case exp.Paren():
                return self.to_predicate(tree.this)
            case exp.And() | exp.Or():
                operands = tuple(map(self.to_predicate, tree.flatten()))
                return nodes.And(operands) if isinstance(tree, exp.And) else nodes.Or(operands)
            case exp.Not():
                return nodes.Not(self.to_predicate(tree.this))
            case exp.Is() if isinstance(tree.expression, exp.Null):
                return nodes.IsNull(convert(tree.this))
            case exp.In() if tree.expressions:
                return nodes.InSet(convert(tree.this), tuple(map(self._to_scalar, tree.expressions)))
            case exp.Between():
                operand = convert(tree.this)
                low, high = convert(tree.args["low"]), convert(tree.args["high"])
                return nodes.And((nodes.Comparison(operand, ">=", low), nodes.Comparison(operand, "<=", high)))
            case exp.Like() | exp.ILike():
                return self._convert_like(tree)
            case exp.EQ() | exp.NEQ() | exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                return nodes.Comparison(convert(tree.left), _COMPARISON_OPERATORS[type(tree)], convert(tree.right))
            case exp.Column() if infer_type(convert(tree), self.table).type == "boolean":
                return nodes.InSet(convert(tree), (True,))
        match _split_call(tree):
            case ("contains" | "starts_with" | "ends_with") as mode, [operand_tree, text]:
                return nodes.TextMatch(convert(operand_tree), str(self._to_scalar(text)), mode)
            case "in_last", [date, count, unit]:
                period = nodes.RelativePeriod(_parse_time_unit(unit), int(self._to_number(count)))
                return nodes.InPeriod(convert(date), period)
            case "to_date", [date, unit]:
                return nodes.InPeriod(convert(date), nodes.RelativePeriod(_parse_time_unit(unit), to_date=True))
        raise _build_unsupported_error(tree)

    def _to_scalar(self, tree: exp.Expr) -> Scalar:
        constant = self.to_expression(tree)
        if not isinstance(constant, Constant):
            raise InvalidRequestError(f"{tree.sql('duckdb')[:80]} must be a constant.")
        return constant.value

    def _to_number(self, tree: exp.Expr) -> float:
        value = self._to_scalar(tree)
        if isinstance(value, str):
            raise InvalidRequestError(f"{value!r} must be a number.")
        return value

    def _is_overall_aggregate(self, select: exp.Select) -> bool:
        clauses = {key for key, value in select.args.items() if value}
        reads_table = [table.name.lower() for table in select.find_all(exp.Table)] == [self.table.name.lower()]
        is_simple = clauses == {"expressions", "from_"} and reads_table and len(select.expressions) == 1
        return is_simple and nodes.is_aggregated(self.to_expression(select.expressions[0]))

    def _convert_arithmetic(self, tree: exp.Binary) -> Expression:
        operator, left = _ARITHMETIC_OPERATORS[type(tree)], self.to_expression(tree.left)
        if infer_type(left, self.table).is_date and operator in "+-":
            sign = 1 if operator == "+" else -1
            if isinstance(interval := tree.right, exp.Interval) and interval.unit and interval.this.name.isdecimal():
                return nodes.DateShift(
                    left, nodes.Offset(sign * int(interval.this.name), _parse_time_unit(interval.unit))
                )
            if tree.right.is_int:
                return nodes.DateShift(left, nodes.Offset(sign * int(tree.right.to_py()), "day"))
            if operator == "-":
                return nodes.DateDifference(self.to_expression(tree.right), left)
        divisor = tree.right.unnest()
        if operator == "/" and isinstance(divisor, exp.Nullif) and divisor.expression.name == "0":
            return _simplify_arithmetic(left, "/", self.to_expression(divisor.this))
        return _simplify_arithmetic(left, operator, self.to_expression(tree.right))

    def _convert_cast(self, tree: exp.Cast) -> Expression:
        operand = self.to_expression(tree.this)
        operand_type = infer_type(operand, self.table)
        if tree.to.is_type("date") and operand_type.type == "datetime":
            return nodes.TimeBucket(operand, "day")
        if tree.to.is_type(*exp.DataType.INTEGER_TYPES) and operand_type.type == "number":
            return nodes.ScalarFunction("round", (operand,))
        if tree.to.is_type(*exp.DataType.NUMERIC_TYPES) and operand_type.type == "boolean":
            return nodes.Conditional(self.to_predicate(tree.this), Constant(1), Constant(0))
        keeps_number = tree.to.is_type(*exp.DataType.NUMERIC_TYPES) and operand_type.type != "text"
        keeps_date = tree.to.is_type(*exp.DataType.TEMPORAL_TYPES) and (
            operand_type.is_date or isinstance(operand, Constant)
        )
        if keeps_number or keeps_date:
            return operand
        raise _build_unsupported_error(tree)

    def _convert_case(self, tree: exp.Case | exp.If) -> Expression:
        is_case = isinstance(tree, exp.Case)
        default = tree.args.get("default" if is_case else "false")
        result = None if default is None or isinstance(default, exp.Null) else self.to_expression(default)
        for branch in reversed(tree.args["ifs"] if is_case else [tree]):
            test = (
                exp.EQ(this=tree.this.copy(), expression=branch.this.copy()) if is_case and tree.this else branch.this
            )
            result = nodes.Conditional(self.to_predicate(test), self.to_expression(branch.args["true"]), result)
        assert result is not None
        return result

    def _convert_like(self, tree: exp.Like | exp.ILike) -> Predicate:
        pattern = str(self._to_scalar(tree.expression))
        text, ends = pattern.strip("%"), (pattern.startswith("%"), pattern.endswith("%"))
        if "%" in text or not any(ends):
            raise _build_unsupported_error(tree)
        operand = self.to_expression(tree.this.this if isinstance(tree.this, exp.Lower | exp.Upper) else tree.this)
        return nodes.TextMatch(operand, text, "contains" if all(ends) else "ends_with" if ends[0] else "starts_with")

    def _convert_partition(self, tree: exp.Window) -> Expression:
        keys = tuple(map(self.to_expression, tree.args.get("partition_by") or ()))
        name, arguments = _split_call(tree.this)
        inner = self.to_expression(arguments[0]) if arguments and not arguments[0].is_star else None
        if inner is None or not nodes.is_aggregated(inner):
            return nodes.PartitionAggregate(self.to_expression(tree.this), keys, filtered=True)
        if name == "avg":
            return Window("mean", inner, keys)
        raise InvalidRequestError(f"{tree.sql('duckdb')[:80]} cannot stand in a slot. Use share(measure, within...).")

    def _convert_call(self, tree: exp.Func) -> Expression:
        convert = self.to_expression
        name, arguments = _split_call(tree)
        if name in _AGGREGATES:
            return self._convert_aggregate(_AGGREGATES[name], arguments, tree)
        if name == "extract":
            name, arguments = arguments[0].name.lower(), arguments[1:]
        match name, arguments:
            case "count_if", [condition]:
                return Aggregate("count", where=self.to_predicate(condition))
            case "rate", [condition]:
                return nodes.Rate(self.to_predicate(condition))
            case "year", [date]:
                return nodes.TimeBucket(convert(date), "year")
            case _, [date] if name in _TIME_PARTS:
                return nodes.TimePart(convert(date), _TIME_PARTS[name])
            case "timestamp_trunc" | "date_trunc", _:
                unit = _parse_time_unit(tree.args["unit"])
                return nodes.TimeBucket(convert(tree.this), "iso_week" if unit == "week" else unit)
            case "datediff", [end, start, unit_tree]:
                return _count_period_boundaries(convert(start), convert(end), _parse_time_unit(unit_tree))
            case "bins", [operand, *width] if len(width) < 2:
                return nodes.Bins(convert(operand), self._to_number(width[0]) if width else None)
            case "bands", [operand, *edges] if edges:
                return nodes.Bins(convert(operand), edges=tuple(map(self._to_number, edges)))
            case ("share" | "rank" | "cumulative") as function, [measure, *keys]:
                return Window(function, convert(measure), tuple(map(convert, keys)))
            case "rolling", [measure, size]:
                return Window("rolling", convert(measure), size=int(self._to_number(size)))
            case "indexed", [measure, *base] if len(base) < 2:
                return Window("index", convert(measure), base=str(self._to_scalar(base[0])) if base else None)
            case ("growth" | "difference" | "previous") as lookback, [measure, *offset] if len(offset) in (0, 2):
                back = nodes.Offset(int(self._to_number(offset[0])), _parse_time_unit(offset[1])) if offset else None
                return Window(lookback, convert(measure), offset=back)
            case "log", [base_tree, operand] if base_tree.name == "10":
                return nodes.ScalarFunction("log10", (convert(operand),))
        if name in _SCALAR_FUNCTIONS:
            return nodes.ScalarFunction(name, tuple(map(convert, arguments)))  # type: ignore[arg-type]
        raise _build_unsupported_error(tree)

    def _convert_aggregate(
        self, function: nodes.AggregateFunction, arguments: Sequence[exp.Expr], tree: exp.Expr
    ) -> Expression:
        if function == "count" and (not arguments or arguments[0].is_star or arguments[0].is_number):
            return Aggregate("count")
        if not arguments or len(arguments) > 1 + (function in ("quantile", "correlation", "first", "last")):
            raise _build_unsupported_error(tree)
        first, *rest = arguments
        if isinstance(first, exp.Distinct):
            if function != "count" or len(first.expressions) != 1:
                raise _build_unsupported_error(tree)
            function, first = "distinct", first.expressions[0]
        per: tuple[Expression, ...] = ()
        if (call := _split_call(first))[0] == "per" and len(call[1]) > 1:
            first, per = call[1][0], tuple(map(self.to_expression, call[1][1:]))
        aggregate = Aggregate(function, self.to_expression(first), per=per)
        if rest and function == "quantile":
            return replace(aggregate, quantile=self._to_number(rest[0]))
        return replace(aggregate, argument=self.to_expression(rest[0])) if rest else _simplify_aggregate(aggregate)


def _count_period_boundaries(start: Expression, end: Expression, unit: TimeUnit) -> Expression:
    """Return SQL's date_diff. Between months, quarters or years it is a whole number, as a cohort's age must be."""
    if unit not in ("month", "quarter", "year"):
        return nodes.DateDifference(start, end, unit)
    first, last = nodes.TimeBucket(start, unit), nodes.TimeBucket(end, unit)
    if unit == "year":
        return Arithmetic(last, "-", first)
    return nodes.ScalarFunction("round", (nodes.DateDifference(first, last, unit),))


def _simplify_arithmetic(left: Expression, operator: nodes.ArithmeticOperator, right: Expression) -> Expression:
    """Return the operation, with 100 * a / b in any order as a percent, which has a unit and a better label."""
    hundred = Constant(100)
    match left, operator, right:
        case (Arithmetic(part, "/", whole), "*", factor) | (factor, "*", Arithmetic(part, "/", whole)) if (
            factor == hundred
        ):
            return Arithmetic(part, "percent", whole)
        case Arithmetic(first, "*", second), "/", whole if hundred in (first, second):
            return Arithmetic(second if first == hundred else first, "percent", whole)
    return Arithmetic(left, operator, right)


def _simplify_aggregate(aggregate: Aggregate) -> Expression:
    """Return an aggregate of CASE as the filtered aggregate that it is."""
    match aggregate:
        case Aggregate("sum", nodes.Conditional(condition, Constant(1), Constant(0)), per=()):
            return Aggregate("count", where=condition)
        case Aggregate("sum", nodes.Conditional(condition, value, Constant(0)), per=()):
            return Aggregate("sum", value, condition)
        case Aggregate(function, nodes.Conditional(condition, value, None), per=()):
            is_row_count = function == "count" and isinstance(value, Constant)
            return Aggregate(function, None if is_row_count else value, condition)
    return aggregate
