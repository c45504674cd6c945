"""Revertible edits of a spec, which repairs are made of.

A repair is valid only for the spec that it was computed for: a new filter changes the top 60 categories. So the spec
holds an undo log, and the checks start from the spec with its repairs reverted.
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from chartchat.chart.spec import Spec
from chartchat.chart.units import Path, get_at_path, iter_objects

UNDO_LOG_KEY = "repairs"  # under `usermeta`


@dataclass(frozen=True)
class SetProperty:
    """Set the property at `path` to `value`, creating missing parent objects."""

    path: Path
    value: Any


@dataclass(frozen=True)
class RemoveProperty:
    path: Path


@dataclass(frozen=True)
class InsertItem:
    """Insert `value` into the list at `path`, before `index` or at the end."""

    path: Path
    value: Any
    index: int | None = None


SpecEdit = SetProperty | RemoveProperty | InsertItem


def build_subtitle_edits(spec: Spec, line: str) -> list[SpecEdit]:
    """Return edits that append `line` to the subtitle of `spec`."""
    title = spec.get("title")
    if not title or (isinstance(title, dict) and not title["text"]):
        return [SetProperty(("title",), {"text": line, "fontSize": 13, "fontWeight": "normal"})]
    title = title if isinstance(title, dict) else {"text": title}
    lines = title.get("subtitle") or []
    title_with_lines = title | {"subtitle": [lines] if isinstance(lines, str) else lines}
    return [SetProperty(("title",), title_with_lines), InsertItem(("title", "subtitle"), line)]


def apply_edits(spec: Spec, edits: Iterable[SpecEdit], *, permanent: bool) -> Spec:
    """Return a copy of `spec` with `edits` applied and, unless `permanent`, added to the undo log."""
    spec = copy.deepcopy(spec)
    undo_entries = [_apply_edit(spec, copy.deepcopy(edit)) for edit in edits]
    if not permanent:
        spec.setdefault("usermeta", {})[UNDO_LOG_KEY] = [*_get_undo_log(spec), *undo_entries]
    return spec


def revert_repairs(spec: Spec) -> Spec:
    """Return `spec` with its undo log reverted, skipping properties that have changed since."""
    if not _get_undo_log(spec):
        return spec
    spec = copy.deepcopy(spec)
    for entry in reversed(_get_undo_log(spec)):
        try:
            _revert_edit(spec, entry)
        except LookupError, TypeError, ValueError:
            continue  # the path no longer exists
    del spec["usermeta"][UNDO_LOG_KEY]
    if not spec["usermeta"]:
        del spec["usermeta"]
    return spec


def _get_undo_log(spec: Spec) -> list[Spec]:
    entries = spec.get("usermeta", {}).get(UNDO_LOG_KEY)
    return entries if isinstance(entries, list) else []


def _apply_edit(spec: Spec, edit: SpecEdit) -> Spec:
    """Apply `edit` to `spec` in place, and return its undo log entry."""
    *parent_path, key = edit.path
    parent: Any = spec
    for step in parent_path:
        if isinstance(parent, dict) and not parent.get(step):
            parent[step] = {}
        parent = parent[step]
    entry: Spec = {"path": list(edit.path)}
    if isinstance(edit, InsertItem):
        items = parent.setdefault(key, [])
        items.insert(len(items) if edit.index is None else edit.index, edit.value)
        return entry | {"item": copy.deepcopy(edit.value)}
    if isinstance(parent, list) or key in parent:
        entry["was"] = get_at_path(spec, edit.path)
    if isinstance(edit, RemoveProperty):
        parent.pop(key, None)
        return entry
    parent[key] = edit.value
    return entry | {"is": copy.deepcopy(edit.value)}


def _revert_edit(spec: Spec, entry: Spec) -> None:
    *parent_path, key = entry["path"]
    if "item" in entry:
        # A later change may have moved the list, as when a chart becomes a layer.
        containers = (part.body for part in iter_objects(spec) if isinstance(part.body.get(key), list))
        if container := next((body for body in containers if entry["item"] in body[key]), None):
            container[key].remove(entry["item"])
            if not container[key] and key == "transform":
                del container[key]
        return
    parent = get_at_path(spec, tuple(parent_path))
    if "is" not in entry or parent[key] != entry["is"]:
        return
    if "was" in entry:
        parent[key] = entry["was"]
        return
    del parent[key]
    if not parent and parent_path and parent_path[-1] in ("axis", "legend", "scale"):
        del get_at_path(spec, tuple(parent_path[:-1]))[parent_path[-1]]
