"""Parse JSON and JSON Lines. Each list of records is a table, with nested objects flattened into columns."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from chartchat import cancel
from chartchat.data import geometry
from chartchat.data.column_kinds import is_key_name
from chartchat.data.reading.formats.encoding import UTF8, build_decode_error, read_text
from chartchat.data.reading.grid import Grid, Heading, check_width
from chartchat.data.reading.inference.cells import normalize_whitespace
from chartchat.data.reading.raw_table import MAX_LINE_LENGTH, RawTable, stage_rows
from chartchat.errors import DataError

MAX_DOCUMENT_BYTES = 500_000_000
MAX_NESTING_DEPTH = 64

Record = dict[str, Any]

_OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[{"\]]|-?\d[\d.]*\s*,|$))')
DECODER = json.JSONDecoder(strict=False)


def is_json(sample: str, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson", ".geojson", ".topojson") or bool(_OPENING.match(sample))


def read_tables(path: Path, title: str, temp_directory: Path) -> list[RawTable | Grid]:
    """Return the tables in `path`. A list of lists has no field names, so it is a grid for layout detection."""
    stem = Path(title).stem
    try:
        if is_json_lines(path):
            return [_stage_records(stem, lambda: _iter_json_lines(path, title), temp_directory)]
        check_document_size(path, title)
        document = _parse_document(read_text(path, title), title)
        if geometry.is_feature_document(document):
            return [_build_table(stem, geometry.build_feature_records(document), temp_directory)]
        record_lists = list(find_record_lists(document, ())) or [((), [document] if isinstance(document, dict) else [])]
        record_lists.sort(key=lambda pair: -len(pair[1]))
        record_lists = [table for keys, rows in record_lists for table in expand_nested_lists(keys, rows)]
        return [
            _build_table(stem if len(record_lists) == 1 else " ".join(keys) or stem, rows, temp_directory)
            for keys, rows in record_lists
        ]
    except UnicodeError as error:
        raise build_decode_error(title, UTF8, error) from error


def check_document_size(path: Path, title: str) -> None:
    """Raise DataError if `path` is a JSON document over MAX_DOCUMENT_BYTES. Only its first bytes are read."""
    if path.stat().st_size <= MAX_DOCUMENT_BYTES:
        return
    with path.open("rb") as file:
        opening = file.read(1000).removeprefix(codecs.BOM_UTF8).decode("latin-1")
    if _OPENING.match(opening) and not is_json_lines(path):
        raise DataError(f"{title} is over {MAX_DOCUMENT_BYTES // 10**6} MB, the limit for JSON. Save it as JSON Lines.")


def is_json_lines(path: Path) -> bool:
    with path.open("rb") as file:
        lines = file.read(MAX_LINE_LENGTH).removeprefix(codecs.BOM_UTF8).lstrip()
    first, *rest = re.split(rb"[\r\n]\s*", lines, maxsplit=1)
    return first.startswith(b"{") and first.rstrip().endswith(b"}") and any(line.startswith(b"{") for line in rest)


def _iter_json_lines(path: Path, title: str) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield _parse_document(line, title, number)


def _parse_document(source: str, title: str, first_line: int = 1) -> Any:
    """Return the JSON value in `source`, or a list if it has several."""
    values, index, source = [], 0, source.rstrip("\x1a \t\r\n")
    try:
        while start := re.compile(r"\S").search(source, index):
            value, index = DECODER.raw_decode(source, start.start())
            check_depth(value, title)
            values.append(value)
    except RecursionError as error:
        raise _build_depth_error(title) from error
    except ValueError as error:
        if re.match(rf"(?:\s*\[){{{MAX_NESTING_DEPTH + 1}}}", source):
            raise _build_depth_error(title) from error
        line, cause = getattr(error, "lineno", 1) + first_line - 1, getattr(error, "msg", "a number is too long")
        raise DataError(f"{title} is not valid JSON at line {line}: {cause}. It may be cut short; fix it.") from error
    return values[0] if len(values) == 1 else values


def check_depth(value: Any, title: str) -> None:
    """Raise DataError if `value` nests more than MAX_NESTING_DEPTH arrays and objects."""
    level = [value]
    for _ in range(MAX_NESTING_DEPTH + 1):
        containers = [item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if type(item) is dict else item)]
    raise _build_depth_error(title)


def _build_depth_error(title: str) -> DataError:
    return DataError(
        f"{title} is nested too deeply: the limit is {MAX_NESTING_DEPTH} levels. Save its records as a flat list."
    )


def find_record_lists(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(value, list):
        # Some services answer [page details, records].
        if len(value) == 2 and isinstance(value[0], dict) and isinstance(value[1], list):
            yield keys, value[1]
        elif value and (not keys or isinstance(value[0], dict | list)):
            yield keys, value
    elif isinstance(value, dict):
        if (rows := _extract_rows(value)) is not None:
            yield keys, rows
        else:
            for key, inner in value.items():
                yield from find_record_lists(inner, (*keys, key))


def expand_nested_lists(keys: tuple[str, ...], rows: list[Any]) -> list[tuple[tuple[str, ...], list[Any]]]:
    """Return `rows` and a table for each list of records in them, which gets its parent's labels but no amounts."""
    records = [row for row in rows if isinstance(row, dict)]
    lists = (name for row in records for name, cell in row.items() if type(cell) is list and are_records(cell))
    names = list(dict.fromkeys(lists))
    nested = []
    for name in names:
        inner = []
        for row in records:
            labels = {key: cell for key, cell in row.items() if isinstance(cell, str) or is_key_name(key)}
            for child in row[name] if are_records(row.get(name)) else ():
                inner.append({f"parent.{key}" if key in child else key: cell for key, cell in labels.items()} | child)
        nested.append(((*keys, name), inner))
    # Records that hold no number of their own are only the wrapping.
    amounts = (key for row in records[:200] for key, cell in flatten_record(row).items() if _is_amount(key, cell))
    return [(keys, rows), *nested] if nested and any(amounts) else [*nested, (keys, rows)]


