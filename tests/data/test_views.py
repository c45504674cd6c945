from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError, QueryError
from support.tables import ORDERS, create_snapshot

QUESTION = "Day or month first?"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    orders = create_snapshot(directory, "orders", ORDERS, revenue_usd={"unit": "$"}, shipped_at={"question": QUESTION})
    targets = create_snapshot(
        directory, "targets", """FROM (VALUES ('North', 900), ('South', 700)) t("Region", "Target")"""
    )
    return Dataset([orders, targets])


def create_view(dataset, sql):
    return dataset.with_view("v", sql).get_table("v")


def test_columns_get_safe_ids_and_readable_names(dataset):
    sql = """SELECT region, sum(revenue_usd), count(*), avg(units) AS "Units a day", max(revenue_usd) AS top_usd,
             region FROM orders GROUP BY 1; -- by region"""
    assert [(column.id, column.name) for column in create_view(dataset, sql).columns] == [
        ("region", "Region"),
        ("sum_revenue_usd", "Sum revenue USD"),
        ("count", "Count"),
        ("units_a_day", "Units a day"),
        ("top_usd", "Top USD"),
        ("region_2", "Region 2"),
    ]
    assert dataset.with_view("v", sql).run_query("SELECT sum(count) FROM v").rows == [(600,)]


def test_columns_inherit_through_steps_joins_and_other_views(dataset):
    sql = """WITH step AS (SELECT o.*, target FROM orders o JOIN targets USING (region))
             SELECT priority AS level, order_id, sum(revenue_usd) AS revenue_usd, sum(revenue_usd) / max(target) AS part
             FROM step GROUP BY ALL"""
    level, order_id, revenue, part = create_view(dataset.with_view("inner_view", sql), "FROM inner_view").columns
    assert (level.kind, level.order) == ("ordered category", ("Low", "Medium", "High"))
    assert (order_id.name, order_id.kind) == ("Order ID", dataset.get_table().column("order_id").kind)
    assert (revenue.name, revenue.unit, revenue.kind) == ("Revenue USD", "$", "measure")
    assert (part.name, part.unit, part.kind) == ("Part", None, "measure")


def test_a_count_is_not_named_for_the_column_that_it_counts(dataset):
    (column,) = create_view(dataset, "SELECT count(revenue_usd) AS n FROM orders").columns
    assert (column.unit, column.kind) == (None, "measure")


@pytest.mark.parametrize(
    ("value", "unit"),
    [
        *((f"{name}(price)", "$") for name in ("sum", "avg", "mean", "fsum", "min", "max", "median")),
        ("trunc(sum(DISTINCT price))", "$"),
        ("sum(price) / nullif(count(DISTINCT n), 0)", "$"),
        ("max(price) - min(price)", "$"),
        ("percentile_cont(0.5) WITHIN GROUP (ORDER BY rate)", "%"),
        ("weighted_avg(rate, n)", "%"),
        ("sum(price * rate) / sum(price)", "%"),
        ("100 - avg(rate)", "%"),
        ("max(rate) - min(rate)", None),
        ("avg(rate) / 100", None),
        ("sum(price) / 1000", None),
        ("sum(price * n) / sum(rate)", None),
        ("count(DISTINCT price)", None),
        ("corr(price, rate)", None),
    ],
)
def test_views_and_results_keep_a_unit_only_where_it_is_sure(tmp_path, value, unit):
    rows = "SELECT i AS n, i * 2.5 AS price, i * 3 AS rate FROM range(9) t(i)"
    dataset = Dataset([create_snapshot(tmp_path, "items", rows, price={"unit": "$"}, rate={"unit": "%"})])
    sql = f"SELECT {value} AS x FROM items"
    assert create_view(dataset, sql).column("x").unit == dataset.infer_units(dataset.run_query(sql)).get("x") == unit


