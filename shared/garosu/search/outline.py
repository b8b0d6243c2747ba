"""From polygons, as a photo sees them, to outlines that do not overlap."""

from collections.abc import Sequence

import cv2
import numpy as np

from garosu.arrays import F32, F64, I32, I64, Bools
from garosu.kernels import kernel

FEWEST_INLIERS = 6
"""Fewer say nothing of where a building is."""
NO_OUTLINE = np.empty((0, 2), np.float32)
NO_OUTLINE.flags.writeable = False

_CELL_PX = 2.5
_SMOOTHING_CELLS = 1.5
_FRACTION_BITS = 4
_MOST_BUILDINGS = 255
# The fit works in hundreds of pixels. These hold a few close inliers to a scale and shift, and no sliver.
_FIT_UNIT_PX = 100.0
_PRIOR_WEIGHTS = np.diag([0.03, 0.03, 0, 0.03, 0.03, 0, 2, 2])
_PRIOR_PULL = _PRIOR_WEIGHTS @ [1, 0, 0, 0, 1, 0, 0, 0]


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

    def share_taken(self, pixels: F32) -> float:
        """Of (M, 2) points."""
        columns, rows = (pixels / _CELL_PX).astype(np.intp).T
        owners = self._owners.take(np.ravel_multi_index((rows, columns), self._owners.shape, "clip"))
        return np.count_nonzero(owners) / len(pixels)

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


def photo_from_view(inliers: F32) -> F64:
    """(3, 3): the homography of (M, 4) inliers, with a depth of 1 at their centre."""
    centre = inliers.mean(axis=0, dtype=float)
    offsets = inliers - centre
    squares = np.einsum("ij,ij->j", offsets, offsets) + 1
    unit_px = _FIT_UNIT_PX * np.sqrt(squares[:2].sum() / squares[2:].sum())
    targets, sources = offsets.T[:2] / unit_px, offsets[:, 2:] / _FIT_UNIT_PX
    terms = np.zeros((2, len(inliers), 8))
    terms[0, :, :2] = terms[1, :, 3:5] = sources
    terms[0, :, 2] = terms[1, :, 5] = 1
    terms[:, :, 6:] = -targets[:, :, None] * sources
    rows = terms.reshape(-1, 8)
    fitted = np.linalg.solve(rows.T @ rows + _PRIOR_WEIGHTS, targets.ravel() @ rows + _PRIOR_PULL)
    to_photo = np.array([[unit_px, 0, centre[0]], [0, unit_px, centre[1]], [0, 0, 1]])
    from_view = np.array([[1, 0, -centre[2]], [0, 1, -centre[3]], [0, 0, _FIT_UNIT_PX]]) / _FIT_UNIT_PX
    return to_photo @ np.append(fitted, 1).reshape(3, 3) @ from_view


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
