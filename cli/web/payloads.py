"""The JSON that the page displays: a project's state, a chart and a table of values."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, time
from typing import Any

from chartchat.agent.builtin import list_suggestions
from chartchat.api.project import Project
from chartchat.chart.chart import Chart
from chartchat.cli.serialization import list_chart_warnings
from chartchat.cli.web.chips import build_chips
from chartchat.cli.web.endpoints import Json
from chartchat.cli.web.sessions import ProjectSession
from chartchat.data.table import Column, Table
from chartchat.errors import ChartChatError
from chartchat.projects.records import TurnRecord, format_source_names

MAX_DISPLAYED_TURNS = 200
MAX_CELL_LENGTH = 200
MAX_ALIGNED_DECIMALS = 4
EXPLORE_REQUEST = "What's interesting here?"
# A column's question names the phrases that answer it in chat. Each becomes a button with its correction.
_ANSWERS: dict[str, tuple[str, Json]] = {
    "day first": ("Day first", {"date_order": "dmy"}),
    "month first": ("Month first", {"date_order": "mdy"}),
    "decimal point": ("Decimal point", {"decimal": "."}),
    "decimal comma": ("Decimal comma", {"decimal": ","}),
    r"is missing['\"]": ("It is missing", {"sentinel": "missing"}),
    r"is a number['\"]": ("It is a number", {"sentinel": "number"}),
}


def serialize_state(session: ProjectSession) -> Json:
    project = session.project
    revision = project.revision  # read first: a concurrent write then causes another reload, and is never missed
    current, charts, turns = project.chart, project.charts, project.turns()
    versions = [version for chart in charts for version in project.history(chart.number)]
    dataset, tables = project.dataset, list_displayed_tables(project)
    titles = {version.number: Chart(version.spec, dataset).title for version in versions}
    return {
        "id": project.id,
        "revision": revision,
        "name": format_source_names(project.sources),
        "model": project.settings.model,
        "data_key": str(hash(repr(project.sources))),
        "tables": [_summarize_table(table) for table in tables],
        "questions": _list_questions(tables),
        "suggestions": [] if turns else [*list_suggestions(dataset), EXPLORE_REQUEST],
        "turns": [_serialize_turn(turn, session, titles) for turn in turns[-MAX_DISPLAYED_TURNS:]],
        "charts": [{"number": chart.number, "version": chart.version, "title": chart.title} for chart in charts],
        "pins": project.layout.pinned_charts,
        "chart": current and serialize_drawing(current) | {"chips": build_chips(current)},
        "can_undo": any(current and v.number == current.version and v.follows for v in versions),
        "can_redo": any(current and v.follows == current.version for v in versions),
    }


def run_project_job(session: ProjectSession, work: Callable[[], object], request: str = "") -> Json:
    """Run `work` in the project's queue, and return the new state. A string result is a message for the user."""
    result = session.jobs.run_job(work, request)
    message = result if isinstance(result, str) else ""
    return {"state": serialize_state(session), "message": message, "files": list(session.pending_files)}


def serialize_drawing(chart: Chart) -> Json:
    """Return the self-contained spec of `chart`, or the reason that it cannot be drawn on the current data."""
    identity = {"number": chart.number, "version": chart.version, "title": chart.title}
    try:
        return identity | {"spec": chart.to_dict(), "warnings": list_chart_warnings([chart])}
    except ChartChatError as error:
        return identity | {"error": str(error)}


def serialize_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], quantities: Sequence[bool]) -> Json:
    """Return `rows` as display text. `quantities` flags the columns whose numbers are grouped and right-aligned."""
    decimals = [_count_decimals([row[index] for row in rows]) for index in range(len(columns))]
    cells = [[_format_cell(*cell) for cell in zip(row, quantities, decimals, strict=True)] for row in rows]
    return {"columns": columns, "rows": cells, "numeric": quantities}


def serialize_source_rows(columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> Json:
    """Return `rows` under the names of `columns`, each with its unit, since the cells are plain numbers."""
    names = [c.name if not c.unit or c.unit in c.name else f"{c.name} ({c.unit})" for c in columns]
    return serialize_rows(names, rows, [column.kind == "measure" for column in columns])


def list_displayed_tables(project: Project) -> list[Table]:
    return [table for table in project.tables if not table.part_of]


def _count_decimals(values: Sequence[Any]) -> int | None:
    """Return the decimal count, up to MAX_ALIGNED_DECIMALS, that shows all `values` exactly, or None if none does."""
    floats = [value for value in values if isinstance(value, float)]
    counts = range(MAX_ALIGNED_DECIMALS + 1)
    return next((n for n in counts if all(math.isclose(v, round(v, n), rel_tol=1e-13) for v in floats)), None)


def _format_cell(value: Any, is_quantity: bool, decimals: int | None) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        precision = "d" if isinstance(value, int) else ".10g" if decimals is None else f".{decimals}f"
        return format(value, "," * is_quantity + precision)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)[:MAX_CELL_LENGTH]


def _summarize_table(table: Table) -> Json:
    counts = {"row_count": table.row_count, "column_count": len(table.columns)}
    return {"title": table.title or table.name, "notes": table.notes, **counts}


def _list_questions(tables: Sequence[Table]) -> list[Json]:
    questions = []
    for table in tables:
        for column in table.columns:
            if column.question:
                target = {"table": table.name, "column": column.id}
                answers = [
                    {"label": label, "correction": target | correction}
                    for pattern, (label, correction) in _ANSWERS.items()
                    if re.search(pattern, column.question)
                ]
                questions.append({"text": column.question, "answers": answers})
    return questions


def _serialize_turn(turn: TurnRecord, session: ProjectSession, titles: dict[int, str]) -> Json:
    findings = session.findings[1] if session.findings and session.findings[0] == turn.number else ()
    return {
        "number": turn.number,
        "request": turn.request,
        "status": turn.status,
        "reply": turn.reply,
        "choices": turn.choices,
        "steps": [step._asdict() for step in session.steps_by_turn.get(turn.number, ())],
        "versions": [{"version": number, "title": titles[number]} for number in turn.versions if number in titles],
        "findings": [finding.headline for finding in findings],
    }
