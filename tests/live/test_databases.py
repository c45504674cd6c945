"""A real PostgreSQL and a real Spark give the values that DuckDB gives, and stay unchanged."""

import json
import os
import random
import subprocess
import sys
import threading
from dataclasses import dataclass

import duckdb
import pytest

import chartchat
from chartchat import cancel
from chartchat.chart import validation
from chartchat.chart.chart import Chart
from chartchat.chart.patterns.slots import PatternCall
from chartchat.data import interrupts, remote
from chartchat.data.dataset import Dataset
from chartchat.data.remote import execution
from chartchat.errors import Cancelled, DataError, QueryError
from chartchat.query.edits import apply_query_edit
from chartchat.query.resolve import resolve_query
from support import drawing, engine_queries, portable_sql, random_queries, servers, shop
from support.model_server import ModelServer
from support.tables import ORDERS, create_snapshot

pytestmark = pytest.mark.live

BIG = "SELECT ['North', 'South', 'East'][1 + i % 3] AS region, i % 1000 / 4 AS sales FROM range(5000000) t(i)"
# Spark looks for a cancel between batches of the rows that it scans, so the long query is one with many batches.
LONG_RUNNING_SQL = "SELECT max(ln(1 + sales * units) + exp(sales / order_id / 9)) FROM big, orders"
FILTERS = {"filters": [{"column": "priority", "values": ["Low", "High"]}, {"column": "order_date", "values": ["2024"]}]}
CALLS = {
    "bar": {"pattern": "bar", "x": "region", "y": "revenue_usd"},
    "top bars": {"pattern": "bar", "x": "customer", "y": "revenue_usd", "top": 5, **FILTERS},
    "median bars": {"pattern": "bar", "x": "region", "y": "revenue_usd", "aggregate": "median", "color": "priority"},
    "shares": {"pattern": "bar", "x": "region", "color": "returned", "stack": "percent", "labels": True},
    "weekdays": {"pattern": "bar", "x": "order_date", "time_unit": "weekday", "y": "revenue_usd", "per": "units"},
    "line": {"pattern": "line", "x": "order_date", "y": "revenue_usd", "color": "region", **FILTERS},
    "weeks": {"pattern": "line", "x": "order_date", "time_unit": "week", "y": "units", "rolling": 4},
    "hours": {"pattern": "line", "x": "shipped_at", "time_unit": "hour", "y": "units", "running_total": True},
    "histogram": {"pattern": "histogram", "x": "revenue_usd", **FILTERS},
    "heatmap": {"pattern": "heatmap", "x": "customer", "color": "priority", "y": "units", "top": 8, **FILTERS},
    "box": {"pattern": "box", "x": "region", "y": "revenue_usd", **FILTERS},
    "density": {"pattern": "density", "x": "revenue_usd"},
    "scatter": {"pattern": "scatter", "x": "units", "y": "revenue_usd", "trend": True},
    "pie": {"pattern": "pie", "x": "priority", "y": "units"},
    "kpi": {"pattern": "kpi", "y": "customer", "aggregate": "distinct"},
}


@dataclass
class Server:
    engine: str
    address: str

    @property
    def login(self):
        return servers.add_credentials(self.address)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def local(folder):
    tables = [create_snapshot(folder, "orders", ORDERS), create_snapshot(folder, "targets", portable_sql.TARGETS)]
    return Dataset(tables).with_view("monthly", portable_sql.MONTHLY)


@pytest.fixture(scope="module", params=["postgres", "spark"])
def server(request, local, folder):
    duckdb.sql(BIG).write_parquet(str(folder / "big.parquet"))
    with getattr(servers, f"start_{request.param}")() as address:
        for name in ("orders", "big"):
            getattr(servers, f"load_{request.param}")(address, name, folder / f"{name}.parquet")
        yield Server(request.param, address)


@pytest.fixture(scope="module")
def dataset(server, local):
    tables = [*remote.read_database(f"{server.login}#orders").tables, local.get_table("targets")]
    return Dataset(tables).with_view("monthly", portable_sql.MONTHLY)


def round_rows(rows):
    return [[(type(value), round(value, 7) if isinstance(value, float) else value) for value in row] for row in rows]


def build_chart(call, dataset):
    return Chart(
        validation.apply_patch({}, drawing.build_call_patch(PatternCall(**call), {}, dataset), dataset), dataset
    )


def test_the_profile_is_that_of_a_file(dataset, local):
    """The server's columns are named by the file's ids, so names, and the units in them, differ in case."""
    actual, expected = (
        [c.model_dump(exclude={"name", "unit"}) for c in source.get_table().columns] for source in (dataset, local)
    )
    assert actual == expected


