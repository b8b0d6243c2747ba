"""How well one reference view explains a photo."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from garosu.arrays import F32, I64, U8, U16
from garosu.features.descriptor import DEPTH_UNITS_PER_M, OWN, POINT_UNITS_PER_PX, LocalCodes, Warp
from garosu.kernels import kernel
from garosu.search.distrat import verify_rows
from garosu.search.geometry import QX, RY, WEIGHT, find_plane, tabulate
from garosu.search.matching import distinctness, mutual_matches
from garosu.search.outline import FEWEST_INLIERS
from garosu.search.segment import Segment
from garosu.search.shapes import NO_MASK, Shapes, mask_of, shapes_of
from garosu.search.subject import breadth, common_subject, share_of_middle
from garosu.search.two_way import QueryTables

CHANCE_SCORE = 3.0
"""Any two facades give a score near this."""
_FARTHEST_BITS = 88
_NEIGHBOUR_WEIGHT = 0.1
# The plane of a weak match cannot tell where the middle of the photo falls.
_WEAK_SCORE, _STRONG_SCORE = 8.0, 24.0
_NO_DEPTHS = np.empty(0, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Verification:
    score: float
    inliers: F32
    """(M, 4): x and y in the photo, then in the view."""
    support: float = 0.0
    """The score, wherever in the photo the building is and however much it repeats itself."""
    shapes: Shapes | None = None
    """Of the view's capture, if enough matched to carry them into the photo."""
    depths_m: F32 = field(default_factory=lambda: _NO_DEPTHS)
    """(M,), with a panorama's shapes: how far it was from each inlier, or 0."""
    view_size: tuple[int, int] = (0, 0)


UNVERIFIED = Verification(0.0, np.empty((0, 4), np.float32))


def verifier_of(query: LocalCodes, warp: Warp | None) -> Callable[[Segment, I64], list[Verification]]:
    """By a plane or, if the query's codes are the paper's, by DISTRAT."""
    tables = None if query.fits(OWN) else QueryTables.of(query.codes)

    def match_all(segment: Segment, rows: I64) -> list[Verification]:
        columns = segment.columns
        if not (query.fits(segment.layout) and "local" in segment.held):
            raise ValueError("the query's local codes do not fit the stored ones")
        if tables is None:
            return [verify(query, segment.local(row), mask_of(segment, row), warp) for row in rows]
        stored = columns["codes"], columns["points"], segment.starts["point_counts"]
        scores, inliers = verify_rows(tables, query.points, *stored, rows)
        each = iter(inliers)
        return [Verification(score, next(each), score) if score else UNVERIFIED for score in scores.tolist()]

    def verify_all(segment: Segment, rows: I64) -> list[Verification]:
        each = zip(match_all(segment, rows), rows.tolist(), strict=True)
        return [_with_shapes(found, segment, row) for found, row in each]

    return verify_all


def _with_shapes(found: Verification, segment: Segment, row: int) -> Verification:
    if found.support <= CHANCE_SCORE or len(found.inliers) < FEWEST_INLIERS:
        return found
    shapes, depths_m = shapes_of(segment, row), _NO_DEPTHS
    if shapes.panorama:
        own = slice(*segment.starts["point_counts"][row : row + 2])
        depths_m = _depths_at(found.inliers, segment.columns["points"][own], segment.columns["depths"][own])
    return replace(found, shapes=shapes, depths_m=depths_m)


@kernel
def _depths_at(inliers: F32, points: U16, depths: U16) -> F32:
    """Inliers name their keypoints only by position, which is exact in both types."""
    places = np.empty(len(points), np.uint32)
    for k in range(len(points)):
        places[k] = points[k, 0] << 16 | points[k, 1]
    depths_m = np.empty(len(inliers), np.float32)
    for m in range(len(inliers)):
        x, y = int(inliers[m, 2] * POINT_UNITS_PER_PX), int(inliers[m, 3] * POINT_UNITS_PER_PX)
        place, depth = np.uint32(x << 16 | y), np.uint16(0)
        for k in range(len(places)):
            depth = max(depth, np.uint16(depths[k] * (places[k] == place)))
        depths_m[m] = depth / DEPTH_UNITS_PER_M
    return depths_m


def verify(query: LocalCodes, reference: LocalCodes, coverage: U8 | None, warp: Warp | None) -> Verification:
    """`warp` says how the query was made from the photo. A coverage of None is a photo with no mask."""
    matches = mutual_matches(query.codes, reference.codes, _FARTHEST_BITS)
    # Nearest first, so that the best match in a cell is the one that counts in full.
    matches = matches.take(matches[:, 2].argsort(kind="stable"), axis=0)
    table = tabulate(query.points, reference.points, matches)
    support, is_inlier, plane = find_plane(table)
    if not support:
        return UNVERIFIED
    kept = table.compress(is_inlier, axis=1)
    inliers, photo_size = kept[QX : RY + 1].T.copy(), query.size
    if warp:
        inliers[:, :2] = cv2.perspectiveTransform(inliers[None, :, :2], warp.photo_from_look)[0]
        plane, photo_size = plane @ warp.look_from_photo, warp.photo_size
    score = support * distinctness(reference.codes, matches[:, 1].compress(is_inlier), kept[WEIGHT])
    score *= breadth(inliers, math.prod(photo_size), math.prod(reference.size))
    if trust := min(max((support - _WEAK_SCORE) / (_STRONG_SCORE - _WEAK_SCORE), 0), 1):
        subject = share_of_middle(
            inliers, plane, photo_size[0], NO_MASK if coverage is None else coverage, *reference.size
        )
        if coverage is None:
            subject = min(subject, common_subject(inliers, plane, photo_size[0], reference.size[0]))
        score *= 1 - trust * (1 - _NEIGHBOUR_WEIGHT) * (1 - subject)
    return Verification(score, inliers, support, view_size=reference.size)
