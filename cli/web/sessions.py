"""The server's in-memory state: a job queue for each open project. Everything that must last is in the store."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import chartchat
from chartchat import events
from chartchat.analysis.finding import Exploration
from chartchat.api.project import Project
from chartchat.chart.chart import Chart
from chartchat.cli import output
from chartchat.cli.completion import CompletionIndex
from chartchat.cli.jobs import Job, SerialExecutor
from chartchat.cli.plan_progress import PlanStep, update_plan_steps
from chartchat.errors import ChartChatError


@dataclass(frozen=True)
class Activity:
    """The progress of the running job. `draft` is a validated chart that is stored only if the turn finishes."""

    request: str
    stage: str = "Working"
    fraction: float | None = None
    steps: tuple[PlanStep, ...] = ()
    draft: Chart | None = None

    def apply_event(self, event: events.Event) -> Activity:
        if isinstance(event, events.ChartChanged):
            return replace(self, draft=event.chart)
        stage = output.get_stage_label(event) if not isinstance(event, events.StepStarted) else None
        fraction = event.fraction if isinstance(event, events.Progress) else None
        return replace(self, stage=stage or "Working", fraction=fraction, steps=update_plan_steps(self.steps, event))


class JobQueue:
    """Runs jobs one at a time. A job outlives the request that started it, so a reload does not lose a turn."""

    def __init__(self, name: str) -> None:
        self.activity: Activity | None = None
        self._executor = SerialExecutor(name)
        self._jobs: list[Job[Any]] = []
        self._lock = threading.Lock()

    def run_job[T](self, work: Callable[[], T], request: str = "") -> T:
        """Block until `work` has run, and return its result. `request` labels it in `activity`."""
        future: Future[T | ChartChatError] = Future()
        with self._lock:
            job = self._executor.submit(partial(self._track_activity, work, request), future.set_result)
            self._jobs.append(job)
        result = future.result()
        with self._lock:
            self._jobs.remove(job)
        if isinstance(result, ChartChatError):
            raise result
        return result

    def get_finished_steps(self) -> tuple[PlanStep, ...]:
        """Return the steps that the running job has started. One that has not finished was interrupted."""
        steps = update_plan_steps(self.activity.steps if self.activity else (), events.StepFinished(0, False, ""))
        return tuple(step for step in steps if step.state != "waiting")

    def cancel_jobs(self) -> None:
        """Cancel in reverse order, so that a queued job cannot start when the running one ends."""
        with self._lock:
            for job in reversed(self._jobs):
                job.cancel()

    def close(self) -> None:
        self.cancel_jobs()
        self._executor.close()

    def _track_activity[T](self, work: Callable[[], T], request: str) -> T:
        def record_event(event: events.Event) -> None:
            self.activity = self.activity and self.activity.apply_event(event)

        self.activity = Activity(request)
        try:
            with events.listening(record_event):
                return work()
        finally:
            self.activity = None


class ProjectSession:
    """`steps_by_turn` and `findings` are kept for display only, and are keyed by turn number."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.jobs = JobQueue(f"project {project.id}")
        self.steps_by_turn: dict[int, tuple[PlanStep, ...]] = {}
        self.findings: tuple[int, Exploration] | None = None
        self.pending_files: dict[str, tuple[str, bytes]] = {}  # id -> the name and content of a file made in the chat
        self.dashboard_lock = threading.Lock()
        self._completion_index = CompletionIndex()

    def get_completion_index(self) -> CompletionIndex:
        dataset = self.project.dataset
        if dataset.tables != self._completion_index.tables:
            self._completion_index = CompletionIndex(dataset)
        return self._completion_index


class SessionRegistry:
    """`options` are the settings of every project. `jobs` reads the data of projects that do not exist yet."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = dict(options)
        self.jobs = JobQueue("new projects")
        self.is_closed = False
        self._warm_up_executor = SerialExecutor("warm-up")
        self._sessions: dict[int, ProjectSession] = {}
        self._lock = threading.Lock()

    def get_session(self, project_id: int) -> ProjectSession:
        with self._lock:
            if project_id not in self._sessions:
                self._sessions[project_id] = ProjectSession(chartchat.open(project_id, **self.options))
                self._warm_up_executor.submit(self._sessions[project_id].project.warm, lambda _: None)
            return self._sessions[project_id]

    def close_session(self, project_id: int) -> None:
        with self._lock:
            session = self._sessions.pop(project_id, None)
        if session:
            session.jobs.close()

    def update_options(self, **options: Any) -> None:
        with self._lock:
            self.options |= options
            for session in self._sessions.values():
                session.project.configure(**self.options)

    def close(self) -> None:
        self.is_closed = True
        self.jobs.close()
        self._warm_up_executor.close()
        for project_id in list(self._sessions):
            self.close_session(project_id)
