"""Rewrites the JSON documents in a store's columns when a migration changes their fields."""

import json
import re
import sqlite3
from collections.abc import Callable, Mapping
from typing import Any

type Document = dict[str, Any]


def upgrade_to_format_2(db: sqlite3.Connection) -> None:
    for project, sources, views, draft in db.execute("SELECT id, sources, views, draft FROM projects").fetchall():
        db.execute(
            "UPDATE projects SET sources = ?, views = ?, draft = ? WHERE id = ?",
            (
                json.dumps([_upgrade_source(source) for source in json.loads(sources)]),
                json.dumps([_upgrade_table(view) for view in json.loads(views)]),
                draft and json.dumps(_upgrade_draft(json.loads(draft))),
                project,
            ),
        )


# Each function runs after the SQL migration that produces its format.
DOCUMENT_UPGRADES: dict[int, Callable[[sqlite3.Connection], None]] = {2: upgrade_to_format_2}


def _upgrade_source(source: Document) -> Document:
    return source | {"tables": [_upgrade_table(table) for table in source["tables"]]}


def _upgrade_table(table: Document) -> Document:
    if not table.get("remote"):
        return table
    reference = _rename_keys(json.loads(table["remote"]), {"place": "location"})
    if reference["engine"] == "postgres":  # format 1 read a numeric Infinity as a value
        reference["select"] = re.sub(
            r"""nullif\(("(?:[^"]|"")*"), 'NaN'\)::float8""",
            r"CASE WHEN abs(\1) < 1e308 THEN \1::float8 END",
            reference["select"],
        )
    return table | {"remote": json.dumps(reference)}


def _upgrade_draft(draft: Document) -> Document:
    work = draft["work"] | {"views": [_upgrade_table(view) for view in draft["work"]["views"]]}
    return draft | {"work": work}


def _rename_keys(document: Document, new_names: Mapping[str, str]) -> Document:
    return {new_names.get(name, name): value for name, value in document.items()}
