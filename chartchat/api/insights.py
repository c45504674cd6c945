"""Explore, decide and report as turns of a project, so that their model calls are budgeted and traced."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from chartchat.agent import planner
from chartchat.api import ingestion, lifecycle
from chartchat.api.concurrency import retry_on_conflict
from chartchat.api.lifecycle import ProjectTurn
from chartchat.api.state import ProjectState
from chartchat.api.turn import Turn
from chartchat.chart import claims, patterns, render
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, apply_edits
from chartchat.chart.patterns.slots import PatternCall
from chartchat.errors import ChartChatError
from chartchat.models.gateway import Gateway
from chartchat.query.nodes import Query
from chartchat.tools import apply_pattern, registry

if TYPE_CHECKING:
    from chartchat.analysis.explore import Exploration, Finding
    from chartchat.analysis.result import Analysis

REPORT_COMMAND = "/report"
ANALYSIS_INTENTS = ("explain", "forecast", "dashboard")


def run_explore_turn(state: ProjectState, run: ProjectTurn, focus: str = "") -> Turn:
    from chartchat.analysis.explore import explore

    exploration = None
    with lifecycle.supervise_turn(run):
        exploration = explore(run.workspace.dataset, _get_model_gateway(run), focus=lifecycle.sanitize_request(focus))
        lines = [f"{number}. {finding.headline}" for number, finding in enumerate(exploration, 1)]
        run.draft.set_result("answered", "\n".join(lines) or "There is nothing to describe in this data.")
    return replace(lifecycle.commit_turn(state, run), findings=exploration)


def explore_project(state: ProjectState, focus: str) -> Exploration:
    turn = run_explore_turn(state, _begin_turn(state, f"/explore {focus}"), focus)
    if turn.findings is None:
        raise ChartChatError(turn.reply)
    return turn.findings


@retry_on_conflict
def adopt_finding(state: ProjectState, finding: Finding) -> None:
    run = lifecycle.begin_turn(state, f"pick up the {finding.kind} finding")
    _adopt_chart(run, finding.chart)
    run.draft.set_result("done", finding.text)
    lifecycle.commit_turn(state, run)


@retry_on_conflict
def run_decide_turn(state: ProjectState, question: str) -> Turn:
    from chartchat.analysis.decide import decide

    run = _begin_turn(state, question)
    with lifecycle.supervise_turn(run):
        planned = _plan_decision_query(run) if run.gateway.settings.has_model else None
        decision = decide(run.workspace.dataset, run.draft.request, planned, _get_model_gateway(run))
        _adopt_chart(run, decision.chart)
        run.draft.set_result("done", decision.text)
    return lifecycle.commit_turn(state, run)


def run_analysis(run: ProjectTurn) -> None:
    """Run the analysis that the plan's intent names, and draw its charts. A forecast extends the current chart."""
    plan, workspace = run.draft.plan, run.workspace
    with lifecycle.supervise_turn(run):
        analysis = _compute_analysis(run)
        is_new_chart = plan.intent != "forecast" or bool(plan.steps) or not workspace.spec
        workspace.state.keeps_every_chart, workspace.state.by_model = True, False  # code wrote these charts' texts
        for definition in analysis.definitions:
            apply_pattern.draw_definition(workspace, definition, is_new_chart=is_new_chart)
        workspace.check_and_repair_charts()
        reply = "\n".join(filter(None, [analysis.text, plan.reply]))
        run.draft.set_result("done" if analysis.definitions else "answered", reply, analysis.choices)


def _compute_analysis(run: ProjectTurn) -> Analysis:
    plan, dataset = run.draft.plan, run.workspace.dataset
    if plan.intent == "dashboard":
        from chartchat.analysis.dashboard import build_dashboard

        return build_dashboard(dataset)
    definition = patterns.read_definition(run.workspace.spec)
    for step in plan.steps:
        definition = step.definition or (step.query and ChartDefinition(step.query)) or definition
        definition = definition and apply_edits(definition, step.edits)
    if plan.intent == "forecast":
        from chartchat.analysis.forecast import forecast_chart

        return forecast_chart(dataset, definition, plan.arguments)
    from chartchat.analysis.explanation import explain_difference

    return explain_difference(dataset, definition, plan.arguments)


