"""The options of one import: corrections, and the table names and column ids to preserve."""

import os
import re
from collections.abc import Sequence

from pydantic import Field

from chartchat.data.names import make_identifier
from chartchat.data.table import Correction, FrozenModel

_COLUMN_FIELDS = ("date_order", "decimal", "kind", "sentinel")


def _get_locale_tld() -> str:
    """Return the territory of the user's locale as a top-level domain, or "us" if it has none."""
    locales = " ".join(os.environ.get(name, "") for name in ("LC_ALL", "LC_CTYPE", "LANG"))
    territory = re.search(r"_([A-Z]{2})\b", locales)
    return territory[1].lower() if territory else "us"


class KnownTable(FrozenModel):
    """A table from an earlier import of the same source. `ids` maps column names to ids."""

    name: str
    title: str
    ids: dict[str, str]
    units: dict[str, str] = {}  # by column name


class ReadOptions(FrozenModel):
    corrections: tuple[Correction, ...] = ()
    known_tables: tuple[KnownTable, ...] = ()
    reserved_names: tuple[str, ...] = ()
    is_refresh: bool = False  # row numbers in `corrections` refer to an earlier version of the file
    tld: str = Field(default_factory=_get_locale_tld)  # the encoding detector's hint

    @property
    def encoding(self) -> str | None:
        return next((c.encoding for c in reversed(self.corrections) if c.encoding), None)

    def get_known_table(self, name: str) -> KnownTable | None:
        return next((table for table in self.known_tables if table.name == name), None)

    def assign_table_names(self, detected: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
        """Return a name for each (title, column names) in `detected`: the most similar known table's, or a new one."""
        pairs = [
            (self._score_similarity(known, *table), -index, -n)
            for index, table in enumerate(detected)
            for n, known in enumerate(self.known_tables)
        ]
        assigned: dict[int, str] = {}
        for similarity, index, n in sorted(pairs, reverse=True):
            if similarity > 0 and -index not in assigned and self.known_tables[-n].name not in assigned.values():
                assigned[-index] = self.known_tables[-n].name
        new = [index for index in range(len(detected)) if index not in assigned]
        unmatched = [known.name for known in self.known_tables if known.name not in assigned.values()]
        if len(new) == len(unmatched) == 1:
            assigned[new.pop()] = unmatched[0]
        for index in new:
            assigned[index] = make_identifier(
                detected[index][0], [*self.reserved_names, *assigned.values(), *unmatched]
            )
        return [assigned[index] for index in range(len(detected))]

    @staticmethod
    def _score_similarity(known: KnownTable, title: str, names: Sequence[str]) -> float:
        shared = len(known.ids.keys() & set(names)) / len(known.ids.keys() | set(names))
        return (known.title == title) + (shared if shared > 0.3 else 0)

    def assign_column_ids(self, table: str, names: Sequence[str]) -> list[str]:
        known = self.get_known_table(table)
        known_ids = known.ids if known else {}
        ids: dict[str, str] = {name: known_ids[name] for name in names if name in known_ids}
        used_ids = set(ids.values())
        for name in names:
            ids[name] = ids.get(name) or make_identifier(name, used_ids)
            used_ids.add(ids[name])
        return [ids[name] for name in names]

    def get_column_overrides(self, table: str, name: str, column_id: str) -> Correction:
        """Merge the corrections that apply to one column. Later corrections take precedence."""
        overrides: dict[str, object] = {}
        for correction in self.corrections:
            column = (correction.column or "").casefold()
            if is_correction_for(correction, table) and column in ("", name.casefold(), column_id):
                overrides |= correction.model_dump(include={"column", *_COLUMN_FIELDS}, exclude_none=True)
        return Correction.model_validate(overrides)


def is_correction_for(correction: Correction, table: str) -> bool:
    """Return whether `correction` applies to `table`. A table and its long form share their corrections."""
    return (correction.table or table).lower().removesuffix("_long") == table.removesuffix("_long")
