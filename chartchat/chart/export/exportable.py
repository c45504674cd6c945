"""What the exporters read from a chart. `Chart` satisfies it, and imports this package."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.pushdown import InlinedSpec, PlottedTable
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme


class Exportable(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def protect(self) -> Collection[Path]: ...
    @property
    def title(self) -> str: ...
    @property
    def reply(self) -> str: ...
    @property
    def warnings(self) -> tuple[str, ...]: ...
    @property
    def definition(self) -> ChartDefinition | None: ...
    @property
    def sql(self) -> str: ...
    @property
    def footer_lines(self) -> list[str]: ...
    @property
    def theme(self) -> Theme: ...
    @property
    def inlined(self) -> InlinedSpec: ...
    @property
    def full_table(self) -> PlottedTable: ...
    def to_dict(self) -> Spec: ...
    def svg(self) -> str: ...
    def png(self, scale: float = 2) -> bytes: ...


@dataclass(frozen=True)
class DeckSlide:
    """`title` defaults to the chart's title, and `notes` to its reply."""

    chart: Exportable
    title: str = ""
    notes: str = ""


@dataclass(frozen=True)
class KeyFigure:
    label: str
    value: str
    change: str = ""
