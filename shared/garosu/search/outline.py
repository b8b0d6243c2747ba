"""From polygons, as a photo sees them, to outlines that do not overlap."""

from collections.abc import Sequence

import cv2
import numpy as np

from garosu.arrays import F32, F64, I32, I64, Bools
from garosu.kernels import kernel
from garosu.search.geometry import LOG_SCALE, QX, QY, RX, RY, SCALE, WEIGHT, fit_plane

FEWEST_INLIERS = 6
"""Fewer say nothing of where a building is."""
NO_OUTLINE = np.empty((0, 2), np.float32)
NO_OUTLINE.flags.writeable = False

_CELL_PX = 2.5
_SMOOTHING_CELLS = 1.5
_FRACTION_BITS = 4
_MOST_BUILDINGS = 255


class Sheet:
    """A photo, coarsely, on which buildings claim their pixels."""

    def __init__(self, photo_size: tuple[int, int]) -> None:
        columns, rows = (max(round(side / _CELL_PX), 1) for side in photo_size)
        self._photo_size = photo_size
        self._owners = np.zeros((rows, columns), np.uint8)
        self._numbers: dict[str, int] = {}

    def __contains__(self, building_id: str) -> bool:
        return building_id in self._numbers

    def claim(self, building_ids: Sequence[str], corner_counts: Sequence[int], corners: F64) -> None:
        """Each polygon takes what is still free, so list the nearest first. Corners are homogeneous."""
        layer = np.zeros_like(self._owners) if self._numbers else self._owners
        cells, spans = _clipped(corners, np.array(corner_counts, np.int64), *self._photo_size, *layer.shape)
        for polygon, start, stop in reversed(spans.tolist()):
            if len(self._numbers) < _MOST_BUILDINGS:
                number = self._numbers.setdefault(building_ids[polygon], len(self._numbers) + 1)
                cv2.fillPoly(layer, [cells[start:stop]], number, shift=_FRACTION_BITS)
        if layer is not self._owners:
            np.copyto(self._owners, layer, where=self._owners == 0)

    def claim_one(self, building_id: str, corners: F64) -> None:
        self.claim([building_id], [len(corners)], corners)

    def copy(self) -> "Sheet":
        other = Sheet(self._photo_size)
        other._owners, other._numbers = self._owners.copy(), dict(self._numbers)
        return other

    def share_taken(self, pixels: F32, building_id: str) -> float:
        """Of (M, 2) points, by any other building."""
        columns, rows = (pixels / _CELL_PX).astype(np.intp).T
        owners = self._owners.take(np.ravel_multi_index((rows, columns), self._owners.shape, "clip"))
        return np.count_nonzero(owners[owners != self._numbers.get(building_id, 0)]) / len(pixels)

    def outlines(self) -> dict[str, tuple[F32, float]]:
        """By building, as `corners_of` gives them."""
        return {id_: corners_of(self._owners == number) for id_, number in self._numbers.items()}


def corners_of(mask: Bools) -> tuple[F32, float]:
    """(N, 2) corners round its largest region, in fractions of its sides; and the share that they enclose."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), _SMOOTHING_CELLS, True) if contours else ()
    if len(corners) < 3:
        return NO_OUTLINE, 0.0
    # Contours run through the middles of cells, and an outline should reach the photo's edge.
    fractions = np.divide(
        np.reshape(corners, (-1, 2)), (mask.shape[1] - 1, mask.shape[0] - 1), dtype=np.float32
    )
    return fractions, cv2.contourArea(fractions)


def homogeneous(pixels: np.ndarray) -> F32:
    corners = np.ones((len(pixels), 3), np.float32)
    corners[:, :2] = pixels
    return corners


def hull_of(inliers: F32) -> F64:
    """(K, 3): round what matched, for want of a shape."""
    return homogeneous(cv2.convexHull(np.ascontiguousarray(inliers[:, :2]))[:, 0]).astype(float)


@kernel
def photo_from_view(inliers: F32) -> F64:
    """(3, 3): the homography of (M, 4) inliers; all zero, which shows nothing, if they bear none out.

    The fit holds a few close inliers to a scale and shift, so they give no sliver.
    """
    table, squares = np.empty((WEIGHT + 1, len(inliers)), np.float32), np.ones(2)
    for m in range(len(inliers)):
        for column in range(4):
            squares[column // 2] += (inliers[m, column] - inliers[m - 1, column]) ** 2
    scale = np.sqrt(squares[0] / squares[1])
    for m in range(len(inliers)):
        table[QX, m], table[QY, m], table[RX, m], table[RY, m] = (
            inliers[m, 2],
            inliers[m, 3],
            inliers[m, 0],
            inliers[m, 1],
        )
        table[SCALE, m], table[LOG_SCALE, m], table[WEIGHT, m] = scale, np.log(scale), 1
    plane = np.zeros((3, 3))
    fit_plane(table, np.ones(len(inliers), np.bool_), plane)
    return plane


@kernel
def _clipped(corners: F64, counts: I64, width: int, height: int, rows: int, columns: int) -> tuple[I32, I64]:
    """What is before the camera and in the photo: (K, 2) corners in fractions of a cell, and (P, 3) spans.

    A span is a polygon's number, and where its corners start and stop.
    """
    # An edge of the photo cuts a side of a polygon at most once.
    cells = np.empty((5 * len(corners) + 4 * len(counts), 2), np.int32)
    spans, shown, read, written = np.empty((len(counts), 3), np.int64), 0, 0, 0
    for polygon in range(len(counts)):
        left = corners[read : read + counts[polygon]]
        read += counts[polygon]
        for axis, sign, limit in ((0, 1, 0), (0, -1, width), (1, 1, 0), (1, -1, height)):
            left = _inside(left, axis, sign, limit)
        if 3 <= len(left) <= len(cells) - written:
            spans[shown, 0], spans[shown, 1], spans[shown, 2] = polygon, written, written + len(left)
            shown += 1
            for k in range(len(left)):
                zoom = 2**_FRACTION_BITS / max(left[k, 2], 1e-9)
                cells[written, 0] = left[k, 0] * zoom * (columns - 1) / width
                cells[written, 1] = left[k, 1] * zoom * (rows - 1) / height
                written += 1
    return cells, spans[:shown]


@kernel
def _inside(corners: F64, axis: int, sign: int, limit: int) -> F64:
    """The part of a polygon on one side of an edge of the photo (Sutherland and Hodgman)."""
    kept, count = np.empty((2 * len(corners), 3)), 0
    for k in range(len(corners)):
        before = sign * corners[k - 1, axis] + limit * corners[k - 1, 2]
        after = sign * corners[k, axis] + limit * corners[k, 2]
        if (before > 0) != (after > 0):
            for i in range(3):
                kept[count, i] = (corners[k, i] * before - corners[k - 1, i] * after) / (before - after)
            count += 1
        if after > 0:
            for i in range(3):
                kept[count, i] = corners[k, i]
            count += 1
    return kept[:count]
