"""Box plots over a `RowTable`: small tables, and specs that `boxplots` cannot compute in SQL."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chartchat.chart.pushdown import boxplots, evaluation, grouping, views
from chartchat.chart.pushdown.boxplots import BoxplotSummary, BoxStatistics
from chartchat.chart.pushdown.grouping import ChannelBinding, EncodingPlan
from chartchat.chart.pushdown.row_table import RowTable
from chartchat.chart.pushdown.tables import Row
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Result
from chartchat.errors import InvalidRequestError

_QUARTILE_FRACTIONS = (0.25, 0.5, 0.75)


def summarize_rows(view: Spec, table: RowTable, config: Spec, result: Result) -> BoxplotSummary:
    """Return the statistics of each box of `view`. `result` is the query that `table` came from."""
    value, plan = _plan_boxes(view, table, [])
    rows = table.apply_transforms(plan.steps).read_typed_rows([*plan.fields, value.column])
    whisker_extent = boxplots.get_whisker_extent(view, config)
    boxes = [
        _compute_statistics(group, value.column, whisker_extent) for group in _group_rows(rows, plan, value.column)
    ]
    return BoxplotSummary(plan, value, boxes, result, is_downsampled=False)


def redact_rows(view: Spec, table: RowTable, panels: Sequence[Channel], config: Spec) -> RowTable:
    """Return as many rows as `table` has, with the same boxes and outliers but none of the values inside a box."""
    grouping.pin_bin_extents(view, table.query_extent)
    value, plan = _plan_boxes(view, table, panels)
    keys = [name for binding in plan.bindings for name in (binding.column, binding.end) if name]
    steps, carried = (
        list(plan.steps),
        [*plan.kept_fields, *(views.get_field_name(item.definition) for item in plan.bindings)],
    )
    for channel, definition in views.get_field_channels(view):
        if channel != value.channel and isinstance(op := definition.get("aggregate"), str):
            carried.append(name := f"__aggregate_{len(steps)}")
            entry = {"op": op, "as": name} | ({"field": definition["field"]} if "field" in definition else {})
            steps.append({"joinaggregate": [entry], "groupby": keys})
            definition.setdefault("title", grouping.get_default_title(definition))
            definition.update(aggregate="max", field=name)
    table = table.apply_transforms(steps)
    plan.rewrite_encoding()
    rows = []
    for group in _group_rows(table.rows, plan, value.column):
        box = _compute_statistics(group, value.column, boxplots.get_whisker_extent(view, config))
        labels = {name: group[0][name] for name in carried if name in group[0]}
        values = _replace_inner_values([row[value.column] for row in group], box)
        for row, number in zip(group, values, strict=True):
            is_outlier = not box.whiskers[0] <= number <= box.whiskers[1]
            rows.append(row if is_outlier else labels | {value.column: number})
    return replace(table, rows=rows)


def _plan_boxes(view: Spec, table: RowTable, panels: Sequence[Channel]) -> tuple[ChannelBinding, EncodingPlan]:
    try:
        channel = boxplots.get_value_channel(view)
    except UnsupportedError:
        raise InvalidRequestError("A box plot needs a numeric field on x or y.") from None
    encoding = view["encoding"]
    groups = {
        name: item for name, item in encoding.items() if name not in (channel, "tooltip") and "aggregate" not in item
    }
    plan = evaluation.plan_on_rows({"mark": "boxplot", "encoding": groups}, panels, table)
    return ChannelBinding(channel, encoding[channel], views.get_field_name(encoding[channel])), plan


def _group_rows(rows: list[Row], plan: EncodingPlan, field: str) -> list[list[Row]]:
    """Return the rows of each box that have a number in `field`, in ascending order of it."""
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if isinstance(row.get(field), int | float):
            groups[tuple(row.get(binding.column) for binding in plan.bindings)].append(row)
    return [sorted(group, key=lambda row: row[field]) for group in groups.values()]


def _compute_statistics(rows: list[Row], field: str, whisker_extent: float | str) -> BoxStatistics:
    values = [row[field] for row in rows]
    q1, median, q3 = (_compute_quantile(values, fraction) for fraction in _QUARTILE_FRACTIONS)
    margin = math.inf if isinstance(whisker_extent, str) else whisker_extent * (q3 - q1)
    inside = [value for value in values if q1 - margin <= value <= q3 + margin] or [median]
    outliers = [value for value in values if not inside[0] <= value <= inside[-1]]
    return BoxStatistics(rows[0], (q1, median, q3), (inside[0], inside[-1]), outliers, len(values))


def _compute_quantile(values: list[float], fraction: float) -> float:
    low, high = _get_neighbor_indexes(len(values), fraction)
    return values[low] + (values[high] - values[low]) * ((len(values) - 1) * fraction - low)


def _get_neighbor_indexes(count: int, fraction: float) -> tuple[int, int]:
    return math.floor((count - 1) * fraction), math.ceil((count - 1) * fraction)


def _replace_inner_values(values: list[float], box: BoxStatistics) -> list[float]:
    """Return the sorted `values` with each one between the whiskers replaced by a quartile or a whisker.

    Two values stay if their quartile is interpolated from a whisker, an outlier or a neighbor of another quartile.
    """
    first, last = len([v for v in box.outliers if v < box.whiskers[0]]), len(values) - 1
    last -= len(box.outliers) - first
    fixed = {index: value for index, value in enumerate(values) if not first < index < last}
    pairs = [set(_get_neighbor_indexes(len(values), fraction)) for fraction in _QUARTILE_FRACTIONS]
    for pair, quartile in zip(pairs, box.quartiles, strict=True):
        is_free = pair.isdisjoint(fixed) and sum(not pair.isdisjoint(other) for other in pairs) == 1
        fixed |= {index: quartile if is_free else values[index] for index in pair}
    replaced = [values[0]]
    for index in range(1, len(values)):
        replaced.append(fixed.get(index, replaced[-1]))
    return replaced
