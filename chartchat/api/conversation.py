"""Complete turns, turns that run one step at a time, and single tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from chartchat.agent import executor, graph, planner, replanner
from chartchat.agent.plan import Step
from chartchat.agent.state import PendingTurn
from chartchat.api import composition, ingestion, insights, lifecycle
from chartchat.api.concurrency import Baseline, retry_on_conflict
from chartchat.api.lifecycle import ProjectTurn
from chartchat.api.state import ProjectState, build_dataset
from chartchat.api.turn import Turn
from chartchat.chart import patterns, render
from chartchat.chart.chart import Chart
from chartchat.chart.definition import Edit
from chartchat.chart.fact_extraction import describe_chart
from chartchat.errors import ChartChatError, InvalidRequestError, StoreError
from chartchat.models import provider
from chartchat.projects.records import PendingChartVersion, Version
from chartchat.tools import apply_pattern, registry
from chartchat.tools.tool import ToolOutput
from chartchat.tools.workspace import Workspace

NO_DRAFT_MESSAGE = "There is no plan in progress. Start one with `chart-chat plan`."


def preload_dependencies(state: ProjectState) -> None:
    render.start_worker()
    if state.settings.has_model:
        graph.preload_graph()
        provider.preload_litellm()


@retry_on_conflict
def run_turn(state: ProjectState, request: str, export_directory: Path | None = None) -> Turn:
    run = _begin_turn(state, request)
    run.export_directory = export_directory
    if not run.draft.status:
        with lifecycle.supervise_turn(run):
            graph.run_turn(run)
    return _finish_turn(state, run)


@retry_on_conflict
def plan_turn(state: ProjectState, request: str) -> PendingTurn | Turn:
    run = _begin_turn(state, request)
    if not run.draft.status:
        with lifecycle.supervise_turn(run):
            planner.plan_turn(run)
    return _save_or_finish_turn(state, run)


@retry_on_conflict
def execute_step(state: ProjectState, step: int | str | None) -> PendingTurn | Turn:
    render.start_worker()
    run = lifecycle.load_draft(state)
    if isinstance(step, str):
        step = lifecycle.sanitize_request(step)
        run = run or _begin_turn(state, step)
        draft = run.draft
        draft.work.by_model = state.settings.has_model
        draft.work.user_texts.append(step)
        if draft.failure:  # the user's own step stands in for the one that failed
            draft.set_steps([])
        draft.plan = draft.plan.model_copy(update={"steps": (*draft.plan.steps, Step(goal=step))})
        step = len(draft.plan.steps)
    if run is None:
        raise ChartChatError(f"{NO_DRAFT_MESSAGE} Or give a step in words.")
    step_count = len(run.draft.plan.steps)
    if step is None and run.draft.next_step_index is None:
        raise ChartChatError("Every step has run. `chart-chat replan` judges the result.")
    if step is not None and not 1 <= step <= step_count:
        raise ChartChatError(f"There is no step {step}: the plan has {step_count}.")
    if not run.draft.status:
        with lifecycle.supervise_turn(run):
            executor.execute_step(run, step and step - 1)
    return _save_or_finish_turn(state, run)


@retry_on_conflict
def replan_turn(state: ProjectState) -> PendingTurn | Turn:
    run = _require_stored_run(state)
    if run.draft.failure or run.draft.next_step_index is None:
        with lifecycle.supervise_turn(run):
            replanner.check_charts(run)
            replanner.review_turn(run)
    return _save_or_finish_turn(state, run)


@retry_on_conflict
def resume_turn(state: ProjectState) -> Turn:
    run = _require_stored_run(state)
    with lifecycle.supervise_turn(run):
        graph.run_turn(run, planned=True)
    return _finish_turn(state, run)


@retry_on_conflict
def use_tool(
    state: ProjectState, name: str, arguments: dict[str, Any], *, by_model: bool
) -> tuple[ToolOutput, Turn | None]:
    """Call the tool `name`, and commit a turn if it made a chart or a view. Raise InvalidRequestError if it fails."""
    run = lifecycle.begin_turn(state, name.replace("_", " "), ingestion.refresh_if_changed(state))
    run.draft.work.by_model = by_model
    output = None
    with lifecycle.supervise_turn(run):
        output = registry.call_tool(run.workspace, name, arguments)
        if run.draft.work.versions:
            replanner.check_charts(run)
            replanner.review_without_model(run)
    if output is None or run.draft.status not in (None, "done"):
        raise InvalidRequestError(run.draft.reply)
    if not run.draft.status and not run.draft.work.views:
        return output, None
    run.draft.set_result("done", run.draft.reply or output.text)
    return output, lifecycle.commit_turn(state, run)


@retry_on_conflict
def apply_edits(state: ProjectState, edits: Sequence[Edit], chart: int | None, request: str) -> Turn:
    render.start_worker()
    run = lifecycle.begin_turn(state, request, ingestion.refresh_if_changed(state), chart)
    with lifecycle.supervise_turn(run):
        apply_pattern.apply_edits(run.workspace, edits)
        replanner.check_charts(run)
        replanner.review_without_model(run)
    return lifecycle.commit_turn(state, run)


def preview_edits(chart: Chart, edits: Sequence[Edit]) -> Chart:
    """Return `chart` after `edits`, without rendering, checking or storing it."""
    edited = Chart(patterns.edit_spec(chart.spec, edits, chart.dataset), chart.dataset)
    return edited.bind_to_project(chart.number, chart.version, chart.protect)


def _begin_turn(state: ProjectState, request: str) -> ProjectTurn:
    render.start_worker()
    try:
        return lifecycle.begin_turn(state, request, ingestion.refresh_if_changed(state))
    except ingestion.AmbiguousFormatError as ambiguity:
        run = lifecycle.begin_turn(state, request)
        with lifecycle.supervise_turn(run):
            planner.plan_turn(run)
        if run.draft.plan.intent != "correct":  # only the answer can be acted on
            lifecycle.end_with_error(run, ambiguity)
        return run
    except ingestion.SchemaMismatchError as error:
        run = lifecycle.begin_turn(state, request)
        run.draft.set_result("failed", str(error))
        return run


def _require_stored_run(state: ProjectState) -> ProjectTurn:
    render.start_worker()
    if not (run := lifecycle.load_draft(state)):
        raise ChartChatError(NO_DRAFT_MESSAGE)
    return run


def _save_or_finish_turn(state: ProjectState, run: ProjectTurn) -> PendingTurn | Turn:
    if run.draft.status:
        return _finish_turn(state, run)
    lifecycle.save_draft(state, run)
    return run.draft


def _finish_turn(state: ProjectState, run: ProjectTurn) -> Turn:
    """Perform the intents that act on the project and not on a chart, then commit."""
    draft = run.draft
    intent = draft.plan.intent if draft.status == "answered" else None
    if intent == "explore":
        return insights.run_explore_turn(state, run)
    if intent in ("undo", "redo"):
        try:
            with state.begin_read() as transaction:
                target = transaction.get_adjacent_version(intent)
        except StoreError as error:
            draft.set_result("failed", str(error))
        else:
            _show_version(state, run, target, f"{intent.capitalize()}ne.")
    if intent == "correct" and draft.plan.correction:
        return _apply_correction(state, run)
    if intent in insights.ANALYSIS_INTENTS:
        insights.run_analysis(run)
    if intent == "compose":
        try:
            draft.set_result("answered", composition.compose_report(state, draft.plan.arguments))
        except ChartChatError as error:
            lifecycle.end_with_error(run, error)
    paths = _export_current_chart(state, run, draft.plan.export_path) if draft.plan.export_path else ()
    return replace(lifecycle.commit_turn(state, run, pin=intent == "dashboard"), paths=paths)


def _export_current_chart(state: ProjectState, run: ProjectTurn, requested_path: str) -> tuple[Path, ...]:
    """Save the chart that is current after `run`, and return the path written. If that fails, so does the turn."""
    draft, path = run.draft, Path(requested_path)
    if draft.status not in ("done", "answered"):
        return ()
    with lifecycle.supervise_turn(run):
        chart = run.workspace.chart if draft.status == "done" else _load_start_chart(state, run)
        written = chart.save(
            run.export_directory / path.name if run.export_directory else path, protect=state.source_files
        )
        draft.notes.append(f"Saved {written.name if run.export_directory else written}.")
        draft.notes += chart.spec.get("usermeta", {}).get("warnings", [])
        return (written,)
    return ()


def _load_start_chart(state: ProjectState, run: ProjectTurn) -> Chart:
    if not ((start := run.draft.work.start) and start.parent):
        raise InvalidRequestError("There is no chart to save yet. Ask for one first.")
    with state.begin_read() as transaction:
        version = transaction.get_version(start.parent)
    return state.load_chart(version)


def _apply_correction(state: ProjectState, run: ProjectTurn) -> Turn:
    """Apply the plan's correction, then run the pending request, or else show the current chart on the new data."""
    draft, pending_request = run.draft, run.history[-1].request if run.pending_request else None
    with lifecycle.supervise_turn(run):
        draft.set_result("answered", ingestion.apply_correction(state, draft.plan.correction))
    if draft.status == "answered" and not pending_request:
        with state.begin_read() as transaction:
            baseline, current = Baseline.from_transaction(transaction), transaction.get_current_version()
        if current:
            run = replace(run, workspace=Workspace(build_dataset(baseline.contents), draft.work), baseline=baseline)
            _show_version(state, run, current, draft.reply)
    run.is_resumed = False  # the correction discarded the stored draft
    corrected = lifecycle.commit_turn(state, run)
    if not pending_request or corrected.status != "answered":
        return corrected
    turn = run_turn(state, pending_request, run.export_directory)
    return replace(turn, reply=f"{corrected.reply}\n{turn.reply}", usage=corrected.usage + turn.usage)


def _show_version(state: ProjectState, run: ProjectTurn, version: Version, reply_prefix: str) -> None:
    spec = state.load_chart(version, run.baseline.contents).spec
    run.draft.work.versions = [PendingChartVersion(parent=version.number, spec=spec)]
    run.draft.set_result("done", f"{reply_prefix} {describe_chart(run.workspace.chart)}.")
