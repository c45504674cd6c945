"""The title and the sections of a report."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlglot

from chartchat.analysis.finding import Finding, Sentences
from chartchat.analysis.report import layout
from chartchat.analysis.subject import find_mentioned_columns
from chartchat.analysis.wording import MAX_NAME_LENGTH, format_column_name
from chartchat.chart import render
from chartchat.chart.chart import Chart
from chartchat.chart.fact_extraction import describe_chart, extract_chart_facts
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset
from chartchat.facts import Facts
from chartchat.query.labels import capitalize_phrase
from chartchat.query.nodes import get_column_ids

MAX_TABLE_ROWS = 40
MAX_DISPLAYED_TABLE_ROWS = 500  # for a chart that is itself a table


@dataclass(frozen=True)
class Section:
    """One chart. Its title is lifted out as `caption`, so that it wraps on a phone; `picture` is the SVG for print.

    A chart that is a table has no `spec`, and shows its `rows` instead. The first `label_count` cells are labels.
    """

    kind: str
    headline: str
    fact: str
    sentences: Sentences | None
    caption: str
    notes: tuple[str, ...]
    spec: Spec | None
    picture: str
    header: list[str]
    label_count: int
    rows: list[list[str]]
    omitted_row_count: int
    sql: list[str]


def derive_title(dataset: Dataset, files: Sequence[Path]) -> str:
    """Return the only table's title, or the file's name if there are several tables or the title is like "Sheet1"."""
    first = dataset.get_table()
    name = first.title or first.name
    is_generic = (
        re.fullmatch(r"(sheet|data|table)\W*\d*", name, re.IGNORECASE) or sum(not t.sql for t in dataset.tables) > 1
    )
    return capitalize_phrase(
        re.sub(r"_|(?<=[a-z])-(?=[a-z])", " ", files[0].stem if is_generic and len(files) == 1 else name)
    )


def sort_by_focus(charts: Sequence[Chart], focus: str) -> list[Chart]:
    """Return `charts` with those about the columns that `focus` names first."""
    focus_ids = find_mentioned_columns(focus, charts[0].dataset) if charts else set()
    return sorted(charts, key=lambda chart: not (chart.query and focus_ids.intersection(get_column_ids(chart.query))))


def build_finding_section(finding: Finding) -> Section:
    return _build_section(finding.kind, finding.headline.rstrip("."), finding.chart, finding.facts, finding.sentences)


def build_chart_section(chart: Chart) -> Section:
    return _build_section("chart", chart.title or describe_chart(chart), chart, extract_chart_facts(chart), None)


def _build_section(kind: str, headline: str, chart: Chart, facts: Facts, sentences: Sentences | None) -> Section:
    spec = {key: value for key, value in chart.inlined.spec.items() if key != "usermeta"}
    heading = spec.pop("title", "")
    subtitle = heading.get("subtitle", "") if isinstance(heading, dict) else ""
    notes = dict.fromkeys(
        [*(subtitle if isinstance(subtitle, list) else [subtitle]), *chart.notes, *chart.footer_lines]
    )
    grid = facts.grids[0]
    is_table = chart.definition is not None and str(chart.definition.encoding.kind) == "table"
    if chart.definition and not chart.definition.style.height:
        spec = layout.apply_compact_height(spec, len(grid.rows) if len(grid.axes) == 1 else 0)
    rows = [
        [
            *labels,
            *(
                "" if value is None else measure.format_value(value)
                for measure, value in zip(grid.measures, values, strict=True)
            ),
        ]
        for labels, values in grid.rows[: MAX_DISPLAYED_TABLE_ROWS if is_table else MAX_TABLE_ROWS]
    ]
    views = [f"-- The view {t.name}\n{format_sql(t.sql)}" for t in chart.dataset.tables if t.sql and t.name in grid.sql]
    return Section(
        kind=kind,
        headline=headline,
        fact=sentences.fact if sentences else facts.summary(),
        sentences=sentences,
        caption=_abbreviate_column_names(chart.title if sentences else describe_chart(chart), chart),
        notes=tuple(_abbreviate_column_names(note, chart) for note in notes if note),
        spec=None if is_table else spec,
        picture="" if is_table else base64.b64encode(render.render_svg(spec).encode()).decode(),
        header=[axis.name for axis in grid.axes] + [measure.name for measure in grid.measures],
        label_count=len(grid.axes),
        rows=rows,
        omitted_row_count=len(grid.rows) - len(rows),
        sql=[*views, *map(format_sql, facts.queries)],
    )


def _abbreviate_column_names(text: str, chart: Chart) -> str:
    """Return `text` with very long column names, such as survey questions, shortened as they are in findings."""
    for column in (column for table in chart.dataset.tables if not table.sql for column in table.columns):
        if len(column.name) > MAX_NAME_LENGTH:
            text = text.replace(column.name, format_column_name(column))
    return text


def format_sql(sql: str) -> str:
    try:
        return sqlglot.transpile(sql, read="duckdb", write="duckdb", pretty=True)[0]
    except sqlglot.errors.SqlglotError:
        return sql
