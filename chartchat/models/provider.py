"""The only module that imports LiteLLM: one streamed request, and the translation of its errors."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal

from chartchat.errors import ModelError
from chartchat.models import catalog
from chartchat.models.messages import Completion

OFFLINE_ENVIRONMENT = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
MAX_MESSAGE_CHARACTERS = 300
# LiteLLM maps every other reason of a provider to "stop" too, including Mistral's and OpenRouter's "error".
NORMAL_FINISH_REASONS = {"stop", "end_turn", "stop_sequence", "tool_calls", "tool_use", "complete", "eos", "eos_token"}
_QUOTA_ERROR = re.compile(r"insufficient[_ ](quota|credits?|balance)|credit balance is too low", re.IGNORECASE)
_OUTPUT_LIMIT_ERROR = re.compile(
    r"max_(completion_|output_|new_)?tokens|in the completion|output tokens", re.IGNORECASE
)


class TransientError(ModelError):
    """An error that a retry may not repeat. `retry_delay_seconds` is the delay that the server asked for."""

    def __init__(self, message: str, retry_delay_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_delay_seconds = retry_delay_seconds


class SchemaUnsupportedError(ModelError):
    """The server rejects `response_format`, so that the prompt alone must describe the schema."""


class OutputLimitError(ModelError):
    """The server rejects `max_completion_tokens` as too large."""


@cache
def _import_litellm() -> Any:
    os.environ.update(OFFLINE_ENVIRONMENT)  # without these, the import calls out and loads a .env file
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def preload_litellm() -> None:
    """Import LiteLLM ahead of the first call."""
    _import_litellm()


def request_completion(
    request: dict[str, Any], on_progress: Callable[[int], None], stop: threading.Event
) -> Completion:
    """Send `request` once, calling `on_progress` with the number of characters received, until `stop` is set."""
    litellm = _import_litellm()
    try:
        # Both retry counts are 0 because they multiply and ignore Retry-After: the gateway retries instead.
        stream = litellm.completion(
            **request,
            stream=True,
            stream_options={"include_usage": True},
            num_retries=0,
            max_retries=0,
            drop_params=True,
        )
        raw_reasons = _record_raw_finish_reasons(stream.completion_stream)
        chunks, character_count = [], 0
        for chunk in stream:
            if stop.is_set():
                raise ModelError("The reply was abandoned.")
            chunks.append(chunk)
            character_count += sum(len(choice.delta.content or "") for choice in chunk.choices)
            on_progress(character_count)
        response = litellm.stream_chunk_builder(chunks, messages=request["messages"])
    except Exception as error:
        raise _translate_error(error, request) from None  # the cause may quote a key
    provider_reason = stream.received_finish_reason or stream.intermittent_finish_reason
    if response is None or not provider_reason:
        raise TransientError(f"The reply from {request['model']} was cut short. Try again.")
    message, usage = response.choices[0].message, response.usage
    tool_calls = message.tool_calls  # some providers carry a schema-bound reply as a forced tool call
    text = message.content or (tool_calls[0].function.arguments if tool_calls else "")
    refusal = "".join(getattr(choice.delta, "refusal", None) or "" for chunk in chunks for choice in chunk.choices)
    extras = [getattr(choice, "provider_specific_fields", None) or {} for chunk in chunks for choice in chunk.choices]
    raw_reasons += filter(None, (fields.get("native_finish_reason") for fields in extras))  # Gemini's
    provider_reason = str([provider_reason, *raw_reasons][-1])
    finish_reason = (
        "refusal" if refusal else _classify_finish_reason(response.choices[0].finish_reason, provider_reason)
    )
    cost = _compute_cost(request["model"], response)
    return Completion(text, usage.prompt_tokens, usage.completion_tokens, cost, finish_reason, provider_reason)


def _record_raw_finish_reasons(iterator: Any) -> list[str]:
    """Return a list that receives each finish reason of an OpenAI-style stream, before LiteLLM maps it to "stop"."""
    reasons: list[str] = []
    if parse_chunk := getattr(iterator, "chunk_parser", None):

        def record_and_parse(chunk: dict[str, Any]) -> Any:
            reasons.extend(filter(None, (choice.get("finish_reason") for choice in chunk.get("choices") or ())))
            return parse_chunk(chunk)

        iterator.chunk_parser = record_and_parse
    return reasons


def _classify_finish_reason(mapped_reason: str, provider_reason: str) -> Literal["stop", "length", "refusal", "error"]:
    if mapped_reason in ("content_filter", "length"):
        return "refusal" if mapped_reason == "content_filter" else "length"
    return "stop" if provider_reason.casefold() in NORMAL_FINISH_REASONS else "error"


def _compute_cost(model: str, response: Any) -> float | None:
    if model.startswith("ollama"):
        return 0.0
    try:
        return float(_import_litellm().completion_cost(completion_response=response, model=model)) or None
    except Exception:  # LiteLLM raises a bare Exception for a model with no price
        return None


def _translate_error(error: Exception, request: dict[str, Any]) -> ModelError:
    """Return the error to raise for LiteLLM's `error`. Only a TransientError is retried."""
    litellm, model = _import_litellm(), request["model"]
    status, message = getattr(error, "status_code", None), _extract_provider_message(error)
    if status in (400, 422) and _OUTPUT_LIMIT_ERROR.search(message):
        return OutputLimitError(f"{model} rejected the request ({message}).")
    if isinstance(error, litellm.ContextWindowExceededError):
        return ModelError(f"The request is too long for {model}. Pick a model with a context of 8,000 tokens or more.")
    if isinstance(error, litellm.ContentPolicyViolationError):
        return ModelError(f"{model} refused to answer ({message}). Reword the request, or pick another model.")
    if status == 402 or _QUOTA_ERROR.search(f"{error} {getattr(error, 'body', '')}"):
        return ModelError(f"The account for {model} is out of credit ({message}). Add credit, or pick another model.")
    if status in (401, 403) or (status != 429 and re.search(r"api.?key|credentials", message, re.IGNORECASE)):
        return ModelError(f"{model} has no valid key ({message}). Set the provider's key in the environment.")
    if "LLM Provider NOT provided" in str(error):
        return ModelError(
            f"The model {model!r} has no provider. Name it as PROVIDER/MODEL; see `chart-chat model --help`."
        )
    if status == 404:
        return ModelError(_describe_missing_model(model, message))
    if isinstance(error, litellm.Timeout) and _is_client_timeout(error):
        return ModelError(f"{model} was silent for {request['timeout']:g} s. Try again, or raise CHARTCHAT_TIMEOUT.")
    if status == 429:
        return TransientError(f"{model} is over its rate limit ({message}). Try again later.", _get_retry_delay(error))
    if status in range(400, 500) and status not in (408, 409):
        is_schema_error = "response_format" in request and re.search(r"response_format|json_schema", message)
        return (SchemaUnsupportedError if is_schema_error else ModelError)(f"{model} rejected the request ({message}).")
    advice = "Check the server and the network, then try again."
    return TransientError(f"{model} did not answer ({message}). {advice}", _get_retry_delay(error))


