"""The contents of the tabs other than the chart. These functions run off the UI thread."""

import json
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.highlighter import JSONHighlighter
from rich.text import Text

from chartchat.cli import views
from chartchat.cli.views import make_text

if TYPE_CHECKING:
    from chartchat.api.project import Project
    from chartchat.chart.chart import Chart
    from chartchat.data.dataset import Dataset

MAX_NUMBER_ROWS = 500
SAMPLE_ROWS, SAMPLE_COLUMNS, SAMPLE_TABLES, SAMPLE_CHARACTERS = 20, 40, 10, 40
NO_CHART = Text("There is no chart yet.", "dim")
NO_DATA = Text("No data is open yet.", "dim")


def render_numbers_tab(chart: Chart | None) -> RenderableType:
    return views.render_query_result(chart.numbers().result, limit=MAX_NUMBER_ROWS) if chart else NO_CHART


def render_data_tab(dataset: Dataset | None) -> RenderableType:
    """Render the columns, notes and first rows of each table of `dataset`."""
    if dataset is None:
        return NO_DATA
    parts: list[RenderableType] = []
    for index, table in enumerate(dataset.tables):
        parts.append(views.render_tables([table]))
        if index < SAMPLE_TABLES:
            columns = table.columns[:SAMPLE_COLUMNS]
            ids = ", ".join(f'"{column.id}"' for column in columns)
            rows = dataset.run_query(f'SELECT {ids} FROM "{table.name}" LIMIT {SAMPLE_ROWS}').rows
            column_note = f", in the first {len(columns)} columns" * (len(columns) < len(table.columns))
            sample = views.render_grid(
                [str(_truncate_cell(column.name)) for column in columns], ([*map(_truncate_cell, row)] for row in rows)
            )
            parts += [make_text(f"\nThe first rows{column_note}", "bold"), sample]
        parts.append(Text())
    return Group(*parts)


def render_spec_tab(project: Project | None, chart: Chart | None) -> RenderableType:
    """Render the spec of `chart`, preceded by the patch of its version if it is stored."""
    if not (project and chart):
        return NO_CHART
    parts: list[RenderableType] = []
    for version in project.history(chart.number) if chart.version else ():
        if version.number == chart.version:
            parts.append(make_text(f"The patch of version {version.number}: {version.summary}", "bold"))
            for edit in version.edits:
                parts += [Text.assemble((f"{edit.author} ", "dim"), _highlight_json(step, None)) for step in edit.patch]
            parts.append(Text())
    return Group(*parts, make_text("The spec", "bold"), _highlight_json(chart.spec, 2))


def render_trace_tab(project: Project | None) -> RenderableType:
    if project is None:
        return NO_DATA
    calls = project.trace()
    last = views.render_trace(calls, full=True) if calls else make_text("The last turn made no calls.", "dim")
    return Group(last, make_text(f"\nThe whole project: {project.usage}"))


def _highlight_json(value: object, indent: int | None) -> Text:
    return JSONHighlighter()(make_text(json.dumps(value, indent=indent, ensure_ascii=False)))


def _truncate_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    line = " ".join(value.split())
    return line if len(line) <= SAMPLE_CHARACTERS else f"{line[: SAMPLE_CHARACTERS - 1]}…"
