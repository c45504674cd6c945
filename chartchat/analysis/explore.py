"""Search all rows for patterns, then draw and describe the best of them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from chartchat import cancel, events
from chartchat.analysis import charts
from chartchat.analysis.candidate import Candidate
from chartchat.analysis.finding import Exploration, Finding
from chartchat.analysis.subject import find_mentioned_columns
from chartchat.analysis.table import AnalysisTable, build_analysis_tables
from chartchat.analysis.wording import format_column_name
from chartchat.data.dataset import Dataset
from chartchat.errors import ClarificationRequired, DataError, InvalidRequestError, QueryError, RenderError
from chartchat.query.nodes import get_column_ids

if TYPE_CHECKING:
    from chartchat.models.gateway import Gateway

__all__ = ["Exploration", "Finding", "explore"]

MAX_FINDINGS = 8
MIN_FINDINGS = 4  # overviews are added up to this count
RESERVE_CANDIDATES = 4
MIN_NOTABLE_MOVEMENT = 0.3  # the relative change from the first third of the periods to the last


def explore(dataset: Dataset, gateway: Gateway | None = None, *, focus: str = "") -> Exploration:
    """Return the findings. With a `gateway`, a model selects and rewords them, and may add charts."""
    from chartchat.analysis.stages.runner import StageRunner

    stage_runner = StageRunner(dataset, gateway, focus)
    focus_ids = find_mentioned_columns(focus, dataset)
    tables, dropped = build_analysis_tables(dataset, focus_ids, stage_runner.classify_columns())
    claims = search_tables(tables, focus_ids)
    dropped += [note for table in tables for note in table.notes]
    claims, proposed = stage_runner.select_candidates(claims, tables)
    overviews = _select_overviews(tables, claims[:MAX_FINDINGS])
    # A large move in the main measure is worth seeing even where no trend can be claimed.
    if overviews and overviews[0].effect_size >= MIN_NOTABLE_MOVEMENT:
        claims.insert(min(len(claims), 1), overviews.pop(0))
    findings = _build_findings(claims, MAX_FINDINGS - len(proposed), dropped)
    findings += _build_findings(proposed, len(proposed), dropped)
    findings += _build_findings(overviews, MIN_FINDINGS - len(findings), dropped)
    if not findings and not dropped:
        dropped.append("No chart was drawn: no number, date or group varies from row to row.")
    if focus and not focus_ids and not gateway:
        dropped.append(f"The focus “{focus}” names no column or value in this data, so it changed nothing.")
    findings = stage_runner.reword_findings(findings)
    return Exploration(tuple(findings), (*dropped, *stage_runner.notes), stage_runner.about)


def search_tables(tables: Sequence[AnalysisTable], focus_ids: Collection[str] = ()) -> list[Candidate]:
    """Return the candidates that pass the control of false discoveries, best first."""
    # NumPy and SciPy load only when there is something to search.
    from chartchat.analysis import ranking
    from chartchat.analysis.search import (
        confounders,
        correlations,
        groups,
        latest_change,
        moments,
        row_outliers,
        time_series,
    )

    stages = {
        "Comparing groups": groups,
        "Following time": time_series,
        "Explaining the latest change": latest_change,
        "Pairing measures": correlations,
        "Seeking outliers": row_outliers,
    }
    tests: list[Candidate | None] = []
    events.emit_event(events.Progress("Measuring the columns"))
    tables = [moments.add_summary_statistics(table) for table in tables]
    for index, (stage, module) in enumerate(stages.items()):
        events.emit_event(events.Progress(stage, index / len(stages)))
        for table in tables:
            try:
                tests += module.find_candidates(table)
            except QueryError as error:
                table.notes.append(f"{stage} stopped early in {table.source.name}: {error}")
    return [
        confounders.annotate_confounder(candidate)
        for candidate in ranking.rank_candidates(tests, focus_ids, MAX_FINDINGS + RESERVE_CANDIDATES)
    ]


def _select_overviews(tables: Sequence[AnalysisTable], claims: Sequence[Candidate]) -> list[Candidate]:
    """Return overviews, each table's first before any table's second, without those that `claims` already draw."""
    from chartchat.analysis.overview import generate_overviews

    def get_chart_signature(candidate: Candidate) -> tuple[object, ...]:
        query = candidate.definition.query
        return query.source, query.dimensions, tuple(map(get_column_ids, query.measures))

    used_signatures = set(map(get_chart_signature, claims))
    rounds = zip_longest(*(generate_overviews(table) for table in tables))
    return list(
        {
            get_chart_signature(c): c
            for row in rounds
            for c in row
            if c and get_chart_signature(c) not in used_signatures
        }.values()
    )


def _build_findings(candidates: Iterable[Candidate], max_count: int, dropped: list[str]) -> list[Finding]:
    findings: list[Finding] = []
    for candidate in candidates:
        if len(findings) >= max_count:
            break
        cancel.raise_if_cancelled()
        events.emit_event(events.Progress("Drawing findings", len(findings) / max_count))
        try:
            findings.append(charts.build_finding(candidate))
        except (InvalidRequestError, DataError, ClarificationRequired, QueryError, RenderError) as error:
            column_names = " and ".join(format_column_name(column) for column in candidate.columns)
            dropped.append(f"The {candidate.kind} chart of {column_names} was dropped: {error}")
    return findings
