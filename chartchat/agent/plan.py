"""The output of a planner, whether it is a model or `builtin`."""

from typing import Annotated, Any, Literal

from chartchat.chart.definition import ChartDefinition, Edit
from chartchat.data.table import Correction, FrozenModel
from chartchat.query.definitions import Definition
from chartchat.query.nodes import Query
from chartchat.tools.node_fields import NODE_FIELD

Intent = Literal[
    "new", "change", "several", "answer",  # the loop runs the steps
    "advise", "ask",  # the reply is the result
    "undo", "redo", "explore", "correct", "define", "export", "explain", "forecast", "dashboard", "compose",
]  # fmt: skip
STEP_INTENTS = ("new", "change", "several", "answer")
MAX_CHOICES = 4


class Step(FrozenModel):
    """One of `tool`, `definition`, `edits` and `query` runs as written. With none, the executor chooses the calls."""

    goal: str
    tool: str | None = None
    arguments: dict[str, Any] = {}
    definition: Annotated[ChartDefinition | None, NODE_FIELD] = None  # for "change", replaces the current one
    edits: Annotated[tuple[Edit, ...], NODE_FIELD] = ()
    query: Annotated[Query | None, NODE_FIELD] = None  # answers a question and draws nothing
    scope: Literal["data", "looks"] | None = None  # which tools the executor is offered; None is all of them
    label: str | None = None  # shown instead of a `goal` that makes an unverified claim

    @property
    def is_ready(self) -> bool:
        return bool(self.tool or self.definition or self.edits or self.query)

    @property
    def display_text(self) -> str:
        return self.label or self.goal


class Plan(FrozenModel):
    """The loop runs `steps` only for STEP_INTENTS; the project acts on the other intents.

    With the intent "answer", any chart that the steps make is scratch: the reply is built from its numbers.
    """

    intent: Intent
    steps: tuple[Step, ...] = ()
    reply: str = ""  # the advice or the question; beside steps, what was assumed or skipped
    choices: tuple[str, ...] = ()  # for "ask": each, sent as the next request, completes the pending one
    definitions: Annotated[tuple[Definition, ...], NODE_FIELD] = ()  # to store, with any intent
    correction: Correction | None = None
    export_path: str | None = None  # where to save the chart that is current when the turn ends
    arguments: dict[str, Any] = {}  # for "explain", "forecast" and "compose"
    is_question: bool = False  # the reply gives the answer before it describes the chart
    sure: bool = False  # `builtin` accounted for every word and guessed nothing, so `--fast` may skip the model
