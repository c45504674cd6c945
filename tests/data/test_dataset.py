import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartchat import cancel
from chartchat.data import engine, interrupts
from chartchat.data.dataset import Dataset, Result
from chartchat.data.result import ResultCache
from chartchat.errors import Cancelled, DataError, QueryError
from support.tables import ORDERS, create_snapshot

LONG_RUNNING_SQL = "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset([create_snapshot(tmp_path_factory.mktemp("data"), "orders", ORDERS)])


def test_values_are_plain_python(dataset):
    sql = """SELECT 1.5::DECIMAL(4, 1), sum(units), min(order_date), TIMESTAMPTZ '2024-01-01 02:00+02', 'nan'::DOUBLE,
             [1, 2] FROM orders"""
    (row,) = dataset.run_query(sql).rows
    assert row == (1.5, 1800, date(2023, 1, 2), datetime(2024, 1, 1), None, "[1, 2]")
    assert [type(value) for value in row[:2]] == [float, int]


def test_division_by_zero_is_excluded_from_a_mean(dataset):
    assert dataset.run_query("SELECT avg(units / units), 1 // 0 FROM orders").rows == [(1.0, None)]


@pytest.mark.parametrize(("limit", "count", "cut"), [(10, 10, True), (600, 600, False), (None, 600, False)])
def test_the_row_limit_is_reported(dataset, limit, count, cut):
    result = dataset.run_query("FROM orders;", limit=limit)
    assert (len(result.rows), result.truncated) == (count, cut)


def test_the_row_limit_ends_a_huge_result_early(dataset):
    assert dataset.run_query("FROM range(100000000000)", limit=5).truncated


@pytest.mark.parametrize(
    "sql",
    [
        "DROP VIEW orders",
        "CREATE TABLE t AS SELECT 1",
        "WITH d AS (DELETE FROM orders RETURNING *) SELECT * FROM d",
        "SELECT * INTO copy FROM orders",
        "SELECT 1; SELECT 2",
        "SET threads = 1",
        "PRAGMA version",
        "ATTACH '{folder}/new.db'",
        "COPY orders TO '{folder}/out.csv'",
        "FROM read_text('{file}')",
        "FROM '{file}'",
        "FROM orders, LATERAL read_csv('{file}')",
        "FROM glob('{folder}/*')",
        "FROM query('SELECT 1')",
        "FROM duckdb_settings()",
        "FROM duckdb_views",
        "FROM information_schema.tables",
        "WITH duckdb_views AS (FROM duckdb_views) FROM duckdb_views",
        "FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views",
        "SELECT current_setting('temp_directory')",
        "",
        "SELECT 'open",
        "SELECT FROM WHERE",
        "SELECT " + "(" * 3000 + "1" + ")" * 3000,
    ],
    ids=lambda sql: sql[:50],
)
def test_anything_but_a_select_over_our_tables_is_refused(dataset, tmp_path, sql):
    file = tmp_path / "private.csv"
    file.write_text("a\n1\n")
    with pytest.raises(QueryError):
        dataset.run_query(sql.format(file=file, folder=tmp_path))
    assert {path.name for path in tmp_path.iterdir()} <= {"private.csv", "home"}


@pytest.mark.parametrize(
    "sql", ["FROM '{other}'", "COPY (SELECT 1) TO '{own}'", "SET threads = 1", "CREATE TABLE t (a INT)"]
)
def test_the_sandbox_rejects_access_without_the_guard(tmp_path, sql):
    own, other = (create_snapshot(tmp_path, name, "SELECT 7 AS n") for name in ("own", "other"))
    with pytest.raises(QueryError):
        engine.execute_select(
            engine.get_sandboxed_connection(frozenset({own.path})), {}, sql.format(own=own.path, other=other.path), None
        )
    assert own.rows() == [{"n": 7}]


