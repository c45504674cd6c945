"""Plan with a small model, which only picks among the parser's readings where they are too close to call."""

from pydantic import create_model

from chartchat.agent.builtin import plan_request
from chartchat.agent.builtin.planner import is_parsable
from chartchat.agent.plan import Plan
from chartchat.agent.response_schemas import build_enum_type
from chartchat.agent.state import TurnContext
from chartchat.models import templates
from chartchat.models.messages import Message
from chartchat.parser.decide import AMBIGUITY_QUESTION
from chartchat.parser.links import find_links

_NO_CHOICE = "none"


def plan_with_small_model(run: TurnContext) -> Plan:
    """Return the plan of `builtin`, with the model's pick in place of a question between complete readings.

    A question about an unknown word stays with the user. So does one that names cell values in a private project.
    """
    request, workspace = run.draft.request, run.workspace
    plan = plan_request(request, workspace.dataset, workspace.spec or None, run.pending_request)
    is_ambiguous = plan.reply.startswith(AMBIGUITY_QUESTION) and is_parsable(request)
    if not is_ambiguous or (run.private and (workspace.spec or find_links(request, workspace.dataset).values)):
        run.draft.work.by_model = False
        return plan
    readings = {str(number): choice for number, choice in enumerate(plan.choices, 1)}
    messages = [
        Message("system", templates.render_prompt(__file__, "small")),
        Message("user", templates.render_prompt(__file__, "small_task", request=request, readings=readings)),
    ]
    form = create_model("Form", reading=(build_enum_type(*readings, _NO_CHOICE), ...))
    number = run.gateway.request_response("planner", messages, form).model_dump()["reading"]
    if number == _NO_CHOICE:
        return plan
    chosen = plan_request(readings[number], workspace.dataset, workspace.spec or None, " ".join(request.split()))
    return chosen.model_copy(update={"definitions": (), "reply": "The model chose among several readings."})
