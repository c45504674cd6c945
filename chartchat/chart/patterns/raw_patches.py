"""Reconciles a raw JSON Patch with the definition of the chart that it was applied to.

A change of presentation becomes an override, and a swapped field, aggregate or simple filter becomes an edit. After any
other change the chart is a custom chart, which has no definition and none of the labels that came from it.
"""

from collections.abc import Iterator
from copy import deepcopy, replace
from typing import Any, Literal

from jsonpointer import JsonPointer

from chartchat.chart import spec_edits
from chartchat.chart.definition import Edit, Encoding, SetEncoding, SetOverrides, SetQuery, SetStyle, Style, apply_edits
from chartchat.chart.patterns import revision
from chartchat.chart.patterns.builder import BuiltChart, build_chart
from chartchat.chart.patterns.custom_charts import expire_filter_line, make_custom_spec
from chartchat.chart.patterns.layout import MAIN, disassemble_spec, flip_channels, get_mark_type
from chartchat.chart.patterns.lowering.dimensions import split_dimension
from chartchat.chart.patterns.lowering.measures import split_windows
from chartchat.chart.patterns.overrides import reads_fields
from chartchat.chart.patterns.result_table import RESULT_TABLE
from chartchat.chart.patterns.spec_reading import (
    DATA_KEYS,
    UnreadableError,
    get_channel_source,
    join_lines,
    list_lines,
    normalize_title,
    read_channel,
    read_filter,
)
from chartchat.chart.patterns.stored import DEFINITION_KEY, TABLE_DEFINITION_KEY, keep_metadata, read_definition
from chartchat.chart.spec import Patch, Spec
from chartchat.data.dataset import Dataset
from chartchat.errors import DataError, InvalidRequestError
from chartchat.query import edits as query_edits
from chartchat.query import nodes
from chartchat.query.nodes import Expression

_SWAPPABLE_KINDS = ("bar", "line", "area")
_POINT_MARKS = ("point", "circle", "square", "tick")
_GROUPING_CHANNELS = {"color": "color", "fill": "color", "facet": "facet", "row": "facet", "column": "facet"}
_OFFSET_CHANNELS = ("xOffset", "yOffset")
_INTERNAL_METADATA = (
    DEFINITION_KEY,
    TABLE_DEFINITION_KEY,
    "fingerprint",
    "claims",
    "filter_line",
    spec_edits.UNDO_LOG_KEY,
)


def retarget_patch(spec: Spec, patch: Patch) -> Patch:
    """Return `patch` with "/mark" and "/encoding" addressing the main layer, if `spec` is generated and layered."""
    view = spec.get("spec", spec)
    names = [layer.get("name") for layer in view.get("layer", ())] if read_definition(spec) else []
    if MAIN not in names or not isinstance(patch, list):
        return patch
    prefix = f"{'/spec' * ('spec' in spec)}/layer/{names.index(MAIN)}"

    def retarget_operation(operation: Any) -> Any:
        path = operation.get("path") if isinstance(operation, dict) else None
        is_main = isinstance(path, str) and path.split("/")[1:2] in (["mark"], ["encoding"])
        return operation | {"path": f"{prefix}{path}"} if is_main else operation

    is_restructured = any(isinstance(item, dict) and item.get("path") in ("", "/layer", "/spec") for item in patch)
    return patch if is_restructured else list(map(retarget_operation, patch))


def reconcile_spec(spec: Spec, patched: Spec, dataset: Dataset) -> Spec:
    """Return the spec to store for `patched`, which is `spec` after a raw patch. It has not passed the gate."""
    definition = read_definition(patched)
    if definition is None or patched == spec:
        return expire_filter_line(spec, patched)
    built = build_chart(definition, dataset)
    if definition != read_definition(spec):  # the spec of another chart was pasted in
        dataset.check_derived(built.plot.resolved.sql)
        spec = built.spec
    old, new = spec_edits.revert_repairs(spec), spec_edits.revert_repairs(patched)
    before, after = disassemble_spec(old), disassemble_spec(new)
    assert before is not None
    try:
        if after is None:
            raise UnreadableError
        edits = _PatchReader(built, deepcopy(before), deepcopy(after)).read_edits()
        return keep_metadata(patched, revision.revise_chart(definition, edits, dataset).spec)
    except UnreadableError, InvalidRequestError, DataError:
        return make_custom_spec(built, before, after, new)


