"""The layout of a large file is detected from its head and tail, and the rows between must still be checked."""

from datetime import date

import pytest

from chartchat.data.reading import importer
from chartchat.errors import DataError
from support.files import get_column_names, get_column_values, read_single_table, read_tables, write_file

COUNT, MIDDLE = 9000, 7000
HEADER = "Day,Town,Units,Cost"


@pytest.fixture(autouse=True)
def lower_in_memory_limit(monkeypatch):
    monkeypatch.setattr(importer, "MAX_IN_MEMORY_BYTES", 200_000)


def write_large_file(directory, middle=None, above="", below="", **options):
    lines = [f"0{n % 9 + 1}/03/2024,Town no. {n % 7},2,1.5" for n in range(COUNT)]
    lines[MIDDLE] = lines[MIDDLE] if middle is None else middle
    return write_file(directory, above + "\n".join([HEADER, *lines, ""]) + below, **options)


def test_a_title_and_a_total_in_a_legacy_encoding_are_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "MAX_IRREGULAR_BYTES", 0)
    path = write_large_file(
        tmp_path, "01/03/2024,Côte d'Azur,2,1.5", "Takings\n\n", "Total,,18000,13500\n", encoding="cp1252"
    )
    table = read_single_table(path)
    assert (get_column_names(table), sum(get_column_values(table, "Units"))) == (HEADER.split(","), 2 * COUNT)
    assert get_column_values(table, "Town")[MIDDLE] == "Côte d'Azur"


@pytest.mark.parametrize(
    ("middle", "column", "value"),
    [
        ("25/03/2024,Ayr,2,1.5", "Day", date(2024, 3, 25)),
        ("03/25/2024,Ayr,2,1.5", "Day", date(2024, 3, 25)),
        ("01/03/2024,Ayr,2.25,1.5", "Units", 2.25),
        ('01/03/2024,Ayr,2,"(1,200.50)"', "Cost", -1200.5),
        ("01/03/2024,Ayr,\u00a0\uff13,1.5", "Units", 3),
        ("01/03/2024,Ayr,2,4.5-\u00a0", "Cost", -4.5),
        ("01/03/2024,Ayr,2,1_0", "Cost (unread)", "1_0"),
        ("01/03/2024,Ayr,2,inf", "Cost", None),
        ("01/03/2024,Ayr,n/a,1.5", "Units", None),
        ("01/03/2024,Ayr,many,1.5", "Units (unread)", "many"),
        ('01/03/2024,"Ayr\nNorth",2,1.5', "Town", "Ayr North"),
        ("01/03/2024,Ayr,2", "Cost", None),
    ],
)
def test_one_cell_in_the_middle_affects_type_inference(tmp_path, middle, column, value):
    table = read_single_table(write_large_file(tmp_path, middle))
    assert (table.row_count, get_column_values(table, column)[MIDDLE]) == (COUNT, value)


@pytest.mark.parametrize(
    "middle", [HEADER, "", ",,,", "# restarted", "# restarted,,,", f"Subtotal,,{2 * MIDDLE},{1.5 * MIDDLE}"]
)
def test_a_row_in_the_middle_that_is_no_record(tmp_path, middle):
    table = read_single_table(write_large_file(tmp_path, middle))
    assert (table.row_count, sum(get_column_values(table, "Units"))) == (COUNT - 1, 2 * COUNT - 2)


def test_a_second_table_at_the_end(tmp_path):
    first, second = read_tables(write_large_file(tmp_path, below="\nTargets\nTown,Target\nAyr,5\nEly,6\n"))
    assert (first.row_count, get_column_values(second, "Target")) == (COUNT, [5, 6])


def test_a_misaligned_row_in_the_middle_is_rejected(tmp_path):
    with pytest.raises(DataError, match=f"Line {MIDDLE + 2}"):
        read_single_table(write_large_file(tmp_path, "01/03/2024,Ross, Wye,2,1.5"))


def test_past_the_limit_a_file_must_be_one_plain_table(tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "MAX_IRREGULAR_BYTES", 0)
    with pytest.raises(DataError, match="must be one plain table"):
        read_tables(write_large_file(tmp_path, below="\nTown,Target\nAyr,5\nEly,6\n"))


@pytest.mark.parametrize(
    "header", ["\nRefunds\nWhen,Where,Items,Paid", "\nWhen,Where,Items,Paid", "When,Where,Items,Paid"]
)
def test_a_second_table_that_starts_in_the_middle(tmp_path, header):
    first, second = read_tables(write_large_file(tmp_path, header))
    assert (first.row_count, second.row_count, second.columns[-1].name) == (MIDDLE, COUNT - MIDDLE - 1, "Paid")
