"""Queries the table that a chart plots."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from chartchat.chart.pushdown import (
    boxplot_rows,
    boxplots,
    downsampling,
    error_marks,
    evaluation,
    grouping,
    presentation,
    redaction,
    transforms,
    utc,
    views,
)
from chartchat.chart.pushdown.grouping import EncodingPlan
from chartchat.chart.pushdown.presentation import PlottedTable
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.tables import MAX_ROWS, Row, TableResolver, fetch_all_rows
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset, Result
from chartchat.errors import InvalidRequestError

type _LayerRows = tuple[EncodingPlan, list[Row], Result]
_ANNOTATION_MARKS = ("text", "rule")


@dataclass(frozen=True)
class _Layer:
    """A unit view with its inherited data, transforms, facets and size."""

    view: Spec
    data: Spec | None = None
    steps: tuple[Spec, ...] = ()
    panels: tuple[Channel, ...] = ()
    size: tuple[tuple[str, Any], ...] = ()
    index: int = 0  # among the unit views, in depth-first order
    binned_after: int | None = None  # a layer's bins span its rows before its own steps


def query_plotted_table(spec: Spec, dataset: Dataset, *, every_layer: bool = False) -> PlottedTable:
    """Return the main layer's labels and measures, in drawing order, with the chart's titles as headers.

    `every_layer` adds the measures of layers with the same labels, such as a line over bars.
    """
    tables, layers = _find_data_layers(spec, dataset)
    if not layers:
        raise InvalidRequestError("This chart plots no numbers from the data. Make a chart first.")
    plotted = _query_layer(layers[0], tables)
    for layer in layers[1:] if every_layer else ():
        if views.get_mark_type(layer.view) not in _ANNOTATION_MARKS:
            plotted = presentation.join_layer_measures(plotted, _query_layer(layer, tables))
    return plotted


def list_layer_tables(spec: Spec, dataset: Dataset) -> list[PlottedTable]:
    """Return a table for each unit view that plots measures, the main one first, without layout coordinates.

    Each measure is named by its own field, and not by an axis title that layers share.
    """
    tables, layers = _find_data_layers(spec, dataset)
    plotted = []
    for layer in layers:
        with suppress(InvalidRequestError):
            plotted.append(_query_layer(layer, tables, by_field=True))
    return [table for table in plotted if table.measures]


def _find_data_layers(spec: Spec, dataset: Dataset) -> tuple[TableResolver, list[_Layer]]:
    """Return the unit views that draw fields of a table, the main one first."""
    spec = utc.convert_spec_to_utc(views.normalize_spec(spec))
    tables = TableResolver(spec, dataset)
    units = (replace(layer, index=index) for index, layer in enumerate(_iter_layers(_Layer(spec), tables)))
    layers = [layer for layer in units if views.get_field_channels(layer.view) and tables.get_relation(layer.data)]
    main = max(layers, key=_rank_layer, default=None)
    return tables, sorted(layers, key=lambda layer: layer is not main)


def _query_layer(layer: _Layer, tables: TableResolver, *, by_field: bool = False) -> PlottedTable:
    table = _evaluate_layer(layer, tables, by_field=by_field)
    return replace(table, columns=tuple(replace(column, layer_index=layer.index) for column in table.columns))


def _evaluate_layer(layer: _Layer, tables: TableResolver, *, by_field: bool) -> PlottedTable:
    source, config = tables.get_relation(layer.data), tables.spec.get("config", {})
    assert source, "_find_data_layers keeps only layers with a table"
    from_pattern = not {"recipe", "definition"}.isdisjoint(tables.spec.get("usermeta", {}))
    format_table = partial(
        presentation.format_mark_table, table=source.source.table, from_pattern=from_pattern, by_field=by_field
    )
    view = layer.view | {"encoding": dict(layer.panels) | layer.view["encoding"]}
    split = layer.binned_after or 0
    rows = evaluation.apply_steps(source, layer.steps[:split], tables)
    if layer.binned_after is not None:
        grouping.pin_bin_extents(view, evaluation.get_extent_query(rows))
    rows = evaluation.apply_steps(rows, layer.steps[split:], tables)
    if redaction.has_raw_error_mark(view):
        with suppress(UnsupportedError):
            steps = error_marks.expand_error_mark(view, [], evaluation.get_extent_query(rows), config)
            rows = evaluation.apply_steps(rows, steps, tables)
    is_boxplot = views.get_mark_type(view) == "boxplot"
    if is_boxplot:
        view["encoding"] = {name: definition for name, definition in view["encoding"].items() if name != "tooltip"}
    with suppress(UnsupportedError):
        if isinstance(rows, Relation) and is_boxplot:
            return presentation.format_boxplot_table(
                boxplots.summarize_boxplot(view, rows, [], config), source.source.table
            )
        if isinstance(rows, Relation):
            plan = grouping.plan_encoding(view, [], evaluation.get_extent_query(rows))
            return format_table(
                *_evaluate_in_sql(plan, transforms.push_all_transforms(rows, plan.steps), dict(layer.size), config)
            )
    table = evaluation.convert_to_rows(rows, tables, views.get_mark_type(view))
    result = tables.results[-1]  # the query that the rows came from
    if is_boxplot:
        return presentation.format_boxplot_table(
            boxplot_rows.summarize_rows(view, table, config, result), source.source.table
        )
    plan = evaluation.plan_on_rows(view, [], table)
    return format_table(plan, table.apply_transforms(plan.steps).read_typed_rows(plan.fields), result)


def _iter_layers(outer: _Layer, tables: TableResolver, layered: bool = False) -> Iterator[_Layer]:
    view = outer.view
    if "data" in view:
        outer = _Layer(view, view["data"], size=outer.size)
    fields = [definition["field"] for _, definition in outer.panels]
    own_steps = tuple(transforms.add_facet_grouping(step, fields) for step in view.get("transform", []))
    size = (*outer.size, *((size_key, view[size_key]) for size_key in ("width", "height") if size_key in view))
    layer = replace(
        outer,
        steps=outer.steps + own_steps,
        size=size,
        binned_after=len(outer.steps) if layered and own_steps else None,
    )
    if "mark" in view:
        yield layer
    if "facet" in view and (source := tables.get_relation(layer.data)):
        steps = layer.steps

        def query_extent(field: str) -> list[float]:
            return evaluation.get_extent_query(evaluation.apply_steps(source, steps, tables))(field)

        layer = replace(layer, steps=(*steps, *evaluation.materialize_facet_keys(view, query_extent)))
    panels = (*layer.panels, *(views.get_field_channels(view) if "facet" in view else ()))
    for child in views.get_children(view):
        yield from _iter_layers(replace(layer, view=child, panels=panels), tables, "layer" in view)


def _rank_layer(layer: _Layer) -> tuple[bool, bool, int]:
    """Return a key that is greatest for the layer named "main", then for the data layer with the most fields."""
    fields = {
        (definition.get("field"), str(definition.get("aggregate")))
        for _, definition in views.get_field_channels(layer.view)
    }
    return layer.view.get("name") == "main", views.get_mark_type(layer.view) not in _ANNOTATION_MARKS, len(fields)


def _evaluate_in_sql(plan: EncodingPlan, relation: Relation, size: Spec, config: Spec) -> _LayerRows:
    result = relation.fetch_rows(relation.fields if plan.is_aggregated else plan.fields, downsampling.MAX_MARKS)
    if result.truncated:
        downsampled = downsampling.downsample_view(plan, relation, size, config)
        if downsampled and downsampled.view:
            plan = grouping.plan_encoding(downsampled.view, [], None)
            result = fetch_all_rows(transforms.push_all_transforms(downsampled.relation, plan.steps), plan.fields, None)
        elif downsampled:
            result = replace(fetch_all_rows(downsampled.relation, plan.fields, None), truncated=True)
        else:
            result = (
                relation.fetch_rows(plan.fields, MAX_ROWS)
                if plan.is_aggregated
                else fetch_all_rows(relation, plan.fields, None)
            )
    rows = [dict(zip(result.columns, row, strict=True)) for row in result.rows]
    return plan, rows, result
