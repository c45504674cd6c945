"""Reads the definition that a spec stores under `usermeta`, and resolves the spec against today's data."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from chartchat.chart.definition import ChartDefinition, Edit, SetStyle
from chartchat.chart.patterns.builder import BuiltChart, build_chart, compute_fingerprint
from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.result_table import RESULT_TABLE
from chartchat.chart.patterns.revision import build_new_chart, revise_chart
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects
from chartchat.data.dataset import Dataset
from chartchat.data.result import Result
from chartchat.errors import InvalidRequestError
from chartchat.query.resolve import ResolvedQuery

DEFINITION_KEY = "definition"
TABLE_DEFINITION_KEY = "table_definition"  # of a custom chart that still reads the generated table
CUSTOM_CHART_MESSAGE = (
    "This is a custom chart, so only its title, size and theme can be changed this way. "
    "Change it with a JSON Patch (edit_chart), undo back to before it was patched, or start a new chart."
)


@dataclass(frozen=True)
class Drawing:
    """What is drawn for a stored spec: `spec` over `dataset`, which includes the generated table.

    `query_result` is the result behind that table.
    """

    spec: Spec
    dataset: Dataset
    query_result: Result | None = None
    listed_query: ResolvedQuery | None = None  # set if the marks hold a computed layout and not the numbers


def read_definition(spec: Spec, key: str = DEFINITION_KEY) -> ChartDefinition | None:
    """Return the definition of `spec`, or None for a custom chart."""
    metadata = spec.get("usermeta")
    if not isinstance(metadata, dict) or key not in metadata:
        return None
    try:
        return msgspec.convert(metadata[key], ChartDefinition)
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"usermeta.{key} is not a chart definition: {error}. Remove it.") from error


def build_spec(definition: ChartDefinition, dataset: Dataset) -> Spec:
    """Return the spec of a new chart. It has not passed the gate."""
    return build_new_chart(definition, dataset).spec


def edit_spec(spec: Spec, edits: Sequence[Edit], dataset: Dataset) -> Spec:
    """Return `spec` after `edits`. A custom chart takes only a title, a subtitle, a size or a theme."""
    if definition := read_definition(spec):
        return keep_metadata(spec, revise_chart(definition, edits, dataset).spec)
    return _restyle_custom_spec(spec, edits)


def rebuild_spec(spec: Spec, dataset: Dataset) -> Spec:
    """Return `spec` built again on `dataset`, or unchanged if it is a custom chart or the data does not change it."""
    definition = read_definition(spec)
    if definition is None:
        return spec
    rebuilt = build_chart(definition, dataset).spec
    is_current = spec["usermeta"].get("fingerprint") == rebuilt["usermeta"]["fingerprint"]
    return spec if is_current else keep_metadata(spec, rebuilt)


def attach_result_table(spec: Spec, dataset: Dataset) -> Dataset:
    """Return `dataset` with the generated table of `spec`, if the spec reads one."""
    definition = read_definition(spec) or read_definition(spec, TABLE_DEFINITION_KEY)
    if definition is None or not _reads_result_table(spec):
        return dataset
    return _attach_table(build_chart(definition, dataset), dataset)


def prepare_drawing(spec: Spec, dataset: Dataset) -> Drawing:
    """Return what to draw for `spec`. A chart with a definition is built again, unless a repair has changed it."""
    definition = read_definition(spec)
    table_definition = definition or read_definition(spec, TABLE_DEFINITION_KEY)
    if table_definition is None:
        return Drawing(spec, dataset)
    built = build_chart(table_definition, dataset)
    metadata, drawn = spec["usermeta"], spec
    if definition:
        is_current = metadata.get("fingerprint") == built.spec["usermeta"]["fingerprint"]
        is_repaired = metadata.get("fingerprint") != compute_fingerprint(spec)
        drawn = spec if is_current and is_repaired else built.drawn_spec | {"usermeta": metadata}
    if not _reads_result_table(drawn):
        return Drawing(drawn, dataset)
    listed_query = built.plot.resolved if KINDS[built.plot.kind].has_computed_layout else None
    return Drawing(drawn, _attach_table(built, dataset), built.plot.result, listed_query)


def keep_metadata(old: Spec, new: Spec) -> Spec:
    """Return `new` with the list of generated texts that `old` has, which are verified again after each change."""
    claims = old.get("usermeta", {}).get("claims")
    return new | {"usermeta": new["usermeta"] | {"claims": claims}} if claims else new


def _restyle_custom_spec(spec: Spec, edits: Sequence[Edit]) -> Spec:
    settings: Spec = {}
    for edit in edits:
        if not isinstance(edit, SetStyle):
            raise InvalidRequestError(CUSTOM_CHART_MESSAGE)
        given = {name: value for name, value in msgspec.to_builtins(edit.style).items() if name != "type"}
        settings |= dict.fromkeys(edit.cleared) | given
    if settings.keys() - {"title", "subtitle", "theme", "width", "height"}:
        raise InvalidRequestError(CUSTOM_CHART_MESSAGE)

    def update_object(target: Spec, keys: dict[str, str]) -> Spec:
        updated = target | {key: settings[name] for name, key in keys.items() if name in settings}
        return {key: value for key, value in updated.items() if value is not None or key not in keys.values()}

    result, title, sides = dict(spec), spec.get("title", ""), {"width": "width", "height": "height"}
    if settings.keys() & {"title", "subtitle"}:
        title = title if isinstance(title, dict) else {"text": title}
        result["title"] = {"text": ""} | update_object(title, {"title": "text", "subtitle": "subtitle"})
    if "theme" in settings:
        result["usermeta"] = update_object(spec.get("usermeta", {}), {"theme": "theme"})
    return result | {"spec": update_object(spec["spec"], sides)} if "spec" in spec else update_object(result, sides)


def _reads_result_table(spec: Spec) -> bool:
    return any(part.body.get("data") == {"name": RESULT_TABLE} for part in iter_objects(spec))


def _attach_table(built: BuiltChart, dataset: Dataset) -> Dataset:
    return dataset.with_tables([*(table for table in dataset.tables if table.name != RESULT_TABLE), built.table])
