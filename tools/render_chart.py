"""Draw the current chart and report what the checks find."""

from chartchat.chart import checks
from chartchat.data.table import FrozenModel
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    pass


def render_chart(workspace: Workspace, _: Arguments) -> ToolOutput:
    checked = checks.check_and_repair_chart(workspace.chart)
    messages = [*(repair.message for repair in checked.repairs), *(problem.message for problem in checked.problems)]
    codes = ", ".join(problem.code for problem in checked.problems) or "nothing"
    return ToolOutput(
        " ".join(messages) or "The checks found nothing.", f"The checks found: {codes}.", checked.chart.png(scale=1)
    )


TOOL = Tool("render_chart", Arguments, render_chart, ("looks",))
