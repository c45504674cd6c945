"""The page's configuration, and the model picker."""

from dataclasses import astuple
from typing import get_args

from chartchat import settings
from chartchat.chart import theme
from chartchat.cli.web.endpoints import Context, Json, Parameters, build_route
from chartchat.data.reading.importer import MAX_BYTES
from chartchat.data.table import ColumnKind
from chartchat.models import selection

FORMAT_LABELS = {
    ".png": "Picture",
    ".pptx": "PowerPoint slide",
    ".xlsx": "Excel workbook",
    ".csv": "Numbers",
    ".pdf": "PDF",
    ".svg": "Vector picture",
    ".eps": "PostScript",
    ".html": "Interactive page",
    ".json": "Vega-Lite spec",
}
BUILTIN_DISCLOSURE = "Nothing. builtin runs on this computer and needs no key."
PRIVATE_DISCLOSURE = "Private mode is on: a model is sent your requests and the column names and kinds only."


class ModelChoice(Parameters, frozen=True):
    name: str
    api_base: str | None = None


def get_config(context: Context) -> Json:
    return {
        "model": settings.load_settings(**context.sessions.options).model,
        "max_upload_bytes": MAX_BYTES,
        "column_kinds": get_args(ColumnKind),
        "formats": [{"suffix": suffix, "label": label} for suffix, label in FORMAT_LABELS.items()],
        "dark_colours": _map_light_to_dark_colours(),
    }


def list_models(context: Context) -> Json:
    configured = settings.load_settings(**context.sessions.options)
    return {
        "models": [
            {"name": name, "detail": detail} for name, detail in selection.list_model_offers(configured).items()
        ],
        "current": configured.model,
        "hint": "Any LiteLLM name. Its key is read from the environment that chartchat was started in.",
        "disclosures": {
            "builtin": BUILTIN_DISCLOSURE,
            "model": PRIVATE_DISCLOSURE if configured.private else selection.DATA_DISCLOSURE,
        },
    }


def select_model(context: Context) -> Json:
    choice = context.parse_parameters(ModelChoice)
    probe = selection.select_model(choice.name.strip(), api_base=choice.api_base)
    context.sessions.update_options(model=choice.name.strip(), api_base=choice.api_base)
    return {"message": f"{probe}." if probe else "builtin needs no key and sends nothing."}


def _map_light_to_dark_colours() -> dict[str, str]:
    """Return the dark theme's colour for each of the light theme's, so that the page can recolour a chart itself."""
    mapping: dict[str, str] = {}
    for light, dark in zip(astuple(theme.get_theme("light")), astuple(theme.get_theme("dark")), strict=True):
        pairs = zip(light, dark, strict=False) if isinstance(light, tuple) else [(light, dark)]
        mapping = {a: b for a, b in pairs if isinstance(a, str) and a.startswith("#")} | mapping
    return mapping


ROUTES = [
    build_route("GET", "/config", get_config),
    build_route("GET", "/models", list_models),
    build_route("POST", "/models", select_model),
]
