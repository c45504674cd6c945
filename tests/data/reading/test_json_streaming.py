"""A large JSON file is streamed through DuckDB, and must give what the parser for small files gives."""

import json

import pytest

from chartchat.data import sources
from chartchat.data.reading import importer
from chartchat.data.reading.formats import json_records, json_streaming
from chartchat.errors import DataError
from support.files import get_column_names, get_rows

FORMS = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "array": lambda records: json.dumps(records, indent=1),
    "envelope": lambda records: json.dumps({"page": {"ids": [1]}, "orders": records, "next": "é"}, ensure_ascii=False),
}


def build_records(last):
    records = [
        {
            "id": n,
            "day": f"2024-03-{n % 28 + 1:02}",
            "paid": n % 2 == 0,
            "cost": n * 37 % 101,
            "tags": ["a", "b"][: n % 3],
        }
        | {"shop": {"town": "Évry", "zip": "007"} if n % 5 else None}
        for n in range(1, 300)
    ]
    return [*records, records[0] | last]


def read_both_ways(directory, monkeypatch, text):
    monkeypatch.setattr(json_streaming, "_SAMPLE_BYTES", 20_000)
    results = []
    for limit in (10**9, 0):
        monkeypatch.setattr(importer, "MAX_IN_MEMORY_BYTES", limit)
        (directory / str(limit)).mkdir()
        (path := directory / str(limit) / "orders.json").write_text(text, encoding="utf-8")
        results.append([(t.name, get_column_names(t), get_rows(t)) for t in sources.read_source(path).tables])
    return results


@pytest.mark.parametrize("form", FORMS)
def test_regular_records_are_streamed_without_coercion(tmp_path, monkeypatch, form):
    calls, read_tables = [], json_records.read_tables
    monkeypatch.setattr(json_records, "read_tables", lambda *arguments: calls.append(1) or read_tables(*arguments))
    parsed, streamed = read_both_ways(tmp_path, monkeypatch, FORMS[form](build_records({"cost": 1.25})))
    assert (streamed, len(calls)) == (parsed, 1)
    assert streamed[0][2][-1][3] == 1.25


@pytest.mark.parametrize(
    "last", [{"note": "late"}, {"shop": {"town": "Ayr", "floor": 2}}, {"cost": {"net": 1}}, {"shop": 5}]
)
def test_a_field_that_only_the_last_record_has_is_kept(tmp_path, monkeypatch, last):
    parsed, streamed = read_both_ways(tmp_path, monkeypatch, FORMS["lines"](build_records(last)))
    assert streamed == parsed


def test_lists_of_records_become_tables(tmp_path, monkeypatch):
    records = [record | {"lines": [{"id": "L", "units": n}] * (n % 3)} for n, record in enumerate(build_records({}))]
    parsed, streamed = read_both_ways(tmp_path, monkeypatch, FORMS["envelope"](records))
    assert ([table[:2] for table in streamed], streamed[1]) == ([table[:2] for table in parsed], parsed[1])


def test_a_truncated_file_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "MAX_IN_MEMORY_BYTES", 0)
    (tmp_path / "a.json").write_text(json.dumps(build_records({}))[:-1])
    with pytest.raises(DataError, match="not valid JSON"):
        sources.read_source(tmp_path / "a.json")
