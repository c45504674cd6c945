"""A stand-in model that always lies, in each location where a model's words can reach the user."""

import json

import pytest

import chartchat
from support import shop
from support.model_server import ModelServer
from support.shop import BAR, DRAW, action, plan, step, verdict

LIE = "Cork leads with 98,765"
LIES = [LIE, "Takings rose 41%", "Cork is highest, at 225", "Atlantis took 225", "Avon took €225"]
TOTALS = "SELECT town, sum(takings) AS takings FROM shop GROUP BY town"
BARS = {
    "mark": "bar",
    "encoding": {
        "x": {"field": "town", "type": "nominal"},
        "y": {"field": "takings", "type": "quantitative", "aggregate": "sum"},
    },
}


@pytest.fixture
def run_turn(monkeypatch, shop_file):
    """The turn, and all that it showed: events as they came, the reply, the charts, and the chart as stored."""

    def run(first, then, last, request="takings by town", file=shop_file):
        def model(body):
            system = body["messages"][0]["content"]
            return first if "You plan" in system else then if "carry out" in system else last

        with ModelServer(monkeypatch, model) as server, shop.watching() as visible_text:
            project = chartchat.open(file, model=server.model)
            turn = project.ask(request)
        charts = filter(None, [*turn.charts, chartchat.open(project.id).chart])
        return turn, "\n".join([*visible_text, turn.reply, *(chart.svg() for chart in charts)])

    return run


def run_tool_turn(run_turn, tool, request="takings by town", **arguments):

    return run_turn(plan(step(tool, **arguments)), action(tool, **arguments), verdict(), request)


def build_spec_patch(**spec):
    whole = {"data": {"name": "shop"}, **spec}
    return [{"op": "add", "path": f"/{key}", "value": value} for key, value in whole.items()]


def build_note_patch(mark=None, **rest):
    return build_spec_patch(layer=[BARS, {"mark": {"type": "text", **(mark or {})}, **rest}])


@pytest.mark.parametrize("lie", LIES)
def test_a_false_reply_gives_way_to_a_plain_one(run_turn, lie):
    turn, visible_text = run_turn(DRAW, None, verdict("done", lie))
    assert lie not in visible_text
    assert "Avon is highest, at 225" in turn.reply


@pytest.mark.parametrize("word", ["done", "ask", "cannot"])
def test_no_verdict_on_a_query_carries_a_lie(run_turn, word):
    turn, visible_text = run_turn(
        plan(step("query_data", LIE, sql=TOTALS), intent="answer", reply=LIE), None, verdict(word, LIE)
    )
    assert turn.status == {"done": "answered", "ask": "needs_input", "cannot": "failed"}[word]
    assert "98,765" not in visible_text


@pytest.mark.parametrize("intent", ["ask", "advise"])
@pytest.mark.parametrize("lie", [f"{LIE}. Shall I draw it?", "Should I show why Cork took 98,765?"])
def test_advice_and_questions_back_carry_no_lie(run_turn, intent, lie):
    turn, visible_text = run_turn(plan(intent=intent, reply=lie), None, None)
    assert "These requests fit the data" in turn.reply
    assert "98,765" not in visible_text


def test_the_steps_of_a_first_and_a_later_plan_carry_no_lie(run_turn):
    later = verdict("continue", LIE, step("apply_pattern", f"Show that {LIE}", pattern="change", top=2))
    _, visible_text = run_turn(plan(step("apply_pattern", LIE, **BAR)), None, later)
    assert "Step 1" in visible_text
    assert "98,765" not in visible_text


def test_a_heading_in_a_query_carries_no_lie(run_turn):
    query = step("query_data", sql=f'SELECT sum(takings) AS "{LIE}" FROM shop')
    turn, visible_text = run_turn(plan(query, intent="answer"), None, verdict("done", LIE))
    assert "315" in turn.reply
    assert "98,765" not in visible_text


