from datetime import date

import pytest

import chartchat
from chartchat.data import sources
from chartchat.data.table import Correction
from chartchat.errors import DataError
from support.files import get_column_names, get_column_values, get_rows, read_single_table, write_file, write_workbook

AMBIGUOUS_TSV = "Day\tTown\tCost\n01/02/2024\tAyr\t1,234\n03/04/2024\tEly\t2,500\n"
SHEET = [["Takings"], ["Town", "Units", "Cost"], ["Place", "Count", "Price"], ["Ayr", 1, 5], ["Ely", 2, 7]]


def test_a_question_names_the_column_and_both_choices(tmp_path):
    table = read_single_table(write_file(tmp_path, AMBIGUOUS_TSV))
    assert "In Day, is 01/02/2024 1 February 2024 or 2 January 2024?" in table.column("Day").question
    assert "In Cost, is 1,234 the number 1234 or 1.234?" in table.column("Cost").question


def test_answers_in_chat_settle_the_questions_and_are_remembered(tmp_path):
    project = chartchat.open(write_file(tmp_path, AMBIGUOUS_TSV))
    turn = project.ask("total cost by town")
    assert (turn.status, turn.chart) == ("needs_input", None)
    project.ask("decimal comma")
    project.ask("dates are month first")
    write_file(tmp_path, AMBIGUOUS_TSV + "05/06/2024\tRye\t3,000\n")
    chartchat.open(project.id).refresh()
    table = chartchat.open(project.id).tables[0]
    assert get_rows(table)[-1] == (date(2024, 5, 6), "Rye", 3)
    assert not any(column.question for column in table.columns)


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("the header is in row 3", ["Place", "Count", "Price"]),
        ("the table is in A3:B5", ["Place", "Count"]),
    ],
)
def test_a_header_or_range_in_chat(tmp_path, words, first):
    project = chartchat.open(write_workbook(tmp_path, {"Data": SHEET}))
    project.ask(words)
    assert get_column_names(project.tables[0]) == first


def test_a_correction_holds_only_for_the_column_that_it_names(tmp_path):
    table = read_single_table(write_file(tmp_path, "In,Out\n01/02/2024,01/02/2024\n"), column="Out", date_order="mdy")
    assert (get_column_values(table, "Out"), bool(table.column("In").question)) == ([date(2024, 1, 2)], True)


@pytest.mark.parametrize("correction", [Correction(header_row=3), Correction(cells="A3:C5")])
def test_a_header_or_range_follows_its_table_into_a_newer_file(tmp_path, correction):
    source = sources.read_source(write_workbook(tmp_path, {"May": SHEET}), corrections=[correction])
    newer = write_workbook(tmp_path, {"June": [["Draft"], [], *SHEET, ["Rye", 4, 9]]}, "next.xlsx")
    (table,) = sources.reread_source(source, location=newer).tables
    assert (table.name, get_column_names(table), get_column_values(table, "Count")) == (
        "may",
        ["Place", "Count", "Price"],
        [1, 2, 4],
    )


def test_a_range_that_stops_early_stays_as_given(tmp_path):
    table = read_single_table(write_workbook(tmp_path, {"Data": SHEET}), cells="A3:C4")
    assert get_rows(table) == [("Ayr", 1, 5)]
    assert "Read only the cells A3:C4." in table.notes


@pytest.mark.parametrize(
    ("correction", "cause"),
    [
        ({"header_row": 9}, "ends at row 5"),
        ({"header_row": 0}, "numbered from 1"),
        ({"cells": "third row"}, "not a range"),
        ({"cells": "H1:K9"}, "holds no table"),
        ({"kind": "measure"}, "Name the column"),
        ({"header_row": 3, "column": "Place", "kind": "measure"}, "holds text such as 'Ayr'"),
    ],
)
def test_an_invalid_correction_names_the_cause(tmp_path, correction, cause):
    with pytest.raises(DataError, match=cause):
        read_single_table(write_workbook(tmp_path, {"Data": SHEET}), **correction)
