"""What the site predicts, column by column, for a camera near the given one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from garosu.arrays import F32, I32
from garosu.captures.alignment.evidence import BEARINGS, COLUMNS
from garosu.kernels import kernel

NOTHING = -1

_AZIMUTHS = (np.arange(COLUMNS) + 0.5) * (2 * np.pi / COLUMNS) - np.pi
_RAYS = np.array([np.sin(_AZIMUTHS), np.cos(_AZIMUTHS)], np.float32)
_SHORTEST_M = 0.05
_BEHIND_M = 0.5
_FARTHEST_M = 1e5


@dataclass(frozen=True, slots=True, eq=False)
class Sight:
    """Each is (eyes, COLUMNS)."""

    roof_up_m: F32
    roof_out_m: F32
    """0 where there is no roof."""
    corner_up_m: F32
    corner_out_m: F32
    wall_bearings: I32
    """Of the nearest wall, or `NOTHING`."""


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """Segments, (N, 2, 3), in metres east, north and up of the given camera."""

    roofs: F32
    walls: F32
    corners: F32
    """(N, 3): the tops of upright edges."""

    @classmethod
    def of(cls, triangles: F32, eyes: F32) -> Self:
        """Only what shows from one of (N, 2) eyes, which is a small part of a city."""
        # An absurd altitude overflows to numbers that the kernels would take for indices.
        triangles = triangles[(np.abs(triangles) < _FARTHEST_M).all(axis=(1, 2))]
        edges = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2)
        roofs = edges[(edges[..., 2] > 0).all(axis=2)]
        # Where the walls cross the camera's level. With one height for all, the highest is the nearest.
        crossing = edges[(edges[..., 0, 2] > 0) != (edges[..., 1, 2] > 0)]
        start, end = crossing[:, 0], crossing[:, 1]
        walls = (start + (end - start) * start[:, 2:] / (start - end)[:, 2:]).reshape(-1, 2, 3)
        walls[..., 2] = 1
        tops = np.where(start[:, 2:] > 0, start, end)[np.hypot(*(end - start)[:, :2].T) < _SHORTEST_M]
        roofs, walls = _showing(roofs, eyes), _showing(walls, eyes)
        return cls(roofs, walls, _only(tops, _corners(tops, eyes, _highest(walls, eyes, _RAYS)[2])[0]))

    def seen_from(self, eyes: F32) -> Sight:
        _, up_m, out_m = _highest(self.roofs, eyes, _RAYS)
        nearest, _, walls_out_m = _highest(self.walls, eyes, _RAYS)
        east, north = (self.walls[:, 1, :2] - self.walls[:, 0, :2]).T
        directions = np.append(np.arctan2(east, north), np.float32(0))
        half_turns = (directions[nearest] - _AZIMUTHS.astype(np.float32)) / np.float32(np.pi) + 2
        bearings = (half_turns * BEARINGS).astype(np.int32) % BEARINGS
        return Sight(
            up_m,
            out_m,
            *_corners(self.corners, eyes, walls_out_m)[1:],
            np.where(nearest == NOTHING, nearest, bearings),
        )


def _showing(segments: F32, eyes: F32) -> F32:
    segments = segments[np.hypot(*(segments[:, 1, :2] - segments[:, 0, :2]).T) > _SHORTEST_M]
    return _only(segments, _highest(segments, eyes, _RAYS)[0])


def _only(items: F32, owners: I32) -> F32:
    return items[np.unique(owners[owners != NOTHING])]


@kernel
def _corners(tops: F32, eyes: F32, walls_out_m: F32) -> tuple[I32, F32, F32]:
    """For each eye and ray: the tallest corner that no wall hides, and how far up and out it is."""
    owners = np.full(walls_out_m.shape, NOTHING, np.int32)
    ups, outs = np.zeros_like(walls_out_m), np.zeros_like(walls_out_m)
    for eye in range(len(eyes)):
        for index, top in enumerate(tops):
            east, north = top[0] - eyes[eye, 0], top[1] - eyes[eye, 1]
            column = int((np.arctan2(east, north) / (2 * np.pi) + 0.5) * COLUMNS) % COLUMNS
            out = np.sqrt(east * east + north * north)
            left, right = walls_out_m[eye, column - 1], walls_out_m[eye, (column + 1) % COLUMNS]
            if (min(left, right) == 0 or out < max(left, right) + _BEHIND_M) and top[2] > ups[eye, column]:
                owners[eye, column], ups[eye, column], outs[eye, column] = index, top[2], out
    return owners, ups, outs


@kernel
def _highest(segments: F32, eyes: F32, rays: F32) -> tuple[I32, F32, F32]:
    """For each eye and ray: the segment at the greatest elevation, and how far up and out it is."""
    shape = len(eyes), COLUMNS
    owners = np.full(shape, NOTHING, np.int32)
    ups, outs = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    per_radian = COLUMNS / (2 * np.pi)
    for eye in range(len(eyes)):
        x, y = eyes[eye]
        for index in range(len(segments)):
            ax, ay, az = segments[index, 0, 0] - x, segments[index, 0, 1] - y, segments[index, 0, 2]
            bx, by, bz = segments[index, 1, 0] - x, segments[index, 1, 1] - y, segments[index, 1, 2]
            # From here on, b is clockwise of a.
            if ay * bx < ax * by:
                ax, ay, az, bx, by, bz = bx, by, bz, ax, ay, az
            area = ay * bx - ax * by
            if area < 1e-3:
                continue
            start = (np.arctan2(ax, ay) + np.pi) * per_radian
            span = np.arctan2(area, ax * bx + ay * by) * per_radian
            for step in range(int(start + 0.5), int(start + span + 0.5)):
                column = step - COLUMNS if step >= COLUMNS else step
                east, north = rays[0, column], rays[1, column]
                past_a, to_b = ay * east - ax * north, bx * north - by * east
                scale = np.float32(1) / max(past_a + to_b, np.float32(1e-6))
                up, out = (az * to_b + bz * past_a) * scale, area * scale
                if owners[eye, column] == NOTHING or up * outs[eye, column] > ups[eye, column] * out:
                    owners[eye, column], ups[eye, column], outs[eye, column] = index, up, out
    return owners, ups, outs
