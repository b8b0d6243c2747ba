"""From grey pixels to the most relevant keypoints and their RootSIFT."""

import cv2
import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.features.keypoints import PEAK, SIGMA, X, Y, detect_keypoints
from garosu.features.scale_space import build_scale_space
from garosu.features.sift import describe_keypoints

WORKING_SIDE = 640
KEYPOINTS = 600
MASK_REACH_PX = 30
"""The paper's N: masks are imprecise, so a keypoint this near to one belongs to it (equation 6)."""

_BASE_SIGMA = 1.6
_SMALLEST_PEAK = 1.0
_LONGEST_RATIO = 15.0
_CELL_SIGMAS = 3.5
# A blob gains nothing by being larger than this: it then describes the scene's layout, not the facade.
_USEFUL_SIGMA = 6.0
_CENTRE_FALLOFF = 3.0


def centrality(x_share: np.ndarray, y_share: np.ndarray) -> F32:
    """1 where people put the subject of a photo, a little above its middle, and about 0.2 in the corners."""
    return np.exp(-_CENTRE_FALLOFF * ((x_share - 0.5) ** 2 + (y_share - 0.45) ** 2)).astype(np.float32)


def near_mask(keypoints: F32, mask: Bools, reach_px: int) -> Bools:
    near = cv2.dilate(mask.view(np.uint8), np.ones((2 * reach_px + 1,) * 2, np.uint8))
    return near[keypoints[:, Y].astype(int), keypoints[:, X].astype(int)] > 0


class Blobs:
    """Every keypoint of an image. Each building in it then selects and describes its own."""

    def __init__(self, gray: U8) -> None:
        self.height, self.width = gray.shape
        # Street-view facades are often in deep shade, beside a bright sky.
        equalised = cv2.createCLAHE(3, (4, 4)).apply(cv2.equalizeHist(gray))
        self._space = build_scale_space(np.asarray(equalised, np.uint8), _BASE_SIGMA)
        self._keypoints = detect_keypoints(self._space, _SMALLEST_PEAK, _LONGEST_RATIO)

    def select(self, mask: Bools | None = None, weights: F32 | None = None) -> tuple[F32, F32]:
        """(N, 3) x, y and sigma, and (N, 128) descriptors. Without a mask, the middle is preferred.

        `weights` has the image's shape, and says how much a keypoint at each pixel is worth.
        """
        found = self._keypoints
        relevance = np.abs(found[:, PEAK]) * np.sqrt(np.minimum(found[:, SIGMA], _USEFUL_SIGMA))
        if mask is None:
            relevance *= centrality(found[:, X] / self.width, found[:, Y] / self.height)
        else:
            relevance *= near_mask(found, mask, MASK_REACH_PX)
        if weights is not None:
            relevance *= weights[found[:, Y].astype(int), found[:, X].astype(int)]
        best = np.argsort(-relevance, kind="stable")[: min(KEYPOINTS, np.count_nonzero(relevance))]
        # Back in scanning order, so that describing them walks through memory once.
        chosen = found[np.sort(best)]
        return chosen[:, [X, Y, SIGMA]], describe_keypoints(self._space, chosen, _CELL_SIGMAS)