@pytest.mark.parametrize("sql", portable_sql.QUERIES, ids=lambda sql: sql[7:70])
def test_sql_gives_the_same_rows(dataset, local, sql):
    actual, expected = dataset.run_query(sql), local.run_query(sql)
    assert actual.columns == expected.columns
    assert round_rows(actual.rows) == round_rows(expected.rows)


@pytest.mark.parametrize("name", CALLS)
def test_patterns_draw_the_same_values(dataset, local, name):
    actual, expected = (build_chart(CALLS[name], source).numbers().result.rows for source in (dataset, local))
    # Labels with equal values stand in file order, which a server's table does not have.
    actual, expected = (sorted(rows, key=lambda row: repr(round_rows([row]))) for rows in (actual, expected))
    near = 1e-4 if name == "density" else 1e-9  # a server's values are pooled into thin slices, as a large file's are
    assert expected and actual == [
        tuple(pytest.approx(v, rel=near) if type(v) is float else v for v in row) for row in expected
    ]


@pytest.fixture(scope="module")
def random_orders(server, tmp_path_factory):
    """The same random table, called "orders", on the server and in a snapshot."""
    directory = tmp_path_factory.mktemp("random")
    random_queries.make_order_frame(1).to_parquet(directory / "frame.parquet")
    snapshot = create_snapshot(directory, "orders", f"FROM '{directory}/frame.parquet'")
    getattr(servers, f"load_{server.engine}")(server.address, "random_orders", snapshot.path)
    (served,) = remote.read_database(f"{server.login}#random_orders").tables
    targets = create_snapshot(directory, "targets", engine_queries.TARGETS)
    return Dataset([served.model_copy(update={"name": "orders"}), targets]), Dataset([snapshot, targets])


def assert_same_result(query, datasets):
    actual, expected = (resolve_query(query, dataset).run().rows for dataset in datasets)
    assert round_rows(actual) == round_rows(expected), query


@pytest.mark.parametrize("index", range(len(engine_queries.QUERIES)))
def test_each_query_node_gives_the_same_rows(random_orders, index):
    assert_same_result(engine_queries.QUERIES[index], random_orders)


@pytest.mark.parametrize("seed", range(60))
def test_random_queries_and_edits_give_the_same_rows(random_orders, seed):
    rng, query = random.Random(seed), random_queries.make_query(seed)
    assert_same_result(query, random_orders)
    for _ in range(2):
        query = apply_query_edit(query, random_queries.make_edit(rng, query))
    assert_same_result(query, random_orders)


def test_cells_are_found_on_the_server(dataset):
    assert [value for _, value in dataset.find_values(dataset.get_table(), ["CÔTE", "customer 192"])] == [
        "Côte",
        "Customer 192",
    ]


def test_a_bar_chart_of_five_million_rows_moves_few(server, monkeypatch, record_property):
    project = chartchat.open(f"{server.login}#big")
    driver, moved = execution.load_driver(server.engine), []
    fetch = driver.fetch_rows
    monkeypatch.setattr(driver, "fetch_rows", lambda *request: moved.append(fetch(*request)) or moved[-1])
    chart = project.ask("total sales by region").chart
    assert chart.png()
    assert sum(row[-1] for row in chart.numbers().result.rows) == 5000 * sum(range(1000)) / 4
    record_property("rows moved", sum(map(len, moved)))
    assert 0 < sum(map(len, moved)) < 1000


def test_chat_explore_and_report_work_and_keep_no_password(server, home, tmp_path, folder):
    project = chartchat.open(f"{server.login}#orders")
    turns = [project.ask(request) for request in ("average revenue by region", "split it by priority")]
    assert [turn.status for turn in turns] == ["done", "done"]
    found, expected = project.explore(), chartchat.open(folder / "orders.parquet").explore()
    assert found and [(f.kind, f.columns) for f in found] == [(f.kind, f.columns) for f in expected]
    project.report(tmp_path / "report.html")
    project.chart.save(tmp_path / "chart.html")
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cr" in file.read_bytes()]
    assert home.is_relative_to(tmp_path)


def test_a_model_and_a_trace_see_no_password(server, tmp_path, monkeypatch):
    script = (
        shop.plan(shop.step("data")),
        shop.action("query_data", last=False, sql="SELECT CAST(region AS INTEGER) FROM orders"),
        shop.action("create_view", last=False, name="v", sql="SELECT region, units FROM orders"),
        shop.action("apply_pattern", pattern="bar", table="v", x="region", y="units"),
        shop.verdict(),
    )
    with ModelServer(monkeypatch, *script) as model:
        project = chartchat.open(f"{server.login}#orders", model=model.model)
        assert project.ask(f"units by region from {server.login}").status == "done"
    sent = json.dumps(model.requests)
    assert "could not run the query" in sent and "s3cr" not in sent
    assert "s3cr" not in repr(project.trace())
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cr" in file.read_bytes()]


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "INSERT INTO orders SELECT * FROM orders",
        "SELECT lo_create(order_id::INT) FROM orders",
        "SELECT java_method('java.lang.Math', 'abs', units) FROM orders",
    ],
)
def test_a_view_cannot_write_or_call_the_servers_own_functions(dataset, sql):
    with pytest.raises(QueryError):
        dataset.with_view("attempt", sql)
    assert dataset.run_query("SELECT count(*) FROM orders", cache=False).rows == [(600,)]


