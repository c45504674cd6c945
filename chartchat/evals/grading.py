"""Grade a result: "wrong" is a mismatch reported as a success, and "declined" is one reported as a failure or a
question.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from chartchat.analysis.explore import Finding
from chartchat.api.project import Project
from chartchat.api.turn import Turn
from chartchat.chart.fact_extraction import extract_chart_facts
from chartchat.errors import ChartChatError
from chartchat.evals import chart_comparison
from chartchat.evals.cases import Expectation, ExpectedFinding, Rows
from chartchat.models import templates
from chartchat.models.gateway import Gateway
from chartchat.models.messages import Message

Verdict = Literal["right", "wrong", "declined"]
MAX_GRADED_FINDINGS = 8
Score = Annotated[int, Field(ge=1, le=5)]


class JudgeScores(BaseModel):
    rationale: str
    answers: Score
    clear: Score
    careful: Score


def grade_conversation(project: Project, turn: Turn, expect: Expectation, directory: Path) -> tuple[Verdict, str]:
    if turn.status not in expect.status:
        return "declined" if turn.status in ("needs_input", "failed") else "wrong", f"{turn.status}: {turn.reply}"
    reason = next(iter(_list_mismatches(project, turn, expect, directory)), None)
    return ("wrong", reason) if reason else ("right", "")


def grade_findings(findings: Sequence[Finding], expected: ExpectedFinding) -> tuple[Verdict, str]:
    claims = [finding for finding in list(findings)[:MAX_GRADED_FINDINGS] if finding.kind != "overview"]
    if not expected.kinds:
        return ("wrong", f"claimed: {claims[0].headline}") if claims else ("right", "")
    for claim in claims:
        is_match = claim.kind in expected.kinds and set(expected.columns) <= set(claim.columns)
        if is_match and expected.names.casefold() in claim.text.casefold():
            return "right", ""
    return "declined", f"not among the first {MAX_GRADED_FINDINGS} findings"


def score_reply(judge: Gateway, turn: Turn) -> float:
    """Return the mean of the three scores, from 1 to 5, that `judge` gives the reply of `turn`."""
    facts = extract_chart_facts(turn.chart).listing() if turn.chart else ""
    task = templates.render_prompt(__file__, "judge", request=turn.request, reply=turn.reply, facts=facts)
    scores = judge.request_response("judge", [Message("user", task)], JudgeScores)
    return (scores.answers + scores.clear + scores.careful) / 3


def _list_mismatches(project: Project, turn: Turn, expect: Expectation, directory: Path) -> list[str]:
    mismatches = [
        f"the reply lacks {pattern!r}" for pattern in expect.reply if not re.search(pattern, turn.reply, re.I)
    ]
    if turn.chart is None:
        return mismatches
    if len(turn.charts) < expect.charts:
        mismatches.append(f"{len(turn.charts)} charts, not {expect.charts}")
    if expect.marks and not chart_comparison.list_mark_types(turn.chart) & set(expect.marks):
        mismatches.append(
            f"drew {', '.join(sorted(chart_comparison.list_mark_types(turn.chart)))}, not {' or '.join(expect.marks)}"
        )
    visible_text = chart_comparison.get_visible_text(turn.chart)
    mismatches += [
        f"lacks {text!r}" for text in expect.texts if not any(t in visible_text for t in text.casefold().split("|"))
    ]
    mismatches += [f"shows {text!r}" for text in expect.no_texts if text.casefold() in visible_text]
    tables = [_load_expected_rows(rows, directory) for rows in expect.rows]
    tables += [[list(row) for row in project.sql(expect.sql).rows]] if expect.sql else []
    if tables and not any(
        chart_comparison.has_expected_rows(chart_comparison.get_plotted_rows(turn.chart), table) for table in tables
    ):
        mismatches.append("the drawn values differ")
    return mismatches


def _load_expected_rows(rows: Rows | str, directory: Path) -> Rows:
    try:
        return list(json.loads((directory / rows).read_bytes())) if isinstance(rows, str) else rows
    except (OSError, ValueError) as error:
        raise ChartChatError(f"Cannot read the expected rows in {rows}: {error}") from error
