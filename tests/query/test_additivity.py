"""A total follows the semantics of its column."""

from datetime import date, timedelta

import pytest

from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query.nodes import Aggregate, ColumnRef, InSet, Join, Query, TimeBucket, Window

ORDER_LINES = "order_id,region,item,quantity,order_total\n" + "".join(
    f"{order},{['East', 'West'][order % 2]},Item {line},{line + order % 3},{10 * order}\n"
    for order in range(1, 9)
    for line in range(1, 2 + order % 3)
)
INVENTORY = "date,warehouse,units_on_hand\n" + "".join(
    f"2024-{month:02}-{day},{name},{level + month * day}\n"
    for month in (1, 2, 3)
    for day in (10, 20)
    for name, level in (("Leeds", 100), ("Cork", 500))
)
CUMULATIVE = "date,team,cumulative_signups\n" + "".join(
    f"2024-01-{day:02},{team},{day * rate}\n"
    for team, rate, days in (("Red", 3, 9), ("Blue", 5, 7))
    for day in range(1, days + 1)
)
PAYMENTS = "category,currency,amount\nFood,USD,10\nFood,JPY,1500\nRent,USD,700\nRent,USD,650\nFuel,JPY,4000\n"


def sum_column(column_id, **options):
    return Aggregate("sum", ColumnRef(column_id), **options)


def test_a_repeated_value_counts_once_for_each_parent(open_csv):
    resolve = open_csv(lines=ORDER_LINES)
    resolved = resolve(
        Query("lines", (ColumnRef("region"),), (sum_column("order_total"), Aggregate("mean", ColumnRef("order_total"))))
    )
    assert resolved.run().rows == [("East", 200, 50), ("West", 160, 40)]
    assert "once for each order" in resolved.notes[0]
    assert resolve(Query("lines", (), (sum_column("order_total", verbatim=True),))).run().rows == [(780,)]


def test_a_stock_is_taken_at_the_end_of_each_period(open_csv):
    resolve = open_csv(stock=INVENTORY)
    monthly = resolve(Query("stock", (TimeBucket(ColumnRef("date"), "month"),), (sum_column("units_on_hand"),)))
    assert monthly.run().rows == [(date(2024, 1, 1), 640), (date(2024, 2, 1), 680), (date(2024, 3, 1), 720)]
    latest = resolve(Query("stock", (ColumnRef("warehouse"),), (sum_column("units_on_hand"),)))
    assert latest.run().rows == [("Cork", 560), ("Leeds", 160)]
    assert "20 Mar 2024" in latest.description.title


def test_a_cumulative_column_takes_the_last_value_of_each_entity(open_csv):
    resolve = open_csv(signups=CUMULATIVE)
    assert resolve(Query("signups", (), (sum_column("cumulative_signups"),))).run().rows == [(27 + 35,)]


def test_currencies_are_never_added_together(open_csv):
    resolve = open_csv(payments=PAYMENTS)
    category, currency, total = ColumnRef("category"), ColumnRef("currency"), sum_column("amount")
    with pytest.raises(ClarificationRequired, match="currencies") as raised:
        resolve(Query("payments", (category,), (total,)))
    assert raised.value.choices == ("split by currency", "only USD", "only JPY")
    with pytest.raises(ClarificationRequired):
        resolve(Query("payments", (currency,), (Window("share", total),)))
    assert resolve(Query("payments", (currency,), (total,))).run().rows == [("JPY", 5500), ("USD", 1360)]
    assert resolve(Query("payments", (), (total,), (InSet(category, ("Rent",)),))).run().rows == [(1350,)]


def test_a_join_never_counts_a_row_twice(open_csv):
    resolve = open_csv(
        sales="store,revenue\nA,10\nA,20\nB,5\nC,1\nD,7\n",
        stores="store,city,rent_cost\nA,Oslo,100\nB,Oslo,50\nC,Rome,30\n",
    )
    query = Query(
        Join("sales", "stores", "store", "store"),
        (ColumnRef("city"),),
        (sum_column("revenue"), sum_column("rent_cost")),
    )
    assert resolve(query).run().rows == [("Oslo", 35, 150), (None, 7, None), ("Rome", 1, 30)]
    with pytest.raises(InvalidRequestError, match="several rows for one store"):
        resolve(Query(Join("stores", "sales", "store", "store"), (), (Aggregate("count"),)))


def test_a_mean_has_no_share_or_running_total(open_csv):
    resolve = open_csv(lines=ORDER_LINES)
    for function in ("share", "cumulative"):
        with pytest.raises(InvalidRequestError, match="does not add up"):
            resolve(
                Query("lines", (ColumnRef("region"),), (Window(function, Aggregate("mean", ColumnRef("quantity"))),))
            )


def test_a_cumulative_column_is_compared_with_the_previous_month_end(open_csv):
    days = [date(2024, 3, 1) + timedelta(days=index) for index in range(92)]
    text = "date,team,cumulative_signups\n" + "".join(
        f"{day},{team},{rate * (index + 1)}\n"
        for team, rate in (("Red", 1), ("Blue", 9))
        for index, day in enumerate(days)
    )
    change = Window("difference", sum_column("cumulative_signups"))
    rows = open_csv(signups=text)(Query("signups", (TimeBucket(ColumnRef("date"), "month"),), (change,))).run().rows
    assert [value for _, value in rows] == [None, 300, 310]
