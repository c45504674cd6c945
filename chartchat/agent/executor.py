"""Execute one step: as written if it names its work, or else by a model with a fresh, small context."""

from collections.abc import Callable
from functools import partial

from chartchat import cancel
from chartchat.agent import context, planner
from chartchat.agent.plan import STEP_INTENTS, Step
from chartchat.agent.response_schemas import ActionResponse
from chartchat.agent.state import StepOutcome, TurnContext
from chartchat.errors import ChartChatError, ClarificationRequired
from chartchat.events import StepFinished, StepStarted, emit_event
from chartchat.models import templates
from chartchat.models.messages import Message
from chartchat.models.schemas import dump_compact_json
from chartchat.tools import apply_pattern, query_data, registry
from chartchat.tools.tool import ToolOutput
from chartchat.tools.workspace import FalseClaimError

MAX_ATTEMPTS = 3
MAX_CALLS = 8
REDACTED_ERROR = "The call was refused. The reason is withheld because it may quote data: check ids, kinds and slots."


def execute_step(run: TurnContext, index: int | None = None) -> StepOutcome:
    """Run the step at `index`, or the next one."""
    index = run.draft.next_step_index or 0 if index is None else index
    step, work = run.draft.plan.steps[index], run.draft.work
    emit_event(StepStarted(index, step.display_text))
    outcome = _run_as_written(run, step) if step.is_ready else None
    if outcome is None or not outcome.ok:
        if work.by_model and not run.gateway.settings.is_small("executor"):
            chart_count = len(work.versions)
            outcome = _execute_with_model(run, step, outcome)
            del work.versions[chart_count:-1]  # a step makes one chart; any before its last were trials
        elif outcome is None:
            outcome = _execute_with_builtin(run, step)
    run.draft.outcomes[index] = outcome
    emit_event(StepFinished(index, outcome.ok, outcome.text))
    return outcome


def _run_as_written(run: TurnContext, step: Step) -> StepOutcome:
    workspace, is_new_chart = run.workspace, run.draft.plan.intent != "change" or not run.workspace.spec
    if step.query:
        call = partial(query_data.answer_typed_query, workspace, step.query)
    elif step.definition:
        call = partial(apply_pattern.draw_definition, workspace, step.definition, is_new_chart=is_new_chart)
    elif step.edits:
        call = partial(apply_pattern.apply_edits, workspace, step.edits)
    else:
        return _capture_outcome(step.goal, partial(registry.call_tool, workspace, step.tool or "", step.arguments))[0]
    arguments = step.model_dump(mode="json", include={"query", "definition", "edits"}, exclude_defaults=True)
    tool_name = "query_data" if step.query else "apply_pattern"
    return _capture_outcome(step.goal, partial(registry.record_call, tool_name, arguments, call))[0]


def _capture_outcome(goal: str, call: Callable[[], ToolOutput]) -> tuple[StepOutcome, bytes | None]:
    """Return the outcome of `call` and any image that it made. Only a question for the user is raised."""
    try:
        output = call()
    except ClarificationRequired:
        raise
    except ChartChatError as error:
        cancel.raise_if_cancelled()
        redacted_text = str(error) if isinstance(error, registry.InvalidToolCallError) else REDACTED_ERROR
        hint = error.hint if isinstance(error, FalseClaimError) else ""
        return StepOutcome(goal=goal, ok=False, text=str(error), redacted_text=redacted_text, hint=hint), None
    return StepOutcome(goal=goal, ok=True, text=output.text, redacted_text=output.redacted_text), output.png


def _execute_with_builtin(run: TurnContext, step: Step) -> StepOutcome:
    """Run a step that has only a goal, by parsing the goal as a request."""
    draft, plan = run.draft, planner.plan_with_builtin(run, step.goal)
    if plan.intent not in STEP_INTENTS or not plan.steps:
        question = plan.reply or "That is not a step that draws or changes a chart. Say it to `chart-chat ask`."
        raise ClarificationRequired(question, plan.choices)
    draft.work.keeps_every_chart |= plan.intent == "several"
    run.workspace.add_definitions(plan.definitions)
    if plan.intent != "answer" or not draft.work.versions:
        draft.plan = draft.plan.model_copy(update={"intent": plan.intent})
    for substep in plan.steps:
        if not (outcome := _run_as_written(run, substep.model_copy(update={"goal": step.goal}))).ok:
            break
    return outcome


def _execute_with_model(run: TurnContext, step: Step, outcome: StepOutcome | None) -> StepOutcome:
    """Run `step` one tool call at a time. `outcome` is the failure of its own call, which counts as an attempt."""
    tools = [tool for tool in registry.TOOLS.values() if step.scope is None or step.scope in tool.scopes]
    manuals = [tool.render_manual(run.workspace.stored_dataset) for tool in tools]
    system = templates.render_prompt(__file__, "executor", manuals=manuals)
    messages = [Message("system", system), Message("user", _render_step_prompt(run, step))]
    failure_count, attempted_calls = 0, set()
    action = ActionResponse(tool=step.tool, arguments=step.arguments, last=True) if outcome and step.tool else None
    png: bytes | None = None
    for _ in range(MAX_CALLS):
        if action and outcome:
            failure_count += not outcome.ok
            if failure_count == MAX_ATTEMPTS:
                return outcome
            attempted_calls.add(dump_compact_json([action.tool, action.arguments, run.workspace.spec]))
            result_text = outcome.redacted_text if run.private else f"{outcome.text} {outcome.hint}".strip()
            result = templates.render_prompt(__file__, "result", ok=outcome.ok, text=result_text)
            image = png if png and run.gateway.has_vision("executor") else None
            action_json = dump_compact_json(action.model_dump() | {"arguments": dump_compact_json(action.arguments)})
            messages += [Message("assistant", action_json), Message("user", result, image)]
        action = run.gateway.request_response("executor", messages, ActionResponse)
        failure = outcome if outcome and not outcome.ok else None
        if action.tool == "finish" and outcome and outcome.ok:
            return outcome
        if action.tool in ("finish", "give_up"):
            return failure or _build_failure(step, "The executor found no way to do this.")
        if dump_compact_json([action.tool, action.arguments, run.workspace.spec]) in attempted_calls:
            return failure or _build_failure(step, "The executor kept repeating the same call.")
        call = partial(registry.call_tool, run.workspace, action.tool, action.arguments)
        outcome, png = _capture_outcome(step.goal, call)
        if outcome.ok and action.last:
            return outcome
    return _build_failure(step, f"The step was not finished in {MAX_CALLS} calls.")


def _render_step_prompt(run: TurnContext, step: Step) -> str:
    return templates.render_prompt(
        __file__,
        "step",
        tables=context.describe_tables(run),
        chart=context.describe_current_chart(run, with_spec=step.scope != "data"),
        outcomes=context.list_outcomes(run),
        request=run.draft.request,
        goal=step.goal,
    )


def _build_failure(step: Step, reason: str) -> StepOutcome:
    return StepOutcome(goal=step.goal, ok=False, text=reason, redacted_text=reason)
