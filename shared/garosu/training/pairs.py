"""Two sightings of the same points, made by viewing a photo from elsewhere and in other light."""

import cv2
import numpy as np

from garosu.arrays import F32, F64, I64, U8

_FARTHEST_SIGMAS = 1.5
_SCALE_PENALTY = 2.5


def seen_again(gray: U8, rng: np.random.Generator) -> tuple[U8, F64]:
    """A warped, relit, blurred and noisy copy, and the homography that leads into it."""
    height, width = gray.shape
    scale, squeeze, turn = 2 ** rng.uniform(-0.5, 0.5), np.exp(rng.normal(0, 0.15)), rng.normal(0, 0.05)
    about_centre = np.array(
        [
            [scale * squeeze, scale * (rng.normal(0, 0.05) - turn), 0],
            [scale / squeeze * (rng.normal(0, 0.15) + turn), scale / squeeze, 0],
            [rng.normal(0, 4e-4), rng.normal(0, 3e-4), 1],
        ]
    )
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
    homography = np.linalg.inv(centred) @ about_centre @ centred
    warped = cv2.warpPerspective(gray, homography, (width, height), borderMode=cv2.BORDER_REFLECT)
    exposed = (warped.astype(np.float32) / 255) ** np.float32(2 ** rng.uniform(-0.8, 0.8))
    shade = cv2.resize(rng.uniform(0.4, 1.1, (8, 8)), (width, height), interpolation=cv2.INTER_CUBIC)
    light = 255 * shade * cv2.GaussianBlur(exposed, (0, 0), rng.uniform(0.3, 1.5))
    return np.clip(rng.normal(light, rng.uniform(0, 5)), 0, 255).astype(np.uint8), homography


def same_points(first: F32, second: F32, homography: F64) -> tuple[I64, I64]:
    """Indices into two (N, 3) lists of x, y and sigma, of the keypoints that coincide."""
    if not len(first) or not len(second):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    x, y, depth = homography @ np.vstack([first[:, :2].T, np.ones(len(first))])
    sigma = (first[:, 2] * np.sqrt(np.abs(np.linalg.det(homography) / depth**3)))[:, None]
    apart = np.hypot((x / depth)[:, None] - second[:, 0], (y / depth)[:, None] - second[:, 1]) / sigma
    apart += _SCALE_PENALTY * np.abs(np.log(sigma) - np.log(second[:, 2]))
    found = np.flatnonzero(apart.min(axis=1) < _FARTHEST_SIGMAS)
    return found, apart.argmin(axis=1)[found]