@given(st.text(alphabet="SELECT FROM orders*(),;'\"-/\\\0\ud800 1", max_size=30))
def test_any_text_gives_a_result_or_a_clear_error(dataset, text):
    try:
        assert isinstance(dataset.run_query("SELECT " + text), Result)
    except QueryError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("FROM order_s", "'orders'"),
        ("SELECT regoin FROM orders", "'region'"),
        ('SELECT o."Order Date" FROM orders o', "'order_date'"),
        ("SELECT sum(revenue) FROM orders", "'revenue_usd'"),
    ],
)
def test_an_unknown_name_gets_the_nearest(dataset, sql, hint):
    with pytest.raises(QueryError, match=f"Did you mean {hint}"):
        dataset.run_query(sql)


def test_tables_are_found_by_name_in_any_case(dataset):
    assert dataset.get_table() is dataset.get_table("ORDERS")
    with pytest.raises(DataError, match="Did you mean 'orders'"):
        dataset.get_table("oders")


def test_a_lost_snapshot_says_how_to_get_it_back(tmp_path):
    table = create_snapshot(tmp_path, "lost", "SELECT 1 AS n")
    (tmp_path / "lost.parquet").unlink()
    with pytest.raises(QueryError, match="efresh"):
        table.rows()


def test_a_query_ends_at_the_time_limit(dataset, monkeypatch):
    monkeypatch.setattr(interrupts, "QUERY_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(QueryError, match="ran for over"):
        dataset.run_query(LONG_RUNNING_SQL)


def test_a_query_ends_at_the_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "MEMORY_LIMIT", "20MB")
    dataset = Dataset([create_snapshot(tmp_path, "tiny", "SELECT 1 AS n")])
    with pytest.raises(QueryError, match="20MB of memory"):
        dataset.run_query("SELECT len(list(range)) FROM range(50000000)")


@pytest.mark.parametrize("delay", [0, 0.002, 0.1])
def test_a_cancel_ends_a_query_at_any_moment(dataset, delay):
    token = cancel.Token()
    threading.Timer(delay, token.cancel).start()
    with token.active(), pytest.raises(Cancelled):
        dataset.run_query(LONG_RUNNING_SQL)
    assert dataset.run_query("SELECT count(*) FROM orders", cache=False).rows == [(600,)]


def test_threads_share_a_dataset(dataset):
    with ThreadPoolExecutor(6) as pool:
        counts = pool.map(
            lambda n: dataset.run_query(f"SELECT count(*) FROM orders WHERE order_id <= {n}").rows, range(24)
        )
    assert list(counts) == [[(n,)] for n in range(24)]


def test_results_are_cached_by_snapshot_and_sql(dataset, tmp_path):
    sql = "SELECT random(), count(*) FROM orders"
    first = list(dataset.run_query(sql).rows)
    dataset.run_query(sql).rows.clear()
    assert Dataset(dataset.tables).run_query(sql).rows == first
    assert dataset.run_query(sql, cache=False).rows != first
    assert Dataset([create_snapshot(tmp_path, "orders", "SELECT 1 AS n")]).run_query(sql).rows[0][1] == 1


def test_the_cache_evicts_the_least_recently_used_result():
    cache = ResultCache(100_000)
    for key in range(30):
        cache.put(key, Result(("text",), [("x" * 10_000,)], ""))
        assert cache.get(0)
    assert cache.get(29) and not cache.get(1)


def test_cells_are_found_in_any_case_and_in_any_text_column(dataset):
    found = dataset.find_values(dataset.get_table(), ["CÔTE", "customer 192", "nort", "o'brien", "high", "\0"])
    assert [(c.id, v) for c, v in found] == [("region", "Côte"), ("priority", "High"), ("customer", "Customer 192")]


def test_values_come_most_frequent_first(dataset):
    table = dataset.get_table()
    assert dataset.get_distinct_values(table, table.column("returned")) == (False, True)
    assert len(dataset.get_distinct_values(table, table.column("customer"))) == 97
    assert dataset.get_distinct_values(table, table.column("order_date"), 1) == ("2023-01-02",)
