"""Relative periods, comparisons with earlier periods, empty periods and partial ones."""

from copy import replace
from datetime import date, datetime, timedelta
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartchat.query import periods
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    Arithmetic,
    ColumnRef,
    InPeriod,
    Not,
    Offset,
    PartitionAggregate,
    Query,
    RelativePeriod,
    TimeBucket,
    TimeUnit,
    Window,
)  # fmt: skip

DAY, REVENUE = ColumnRef("day"), Aggregate("sum", ColumnRef("revenue"))
# Two rows a day from 1 Jan 2022 to 10 Mar 2024. A day's revenue is 10 in 2022, 20 in 2023 and 30 in 2024.
DAYS = [date(2022, 1, 1) + timedelta(days=index) for index in range(800)]
SALES = "day,revenue\n" + "".join(f"{day},{(day.year - 2021) * part}\n" for day in DAYS for part in (4, 6))


@pytest.mark.parametrize(
    ("period", "label", "total"),
    [
        (RelativePeriod("month", 3), "Q1 2024", 70 * 30),
        (RelativePeriod("month", complete=True), "Feb 2024", 29 * 30),
        (RelativePeriod("month", offset=12, complete=True), "Feb 2023", 28 * 20),
        (RelativePeriod("year", to_date=True), "1 Jan 2024 to 10 Mar 2024", 70 * 30),
        (RelativePeriod("year", offset=1, to_date=True), "1 Jan 2023 to 10 Mar 2023", 69 * 20),
        (RelativePeriod("day", 7), "4 Mar 2024 to 10 Mar 2024", 7 * 30),
    ],
)
def test_a_relative_period_counts_back_from_the_latest_row(open_csv, period, label, total):
    resolved = open_csv(sales=SALES)(Query("sales", (), (REVENUE,), (InPeriod(DAY, period),)))
    assert (resolved.description.title, resolved.run().rows) == (f"Revenue: {label}", [(total,)])


def test_growth_compares_like_periods(open_csv):
    resolve = open_csv(sales=SALES)
    latest_whole_year = resolve(Query("sales", (), (Window("growth", REVENUE),)))
    assert latest_whole_year.run().rows == [(100,)]
    assert latest_whole_year.description.title == "Year-over-year growth in revenue: 2023"
    year_to_date = (InPeriod(DAY, RelativePeriod("year", to_date=True)),)
    difference = Window("difference", REVENUE, offset=Offset(1, "year"))
    assert resolve(Query("sales", (), (difference,), year_to_date)).run().rows == [(70 * 30 - 69 * 20,)]
    partial = resolve(
        Query("sales", (), (Window("growth", REVENUE),), (InPeriod(DAY, AbsolutePeriod("2024", "2024")),))
    )
    assert partial.run().rows == [(pytest.approx(100 * (70 * 30 / (69 * 20) - 1)),)]
    assert partial.description.title == "Year-over-year growth in revenue: 1 Jan 2024 to 10 Mar 2024"


def test_a_named_period_that_the_rows_cover_in_part_is_noted(open_csv):
    totals = [replace(REVENUE, where=InPeriod(DAY, AbsolutePeriod(year, year))) for year in ("2024", "2023")]
    resolved = open_csv(sales=SALES)(Query("sales", (), (Arithmetic(totals[0], "growth", totals[1]),)))
    assert resolved.notes == ("2024 is incomplete: the rows cover only 1 Jan 2024 to 10 Mar 2024",)


def test_an_average_month_counts_a_quiet_shop_as_zero_and_leaves_out_a_partial_month(open_csv):
    days = [date(2024, 1, 1) + timedelta(days=index) for index in range(100)]
    text = "day,shop,revenue\n" + "".join(f"{day},Busy,1\n" * 2 for day in days) + "2024-02-10,Quiet,60\n"
    average = Aggregate("mean", REVENUE, per=(TimeBucket(DAY, "month"),))
    resolved = open_csv(sales=text)(Query("sales", (ColumnRef("shop"),), (average,)))
    assert resolved.run().rows == [("Busy", pytest.approx(2 * 91 / 3)), ("Quiet", 20)]
    assert resolved.notes == ("Left out as incomplete: Apr 2024",)


def test_compound_growth_leaves_out_a_partial_year(open_csv):
    growth = Aggregate("compound_growth", REVENUE, per=(TimeBucket(DAY, "year"),))
    assert open_csv(sales=SALES)(Query("sales", (), (growth,))).run().rows == [(100,)]


def test_a_partial_period_is_named(open_csv):
    resolved = open_csv(sales=SALES)(Query("sales", (TimeBucket(DAY, "month"),), (REVENUE,)))
    assert resolved.notes == ("Mar 2024 is incomplete: the rows end on 10 Mar 2024",)


def test_an_excluded_period_is_not_drawn_as_zero(open_csv):
    without_2023 = (Not(InPeriod(DAY, AbsolutePeriod("2023", "2023"))),)
    rows = open_csv(sales=SALES)(Query("sales", (TimeBucket(DAY, "year"),), (REVENUE,), without_2023)).run().rows
    assert rows == [(2022, 3650), (2024, 2100)]


def test_periods_keep_the_spacing_of_the_data(open_csv):
    medals = "year,sport\n" + "".join(
        f"{year},Rowing\n" * count for year, count in ((2000, 2), (2004, 3), (2012, 6), (2016, 3))
    )
    query = Query("medals", (ColumnRef("year"),), (Aggregate("count"), Window("difference", Aggregate("count"))))
    assert open_csv(medals=medals)(query).run().rows == [
        (2000, 2, None),
        (2004, 3, 1),
        (2008, 0, -3),
        (2012, 6, 6),
        (2016, 3, -3),
    ]


@pytest.mark.parametrize("unit", get_args(TimeUnit.__value__))
def test_empty_periods_are_zero_in_every_unit(open_csv, unit):
    first_index = periods.get_period_index(datetime(1969, 12, 31, 23, 59, 58), unit)
    starts = [periods.get_period_start(first_index + step, unit) for step in range(5)]
    moments = [starts[0], starts[0], starts[1], starts[4], starts[4]]
    text = "logged,event\n" + "".join(f"{moment.isoformat()}.25,Click\n" for moment in moments)
    resolved = open_csv(log=text)(Query("log", (TimeBucket(ColumnRef("logged"), unit),), (Aggregate("count"),)))
    assert [(periods.to_datetime(start), count) for start, count in resolved.run().rows] == list(
        zip(starts, [2, 1, 0, 0, 2], strict=True)
    )


@given(
    st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(get_args(TimeUnit.__value__)),
    st.integers(0, 30),
)
def test_a_range_of_periods_survives_its_text_form(moment, unit, length):
    index = periods.get_period_index(moment, unit)
    time_range = periods.get_index_range(index, index + length, unit)
    assert time_range.start <= moment < periods.get_period_start(index + 1, unit)
    assert periods.get_period_range(periods.make_absolute_period(time_range)) == time_range


def test_a_cohort_is_incomplete_only_where_the_rows_end(open_csv):
    text = "day,shop\n" + "".join(f"{day},Old\n" for day in DAYS[:730]) + "2023-03-05,New\n"
    first_day = PartitionAggregate(Aggregate("min", DAY), (ColumnRef("shop"),))
    query = Query("visits", (TimeBucket(first_day, "year"),), (Aggregate("distinct", ColumnRef("shop")),))
    resolved = open_csv(visits=text)(query)
    assert (resolved.run().rows, resolved.notes) == ([(2022, 1), (2023, 1)], ())
