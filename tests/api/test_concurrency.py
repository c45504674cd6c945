"""A command that finishes while another is at work has the same effect as if it had run first."""

import pytest

import chartchat
from chartchat.api.state import ProjectState
from support import shop
from support.model_server import ModelServer

COMMANDS = {
    "add": lambda project, files: project.add(files / "a/extra.csv"),
    "add a namesake": lambda project, files: project.add(files / "b/extra.csv"),
    "refresh": lambda project, files: project.refresh(files / "newer.csv"),
    "correct": lambda project, files: project.correct(chartchat.Correction(column="Items", kind="category")),
    "view": lambda project, files: project.use_tool("create_view", {"name": "v", "sql": "FROM shop"}),
    "filter": lambda project, files: project.ask("only Tea"),
    "patch": lambda project, files: project.edit([{"op": "add", "path": "/width", "value": 300}]),
    "delete chart": lambda project, files: project.delete_chart(1),
}


@pytest.fixture
def files(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        shop.write(tmp_path / name, f"{name},n\nx,1\ny,2\n", "extra.csv")
    shop.write(tmp_path, shop.SHOP + "2025-04-01,Deal,Tea,9,1\n", "newer.csv")
    return tmp_path


def run_before_next_write(monkeypatch, command):
    begin_write = ProjectState.begin_write

    def interleave(state):
        monkeypatch.setattr(ProjectState, "begin_write", begin_write)
        command()
        return begin_write(state)

    monkeypatch.setattr(ProjectState, "begin_write", interleave)


def dump_state(project):
    tables = [
        (table.name, table.title, table.row_count, [column.kind for column in table.columns])
        for table in project.all_tables
    ]
    return tables, [(chart.number, chart.spec) for chart in project.charts], len(project.turns())


@pytest.mark.parametrize(
    ("slow", "fast"),
    [
        ("refresh", "add"),
        ("refresh", "correct"),
        ("refresh", "view"),
        ("correct", "refresh"),
        ("add", "add a namesake"),
        ("view", "refresh"),
        ("filter", "patch"),
        ("patch", "filter"),
        ("filter", "delete chart"),
    ],
)
def test_overlapping_commands_lose_no_write(slow, fast, shop_file, files, monkeypatch):
    serial, overlapping = chartchat.open(shop_file), chartchat.open(shop_file)
    for project in (serial, overlapping):
        project.use_tool("apply_pattern", shop.BAR)
    for name in (fast, slow):
        COMMANDS[name](serial, files)
    run_before_next_write(monkeypatch, lambda: COMMANDS[fast](chartchat.open(overlapping.id), files))
    COMMANDS[slow](overlapping, files)
    assert dump_state(overlapping) == dump_state(serial)


def test_a_draft_is_committed_once(shop_file, monkeypatch):
    project = chartchat.open(shop_file)
    project.plan("total takings by town")
    run_before_next_write(monkeypatch, chartchat.open(project.id).resume)
    with pytest.raises(chartchat.ChartChatError, match="no plan in progress"):
        project.resume()
    assert len(project.charts) == 1


def test_the_model_calls_of_a_repeated_turn_are_counted(shop_file, files, monkeypatch):
    with ModelServer(monkeypatch, *[shop.DRAW, shop.verdict()] * 2) as server:
        project = chartchat.open(shop_file, model=server.model, vision=False)
        run_before_next_write(monkeypatch, lambda: project.refresh(files / "newer.csv"))
        turn = project.ask("takings by town")
    assert shop.plotted(turn.chart) == shop.BY_TOWN | {"Deal": 9}
    assert project.usage.calls == len(server.requests) == 2 * turn.usage.calls
