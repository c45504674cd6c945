"""The state of the terminal chat that is not stored in the project. Only the job thread mutates it."""

import gc
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from chartchat.cli.completion import CompletionIndex
from chartchat.cli.tui.outcome import SessionSnapshot
from chartchat.errors import ChartChatError

if TYPE_CHECKING:
    from chartchat.analysis.finding import Exploration
    from chartchat.api.project import Project
    from chartchat.cli.web.server import WebServer
    from chartchat.settings import Settings


class Session:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = dict(options)
        self.active_project: Project | None = None
        self.requires_approval = False  # each plan waits for approval
        self.findings: Exploration | None = None
        self.rejected_edit: tuple[int, str] | None = None  # a version, and its edited text that failed validation
        self.web_server: WebServer | None = None
        self.completion_index = CompletionIndex()

    @property
    def project(self) -> Project:
        if self.active_project is None:
            raise ChartChatError("No data is open yet. /new picks a file, /open a project, and /sample the sample.")
        return self.active_project

    @property
    def settings(self) -> Settings:
        from chartchat import settings

        return self.active_project.settings if self.active_project else settings.load_settings(**self.options)

    def set_project(self, project: Project) -> None:
        self.active_project, self.findings, self.rejected_edit, self.completion_index = (
            project,
            None,
            None,
            CompletionIndex(),
        )

    def warm_caches(self) -> None:
        """Build the completion index and preload what the next turn needs."""
        if project := self.active_project:
            dataset = project.dataset
            if dataset.tables != self.completion_index.tables:
                self.completion_index = CompletionIndex(dataset)
            project.warm()
            _freeze_gc_once()

    def take_snapshot(self) -> SessionSnapshot:
        from chartchat.projects.records import format_source_names

        configured = self.settings
        modes = {"private": configured.private, "fast": configured.fast, "plan first": self.requires_approval}
        snapshot = SessionSnapshot(configured.model, tuple(name for name, enabled in modes.items() if enabled))
        if not (project := self.active_project):
            return snapshot
        return replace(
            snapshot,
            project_id=project.id,
            sources=format_source_names(project.sources),
            usage=project.usage,
            dataset=project.dataset,
            chart=project.chart,
        )


@cache
def _freeze_gc_once() -> None:
    """Exclude imported objects from garbage collection, which would otherwise traverse them during a turn."""
    gc.freeze()
