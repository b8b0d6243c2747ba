"""Squeezed and sheared copies of a photo: the facade as it would look from elsewhere in the street."""

import cv2
import numpy as np

from garosu.arrays import F64, U8

# Verticals stay vertical in all of them, as they do when a photographer walks.
_WARPS = np.array(
    [
        [[0.6, 0], [0, 1]],
        [[1, 0], [0, 0.6]],
        [[0.85, 0], [0.3, 0.85]],
        [[0.85, 0], [-0.3, 0.85]],
    ]
)


def other_looks(gray: U8) -> list[U8]:
    smooth = cv2.GaussianBlur(gray, (3, 3), 0.6)
    looks = []
    for look in range(1, len(_WARPS) + 1):
        warp, size = look_from_photo(look, (gray.shape[1], gray.shape[0]))
        looks.append(
            np.asarray(cv2.warpAffine(smooth, warp, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
        )
    return looks


def look_from_photo(look: int, photo_size: tuple[int, int]) -> tuple[F64, tuple[int, int]]:
    """The (2, 3) map into a look, and its width and height. Look 0 is the photo itself."""
    warp = _WARPS[look - 1] if look else np.eye(2)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * photo_size @ warp.T
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return np.column_stack([warp, -corners.min(axis=0)]), (width, height)
