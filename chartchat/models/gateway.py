"""Schema-validated responses from the model of each role, with retries, budgets and a record of every call."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from chartchat import cancel
from chartchat.errors import BudgetExceededError, ModelError
from chartchat.events import ModelCalled, ModelStreaming, Progress, Usage, emit_event
from chartchat.models import catalog, provider, schemas, templates
from chartchat.models.messages import Completion, Message
from chartchat.models.name_masking import NameMask
from chartchat.settings import Settings

type CompletionValidator = Callable[[Completion], str]
MAX_ATTEMPTS = 3
BACKOFF_SECONDS = 0.5
MAX_RETRY_DELAY_SECONDS = 60
# Reasoning tokens count against the output limit. It doubles after a truncated reply, up to the model's own limit.
DEFAULT_OUTPUT_TOKENS = 16_384
MAX_OUTPUT_TOKENS = 65_536
MIN_OUTPUT_TOKENS = 4096  # for a server that rejects the default
OLLAMA_CONTEXT_TOKENS = 16_384  # without this, Ollama silently truncates the prompt
MAX_REPLAYED_CHARACTERS = 4000


class ResponseRejectedError(ModelError):
    """No response passed in MAX_ATTEMPTS. `value` is the last one that matched the schema, or None."""

    def __init__(self, message: str, value: Any) -> None:
        super().__init__(message)
        self.value = value


class Gateway:
    """One turn's access to models. The budgets count from `usage`, and `name_mask` is applied to every request."""

    def __init__(self, settings: Settings, project: int = 0, usage: Usage | None = None) -> None:
        self.settings = settings
        self.project = project
        self.usage = usage or Usage()
        self.name_mask = NameMask()
        self._known_cost = self.usage.cost or 0.0  # a model with no price must not lift the cap from those with one
        self._models_without_schemas: set[str] = set()
        self._output_limits: dict[str, int] = {}

    def has_vision(self, role: str) -> bool:
        """Return whether images are sent to the model of `role`."""
        if self.settings.private:
            return False
        if self.settings.vision is not None:
            return self.settings.vision
        return bool(catalog.get_model_info(self.settings.get_model(role)).get("supports_vision"))

    def request_response[T: BaseModel](
        self, role: str, messages: Sequence[Message], schema: type[T], check: Callable[[T], str | None] | None = None
    ) -> T:
        """Return a response that matches `schema`, and for which `check` returns no error.

        An error goes back to the model, for MAX_ATTEMPTS in all; then ResponseRejectedError is raised.
        """
        parsed_responses: list[T] = []
        model = self.settings.get_model(role)

        def validate_completion(completion: Completion) -> str:
            # A reply that did not end normally is never parsed: it could lack a filter and still match the schema.
            if completion.finish_reason == "refusal":
                raise ModelError(f"{model} refused to answer. Reword the request, or pick another model.")
            if completion.finish_reason == "error":
                raise provider.TransientError(
                    f"The reply from {model} ended in an error ({completion.detail}). Try again."
                )
            if completion.finish_reason == "length":
                self._output_limits[model] = min(2 * self._get_output_limit(model), MAX_OUTPUT_TOKENS)
                return "it ran past the length limit"
            try:
                parsed_responses.append(schemas.parse_response(self.name_mask.restore_names(completion.text), schema))
            except ValueError as error:
                return str(error)
            return (check and check(parsed_responses[-1])) or ""

        conversation = list(messages)
        for _ in range(MAX_ATTEMPTS):
            call = self._send_with_retries(role, conversation, schema, validate_completion)
            if not call.error:
                return parsed_responses[-1]
            rejected = Message("assistant", call.reply[:MAX_REPLAYED_CHARACTERS] or "(empty)")
            conversation = [
                *messages,
                rejected,
                Message("user", templates.render_prompt(__file__, "retry", error=call.error)),
            ]
        detail = "" if parsed_responses else f" ({call.error})"  # an error of `check` may quote a false figure
        message = f"{model} gave no usable reply in {MAX_ATTEMPTS} tries{detail}. Try again, or pick another model."
        raise ResponseRejectedError(message, parsed_responses[-1] if parsed_responses else None)

    def _get_output_limit(self, model: str) -> int:
        model_limit = catalog.get_model_info(model).get("max_output_tokens") or MAX_OUTPUT_TOKENS
        return int(min(self._output_limits.get(model, DEFAULT_OUTPUT_TOKENS), model_limit))

    def _send_with_retries(
        self, role: str, messages: Sequence[Message], schema: type[BaseModel], validate: CompletionValidator
    ) -> ModelCalled:
        failure_count, model = 0, self.settings.get_model(role)
        while True:
            try:
                return self._send_request(role, self._build_request(role, messages, schema), validate)
            except provider.SchemaUnsupportedError:
                self._models_without_schemas.add(model)
            except provider.OutputLimitError:
                if self._get_output_limit(model) <= MIN_OUTPUT_TOKENS:
                    raise
                self._output_limits[model] = MIN_OUTPUT_TOKENS
            except provider.TransientError as error:
                failure_count += 1
                delay_seconds = (
                    BACKOFF_SECONDS * 2 ** (failure_count - 1)
                    if error.retry_delay_seconds is None
                    else error.retry_delay_seconds
                )
                if failure_count == MAX_ATTEMPTS or delay_seconds > MAX_RETRY_DELAY_SECONDS:
                    raise
                emit_event(Progress(f"The model did not answer; trying again in {delay_seconds:g} s"))
                cancelled = threading.Event()
                with cancel.interruptible(cancelled.set):
                    cancelled.wait(delay_seconds)

    def _build_request(self, role: str, messages: Sequence[Message], schema: type[BaseModel]) -> dict[str, Any]:
        model = self.settings.get_model(role)
        request: dict[str, Any] = {
            "model": model.replace("ollama/", "ollama_chat/", 1) if model.startswith("ollama/") else model,
            "messages": [self.name_mask.mask_message(message).to_request_format() for message in messages],
            "max_completion_tokens": self._get_output_limit(model),
            "timeout": self.settings.timeout,
            "extra_headers": {"x-litellm-tags": f"chartchat,project:{self.project},role:{role}"},
        }
        if model not in self._models_without_schemas:
            portable_schema = self.name_mask.mask_schema(schemas.build_portable_schema(schema))
            json_schema = {"name": "reply", "strict": True, "schema": portable_schema}
            request["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        if model.startswith("ollama"):
            request["num_ctx"] = OLLAMA_CONTEXT_TOKENS
        if self.settings.is_small(role):
            request["temperature"] = 0
        if api_base := self.settings.get_api_base(role):
            request["api_base"] = api_base
        return request

    def _send_request(self, role: str, request: dict[str, Any], validate: CompletionValidator) -> ModelCalled:
        self._enforce_budgets()
        emit_event(ModelStreaming(role, 0))
        start, reply, error = time.perf_counter(), Completion(), ""
        try:
            reply = _complete_in_thread(role, request)
            error = validate(reply)
        except BaseException as failure:
            error = str(failure) or type(failure).__name__
            raise
        finally:
            # The address may hold a password.
            logged_request = {key: value for key, value in request.items() if key != "api_base"}
            tokens, seconds = (reply.prompt_tokens, reply.completion_tokens), time.perf_counter() - start
            call = ModelCalled(role, request["model"], logged_request, reply.text, *tokens, reply.cost, seconds, error)
            self.usage += Usage(1, *tokens, reply.cost)
            self._known_cost += reply.cost or 0.0
            emit_event(call)
        return call

    def _enforce_budgets(self) -> None:
        limits, usage = self.settings, self.usage
        for name, used, limit, description in (
            ("CALLS", usage.calls, limits.max_calls, f"{limits.max_calls} model calls"),
            (
                "TOKENS",
                usage.prompt_tokens + usage.completion_tokens,
                limits.max_tokens,
                f"{limits.max_tokens:,} tokens",
            ),
            ("COST", self._known_cost, limits.max_cost, f"${limits.max_cost:g} in cost"),
        ):
            if used >= limit:
                raise BudgetExceededError(
                    f"This turn reached its limit of {description}. Ask for less, or raise CHARTCHAT_MAX_{name}."
                )


def _complete_in_thread(role: str, request: dict[str, Any]) -> Completion:
    """Send `request` from a daemon thread, which a cancelled turn abandons: a socket read cannot be interrupted."""
    updates: queue.SimpleQueue[int | Completion | Exception] = queue.SimpleQueue()
    stop = threading.Event()

    def run_request() -> None:
        try:
            updates.put(provider.request_completion(request, updates.put, stop))
        except Exception as error:
            updates.put(error)

    try:
        with cancel.interruptible(lambda: updates.put(InterruptedError())):
            threading.Thread(target=run_request, daemon=True).start()
            while isinstance(item := updates.get(), int):
                emit_event(ModelStreaming(role, item))
            if isinstance(item, Exception):
                raise item
            return item
    finally:
        stop.set()
