"""Keypoints of the Laplacian of Gaussian, and their relevance (equations 4 and 5)."""

import numpy as np

from garosu.arrays import F32, I64, U8
from garosu.features.keypoints import PEAK, SIGMA, detect_keypoints
from garosu.features.scale_space import build_scale_space
from garosu.features.sift import DIMENSIONS, describe_keypoints

_BASE_SIGMA = 1.6
# With these a street view has about a thousand keypoints, as in the paper's Table 3.
_SMALLEST_PEAK, _LONGEST_RATIO = 10.0, 10.0
_CELL_SIGMAS = 3.0


class LogBlobs:
    """Every keypoint of an image. Gradients are computed only around those that are asked for, and once."""

    def __init__(self, gray: U8) -> None:
        self.size = gray.shape[1], gray.shape[0]
        self._space = build_scale_space(gray, _BASE_SIGMA)
        self.keypoints = detect_keypoints(self._space, _SMALLEST_PEAK, _LONGEST_RATIO, laplacian=True)
        self._sift = np.empty((len(self.keypoints), DIMENSIONS), np.float32)
        self._described = np.zeros(len(self.keypoints), bool)

    def root_sift(self, indices: I64) -> F32:
        new = indices[~self._described[indices]]
        self._sift[new] = describe_keypoints(self._space, self.keypoints[new], _CELL_SIGMAS)
        self._described[new] = True
        return self._sift[indices]


def rank_keypoints(keypoints: F32, peak_relevance: F32, scale_relevance: F32) -> I64:
    """Indices, the most relevant first. The tables are steps, so the stronger peak breaks ties."""
    peaks = np.abs(keypoints[:, PEAK])
    by_peak = peak_relevance[1, nearest_step(peaks, peak_relevance[0])]
    by_scale = scale_relevance[1, nearest_step(keypoints[:, SIGMA], scale_relevance[0])]
    return np.lexsort((-peaks, -by_peak * by_scale))


def nearest_step(values: F32, steps: F32) -> I64:
    """The paper's scalar quantiser Q."""
    return np.searchsorted((steps[1:] + steps[:-1]) / 2, values)
