"""Ray casting: what a camera sees of the buildings around it."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import shapely

from garosu.arrays import F32, I32
from garosu.captures.capture import Pose
from garosu.errors import GarosuError
from garosu.geo import Position
from garosu.site.building import RAY_REACH_M, Building

try:
    from embreex import mesh_construction, rtcore, rtcore_scene
except ImportError as error:
    raise GarosuError(f"Panoramas need embreex, which has no build for Linux on Arm: {error}") from error

MISS = -1

_GROUND_NEIGHBOURS = 7
_GROUND_SOFTENING_M = 10.0
# A passage through a building leaves more of the horizon open than this.
_ENCLOSED_SHARE = 0.95


class RayCaster:
    """Triangles, (T, 3, 3), that any number of threads may cast rays at."""

    def __init__(self, triangles: F32) -> None:
        self._scene = rtcore_scene.EmbreeScene(_device(), robust=True)
        if len(triangles):
            mesh_construction.TriangleMesh(self._scene, np.ascontiguousarray(triangles, np.float32))
        # The first cast builds the tree, and must not be raced.
        self.cast(np.eye(3, dtype=np.float32))

    def cast(self, rays: F32, origins: F32 | None = None, reach_m: float = RAY_REACH_M) -> tuple[I32, F32]:
        """The first triangle along each of (..., 3) unit rays, and its distance; else `MISS` and NaN."""
        flat = rays.reshape(-1, 3)
        starts = np.zeros_like(flat) if origins is None else origins.reshape(-1, 3)
        hits = self._scene.run(starts, flat, output=True)
        hit = (hits["geomID"] != MISS) & (hits["tfar"] <= reach_m)
        triangle = np.where(hit, hits["primID"], MISS)
        distance_m = np.where(hit, hits["tfar"], np.nan)
        return triangle.reshape(rays.shape[:-1]), distance_m.reshape(rays.shape[:-1])


@cache
def _device() -> object:
    return rtcore.EmbreeDevice()


class Scene:
    """Buildings in metres east, north and up of a camera."""

    def __init__(self, pose: Pose, buildings: Sequence[Building], reach_m: float = RAY_REACH_M) -> None:
        self.buildings = [building for building in buildings if len(building.triangles)]
        """Those that can be hit. `cast` answers with indices into this list."""
        self._position = pose.position
        self._reach_m = reach_m
        ground_m = local_ground_m(pose.position, self.buildings)
        camera_m = ground_m + pose.camera_height_m if pose.altitude_m is None else pose.altitude_m
        self._meshes = [
            _vertices_about(pose.position, b, (0 if b.has_elevation else ground_m) - camera_m)[b.triangles]
            for b in self.buildings
        ]
        self.triangles = np.concatenate([np.empty((0, 3, 3), np.float32), *self._meshes])
        self._caster = RayCaster(self.triangles)
        owners = np.repeat(np.arange(len(self._meshes)), [len(mesh) for mesh in self._meshes])
        # The extra entry is the one that index `MISS` finds.
        self._owner = np.append(owners, MISS).astype(np.int32)
        self.ground_m = ground_m
        self.height_above_ground_m = camera_m - ground_m

    def cast(self, rays: F32) -> tuple[I32, F32]:
        """The first building along each of (..., 3) unit rays, and its distance; else `MISS` and NaN."""
        triangle, distance_m = self._caster.cast(rays, reach_m=self._reach_m)
        return self._owner[triangle], distance_m

    def enclosing_building(self) -> Building | None:
        """The building that has the camera within its walls. Arcades and courtyards are outside."""
        azimuths = np.linspace(0, 2 * np.pi, 120, endpoint=False, dtype=np.float32)
        horizon = np.stack([np.sin(azimuths), np.cos(azimuths), np.zeros_like(azimuths)], axis=1)
        footprints = shapely.from_wkb([building.footprint for building in self.buildings])
        for index in np.flatnonzero(shapely.contains_xy(footprints, self._position.lon, self._position.lat)):
            walls, _ = RayCaster(self._meshes[index]).cast(horizon, reach_m=np.inf)
            if np.mean(walls != MISS) >= _ENCLOSED_SHARE:
                return self.buildings[index]
        return None


def local_ground_m(position: Position, buildings: Sequence[Building]) -> float:
    """The height at which the buildings near a position stand; 0 if none has an elevation.

    A weighted median, so that one deep basement or floating annexe does not move it.
    """
    solids = [_vertices_about(position, b) for b in buildings if b.has_elevation and len(b.triangles)]
    if not solids:
        return 0.0
    distances_m = np.array([np.hypot(solid[:, 0], solid[:, 1]).min() for solid in solids])
    nearest = np.argsort(distances_m)[:_GROUND_NEIGHBOURS]
    bases_m = [solids[index][:, 2].min() for index in nearest]
    weights = 1 / (distances_m[nearest] + _GROUND_SOFTENING_M)
    return float(np.quantile(bases_m, 0.5, weights=weights, method="inverted_cdf"))


def _vertices_about(position: Position, building: Building, lift_m: float = 0.0) -> F32:
    east_m, north_m = position.offsets_m(building.origin.lat, building.origin.lon)
    return building.vertices + np.array([east_m, north_m, lift_m], np.float32)


def label_image(label_at: Callable[[F32, F32], I32], width: int, height: int, cell: int) -> I32:
    """`label_at(x, y)` for every pixel, asking mostly at the corners of square cells.

    Only cells whose corners disagree are filled in pixel by pixel. Edges are exact, but a speck that
    fits between the corners is missed.
    """
    rows, columns = -(-height // cell), -(-width // cell)
    corner_x = np.minimum(np.arange(columns + 1, dtype=np.float32) * cell, width - 1)
    corner_y = np.minimum(np.arange(rows + 1, dtype=np.float32) * cell, height - 1)
    corners = label_at(corner_x, corner_y[:, None])
    first = corners[:-1, :-1]
    mixed = (first != corners[:-1, 1:]) | (first != corners[1:, :-1]) | (first != corners[1:, 1:])
    labels = first.repeat(cell, axis=1).repeat(cell, axis=0)
    row, column = np.nonzero(mixed)
    step = np.arange(cell)
    x = (column[:, None, None] * cell + step).astype(np.float32)
    y = (row[:, None, None] * cell + step[:, None]).astype(np.float32)
    labels.reshape(rows, cell, columns, cell)[row, :, column, :] = label_at(x, y)
    return labels[:height, :width]
