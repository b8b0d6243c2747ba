"""Where a photo's vertical and horizontal edges meet.

Points are homogeneous, measured from the middle of the image in units of its longest side.
"""

from typing import NamedTuple

import cv2
import numpy as np

from garosu.arrays import F32, F64, I64, U8
from garosu.kernels import kernel

_X, _Y, _NORMAL_X, _NORMAL_Y, _WEIGHT = range(5)
"""Rows of a (5, N) array of edges."""
_CELL_PX = 5
_LEAST_COHERENCE = 0.8
_FAINTEST = 2000.0
_TOLERANCE = 0.04
"""The sine of the angle by which an edge may miss its point."""
_FALLOFF = 5.0
"""Of an edge's weight, away from the middle."""
_INERTIA = 1e-3
_FEWEST_EDGES = 8
_MAP_SIDE = 16


def _grid(first: F64, second: F64) -> F32:
    return np.stack(np.meshgrid(first, second), axis=2).reshape(-1, 2).astype(np.float32)


# Rolled by up to 14 degrees; from a little downwards to steeply upwards.
_VERTICALS = np.insert(_grid(np.linspace(-0.25, 0.25, 13), np.linspace(-1.2, 0.3, 13)), 1, 1, axis=1)
# The inverse of how far to the side a horizontal point lies, and how far below the middle the horizon.
_NEARNESS, _HORIZON = _grid(np.tan(np.linspace(-1.35, 1.35, 45)), np.linspace(-0.1, 0.6, 8)).T


class Facade(NamedTuple):
    """The plane that most edges near the middle lie in."""

    vertical: F64
    horizontal: F64
    points: F32
    """(2, N): where those edges are."""
    weights: F32


def find_facade(gray: U8) -> Facade | None:
    small = cv2.pyrDown(gray)
    edges = _straight_cells(cv2.Scharr(small, cv2.CV_16S, 1, 0), cv2.Scharr(small, cv2.CV_16S, 0, 1))
    vertical = _best(edges.compress(np.abs(edges[_NORMAL_X]) > 0.8, axis=1), _VERTICALS)
    misses = _misses(edges, vertical)
    upright = edges.compress(misses < 1.5 * _TOLERANCE, axis=1)
    others = edges.compress(misses > 2.5 * _TOLERANCE, axis=1)
    if min(upright.shape[1], others.shape[1]) < _FEWEST_EDGES or abs(vertical[0]) > abs(vertical[1]):
        return None
    others[_WEIGHT] *= _beside(others, upright)
    roll = np.float32(vertical[0] / vertical[1])
    sideways = [1 + roll * _HORIZON * _NEARNESS, _HORIZON * _NEARNESS - roll, _NEARNESS]
    horizontal = _best(others, np.column_stack(sideways))
    level = others.compress(_misses(others, horizontal) < _TOLERANCE, axis=1)
    if level.shape[1] < _FEWEST_EDGES or abs(horizontal[1]) > 2 * abs(horizontal[0]):
        return None
    own = np.hstack([level, upright])
    return Facade(vertical / vertical[1], horizontal / horizontal[0], own[_X : _Y + 1], own[_WEIGHT])


def _beside(edges: F32, upright: F32) -> F32:
    """Kerbs, steps and road markings run level too, but have no verticals beside them."""

    def cells(of: F32) -> I64:
        column, row = ((of[_X : _Y + 1] + 0.5) * _MAP_SIDE).astype(np.int64)
        return row * _MAP_SIDE + column

    counts = np.bincount(cells(upright), minlength=_MAP_SIDE**2).reshape(_MAP_SIDE, -1)
    density = cv2.GaussianBlur(counts.astype(np.float32), (0, 0), 0.8)
    return np.minimum(density.ravel()[cells(edges)], 1.5) + np.float32(0.1)


