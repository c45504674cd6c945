"""Draw or change a chart by filling a pattern's slots."""

from collections.abc import Sequence

from chartchat.chart import claims, patterns
from chartchat.chart.definition import AddAnnotation, ChartDefinition, Edit, SetStyle
from chartchat.chart.fact_extraction import describe_chart
from chartchat.chart.format1_specs import convert_format1_spec
from chartchat.chart.patterns.lowering.values import lower_expression
from chartchat.chart.patterns.revision import TEXT_FIELDS
from chartchat.chart.patterns.slots import PatternCall
from chartchat.chart.spec import Spec
from chartchat.data.engine import quote_identifier
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.resolve import get_source_table
from chartchat.tools.tool import Tool, ToolOutput
from chartchat.tools.workspace import Workspace


def apply_pattern(workspace: Workspace, call: PatternCall) -> ToolOutput:
    current = convert_format1_spec(workspace.spec, workspace.dataset)
    spec = patterns.apply_call(call, current, workspace.dataset)
    if definition := patterns.read_definition(spec):
        _check_sql_slots(workspace, call, definition)
    texts = [
        text for name in (*TEXT_FIELDS, "reference_label", "legend_title", "footnote") if (text := getattr(call, name))
    ]
    texts += [slot.label for slot in call.annotations if slot.label] + [new for _, new in call.renames]
    return _apply_spec(workspace, spec, texts, is_new_chart=call.pattern != "change")


def draw_definition(workspace: Workspace, definition: ChartDefinition, *, is_new_chart: bool = True) -> ToolOutput:
    """Draw `definition` as a new chart, or as the next version of the current one."""
    spec = patterns.build_spec(definition, workspace.dataset)
    texts = _list_texts([SetStyle(definition.style), *map(AddAnnotation, definition.annotations)])
    return _apply_spec(workspace, spec, texts, is_new_chart=is_new_chart)


def apply_edits(workspace: Workspace, edits: Sequence[Edit]) -> ToolOutput:
    """Apply `edits` to the current chart."""
    if not workspace.spec:
        raise InvalidRequestError("There is no chart to change yet. Draw one first.")
    spec = patterns.edit_spec(convert_format1_spec(workspace.spec, workspace.dataset), edits, workspace.dataset)
    return _apply_spec(workspace, spec, _list_texts(edits), is_new_chart=False)


def _check_sql_slots(workspace: Workspace, call: PatternCall, definition: ChartDefinition) -> None:
    """Reject a measure of typed-in numbers, and a model's alias that is a claim, since it would title an axis."""
    source = definition.query.source
    for sql in filter(None, (call.y, call.size, *call.also)):
        measure = lower_expression(sql, get_source_table(source, workspace.dataset))
        if isinstance(source, str) and any(isinstance(node, nodes.Constant) for node in nodes.walk_nodes(measure)):
            workspace.dataset.check_derived(f"SELECT {sql} FROM {quote_identifier(source)}")
    current = patterns.read_definition(workspace.spec)
    known = set(nodes.walk_nodes(current.query)) if current else set()
    labels = [
        node.label
        for node in nodes.walk_nodes(definition.query)
        if isinstance(node, nodes.Labeled) and node not in known
    ]
    if workspace.state.by_model:
        claims.validate_field_names(labels, workspace.dataset, workspace.state.user_texts)


def _list_texts(edits: Sequence[Edit]) -> list[str]:
    """Return the titles and annotation labels that `edits` set."""
    styles = [edit.style for edit in edits if isinstance(edit, SetStyle)]
    texts = [getattr(style, name) for style in styles for name in TEXT_FIELDS]
    annotations = [edit.annotation for edit in edits if isinstance(edit, AddAnnotation)]
    texts += [getattr(annotation, name, None) for annotation in annotations for name in ("label", "text")]
    return [text for text in texts if text]


def _apply_spec(workspace: Workspace, spec: Spec, texts: list[str], *, is_new_chart: bool) -> ToolOutput:
    patch = patterns.diff_specs({} if is_new_chart else workspace.spec, spec)
    generated_texts = texts if workspace.state.by_model else []
    chart = workspace.apply_patch(patch, "pattern", is_new_chart=is_new_chart, generated_texts=generated_texts)
    return ToolOutput(describe_chart(chart))


TOOL = Tool("apply_pattern", PatternCall, apply_pattern)
