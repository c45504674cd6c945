import csv
from datetime import date, datetime

import pytest

from chartchat.data import sources
from chartchat.data.ordinals import infer_natural_order
from chartchat.errors import DataError
from support.files import get_column_values, read_single_table, write_file


def read_column_table(directory, texts, name="x", delimiter=",", **correction):
    with (directory / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("row", name), *((f"r{n}", t) for n, t in enumerate(texts))])
    return read_single_table(directory / "data.csv", **correction)


@pytest.mark.parametrize(
    ("texts", "values", "unit"),
    [
        (["1,234", "56", "1,234,567"], [1234, 56, 1234567], None),
        (["1.234,5", "0,25", "1.000"], [1234.5, 0.25, 1000], None),
        (["1 234,5", "12\u00a0000", "1'500"], [1234.5, 12000, 1500], None),
        (["12,34,567", "1,000"], [1234567, 1000], None),
        (["12,5", "13.5", "7"], [12.5, 13.5, 7], None),
        (["$1,200.50", "($30.00)", "-$4", "$ (5)", "$ -"], [1200.5, -30, -4, -5, None], "$"),
        (["12,50 €", "-3,00 €"], [12.5, -3], "€"),
        (["45%", "-0.5 %", "0"], [45, -0.5, 0], "%"),
        (["12 kg", "7.5kg"], [12, 7.5], "kg"),
        (["$1.5M", "$200k", "$3bn"], [1.5e6, 2e5, 3e9], "$"),
        (["5-", "\u22123", "+2", ".5", "1e3"], [-5, -3, 2, 0.5, 1000], None),
        (["10.00 CR", "4.50 DR"], [10, -4.5], None),
        (["78 b", "12*", "9 (p)", "..", "n/a", "#DIV/0!", "[x]", "4"], [78, 12, 9, None, None, None, None, 4], None),
        (["１２", "7"], [12, 7], None),
        (["007", "120"], ["007", "120"], None),
        (['="007"', '="120"'], ["007", "120"], None),
        (["12345678901234567890", "5"], ["12345678901234567890", "5"], None),
        (["12B", "4K", "7"], ["12B", "4K", "7"], None),
        (["$5", "€6"], ["$5", "€6"], None),
        (["NA", "EU", "None"], ["NA", "EU", "None"], None),
        (["TRUE", "false"], [True, False], None),
        ([" a\tb ", "\x1b[31mc\x1b[0m", "d\x07"], ["a b", "c", "d"], None),
    ],
)
def test_numbers_and_what_only_looks_like_them(tmp_path, texts, values, unit):
    table = read_column_table(tmp_path, texts)
    assert (get_column_values(table, "x"), table.column("x").unit, table.column("x").question) == (values, unit, None)


@pytest.mark.parametrize(
    ("texts", "first", "grain"),
    [
        (["03/02/2024", "25/02/2024"], date(2024, 2, 3), "day"),
        (["3/2/24", "2/25/24"], date(2024, 3, 2), "day"),
        (["03.02.2024", "04.02.2024"], date(2024, 2, 3), "day"),
        (["3 Feb 2024", "Monday, March 4th, 2024", "2024-05-06", "7-Jun-24"], date(2024, 2, 3), "day"),
        (["3. März 2024", "4 décembre 2024"], date(2024, 3, 3), "day"),
        (["20240203", "20240204"], date(2024, 2, 3), "day"),
        (["45325", "45326"], date(2024, 2, 3), "day"),
        (["Feb-24", "Mar-24"], date(2024, 2, 1), "month"),
        (["2024M02", "2024M03"], date(2024, 2, 1), "month"),
        ([f"01/{month:02}/{year}" for year in (2023, 2024) for month in (2, 3, 4)], date(2023, 2, 1), "month"),
        (["2024-Q2", "Q3 2024"], date(2024, 4, 1), "quarter"),
        (["2/25/2024 1:05 PM", "2/26/2024 12:00 AM"], datetime(2024, 2, 25, 13, 5), "time"),
        (["2024-02-03T10:00:00+02:00", "2024-02-03T09:00:00Z"], datetime(2024, 2, 3, 8), "time"),
        (["2024-02-03T00:30:00+10:00", "2024-02-04T09:00:00+10:00"], datetime(2024, 2, 3, 0, 30), "time"),
        (["1706954400", "1706954401"], datetime(2024, 2, 3, 10), "time"),
    ],
)
def test_dates(tmp_path, texts, first, grain):
    table = read_column_table(tmp_path, texts, "Date")
    column = table.column("Date")
    assert (get_column_values(table, "Date")[0], column.grain, column.question, column.missing) == (
        first,
        grain,
        None,
        0,
    )


