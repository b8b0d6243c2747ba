"""The camera that best explains matches between a photo and points in space.

Each reference view gets its own estimate of the camera's position, loosely tied to the first view's, since
panoramas are misplaced by a little and matches on a repeating facade by a lot. They share all the rest.
"""

import numpy as np

from garosu.arrays import F32, F64, I64, Bools
from garosu.kernels import kernel
from garosu.search.geometry import solve
from garosu.search.walls import WORLD_FROM_VIEW, lift

HEADING, PITCH, ROLL, LOG_FOCAL, POSITIONS = range(5)
"""Of a camera's parameters: radians, the log of pixels, then metres east, north and up for each view."""
RIGHT, UP, POINT = 0, 1, 2
"""Columns of (N, 5) matches: pixels from the middle of the photo, then metres east, north and up."""

_NOISE_PX = 1.5
_FITTING_PX, _LEAST_FITTING = 4.0, 0.5
_AGREEING_M = 1.5
_MATCHES_PER_VIEW = 48
# A phone is held below a mapping car's mast, and nearly level. These are scales of Cauchy priors.
_HEIGHT_M, _HEIGHT_SPREAD_M = -0.9, 0.6
_ROLL_SPREAD = 0.1
_TIE_M = 0.1
_TURNS = (0.0, -0.6, 0.6)
"""First guesses at the heading, from the view's: from afar, a plane looks alike from left and right."""
_FIRST_LOOSENESS, _ROUNDS = 32.0, 12
_LONGEST_STEP = 0.3


@kernel
def matches_in_space(
    inliers: F32, depths_m: F32, view: int, east_m: float, north_m: float, width: int, height: int
) -> F64:
    """(N, 5): a sample of the inliers that have a depth, for a panorama that is this far from the origin."""
    matches, count = np.empty((_MATCHES_PER_VIEW, 5)), 0
    wanted = min(len(inliers), _MATCHES_PER_VIEW)
    for n in range(wanted):
        m = n * len(inliers) // wanted
        if depths_m[m] > 0:
            match = matches[count]
            match[RIGHT], match[UP] = inliers[m, 0] - (width - 1) / 2, (height - 1) / 2 - inliers[m, 1]
            x, y, depth_m = np.float64(inliers[m, 2]), np.float64(inliers[m, 3]), np.float64(depths_m[m])
            lift(x, y, depth_m, WORLD_FROM_VIEW[view], match[POINT:])
            match[POINT] += east_m
            match[POINT + 1] += north_m
            count += 1
    return matches[:count]


@kernel
def resect(matches: F64, starts: I64, focal_px: float, focal_spread: float) -> tuple[F64, F64, Bools]:
    """The parameters, their `_variances`, and which views agree with them.

    The first view's panorama is the origin. `focal_spread` is that of the logarithm of `focal_px`.
    """
    prior, views = (np.log(focal_px), focal_spread), len(starts) - 1
    alone, least_cost = np.zeros(POSITIONS + 3 * views), np.inf
    agrees = np.zeros(views, np.bool_)
    agrees[0] = True
    for turn in _TURNS:
        guess = _first_guess(matches[: starts[1]], turn, focal_px)
        cost, _, _ = _descend(guess, matches, starts, agrees[:1], prior)
        if cost < least_cost:
            least_cost = cost
            for i in range(len(alone)):
                alone[i] = guess[i if i < POSITIONS else POSITIONS + (i - POSITIONS) % 3]

    # A look-alike fits some camera well, and would bend this one: it is kept out, not just outvoted.
    agrees.fill(True)
    unused, fitting = np.zeros((len(alone), len(alone) + 1)), np.zeros(views)
    _add_matches(unused, fitting, alone, matches, starts, agrees, _FIRST_LOOSENESS / 2)
    for view in range(1, views):
        agrees[view] = fitting[view] >= _LEAST_FITTING
    while True:
        camera, is_settled = alone.copy(), True
        _, system, fitting = _descend(camera, matches, starts, agrees, prior)
        for view in range(views):
            own = POSITIONS + 3 * view
            apart_m = np.hypot(camera[own] - camera[POSITIONS], camera[own + 1] - camera[POSITIONS + 1])
            if agrees[view] and not (fitting[view] >= _LEAST_FITTING and apart_m < _AGREEING_M):
                agrees[view] = is_settled = False
        if is_settled or not agrees[0]:
            return camera, _variances(system), agrees


@kernel
def _variances(system: F64) -> F64:
    """Of the heading, and of the first view's east and north: from the diagonal of the inverse."""
    variances = np.empty(3)
    for n, wanted in enumerate((HEADING, POSITIONS, POSITIONS + 1)):
        unit = system.copy()
        for i in range(len(unit)):
            unit[i, -1] = i == wanted
        variances[n] = abs(solve(unit)[wanted])
    return variances


@kernel
def _first_guess(matches: F64, turn: float, focal_px: float) -> F64:
    """Facing the matches, from where they would look the size that they do."""
    means, squares = np.zeros(5), np.zeros(5)
    for m in range(len(matches)):
        for column in range(5):
            means[column] += matches[m, column] / len(matches)
            squares[column] += matches[m, column] ** 2 / len(matches)
    east, north, up = means[POINT], means[POINT + 1], means[POINT + 2]
    # By height, which walking along a street does not foreshorten.
    metres_per_px = np.sqrt((squares[POINT + 2] - up**2 + 0.01) / (squares[UP] - means[UP] ** 2 + 1))
    distance_m, bearing = max(focal_px * metres_per_px, 1.0), np.arctan2(east, north) + turn
    camera = np.zeros(POSITIONS + 3)
    camera[HEADING] = bearing - np.arctan2(means[RIGHT], focal_px)
    camera[PITCH] = np.arctan2(up - _HEIGHT_M, distance_m) - np.arctan2(means[UP], focal_px)
    camera[LOG_FOCAL] = np.log(focal_px)
    camera[POSITIONS] = east - distance_m * np.sin(bearing)
    camera[POSITIONS + 1] = north - distance_m * np.cos(bearing)
    camera[POSITIONS + 2] = _HEIGHT_M
    return camera


