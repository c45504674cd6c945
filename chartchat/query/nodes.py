"""The typed tree of a query. Nodes are immutable and hashable, and are stored as JSON tagged with their class name."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeIs

import msgspec

type Scalar = bool | int | float | str
type TimeUnit = Literal["decade", "year", "quarter", "month", "week", "iso_week", "day", "hour", "minute", "second"]
type TimePartName = Literal[
    "quarter_of_year", "month_of_year", "week_of_year", "day_of_month", "weekday", "hour_of_day", "minute_of_day"
]
type AggregateFunction = Literal[
    "count", "distinct", "sum", "mean", "median", "min", "max", "quantile", "stddev", "variance", "correlation",
    "first", "last", "compound_growth",
]  # fmt: skip
type WindowFunction = Literal[
    "share", "cumulative", "rolling", "previous", "difference", "growth", "index", "rank", "mean"
]
type ScalarFunctionName = Literal[
    "abs", "round", "floor", "ceil", "ln", "log10", "sqrt", "power", "coalesce", "least", "greatest",
    "length", "lower", "upper", "left",
]  # fmt: skip
type ArithmeticOperator = Literal["+", "-", "*", "/", "percent", "growth"]
type ComparisonOperator = Literal["=", "!=", "<", "<=", ">", ">="]


class Node(msgspec.Struct, frozen=True, tag=True, omit_defaults=True, forbid_unknown_fields=True):
    """Base of every node. `copy.replace` returns a changed copy."""


# Row-level expressions


class ColumnRef(Node, frozen=True):
    id: str


class Constant(Node, frozen=True):
    """A number, a text or a boolean. Compared with a date, ISO text such as "2024-03" means that whole period."""

    value: Scalar


class TimeBucket(Node, frozen=True):
    """The period that contains a date: a year or a decade as an integer, any other as its start.

    A "week" starts on Sunday and an "iso_week" on Monday.
    """

    operand: Expression
    unit: TimeUnit


class TimePart(Node, frozen=True):
    """A cyclic part of a date, as an integer. Monday is weekday 1, and January is month 1."""

    operand: Expression
    part: TimePartName


class Bins(Node, frozen=True):
    """Numeric ranges: of equal `width`, valued by their lower bound, or between `edges`, valued by an ordered label.

    With neither, the width is chosen from the data. An edge belongs to the range above it unless it is in
    `inclusive_edges`. With `closed`, values outside the first and last edge are NULL.
    """

    operand: Expression
    width: float | None = None
    edges: tuple[float, ...] = ()
    inclusive_edges: tuple[float, ...] = ()
    closed: bool = False


class ValueGroups(Node, frozen=True):
    """Merged categories, as (label, values). Other values become `other_label`, or keep their own if it is None."""

    operand: Expression
    groups: tuple[tuple[str, tuple[Scalar, ...]], ...]
    other_label: str | None = None


class Conditional(Node, frozen=True):
    """`if_true` where `condition` holds and `if_false` where it does not; NULL where it is unknown.

    As a dimension it splits the rows in two, such as weekend and weekday. Nest it in `if_false` for more branches.
    """

    condition: Predicate
    if_true: Expression = Constant("Yes")
    if_false: Expression | None = Constant("No")


class Arithmetic(Node, frozen=True):
    """Of row values or of aggregates. "percent" is 100 * left / right; "growth" is the percent change from right."""

    left: Expression
    operator: ArithmeticOperator
    right: Expression


class ScalarFunction(Node, frozen=True):
    name: ScalarFunctionName
    arguments: tuple[Expression, ...]


class DateDifference(Node, frozen=True):
    """The time elapsed from `start` to `end`, with its fraction. Months and years have their mean length."""

    start: Expression
    end: Expression
    unit: TimeUnit = "day"


class Offset(Node, frozen=True):
    count: int
    unit: TimeUnit


class DateShift(Node, frozen=True):
    """The date `offset` after `operand`, or before it if the count is negative."""

    operand: Expression
    offset: Offset


class PartitionAggregate(Node, frozen=True):
    """A row-level value: the aggregate `operand` over all rows that share this row's `partition_by` values.

    With no partition it is an overall figure, such as the average that rows are compared with. The minimum date by
    customer is the first occurrence, or cohort. It reads the whole source, or with `filtered` only the rows that pass
    the query's other filters.
    """

    operand: Expression
    partition_by: tuple[Expression, ...] = ()
    filtered: bool = False


class Labeled(Node, frozen=True):
    """`operand` under the user's own name, as a definition gives it."""

    operand: Expression
    label: str
    unit: str | None = None


# Group-level expressions


