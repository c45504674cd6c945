import pytest

import chartchat
from chartchat import settings
from support import shop
from support.model_server import ModelServer

PRICES = "Town,List Price,Sale Price\nAvon,10,8\nAvon,20,12\nBray,7,5\n"
AMBIGUOUS_REQUEST = "average price by town"


def open_project(tmp_path, **options):
    return chartchat.open(shop.write(tmp_path, PRICES), model="openai/tiny", **options)


@pytest.mark.parametrize(("number", "expected"), [("1", {"Avon": 15, "Bray": 7}), ("2", {"Avon": 10, "Bray": 5})])
def test_the_model_picks_among_close_readings(monkeypatch, tmp_path, number, expected):
    with ModelServer(monkeypatch, {"reading": number}) as server:
        turn = open_project(tmp_path).ask(AMBIGUOUS_REQUEST)
    assert (turn.usage.calls, shop.plotted(turn.chart)) == (1, expected)
    fields = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert fields["reading"]["enum"][:2] == ["1", "2"]


def test_the_user_is_asked_if_the_model_picks_none(monkeypatch, tmp_path):
    with ModelServer(monkeypatch, {"reading": "none"}):
        turn = open_project(tmp_path).ask(AMBIGUOUS_REQUEST)
    assert (turn.status, turn.choices[:2]) == (
        "needs_input",
        ("Average list price by town", "Average sale price by town"),
    )


@pytest.mark.parametrize(
    ("request_text", "status"), [("average sale price by town", "done"), ("average sale price by agent", "needs_input")]
)
def test_a_clear_request_or_an_unknown_word_calls_no_model(monkeypatch, tmp_path, request_text, status):
    with ModelServer(monkeypatch):
        turn = open_project(tmp_path).ask(request_text)
    assert (turn.status, turn.usage.calls) == (status, 0)


def test_a_private_project_sends_no_reading_that_names_a_value(monkeypatch, tmp_path):
    with ModelServer(monkeypatch) as server:
        turn = open_project(tmp_path, private=True).ask("average price for avon")
    assert (turn.status, server.requests) == ("needs_input", [])


@pytest.mark.parametrize(
    ("name", "is_small"),
    [("ollama_chat/llama3.2:3b", True), ("openai/smollm2", True), ("ollama_chat/qwen3:14b", False), ("a/b", False)],
)
def test_a_model_is_small_by_its_name(name, is_small):
    assert settings.load_settings(model=name).is_small("planner") is is_small
    assert settings.load_settings(model=name, small=not is_small).is_small("planner") is not is_small
