"""The response schema of each stage."""

from typing import Literal

from pydantic import BaseModel

from chartchat.analysis.quantity import ColumnUsage
from chartchat.chart.patterns.slots import PatternCall

Slot = Literal["pattern", "x", "y", "aggregate", "color"]


class Domain(BaseModel):
    domain: str
    purpose: str


class ColumnNote(BaseModel):
    table: str
    column: str
    meaning: str
    use: ColumnUsage


class Columns(BaseModel):
    columns: list[ColumnNote]


class ProposedChart(BaseModel):
    """A chart as slots of `apply_pattern`. An empty slot, or the aggregate "auto", is left to the pattern."""

    purpose: str
    table: str
    pattern: Literal["bar", "line", "scatter", "histogram", "box", "heatmap"]
    x: str
    y: str
    aggregate: Literal["sum", "mean", "median", "count", "none", "auto"]
    color: str

    def build_call(self) -> PatternCall:
        slots = self.model_dump(exclude={"purpose"})
        return PatternCall(
            **{slot: value for slot, value in slots.items() if value and (slot, value) != ("aggregate", "auto")}
        )


class Proposal(BaseModel):
    needs: str
    keep: list[int]
    charts: list[ProposedChart]


class Correction(BaseModel):
    chart: int
    problem: str
    slot: Literal[Slot, "drop"]
    value: str


class Review(BaseModel):
    corrections: list[Correction]


class Explanation(BaseModel):
    chart: int
    headline: str
    purpose: str
    fact: str
    why_this_chart: str
    implication: str
    next_step: str


class Explanations(BaseModel):
    charts: list[Explanation]
