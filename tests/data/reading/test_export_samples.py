"""Invented files, written by a model after the conventions of statistics offices, banks, survey tools and ledgers.

Each expectation is part of a column's name, the table's rows and the column's sum. Together they show that no row
was lost, no total kept and no number left as text.
"""

import json
from datetime import date, datetime
from pathlib import Path

import pytest

from support.files import get_column_values, read_tables, write_workbook

SAMPLES = Path(__file__).with_name("samples")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))

BOOKS = {
    "accessible tables with notes": (
        {
            "Cover_sheet": [["Births in Norland, 2022"], ["Published 17 August 2023"], ["Contact the team by post."]],
            "Notes": [["Note number", "Note text"], [1, "Figures are provisional."], [2, "Rates are per 1,000."]],
            "Table_1": [
                ["Table 1: Live births by area [note 1]"],
                ["This worksheet contains one table. Some shorthand is used: [x] = not available."],
                ["Source: Office for Statistics"],
                ["Area code", "Area name", "Live births\n[note 1]", "Rate\n[note 2]"],
                ["E01", "Ayr", 1204, 10.5],
                ["E02", "Ely", "[x]", "[x]"],
                ["E03", "Rye", 733, "9.1 [u]"],
            ],
        },
        [],
        [("Live births", 3, 1937), ("Rate", 3, 19.6)],
    ),
    "a flag column after each year": (
        {
            "Sheet 1": [
                ["Data extracted on 04/03/2024 10:00:00 from [STAT]"],
                ["Dataset: ", "Unemployment [une_rt]"],
                ["Last updated: ", "01/03/2024 11:00"],
                [],
                ["Time frequency", None, "Annual"],
                ["Unit of measure", None, "Percentage"],
                [],
                ["TIME", "2021", None, "2022", None, "2023", None],
                ["GEO (Labels)"],
                ["Avalon", 6.3, "b", 5.6, None, 5.5, None],
                ["Brixa", 5.3, None, 4.2, None, ":", None],
                ["Corvo", 2.8, None, 2.2, "p", 2.6, "p"],
                [],
                ["Special value"],
                [":", "not available"],
                ["Available flags:"],
                ["b", "break in time series"],
                ["p", "provisional"],
            ]
        },
        ["B8:C8", "D8:E8", "F8:G8"],
        [("2022", 3, 12)],
    ),
    "years written once above their quarters": (
        {
            "GDP": [
                ["Gross domestic product"],
                ["£ million"],
                [None, None, "Farming", "Services"],
                [2022, "Q3", 410, 9100],
                [None, "Q4", 415, 9180],
                [2023, "Q1", 402, 9210],
                [None, "Q2", 420, 9305],
                [],
                ["1. Seasonally adjusted."],
            ]
        },
        [],
        [("Farming", 4, 1647), ("", 4, 8090)],
    ),
    "columns numbered under their names": (
        {
            "T2": [
                ["TABLE 2: AREA UNDER CROPS"],
                [None, None, None, "(Thousand hectares)"],
                ["Sl. No.", "State", "Rice", "Wheat"],
                [1, 2, 3, 4],
                [1, "Avalon", 2105.5, 12],
                [2, "Brixa", 133, "@"],
                [3, "Corvo", 3020, 2150.25],
                [4, "Delmar", 815, 96],
                [None, "All Norland", 6073.5, 2258.25],
                ["@ : Negligible."],
            ]
        },
        [],
        [("Rice", 4, 6073.5), ("Wheat", 4, 2258.25)],
    ),
    "a pivot table with filters": (
        {
            "Pivot": [
                ["Year", "(All)"],
                [],
                ["Sum of Sales", "Column Labels"],
                ["Row Labels", "Online", "Store", "Grand Total"],
                ["East", 350, 120, 470],
                ["Nut", 100, 45, 145],
                ["Bolt", 250, 75, 325],
                ["West", 95, 310, 405],
                ["Nut", 95, 310, 405],
                ["Grand Total", 445, 430, 875],
            ]
        },
        [],
        [("Online", 5, 890), ("Level", 5, 8)],
    ),
    "months as dates across a plan": (
        {
            "Plan": [
                [None, "Cash plan"],
                [],
                [None, None, datetime(2024, 1, 31), datetime(2024, 2, 29), datetime(2024, 3, 31)],
                [None, None, "Actual", "Actual", "Forecast"],
                [None, "Wages", 4100, 4100, 4300],
                [None, "Rent", 900, 900, 950],
                [None, "Power", 130.5, 121, "#REF!"],
                [None, "Total costs", 5130.5, 5121, "#REF!"],
            ]
        },
        [],
        [("2024-02-29", 3, 5121)],
    ),
    "a list folded into two halves": (
        {
            "Prices": [
                ["Year", "Price", "Year", "Price"],
                [2001, 1.5, 2004, 2.25],
                [2002, 1.75, 2005, 2.5],
                [2003, 2, None, None],
            ]
        },
        [],
        [("Price", 5, 10)],
    ),
    "an invoice": (
        {
            "Invoice": [
                ["Acme Ltd", None, None, "INVOICE"],
                ["1 High Street", None, "Invoice no:", 1042],
                ["Ayr", None, "Date:", date(2024, 3, 4)],
                [],
                ["Description", "Qty", "Unit price", "Amount"],
                ["Nuts", 10, 1.5, 15],
                ["Bolts", 4, 2.25, 9],
                ["Fitting", 2, 40, 80],
                [None, None, None, 0],
                [None, None, "Subtotal", 104],
                [None, None, "VAT 20%", 20.8],
                [None, None, "Amount due", 124.8],
                [],
                ["Thank you for your business!"],
            ]
        },
        [],
        [("Amount", None, 104)],
    ),
    "sections across the value columns": (
        {
            "Table 5": [
                ["Table 5 Persons by age"],
                [None, "2021", "2022"],
                [None, "no.", "no."],
                [None, "MALES"],
                ["0-14", 2410, 2432],
                ["15-64", 8120, 8203],
                ["Total", 10530, 10635],
                [None, "FEMALES"],
                ["0-14", 2280, 2301],
                ["15-64", 8215, 8290],
                ["Total", 10495, 10591],
                ["© Commonwealth of Norland"],
            ]
        },
        ["B4:C4", "B8:C8"],
        [("2022", 4, 21226)],
    ),
    "names broken over several rows": (
        {
            "Data": [
                ["Energy use by sector"],
                [None, "Total", None, "Net"],
                [None, "primary", "Electricity", "imports"],
                ["Year", "energy", "sales", "of fuel"],
                [None, "(TWh)", "(TWh)", "(TWh)"],
                [],
                ["2020", 410.5, 120, -14],
                ["2021 r", 422, 124.5, 3],
                ["2022 p", 418, 126, 11],
            ]
        },
        [],
        [("primary", 3, 1250.5), ("Year", 3, 6063)],
    ),
}


def assert_expected_sums(tables, expected):
    for part, rows, total in expected:
        sums = [
            (table.row_count if rows else None, sum(filter(None, get_column_values(table, column.id))))
            for table in tables
            for column in table.columns
            if part in column.name and column.type in ("integer", "number")
        ]
        assert (rows, pytest.approx(total)) in sums


@pytest.mark.parametrize("name", EXPECTED)
def test_text_files(name):
    assert_expected_sums(read_tables(SAMPLES / name), EXPECTED[name])


@pytest.mark.parametrize("name", BOOKS)
def test_workbooks(tmp_path, name):
    sheets, merges, expected = BOOKS[name]
    assert_expected_sums(read_tables(write_workbook(tmp_path, sheets, merges=merges)), expected)