def are_records(value: Any) -> bool:
    return isinstance(value, list) and any(value) and all(isinstance(item, dict) for item in value)


def _is_amount(name: str, value: Any) -> bool:
    return type(value) in (int, float) and not is_key_name(name)


def _extract_rows(value: Record) -> list[Any] | None:
    """Return the rows of `value` if it is a table: `columns` with `data`, a list per column, or a record per key."""
    names, data = value.get("columns") or value.get("fields"), value.get("data") or value.get("rows")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [[name.get("name", "") if isinstance(name, dict) else name for name in names], *data]
    inner = list(value.values())
    if len(inner) < 2:
        return None
    if all(isinstance(v, list) and v and len(v) == len(inner[0]) and not isinstance(v[0], dict | list) for v in inner):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*inner, strict=True)]
    if all(isinstance(v, dict) and v and len(v.keys() & inner[0].keys()) * 2 > len(v) for v in inner):
        if all(key.isdigit() for key in inner[0]) and "0" in inner[0]:
            return [{name: cells.get(key) for name, cells in value.items()} for key in inner[0]]
        if not any(isinstance(cell, list) and cell and isinstance(cell[0], dict) for cell in inner[0].values()):
            return [{"key": key, **record} for key, record in value.items()]
    if len(inner) > 2 and all(type(v) in (int, float) for v in inner):
        return [{"key": key, "value": number} for key, number in value.items()]
    return None


def _build_table(title: str, rows: list[Any], temp_directory: Path) -> RawTable | Grid:
    if all(isinstance(row, list) for row in rows):
        float_columns = {index for row in rows for index, cell in enumerate(row) if isinstance(cell, float)}
        return Grid(title, [[_format_cell(cell) for cell in row] for row in rows], float_columns=float_columns)
    return _stage_records(title, lambda: rows, temp_directory)


def _stage_records(title: str, records: Callable[[], Iterable[Any]], temp_directory: Path) -> RawTable:
    """Stream `records` twice: once to find the fields, once to write the rows."""
    fields: dict[str, set[type]] = {}
    for record in _iter_flat_records(records()):
        for name, cell in record.items():
            fields.setdefault(name, set()).add(type(cell))
        check_width(title, len(fields))
    # A field that is null where other records nest an object is no column of its own.
    names = [
        n for n, types in fields.items() if types != {type(None)} or not any(o.startswith(f"{n}.") for o in fields)
    ]
    if not names:
        raise DataError(f"{title} holds no records.")
    rows = ([_format_cell(record.get(name)) for name in names] for record in _iter_flat_records(records()))
    float_columns = {index for index, name in enumerate(names) if float in fields[name]}
    return RawTable(
        title,
        [Heading(normalize_whitespace(name)) for name in names],
        stage_rows(rows, len(names), temp_directory),
        float_columns=float_columns,
    )


def _iter_flat_records(records: Iterable[Any]) -> Iterator[Record]:
    for count, record in enumerate(records):
        if count % 4096 == 0:
            cancel.raise_if_cancelled()
        if record is not None:
            yield flatten_record(record) if isinstance(record, dict) else {"value": record}


def flatten_record(record: Record) -> Record:
    if dict not in map(type, record.values()):
        return record
    flat: Record = {}
    for name, cell in record.items():
        flat |= (
            {f"{name}.{key}": inner for key, inner in flatten_record(cell).items()}
            if isinstance(cell, dict)
            else {name: cell}
        )
    return flat


def _format_cell(value: Any) -> str:
    if isinstance(value, list | dict):
        simple = isinstance(value, list) and all(isinstance(item, str) for item in value)
        return ", ".join(value) if simple else json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
