"""Lowers a whole pattern call: checks its slots against the kind, and splits them into query, encoding and style."""

from copy import replace
from typing import Any

from chartchat.chart.definition import (
    ChartDefinition,
    ChartKind,
    Edit,
    Encoding,
    SetEncoding,
    SetQuery,
    SetStyle,
    Style,
    apply_edits,
)
from chartchat.chart.patterns.builder import BuiltChart, build_chart
from chartchat.chart.patterns.catalogue import SLOTS
from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.lowering import values
from chartchat.chart.patterns.lowering.annotations import lower_annotations
from chartchat.chart.patterns.lowering.draft import CHANNELS, POINT_KINDS, QueryDraft
from chartchat.chart.patterns.lowering.measures import COUNT
from chartchat.chart.patterns.lowering.query_slots import apply_query_slots
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.patterns.revision import convert_kind
from chartchat.chart.patterns.slots import PatternCall, Slots
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.errors import DataError, InvalidRequestError, format_suggestion
from chartchat.query.edits import RemoveDimension, ReplaceMeasure, apply_query_edit
from chartchat.query.nodes import ColumnRef, Expression, Query
from chartchat.query.resolve import get_source_table
from chartchat.query.value_types import infer_type

STYLE_SLOTS = tuple(name for name in Style.__struct_fields__ if name in Slots.model_fields)
_COLUMN_SLOTS = ("x", "y", "per", "detail", "color", "size", "facet", "sort_by")
# A new chart ignores these where its kind has no use for them, since they change no number.
_HARMLESS_SLOTS = (
    "stack",
    "horizontal",
    "sort",
    "labels",
    "time_unit",
    "color_unit",
    "x_title",
    "y_title",
    "mark_color",
)


def lower_call(call: PatternCall, dataset: Dataset) -> ChartDefinition:
    """Return the definition of the new chart that `call` describes. Its `pattern` is a kind of chart."""
    if call.pattern == "change":
        raise InvalidRequestError(
            "There is no chart to change yet. Name a kind of chart, such as 'bar', as the pattern."
        )
    slots = _read_slots(call)
    slots.pop("kind", None)
    table = _choose_table(slots, dataset)
    _reject_unused_slots({name: value for name, value in slots.items() if name not in _HARMLESS_SLOTS}, call.pattern)
    slots = {name: value for name, value in slots.items() if name in SLOTS[call.pattern]}
    kind, slots = _arrange_slots(call.pattern, slots, table)
    draft = QueryDraft(kind, Query(table.name, measures=(COUNT,)), {}, slots, table, dataset, is_new=True)
    apply_query_slots(draft)
    start = ChartDefinition(draft.query, Encoding(kind))
    edits = [_lower_channels(draft), *_lower_presentation(slots, start, table)]
    definition = apply_edits(start, edits)
    if call.flip and call.horizontal is None:
        is_turned = "horizontal" in SLOTS[kind]
        flips = [SetEncoding(Encoding(horizontal=True))] if is_turned else _lower_flip(build_chart(definition, dataset))
        definition = apply_edits(definition, flips)
    return definition


def lower_change(call: PatternCall, definition: ChartDefinition | None, dataset: Dataset) -> list[Edit]:
    """Return the edits that the slots of a "change" make to `definition`, which is None for a custom chart."""
    slots = _read_slots(call)
    cleared = [name for name in call.clear if name in Slots.model_fields]
    if definition is None:
        if call.flip or len(cleared) < len(call.clear) or {*slots, *cleared} - set(STYLE_SLOTS):
            return [SetEncoding()]  # which a custom chart declines
        return [SetStyle(Style(**slots), tuple(cleared))]
    built = build_chart(definition, dataset)
    kind, edits = slots.pop("kind", built.plot.kind), []
    _reject_unused_slots(slots, kind)
    if kind != built.plot.kind:
        definition = convert_kind(built.plot, apply_edits(definition, [SetEncoding(Encoding(kind))]), dataset)
        edits.append(SetEncoding(Encoding(kind)))
    query = replace(definition.query, source=dataset.get_table(call.table).name) if call.table else definition.query
    table = get_source_table(query.source, dataset)
    columns = [name for name in call.clear if name not in cleared]
    for name in (name for name in columns if not any(name in (column.id, column.name) for column in table.columns)):
        raise InvalidRequestError(f"There is no slot {name!r} to clear. {format_suggestion(name, Slots.model_fields)}")
    if kind == "density" and slots.get("x"):
        slots["y"] = slots.pop("x")
    slots = dict.fromkeys(cleared) | slots
    channels = read_channels(built.plot)
    if query.source != definition.query.source:
        query = _remove_replaced_parts(query, channels, slots)
    channels = _convert_channels(channels, query, kind)
    shade = channels["color"] if channels.get("color") in query.measures else None
    draft = QueryDraft(kind, query, channels, slots, table, dataset, False, shade, "filters" in cleared, tuple(columns))
    apply_query_slots(draft)
    _reject_idle_slots(draft, definition)
    lowered: list[Edit] = [
        *edits,
        SetQuery(draft.query),
        _lower_channels(draft),
        *_lower_presentation(slots, definition, table),
    ]
    return [*lowered, *_lower_flip(build_chart(apply_edits(definition, lowered), dataset))] if call.flip else lowered


