"""`RowTable`: rows in memory, on which Vega evaluates the transforms that SQL cannot.

Evaluating them here, and not in the exported spec, keeps the source rows out of an export.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time
from typing import Any

from chartchat.chart import render
from chartchat.chart.pushdown import escaping, time_units, views
from chartchat.chart.pushdown.predicates import format_datum_access, unescape_field
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.tables import Row, TableResolver, build_records, fetch_all_rows, serialize_cell
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.spec import Spec

_PLAIN, _DATE, _UNDEFINED, _OBJECT = range(4)


@dataclass(frozen=True)
class RowTable:
    """`rows` are JSON records. The `date_fields` hold ISO text that Vega must parse."""

    name: str
    rows: list[Row]
    date_fields: frozenset[str]
    tables: TableResolver

    @classmethod
    def from_relation(cls, relation: Relation, tables: TableResolver, cause: str | None) -> RowTable:
        """Fetch every row of `relation`. `cause` names the step that needs them, for the row limit error."""
        rows = build_records(fetch_all_rows(relation, relation.fields, cause), relation)
        times = {name for name, term in relation.fields.items() if term.is_time}
        parsed = {name for name in times if relation[name].computed or name in _get_temporal_fields(tables.spec)}
        return cls(relation.source.table.name, rows, frozenset(parsed), tables)

    def query_extent(self, field: str) -> list[float]:
        cells = [row.get(unescape_field(field)) for row in self.rows]
        if unescape_field(field) in self.date_fields:
            cells = [time_units.convert_to_epoch_ms(value) for value in map(time_units.parse_datetime, cells) if value]
        values = [cell for cell in cells if isinstance(cell, int | float)]
        if not values:
            raise UnsupportedError
        return [min(values), max(values)]

    def apply_transforms(self, steps: Sequence[Spec]) -> RowTable:
        """Return the rows after `steps`, with the fields that the spec or `steps` name."""
        if not steps:
            return self
        index = next((index for index, step in enumerate(steps) if step.keys() == {"extent", "param"}), None)
        if index is not None:
            return (
                self.apply_transforms(steps[:index])._define_extent(steps[index]).apply_transforms(steps[index + 1 :])
            )
        names = {
            *self.tables.referenced_fields,
            *views.collect_referenced_fields(list(steps)),
            *_get_output_fields(steps),
        }
        names |= {name for row in self.rows[:1] for name in row if name.startswith("__")}
        if views.ANY_FIELD in names:
            names = names - {views.ANY_FIELD} | {name for row in self.rows[:100] for name in row}
        spec_json = json.dumps(self.tables.spec)
        paths = [(name, *key) for name in sorted(names) for key in [(), *zip(views.find_nested_keys(name, spec_json))]]
        rows: list[Row] = []
        date_fields: set[str] = set()
        for cells in self._evaluate([self._inline_lookup(step) for step in steps], paths):
            row: Row = {}
            for path, kind, value in zip(paths, cells[::2], cells[1::2], strict=True):
                if kind == _UNDEFINED or (kind == _DATE and value is None):
                    continue
                if kind == _DATE:
                    date_fields.update(path if len(path) == 1 else ())
                    value = serialize_cell(time_units.convert_from_epoch_ms(value))
                parent = row if len(path) == 1 else row[path[0]]
                parent[path[-1]] = {} if kind == _OBJECT else escaping.unescape_value(value)
            rows.append(row)
        return replace(self, rows=rows, date_fields=frozenset(date_fields))

    def read_typed_rows(self, names: Sequence[str]) -> list[Row]:
        """Return the fields `names` of each row, with dates as `date` and timestamps as `datetime`."""
        rows = [{name: row.get(name) for name in names} for row in self.rows]
        for name in self.date_fields.intersection(names):
            times = [time_units.parse_datetime(row[name]) for row in rows]
            is_date = all(value is None or value.time() == time() for value in times)
            for row, value in zip(rows, times, strict=True):
                row[name] = value.date() if value and is_date else value
        return rows

    def _define_extent(self, step: Spec) -> RowTable:
        """Evaluate the extent transform `step` as a constant parameter."""
        extent: Sequence[float | None] = (None, None)
        with suppress(UnsupportedError):
            extent = self.query_extent(step["extent"])
        self.tables.extent_params.append({"name": step["param"], "value": list(extent)})
        return self

    def _evaluate(self, steps: list[Spec], paths: list[tuple[str, ...]]) -> list[list[Any]]:
        """Return a (kind, value) pair for each of `paths` in each row, flattened.

        The scenegraph is the renderer's only structured output, so the cells travel in an unused mark property.
        """
        cells = ", ".join(map(_build_cell_expression, paths))
        probe = {
            "datasets": {"rows": self.rows},
            "data": {"name": "rows", "format": {"parse": dict.fromkeys(sorted(self.date_fields), "date")}},
            "params": [
                *map(_strip_interaction, views.get_params(self.tables.spec).values()),
                *self.tables.extent_params,
            ],
            "transform": steps,
            "mark": {"type": "rect", "aria": False, "tension": {"expr": f"[{cells}]"}},
            "encoding": {},
            "autosize": "none",
        }
        marks = render.render_scenegraph(escaping.escape_reserved_names(probe))["scenegraph"]["items"][0]["items"]
        return [item["tension"] for item in marks[0]["items"]]

    def _inline_lookup(self, step: Spec) -> Spec:
        relation = self.tables.get_relation(step.get("from", {}).get("data"))
        if relation is None:
            return step
        rows = build_records(fetch_all_rows(relation, relation.fields, "lookup"), relation)
        return step | {"from": step["from"] | {"data": {"values": rows}}}


def _build_cell_expression(path: tuple[str, ...]) -> str:
    cell = format_datum_access(path[0])
    guard = f"!isObject({cell}) || " if path[1:] else ""
    cell += "".join(f"[{json.dumps(key)}]" for key in path[1:])
    is_undefined = f"{guard}!isDefined({cell}) || (isNumber({cell}) && !isFinite({cell}))"
    kind = f"isDate({cell}) ? {_DATE} : isObject({cell}) && !isArray({cell}) ? {_OBJECT} : {_PLAIN}"
    return f"{is_undefined} ? {_UNDEFINED} : {kind}, {is_undefined} ? null : isDate({cell}) ? time({cell}) : {cell}"


def _get_output_fields(steps: Sequence[Spec]) -> set[str]:
    """Return the fields that `steps` name as outputs, with the `_end` field of each bin, stack or time unit."""
    entries = [entry for step in steps for value in step.values() if isinstance(value, list) for entry in value]
    declared = [entry["as"] for entry in (*steps, *entries) if isinstance(entry, dict) and "as" in entry]
    names = {name for item in declared for name in ([item] if isinstance(item, str) else item)}
    ranges = (step["as"] for step in steps if step.keys() & {"bin", "stack", "timeUnit"})
    return names | {f"{name}_end" for name in ranges if isinstance(name, str)}


def _get_temporal_fields(spec: Spec) -> set[str]:
    """Return the fields that Vega-Lite parses as dates because a channel or a timeUnit transform reads them."""
    names = set()
    for view in views.walk_views(spec):
        names |= {unescape_field(step["field"]) for step in view.get("transform", []) if "timeUnit" in step}
        for channel, definition in views.get_field_channels(view):
            if views.is_temporal(channel, definition, view):
                names.add(views.get_field_name(definition))
    return names


def _strip_interaction(param: Spec) -> Spec:
    """Return `param` as a variable with its initial value. An expression reads an empty selection as {}."""
    if "select" in param:
        return {"name": param["name"], "value": {}}
    return {key: value for key, value in param.items() if key != "bind"}
