import gzip
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from chartchat.data import sources
from chartchat.data.reading import importer
from chartchat.data.reading.formats import json_records, sheet_details, workbook
from chartchat.errors import DataError
from support.files import write_file, write_workbook

BOOKS = Path(__file__).with_name("books")
CSV = b"Town,Units,Cost\nAyr,1,2\nEly,3,4\nRye,5,6\nUsk,7,8\n"


def get_read_error(origin):
    with pytest.raises(DataError) as raised:
        sources.read_source(origin)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.csv", b",,\n,,\n", "is empty"),
        ("a.xlsx", b"", "is empty"),
        ("a.csv", b"Town,Units\n", "holds no table"),
        ("a.csv", bytes(range(256)) * 8, "binary"),
        ("a.pdf", b"%PDF-1.7\n1 0 obj\n", "binary"),
        ("a.xls", b"<html><table><tr><td>1", "web page"),
        ("a.csv", CSV + b"Wye,9", "cut short"),
        ("a.csv", CSV + b'"Wye,9,1\n', "line 6"),
        ("a.csv", CSV + b"Ross, Wye,9,1\n" + CSV[16:], "Line 6"),
        ("a.json", b'[{"a": 1},\n{"a"', "line 2"),
        ("a.jsonl", b'{"a": 1}\n{"a": 2}\n{"a"', "line 3"),
        ("a.json", b"[]", "no records|is empty"),
        ("a.json", b"[" * 5000, "nested too deeply"),
        ("a.csv.gz", gzip.compress(CSV)[:-12], "cut short"),
        ("a.csv", (b"a," * 2000 + b"a\n") * 3, "2,001 columns"),
        ("a.xlsx", (BOOKS / "locked.xlsx").read_bytes(), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, home, name, content, cause):
    (tmp_path / name).write_bytes(content)
    message = get_read_error(tmp_path / name)
    assert any(part in message for part in cause.split("|"))
    assert name.removesuffix(".gz") in message
    assert not [path for path in (home / "snapshots").iterdir() if path.is_dir()]


@pytest.mark.parametrize("name", ["book.xlsx", "takings.xls", "takings.ods", "towns.parquet"])
@pytest.mark.parametrize("share", [0.1, 0.4, 0.7])
def test_a_truncated_file(tmp_path, name, share):
    write_workbook(tmp_path, {"Data": [["Town", "Units"], ["Ayr", 1]]})
    pyarrow.parquet.write_table(pyarrow.table({"Units": [1, 2]}), tmp_path / "towns.parquet")
    whole = ((BOOKS if name.startswith("takings") else tmp_path) / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(len(whole) * share)])
    assert "cut short" in get_read_error(tmp_path / name)


def test_what_is_no_file(tmp_path):
    write_file(tmp_path, "a\n1\n", "sales.csv")
    assert "Did you mean sales.csv?" in get_read_error(tmp_path / "sale.csv")
    assert "cannot be read as a table" in get_read_error(42.5)


def test_size_limits_count_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "MAX_BYTES", 100_000)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(json_records, "MAX_DOCUMENT_BYTES", 10)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV * 5000))
    assert "is over" in get_read_error(tmp_path / "a.csv.gz")
    assert "unpacks to" in get_read_error(write_workbook(tmp_path, {"Data": [["Units"], [1]]}))
    assert "JSON Lines" in get_read_error(write_file(tmp_path, '[{"Units": 1}]', "a.json"))


def test_a_sheet_over_the_cell_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_details, "MAX_CELLS", 5)
    assert "limit is 5 cells" in get_read_error(write_workbook(tmp_path, {"Data": [["a", "b"], [1, 2], [3, 4]]}))


@pytest.mark.parametrize("lines", [1, 3])
def test_json_nesting_is_limited_to_64_levels(tmp_path, lines):
    def write_nested(depth):
        return write_file(tmp_path, ('{"a": ' * depth + "1" + "}" * depth + "\n") * lines, "a.json")

    assert sources.read_source(write_nested(64)).tables[0].row_count == lines
    assert "the limit is 64 levels" in get_read_error(write_nested(65))
    assert "the limit is 64 levels" in get_read_error(write_nested(200_000))