def test_a_month_is_a_date(dataset):
    wider = dataset.with_view("v", "SELECT DISTINCT date_trunc('month', order_date) AS month FROM orders")
    assert wider.get_table("v").columns[0].grain == "month"
    assert wider.run_query("SELECT min(month) FROM v").rows == [(date(2023, 1, 1),)]


def test_bands_keep_the_order_in_which_they_were_written(dataset):
    sql = "SELECT CASE WHEN units < 2 THEN 'Few' WHEN units < 5 THEN 'A handful' ELSE 'Bulk' END AS band FROM orders"
    assert create_view(dataset, sql).columns[0].order == ("Few", "A handful", "Bulk")


@pytest.mark.parametrize(
    ("sql", "questions"),
    [
        ("SELECT region, month(shipped_at) FROM orders", [None, QUESTION]),
        ("SELECT units FROM orders WHERE shipped_at > '2024-03-05'", [QUESTION]),
        ("SELECT units FROM (FROM orders)", [None]),
    ],
)
def test_an_open_question_follows_whatever_depends_on_its_column(dataset, sql, questions):
    assert [column.question for column in create_view(dataset, sql).columns] == questions


def test_replacing_a_view_rebuilds_its_readers_and_leaves_the_old_dataset(dataset):
    old = dataset.with_view("a", "FROM orders").with_view("b", "SELECT region FROM a")
    new = old.with_view("a", "FROM orders WHERE region = 'North'")
    assert (old.get_table("b").row_count, new.get_table("b").row_count) == (600, 120)
    assert Dataset(new.tables).run_query("SELECT count(*) FROM b").rows == [(120,)]
    with pytest.raises(InvalidRequestError, match="itself"):
        new.with_view("a", "FROM b")


def test_stored_views_are_rebuilt_over_fresh_tables(dataset, tmp_path):
    stored = create_view(dataset, "SELECT region FROM orders")
    fresh = Dataset([create_snapshot(tmp_path, "orders", "SELECT 'West' AS region")]).rebuild_views([stored])
    assert fresh.get_table("v").columns[0].values == ("West",)


