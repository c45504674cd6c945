"""The JSON Patch between two specs, in a form that reads well in a chart's history."""

from typing import Any

from jsonpointer import escape

from chartchat.chart.spec import Patch


def diff_specs(old: Any, new: Any, path: str = "") -> Patch:
    """Return the patch from `old` to `new`. A list is replaced whole, except for layers that keep their count."""
    if isinstance(old, dict) and isinstance(new, dict):
        patch: Patch = [{"op": "remove", "path": f"{path}/{escape(key)}"} for key in old if key not in new]
        for key, value in new.items():
            pointer = f"{path}/{escape(key)}"
            patch += (
                diff_specs(old[key], value, pointer) if key in old else [{"op": "add", "path": pointer, "value": value}]
            )
        return patch
    if path.endswith("/layer") and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [operation for index, pair in pairs for operation in diff_specs(*pair, f"{path}/{index}")]
    return [] if old == new else [{"op": "replace", "path": path, "value": new}]
