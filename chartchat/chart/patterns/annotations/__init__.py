"""The layers of annotations. Each is anchored to the data, so it follows an edit or a refresh."""

from typing import Any

from chartchat.chart.definition import Callout, Difference, EventLine, ShadedRange, TargetLine, ValueBand
from chartchat.chart.patterns.annotations.annotator import Annotator
from chartchat.chart.patterns.annotations.marks import build_callout, build_difference, build_target
from chartchat.chart.patterns.annotations.ranges import build_event_line, build_shaded_range, build_value_band
from chartchat.chart.patterns.layout import Layout
from chartchat.chart.patterns.plot import Plot

_ANNOTATED_KINDS = (
    "bar",
    "histogram",
    "line",
    "area",
    "scatter",
    "bubble",
    "bar_line",
    "pareto",
    "range_band",
    "bullet",
)


def add_annotations(plot: Plot, layout: Layout) -> None:
    """Add the layers of each annotation. One whose anchor has left the data is reported in `unmatched_values`."""
    builders: dict[Any, Any] = {
        Callout: build_callout, EventLine: build_event_line, ShadedRange: build_shaded_range,
        ValueBand: build_value_band, TargetLine: build_target, Difference: build_difference,
    }  # fmt: skip
    annotations: list[Any] = [item for item in plot.definition.annotations if type(item) in builders]
    for index, annotation in enumerate(annotations):
        if plot.kind not in _ANNOTATED_KINDS or layout.value_axis is None:
            plot.unmatched_values[annotation] = f"A {plot.kind} chart has no axes to annotate. Use a bar or line chart."
        elif layout.main["encoding"][layout.value_axis].get("stack") == "normalize" and not isinstance(
            annotation, EventLine | ShadedRange
        ):
            plot.unmatched_values[annotation] = (
                "Every stack is 100%, so there is no value to mark. Unstack the chart first."
            )
        elif plot.rows:
            build = builders[type(annotation)]
            layers = build(Annotator(plot, layout, f"note_{index + 1}"), annotation)
            is_behind = isinstance(annotation, ShadedRange | ValueBand)
            layout.layers = layers | layout.layers if is_behind else layout.layers | layers