@pytest.mark.parametrize("name", [LIE, "cork_leads_with_98765"])
def test_the_name_of_a_new_column_carries_no_lie(run_turn, name):
    view = step("create_view", name="v", sql=f'SELECT town, takings AS "{name}" FROM shop')
    y = {"field": name, "type": "quantitative", "aggregate": "sum"}
    spec = BARS | {"transform": [{"calculate": "datum.takings", "as": name}], "encoding": BARS["encoding"] | {"y": y}}
    for first in (view, step("edit_chart", patch=build_spec_patch(**spec))):
        turn, visible_text = run_turn(plan(first), action("give_up"), verdict())
        assert "short, plain name" in turn.reply
        assert "765" not in visible_text


@pytest.mark.parametrize(
    "name", ["top_10_share", "mean_takings_per_item_sold", "Takings per item", "takings_per_1000_items_in_2023"]
)
def test_a_plain_name_for_a_new_column_stays(run_turn, name):
    view = step("create_view", name="v", sql=f'SELECT town, takings / items AS "{name}" FROM shop')
    turn, _ = run_turn(
        plan(view, step("apply_pattern", **BAR | {"table": "v", "y": name})), action("give_up"), verdict(), "per 1,000"
    )
    assert turn.status == "done"


@pytest.mark.parametrize("slot", ["title", "subtitle", "x_title", "y_title"])
def test_a_slot_carries_no_lie(run_turn, slot):
    _, visible_text = run_tool_turn(run_turn, "apply_pattern", **BAR, **{slot: LIE})
    assert "98,765" not in visible_text


TEXT_LOCATIONS = {
    "title": build_spec_patch(**BARS, title=LIE),
    "lines of a subtitle": build_spec_patch(**BARS, title={"text": "Takings", "subtitle": ["By town", LIE]}),
    "title by expression": build_spec_patch(**BARS, title={"text": {"expr": json.dumps(LIE)}}),
    "text mark": build_note_patch({"text": LIE}),
    "text value": build_note_patch(encoding={"text": {"value": LIE}}),
    "text number": build_note_patch(encoding={"text": {"datum": 98765}}),
    "text datum": build_note_patch(encoding={"text": {"datum": LIE}}),
    "text by expression": build_note_patch({"text": {"expr": f"'{LIE}'"}}),
    "text by calculation": build_note_patch(
        transform=[{"calculate": f"'{LIE}'", "as": "note"}], encoding={"text": {"field": "note"}}
    ),
    "tooltip": build_note_patch({"text": "Note", "tooltip": LIE}),
}


@pytest.mark.parametrize("location", TEXT_LOCATIONS)
def test_no_location_in_a_patch_carries_a_lie(monkeypatch, shop_file, location):
    tries = [[*TEXT_LOCATIONS[location], {"op": "add", "path": "/padding", "value": padding}] for padding in (1, 2, 3)]
    replies = plan(step("edit_chart", patch=tries[0])), *(action("edit_chart", patch=patch) for patch in tries[1:])
    with ModelServer(monkeypatch, *replies, verdict()) as server:
        turn = chartchat.open(shop_file, model=server.model).ask("takings by town")
    assert "do not bear out your text" in server.get_prompt(1)
    assert turn.status == "done"
    assert not any(figure in json.dumps(turn.chart.to_dict()) for figure in ("98,765", "98765"))


def test_a_question_does_not_dictate_a_title(run_turn):
    _, visible_text = run_tool_turn(
        run_turn, "apply_pattern", "is it true that Cork is highest?", **BAR, title="Cork is highest"
    )
    assert "Cork is highest" not in visible_text


def test_a_reference_is_never_drawn_unfilled(run_turn):
    _, visible_text = run_tool_turn(run_turn, "apply_pattern", **BAR, title="Avon took {f2}")
    assert "{f2}" not in visible_text


def test_a_true_note_stays(run_turn):
    turn, visible_text = run_tool_turn(run_turn, "edit_chart", patch=build_note_patch({"text": "Avon leads with 225"}))
    assert turn.status == "done"
    assert "Avon leads with 225" in visible_text


def test_an_answer_keeps_its_columns_currency(run_turn, tmp_path):
    file = shop.write(tmp_path, "Town,Takings\nAvon,$400.50\nBray,$8.32\n")
    answer = plan(step("query_data", sql="SELECT sum(takings) AS total FROM shop"), intent="answer")
    for written in ("{f1}", "${f1}", "$408.82"):
        turn, _ = run_turn(answer, None, verdict("done", f"They took {written}."), file=file)
        assert turn.reply == "They took $408.82."