@kernel
def _straight_cells(across: np.ndarray, down: np.ndarray) -> F32:
    """An edge for each small cell whose gradients all point one way."""
    height, width = across.shape
    side = max(height, width)
    edges = np.empty((5, (height // _CELL_PX) * (width // _CELL_PX)), np.float32)
    count = 0
    for top in range(1, height - _CELL_PX, _CELL_PX):
        for left in range(1, width - _CELL_PX, _CELL_PX):
            xx = xy = yy = np.float32(0)
            for row in range(top, top + _CELL_PX):
                for column in range(left, left + _CELL_PX):
                    gx, gy = np.float32(across[row, column]), np.float32(down[row, column])
                    xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
            energy, directed = xx + yy, np.sqrt((xx - yy) ** 2 + 4 * xy * xy)
            if energy > _FAINTEST * _CELL_PX**2 and directed > _LEAST_COHERENCE * energy:
                x, y = (left + (_CELL_PX - width) / 2) / side, (top + (_CELL_PX - height) / 2) / side
                # From the cosine of twice the angle.
                cosine = np.sqrt(min(max((1 + (xx - yy) / directed) / 2, 0), 1))
                straightness = (directed / energy - _LEAST_COHERENCE) / (1 - _LEAST_COHERENCE)
                edges[_X, count], edges[_Y, count] = x, y
                edges[_NORMAL_X, count], edges[_NORMAL_Y, count] = (
                    cosine,
                    np.copysign(np.sqrt(1 - cosine**2), xy),
                )
                edges[_WEIGHT, count] = straightness * np.exp(-_FALLOFF * (x * x + y * y))
                count += 1
    return edges[:, :count].copy()


def _best(edges: F32, candidates: F32) -> F64:
    """The candidate that most edges point at, moved to where they point."""
    point = candidates[_support(edges, candidates).argmax()].astype(np.float64)
    for tolerance in (2 * _TOLERANCE, _TOLERANCE, _TOLERANCE):
        _move_to_lines(edges, point, tolerance)
    return point


@kernel
def _misses(edges: F32, point: F64) -> F64:
    misses = np.empty(edges.shape[1])
    for i in range(len(misses)):
        dx, dy = point[0] - point[2] * edges[_X, i], point[1] - point[2] * edges[_Y, i]
        misses[i] = abs(dx * edges[_NORMAL_X, i] + dy * edges[_NORMAL_Y, i]) / np.sqrt(
            dx * dx + dy * dy + 1e-18
        )
    return misses


@kernel
def _support(edges: F32, points: F32) -> F32:
    support = np.empty(len(points), np.float32)
    xs, ys, normal_xs, normal_ys, weights = edges[0], edges[1], edges[2], edges[3], edges[4]
    for n in range(len(points)):
        x, y, w = points[n, 0], points[n, 1], points[n, 2]
        total = np.float32(0)
        for i in range(len(xs)):
            dx, dy = x - w * xs[i], y - w * ys[i]
            off = dx * normal_xs[i] + dy * normal_ys[i]
            reach = np.float32((1.5 * _TOLERANCE) ** 2) * (dx * dx + dy * dy) + np.float32(1e-9)
            total += weights[i] * max(np.float32(1) - off * off / reach, np.float32(0))
        support[n] = total
    return support


@kernel
def _move_to_lines(edges: F32, point: F64, tolerance: float) -> None:
    """To the least-squares crossing of the lines that pass near it. With none, it stays."""
    size = np.sqrt(point[0] ** 2 + point[1] ** 2 + point[2] ** 2)
    x, y, w = point[0] / size, point[1] / size, point[2] / size
    aa, bb, cc = _INERTIA * (1 - x * x), _INERTIA * (1 - y * y), _INERTIA * (1 - w * w)
    ab, ac, bc = -_INERTIA * x * y, -_INERTIA * x * w, -_INERTIA * y * w
    for i in range(edges.shape[1]):
        a, b = edges[_NORMAL_X, i], edges[_NORMAL_Y, i]
        c = -a * edges[_X, i] - b * edges[_Y, i]
        reach = (x - w * edges[_X, i]) ** 2 + (y - w * edges[_Y, i]) ** 2 + 1e-3
        miss = (a * x + b * y + c * w) ** 2 / (reach * tolerance**2)
        weight = edges[_WEIGHT, i] / (reach * (1 + miss) ** 2)
        aa, bb, cc = aa + weight * a * a, bb + weight * b * b, cc + weight * c * c
        ab, ac, bc = ab + weight * a * b, ac + weight * a * c, bc + weight * b * c
    # Products with the adjugate converge on the smallest eigenvector.
    for _ in range(4):
        x, y, w = (
            (bb * cc - bc * bc) * x + (ac * bc - ab * cc) * y + (ab * bc - ac * bb) * w,
            (ac * bc - ab * cc) * x + (aa * cc - ac * ac) * y + (ab * ac - aa * bc) * w,
            (ab * bc - ac * bb) * x + (ab * ac - aa * bc) * y + (aa * bb - ab * ab) * w,
        )
    size = np.sqrt(x * x + y * y + w * w)
    point[0], point[1], point[2] = x / size, y / size, w / size
