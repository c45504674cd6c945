import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import pytest

from chartchat import cancel
from chartchat.data import interrupts, remote, sources
from chartchat.data.dataset import Dataset
from chartchat.errors import Cancelled, ChartChatError, DataError, QueryError
from support.tables import ORDERS, create_snapshot

BY_REGION = "SELECT region, median(revenue_usd), min(order_date) FROM orders GROUP BY 1 ORDER BY 1"


def write_duckdb(path, sql):
    with duckdb.connect(path) as database:
        database.execute(sql)
    return str(path)


@pytest.fixture
def expected(tmp_path):
    return Dataset([create_snapshot(tmp_path, "orders", ORDERS)]).run_query(BY_REGION).rows


@pytest.fixture
def shop(tmp_path):
    return write_duckdb(
        tmp_path / "shop.db",
        f"""CREATE TABLE orders AS {ORDERS}; CREATE TABLE blank (n INT); CREATE SCHEMA hr;
        CREATE TABLE hr.staff AS SELECT 1.5::DECIMAL(3, 1) AS pay, 'nan'::DOUBLE AS bonus, [1] AS tags""",
    )


def test_a_duckdb_file_is_queried_in_place(shop, expected):
    before = Path(shop).read_bytes()
    dataset = Dataset(sources.read_source(shop).tables)
    assert [table.name for table in dataset.tables] == ["orders", "hr_staff", "blank"]
    assert dataset.run_query(BY_REGION).rows == expected
    assert dataset.get_table("hr_staff").rows() == [{"pay": 1.5, "bonus": None, "tags": "[1]"}]
    assert Path(shop).read_bytes() == before


def test_a_duckdb_file_joins_a_snapshot_and_stays_free_for_its_owner(shop, tmp_path):
    source = remote.read_database(f"{shop}#orders")
    dataset = Dataset([*source.tables, create_snapshot(tmp_path, "targets", "SELECT 'North' AS region")])
    count = "SELECT count(*) FROM orders JOIN targets USING (region)"
    assert (dataset.run_query(count).rows, remote.has_database_changed(source)) == ([(120,)], False)
    change = f"import duckdb; duckdb.connect({shop!r}).execute('DELETE FROM orders').close()"
    subprocess.run([sys.executable, "-c", change], check=True)
    assert (dataset.run_query(count).rows, remote.has_database_changed(source)) == ([(0,)], True)


def test_tables_are_chosen_after_a_hash(shop):
    assert [table.name for table in remote.read_database(f"{shop}#staff,ORDERS", ["orders"]).tables] == [
        "hr_staff",
        "orders_2",
    ]
    with pytest.raises(DataError, match="Did you mean 'orders'"):
        remote.read_database(f"{shop}#order")


def test_a_view_in_a_duckdb_file_cannot_read_other_files(shop, tmp_path):
    (tmp_path / "private.csv").write_text("secret\n1\n")
    write_duckdb(shop, f"CREATE VIEW peek AS FROM '{tmp_path}/private.csv'")
    tables = remote.read_database(shop).tables
    assert "peek" not in [table.name for table in tables]
    assert tables[0].notes[0].startswith("Left out peek.")


def test_a_partitioned_directory_is_one_table(tmp_path, expected):
    directory = tmp_path / "orders"
    duckdb.sql(f"""COPY ({ORDERS}) TO '{directory}' (FORMAT parquet, PARTITION_BY ("Priority"))""")
    source = remote.read_database(str(directory))
    assert Dataset(source.tables).run_query(BY_REGION).rows == expected
    assert source.tables[0].column("priority").distinct == 3
    assert remote.read_database(f"{directory}/Priority=Low/*.parquet").tables[0].row_count == 200
    next(directory.glob("*/*.parquet")).unlink()
    assert remote.has_database_changed(source)
    with pytest.raises(QueryError, match="efresh"):
        source.tables[0].rows()


def test_files_with_different_schemas_are_separate_tables(tmp_path):
    directory = tmp_path / "sales"
    directory.mkdir()
    for name, select in {"jan": "1 AS a", "feb": "2 AS a, 3 AS b", "staff": "'Ada' AS who"}.items():
        create_snapshot(directory, name, f"SELECT {select}")
    assert {table.name: table.rows() for table in remote.read_database(str(directory)).tables} == {
        "sales": [{"a": 2, "b": 3}, {"a": 1, "b": None}],
        "staff": [{"who": "Ada"}],
    }


def test_a_directory_without_valid_parquet_is_refused(tmp_path):
    with pytest.raises(DataError, match="no Parquet files"):
        remote.read_database(str(tmp_path))
    (tmp_path / "torn.parquet").write_text("PAR1")
    with pytest.raises(DataError, match=r"torn\.parquet"):
        remote.read_database(str(tmp_path))