def read_channels(plot: Plot) -> dict[str, Expression]:
    """Return the expression of the definition's query that is on each channel of `plot`."""
    query, encoding = plot.definition.query, plot.definition.encoding
    expressions = dict(
        zip((output.id for output in plot.resolved.fields), query.dimensions + query.measures, strict=False)
    )
    outputs = {name: output for name in CHANNELS if (output := getattr(plot, name))}
    drawn = {name: expressions[output.id] for name, output in outputs.items() if output.id in expressions}
    if plot.kind == "likert":
        answers = (dimension for dimension in query.dimensions if dimension != drawn.get("x"))
        drawn["color"] = encoding.color or next(answers)
    return drawn


def _remove_replaced_parts(query: Query, channels: dict[str, Expression], slots: dict[str, Any]) -> Query:
    """Return `query` without the dimensions and the measure that `slots` replace, which its new table may lack."""
    for dimension in {channels[name] for name in channels.keys() & slots.keys()} & set(query.dimensions):
        query = apply_query_edit(query, RemoveDimension(query.dimensions.index(dimension)))
    if "y" in slots and len(query.measures) == 1:
        query = apply_query_edit(query, ReplaceMeasure(COUNT, keep_windows=False))
    return query


def _convert_channels(channels: dict[str, Expression], query: Query, kind: ChartKind) -> dict[str, Expression]:
    """Return the `channels` that `kind` has, with each other dimension of `query` on a free one."""
    available = KINDS[kind].channels or ("x", "color")
    kept = {n: e for n, e in channels.items() if n in available and e in (*query.dimensions, *query.measures)}
    if kind in POINT_KINDS and len(query.measures) > 1 and kept.get("x") and not channels.keys() & {"detail"}:
        is_sized = kind == "bubble" and len(query.measures) == 2
        kept |= {} if is_sized else {"detail": kept.pop("x")}
    unassigned = [dimension for dimension in query.dimensions if dimension not in kept.values()]
    free = [] if kind == "likert" else [name for name in available if name not in kept]
    return kept | dict(zip(free, unassigned, strict=False))


def _read_slots(call: PatternCall) -> dict[str, Any]:
    slots = {name: getattr(call, name) for name in Slots.model_fields if name in call.model_fields_set}
    return {
        name: value
        for name, value in slots.items()
        if value not in (None, ()) and (value != "" or name.endswith("_title"))
    }


def _choose_table(slots: dict[str, Any], dataset: Dataset) -> Table:
    """Return the named table, or else the first that has the most of the columns in `slots`."""
    if slots.get("table") or len(dataset.tables) < 2:
        return dataset.get_table(slots.get("table"))
    texts = [
        *map(slots.get, _COLUMN_SLOTS),
        *slots.get("also", ()),
        *(rule.column for rule in slots.get("filters", ())),
    ]

    def count_columns(table: Table) -> int:
        return sum(_try_lowering(text, table) is not None for text in texts)

    return max(dataset.tables, key=count_columns)


def _try_lowering(text: str | None, table: Table) -> Expression | None:
    try:
        return values.lower_expression(text, table) if text else None
    except DataError, InvalidRequestError:
        return None


def _reject_unused_slots(slots: dict[str, Any], kind: ChartKind) -> None:
    for name, value in slots.items():
        if value is not False and name not in SLOTS[kind]:
            kinds = ", ".join(other for other, used in SLOTS.items() if name in used)
            raise InvalidRequestError(f"A {kind} chart has no use for {name}. These kinds have: {kinds}.")


def _reject_idle_slots(draft: QueryDraft, definition: ChartDefinition) -> None:
    """Raise InvalidRequestError for a change that could have no effect, which must not pass for done."""
    slots, kind, query = draft.slots, draft.kind, draft.query
    color = draft.channels.get("color")
    has_series = (color in query.dimensions and color != draft.channels.get("x")) or (
        len(query.measures) > 1 and KINDS[kind].folds_measures
    )
    if kind == "bar" and not query.dimensions and len(query.measures) == 1:
        raise InvalidRequestError("A bar chart needs x: the column to group by.")
    if slots.get("stack") == "stacked" and kind == "line":
        raise InvalidRequestError("Lines do not stack. Give the kind 'area' or 'bar' too.")
    if slots.get("stack") in ("stacked", "grouped", "percent") and not has_series:
        raise InvalidRequestError(
            "This chart has one series, so there is nothing to stack. Give color too, or use share."
        )
    has_highlight = slots.get("highlight", definition.style.highlight)
    if slots.get("mark_color") and (has_series or kind in ("pie", "donut", "slope")) and not has_highlight:
        raise InvalidRequestError(
            "The colours of this chart tell its series apart. Name one for each with colors, or clear color."
        )


