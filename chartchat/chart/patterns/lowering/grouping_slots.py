"""Applies the slots `x`, `color`, `facet`, `time_unit`, `color_unit` and `bin` to a draft."""

from copy import replace
from functools import partial

from chartchat.chart.patterns.lowering import dimensions, values
from chartchat.chart.patterns.lowering.draft import CHANNELS, QueryDraft
from chartchat.errors import InvalidRequestError, format_suggestion
from chartchat.query import edits, nodes
from chartchat.query.nodes import ColumnRef, Expression
from chartchat.query.value_types import infer_type


def apply_grouping_slots(draft: QueryDraft) -> None:
    slots, old_x = draft.slots, draft.channels.get("x")
    if draft.has_slot("x"):
        draft.set_channel("x", draft.parse_slot("x"))
        if old_x and draft.channels.get("color") == old_x and not draft.has_slot("color"):
            draft.set_channel("color", draft.channels.get("x"))
    apply_series_slots(draft)
    if (x := draft.channels.get("x")) and draft.has_slot("x", "time_unit", "bin"):
        is_same_color = draft.channels.get("color") == x and not (draft.has_slot("color") and draft.is_date(x))
        draft.channels["x"] = _group_x(draft, x, old_x)
        draft.channels |= {"color": draft.channels["x"]} if is_same_color else {}
    if slots.get("time_unit") and not draft.is_new and not any(map(partial(_is_time, draft), draft.channels.values())):
        dates = [column.id for column in draft.table.columns if column.type in ("date", "datetime")]
        raise InvalidRequestError(
            f"This chart has no date to group by {slots['time_unit']}. Give x too. {format_suggestion('', dates)}"
        )
    if draft.kind == "likert" and draft.has_slot("also"):
        draft.answers = [values.lower_expression(text, draft.table) for text in slots["also"] or ()]


def apply_series_slots(draft: QueryDraft) -> None:
    x = draft.channels.get("x")
    unit = draft.slots.get("color_unit") or (None if draft.is_date(x) else draft.slots.get("time_unit"))
    for channel in ("color", "facet"):
        is_given = draft.has_slot(channel)
        expression = draft.parse_slot(channel) if is_given else draft.channels.get(channel)
        if expression and draft.is_date(expression) and (unit or isinstance(expression, ColumnRef)):
            expression = dimensions.apply_time_unit(
                dimensions.split_dimension(expression)[0], unit or "year", draft.table
            )
        elif expression and is_given and draft.kind == "heatmap" and channel == "color":
            is_binned = dimensions.has_many_amounts(expression, draft.table, draft.kind)
            expression = nodes.Bins(expression) if is_binned else expression
        draft.set_channel(channel, expression)


def _group_x(draft: QueryDraft, x: Expression, old_x: Expression | None) -> Expression:
    """Return `x` in the time unit or the ranges that the slots give, or else in those that suit it."""
    slots, table, kind = draft.slots, draft.table, draft.kind
    operand, grouping = dimensions.split_dimension(x)
    if grouping and draft.has_slot("x") and not (slots.get("time_unit") or slots.get("bin")):
        return x
    if draft.is_date(operand):
        unit = slots.get("time_unit")
        if unit is None and old_x and draft.is_date(old_x) and not draft.has_slot("time_unit"):
            unit = dimensions.split_dimension(old_x)[1].get("time_unit")
        if unit is None and slots.get("color") and draft.parse_slot("color") == operand:
            unit = "month_of_year"
        if unit is None and slots.get("aggregate") == "none":
            return operand
        if unit or slots.get("rolling"):
            return dimensions.apply_time_unit(operand, unit or "day", table)
        return dimensions.choose_time_dimension(
            operand, draft.query.where, table, is_banded=kind not in ("line", "area")
        )
    is_other_date = any(draft.is_date(draft.channels.get(name)) for name in ("color", "facet"))
    if infer_type(operand, table).time_unit and slots.get("time_unit") not in (None, "year") and not is_other_date:
        raise InvalidRequestError(f"x holds whole years, so it has no {slots['time_unit']}. Use the time unit 'year'.")
    if slots.get("bin") is not None:
        return dimensions.apply_bins(operand, slots["bin"], table)
    if not draft.has_slot("x", "bin"):
        return x
    is_listed = (
        any(slots.get(name) for name in ("top", "bottom", "show_all", "sort")) or slots.get("aggregate") == "none"
    )
    return nodes.Bins(operand) if dimensions.has_many_amounts(operand, table, kind) and not is_listed else operand


def _is_time(draft: QueryDraft, expression: Expression) -> bool:
    return draft.is_date(expression) or infer_type(expression, draft.table).time_unit is not None


def replace_dimensions(draft: QueryDraft, old_channels: dict[str, Expression]) -> None:
    """Edit the query's dimensions to those on the channels, so that its limits, orders and windows follow."""
    on_channels = [draft.channels[name] for name in CHANNELS if name in draft.channels]
    kept = [dimension for dimension in draft.query.dimensions if dimension not in old_channels.values()]
    kept = draft.answers if draft.kind == "likert" and draft.has_slot("also") else kept
    shades = [draft.channels.get("color")] if draft.channels.get("color") in draft.query.measures else []
    new = [
        item for item in dict.fromkeys((*on_channels, *kept)) if item not in shades or item == draft.channels.get("x")
    ]
    for name, old in old_channels.items():
        replacement, current = draft.channels.get(name), draft.query.dimensions
        if old in current and old not in new and replacement in new and replacement not in current and replacement:
            draft.edit_query(edits.ReplaceDimension(replacement, current.index(old)))
    for dimension in (dimension for dimension in draft.query.dimensions if dimension not in new):
        draft.edit_query(edits.RemoveDimension(draft.query.dimensions.index(dimension)))
    for dimension in new:
        draft.edit_query(edits.AddDimension(dimension))
    if old_channels != draft.channels:
        draft.query = replace(draft.query, dimensions=tuple(new))
