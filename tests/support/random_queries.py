"""Seeded random order tables, and random queries and edits over them."""

import random
from datetime import datetime, timedelta

import pandas as pd

from chartchat.query import edits
from chartchat.query.nodes import (
    AbsolutePeriod,
    Aggregate,
    And,
    Arithmetic,
    Between,
    Bins,
    ColumnRef,
    Comparison,
    Conditional,
    Constant,
    DateDifference,
    InPeriod,
    InSet,
    IsNull,
    Limit,
    Not,
    Offset,
    Or,
    Order,
    PartitionAggregate,
    Query,
    Rate,
    RelativePeriod,
    TextMatch,
    TimeBucket,
    TimePart,
    ValueGroups,
    Window,
)  # fmt: skip

REGION, CHANNEL, CUSTOMER, ORDERED, SHIPPED, AMOUNT, QUANTITY, RETURNED = map(
    ColumnRef, ("region", "channel", "customer", "ordered", "shipped", "amount", "quantity", "returned")
)
REGIONS = ("North", "South", "O'Hare", "East \\ 100%")


def make_order_frame(seed, row_count=90):
    """Return orders over 15 months, with blanks, negative amounts, tied totals and one month that has no rows."""
    rng = random.Random(seed)
    empty_month = rng.randint(3, 10)
    rows = []
    while len(rows) < row_count:
        ordered = datetime(2023, 1, 1) + timedelta(days=rng.randrange(450))
        if (ordered.year, ordered.month) != (2023, empty_month):
            rows.append({
                "region": rng.choice([*REGIONS, *REGIONS, None]),
                "channel": rng.choice(["Web", "Shop"]),
                "customer": f"Customer {rng.choice('ABCDEFGHIJKL')}",
                "ordered": ordered.date(),
                "shipped": None if rng.random() < 0.1 else ordered + timedelta(seconds=rng.randrange(9 * 86_400)),
                "amount": None if rng.random() < 0.05 else rng.randrange(-40, 400) / 4,
                "quantity": rng.randint(1, 5),
                "returned": rng.random() < 0.3,
            })  # fmt: skip
    return pd.DataFrame(rows)


def make_dimension(rng):
    return rng.choice([
        REGION, REGION, CHANNEL, CUSTOMER, RETURNED,
        TimeBucket(ORDERED, rng.choice(["month", "month", "quarter", "year"])),
        TimePart(ORDERED, rng.choice(["weekday", "quarter_of_year"])),
        Bins(AMOUNT, 25.0), Bins(AMOUNT, edges=(10.0, 50.0), inclusive_edges=(50.0,)),
        ValueGroups(REGION, (("Poles", ("North", "South")),)),
        Conditional(InSet(TimePart(ORDERED, "weekday"), (6, 7)), Constant("Weekend"), Constant("Weekday")),
        TimeBucket(PartitionAggregate(Aggregate("min", ORDERED), (CUSTOMER,)), "quarter"),
    ])  # fmt: skip


def make_predicate(rng, depth=0):
    if depth == 0 and rng.random() < 0.25:
        return rng.choice([And, Or])((make_predicate(rng, 1), make_predicate(rng, 1)))
    return rng.choice([
        InSet(REGION, tuple(rng.sample(REGIONS, 2))), Not(InSet(REGION, (rng.choice(REGIONS),))),
        InSet(RETURNED, (False,)), Comparison(AMOUNT, rng.choice([">", "<="]), Constant(rng.choice([20, 62.5]))),
        Between(QUANTITY, 2, 4), Not(IsNull(SHIPPED)), TextMatch(REGION, rng.choice(["TH", "\\", "%"])),
        Comparison(AMOUNT, ">", Arithmetic(QUANTITY, "*", Constant(10))),
        Comparison(AMOUNT, ">", PartitionAggregate(Aggregate("mean", AMOUNT))),
        Comparison(DateDifference(ORDERED, SHIPPED, "hour"), "<", Constant(120)),
    ])  # fmt: skip


def make_period_filter(rng):
    period = rng.choice([
        AbsolutePeriod("2023", "2023"), AbsolutePeriod("2023-Q2", "2024-02"), AbsolutePeriod("2023-07"),
        RelativePeriod("month", 6), RelativePeriod("quarter", 2, offset=1),
    ])  # fmt: skip
    return InPeriod(ORDERED, period)


def make_total(rng):
    where = make_predicate(rng, 1) if rng.random() < 0.2 else None
    return rng.choice([Aggregate("count", None, where), Aggregate("sum", rng.choice([AMOUNT, QUANTITY]), where)])


