"""Stream a large, regular JSON file through DuckDB, with the same result as json_records.

The fields come from the first records. DuckDB takes its schema from a prepended template record, whose values are all
strings, so that no value is coerced and a field that the template lacks is an error rather than a loss.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chartchat.data import geometry
from chartchat.data.column_kinds import is_key_name
from chartchat.data.engine import quote_identifier
from chartchat.data.reading.formats import json_records
from chartchat.data.reading.formats.encoding import read_text
from chartchat.data.reading.formats.json_records import DECODER, Record
from chartchat.data.reading.grid import MAX_COLUMNS, Heading
from chartchat.data.reading.inference.cells import normalize_whitespace
from chartchat.data.reading.raw_table import RawTable, quote_path

type Field = tuple[str, str, set[type]]  # name, SQL, and the types of its sampled values

_SAMPLE_BYTES = 1 << 18
_MIN_SAMPLE_RECORDS = 20
_MAX_ENVELOPE_BYTES = 1 << 14
_TEMPLATE_KEY = "__template"
_RECORD_SEPARATOR = re.compile(r"\s*,?\s*")


class _IrregularRecordsError(Exception):
    """The sampled records have no single schema."""


def read_tables(path: Path, title: str, temp_directory: Path) -> list[RawTable]:
    """Return the tables in `path`, or [] unless it is one list of similar records, perhaps in a small envelope."""
    head, is_lines = read_text(path, title, 0, _SAMPLE_BYTES), json_records.is_json_lines(path)
    opening = re.search(r"\A\s*" if is_lines else r"\[\s*(?=\{)", head[:_MAX_ENVELOPE_BYTES])
    records = list(_iter_records(head, opening.end())) if opening else []
    if not opening or len(records) < _MIN_SAMPLE_RECORDS or not all(type(record) is dict for record in records):
        return []
    json_records.check_depth(records, title)
    prefix = head[: opening.start()].strip()
    try:
        template = _build_template(records)
        keys, suffix = _parse_envelope(path, title, prefix) if prefix else ((), "")
    except _IrregularRecordsError:
        return []
    copy_path, first_record = temp_directory / "records.json", json.dumps(template | {_TEMPLATE_KEY: "x"})
    with path.open("rb") as file, copy_path.open("wb") as output:
        output.write((f"{first_record}\n" if is_lines else f"[{first_record},").encode())
        file.seek(
            file.read(4 * _MAX_ENVELOPE_BYTES).index(head[: opening.end() + 1].encode())
            + len(head[: opening.end()].encode())
        )
        shutil.copyfileobj(file, output)
        output.truncate(output.tell() - len(suffix.encode()))
    source = (
        f"(FROM read_json({quote_path(copy_path)}, sample_size = 1, records = true, hive_partitioning = false, "
        f"format = '{'newline_delimited' if is_lines else 'array'}', map_inference_threshold = -1, "
        f"field_appearance_threshold = 0) WHERE {_TEMPLATE_KEY} IS NULL)"
    )
    lists = json_records.expand_nested_lists(keys, records)
    tables = []
    for list_keys, _ in lists:
        table_title = " ".join(list_keys) if list_keys and len(lists) > 1 else Path(title).stem
        if list_keys == keys:
            tables.append(_build_table(table_title, list(_iter_fields(template, records, "", "")), source))
        else:
            tables.append(_build_child_table(table_title, list_keys[-1], template, records, source))
    return tables if all(0 < len(table.headings) <= MAX_COLUMNS for table in tables) else []


def _iter_records(text: str, position: int) -> Iterator[Any]:
    with suppress(ValueError, RecursionError):  # the sample ends inside a record
        while separator := _RECORD_SEPARATOR.match(text, position):
            record, position = DECODER.raw_decode(text, separator.end())
            yield record


def _parse_envelope(path: Path, title: str, prefix: str) -> tuple[tuple[str, ...], str]:
    """Return the keys of the list that follows `prefix`, and the text after it. It must be the file's only table."""
    tail = read_text(path, title, path.stat().st_size - _MAX_ENVELOPE_BYTES)
    for closing in reversed(list(re.finditer(r"\}\s*\]", tail))[-5:]):
        with suppress(ValueError, RecursionError):
            envelope = DECODER.decode(f"{prefix}[{{}}]{tail[closing.end() :]}")
            lists = list(json_records.find_record_lists(envelope, ()))
            if [rows for _, rows in lists] == [[{}]] and not geometry.is_feature_document(envelope):
                return lists[0][0], tail[closing.end() :]
    raise _IrregularRecordsError


def _build_template(values: list[Any], depth: int = 0) -> Any:
    """Return a value with every field that `values` have, and "x" for each scalar or plain list."""
    present = [value for value in values if value is not None]
    if depth == 1 and any(map(json_records.are_records, present)):
        items = [item for value in present for item in (value if type(value) is list else [value])]
        return [_build_template(items, depth + 1)]
    if dict not in map(type, present):
        return "x"
    keys = dict.fromkeys(key for value in present if type(value) is dict for key in value)
    is_valid = keys and "" not in keys and len({key.lower() for key in (*keys, _TEMPLATE_KEY)}) == len(keys) + 1
    if not is_valid or len(keys) > MAX_COLUMNS or any(type(value) is not dict for value in present):
        raise _IrregularRecordsError
    return {key: _build_template([value.get(key) for value in present], depth + 1) for key in keys}


def _iter_fields(template: Record, records: list[Any], name_prefix: str, sql_prefix: str) -> Iterator[Field]:
    for key, inner in template.items():
        values = [record[key] for record in records if record.get(key) is not None]
        name, sql = name_prefix + key, sql_prefix + quote_identifier(key)
        types = set(map(type, values))
        if isinstance(inner, dict):
            yield from _iter_fields(inner, values, f"{name}.", f"{sql}.")
        elif isinstance(inner, list):
            yield name, f"to_json({sql})::VARCHAR", types
        elif list in types and all(type(item) is str for value in values if type(value) is list for item in value):
            items = f"array_to_string(json_extract_string({sql}, '$[*]'), ', ')"
            yield name, f"CASE WHEN {sql} ^@ '[\"' OR {sql} = '[]' THEN {items} ELSE {_guard_scalar(sql)} END", types
        else:
            yield name, sql if list in types else _guard_scalar(sql), types


def _guard_scalar(sql: str) -> str:
    return f"CASE WHEN {sql} ^@ '{{\"' OR {sql} ^@ '[' THEN error('a nested value in a scalar field') ELSE {sql} END"


def _build_child_table(title: str, key: str, template: Record, records: list[Record], source: str) -> RawTable:
    (child_template,) = template[key]
    scalars = {name: inner for name, inner in template.items() if inner == "x"}
    labels = [
        (f"parent.{name}" if name in child_template else name, sql, types)
        for name, sql, types in _iter_fields(scalars, records, "", "")
        if str in types or is_key_name(name)
    ]
    children = [child for record in records for child in record.get(key) or ()]
    fields = [*labels, *_iter_fields(child_template, children, "", "__child.")]
    return _build_table(title, fields, f"(SELECT *, unnest({quote_identifier(key)}) AS __child FROM {source})")


def _build_table(title: str, fields: list[Field], source: str) -> RawTable:
    select_list = ", ".join(f"NULLIF({sql}, '') AS c{index}" for index, (_, sql, _) in enumerate(fields))
    return RawTable(
        title,
        [Heading(normalize_whitespace(name)) for name, _, _ in fields],
        f"(SELECT {select_list} FROM {source})",
        float_columns={index for index, (_, _, types) in enumerate(fields) if float in types},
    )
