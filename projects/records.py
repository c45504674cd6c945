"""The record types of the store."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from chartchat.chart.spec import Patch, Spec
from chartchat.data.semantics.overrides import SemanticOverride, apply_overrides
from chartchat.data.table import FrozenModel, Source, Table
from chartchat.events import ModelCalled, ToolCalled, Usage

Status = Literal["done", "answered", "needs_input", "failed"]
TOOL_ROLE = "tool"


class AppliedPatch(FrozenModel):
    """One validated JSON Patch. `author` is "pattern", "model", "user", "repair" or "refit"."""

    author: str
    patch: Patch


class PendingChartVersion(FrozenModel):
    """A chart version that is not stored yet. `parent` is the version it derives from, or None for a new chart."""

    parent: int | None = None
    spec: Spec = {}
    edits: tuple[AppliedPatch, ...] = ()


class Version(FrozenModel):
    """An immutable chart version, numbered across its project. Undo leads to `follows`.

    `follows` is `parent`, or for a new chart the version that was current before it. `spec` was built on the data of
    `data_revision`, and is rebuilt before it is shown on any other.
    """

    number: int
    chart: int
    parent: int | None
    follows: int | None
    created: str
    summary: str
    edits: tuple[AppliedPatch, ...]
    spec: Spec
    data_revision: int

    @property
    def patch(self) -> Patch:
        """The JSON Patch from the parent's spec, or from `{}`, to `spec`."""
        return [operation for edit in self.edits for operation in edit.patch]


def describe_deletion(head: Version) -> str:
    return f"Deleted chart {head.chart}. Checking out version {head.number} restores it."


class Call(FrozenModel):
    """A model call (`role` is the model's role, `name` the model) or a tool call (`role` is "tool")."""

    role: str
    name: str
    seconds: float
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0
    request: dict[str, Any]
    reply: str
    error: str  # why it failed, or why its reply was not accepted

    @property
    def ok(self) -> bool:
        return not self.error

    @staticmethod
    def from_event(event: ModelCalled | ToolCalled) -> Call:
        if isinstance(event, ModelCalled):
            return Call(name=event.model, **{name: value for name, value in vars(event).items() if name != "model"})
        reply, error = (event.result, "") if event.ok else ("", event.result)
        return Call(
            role=TOOL_ROLE, name=event.tool, seconds=event.seconds, request=event.arguments, reply=reply, error=error
        )


def sum_usage(calls: Iterable[Call]) -> Usage:
    return sum(
        (Usage(1, call.prompt_tokens, call.completion_tokens, call.cost) for call in calls if call.role != TOOL_ROLE),
        Usage(),
    )


class TurnRecord(FrozenModel):
    """The counts are totals over the turn's model calls."""

    number: int
    created: str
    request: str
    status: Status
    reply: str
    versions: tuple[int, ...]
    choices: tuple[str, ...] = ()
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None

    @property
    def usage(self) -> Usage:
        return Usage(self.calls, self.prompt_tokens, self.completion_tokens, self.cost)


class RefreshHistory(FrozenModel):
    """What `refresh --revert` needs. The keys are indexes into the project's sources."""

    previous_sources: dict[int, Source] = {}  # as they were before the last refresh that changed data
    rejected_stamps: dict[int, str] = {}  # of files that a revert set aside, which are not read again automatically


class ProjectContents(FrozenModel):
    """A project's data, and what the user said about its meaning.

    `data_revision` increases whenever a table is replaced or its semantics change, since charts may then differ.
    """

    sources: tuple[Source, ...]
    views: tuple[Table, ...] = ()
    definitions: tuple[dict[str, Any], ...] = ()  # the JSON form of each chartchat.query.definitions.Definition
    semantic_overrides: tuple[SemanticOverride, ...] = ()
    refresh_history: RefreshHistory = RefreshHistory()
    data_revision: int = 0

    @property
    def tables(self) -> tuple[Table, ...]:
        """The tables of the sources, then the views, with `semantic_overrides` applied."""
        tables = (*(table for source in self.sources for table in source.tables), *self.views)
        return tuple(apply_overrides(table, self.semantic_overrides) for table in tables)

    def with_overrides(self, overrides: Iterable[SemanticOverride]) -> ProjectContents:
        """Return a copy in which `overrides` follow, and so take precedence over, the stored ones."""
        added = tuple(dict.fromkeys(overrides))
        kept = tuple(override for override in self.semantic_overrides if override not in added)
        updated = self.model_copy(update={"semantic_overrides": (*kept, *added)})
        return updated.model_copy(update={"data_revision": self.data_revision + (updated.tables != self.tables)})


class ProjectLayout(FrozenModel):
    """How the user arranged the report and the dashboard. Charts are listed by number, in display order."""

    report_title: str = ""
    report_charts: tuple[int, ...] = ()  # empty for every chart
    pinned_charts: tuple[int, ...] = ()
    view_state: dict[str, Any] = {}  # any JSON that a front end needs after a restart


def format_source_names(sources: Iterable[Source]) -> str:
    """Return a comma-separated list of `sources`: file names, and whole addresses and globs."""
    locations = (source.location for source in sources)
    return ", ".join(
        location if "://" in location or "*" in location else Path(location).name for location in locations
    )


class ProjectSummary(FrozenModel):
    id: int
    updated: str
    sources: tuple[Source, ...]
    charts: int
    turns: int
    last_request: str
