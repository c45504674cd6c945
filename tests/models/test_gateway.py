import json
import threading
import time

import pytest
from pydantic import BaseModel

from chartchat import cancel, events, settings
from chartchat.errors import BudgetExceededError, Cancelled, ModelError
from chartchat.models import gateway
from chartchat.models.gateway import Gateway
from chartchat.models.messages import Message
from support.model_server import API_KEY, ModelServer, RawResponse

VALID_RESPONSE = {"word": "yes"}
QUESTION = [Message("user", "Well?")]


class Word(BaseModel):
    word: str


@pytest.fixture(autouse=True)
def shorten_backoff(monkeypatch):
    monkeypatch.setattr(gateway, "BACKOFF_SECONDS", 0.001)


def request_word(model=ModelServer.model, role="planner", messages=QUESTION, **options):
    return (
        Gateway(settings.load_settings(model=model, **options), project=7).request_response(role, messages, Word).word
    )


def test_a_call_is_streamed_recorded_and_tagged(monkeypatch):
    received_events = []
    with ModelServer(monkeypatch, VALID_RESPONSE) as server, events.listening(received_events.append):
        assert request_word() == "yes"
    call = received_events[-1]
    assert (call.role, call.reply, call.cost) == ("planner", '{"word": "yes"}', None)
    assert call.prompt_tokens == len(json.dumps(server.requests[0])) // 4
    assert max(event.characters for event in received_events[:-1]) == len(call.reply)
    assert server.headers[0]["x-litellm-tags"] == "chartchat,project:7,role:planner"


def test_each_role_has_its_model(monkeypatch):
    monkeypatch.setenv("CHARTCHAT_WRITER_MODEL", "openai/poet")
    with ModelServer(monkeypatch, VALID_RESPONSE) as server:
        for role in ("planner", "writer", "critic"):
            request_word(role=role)
    assert [body["model"] for body in server.requests] == ["stand-in", "poet", "poet"]


@pytest.mark.parametrize("text", ['```json\n{"word": "yes"}\n```', 'Sure: {"word": "yes",}', "{word: 'yes'}"])
def test_malformed_json_is_repaired_without_another_call(monkeypatch, text):
    with ModelServer(monkeypatch, text) as server:
        assert request_word() == "yes"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("first", "expected_error"),
    [
        ('{"word": "n', "every bracket"),
        ('{"word": "no"', "every bracket"),
        ({"wrd": 1}, "word: Field required"),
        ("", "empty"),
        (RawResponse(text='{"word": "n', finish="length"), "length limit"),
    ],
)
def test_an_invalid_response_is_retried_with_its_error(monkeypatch, first, expected_error):
    with ModelServer(monkeypatch, first, VALID_RESPONSE) as server:
        assert request_word() == "yes"
    assert expected_error in server.get_prompt(1)


@pytest.mark.parametrize(
    "first", [RawResponse(500), RawResponse(503), RawResponse(429), RawResponse(text='{"word": "n', finish=None)]
)
def test_a_transient_error_is_retried(monkeypatch, first):
    with ModelServer(monkeypatch, first, VALID_RESPONSE) as server:
        assert request_word() == "yes"
    assert server.requests[0] == server.requests[1]


def test_retry_after_is_honoured(monkeypatch):
    arrivals = []

    def reply(_):
        arrivals.append(time.monotonic())
        return VALID_RESPONSE if arrivals[1:] else RawResponse(429, headers={"Retry-After": "1"})

    with ModelServer(monkeypatch, reply):
        assert request_word() == "yes"
    assert arrivals[1] - arrivals[0] >= 1


@pytest.mark.parametrize(
    ("response", "expected_message", "requests"),
    [
        (RawResponse(500, "down"), "did not answer", 3),
        (RawResponse(429, "slow down", {"Retry-After": "3600"}), "rate limit", 1),
        (RawResponse(401, f"Incorrect API key provided: {API_KEY}"), "no valid key", 1),
        (RawResponse(404, "no such model"), "was not found", 1),
        (RawResponse(400, "This model's maximum context length is 10 tokens"), "too long", 1),
        ("", "it was empty", 3),
    ],
)
def test_a_permanent_error_is_reported_in_one_line(monkeypatch, response, expected_message, requests):
    with ModelServer(monkeypatch, response) as server, pytest.raises(ModelError, match=expected_message) as caught:
        request_word()
    assert len(server.requests) == requests
    assert "\n" not in str(caught.value)
    assert API_KEY not in str(caught.value)


def test_a_name_with_no_provider_is_explained():
    with pytest.raises(ModelError, match="PROVIDER/MODEL"):
        request_word("no-such-thing")


def test_a_server_without_schemas_is_asked_again_without_one(monkeypatch):
    with ModelServer(monkeypatch, RawResponse(400, "response_format is unavailable"), VALID_RESPONSE) as server:
        assert request_word() == "yes"
    assert ["response_format" in body for body in server.requests] == [True, False]


def test_silence_ends_at_the_timeout(monkeypatch):
    with ModelServer(monkeypatch, RawResponse(delay=60)), pytest.raises(ModelError, match="CHARTCHAT_TIMEOUT"):
        request_word(timeout=0.3)


def test_a_waiting_call_can_be_cancelled(monkeypatch):
    token = cancel.Token()
    with ModelServer(monkeypatch, RawResponse(delay=600)) as server, token.active(), pytest.raises(Cancelled):
        threading.Thread(target=lambda: server.called.wait() and token.cancel()).start()
        request_word()


@pytest.mark.parametrize(("limit", "value"), [("calls", 1), ("tokens", 10), ("cost", 1e-9)])
def test_each_budget_stops_the_next_call(monkeypatch, limit, value):
    with (
        ModelServer(monkeypatch, "not JSON") as server,
        pytest.raises(BudgetExceededError, match=f"MAX_{limit.upper()}"),
    ):
        request_word("openai/gpt-4o", **{f"max_{limit}": value})
    assert len(server.requests) == 1
