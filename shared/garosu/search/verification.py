"""How well one reference view explains a photo."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from garosu.arrays import F32, F64, I64, U8
from garosu.features.descriptor import COVERAGE_SIDE, OWN, LocalCodes
from garosu.kernels import kernel
from garosu.search.distrat import verify_rows
from garosu.search.geometry import QX, QY, RY, find_plane, tabulate
from garosu.search.matching import mutual_matches
from garosu.search.segment import Segment
from garosu.search.two_way import QueryTables

CHANCE_SCORE = 3.0
"""Any two facades give a score near this."""
_FARTHEST_BITS = 88
# Where across the photo its subject is looked for.
_MIDDLE_SHARES = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
_NEIGHBOUR_WEIGHT = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Verification:
    score: float
    inliers: F32
    """(M, 4): x and y in the photo, then in the view."""


UNVERIFIED = Verification(0.0, np.empty((0, 4), np.float32))


def verifier_of(query: LocalCodes) -> Callable[[Segment, I64], list[Verification]]:
    """By a plane or, if the query's codes are the paper's, by DISTRAT."""
    tables = None if query.fits(OWN) else QueryTables.of(query.codes)

    def verify_all(segment: Segment, rows: I64) -> list[Verification]:
        columns = segment.columns
        if not (query.fits(segment.layout) and "local" in segment.held):
            raise ValueError("the query's local codes do not fit the stored ones")
        if tables is None:
            return [verify(query, segment.local(row), columns["coverage"][row]) for row in rows]
        stored = columns["codes"], columns["points"], segment.starts["point_counts"]
        scores, inliers = verify_rows(tables, query.points, *stored, rows)
        each = iter(inliers)
        return [Verification(score, next(each)) if score else UNVERIFIED for score in scores.tolist()]

    return verify_all


def verify(query: LocalCodes, reference: LocalCodes, coverage: U8) -> Verification:
    matches = mutual_matches(query.codes, reference.codes, _FARTHEST_BITS)
    # Nearest first, so that the best match in a cell is the one that counts in full.
    matches = matches[np.argsort(matches[:, 2], kind="stable")]
    table = tabulate(query.points, reference.points, matches)
    score, is_inlier, plane = find_plane(table)
    inliers = np.ascontiguousarray(table[QX : RY + 1, is_inlier].T)
    if score:
        # A neighbour at the edge of the photo matches just as well, but is not what was asked about.
        middle = _share_of_middle(inliers, plane, query.size[0], coverage, *reference.size)
        score *= _NEIGHBOUR_WEIGHT + (1 - _NEIGHBOUR_WEIGHT) * middle
    return Verification(score, inliers)


@kernel
def _share_of_middle(
    inliers: F32, plane: F64, photo_width: int, coverage: U8, width: int, height: int
) -> float:
    """How many of the photo's middle columns fall on the building, at the height of any inlier."""
    covered = 0
    for share in _MIDDLE_SHARES:
        for m in range(len(inliers)):
            x, y = share * photo_width, inliers[m, QY]
            depth = plane[2, 0] * x + plane[2, 1] * y + plane[2, 2]
            column = (plane[0, 0] * x + plane[0, 1] * y + plane[0, 2]) / depth * COVERAGE_SIDE / width
            row = (plane[1, 0] * x + plane[1, 1] * y + plane[1, 2]) / depth * COVERAGE_SIDE / height
            inside = depth > 0 and 0 <= column < COVERAGE_SIDE and 0 <= row < COVERAGE_SIDE
            if inside and coverage[int(row), int(column) // 8] & (128 >> int(column) % 8):
                covered += 1
                break
    return covered / len(_MIDDLE_SHARES)
