"""What is known of models without calling them: LiteLLM's model map, and the models of a local Ollama."""

import json
import os
import urllib.request
from functools import cache
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import Any

DEFAULT_OLLAMA_API_BASE = "http://localhost:11434"
OLLAMA_TIMEOUT_SECONDS = 1


def get_model_info(model: str) -> dict[str, Any]:
    """Return the map's entry for `model`, or {}. An OpenRouter model is also found under its maker's name."""
    return _find_entry(model)[1]


def find_successor(model: str) -> str | None:
    """Return the current model at the end of the chain of successors of `model`, or None if it has none."""
    chain = [model]
    while True:
        prefix, entry = _find_entry(chain[-1])
        successor = entry.get("successor_model")
        if not successor or prefix + successor in chain:
            return chain[-1] if len(chain) > 1 else None
        chain.append(prefix + successor)


def list_ollama_models() -> list[str]:
    """Return the chat models installed in a running Ollama, by their LiteLLM names; none if it does not answer."""
    api_base = os.environ.get("OLLAMA_API_BASE") or DEFAULT_OLLAMA_API_BASE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"{api_base.rstrip('/')}/api/tags", timeout=OLLAMA_TIMEOUT_SECONDS) as response:
            names = [str(model["name"]) for model in json.load(response)["models"]]
    except OSError, HTTPException, ValueError, KeyError, TypeError:
        return []
    return [f"ollama_chat/{name}" for name in names if "embed" not in name]


def _find_entry(model: str) -> tuple[str, dict[str, Any]]:
    """Return the leading part of `model` that its key in the map lacks, and its entry."""
    model_map, parts = _load_model_map(), model.split("/")
    for index in range(len(parts)):
        name = "/".join(parts[index:])
        undecorated = name.partition(":")[0]  # OpenRouter appends ":free", and writes "4.5" for Anthropic's "4-5"
        for key in (name, undecorated, undecorated.replace(".", "-")):
            if key in model_map:
                return model.removesuffix(name), model_map[key]
    return "", {}


@cache
def _load_model_map() -> dict[str, dict[str, Any]]:
    """Read the file that LiteLLM ships, since importing LiteLLM takes seconds."""
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return dict(json.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()))
