"""Known tables, saved in random combinations of the ways that people save them, come back as they were."""

import csv
import io
import json
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from support.files import get_column_names, get_rows, read_single_table, write_workbook

TOWNS = ["Ayr", "São João", "Besançon", "Ross, Wye", 'The "Old" Mill', "München", "N/A Holdings", "Total Care; Ely"]
NAMES = ["Town", "Day", "Code", "Units", "Amount"]
SWAPPED = str.maketrans(",.", ".,")
AMOUNTS = {
    "plain": lambda n: f"{n:.2f}",
    "grouped": lambda n: f"{n:,.2f}",
    "decimal comma": lambda n: f"{n:,.2f}".translate(SWAPPED),
    "spaced euros": lambda n: f"{n:,.2f} €".replace(",", "\u00a0").replace(".", ","),
    "apostrophes": lambda n: f"{n:,.2f}".replace(",", "'"),
    "accounting": lambda n: f"(${-n:,.2f})" if n < 0 else f" ${n:,.2f} ",
    "trailing minus": lambda n: f"{abs(n):.2f}{'-' * (n < 0)}",
}
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d"]
ABOVE = [[], [["Takings by town"]], [["Takings by town"], ["Printed:", "4 March 2024"], []], [[], []]]
BELOW = [[], [["Source: the ledger"]], [[], ["* Provisional"], ["Figures may not add up, because of rounding."]]]


def is_no_sentinel(number):
    return set(str(number)) - set("-0") != {"9"}


records = st.tuples(
    st.sampled_from(TOWNS),
    st.dates(date(1990, 1, 1), date(2040, 1, 1)),
    st.integers(0, 9999).map("{:05}".format),
    st.none() | st.integers(-50, 99_999).filter(is_no_sentinel),
    st.integers(-(10**8), 10**8).filter(is_no_sentinel).map(lambda cents: cents / 100),
)
# This record settles the order of dates, and has the accents that tell a legacy encoding.
DISAMBIGUATING_RECORD = ("Besançon", date(2024, 3, 25), "00042", 7, 1234.56)
tables = st.lists(records, min_size=2, max_size=12).flatmap(
    lambda some: st.permutations([DISAMBIGUATING_RECORD, *some])
)


@st.composite
def draw_record_formatter(draw, typed):
    """A function that writes a record's cells. A typed format may store dates and numbers as such."""
    amount = draw(st.sampled_from([float] * 4 * typed + list(AMOUNTS.values())))
    day = draw(st.sampled_from([None] * 4 * typed + DAYS))
    gap, pad = draw(st.sampled_from(["", "n/a", "-", "#N/A", ".."])), draw(st.sampled_from(["", " "]))

    def format_record(town, when, code, units, value):
        return [
            town + pad,
            when.strftime(day) if day and when else when,
            code,
            gap if units is None else units,
            amount(value),
        ]

    return format_record


@st.composite
def draw_sheet(draw, typed):
    table, format_record = draw(tables), draw(draw_record_formatter(typed))
    lines = [format_record(*record) for record in table]
    if draw(st.booleans()):
        lines.insert(draw(st.integers(0, len(lines))), [])
    if total := draw(st.sampled_from(["", "Total", "Grand Total", "TOTAL:"])):
        sums = sum(record[3] or 0 for record in table), round(sum(record[4] for record in table), 2)
        lines.append(format_record(total, None, None, *sums))
    units = draw(st.sampled_from([[], [["", "", "", "(pcs)", "(EUR)"]]]))
    lines = [*draw(st.sampled_from(ABOVE)), NAMES, *units, *lines, *draw(st.sampled_from(BELOW))]
    left, width = draw(st.integers(0, 2)), draw(st.sampled_from([0, 5, 7]))
    return table, [[None] * left + line + [None] * (width - len(line)) for line in lines]


def assert_round_trip(path, table):
    actual = read_single_table(path)
    assert (get_column_names(actual), get_rows(actual)) == (NAMES, table)
    assert [column.kind for column in actual.columns] == ["category", "time", "identifier", "measure", "measure"]
    assert not any(column.question for column in actual.columns)


@settings(max_examples=40)
@given(
    draw_sheet(typed=False),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text(tmp_path_factory, sheet, delimiter, ending, quoting, encoding):
    text, path = io.StringIO(), tmp_path_factory.mktemp("text") / "towns.csv"
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(sheet[1])
    path.write_bytes(text.getvalue().encode(encoding))
    assert_round_trip(path, sheet[0])


@settings(max_examples=15)
@given(draw_sheet(typed=True), st.sampled_from([{}, {"Cover": [["Annual takings"], ["Ask the office for more."]]}]))
def test_workbooks(tmp_path_factory, sheet, cover):
    assert_round_trip(write_workbook(tmp_path_factory.mktemp("book"), {**cover, "Data": sheet[1]}), sheet[0])


@settings(max_examples=10)
@given(tables, draw_record_formatter(typed=True), st.sampled_from(["list", "wrapped", "lines"]))
def test_json(tmp_path_factory, table, format_record, form):
    path = tmp_path_factory.mktemp("json") / "towns.json"
    lines = [json.dumps(dict(zip(NAMES, format_record(*record), strict=True)), default=str) for record in table]
    listed = f"[{', '.join(lines)}]"
    path.write_text({"list": listed, "wrapped": f'{{"page": 1, "data": {listed}}}', "lines": "\n".join(lines)}[form])
    assert_round_trip(path, table)
