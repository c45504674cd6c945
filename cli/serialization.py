"""Results as JSON-compatible values, for `--json`, the web app and the MCP server."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chartchat.agent.state import PendingTurn
    from chartchat.analysis.explore import Finding
    from chartchat.api.turn import Turn
    from chartchat.chart.chart import Chart
    from chartchat.data.table import Table


def serialize_chart(chart: Chart) -> dict[str, Any]:
    return {"number": chart.number, "version": chart.version, "title": chart.title, "spec": chart.spec}


def serialize_turn(turn: Turn) -> dict[str, Any]:
    return {
        "request": turn.request,
        "status": turn.status,
        "reply": turn.reply,
        "choices": list(turn.choices),
        "charts": [serialize_chart(chart) for chart in turn.charts],
        "usage": asdict(turn.usage),
    }


def serialize_draft(draft: PendingTurn) -> dict[str, Any]:
    steps = []
    for index, step in enumerate(draft.plan.steps):
        outcome = draft.outcomes.get(index)
        result = {"ok": outcome.ok, "outcome": outcome.text} if outcome else {"ok": None, "outcome": None}
        steps.append({"goal": step.display_text, "tool": step.tool, "arguments": step.arguments, **result})
    return {"request": draft.request, "status": "draft", "intent": draft.plan.intent, "steps": steps}


def serialize_table(table: Table) -> dict[str, Any]:
    return table.model_dump(mode="json", exclude={"path", "remote"})


def serialize_finding(finding: Finding) -> dict[str, Any]:
    return {"kind": finding.kind, "columns": list(finding.columns), "text": finding.text, "spec": finding.chart.spec}


def list_chart_warnings(charts: Iterable[Chart]) -> list[str]:
    """Return what a user must know before exporting `charts`, such as a title that the data no longer supports."""
    return [warning for chart in charts for warning in chart.spec.get("usermeta", {}).get("warnings", [])]
