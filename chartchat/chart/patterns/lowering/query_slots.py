"""Applies the slots that decide a chart's numbers to its query. A new chart starts from a count of the rows."""

from copy import replace

from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.lowering import measures, values
from chartchat.chart.patterns.lowering.draft import POINT_KINDS, QueryDraft
from chartchat.chart.patterns.lowering.grouping_slots import apply_grouping_slots, replace_dimensions
from chartchat.chart.patterns.lowering.measure_slots import apply_measure_slots, apply_point_slots
from chartchat.chart.patterns.lowering.measures import COUNT, build_measure, split_windows
from chartchat.errors import InvalidRequestError
from chartchat.query import edits, nodes
from chartchat.query.nodes import Aggregate, ColumnRef, Order, Predicate, Query, Window

_WINDOW_SLOTS: dict[str, nodes.WindowFunction] = {"share": "share", "running_total": "cumulative", "rolling": "rolling"}


def apply_query_slots(draft: QueryDraft) -> None:
    group_filters = _apply_filters(draft)
    old_channels = dict(draft.channels)
    if draft.kind == "gantt" and draft.is_new:
        draft.slots.setdefault("aggregate", "none")
    if draft.kind in POINT_KINDS:
        apply_point_slots(draft)
    else:
        apply_grouping_slots(draft)
        apply_measure_slots(draft)
    replace_dimensions(draft, old_channels)
    _apply_window_slots(draft, is_regrouped=old_channels != draft.channels)
    for predicate in group_filters:
        _add_group_filter(draft, predicate)
    _apply_limit_slots(draft)
    _apply_order_slots(draft)


def _apply_filters(draft: QueryDraft) -> list[Predicate]:
    """Replace the filters on each subject that a slot filters. Return the new filters on groups."""
    new = [values.lower_filter(rule, draft.table, draft.dataset) for rule in draft.slots.get("filters") or ()]
    subjects = set(map(_get_subject, new))
    cleared = {draft.table.column(name).id for name in draft.cleared_columns}

    def keep_filters(predicates: tuple[Predicate, ...]) -> tuple[Predicate, ...]:
        if draft.clears_filters:
            return ()
        kept = (test for test in predicates if _get_subject(test) not in subjects)
        return tuple(test for test in kept if cleared.isdisjoint(_get_subject(test)[0]))

    where = (*keep_filters(draft.query.where), *(test for test in new if not nodes.is_aggregated(test)))
    draft.query = replace(draft.query, where=where, having=keep_filters(draft.query.having))
    return [test for test in new if nodes.is_aggregated(test)]


def _add_group_filter(draft: QueryDraft, predicate: Predicate) -> None:
    """A filter on a total judges the whole group, also when the chart splits it."""
    group, query = draft.ranked_dimension, draft.query
    if group is None:
        raise InvalidRequestError("A condition on a total keeps whole groups, and this chart has none. Give x.")
    if (len(query.dimensions) == 1 and nodes.is_aggregated(query.measures[0])) or nodes.strip_windows(
        predicate
    ) != predicate:
        draft.query = replace(query, having=(*query.having, predicate))
        return
    # Splitting a query turns its filters on groups into filters on their rows.
    grouped = Query(query.source, (group,), (COUNT,), having=(predicate,))
    split = edits.apply_query_edit(grouped, edits.AddDimension(nodes.Constant(0)))
    draft.query = replace(query, where=(*query.where, *split.where))


