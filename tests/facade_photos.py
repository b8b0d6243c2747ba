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


def seen_from(seed, yaw_deg, pitch_deg, roll_deg):
    """A pinhole's photo, and the map into it from the facade's pixels, counted from their middle."""
    rgb = _facade(seed)
    height, width = rgb.shape[:2]
    about_y, about_x, about_z = (
        cv2.Rodrigues(np.radians(turn))[0] for turn in ([0, yaw_deg, 0], [-pitch_deg, 0, 0], [0, 0, roll_deg])
    )
    axes = np.column_stack([(about_z @ about_x @ about_y)[:, :2], [0, 0, 1.1 * height]])
    photo_from_wall = np.array([[600, 0, 320], [0, 600, 240], [0, 0, 1]]) @ axes
    centred = photo_from_wall @ [[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]]
    smooth = cv2.GaussianBlur(rgb, (0, 0), 1)
    return _jpeg(
        cv2.warpPerspective(smooth, centred, (640, 480), borderValue=(170, 190, 215))
    ), photo_from_wall


def _jpeg(rgb) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[
        1
    ].tobytes()
