"""The text of a turn. A model's is verified against the facts; code writes its own from them."""

from collections.abc import Sequence
from typing import Any

from chartchat.agent import builtin
from chartchat.agent.plan import Step
from chartchat.agent.response_schemas import StepResponse
from chartchat.agent.state import TurnContext
from chartchat.chart.chart import Chart
from chartchat.chart.fact_extraction import (
    describe_chart,
    extract_chart_facts,
    extract_sql_facts,
    list_absent_labels,
    list_known_names,
)
from chartchat.data import guard
from chartchat.data.semantics.overrides import SemanticOverride
from chartchat.facts import Facts
from chartchat.facts.queries import answer_query, extract_query_facts
from chartchat.facts.summary import answer_from_grid
from chartchat.query.labels import join_phrases
from chartchat.query.resolve import ResolvedQuery, resolve_query

MAX_SUMMARIZED_CHARTS = 3
REDACTED_VERIFICATION_ERROR = "it states something that cannot be verified. Use no figures, ranks or group names."


def collect_turn_facts(run: TurnContext) -> Facts:
    """Return the facts of every chart and every query of the turn."""
    query_facts = [*map(extract_query_facts, _resolve_typed_queries(run)), *_collect_sql_facts(run)]
    facts = sum([*map(extract_chart_facts, run.workspace.charts), *query_facts], Facts())
    return facts + Facts(absent_labels=list_absent_labels(run.workspace.dataset, facts))


def verify_text(run: TurnContext, text: str, facts: Facts) -> str | None:
    """Return what is false or unproven in a model's `text`, as a message for that model."""
    errors = facts.verify(text, quoted=run.draft.work.user_texts, names=list_known_names(run.workspace.dataset))
    return REDACTED_VERIFICATION_ERROR if errors and run.private else " ".join(errors) or None


def remove_false_sentences(run: TurnContext, text: str, facts: Facts) -> str:
    return facts.remove_false_sentences(
        text, quoted=run.draft.work.user_texts, names=list_known_names(run.workspace.dataset)
    )


def select_choices(run: TurnContext, choices: Sequence[str]) -> tuple[str, ...]:
    """Return those of a model's `choices` that make no claim. Each is a request, so it is verified as a question."""
    lines = (" ".join(choice.split()) for choice in choices)
    return tuple(line for line in lines if line and not verify_text(run, f"{line.rstrip('.?')}?", Facts()))


def describe_overrides(run: TurnContext, overrides: Sequence[SemanticOverride]) -> str:
    """Return a sentence that tells the user how a model corrected the meaning of columns."""
    changes = []
    for override in overrides:
        table = run.workspace.dataset.get_table(override.table)
        properties = override.model_dump(exclude={"table", "column", "author"}, exclude_none=True)
        values = ", ".join(f"{name} is {value}".replace("_", " ") for name, value in properties.items())
        changes.append(f"{table.column(override.column).name if override.column else table.name} ({values})")
    return f"The model corrected how this project reads {join_phrases(changes)}."


def build_steps(run: TurnContext, responses: Sequence[StepResponse]) -> tuple[Step, ...]:
    """Return the steps of a model. Goals are shown before any fact exists, so one that makes a claim gets a label."""
    steps = [response.to_step() for response in responses]
    if any("{f" in step.model_dump_json() for step in steps):  # a title, whose fact numbers last only for this prompt
        facts = collect_turn_facts(run)
        steps = [
            step.model_copy(
                update={"goal": facts.bind_references(step.goal), "arguments": _bind_references(step.arguments, facts)}
            )
            for step in steps
        ]
    return tuple(
        step
        if step.goal and not verify_text(run, step.goal, Facts())
        else step.model_copy(update={"label": f"Step {number}"})
        for number, step in enumerate(steps, 1)
    )


def build_reply(run: TurnContext) -> str:
    """Return a line for each chart and query of the turn: for a question, its answer first."""
    charts, plan = run.workspace.charts, run.draft.plan
    if len(charts) > MAX_SUMMARIZED_CHARTS:
        return "\n".join(f"{describe_chart(chart)}." for chart in charts)
    lines = [_describe_result(chart, is_question=plan.is_question or plan.intent == "answer") for chart in charts]
    lines += [
        answer_query(resolved, extract_query_facts(resolved).grids[0]) for resolved in _resolve_typed_queries(run)
    ]
    if plan.intent == "answer" or any(step.tool == "query_data" for step in plan.steps):
        lines += [answer_from_grid(grid) for facts in _collect_sql_facts(run) for grid in facts.grids]
    return "\n".join(dict.fromkeys(lines))


def list_assumptions(run: TurnContext) -> list[str]:
    """Return what the user must know about the turn's numbers: its queries' notes, and the reader's assumptions."""
    dataset, resolved_queries = run.workspace.dataset, _resolve_typed_queries(run)
    resolved_queries += [resolve_query(chart.query, dataset) for chart in run.workspace.charts if chart.query]
    notes = [f"{note}." for resolved in resolved_queries for note in resolved.notes]
    if not any(table.assumptions or any(column.assumptions for column in table.columns) for table in dataset.tables):
        return notes
    statements = [resolved.sql for resolved in resolved_queries] + run.draft.work.queries
    statements += [result.sql for chart in run.workspace.charts if not chart.query for result in chart.inlined.results]
    for sql in statements:  # it grows by the SQL of each view that is read
        tables = [dataset.get_table(name) for name in guard.parse_select(sql).tables]
        statements += [table.sql for table in tables if table.sql and table.sql not in statements]
        columns = [column for _, column in dataset.get_referenced_columns(sql)]
        notes += [assumption.text for table in tables for assumption in table.assumptions]
        notes += [assumption.text for column in columns for assumption in column.assumptions]
    return notes


def build_advice(run: TurnContext, intent: str) -> str:
    suggestions = "; ".join(f'"{request}"' for request in builtin.list_suggestions(run.workspace.dataset))
    prefix = "I could not tell what to draw from these columns. " if intent == "ask" else ""
    return f"{prefix}These requests fit the data: {suggestions}."


def _describe_result(chart: Chart, *, is_question: bool) -> str:
    facts = extract_chart_facts(chart)
    if not is_question:
        return f"{describe_chart(chart)}. {facts.summary()}".strip()
    if chart.query:
        return answer_query(resolve_query(chart.query, chart.dataset), facts.grids[0])
    return f"{facts.summary()} {describe_chart(chart)}.".strip()


def _bind_references(value: Any, facts: Facts) -> Any:
    if isinstance(value, dict):
        return {key: _bind_references(item, facts) for key, item in value.items()}
    if isinstance(value, list):
        return [_bind_references(item, facts) for item in value]
    return facts.bind_references(value) if isinstance(value, str) and "{f" in value else value


def _resolve_typed_queries(run: TurnContext) -> list[ResolvedQuery]:
    return [resolve_query(query, run.workspace.dataset) for query in run.draft.work.typed_queries]


def _collect_sql_facts(run: TurnContext) -> list[Facts]:
    work = run.draft.work
    return [extract_sql_facts(run.workspace.dataset, sql, work.user_texts) for sql in dict.fromkeys(work.queries)]
