"""Describe columns in more detail than the planner's prompt does."""

from chartchat.data.table import FrozenModel
from chartchat.models import prompt_context
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    table: str | None = None
    columns: tuple[str, ...] = ()


def inspect_data(workspace: Workspace, arguments: Arguments) -> ToolOutput:
    table = workspace.dataset.get_table(arguments.table)
    columns = [table.column(name) for name in arguments.columns] or table.columns

    def describe_columns(private: bool) -> str:
        lines = [
            prompt_context.describe_column(column, private=private, example_count=60 if arguments.columns else 6)
            for column in columns
        ]
        return prompt_context.truncate_text("\n".join(lines), prompt_context.MAX_RESULT_CHARACTERS * 2)

    return ToolOutput("\n".join([describe_columns(False), *table.notes[:5]]), describe_columns(True))


TOOL = Tool("inspect_data", Arguments, inspect_data)
