"""Build column names and units from header rows."""

import re
from collections import Counter
from itertools import pairwise

from chartchat.data.column_kinds import extract_unit, is_unit
from chartchat.data.names import split_words
from chartchat.data.reading.grid import Heading
from chartchat.data.reading.inference.cells import (
    CellType,
    Row,
    classify_cell,
    get_filled_indexes,
    normalize_whitespace,
)
from chartchat.data.reading.layout.header_rows import (
    NAME_ROW,
    PLACEHOLDER,
    TIME_NAME,
    Header,
    has_periods,
    has_unit_label,
    is_time_label,
)
from chartchat.data.reading.layout.row_schema import RowSchema

_TIME_NAMES: dict[CellType | None, str] = {CellType.DATE: "Date", CellType.YEAR: "Year"}


def build_headings(rows: list[Row], header: Header, schema: RowSchema, first_column: int) -> list[Heading]:
    """Return a heading for each column of `rows`, with an empty name where `header` gives none."""
    width = len(rows[0])
    tiers = [[normalize_whitespace(cell) for cell in rows[index]] for index in header.names]
    units = [normalize_whitespace(cell) for cell in rows[header.units]] if header.units is not None else [""] * width
    lower = [*tiers, units] if header.units is not None else tiers
    for depth, tier in enumerate(lower[:-1]):
        _fill_group_names(tier, lower[:depth], lower[depth + 1 :], schema)
    for upper, tier in pairwise(lower):
        if has_periods(upper, schema):
            _fill_under_periods(upper, tier, schema)
    # In a row that is mostly units, the other cells are names, unless the row says that it holds units.
    if header.units is not None and not has_unit_label(units, schema):
        tiers.append(["" if is_unit(cell) or classify_cell(cell) is CellType.NULL_MARKER else cell for cell in units])
        units = [cell if is_unit(cell) else "" for cell in units]
    headings = []
    for index in range(width):
        parts = [
            tier[index] for tier in tiers if tier[index] and not (len(tiers) > 1 and PLACEHOLDER.fullmatch(tier[index]))
        ]
        if (
            index == min(schema.used_columns, default=0)
            and parts
            and index in schema.value_types
            and NAME_ROW.fullmatch(parts[0])
        ):
            parts = [] if header.body_start > header.names[-1] + 2 else parts
        if (
            index == min(schema.used_columns, default=0)
            and header.body_start
            and is_time_label(rows[header.body_start - 1], schema)
        ):
            parts = [normalize_whitespace(rows[header.body_start - 1][index])]
        numeric = schema.value_types.get(index) is CellType.NUMBER
        unit = re.sub(r"^[(\[]?(?:in )?|[)\]]$", "", units[index]) if numeric or is_unit(units[index]) else ""
        name = _join_name_parts(parts) or ("" if units[index].lower() in ("unit", "units") else units[index])
        name = name or _TIME_NAMES.get(schema.value_types.get(index), "")
        headings.append(Heading(name, extract_unit(name) or unit or None, first_column + index))
    repeated = Counter(heading.name for heading in headings)
    return [
        Heading(
            f"{heading.name} ({unit})" if unit and heading.name and repeated[heading.name] > 1 else heading.name,
            None if (heading.unit or "").lower() in ("no.", "number") else heading.unit,
            heading.source,
        )
        for heading, unit in zip(headings, (unit.strip("()[]") for unit in units), strict=True)
    ]


def _join_name_parts(parts: list[str]) -> str:
    """Join a column's header cells into one name. Of `StartDate` and `Start Date`, only the later is kept."""
    keys = [split_words(part) for part in parts]
    kept = [
        part for index, part in enumerate(parts) if not any(later == keys[index] != [] for later in keys[index + 1 :])
    ]
    return " / ".join(dict.fromkeys(kept))


def _fill_group_names(tier: Row, above: list[Row], below: list[Row], schema: RowSchema) -> None:
    """Forward-fill the group names in `tier` across columns that have a name in `below`."""
    for index in range(1, len(tier)):
        same_group = all(row[index] == row[index - 1] for row in above)
        if (
            not tier[index]
            and same_group
            and any(row[index] for row in below)
            and index - 1 != min(schema.used_columns)
        ):
            tier[index] = tier[index - 1]


def _fill_under_periods(periods: Row, tier: Row, schema: RowSchema) -> None:
    """Copy a single phrase in `tier` under all `periods`, and let its label name replace a leading `Time`."""
    first, corner = min(schema.value_types), min(schema.used_columns)
    if get_filled_indexes(tier) == [first] and len({periods[index] for index in schema.value_types}) == len(
        schema.value_types
    ):
        for index in schema.value_types:
            tier[index] = tier[first]
    if tier[corner] and TIME_NAME.fullmatch(periods[corner]):
        periods[corner] = ""