def _describe_missing_model(model: str, message: str) -> str:
    if model.startswith("ollama"):
        return f"{model} is not pulled. Run `ollama pull {model.partition('/')[2]}`."
    if successor := catalog.find_successor(model):
        return f"{model} is retired. Its successor is {successor}: run `chart-chat model {successor}`."
    return f"{model} was not found ({message}). It may be retired or misspelt; see `chart-chat model --help`."


def _iter_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _is_client_timeout(error: Exception) -> bool:
    """Return whether our own timeout expired. LiteLLM also raises Timeout for a server's 408 and 504."""
    return any(isinstance(cause, TimeoutError) for cause in _iter_causes(error))


def _get_retry_delay(error: Exception) -> float | None:
    """Return the seconds in the Retry-After header, or in the `retryDelay` of Gemini's error body."""
    if match := re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error)):
        return float(match[1])
    for cause in _iter_causes(error):
        sources = (
            getattr(cause, "litellm_response_headers", None),
            getattr(getattr(cause, "response", None), "headers", None),
        )
        for value in (str(headers["retry-after"]) for headers in sources if headers and "retry-after" in headers):
            with suppress(ValueError, TypeError):
                is_seconds = re.fullmatch(r"\d+(\.\d+)?", value)
                return (
                    float(value)
                    if is_seconds
                    else max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
                )
    return None


def _extract_provider_message(error: Exception) -> str:
    """Return the provider's message on one short line, with every secret of the environment masked."""
    text = str(error)
    if match := re.search(r'"(?:message|error)":\s*("(?:[^"\\]|\\.)*")', text):
        with suppress(ValueError):
            text = json.loads(match[1])
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= 8:
            text = text.replace(value, "[hidden]")
    text = re.sub(r"(litellm\.)?\w+(Error|Exception)( -|:) ", "", " ".join(text.split()))
    return text[:MAX_MESSAGE_CHARACTERS].rstrip(". ")
