"""Check what the steps made, then finish the turn or plan more steps. Only code can let a turn end as "done"."""

from chartchat.agent import context, replies
from chartchat.agent.response_schemas import VerdictResponse
from chartchat.agent.state import TurnContext
from chartchat.errors import BudgetExceededError
from chartchat.facts import Facts
from chartchat.models import prompt_context, templates
from chartchat.models.gateway import ResponseRejectedError
from chartchat.models.messages import Message

MAX_ROUNDS = 3
MAX_IMAGES = 4
MAX_NOTES = 3
NO_VISION_NOTE = "No model looked at the picture; only the code checks did."


def check_charts(run: TurnContext) -> None:
    results = run.workspace.check_and_repair_charts()
    run.problems = [problem for checked in results for problem in checked.problems]
    run.draft.repairs += [repair.message for checked in results for repair in checked.repairs]


def review_turn(run: TurnContext) -> None:
    settings = run.gateway.settings
    # A small model cannot judge, and in private there is nothing to show a model unless something went wrong.
    if run.draft.work.by_model and not settings.is_small("replanner") and (_find_blocker(run) or not run.private):
        _review_with_model(run)
    else:
        review_without_model(run)


def review_without_model(run: TurnContext) -> None:
    if blocker := _find_blocker(run):
        run.draft.set_result("failed", blocker)
    else:
        _finish_turn(run, replies.build_reply(run), was_reviewed_visually=False)


def _find_blocker(run: TurnContext) -> str | None:
    """Return why the turn cannot end as "done", or None."""
    if run.draft.failure:
        return run.draft.failure.text
    if fatal := [problem.message for problem in run.problems if problem.fatal]:
        return " ".join(fatal)
    work = run.draft.work
    if not work.versions and not ((work.queries or work.typed_queries) and run.draft.plan.intent == "answer"):
        return "The steps drew no chart and answered no question."
    return None


def _review_with_model(run: TurnContext) -> None:
    draft, blocker = run.draft, _find_blocker(run)
    facts = Facts() if blocker else replies.collect_turn_facts(run)
    charts = [] if draft.plan.intent == "answer" else run.workspace.charts
    has_vision = bool(charts) and run.gateway.has_vision("replanner")
    images = [chart.png(scale=1) for chart in charts[-MAX_IMAGES:]] if has_vision else []
    messages = [
        Message("system", templates.render_prompt(__file__, "replanner")),
        *(Message("user", "An earlier chart of this turn.", png) for png in images[:-1]),
        Message("user", _render_report(run, facts), images[-1] if images else None),
    ]
    try:
        verdict = run.gateway.request_response(
            "replanner", messages, VerdictResponse, lambda verdict: _validate_verdict(run, verdict, facts)
        )
    except ResponseRejectedError as error:
        if error.value is None:
            raise
        verdict = error.value
    reply = replies.remove_false_sentences(run, verdict.reply, facts)
    if verdict.verdict == "done" and blocker:
        reply = ""
    elif verdict.verdict == "done" and reply != facts.fill(verdict.reply).strip():
        # What is left may lack the answer, or a part of it.
        reply = "\n".join(filter(None, [reply, replies.build_reply(run)]))
    more_steps = replies.build_steps(run, verdict.steps) if verdict.verdict == "continue" else ()
    kept = [version for number, version in enumerate(draft.work.versions, 1) if number not in verdict.discard]
    if len(draft.work.versions) > 1 and (kept or more_steps):
        draft.work.versions = kept
    if more_steps:
        if draft.rounds == MAX_ROUNDS:
            raise BudgetExceededError(
                f"The chart was still not right after {MAX_ROUNDS} plans. {blocker or 'Try other words.'}"
            )
        draft.rounds += 1
        draft.set_steps(more_steps)
    elif verdict.verdict == "ask":
        question = reply or blocker or replies.build_advice(run, "ask")
        draft.set_result("needs_input", question, replies.select_choices(run, verdict.choices))
    elif verdict.verdict != "done" or blocker:
        draft.set_result("failed", reply or blocker or "The model could not make what was asked for. Try other words.")
    else:
        _finish_turn(
            run, reply or replies.build_reply(run), was_reviewed_visually=has_vision and len(charts) <= MAX_IMAGES
        )


def _render_report(run: TurnContext, facts: Facts) -> str:
    steps = run.draft.plan.steps
    has_raw_patch = any(edit.author != "pattern" for version in run.draft.work.versions for edit in version.edits)
    return templates.render_prompt(
        __file__,
        "report",
        conversation=context.list_history(run)[-3:],
        request=run.draft.request,
        outcomes=context.list_outcomes(run),
        skipped=[step.goal for index, step in enumerate(steps) if index not in run.draft.outcomes],
        sql=[prompt_context.truncate_text(sql, prompt_context.MAX_SQL_CHARACTERS) for sql in run.draft.work.queries],
        titles=["(withheld)" if run.private else chart.title for chart in run.workspace.charts],
        chart=context.describe_current_chart(run, with_spec=has_raw_patch) if run.draft.work.versions else "",
        notes=[] if run.private or run.draft.failure else replies.list_assumptions(run)[:MAX_NOTES],
        problems=[problem.code if run.private else problem.message for problem in run.problems],
        facts=facts.listing(private=run.private),
    )


def _validate_verdict(run: TurnContext, verdict: VerdictResponse, facts: Facts) -> str | None:
    if verdict.verdict == "continue":
        return None if verdict.steps else 'the verdict "continue" needs steps.'
    if verdict.verdict == "done" and _find_blocker(run):
        return "a step failed or a check found the chart wrong, so it is not done."
    return replies.verify_text(run, verdict.reply, facts)


def _finish_turn(run: TurnContext, reply: str, *, was_reviewed_visually: bool) -> None:
    draft = run.draft
    draft.notes += [draft.plan.reply, *replies.list_assumptions(run)]
    if draft.plan.intent == "answer":
        draft.set_result("answered", reply)
        return
    if draft.work.by_model and draft.plan.steps:
        run.workspace.discard_scratch_views()
    draft.notes += [*draft.repairs, *(problem.message for problem in run.problems)]
    draft.notes += [note for chart in run.workspace.charts for note in chart.notes]
    draft.notes += [NO_VISION_NOTE] if draft.work.by_model and not was_reviewed_visually else []
    draft.set_result("done", reply)
