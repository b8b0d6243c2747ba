"""CityJSON 1.0 to 2.0, and CityJSONSeq, whose first line holds the CRS and the transform for the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from garosu.arrays import F64
from garosu.site.readers.contents import Axes, BadFeature, Contents, Face, as_text, text_fields
from garosu.site.readers.detail import Levels, finest


def parse(header: Any, features: Iterable[Any]) -> Contents:
    crs = as_text((header.get("metadata") or {}).get("referenceSystem"))
    contents = Contents([crs] if crs else [], Axes.USUALLY_EAST_FIRST)
    transform = header.get("transform") or {"scale": 1, "translate": 0}
    scale, shift = (np.array(transform[name], dtype=float) for name in ("scale", "translate"))
    for document in chain([header], features):
        vertices = np.array(document["vertices"], dtype=float).reshape(len(document["vertices"]), 3)
        _add_buildings(contents, document["CityObjects"], vertices * scale + shift)
    return contents


def _add_buildings(contents: Contents, objects: dict[str, Any], vertices: F64) -> None:
    for key, city_object in objects.items():
        label = as_text(key)
        with contents.skipping(label):
            if city_object["type"] == "Building":
                parts = [_levels(part, vertices) for part in _parts(city_object, objects)]
                own = _levels(city_object, vertices)
                contents.features.append(finest(label, label or None, _fields(city_object), own, parts))
            elif city_object["type"] == "BuildingPart" and not objects.keys() & city_object.get(
                "parents", ()
            ):
                raise BadFeature("is a part of a building that is not in the file")


def _parts(building: Any, objects: dict[str, Any]) -> Iterator[Any]:
    """Parts, and parts of parts. Rooms, storeys and installations are left out."""
    keys = list(building.get("children") or ())
    seen = set()
    for key in keys:
        if key not in seen and key in objects and objects[key]["type"] == "BuildingPart":
            seen.add(key)
            keys += objects[key].get("children") or ()
            yield objects[key]


def _levels(city_object: Any, vertices: F64) -> Levels:
    levels: dict[float, list[Face]] = defaultdict(list)
    for geometry in city_object.get("geometry") or ():
        for surface in filter(None, _outer_surfaces(geometry["type"], geometry["boundaries"])):
            levels[float(geometry["lod"])].append([_ring(ring, vertices) for ring in surface])
    return levels


def _outer_surfaces(kind: str, boundaries: Any) -> list[Any]:
    """A solid's first shell is its outside; the others are cavities."""
    if kind in ("MultiSurface", "CompositeSurface"):
        return boundaries
    if kind == "Solid":
        return boundaries[0] if boundaries else []
    if kind in ("MultiSolid", "CompositeSolid"):
        return [surface for solid in boundaries for surface in solid[0]]
    return []


def _ring(rows: list[int], vertices: F64) -> F64:
    if not 0 <= min(rows) <= max(rows) < len(vertices):
        raise BadFeature("refers to a vertex that is not in the file")
    return vertices[rows]


def _fields(building: Any) -> dict[str, str]:
    # One address in version 1.0, and a list of them since.
    address = building.get("address") or {}
    address = address[0] if isinstance(address, list) else address
    return text_fields({**address, **(building.get("attributes") or {})})
