"""Explore and decide with a stand-in model, through the real gateway."""

import pytest

from support import shop
from support.model_server import ModelServer

TABLE = {
    "Team": ["Red", "Blue", "Green"] * 20,
    "Hall": ["Upper"] * 30 + ["Lower"] * 30,
    "Score": [30.5, 10.5, 10.5, 29.5, 9.5, 9.5] * 10,
    "Seat": [7.5, 3.5, 1.5] * 20,
}
DOMAIN = {"domain": "sport", "purpose": "It tracks how teams score."}
COLUMNS = {"columns": [{"table": "table_", "column": "seat", "meaning": "a place", "use": "ignore"}]}
PROPOSED_CHART = {
    "purpose": "Halls?",
    "table": "table_",
    "pattern": "bar",
    "x": "hall",
    "y": "score",
    "aggregate": "sum",
}
PARTS = ("headline", "purpose", "fact", "why_this_chart", "implication", "next_step")
FALSE_CLAIMS = [
    "Red averages 77.",
    "Blue is highest.",
    "Blue averages 30.",
    "Purple leads, at 30.",
    "Red averages $30 million.",
    "Red scores well because of its coach.",
]


def build_proposal(*charts, keep=(1,)):
    return {"needs": "Teams matter.", "keep": list(keep), "charts": [{"color": "", **chart} for chart in charts]}


def build_review(slot, value=""):
    return {"corrections": [{"chart": 1, "problem": "wrong", "slot": slot, "value": value}]}


def build_explanation(*texts, **parts):
    return {"charts": [{"chart": 1, **dict(zip(PARTS, texts or [""] * 6, strict=True)), **parts}]}


def test_each_stage_reply_is_applied(open_table, monkeypatch):
    words = build_explanation(headline="Red is highest", next_step="Ask how the teams train.")
    with ModelServer(
        monkeypatch, DOMAIN, COLUMNS, build_proposal(PROPOSED_CHART), build_review("aggregate", "mean"), words
    ) as server:
        exploration = open_table(TABLE, model=server.model).explore()
    assert len(server.requests) == 5
    assert exploration.about == DOMAIN["purpose"]
    assert (exploration[0].headline, exploration[0].sentences.next_step) == (
        "Red is highest.",
        "Ask how the teams train.",
    )
    assert shop.plotted(exploration[1].chart) == pytest.approx({"Upper": 50 / 3, "Lower": 50 / 3}, abs=0.1)
    assert not any("Seat" in finding.columns for finding in exploration)
    assert "Seat" in exploration.dropped[0]


def test_a_cited_fact_is_filled_in_by_code(open_table, monkeypatch):
    def cite(body):
        line = next(line for line in body["messages"][-1]["content"].splitlines() if "highest" in line and "{f" in line)
        return build_explanation(fact=f"Red averages {line.split()[0]}.")

    with ModelServer(monkeypatch, DOMAIN, COLUMNS, build_proposal(), cite) as server:
        assert open_table(TABLE, model=server.model).explore()[0].sentences.fact == "Red averages 30."


def test_false_claims_are_retried_twice_and_never_shown(open_table, monkeypatch):
    lying = {"domain": "sport", "purpose": "It shows that scores rose 45%."}
    with ModelServer(monkeypatch, lying, COLUMNS, build_proposal(), build_explanation(*FALSE_CLAIMS)) as server:
        exploration = open_table(TABLE, model=server.model).explore()
    assert len(server.requests) == 3 + 3
    assert exploration.about == ""
    assert (
        exploration[0].text == open_table({name: TABLE[name] for name in ("Team", "Hall", "Score")}).explore()[0].text
    )


@pytest.mark.parametrize(
    ("sketch", "verdict", "note"),
    [
        (PROPOSED_CHART, build_review("drop"), "The critic dropped"),
        (PROPOSED_CHART, build_review("pattern", "sunburst"), "cannot be drawn"),
        (PROPOSED_CHART | {"x": "stadium"}, {"corrections": []}, "do not make such a chart"),
    ],
)
def test_a_proposed_chart_that_is_dropped_is_accounted_for(open_table, monkeypatch, sketch, verdict, note):
    with ModelServer(monkeypatch, DOMAIN, COLUMNS, build_proposal(sketch), verdict, build_explanation()) as server:
        assert note in " ".join(open_table(TABLE, model=server.model).explore().dropped)


def test_a_model_that_writes_no_json_leaves_the_findings_as_code_made_them(open_table, monkeypatch):
    with ModelServer(monkeypatch, "Happy to help!") as server:
        exploration = open_table(TABLE, model=server.model).explore()
    assert [finding.text for finding in exploration] == [finding.text for finding in open_table(TABLE).explore()]
    assert "did not pass" in exploration.dropped[0]


def test_a_stage_goes_to_its_own_model(open_table, monkeypatch):
    monkeypatch.setenv("CHARTCHAT_EXPLAIN_MODEL", "openai/wordsmith")
    with ModelServer(monkeypatch, DOMAIN, COLUMNS, build_proposal(), build_explanation()) as server:
        open_table(TABLE, model=server.model).explore()
    assert [request["model"] for request in server.requests] == ["stand-in"] * 3 + ["wordsmith"]


def test_a_second_report_calls_no_model(open_table, monkeypatch, tmp_path):
    with ModelServer(monkeypatch, DOMAIN, COLUMNS, build_proposal(), build_explanation()) as server:
        project = open_table(TABLE, model=server.model)
        assert DOMAIN["purpose"] in project.report(tmp_path / "first.html").read_text()
        calls = len(server.requests)
        open_table(TABLE | {"Score": [2 * score for score in TABLE["Score"]]})
        project.refresh()
        assert "It is 60 for Red" in project.report(tmp_path / "second.html").read_text()
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("comment", "is_shown"),
    [
        ("Check how many games each team played.", True),
        ("Red averages 77.", False),
        ("You should pick Blue instead.", False),
    ],
)
def test_a_model_may_comment_on_a_decision_but_not_change_it(open_table, monkeypatch, comment, is_shown):
    plan = shop.plan(shop.step("apply_pattern", pattern="bar", x="team", y="score", aggregate="mean"))
    with ModelServer(monkeypatch, plan, {"end": "highest"}, {"text": comment}) as server:
        reply = open_table(TABLE, model=server.model).decide("Who goes to the final?").reply
    assert reply.startswith("The figures point to Red: its average score is highest, at 30")
    assert (comment in reply) == is_shown
