"""Stores as each release wrote them. With PYTHONPATH=tests, `python -m support.formats` saves one in today's format."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import chartchat
from chartchat.data.table import Correction
from chartchat.projects.database import MIGRATIONS
from support import shop
from support.model_server import ModelServer

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "projects" / "formats"
PLANS = "Plans by town\n\nTown,2024,2025\nAvon,$140,$80\nBray,$35,$45\nTotal,$175,$125\n"


def dump_project(project):
    """All that a user can get back out of a project, as plain JSON."""
    dump = {
        "tables": {t.name: [project.sql(f"FROM {t.name} ORDER BY ALL").rows, t.notes] for t in project.dataset.tables},
        "corrections": [[c.model_dump(exclude_none=True) for c in source.corrections] for source in project.sources],
        "turns": [[turn.request, turn.status, turn.reply, turn.prompt_tokens] for turn in project.turns()],
        "calls": [[[call.name, call.reply] for call in project.trace(turn.number)] for turn in project.turns()],
        "current": project.chart.version,
        "versions": [
            [version.number, version.parent, version.patch, sorted(project.at(version.number).numbers().result.rows)]
            for chart in project.charts
            for version in project.history(chart.number)
        ],
    }
    return json.loads(json.dumps(dump, default=str))


def restore_store(saved, home):
    shutil.copytree(saved, home)
    with closing(sqlite3.connect(home / "projects.sqlite")) as db:
        db.executescript((saved / "projects.sql").read_text(encoding="utf-8"))


def build_sample_project(directory, patch):
    """Use each thing that the store keeps."""
    project = chartchat.open(shop.write(directory), shop.write(directory, PLANS, "plans.csv"))
    project.correct(Correction(table="shop", column="Items", kind="category"))
    project.use_tool("create_view", {"name": "big", "sql": "SELECT * FROM shop WHERE takings > 35"})
    project.use_tool("apply_pattern", shop.BAR | {"table": "big", "pattern": "pie"})
    with ModelServer(patch, shop.DRAW, shop.verdict()) as server:
        chartchat.open(project.id, model=server.model, vision=False).ask("takings by town")
    project.edit([{"op": "add", "path": "/width", "value": 300}])
    project.ask("only Cake")
    project.undo()
    project.plan("only Tea")
    return project


def main():
    saved = FIXTURE_DIRECTORY / str(len(MIGRATIONS))
    saved.mkdir(parents=True)  # a released format is never saved again
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        home = Path(scratch) / "store"
        patch.setenv("CHARTCHAT_HOME", str(home))
        expected = dump_project(build_sample_project(Path(scratch), patch))
        with closing(sqlite3.connect(home / "projects.sqlite")) as db:
            dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {saved.name};\n"])
        shutil.copytree(home / "snapshots", saved / "snapshots", ignore=shutil.ignore_patterns("*.lease", "*.json"))
        (saved / "projects.sql").write_text(dump.replace(scratch, "/gone"), encoding="utf-8")
        (saved / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
