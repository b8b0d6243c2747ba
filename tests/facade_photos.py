"""JPEG files of drawn facades. Each seed is another building."""

from functools import cache

import cv2
import numpy as np

from garosu.synthetic.facades import draw_facade

_facade = cache(draw_facade)


@cache
def reference_photo(seed: int) -> bytes:
    return _jpeg(_facade(seed))


@cache
def query_photo(seed: int) -> bytes:
    """The same facade from below and to one side, in other light, through a noisy sensor."""
    rgb, random = _facade(seed), np.random.default_rng(seed)
    size = rgb.shape[1::-1]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    seen = np.array([[0.1, 0.06], [0.9, 0.1], [0.96, 0.94], [0.03, 0.98]]) + random.uniform(
        -0.02, 0.02, (4, 2)
    )
    homography = cv2.getPerspectiveTransform(np.float32(corners * size), np.float32(seen * size))
    warped = cv2.warpPerspective(rgb, homography, size, borderValue=(170, 190, 215))
    lit = 255 * (warped / 255) ** random.uniform(0.8, 1.3) * random.uniform(0.75, 1, 3)
    return _jpeg(np.clip(lit + random.normal(0, 4, lit.shape), 0, 255).astype(np.uint8))


def _jpeg(rgb) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[
        1
    ].tobytes()
