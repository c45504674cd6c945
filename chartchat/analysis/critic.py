"""The critic stage by itself, for evals that count the errors that it detects."""

from chartchat.analysis.stages import runner, schemas
from chartchat.chart.patterns.slots import PatternCall
from chartchat.data.dataset import Dataset
from chartchat.models import prompt_context
from chartchat.models.gateway import Gateway


def is_chart_rejected(dataset: Dataset, gateway: Gateway, purpose: str, call: PatternCall) -> bool:
    """Return whether the critic corrects the chart `call`, which is meant to serve `purpose`."""
    private = gateway.settings.private
    slots = call.model_dump_json(
        exclude_defaults=True, include={"pattern", *prompt_context.STRUCTURAL_SLOTS} if private else None
    )
    tables = prompt_context.describe_tables(dataset, private=private)
    return bool(
        runner.call_stage(gateway, "critic", schemas.Review, tables=tables, charts=[(purpose, slots)]).corrections
    )
