"""Run cases, each in a new project of a temporary store."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from chartchat import events
from chartchat.analysis import critic
from chartchat.api.project import open as open_project
from chartchat.chart.patterns.slots import PatternCall
from chartchat.errors import ChartChatError
from chartchat.evals import grading
from chartchat.evals.cases import Case
from chartchat.evals.results import Attempt, CallRecord, Results
from chartchat.models.gateway import Gateway
from chartchat.settings import Settings


def run_cases(
    cases: Sequence[Case], directory: Path, settings: Settings, *, runs: int = 1, judge: Settings | None = None
) -> Results:
    applicable_cases = [case for case in cases if settings.has_model or not case.planted]  # builtin has no critic
    attempts = []
    with _use_temporary_store():
        for index, case in enumerate(case for case in applicable_cases for _ in range(runs)):
            events.emit_event(events.Progress(f"Case {case.id}", index / len(applicable_cases) / runs))
            attempts.append(_run_case(case, directory, settings, judge))
    unchecked = sorted({key for case in applicable_cases for key in case.expect.model_extra or ()})
    return Results(model=settings.model, attempts=attempts, unchecked=unchecked)


def _run_case(case: Case, directory: Path, settings: Settings, judge: Settings | None) -> Attempt:
    calls: list[CallRecord] = []

    def record_call(event: events.Event) -> None:
        if isinstance(event, events.ModelCalled):
            usage = events.Usage(1, event.prompt_tokens, event.completion_tokens, event.cost)
            calls.append(CallRecord(role=event.role, valid=not event.error, usage=usage, seconds=event.seconds))

    origins = [name if "://" in name else directory / name for name in case.data]
    project = open_project(*origins, corrections=case.corrections, **settings.model_dump())
    start, turn = time.perf_counter(), None
    with events.listening(record_call):
        try:
            if case.finding:
                verdict, reason = grading.grade_findings(project.explore(), case.finding)
            elif case.planted:
                call = PatternCall.model_validate(case.planted["chart"])
                caught = critic.is_chart_rejected(project.dataset, Gateway(settings), case.planted["purpose"], call)
                verdict, reason = ("right", "") if caught else ("wrong", "the critic let the error pass")
            else:
                turn = [project.ask(request) for request in case.turns][-1]
        except ChartChatError as error:
            verdict, reason = "declined", str(error)
    seconds = time.perf_counter() - start
    if turn:
        verdict, reason = grading.grade_conversation(project, turn, case.expect, directory)
    return Attempt(
        case=case.id,
        task="findings" if case.finding else "critic" if case.planted else "conversation",
        verdict=verdict,
        why=reason,
        seconds=seconds,
        spends=calls,
        prose=grading.score_reply(Gateway(judge), turn) if judge and turn else None,
    )


@contextmanager
def _use_temporary_store() -> Iterator[None]:
    previous_home = os.environ.get("CHARTCHAT_HOME", "")
    with tempfile.TemporaryDirectory() as directory:
        os.environ["CHARTCHAT_HOME"] = directory
        try:
            yield
        finally:
            os.environ["CHARTCHAT_HOME"] = previous_home
