"""The result of one request."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from chartchat.chart.chart import Chart
from chartchat.events import Usage
from chartchat.projects.records import Status

if TYPE_CHECKING:
    from chartchat.analysis.explore import Exploration


@dataclass(frozen=True)
class Turn:
    """`status` is "done" (a chart), "answered" (text only), "needs_input" or "failed".

    `choices` holds up to four requests. Passing one, or its number from 1, to `ask` answers the question in `reply`.
    """

    request: str
    status: Status
    reply: str
    charts: tuple[Chart, ...] = ()
    usage: Usage = field(default_factory=Usage)
    findings: Exploration | None = None  # set if the request was to explore
    choices: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # the files that the request asked to save

    @property
    def chart(self) -> Chart | None:
        return self.charts[-1] if self.charts else None

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """For Jupyter: the reply, then each chart."""
        parts = [f"<p>{escape(line)}</p>" for line in self.reply.splitlines()]
        if self.choices:
            parts.append(f"<ol>{''.join(f'<li>{escape(choice)}</li>' for choice in self.choices)}</ol>")
        for chart in self.charts:
            shown, sizes = chart._repr_mimebundle_()
            source, width = f"data:image/png;base64,{shown['image/png']}", sizes["image/png"]["width"]
            parts.append(f'<img src="{source}" width="{width}" alt="{escape(chart.title)}">')
        return {"text/plain": self.reply, "text/html": "".join(parts)}
