import pytest

from chartchat.data import sources
from support.files import get_column_names, read_single_table, write_file

WIDE = ",2021,2022\nAyr,5,6\nEly,8,1\n"


@pytest.mark.parametrize(
    ("title", "expected", "unit"),
    [
        ("Table 3. Live births by town\n", ["Town", "Year", "Live births"], None),
        ("Office for Statistics\nEXPORTS IN MARCH 2024\n(£ million)\n", ["Category", "Year", "Exports"], "£ million"),
        ("Births by town and sex\n", ["Category", "Year", "Births"], None),
        ("Monthly report\n", ["Category", "Year", "Value"], None),
        ("Acme\nTakings\n", ["Category", "Year", "Value"], None),
        ("", ["Category", "Year", "Value"], None),
    ],
)
def test_a_title_names_what_the_header_does_not(tmp_path, title, expected, unit):
    _, long = sources.read_source(write_file(tmp_path, title + WIDE)).tables
    assert (get_column_names(long), long.column("value").unit) == (expected, unit)


def test_a_column_that_names_the_one_indicator_names_the_long_forms_figures(tmp_path):
    _, long = sources.read_source(
        write_file(tmp_path, "Town,Indicator,2021,2022\nAyr,Births,5,6\nEly,Births,8,1\n")
    ).tables
    assert long.column("value").name == "Births"


def test_a_title_over_no_header(tmp_path):
    table = read_single_table(write_file(tmp_path, "Rainfall by town (mm)\n\nAyr,5.5\nEly,8\nRye,2\n"))
    assert (get_column_names(table), table.columns[1].unit, table.row_count) == (["Town", "Rainfall"], "mm", 3)


def test_a_row_that_describes_a_column_gives_its_unit(tmp_path):
    text = 'PRM,"Prime rate, Percent, Monthly"\n\nday,PRM\n2024-01-01,8.5\n2024-02-01,8.25\n'
    assert read_single_table(write_file(tmp_path, text)).column("PRM").unit == "%"
