"""Run a read-only SELECT. Its result becomes facts that a reply may cite."""

from chartchat.data.table import FrozenModel
from chartchat.models import prompt_context
from chartchat.query.nodes import Query
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    sql: str


def query_data(workspace: Workspace, arguments: Arguments) -> ToolOutput:
    result = workspace.dataset.run_query(arguments.sql)
    workspace.dataset.check_derived(arguments.sql)
    workspace.reject_ambiguous_columns(arguments.sql)
    workspace.reject_double_counting(arguments.sql)
    workspace.state.queries.append(arguments.sql)
    return ToolOutput(
        prompt_context.describe_result(result), "The query ran. Its result is withheld, and will be shown to the user."
    )


def answer_typed_query(workspace: Workspace, query: Query) -> ToolOutput:
    """Run a planner's typed `query`. No model can call this, since providers reject its recursive schema."""
    return ToolOutput(workspace.run_typed_query(query).description.reading)


TOOL = Tool("query_data", Arguments, query_data, ("data",))
