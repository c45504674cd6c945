"""Opening, turns, the tabs and the input line."""

import re
import subprocess
import sys

import chartchat
from chartchat.api.project import Project
from chartchat.cli.tui import transcript
from chartchat.cli.tui.blocks import Checklist
from chartchat.cli.tui.dialogs import Help, Picker
from support import shop
from support.chat import open_chat
from support.shop import BY_TOWN

IN_2024 = {"Avon": 150, "Bray": 30}


def test_the_first_paint_waits_for_none_of_the_core():
    heavy = "{'duckdb', 'pydantic', 'sqlglot', 'numpy', 'PIL', 'langgraph', 'litellm', 'textual_image'}"
    code = f"import sys, chartchat.cli.main, chartchat.cli.tui.app; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


async def test_the_first_screen_teaches_and_one_key_runs_a_request(shop_file):
    async with open_chat(shop_file, size=(80, 24)) as user:
        assert "Read shop: 6 rows of Day, Town, Line, Takings, Items." in user.screen
        assert "/model" in user.screen
        second = user.offer_labels[1]
        await user.send_keys("2")
        await user.wait_until(user.project.turns)
        assert [(turn.request, turn.status) for turn in user.project.turns()] == [(second, "done")]


async def test_a_request_may_begin_with_a_digit(shop_file):
    async with open_chat(shop_file) as user:
        await user.send_keys(*"2024")
        await user.run_lines(" takings by town")
        assert [turn.request for turn in user.project.turns()] == ["2024 takings by town"]


async def test_a_small_terminal_shows_the_plan_the_reply_and_a_legible_chart(shop_file):
    async with open_chat(shop_file, size=(80, 24)) as user:
        await user.run_lines("total takings by town")
        chart, _, talk = user.screen.partition("total takings by town")
        assert all(town in chart for town in BY_TOWN) and "█" in chart and "200" in chart
        assert "✓" in talk and "225" in talk and "builtin · 0 tokens · $0.00" in talk
        assert [state for state, _ in user.last_exchange.query_one(Checklist).steps] == ["ok"]
        assert "apply_pattern" not in user.screen
        await user.press_keys("ctrl+l", "ctrl+l", "ctrl+o")
        assert "apply_pattern" in user.screen and "█" not in user.screen.partition("total takings")[0]
        await user.pilot.resize_terminal(160, 50)
        await user.press_keys("ctrl+l")
        assert user.app.panels.region.x >= user.app.transcript.region.right
        assert user.app.panels.chart_pane.page.size == user.app.panels.chart_pane.size


async def test_each_tab_follows_the_chart(project_id):
    async with open_chat(project_id) as user:
        await user.press_keys("f3")
        await user.run_lines("only 2024")
        assert user.displayed_values == IN_2024
        for key, expected in {
            "f3": "150",
            "f4": "2025-03-19",
            "f5": "patch of version 2",
            "f6": "apply_pattern",
        }.items():
            await user.press_keys(key)
            assert expected in "\n".join(line.text for line in user.app.panels.panes[user.app.panels.active].page.lines)
        await user.pilot.click("#chart-tab")
        await user.press_keys("ctrl+t", "tab")
        assert user.app.focused is user.app.panels.panes["numbers"]
        await user.send_keys(*"top")
        assert user.app.prompt.value == "top"


async def test_reopening_brings_back_the_conversation_and_its_lines(project_id, monkeypatch):
    chartchat.open(project_id).ask("only 2024")
    monkeypatch.setattr(transcript, "MERGE_BATCH_SIZE", 1)
    async with open_chat(project_id) as user:
        assert user.displayed_values == IN_2024
        assert all(words in user.screen for words in ("total takings by town", "225", "only 2024"))
        await user.paste_text("unsent")
        seen = []
        for key in ("up", "up", "up", "down", "down"):
            await user.send_keys(key)
            seen.append(user.app.prompt.value)
        assert seen == ["only 2024", "total takings by town", "total takings by town", "only 2024", "unsent"]


