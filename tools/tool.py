"""The types of a tool and of its output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from chartchat.chart.patterns import CATALOGUE
from chartchat.data.dataset import Dataset
from chartchat.models import templates
from chartchat.tools.workspace import Workspace

Scope = Literal["data", "looks"]
# Patterns that need a kind of column are left out of a prompt when no table has one.
REQUIRED_COLUMN_KINDS = {"likert": "ordered category", "wordcloud": "text"}


@dataclass(frozen=True)
class ToolOutput:
    """`text` goes to the caller. `redacted_text` replaces it where no cell value may be sent."""

    text: str
    redacted_text: str = "Done."
    png: bytes | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]
    run: Callable[[Workspace, Any], ToolOutput]
    scopes: tuple[Scope, ...] = ("data", "looks")

    def render_manual(self, dataset: Dataset | None = None) -> str:
        """Return the tool's instructions for a prompt, from the template of its `name`."""
        kinds = (
            {column.kind for table in dataset.tables for column in table.columns}
            if dataset
            else set(REQUIRED_COLUMN_KINDS.values())
        )
        applicable_patterns = {
            name: line
            for name, line in CATALOGUE.items()
            if name not in REQUIRED_COLUMN_KINDS or REQUIRED_COLUMN_KINDS[name] in kinds
        }
        return templates.render_prompt(__file__, self.name, patterns=applicable_patterns)
