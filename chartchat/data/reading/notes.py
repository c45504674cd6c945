"""Attach what the reader excluded or assumed to a table and its columns."""

from collections.abc import Iterable, Mapping, Sequence

from chartchat.data.table import Assumption, Table

type Note = str | Assumption  # an Assumption changes numbers, so a reply states it

_MAX_LISTED_NAMES = 5


def add_notes(table: Table, notes: Sequence[Note]) -> Table:
    """Return `table` with `notes`, which concern all its columns."""
    update = {
        "notes": (*table.notes, *map(_get_text, notes)),
        "assumptions": (*table.assumptions, *(note for note in notes if isinstance(note, Assumption))),
    }
    return table.model_copy(update=update)


def add_column_notes(table: Table, notes: Mapping[str, Iterable[Note]]) -> Table:
    """Return `table` with `notes` by column id. Each gets its column's name, and equal notes are listed once."""
    names_by_text: dict[str, list[str]] = {}
    columns = []
    for column in table.columns:
        assumptions = []
        for note in notes.get(column.id, ()):
            names_by_text.setdefault(_get_text(note), []).append(column.name)
            if isinstance(note, Assumption):
                assumptions.append(Assumption(kind=note.kind, text=f"{column.name}: {note.text}"))
        update = {"assumptions": (*column.assumptions, *assumptions)}
        columns.append(column.model_copy(update=update) if assumptions else column)
    texts = [f"{list_names(names)}: {text}" for text, names in names_by_text.items()]
    return table.model_copy(update={"columns": tuple(columns), "notes": (*table.notes, *texts)})


def list_names(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MAX_LISTED_NAMES else [*names[:3], f"and {len(names) - 3:,} more"])


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _get_text(note: Note) -> str:
    return note.text if isinstance(note, Assumption) else note
