"""Render each Vega-Lite example from tables, and compare it with plain Vega-Lite over the full rows.

    python scripts/compare_examples.py DIRECTORY [PATTERN...]

DIRECTORY is `examples` in Vega-Lite's repository, which contains `specs/` and `data/`.
"""

import csv
import gzip
import hashlib
import json
import re
import sys
import tempfile
from collections import Counter
from datetime import time
from fnmatch import fnmatch
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from chartchat.chart import pushdown, validation
from chartchat.chart.pushdown import time_units, views
from chartchat.data import names, profile
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.errors import ChartChatError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import scenegraphs

CACHE_DIRECTORY = Path(tempfile.gettempdir()) / "chartchat-examples"
COLUMN_TYPES = {
    "int64": "integer",
    "double": "number",
    "bool": "boolean",
    "date32[day]": "date",
    "timestamp[us]": "datetime",
}
NON_FIELD_KEYS = (
    "type",
    "mark",
    "op",
    "aggregate",
    "timeUnit",
    "title",
    "text",
    "description",
    "name",
    "select",
    "style",
)
NONDETERMINISTIC_PATTERN = re.compile(r'"sample"|"ci[01]?"|random\(|sample(Normal|Uniform)|now\(')


class NoTableError(Exception):
    """The example's data is geometry or a generator, not a table."""


def load_rows(reference, examples_directory, datasets):
    """Return the rows of the Vega-Lite data `reference`, and whether their cells are unparsed text."""
    data_format = reference.get("format", {})
    rows = reference.get("values", datasets.get(reference.get("name")))
    suffix = data_format.get("type") or Path(reference.get("url", "")).suffix.lstrip(".")
    if "url" in reference and (path := examples_directory / reference["url"]).is_file():
        rows = path.read_text(encoding="utf-8")
    if isinstance(rows, str) and suffix in ("csv", "tsv"):
        lines = csv.DictReader(rows.splitlines(), delimiter="," if suffix == "csv" else "\t")
        return [{name: cell or None for name, cell in row.items()} for row in lines], True
    rows = json.loads(rows) if isinstance(rows, str) else rows
    rows = [rows] if isinstance(rows, dict) and not data_format else rows
    if not isinstance(rows, list) or not rows:
        raise NoTableError
    return [row if isinstance(row, dict) else {"data": row} for row in rows], False


def build_typed_array(cells, from_text, is_time):
    """Return `cells` as an Arrow array of the inferred type, or None if any cell is a list or an object."""
    non_null_cells = [cell for cell in cells if cell is not None]
    if any(isinstance(cell, dict | list) for cell in non_null_cells):
        return None
    if is_time and all(not isinstance(cell, int) or cell < 3000 for cell in non_null_cells):
        datetimes = {cell: time_units.parse_datetime_text(str(cell).removesuffix("Z")) for cell in set(non_null_cells)}
        if all(datetimes.values()):
            has_only_dates = all(value.time() == time() for value in datetimes.values())
            return pa.array(
                [cell and (datetimes[cell].date() if has_only_dates else datetimes[cell]) for cell in cells]
            )
    for parse_number in (int, float) if from_text else ():
        try:
            return pa.array([None if cell is None else parse_number(cell) for cell in cells])
        except ValueError:
            continue
    has_mixed_types = len({isinstance(cell, str) for cell in non_null_cells}) > 1 or not non_null_cells
    return (
        pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
        if has_mixed_types
        else pa.array(cells)
    )


def build_table(name, rows, from_text, temporal_fields, ids):
    arrays = {}
    for column in dict.fromkeys(key for row in rows for key in row):
        array = build_typed_array([row.get(column) for row in rows], from_text, column in temporal_fields)
        if array is not None:
            arrays[ids.setdefault(column, names.make_identifier(column, ids.values()))] = array
    if not arrays:
        raise NoTableError
    arrow_table = pa.table(arrays)
    path = CACHE_DIRECTORY / f"{compute_digest(arrow_table.to_pydict())}.parquet"
    pq.write_table(arrow_table, path)
    fields = [(field.name, field.name, COLUMN_TYPES.get(str(field.type), "text")) for field in arrow_table.schema]
    columns, row_count = profile.profile_relation(lambda sql: duckdb.sql(sql).fetchall(), f"'{path}'", fields)
    return Table(name=name, columns=columns, row_count=row_count, path=str(path))


def walk_objects(value):
    if isinstance(value, dict):
        yield value
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key not in ("values", "datasets"):
            yield from walk_objects(child)


