"""The public `Project` class, and `open`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from chartchat import api as parts
from chartchat import settings
from chartchat.api.state import ProjectState, build_dataset
from chartchat.data import sources
from chartchat.data.semantics.overrides import SemanticOverride
from chartchat.data.table import Correction, Source, Table
from chartchat.errors import ChartChatError, StoreError
from chartchat.events import Usage
from chartchat.projects.records import Call, ProjectLayout, TurnRecord, Version, describe_deletion
from chartchat.projects.store import Store

if TYPE_CHECKING:
    from chartchat.agent.state import PendingTurn
    from chartchat.analysis.explore import Exploration, Finding
    from chartchat.api.definitions import DefinitionSummary
    from chartchat.api.turn import Turn
    from chartchat.chart.chart import Chart
    from chartchat.chart.definition import Edit
    from chartchat.chart.spec import Patch
    from chartchat.data.dataset import Dataset, Result
    from chartchat.tools.tool import ToolOutput


def open(*targets: object, corrections: Sequence[Correction] = (), **options: Any) -> Project:
    """Start a project from files, database addresses or data frames, or reopen one by its number.

    `options` are settings, such as `model`, `fast` and `private`.
    """
    resolved_settings, store = settings.load_settings(**options), Store(settings.get_store_directory())
    if not targets:
        raise ChartChatError("Name a data file or a project number.")
    first = targets[0]
    if isinstance(first, int) or (isinstance(first, str) and first.isdecimal()):
        if targets[1:]:
            raise ChartChatError("Give a project number alone. `add` puts more files into it.")
        state = ProjectState(store, int(first), resolved_settings)
        state.backfill_semantics()  # also rejects a number that names no project
        project = Project(state)
        for correction in corrections:
            project.correct(correction)
        return project
    return Project(
        ProjectState(store, store.create_project(sources.read_sources(targets, corrections)), resolved_settings)
    )


class Project:
    """Tables, numbered charts with their histories, and a conversation. Everything is stored as it finishes."""

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.id = state.id

    def __repr__(self) -> str:
        return f"<Project {self.id}: {', '.join(table.name for table in self.tables)}>"

    @property
    def settings(self) -> settings.Settings:
        return self._state.settings

    @property
    def revision(self) -> int:
        """A counter that increases with every write to the project, by any process."""
        with self._state.begin_read() as transaction:
            return transaction.get_revision()

    def configure(self, **options: Any) -> None:
        """Reload the settings with `options` as overrides. `private` and `fast` keep their values unless given."""
        self._state.settings = settings.load_settings(
            **{"private": self.settings.private, "fast": self.settings.fast} | options
        )

    # Data

    @property
    def sources(self) -> tuple[Source, ...]:
        return self._state.contents.sources

    @property
    def source_files(self) -> Collection[Path]:
        """The paths that no export may replace."""
        return self._state.source_files

    @property
    def tables(self) -> list[Table]:
        """The tables of the sources, without their long forms."""
        return [table for table in self._state.contents.tables if not table.long_of and not table.sql]

    @property
    def all_tables(self) -> list[Table]:
        """The tables, their long forms and the views."""
        return list(self._state.contents.tables)

    @property
    def dataset(self) -> Dataset:
        return self._state.dataset

    def add(self, *origins: object) -> list[Table]:
        """Read more files into the project, and return their tables."""
        return [table for source in parts.ingestion.add_sources(self._state, origins) for table in source.tables]

    def refresh(self, replacement: str | Path | None = None, *, revert: bool = False) -> str:
        """Read the sources again, or the file `replacement` in place of one, and return a message for the user.

        With `revert`, restore the data that the last refresh replaced instead.
        """
        if revert and replacement is not None:
            raise ChartChatError("Name a newer file or revert, not both.")
        if revert:
            return parts.ingestion.revert_refresh(self._state)
        return parts.ingestion.refresh_sources(self._state, replacement)

    def catch_up(self) -> list[str]:
        """Read again each source that has changed, as a turn does first. Returns notes on what was read."""
        return parts.ingestion.refresh_if_changed(self._state) if any(map(sources.has_changed, self.sources)) else []

    def correct(self, correction: Correction) -> str:
        """Change how the data is read. The correction also holds for later refreshes."""
        return parts.ingestion.apply_correction(self._state, correction)

    def sql(self, query: str, limit: int | None = 10_000) -> Result:
        """Run one read-only SELECT over the tables' names and column ids."""
        return parts.ingestion.run_sql(self._state, query, limit)

    # Definitions

    @property
    def definitions(self) -> list[DefinitionSummary]:
        """The user's terms, then the column properties that the user corrected."""
        return parts.definitions.list_definitions(self._state.contents)

    def define(self, text: str) -> str:
        """Store a definition such as "margin means profit / revenue", and return how it was understood."""
        with self._state.begin_write() as transaction:
            contents, summary = parts.definitions.add_definition(transaction.get_contents(), text)
            transaction.set_contents(contents)
        return str(summary)

    def remove_definition(self, term: str) -> None:
        """Forget `term`. Charts that were drawn with it keep its meaning."""
        with self._state.begin_write() as transaction:
            transaction.set_contents(parts.definitions.remove_definition(transaction.get_contents(), term))

    def import_definitions(self, path: str | Path) -> list[DefinitionSummary]:
        """Add all the definitions of a TOML file, or none if one does not fit the data."""
        with self._state.begin_write() as transaction:
            contents, summaries = parts.definitions.import_definitions(transaction.get_contents(), path)
            transaction.set_contents(contents)
        return summaries

    def export_definitions(self, path: str | Path) -> Path:
        return parts.definitions.export_definitions(self._state.contents, path, self.source_files)

    def override_semantics(self, *overrides: SemanticOverride) -> None:
        """Correct what tables or columns mean, such as a balance that must not be summed over time."""
        with self._state.begin_write() as transaction:
            contents = transaction.get_contents()
            dataset = build_dataset(contents)
            resolved = [parts.definitions.resolve_override(o, dataset.get_table(o.table)) for o in overrides]
            transaction.set_contents(contents.with_overrides(resolved))

    # Conversation

    def warm(self) -> None:
        """Start the render worker and import what a turn needs, so that the first turn does not wait for them."""
        parts.conversation.preload_dependencies(self._state)

    def ask(self, request: str, *, export_directory: Path | None = None) -> Turn:
        """Run one turn. If it fails or is cancelled, its reply gives the cause and no chart changes.

        With `export_directory`, a file that `request` asks to save is written there, under its base name.
        """
        return parts.conversation.run_turn(self._state, request, export_directory)

    def plan(self, request: str) -> PendingTurn | Turn:
        """Plan `request` as the stored draft, replacing any other. Return a Turn instead if the turn has ended."""
        return parts.conversation.plan_turn(self._state, request)

    def execute(self, step: int | str | None = None) -> PendingTurn | Turn:
        """Run the draft's next step, step number `step`, or a step given in words."""
        return parts.conversation.execute_step(self._state, step)

    def replan(self) -> PendingTurn | Turn:
        """Review the executed draft, then commit it or plan further steps."""
        return parts.conversation.replan_turn(self._state)

    def resume(self) -> Turn:
        """Run the rest of the draft."""
        return parts.conversation.resume_turn(self._state)

    def discard_draft(self) -> None:
        """Delete the stored draft."""
        with self._state.begin_write() as transaction:
            transaction.set_draft(None)

    def edit(self, patch: Patch) -> Chart:
        """Apply a JSON Patch to the current chart, or to `{}` if there is none."""
        parts.conversation.use_tool(self._state, "edit_chart", {"patch": patch}, by_model=False)
        return self.get()

    def apply_edits(self, edits: Sequence[Edit], chart: int | None = None, *, request: str = "edit chart") -> Turn:
        """Apply typed `edits` to chart number `chart`, by default the current one, as a turn called `request`."""
        return parts.conversation.apply_edits(self._state, edits, chart, request)

    def preview_edits(self, edits: Sequence[Edit], chart: int | None = None) -> Chart:
        """Return chart number `chart` after `edits`. Nothing is rendered, checked or stored."""
        return parts.conversation.preview_edits(self.get(chart), edits)

    def use_tool(self, name: str, arguments: dict[str, Any]) -> tuple[ToolOutput, Turn | None]:
        """Call the tool `name` for an external model. The Turn is None unless the call changed the project."""
        return parts.conversation.use_tool(self._state, name, arguments, by_model=True)

    def turns(self) -> list[TurnRecord]:
        with self._state.begin_read() as transaction:
            return transaction.list_turns()

    @property
    def usage(self) -> Usage:
        """The model calls of every turn, added up."""
        return sum((turn.usage for turn in self.turns()), Usage())

    def trace(self, turn: int | None = None) -> list[Call]:
        """Return the model and tool calls of `turn`: by default those of the draft, or else of the last turn."""
        with self._state.begin_read() as transaction:
            stored_draft = transaction.get_draft()
        if turn is None and stored_draft and (run := parts.lifecycle.load_draft(self._state)):
            return run.draft.calls
        with self._state.begin_read() as transaction:
            last = next((record.number for record in transaction.list_turns(1)), 0)
            if turn is not None and not 1 <= turn <= last:
                raise StoreError(f"There is no turn {turn}: project {self.id} has {last}.")
            return transaction.list_calls(turn or last)

    # Charts

    @property
    def chart(self) -> Chart | None:
        with self._state.begin_read() as transaction:
            current = transaction.get_current_version()
        return self._state.load_chart(current) if current else None

    @property
    def charts(self) -> list[Chart]:
        with self._state.begin_read() as transaction:
            heads = transaction.list_heads()
        return [self._state.load_chart(head) for head in heads]

    def get(self, number: int | None = None) -> Chart:
        """Return chart `number`, by default the current chart."""
        return self._state.load_chart(self.head(number))

    def head(self, number: int | None = None) -> Version:
        """Return the checked-out version of chart `number`, by default the current chart."""
        with self._state.begin_read() as transaction:
            return transaction.get_head(number)

    def at(self, version: int) -> Chart:
        """Return the chart of `version` on the current data, without checking it out."""
        with self._state.begin_read() as transaction:
            record = transaction.get_version(version)
        return self._state.load_chart(record)

    def history(self, number: int | None = None) -> list[Version]:
        """Return the stored versions of chart `number`, oldest first."""
        chart = self.head(number).chart
        with self._state.begin_read() as transaction:
            return transaction.list_history(chart)

    def select(self, number: int) -> Chart:
        """Make chart `number` the current chart."""
        return self.checkout(self.head(number).number)

    def checkout(self, version: int) -> Chart:
        """Make `version` current, restoring its chart if that was deleted. The next change branches from it."""
        with self._state.begin_write() as transaction:
            current = transaction.checkout_version(version)
        return self._state.load_chart(current)

    def undo(self) -> Chart:
        return self._move_in_history("undo")

    def redo(self) -> Chart:
        return self._move_in_history("redo")

    def delete_chart(self, number: int) -> str:
        """Remove chart `number` from the project, its report and its dashboard, and return a message for the user."""
        with self._state.begin_write() as transaction:
            return describe_deletion(transaction.delete_chart(number))

    def export(
        self,
        path: str | Path,
        charts: Sequence[Chart] | None = None,
        *,
        size: Literal["slide"] | None = None,
        scale: float = 2,
        rasterizer: str | None = None,
        template: str | Path | None = None,
    ) -> list[Path]:
        """Write `charts`, or the current one. Several share one .pptx or .xlsx file, or else get numbered names."""
        from chartchat.chart.export import save_charts

        charts = [self.get()] if charts is None else charts
        return save_charts(charts, path, size=size, scale=scale, rasterizer=rasterizer, template=template)

    # Dashboard

    @property
    def pinned_charts(self) -> list[Chart]:
        """The dashboard's charts, in display order."""
        with self._state.begin_read() as transaction:
            heads = [transaction.get_head(number) for number in transaction.get_layout().pinned_charts]
        return [self._state.load_chart(head) for head in heads]

    @property
    def layout(self) -> ProjectLayout:
        """The report's title and chart numbers, and the pinned chart numbers. It loads no chart."""
        with self._state.begin_read() as transaction:
            return transaction.get_layout()

    def pin_chart(self, number: int) -> None:
        """Append chart `number` to the dashboard, unless it is there."""
        with self._state.begin_write() as transaction:
            transaction.set_pinned_charts([*transaction.get_layout().pinned_charts, number])

    def unpin_chart(self, number: int) -> None:
        with self._state.begin_write() as transaction:
            transaction.set_pinned_charts(
                [pinned for pinned in transaction.get_layout().pinned_charts if pinned != number]
            )

    def set_pinned_charts(self, numbers: Sequence[int]) -> None:
        with self._state.begin_write() as transaction:
            transaction.set_pinned_charts(numbers)

    @property
    def view_state(self) -> dict[str, Any]:
        """The JSON object that a front end last stored with `set_view_state`."""
        return self.layout.view_state

    def set_view_state(self, view_state: dict[str, Any]) -> None:
        with self._state.begin_write() as transaction:
            transaction.update_layout(view_state=view_state)

    # Analysis

    def explore(self, focus: str = "") -> Exploration:
        """Return ranked findings about the data, or about `focus`."""
        return parts.insights.explore_project(self._state, focus)

    def adopt(self, finding: Finding) -> Chart:
        """Make a finding's chart the current one, so that it can be changed in chat."""
        parts.insights.adopt_finding(self._state, finding)
        return self.get()

    def decide(self, question: str) -> Turn:
        """Compute the metric behind a choice, draw it, and recommend."""
        return parts.insights.run_decide_turn(self._state, question)

    def report(
        self,
        path: str | Path,
        focus: str = "",
        *,
        title: str | None = None,
        charts: Sequence[int] | None = None,
        template: str | Path | None = None,
    ) -> Path:
        """Write a report, as .html or .pptx, of the project's charts or, if it has none, of its findings.

        `title` and the chart numbers `charts` are remembered for later reports; an empty value restores the default.
        """
        return parts.insights.write_project_report(self._state, Path(path), focus, title, charts, template)

    def delete(self) -> None:
        """Remove the project, and the snapshots that no other project uses. Source files are never touched."""
        with self._state.begin_write() as transaction:
            transaction.delete_project()
        sources.free_snapshots(self._state.store.list_retained_sources())

    def _move_in_history(self, direction: str) -> Chart:
        with self._state.begin_write() as transaction:
            transaction.checkout_version(transaction.get_adjacent_version(direction).number)
        return self.get()
