"""Cancelling jobs with Esc. Each cancelled job would otherwise exceed the test's timeout."""

import re

from chartchat.chart import render
from chartchat.cli.tui.blocks import Checklist
from support.chat import open_chat
from support.model_server import ModelServer, RawResponse
from support.shop import BAR, BY_TOWN, plan, step

ELAPSED_SECONDS = re.compile(r"· \d+ s")
BY_LINE = plan(step("apply_pattern", "Draw the lines", **BAR | {"x": "line"}))
ENDLESS_QUERY = "/sql SELECT sum(a.range * b.range % 7) FROM range(10000000) AS a, range(10000000) AS b"


async def test_a_draft_shows_as_it_lands_and_esc_in_a_model_call_brings_the_last_chart_back(project_id, monkeypatch):
    with ModelServer(monkeypatch, BY_LINE, RawResponse(delay=600)) as server:
        async with open_chat(project_id, model=server.model) as user:
            await user.submit_line("by line instead")
            await user.wait_until(lambda: "The replanner is thinking" in user.screen and "Cake" in user.screen)
            assert user.last_exchange.query_one(Checklist).steps[0][0] == "ok"
            assert "draft" in user.screen and "Esc stop" in user.screen and user.app.status.usage.prompt_tokens
            await user.submit_line("/export waiting.png")
            await user.paste_text("still typing")
            assert "still typing" in user.screen
            await user.press_keys("escape")
            assert user.displayed_values == BY_TOWN and "Cake" not in user.screen
            assert user.screen.count("Stopped.") == 2
            assert (user.project.chart.version, user.project.turns()[-1].status) == (1, "failed")


async def test_esc_in_a_query(project_id):
    async with open_chat(project_id) as user:
        await user.submit_line(ENDLESS_QUERY)
        await user.wait_until(lambda: ELAPSED_SECONDS.search(user.screen))
        await user.press_keys("escape")
        assert user.reply == "Stopped."
        await user.run_lines("only 2024")
        assert user.displayed_values == {"Avon": 150, "Bray": 30}


async def test_esc_in_a_render(project_id, monkeypatch):
    """The render process is given a spec that never finishes rendering."""
    backtracking = {"filter": f"test(regexp('(a+)+b'), '{'a' * 60}' + datum.x)"}
    slow = {"data": {"values": [{"x": 1}]}, "transform": [backtracking], "mark": "point"}
    started = []

    def render_forever(_):
        started.append(True)
        return render.render_svg(slow)

    async with open_chat(project_id) as user:
        with monkeypatch.context() as slowed:
            slowed.setattr(render, "render_scenegraph", render_forever)
            await user.submit_line("only 2024")
            await user.wait_until(lambda: started and ELAPSED_SECONDS.search(user.screen))
        await user.press_keys("escape")
        assert (user.reply, user.displayed_values) == ("Stopped.", BY_TOWN) and "Cork" in user.screen
        await user.run_lines("only 2024")
        assert "Cork" not in user.displayed_values


async def test_quitting_cancels_the_running_job(project_id):
    async with open_chat(project_id) as user:
        await user.submit_line(ENDLESS_QUERY)
        await user.wait_until(lambda: ELAPSED_SECONDS.search(user.screen))
    thread = user.app.controller._executor._thread
    thread.join(30)
    assert not thread.is_alive()
