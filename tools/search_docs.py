"""Search the Vega-Lite documentation."""

from chartchat.data.table import FrozenModel
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    query: str


def search_docs(_: Workspace, arguments: Arguments) -> ToolOutput:
    from chartchat.docs_index.search import search_sections

    sections = search_sections(arguments.query, limit=3, budget=800)
    text = "\n\n".join(f"## {section.title}\n{section.text}" for section in sections) or "Nothing was found."
    return ToolOutput(text, text)


TOOL = Tool("search_vega_lite_docs", Arguments, search_docs, ("looks",))
