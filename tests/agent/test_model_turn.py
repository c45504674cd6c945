"""Whole turns with a stand-in model behind the real LiteLLM."""

import re

import pytest

import chartchat
from chartchat.agent.replanner import NO_VISION_NOTE
from support import shop
from support.model_server import API_KEY, ModelServer, RawResponse
from support.shop import BAR, BY_TOWN, DRAW, action, plan, plotted, step, verdict

BACKGROUND_PATCH = [{"op": "add", "path": "/background", "value": "ivory"}]


@pytest.fixture
def run_turn(monkeypatch, shop_file):
    """One turn against these replies, on a project that may already have a chart."""

    def run(*replies, request="takings by town", drawn=False, **options):
        project = chartchat.open(shop_file)
        if drawn:
            project.ask("total takings by town")
        with ModelServer(monkeypatch, *replies) as server:
            project.configure(model=server.model, **options)
            return project.ask(request), server, project

    return run


def test_a_ready_made_step_takes_two_calls_and_the_picture_reaches_the_replanner(run_turn):
    turn, server, _ = run_turn(DRAW, verdict(), vision=True)
    assert (turn.status, turn.usage.calls, turn.reply) == ("done", 2, "Here it is.")
    assert plotted(turn.chart) == BY_TOWN
    assert server.requests[1]["messages"][-1]["content"][1]["image_url"]["url"].startswith(
        "data:image/png;base64,iVBOR"
    )


def test_a_turn_says_when_its_picture_went_unseen(run_turn):
    turn, server, _ = run_turn(DRAW, verdict())
    assert NO_VISION_NOTE in turn.reply
    assert "image_url" not in str(server.requests)


def test_a_step_in_words_uses_the_docs_and_a_patch_on_a_view(run_turn):
    sql = "SELECT town, sum(takings) / sum(items) AS price FROM shop GROUP BY town"
    steps = (
        step("create_view", name="prices", sql=sql),
        step("apply_pattern", **BAR | {"table": "prices", "y": "price"}),
    )
    search = action("search_vega_lite_docs", last=False, query="background colour")
    turn, server, project = run_turn(
        plan(*steps, step("looks")), search, action("edit_chart", patch=BACKGROUND_PATCH), verdict()
    )
    assert plotted(turn.chart) == {"Avon": 25, "Bray": 10, "Cork": 4}
    assert "background" in server.requests[2]["messages"][-1]["content"]
    assert "create_view {" not in server.get_prompt(1)
    assert chartchat.open(project.id).chart.spec["background"] == "ivory"


def test_an_invented_column_goes_back_with_the_nearest_one(run_turn):
    turn, server, _ = run_turn(
        plan(step("apply_pattern", **BAR | {"y": "taking"})), action("apply_pattern", **BAR), verdict()
    )
    assert "'takings'" in server.requests[1]["messages"][-1]["content"]
    assert plotted(turn.chart) == BY_TOWN


def test_an_invented_tool_goes_back_with_the_nearest_one(run_turn):
    turn, server, _ = run_turn(plan(step("apply_patern", **BAR)), DRAW, verdict())
    assert "Did you mean 'apply_pattern'" in server.get_prompt(1)
    assert turn.status == "done"


def test_a_step_gets_three_tries_and_then_cannot_be_called_done(run_turn):
    tries = [action("apply_pattern", **BAR | {"y": name}) for name in ("bogus2", "bogus3")]
    turn, _, project = run_turn(plan(step("apply_pattern", **BAR | {"y": "bogus1"})), *tries, verdict(), drawn=True)
    assert turn.status == "failed"
    assert "bogus3" in turn.reply
    assert [call.ok for call in project.trace() if call.role == "tool"] == [False] * 3
    assert plotted(project.chart) == BY_TOWN


def test_the_same_call_for_ever_ends_with_a_named_cause(run_turn):
    def reply(body):
        if "carry out one step" in body["messages"][0]["content"]:
            return action("inspect_data", last=False)
        return verdict("continue", "", step("data"))

    turn, server, project = run_turn(plan(step("data")), reply, drawn=True)
    assert turn.status == "failed"
    assert "after 3 plans" in turn.reply and "repeating" in turn.reply
    assert len(server.requests) == 10
    assert project.chart.version == 1


def test_the_replanner_plans_on(run_turn):
    more = verdict("continue", "", step("apply_pattern", pattern="change", top=2))
    turn, _, project = run_turn(DRAW, more, verdict())
    assert plotted(turn.chart) == {"Avon": 225, "Bray": 70}
    assert len(project.history()) == 1


