"""The snapshot cache on disk: one directory per import, published atomically.

A process leases each directory that it reads or writes, so that no other deletes it before its project is stored.
"""

import atexit
import os
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from chartchat import settings
from chartchat.data.table import SNAPSHOT_DIRECTORY, Source
from chartchat.errors import StoreError

_MANIFEST = "source.json"
_LEASE_SECONDS = 3600  # a killed process cannot release its leases
_DRAFT_SECONDS = 24 * 3600
_leases: set[Path] = set()


def get_root_directory() -> Path:
    return _create_directory(settings.get_store_directory() / SNAPSHOT_DIRECTORY)


def _create_directory(directory: Path) -> Path:
    try:
        directory.mkdir(exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot write to the store {settings.get_store_directory()}: {error.strerror}.") from error
    return directory


def find_snapshot(key: str) -> Source | None:
    """Lease `key`, and return its cached source if all its files exist."""
    lease = get_root_directory() / f"{key}.{os.getpid()}.lease"
    with suppress(OSError):
        lease.touch()
        _leases.add(lease)
    try:
        source = Source.model_validate_json((get_root_directory() / key / _MANIFEST).read_bytes())
    except OSError, ValidationError:
        return None
    return source if all(Path(table.path or "").is_file() for table in source.tables) else None


@contextmanager
def create_draft_directory() -> Iterator[Path]:
    """Yield an empty directory that is deleted on exit unless it was published."""
    directory = _create_directory(get_root_directory() / f"{uuid.uuid4().hex}.draft")
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def publish_snapshot(directory: Path, key: str, source: Source) -> Source:
    """Rename the draft `directory` to `key`. If another process published that key first, its equal result is kept."""
    final = get_root_directory() / key
    tables = [table.model_copy(update={"path": str(final / Path(table.path or "").name)}) for table in source.tables]
    source = source.model_copy(update={"tables": tuple(tables)})
    (directory / _MANIFEST).write_text(source.model_dump_json(), encoding="utf-8")
    try:
        directory.rename(final)
    except OSError:
        if find_snapshot(key) is None:
            # Repair a damaged directory in place, the manifest last.
            for file in sorted(directory.iterdir(), key=lambda file: file.name == _MANIFEST):
                file.replace(final / file.name)
    return source


def delete_unused_snapshots(keys: Collection[str]) -> None:
    """Delete stale leases and drafts, and every snapshot that is not in `keys` or leased by another process."""
    for entry in list(get_root_directory().iterdir()):
        with suppress(FileNotFoundError):
            if entry.suffix == ".lease":
                if _get_age_seconds(entry) > _LEASE_SECONDS:
                    entry.unlink()
            elif entry.suffix == ".draft":
                if _get_age_seconds(entry) > _DRAFT_SECONDS:
                    shutil.rmtree(entry, ignore_errors=True)
            elif entry.name not in keys and entry.is_dir() and not _is_leased(entry.name):
                _remove_snapshot(entry)


def _remove_snapshot(directory: Path) -> None:
    """Delete `directory` unless it is leased after the rename. Readers lease before they look, so there is no race."""
    hidden = directory.rename(get_root_directory() / f"{uuid.uuid4().hex}.draft")
    if _is_leased(directory.name):
        with suppress(OSError):
            hidden.rename(directory)
    shutil.rmtree(hidden, ignore_errors=True)


def _is_leased(key: str) -> bool:
    return any(
        lease not in _leases and _get_age_seconds(lease) <= _LEASE_SECONDS
        for lease in get_root_directory().glob(f"{key}.*.lease")
    )


def _get_age_seconds(path: Path) -> float:
    return time.time() - path.stat().st_mtime


@atexit.register
def _release_leases() -> None:
    for lease in _leases:
        lease.unlink(missing_ok=True)
