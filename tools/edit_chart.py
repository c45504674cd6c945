"""Change the chart by a raw JSON Patch, for all that patterns do not reach."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from chartchat.chart import patterns
from chartchat.chart.claims import iter_strings
from chartchat.chart.spec import Patch, Spec
from chartchat.chart.validation.patching import apply_json_patch
from chartchat.data.dataset import Dataset
from chartchat.data.table import FrozenModel
from chartchat.models.schemas import parse_json_text
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


class Arguments(FrozenModel):
    patch: Annotated[list[dict[str, Any]], BeforeValidator(parse_json_text)]
    new: bool = False


def edit_chart(workspace: Workspace, arguments: Arguments) -> ToolOutput:
    by_model = workspace.state.by_model
    generated_texts = list(iter_strings([operation.get("value") for operation in arguments.patch])) if by_model else []
    spec = {} if arguments.new else workspace.spec
    patch = reconcile_patch(spec, arguments.patch, workspace.dataset)
    was_generated = patterns.read_definition(spec) is not None
    chart = workspace.apply_patch(
        patch, "model" if by_model else "user", is_new_chart=arguments.new, generated_texts=generated_texts
    )
    if was_generated and chart.definition is None:
        return ToolOutput(
            "The patch was applied. This is now a custom chart with no generated titles: give it a /title."
        )
    return ToolOutput("The patch was applied.")


def reconcile_patch(spec: Spec, patch: Patch, dataset: Dataset) -> Patch:
    """Return `patch`, followed by the operations that bring the chart's definition and titles up to date with it."""
    patch = patterns.retarget_patch(spec, patch)
    patched = apply_json_patch(spec, patch)
    return [*patch, *patterns.diff_specs(patched, patterns.reconcile_spec(spec, patched, dataset))]


TOOL = Tool("edit_chart", Arguments, edit_chart, ("looks",))
