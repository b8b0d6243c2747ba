"""Extrema of the scale-normalised Laplacian, or of the difference of Gaussians that stands in for it."""

import numpy as np

from garosu.arrays import F32, I16, I64, U8, U16
from garosu.features.scale_space import INTERVALS, LEVELS, UNIT, ScaleSpace
from garosu.kernels import kernel

X, Y, SIGMA, PEAK, OCTAVE, LEVEL = range(6)
"""Columns of a keypoint array. Position and sigma are in pixels of the image, the peak in grey levels."""
_BORDER = 4


def detect_keypoints(
    space: ScaleSpace, smallest_peak: float, longest_ratio: float, laplacian: bool = False
) -> F32:
    """(N, 6) blobs, less those `longest_ratio` times longer than wide: these are edges, and slide."""
    edge_limit = (longest_ratio + 1) ** 2 / longest_ratio
    threshold = round(smallest_peak * UNIT)
    return _detect(space.pixels, space.octaves, space.base_sigma, threshold, edge_limit, laplacian)


@kernel
def _detect(
    pixels: U16, octaves: I64, base_sigma: float, threshold: int, edge_limit: float, laplacian: bool
) -> F32:
    # Strict extrema are at least two pixels apart, and a slot is only touched once it is used.
    found = np.empty((len(pixels) // 8 + 1, 6), np.float32)
    count = 0
    for octave in range(len(octaves)):
        start, height, width = octaves[octave]
        levels = pixels[start : start + LEVELS * height * width].reshape(LEVELS, height, width)
        # The last three rows of each response, so that the work stays in the first-level cache.
        rows = np.empty((3, LEVELS - 1, width), np.int16)
        flags = np.zeros((width + 7) // 8 * 8, np.uint8)
        flag_words = flags.view(np.uint64)
        for y in range(_BORDER - 1, height - _BORDER + 1):
            for level in range(LEVELS - 1):
                fine, coarse, response = levels[level, y], levels[level + 1, y], rows[y % 3, level]
                if laplacian:
                    variance = np.float32(base_sigma**2 * 4 ** (level / INTERVALS))
                    _laplacian_row(levels[level, y - 1], fine, levels[level, y + 1], variance, response)
                else:
                    for x in range(width):
                        response[x] = np.int16(coarse[x] - fine[x])
            if y <= _BORDER:
                continue
            above, here, below = rows[(y - 2) % 3], rows[(y - 1) % 3], rows[y % 3]
            for level in range(1, INTERVALS + 1):
                _flag_candidates(
                    above[level],
                    here[level],
                    below[level],
                    here[level - 1],
                    here[level + 1],
                    threshold,
                    flags,
                )
                for word in range(len(flag_words)):
                    if flag_words[word] == 0:
                        continue
                    for x in range(8 * word, 8 * word + 8):
                        if (
                            flags[x]
                            and count < len(found)
                            and (not laplacian or _beats_all_26(rows, here[level, x], level, x))
                            and _refine(above, here, below, level, x, edge_limit, found[count])
                        ):
                            keypoint = found[count]
                            keypoint[X] = (keypoint[X] + x) * 2**octave
                            keypoint[Y] = (keypoint[Y] + y - 1) * 2**octave
                            keypoint[SIGMA] = base_sigma * 2 ** (
                                octave + (keypoint[SIGMA] + level) / INTERVALS
                            )
                            keypoint[OCTAVE], keypoint[LEVEL] = octave, level
                            count += 1
    return found[:count].copy()


@kernel
def _laplacian_row(above: U16, here: U16, below: U16, variance: np.float32, response: I16) -> None:
    for i in range(len(here) - 2):
        around = np.int32(above[i + 1]) + np.int32(below[i + 1]) + np.int32(here[i]) + np.int32(here[i + 2])
        response[i + 1] = np.int16(np.float32(np.int32(around - 4 * np.int32(here[i + 1]))) * variance)


@kernel
def _flag_candidates(
    above: I16, here: I16, below: I16, finer: I16, coarser: I16, threshold: int, flags: U8
) -> None:
    """Marks pixels that beat their eight neighbours, and the same pixel one level up and down."""
    limit = np.int16(threshold)
    for i in range(len(here) - 2 * _BORDER):
        x = i + _BORDER
        around = (
            above[x - 1],
            above[x],
            above[x + 1],
            here[x - 1],
            here[x + 1],
            below[x - 1],
            below[x],
            below[x + 1],
            finer[x],
            coarser[x],
        )
        flags[x] = (here[x] > max(max(around), limit)) | (here[x] < min(min(around), np.int16(-limit)))


@kernel
def _beats_all_26(rows: I16, value: int, level: int, x: int) -> bool:
    """The strict test, as published. Garosu's own profiles make do with ten neighbours."""
    for row in range(3):
        for other in (level - 1, level + 1):
            for column in range(x - 1, x + 2):
                if rows[row, other, column] >= value if value > 0 else rows[row, other, column] <= value:
                    return False
    return True


@kernel
def _refine(above: I16, here: I16, below: I16, level: int, x: int, edge_limit: float, keypoint: F32) -> bool:
    """Writes the offsets and height of the fitted peak. False on an edge."""
    centre = float(here[level, x])
    dx, dy = (here[level, x + 1] - here[level, x - 1]) / 2, (below[level, x] - above[level, x]) / 2
    dxx = here[level, x + 1] + here[level, x - 1] - 2 * centre
    dyy = below[level, x] + above[level, x] - 2 * centre
    dxy = (below[level, x + 1] - below[level, x - 1] - above[level, x + 1] + above[level, x - 1]) / 4
    determinant = dxx * dyy - dxy * dxy
    if (dxx + dyy) ** 2 >= edge_limit * determinant:
        return False
    ds = (here[level + 1, x] - here[level - 1, x]) / 2
    dss = here[level + 1, x] + here[level - 1, x] - 2 * centre
    shift_x = min(max((dxy * dy - dyy * dx) / determinant, -1.0), 1.0)
    shift_y = min(max((dxy * dx - dxx * dy) / determinant, -1.0), 1.0)
    keypoint[X], keypoint[Y], keypoint[SIGMA] = shift_x, shift_y, -ds / dss
    keypoint[PEAK] = (centre + (dx * shift_x + dy * shift_y - ds * ds / dss) / 2) / UNIT
    return True
