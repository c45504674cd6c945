"""The state of one turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

from pydantic import AliasChoices, BaseModel, Field

from chartchat.agent.plan import MAX_CHOICES, Plan, Step
from chartchat.chart.checks import Problem
from chartchat.data.semantics.overrides import SemanticOverride
from chartchat.data.table import FrozenModel
from chartchat.events import Planned, Usage, emit_event
from chartchat.models.gateway import Gateway
from chartchat.models.name_masking import NameMask
from chartchat.parser.links import Links, find_links
from chartchat.projects.records import Call, Status, TurnRecord
from chartchat.tools.workspace import Workspace, WorkspaceState


class StepOutcome(FrozenModel):
    """The result of a step. `redacted_text` is `text` without any cell value."""

    goal: str
    ok: bool
    text: str
    redacted_text: str = Field(validation_alias=AliasChoices("redacted_text", "discreet"))  # as format 1 called it
    hint: str = ""  # for the model alone


class PendingTurn(BaseModel):
    """A turn that has not been committed. It is stored as JSON between `plan`, `execute` and `replan`."""

    format: Literal[1] = 1
    request: str
    work: WorkspaceState
    plan: Plan = Plan(intent="change")
    outcomes: dict[int, StepOutcome] = {}  # by index into the plan's steps
    earlier: list[StepOutcome] = []  # from the plans before this one
    rounds: int = 1
    repairs: list[str] = []
    notes: list[str] = []  # appended to `reply`, whoever wrote it
    calls: list[Call] = []
    usage: Usage = Usage()
    status: Status | None = None
    reply: str = ""
    choices: tuple[str, ...] = ()  # answers to the question in `reply`

    @property
    def failure(self) -> StepOutcome | None:
        return next((outcome for outcome in self.outcomes.values() if not outcome.ok), None)

    @property
    def next_step_index(self) -> int | None:
        return next((index for index in range(len(self.plan.steps)) if index not in self.outcomes), None)

    def set_steps(self, steps: Sequence[Step]) -> None:
        self.earlier += self.outcomes.values()
        self.plan, self.outcomes = self.plan.model_copy(update={"steps": tuple(steps)}), {}
        emit_event(Planned(tuple(step.display_text for step in steps)))

    def set_result(self, status: Status, reply: str, choices: Sequence[str] = ()) -> None:
        self.status, self.reply, self.choices = status, reply, tuple(dict.fromkeys(choices))[:MAX_CHOICES]


@dataclass
class TurnContext:
    draft: PendingTurn
    workspace: Workspace
    gateway: Gateway
    history: Sequence[TurnRecord]
    stored_overrides: Sequence[SemanticOverride] = ()  # already applied to the workspace's tables
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.private:
            self.gateway.name_mask = NameMask(self.workspace.dataset.tables)

    @property
    def private(self) -> bool:
        return self.gateway.settings.private

    @property
    def pending_request(self) -> str | None:
        """The trailing requests that ended in a question, one a line."""
        unanswered_turns = takewhile(lambda turn: turn.status == "needs_input", reversed(self.history))
        return "\n".join(reversed([turn.request for turn in unanswered_turns])) or None

    @cached_property
    def links(self) -> Links:
        return find_links(self.draft.request, self.workspace.dataset)
