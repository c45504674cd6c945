"""Turns, plans that wait for approval, and the analyses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from chartchat.cli.chart_numbers import parse_chart_numbers
from chartchat.cli.serialization import list_chart_warnings
from chartchat.cli.tui.actions import arguments
from chartchat.cli.tui.outcome import Offer, Offers, Outcome
from chartchat.cli.tui.session import Session
from chartchat.errors import ChartChatError

if TYPE_CHECKING:
    from chartchat.api.turn import Turn
    from chartchat.chart.chart import Chart

CHOICE_HINT = "Press a number, or type your own request."
APPROVAL_OFFERS = Offers(
    [Offer("Run this plan", "/run"), Offer("Discard it", "/discard")], "Enter runs it. Or ask again."
)


def run_request(session: Session, request: str) -> Outcome:
    return (
        plan_request(session, request)
        if session.requires_approval
        else _build_turn_outcome(session, session.project.ask(request))
    )


def depends_on_preview(session: Session, request: str, previewed: Chart) -> bool:
    """Return False only if `builtin` plans `request` as the same new chart, whether or not `previewed` is current."""
    from chartchat.agent import builtin

    current = session.project.chart
    first, second = (
        builtin.plan_request(request, previewed.dataset, chart.spec if chart else None)
        for chart in (previewed, current)
    )
    creates_charts = bool(first.steps) and not any(step.edits for step in first.steps)
    is_independent = first.intent == "explore" or (first.intent in ("new", "several", "answer") and creates_charts)
    is_same_plan = (first.intent, first.steps) == (second.intent, second.steps)
    return not (is_independent and is_same_plan and (first.sure or not session.settings.has_model))


def plan_request(session: Session, request: str) -> Outcome:
    from chartchat.api.turn import Turn

    if not request:
        session.requires_approval = not session.requires_approval
        approval_notice = "Each plan now waits for your approval. /plan again turns that off."
        return Outcome(approval_notice if session.requires_approval else "Plans now run at once.")
    planned = session.project.plan(request)
    return _build_turn_outcome(session, planned) if isinstance(planned, Turn) else Outcome(offers=APPROVAL_OFFERS)


def run_pending_plan(session: Session, _: str) -> Outcome:
    return _build_turn_outcome(session, session.project.resume())


def discard_pending_plan(session: Session, _: str) -> Outcome:
    session.project.discard_draft()
    return Outcome("The plan is discarded.")


def explore_data(session: Session, focus: str) -> Outcome:
    session.findings = session.project.explore(focus)
    return select_finding(session, "")


def select_finding(session: Session, text: str) -> Outcome:
    if (findings := session.findings) is None:
        raise ChartChatError("There are no findings yet. /explore searches for them.")
    if not text:
        offers = [
            Offer(
                f"{f.table}: {f.headline}" if f.table else f.headline, f"/finding {n}", " ".join(f.sentences), f.chart
            )
            for n, f in enumerate(findings, 1)
        ]
        hint = "↑ ↓ show each. Enter picks one up, and so does typing a change."
        reply = findings.about if findings else "There is nothing to describe in this data."
        return Outcome(reply, footnote="\n".join(findings.dropped), offers=Offers(offers, hint) if findings else None)
    if not 1 <= (number := arguments.parse_number(text, "finding")) <= len(findings):
        raise ChartChatError(f"There is no finding {number}: the last search had {len(findings)}.")
    chart = session.project.adopt(findings[number - 1])
    return Outcome(f"Finding {number} is now chart {chart.number}.", "done", "/finding lists the others again.")


def decide_question(session: Session, question: str) -> Outcome:
    return _build_turn_outcome(session, session.project.decide(question))


def write_report(session: Session, text: str) -> Outcome:
    text, focus = arguments.extract_option(text, "focus", greedy=True)
    text, title = arguments.extract_option(text, "title", greedy=True)
    text, charts = arguments.extract_option(text, "charts")
    numbers = None if charts is None else parse_chart_numbers(charts)
    path = arguments.parse_path(text) if text else arguments.find_unused_path("report", ".html")
    notes = [*session.project.catch_up(), *list_chart_warnings(session.project.charts)]
    written = session.project.report(path, focus or "", title=title, charts=numbers)
    return Outcome(f"Wrote {written}.", footnote="\n".join(notes))


def _build_choice_offers(choices: Sequence[str]) -> Offers | None:
    return Offers([Offer(choice, choice) for choice in choices], CHOICE_HINT) if choices else None


def _build_turn_outcome(session: Session, turn: Turn) -> Outcome:
    if turn.findings is not None:
        session.findings = turn.findings
        return select_finding(session, "")
    several = f"This made {len(turn.charts)} charts. /charts shows each." if turn.charts[1:] else ""
    return Outcome(turn.reply, turn.status, several, _build_choice_offers(turn.choices))
