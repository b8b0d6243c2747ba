"""Faces in space made into triangles and a footprint."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from garosu.arrays import F32, F64, I32, I64
from garosu.geo import Position
from garosu.site.options import MAX_HEIGHT_M
from garosu.site.readers import outlines
from garosu.site.readers.contents import BadFeature, Face
from garosu.site.readers.placement import Placement
from garosu.site.solids import Outline, local_vertices, next_in_ring, open_rings, triangulate

_SEAM_M = 0.02
"""Cracks between faces that are narrower than twice this are closed in the footprint."""
_LEVEL_SHARE = 0.05
"""A triangle covers ground if its shadow is at least this share of its area; walls lean less."""
_MAX_ELEVATION_M = 10_000


@dataclass(frozen=True, slots=True)
class Mesh:
    corners: F64
    """(T, 3, 3): longitude, latitude and metres up of each triangle's corners."""
    footprint: Outline

    @property
    def height_m(self) -> float:
        return float(np.ptp(self.corners[..., 2]))


def mesh_of(faces: Sequence[Face], placement: Placement) -> Mesh:
    # Files often give a face twice: in the solid, and again as a wall or roof.
    faces = list({face[0].tobytes(): face for face in faces if len(face[0]) >= 3}.values())
    faces = [[ring for ring in face if len(ring) >= 3] for face in faces]
    if not faces:
        raise BadFeature("has no face with three corners")
    rings = [ring for face in faces for ring in face]
    ring_of_point = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    face_of_ring = np.repeat(np.arange(len(faces)), [len(face) for face in faces])
    if (size := np.bincount(face_of_ring[ring_of_point]).max()) > outlines.MAX_POLYGON_POINTS:
        raise BadFeature(outlines.too_many_points(size))
    points = placement.on_earth(np.concatenate(rings))
    _check_extent(points)

    origin = Position(points[0, 1], points[0, 0])
    corners = _triangles(local_vertices(origin, points), ring_of_point, face_of_ring)
    footprint = shapely.transform(_shadow(corners), lambda plan: _in_degrees(origin, plan))
    return Mesh(_in_degrees(origin, corners), shapely.normalize(outlines.valid_area(footprint)))


def weld(meshes: Sequence[Mesh], origin: Position) -> tuple[F32, I32]:
    """Vertices round `origin`, each once, and triangles as rows of them."""
    corners = local_vertices(origin, np.concatenate([mesh.corners for mesh in meshes]).reshape(-1, 3))
    vertices, rows = np.unique(corners.astype(np.float32), axis=0, return_inverse=True)
    return vertices, rows.reshape(-1, 3).astype(np.int32)


def area_vectors(points: F64, ring_of_point: I64) -> F64:
    """(R, 3): each ring's normal, as long as the ring's area (Newell's method)."""
    starts = np.flatnonzero(np.diff(ring_of_point, prepend=-1))
    return np.add.reduceat(np.cross(points, points[next_in_ring(ring_of_point)]), starts) / 2


def _check_extent(points: F64) -> None:
    if not (outlines.on_earth(points).all() and (np.abs(points[:, 2]) < _MAX_ELEVATION_M).all()):
        raise BadFeature(outlines.OFF_EARTH)
    outlines.check_width(np.r_[points[:, :2].min(axis=0), points[:, :2].max(axis=0)])
    if (height_m := np.ptp(points[:, 2])) > MAX_HEIGHT_M:
        raise BadFeature(f"is {height_m:,.0f} m tall, and the limit is {MAX_HEIGHT_M:,.0f} m")


def _triangles(points: F64, ring_of_point: I64, face_of_ring: I64) -> F64:
    """(T, 3, 3) corners that face the way their faces do."""
    face_of_point = face_of_ring[ring_of_point]
    normals = area_vectors(points, ring_of_point)[np.diff(face_of_ring, prepend=-1) != 0]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    # Any two directions within a face will do, if they turn anticlockwise about its normal.
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True).clip(1e-12)
    face_from_local = np.stack([across, np.cross(normals, across), normals], axis=1)
    # Rounded, so that points on one edge stay in line.
    flat = np.einsum("nij,nj->ni", face_from_local[face_of_point], points).round(6)

    # Z holds each point's row, so that neighbouring faces keep exactly the same corners.
    numbered = np.column_stack([flat[:, :2], np.arange(len(flat))])
    rings = shapely.linearrings(numbered, indices=ring_of_point)
    polygons = shapely.polygons(rings, indices=face_of_ring)
    for face in np.flatnonzero(~shapely.is_valid(polygons)):
        mended = shapely.force_3d(outlines.valid_area(shapely.force_2d(polygons[face])))
        new = shapely.get_coordinates(mended, include_z=True)
        rows = len(points) + np.arange(len(new))
        polygons[face] = shapely.set_coordinates(mended, np.column_stack([new[:, :2], rows]))
        new[:, 2] = flat[face_of_point == face, 2].mean()
        points = np.concatenate([points, new @ face_from_local[face]])

    pieces = shapely.get_parts(shapely.remove_repeated_points(polygons))
    flat, ring_of_point, piece_of_ring = open_rings(pieces, include_z=True)
    if not len(flat):
        raise BadFeature("has no face with an area")
    return points[flat[:, 2].astype(np.int64)][triangulate(flat[:, :2], ring_of_point, piece_of_ring)]


def _shadow(corners: F64) -> Outline:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    level = np.abs(normals[:, 2]) > _LEVEL_SHARE * np.linalg.norm(normals, axis=1) + 1e-6
    shadow = shapely.union_all(shapely.polygons(corners[level, :, :2].round(3)), grid_size=0.001)
    shadow = shadow.buffer(_SEAM_M, join_style="mitre").buffer(-_SEAM_M, join_style="mitre").simplify(0.005)
    if shadow.is_empty:
        # Walls without a roof or a floor.
        return shapely.multipoints(corners[..., :2].reshape(-1, 2)).convex_hull.buffer(_SEAM_M, quad_segs=1)
    return shadow


def _in_degrees(origin: Position, points: F64) -> F64:
    placed = points.copy()
    placed[..., 1], placed[..., 0] = origin.degrees_at(points[..., 0], points[..., 1])
    return placed
