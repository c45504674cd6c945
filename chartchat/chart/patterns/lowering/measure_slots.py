"""Applies the slots that decide the measures to a draft: those of a scatter, and those of every other kind."""

from copy import replace
from typing import Any

from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.lowering import dimensions, measures, values
from chartchat.chart.patterns.lowering.draft import POINT_KINDS, QueryDraft
from chartchat.chart.patterns.lowering.grouping_slots import apply_series_slots
from chartchat.chart.patterns.lowering.measures import COUNT, build_measure, split_measure, split_windows
from chartchat.errors import InvalidRequestError, format_suggestion
from chartchat.query import edits, nodes
from chartchat.query.labels import describe_expression
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Window
from chartchat.query.value_types import infer_type

_PART_KINDS = ("pie", "donut", "pareto", "waterfall")
_MAX_COLOR_AMOUNTS = 12  # a column of amounts with more values than this shades the marks


def apply_measure_slots(draft: QueryDraft) -> None:
    slots, table = draft.slots, draft.table
    shade = draft.old_shade
    first, *others = (measure for measure in draft.query.measures if measure != shade or len(draft.query.measures) == 1)
    base, windows = split_windows(first)
    is_row_kind = KINDS[draft.kind].grouping == "rows"
    if is_row_kind and slots.get("aggregate") not in (None, "none") and not draft.is_new:
        raise InvalidRequestError(
            f"A {draft.kind} chart draws the rows as they are. For an aggregate, use a bar chart."
        )
    if is_row_kind and draft.is_new and not slots.get("y"):
        numbers = [column.id for column in table.columns if column.kind == "measure"]
        raise InvalidRequestError(f"A {draft.kind} chart needs a column of numbers. {format_suggestion('', numbers)}")
    if draft.has_slot("y", "aggregate", "per"):
        base = _revise_measure(draft, base, "y", "aggregate", forced="none" if is_row_kind else None)
    if draft.has_slot("also") and draft.kind != "likert":
        others = [values.lower_expression(text, table) for text in slots["also"] or ()]
        others = [build_measure(y, _choose_other_aggregate(draft, y, base), table) for y in others]
    elif draft.has_slot("aggregate", "also_aggregate"):
        others = [split_measure(split_windows(other)[0])[0] or other for other in others]
        others = [build_measure(y, _choose_other_aggregate(draft, y, base), table) for y in others]
    shared = windows if draft.has_slot("also", "aggregate", "also_aggregate") else []
    replacement = edits.ReplaceMeasure(
        base if base != split_windows(first)[0] else first, draft.query.measures.index(first)
    )
    draft.edit_query(replacement)
    first = draft.query.measures[replacement.index]
    others = [other if isinstance(other, Window) else measures.wrap_in_windows(other, shared) for other in others]
    _set_measures(draft, [first, *others], shade)


def _revise_measure(
    draft: QueryDraft, old: Expression, y_slot: str, aggregate_slot: str, *, forced: Any = None
) -> Expression:
    """Return the measure `old` with the column in `y_slot` and the aggregate in `aggregate_slot`."""
    slots, table = draft.slots, draft.table
    y, aggregate, per = split_measure(old)
    requested = forced or slots.get(aggregate_slot)
    if draft.has_slot(y_slot):
        new_y = draft.parse_slot(y_slot)
        aggregate, per = (aggregate, per) if new_y == y else (measures.inherit_aggregate(old, new_y, table), None)
        y = new_y
    elif requested == "count" and aggregate != "distinct":
        y = None
    elif requested and y is not None and nodes.is_aggregated(y):
        if not isinstance(y, Aggregate) or y.operand is None or requested == "none":
            raise InvalidRequestError("This chart's measure is a formula, so it has no one aggregate. Give y too.")
        return replace(y, function=requested, quantile=None)
    if draft.has_slot(aggregate_slot) or forced:
        aggregate, per = requested, None
    if draft.has_slot("per") and y_slot == "y":
        per = draft.parse_slot("per")
    needs_total = (
        draft.kind in _PART_KINDS or slots.get("share") or slots.get("running_total") or slots.get("stack") == "percent"
    )
    if aggregate is None and needs_total and (measures.is_summable(y, table) or _has_row_per_group(draft, y)):
        aggregate = "sum"
    return build_measure(y, aggregate, table, per)


def _has_row_per_group(draft: QueryDraft, y: Expression | None) -> bool:
    x, table = draft.channels.get("x"), draft.table
    is_unique = isinstance(x, ColumnRef) and table.column(x.id).distinct == table.row_count
    return is_unique and y is not None and infer_type(y, table).is_numeric


def _choose_other_aggregate(draft: QueryDraft, y: Expression, first: Expression) -> Any:
    """A further measure takes the requested aggregate, but "total sales and the discount rate" sums no rate."""
    if aggregate := draft.slots.get("also_aggregate"):
        return aggregate
    aggregate = draft.slots.get("aggregate") if first != COUNT else None
    first_y = split_measure(first)[0]
    if aggregate == "sum" and measures.is_summable(first_y, draft.table) and not measures.is_summable(y, draft.table):
        return None
    return aggregate or measures.inherit_aggregate(first, y, draft.table)


