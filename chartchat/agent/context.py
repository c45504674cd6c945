"""What a model is told about the project. Every prompt gets its data from here, which `--private` relies on."""

import re

from chartchat.agent.state import StepOutcome, TurnContext
from chartchat.models import prompt_context
from chartchat.models.schemas import dump_compact_json
from chartchat.query.definitions import Definition, describe_definition, get_table_definitions
from chartchat.query.nodes import Constant, InSet, TextMatch, ValueGroups, walk_nodes

MAX_HISTORY_TURNS = 6
MAX_REQUEST_CHARACTERS = 300
MAX_REPLY_CHARACTERS = 300
MAX_OUTCOME_CHARACTERS = 600
MAX_OUTCOMES = 8
MAX_HINTED_VALUES = 10
MAX_DEFINITIONS = 20


def describe_tables(run: TurnContext) -> str:
    """Return the tables and the user's definitions. Columns of the request and the chart are always described."""
    dataset = run.workspace.dataset
    linked = {(table.name, column.id) for table, column in run.links.columns}
    linked |= {(table.name, column.id) for table, column, _ in run.links.values}
    chart_words = set(re.findall(r"\w+", dump_compact_json(run.workspace.spec)))
    linked |= {
        (table.name, column.id) for table in dataset.tables for column in table.columns if column.id in chart_words
    }
    definitions = [
        f"{item.term} means {item.text}" if run.private else describe_definition(item, table)
        for table in dataset.tables
        for item in get_table_definitions(dataset.definitions, table)
        if not run.private or any(item.text in text for text in run.draft.work.user_texts) or not _has_literals(item)
    ]
    lines = [prompt_context.describe_tables(dataset, linked, private=run.private)]
    lines += [f"The user's definitions: {'; '.join(definitions[-MAX_DEFINITIONS:])}"] if definitions else []
    return "\n".join(lines)


def _has_literals(definition: Definition) -> bool:
    return any(isinstance(node, Constant | InSet | TextMatch | ValueGroups) for node in walk_nodes(definition))


def describe_current_chart(run: TurnContext, *, with_spec: bool = False) -> str:
    """Return the current chart's title, slots and view SQL; its spec too if it has no slots, or `with_spec`."""
    if not run.workspace.spec:
        return ""
    return prompt_context.describe_chart(run.workspace.chart, private=run.private, with_spec=with_spec)


def list_linked_values(run: TurnContext) -> list[str]:
    """Return the cell values that the request seems to name."""
    linked_values = () if run.private else run.links.values[:MAX_HINTED_VALUES]
    return list(
        dict.fromkeys(f"{column.id} = {prompt_context.format_value(value)}" for _, column, value in linked_values)
    )


def list_history(run: TurnContext) -> list[str]:
    """Return the last turns in brief. The chart itself carries the effect of those before them."""
    lines = []
    for turn in run.history[-MAX_HISTORY_TURNS:]:
        reply = (
            turn.status
            if run.private
            else prompt_context.truncate_text(turn.reply.partition("\n")[0], MAX_REPLY_CHARACTERS)
        )
        lines.append(f"User: {prompt_context.truncate_text(turn.request, MAX_REQUEST_CHARACTERS)}\nYou: {reply}")
    return lines


def list_outcomes(run: TurnContext) -> list[str]:
    outcomes = [*run.draft.earlier, *run.draft.outcomes.values()][-MAX_OUTCOMES:]
    return [_describe_outcome(run, outcome) for outcome in outcomes]


def _describe_outcome(run: TurnContext, outcome: StepOutcome) -> str:
    text = outcome.redacted_text if run.private else prompt_context.truncate_text(outcome.text, MAX_OUTCOME_CHARACTERS)
    return f"{outcome.goal}: {'' if outcome.ok else 'FAILED. '}{text}"