def test_dates_that_fit_both_orders_raise_a_question_until_settled(tmp_path):
    texts = ["03/02/2024", "04/05/2024"]
    assert (
        "In x, is 03/02/2024 3 February 2024 or 2 March 2024?"
        in read_column_table(tmp_path, texts).column("x").question
    )
    settled = read_column_table(tmp_path, texts, date_order="mdy")
    assert (get_column_values(settled, "x")[0], settled.column("x").question) == (date(2024, 3, 2), None)


def test_an_ambiguous_decimal_mark_raises_a_question_until_corrected(tmp_path):
    texts = ["1,234", "5,678"]
    assert (
        "is 1,234 the number 1234 or 1.234?" in read_column_table(tmp_path, texts, delimiter="\t").column("x").question
    )
    assert get_column_values(read_column_table(tmp_path, texts, delimiter="\t", decimal=","), "x") == [1.234, 5.678]
    assert get_column_values(read_column_table(tmp_path, texts, delimiter=","), "x") == [1234, 5678]


def test_another_column_resolves_an_ambiguous_format(tmp_path):
    table = read_single_table(
        write_file(tmp_path, "a\tb\tc\td\n01/02/2024\t25/02/2024\t1.234\t0,5\n03/04/2024\t26/04/2024\t5.678\t1,5\n")
    )
    assert (get_column_values(table, "a")[0], get_column_values(table, "c")) == (date(2024, 2, 1), [1234, 5678])
    assert not any(column.question for column in table.columns)


def test_a_cell_that_is_no_number_is_kept_and_named(tmp_path):
    table = read_column_table(tmp_path, [*map(str, range(30)), "12O"])
    assert (get_column_values(table, "x")[-2:], get_column_values(table, "x (unread)")[-1]) == ([29, None], "12O")
    assert "no number could be read in 1 of the cells, such as '12O'" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("Rating", ["1", "5", "3"], "measure"),
        ("Order No", ["1001", "1002"], "identifier"),
        ("customerID", ["7", "7", "9"], "identifier"),
        ("Number of orders", ["1001", "1002"], "measure"),
        ("Paid", ["12", "13"], "measure"),
        ("Year", ["2019", "2020"], "time"),
        ("Model Year", ["70", "82"], "time"),
        ("Years of service", ["7", "12"], "measure"),
        ("Sales this year", ["12000", "1900"], "measure"),
        ("Weight", ["1950", "2010"], "measure"),
        ("Month", ["01", "12"], "ordered category"),
        ("Season", ["2010-11", "2011-12"], "ordered category"),
    ],
)
def test_kinds(tmp_path, name, texts, kind):
    assert read_column_table(tmp_path, texts, name).column(name).kind == kind


def test_the_user_sets_a_kind(tmp_path):
    assert get_column_values(read_column_table(tmp_path, ["007", "12"], column="x", kind="measure"), "x") == [7, 12]
    assert read_column_table(tmp_path, ["7", "12"], column="X", kind="category").column("x").kind == "category"
    with pytest.raises(DataError, match="x cannot be a measure"):
        read_column_table(tmp_path, ["a", "b"], column="x", kind="measure")


@pytest.mark.parametrize(
    "labels",
    [
        ("Jan", "March", "Dec"),
        ("Montag", "Mittwoch", "Sonntag"),
        ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree", "Don't know"),
        ("Very dissatisfied", "Somewhat dissatisfied", "Somewhat satisfied", "Very satisfied"),
        ("Not at all important", "Slightly important", "Very important"),
        ("Low", "Medium", "High"),
        ("Under 18", "18-29", "30-44", "> 60"),
        ("$0 - $9,999", "$10,000 - $49,999", "$100,000+"),
        ("Week 2", "Week 10"),
    ],
)
def test_natural_orders(labels):
    assert infer_natural_order(sorted(labels)) == labels


@pytest.mark.parametrize("labels", [("North", "South"), ("M", "F"), ("May", "Ann"), ("555-1234", "555-0001", "x")])
def test_other_labels_have_no_order(labels):
    assert infer_natural_order(labels) == ()


@pytest.mark.parametrize(
    ("name", "texts", "values", "unit"),
    [
        ("Duration", ["1:30:00", "0:45:00", "26:00:00"], [1.5, 0.75, 26], "hours"),
        ("x", ["26:30", "8:15", "-0:30"], [26.5, 8.25, -0.5], "hours"),
        ("Track length", ["4:30", "3:15"], [4.5, 3.25], "minutes"),
        ("Watch time", ["4:30", "1:02:30"], [4.5, 62.5], "minutes"),
        ("Avg. time on page", ["00:00:42", "00:00:07"], [42, 7], "seconds"),
        ("x", ["1 days 01:30:00", "0 days 02:00:00"], [25.5, 2], "hours"),
        ("x", ["PT1H30M", "PT45M"], [1.5, 0.75], "hours"),
        ("Start time", ["09:30", "17:00"], ["09:30", "17:00"], None),
        ("Time", ["09:30:00", "17:00:00"], ["09:30:00", "17:00:00"], None),
        ("Grade", ["P1D", "P2"], ["P1D", "P2"], None),
    ],
)
def test_durations_are_measures_and_times_of_day_are_not(tmp_path, name, texts, values, unit):
    table = read_column_table(tmp_path, texts, name)
    column = table.column(name)
    assert (get_column_values(table, name), column.unit) == (values, unit)
    assert [assumption.kind for assumption in column.assumptions] == ["duration"] * bool(unit)