def make_measure(rng):
    return rng.choice([
        make_total(rng), make_total(rng), make_total(rng), Aggregate("distinct", CUSTOMER),
        Aggregate(rng.choice(["mean", "median", "min", "max", "stddev"]), AMOUNT),
        Aggregate("quantile", AMOUNT, quantile=0.9), Aggregate("mean", DateDifference(ORDERED, SHIPPED)),
        Rate(make_predicate(rng, 1)), Rate(InSet(RETURNED, (True,)), CUSTOMER),
        Arithmetic(Aggregate("sum", AMOUNT), rng.choice(["/", "percent", "-"]), Aggregate("sum", QUANTITY)),
        Aggregate(rng.choice(["mean", "median"]), make_total(rng), per=(CUSTOMER,)),
    ])  # fmt: skip


def make_window(rng, dimensions):
    total = make_total(rng)
    within = dimensions[:1] if len(dimensions) > 1 and rng.random() < 0.5 else ()
    options = [
        Window("share", rng.choice([total, Aggregate("distinct", CUSTOMER)]), within),
        Window("rank", total, within),
    ]
    if TimeBucket(ORDERED, "month") in dimensions:
        lookback = rng.choice(["growth", "difference", "previous"])
        options = [
            Window(lookback, total), Window(lookback, Aggregate("mean", AMOUNT)),
            Window(lookback, total, offset=Offset(1, "year")), Window("cumulative", total),
            Window("cumulative", Aggregate("distinct", CUSTOMER)), Window("rolling", total, size=3),
            Window("rolling", Aggregate("mean", AMOUNT), size=3), Window("index", total),
        ]  # fmt: skip
    return rng.choice(options)


def make_limit(rng, dimensions):
    dimension = rng.choice([d for d in dimensions if d in (REGION, CUSTOMER)])
    others = tuple(d for d in dimensions if d != dimension)
    by = rng.choice([Aggregate("sum", QUANTITY), Aggregate("count")])
    return rng.choice([
        Limit(dimension, top=2, by=by), Limit(dimension, top=1, bottom=1, by=by),
        Limit(dimension, top=1, skip=1, by=by),
        Limit(dimension, top=2, by=by, other_label="Other"), Limit(dimension, top=2, by=by, partition_by=others),
    ])  # fmt: skip


def is_temporal(dimension):
    return isinstance(dimension, TimeBucket | TimePart | Conditional)


def make_query(seed, source="orders"):
    rng = random.Random(seed)
    is_series = rng.random() < 0.3
    dimensions = [TimeBucket(ORDERED, "month")] if is_series else []
    for dimension in (make_dimension(rng) for _ in range(rng.choice([0, 1] if is_series else [0, 1, 1, 2, 2]))):
        if dimension not in dimensions and not (is_temporal(dimension) and any(map(is_temporal, dimensions))):
            dimensions.append(dimension)
    dimensions = tuple(dimensions)
    has_window = dimensions and rng.random() < (0.7 if is_series else 0.25)
    measures = [make_window(rng, dimensions) if has_window else make_measure(rng)]
    measures += [make_measure(rng)] * (rng.random() < 0.2)
    where = [make_predicate(rng)] * (rng.random() < 0.4) + [make_period_filter(rng)] * (rng.random() < 0.3)
    can_limit = not has_window or measures[0].function == "share"
    limits = (
        (make_limit(rng, dimensions),)
        if can_limit and {REGION, CUSTOMER} & set(dimensions) and rng.random() < 0.5
        else ()
    )
    having = (
        (Comparison(Aggregate("count"), ">", Constant(2)),) if dimensions and not limits and rng.random() < 0.15 else ()
    )
    return Query(source, dimensions, tuple(dict.fromkeys(measures)), tuple(where), having, (), limits)


def make_edit(rng, query):
    """Return an edit that fits `query`. Windows keep their dimensions, since they are defined along them."""
    options = [
        edits.AddFilter(make_predicate(rng)), edits.AddFilter(make_period_filter(rng)), edits.RemoveFilter(),
        edits.AddFilter(InSet(REGION, (rng.choice(REGIONS),)), extend=True), edits.ReplaceMeasure(make_total(rng)),
        edits.AddMeasure(make_measure(rng)), edits.SetOrder((Order(None, rng.random() < 0.5),)), edits.SetLimit(),
    ]  # fmt: skip
    if len(query.dimensions) < 2:
        options.append(edits.AddDimension(CHANNEL))
    if query.dimensions and not isinstance(query.measures[0], Window):
        options += [edits.ReplaceDimension(rng.choice([REGION, CUSTOMER])), edits.RemoveDimension(0)]
    return rng.choice(options)
