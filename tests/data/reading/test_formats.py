import gzip
import io
import json
import zipfile
from datetime import date, datetime
from pathlib import Path

import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

from chartchat.data import sources
from chartchat.data.reading import files
from chartchat.data.table import Correction
from support.files import (
    get_column_names,
    get_column_values,
    get_rows,
    read_single_table,
    read_tables,
    write_file,
    write_workbook,
)

BOOKS = Path(__file__).with_name("books")
NAMES = ["Town", "Day", "Amount"]
ROWS = [("Ayr", date(2024, 3, 4), 1200.5), ("Évry", date(2024, 3, 15), -80), ("Rye", date(2024, 4, 1), 7)]
COLUMNS = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
CSV = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *ROWS])


def dump_json(value):
    return json.dumps(value, default=str, ensure_ascii=False)


def build_zip(name, text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, text)
    return packed.getvalue()


def assert_expected_table(table):
    assert (get_column_names(table), get_rows(table)) == (NAMES, ROWS)


FILES = {
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac.csv": CSV.replace("\n", "\r").encode(),
    "unicode text.txt": CSV.replace(",", "\t").encode("utf-16"),
    "declared.csv": ("sep=;\n" + CSV.replace(",", ";")).encode(),
    "bars.txt": CSV.replace(",", "|").encode(),
    "aligned.txt": CSV.replace(",", "    ").encode(),
    "fenced.csv": f"```csv\n{CSV}```\n".encode(),
    "commented.csv": ("# a remark\n" * 30 + CSV).encode(),
    "text with a workbook's name.xls": CSV.encode(),
    "sales [2] o'clock*.csv": CSV.encode(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.zip": build_zip("folder/towns.csv", CSV),
    "records.json": dump_json(RECORDS).encode(),
    "wrapped.json": dump_json({"count": 3, "result": {"items": RECORDS}}).encode("utf-16"),
    "columns.json": dump_json(COLUMNS).encode(),
    "split.json": dump_json({"columns": NAMES, "data": ROWS}).encode(),
    "lists.json": dump_json([NAMES, *ROWS]).encode(),
    "lines.jsonl": "\n".join(map(dump_json, RECORDS)).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_one_table_in_every_form(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert_expected_table(read_single_table(tmp_path / name))


@pytest.mark.parametrize("name", ["takings.xls", "takings.ods"])
def test_other_workbooks_go_through_the_same_layout(name):
    table = read_single_table(BOOKS / name)
    assert (table.title, [row[:3] for row in get_rows(table)]) == ("Takings", ROWS)


def test_open_document_keeps_merges_percentages_and_money():
    table = read_single_table(BOOKS / "merged.ods")
    assert get_column_names(table) == ["Group", "Town", "Sales / Share", "Sales / Amount"]
    assert get_rows(table) == [("North", "Ayr", 25, 10.5), ("North", "Ely", 25, 4), ("South", "Rye", 50, 7)]
    assert [column.unit for column in table.columns[2:]] == ["%", "EUR"]


def test_a_workbook_is_known_by_its_content(tmp_path):
    assert_expected_table(read_single_table(write_workbook(tmp_path, {"Data": [NAMES, *ROWS]}, name="book.csv")))


def test_parquet_keeps_its_types_and_spreads_its_structs(tmp_path):
    more = {"Shop": [{"code": "007"}] * 3, "Rate": pyarrow.array([0.1, None, float("nan")], "float32")}
    pyarrow.parquet.write_table(pyarrow.table(COLUMNS | more), tmp_path / "towns.parquet")
    table = read_single_table(tmp_path / "towns.parquet")
    assert get_column_names(table) == [*NAMES, "Shop.code", "Rate"]
    assert get_rows(table)[:2] == [(*ROWS[0], "007", 0.1), (*ROWS[1], "007", None)]


def test_records_inside_records_are_a_table_without_their_parents_amounts(tmp_path):
    orders = [
        {"order_id": 1, "town": "Ayr", "total": 5, "lines": [{"item": "Nut", "cost": 2}, {"item": "Pin", "cost": 3}]},
        {"order_id": 2, "town": "Ely", "total": 4, "lines": [{"item": "Nut", "cost": 4}]},
    ]
    outer, inner = read_tables(write_file(tmp_path, dump_json(orders), "orders.json"))
    assert get_column_values(outer, "total") == [5, 4]
    assert get_rows(inner) == [(1, "Ayr", "Nut", 2), (1, "Ayr", "Pin", 3), (2, "Ely", "Nut", 4)]


def test_standard_input_can_be_corrected_after_the_pipe_has_closed(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CSV.encode("cp1252"))))
    source = sources.read_source("-")
    assert_expected_table(source.tables[0])
    again = sources.reread_source(source, corrections=[Correction(column="Amount", kind="text")])
    assert get_column_values(again.tables[0], "Amount") == ["1200.5", "-80", "7"]


@pytest.mark.parametrize(
    "frame",
    [
        pandas.DataFrame(COLUMNS),
        pandas.DataFrame(COLUMNS).set_index("Town"),
        pandas.DataFrame(COLUMNS, index=[7, 3, 9]),
        polars.DataFrame(COLUMNS, strict=False),
        pyarrow.table(COLUMNS),
    ],
    ids=["pandas", "named index", "filtered", "Polars", "Arrow"],
)
def test_data_frames(frame):
    assert_expected_table(read_single_table(frame))


def test_a_frame_with_mixed_cells_and_zones():
    times = pandas.to_datetime(["2024-03-04 10:00+02:00"] * 3)
    table = read_single_table(pandas.DataFrame({"Cost": [1, "n/a", 2.5], "At": times}))
    assert get_column_values(table, "Cost") == [1, None, 2.5]
    assert (get_column_values(table, "At")[0], table.notes[0]) == (datetime(2024, 3, 4, 8), "At: times are in UTC.")


def test_a_second_open_reads_nothing_until_the_file_changes(tmp_path, monkeypatch):
    path = write_file(tmp_path, CSV)
    first = sources.read_source(path)
    with monkeypatch.context() as patched:
        patched.delattr(files, "_import_file")
        assert (sources.read_source(path), sources.has_changed(first)) == (first, False)
    write_file(tmp_path, CSV + "Usk,2024-05-01,1\n")
    assert sources.has_changed(first)
    assert read_single_table(path).row_count == 4


def test_a_second_file_gets_another_table_name(tmp_path):
    assert sources.read_source(write_file(tmp_path, CSV), reserved_names=["data"]).tables[0].name == "data_2"