def find_temporal_fields(spec):
    fields = set(re.findall(r"(?:year|month|date|day|hours|minutes|time|[fF]ormat)\(datum\.(\w+)", json.dumps(spec)))
    fields &= {"date", "Year", "time"}
    for view in views.walk_views(views.normalize_spec(spec)):
        fields |= {
            definition.get("field")
            for channel, definition in views.get_channels(view)
            if views.is_temporal(channel, definition, view)
        }
    for node in walk_objects(spec):
        fields |= {node["field"]} if "timeUnit" in node and isinstance(node.get("field"), str) else set()
        fields |= {
            name
            for name, parse_format in (node.get("parse") or {}).items()
            if str(parse_format).startswith(("date", "utc"))
        }
    return fields


def rename_fields(value, ids, key=""):
    if isinstance(value, list):
        return [rename_fields(item, ids, key) for item in value]
    if isinstance(value, dict):
        is_keyed_by_field = key in ("value", "bind")  # a selection's initial value and bindings are keyed by field
        return {
            ids.get(name, name) if is_keyed_by_field else name: rename_fields(item, ids, name)
            for name, item in value.items()
        }
    if not isinstance(value, str) or key in NON_FIELD_KEYS:
        return value
    return ids.get(re.sub(r"\\(.)", r"\1", value), value)


def load_example(path, examples_directory):
    """Return the spec at `path`, with fields renamed to column ids, and the Dataset that it references."""
    spec = json.loads(path.read_text(encoding="utf-8"))
    datasets, temporal_fields = spec.pop("datasets", {}), find_temporal_fields(spec)
    tables, ids = {}, {}
    for node in list(walk_objects(spec)):
        if isinstance(reference := node.get("data"), dict) and reference.get("values") != [{}]:
            key = compute_digest(reference)
            if key not in tables:
                tables[key] = build_table(
                    f"table_{len(tables) + 1}",
                    *load_rows(reference, examples_directory, datasets),
                    temporal_fields,
                    ids,
                )
            node["data"] = {"name": tables[key].name}
    derived = {f"{op}_{name}": f"{op}_{id}" for name, id in ids.items() for op in ("mean", "sum", "min", "max")}
    return views.rename_field_references(rename_fields(spec, ids), ids | derived), Dataset(tables.values())


def compute_digest(value):
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:20]


def render_reference_marks(spec, dataset):
    path = CACHE_DIRECTORY / f"{compute_digest([spec, [table.path for table in dataset.tables]])}.json.gz"
    if not path.exists():
        marks = scenegraphs.render_items(scenegraphs.inline_all_rows(spec, dataset))
        path.write_bytes(gzip.compress(json.dumps(marks).encode(), 1))
    return json.loads(gzip.decompress(path.read_bytes()))


def compare_example(path, examples_directory):
    """Return the outcome of the example at `path`, and the error or difference, if any."""
    try:
        spec, dataset = load_example(path, examples_directory)
        validation.apply_patch({}, [{"op": "add", "path": "", "value": spec}], dataset)
    except NoTableError:
        return "no table", ""
    except ChartChatError as error:
        return "rejected by validation", str(error)[:200]
    try:
        inlined = pushdown.inline_data(spec, dataset)
        if views.collect_referenced_fields(spec.get("encoding")):
            pushdown.query_plotted_table(spec, dataset)
        actual, expected = scenegraphs.render_items(inlined.spec), render_reference_marks(spec, dataset)
    except ChartChatError as error:
        return "different", str(error)[:200]
    if not (difference := scenegraphs.find_difference(actual, expected)):
        return "same, reduced in SQL" if inlined.in_sql else "same, from the used columns", ""
    # Vega samples randomly for these specs, so two reference renderings also differ.
    if NONDETERMINISTIC_PATTERN.search(json.dumps(spec)) or re.search(r'"error(bar|band)"', json.dumps(spec)):
        second_rendering = scenegraphs.render_items(scenegraphs.inline_all_rows(spec, dataset))
        if scenegraphs.find_difference(second_rendering, expected):
            return "random in Vega itself", ""
    return "different", difference


def main(examples_directory, *patterns):
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    outcomes = Counter()
    for path in sorted((Path(examples_directory) / "specs").glob("*.json")):
        if any(fnmatch(path.name, f"{pattern}.*") for pattern in patterns or ["*"]):
            outcome, detail = compare_example(path, Path(examples_directory))
            outcomes[outcome] += 1
            if not outcome.startswith("same"):
                print(f"{path.name.split('.')[0]}: {outcome}{detail and ': '}{detail}", flush=True)
    print(*(f"{count:4} {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    return int(outcomes["different"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
