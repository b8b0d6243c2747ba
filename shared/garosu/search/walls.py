"""The walls that a panorama saw, recovered from its keypoints' depths and its coverage masks."""

import numpy as np

from garosu.arrays import F32, F64, I64, U8, U16
from garosu.captures.sphere import world_from_camera
from garosu.captures.view_options import ViewOptions
from garosu.features.descriptor import COVERAGE_SIDE, DEPTH_UNITS_PER_M, POINT_UNITS_PER_PX
from garosu.kernels import kernel

_VIEWS = ViewOptions()
WORLD_FROM_VIEW = np.array([world_from_camera(yaw, pitch) for pitch, yaw in _VIEWS.directions_deg], float)
_VIEW_FOCAL_PX = _VIEWS.camera.pixels_per_radian
_VIEW_PX = _VIEWS.size

_SAMPLES_PER_VIEW = 32
_MOST_WALLS, _TRIALS, _FEWEST_SAMPLES = 4, 12, 6
_THICKNESS_M = 0.25
_STEP_M = 0.25
# Beyond its last keypoint, a mask may be of the wall round the corner.
_MOST_WIDENING_M, _MOST_HEIGHTENING_M = 2.0, 30.0


def pixels_from_directions(focal_px: float, width: int, height: int) -> F64:
    """(3, 3): from a camera's right, forward and up to its homogeneous pixels."""
    return np.array([[focal_px, width / 2, 0], [0, height / 2, -focal_px], [0, 1, 0]])


def view_from_world(view: int) -> F64:
    """(3, 3): from east, north and up of a panorama to the homogeneous pixels of one of its views."""
    return pixels_from_directions(_VIEW_FOCAL_PX, _VIEW_PX, _VIEW_PX) @ WORLD_FROM_VIEW[view].T


@kernel
def lift(x: float, y: float, depth_m: float, world_from_view: F64, point: F64) -> None:
    """Writes where a pixel of a view is, in metres east, north and up of its panorama."""
    right, up = (x - (_VIEW_PX - 1) / 2) / _VIEW_FOCAL_PX, ((_VIEW_PX - 1) / 2 - y) / _VIEW_FOCAL_PX
    forward_m = depth_m / np.sqrt(1 + right * right + up * up)
    for axis in range(3):
        turned = world_from_view[axis, 0] * right + world_from_view[axis, 1] + world_from_view[axis, 2] * up
        point[axis] = forward_m * turned


