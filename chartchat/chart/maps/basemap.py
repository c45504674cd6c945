"""The outline and the projection that frame a set of regions or points."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from chartchat.chart.maps import shapes
from chartchat.chart.maps.matching import RegionMatch
from chartchat.chart.maps.shapes import Bounds, Shape
from chartchat.chart.spec import Spec
from chartchat.chart.theme import HEIGHT, WIDTH
from chartchat.data.dataset import Dataset

_WORLD = Bounds(-180, -56, 180, 84)
_CONTIGUOUS_US = Bounds(-125, 24, -66, 50)
_MAX_REGIONAL_SPAN = 150  # degrees of longitude; wider data gets the world
_MAX_AZIMUTHAL_SPAN = 70
_MAX_DETAILED_SPAN = 60
_MAX_MERCATOR_SPAN = 20
_MAX_COUNTRY_SPAN = 100  # only the western end of a wider country has to be in view
_ANTARCTICA = "ATA"


@dataclass(frozen=True)
class Basemap:
    """`regions` maps the keys of a `RegionMatch` to members of `outline`. `view` is the visible area."""

    outline: Sequence[Shape]
    regions: dict[str, Shape]
    projection: Spec
    view: Bounds
    is_cropped: bool = False  # the outline extends beyond the plot, and must be clipped

    def measure_area(self, shape: Shape) -> int:
        """Return the approximate area of `shape` in square pixels. A line counts as its bounding square."""
        pixels_per_unit = min(WIDTH / (self.view.width or 1), HEIGHT / (self.view.height or 1))
        is_line = "Line" in shape.geometry["type"]
        return round(
            (max(shape.bounds.width, shape.bounds.height) ** 2 if is_line else shape.area) * pixels_per_unit**2
        )


def build_region_basemap(match: RegionMatch, dataset: Dataset) -> Basemap:
    if match.table:
        return _frame_own_shapes(shapes.read_table_shapes(dataset, match.table, match.key_column), [])
    if match.kind == "us_state":
        states = shapes.load_atlas("us-states-10m")
        return Basemap(list(states.values()), states, {"type": "albersUsa"}, _CONTIGUOUS_US)
    codes = set(match.keys.values())
    extents = [shape.mainland_bounds for shape in _find_countries(codes, is_detailed=False).values()]
    corners = [corner for item in extents for corner in item.corners[: 1 if item.width > _MAX_COUNTRY_SPAN else 2]]
    return _frame_countries(Bounds.from_positions(corners) if len(codes) > 1 and corners else _WORLD, codes)


def build_point_basemap(positions: Sequence[tuple[float, float]], dataset: Dataset) -> Basemap:
    """Frame `positions`, over the user's own geometry if the project has some in longitude and latitude."""
    extent = Bounds.from_positions(positions) if positions else _WORLD
    for table in shapes.list_geometry_tables(dataset):
        own = shapes.read_table_shapes(dataset, table, None)
        if any(
            shape.area and shape.bounds.is_geographic and shape.bounds.intersects_bounds(extent)
            for shape in own.values()
        ):
            return _frame_own_shapes(own, extent.corners)
    basemap = _frame_countries(extent, set())
    if basemap.view == _WORLD or not basemap.view.intersects_bounds(_CONTIGUOUS_US):
        return basemap
    states = _select_visible(shapes.load_atlas("us-states-10m").values(), basemap.view)
    return replace(basemap, outline=[*(shape for shape in basemap.outline if shape.id != "USA"), *states])


def _frame_own_shapes(own: dict[str, Shape], positions: Sequence[tuple[float, float]]) -> Basemap:
    corners = [*positions, *(corner for shape in own.values() for corner in shape.bounds.corners)]
    view = Bounds.from_positions(corners) if corners else _WORLD
    projection = _build_projection(view) if view.is_geographic else {"type": "identity", "reflectY": True}
    return Basemap(list(own.values()), own, {key: value for key, value in projection.items() if key != "fit"}, view)


def _frame_countries(extent: Bounds, codes: Collection[str]) -> Basemap:
    if extent.width > _MAX_REGIONAL_SPAN:
        view = _WORLD if extent.south >= _WORLD.south and extent.north <= _WORLD.north else Bounds(-180, -90, 180, 90)
    else:
        view = extent.add_margin(max(0.06 * max(extent.width, extent.height), 0.02 if extent.width else 5))
    is_detailed = max(view.width, view.height) <= _MAX_DETAILED_SPAN
    regions = _find_countries(codes, is_detailed=is_detailed)
    atlas = shapes.load_atlas("countries-50m" if is_detailed else "countries-110m") | regions
    outline = (shape for shape in atlas.values() if shape.id != _ANTARCTICA or view.south < _WORLD.south)
    visible = [shape for shape in _select_visible(list(outline), view) if shape.id not in regions]
    return Basemap([*visible, *regions.values()], regions, _build_projection(view), view, view.width < _WORLD.width)


def _find_countries(codes: Collection[str], *, is_detailed: bool) -> dict[str, Shape]:
    return {
        code: shape for code in sorted(codes) if (shape := shapes.find_country_shape(code, is_detailed=is_detailed))
    }


def _select_visible(candidates: Collection[Shape], view: Bounds) -> list[Shape]:
    """Return the shapes near `view`. The plot has its own aspect ratio, so it shows more than `view` on two sides."""
    surroundings = view.add_margin(max(0.4 * view.width, 1.2 * view.height))
    return [shape for shape in candidates if shape.bounds.intersects_bounds(surroundings)]


def _build_projection(view: Bounds) -> Spec:
    """Return an equal-area projection fitted to `view`, or Mercator where its distortion is negligible."""
    longitude, latitude = view.center
    if view.width > _MAX_REGIONAL_SPAN:
        projection: Spec = {"type": "equalEarth"}
    elif max(view.width, view.height) > _MAX_AZIMUTHAL_SPAN:
        projection = {"type": "equalEarth", "rotate": [round(-longitude, 2), 0, 0]}
    elif max(view.width, view.height) <= _MAX_MERCATOR_SPAN and abs(latitude) < 75:
        projection = {"type": "mercator"}
    else:
        projection = {"type": "azimuthalEqualArea", "rotate": [round(-longitude, 2), round(-latitude, 2), 0]}
    steps = [index / 4 for index in range(5)]
    grid = [
        [round(view.west + across * view.width, 4), round(max(-90, min(90, view.south + up * view.height)), 4)]
        for across in steps
        for up in (*steps, 0.4)  # the world is widest at the equator
    ]
    return projection | {
        "fit": {"type": "Feature", "properties": {}, "geometry": {"type": "MultiPoint", "coordinates": grid}}
    }
