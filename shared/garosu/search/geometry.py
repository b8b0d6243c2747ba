"""Finds the plane-to-plane map that most tentative matches agree on."""

import numpy as np

from garosu.arrays import F32, F64, I32, U16, Bools
from garosu.features.descriptor import POINT_UNITS_PER_PX
from garosu.kernels import kernel

QX, QY, RX, RY, SCALE, LOG_SCALE, WEIGHT = range(7)
"""Rows of a (7, M) array of matches: query and reference pixels, the ratio of their sigmas, a weight."""

FEWEST_INLIERS = 3
_PROPOSALS = 10
_REFITS = 3
# A scale and shift hold only near their own match, so their tolerance grows with distance.
_PROPOSAL_PX, _PROPOSAL_SLOPE = 8.0, 0.17
_INLIER_PX = 9.0
_LOG_SCALE_ERROR = 0.42
_MOST_SQUEEZE = 3.0
_CELL_PX = 32
_CELLS = 2**16 // POINT_UNITS_PER_PX // _CELL_PX
# The fit works in hundreds of pixels. With few inliers, these pull it towards a plain scale and shift.
_FIT_UNIT_PX, _LINEAR_PRIOR, _PERSPECTIVE_PRIOR = 100.0, 0.03, 5.0


@kernel
def tabulate(query_points: U16, reference_points: U16, matches: I32) -> F32:
    table = np.empty((7, len(matches)), np.float32)
    for m in range(len(matches)):
        query, reference = query_points[matches[m, 0]], reference_points[matches[m, 1]]
        table[QX, m], table[QY, m] = query[0] / POINT_UNITS_PER_PX, query[1] / POINT_UNITS_PER_PX
        table[RX, m], table[RY, m] = reference[0] / POINT_UNITS_PER_PX, reference[1] / POINT_UNITS_PER_PX
        table[SCALE, m] = reference[2] / query[2]
        table[LOG_SCALE, m] = np.log(table[SCALE, m])
        # 1 at a typical distance for a true match, and a quarter at the limit.
        table[WEIGHT, m] = min((100 - matches[m, 2]) / 40, 1.5)
    return table


@kernel
def find_plane(table: F32) -> tuple[float, Bools, F64]:
    """The best map's score, its inliers, and the (3, 3) map from query to reference.

    Features are upright, so each match proposes a scale and shift. The best supported are refitted.
    """
    count = table.shape[1]
    inliers, support = np.zeros(count, np.bool_), np.empty(count, np.float32)
    for m in range(count):
        support[m] = _agree_with(table, m, inliers)
    best_score, best_inliers, best_map = 0.0, np.zeros(count, np.bool_), np.zeros((3, 3))
    plane = np.zeros((3, 3))
    for _ in range(min(_PROPOSALS, count)):
        proposer = int(np.argmax(support))
        if support[proposer] <= 0:
            break
        support[proposer] = 0
        _agree_with(table, proposer, inliers)
        if not _refit(table, inliers, plane):
            continue
        for m in range(count):
            # These would only lead to the same plane again.
            support[m] *= not inliers[m]
        score = _spread_score(table, inliers)
        if score > best_score:
            best_score, best_inliers, best_map = score, inliers.copy(), plane.copy()
    return best_score, best_inliers, best_map


@kernel
def _agree_with(table: F32, m: int, inliers: Bools) -> np.float32:
    """Marks the matches that agree with match m's scale and shift, and sums their weights."""
    qx, qy, rx, ry, scale, log_scale = (
        table[QX, m],
        table[QY, m],
        table[RX, m],
        table[RY, m],
        table[SCALE, m],
        table[LOG_SCALE, m],
    )
    near, slope = np.float32(_PROPOSAL_PX**2) * scale, np.float32(_PROPOSAL_SLOPE**2)
    total = np.float32(0)
    for j in range(len(inliers)):
        dx, dy = (table[QX, j] - qx) * scale, (table[QY, j] - qy) * scale
        error_x, error_y = table[RX, j] - rx - dx, table[RY, j] - ry - dy
        agrees = (error_x * error_x + error_y * error_y < near + slope * (dx * dx + dy * dy)) & (
            abs(table[LOG_SCALE, j] - log_scale) < np.float32(_LOG_SCALE_ERROR)
        )
        inliers[j] = agrees
        total += table[WEIGHT, j] * np.float32(agrees)
    return total


