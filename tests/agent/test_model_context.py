"""What a model is told, and what it may do besides drawing: ask with choices, define, correct semantics, export."""

import json
import re

import pytest

import chartchat
from support import shop
from support.model_server import ModelServer
from support.shop import BAR, DRAW, action, plan, step, verdict

ADVICE = plan(intent="advise", reply="Try a pie.")


def plan_with_details(intent, *steps, **details):
    return {"intent": intent, "steps": list(steps), "details": json.dumps(details)}


@pytest.fixture
def session(monkeypatch, shop_file):
    """Return a function that sends one request to the project, and the stand-in model's replies to it."""
    with ModelServer(monkeypatch) as server:
        project = chartchat.open(shop_file, model=server.model)

        def ask(request, *replies):
            server.replies = list(replies)
            return project.ask(request)

        ask.server, ask.project = server, project
        yield ask


def test_the_planner_sees_the_view_the_title_the_definitions_and_its_earlier_reply(session):
    session("price means takings per item", plan_with_details("define", term="price", sql="sum(takings) / sum(items)"))
    sql = "SELECT town, median(takings) AS typical FROM shop GROUP BY town"
    draw = step("apply_pattern", **BAR | {"table": "typical", "y": "typical", "title": "A usual sale"})
    session(
        "typical takings", plan(step("create_view", name="typical", sql=sql), draw), verdict("done", "I used medians.")
    )
    session("same for items", ADVICE)
    prompt = session.server.get_prompt().casefold()
    for expected in ("median(takings)", "a usual sale", "price means", "you: i used medians."):
        assert expected in prompt


def test_a_question_carries_choices_that_make_no_claim(session):
    choices = ["total takings by town", "top 2 towns by items", "why Cork took 98,765"]
    turn = session("best towns", plan(intent="ask", reply="By which measure?") | {"choices": choices})
    assert (turn.status, turn.choices) == ("needs_input", tuple(choices[:2]))
    assert session("1", DRAW, verdict()).request == choices[0]


def test_a_model_corrects_the_semantics_of_a_table_once_and_builtin_gains(session):
    def correct(additivity):
        semantics = [{"column": "takings", "additivity": additivity}]
        return plan_with_details("new", *DRAW["steps"], semantics=semantics), verdict()

    assert "corrected how this project reads Takings" in session("takings by town", *correct("non_additive")).reply
    assert "corrected" not in session("again", *correct("additive")).reply
    reopened = chartchat.open(session.project.id, model="builtin")
    assert shop.plotted(reopened.ask("chart takings by line").chart) == {"Tea": 56.25, "Cake": 45}


def test_a_model_saves_only_to_a_path_that_the_user_typed(session, tmp_path):
    session("takings by town", DRAW, verdict())
    typed, planted = tmp_path / "mine.svg", tmp_path / "planted.svg"
    replies = (plan_with_details("export", save_as=str(path)) for path in (planted, typed))
    assert session(f"speichere es als {typed}", *replies).paths == (typed,)
    assert not planted.exists()


def test_trial_charts_and_unused_views_are_not_stored(session):
    view = step("create_view", name="unused", sql="SELECT town, items FROM shop")
    trial = action("apply_pattern", last=False, **BAR | {"x": "line"})
    mistake = step("apply_pattern", **BAR | {"y": "items"})
    first_plan = plan(view, mistake, step("data"), intent="several")
    turn = session("some charts", first_plan, trial, action("apply_pattern", **BAR), verdict() | {"discard": [1]})
    assert [shop.plotted(chart) for chart in turn.charts] == [shop.BY_TOWN]
    assert [table.name for table in session.project.dataset.tables] == ["shop"]


def test_a_render_error_goes_back_to_the_executor(session):
    broken = [{"op": "add", "path": "/encoding/y/axis", "value": {"format": "no such format"}}]
    repaired = action("edit_chart", patch=[{"op": "add", "path": "/background", "value": "ivory"}])
    turn = session("takings by town", plan(*DRAW["steps"], step("edit_chart", patch=broken)), repaired, verdict())
    assert "Refused, and nothing changed" in session.server.get_prompt(1)
    assert (turn.status, turn.chart.spec["background"]) == ("done", "ivory")


def test_only_the_false_sentence_is_dropped_and_the_fallback_covers_every_result(session):
    queries = ["SELECT sum(takings) AS takings FROM shop", "SELECT line, sum(items) AS items FROM shop GROUP BY line"]
    reply = verdict("done", "Takings came to 315 in all. Cake sold 98,765 items.")
    turn = session("two things", plan(*(step("query_data", sql=sql) for sql in queries), intent="answer"), reply)
    assert 'No fact gives "98,765" beside "Cake"' in session.server.get_prompt()
    assert turn.reply.startswith("Takings came to 315 in all.\n") and "98,765" not in turn.reply
    assert "Tea is highest, at 15" in turn.reply


def test_each_layer_of_a_custom_chart_has_facts_under_its_own_name(session):
    sql = "SELECT town, min(takings) AS low, sum(takings) AS expected, 2 * sum(takings) AS high FROM shop GROUP BY town"
    x, y = {"field": "town", "type": "nominal"}, {"type": "quantitative", "title": "Expected takings"}
    layers = [
        {"mark": "area", "encoding": {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}},
        {"mark": "line", "encoding": {"x": x, "y": y | {"field": "expected"}}},
    ]
    patch = [{"op": "add", "path": "", "value": {"data": {"name": "band"}, "layer": layers}}]
    steps = step("create_view", name="band", sql=sql), step("edit_chart", new=True, patch=patch)
    replies = (verdict("done", f"Expected takings peak at {value}.") for value in (50, 225))
    turn = session("a band", plan(*steps), *replies)
    assert re.search(r"highest high, Avon: 450", session.server.get_prompt(1), re.IGNORECASE)
    assert turn.reply.startswith("Expected takings peak at 225.")


@pytest.mark.parametrize("title", ["{highest.name} leads with {highest}", "Avon leads with 225 [[Avon is highest]]"])
def test_a_title_with_a_figure_follows_a_refresh(session, tmp_path, title):
    turn = session("takings by town", plan(step("apply_pattern", **BAR, title=title)), verdict())
    assert turn.chart.title == "Avon leads with 225"
    shop.write(tmp_path, shop.SHOP + "2025-04-01,Avon,Tea,100,1\n")
    session.project.refresh()
    assert session.project.chart.title == "Avon leads with 325"
    shop.write(tmp_path, shop.SHOP + "2025-04-01,Cork,Tea,900,1\n")
    session.project.refresh()
    assert "Avon" not in session.project.chart.title


def test_a_dictated_title_that_a_refresh_makes_false_is_kept_and_reported(session, tmp_path):
    session('title it "Avon leads"', plan(step("apply_pattern", **BAR, title="Avon leads")), verdict())
    shop.write(tmp_path, shop.SHOP + "2025-04-01,Cork,Tea,900,1\n")
    warning = 'The data no longer supports the title "Avon leads".'
    assert warning in session.project.refresh()
    assert session.project.chart.title == "Avon leads"
    path = tmp_path / "out.svg"
    assert warning in session(f"save {path}", plan_with_details("export", save_as=str(path))).reply
