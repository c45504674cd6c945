"""Choose the planner for a request, and obtain its plan."""

from chartchat.agent import builtin, context, replies
from chartchat.agent.plan import STEP_INTENTS, Plan
from chartchat.agent.plan_details import parse_details, parse_semantic_overrides
from chartchat.agent.response_schemas import PlanResponse
from chartchat.agent.state import TurnContext
from chartchat.errors import ChartChatError
from chartchat.facts import Facts
from chartchat.models import templates
from chartchat.models.gateway import ResponseRejectedError
from chartchat.models.messages import Message
from chartchat.tools.registry import TOOLS

PLANNER_TOOLS = ("apply_pattern", "create_view", "query_data")
REPLY_INTENTS = ("advise", "ask")


def plan_turn(run: TurnContext, *, is_decision: bool = False) -> None:
    """Set the plan of `run`. With `is_decision`, the request is a choice, and the plan charts the metric behind it."""
    draft, settings = run.draft, run.gateway.settings
    plan = plan_with_builtin(run, draft.request) if settings.fast or not settings.has_model else None
    if plan is None or (settings.has_model and not plan.sure):
        from chartchat.agent.small_model_planner import plan_with_small_model

        draft.work.by_model = True
        plan = plan_with_small_model(run) if settings.is_small("planner") else _plan_with_model(run, is_decision)
    draft.plan, draft.work.keeps_every_chart = plan, plan.intent == "several"
    if plan.definitions:
        run.workspace.add_definitions(plan.definitions)
    if plan.intent in STEP_INTENTS:
        draft.set_steps(plan.steps)
    else:
        draft.set_result("needs_input" if plan.intent == "ask" else "answered", plan.reply, plan.choices)


def plan_with_builtin(run: TurnContext, request: str) -> Plan:
    return builtin.plan_request(request, run.workspace.dataset, run.workspace.spec or None, run.pending_request)


def _plan_with_model(run: TurnContext, is_decision: bool) -> Plan:
    manuals = [TOOLS[name].render_manual(run.workspace.stored_dataset) for name in PLANNER_TOOLS]
    request = templates.render_prompt(
        __file__,
        "plan_choice" if is_decision else "plan_request",
        tables=context.describe_tables(run),
        conversation=context.list_history(run),
        chart=context.describe_current_chart(run),
        values=context.list_linked_values(run),
        request=run.draft.request,
    )
    messages = [
        Message("system", templates.render_prompt(__file__, "planner", manuals=manuals)),
        Message("user", request),
    ]
    try:
        response = run.gateway.request_response("planner", messages, PlanResponse, lambda r: _validate_plan(run, r))
    except ResponseRejectedError as error:
        if not error.value or error.value.intent not in REPLY_INTENTS:
            raise
        response = error.value
    if overrides := parse_semantic_overrides(run, response.details):
        run.workspace.add_definitions((), overrides)
        run.draft.notes.append(replies.describe_overrides(run, overrides))
    if response.intent in REPLY_INTENTS:
        reply = replies.remove_false_sentences(run, response.reply, Facts())
        if reply != Facts().fill(response.reply).strip() or not reply:
            reply = f"{reply} {replies.build_advice(run, response.intent)}".strip()
        choices = replies.select_choices(run, response.choices) if response.intent == "ask" else ()
        return Plan(intent=response.intent, reply=reply, choices=choices)
    plan = parse_details(run, response.intent, response.details)
    return (
        plan.model_copy(update={"steps": replies.build_steps(run, response.steps)})
        if plan.intent in STEP_INTENTS
        else plan
    )


def _validate_plan(run: TurnContext, response: PlanResponse) -> str | None:
    if response.intent in STEP_INTENTS and not response.steps:
        return f'the intent "{response.intent}" needs at least one step.'
    try:
        parse_semantic_overrides(run, response.details)
        parse_details(run, response.intent, response.details)
    except ChartChatError as error:
        return '"details" is not valid.' if run.private else f'"details" is not valid: {error}'
    if response.intent in REPLY_INTENTS:
        return replies.verify_text(run, response.reply, Facts()) if response.reply.strip() else "the reply is empty."
    return None
