"""The public API that every front end calls. It runs the layers below it and stores their results."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chartchat.api import conversation, definitions, ingestion, insights, lifecycle

__all__ = ["conversation", "definitions", "ingestion", "insights", "lifecycle"]


def __getattr__(name: str) -> ModuleType:
    """Import a submodule on first use, so that opening and listing a project import no engine."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
