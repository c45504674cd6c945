"""SQLite transactions on the store, and its format migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from chartchat.errors import StoreError
from chartchat.projects.upgrades import DOCUMENT_UPGRADES

# Append only: the format version is the number of these that a store has run.
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
BUSY_TIMEOUT_SECONDS = 30


@contextmanager
def open_transaction(store_directory: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a new connection in a transaction, committed on success. Safe in any thread or process."""
    path = store_directory / "projects.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            if _read_format_version(db) != len(MIGRATIONS):
                _migrate_store(db, path)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise StoreError(f"The store {path} cannot be used: {error}. Nothing was changed.") from error


def _read_format_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate_store(db: sqlite3.Connection, path: Path) -> None:
    db.execute("BEGIN IMMEDIATE")
    version = _read_format_version(db)  # read again under the lock: another process may have migrated
    if version > len(MIGRATIONS):
        raise StoreError(f"The store {path} has format {version}, from a newer chartchat. Upgrade to open it.")
    for new_version, migration in enumerate(MIGRATIONS[version:], version + 1):
        for statement in migration.read_text(encoding="utf-8").split(";"):
            db.execute(statement)
        if upgrade := DOCUMENT_UPGRADES.get(new_version):
            upgrade(db)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    db.execute("COMMIT")
