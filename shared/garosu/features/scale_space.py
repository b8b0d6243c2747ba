"""A Gaussian scale space in 16-bit fixed point: twice the lanes of float, and alike on every processor."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from garosu.arrays import I64, U8, U16
from garosu.kernels import inlined, kernel
from garosu.lanes import WIDE_LANES, load, store, wide_splat, wide_sum, wide_times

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
def blur(source: U16, taps: U16, target: U16) -> None:
    """A separable blur that repeats the edge pixels."""
    height, width = source.shape
    if width < WIDE_LANES:
        raise ValueError("the image is too narrow to blur")
    radius = len(taps) - 1
    padded, pixels = np.empty(width + 2 * radius, np.uint16), source.reshape(-1)
    rows, columns = np.empty((len(taps), 2), np.int64), np.empty((len(taps), 2), np.int64)
    for k in range(len(taps)):
        columns[k, 0], columns[k, 1] = radius - k, radius + k
    for y in range(height):
        for k in range(len(taps)):
            rows[k, 0], rows[k, 1] = max(y - k, 0) * width, min(y + k, height - 1) * width
        _weighted_sum(pixels, rows, taps, padded[radius : radius + width])
        for k in range(radius):
            padded[k], padded[radius + width + k] = padded[radius], padded[radius + width - 1]
        _weighted_sum(padded, columns, taps, target[y])


@inlined
def _weighted_sum(pixels: U16, starts: I64, taps: U16, target: U16) -> None:
    """Of pairs of runs of pixels, a pair for each tap. The first pair is one run, which counts once."""
    # Each product is rounded down, by half a unit on average.
    rounding, last = wide_splat(len(taps) // 2), len(target) - WIDE_LANES
    # Four sums at a time stay in registers. At the end of the row they overlap.
    for x in range(0, len(target), 4 * WIDE_LANES):
        x0, x1 = min(x, last), min(x + WIDE_LANES, last)
        x2, x3 = min(x + 2 * WIDE_LANES, last), min(x + 3 * WIDE_LANES, last)
        tap, a = wide_splat(taps[0]), starts[0, 0]
        sum0 = wide_sum(rounding, wide_times(load(pixels, a + x0), tap))
        sum1 = wide_sum(rounding, wide_times(load(pixels, a + x1), tap))
        sum2 = wide_sum(rounding, wide_times(load(pixels, a + x2), tap))
        sum3 = wide_sum(rounding, wide_times(load(pixels, a + x3), tap))
        for k in range(1, len(taps)):
            tap, a, b = wide_splat(taps[k]), starts[k, 0], starts[k, 1]
            sum0 = wide_sum(sum0, wide_times(wide_sum(load(pixels, a + x0), load(pixels, b + x0)), tap))
            sum1 = wide_sum(sum1, wide_times(wide_sum(load(pixels, a + x1), load(pixels, b + x1)), tap))
            sum2 = wide_sum(sum2, wide_times(wide_sum(load(pixels, a + x2), load(pixels, b + x2)), tap))
            sum3 = wide_sum(sum3, wide_times(wide_sum(load(pixels, a + x3), load(pixels, b + x3)), tap))
        store(target, x0, sum0)
        store(target, x1, sum1)
        store(target, x2, sum2)
        store(target, x3, sum3)