class Aggregate(Node, frozen=True):
    """One value for each group, from the rows that pass `where`. "count" with no `operand` counts rows.

    With `per`, `operand` is itself an aggregate, computed for each distinct value of `per` inside the group: average
    order value is the mean of sum(amount) per order id, and `where` may test aggregates at that level too.
    "compound_growth" needs one period as `per`, and is in percent a period. `argument` is the other variable of
    "correlation", or the order of "first" and "last".

    A "sum" follows the column's semantics: a repeated value counts once for each parent, and a semi-additive or
    cumulative one is taken at the end of the period. `verbatim` sums the rows as they are.
    """

    function: AggregateFunction
    operand: Expression | None = None
    where: Predicate | None = None
    quantile: float | None = None  # from 0 to 1
    argument: Expression | None = None
    per: tuple[Expression, ...] = ()
    verbatim: bool = False


class Rate(Node, frozen=True):
    """The percent of rows that meet `condition`, among those that pass `where` and for which it is known.

    With `entity`, it is the percent of that column's distinct values that have such a row.
    """

    condition: Predicate
    entity: Expression | None = None
    where: Predicate | None = None


class Window(Node, frozen=True):
    """A calculation across groups. `operand` is an aggregate; "share" and "growth" are in percent.

    "share", "rank" and "mean" compare the groups that have the same `partition_by` dimensions. The others run along the
    time dimension, or else the first one, separately for each combination of the other dimensions.

    "previous", "difference" and "growth" look back by `offset`, or one step. They reach past the date filter, and with
    an `offset` need no time dimension: the filtered period is then compared with the same period `offset` earlier.
    "rolling" is the mean of `size` periods. "index" is 100 in the period `base`, or in the first.
    """

    function: WindowFunction
    operand: Expression
    partition_by: tuple[Expression, ...] = ()
    offset: Offset | None = None
    size: int | None = None
    base: str | None = None


type Expression = (
    ColumnRef | Constant | TimeBucket | TimePart | Bins | ValueGroups | Conditional | Arithmetic | ScalarFunction
    | DateDifference | DateShift | PartitionAggregate | Labeled | Aggregate | Rate | Window
)  # fmt: skip


# Periods


class AbsolutePeriod(Node, frozen=True):
    """From the start of `first` to the end of `last`; None is unbounded.

    Each is "2024", "2024-Q1", "2024-03", "2024-03-31", "2024-03-31T14", "2024-03-31T14:30" or has seconds too.
    """

    first: str | None = None
    last: str | None = None


class RelativePeriod(Node, frozen=True):
    """`count` periods that end `offset` periods before the one that contains the column's latest date.

    With `complete`, an unfinished latest period is skipped first. With `to_date`, the range ends as far into its last
    period as the data is into the latest. Last 6 months: ("month", 6). Last month: ("month", complete=True). Year to
    date: ("year", to_date=True). The same span a year earlier: ("year", offset=1, to_date=True).
    """

    unit: TimeUnit
    count: int = 1
    offset: int = 0
    complete: bool = False
    to_date: bool = False


type Period = AbsolutePeriod | RelativePeriod


# Predicates


class Comparison(Node, frozen=True):
    left: Expression
    operator: ComparisonOperator
    right: Expression


class Between(Node, frozen=True):
    """Both bounds are inclusive."""

    operand: Expression
    low: float
    high: float


class InSet(Node, frozen=True):
    operand: Expression
    values: tuple[Scalar, ...]


class InPeriod(Node, frozen=True):
    """`operand` is a date, a timestamp or an integer year."""

    operand: Expression
    period: Period


class TextMatch(Node, frozen=True):
    """A literal match that ignores case."""

    operand: Expression
    text: str
    mode: Literal["contains", "starts_with", "ends_with"] = "contains"


class IsNull(Node, frozen=True):
    operand: Expression


class And(Node, frozen=True):
    operands: tuple[Predicate, ...]


class Or(Node, frozen=True):
    operands: tuple[Predicate, ...]


class Not(Node, frozen=True):
    """As a filter, excluding values or text keeps the blank rows; a negated range or comparison does not."""

    operand: Predicate


type Predicate = Comparison | Between | InSet | InPeriod | TextMatch | IsNull | And | Or | Not


# Queries


class Order(Node, frozen=True):
    """`key` is a dimension, in its natural order, or any aggregate; None is the first measure."""

    key: Expression | None = None
    descending: bool = False


