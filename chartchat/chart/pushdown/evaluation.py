"""Evaluates transforms and encodings on either kind of source: a SQL `Relation` or, where SQL cannot, a `RowTable`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from chartchat.chart.pushdown import grouping, interaction, transforms, views
from chartchat.chart.pushdown.grouping import EncodingPlan, ExtentQuery
from chartchat.chart.pushdown.predicates import format_datum_access
from chartchat.chart.pushdown.redaction import has_raw_error_mark
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.row_table import RowTable
from chartchat.chart.pushdown.tables import TableResolver
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec

type RowSource = Relation | RowTable


def get_extent_query(source: RowSource) -> ExtentQuery:
    return source.query_extent if isinstance(source, RowTable) else partial(transforms.query_field_extent, source)


def push_supported_steps(source: RowSource, steps: Sequence[Spec]) -> tuple[RowSource, list[Spec]]:
    """Return `source` after the longest prefix of `steps` that SQL can run, and the remaining steps."""
    return (source, list(steps)) if isinstance(source, RowTable) else transforms.push_transforms(source, steps)


def convert_to_rows(source: RowSource, tables: TableResolver, cause: str | None) -> RowTable:
    return source if isinstance(source, RowTable) else RowTable.from_relation(source, tables, cause)


def apply_steps(source: RowSource, steps: Sequence[Spec], tables: TableResolver) -> RowSource:
    """Return `source` after `steps`, with each selection and input widget in its initial state."""
    source, rest = push_supported_steps(source, interaction.freeze_steps(steps, tables.spec))
    if not rest:
        return source
    return convert_to_rows(source, tables, transforms.get_transform_name(rest[0])).apply_transforms(rest)


def plan_on_rows(
    view: Spec, panels: Sequence[Channel], table: RowTable, independent_channels: frozenset[str] = frozenset()
) -> EncodingPlan:
    """Plan the encoding of `view` for evaluation in Vega. Bins that follow a selection take the extent of `table`."""
    steps = []
    for _, definition in views.get_field_channels(view):
        if "bin" in definition:
            definition["bin"] = interaction.freeze_bin(definition["bin"])
        parent, _, key = definition.get("field", "").partition(".")
        if key and any(isinstance(row.get(parent), dict) for row in table.rows):  # an aggregate needs a flat field
            cell, name = format_datum_access(parent), grouping.sanitize_name(f"__{parent}_{key}")
            steps.append({"calculate": f"isObject({cell}) ? {cell}[{json.dumps(key)}] : null", "as": name})
            definition.setdefault("title", grouping.get_default_title(definition))
            definition["field"] = name
    try:
        plan = grouping.plan_encoding(view, panels, table.query_extent, independent_channels)
    except UnsupportedError:  # a binned field has no values
        plan = grouping.plan_encoding(view, panels, None, independent_channels)
    plan.steps[:0] = steps
    return plan


def materialize_facet_keys(view: Spec, extent: ExtentQuery) -> list[Spec]:
    """Rebind each binned or time-unit facet of `view` to a field with one value for each panel. Return its transforms.

    A transform inside the facet can then group by that field. If none groups rows, `view` is left unchanged.
    """
    inner = list(views.walk_views(view["spec"], same_data=True))
    inner_steps = (step for child in inner for step in child.get("transform", []))
    if not any(map(transforms.is_grouping_transform, inner_steps)) and not any(map(has_raw_error_mark, inner)):
        return []
    steps = []
    for channel, definition in filter(lambda pair: grouping.has_derived_field(pair[1]), views.get_field_channels(view)):
        with suppress(UnsupportedError):
            plan = grouping.plan_encoding({"encoding": {channel: grouping.remove_sort(definition)}}, [], extent)
            (binding,), name = plan.bindings, f"__{channel}_{grouping.sanitize_name(definition['field'])}"
            steps += [*plan.steps, {"calculate": binding.representative_expression, "as": name}]
            definition.setdefault("title", grouping.get_default_title(definition))
            definition.update({"field": name} | ({"bin": binding.bin} if binding.bin else {}))
    return steps
