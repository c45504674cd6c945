"""Edits of a query. Each keeps everything that it does not name, and updates the clauses that referred to it."""

from copy import replace

from chartchat.errors import InvalidRequestError
from chartchat.query.nodes import (
    Aggregate,
    Between,
    Comparison,
    Constant,
    Expression,
    InPeriod,
    InSet,
    Limit,
    Node,
    Not,
    Or,
    Order,
    PartitionAggregate,
    Predicate,
    Query,
    Rate,
    TimeBucket,
    TimePart,
    Window,
    get_column_ids,
    is_aggregated,
    map_children,
    strip_windows,
    transform_nodes,
)


class AddFilter(Node, frozen=True):
    """Adds to `where`, or to `having` if `predicate` is on aggregates.

    It replaces an earlier filter that it would contradict or repeat ("only 2024", then "only 2025"). Exclusions and
    opposite bounds accumulate. With `extend`, its values or period join those of the earlier filter ("add Poland").
    """

    predicate: Predicate
    extend: bool = False


class RemoveFilter(Node, frozen=True):
    """Removes the filter `predicate`, or the filters on `column_id`, or with neither every filter."""

    predicate: Predicate | None = None
    column_id: str | None = None


class ReplaceMeasure(Node, frozen=True):
    """Replaces the measure at `index`. With `keep_windows`, its share, growth or other window wraps the new one."""

    measure: Expression
    index: int = 0
    keep_windows: bool = True


class AddMeasure(Node, frozen=True):
    measure: Expression


class RemoveMeasure(Node, frozen=True):
    index: int


class ReplaceDimension(Node, frozen=True):
    dimension: Expression
    index: int = 0


class AddDimension(Node, frozen=True):
    dimension: Expression


class RemoveDimension(Node, frozen=True):
    index: int


class SetLimit(Node, frozen=True):
    """Replaces the limit on the same dimension; None removes every limit."""

    limit: Limit | None = None


class SetOrder(Node, frozen=True):
    """An empty `order_by` restores the default order."""

    order_by: tuple[Order, ...] = ()


type QueryEdit = (
    AddFilter | RemoveFilter | ReplaceMeasure | AddMeasure | RemoveMeasure | ReplaceDimension | AddDimension
    | RemoveDimension | SetLimit | SetOrder
)  # fmt: skip


def apply_query_edit(query: Query, edit: QueryEdit) -> Query:
    """Return `query` after `edit`. Raise InvalidRequestError if `edit` names a measure or dimension that it lacks."""
    match edit:
        case AddFilter(predicate, extend) if is_aggregated(predicate):
            return replace(query, having=_merge_filter(query.having, predicate, extend))
        case AddFilter(predicate, extend):
            return replace(query, where=_merge_filter(query.where, predicate, extend))
        case RemoveFilter():
            return replace(query, where=_remove_filters(query.where, edit), having=_remove_filters(query.having, edit))
        case ReplaceMeasure():
            return _replace_measure(query, edit)
        case AddMeasure(measure):
            return replace(query, measures=tuple(dict.fromkeys((*query.measures, measure))))
        case RemoveMeasure(index):
            removed = _get_item(query.measures, index, "measure")
            if len(query.measures) == 1:
                raise InvalidRequestError("The chart needs at least one measure. Replace it instead of removing it.")
            order_by = tuple(order for order in query.order_by if order.key != removed)
            return replace(query, measures=tuple(m for m in query.measures if m != removed), order_by=order_by)
        case ReplaceDimension(dimension, index):
            return _replace_dimension(query, _get_item(query.dimensions, index, "grouping"), dimension)
        case AddDimension(dimension):
            return _add_dimension(query, dimension)
        case RemoveDimension(index):
            return _remove_dimension(query, _get_item(query.dimensions, index, "grouping"))
        case SetLimit(None):
            return replace(query, limits=())
        case SetLimit(Limit() as limit):
            target = _get_limit_target(query, limit)
            others = tuple(other for other in query.limits if _get_limit_target(query, other) != target)
            return replace(query, limits=(*others, limit))
        case SetOrder(order_by):
            return replace(query, order_by=order_by)
    raise InvalidRequestError(f"{type(edit).__name__} is not an edit of a query.")


def _get_item(items: tuple[Expression, ...], index: int, noun: str) -> Expression:
    if not 0 <= index < len(items):
        raise InvalidRequestError(f"The chart has no {noun} number {index + 1}; it has {len(items)}.")
    return items[index]


def _merge_filter(filters: tuple[Predicate, ...], new: Predicate, extend: bool) -> tuple[Predicate, ...]:
    subject, role = _classify_filter(new)
    merged: list[Predicate] = []
    is_absorbed = False
    for old in filters:
        old_subject, old_role = _classify_filter(old)
        if subject is None or old_subject != subject:
            merged.append(old)
        elif (combined := _combine_value_filters(old, new, extend)) is not None:
            merged += combined
            is_absorbed = True
        elif extend and role == old_role == "selection":
            merged.append(Or((*(old.operands if isinstance(old, Or) else (old,)), new)))
            is_absorbed = True
        elif not _is_superseded(old_role, role):
            merged.append(old)
    return tuple(dict.fromkeys(merged if is_absorbed else [*merged, new]))


def _combine_value_filters(old: Predicate, new: Predicate, extend: bool) -> list[Predicate] | None:
    """Return the filters that replace two lists of values on one operand, or None if they do not combine."""
    match old, new:
        case InSet(operand, old_values), InSet(_, values) if extend:
            return [InSet(operand, tuple(dict.fromkeys(old_values + values)))]
        case Not(InSet(operand, old_values)), Not(InSet(_, values)):
            return [Not(InSet(operand, tuple(dict.fromkeys(old_values + values))))]
        case Not(InSet(operand, old_values)), InSet(_, values) if extend:
            remaining = tuple(value for value in old_values if value not in values)
            return [Not(InSet(operand, remaining))] if remaining else []
        case InSet(operand, old_values), Not(InSet(_, values)):
            remaining = tuple(value for value in old_values if value not in values)
            return [InSet(operand, remaining)] if remaining else [new]
    return None