class _PatchReader:
    """Takes each difference between the documents `before` and `after` that it has read out of both."""

    def __init__(self, built: BuiltChart, before: Spec, after: Spec) -> None:
        self._built, self._plot, self._before, self._after = built, built.plot, before, after
        self._definition = built.definition
        self._edits: list[Edit] = []
        self._is_plain = before["data"] != {"name": RESULT_TABLE}

    def read_edits(self) -> list[Edit]:
        if self._after.get("data") != self._before["data"] or "data" in self._after["layers"][MAIN]:
            raise UnreadableError
        self._read_filters()
        self._read_mark()
        self._read_channels()
        self._read_style()
        overrides = list(self._read_overrides())
        paths = [operation["path"] for operation in overrides]
        kept = (
            old for old in self._definition.overrides if not any(f"{old['path']}/".startswith(f"{p}/") for p in paths)
        )
        return [*self._edits, SetOverrides((*kept, *overrides), len(overrides))]

    def _add_edit(self, edit: Edit) -> None:
        self._edits.append(edit)
        self._definition = apply_edits(self._definition, [edit])

    def _read_filters(self) -> None:
        old, new = self._before.pop("transform", []), self._after.pop("transform", [])
        if old == new:
            return
        if not isinstance(new, list) or not all(isinstance(step, dict) and step.keys() == {"filter"} for step in new):
            raise UnreadableError
        table, query = self._plot.resolved.table, self._definition.query

        def read_steps(steps: list[Spec]) -> list[nodes.Predicate]:
            return [predicate for step in steps for predicate in read_filter(step["filter"], table)]

        removed = {c for test in read_steps([s for s in old if s not in new]) for c in nodes.get_column_ids(test)}
        added = read_steps([step for step in new if step not in old])
        # The filters on a column are replaced together, since one of them may have become several steps.
        added += [t for t in read_steps([step for step in new if step in old]) if removed & {*nodes.get_column_ids(t)}]
        kept = tuple(test for test in query.where if removed.isdisjoint(nodes.get_column_ids(test)))
        if removed and kept == query.where and not added:  # an implicit filter, which the query would add again
            raise UnreadableError
        for node in (node for test in added for node in nodes.walk_nodes(test) if isinstance(node, nodes.InSet)):
            column = table.column(nodes.get_column_ids(node)[0])
            if (
                column.type == "text"
                and column.distinct <= len(column.values)
                and set(node.values) - set(column.values)
            ):
                raise UnreadableError  # the checks name the nearest value
        self._add_edit(SetQuery(replace(query, where=(*kept, *added))))

    def _read_mark(self) -> None:
        old, new = (document["layers"][MAIN] for document in (self._before, self._after))
        old_type, new_type = get_mark_type(old), get_mark_type(new)
        if new_type == old_type:
            return
        if self._plot.kind in _SWAPPABLE_KINDS and new_type in _SWAPPABLE_KINDS:
            self._add_edit(SetEncoding(Encoding(new_type)))  # type: ignore[arg-type]
            old["mark"] = {key: value for key, value in old["mark"].items() if key in new["mark"]} | {"type": new_type}
        elif (
            new_type not in _POINT_MARKS
            or old_type not in (*_POINT_MARKS, "bar", "line")
            or self._built.layout.is_stacked
        ):
            raise UnreadableError

    def _read_channels(self) -> None:
        old, new = (document["layers"][MAIN]["encoding"] for document in (self._before, self._after))
        for document, encoding in ((self._before, old), (self._after, new)):
            encoding |= {"facet": document.pop("facet")} if "facet" in document else {}
        is_swapped = all(
            get_channel_source(old.get(a)) == get_channel_source(new.get(b)) != {} for a, b in ("xy", "yx")
        )
        if is_swapped and self._plot.kind in ("bar", "histogram", "box", "strip"):
            self._add_edit(SetEncoding(Encoding(horizontal=self._built.layout.value_axis != "x")))
            self._before["layers"][MAIN]["encoding"] = old = flip_channels(old)
            for name in "xy":  # their orders and label angles were chosen for the other direction
                new[name] |= {
                    key: old[name][key]
                    for key in ("sort",)
                    if new[name].get(key) in ("x", "y", "-x", "-y") and key in old[name]
                }
        for name in sorted({*old, *new} - {"tooltip", "order"}, key=lambda name: name in _OFFSET_CHANNELS):
            if get_channel_source(old.get(name)) != get_channel_source(new.get(name)):
                self._read_channel(name, old, new)
            elif name in "xy" and _get_stacking(old.get(name)) != (stack := _get_stacking(new.get(name))) and stack:
                self._add_edit(SetEncoding(Encoding(stack=stack)))
                old[name]["stack"] = new[name]["stack"] = None
        self._read_sort(old, new)
        grouping = [get_channel_source(channel) for name, channel in new.items() if name not in ("tooltip", "order")]
        for name in ("tooltip", "order"):
            listed = new.get(name) if isinstance(new.get(name), list) else [new.get(name)]
            sources = [get_channel_source(channel) for channel in listed if new.get(name) != old.get(name)]
            regroups = any(source and "aggregate" not in source and source not in grouping for source in sources)
            if regroups and self._plot.is_grouped and self._is_plain:
                raise UnreadableError
        for document, encoding in ((self._before, old), (self._after, new)):
            document |= {"facet": encoding.pop("facet")} if "facet" in encoding else {}

    def _read_channel(self, name: str, old: Spec, new: Spec) -> None:
        """Read the edit that gives the channel `name` its field in `new`, and make `old` agree."""
        query, current = self._definition.query, self._find_expression(name)
        if not get_channel_source(new.get(name)):
            if name in _OFFSET_CHANNELS:
                self._add_edit(SetEncoding(Encoding(stack="stacked")))
            elif name in _GROUPING_CHANNELS and current in query.dimensions:
                is_shown = any(get_channel_source(channel) == get_channel_source(old[name]) for channel in new.values())
                removal = query_edits.RemoveDimension(query.dimensions.index(current))
                self._add_edit(SetEncoding(cleared=("color",)) if is_shown else removal)
            else:
                raise UnreadableError
            del old[name]
            return
        expression = self._read_expression(old.get(name) or {}, new[name], current)
        is_grouping = not nodes.is_aggregated(expression) and new[name].get("type", "nominal") != "quantitative"
        if name in _OFFSET_CHANNELS and expression in query.dimensions:
            self._add_edit(SetEncoding(Encoding(stack="grouped")))
        elif current is None and name in _GROUPING_CHANNELS and is_grouping:
            self._add_edit(query_edits.AddDimension(expression))
            self._add_edit(SetEncoding(Encoding(**{_GROUPING_CHANNELS[name]: expression})))  # type: ignore[arg-type]
            if name != "color":
                del new[name]
        elif current in query.measures and nodes.is_aggregated(expression) == self._plot.is_grouped:
            self._add_edit(query_edits.ReplaceMeasure(expression, query.measures.index(current)))
        elif current in query.dimensions and not nodes.is_aggregated(expression) and expression not in query.dimensions:
            self._add_edit(query_edits.ReplaceDimension(expression, query.dimensions.index(current)))
        else:
            raise UnreadableError
        if name in new:  # what the patch left of the old field's definition is generated again
            keys = (*DATA_KEYS, "type")
            kept = {key: value for key, value in (old.get(name) or {}).items() if key in new[name] and key not in keys}
            old[name], new[name] = kept, {key: value for key, value in new[name].items() if key not in keys}

    def _read_sort(self, old: Spec, new: Spec) -> None:
        """Read a new order of the category axis, unless it is a list of values, which stays an override."""
        name, other = ("y", "x") if self._built.layout.value_axis == "x" else ("x", "y")
        sort = new[name].get("sort") if isinstance(new.get(name), dict) else None
        if sort in (None, old.get(name, {}).get("sort")) or not self._plot.is_grouped or self._edits:
            return
        if sort in ("ascending", "descending"):
            order = nodes.Order(self._find_expression(name), sort == "descending")
        elif sort in (other, f"-{other}"):
            order = nodes.Order(None, sort != other)
        elif isinstance(sort, dict) and "op" in sort and self._is_plain:
            key = read_channel({"field": sort.get("field"), "aggregate": sort["op"]}, self._plot.resolved.table)
            order = nodes.Order(key, sort.get("order") == "descending")
        else:
            return
        self._add_edit(query_edits.SetOrder((order,)))
        old[name]["sort"] = sort

    def _find_expression(self, name: str) -> Expression | None:
        """Return the expression of the query that the generated main layer has on the channel `name`."""
        layout, query = self._built.layout, self._built.definition.query
        channel = layout.properties.get("facet") if name == "facet" else layout.main["encoding"].get(name)
        if not (isinstance(channel, dict) and "field" in channel):
            return None
        field_ids = [output.id for output in self._plot.resolved.fields]
        if channel["field"] not in field_ids:
            raise UnreadableError
        return (*query.dimensions, *query.measures)[field_ids.index(channel["field"])]

    def _read_expression(self, old: Spec, new: Spec, current: Expression | None) -> Expression:
        table = self._plot.resolved.table
        if self._is_plain or current is None:
            return read_channel(new, table)
        # Over the generated table, the channel does not spell out the column and the aggregate that it keeps.
        base = split_windows(current)[0]
        operand = base.operand if isinstance(base, nodes.Aggregate) else split_dimension(base)[0]
        is_same_field = new.get("field") == old.get("field")
        if isinstance(base, nodes.Aggregate) and not (base.where or base.per) and "aggregate" not in new:
            return replace(base, operand=read_channel(new, table), function="sum" if operand is None else base.function)
        if nodes.is_aggregated(base) and not (isinstance(base, nodes.Aggregate) and not (base.where or base.per)):
            raise UnreadableError
        return read_channel(
            new | {"field": operand.id} if is_same_field and isinstance(operand, nodes.ColumnRef) else new, table
        )

    def _read_style(self) -> None:
        """Read the title, the subtitle, the size and the theme, which the style holds."""
        settings: dict[str, Any] = {}
        old, new = (normalize_title(document) for document in (self._before, self._after))
        if (text := join_lines(new.get("text"))) and text != join_lines(old.get("text")):
            settings["title"] = text
        generated = [
            line for line in list_lines(old.get("subtitle")) if line not in (self._definition.style.subtitle or "")
        ]
        if new.get("subtitle") not in (None, old.get("subtitle")):
            settings["subtitle"] = (
                " ".join(line for line in list_lines(new["subtitle"]) if line not in generated) or None
            )
        elif "subtitle" not in new and "subtitle" in old and "title" not in settings:
            settings["subtitle"] = None
        if text:  # filters and notes stay in the subtitle whatever the patch does
            for key in ("text", "subtitle"):
                old.pop(key, None)
                new.pop(key, None)
        for side in ("width", "height"):
            pixels = self._after.get(side)
            if pixels != self._before.get(side) and (pixels is None or (type(pixels) is int and 50 <= pixels <= 4000)):
                settings[side] = self._before[side] = self._after[side] = pixels
        old_meta, new_meta = (document.setdefault("usermeta", {}) for document in (self._before, self._after))
        if old_meta.pop("theme", None) != (theme := new_meta.pop("theme", None)):
            settings["theme"] = theme and str(theme)
        for key in _INTERNAL_METADATA:
            old_meta.pop(key, None)
            new_meta.pop(key, None)
        if settings:
            self._add_edit(
                SetStyle(Style(**settings), tuple(name for name, value in settings.items() if value is None))
            )

    def _read_overrides(self) -> Iterator[Spec]:
        layers, old_layers = self._after["layers"], self._before["layers"]
        for name, layer in layers.items():
            old = old_layers.get(name)
            if old is None:
                is_changed = reads_fields({"path": "", "value": layer}) or layer.get("data", {"values": [{}]}) != {
                    "values": [{}]
                }
            else:
                is_changed = _get_layer_sources(layer, name) != _get_layer_sources(old, name)
            if is_changed:
                raise UnreadableError
        for operation in _list_changes(self._before, self._after, []):
            parts = JsonPointer(operation["path"]).parts
            if parts[0] == "layers" and len(parts) == 2 and operation["op"] == "add":
                operation["value"] = {"data": {"values": [{}]}} | operation["value"]  # drawn once, not for each row
                operation |= {"behind": True} if list(layers).index(parts[1]) < list(layers).index(MAIN) else {}
            yield operation | ({"data": self._before["data"]["name"]} if reads_fields(operation) else {})