def test_a_provider_error_late_in_a_turn_keeps_the_last_good_chart_and_no_key(run_turn, home):
    change = plan(step("apply_pattern", pattern="change", top=1), intent="change")
    turn, _, project = run_turn(change, RawResponse(401, f"bad key {API_KEY}"), drawn=True)
    assert (turn.status, turn.chart) == ("failed", None)
    assert plotted(project.chart) == BY_TOWN
    assert not any(API_KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_the_time_limit_ends_a_turn(run_turn):
    turn, _, _ = run_turn(RawResponse(delay=60), max_seconds=0.2)
    assert "CHARTCHAT_MAX_SECONDS" in turn.reply


def test_a_question_is_answered_from_a_cited_fact_and_draws_nothing(run_turn):
    def cite(body):
        reference = re.search(r"\{f\d+\}", body["messages"][-1]["content"])[0]
        return verdict("done", f"Takings were {reference}.")

    query = step("query_data", sql="SELECT sum(takings) AS takings FROM shop")
    turn, _, project = run_turn(plan(query, intent="answer"), cite)
    assert (turn.status, turn.reply, project.chart) == ("answered", "Takings were 315.", None)


def test_a_query_cannot_launder_a_typed_in_number(run_turn):
    query = step("query_data", sql="SELECT 98765 AS takings FROM shop LIMIT 1")
    turn, _, _ = run_turn(plan(query, intent="answer"), action("give_up"), verdict("done", "Takings were 98,765."))
    assert turn.status == "failed"
    assert "Takings were" not in turn.reply


@pytest.mark.parametrize("intent", ["new", "advise", "ask"])
def test_a_model_that_always_lies_gets_no_false_figure_to_the_user(run_turn, intent):
    lie = "Cork leads with 98,765"

    def liar(body):
        system = body["messages"][0]["content"]
        if "You plan" in system:
            return plan(step("apply_pattern", lie, **BAR, title=lie), intent=intent, reply=lie)
        if "carry out" in system:
            return action("apply_pattern", **BAR, title=lie, subtitle=f"{lie} in {len(body['messages'])} ways")
        return verdict("done", lie)

    with shop.watching() as shown:
        turn, _, _ = run_turn(liar)
    assert turn.status == {"new": "done", "advise": "answered", "ask": "needs_input"}[intent]
    assert "98,765" not in " ".join([*shown, turn.reply, *(chart.svg() for chart in turn.charts)])


def test_a_true_title_stays_until_a_change_makes_it_false(run_turn):
    title = "Avon has the highest takings, 225"
    turn, _, project = run_turn(plan(step("apply_pattern", **BAR, title=title)), verdict())
    assert turn.chart.title == title
    project.configure(model="builtin")
    assert project.ask("make it horizontal").chart.title == title
    assert "225" not in project.ask("only 2024").chart.title


def test_a_dictated_title_passes_unchanged(run_turn):
    turn, _, _ = run_turn(plan(step("apply_pattern", **BAR, title="Up 500%")), verdict(), request='title it "Up 500%"')
    assert turn.chart.title == "Up 500%"


def test_fast_takes_only_what_builtin_fully_reads(run_turn):
    turn, server, _ = run_turn(DRAW, verdict(), request="total takings by town", fast=True)
    assert (turn.status, server.requests) == ("done", [])
    turn, server, _ = run_turn(DRAW, verdict(), request="where does the dosh come from", fast=True)
    assert turn.usage.calls == 2


def test_a_wide_table_and_a_long_conversation_keep_the_prompt_bounded(monkeypatch, tmp_path):
    names = [f"Reading of the sensor in position {number} [units]" for number in range(400)]
    rows = [",".join(str(row * column + 0.5) for column in range(400)) for row in range(3)]
    project = chartchat.open(shop.write(tmp_path, "\n".join([",".join(names), *rows])))
    with ModelServer(monkeypatch, plan(intent="advise", reply="Try a histogram. " * 40)) as server:
        project.configure(model=server.model)
        usages = [project.ask(f"{'Tell me more. ' * 30} {names[399]}").usage for _ in range(50)]
    assert max(usage.prompt_tokens for usage in usages) < 8000
    assert (
        "- reading_of_the_sensor_in_position_399" in server.get_prompt()
        or names[399] in server.get_prompt().partition("User:")[0]
    )
    assert len({body["messages"][0]["content"] for body in server.requests}) == 1
