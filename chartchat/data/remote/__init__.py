"""Databases and Parquet directories as sources. A driver is imported only when its engine is used."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from chartchat.data.remote.address import Address
from chartchat.data.table import Source
from chartchat.errors import DataError
from chartchat.redaction import mask_passwords, unwrap_url

_URL = re.compile(r"(?!https?:|file:)(?:jdbc:)?[a-z][a-z0-9+]+://", re.IGNORECASE)
_ANY_URL = re.compile(r"(?:jdbc:)?[\w+]+://")


def is_database_target(origin: str) -> bool:
    """Return whether `origin` names a database, or a directory or glob of Parquet files."""
    return (
        bool(_URL.match(unwrap_url(origin)))
        or Address.parse(origin).engine is not None
        or _is_malformed_address(origin)
    )


def read_database(origin: str, reserved_names: Collection[str] = ()) -> Source:
    """Profile each table of `origin` in place. A password in `origin` stays in this process's memory."""
    from chartchat.data.remote import catalog

    if _is_malformed_address(origin):
        raise DataError(f"Cannot read {origin}. Write a database's address as postgresql://user@host/database.")
    return catalog.read_catalog(Address.parse(origin), reserved_names)


def has_database_changed(source: Source) -> bool:
    """Return whether the files of `source` changed since it was read. Always False for a server."""
    stamp = source.stamp and Address.parse(source.location).compute_fingerprint()
    is_copy_missing = any(table.path and not Path(table.path).is_file() for table in source.tables)
    return bool(stamp) and (stamp != source.stamp or is_copy_missing)


def _is_malformed_address(origin: str) -> bool:
    """Return whether `origin` contains a password but is neither a URL nor an existing path."""
    return not _ANY_URL.match(unwrap_url(origin)) and mask_passwords(origin) != origin and not os.path.exists(origin)  # noqa: PTH110 (never raises)
