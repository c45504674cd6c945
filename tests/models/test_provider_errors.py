"""Abnormal endings and errors, in each provider's own protocol, through the real LiteLLM and a whole turn."""

import json

import pytest

import chartchat
from chartchat import events, settings
from chartchat.errors import ModelError
from chartchat.models import catalog, gateway, selection
from support import shop
from support.model_server import API_KEY, ModelServer, RawResponse

PLAN = json.dumps(shop.DRAW)
OPENAI, ANTHROPIC, GEMINI = "openai/stand-in", "anthropic/claude-sonnet-5-6", "gemini/gemini-3.8-flash"
MISTRAL, OPENROUTER = "mistral/mistral-large-4", "openrouter/openai/gpt-6.1-terra"


def stream_events(*payloads):
    return RawResponse(body="".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads))


def build_anthropic_stream(stop_reason):
    return stream_events(
        {"type": "message_start", "message": {"id": "1", "content": [], "usage": {"input_tokens": 9}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": PLAN}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    )


def build_gemini_stream(finish_reason):
    candidate = {"content": {"role": "model", "parts": [{"text": PLAN}]}, "finishReason": finish_reason}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 9, "totalTokenCount": 18}
    return stream_events({"candidates": [candidate], "usageMetadata": usage})


def build_gemini_error(status, message, *details):
    return RawResponse(
        status, body=json.dumps({"error": {"code": status, "message": message, "details": details}}, indent=2)
    )


@pytest.fixture
def run_turn(monkeypatch, shop_file):
    """Return a function that runs one private turn, which needs a single valid reply."""
    monkeypatch.setattr(gateway, "BACKOFF_SECONDS", 0.001)

    def run(model, *replies):
        for provider in ("ANTHROPIC", "GEMINI", "MISTRAL", "OPENROUTER"):
            monkeypatch.setenv(f"{provider}_API_KEY", API_KEY)
        with ModelServer(monkeypatch, *replies) as server:
            monkeypatch.setenv("OLLAMA_API_BASE", server.url)
            project = chartchat.open(shop_file, model=model, api_base=server.url, private=True)
            return project.ask("takings by town"), server

    return run


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (ANTHROPIC, build_anthropic_stream("end_turn")),
        (GEMINI, build_gemini_stream("STOP")),
        (MISTRAL, PLAN),
        (OPENROUTER, PLAN),
    ],
)
def test_a_reply_that_ends_normally_is_run(run_turn, model, reply):
    turn, _ = run_turn(model, reply)
    assert shop.plotted(turn.chart) == shop.BY_TOWN


@pytest.mark.parametrize(
    ("model", "reply", "expected_message", "request_count"),
    [
        (OPENAI, RawResponse(text=PLAN, finish="content_filter"), "refused to answer", 1),
        (OPENAI, RawResponse(text="I cannot help with that.", field_name="refusal"), "refused to answer", 1),
        (ANTHROPIC, build_anthropic_stream("refusal"), "refused to answer", 1),
        (GEMINI, build_gemini_stream("SAFETY"), "refused to answer", 1),
        (GEMINI, build_gemini_stream("MALFORMED_RESPONSE"), "error", 3),
        (MISTRAL, RawResponse(text=PLAN, finish="error"), "error", 3),
        (OPENROUTER, RawResponse(text=PLAN, finish="error"), "error", 3),
        (OPENAI, PLAN[: PLAN.index("aggregate") - 4], "every bracket", 3),
        (
            OPENAI,
            shop.plan({"goal": "Draw", "tool": "apply_pattern", "arguments": json.dumps(shop.BAR)[:-1]}),
            "every bracket",
            3,
        ),
    ],
    ids=range(9),
)
def test_a_reply_that_ends_abnormally_is_never_run(run_turn, model, reply, expected_message, request_count):
    turn, server = run_turn(model, reply)
    assert (turn.status, turn.chart, len(server.requests)) == ("failed", None, request_count)
    assert expected_message in turn.reply


def test_the_output_limit_doubles_after_a_truncated_reply(run_turn):
    truncated = RawResponse(text=PLAN, finish="length")
    turn, server = run_turn(OPENAI, truncated, truncated, PLAN)
    assert turn.status == "done"
    assert [body["max_completion_tokens"] for body in server.requests] == [16_384, 32_768, 65_536]


def test_a_server_with_a_small_context_gets_a_smaller_output_limit(run_turn):
    message = "'max_completion_tokens' is too large: 16384. This model's maximum context length is 8192 tokens"
    turn, server = run_turn(OPENAI, RawResponse(400, message), PLAN)
    assert (turn.status, server.requests[1]["max_completion_tokens"]) == ("done", 4096)


