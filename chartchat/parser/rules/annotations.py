"""Rules for what is drawn over the marks. Each yields an EDIT, as in rules/style.py."""

from chartchat.chart.definition import AddAnnotation, Edit, ReferenceLine, RemoveAnnotations, TrendLine
from chartchat.parser.compose import rule
from chartchat.parser.phrases import Quantity, Statistic

type Edits = tuple[Edit, ...]


@rule("EDIT", "trend_line", weight=1.0)
def add_trend_line() -> Edits:
    return (AddAnnotation(TrendLine()),)


@rule("EDIT", "reference_line|line at|of|for|on|is? NUMBER", "NUMBER reference_line", weight=1.8)
def add_reference_line(number: Quantity, reference_line: str = "") -> Edits:
    label = reference_line.capitalize() if reference_line in ("target", "goal", "threshold", "benchmark") else None
    return (AddAnnotation(ReferenceLine(number.value, label)),)


@rule("EDIT", "STATISTIC line|reference_line", "reference_line|line at|for|showing|of overall? STATISTIC", weight=1.8)
def add_average_line(statistic: Statistic) -> Edits | None:
    return (AddAnnotation(ReferenceLine(statistic.function)),) if statistic.function in ("mean", "median") else None


@rule("EDIT", "exclude|not trend_line|trend|reference_line|forecast", "exclude STATISTIC line", weight=2.0)
def remove_annotations(trend_line: str = "", trend: str = "", forecast: str = "") -> Edits:
    return (RemoveAnnotations("TrendLine" if trend_line or trend else "Forecast" if forecast else "ReferenceLine"),)
