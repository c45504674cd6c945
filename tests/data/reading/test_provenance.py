import pytest

from chartchat.data import sources
from support.files import read_single_table, write_file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann Roe,Leeds,asthma\nBo Li,York,gout\nCy Fox,Bath,flu\n", ["Ann Roe", "Leeds", "asthma"]),
        ("Ann Roe,pending\nBo,3\nCy,4\nDi,pending\nEd,5\nFay,6\nGus,7\n", ["Ann Roe", "pending"]),
        ("Ann Roe,1,2,3\nBo,30,14,9\nCy,4,41,17\n", ["Ann Roe", "1", "2", "3"]),
        ("Rainfall by parish (mm)\n\nAyr,5.5\nEly,8\nRye,2\n", ["Parish", "Rainfall"]),
        ("Patient,Dose\nAnn,3\nBo,4\n", []),
        ("Full name,Home city,Ailment\nAnn,Leeds,gout\nBo,York,flu\n", []),
        ("2024-01-31,Rent,-400.5\n2024-02-01,Pay,900\n2024-02-02,Food,-20\n", []),
    ],
)
def test_names_that_may_be_cell_text_are_marked(tmp_path, text, expected):
    table = read_single_table(write_file(tmp_path, text))
    assert [column.name for column in table.columns if column.name_from_cells] == expected
    assert not table.name_from_cells


def test_a_table_named_by_its_title_row_is_marked(tmp_path):
    text = "Debts of Ann Roe\nTown,2021,2022\nAyr,5,6\nEly,8,1\n\nStaff\nRole,Heads\nCook,2\nClerk,5\n"
    tables = sources.read_source(write_file(tmp_path, text)).tables
    assert [table.name_from_cells for table in tables] == [True] * 3
    assert [column.name for column in tables[2].columns if column.name_from_cells] == ["Debts of Ann Roe"]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("East,3", True),
        ("East,3\n", True),
        ("Eas", True),
        ("East,3,\n", False),
        ("East,3,4", False),
        ("Source: stores", False),
        ("\nChecked\n", False),
    ],
)
@pytest.mark.parametrize("rows", ["", "North,1,2\n"])
def test_a_partial_last_row_is_marked_however_few_rows_precede_it(tmp_path, rows, ending, expected):
    source = sources.read_source(write_file(tmp_path, f"Region,Units,Cost\nWest,5,9\n{rows}{ending}"))
    assert source.ends_in_partial_row == expected
