from datetime import timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

import chartchat
from support.files import get_column_values, get_rows, read_single_table, write_workbook


def read_formatted_column(directory, code, values, name="Revenue", title=()):
    rows = [*([line] for line in title), ["Town", name], *zip(("Ayr", "Ely"), values, strict=True)]
    formats = {f"B{len(rows) - offset}": code for offset in (0, 1)}
    table = read_single_table(write_workbook(directory, {"Data": rows}, formats=formats))
    return get_column_values(table, name), table.column(name)


@pytest.mark.parametrize(
    ("code", "unit"),
    [
        ("[$R$-416] #,##0.00", "R$"),
        ('"R$"\\ #,##0.00', "R$"),
        ("[$HK$-C04]#,##0", "HK$"),
        ("[$CHF-807] #,##0.00", "CHF"),
        ('#,##0.00 "CHF"', "CHF"),
        ("#,##0.00\\ [$€-407]", "€"),
        ('"$"#,##0_);\\("$"#,##0\\)', "$"),
        (openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$"),
        ("[$-409]#,##0", None),
        ("[Red]#,##0_$", None),
    ],
)
def test_currency_formats(tmp_path, code, unit):
    values, column = read_formatted_column(tmp_path, code, [1200.5, -3])
    assert (values, column.unit) == ([1200.5, -3], unit)


@pytest.mark.parametrize(
    ("code", "name", "title", "values", "unit"),
    [
        ("#,##0.0,,", "Revenue ($m)", (), [3.1, 0.25], "$m"),
        ('"$"0.0,,', "Revenue ($m)", (), [3.1, 0.25], "$m"),
        ("#,##0,", "Revenue", ["Sales, in thousands"], [3100, 250], None),
        ('"$"0.0,,"M"', "Revenue", (), [3_100_000, 250_000], "$"),
    ],
)
def test_a_scaling_format_applies_if_the_text_declares_the_scale(tmp_path, code, name, title, values, unit):
    actual, column = read_formatted_column(tmp_path, code, [3_100_000, 250_000], name, title)
    assert (actual, column.unit, bool(column.assumptions)) == (values, unit, values[1] != 250_000)


def test_elapsed_hours_are_a_duration(tmp_path):
    values, column = read_formatted_column(tmp_path, "[h]:mm", [timedelta(hours=7.5), timedelta(hours=2)], "Shift")
    assert (values, column.unit) == ([7.5, 2], "hours")


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_percentages_and_hidden_rows_in_older_formats(suffix):
    table = read_single_table(Path(__file__).with_name("books") / f"shares.{suffix}")
    assert (get_column_values(table, "Share"), table.column("Share").unit) == ([45, 30, 25], "%")
    assert "Counted 1 row hidden in the workbook: 'Ely 30%'." in table.notes


def test_hidden_rows_are_counted_and_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Town", "Units"], ["Ayr", 5], ["Ely", 7], ["Rye", 9]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(tmp_path / "book.xlsx")
    table = read_single_table(tmp_path / "book.xlsx")
    assert (table.row_count, table.assumptions[0].text) == (3, "Counted 1 row hidden in the workbook: 'Ely 7'.")


def write_formulas(directory, formulas, results):
    with xlsxwriter.Workbook(directory / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Town", "Units", "Price", "Cost"])
        for row, record in enumerate([("Ayr", 4, 2.5), ("Ely", 3, 0), ("Rye", 1, 6.25)], 1):
            sheet.write_row(row, 0, record)
            sheet.write_formula(row, 3, formulas[row - 1], None, results[row - 1])
    return directory / "book.xlsx"


@pytest.mark.parametrize(
    ("formulas", "results", "expected"),
    [
        (["=B2*C2", "=B3*C3", "=B4*C4"], [0, 0, 0], [10, 0, 6.25]),
        (["=1200.50", "=-(D2)+($B$3)", "=ROUND(SUM(C2:C4)/2,2)"], [0, 0, 0], [1200.5, -1197.5, 4.38]),
        (["=VLOOKUP(A2,A2:C4,3)", "=B3*2", "=MAX(D2:D3)"], [2.5, "", 0], [2.5, 6, 6]),
    ],
)
def test_simple_formulas_without_a_result_are_computed(tmp_path, formulas, results, expected):
    table = read_single_table(write_formulas(tmp_path, formulas, results))
    assert (get_column_values(table, "Cost"), table.column("Cost").question) == (expected, None)


@pytest.mark.parametrize("formula", ["=VLOOKUP(A2,A2:C4,3)", "=D4", "=Rates!B2", "=B2/C3", "=A2+1"])
@pytest.mark.parametrize("results", [[0, 0, 0], [5, 7, 0]], ids=["none computed", "partly computed"])
def test_other_formulas_without_a_result_block_their_column(tmp_path, formula, results):
    assert (
        "no stored result"
        in read_single_table(write_formulas(tmp_path, [formula] * 3, results)).column("Cost").question
    )


def test_a_blocked_column_is_never_totalled(tmp_path):
    turn = chartchat.open(write_formulas(tmp_path, ["=Rates!B2"] * 3, [5, 7, 0])).ask("total cost by town")
    assert (turn.status, turn.chart) == ("needs_input", None)


@pytest.mark.parametrize(("cell", "value"), [("Z1048576", "x"), ("Z1048576", 7), ("XFD1048576", "end")])
def test_a_far_off_cell_does_not_change_the_table(tmp_path, cell, value):
    book = openpyxl.Workbook()
    for row in (["Town", "Units"], ["Ayr", 5], ["Ely", 7], ["Rye", 9]):
        book.active.append(row)
    book.active[cell] = value
    book.save(tmp_path / "far.xlsx")
    assert get_rows(read_single_table(tmp_path / "far.xlsx")) == [("Ayr", 5), ("Ely", 7), ("Rye", 9)]
