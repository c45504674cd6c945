"""What needs no server. tests/live/test_databases.py compares the values that servers give."""

import sys

import pytest

from chartchat.data import guard, remote
from chartchat.data.remote.transpile import transpile_query
from chartchat.data.table import Column, Table
from chartchat.errors import DataError, QueryError

TABLE = Table(name="t", row_count=0, columns=(Column(name="N", id="n", kind="measure", type="integer"),))
INEXACT = [
    "strftime(DATE '2024-01-01', '%U')",
    "strftime(DATE '2024-01-01', n::TEXT)",
    r"regexp_matches('a', '\pL')",
    "regexp_matches('a', '[[:alpha:]]')",
    "regexp_matches('a', 'a', 's')",
    "regexp_matches('a', n::TEXT)",
    "'abc' GLOB 'a*'",
    "'abc'[1:2]",
]


def translate_sql(sql, dialect="postgres", limit=None):
    return transpile_query(guard.parse_select(sql).tree, {"v": "SELECT n FROM t"}, [(TABLE, "<rows>")], dialect, limit)


@pytest.mark.parametrize(("own", "sent"), [("", 11), ("LIMIT 3", 3), ("LIMIT 500", 11), ("LIMIT 2 * 500", 11)])
def test_the_server_applies_the_row_limit(own, sent):
    assert translate_sql(f"FROM t {own}", limit=11).endswith(f"LIMIT {sent}")


def test_a_with_clause_does_not_capture_the_table_behind_a_view():
    assert "<rows>" in translate_sql("WITH t AS (SELECT 1 AS n) FROM v")


@pytest.mark.parametrize("dialect", ["postgres", "spark"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT skewness(n) FROM t",
        "SELECT hash(n) FROM t",
        "UNPIVOT t ON n",
        *(f"SELECT {value} FROM t" for value in INEXACT),
    ],
)
def test_sql_with_no_checked_translation_is_refused(sql, dialect):
    with pytest.raises(QueryError, match="not supported"):
        translate_sql(sql, dialect)


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"), [("postgresql", "psycopg", "postgres"), ("sc", "grpc", "spark")]
)
def test_a_missing_driver_gives_the_install_line(monkeypatch, scheme, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"chartchat.data.remote.{extra}", raising=False)
    with pytest.raises(DataError, match=rf"pip install '\.\[{extra}\]'"):
        remote.read_database(f"{scheme}://127.0.0.1:1/")
