"""Keeps sorts identical across layers: Vega-Lite drops them all if layers that share a scale differ."""

from chartchat.chart.pushdown import grouping, views
from chartchat.chart.spec import Spec


def align_layer_sorts(spec: Spec) -> None:
    """Where SQL computed a layer's sort field, add the same field to the layers that Vega evaluates."""
    for layered in (view for view in views.walk_views(spec) if "layer" in view):
        units = [view for view in views.walk_views(layered) if "mark" in view]
        sorts = (definition.get("sort") for unit in units for _, definition in views.get_field_channels(unit))
        computed = {sort.get("field") for sort in sorts if isinstance(sort, dict)}
        for unit in units:
            bindings = [
                grouping.ChannelBinding(name, definition, views.get_field_name(definition))
                for name, definition in views.get_field_channels(unit)
            ]
            for binding in bindings:
                entry = grouping.plan_sort(grouping.EncodingPlan(unit, bindings), binding)
                if entry and binding.order in computed:
                    step = {"joinaggregate": [entry], "groupby": [binding.definition["field"]]}
                    unit.setdefault("transform", []).append(step)
                    binding.definition["sort"] = binding.sort
