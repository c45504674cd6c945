"""The store directory and the user's settings. Precedence: argument, environment, saved file."""

import json
import os
import re
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from chartchat.errors import ChartChatError, format_suggestion

BUILTIN = "builtin"
STAGES = ("domain", "columns", "propose", "critic", "explain")
ROLES = ("planner", "executor", "replanner", "writer", *STAGES, "judge")
MODEL_SPECIFIC_FIELDS = ("roles", "role_api_bases", "api_base", "vision", "small")
SMALL_MODEL_PATTERN = re.compile(r"smol|tiny|[-:_/]([0-4](\.\d+)?b|\d{2,3}m)\b", re.IGNORECASE)

Seconds = Annotated[float, Field(gt=0, le=1_000_000)]  # timers overflow on a far longer wait


class Settings(BaseModel):
    """Each field is also the environment variable CHARTCHAT_<FIELD>. None holds a key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str = BUILTIN
    roles: dict[str, str] = {}
    api_base: str | None = None
    role_api_bases: dict[str, str] = {}
    vision: bool | None = None
    small: bool | None = None
    fast: bool = False
    private: bool = False
    max_calls: PositiveInt = 20
    max_tokens: PositiveInt = 100_000
    max_cost: PositiveFloat = 0.5
    max_seconds: Seconds = 900
    timeout: Seconds = 300

    @property
    def has_model(self) -> bool:
        return self.model != BUILTIN

    def get_model(self, role: str) -> str:
        """Return the model of `role`. A stage of `explore` falls back to the writer's, and any role to `model`."""
        return self.roles.get(role) or (role in STAGES and self.roles.get("writer")) or self.model

    def get_api_base(self, role: str) -> str | None:
        """Return the server of `role`: its own, else `api_base` if its model has the main model's provider."""
        owner = role if role in self.roles or role not in STAGES else "writer"
        has_same_provider = self.get_model(role).partition("/")[0] == self.model.partition("/")[0]
        return self.role_api_bases.get(owner) or (self.api_base if has_same_provider else None)

    def is_small(self, role: str) -> bool:
        """Return whether the model of `role` gets short prompts: `small` if set, else by a name like "llama3.2:3b"."""
        return bool(SMALL_MODEL_PATTERN.search(self.get_model(role))) if self.small is None else self.small


def get_store_directory() -> Path:
    """Return the store directory, creating it with mode 0700 on first use."""
    directory = Path(os.environ.get("CHARTCHAT_HOME") or user_data_path("chartchat")).expanduser().absolute()
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ChartChatError(f"Cannot use {directory} as the store: {error.strerror}. Set CHARTCHAT_HOME.") from error
    return directory


def load_settings(**overrides: Any) -> Settings:
    """Return the effective settings. An override whose value is None is ignored."""
    return resolve_settings(read_saved_settings(), **overrides)


def resolve_settings(values: dict[str, Any], **overrides: Any) -> Settings:
    """Return the saved `values` overridden by the environment and then by `overrides`."""
    explicit = _read_environment(Settings.model_fields.keys() - {"roles", "role_api_bases"}, "CHARTCHAT_{}")
    explicit |= {name: value for name, value in overrides.items() if value is not None}
    if explicit.get("model", values.get("model")) != values.get("model"):
        # These describe the saved model: naming another must not send data to the saved roles or server.
        values = {name: value for name, value in values.items() if name not in MODEL_SPECIFIC_FIELDS}
    saved_roles, values = values.get("roles", {}), values | explicit
    values["roles"] = values.get("roles", {}) | _read_environment(set(ROLES), "CHARTCHAT_{}_MODEL")
    if "role_api_bases" not in explicit:  # a role's saved server belongs to its saved model
        values["role_api_bases"] = {
            role: api_base
            for role, api_base in values.get("role_api_bases", {}).items()
            if values["roles"].get(role) == saved_roles.get(role)
        }
    try:
        return Settings(**values)
    except ValidationError as error:
        detail = error.errors()[0]
        name = str(detail["loc"][0])
        if name not in Settings.model_fields:
            raise ChartChatError(
                f"There is no setting {name!r}. {format_suggestion(name, Settings.model_fields)}"
            ) from error
        subject = (
            f"CHARTCHAT_{name.upper()}" if name in explicit and overrides.get(name) is None else f"The setting {name!r}"
        )
        raise ChartChatError(f"{subject} cannot be {detail['input']!r}: {detail['msg']}.") from error


def read_saved_settings() -> dict[str, Any]:
    file = get_store_directory() / "settings.json"
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise ChartChatError(f"{file} is not a JSON object. Fix or delete it.") from error


def save_settings(values: dict[str, Any], base: dict[str, Any] | None = None) -> None:
    """Atomically save `values`. If they are an edited copy of `base`, keep what other commands have saved since."""
    import sqlite3

    directory = get_store_directory()
    temporary_path = directory / f"settings.{os.getpid()}.part"
    # An SQLite lock is portable, and is released when its process dies.
    with closing(sqlite3.connect(directory / "settings.lock", timeout=30)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        merged = values if base is None else _merge_changes(base, values, read_saved_settings())
        temporary_path.write_text(json.dumps(merged, indent=2), encoding="utf-8")
        temporary_path.replace(directory / "settings.json")


def _merge_changes(base: dict[str, Any], edited: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """Return `current` with the differences from `base` to `edited` applied, recursing into objects."""
    merged = {name: value for name, value in current.items() if name in edited or name not in base}
    for name, value in edited.items():
        if isinstance(value, dict):
            merged[name] = _merge_changes(base.get(name, {}), value, current.get(name, {}))
        elif name not in base or base[name] != value:
            merged[name] = value
    return merged


def _read_environment(names: set[str], pattern: str) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(pattern.format(name.upper())))}