def test_a_duration_keeps_its_unit_on_refresh(tmp_path):
    source = sources.read_source(write_file(tmp_path, "Job,Duration\nA,2:00:00\nB,1:30:00\n"))
    (table,) = sources.reread_source(source, location=write_file(tmp_path, "Job,Duration\nA,0:06:00\n", "b.csv")).tables
    assert (get_column_values(table, "Duration"), table.column("Duration").unit) == ([0.1], "hours")


@pytest.mark.parametrize(
    ("name", "texts", "order"),
    [
        ("App version", ["2.75", "2.5"], ("2.5", "2.75")),
        ("x", ["1.10", "1.2", "1.1"], ("1.1", "1.2", "1.10")),
        ("x", ["1.10.0", "1.9.2"], ("1.9.2", "1.10.0")),
        ("x", ["1.5", "1.50", "2.25"], ()),
        ("Price", ["1.1", "1.10"], ()),
        ("Conversions", ["1.5", "2.25"], ()),
    ],
)
def test_versions_are_ordered_labels_and_decimals_are_not(tmp_path, name, texts, order):
    column = read_column_table(tmp_path, texts, name).column(name)
    assert (column.order, column.kind) == (order, "ordered category" if order else "measure")


@pytest.mark.parametrize(
    ("name", "texts", "years"),
    [
        ("DOB", ["2/20/44", "7/14/48", "1/13/05"], [1944, 1948, 2005]),
        ("x", ["2/20/44", "7/14/52", "1/13/61"], [1944, 1952, 1961]),
        ("x", ["2/20/98", "7/14/03", "1/13/39"], [1998, 2003, 2039]),
        ("Maturity", ["2/20/44", "7/14/52"], [2044, 2052]),
        ("x", ["01/16/2024 as of 12/29/2023", "02/21/2023 (est.)", "03/01/2022*"], [2024, 2023, 2022]),
        ("x", ["2024-01-16", "9999-12-31", "2023-02-01"], [2024, None, 2023]),
    ],
)
def test_centuries_suffixes_and_open_ended_dates(tmp_path, name, texts, years):
    table = read_column_table(tmp_path, texts, name)
    assert [day and day.year for day in get_column_values(table, name)] == years
    assert table.column(name).assumptions


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["New York", "new  york ", "NEW YORK", "Ely"], ["New York"] * 3 + ["Ely"]),
        (["Ayr.", "Ayr", "Ａｙｒ", "Ayr", "Ely"], ["Ayr"] * 4 + ["Ely"]),
        (["ny", "NY", "NY", "CA"], ["NY", "NY", "NY", "CA"]),
        (["mW", "MW", "Aa", "aa"], ["mW", "MW", "Aa", "aa"]),
    ],
)
def test_labels_that_differ_in_case_or_spacing_are_merged_unless_they_are_codes(tmp_path, texts, values):
    assert get_column_values(read_column_table(tmp_path, texts), "x") == values


@pytest.mark.parametrize(
    ("name", "codes", "outcome"),
    [
        ("Depth", ["-999"], "missing"),
        ("Depth", ["9999", "9999"], "missing"),
        ("Depth", ["-999.9", "-9999"], "missing"),
        ("Depth", ["99"], "number"),
        ("Price", ["999", "999"], "number"),
        ("Price", ["-999", "-999"], "question"),
        ("Visits", ["999"], "question"),
    ],
)
def test_sentinels(tmp_path, name, codes, outcome):
    texts = ["12", "30", "7", "58", "41", "19", *codes]
    column = read_column_table(tmp_path, texts, name).column(name)
    assert (column.missing, bool(column.question)) == (len(codes) * (outcome == "missing"), outcome == "question")
    assert [codes[0] in assumption.text for assumption in column.assumptions] == [True] * (outcome == "missing")
    kept = read_column_table(tmp_path, texts, name, sentinel="number").column(name)
    assert (kept.missing, kept.question) == (0, None)
    if outcome == "question":
        assert read_column_table(tmp_path, texts, name, sentinel="missing").column(name).missing == len(codes)


def test_censored_values_are_described_as_censored(tmp_path):
    (assumption,) = read_column_table(tmp_path, ["12", "<5", "40", "<5", "17"], "Lead").column("Lead").assumptions
    assert assumption.kind == "censored"
    assert "censored in 2 rows, such as '<5'" in assumption.text
    assert "missing" not in assumption.text
