"""A conversational chart builder: `chartchat.open("sales.xlsx").ask("revenue by region").chart.save("out.png")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chartchat.errors import ChartChatError

if TYPE_CHECKING:
    from chartchat.api.project import Project, open
    from chartchat.api.turn import Turn
    from chartchat.chart.chart import Chart
    from chartchat.data.table import Correction

__all__ = ["Chart", "ChartChatError", "Correction", "Project", "Turn", "open"]

# Loaded on first use, so that `chart-chat --help` and the render worker start at once.
_EXPORT_MODULES = {
    "Chart": "chart.chart",
    "Correction": "data.table",
    "Project": "api.project",
    "Turn": "api.turn",
    "open": "api.project",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'chartchat' has no attribute {name!r}")
    return getattr(import_module(f"chartchat.{_EXPORT_MODULES[name]}"), name)
