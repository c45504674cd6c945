import sqlite3

import pytest

import chartchat
from chartchat import settings
from chartchat.errors import StoreError
from chartchat.projects.records import PendingChartVersion
from chartchat.projects.store import Store


def test_a_transaction_that_fails_stores_nothing():
    store = Store(settings.get_store_directory())
    project = store.create_project([])
    with pytest.raises(RuntimeError), store.open_project(project, write=True) as transaction:
        transaction.add_version(PendingChartVersion(spec={"mark": "bar"}), "first")
        raise RuntimeError
    with store.open_project(project) as transaction:
        assert transaction.get_current_version() is None


def test_a_store_from_a_newer_release_is_refused_untouched():
    path = settings.get_store_directory() / "projects.sqlite"
    with sqlite3.connect(path) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="format 99"):
        chartchat.open(1)
    assert path.read_bytes() == before


def test_a_damaged_store_is_named():
    (settings.get_store_directory() / "projects.sqlite").write_text(
        "not a database, but long enough to be read as one" * 9
    )
    with pytest.raises(StoreError, match=r"projects\.sqlite"):
        chartchat.open(1)