def _classify_filter(predicate: Predicate) -> tuple[Expression | None, str]:
    """Return the expression that `predicate` restricts, and its role: a selection, an exclusion, or a bound."""
    match predicate:
        case Comparison(left, "<" | "<=", _):
            return left, "upper"
        case Comparison(left, ">" | ">=", _):
            return left, "lower"
        case Comparison(left, "!=", _):
            return left, "exclusion"
        case InPeriod(operand, period) if getattr(period, "first", "") is None:
            return operand, "upper"
        case InPeriod(operand, period) if getattr(period, "last", "") is None:
            return operand, "lower"
        case Comparison(operand, "=", Constant()) | InSet(operand) | InPeriod(operand) | Between(operand):
            return operand, "selection"
        case Not(operand):
            return _classify_filter(operand)[0], "exclusion"
        case Or(operands) if len(subjects := {_classify_filter(operand)[0] for operand in operands}) == 1:
            return subjects.pop(), "selection"
    return None, "other"


def _is_superseded(old_role: str, new_role: str) -> bool:
    if new_role == "exclusion":
        return False
    return new_role == "selection" or old_role in (new_role, "selection")


def _remove_filters(filters: tuple[Predicate, ...], edit: RemoveFilter) -> tuple[Predicate, ...]:
    if edit.predicate is not None:
        return tuple(predicate for predicate in filters if predicate != edit.predicate)
    return tuple(predicate for predicate in filters if edit.column_id not in (None, *get_column_ids(predicate)))


def _replace_measure(query: Query, edit: ReplaceMeasure) -> Query:
    old = _get_item(query.measures, edit.index, "measure")
    new = edit.measure
    if edit.keep_windows and is_aggregated(new) and strip_windows(new) == new:
        new = _rewrap_windows(old, new)
    measures = tuple(dict.fromkeys(new if measure == old else measure for measure in query.measures))
    order_by = tuple(replace(order, key=new) if order.key == old else order for order in query.order_by)
    limits = tuple(replace(limit, by=new) if limit.by == old else limit for limit in query.limits)
    return replace(query, measures=measures, order_by=order_by, limits=limits)


def _rewrap_windows(old: Expression, new: Expression) -> Expression:
    """Return `new` inside the windows of `old`. A share or running total is dropped if `new` does not add up."""
    if not isinstance(old, Window):
        return new
    inner = _rewrap_windows(old.operand, new)
    is_total = isinstance(new, Aggregate) and new.function in ("sum", "count", "distinct")
    return inner if old.function in ("share", "cumulative") and not is_total else replace(old, operand=inner)


def _replace_dimension(query: Query, old: Expression, new: Expression) -> Query:
    if new in query.dimensions and new != old:
        return _remove_dimension(query, old)

    def rebind_keys(node: Node) -> Node:
        if isinstance(node, Window | Limit):
            node = replace(node, partition_by=tuple(new if key == old else key for key in node.partition_by))
        if isinstance(node, Limit) and node.dimension == old:
            return replace(node, dimension=new)
        return replace(node, key=new) if isinstance(node, Order) and node.key == old else node

    rebound = transform_nodes(query, rebind_keys)
    if get_column_ids(old) != get_column_ids(new) and _is_temporal(new):  # a ranking of categories, not of periods
        limits = tuple(limit for limit in rebound.limits if _get_limit_target(query, limit) not in (old, new))
        rebound = replace(rebound, limits=limits, order_by=())
    return replace(rebound, dimensions=tuple(new if item == old else item for item in query.dimensions))


def _is_temporal(dimension: Expression) -> bool:
    return isinstance(dimension, TimeBucket | TimePart)


def _add_dimension(query: Query, dimension: Expression) -> Query:
    """Return `query` split by `dimension`. Its limits and group filters go on selecting the same groups."""
    if dimension in query.dimensions:
        return query

    def lift_aggregates(node: Node) -> Node:
        if isinstance(node, Aggregate | Rate):
            return PartitionAggregate(node, query.dimensions, filtered=True)
        return map_children(node, lift_aggregates)

    movable = [predicate for predicate in query.having if strip_windows(predicate) == predicate]
    is_grouped = any(map(is_aggregated, query.measures))
    only_dimension = query.dimensions[0] if is_grouped and len(query.dimensions) == 1 else None
    return replace(
        query,
        dimensions=(*query.dimensions, dimension),
        where=(*query.where, *(map_children(predicate, lift_aggregates) for predicate in movable)),
        having=tuple(predicate for predicate in query.having if predicate not in movable),
        limits=tuple(replace(limit, dimension=limit.dimension or only_dimension) for limit in query.limits),
    )


def _remove_dimension(query: Query, removed: Expression) -> Query:
    def drop_key(node: Node) -> Node:
        if isinstance(node, Window | Limit):
            return replace(node, partition_by=tuple(key for key in node.partition_by if key != removed))
        return node

    limits = tuple(limit for limit in query.limits if _get_limit_target(query, limit) != removed)
    reduced = replace(
        query,
        dimensions=tuple(dimension for dimension in query.dimensions if dimension != removed),
        order_by=tuple(order for order in query.order_by if order.key != removed),
        limits=limits,
    )
    return transform_nodes(reduced, drop_key)


def _get_limit_target(query: Query, limit: Limit) -> Expression | None:
    return limit.dimension or (query.dimensions[0] if len(query.dimensions) == 1 else None)
