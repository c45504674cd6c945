"""Reading and writing projects."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from chartchat.data.table import Source
from chartchat.errors import StoreError
from chartchat.projects.database import open_transaction
from chartchat.projects.records import (
    TOOL_ROLE,
    Call,
    PendingChartVersion,
    ProjectContents,
    ProjectLayout,
    ProjectSummary,
    Status,
    TurnRecord,
    Version,
)

JSON_COLUMNS = {"sources", "edits", "spec", "versions", "choices"}
CONTENTS_COLUMNS = tuple(ProjectContents.model_fields)


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def create_project(self, sources: Sequence[Source]) -> int:
        with open_transaction(self.directory, write=True) as db:
            cursor = db.execute(
                "INSERT INTO projects (updated, sources) VALUES (?, ?)", (_get_timestamp(), _encode_json(sources))
            )
            return int(cursor.lastrowid or 0)

    def list_projects(self) -> list[ProjectSummary]:
        """Return a summary of every project, newest first."""
        with open_transaction(self.directory) as db:
            rows = db.execute("""
                SELECT id, updated, sources,
                    (SELECT count(DISTINCT chart) FROM versions WHERE project = id AND NOT is_deleted) AS charts,
                    (SELECT count(*) FROM turns WHERE project = id) AS turns,
                    coalesce((SELECT request FROM turns WHERE project = id ORDER BY number DESC), '') AS last_request
                FROM projects ORDER BY id DESC""")
            return [ProjectSummary(**_decode_row(row)) for row in rows]

    def list_retained_sources(self) -> list[Source]:
        """Return every source whose snapshots a project uses or can revert to."""
        with open_transaction(self.directory) as db:
            projects = [
                _parse_contents(*row) for row in db.execute(f"SELECT {', '.join(CONTENTS_COLUMNS)} FROM projects")
            ]
        return [
            s for contents in projects for s in (*contents.sources, *contents.refresh_history.previous_sources.values())
        ]

    @contextmanager
    def open_project(self, project: int, *, write: bool = False) -> Iterator[ProjectTransaction]:
        with open_transaction(self.directory, write=write) as db:
            if not 0 < project < 2**63 or not db.execute("SELECT 1 FROM projects WHERE id = ?", (project,)).fetchone():
                raise StoreError(f"There is no project {project}. `chart-chat list` shows them.")
            yield ProjectTransaction(db, project)
            if write:
                db.execute(
                    "UPDATE projects SET updated = ?, revision = revision + 1 WHERE id = ?", (_get_timestamp(), project)
                )


class ProjectTransaction:
    """One project inside one transaction.

    A chart's head is its most recently checked-out version, and the current chart has the most recent head.
    """

    def __init__(self, db: sqlite3.Connection, project: int) -> None:
        self._db = db
        self._project = project

    def get_revision(self) -> int:
        """Return a counter that every write transaction on the project increases."""
        return int(self._select_columns("revision")[0])

    def get_contents(self) -> ProjectContents:
        return _parse_contents(*self._select_columns(*CONTENTS_COLUMNS))

    def set_contents(self, contents: ProjectContents) -> None:
        values = {name: getattr(contents, name) for name in CONTENTS_COLUMNS}
        self._update_columns(**{name: _encode_json(value) for name, value in values.items()})

    def get_layout(self) -> ProjectLayout:
        return ProjectLayout.model_validate_json(self._select_columns("layout")[0])

    def update_layout(self, **changes: Any) -> None:
        self._update_columns(layout=_encode_json(self.get_layout().model_copy(update=changes)))

    def set_pinned_charts(self, charts: Sequence[int]) -> None:
        self.update_layout(pinned_charts=tuple(self.get_head(chart).chart for chart in dict.fromkeys(charts)))

    def get_draft(self) -> str | None:
        draft: str | None = self._select_columns("draft")[0]
        return draft

    def set_draft(self, draft: str | None) -> None:
        self._update_columns(draft=draft)

    def delete_project(self) -> None:
        self._execute_sql("DELETE FROM projects WHERE id = :project")

    def get_current_version(self) -> Version | None:
        return next(iter(self._select_versions("AND NOT is_deleted ORDER BY checkout_order DESC LIMIT 1")), None)

    def list_heads(self) -> list[Version]:
        latest = "SELECT max(checkout_order) FROM versions WHERE project = :project AND NOT is_deleted GROUP BY chart"
        return self._select_versions(f"AND checkout_order IN ({latest}) ORDER BY chart")

    def get_head(self, chart: int | None) -> Version:
        """Return the head of chart number `chart`, or of the current chart if it is None."""
        if chart is None:
            if (current := self.get_current_version()) is None:
                raise StoreError(f"Project {self._project} has no chart yet. Ask for one first.")
            return current
        heads = {head.chart: head for head in self.list_heads()}
        if chart not in heads:
            existing = ", ".join(map(str, heads)) if len(heads) != max(heads, default=0) else ""
            count = f"{len(heads)} (numbered {existing})" if existing else len(heads)
            raise StoreError(f"There is no chart {chart}: project {self._project} has {count}.")
        return heads[chart]

    def list_history(self, chart: int) -> list[Version]:
        return self._select_versions("AND chart = :chart ORDER BY number", chart=chart)

    def get_version(self, number: int) -> Version:
        # Bound as text, since SQLite rejects an integer beyond 64 bits.
        if not (matches := self._select_versions("AND number = :number", number=str(number))):
            raise StoreError(f"Project {self._project} has no version {number}. `history` lists them.")
        return matches[0]

    def get_adjacent_version(self, direction: str) -> Version:
        """Return the target of "undo" or "redo", skipping deleted charts. Redo takes the latest checked-out one."""
        rows = self._execute_sql(
            "SELECT number, follows, is_deleted FROM versions WHERE project = :project ORDER BY number"
        )
        nearest: dict[int | None, int | None] = {None: None}  # each version's closest ancestor-or-self that exists
        predecessors: dict[int, int | None] = {}
        for number, follows, is_deleted in rows:
            nearest[number] = nearest[follows] if is_deleted else number
            if not is_deleted:
                predecessors[number] = nearest[follows]
        current, targets = self.get_current_version(), []
        if current and direction == "undo":
            targets = [predecessors[current.number]]
        elif current:
            targets = [number for number, predecessor in predecessors.items() if predecessor == current.number]
        clauses = "AND number IN (SELECT value FROM json_each(:targets)) ORDER BY checkout_order DESC LIMIT 1"
        if not (matches := self._select_versions(clauses, targets=json.dumps(targets))):
            raise StoreError(f"There is nothing to {direction}.")
        return matches[0]

    def checkout_version(self, number: int) -> Version:
        """Make version `number` current. If its chart was deleted, restore the chart."""
        version = self.get_version(number)
        self._execute_sql(
            "UPDATE versions SET checkout_order = :position WHERE project = :project AND number = :number",
            position=self._get_next_number("versions", "checkout_order"),
            number=number,
        )
        self._set_deleted(version.chart, False)
        return version

    def delete_chart(self, chart: int) -> Version:
        """Hide `chart`, remove it from the layout and return its head. Its number and versions are not reused."""
        head, layout = self.get_head(chart), self.get_layout()
        self._set_deleted(chart, True)
        self.update_layout(
            report_charts=tuple(number for number in layout.report_charts if number != chart),
            pinned_charts=tuple(number for number in layout.pinned_charts if number != chart),
        )
        self.set_draft(None)
        return head

    def add_version(self, pending: PendingChartVersion, summary: str) -> Version:
        current, number = self.get_current_version(), self._get_next_number("versions", "number")
        chart = self.get_version(pending.parent).chart if pending.parent else self._get_next_number("versions", "chart")
        self._insert_row(
            "versions",
            number=number,
            chart=chart,
            parent=pending.parent,
            follows=pending.parent or (current.number if current else None),
            checkout_order=self._get_next_number("versions", "checkout_order"),
            created=_get_timestamp(),
            summary=summary,
            edits=_encode_json(pending.edits),
            spec=json.dumps(pending.spec),
            data_revision=self._select_columns("data_revision")[0],
        )
        return self.get_version(number)

    def add_turn(
        self,
        request: str,
        status: Status,
        reply: str,
        versions: Sequence[int],
        calls: Sequence[Call],
        choices: Sequence[str] = (),
    ) -> None:
        number = self._get_next_number("turns", "number")
        self._insert_row(
            "turns",
            number=number,
            created=_get_timestamp(),
            request=request,
            status=status,
            reply=reply,
            versions=json.dumps(versions),
            choices=json.dumps(choices),
        )
        for position, call in enumerate(calls):
            values = call.model_dump() | {"request": json.dumps(call.request)}
            self._insert_row("calls", turn=number, position=position, **values)

    def list_turns(self, limit: int = -1) -> list[TurnRecord]:
        """Return the last `limit` turns, or all of them, oldest first."""
        rows = self._execute_sql(
            """SELECT number, created, turns.request, status, turns.reply, versions, choices, count(role) AS calls,
                total(prompt_tokens) AS prompt_tokens, total(completion_tokens) AS completion_tokens,
                CASE WHEN count(cost) = count(role) THEN total(cost) END AS cost
            FROM turns LEFT JOIN calls ON calls.project = turns.project AND turn = number AND role != :tool
            WHERE turns.project = :project GROUP BY number ORDER BY number DESC LIMIT :last""",
            tool=TOOL_ROLE,
            last=limit,
        )
        return [TurnRecord(**_decode_row(row)) for row in rows][::-1]

    def get_reply(self, version: int) -> str:
        """Return the reply of the turn that created version number `version`, or "" if no turn did."""
        row = self._execute_sql(
            "SELECT reply FROM turns, json_each(versions) WHERE project = :project AND value = :n ORDER BY number",
            n=version,
        ).fetchone()
        return str(row[0]) if row else ""

    def list_calls(self, turn: int) -> list[Call]:
        columns = ", ".join(Call.model_fields)
        rows = self._execute_sql(
            f"SELECT {columns} FROM calls WHERE project = :project AND turn = :n ORDER BY position", n=turn
        )
        return [Call(**{**row, "request": json.loads(row["request"])}) for row in rows]

    def _select_columns(self, *columns: str) -> sqlite3.Row:
        row: sqlite3.Row = self._execute_sql(
            f"SELECT {', '.join(columns)} FROM projects WHERE id = :project"
        ).fetchone()
        return row

    def _update_columns(self, **values: Any) -> None:
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self._execute_sql(f"UPDATE projects SET {assignments} WHERE id = :project", **values)

    def _set_deleted(self, chart: int, is_deleted: bool) -> None:
        statement = "UPDATE versions SET is_deleted = :is_deleted WHERE project = :project AND chart = :chart"
        self._execute_sql(statement, is_deleted=is_deleted, chart=chart)

    def _select_versions(self, clauses: str, **values: Any) -> list[Version]:
        columns = ", ".join(Version.model_fields)
        rows = self._execute_sql(f"SELECT {columns} FROM versions WHERE project = :project {clauses}", **values)
        return [Version(**_decode_row(row)) for row in rows]

    def _get_next_number(self, table: str, column: str) -> int:
        return int(
            self._execute_sql(
                f"SELECT coalesce(max({column}), 0) + 1 FROM {table} WHERE project = :project"
            ).fetchone()[0]
        )

    def _insert_row(self, table: str, **values: Any) -> None:
        names = ["project", *values]
        self._execute_sql(
            f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(f':{n}' for n in names)})", **values
        )

    def _execute_sql(self, sql: str, **values: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, {"project": self._project, **values})


@lru_cache(maxsize=8)
def _parse_contents(*columns: str | int) -> ProjectContents:
    """Cached, because every access to a project reads its contents and a wide table's profile is large."""
    values = (json.loads(value) if isinstance(value, str) else value for value in columns)
    return ProjectContents.model_validate(dict(zip(CONTENTS_COLUMNS, values, strict=True)))


def _decode_row(row: sqlite3.Row) -> dict[str, Any]:
    return {name: json.loads(value) if name in JSON_COLUMNS else value for name, value in dict(row).items()}


def _encode_json(value: object) -> str:
    """Return `value` as JSON, omitting the fields of models that have their default values."""
    return json.dumps(value, default=lambda model: model.model_dump(mode="json", exclude_defaults=True))


def _get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
