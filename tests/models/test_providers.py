"""What each provider is really sent, caught on loopback behind the real LiteLLM."""

import json

import pytest

from chartchat import settings
from chartchat.agent.response_schemas import ActionResponse, PlanResponse, VerdictResponse
from chartchat.errors import ModelError
from chartchat.models import schemas
from chartchat.models.gateway import Gateway
from chartchat.models.messages import Message
from support.model_server import API_KEY, ModelServer, RawResponse

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c4890000000d49444154789c6360000002000154a24f5d"
    "0000000049454e44ae426082"
)


@pytest.fixture
def sent(monkeypatch):
    """The body of one request to a provider. The stand-in refuses it, since it speaks only OpenAI's stream."""

    def capture(model):
        for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(name, API_KEY)
        with ModelServer(monkeypatch, RawResponse(400, "enough")) as server, pytest.raises(ModelError):
            monkeypatch.setenv("OLLAMA_API_BASE", server.url)
            gateway = Gateway(settings.load_settings(model=model, api_base=server.url))
            gateway.request_response(
                "planner", [Message("system", "Rules."), Message("user", "Look.", PNG)], PlanResponse
            )
        return next(body for body in server.requests if "messages" in body or "contents" in body)

    return capture


def iter_object_schemas(schema):
    if "properties" in schema:
        yield schema
    for child in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        yield from iter_object_schemas(child)


def get_arguments_type(schema):
    return schema["properties"]["steps"]["items"]["properties"]["arguments"]["type"].lower()


@pytest.mark.parametrize("reply", [PlanResponse, ActionResponse, VerdictResponse])
def test_reply_schemas_are_closed_and_hold_no_references(reply):
    schema = schemas.build_portable_schema(reply)
    assert "$ref" not in json.dumps(schema)
    assert json.dumps(schema).count('"object"') == len(list(iter_object_schemas(schema)))
    assert all(
        not node["additionalProperties"] and node["required"] == [*node["properties"]]
        for node in iter_object_schemas(schema)
    )


def test_arguments_are_accepted_as_text_or_as_an_object():
    for arguments in ({"sql": "x"}, '{"sql": "x"}'):
        assert schemas.parse_response(
            json.dumps({"tool": "query_data", "arguments": arguments}), ActionResponse
        ).arguments == {"sql": "x"}


def test_openai(sent):
    body = sent("openai/gpt-4o")
    assert body["response_format"]["json_schema"]["strict"] is True
    assert (body["max_completion_tokens"], "max_tokens" in body) == (16_384, False)
    assert [message["role"] for message in body["messages"]] == ["system", "user"]
    assert body["messages"][1]["content"][1]["type"] == "image_url"


def test_anthropic(sent):
    body = sent("anthropic/claude-sonnet-5-6")
    shape = body.get("output_format") or body["output_config"]["format"]
    assert get_arguments_type(shape["schema"]) == "string"
    assert "tool_choice" not in body
    assert (body["max_tokens"], body["messages"][0]["content"][1]["type"]) == (16_384, "image")


def test_gemini(sent):
    body = sent("gemini/gemini-3.8-flash")
    config = body["generationConfig"]
    assert get_arguments_type(config.get("response_json_schema") or config["response_schema"]) == "string"
    assert config["max_output_tokens"] == 16_384
    assert body["contents"][0]["parts"][1]["inline_data"]["mime_type"] == "image/png"


def test_ollama_goes_through_chat_with_room_for_the_prompt(sent):
    body = sent("ollama/qwen3:8b")
    assert body["options"]["num_ctx"] >= 12_000
    assert get_arguments_type(body["format"]) == "string"
    assert body["messages"][1]["images"]