@kernel
def _descend(
    camera: F64, matches: F64, starts: I64, used: Bools, focal: tuple[float, float]
) -> tuple[float, F64, F64]:
    """Gauss-Newton in place, under tolerances that shrink. The cost, normal equations and shares fitted."""
    size, looseness = len(camera), _FIRST_LOOSENESS
    for rounds_left in range(_ROUNDS, -1, -1):
        system, fitting = np.zeros((size, size + 1)), np.zeros(len(used))
        cost = _pull(system, camera, LOG_FOCAL, focal[0], focal[1])
        cost += _pull(system, camera, ROLL, 0.0, _ROLL_SPREAD)
        cost += _pull(system, camera, POSITIONS + 2, _HEIGHT_M, _HEIGHT_SPREAD_M)
        for i in range(size):
            system[i, i] += 1e-6
        for i in range(POSITIONS + 3, size):
            first = POSITIONS + (i - POSITIONS) % 3
            apart_m = camera[i] - camera[first]
            weight = 1 / ((_TIE_M * looseness) ** 2 + apart_m**2)
            for row, sign in ((i, 1), (first, -1)):
                system[row, i] += sign * weight
                system[row, first] -= sign * weight
                system[row, size] -= sign * weight * apart_m
        cost += _add_matches(system, fitting, camera, matches, starts, used, looseness)
        if rounds_left:
            step, longest = solve(system), _LONGEST_STEP
            for i in range(POSITIONS):
                longest = max(longest, abs(step[i]))
            for i in range(size):
                camera[i] += step[i] * _LONGEST_STEP / longest
            looseness = max(looseness / 2, 1.0)
    return cost, system, fitting


@kernel
def _pull(system: F64, camera: F64, i: int, expected: float, spread: float) -> float:
    off = expected - camera[i]
    system[i, i] += 1 / (spread**2 + off**2)
    system[i, -1] += off / (spread**2 + off**2)
    return np.log1p((off / spread) ** 2)


@kernel
def _add_matches(
    system: F64, fitting: F64, camera: F64, matches: F64, starts: I64, used: Bools, looseness: float
) -> float:
    sin_h, sin_p, sin_r = np.sin(camera[HEADING]), np.sin(camera[PITCH]), np.sin(camera[ROLL])
    cos_h, cos_p, cos_r = np.cos(camera[HEADING]), np.cos(camera[PITCH]), np.cos(camera[ROLL])
    focal_px, cost = np.exp(camera[LOG_FOCAL]), 0.0
    # For each axis of the photo: the slopes by the shared four and by this view's three, then the error.
    slopes, sums = np.zeros((2, 8)), np.empty((7, 8))
    noise_px, fitting_px = _NOISE_PX * looseness, _FITTING_PX * looseness
    for view in range(len(used)):
        if not used[view]:
            continue
        own = POSITIONS + 3 * view
        sums.fill(0)
        for m in range(starts[view], starts[view + 1]):
            east, north = matches[m, POINT] - camera[own], matches[m, POINT + 1] - camera[own + 1]
            up = matches[m, POINT + 2] - camera[own + 2]
            # Undoing the heading, the pitch and the roll in turn.
            across, ahead = cos_h * east - sin_h * north, sin_h * east + cos_h * north
            depth, above = cos_p * ahead + sin_p * up, cos_p * up - sin_p * ahead
            if depth < 0.1:
                cost += 10
                continue
            zoom = focal_px / depth
            x, y = zoom * (cos_r * across - sin_r * above), zoom * (sin_r * across + cos_r * above)
            for axis, pixel, by_roll, of_across, of_above in (
                (RIGHT, x, -y, cos_r, -sin_r),
                (UP, y, x, sin_r, cos_r),
            ):
                by_across, by_above, by_depth = zoom * of_across, zoom * of_above, -pixel / depth
                by_ahead = cos_p * by_depth - sin_p * by_above
                slopes[axis, HEADING] = by_ahead * across - by_across * ahead
                slopes[axis, PITCH] = by_depth * above - by_above * depth
                slopes[axis, ROLL], slopes[axis, LOG_FOCAL] = by_roll, pixel
                slopes[axis, POSITIONS] = -cos_h * by_across - sin_h * by_ahead
                slopes[axis, POSITIONS + 1] = sin_h * by_across - cos_h * by_ahead
                slopes[axis, POSITIONS + 2] = -sin_p * by_depth - cos_p * by_above
                slopes[axis, 7] = matches[m, axis] - pixel
            squared = slopes[0, 7] ** 2 + slopes[1, 7] ** 2
            weight = 1 / (noise_px**2 + squared)
            cost -= np.log(weight * noise_px**2)
            fitting[view] += (squared < fitting_px**2) / (starts[view + 1] - starts[view])
            for i in range(7):
                first, second = weight * slopes[0, i], weight * slopes[1, i]
                for j in range(8):
                    sums[i, j] += first * slopes[0, j] + second * slopes[1, j]
        for i in range(7):
            row = i if i < POSITIONS else i + 3 * view
            for j in range(7):
                system[row, j if j < POSITIONS else j + 3 * view] += sums[i, j]
            system[row, -1] += sums[i, 7]
    return cost
