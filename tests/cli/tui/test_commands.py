"""The slash commands."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import chartchat
from chartchat import settings
from chartchat.cli.tui.blocks import Checklist
from chartchat.cli.tui.commands import COMMANDS
from chartchat.cli.tui.keys import KEYS
from support import shop
from support.chat import open_chat
from support.model_server import ModelServer
from support.shop import BAR, BY_TOWN, plan, plotted, step, verdict

IN_2024 = {"Avon": 150, "Bray": 30}


@pytest.fixture
def editor(monkeypatch):
    """Sets an editor that replaces one text with another."""

    def set_editor(old, new):
        code = f"import sys; t = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(t.replace({old!r}, {new!r}, 1))"
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-S", "-c", code]))

    return set_editor


def test_the_manual_names_every_command_and_control_key():
    manual = (Path(__file__).parents[3] / "docs" / "terminal.md").read_text(encoding="utf-8")
    names = [f"`{command.usage}`" for command in COMMANDS.values()] + [k.key_display for k in KEYS if "+" in k.key]
    assert [name for name in names if name not in manual] == []


async def test_undo_redo_and_a_branch_from_history(project_id):
    async with open_chat(project_id) as user:
        await user.run_lines("only 2024", "/undo")
        assert user.displayed_values == BY_TOWN
        await user.press_keys("ctrl+y")
        assert user.displayed_values == IN_2024
        await user.run_lines("/history")
        await user.press_keys("up")
        assert (user.displayed_values, user.project.chart.version) == (BY_TOWN, 2)
        await user.press_keys("escape")
        assert user.displayed_values == IN_2024
        await user.run_lines("/history")
        await user.press_keys("up")
        await user.run_lines("only 2025")
        assert user.displayed_values == {"Avon": 75, "Bray": 40, "Cork": 20}
        assert [version.parent for version in user.project.history()] == [None, 1, 1]


async def test_switching_charts_and_exporting(project_id, tmp_path, shop_file):
    chartchat.open(project_id).ask("total items by line")
    async with open_chat(project_id) as user:
        await user.run_lines("/charts")
        await user.press_keys("up", "enter")
        assert plotted(user.project.chart) == BY_TOWN
        await user.run_lines("/export my numbers.csv", "/export --all --size slide all.svg", "/export", "/export")
        assert "Avon,225" in (tmp_path / "my numbers.csv").read_text()
        assert len(list(tmp_path.glob("all-?.svg"))) == len(list(tmp_path.glob("*.png"))) == 2
        await user.run_lines("/export shop.csv")
        assert user.failed and shop_file.read_text() == shop.SHOP


async def test_add_sql_docs_and_refresh(project_id, tmp_path):
    shop.write(tmp_path, "Town,Target\nAvon,4321\nBray,80\n", "targets.csv")
    async with open_chat(project_id) as user:
        assert "Read targets: 2 rows" in await user.run_lines("/add targets.csv")
        await user.run_lines("/sql SELECT max(target) + 1 AS most\nFROM targets")
        assert "4322" in user.screen
        await user.run_lines("/sql DELETE FROM shop")
        assert user.failed
        await user.run_lines("/docs log scale")
        assert user.app.panels.active == "output" and "scale" in user.reply.lower()
        shop.write(tmp_path, shop.SHOP + "2025-04-01,Cork,Tea,5,1\n")
        await user.run_lines("/refresh")
        assert user.displayed_values["Cork"] == 25


async def test_an_edit_is_validated_as_a_patch_and_a_rejected_one_is_kept(project_id, editor, monkeypatch):
    async with open_chat(project_id) as user:
        editor("{", '{"background": "ivory", "wrong": 1,')
        await user.run_lines("/edit")
        assert user.failed and "wrong" in user.reply and user.project.chart.version == 1
        editor('"wrong": 1,', "")
        await user.run_lines("/edit")
        assert user.project.history()[-1].patch[0] == {"op": "add", "path": "/background", "value": "ivory"}
        editor("{", "")
        assert "not JSON" in await user.run_lines("/edit")
        monkeypatch.setenv("VISUAL", "no-such-editor")
        assert "no-such-editor" in await user.run_lines("/edit")


async def test_a_plan_waits_for_approval(project_id):
    async with open_chat(project_id) as user:
        await user.run_lines("/plan", "only 2024")
        assert [state for state, _ in user.last_exchange.query_one(Checklist).steps] == ["waiting"]
        assert user.displayed_values == BY_TOWN and "plan first" in user.screen
        await user.press_keys("down", "enter")
        assert "/plan" in await user.run_lines("/run") and user.displayed_values == BY_TOWN
        await user.run_lines("only 2024")
        await user.press_keys("enter")
        assert user.displayed_values == IN_2024


async def test_a_plan_that_a_command_began_is_run_to_its_end(project_id, monkeypatch):
    tint = step("edit_chart", "Tint it", patch=[{"op": "add", "path": "/background", "value": "ivory"}])
    with ModelServer(monkeypatch, plan(step("apply_pattern", **BAR), tint), verdict()) as server:
        project = chartchat.open(project_id, model=server.model)
        project.plan("takings by town, on ivory")
        project.execute()
        async with open_chat(project_id, model=server.model) as user:
            assert (await user.run_lines("/run")).startswith("Here it is.")
            assert [state for state, _ in user.last_exchange.query_one(Checklist).steps] == ["ok"]
            assert user.app.status.usage == project.usage


async def test_the_model_picker_offers_set_keys_and_says_what_is_sent(project_id, monkeypatch):
    with ModelServer(monkeypatch, json.dumps({"word": "ready"})) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.url.removesuffix("/v1"))
        server.installed_models = ["qwen3:8b"]
        async with open_chat(project_id) as user:
            assert not server.get_paths
            await user.run_lines("/model")
            assert [offer.label.split("/")[0] for offer in user.app.screen.offers] == [
                "builtin",
                "ollama_chat",
                "openai",
            ]
            assert "A model is sent your requests" in user.screen and not server.requests
            await user.paste_text(server.model)
            await user.press_keys("enter")
            assert user.project.settings.model == settings.load_settings().model == server.model
            assert f"{server.model} · " in user.screen


async def test_a_finding_is_adopted_and_changed_then_reported(tmp_path):
    rows = [f"{town},{base + n % 7}" for town, base in {"Avon": 50, "Bray": 20, "Cork": 10}.items() for n in range(40)]
    async with open_chat(shop.write(tmp_path, "\n".join(["Town,Takings", *rows]))) as user:
        await user.run_lines("What's interesting here?")
        assert (
            "Avon" in user.offer_labels[0] and set(user.displayed_values) == set(BY_TOWN) and user.project.chart is None
        )
        await user.run_lines("without Cork")
        assert set(plotted(user.project.chart)) == {"Avon", "Bray"}
        await user.run_lines("/explore", "what is the mean takings?", "/finding", "histogram of takings")
        assert len(user.project.charts) == 2  # a fresh request leaves the finding on show alone
        await user.run_lines("/finding")
        await user.press_keys("enter")
        assert (user.project.chart.number, set(user.displayed_values)) == (3, set(BY_TOWN))
        assert "Cork" in await user.run_lines("/decide Which town has the lowest takings?")
        await user.run_lines("/report")
        assert "Avon" in (tmp_path / "report.html").read_text()


async def test_one_key_picks_a_choice_of_a_question(shop_file, monkeypatch):
    question = plan(intent="ask", reply="Which grouping?") | {"choices": ["takings by line", "takings by town"]}
    with ModelServer(monkeypatch, question, shop.DRAW, verdict()) as server:
        async with open_chat(shop_file, model=server.model) as user:
            await user.run_lines("takings")
            assert user.offer_labels == question["choices"]
            await user.send_keys("2")
            await user.wait_until(lambda: user.project.chart)
            assert user.project.turns()[-1].request == "takings by town"
