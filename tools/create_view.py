"""Define a SELECT as a view, which a chart can use as its table."""

from chartchat.data.table import FrozenModel
from chartchat.models import prompt_context
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    name: str
    sql: str


def create_view(workspace: Workspace, arguments: Arguments) -> ToolOutput:
    workspace.reject_double_counting(arguments.sql)
    view = workspace.add_view(arguments.name, arguments.sql)
    columns = "; ".join(
        prompt_context.describe_column(column, private=True)
        for column in view.columns[: prompt_context.MAX_DESCRIBED_COLUMNS]
    )
    return ToolOutput(f"View {view.name} has {view.row_count} rows. {columns}", f"View {view.name} was made. {columns}")


TOOL = Tool("create_view", Arguments, create_view, ("data",))
