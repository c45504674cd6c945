"""Cases: one JSON object a line. A case is a conversation, a table to explore, or a planted error for the critic."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from chartchat.api.project import Project
from chartchat.data.table import Correction, FrozenModel
from chartchat.errors import ChartChatError, StoreError
from chartchat.evals.chart_comparison import get_plotted_rows, list_mark_types
from chartchat.models.schemas import format_validation_error

BUNDLED_SUITE = Path(__file__).with_name("suite.jsonl")
Rows = list[list[Any]]


class Expectation(BaseModel):
    """The expected result of the last turn. Unknown keys are kept, and reported as unchecked."""

    model_config = ConfigDict(extra="allow")

    status: list[str] = ["done"]
    reply: list[str] = []  # regular expressions
    charts: int = 1
    marks: list[str] = []  # Vega mark types, of which one must be drawn
    rows: list[Rows | str] = []  # tables or their JSON files, labels first and the measure last; one must match
    sql: str | None = None  # computes one more such table
    texts: list[str] = []
    no_texts: list[str] = []


class ExpectedFinding(FrozenModel):
    """A finding that explore must report. With no `kinds`, it must report none."""

    kinds: list[str] = []
    columns: list[str] = []
    names: str = ""


class Case(FrozenModel):
    id: str
    data: list[str]  # relative to the cases file
    corrections: list[Correction] = []
    turns: list[str] = []
    expect: Expectation = Expectation()
    finding: ExpectedFinding | None = None
    planted: dict[str, Any] | None = None  # `purpose`, and the `chart` slots that fail it

    @model_validator(mode="after")
    def _validate_single_task(self) -> Case:
        if [bool(self.turns), self.finding is not None, self.planted is not None].count(True) != 1:
            raise ValueError("a case needs exactly one of turns, finding and planted")
        return self


def load_cases(path: Path) -> list[Case]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise ChartChatError(f"Cannot read the cases in {path}: {error.strerror}.") from error
    cases = []
    for line_number, line in enumerate(lines, 1):
        try:
            cases += [Case.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise ChartChatError(
                f"Line {line_number} of {path} is not a case: {format_validation_error(error)}."
            ) from error
    if not cases:
        raise ChartChatError(f"{path} holds no cases.")
    return cases


def build_case_from_turn(project: Project, turn_number: int | None = None) -> Case:
    """Return the conversation up to `turn_number` as a case that expects the result of that turn."""
    turns = project.turns()
    turn_number = len(turns) if turn_number is None else turn_number
    if not 1 <= turn_number <= len(turns):
        raise StoreError(f"Project {project.id} has {len(turns)} turns, so there is no such turn.")
    last_turn = turns[turn_number - 1]
    expect = Expectation(status=[last_turn.status], charts=len(last_turn.versions))
    if last_turn.versions:
        chart = project.at(last_turn.versions[-1])
        expect.rows = [get_plotted_rows(chart)]
        expect.marks = sorted(list_mark_types(chart))[:1]
    return Case(
        id=f"project-{project.id}-turn-{turn_number}",
        data=[source.location for source in project.sources],
        corrections=[correction for source in project.sources for correction in source.corrections],
        turns=[turn.request for turn in turns[:turn_number]],
        expect=expect,
    )