def _apply_window_slots(draft: QueryDraft, *, is_regrouped: bool) -> None:
    slots, x, color = draft.slots, draft.channels.get("x"), draft.channels.get("color")
    is_split = x is not None and color not in (None, x) and color in draft.query.dimensions and draft.kind != "heatmap"
    is_limited = slots.get("top") or slots.get("bottom") or draft.query.limits
    if slots.get("stack") == "percent" and is_split and (draft.kind == "line" or is_limited):
        slots["share"] = True  # a normalized stack would be of the series shown
    if not (draft.has_slot(*_WINDOW_SLOTS) or is_regrouped):
        return
    if slots.get("rolling") is not None and slots["rolling"] < 1:
        raise InvalidRequestError(f"rolling is {slots['rolling']}. Give a number of periods from 1.")
    removed = {function for name, function in _WINDOW_SLOTS.items() if name in slots}
    removed |= {"cumulative", "rolling"} if slots.get("running_total") or slots.get("rolling") else set()
    partition = tuple(filter(None, [x if is_split else None, draft.channels.get("facet")]))
    revised = []
    for measure in draft.query.measures:
        base, windows = split_windows(measure)
        was_total_share = any(w.function == "share" and set(w.partition_by) <= set(partition) for w in windows)
        has_share = slots.get("share") or (was_total_share and is_regrouped and "share" not in removed)
        windows = [w for w in windows if w.function not in removed and not (has_share and w.function == "share")]
        windows += [Window("cumulative", base)] if slots.get("running_total") else []
        windows += [Window("rolling", base, size=slots["rolling"])] if slots.get("rolling") else []
        if has_share:  # a split chart shows shares of running totals, since a sum of shares is not a share
            windows.insert(len(windows) if is_split else 0, Window("share", base, partition))
        revised.append(measures.wrap_in_windows(base, windows))
    first, *others = revised
    draft.edit_query(edits.ReplaceMeasure(first, keep_windows=False))
    draft.query = replace(draft.query, measures=tuple(dict.fromkeys((first, *others))))


def _apply_limit_slots(draft: QueryDraft) -> None:
    slots = draft.slots
    for name in ("top", "bottom"):
        if slots.get(name) is not None and not 1 <= slots[name] <= 10_000:
            raise InvalidRequestError(f"{name} is {slots[name]}. Give a number from 1 to 10,000.")
    if not (draft.has_slot("top", "bottom") or slots.get("show_all")):
        return
    old = next(iter(draft.query.limits), nodes.Limit())
    is_replaced = any(slots.get(name) for name in ("top", "bottom", "show_all"))
    top, bottom = (slots.get(name, None if is_replaced else getattr(old, name)) for name in ("top", "bottom"))
    ranked, is_grouped = draft.ranked_dimension, nodes.is_aggregated(draft.query.measures[0])
    draft.query = replace(draft.query, limits=())
    if top or bottom:
        is_points = draft.kind in POINT_KINDS
        if ranked is None and not is_points:
            raise InvalidRequestError("top and bottom rank the values of x, and this chart has no x.")
        ranks_rows = is_points or (
            not is_grouped and KINDS[draft.kind].grouping != "rows" and len(draft.query.dimensions) == 1
        )
        by = draft.query.measures[1] if is_points and "x" not in draft.channels else None
        draft.edit_query(edits.SetLimit(nodes.Limit(None if ranks_rows else ranked, top, bottom, by=by)))


def _apply_order_slots(draft: QueryDraft) -> None:
    slots, x = draft.slots, draft.channels.get("x")
    if not draft.has_slot("sort", "sort_by"):
        return
    sort, key = slots.get("sort"), draft.parse_slot("sort_by")
    if (
        (key or sort not in (None, "natural"))
        and (isinstance(x, nodes.Bins) or draft.kind == "slope")
        and not draft.is_new
    ):
        raise InvalidRequestError("Ranges and slope lines stand where their values put them, so they cannot be sorted.")
    order = None
    if key:
        is_amount = not isinstance(key, ColumnRef) or draft.table.column(key.id).kind == "measure"
        if nodes.is_aggregated(draft.query.measures[0]):
            key = build_measure(key, None, draft.table) if is_amount else Aggregate("min", key)
        order = Order(key, not (sort or "").endswith("asc"))
    elif sort and sort.startswith("value"):
        base, windows = split_windows(draft.query.measures[0])
        is_running = any(window.function == "cumulative" for window in windows)  # it runs in the order drawn
        order = Order(base if is_running else None, sort == "value_desc")
    elif sort and x:
        order = Order(x, sort == "label_desc")
    draft.edit_query(edits.SetOrder((order,) if order and not isinstance(x, nodes.Bins) else ()))


def _get_subject(predicate: Predicate) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return what `predicate` tests: its columns, and the aggregates or date parts that it takes of them."""
    operations: set[str] = set()
    column_ids = nodes.get_column_ids(predicate)
    for node in nodes.walk_nodes(predicate):
        if isinstance(node, Aggregate | nodes.TimePart):
            operations.add(node.function if isinstance(node, Aggregate) else node.part)
        if isinstance(node, nodes.PartitionAggregate) and node.filtered:
            column_ids = nodes.get_column_ids(node.operand)
    return column_ids, frozenset(operations)
