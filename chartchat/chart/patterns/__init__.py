"""Builds a chart's spec from its definition, and lowers pattern slots and raw patches to that. See docs/patterns.md."""

from typing import Any

from chartchat.chart.patterns.builder import BuiltChart, build_chart
from chartchat.chart.patterns.catalogue import CATALOGUE, SLOTS
from chartchat.chart.patterns.diff import diff_specs
from chartchat.chart.patterns.lowering.calls import lower_call, lower_change
from chartchat.chart.patterns.lowering.description import describe_plot_as_slots
from chartchat.chart.patterns.raw_patches import reconcile_spec, retarget_patch
from chartchat.chart.patterns.slots import PatternCall
from chartchat.chart.patterns.stored import (
    Drawing,
    attach_result_table,
    build_spec,
    edit_spec,
    prepare_drawing,
    read_definition,
    rebuild_spec,
)
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset

__all__ = [
    "CATALOGUE", "SLOTS", "BuiltChart", "Drawing", "PatternCall", "apply_call", "attach_result_table", "build_chart",
    "build_spec", "describe_slots", "diff_specs", "edit_spec", "lower_call", "prepare_drawing", "read_definition",
    "rebuild_spec", "reconcile_spec", "retarget_patch",
]  # fmt: skip


def apply_call(call: PatternCall, spec: Spec, dataset: Dataset) -> Spec:
    """Return the spec of the new chart that `call` describes, or `spec` after its change."""
    if call.pattern != "change" or not spec:
        return build_spec(lower_call(call, dataset), dataset)
    return edit_spec(spec, lower_change(call, read_definition(spec), dataset), dataset)


def describe_slots(spec: Spec, dataset: Dataset) -> dict[str, Any]:
    """Return the chart as the slots of a pattern call, or nothing for a custom chart."""
    definition = read_definition(spec)
    return describe_plot_as_slots(build_chart(definition, dataset).plot) if definition else {}