def _arrange_slots(kind: ChartKind, slots: dict[str, Any], table: Table) -> tuple[ChartKind, dict[str, Any]]:
    """Return the kind and the slots with each column where that kind reads it, however the call had them."""
    x, y, color, also = (slots.get(name) for name in ("x", "y", "color", "also"))
    x_type, y_type, color_type = ((e := _try_lowering(text, table)) and infer_type(e, table) for text in (x, y, color))
    x_column = table.column(e.id) if isinstance(e := _try_lowering(x, table), ColumnRef) else None
    is_by_row = kind in ("box", "strip", "violin") or (kind == "scatter" and slots.get("aggregate") in (None, "none"))
    update: dict[str, Any] = {}
    if not y and also and kind not in ("likert", "bar_line") and "also_aggregate" not in slots:
        update = {"y": also[0], "also": also[1:]}
    elif kind == "histogram" and not x and y:
        update = {"x": y, "y": None, "aggregate": None}
    elif (kind == "density" and x) or (kind in ("box", "strip", "violin") and x and not y):
        update = {"x": None, "y": x}
    elif is_by_row and x_column and x_column.kind == "measure" and y_type and not y_type.is_numeric:
        update = {"x": y, "y": x}
    elif kind == "histogram" and x_type and not x_type.is_numeric:
        return _arrange_slots("bar", slots, table)
    elif kind == "likert" and not color and (x or y):
        update = {"color": y or x, "x": x if y else None, "y": None}
    elif kind in ("slope", "dumbbell") and x_type and color_type and x_type.time_unit and not color_type.time_unit:
        update = {"x": color, "color": x}
    elif kind in ("bar", "pie", "donut") and not x and color:
        update = {"x": color}
    elif kind == "bar" and not (x or also or slots.get("facet")):
        return "kpi", slots
    elif kind in ("line", "area") and not x and (time := next((c for c in table.columns if c.kind == "time"), None)):
        update = {"x": table.semantics.time_column or time.id}
    elif (
        color
        and color != x
        and not slots.get("facet")
        and (kind in ("pie", "donut") or (also and kind in ("bar", "line", "area")))
    ):
        update = {"facet": color, "color": None}
    elif kind == "point_map" and (x or y or slots.get("size")) and "also" not in slots:
        first, *others = filter(None, (x, y, slots.get("size")))  # the coordinates are measures of each row
        return kind, slots | {"x": None, "y": first, "also": others, "aggregate": "none"}
    elif kind == "kpi" and x:
        raise InvalidRequestError("A kpi is one number, so it takes no x. Clear x, or use a bar chart.")
    if not update:
        return kind, slots
    return _arrange_slots(
        kind, {name: value for name, value in (slots | update).items() if value not in (None, ())}, table
    )


def _lower_channels(draft: QueryDraft) -> SetEncoding:
    channels: dict[str, Any] = draft.channels
    return SetEncoding(Encoding(**channels), tuple(name for name in CHANNELS if name not in channels))


def _lower_presentation(slots: dict[str, Any], definition: ChartDefinition, table: Table) -> list[Edit]:
    """Return the edits of the style, the stacking, the direction and the annotations."""
    style = {name: slots[name] for name in STYLE_SLOTS if name in slots}
    cleared = [
        name for name, value in style.items() if value is None or (value is False and name not in ("labels", "points"))
    ]
    style = {name: value for name, value in style.items() if name not in cleared}
    style |= {"labels": False} if "labels" in cleared else {}  # few marks have labels unless they are turned off
    if style.get("mark_color") and "colors" not in style and not definition.encoding.color:
        cleared += ["colors", "color_by_meaning"]  # they would cover the new colour
    cleared += ["mark_color"] if "highlight" in cleared else []
    cleared += ["show_all"] if slots.get("top") or slots.get("bottom") else []
    layout = {name: slots[name] for name in ("stack", "horizontal") if name in slots}
    edits: list[Edit] = [
        SetStyle(Style(**style), tuple(cleared)),
        SetEncoding(Encoding(**layout), tuple(name for name, value in layout.items() if value is None)),
    ]
    return [*edits, *lower_annotations(slots, definition, table)]


def _lower_flip(built: BuiltChart) -> list[Edit]:
    plot, query, style = built.plot, built.definition.query, built.definition.style
    if plot.kind in POINT_KINDS and plot.x is None:
        swapped = replace(query, measures=(query.measures[1], query.measures[0], *query.measures[2:]))
        return [
            SetQuery(swapped),
            SetStyle(Style(x_title=style.y_title, y_title=style.x_title), ("x_title", "y_title")),
        ]
    if plot.kind == "heatmap" and not plot.folded_measures:
        channels = read_channels(plot)
        return [SetEncoding(Encoding(x=channels["color"], color=channels["x"]))]
    if "horizontal" not in SLOTS[plot.kind]:
        raise InvalidRequestError(f"A {plot.kind} chart cannot be flipped. Change its kind to bar first.")
    return [SetEncoding(Encoding(horizontal=built.layout.value_axis != "x"))]
