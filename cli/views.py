"""Results as Rich renderables, shared by the commands and the terminal UI. No text is parsed as markup."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from chartchat.cli.terminal_text import replace_control_characters

if TYPE_CHECKING:
    from chartchat.agent.state import PendingTurn
    from chartchat.chart.chart import Chart
    from chartchat.data.dataset import Result
    from chartchat.data.table import Column, Table
    from chartchat.docs_index.search import Section
    from chartchat.projects.records import Call, ProjectSummary, Version


def make_text(value: object, style: str = "") -> Text:
    return Text(replace_control_characters(value), style=style)


def format_cell(value: Any) -> str:
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def render_grid(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Grid:
    row_list = list(rows)
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        is_numeric = all(isinstance(row[index], int | float | None) for row in row_list)
        table.add_column(make_text(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in row_list:
        table.add_row(*(make_text(format_cell(value)) for value in row))
    return table


def render_query_result(result: Result, limit: int | None = None) -> RenderableType:
    rows = result.rows[:limit]
    is_truncated = result.truncated or len(rows) < len(result.rows)
    return Group(
        render_grid(result.columns, rows),
        *[make_text(f"Only the first {len(rows):,} rows are shown.", "dim")] * is_truncated,
    )


def render_tables(tables: Sequence[Table]) -> RenderableType:
    """Render the columns, notes and open questions of each of `tables`."""
    parts: list[RenderableType] = []
    for table in tables:
        origin = f", the long form of {table.long_of}" if table.long_of else ", a view" if table.sql else ""
        rows = [(c.name, c.id, c.kind, c.unit, summarize_values(c), c.missing or None) for c in table.columns]
        parts += [
            *[Text()] * bool(parts),
            make_text(f"{table.name}: {table.row_count:,} rows{origin}", "bold"),
            render_grid(["Column", "Id", "Kind", "Unit", "Values", "Missing"], rows),
            *(make_text(f"Note: {note}") for note in table.notes),
            *(make_text(f"Question: {column.question}", "yellow") for column in table.columns if column.question),
        ]
    return Group(*parts)


def render_projects(summaries: Sequence[ProjectSummary]) -> RenderableType:
    from chartchat.projects.records import format_source_names

    rows = [
        (p.id, format_source_names(p.sources), p.charts, p.turns, format_timestamp(p.updated), p.last_request[:60])
        for p in summaries
    ]
    return render_grid(["Project", "Data", "Charts", "Turns", "Changed", "Last request"], rows)


def render_charts(charts: Sequence[Chart], current: Chart | None) -> RenderableType:
    rows = [("*" if current and chart.number == current.number else "", chart.number, chart.title) for chart in charts]
    return render_grid(["", "Chart", "Title"], rows)


def render_history(versions: Sequence[Version], current_version: int) -> RenderableType:
    rows = [
        ("*" if v.number == current_version else "", v.number, v.parent, format_timestamp(v.created), v.summary)
        for v in versions
    ]
    return render_grid(["", "Version", "From", "Made", "Request"], rows)


def render_draft(draft: PendingTurn) -> RenderableType:
    """Render the plan of `draft` as a checklist."""
    lines = [make_text(f"Plan ({draft.plan.intent}): {draft.request}", "bold")]
    for index, step in enumerate(draft.plan.steps):
        outcome = draft.outcomes.get(index)
        lines.append(
            make_text(f"[{' ' if outcome is None else 'x' if outcome.ok else '!'}] {index + 1}. {step.display_text}")
        )
        if outcome and outcome.text != step.display_text:
            lines.append(make_text(f"       {outcome.text}", "dim" if outcome.ok else "red"))
    return Group(*lines)


def render_trace(calls: Sequence[Call], *, full: bool = False) -> RenderableType:
    """Render `calls` with their total usage. `full` adds each exact request and reply."""
    from chartchat.projects.records import sum_usage

    rows = [
        (
            n,
            c.role,
            c.name,
            "ok" if c.ok else "failed",
            round(c.seconds, 3),
            c.prompt_tokens or None,
            c.completion_tokens or None,
        )
        for n, c in enumerate(calls, 1)
    ]
    parts: list[RenderableType] = [
        render_grid(["Call", "Role", "Name", "Result", "Seconds", "Tokens in", "Tokens out"], rows),
        make_text(sum_usage(calls)),
    ]
    for number, call in enumerate(calls if full else (), 1):
        request = json.dumps(call.request, indent=2, ensure_ascii=False)
        parts += [
            make_text(f"\nCall {number}: request", "bold"),
            make_text(request),
            make_text("Reply", "bold"),
            make_text(call.reply),
        ]
        parts += [make_text(f"Not accepted: {call.error}", "red")] * bool(call.error)
    return Group(*parts)


def render_sections(sections: Sequence[Section]) -> RenderableType:
    parts = [
        part for s in sections for part in (make_text(f"{s.title} ({s.source})", "bold"), make_text(f"{s.text}\n"))
    ]
    return Group(*parts) if parts else make_text("Nothing was found. Try other words.")


def format_timestamp(timestamp: str) -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


def summarize_values(column: Column) -> str:
    if column.kind in ("measure", "time") and column.low is not None:
        return f"{format_cell(column.low)} to {format_cell(column.high)}"
    samples = [format_cell(value)[:24] for value in (column.order or column.values)[:4]]
    return ", ".join(samples) + (f", … ({column.distinct:,})" if column.distinct > len(samples) else "")
