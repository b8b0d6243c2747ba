"""Carries a facade's outline from a reference view onto the photo that matched it."""

import cv2
import numpy as np

from garosu.arrays import F32, F64, Bools

_FEWEST_INLIERS = 8
_FEWEST_FOR_PERSPECTIVE = 16
_TOLERANCE_PX = 5.0
_MOST_FORESHORTENING = 4.0
"""Between the facade's nearest and furthest corners. More than this is a fit gone wild."""
_SMOOTHING_PX = 2.5


def outline_in_photo(inliers: F32, facade: F32 | None, photo_shape: tuple[int, int]) -> F32:
    """(N, 2) corners in fractions of the photo's width and height; none, if too little matched.

    `inliers` are a candidate's, and `facade` is (K, 2) corners in its view. Without one, what matched is
    outlined.
    """
    nothing = np.empty((0, 2), np.float32)
    if len(inliers) < _FEWEST_INLIERS:
        return nothing
    in_photo, in_view = np.ascontiguousarray(inliers[:, :2]), np.ascontiguousarray(inliers[:, 2:])
    if facade is None:
        corners = cv2.convexHull(in_photo).reshape(-1, 2)
    elif (photo_from_view := _fit(in_view, in_photo, facade)) is not None:
        corners = cv2.perspectiveTransform(facade[None], photo_from_view)[0]
    else:
        return nothing
    inside = np.zeros(photo_shape, np.uint8)
    cv2.fillPoly(inside, [np.rint(corners).astype(np.int32)], 1)
    return (corners_of(inside > 0) + 0.5) / np.array(photo_shape[::-1], np.float32)


def corners_of(mask: Bools) -> F32:
    """(N, 2): x and y round its largest region."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.empty((0, 2), np.float32)
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), _SMOOTHING_PX, True)
    return corners.reshape(-1, 2).astype(np.float32)


def _fit(in_view: F32, in_photo: F32, facade: F32) -> F64 | None:
    """(3, 3): a homography where the matches bear one out, and otherwise an affine map."""
    if len(in_view) >= _FEWEST_FOR_PERSPECTIVE:
        homography, _ = cv2.findHomography(in_view, in_photo, cv2.RANSAC, _TOLERANCE_PX)
        if homography is not None:
            depths = facade @ homography[2, :2] + homography[2, 2]
            if 0 < depths.max() <= _MOST_FORESHORTENING * depths.min():
                return np.asarray(homography, np.float64)
    affine, _ = cv2.estimateAffine2D(in_view, in_photo, ransacReprojThreshold=_TOLERANCE_PX)
    return None if affine is None else np.vstack([affine, [0.0, 0.0, 1.0]])
