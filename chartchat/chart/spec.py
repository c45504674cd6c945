"""Type aliases for Vega-Lite specs and JSON Patches."""

from typing import Any

Spec = dict[str, Any]
Patch = list[dict[str, Any]]