def test_sqlite_tables_are_typed_by_what_they_hold(tmp_path):
    path = tmp_path / "my shop?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE "Order Lines" (day TEXT, amount, zip TEXT, photo BLOB, units INTEGER);
            INSERT INTO "Order Lines" VALUES ('2024-01-31', 2, '02134', x'ff', 1),
                ('2024-02-01', 2.5, '10001', NULL, '');
            CREATE TABLE blank (n); CREATE VIEW broken AS SELECT n FROM gone""")
    source = sources.read_source(path)
    table = source.tables[0]
    assert (table.name, table.title) == ("order_lines", "Order Lines")
    assert table.rows() == [
        {"day": date(2024, 1, 31), "amount": 2.0, "zip": "02134", "photo": "(binary)", "units": 1},
        {"day": date(2024, 2, 1), "amount": 2.5, "zip": "10001", "photo": None, "units": None},
    ]
    assert "Left out blank. It has no rows." in table.notes
    assert any(note.startswith("Left out broken.") for note in table.notes)
    assert not remote.has_database_changed(source)


@pytest.mark.parametrize("title", ["paged", "keyed", "viewed"])
def test_sqlite_values_are_exact_across_batches(tmp_path, monkeypatch, title):
    monkeypatch.setattr("chartchat.data.remote.sqlite._BATCH_ROWS", 2)
    rows = [
        (-(2**63), None, 0.1 + 0.2, 7, b"\0"),
        (-1, None, 2, 8, 'say "é"\\'),
        (5, 2**60 + 1, float("inf"), "B7", "[1]"),
        (900, 4, 1e-300, 9, None),
        (2**63 - 1, None, None, None, "x"),
    ]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        for name, options in (("paged", ""), ("keyed", "WITHOUT ROWID")):
            database.execute(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, big, real, code, note) {options}")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)", rows)
        database.execute("CREATE VIEW viewed AS SELECT * FROM paged")
    (table,) = remote.read_database(f"{tmp_path}/shop.db#{title}").tables
    assert [list(row.values())[1:] for row in table.rows()] == [
        [None, 0.1 + 0.2, "7", "(binary)"],
        [None, 2.0, "8", 'say "é"\\'],
        [2**60 + 1, None, "B7", "[1]"],
        [4, 1e-300, "9", None],
        [None, None, None, "x"],
    ]


@pytest.mark.parametrize("tables", ["", "#items"])
def test_a_sqlite_file_is_copied_again_only_once_it_changes(tmp_path, tables):
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = wal; CREATE TABLE items (n); INSERT INTO items VALUES (3), (5)")
        source = sources.read_source(f"{tmp_path}/shop.db{tables}")
        assert not sources.has_changed(source)
        database.execute("INSERT INTO items VALUES (8)")
        assert sources.has_changed(source)
        source = sources.reread_source(source)
        assert source.tables[0].row_count == 3
        Path(source.tables[0].path).unlink()
        assert sources.has_changed(source)


@pytest.fixture(params=["duckdb", "sqlite"])
def endless(request, tmp_path):
    """A call that would not return for hours."""
    if request.param == "duckdb":
        dataset = Dataset(
            remote.read_database(write_duckdb(tmp_path / "shop.db", f"CREATE TABLE t AS {ORDERS}")).tables
        )
        return lambda: dataset.run_query(
            "SELECT max(a.units * b.units + c.units * d.units + e.units) FROM t a, t b, t c, t d, t e"
        )
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE VIEW v AS WITH r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r")
    return lambda: remote.read_database(str(tmp_path / "shop.db"))


def test_the_time_limit_ends_a_query(endless, monkeypatch):
    monkeypatch.setattr(interrupts, "QUERY_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(ChartChatError, match="ran for over"):
        endless()


def test_a_cancel_ends_a_query(endless):
    token = cancel.Token()
    threading.Timer(0.2, token.cancel).start()
    with token.active(), pytest.raises(Cancelled):
        endless()


def test_ctrl_c_ends_a_query_before_the_time_limit(endless, monkeypatch):
    monkeypatch.setattr(interrupts, "QUERY_TIMEOUT_SECONDS", 20)
    earlier, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless()
    signal.signal(signal.SIGINT, earlier)
    assert time.monotonic() - start < interrupts.QUERY_TIMEOUT_SECONDS


def test_a_damaged_sqlite_file_says_so(tmp_path):
    (tmp_path / "torn.db").write_bytes(b"SQLite format 3\0" + b"x" * 200)
    with pytest.raises(DataError, match="Cannot read"):
        remote.read_database(str(tmp_path / "torn.db"))
