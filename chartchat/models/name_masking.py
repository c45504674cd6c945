"""Aliases for table and column names that came from cell text, which a private project must not send."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from chartchat.data.table import Table
from chartchat.models.messages import Message

MIN_MASKED_NAME_CHARACTERS = 3  # a display name such as "1" would match unrelated text; its id is masked regardless
_ALIAS = re.compile(r"\bhidden_(?:table|column)_\d+\b")


class NameMask:
    """Replaces each such name of `tables` in a request, and restores its id in the response."""

    def __init__(self, tables: Iterable[Table] = ()) -> None:
        self._ids_by_alias: dict[str, str] = {}
        self._aliases_by_pattern: dict[str, str] = {}
        for table in tables:
            if table.name_from_cells:
                self._add_alias("table", table.name, table.title)
            for column in table.columns:
                if column.name_from_cells:
                    self._add_alias("column", column.id, column.name)
        patterns = sorted(self._aliases_by_pattern, key=len, reverse=True)
        self._aliases = [self._aliases_by_pattern[pattern] for pattern in patterns]
        alternatives = "|".join(f"({pattern})" for pattern in patterns) or "(?!)"
        self._name_pattern = re.compile(rf"{_ALIAS.pattern}|(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)

    def mask_message(self, message: Message) -> Message:
        """Return `message` with aliases. A system message holds only our own text, which must stay as it is."""
        return message if message.role == "system" else replace(message, text=self._mask_text(message.text))

    def mask_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Return `schema` with aliases in the enums of its properties, which may list column ids."""
        aliases = {name: alias for alias, name in self._ids_by_alias.items()}
        properties = {
            key: item | ({"enum": [aliases.get(value, value) for value in item["enum"]]} if "enum" in item else {})
            for key, item in schema["properties"].items()
        }
        return schema | {"properties": properties}

    def restore_names(self, text: str) -> str:
        return _ALIAS.sub(lambda match: self._ids_by_alias.get(match[0], match[0]), text)

    def _mask_text(self, text: str) -> str:
        return self._name_pattern.sub(lambda m: self._aliases[m.lastindex - 1] if m.lastindex else m[0], text)

    def _add_alias(self, kind: str, identifier: str, display_name: str) -> None:
        if identifier in self._ids_by_alias.values():
            return
        alias = f"hidden_{kind}_{len(self._ids_by_alias) + 1}"
        self._ids_by_alias[alias] = identifier
        for name in (identifier, display_name if len(display_name) >= MIN_MASKED_NAME_CHARACTERS else ""):
            if words := re.findall(r"[^\W_]+", name):  # labels respell a name with other separators
                self._aliases_by_pattern.setdefault(r"[\W_]{0,3}".join(map(re.escape, words)), alias)
