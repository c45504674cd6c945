"""Converts GeoJSON and TopoJSON documents to records: one for each feature, with its geometry as GeoJSON text."""

import json
from itertools import accumulate
from typing import Any

from chartchat.errors import DataError

GEOMETRY_COLUMN = "geometry"

type Json = dict[str, Any]
type Position = list[float]

_ARC_DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}


def is_feature_document(document: object) -> bool:
    """Return whether `document` is a GeoJSON FeatureCollection or a TopoJSON Topology."""
    return isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Topology")


def build_feature_records(document: Json) -> list[Json]:
    """Return the id, scalar properties and geometry of each feature. Raise DataError if `document` is malformed."""
    try:
        features = decode_topology(document) if document["type"] == "Topology" else document["features"]
        return [_build_record(feature) for feature in features]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        name = "TopoJSON" if document["type"] == "Topology" else "GeoJSON"
        raise DataError(f"This file is not valid {name} ({type(error).__name__}: {error}). Export it again.") from error


def decode_topology(topology: Json) -> list[Json]:
    """Return the GeoJSON features of the object in `topology` that has the most geometries."""
    scale_x, scale_y = topology.get("transform", {}).get("scale", (1, 1))
    offset_x, offset_y = topology.get("transform", {}).get("translate", (0, 0))

    def decode_position(position: Any) -> Position:
        return [round(position[0] * scale_x + offset_x, 6), round(position[1] * scale_y + offset_y, 6)]

    def decode_arc(arc: list[Any]) -> list[Position]:
        is_delta_encoded = "transform" in topology
        positions = accumulate(arc, lambda a, b: (a[0] + b[0], a[1] + b[1])) if is_delta_encoded else arc
        return [decode_position(position) for position in positions]

    arcs = [decode_arc(arc) for arc in topology["arcs"]]

    def join_arcs(indexes: list[Any], depth: int) -> list[Any]:
        if depth:
            return [join_arcs(inner, depth - 1) for inner in indexes]
        line: list[Position] = []
        for index in indexes:  # consecutive arcs share an endpoint, and a negative index reverses its arc
            line[-1:] = arcs[index] if index >= 0 else arcs[~index][::-1]
        return line

    def decode_geometry(item: Json) -> Json | None:
        match kind := item.get("type"):
            case None:
                return None
            case "GeometryCollection":
                return {"type": kind, "geometries": list(filter(None, map(decode_geometry, item["geometries"])))}
            case "Point":
                return {"type": kind, "coordinates": decode_position(item["coordinates"])}
            case "MultiPoint":
                return {"type": kind, "coordinates": list(map(decode_position, item["coordinates"]))}
        return {"type": kind, "coordinates": join_arcs(item["arcs"], _ARC_DEPTHS[kind])}

    items = max((item.get("geometries", [item]) for item in topology["objects"].values()), key=len)
    return [
        {"id": item.get("id"), "properties": item.get("properties"), "geometry": decode_geometry(item)}
        for item in items
    ]


def _build_record(feature: Json) -> Json:
    properties = feature.get("properties") or {}
    record = {} if feature.get("id") is None else {"id": feature["id"]}
    record |= {name: value for name, value in properties.items() if not isinstance(value, dict | list)}
    geometry = feature.get("geometry")
    return record | {GEOMETRY_COLUMN: json.dumps(geometry, separators=(",", ":")) if geometry else None}
