"""Parse the `details` of a model's plan. Each function raises a ChartChatError whose message is for the model."""

from typing import Any

from pydantic import BaseModel, ValidationError

from chartchat.agent.plan import Intent, Plan, Step
from chartchat.agent.state import TurnContext
from chartchat.data.semantics.overrides import SemanticOverride
from chartchat.data.table import Correction, Table
from chartchat.errors import InvalidRequestError
from chartchat.models.schemas import format_validation_error
from chartchat.query.definitions import Definition, describe_definition
from chartchat.query.nodes import Expression, Predicate, Query, is_aggregated

COMMON_KEYS = ("semantics", "save_as")  # allowed with any intent


def parse_details(run: TurnContext, intent: Intent, details: dict[str, Any]) -> Plan:
    """Return a plan of `intent` with everything that `details` gives it."""
    plan = Plan(intent=intent, export_path=_parse_export_path(run, intent, details))
    arguments = {key: value for key, value in details.items() if key not in COMMON_KEYS and value not in (None, "")}
    if intent == "correct":
        correction = _validate_model(Correction, arguments)
        if correction == Correction():
            raise InvalidRequestError("the correction is empty.")
        return plan.model_copy(update={"correction": correction})
    if intent not in ("define", "explain", "forecast", "compose"):
        return plan
    table = run.workspace.dataset.get_table(str(arguments.pop("table", "")) or None)
    if intent == "define":
        return plan.model_copy(update=_parse_definition(arguments, table))
    steps = _parse_subject(arguments.pop("measure", None), arguments.pop("where", None), table)
    return plan.model_copy(update={"arguments": arguments, "steps": steps})


def parse_semantic_overrides(run: TurnContext, details: dict[str, Any]) -> list[SemanticOverride]:
    """Return the corrections under "semantics", except those of a table that a model has corrected before."""
    entries, overrides = details.get("semantics") or [], []
    for entry in entries if isinstance(entries, list) else [entries]:
        if not isinstance(entry, dict):
            raise InvalidRequestError('"semantics" is a list of objects.')
        table = run.workspace.dataset.get_table(str(entry.get("table") or "") or None)
        ids = {key: table.column(str(entry[key])).id for key in ("column", "repeated_per") if entry.get(key)}
        override = _validate_model(SemanticOverride, entry | ids | {"table": table.name, "author": "model"})
        if override.additivity == "repeated" and not override.repeated_per:
            raise InvalidRequestError('"repeated" needs "repeated_per".')
        is_locked = any(
            stored.table == table.name and (stored.author == "model" or stored.column == override.column)
            for stored in run.stored_overrides
        )
        overrides += [] if is_locked or table.sql else [override]
    return overrides


def _parse_export_path(run: TurnContext, intent: Intent, details: dict[str, Any]) -> str | None:
    """Return the path under "save_as". It must be in the request, so that no cell can make a model write a file."""
    path = str(details.get("save_as") or "")
    typed_words = [word.strip("\"'“”,;()").rstrip(".!?") for word in run.draft.request.split()]
    is_typed = path in typed_words or (" " in path and f" {path}" in run.draft.request.replace('"', " "))
    if (path or intent == "export") and not (path and is_typed):
        raise InvalidRequestError('"save_as" must be a file name exactly as the user typed it; if there is none, ask.')
    return path or None


def _parse_definition(arguments: dict[str, Any], table: Table) -> dict[str, Any]:
    from chartchat.query.sql_parsing import parse_expression, parse_predicate

    term, sql = str(arguments.get("term", "")), str(arguments.get("sql") or arguments.get("where") or "")
    if not term or not sql:
        raise InvalidRequestError('a definition needs "term", and "sql" or "where".')
    value: Expression | Predicate = parse_expression(sql, table) if "sql" in arguments else parse_predicate(sql, table)
    definition = Definition(term, sql, table.name, value)
    return {"definitions": (definition,), "reply": f"Defined: {describe_definition(definition, table)}."}


def _parse_subject(measure_sql: Any, where_sql: Any, table: Table) -> tuple[Step, ...]:
    """Return the step that names what to explain or forecast; none for the current chart."""
    from chartchat.query.sql_parsing import parse_expression, parse_predicate

    if not measure_sql:
        if where_sql:
            raise InvalidRequestError('"where" needs "measure".')
        return ()
    measure = parse_expression(str(measure_sql), table)
    if not is_aggregated(measure):
        raise InvalidRequestError('"measure" must be an aggregate, such as sum(amount).')
    where = (parse_predicate(str(where_sql), table),) if where_sql else ()
    return (Step(goal="Compute the measure", query=Query(table.name, measures=(measure,), where=where)),)


def _validate_model[T: BaseModel](model: type[T], values: dict[str, Any]) -> T:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidRequestError(format_validation_error(error)) from error
