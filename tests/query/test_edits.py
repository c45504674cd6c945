"""What an edit keeps and what it replaces."""

import pytest

from chartchat.query import edits
from chartchat.query.edits import AddFilter, apply_query_edit
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    ColumnRef,
    Comparison,
    Constant,
    InPeriod,
    InSet,
    Limit,
    Not,
    Or,
    Query,
    Window,
)  # fmt: skip

CITY, KIND, DAY, REVENUE = ColumnRef("city"), ColumnRef("kind"), ColumnRef("day"), ColumnRef("revenue")
TOTAL = Aggregate("sum", REVENUE)
SALES = "city,kind,revenue\nOslo,New,60\nOslo,Used,50\nRome,New,90\nRome,Used,5\nBern,New,1\nBern,Used,70\n"
OVER_5, UNDER_50 = Comparison(REVENUE, ">", Constant(5)), Comparison(REVENUE, "<", Constant(50))


def select_cities(*names):
    return InSet(CITY, names)


def select_year(year):
    return InPeriod(DAY, AbsolutePeriod(year, year))


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ([select_year("2023"), OVER_5], AddFilter(select_year("2024")), [OVER_5, select_year("2024")]),
        (
            [select_year("2023")],
            AddFilter(select_year("2024"), extend=True),
            [Or((select_year("2023"), select_year("2024")))],
        ),
        ([select_cities("Oslo")], AddFilter(select_cities("Rome"), extend=True), [select_cities("Oslo", "Rome")]),
        ([Not(select_cities("Oslo"))], AddFilter(Not(select_cities("Rome"))), [Not(select_cities("Oslo", "Rome"))]),
        ([select_cities("Oslo", "Rome")], AddFilter(Not(select_cities("Rome"))), [select_cities("Oslo")]),
        ([Not(select_cities("Oslo"))], AddFilter(select_cities("Oslo"), extend=True), []),
        ([OVER_5], AddFilter(UNDER_50), [OVER_5, UNDER_50]),
        ([OVER_5, select_year("2023")], edits.RemoveFilter(column_id="day"), [OVER_5]),
    ],
)
def test_a_filter_replaces_only_what_it_contradicts(before, edit, after):
    assert apply_query_edit(Query("sales", (), (TOTAL,), tuple(before)), edit).where == tuple(after)


@pytest.mark.parametrize(
    "selection", [{"limits": (Limit(top=2),)}, {"having": (Comparison(TOTAL, ">", Constant(80)),)}]
)
def test_a_split_keeps_the_groups_that_were_selected(open_csv, selection):
    query = apply_query_edit(Query("sales", (CITY,), (TOTAL,), **selection), edits.AddDimension(KIND))
    assert open_csv(sales=SALES)(query).run().rows == [
        ("Oslo", "New", 60),
        ("Oslo", "Used", 50),
        ("Rome", "New", 90),
        ("Rome", "Used", 5),
    ]


def test_a_new_measure_keeps_the_window_only_if_that_has_a_meaning():
    share = Query("sales", (CITY,), (Window("share", TOTAL),))
    count, mean = Aggregate("count"), Aggregate("mean", REVENUE)
    assert apply_query_edit(share, edits.ReplaceMeasure(count)).measures == (Window("share", count),)
    assert apply_query_edit(share, edits.ReplaceMeasure(mean)).measures == (mean,)


def test_a_limit_on_a_dimension_of_single_rows_keeps_whole_groups(open_csv):
    resolve = open_csv(sales=SALES)
    by_median = resolve(Query("sales", (CITY,), (REVENUE,), limits=(Limit(CITY, top=1),)))
    assert by_median.run().rows == [("Oslo", 60), ("Oslo", 50)]
    assert resolve(Query("sales", (CITY,), (REVENUE,), limits=(Limit(top=2),))).run().rows == [
        ("Rome", 90),
        ("Bern", 70),
    ]
