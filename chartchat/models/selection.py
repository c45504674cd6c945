"""Select a model: probe whether it responds and has vision, and save the choice."""

import io
import os
import random
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import BaseModel

from chartchat import settings
from chartchat.errors import ChartChatError, ModelError, format_suggestion
from chartchat.models import catalog, templates
from chartchat.models.gateway import Gateway
from chartchat.models.messages import Message

# The variable that holds each provider's key, and a model to start with. Its successor in LiteLLM's map replaces it.
RECOMMENDED_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5-6",
    "OPENAI_API_KEY": "openai/gpt-6.1-terra",
    "GEMINI_API_KEY": "gemini/gemini-3.8-flash",
    "MISTRAL_API_KEY": "mistral/mistral-large-4",
    "OPENROUTER_API_KEY": "openrouter/openai/gpt-6.1-terra",
}
DATA_DISCLOSURE = (
    "A model is sent your requests, the column names with a few example values and ranges, the results of its queries "
    "and the chart with its picture, but never the whole table. With --private it is sent your requests and the "
    "column names and kinds only."
)
PROBE_COLORS = ("red", "green", "blue", "yellow")


@dataclass(frozen=True)
class ProbeResult:
    model: str
    vision: bool

    def __str__(self) -> str:
        return f"{self.model} answers, and {'sees' if self.vision else 'does not see'} pictures"


class ProbeResponse(BaseModel):
    word: str


def list_available_models() -> list[str]:
    """Return a current model for each provider whose key is set."""
    models = (model for variable, model in RECOMMENDED_MODELS.items() if os.environ.get(variable))
    return [catalog.find_successor(model) or model for model in models]


def list_model_offers(model_settings: settings.Settings) -> dict[str, str]:
    """Return the models for a picker, each with a description. With no model set, this queries a local Ollama."""
    offers = {settings.BUILTIN: "needs no key and sends nothing"}
    if not model_settings.has_model or model_settings.model.startswith("ollama"):
        offers |= dict.fromkeys(catalog.list_ollama_models(), "installed in your Ollama")
    return offers | dict.fromkeys(list_available_models(), "its key is set") | {model_settings.model: "in use"}


def probe_model(model_settings: settings.Settings, role: str = "replanner") -> ProbeResult:
    """Return whether the model of `role` can name the colors of an image. Raise ModelError if it does not respond."""
    gateway = Gateway(model_settings)
    gateway.request_response(
        role, [Message("user", templates.render_prompt(__file__, "probe", picture=False))], ProbeResponse
    )
    if model_settings.vision is not None:
        return ProbeResult(model_settings.get_model(role), model_settings.vision)
    colors = random.sample(PROBE_COLORS, 2)
    question = Message("user", templates.render_prompt(__file__, "probe", picture=True), _render_probe_image(*colors))
    try:
        answer = gateway.request_response(role, [question], ProbeResponse).word.casefold()
    except ModelError:
        answer = ""  # a server with no vision refuses the image
    return ProbeResult(
        model_settings.get_model(role), {color for color in PROBE_COLORS if color in answer} == set(colors)
    )


def select_model(
    model: str, *, role: str | None = None, api_base: str | None = None, test: bool = True
) -> ProbeResult | None:
    """Save `model` and `api_base` for `role`, or as the main model. With `test`, only if the model responds."""
    if role and role not in settings.ROLES:
        raise ChartChatError(f"There is no role {role!r}. {format_suggestion(role, settings.ROLES)}")
    if api_base and "@" in urlsplit(api_base).netloc:
        raise ChartChatError("A password is never saved. Put that address in CHARTCHAT_API_BASE instead.")
    saved_values = settings.read_saved_settings()
    values = deepcopy(saved_values)
    if role is None:
        values = {name: value for name, value in values.items() if name not in settings.MODEL_SPECIFIC_FIELDS}
        values |= {"model": model} | ({"api_base": api_base} if api_base else {})
    elif settings.BUILTIN in (model, values.get("model", settings.BUILTIN)):
        raise ChartChatError("A role needs a real model, and so does the rest: run `chart-chat model NAME` first.")
    else:
        values["roles"] = values.get("roles", {}) | {role: model}
        other_api_bases = {name: url for name, url in values.get("role_api_bases", {}).items() if name != role}
        values["role_api_bases"] = other_api_bases | ({role: api_base} if api_base else {})
    receives_images = role in (None, "replanner")  # the only role that is sent images
    if receives_images:
        values.pop("vision", None)
    probe_result = None
    if test and model != settings.BUILTIN:
        model_settings = settings.resolve_settings(values, model=values["model"], api_base=None if role else api_base)
        probe_result = probe_model(model_settings, role or "replanner")
        values |= {"vision": probe_result.vision} if receives_images else {}
    settings.save_settings(values, saved_values)
    return probe_result


def _render_probe_image(left_color: str, right_color: str) -> bytes:
    from PIL import Image

    image, png = Image.new("RGB", (128, 64), right_color), io.BytesIO()
    image.paste(left_color, (0, 0, 64, 64))
    image.save(png, "PNG")
    return png.getvalue()
