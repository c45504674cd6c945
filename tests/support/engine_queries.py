"""Queries over `random_queries.make_order_frame` that use the node types and options its generator leaves out."""

from typing import get_args

from chartchat.query import nodes
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    Bins,
    ColumnRef,
    Comparison,
    Constant,
    DateDifference,
    DateShift,
    InPeriod,
    Join,
    Limit,
    Offset,
    Order,
    Query,
    RelativePeriod,
    ScalarFunction,
    TextMatch,
    TimeBucket,
    TimePart,
    ValueGroups,
    Window,
)
from support.random_queries import AMOUNT, CHANNEL, CUSTOMER, ORDERED, QUANTITY, REGION, RETURNED, SHIPPED

TARGETS = "FROM (VALUES ('North', 900), ('O''Hare', 700), ('Nowhere', 5)) t(region, target)"

COUNT, TOTAL = Aggregate("count"), Aggregate("sum", AMOUNT)
MONTH = TimeBucket(ORDERED, "month")
TIME_UNITS = get_args(nodes.TimeUnit.__value__)
ROW_VALUES = (
    *(ScalarFunction(name, (AMOUNT,)) for name in ("abs", "round", "floor", "ceil", "ln", "log10", "sqrt")),
    *(ScalarFunction(name, (AMOUNT, Constant(1))) for name in ("round", "power", "coalesce", "least", "greatest")),
    ScalarFunction("length", (REGION,)),
    *(Arithmetic(AMOUNT, operator, QUANTITY) for operator in get_args(nodes.ArithmeticOperator.__value__)),
    Arithmetic(QUANTITY, "/", Arithmetic(QUANTITY, "-", Constant(3))),
    *(DateDifference(ORDERED, SHIPPED, unit) for unit in ("second", "week", "month")),
    *(DateDifference(ORDERED, DateShift(ORDERED, Offset(-1, unit))) for unit in ("month", "year", "week", "hour")),
)
DIMENSIONS = (
    *(TimeBucket(ORDERED, unit) for unit in TIME_UNITS[:7]),
    *(TimePart(SHIPPED, part) for part in get_args(nodes.TimePartName.__value__)),
    *(Bins(AMOUNT, width) for width in (None, 0.1)),
    Bins(AMOUNT, edges=(0.0, 20.0, 50.0), closed=True),
    ValueGroups(QUANTITY, (("Few", (1, 2)),)),
    ValueGroups(AMOUNT, (("Nil", (0.0,)),)),
    ScalarFunction("upper", (ScalarFunction("left", (REGION, Constant(2))),)),
)
MEASURES = (
    Aggregate("variance", AMOUNT),
    Aggregate("correlation", AMOUNT, argument=QUANTITY),
    Aggregate("correlation", AMOUNT, argument=ScalarFunction("greatest", (QUANTITY, Constant(9)))),
    Aggregate("first", AMOUNT, argument=SHIPPED),
    Aggregate("last", AMOUNT, argument=SHIPPED),
    Aggregate("compound_growth", Aggregate("sum", QUANTITY), per=(TimeBucket(ORDERED, "quarter"),)),
    Aggregate("mean", RETURNED),
    Aggregate("median", QUANTITY),
    Window("mean", TOTAL),
)
YEAR_TO_DATE = InPeriod(ORDERED, RelativePeriod("year", to_date=True))
LAST_DAY = InPeriod(SHIPPED, RelativePeriod("day"))
QUERIES = (
    Query("orders", (CHANNEL,), tuple(Aggregate("mean", value) for value in ROW_VALUES)),
    *(Query("orders", (dimension,), (TOTAL,)) for dimension in DIMENSIONS),
    *(Query("orders", (REGION,), (measure,)) for measure in MEASURES),
    *(
        Query("orders", (TimeBucket(SHIPPED, unit),), (Window("cumulative", COUNT),), (LAST_DAY,))
        for unit in TIME_UNITS[6:]
    ),
    *(
        Query("orders", (TimeBucket(ORDERED, unit),), (Window("growth", TOTAL),))
        for unit in ("year", "week", "iso_week")
    ),
    *(Query("orders", (), (COUNT,), (TextMatch(REGION, "o", mode),)) for mode in ("starts_with", "ends_with")),
    Query("orders", (CHANNEL,), (Window("growth", TOTAL, offset=Offset(1, "year")),), (YEAR_TO_DATE,)),
    Query("orders", (MONTH,), (Window("index", TOTAL, base="2023-02"),)),
    Query("orders", (CUSTOMER,), (COUNT,), order_by=(Order(None, True),), limits=(Limit(top=4, keep_ties=False),)),
    Query("orders", (CUSTOMER,), (TOTAL,), having=(Comparison(TOTAL, ">", Window("mean", TOTAL)),)),
    Query("orders", (), (AMOUNT, QUANTITY), limits=(Limit(top=5),)),
    Query(Join("orders", "targets", "region", "region"), (REGION,), (TOTAL, Aggregate("max", ColumnRef("target")))),
)
