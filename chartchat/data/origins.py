"""The provenance, unit and source columns of the value of an SQL expression."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlglot import exp

from chartchat.data.table import Column


class Provenance(IntEnum):
    """Ordered so that an expression usually takes the maximum of its operands."""

    NULL = 0
    UNIT_LITERAL = 1  # the literal 0, 1 or -1
    CONSTANT = 2  # any other number that is the same on every row
    LABEL = 3  # literal text, a literal date, or a choice among them
    SERIES = 4  # evenly spaced values from range()
    INDICATOR = 5  # 0 or 1, as a condition decides
    DATA = 6
    HARD_CODED = 7  # numbers that the writer chose row by row
    RANDOM = 8


@dataclass(frozen=True)
class Origin:
    provenance: Provenance
    source_columns: frozenset[tuple[str, str]] = frozenset()  # (table name, column id)
    passthrough_column: Column | None = None  # the source column, when its values arrive unchanged
    unit: str | None = None
    is_computed: bool = False  # a total, a mean, a count or a ratio: a measure, whatever its values look like
    is_date: bool = False  # cut to a day, a month or a year, though DuckDB types it as a timestamp
    band_labels: tuple[str, ...] = ()  # labels given to ranges, in the order written
    has_literal_digits: bool = False  # literal text with digits in it, which a cast would turn into typed-in numbers


type OriginResolver = Callable[[exp.Expr], Origin]

_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_PASSTHROUGH_NODES = (
    exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.NthValue, exp.ArgMax,
    exp.ArgMin, exp.Mode, exp.Nullif, exp.Window, exp.Filter, exp.IgnoreNulls, exp.Order, exp.Ordered, exp.Explode,
    exp.Bracket, exp.Paren, exp.Alias, exp.Try,
)  # fmt: skip
_UNIT_PRESERVING_NODES = (
    exp.Sum, exp.Avg, exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile, exp.Stddev, exp.StddevSamp,
    exp.StddevPop, exp.Round, exp.Floor, exp.Ceil, exp.Abs, exp.Neg, exp.Add, exp.Sub, exp.Least, exp.Greatest,
    exp.Trunc, exp.Distinct,
)  # fmt: skip
_AGGREGATE_ALIASES = {"mean", "favg", "fsum", "kahan_sum", "sumkahan", "weighted_avg", "wavg", "geomean", "mad"}
_DATE_UNITS = {"day", "week", "month", "quarter", "year", "decade"}
_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)
_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
_SUBSTRING_NODES = (
    exp.RegexpExtract, exp.RegexpExtractAll, exp.SplitPart, exp.Split, exp.Substring, exp.Left, exp.Right, exp.Trim,
    exp.JSONExtract, exp.JSONExtractScalar,
)  # fmt: skip
_PARAMETERIZED_NODES = (exp.TimeToStr, exp.StrToTime, exp.Round, exp.PercentileCont, exp.PercentileDisc, exp.Quantile)
_REFERENCE_NODES = (exp.Column, exp.Columns, exp.PositionalColumn, exp.Query)


def infer_origin(node: exp.Expr, resolve: OriginResolver) -> Origin:
    """Return the origin of `node`. `resolve` returns the origin of a column reference or a subquery."""
    origins: dict[int, Origin] = {}
    for part in reversed(list(node.walk(prune=lambda part: isinstance(part, _REFERENCE_NODES)))):
        if isinstance(part, _REFERENCE_NODES):
            origins[id(part)] = resolve(part)
        else:
            source_columns = frozenset[tuple[str, str]]().union(
                *(origins[id(child)].source_columns for child in part.iter_expressions())
            )
            origins[id(part)] = replace(
                _infer_node_origin(part, lambda child: origins[id(child)]), source_columns=source_columns
            )
    return origins[id(node)]


def merge_origins(choices: Sequence[Origin]) -> Origin:
    """Return the origin of a value that is one of `choices` per row: CASE or UNION branches, or list items."""
    significant = [choice for choice in choices if choice.provenance > Provenance.UNIT_LITERAL]
    provenances = {choice.provenance for choice in choices}
    provenance = max(provenances, default=Provenance.NULL)
    if Provenance.CONSTANT in provenances and Provenance.LABEL not in provenances:
        provenance = Provenance.HARD_CODED
    elif provenance == Provenance.UNIT_LITERAL:
        provenance = Provenance.INDICATOR
    return Origin(
        provenance,
        source_columns=frozenset[tuple[str, str]]().union(*(choice.source_columns for choice in choices)),
        passthrough_column=significant[0].passthrough_column
        if significant and all(choice.passthrough_column is significant[0].passthrough_column for choice in significant)
        else None,
        unit=_get_common_unit(significant),
        is_date=bool(significant) and all(choice.is_date for choice in significant),
        is_computed=bool(significant) and all(choice.is_computed for choice in significant),
        has_literal_digits=any(
            choice.has_literal_digits or choice.provenance == Provenance.CONSTANT for choice in choices
        ),
    )


def _infer_node_origin(node: exp.Expr, get_origin: OriginResolver) -> Origin:
    if isinstance(node, exp.Literal):
        return _infer_literal_origin(node)
    if isinstance(node, exp.Boolean):
        return Origin(Provenance.UNIT_LITERAL)
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
        return Origin(Provenance.INDICATOR)
    if isinstance(node, _COUNTS + _RANKS):
        return Origin(Provenance.DATA, is_computed=isinstance(node, _COUNTS))
    if isinstance(node, exp.Rand | exp.Randn):
        return Origin(Provenance.RANDOM)
    if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp | exp.Interval):
        return Origin(max([Provenance.LABEL, *(get_origin(child).provenance for child in node.iter_expressions())]))
    if isinstance(node, _PASSTHROUGH_NODES) and isinstance(node.this, exp.Expr):
        return get_origin(node.this)
    if isinstance(node, exp.WithinGroup):
        return replace(_infer_function_origin(node, get_origin), unit=get_origin(node.expression.expressions[0]).unit)
    if isinstance(node, exp.Lag | exp.Lead):
        return merge_origins([get_origin(child) for child in (node.this, node.args.get("default")) if child])
    if isinstance(node, exp.Case) or (isinstance(node, exp.If) and node.arg_key != "ifs"):
        return _infer_case_origin(node, get_origin)
    if isinstance(node, exp.PropertyEQ):
        return get_origin(node.expression)
    if isinstance(node, exp.Coalesce | exp.Array | exp.Struct | exp.Tuple):
        return merge_origins([get_origin(child) for child in node.iter_expressions()])
    if isinstance(node, exp.Cast):
        return _infer_cast_origin(node, get_origin(node.this))
    if isinstance(node, exp.GenerateSeries):
        return Origin(Provenance.SERIES)
    return _infer_function_origin(node, get_origin)


def _infer_literal_origin(node: exp.Literal) -> Origin:
    if not _NUMERAL.fullmatch(node.name):
        return Origin(Provenance.LABEL, has_literal_digits=any(map(str.isdigit, node.name)))
    return Origin(Provenance.UNIT_LITERAL if abs(float(node.name)) in (0, 1) else Provenance.CONSTANT)


def _infer_case_origin(node: exp.Expr, get_origin: OriginResolver) -> Origin:
    branches = node.args.get("ifs") or [node]
    outcomes = [branch.args["true"] for branch in branches]
    outcomes += filter(None, [node.args.get("default") or node.args.get("false")])
    comparisons = [test for branch in branches for test in branch.this.find_all(*_COMPARISONS)]
    if any(get_origin(outcome).provenance == Provenance.DATA for outcome in outcomes):
        # WHEN x > 100 THEN 100 ELSE x caps the data, and replaces none of it.
        bounds = [bound for test in comparisons for bound in test.iter_expressions()]
        return merge_origins(
            [
                Origin(Provenance.NULL)
                if o in bounds and get_origin(o).provenance == Provenance.CONSTANT
                else get_origin(o)
                for o in outcomes
            ]
        )
    if _is_percentage_mean_operand(node) and all(o.is_number and o.to_py() in (0, 100) for o in outcomes):
        return Origin(Provenance.INDICATOR)
    labelled = bool(comparisons) and all(outcome.is_string for outcome in outcomes)
    bands = tuple(dict.fromkeys(outcome.name for outcome in outcomes)) if labelled else ()
    return replace(merge_origins([get_origin(outcome) for outcome in outcomes]), band_labels=bands)


def _infer_cast_origin(node: exp.Cast, value: Origin) -> Origin:
    if node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        return replace(value, has_literal_digits=False)
    if value.has_literal_digits and not node.to.is_type(*exp.DataType.TEXT_TYPES):
        return Origin(Provenance.HARD_CODED)
    return value


def _infer_function_origin(node: exp.Expr, get_origin: OriginResolver) -> Origin:
    operands = (
        [get_origin(node.this)]
        if isinstance(node, _PARAMETERIZED_NODES)
        else [get_origin(child) for child in node.iter_expressions()]
    )
    provenances = {operand.provenance for operand in operands}
    provenance = max(provenances, default=Provenance.NULL)
    if _is_constant_identity(node):
        provenance = Provenance.UNIT_LITERAL
    elif isinstance(node, exp.Sum | exp.Avg) and provenance in (Provenance.UNIT_LITERAL, Provenance.INDICATOR):
        provenance = Provenance.DATA
    elif isinstance(node, exp.Mul | exp.Div) and provenances == {Provenance.DATA, Provenance.HARD_CODED}:
        provenance = Provenance.DATA  # a rate for each currency, or a weight for each group
    elif (
        provenance == Provenance.INDICATOR
        and Provenance.CONSTANT in provenances
        and not _is_percentage_mean_operand(node)
    ):
        provenance = Provenance.HARD_CODED  # (region = 'North') * 120
    elif isinstance(node, exp.Func) and provenance == Provenance.NULL and not isinstance(node, exp.Anonymous):
        provenance = Provenance.CONSTANT  # pi()
    return Origin(
        provenance,
        unit=_infer_unit(node, [operand for operand in operands if operand.provenance == Provenance.DATA], get_origin),
        is_computed=isinstance(node, exp.AggFunc | exp.Div)
        or _is_aggregate_alias(node)
        or any(operand.is_computed for operand in operands),
        is_date=isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and node.text("unit").lower() in _DATE_UNITS,
        has_literal_digits=_propagates_literal_digits(node, get_origin),
    )


def _infer_unit(node: exp.Expr, data_operands: Sequence[Origin], get_origin: OriginResolver) -> str | None:
    """Return the unit of `node` if it is certain. A product or a scaled value may be in another currency or scale."""
    if _is_aggregate_alias(node):
        return get_origin(node.expressions[0]).unit
    if isinstance(node, exp.Div):
        averaged = _find_averaged_operand(_unwrap_expression(node.left), _unwrap_expression(node.right))
        return get_origin(averaged).unit if averaged else None
    unit = _get_common_unit(data_operands) if isinstance(node, _UNIT_PRESERVING_NODES) else None
    is_percentage_point_difference = unit == "%" and isinstance(node, exp.Sub) and len(data_operands) > 1
    return None if is_percentage_point_difference else unit


def _is_aggregate_alias(node: exp.Expr) -> bool:
    """Return whether `node` is a DuckDB sum or mean that SQLGlot parses as an anonymous function."""
    return isinstance(node, exp.Anonymous) and node.name.lower() in _AGGREGATE_ALIASES and bool(node.expressions)


def _find_averaged_operand(numerator: exp.Expr, denominator: exp.Expr) -> exp.Expr | None:
    """Return x if the quotient is a mean of x: sum(x) / count(*) or sum(x * w) / sum(w)."""
    if isinstance(denominator, _COUNTS):
        return numerator
    if (
        isinstance(numerator, exp.Sum)
        and isinstance(denominator, exp.Sum)
        and isinstance(product := _unwrap_expression(numerator.this), exp.Mul)
    ):
        left, right, weight = (
            _unwrap_expression(product.left),
            _unwrap_expression(product.right),
            _unwrap_expression(denominator.this),
        )
        return left if right == weight else right if left == weight else None
    return None


def _unwrap_expression(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Cast | exp.Nullif | exp.Filter):
        node = node.this
    return node


def _propagates_literal_digits(node: exp.Expr, get_origin: OriginResolver) -> bool:
    """Return whether digits of a literal operand can appear in the text that `node` returns."""
    if isinstance(node, exp.DPipe | exp.Concat):
        pieces = list(node.iter_expressions())
    elif isinstance(node, exp.Replace | exp.RegexpReplace):
        pieces = [node.this, node.args.get("replacement") or node.this]
    else:
        pieces = [node.this] if isinstance(node, _SUBSTRING_NODES) else []
    return any(
        get_origin(piece).has_literal_digits or get_origin(piece).provenance == Provenance.CONSTANT for piece in pieces
    )


def _is_constant_identity(node: exp.Expr) -> bool:
    """Return whether `node` is x * 0, x - x or x / x, whose value does not depend on x."""
    if isinstance(node, exp.Mul):
        return any(side.is_number and side.to_py() == 0 for side in (node.left.unnest(), node.right.unnest()))
    return isinstance(node, exp.Sub | exp.Div) and node.left.unnest() == node.right.unnest()


def _is_percentage_mean_operand(node: exp.Expr) -> bool:
    """Return whether `node` is a 0-or-100 indicator inside avg(), which gives a percentage of rows."""
    percent = any(number.is_number and number.to_py() == 100 for number in node.find_all(exp.Literal))
    return percent and isinstance(node.parent, exp.Avg)


def _get_common_unit(origins: Iterable[Origin]) -> str | None:
    units = {origin.unit for origin in origins}
    return units.pop() if len(units) == 1 else None