@kernel
def is_covered(coverage: U8, x_share: float, y_share: float) -> bool:
    column, row = x_share * COVERAGE_SIDE, y_share * COVERAGE_SIDE
    inside = 0 <= column < COVERAGE_SIDE and 0 <= row < COVERAGE_SIDE
    return inside and (coverage[int(row), int(column) // 8] & (128 >> int(column) % 8)) != 0


@kernel
def find_walls(rows: I64, views: I64, coverage: U8, starts: I64, points: U16, depths: U16) -> F32:
    """(W, 4, 3): upright rectangles, as `lift` places them. `rows` are of one building in one panorama."""
    samples, count = np.empty((len(rows) * _SAMPLES_PER_VIEW, 3)), 0
    for row in rows:
        start, stop = starts[row], starts[row + 1]
        for k in range(start, stop, (stop - start) // _SAMPLES_PER_VIEW + 1):
            x, y = points[k, 0] / POINT_UNITS_PER_PX, points[k, 1] / POINT_UNITS_PER_PX
            # Keypoints just outside the mask have the depth of a neighbour.
            if depths[k] and is_covered(coverage[row], x / _VIEW_PX, y / _VIEW_PX):
                lift(x, y, depths[k] / DEPTH_UNITS_PER_M, WORLD_FROM_VIEW[views[row]], samples[count])
                count += 1

    walls, found = np.empty((_MOST_WALLS, 4, 3), np.float32), 0
    while found < _MOST_WALLS and count >= _FEWEST_SAMPLES:
        members, east, north, along_east, along_north = _best_line(samples[:count])
        if members < _FEWEST_SAMPLES:
            break
        first, last, bottom, top, left_over = np.inf, -np.inf, np.inf, -np.inf, 0
        for n in range(count):
            x, y, z = samples[n, 0] - east, samples[n, 1] - north, samples[n, 2]
            if abs(x * along_north - y * along_east) < _THICKNESS_M:
                along = x * along_east + y * along_north
                first, last, bottom, top = min(first, along), max(last, along), min(bottom, z), max(top, z)
            else:
                for axis in range(3):
                    samples[left_over, axis] = samples[n, axis]
                left_over += 1
        count = left_over

        # Sideways at eye level, where neighbours hide the side walls; then up and down the middle.
        line, masks = (east, north, along_east, along_north), (rows, views, coverage)
        level, middle = max(bottom, 0.0), (first + last) / 2
        first -= _reach_m(line, first, level, -1.0, 0.0, _MOST_WIDENING_M, masks)
        last += _reach_m(line, last, level, 1.0, 0.0, _MOST_WIDENING_M, masks)
        bottom -= _reach_m(line, middle, bottom, 0.0, -1.0, _MOST_HEIGHTENING_M, masks)
        top += _reach_m(line, middle, top, 0.0, 1.0, _MOST_HEIGHTENING_M, masks)
        for corner, (along, z) in enumerate(((first, bottom), (last, bottom), (last, top), (first, top))):
            walls[found, corner, 0] = east + along * along_east
            walls[found, corner, 1] = north + along * along_north
            walls[found, corner, 2] = z
        found += 1
    return walls[:found]


@kernel
def _best_line(samples: F64) -> tuple[int, float, float, float, float]:
    """In plan, the line that most samples are on: how many, a point of it, and its direction."""
    count, best = len(samples), (0, 0.0, 0.0, 0.0, 0.0)
    for trial in range(_TRIALS):
        # Samples that are close in the list are of one view, and likely of one wall.
        i = trial * count // _TRIALS
        j = (i + 1 + trial % 5) % count
        east, north = samples[i, 0], samples[i, 1]
        length_m = np.hypot(samples[j, 0] - east, samples[j, 1] - north)
        if length_m > _THICKNESS_M:
            along_east, along_north = (samples[j, 0] - east) / length_m, (samples[j, 1] - north) / length_m
            members = 0
            for n in range(count):
                across = (samples[n, 0] - east) * along_north - (samples[n, 1] - north) * along_east
                members += abs(across) < _THICKNESS_M
            if members > best[0]:
                best = members, east, north, along_east, along_north
    return best


@kernel
def _reach_m(
    line: tuple[float, float, float, float],
    along: float,
    z: float,
    sideways: float,
    upwards: float,
    most_m: float,
    masks: tuple[I64, I64, U8],
) -> float:
    """How far one can go over a wall's plane while most of the views that see the point have it covered."""
    rows, views, coverage = masks
    gone_m = _STEP_M / 2
    while gone_m < most_m:
        at, up = along + sideways * gone_m, z + upwards * gone_m
        east, north, votes = line[0] + at * line[2], line[1] + at * line[3], 0
        for row in rows:
            axes = WORLD_FROM_VIEW[views[row]]
            forward = east * axes[0, 1] + north * axes[1, 1] + up * axes[2, 1]
            zoom = _VIEW_FOCAL_PX / _VIEW_PX / forward
            x_share = 0.5 + zoom * (east * axes[0, 0] + north * axes[1, 0] + up * axes[2, 0])
            y_share = 0.5 - zoom * (east * axes[0, 2] + north * axes[1, 2] + up * axes[2, 2])
            if forward > 0 and 0 <= x_share < 1 and 0 <= y_share < 1:
                votes += 2 if is_covered(coverage[row], x_share, y_share) else -1
        if votes <= 0:
            break
        gone_m += _STEP_M
    return gone_m - _STEP_M / 2