@pytest.mark.parametrize("status", [408, 504, 529])
def test_a_server_timeout_or_overload_is_retried(run_turn, status):
    turn, server = run_turn(OPENAI, RawResponse(status, "upstream request timed out"), PLAN)
    assert (turn.status, len(server.requests)) == ("done", 2)


@pytest.mark.parametrize(
    ("model", "error", "reply"),
    [
        (ANTHROPIC, RawResponse(529, "Overloaded", {"Retry-After": "0.02"}), build_anthropic_stream("end_turn")),
        (
            GEMINI,
            build_gemini_error(429, "You exceeded your current quota", {"retryDelay": "0.02s"}),
            build_gemini_stream("STOP"),
        ),
    ],
    ids=["anthropic", "gemini"],
)
def test_the_delay_that_a_provider_asks_for_is_used(run_turn, model, error, reply):
    received_events = []
    with events.listening(received_events.append):
        turn, _ = run_turn(model, error, reply)
    assert turn.status == "done"
    assert events.Progress("The model did not answer; trying again in 0.02 s") in received_events


@pytest.mark.parametrize(
    ("model", "error", "expected_message"),
    [
        (
            OPENROUTER,
            RawResponse(402, "This request requires more credits"),
            "out of credit (This request requires more",
        ),
        (
            OPENAI,
            RawResponse(429, body='{"error": {"message": "Check your plan", "code": "insufficient_quota"}}'),
            "out of credit",
        ),
        (GEMINI, build_gemini_error(400, "User location is not supported."), "(User location is not supported)"),
        (
            "anthropic/claude-sonnet-4-5",
            RawResponse(404, "not found"),
            "retired. Its successor is anthropic/claude-sonnet-5",
        ),
        ("ollama_chat/qwen3:8b", RawResponse(404, body='{"error": "model not found"}'), "ollama pull qwen3:8b"),
    ],
    ids=range(5),
)
def test_a_permanent_error_is_explained_and_not_retried(run_turn, model, error, expected_message):
    turn, server = run_turn(model, error)
    assert expected_message in turn.reply
    assert sum("messages" in body or "contents" in body for body in server.requests) == 1


def test_recommended_models_follow_their_successors(monkeypatch):
    monkeypatch.setitem(selection.RECOMMENDED_MODELS, "OPENROUTER_API_KEY", "openrouter/openai/gpt-5-mini")
    for variable in selection.RECOMMENDED_MODELS:
        monkeypatch.setenv(variable, API_KEY)
    models = selection.list_available_models()
    assert models[-1].startswith("openrouter/openai/") and "gpt-5-mini" not in models[-1]
    for entry in map(catalog.get_model_info, models):
        assert entry["supports_vision"] and "successor_model" not in entry


@pytest.mark.parametrize(
    "model", [OPENROUTER, "openrouter/anthropic/claude-sonnet-5.5", "openrouter/google/gemini-3.8-flash:nitro"]
)
def test_an_openrouter_model_has_the_vision_of_its_makers_model(model):
    assert gateway.Gateway(settings.load_settings(model=model)).has_vision("replanner")


def test_a_roles_address_leaves_the_main_models_address_alone(monkeypatch, shop_file):
    with ModelServer(monkeypatch, shop.DRAW) as main, ModelServer(monkeypatch, {"word": "none"}) as reviewer:
        selection.select_model("openai/main", api_base=main.url, test=False)
        selection.select_model("openai/reviewer", role="replanner", api_base=reviewer.url)
        reviewer.replies = [shop.verdict()]
        assert chartchat.open(shop_file).ask("takings by town").status == "done"
    assert {body["model"] for body in main.requests} == {"main"}
    assert {body["model"] for body in reviewer.requests} == {"reviewer"}


def test_a_model_that_fails_its_probe_is_not_saved(monkeypatch):
    with ModelServer(monkeypatch, RawResponse(404, "unknown")) as server, pytest.raises(ModelError, match="not found"):
        selection.select_model(server.model)
    assert not settings.load_settings().has_model


def test_the_picker_alone_asks_ollama_for_its_models(monkeypatch, shop_file):
    with ModelServer(monkeypatch) as server:
        server.installed_models = ["qwen3:8b", "nomic-embed-text:latest"]
        monkeypatch.setenv("OLLAMA_API_BASE", server.url.removesuffix("/v1"))
        chartchat.open(shop_file).ask("total takings by town")
        selection.list_available_models()
        assert server.get_paths == []
        offers = selection.list_model_offers(settings.load_settings())
        assert server.get_paths == ["/api/tags"]
    assert [name for name in offers if name.startswith("ollama")] == ["ollama_chat/qwen3:8b"]
    assert not any("ollama" in name for name in selection.list_model_offers(settings.load_settings()))
