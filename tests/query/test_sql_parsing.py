"""An SQL expression in a slot gives what DuckDB gives for it, and describes itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chartchat
from chartchat.errors import ChartChatError
from chartchat.query.nodes import Aggregate, ColumnRef, Query
from chartchat.query.resolve import resolve_query
from chartchat.query.sql_parsing import parse_expression, parse_predicate
from support.query_reference import normalize_rows
from support.random_queries import make_order_frame

NUMBERS = st.recursive(
    st.sampled_from(["amount", "quantity", "2", "-1.5", "month(ordered)", "returned::int", "coalesce(amount, 0)"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner) | inner.map("abs({})".format),
    max_leaves=4,
)
CONDITIONS = st.recursive(
    st.sampled_from([
        "channel = 'Web'", "region in ('North', 'O''Hare')", "shipped is not null", "returned", "year(ordered) = 2023",
        "ordered >= date '2023-06-15'", "quantity between 2 and 3", "customer ilike '%er a'", "channel not in ('Web')",
        "shipped > ordered + interval 4 day",
    ]) | st.builds("{} > {}".format, NUMBERS, NUMBERS),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    max_leaves=3,
)  # fmt: skip
MEASURES = st.one_of(
    st.builds("{}({})".format, st.sampled_from(["sum", "avg", "median", "max"]), NUMBERS),
    st.builds("count(distinct customer) filter (where {})".format, CONDITIONS),
    st.builds("sum(case when {} then quantity else 0 end) * 100.0 / nullif(count(*), 0)".format, CONDITIONS),
    st.builds("quantile_cont({}, 0.25)".format, NUMBERS),
)


@pytest.fixture
def dataset():
    return chartchat.open(make_order_frame(1)).dataset


def test_parsed_sql_computes_what_duckdb_does(dataset):
    table = dataset.get_table()

    @given(MEASURES, CONDITIONS)
    def check_query(measure, condition):
        query = Query(
            table.name,
            (ColumnRef("channel"),),
            (parse_expression(measure, table),),
            (parse_predicate(condition, table),),
        )
        expected = dataset.run_query(f"SELECT channel, {measure} FROM {table.name} WHERE {condition} GROUP BY 1")
        assert normalize_rows(resolve_query(query, dataset).run().rows) == normalize_rows(expected.rows)

    check_query()


@pytest.mark.parametrize(
    ("measure", "dimension", "title"),
    [
        ("rate(returned)", "region", "Returned rate by region"),
        ("avg(per(sum(quantity), customer))", "year(ordered)", "Average quantity per customer by year"),
        ("growth(sum(amount), 1, 'year')", "date_trunc('month', ordered)", "Year-over-year growth in amount by month"),
        ("rolling(sum(amount), 3)", "date_trunc('month', ordered)", "3-month rolling average of amount by month"),
        ("indexed(sum(amount), '2023-01')", "date_trunc('month', ordered)", "Amount (Jan 2023 = 100) by month"),
        ("share(sum(amount))", "bands(quantity, 2, 4)", "Share of amount by quantity band"),
        ("100 * sum(amount) / sum(quantity)", "isodow(ordered)", "Amount as a percent of quantity by day of the week"),
        ('stddev(amount) AS "spread"', "channel", "Spread by channel"),
        ("corr(amount, quantity)", "channel", "Correlation of amount and quantity by channel"),
    ],
)
def test_parsed_sql_describes_itself(dataset, measure, dimension, title):
    table = dataset.get_table()
    resolved = resolve_query(
        Query(table.name, (parse_expression(dimension, table),), (parse_expression(measure, table),)), dataset
    )
    assert resolved.description.title == title
    assert any(row[-1] is not None for row in resolved.run().rows)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("sum(amonut)", "Did you mean 'amount'"),
        ("sum(region)", "Region does not hold numbers"),
        ("sum(amount) FROM other", "not one SQL expression"),
        ("1; DROP TABLE x", "not one SQL expression"),
        ("md5(region)", "Compute it in a view"),
        ("sum(amount) / quantity", "cannot share a chart"),
        ("sum(sum(amount))", "needs the inner grouping"),
        ("count(*) filter (where ordered = 'soon')", "'soon' is not a date"),
    ],
)
def test_unusable_sql_is_refused_with_its_cause(dataset, sql, message):
    table = dataset.get_table()
    with pytest.raises(ChartChatError, match=message):
        resolve_query(Query(table.name, (), (Aggregate("count"), parse_expression(sql, table))), dataset)
