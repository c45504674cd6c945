"""The results of input lines, created on the job thread and displayed by widgets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from chartchat.events import Usage

if TYPE_CHECKING:
    from rich.console import RenderableType

    from chartchat.chart.chart import Chart
    from chartchat.data.dataset import Dataset
    from chartchat.projects.records import Status, TurnRecord


@dataclass(frozen=True)
class Offer:
    """A selectable item. Selecting it submits `line`; while it is highlighted, `detail` and `chart` are displayed."""

    label: str
    line: str
    detail: str = ""
    chart: Chart | None = None

    @property
    def is_finding(self) -> bool:
        """Whether the offer is a finding, whose label stays in the transcript after the selection."""
        return bool(self.chart and self.detail)


@dataclass(frozen=True)
class Offers:
    """Numbered offers in the conversation. The one at `initial_index` starts highlighted."""

    items: Sequence[Offer]
    hint: str
    initial_index: int = 0


@dataclass(frozen=True)
class PickerOptions:
    """A dialog that lists `search(typed)`. Selecting an offer with an empty `line`, a directory, inserts its label."""

    title: str
    note: str
    search: Callable[[str], Sequence[Offer]]


@dataclass(frozen=True)
class Outcome:
    reply: str = ""
    status: Status = "answered"
    footnote: str = ""  # shown dimmed, under the reply
    offers: Offers | None = None
    picker: PickerOptions | None = None
    output: RenderableType | None = None  # too wide or too long for the conversation
    past_turns: Sequence[TurnRecord] | None = None  # a project was opened, and this is its conversation
    editor_text: str | None = None  # text to open in the user's editor


@dataclass(frozen=True)
class SessionSnapshot:
    """The session's state after the last finished job."""

    model: str = ""
    modes: tuple[str, ...] = ()
    project_id: int | None = None
    sources: str = ""
    usage: Usage = Usage()  # noqa: RUF009 (it is frozen)
    dataset: Dataset | None = None
    chart: Chart | None = None