def test_the_time_limit_and_a_cancel_free_the_server(server, monkeypatch):
    dataset = Dataset(remote.read_database(f"{server.login}#orders,big").tables)
    token = cancel.Token()
    threading.Timer(1, token.cancel).start()
    with token.active(), pytest.raises(Cancelled):
        dataset.run_query(LONG_RUNNING_SQL)
    with monkeypatch.context() as patch, pytest.raises(QueryError, match="ran for over"):
        patch.setattr(interrupts, "QUERY_TIMEOUT_SECONDS", 1)
        dataset.run_query(LONG_RUNNING_SQL)
    if server.engine == "postgres":
        running = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%big%'"
        assert execution.load_driver("postgres").fetch_rows(
            server.address, f"{running} AND pid <> pg_backend_pid()"
        ) == [(0,)]
    monkeypatch.setattr(
        interrupts, "QUERY_TIMEOUT_SECONDS", 30
    )  # our Spark runs one task at a time, so this waits for any left over
    assert dataset.run_query("SELECT sum(units) FROM orders", cache=False).rows == [(1800,)]


def test_a_server_that_is_down_gives_a_clear_error(server):
    port = server.address.rpartition(":")[2].partition("/")[0]
    with pytest.raises(DataError, match="Cannot connect") as caught:
        remote.read_database(server.login.replace(port, str(servers.find_free_port())))
    assert "s3cr" not in str(caught.value)


@pytest.fixture(scope="module")
def postgres():
    import psycopg

    with (
        servers.start_postgres() as address,
        psycopg.connect(address, password=servers.PASSWORD, autocommit=True) as owner,
    ):
        owner.execute("""
            CREATE TABLE odd ("Per %s" numeric, r real, at timestamptz, id uuid, tags int[]);
            INSERT INTO odd VALUES (1.5, 0.1, '2024-01-01 09:00+09', NULL, '{1}'),
                ('NaN', 'NaN', 'infinity', NULL, NULL), ('-Infinity', 'Infinity', NULL, NULL, NULL);
            CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM odd RETURNING 1';
            CREATE VIEW trap AS SELECT wipe()""")
        yield Server("postgres", address), owner


def test_postgres_refuses_a_write_hidden_in_its_own_view(postgres):
    (table,) = remote.read_database(postgres[0].login).tables
    assert "read-only transaction" in table.notes[-1]
    assert Dataset([table]).run_query("SELECT sum(per_pct_s), count(per_pct_s) FROM odd").rows == [(1.5, 1)]
    assert [list(map(str, row.values())) for row in table.rows()] == [
        ["1.5", "0.1", "2024-01-01 00:00:00", "None", "{1}"],
        ["None"] * 5,
        ["None"] * 5,
    ]


def test_a_dropped_connection_is_made_again(postgres):
    server, owner = postgres
    dataset = Dataset(remote.read_database(server.login).tables)
    owner.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'chartchat'")
    assert dataset.run_query("SELECT count(*) FROM odd", cache=False).rows == [(3,)]


def test_a_later_run_takes_the_password_from_the_environment(postgres, tmp_path):
    project = chartchat.open(postgres[0].login)
    command = [sys.executable, "-c", f"import chartchat; print(chartchat.open({project.id}).sql('FROM odd').columns)"]
    bare = {**os.environ, "PGPASSWORD": "", "PGPASSFILE": str(tmp_path / "none")}
    assert "set PGPASSWORD" in subprocess.run(command, env=bare, capture_output=True, text=True).stderr
    assert "per_pct_s" in subprocess.check_output(command, env={**bare, "PGPASSWORD": servers.PASSWORD}, text=True)


def test_totals_and_parents_on_a_server_count_once(server, folder):
    rows = "('Ayr', 4120), ('Kingdom', 13101), ('Ely', 1873), ('Rye''s', 5661), ('Usk', 1447), ('Total', 13101)"
    duckdb.sql(f"FROM (VALUES {rows}) AS t(unit, heads)").write_parquet(str(folder / "staff.parquet"))
    getattr(servers, f"load_{server.engine}")(server.address, "staff", folder / "staff.parquet")
    dataset = Dataset(remote.read_database(f"{server.login}#staff").tables)
    assert dataset.run_query("SELECT level, sum(heads) FROM staff GROUP BY 1 ORDER BY 1").rows == [
        (1, 13101),
        (2, 13101),
    ]