@pytest.mark.parametrize(("name", "cause"), [("orders", "already a table"), ("my view", "my_view"), ("", "unnamed")])
def test_a_view_needs_a_free_safe_name(dataset, name, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        dataset.with_view(name, "FROM targets")


def test_a_view_is_guarded_like_a_query(dataset):
    with pytest.raises(QueryError, match="read-only"):
        create_view(dataset, "DELETE FROM orders")
    with pytest.raises(QueryError, match="Did you mean 'units'"):
        create_view(dataset, "SELECT unit FROM orders")


HARD_CODED = [
    "SELECT 'North' AS region, 120 AS sales",
    "VALUES ('North', 120), ('South', 80)",
    "FROM (VALUES ('North', 120), ('South', 80)) t(region, sales)",
    "SELECT region, sales FROM orders JOIN (VALUES ('North', 120), ('South', 80)) t(region, sales) USING (region)",
    "SELECT k, count(*) FROM (VALUES ('a'), ('a'), ('b')) t(k), (FROM orders LIMIT 1) GROUP BY k",
    "WITH orders AS (SELECT 120 AS units) SELECT units FROM orders",
    "SELECT 'North', 120 UNION ALL SELECT 'South', 80",
    "SELECT 'North', 120 FROM orders UNION SELECT 'South', 80 FROM orders",
    "SELECT region, units FROM orders UNION ALL SELECT 'West', 1",
    "SELECT region, units FROM orders UNION ALL BY NAME SELECT 80 AS units, 'West' AS region FROM targets",
    "SELECT unnest([120, 80]) AS sales FROM targets",
    "SELECT sales FROM targets, unnest([120, 80]) t(sales)",
    "SELECT unnest(string_split('120,80', ','))::INT FROM targets",
    "SELECT range * 7 FROM range(5)",
    "SELECT region, 120 AS sales FROM targets",
    "SELECT region, (SELECT 60 * 2) AS sales FROM targets",
    "SELECT CASE region WHEN 'North' THEN 120 ELSE 80 END FROM orders",
    "SELECT sum(CASE WHEN region = 'North' THEN 120 ELSE 0 END) FROM orders",
    "SELECT CASE WHEN region = 'North' THEN 120 ELSE units END FROM orders",
    "SELECT CASE WHEN region = 'North' THEN '120' ELSE '80' END FROM orders",
    "SELECT try_cast(CASE WHEN region = 'North' THEN '120' ELSE 'none' END AS INT) FROM orders",
    "SELECT if(region = 'North', 120, 80) + units FROM orders",
    "SELECT (region = 'North')::INT * 120 + (region = 'South')::INT * 80 FROM orders",
    "SELECT [120, 80, 60][units] FROM orders",
    "SELECT list_extract([120, 80, 60], units) FROM orders",
    "SELECT MAP {'North': 120, 'South': 80}[region] FROM orders",
    "SELECT split_part('120,80', ',', units % 2 + 1)::INT FROM orders",
    "SELECT replace(replace(region, 'North', '120'), 'South', '80')::INT FROM targets",
    """SELECT json_extract('{"North": 120, "South": 80}', region)::INT FROM targets""",
    "SELECT units * 0 + 120 FROM orders",
    "SELECT units - units + 120 FROM orders",
    "SELECT coalesce(target, 500) FROM orders LEFT JOIN targets USING (region)",
    "SELECT * REPLACE (120 AS target) FROM targets",
    "SELECT random() * units FROM orders",
    "UNPIVOT (SELECT region, 120 AS a, 80 AS b FROM targets) ON a, b",
    "FROM (SELECT region, 120 AS a, 80 AS b FROM targets) UNPIVOT (sales FOR k IN (a, b))",
    "SELECT x FROM targets, LATERAL (VALUES (120), (target)) t(x)",
]
DERIVED = [
    "SELECT region, round(100.0 * sum(revenue_usd) / sum(sum(revenue_usd)) OVER (), 1) FROM orders GROUP BY 1",
    "SELECT revenue_usd * 1.2 + 5, units // 10 * 10, least(units, 5), coalesce(revenue_usd, 0), 1 AS n FROM orders",
    "SELECT CASE WHEN returned THEN 1 ELSE 0 END, CASE WHEN units > 5 THEN 1 WHEN units < 2 THEN -1 END FROM orders",
    "SELECT 100.0 * sum(CASE WHEN returned THEN 1 ELSE 0 END) / count(*), avg(returned::INT) * 100 FROM orders",
    "SELECT avg(CASE WHEN returned THEN 100.0 ELSE 0 END), avg((units > 2)::INT * 100) FROM orders",
    "SELECT 100.0 * count(*) FILTER (WHERE units > 2) / count(*), 100 * count_if(returned) FROM orders",
    "SELECT CASE region WHEN 'North' THEN 'Cold' ELSE 'Warm' END, CASE WHEN returned THEN '4+' END FROM orders",
    "SELECT CASE WHEN units > 5 THEN 5 ELSE units END, CASE WHEN returned THEN 0 ELSE units END FROM orders",
    "SELECT revenue_usd * CASE region WHEN 'North' THEN 1.1 ELSE 0.9 END FROM orders",
    "SELECT priority FROM orders ORDER BY CASE priority WHEN 'Low' THEN 10 ELSE 20 END",
    "SELECT units FROM orders WHERE units IN (2, 3) AND units IN (SELECT unnest([2, 3]))",
    "SELECT 'All' AS stage, count(*) FROM orders UNION ALL SELECT 'Kept', count(*) FROM orders WHERE NOT returned",
    "SELECT (SELECT sum(units) FROM orders) - (SELECT sum(target) FROM targets)",
    "WITH tax AS (SELECT 0.2 AS rate) SELECT revenue_usd * rate FROM orders, tax",
    "SELECT n, count(units) FROM range(10) r(n) LEFT JOIN orders ON units = n GROUP BY n",
    "SELECT n, count(units) FROM (SELECT unnest(range(10)) AS n) LEFT JOIN orders ON units = n GROUP BY n",
    "WITH RECURSIVE r(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT n, target FROM r, targets",
    "SELECT row_number() OVER (ORDER BY units), ntile(4) OVER (), lag(units, 12) OVER () FROM orders",
    "SELECT date_diff('day', DATE '2023-01-01', order_date), order_date + INTERVAL 3 DAY, year(order_date) FROM orders",
    "SELECT regexp_extract(customer, '[0-9]+')::INT, strftime(order_date, '%Y')::INT, customer[10:]::INT FROM orders",
    "SELECT quantile_cont(units, 0.25), percentile_cont(0.75) WITHIN GROUP (ORDER BY units) FROM orders",
    "SELECT quantile_cont(units, [0.25, 0.75])[1] FROM orders",
    "SELECT unnest(['Units', 'Revenue']), unnest([units, revenue_usd]) FROM orders",
    "SELECT k, x FROM orders, LATERAL (VALUES ('Units', units), ('Revenue', revenue_usd)) t(k, x)",
    "UNPIVOT (SELECT region, units, revenue_usd FROM orders) ON units, revenue_usd INTO NAME k VALUE x",
    "FROM (SELECT region, units, order_id FROM orders) UNPIVOT (x FOR k IN (units, order_id))",
    "PIVOT orders ON units IN (2, 3) USING sum(revenue_usd) GROUP BY region",
    "SELECT max(COLUMNS('units|revenue')) FROM orders",
    "SELECT units + 1 AS next, next * 2 FROM orders",
    "SELECT priority, count(*) FROM orders GROUP BY ROLLUP (priority)",
    "SELECT CASE WHEN units > 3 THEN 'Big' ELSE 'Small' END AS size, count(*) FROM orders GROUP BY size",
]


@pytest.mark.parametrize("sql", HARD_CODED)
def test_hard_coded_data_is_refused(dataset, sql):
    dataset.run_query(sql, limit=1)
    with pytest.raises(InvalidRequestError, match="must come from the data"):
        dataset.check_derived(sql)
    with pytest.raises(InvalidRequestError):
        create_view(dataset, sql)


@pytest.mark.parametrize("sql", DERIVED)
def test_derived_data_is_accepted(dataset, sql):
    assert create_view(dataset, sql).row_count > 0


WRAPPERS = [
    "SELECT x FROM ({})",
    "WITH w(y) AS ({}) SELECT y * 2 AS x FROM w",
    "SELECT w.* FROM ({}) w, targets",
    "SELECT max(x) AS x FROM ({})",
    "SELECT x::TEXT::DOUBLE AS x FROM ({})",
    "SELECT target AS x FROM targets UNION ALL ({})",
    "SELECT (SELECT avg(x) FROM ({})) AS x FROM targets",
]


@given(st.lists(st.sampled_from(WRAPPERS), max_size=5))
def test_wrapping_a_query_does_not_change_the_verdict(dataset, wrappers):
    typed, derived = "SELECT if(returned, 120, 80) AS x FROM orders", "SELECT units AS x FROM orders"
    for wrapper in wrappers:
        typed, derived = wrapper.format(typed), wrapper.format(derived)
    assert ("orders", "units") in [(table.name, column.id) for table, column in dataset.get_referenced_columns(derived)]
    dataset.check_derived(derived)
    with pytest.raises(InvalidRequestError):
        dataset.check_derived(typed)


def test_referenced_columns_exclude_unused_star_columns(dataset):
    sql = """WITH o AS (FROM orders) SELECT priority, sum(target) FROM o JOIN targets USING (region)
             WHERE units IN (SELECT order_id FROM orders) GROUP BY 1"""
    assert [f"{table.name}.{column.id}" for table, column in dataset.get_referenced_columns(sql)] == [
        "orders.order_id", "orders.region", "orders.priority", "orders.units", "targets.region", "targets.target",
    ]  # fmt: skip
