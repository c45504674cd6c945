"""Chooses the geometry that a column's values name, and matches each value to a region, exactly or not at all."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from chartchat.chart.maps import shapes
from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.geography import find_region, list_regions
from chartchat.data.geometry import GEOMETRY_COLUMN
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError

type AtlasKind = Literal["country", "us_state"]

_MIN_MATCHED_SHARE = 0.5
_MIN_MATCHED_SHARE_OF_CODES = 0.9  # the two-letter codes of other countries' provinces often match by chance
_MAX_LISTED_PLACES = 5
_NAME_HINTS: dict[AtlasKind, re.Pattern[str]] = {
    "country": re.compile(r"countr|nation|iso", re.IGNORECASE),
    "us_state": re.compile(r"fips|(^|_)us(_|$)", re.IGNORECASE),
}
_STATE_NAME = re.compile(r"state", re.IGNORECASE)
_OUTSIDE_US_PROJECTION = ("60", "66", "69", "72", "78")  # FIPS codes of the territories that Albers USA omits


@dataclass(frozen=True)
class RegionMatch:
    """`keys` maps each matched value to its region: in the atlas `kind`, or in `table` by its `key_column`."""

    keys: dict[Any, str]
    kind: AtlasKind | None = None
    table: Table | None = None
    key_column: str | None = None


def match_regions(values: Collection[Any], field: str, dataset: Dataset) -> RegionMatch:
    """Return the best match for the distinct `values` of `field`. Raise InvalidRequestError if none fits, or two do."""
    present = [value for value in values if value is not None]
    hint = _get_geography_hint(field, dataset)
    own = [match for table in shapes.list_geometry_tables(dataset) for match in _match_table(present, table, dataset)]
    atlases = [_match_atlas(present, kind, is_expected=kind == hint) for kind in _NAME_HINTS]
    best = max([*own, *atlases], key=lambda match: (len(match.keys), match.table is not None, match.kind == hint))
    are_codes = best.kind not in (None, hint) and all(len(str(value).strip()) <= 2 for value in best.keys)
    share = _MIN_MATCHED_SHARE_OF_CODES if are_codes else 0 if best.kind == hint or best.table else _MIN_MATCHED_SHARE
    if not best.keys or len(best.keys) < share * len(present):
        examples = ", ".join(
            repr(str(value)[:40]) for value in [v for v in present if v not in best.keys][:_MAX_LISTED_PLACES]
        )
        source = "the features of your map file, or countries" if own else "countries"
        advice = "" if own else " For other regions, add a GeoJSON or TopoJSON file that names them."
        cause = f"holds values such as {examples}, which are not {source} or US states" if present else "has no values"
        raise InvalidRequestError(f"{field} cannot be mapped: it {cause}.{advice}")
    if best.kind and hint is None and len(atlases[0].keys) == len(atlases[1].keys):
        if _STATE_NAME.search(field):
            return atlases[1]
        raise InvalidRequestError(
            f"{field} could hold countries or US states, as {next(iter(best.keys))!r} is both. "
            "Name the column Country or State."
        )
    return best


def _get_geography_hint(field: str, dataset: Dataset) -> AtlasKind | None:
    columns = (column for table in dataset.tables for column in table.columns if column.id == field)
    inferred = {column.semantics.geography for column in columns}
    kinds = (kind for kind, name in _NAME_HINTS.items() if kind in inferred or name.search(field))
    return next(kinds, None)


def _match_atlas(values: list[Any], kind: AtlasKind, *, is_expected: bool) -> RegionMatch:
    """Match names and codes. Any small integer is a numeric code, so those count only if `is_expected`."""
    by_number = {region.numeric.lstrip("0"): region for region in list_regions(kind) if region.numeric and is_expected}
    keys = {}
    for value in values:
        region = by_number.get(shapes.normalize_key(value)) or find_region(str(value), kind)
        if region and (kind == "country" or region.numeric not in _OUTSIDE_US_PROJECTION):
            keys[value] = region.alpha3 if kind == "country" else region.numeric
    return RegionMatch(keys, kind)


def _match_table(values: list[Any], table: Table, dataset: Dataset) -> list[RegionMatch]:
    """Return a match on each property column of the geometry `table`, those with the most distinct values first."""
    columns = [
        column for column in table.columns if column.id != GEOMETRY_COLUMN and column.type in ("text", "integer")
    ]
    columns.sort(key=lambda column: -column.distinct)
    if not columns:
        return []
    names = ", ".join(quote_identifier(column.id) for column in columns)
    sql = f"SELECT {names} FROM {quote_identifier(table.name)} WHERE {GEOMETRY_COLUMN} IS NOT NULL"
    rows, normalized = dataset.run_query(sql, limit=None).rows, {value: shapes.normalize_key(value) for value in values}
    matches = []
    for index, column in enumerate(columns):
        known = {shapes.normalize_key(row[index]) for row in rows if row[index] is not None}
        matches.append(
            RegionMatch({value: key for value, key in normalized.items() if key in known}, None, table, column.id)
        )
    return matches
