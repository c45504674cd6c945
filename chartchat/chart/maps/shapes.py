"""Region shapes: the bundled countries and US states, and the features of a table that was read from GeoJSON."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.geometry import GEOMETRY_COLUMN, decode_topology
from chartchat.data.table import Table

type Geometry = dict[str, Any]
type Ring = Sequence[Sequence[float]]
type AtlasName = Literal["countries-110m", "countries-50m", "us-states-10m"]

MAX_FEATURES = 20_000

# ISO 3166 territories that the atlas draws inside another country or omits, as (longitude, latitude). Model-written.
_TERRITORY_POSITIONS = {
    "BES": (-68.3, 12.2), "BVT": (3.4, -54.4), "CCK": (96.9, -12.2), "CXR": (105.6, -10.5), "GIB": (-5.35, 36.14),
    "GLP": (-61.6, 16.2), "GUF": (-53.1, 3.9), "MTQ": (-61.0, 14.6), "MYT": (45.2, -12.8), "REU": (55.5, -21.1),
    "SJM": (16.0, 78.6), "TKL": (-171.9, -9.2),
}  # fmt: skip


@dataclass(frozen=True)
class Bounds:
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def from_positions(cls, positions: Iterable[Sequence[float]]) -> Bounds:
        xs, ys = zip(*(position[:2] for position in positions), strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [(self.west, self.south), (self.east, self.north)]

    @property
    def width(self) -> float:
        return self.east - self.west

    @property
    def height(self) -> float:
        return self.north - self.south

    @property
    def center(self) -> tuple[float, float]:
        return (self.west + self.east) / 2, (self.south + self.north) / 2

    @property
    def is_geographic(self) -> bool:
        return self.west >= -180.001 and self.east <= 360 and self.south >= -90.001 and self.north <= 90.001

    def add_margin(self, margin: float) -> Bounds:
        return Bounds(self.west - margin, self.south - margin, self.east + margin, self.north + margin)

    def intersects_bounds(self, other: Bounds) -> bool:
        return (
            self.west <= other.east
            and other.west <= self.east
            and self.south <= other.north
            and other.south <= self.north
        )


@dataclass(frozen=True, eq=False)
class Shape:
    """`geometry` is GeoJSON, with exterior rings clockwise, as d3-geo requires."""

    id: str
    geometry: Geometry

    @cached_property
    def area(self) -> float:
        """In square coordinate units, ignoring holes."""
        return sum(abs(_compute_signed_area(polygon[0])) for polygon in _iter_polygons(self.geometry))

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.from_positions(_iter_positions(self.geometry))

    @cached_property
    def mainland_bounds(self) -> Bounds:
        """The bounds of the polygons that are at least a quarter of the largest, so without distant islands."""
        exteriors = (polygon[0] for polygon in _iter_polygons(self.geometry) if polygon[0])
        rings = [(abs(_compute_signed_area(ring) * math.cos(math.radians(ring[0][1]))), ring) for ring in exteriors]
        largest = max((area for area, _ in rings), default=0)
        positions = [position for area, ring in rings if area >= largest / 4 for position in ring]
        bounds = Bounds.from_positions(positions) if positions else self.bounds
        crosses_antimeridian = bounds.is_geographic and bounds.width > 350 and bounds.south > -60
        return Bounds.from_positions(p for p in positions if p[0] > 0) if crosses_antimeridian else bounds

    @property
    def center(self) -> tuple[float, float]:
        """The centroid of the largest polygon, or else the center of the bounds."""
        ring = max(
            (polygon[0] for polygon in _iter_polygons(self.geometry)),
            key=lambda item: abs(_compute_signed_area(item)),
            default=(),
        )
        if not (area := _compute_signed_area(ring)) or Bounds.from_positions(ring).width > self.mainland_bounds.width:
            return self.mainland_bounds.center
        weights = [(a, b, a[0] * b[1] - b[0] * a[1]) for a, b in pairwise(ring)]
        x, y = (sum((a[axis] + b[axis]) * weight for a, b, weight in weights) / (6 * area) for axis in (0, 1))
        return round(x, 5), round(y, 5)

    def to_feature(self) -> dict[str, Any]:
        return {"type": "Feature", "id": self.id, "geometry": self.geometry}


@cache
def load_atlas(name: AtlasName) -> dict[str, Shape]:
    """Return the shapes of a bundled atlas by ISO alpha-3 code for countries, and by FIPS code for states."""
    topology = json.loads((Path(__file__).with_name("geometry") / f"{name}.json").read_bytes())
    features = decode_topology(topology)
    digits = 3 if name == "us-states-10m" else 2
    shapes = (
        Shape(item["properties"].get("a3", item["id"]), _round_geometry(item["geometry"], digits)) for item in features
    )
    return {shape.id: shape for shape in shapes}


def find_country_shape(code: str, *, is_detailed: bool) -> Shape | None:
    """Return the shape of the country `code`: from the coarse atlas if possible, unless `is_detailed`."""
    shape = (None if is_detailed else load_atlas("countries-110m").get(code)) or load_atlas("countries-50m").get(code)
    if shape is None and code in _TERRITORY_POSITIONS:
        return Shape(code, {"type": "Point", "coordinates": list(_TERRITORY_POSITIONS[code])})
    return shape


def list_geometry_tables(dataset: Dataset) -> list[Table]:
    """Return the stored tables that have a geometry column."""
    tables = (table for table in dataset.tables if not table.sql and table.row_count <= MAX_FEATURES)
    return [
        table for table in tables if any(item.id == GEOMETRY_COLUMN and item.type == "text" for item in table.columns)
    ]


def read_table_shapes(dataset: Dataset, table: Table, key: str | None) -> dict[str, Shape]:
    """Return the shapes of `table` by the normalized value of its column `key`, merging features with equal keys."""
    key_sql = quote_identifier(key) if key else "NULL"
    rows = dataset.run_query(
        f"SELECT {key_sql}, {GEOMETRY_COLUMN} FROM {quote_identifier(table.name)}", limit=None
    ).rows
    geometries = defaultdict(list)
    for index, (value, text) in enumerate(rows):
        if geometry := _parse_geometry(text):
            geometries[f"#{index}" if value is None else normalize_key(value)].append(geometry)
    return {
        name: Shape(str(index), parts[0] if len(parts) == 1 else {"type": "GeometryCollection", "geometries": parts})
        for index, (name, parts) in enumerate(geometries.items())
    }


def normalize_key(value: object) -> str:
    """Return `value` without the differences that do not separate two regions: case, spacing and leading zeros."""
    text = " ".join(str(int(value) if isinstance(value, float) and value.is_integer() else value).casefold().split())
    return text.lstrip("0") or "0" if text.isdigit() else text


def _parse_geometry(text: str | None) -> Geometry | None:
    """Return the GeoJSON geometry in `text`, rewound for d3-geo; None if it is missing or invalid."""
    try:
        geometry = _round_geometry(json.loads(text or ""), 6)
        for polygon in _iter_polygons(geometry):
            for index, ring in enumerate(polygon):
                if (_compute_signed_area(ring) > 0) == (index == 0):
                    ring.reverse()
        Bounds.from_positions(_iter_positions(geometry))
    except ValueError, TypeError, LookupError, RecursionError:
        return None
    return geometry


def _round_geometry(geometry: Geometry, digits: int) -> Geometry:
    def round_coordinates(value: list[Any]) -> list[Any]:
        if value and not isinstance(value[0], list):
            return [round(value[0], digits), round(value[1], digits)]
        return [round_coordinates(item) for item in value]

    if geometry["type"] == "GeometryCollection":
        return {
            "type": geometry["type"],
            "geometries": [_round_geometry(part, digits) for part in geometry["geometries"]],
        }
    return {"type": geometry["type"], "coordinates": round_coordinates(geometry["coordinates"])}


def _iter_polygons(geometry: Geometry) -> Iterator[list[Any]]:
    for part in geometry.get("geometries", ()):
        yield from _iter_polygons(part)
    if geometry["type"] in ("Polygon", "MultiPolygon"):
        yield from filter(None, [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"])


def _iter_positions(value: Any) -> Iterator[Sequence[float]]:
    if isinstance(value, dict):
        value = value.get("geometries") or value.get("coordinates", [])
    if value and isinstance(value[0], int | float):
        yield value
    elif value and isinstance(value[0], list) and value[0] and isinstance(value[0][0], int | float):
        yield from value
    else:
        for item in value:
            yield from _iter_positions(item)


def _compute_signed_area(ring: Ring) -> float:
    """Return the planar area of the closed `ring`: positive if it runs counterclockwise."""
    return sum(a[0] * b[1] - b[0] * a[1] for a, b in pairwise(ring)) / 2
