"""Runs input lines as serial jobs, and posts their events and results as Textual messages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from textual.message import Message

from chartchat import events
from chartchat.cli.jobs import Job, SerialExecutor, call_catching_errors
from chartchat.cli.tui import commands
from chartchat.cli.tui.actions import turns
from chartchat.cli.tui.outcome import Offer, Outcome, SessionSnapshot
from chartchat.cli.tui.session import Session
from chartchat.errors import ChartChatError, ClarificationRequired

type Action = Callable[[Session], Outcome]


@dataclass
class JobEvent(Message):
    job_id: int
    event: events.Event


@dataclass
class JobFinished(Message):
    """`snapshot` is None if the job never ran or the store is unreadable."""

    job_id: int
    outcome: Outcome
    snapshot: SessionSnapshot | None


class JobController:
    """Its public methods must be called on the UI thread."""

    def __init__(self, session: Session, post: Callable[[Message], object]) -> None:
        self._session, self._post = session, post
        self._executor = SerialExecutor("turns")
        self._job_ids = count(1)
        self._jobs: dict[int, Job[JobFinished]] = {}
        self._warm_up_job: Job[None] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start_job(self, action: Action) -> int:
        """Queue `action`, and return the job id that its messages will carry."""
        job_id = next(self._job_ids)
        self._jobs[job_id] = self._executor.submit(
            partial(self._run_action, job_id, action), partial(self._post_result, job_id)
        )
        return job_id

    def finish_job(self, job_id: int) -> None:
        del self._jobs[job_id]
        if not self._jobs:  # a warm-up error recurs, and is reported, in the turn that needs the resource
            self._warm_up_job = self._executor.submit(self._session.warm_caches, lambda _: None)

    def cancel_jobs(self) -> None:
        """Cancel in reverse order, so that a queued job cannot start when the running one ends."""
        for job in reversed(self._jobs.values()):
            job.cancel()

    def close(self) -> None:
        self.cancel_jobs()
        if self._warm_up_job:
            self._warm_up_job.cancel()
        self._executor.close()

    def _run_action(self, job_id: int, action: Action) -> JobFinished:
        def post_event(event: events.Event) -> None:
            self._post(JobEvent(job_id, event))

        with events.listening(post_event):
            outcome = call_catching_errors(partial(action, self._session))
        if isinstance(outcome, ChartChatError):
            outcome = _build_error_outcome(outcome)
        snapshot = call_catching_errors(self._session.take_snapshot)
        if isinstance(snapshot, ChartChatError):
            return JobFinished(job_id, outcome if outcome.status == "failed" else _build_error_outcome(snapshot), None)
        return JobFinished(job_id, outcome, snapshot)

    def _post_result(self, job_id: int, result: JobFinished | ChartChatError) -> None:
        self._post(
            result if isinstance(result, JobFinished) else JobFinished(job_id, _build_error_outcome(result), None)
        )


def execute_line(line: str, highlighted: Offer | None, session: Session) -> Outcome:
    """Run `line`. If it applies to the chart that the `highlighted` offer previews, select that offer first."""
    command, rest = commands.parse_command(line)
    previewed = highlighted.chart if highlighted and command.uses_displayed_chart else None
    if (
        highlighted
        and previewed
        and (command is not commands.REQUEST or turns.depends_on_preview(session, rest, previewed))
    ):
        execute_line(highlighted.line, None, session)
    return command.action(session, rest) if command.action else Outcome()


def _build_error_outcome(error: ChartChatError) -> Outcome:
    return Outcome(str(error), "needs_input" if isinstance(error, ClarificationRequired) else "failed")