async def test_a_long_conversation_is_merged_into_few_widgets(project_id, monkeypatch):
    monkeypatch.setattr(transcript, "MERGE_BATCH_SIZE", 2)
    async with open_chat(project_id) as user:
        await user.run_lines(*(f"/charts {number}" for number in range(11, 16)))
        assert len(user.app.transcript.query(transcript.Exchange)) == 3
        assert re.findall(r"no chart (\d+)", user.screen) == ["11", "12", "13", "14", "15"]


async def test_tab_completes_columns_values_and_commands(project_id):
    async with open_chat(project_id) as user:
        for typed in ("taki", " for av"):
            await user.paste_text(typed)
            await user.send_keys("tab")
        assert user.app.prompt.value == "Takings for Avon"
        await user.send_keys("ctrl+c")
        await user.paste_text("/ex")
        assert "Write the chart to a file" in user.screen
        await user.send_keys("down", "tab")
        assert user.app.prompt.value == "/export "
        await user.send_keys("ctrl+c")
        await user.run_lines("/und")
        assert user.reply == "There is nothing to undo."


async def test_with_no_file_there_are_pickers_and_the_sample(project_id, tmp_path):
    (tmp_path / "my data").mkdir()
    shop.write(tmp_path / "my data", name="it's new.csv")
    async with open_chat() as user:
        assert user.offer_labels[2].startswith(f"Project {project_id}: shop.csv")
        await user.press_keys("enter")
        assert isinstance(user.app.screen, Picker)
        await user.paste_text("my")
        await user.press_keys("enter", "enter")
        assert user.project.sources[0].location.endswith("it's new.csv")
        await user.run_lines("/open")
        await user.paste_text("shop")
        await user.press_keys("enter")
        assert user.displayed_values == BY_TOWN
        await user.run_lines("/sample")
        assert "Read sales" in user.screen and "Avon" not in user.screen


async def test_errors_appear_with_the_next_step_and_the_chat_goes_on(project_id, home, monkeypatch):
    async with open_chat("absent.csv") as user:
        assert user.failed and "absent.csv" in user.reply and "Pick a file…" in user.offer_labels
        assert "/new" in await user.run_lines("takings by town")
        assert "'/history'" in await user.run_lines("/histroy 2")
        await user.run_lines("/nwe postgresql://ann:hunter2@127.0.0.1/shop")
        assert "ann:***@" in user.screen and "hunter2" not in user.screen
        await user.run_lines(f"/open {project_id}")
        with monkeypatch.context() as broken:
            broken.setattr(Project, "ask", lambda *_: 1 / 0)
            assert "ZeroDivisionError" in await user.run_lines("only 2024")
        assert "Traceback" in (home / "last-error.txt").read_text()
        await user.run_lines("only 2024")
        assert user.displayed_values == IN_2024


async def test_markup_and_escape_codes_stay_text(tmp_path):
    cells = ["[bold]a[/]", "[/red]", "\x1b[2Jb\x9b", "[@click=app.quit]c"]
    rows = "".join(f"{cell},{n}\n" for n, cell in enumerate(cells * 2, 1))
    async with open_chat(shop.write(tmp_path, f"[i]Kind,Takings\n{rows}", "[b].csv"), size=(200, 50)) as user:
        assert "[b].csv" in user.screen and "[i]Kind" in user.reply
        await user.run_lines("total takings by kind")
        assert cells[3] in user.reply
        for key in ("f2", "f3", "f4"):
            await user.press_keys(key)
            assert all(cell in user.screen for cell in (cells[0], cells[1], "[2Jb"))
            assert not {"\x1b", "\x9b"} & set(user.screen)
        await user.run_lines("[/] \x1b[31mwhat")
        assert "[/] [31mwhat" in user.screen


async def test_help_and_the_palette(project_id):
    async with open_chat(project_id) as user:
        await user.run_lines("only 2024", "/help")
        assert isinstance(user.app.screen, Help) and "Ctrl+Z" in user.screen
        await user.press_keys("ctrl+z", "escape", "ctrl+p")
        assert user.displayed_values == IN_2024
        await user.paste_text("/undo")
        await user.wait_until(lambda: "Go back one version" in user.screen and "/add" not in user.screen)
        await user.send_keys("enter")
        await user.wait_until(lambda: user.displayed_values == BY_TOWN)
