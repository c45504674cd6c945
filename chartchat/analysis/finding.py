"""What `explore` returns."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal, NamedTuple, overload

from chartchat.chart.chart import Chart
from chartchat.facts import Facts

FindingKind = Literal[
    "trend",
    "seasonality",
    "shift",
    "outlier",
    "difference",
    "correlation",
    "dominance",
    "concentration",
    "loss",
    "change",
    "overview",
]


class Sentences(NamedTuple):
    purpose: str
    fact: str
    why_this_chart: str
    implication: str
    next_step: str


@dataclass(frozen=True)
class Finding:
    """`columns` are the names of its source columns. `table` names its table if the data has several."""

    kind: FindingKind
    columns: tuple[str, ...]
    headline: str
    sentences: Sentences = field(repr=False)
    chart: Chart = field(repr=False)
    facts: Facts = field(repr=False)
    table: str = ""

    @property
    def text(self) -> str:
        return " ".join((f"{self.table}: {self.headline}" if self.table else self.headline, *self.sentences))

    def _repr_html_(self) -> str:
        picture = base64.b64encode(self.chart.png()).decode()
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><h4>{escape(self.headline)}</h4>'
            f'<img style="width: 720px; max-width: 100%" alt="{escape(self.chart.title)}" '
            f'src="data:image/png;base64,{picture}"><p>{escape(" ".join(self.sentences))}</p></div>'
        )


@dataclass(frozen=True)
class Exploration(Sequence[Finding]):
    """Findings, best first. `dropped` lists what was not searched or drawn; `about` is a model's description."""

    findings: tuple[Finding, ...]
    dropped: tuple[str, ...] = ()
    about: str = ""

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Finding]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.findings[index]

    def __len__(self) -> int:
        return len(self.findings)

    def _repr_html_(self) -> str:
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.dropped)
        return "".join(finding._repr_html_() for finding in self.findings) + notes
