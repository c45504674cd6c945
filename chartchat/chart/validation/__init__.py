"""The gate: the only function through which a chart's spec changes."""

from chartchat.chart import patterns
from chartchat.chart.spec import Patch, Spec
from chartchat.chart.validation import dry_run, encodings, json_schema, sources
from chartchat.chart.validation.patching import apply_json_patch
from chartchat.data.dataset import Dataset


def apply_patch(spec: Spec, patch: Patch, dataset: Dataset) -> Spec:
    """Return `spec` with `patch` applied, or raise InvalidRequestError. `spec` is {} for a new chart, and is not
    mutated.
    """
    result = apply_json_patch(spec, patch)
    dataset = patterns.attach_result_table(result, dataset)
    sources.validate_sources(result, dataset)
    json_schema.validate_schema(result)
    encodings.validate_encodings(result, dataset)
    dry_run.validate_by_dry_run(result)
    return result
