"""The responses that models write. Each schema is flat and closed, and free-form values travel as JSON text."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, WithJsonSchema

from chartchat.agent.plan import Intent, Step
from chartchat.errors import format_suggestion
from chartchat.models.schemas import parse_json_text
from chartchat.tools.registry import TOOLS

MAX_STEPS = 12
SCOPES = ("data", "looks")
JsonObject = Annotated[dict[str, Any], BeforeValidator(parse_json_text), WithJsonSchema({"type": "string"})]


def build_enum_type(*names: str) -> Any:
    """Return a string type that the schema offers as an enum of `names`. Its error suggests the nearest name."""

    def validate_name(name: Any) -> Any:
        if name not in names:
            raise ValueError(f"there is no {name!r}. {format_suggestion(str(name), names)}")
        return name

    return Annotated[str, BeforeValidator(validate_name), WithJsonSchema({"type": "string", "enum": list(names)})]


class StepResponse(BaseModel):
    goal: str = ""
    tool: build_enum_type(*TOOLS, *SCOPES)  # type: ignore[valid-type]
    arguments: JsonObject = {}

    def to_step(self) -> Step:
        if self.tool in SCOPES:
            return Step(goal=self.goal, scope=self.tool)
        return Step(goal=self.goal, tool=self.tool, arguments=self.arguments)


Steps = Annotated[list[StepResponse], Field(max_length=MAX_STEPS)]


class PlanResponse(BaseModel):
    intent: Intent
    steps: Steps = []
    reply: str = ""
    choices: list[str] = []
    details: JsonObject = Field({}, validation_alias=AliasChoices("details", "correction"))


class ActionResponse(BaseModel):
    tool: build_enum_type(*TOOLS, "finish", "give_up")  # type: ignore[valid-type]
    arguments: JsonObject = {}
    last: bool = False


class VerdictResponse(BaseModel):
    verdict: Literal["done", "continue", "ask", "cannot"]
    reply: str = ""
    steps: Steps = []
    choices: list[str] = []
    discard: list[int] = []  # the numbers, from 1, of the turn's charts that were mistakes