def write_project_report(
    state: ProjectState,
    path: Path,
    focus: str,
    title: str | None,
    chart_numbers: Sequence[int] | None,
    template: str | Path | None,
) -> Path:
    """Write the report, and remember `title` and `chart_numbers` if it succeeds. None keeps the remembered value.

    A project's later reports repeat its first unattended: with the same focus, and with no model.
    """
    from chartchat.analysis.explore import explore
    from chartchat.analysis.report import validate_report_path, write_report

    validate_report_path(path, template)
    notes = ingestion.refresh_if_changed(state, strict=True)
    changes = _get_report_changes(title, chart_numbers)
    with state.begin_read() as transaction:
        layout = transaction.get_layout().model_copy(update=changes)
        heads = [transaction.get_head(number) for number in layout.report_charts] or transaction.list_heads()
        previous_focuses = [
            turn.request.removeprefix(REPORT_COMMAND).strip()
            for turn in transaction.list_turns()
            if turn.request.startswith(REPORT_COMMAND) and turn.status == "answered"
        ]
    focus = lifecycle.sanitize_request(focus) or (previous_focuses[-1] if previous_focuses else "")
    run = lifecycle.begin_turn(state, f"{REPORT_COMMAND} {focus}", notes)
    with lifecycle.supervise_turn(run):
        dataset, charts = run.workspace.dataset, [state.load_chart(head) for head in heads]
        gateway = None if previous_focuses else _get_model_gateway(run)
        findings = None if charts else explore(dataset, gateway, focus=focus)
        write_report(
            path,
            dataset,
            findings=findings,
            charts=charts,
            title=layout.report_title,
            focus=focus,
            template=template,
            protect=state.source_files,
        )
        run.draft.set_result("answered", f"Wrote {path.name}.")
    turn = lifecycle.commit_turn(state, run)
    if turn.status != "answered":
        raise ChartChatError(turn.reply)
    if changes:
        with state.begin_write() as transaction:
            transaction.update_layout(**changes)
    return path


def _get_report_changes(title: str | None, chart_numbers: Sequence[int] | None) -> dict[str, Any]:
    """Return the layout fields to update. An empty title or chart list restores the default."""
    changes: dict[str, Any] = {} if title is None else {"report_title": lifecycle.sanitize_request(title)}
    return changes | ({} if chart_numbers is None else {"report_charts": tuple(dict.fromkeys(chart_numbers))})


def _plan_decision_query(run: ProjectTurn) -> Query | None:
    """Return the query that a model proposes for the question, after creating the views that it reads."""
    planner.plan_turn(run, is_decision=True)
    for step in run.draft.plan.steps:
        try:
            if step.definition or step.query:
                return step.definition.query if step.definition else step.query
            if step.tool == "create_view":
                registry.call_tool(run.workspace, step.tool, step.arguments)
            elif step.tool == "apply_pattern" and step.arguments.get("pattern") != "change":
                return patterns.lower_call(PatternCall.model_validate(step.arguments), run.workspace.dataset).query
        except ValidationError:
            break
    return None


def _adopt_chart(run: ProjectTurn, chart: Chart) -> None:
    """Validate `chart`, which an analysis built, and add it to the turn as a new chart."""
    run.workspace.add_chart(claims.register_claims(chart))


def _begin_turn(state: ProjectState, request: str) -> ProjectTurn:
    render.start_worker()
    return lifecycle.begin_turn(state, request, ingestion.refresh_if_changed(state))


def _get_model_gateway(run: ProjectTurn) -> Gateway | None:
    return run.gateway if run.gateway.settings.has_model else None