@kernel
def _refit(table: F32, inliers: Bools, plane: F64) -> bool:
    """Fits and reselects under a shrinking tolerance. False if no facade could look like the result."""
    for rounds_left in range(_REFITS - 1, -1, -1):
        scale = fit_plane(table, inliers, plane)
        if scale == 0:
            return False
        limit = np.float32((_INLIER_PX * (1 + 0.7 * rounds_left)) ** 2 * scale)
        most_ratio, scale_squared = np.float32(np.exp(2 * _LOG_SCALE_ERROR)), np.float32(scale * scale)
        a, b, c = np.float32(plane[0, 0]), np.float32(plane[0, 1]), np.float32(plane[0, 2])
        d, e, f = np.float32(plane[1, 0]), np.float32(plane[1, 1]), np.float32(plane[1, 2])
        g, h, i = np.float32(plane[2, 0]), np.float32(plane[2, 1]), np.float32(plane[2, 2])
        count = 0
        for m in range(len(inliers)):
            x, y = table[QX, m], table[QY, m]
            depth = g * x + h * y + i
            error_x, error_y = (
                (a * x + b * y + c) / depth - table[RX, m],
                (d * x + e * y + f) / depth - table[RY, m],
            )
            # A homography scales areas by the inverse cube of this depth.
            area_ratio = table[SCALE, m] * table[SCALE, m] * depth * depth * depth / scale_squared
            inliers[m] = (
                (error_x * error_x + error_y * error_y < limit)
                & (depth > np.float32(0.3))
                & (area_ratio < most_ratio)
                & (area_ratio * most_ratio > np.float32(1))
            )
            count += inliers[m]
        if count < FEWEST_INLIERS:
            return False
    return True


@kernel
def fit_plane(table: F32, inliers: Bools, plane: F64) -> float:
    """Writes a weighted least-squares homography, with depth 1 at the inliers' centre.

    Returns its scale there, or 0 if it mirrors or squeezes too much.
    """
    means, total = np.zeros(WEIGHT), 0.0
    for m in range(len(inliers)):
        if inliers[m]:
            total += table[WEIGHT, m]
            for row in range(WEIGHT):
                means[row] += table[WEIGHT, m] * table[row, m]
    for row in range(WEIGHT):
        means[row] /= total
    scale = np.exp(means[LOG_SCALE])

    # Normal equations for eight unknowns, with the right-hand side as a ninth column.
    system = np.zeros((8, 9))
    for m in range(len(inliers)):
        if inliers[m]:
            x, y = (table[QX, m] - means[QX]) / _FIT_UNIT_PX, (table[QY, m] - means[QY]) / _FIT_UNIT_PX
            for axis in range(2):
                target = (table[RX + axis, m] - means[RX + axis]) / (_FIT_UNIT_PX * scale)
                terms = (x, y, 1.0, -x * target, -y * target, target)
                places = (3 * axis, 3 * axis + 1, 3 * axis + 2, 6, 7, 8)
                for i in range(5):
                    for j in range(6):
                        system[places[i], places[j]] += table[WEIGHT, m] * terms[i] * terms[j]
    for i in (0, 1, 3, 4):
        system[i, i] += _LINEAR_PRIOR
    for i in (0, 4):
        system[i, 8] += _LINEAR_PRIOR
    for i in (6, 7):
        system[i, i] += _PERSPECTIVE_PRIOR
    h = solve(system)

    area = h[0] * h[4] - h[1] * h[3]
    if not h[0] ** 2 + h[1] ** 2 + h[3] ** 2 + h[4] ** 2 < area * (_MOST_SQUEEZE + 1 / _MOST_SQUEEZE):
        return 0.0
    for row in (2, 0, 1):
        per_x, per_y = h[3 * row] / _FIT_UNIT_PX, h[3 * row + 1] / _FIT_UNIT_PX
        centred = (
            per_x,
            per_y,
            (1.0 if row == 2 else h[3 * row + 2]) - per_x * means[QX] - per_y * means[QY],
        )
        for column in range(3):
            plane[row, column] = (
                centred[column]
                if row == 2
                else centred[column] * _FIT_UNIT_PX * scale + means[RX + row] * plane[2, column]
            )
    return scale * np.sqrt(area)


@kernel
def solve(system: F64) -> F64:
    """Gauss-Jordan. The matrix is positive definite, and Numba's own solver would need SciPy."""
    size = len(system)
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, size + 1):
                    system[row, column] -= factor * system[pivot, column]
    return np.array([system[row, size] / system[row, row] for row in range(size)])


@kernel
def _spread_score(table: F32, inliers: Bools) -> float:
    """Inliers in one cell of either image count 1, 1/2, 1/3...: a look-alike window is not a facade."""
    seen = np.zeros((2, _CELLS, _CELLS), np.uint16)
    score = 0.0
    for m in range(len(inliers)):
        if inliers[m]:
            crowd = 0
            for image in range(2):
                column, row = int(table[2 * image, m] / _CELL_PX), int(table[2 * image + 1, m] / _CELL_PX)
                seen[image, row, column] += 1
                crowd = max(crowd, seen[image, row, column])
            score += table[WEIGHT, m] / crowd
    return score
