"""Whether a match is of what the photo was taken of. A neighbour at its edge matches just as well."""

import numpy as np

from garosu.arrays import F32, F64, U8
from garosu.kernels import kernel
from garosu.search.geometry import QX, QY, RX, RY
from garosu.search.walls import is_covered

_MIDDLE_SHARES = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
"""Where across the photo its subject is looked for."""
_CENTRAL, _MARGINAL = 0.25, 0.45
"""Shares of an image's width, from its middle."""
_USUAL_EXTENT, _LEAST_EXTENT, _MOST_EXTENT = 0.095, 0.012, 0.19
_EXTENT_EXPONENT = 0.25


@kernel
def share_of_middle(
    inliers: F32, view_from_photo: F64, photo_width: int, coverage: U8, width: int, height: int
) -> float:
    """How many of the photo's middle columns fall on the building, at the height of any inlier."""
    covered = 0
    for share in _MIDDLE_SHARES:
        for m in range(len(inliers)):
            x, y, depth = _carried(view_from_photo, share * photo_width, inliers[m, QY])
            if depth > 0 and is_covered(coverage, x / depth / width, y / depth / height):
                covered += 1
                break
    return covered / len(_MIDDLE_SHARES)


@kernel
def common_subject(inliers: F32, view_from_photo: F64, photo_width: int, view_width: int) -> float:
    """For a reference photo with no mask: 1 if either photo has the other's middle well inside it.

    Photos of two neighbours overlap only at their edges, and get 0.
    """
    (a, b, c), (d, e, f), (g, h, i) = view_from_photo[0], view_from_photo[1], view_from_photo[2]
    x, _, depth = _carried(view_from_photo, photo_width / 2, inliers[:, QY].mean())
    off = abs(x / depth / view_width - 0.5) if depth > 0 else 1.0
    # Back again, by the adjugate.
    u, v = view_width / 2, inliers[:, RY].mean()
    x = (e * i - f * h) * u + (c * h - b * i) * v + b * f - c * e
    depth = (d * h - e * g) * u + (b * g - a * h) * v + a * e - b * d
    off = min(off, abs(x / depth / photo_width - 0.5) if depth > 0 else 1.0)
    return min(max((_MARGINAL - off) / (_MARGINAL - _CENTRAL), 0.0), 1.0)


@kernel
def breadth(inliers: F32, photo_pixels: int, view_pixels: int) -> float:
    """About 1 for an ordinary match, and less for one that is a small patch of both images."""
    in_photo = inliers[:, QX].std() * inliers[:, QY].std() / photo_pixels
    in_view = inliers[:, RX].std() * inliers[:, RY].std() / view_pixels
    extent = min(max(np.sqrt(max(in_photo, in_view)), _LEAST_EXTENT), _MOST_EXTENT)
    return (extent / _USUAL_EXTENT) ** _EXTENT_EXPONENT


@kernel
def _carried(plane: F64, x: float, y: float) -> tuple[float, float, float]:
    return (
        plane[0, 0] * x + plane[0, 1] * y + plane[0, 2],
        plane[1, 0] * x + plane[1, 1] * y + plane[1, 2],
        plane[2, 0] * x + plane[2, 1] * y + plane[2, 2],
    )