def _get_stacking(channel: object) -> Literal["stacked", "percent"] | None:
    stack = channel.get("stack", True) if isinstance(channel, dict) else None
    return "percent" if stack == "normalize" else "stacked" if stack in (True, "zero") else None


def _get_layer_sources(layer: Spec, name: str) -> list[object]:
    channels = (
        {} if name == MAIN else {key: get_channel_source(channel) for key, channel in layer.get("encoding", {}).items()}
    )
    return [layer.get("data"), layer.get("transform"), {key: source for key, source in channels.items() if source}]


def _list_changes(old: Spec, new: Spec, path: list[str]) -> Iterator[Spec]:
    """Yield an operation for each changed property. A new object is added by its properties, so that it merges."""
    for key in (key for key in old if key not in new):
        yield {"op": "remove", "path": JsonPointer.from_parts([*path, key]).path}
    for key, value in new.items():
        is_mergeable = key in ("axis", "legend", "scale", "header", "config", "usermeta") and key not in old
        if (
            isinstance(value, dict)
            and value
            and "expr" not in value
            and (isinstance(old.get(key), dict) or is_mergeable)
        ):
            yield from _list_changes(old.get(key, {}), value, [*path, key])
        elif key not in old or old[key] != value:
            yield {"op": "add", "path": JsonPointer.from_parts([*path, key]).path, "value": value}
