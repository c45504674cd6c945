"""Validation of data sources: a spec may read only the project's tables."""

from chartchat.chart.spec import Spec
from chartchat.chart.units import SpecNode, iter_objects
from chartchat.chart.validation.errors import build_validation_error
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.errors import format_suggestion

ONE_EMPTY_ROW: Spec = {"values": [{}]}  # for a layer that draws a reference line or a note once

_EXTERNAL_RESOURCE_MESSAGE = "a chart cannot load or link to anything outside the project. Remove it."
_PAINT_PROPERTIES = ("color", "fill", "stroke", "background", "cursor", "value", "range", "scheme")


def validate_sources(spec: Spec, dataset: Dataset) -> None:
    """Reject URLs, images and inline rows. Accepts any JSON, so it can run before schema validation."""
    if "datasets" in spec:
        raise build_validation_error(("datasets",), f"rows cannot be typed into a chart. {_suggest_table(dataset)}")
    for part in iter_objects(spec):
        if "params" in part.path and "value" in part.path:
            continue  # keyed by field names
        if isinstance(part.body.get("data"), dict):
            resolve_table(SpecNode((*part.path, "data"), part.body["data"]), dataset)
        mark = part.body.get("mark")
        if (mark.get("type") if isinstance(mark, dict) else mark) == "image":
            raise build_validation_error(
                (*part.path, "mark"), "an image mark could read files or the network. Use another mark."
            )
        for key, value in part.body.items():
            if key in ("url", "href") or (key.lower().endswith(_PAINT_PROPERTIES) and "url(" in str(value).lower()):
                raise build_validation_error((*part.path, key), _EXTERNAL_RESOURCE_MESSAGE)


def resolve_table(source: SpecNode, dataset: Dataset) -> Table | None:
    """Return the table that the `data` property `source` names, or None if it has no fields."""
    if not source.body or source.body == ONE_EMPTY_ROW:
        return None
    if "url" in source.body:
        raise build_validation_error(
            (*source.path, "url"), f"a chart cannot load data from a URL or a file. {_suggest_table(dataset)}"
        )
    if "format" in source.body and "values" not in source.body:
        raise build_validation_error((*source.path, "format"), "a table's columns already have their types. Remove it.")
    if extra := sorted(source.body.keys() - {"name"}):
        advice = 'For a reference line or a note, use {"datum": 100} or {"value": "text"} in the encoding.'
        raise build_validation_error(
            (*source.path, extra[0]), f"rows cannot be typed into a chart. {_suggest_table(dataset)} {advice}"
        )
    name = source.body["name"]
    if table := next((table for table in dataset.tables if table.name == name), None):
        return table
    names = [table.name for table in dataset.tables]
    raise build_validation_error(
        (*source.path, "name"), f"there is no table {name!r}. {format_suggestion(str(name), names)}"
    )


def _suggest_table(dataset: Dataset) -> str:
    example = dataset.tables[0].name if dataset.tables else "table"
    return f'Name a table or a view, as in "data": {{"name": "{example}"}}.'
