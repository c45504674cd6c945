"""The result type of every repair."""

from dataclasses import dataclass, field

from chartchat.data.engine import quote_identifier
from chartchat.data.reading.notes import Note


@dataclass
class Repair:
    """Each mapping is keyed by column id."""

    replacements: dict[str, str] = field(default_factory=dict)  # SQL for the column's new values
    column_notes: dict[str, Note] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    source: str = ""  # a FROM item to use instead of the table's; it has `__position`, which restores the order

    def build_select(self, relation: str, column_ids: list[str]) -> str:
        fields = [f"{self.replacements.get(c, quote_identifier(c))} AS {quote_identifier(c)}" for c in column_ids]
        source = f"{self.source} ORDER BY __position" if self.source else relation
        return f"SELECT {', '.join(fields)} FROM {source}"
