"""Rules that refer to a part of the current chart. A REMOVAL is a tuple of edits."""

from chartchat.chart.definition import Edit, SetStyle, Style
from chartchat.parser.compose import rule
from chartchat.parser.phrases import TIME, ParseContext
from chartchat.parser.schema import ColumnInfo
from chartchat.query.edits import RemoveDimension, RemoveFilter, RemoveMeasure, ReplaceMeasure, SetLimit, SetOrder
from chartchat.query.nodes import Aggregate, Expression, Predicate, Window, get_column_ids, strip_windows

type Edits = tuple[Edit, ...]


def _get_filtered_ids(context: ParseContext) -> set[str]:
    filters = context.current.query.where + context.current.query.having if context.current else ()
    return {column_id for predicate in filters for column_id in get_column_ids(predicate)}


@rule("REMOVAL", "exclude|not filter", weight=1.5)
def remove_filters(context: ParseContext) -> Edits | None:
    query = context.current.query if context.current else None
    return (RemoveFilter(),) if query and (query.where or query.having) else None


@rule("REMOVAL", "exclude|not COLUMN filter", "exclude filter on|for|by COLUMN", "all COLUMN", "any COLUMN", weight=2.0)
def remove_column_filter(context: ParseContext, column: ColumnInfo) -> Edits | None:
    if column.id in _get_filtered_ids(context):
        return (RemoveFilter(column_id=column.id),)
    is_limited = (
        context.current and context.current.query.limits and column.reference in context.current.query.dimensions
    )
    return (SetLimit(), SetStyle(Style(show_all=True))) if is_limited else None


@rule("REMOVAL", "exclude|not UNIT|time filter", "all UNIT", weight=2.0)
def remove_time_filter(context: ParseContext) -> Edits | None:
    column_ids = [info.id for info in context.schema.time_columns if info.id in _get_filtered_ids(context)]
    return tuple(RemoveFilter(column_id=column_id) for column_id in column_ids) or None


@rule("REMOVAL", "exclude CONDITION filter", weight=2.5)
def remove_named_filter(context: ParseContext, condition: Predicate) -> Edits | None:
    column_ids = get_column_ids(condition)
    if column_ids == (TIME.id,):
        return remove_time_filter(context)
    return tuple(RemoveFilter(column_id=item) for item in column_ids if item in _get_filtered_ids(context)) or None


@rule("REMOVAL", "everything", "all ENTITY again", weight=0.8)
def remove_restrictions(context: ParseContext) -> Edits | None:
    if context.current is None:
        return None
    if context.current.query.limits:
        return SetLimit(), SetStyle(Style(show_all=True))
    return remove_filters(context) or (SetStyle(Style(show_all=True)),)


def _find_index(items: tuple[Expression, ...], expression: Expression) -> int | None:
    """Return the index of the first of `items` that is `expression`, or else that uses the same columns."""
    matches = [index for index, item in enumerate(items) if item == expression]
    matches += [index for index, item in enumerate(items) if get_column_ids(item) == get_column_ids(expression)]
    return matches[0] if matches else None


@rule("REMOVAL", "exclude|not by? GROUP split?", weight=1.2)
def remove_dimension(context: ParseContext, group: Expression) -> Edits | None:
    index = _find_index(context.current.query.dimensions, group) if context.current else None
    return None if index is None else (RemoveDimension(index),)


@rule("REMOVAL", "exclude|not MEASURE", weight=1.2)
def remove_measure(context: ParseContext, measure: Expression) -> Edits | None:
    measures = context.current.query.measures if context.current else ()
    index = _find_index(measures, measure)
    return (RemoveMeasure(index),) if index is not None and len(measures) > 1 else None


@rule("REMOVAL", "exclude|not OPERATION", weight=1.5)
def remove_calculation(context: ParseContext) -> Edits | None:
    measures = enumerate(context.current.query.measures if context.current else ())
    return (
        tuple(
            ReplaceMeasure(strip_windows(m), index, keep_windows=False)
            for index, m in measures
            if isinstance(m, Window)
        )
        or None
    )


@rule("REMOVAL", "exclude|not REMOVABLE", weight=1.5)
def remove_chart_part(context: ParseContext, removable: str) -> Edits | None:
    if context.current is None:
        return None
    if removable == "series":
        dimensions, encoding = context.current.query.dimensions, context.current.encoding
        series = encoding.color or encoding.facet or (dimensions[-1] if len(dimensions) > 1 else None)
        return (RemoveDimension(dimensions.index(series)),) if series else (SetStyle(cleared=("mark_color", "colors")),)
    if removable in ("order", "limit"):
        return (SetOrder() if removable == "order" else SetLimit(),)
    return (SetStyle(cleared=(removable, "mark_color") if removable == "highlight" else (removable,)),)


@rule(
    "REPLACED",
    "instead_of GROUP|MEASURE|CONDITION",
    "instead_of STATISTIC|COUNT|KIND",
    "replace|swap GROUP|MEASURE|CONDITION with|for|by",
    weight=1.5,
)
def read_replaced_part(
    context: ParseContext,
    group: Expression | None = None,
    measure: Expression | None = None,
    condition: Predicate | None = None,
) -> Expression | Predicate | None:
    part = group or measure or condition or Aggregate("count")
    return part if context.current and {*get_column_ids(part)} <= {TIME.id, *context.chart_column_ids} else None
