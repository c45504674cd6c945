"""The plan that `builtin` makes of a request, judged by the rows that it computes."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat.agent.builtin import list_suggestions
from chartchat.parser.lexicon import load_keywords
from support.requests import GENERATORS, open_tables, run_conversation, summarize_outcome


def load_cases():
    """Return the (requests, expected outcome) pairs of requests.txt, by table names."""
    cases, names = {}, ()
    for line in Path(__file__).with_name("requests.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            names = tuple(line.strip("[]").split())
        elif line and not line.startswith("#"):
            conversation, expected = line.split(" => ")
            cases.setdefault(names, {})[conversation] = expected
    return cases


@pytest.mark.parametrize(("names", "expected"), load_cases().items(), ids=map("+".join, load_cases()))
def test_each_conversation_ends_in_its_rows(names, expected):
    dataset = open_tables(*names)
    assert {text: summarize_outcome(dataset, text.split(" | ")) for text in expected} == expected


@pytest.mark.parametrize(
    "request_text",
    [
        "top 10 campaigns by revenue",
        "revenue by platform, one panel per country",
        "what percent of revenue comes from Search",
        "share of ads that are Video by country",
        "how many campaigns?",
        "which platform has the fewest ads",
        "revenue vs clicks",
    ],
)
def test_a_complete_request_ignores_the_current_chart(request_text):
    alone, _ = run_conversation(open_tables("ads"), [request_text])
    after, _ = run_conversation(
        open_tables("ads"), ["heatmap of revenue by country and platform in 2024", request_text]
    )
    assert alone.steps
    assert after.steps == alone.steps


@pytest.mark.parametrize(
    ("request_text", "note"),
    [
        ("total revenue by platform in 2024", ""),
        ("total revenue by platfrom", "I read “platfrom” as “platform”."),
        ("takings by platform", "I read “takings” as Revenue."),
        ("revenue handled by platform", "I did not use “handled”."),
    ],
)
def test_a_plan_is_sure_only_if_nothing_was_guessed_or_skipped(request_text, note):
    plan, _ = run_conversation(open_tables("ads"), [request_text])
    assert (plan.intent, plan.reply, plan.sure) == ("new", note, not note)


def test_a_question_names_the_missing_word_and_offers_a_model_once():
    first, _ = run_conversation(open_tables("tickets"), ["tickets by warehouse"])
    second, _ = run_conversation(open_tables("tickets"), ["tickets by warehouse", "tickets by cashier"])
    assert first.reply.count("“warehouse”") == 1
    assert "priority" not in first.reply
    assert ("chart-chat model" in first.reply, "chart-chat model" in second.reply) == (True, False)


@pytest.mark.parametrize(
    ("name", "request_text"),
    [("listings", "average price by neighbourhood"), ("ads", "revenue by channel"), ("visits", "cost for children")],
)
def test_each_choice_completes_the_pending_request(name, request_text):
    choices = run_conversation(open_tables(name), [request_text])[0].choices
    outcomes = [summarize_outcome(open_tables(name), [request_text, choice]) for choice in choices]
    assert 2 <= len(set(outcomes)) == len(choices) <= 4
    assert {outcome.split()[0] for outcome in outcomes} <= {"new", "answer"}


@pytest.mark.parametrize("name", GENERATORS)
def test_each_suggestion_makes_a_chart(name):
    suggestions = list_suggestions(open_tables(name))
    assert 2 <= len(set(suggestions)) == len(suggestions) <= 5
    assert {run_conversation(open_tables(name), [text])[0].intent for text in suggestions} == {"new"}


NAMES = ["cost", "wait", "clinic", "doctor", "insured", "Flu", "Hilltop", "visit date", "visits", "patient age"]
LITERALS = ["0", "3", "-2.5", "2024", "2024-02-31", "1990s", "99999999999999999999", "10%", '"x"', ",", "by", "5pm"]
PHRASES = st.sampled_from(NAMES) | st.sampled_from(LITERALS) | st.sampled_from(sorted(map(" ".join, load_keywords())))


@settings(max_examples=200)
@given(st.lists(PHRASES, min_size=1, max_size=8).map(" ".join) | st.text(max_size=30), st.booleans())
def test_any_text_ends_in_a_plan(text, is_follow_up):
    plan, _ = run_conversation(open_tables("visits"), ["cost by clinic"] * is_follow_up + [text])
    assert plan.steps or plan.reply or plan.intent not in ("ask", "advise", "new", "change", "answer")