def _set_measures(draft: QueryDraft, plotted: list[Expression], old_shade: Expression | None) -> None:
    """Set the measures, with one more if a column of many amounts is on the colour channel."""
    color = draft.channels.get("color")
    column = draft.table.column(color.id) if isinstance(color, ColumnRef) else None
    is_own = color is not None and color == split_measure(plotted[draft.kind in POINT_KINDS and len(plotted) > 1])[0]
    is_amount = column and column.kind == "measure" and (column.distinct > _MAX_COLOR_AMOUNTS or is_own)
    shade = color if color and (color == old_shade or nodes.is_aggregated(color)) else None
    if color and is_amount and draft.kind in ("bar", *POINT_KINDS) and color != draft.channels.get("x"):
        own = next((measure for measure in plotted if split_measure(measure)[0] == color), None)
        shade = own or build_measure(color, None if nodes.is_aggregated(plotted[0]) else "none", draft.table)
    draft.channels |= {"color": shade} if shade else {}
    draft.query = replace(draft.query, measures=tuple(dict.fromkeys((*plotted, *filter(None, [shade])))))


def apply_point_slots(draft: QueryDraft) -> None:
    """The measures of a scatter are x, y and size, or only y and size if a dimension is on x."""
    slots, table, shade = draft.slots, draft.table, draft.old_shade
    current: list[Expression | None] = [m for i, m in enumerate(draft.query.measures) if m != shade or i < 2]
    current = [None, None] if draft.is_new else [None] * ("x" in draft.channels) + current
    across, up, size = (*current, None, None)[:3]
    requested = {slots.get("aggregate"), slots.get("x_aggregate")} - {None}
    has_total = any(rule.aggregate for rule in slots.get("filters") or ()) or any(
        (expression := draft.parse_slot(name)) and nodes.is_aggregated(expression) for name in ("x", "y")
    )
    is_grouped = bool(requested - {"none"}) or has_total or (not requested and bool(up and nodes.is_aggregated(up)))
    forced = None if is_grouped else "none"
    if draft.is_new and not (
        (slots.get("x") or slots.get("x_aggregate") == "count") and (slots.get("y") or is_grouped)
    ):
        numbers = [column.id for column in table.columns if column.kind == "measure"]
        raise InvalidRequestError(f"A {draft.kind} chart needs x and y. {format_suggestion('', numbers)}")
    if draft.has_slot("detail"):
        detail = draft.parse_slot("detail")
        draft.set_channel(
            "detail",
            dimensions.apply_time_unit(detail, "year", table) if detail and draft.is_date(detail) else detail,
        )
    apply_series_slots(draft)

    def regroup_measure(measure: Expression, aggregate: Any) -> Expression:
        is_changed = nodes.is_aggregated(measure) != is_grouped
        return build_measure(split_measure(measure)[0], forced or aggregate, table) if is_changed else measure

    fallback = None if slots.get("aggregate") in ("count", "distinct") else slots.get("aggregate")
    x = draft.parse_slot("x")
    is_category = isinstance(x, ColumnRef) and table.column(x.id).kind != "measure"
    is_only_group = is_grouped and not draft.channels.keys() & {"detail", "color"}
    if (
        x
        and not slots.get("x_aggregate")
        and not nodes.is_aggregated(x)
        and (is_category or is_only_group or draft.is_date(x))
    ):
        unit = slots.get("time_unit") or ("day" if is_grouped else None)
        across, draft.channels["x"] = (
            None,
            dimensions.apply_time_unit(x, unit, table) if unit and draft.is_date(x) else x,
        )
    elif x or slots.get("x_aggregate"):
        draft.channels.pop("x", None)
        draft.slots = {"x_aggregate": fallback} | slots if fallback else slots
        across = _revise_measure(draft, across or COUNT, "x", "x_aggregate", forced=forced)
    elif "x" in draft.channels and slots.get("time_unit") and draft.is_date(draft.channels["x"]):
        date = dimensions.split_dimension(draft.channels["x"])[0]
        draft.channels["x"] = dimensions.apply_time_unit(date, slots["time_unit"], table)
    if up is None or draft.has_slot("y", "aggregate"):
        up = _revise_measure(draft, up or COUNT, "y", "aggregate", forced=forced)
    if draft.has_slot("size"):
        size = (column := draft.parse_slot("size")) and build_measure(column, forced, table)
    if size is None and draft.kind == "bubble":
        size = build_measure(None, None, table) if is_grouped else None
        if size is None:
            raise InvalidRequestError("A bubble chart needs size: a column of numbers.")
    plotted = [regroup_measure(measure, fallback) for measure in (across, up, size) if measure]
    if size and plotted[-1] in plotted[:-1]:  # a query has each measure once
        plotted[-1] = nodes.Labeled(plotted[-1], describe_expression(plotted[-1], table))
    _set_measures(draft, plotted, shade)
