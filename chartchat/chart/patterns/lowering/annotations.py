"""Lowers the slots of annotations: `trend`, `reference`, `reference_label` and `annotations`."""

from typing import Any

from chartchat.chart.definition import (
    AddAnnotation,
    Annotation,
    Callout,
    ChartDefinition,
    Difference,
    Edit,
    EventLine,
    Forecast,
    ReferenceLine,
    RemoveAnnotations,
    ShadedRange,
    TargetLine,
    TrendLine,
    ValueBand,
)
from chartchat.chart.patterns.lowering import measures, values
from chartchat.chart.patterns.slots import AnnotationSlot
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError

_LISTED_TYPES = (Callout, EventLine, ShadedRange, ValueBand, TargetLine, Difference, Forecast)


def lower_annotations(slots: dict[str, Any], definition: ChartDefinition, table: Table) -> list[Edit]:
    """Return the edits of the annotations of `definition`. A slot that is cleared has the value None."""
    edits: list[Edit] = []
    base, windows = measures.split_windows(definition.query.measures[0])
    if "trend" in slots:
        edits.append(AddAnnotation(TrendLine()) if slots["trend"] else RemoveAnnotations("TrendLine"))
    if slots.keys() & {"reference", "reference_label"}:
        old = next((item for item in definition.annotations if isinstance(item, ReferenceLine)), None)
        value: Any = slots.get("reference", old and old.value)
        is_share = slots.get("share") or any(window.function == "share" for window in windows)
        if is_share and isinstance(slots.get("reference"), float) and 0 < value < 1:
            value *= 100
        edits.append(RemoveAnnotations("ReferenceLine"))
        edits += [] if value is None else [AddAnnotation(ReferenceLine(value, slots.get("reference_label")))]
    if "annotations" in slots and slots["annotations"] is None:
        edits += [RemoveAnnotations(node_type.__name__) for node_type in _LISTED_TYPES]
    aggregate = measures.split_measure(base)[1]
    return edits + [AddAnnotation(_lower_annotation(slot, aggregate, table)) for slot in slots.get("annotations") or ()]


def _lower_annotation(slot: AnnotationSlot, aggregate: Any, table: Table) -> Annotation:
    match slot.type, slot.at, slot.to:
        case "callout", target, _:
            return Callout(target, slot.label, slot.series)
        case "event", position, _:
            return EventLine(position, slot.label)
        case "shade", first, last:
            return ShadedRange(first, first if last is None else last, slot.label)
        case "band", int() | float() as low, int() | float() as high:
            return ValueBand(min(low, high), max(low, high), slot.label)
        case "target", int() | float() as value, _:
            return ReferenceLine(value, slot.label or "Target")
        case "target", str() as column, _:
            aggregate = None if aggregate in ("count", "distinct") else aggregate
            return TargetLine(
                measures.build_measure(values.lower_expression(column, table), aggregate, table), slot.label
            )
        case "difference", first, second if second is not None:
            return Difference(first, second)
        case "forecast", int() as horizon, _:
            return Forecast(horizon)
    expected = {"band": "numbers in at and to", "difference": "both at and to", "forecast": "a whole number in at"}
    raise InvalidRequestError(f"A {slot.type} annotation needs {expected[slot.type]}.")
