"""Footprints and heights made into closed triangle meshes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from garosu.arrays import F64, I64
from garosu.geo import Position
from garosu.site.building import Building

Outline: TypeAlias = shapely.Polygon | shapely.MultiPolygon
"""Valid, not empty, and in longitude and latitude."""

Geometries = NDArray[np.object_]


@dataclass(frozen=True, slots=True)
class Prism:
    outline: Outline
    bottom_m: float
    top_m: float


@dataclass(frozen=True, slots=True)
class Massing:
    """A building as upright prisms. With none, it hides nothing."""

    id: str
    footprint: Outline
    prisms: Sequence[Prism]
    has_elevation: bool = False
    attributes: Mapping[str, str] = field(default_factory=dict)


def extrude(
    building_id: str,
    footprint: Outline,
    height_m: float,
    *,
    ground_m: float | None = None,
    attributes: Mapping[str, str] | None = None,
) -> Building:
    """One flat-roofed building, standing on the local ground unless `ground_m` gives its elevation."""
    bottom_m = ground_m or 0.0
    prisms = [Prism(footprint, bottom_m, bottom_m + height_m)]
    return extrude_all([Massing(building_id, footprint, prisms, ground_m is not None, attributes or {})])[0]


def extrude_all(massings: Sequence[Massing]) -> list[Building]:
    """Many at once, which is far quicker. A building does not depend on the others in the batch."""
    prisms = [prism for massing in massings for prism in massing.prisms]
    corners, triangles, prism_of_corner = _prism_meshes(prisms)
    first_prism = np.cumsum([0, *(len(massing.prisms) for massing in massings)])
    first_corner = np.searchsorted(prism_of_corner, first_prism)
    first_triangle = np.searchsorted(prism_of_corner[triangles[:, 0]], first_prism)
    footprints = np.array([massing.footprint for massing in massings], dtype=object)

    buildings = []
    for massing, origin, wkb, (start, stop), faces in zip(
        massings,
        origins_of(footprints),
        shapely.to_wkb(footprints, output_dimension=2, byte_order=1),
        pairwise(first_corner),
        pairwise(first_triangle),
        strict=True,
    ):
        buildings.append(
            Building(
                id=massing.id,
                origin=origin,
                vertices=local_vertices(origin, corners[start:stop]).astype(np.float32),
                triangles=(triangles[slice(*faces)] - start).astype(np.int32),
                footprint=wkb,
                has_elevation=massing.has_elevation,
                attributes=dict(massing.attributes),
            )
        )
    return buildings


def origins_of(footprints: Geometries) -> list[Position]:
    """The middle of each footprint's bounds, the short way round the globe."""
    west, south, east, north = shapely.bounds(footprints).T
    lons = np.where(east - west > 180, west, (west + east) / 2)
    return [Position(*pair) for pair in zip(((south + north) / 2).tolist(), lons.tolist(), strict=True)]


def local_vertices(origin: Position, points: F64) -> F64:
    """(N, 3) longitude, latitude and up, as metres east, north and up."""
    vertices = points.copy()
    vertices[:, 0], vertices[:, 1] = origin.offsets_m(points[:, 1], points[:, 0])
    return vertices


def triangulate(points: F64, ring_of_point: I64, polygon_of_ring: I64) -> I64:
    """(T, 3) rows of (N, 2) `points`, anticlockwise, that cover valid polygons. First rings are shells."""
    if not len(points):
        return np.empty((0, 3), np.int64)
    # GEOS adds no points and carries Z along, so Z can hold each point's row.
    rings = shapely.linearrings(np.column_stack([points, np.arange(len(points))]), indices=ring_of_point)
    pieces = shapely.constrained_delaunay_triangles(shapely.polygons(rings, indices=polygon_of_ring))
    triangles = shapely.get_coordinates(pieces, include_z=True)[:, 2].reshape(-1, 4)[:, :3].astype(np.int64)
    u, v = (points[triangles[:, corner]] - points[triangles[:, 0]] for corner in (1, 2))
    clockwise = u[:, 0] * v[:, 1] < u[:, 1] * v[:, 0]
    triangles[clockwise] = triangles[clockwise, ::-1]
    return triangles


def open_rings(polygons: Geometries, *, include_z: bool = False) -> tuple[F64, I64, I64]:
    """Points without the one that closes each ring, the ring of each point, and the polygon of each ring."""
    rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
    points, ring_of_point = shapely.get_coordinates(rings, include_z=include_z, return_index=True)
    not_last = np.diff(ring_of_point, append=-1) == 0
    return points[not_last], ring_of_point[not_last], polygon_of_ring


def next_in_ring(ring_of_point: I64) -> I64:
    """The row of the point that follows each point, round its ring."""
    following = np.arange(len(ring_of_point)) + 1
    following[np.diff(ring_of_point, append=-1) != 0] = np.flatnonzero(np.diff(ring_of_point, prepend=-1))
    return following


def _prism_meshes(prisms: Sequence[Prism]) -> tuple[F64, I64, I64]:
    """Corners as longitude, latitude and up; outward triangles; each corner's prism. All in prism order."""
    outlines = np.array([prism.outline for prism in prisms], dtype=object)
    polygons, prism_of_polygon = shapely.get_parts(outlines, return_index=True)
    polygons = shapely.orient_polygons(shapely.remove_repeated_points(polygons))
    points, ring_of_point, polygon_of_ring = open_rings(polygons)
    prism_of_point = prism_of_polygon[polygon_of_ring[ring_of_point]]

    # Point i gives corner 2i on the floor and corner 2i + 1 on the roof.
    levels_m = np.array([(prism.bottom_m, prism.top_m) for prism in prisms]).reshape(-1, 2)
    corners = np.column_stack([points.repeat(2, axis=0), levels_m[prism_of_point].ravel()])
    prism_of_corner = prism_of_point.repeat(2)

    here, ahead = 2 * np.arange(len(points)), 2 * next_in_ring(ring_of_point)
    walls = np.column_stack([here, ahead, ahead + 1, here, ahead + 1, here + 1]).reshape(-1, 3)
    floors = 2 * triangulate(points, ring_of_point, polygon_of_ring)
    triangles = np.concatenate([walls, floors + 1, floors[:, ::-1]])
    return corners, triangles[np.argsort(prism_of_corner[triangles[:, 0]], kind="stable")], prism_of_corner
