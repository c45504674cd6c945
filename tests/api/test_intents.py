"""The intents that the project performs itself, given as plans so that no wording is under test."""

import pytest

import chartchat
from chartchat.agent.plan import Plan, Step
from chartchat.query.definitions import Definition
from chartchat.query.nodes import Aggregate, ColumnRef, Query
from chartchat.sample import SALES
from support import shop

PLANNER_TARGET = "chartchat.agent.builtin.plan_request"


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    for _ in range(3):
        opened.use_tool("apply_pattern", shop.BAR)
    return opened


@pytest.fixture
def set_plan(monkeypatch):
    return lambda **fields: monkeypatch.setattr(PLANNER_TARGET, lambda *_, **__: Plan(**fields))


def test_a_request_saves_the_chart_and_a_front_end_can_confine_the_path(project, set_plan, tmp_path, shop_file):
    step = Step(goal="draw", tool="apply_pattern", arguments=shop.BAR | {"y": "items"})
    set_plan(intent="new", steps=(step,), export_path=str(tmp_path / "a.csv"))
    turn = project.ask("request")
    assert turn.paths == (tmp_path / "a.csv",) and "Saved" in turn.reply and "tems" in turn.paths[0].read_text()
    set_plan(intent="export", export_path="../elsewhere/b.csv")
    confined = project.ask("request", export_directory=tmp_path / "downloads")
    assert confined.paths == (tmp_path / "downloads/b.csv",) and str(tmp_path) not in confined.reply
    set_plan(intent="export", export_path=str(shop_file))
    assert (project.ask("request").status, shop_file.read_text()) == ("failed", shop.SHOP)


def test_composing_the_report_applies_all_or_nothing(project, set_plan):
    set_plan(intent="compose", arguments={"delete": [2], "title": "Lost", "charts": [9]})
    assert (project.ask("request").status, len(project.charts), project.layout.report_title) == ("failed", 3, "")
    set_plan(intent="compose", arguments={"delete": [2], "title": "May", "charts": [3, 1]})
    assert project.ask("request").status == "answered"
    assert (len(project.charts), project.layout.report_title, project.layout.report_charts) == (2, "May", (3, 1))


def test_a_choice_is_picked_by_its_number_after_reopening(project, set_plan, monkeypatch):
    choices = ("total takings by line", "total items by line")
    with monkeypatch.context() as patch:
        patch.setattr(PLANNER_TARGET, lambda *_, **__: Plan(intent="ask", reply="Which?", choices=choices))
        assert project.ask("by line").choices == choices
    reopened = chartchat.open(project.id)
    assert reopened.turns()[-1].choices == choices
    turn = reopened.ask("2")
    assert (turn.request, turn.status) == ("total items by line", "done")


def test_an_explanation_draws_a_new_chart_and_offers_follow_ups(set_plan):
    project = chartchat.open(SALES)
    query = Query("sales", (), (Aggregate("sum", ColumnRef("revenue")),))
    set_plan(intent="explain", steps=(Step(goal="select", query=query),), arguments={"period": "2025-04"})
    turn = project.ask("request")
    assert (turn.status, turn.chart.number, "Apr 2025" in turn.reply) == ("done", 1, True), turn.reply
    assert turn.choices


def test_a_plans_definition_is_stored_with_the_turn(project, set_plan):
    definition = Definition("sales", "takings", "shop", ColumnRef("takings"))
    set_plan(intent="define", definitions=(definition,), reply="Noted.")
    assert project.ask("request").status == "answered"
    assert chartchat.open(project.id).dataset.definitions == (definition,)
