"""Rewrites each map in an inlined spec as layers: an outline, the regions or points, and dots for small regions.

A stored map holds no geometry. It is a `geoshape` mark whose `shape` channel names a column of places, or any mark
with `longitude` and `latitude` channels. Places are matched when it is drawn, so the match follows a refresh.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartchat.chart import colors
from chartchat.chart.maps import basemap as basemaps
from chartchat.chart.maps import matching
from chartchat.chart.maps.basemap import Basemap
from chartchat.chart.pushdown import InlinedSpec, grouping, titles, views
from chartchat.chart.pushdown.escaping import truncate_label
from chartchat.chart.pushdown.inlining import iter_inlined_units
from chartchat.chart.pushdown.predicates import build_position_test, format_datum_access
from chartchat.chart.pushdown.tables import Row
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme
from chartchat.chart.units import get_at_path, iter_units
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError

UNMATCHED_PREFIX = "Not on the map: "

_MAX_NOTE_LENGTH = 110
_REGION, _FEATURE, _LONGITUDE, _LATITUDE = "__region", "__feature", "__longitude", "__latitude"
_AREA = "__area"
_MIN_VISIBLE_AREA, _MIN_LABELED_AREA = 30, 700  # square pixels
_UNIT_KEYS = ("mark", "encoding", "name")

type _Unit = tuple[Spec, list[Row]]


def _is_map_view(view: Spec) -> bool:
    """Return whether the unit `view` draws regions or points by their coordinates."""
    channels = dict(views.get_field_channels(view))
    return _is_choropleth(view) or channels.keys() >= {"longitude", "latitude"}


def draw_maps(inlined: InlinedSpec, dataset: Dataset, theme: Theme) -> InlinedSpec:
    """Return `inlined` with geometry added to its spec in place, and a note of the places that did not match."""
    spec = inlined.spec
    if not any(map(_is_map_view, views.walk_views(spec))):
        return inlined
    for unit in iter_units(spec):  # the checks find a layer's marks by name, and the outline shifts the default names
        get_at_path(spec, unit.path)["name"] = unit.name.removesuffix("_") or "main"
    rows = {id(view): view_rows for view, view_rows in iter_inlined_units(spec)}
    unmatched: list[Any] = []
    for frame in list(_iter_frames(spec)):
        units = [(view, rows[id(view)]) for view in views.walk_views(frame) if _is_map_view(view)]
        if units:
            unmatched += _MapBuilder(spec, dataset, theme).draw_frame(frame, units)
    names = tuple(dict.fromkeys("(blank)" if value is None else truncate_label(str(value), 60) for value in unmatched))
    if not names:
        return inlined
    note = _format_unmatched_note(names)
    titles.add_subtitle(spec, (note,))
    return replace(inlined, notes=(*inlined.notes, note), unmatched_places=names)


class _MapBuilder:
    def __init__(self, spec: Spec, dataset: Dataset, theme: Theme) -> None:
        self.spec, self.dataset, self.theme = spec, dataset, theme
        self.geometry_name = f"geometry-{len(spec.setdefault('datasets', {})) + 1}"

    def draw_frame(self, frame: Spec, units: list[_Unit]) -> list[Any]:
        """Rewrite `frame`, a view with one plot area, and its map `units`. Return the values that match no region."""
        choropleths = [unit for unit in units if _is_choropleth(unit[0])]
        unmatched = []
        if choropleths:
            values = {id(view): _get_places(view, rows) for view, rows in choropleths}
            distinct = list(dict.fromkeys(value for places in values.values() for value in places))
            match = matching.match_regions(distinct, _get_place_field(choropleths[0][0]), self.dataset)
            basemap = basemaps.build_region_basemap(match, self.dataset)
            keys = {value: key for value, key in match.keys.items() if key in basemap.regions}
            unmatched = [value for value in distinct if value not in keys]
        else:
            basemap = basemaps.build_point_basemap(
                [point for unit in units for point in _get_positions(*unit)], self.dataset
            )
            keys = {}
        self.spec["datasets"][self.geometry_name] = [shape.to_feature() for shape in basemap.outline]
        if "mark" in frame:
            frame, unit = _wrap_in_layer(frame)
            units = [(unit, units[0][1])]
        for view in [view for view in views.walk_views(frame) if "projection" in view]:
            basemap = replace(basemap, projection=view.pop("projection"), is_cropped=True)
        dots = []
        for view, rows in units:
            view["mark"] = {"clip": basemap.is_cropped} | (
                view["mark"] if isinstance(view["mark"], dict) else {"type": view["mark"]}
            )
            _remove_aggregates(view)
            if _is_choropleth(view):
                dots += self._join_regions(view, rows, keys, basemap)
            else:
                _filter_invalid_positions(view)
        frame["projection"] = basemap.projection
        frame["layer"] = [self._build_outline(basemap), *frame["layer"], *dots]
        return unmatched

    def _build_outline(self, basemap: Basemap) -> Spec:
        land = colors.mix_colors(self.theme.background, self.theme.muted, 0.4)
        mark = {
            "type": "geoshape",
            "fill": land,
            "stroke": self.theme.background,
            "strokeWidth": 0.5,
            "clip": basemap.is_cropped,
        }
        return {
            "name": "outline",
            "data": {"name": self.geometry_name},
            "mark": mark | {"tooltip": False, "aria": False},
        }

    def _join_regions(self, view: Spec, rows: list[Row], keys: dict[Any, str], basemap: Basemap) -> list[Spec]:
        """Point the `shape` of `view` at the geometry of each of `rows`. Return the layers of its dots and labels."""
        field = _get_place_field(view)
        _reject_duplicate_regions(self.spec, field, rows, keys)
        if sum(other is rows for _, other in iter_inlined_units(self.spec)) == 1:
            rows[:] = [row for row in rows if field not in row or row[field] in keys]
        encoding, steps = view["encoding"], view.get("transform", [])
        text = encoding.pop("text", None)
        for row in (row for row in rows if row.get(field) in keys):
            shape = basemap.regions[keys[row[field]]]
            row[_REGION], row[_AREA] = shape.id, basemap.measure_area(shape)
            if text or row[_AREA] < _MIN_VISIBLE_AREA:
                row[_LONGITUDE], row[_LATITUDE] = shape.center
        self._darken_ramp(encoding.get("color"))
        place = encoding.pop("shape") | {"type": "nominal"}
        shown = [place, *(definition for channel, definition in views.get_field_channels(view) if channel != "tooltip")]
        encoding.setdefault(
            "tooltip", [{key: item[key] for key in ("field", "type", "title") if key in item} for item in shown]
        )
        dots = copy.deepcopy({key: value for key, value in view.items() if key != "params"})
        lookup = {"lookup": _REGION, "from": {"data": {"name": self.geometry_name}, "key": "id"}, "as": _FEATURE}
        view["transform"] = [*steps, {"filter": f"isValid(datum.{_REGION})"}]
        # Vega-Lite cannot compile a lookup inside a facet, so the outermost one takes it.
        facets = (other for other in views.walk_views(self.spec) if "facet" in other)
        owner = next(
            (other for other in facets if any(inner is view for inner in views.walk_views(other, same_data=True))), view
        )
        owner["transform"] = [*owner.get("transform", []), lookup]
        # The midpoint of a diverging ramp is as pale as the land with no data.
        is_diverging = "domainMid" in (encoding.get("color", {}).get("scale") or {})
        stroke = self.theme.secondary_text_color if is_diverging else self.theme.background
        view["mark"] = {"stroke": stroke, "strokeWidth": 0.3 if is_diverging else 0.5} | view["mark"]
        encoding["shape"] = {"field": _FEATURE, "type": "geojson"}
        position = {name: {"field": f"__{name}", "type": "quantitative"} for name in ("longitude", "latitude")}
        layers = []
        if any(row.get(_AREA, _MIN_VISIBLE_AREA) < _MIN_VISIBLE_AREA for row in rows):
            mark = {
                "type": "circle",
                "size": 36,
                "opacity": 1,
                "stroke": self.theme.secondary_text_color,
                "strokeWidth": 0.6,
            }
            transform = [*steps, {"filter": f"datum.{_AREA} < {_MIN_VISIBLE_AREA}"}]
            layers.append(
                dots
                | {
                    "name": f"{view['name']}_dots",
                    "mark": mark,
                    "transform": transform,
                    "encoding": dots["encoding"] | position,
                }
            )
        if text:
            mark = {"type": "text", "fontSize": 10, "tooltip": False}
            if "field" in encoding.get("color", {}):
                fill = f"scale('color', {format_datum_access(views.get_field_name(encoding['color']))})"
                mark["color"] = {"expr": f"contrast('white', {fill}) > 3.2 ? 'white' : '#111111'"}
            transform = [*steps, {"filter": f"datum.{_AREA} >= {_MIN_LABELED_AREA}"}]
            layers.append(
                dots
                | {"name": "region_labels", "mark": mark, "transform": transform, "encoding": position | {"text": text}}
            )
        return layers

    def _darken_ramp(self, color: Spec | None) -> None:
        """Start the default ramp of `color` from a shade that differs from the land with no data."""
        scale = color.get("scale", {}) if color and color.get("type") == "quantitative" else None
        if color and scale is not None and scale.keys().isdisjoint({"range", "scheme", "domainMid"}):
            lightest, *rest = self.theme.ramp
            color["scale"] = scale | {"range": [colors.mix_colors(lightest, rest[0], 0.4), *rest]}


def _is_choropleth(view: Spec) -> bool:
    return views.get_mark_type(view) == "geoshape" and "field" in (view.get("encoding", {}).get("shape") or {})


def _get_place_field(view: Spec) -> str:
    return views.get_field_name(view["encoding"]["shape"])


def _get_places(view: Spec, rows: list[Row]) -> list[Any]:
    field = _get_place_field(view)
    return [row[field] for row in rows if field in row]


def _get_positions(view: Spec, rows: list[Row]) -> Iterator[tuple[float, float]]:
    channels = dict(views.get_field_channels(view))
    x, y = (views.get_field_name(channels[name]) for name in ("longitude", "latitude"))
    for row in rows:
        longitude, latitude = row.get(x), row.get(y)
        if (
            isinstance(longitude, int | float)
            and isinstance(latitude, int | float)
            and -180 <= longitude <= 360
            and abs(latitude) <= 90
        ):
            yield longitude, latitude


def _filter_invalid_positions(view: Spec) -> None:
    channels = dict(views.get_field_channels(view))
    test = build_position_test(*(views.get_field_name(channels[name]) for name in ("longitude", "latitude")))
    view["transform"] = [*view.get("transform", []), {"filter": test}]


def _iter_frames(view: Spec) -> Iterator[Spec]:
    if "mark" in view or "layer" in view:
        yield view
    else:
        for child in views.get_children(view):
            yield from _iter_frames(child)


def _wrap_in_layer(view: Spec) -> tuple[Spec, Spec]:
    """Turn the unit `view` into a layer of one unit, in place, inside a facet if it has one. Return both."""
    unit = {key: view.pop(key) for key in _UNIT_KEYS if key in view}
    params = view.pop("params", [])
    for param in params:
        (unit if "select" in param else view).setdefault("params", []).append(param)
    facets = {name: unit["encoding"].pop(name) for name in views.FACETS if name in unit["encoding"]}
    frame = view
    if facets:
        frame = view["spec"] = {key: view.pop(key) for key in ("width", "height", "projection", "view") if key in view}
        view["facet"] = facets.get("facet", facets)
        view.update({"columns": view["facet"].pop("columns")} if "columns" in view["facet"] else {})
    frame["layer"] = [unit]
    return frame, unit


def _remove_aggregates(view: Spec) -> None:
    """Remove the aggregates of `view`, whose rows are already grouped: aggregating would drop the added fields."""
    renamed = {}
    for _, definition in views.get_field_channels(view):
        if "aggregate" in definition:
            definition.setdefault("title", grouping.get_default_title(definition))
            definition.setdefault("type", "quantitative")
            renamed[f"{definition.pop('aggregate')}_{definition['field']}"] = views.get_field_name(definition)
    views.rename_field_references([view["mark"], view["encoding"]], renamed)


def _reject_duplicate_regions(spec: Spec, field: str, rows: list[Row], keys: dict[Any, str]) -> None:
    """Raise InvalidRequestError if two of `rows` in one panel match the same region, where one would hide the other."""
    channels = (pair for view in views.walk_views(spec) for pair in views.get_field_channels(view))
    panel_fields = ["__part", *(views.get_field_name(item) for name, item in channels if name in views.FACETS)]
    seen: dict[tuple[Any, ...], Any] = {}
    for row in (row for row in rows if row.get(field) in keys):
        region = (keys[row[field]], *map(row.get, panel_fields))
        if region in seen:
            cause = f"{seen[region]!r} and {row[field]!r} are one place. Merge them"
            cause = f"{row[field]!r} has several rows. Aggregate them" if seen[region] == row[field] else cause
            raise InvalidRequestError(f"A map shows one value for each region, but {cause}.")
        seen[region] = row[field]


def _format_unmatched_note(names: tuple[str, ...]) -> str:
    count = next(
        n for n in range(min(len(names), 30), 0, -1) if n == 1 or len(", ".join(names[:n])) <= _MAX_NOTE_LENGTH
    )
    rest = f" and {len(names) - count:,} more" if count < len(names) else ""
    return f"{UNMATCHED_PREFIX}{', '.join(names[:count])}{rest}"
