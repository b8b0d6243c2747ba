"""A Gaussian scale space in 16-bit fixed point: twice the lanes of float, and alike on every processor."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from garosu.arrays import I64, U8, U16
from garosu.kernels import kernel

INTERVALS = 3
LEVELS = INTERVALS + 3
UNIT = 128
"""One grey level. Two pixels still add up within 16 bits."""
_SMALLEST_SIDE = 24
_CAMERA_SIGMA = 0.5


@dataclass(frozen=True, slots=True)
class ScaleSpace:
    pixels: U16
    """Every octave's (LEVELS, height, width) block, one after another."""
    octaves: I64
    """(O, 3): each block's start, height and width."""
    base_sigma: float


def build_scale_space(gray: U8, base_sigma: float) -> ScaleSpace:
    height, width = gray.shape
    octaves, size = [], 0
    while min(height, width) >= _SMALLEST_SIDE:
        octaves.append((size, height, width))
        size += LEVELS * height * width
        height, width = (height + 1) // 2, (width + 1) // 2
    space = ScaleSpace(np.empty(size, np.uint16), np.array(octaves, np.int64).reshape(-1, 3), base_sigma)
    previous = None
    steps = _blur_steps(base_sigma)
    for start, height, width in octaves:
        levels = space.pixels[start : start + LEVELS * height * width].reshape(LEVELS, height, width)
        if previous is None:
            np.multiply(gray, np.uint16(UNIT), out=levels[1])
            blur(levels[1], steps[0], levels[0])
        else:
            levels[0] = previous[INTERVALS, ::2, ::2]
        for level in range(1, LEVELS):
            blur(levels[level - 1], steps[level], levels[level])
        previous = levels
    return space


@cache
def _blur_steps(base_sigma: float) -> list[U16]:
    sigmas = [_CAMERA_SIGMA] + [base_sigma * 2 ** (level / INTERVALS) for level in range(LEVELS)]
    return [gaussian_taps(math.sqrt(sigmas[i + 1] ** 2 - sigmas[i] ** 2)) for i in range(LEVELS)]


def gaussian_taps(sigma: float) -> U16:
    """The centre and one side of a Gaussian whose taps sum to 65,536."""
    side = np.exp(-0.5 * (np.arange(math.ceil(3 * sigma) + 1) / sigma) ** 2)
    taps = np.rint(65536 * side / (2 * side.sum() - 1))
    taps[0] = 65536 - 2 * taps[1:].sum()
    return taps.astype(np.uint16)


@kernel
def _times(value: np.uint16, tap: np.uint16) -> np.uint16:
    return np.uint16((np.uint32(value) * np.uint32(tap)) >> np.uint32(16))


@kernel
def blur(source: U16, taps: U16, target: U16) -> None:
    """A separable blur that repeats the edge pixels."""
    height, width = source.shape
    radius = len(taps) - 1
    # Each product is rounded down, by half a unit on average.
    rounding = np.uint16(len(taps) // 2)
    padded = np.empty(width + 2 * radius, np.uint16)
    column_sums = padded[radius : radius + width]
    # With a tap for every pixel LLVM emits 16-bit multiplies; with one for the row, it widens them.
    spread = np.empty((len(taps), width), np.uint16)
    for k in range(len(taps)):
        spread[k] = taps[k]
    for y in range(height):
        row, out, tap = source[y], target[y], spread[0]
        for x in range(width):
            column_sums[x] = _times(row[x], tap[x]) + rounding
        for k in range(1, radius + 1):
            above, below, tap = source[max(y - k, 0)], source[min(y + k, height - 1)], spread[k]
            for x in range(width):
                column_sums[x] += _times(np.uint16(above[x] + below[x]), tap[x])
        for k in range(radius):
            padded[k] = column_sums[0]
            padded[radius + width + k] = column_sums[width - 1]
        tap = spread[0]
        for x in range(width):
            out[x] = _times(column_sums[x], tap[x]) + rounding
        for k in range(1, radius + 1):
            left, right, tap = padded[radius - k :], padded[radius + k :], spread[k]
            for x in range(width):
                out[x] += _times(np.uint16(left[x] + right[x]), tap[x])
