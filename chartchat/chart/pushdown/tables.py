"""Resolves a spec's table names to relations, and converts query results to JSON records."""

import json
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

from chartchat.chart.pushdown import views
from chartchat.chart.pushdown.relation import Relation, Source, scan_table
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects
from chartchat.data.dataset import Dataset, Result
from chartchat.errors import InvalidRequestError

MAX_ROWS = 100_000
type Row = dict[str, Any]


class TableResolver:
    """`referenced_fields` are those that the spec reads, and `results` collects every query result."""

    def __init__(self, spec: Spec, dataset: Dataset, cache: bool = True) -> None:
        self.spec = views.normalize_spec(spec)  # a copy, since inlining rewrites `spec`
        self.results: list[Result] = []
        self.extent_params: list[Spec] = []  # the results of evaluated extent transforms
        self.referenced_fields = views.collect_referenced_fields(spec)
        self._dataset, self._cache = dataset, cache
        self._inline_names = set(spec.get("datasets", {}))
        self._in_order = any(map(_depends_on_row_order, views.walk_views(spec)))
        lookups = [step for view in views.walk_views(spec) for step in view.get("transform", []) if "from" in step]
        for node in (node for node in iter_objects(spec) if node.body.get("op") in ("argmin", "argmax")):
            self.referenced_fields.update(views.find_nested_keys(node.body.get("as", ""), json.dumps(spec)))
        for step in lookups:
            whole_rows = "fields" not in step["from"] and "data" in step["from"]
            self.referenced_fields |= views.collect_referenced_fields(step["from"]) | (
                {views.ANY_FIELD} if whole_rows else set()
            )

    def get_relation(self, reference: Spec | None) -> Relation | None:
        """Return the relation for the `data` property `reference`, or None for inline or generated data."""
        if not reference or reference.keys() - {"name", "format"} or reference["name"] in self._inline_names:
            return None
        table = self._dataset.get_table(reference["name"])
        referenced_fields = self.referenced_fields | (
            {column.id for column in table.columns} if views.ANY_FIELD in self.referenced_fields else set()
        )
        return scan_table(
            Source(self._dataset, table, referenced_fields, self._cache, self.results), in_order=self._in_order
        )


def _depends_on_row_order(view: Spec) -> bool:
    for step in view.get("transform", []):
        if "aggregate" in step:
            break
        if "window" in step and "sort" not in step:
            return True
    return any(definition.get("sort", "") is None for _, definition in views.get_field_channels(view))


def fetch_all_rows(relation: Relation, names: Iterable[str], cause: str | None) -> Result:
    """Return every row, or raise InvalidRequestError past MAX_ROWS: a chart is never drawn from a sample."""
    result = relation.fetch_rows(names, MAX_ROWS)
    if result.truncated:
        raise build_row_limit_error(relation, cause)
    return result


def build_records(result: Result, relation: Relation, names: Collection[str] | None = None) -> list[Row]:
    """Return the rows of `result` as JSON records with only the fields in `names`."""
    kept = [(index, name) for index, name in enumerate(result.columns) if names is None or name in names]
    rows = [{name: row[index] for index, name in kept} for row in result.rows]
    for name in (name for _, name in kept if relation[name].is_time):
        for row in rows:
            row[name] = serialize_cell(row[name])
    for name in (name for _, name in kept if relation[name].null_kind == "undefined"):
        for row in (row for row in rows if row[name] is None):
            del row[name]
    return rows


def serialize_cell(value: Any) -> Any:
    """Return `value` as JSON. JavaScript parses a bare date, and a timestamp that ends in Z, as UTC."""
    if not isinstance(value, date):
        return value
    text = value.isoformat()
    return text if len(text) == len("2000-01-01") else f"{text[: len('2000-01-01T00:00:00.000')]}Z"


def build_row_limit_error(relation: Relation, cause: str | None) -> InvalidRequestError:
    """Return the error for a relation over MAX_ROWS. `cause` names the step that SQL cannot run, if any."""
    name = relation.source.table.name
    if cause is None:
        return InvalidRequestError(
            f"This chart would draw over {MAX_ROWS:,} marks from {name}. Aggregate or filter it, or keep the top few."
        )
    return InvalidRequestError(
        f"This chart needs over {MAX_ROWS:,} rows of {name}, because the database cannot run its {json.dumps(cause)} "
        "step. Filter or aggregate before that step, or compute it in a view."
    )
