import json

import pytest

import chartchat
from chartchat.projects.database import MIGRATIONS
from support import formats, shop
from support.model_server import ModelServer


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_store_of_each_format_opens_unchanged_and_resumes_its_draft(version, home):
    saved = formats.FIXTURE_DIRECTORY / str(version)
    formats.restore_store(saved, home)
    project = chartchat.open(1)
    assert formats.dump_project(project) == json.loads((saved / "expected.json").read_text(encoding="utf-8"))
    drafted = project.resume().chart
    assert shop.plotted(drafted) == {"Avon": 175, "Bray": 30, "Cork": 20}
    assert drafted.spec["width"] == 300


def test_a_private_format_1_project_sends_no_name_that_could_be_cell_text(home, monkeypatch):
    formats.restore_store(formats.FIXTURE_DIRECTORY / "1", home)
    with ModelServer(monkeypatch, shop.plan(intent="advise", reply="Try a pie.")) as server:
        chartchat.open(1, model=server.model, private=True).ask("what next?")
    prompt = server.requests[0]["messages"][-1]["content"].casefold()
    assert "hidden_column_" in prompt
    assert "takings" not in prompt
