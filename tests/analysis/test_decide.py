import pytest

import chartchat
from support import shop

REGIONS = ["North", "South", "East"]
TABLE = {
    "Region": REGIONS * 8,
    "Channel": ["Web"] * 12 + ["Shop"] * 12,
    "Revenue": [300, 100, 200] * 4 + [300, 320, 10] * 4,
    "Defects": [9, 1, 5] * 8,
    "Price": [20.5, 30.5, 10.5] * 8,
    "Churned": ["no", "yes", "no"] * 7 + ["yes", "no", "no"],
    "Opened": ["2024-01-13"] * 12 + ["2024-01-14"] * 12,
    "Closed": ["2024-01-15", "2024-01-20", "2024-01-30"] * 8,
}


@pytest.mark.parametrize(
    ("question", "choice"),
    [
        ("Which region should lose budget?", "East"),
        ("Which region should we invest in?", "North"),
        ("Which region should lose budget in the Web channel?", "South"),
        ("Should we expand in South or East?", "South"),
        ("Which region is best on defects?", "South"),
        ("Which region is worst on defects?", "North"),
        ("Which region has the most defects?", "North"),
        ("Which region is cheapest?", "East"),
        ("Which region has the worst churn?", "South"),
        ("Which region is slowest?", "East"),
    ],
)
def test_the_choice_follows_from_the_metric(open_table, question, choice):
    turn = open_table(TABLE).decide(question)
    assert turn.status == "done", turn.reply
    assert turn.reply.startswith(f"The figures point to {choice}:")


def test_the_text_and_the_chart_hold_the_same_figures(open_table):
    turn = open_table(TABLE).decide("Which region should lose budget?")
    assert shop.plotted(turn.chart) == {"North": 2400, "South": 1680, "East": 840}
    assert "at 840, against 1,680 for South, a gap of 840 (50%)" in turn.reply


@pytest.mark.parametrize(
    ("columns", "margin"),
    [
        ({"Region": REGIONS, "Revenue": [1000, 1010, 2000]}, "10"),
        ({"Region": REGIONS, "Revenue": [1000, 1000, 2000]}, "0"),
        ({"Region": ["North", "South"] * 3, "Revenue": [10, 900, 1000, 50, 90, 300]}, "150"),
        ({"Region": ["North", "South"] * 2, "Rating": [1.5, 9.5, 8.5, 5.5]}, "2.5"),
    ],
)
def test_a_small_or_insignificant_margin_is_too_close_to_call(open_table, columns, margin):
    reply = open_table(columns).decide("Which region is weakest?").reply
    assert reply.startswith("It is too close to call between")
    assert f"the margin is {margin}" in reply


@pytest.mark.parametrize(
    ("question", "asked"),
    [
        ("Which region has the best morale?", '"morale"'),
        ("Which region should we cut, based on customer satisfaction?", '"customer satisfaction"'),
        ("Which region should we back for its momentum in revenue?", '"momentum"'),
        ("Which supplier should we drop?", "What are the options"),
        ("Which region should not lose budget?", "highest"),
    ],
)
def test_an_unanswerable_question_needs_input(open_table, question, asked):
    turn = open_table(TABLE).decide(question)
    assert (turn.status, turn.charts) == ("needs_input", ())
    assert asked in turn.reply


def test_a_decision_is_independent_of_earlier_decisions(open_table):
    project = open_table(TABLE)
    questions = ["Which region has the worst churn?", "Which region is slowest to ship?", "Which region needs help?"]
    *_, last = map(project.decide, questions)
    assert last.reply == chartchat.open(project.source_files[0]).decide(questions[-1]).reply