class Limit(Node, frozen=True):
    """Keeps the `top` highest and `bottom` lowest values of `dimension`, or result rows if it is None.

    They are ranked by `by`, or the first measure, separately for each combination of the `partition_by` dimensions.
    `skip` passes over the leading ones: the third highest is top=1, skip=2. With `other_label`, the remaining values
    are merged under that label instead of being dropped. A blank value is not ranked. Ungrouped rows rank a
    `dimension` by their median.
    """

    dimension: Expression | None = None
    top: int | None = None
    bottom: int | None = None
    skip: int = 0
    by: Expression | None = None
    partition_by: tuple[Expression, ...] = ()
    other_label: str | None = None
    keep_ties: bool = True


class Join(Node, frozen=True):
    """The rows of `left`, each with the columns of the one row of `right` whose key matches, or NULLs.

    A column of `right` whose id is taken is called `{right}_{id}`.
    """

    left: str | Join
    right: str
    left_key: str
    right_key: str


class Query(Node, frozen=True):
    """`measures` for each combination of `dimensions`. If no measure is an aggregate, the rows are returned ungrouped.

    `source` is a table's name, a join, or another query, whose output fields are then the columns. Every predicate in
    `where` (on rows) and `having` (on groups) must hold. Windows are computed before `having` and `limits`.
    """

    source: str | Join | Query
    dimensions: tuple[Expression, ...] = ()
    measures: tuple[Expression, ...] = ()
    where: tuple[Predicate, ...] = ()
    having: tuple[Predicate, ...] = ()
    order_by: tuple[Order, ...] = ()
    limits: tuple[Limit, ...] = ()


type Source = str | Join | Query


def iter_children(node: Node) -> Iterator[Node]:
    """Yield the nodes directly under `node`. A query's source is a separate scope, and is not among them."""
    for name in node.__struct_fields__:
        value = getattr(node, name)
        if name != "source":
            yield from (item for item in (value if isinstance(value, tuple) else (value,)) if isinstance(item, Node))


def walk_nodes(node: Node) -> Iterator[Node]:
    """Yield `node` and its descendants in pre-order."""
    yield node
    for child in iter_children(node):
        yield from walk_nodes(child)


def map_children[N: Node](node: N, function: Callable[[Any], Node]) -> N:
    """Return `node` with `function` applied to each of its children."""
    changes: dict[str, Any] = {}
    for name in node.__struct_fields__:
        value = getattr(node, name)
        if isinstance(value, Node) and name != "source":
            changes[name] = function(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            changes[name] = tuple(map(function, value))
    return msgspec.structs.replace(node, **changes) if changes else node


def transform_nodes[N: Node](node: N, function: Callable[[Any], Any]) -> N:
    """Return `node` with `function` applied to every node, children first."""
    result: N = function(map_children(node, lambda child: transform_nodes(child, function)))
    return result


def substitute_node[N: Node](node: N, old: Node, new: Node) -> N:
    """Return `node` with every occurrence of `old` replaced by `new`."""
    return transform_nodes(node, lambda item: new if item == old else item)


def get_column_ids(node: Node) -> tuple[str, ...]:
    """Return the distinct column ids that `node` refers to, in order of appearance."""
    return tuple(dict.fromkeys(item.id for item in walk_nodes(node) if isinstance(item, ColumnRef)))


def is_aggregated(node: Node) -> bool:
    """Return whether `node` has one value for each group rather than for each row."""
    if isinstance(node, Aggregate | Rate | Window):
        return True
    return not isinstance(node, PartitionAggregate) and any(map(is_aggregated, iter_children(node)))


def is_predicate(node: Expression | Predicate) -> TypeIs[Predicate]:
    return isinstance(node, Predicate.__value__)


def strip_labels[N: Node](node: N) -> N:
    return transform_nodes(node, lambda item: item.operand if isinstance(item, Labeled) else item)


def strip_windows[N: Node](node: N) -> N:
    return transform_nodes(node, lambda item: item.operand if isinstance(item, Window) else item)


def combine_predicates(*predicates: Predicate | None) -> Predicate | None:
    """Return the conjunction of the `predicates` that are not None."""
    given = tuple(predicate for predicate in predicates if predicate is not None)
    return And(given) if len(given) > 1 else given[0] if given else None


def split_conjunction(predicate: Predicate | None) -> tuple[Predicate, ...]:
    """Return the predicates that must all hold for `predicate` to hold."""
    if isinstance(predicate, And):
        return tuple(item for operand in predicate.operands for item in split_conjunction(operand))
    return () if predicate is None else (predicate,)


def iter_aggregates(node: Node) -> Iterator[Aggregate | Rate]:
    """Yield the outermost aggregates of `node` that are computed for each group."""
    if isinstance(node, Aggregate | Rate):
        yield node
    elif not isinstance(node, PartitionAggregate):
        for child in iter_children(node):
            yield from iter_aggregates(child)
