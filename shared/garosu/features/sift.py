"""Upright RootSIFT, computed only at the keypoints that were selected."""

import numpy as np

from garosu.arrays import F32, I64, U16, U32
from garosu.features.keypoints import LEVEL, OCTAVE, SIGMA, X, Y
from garosu.features.scale_space import ScaleSpace
from garosu.kernels import kernel

CELLS, BINS = 4, 8
DIMENSIONS = CELLS * CELLS * BINS
SAMPLES_PER_CELL = 4
GRID = (CELLS + 1) * SAMPLES_PER_CELL
"""Gradients a side: the outer cells reach half a cell beyond the square."""
_SIDE = GRID + 2
_CLIP = 0.2


def cell_weights() -> F32:
    """(CELLS, GRID): each sample's share in each cell, under SIFT's Gaussian window."""
    samples = (np.arange(GRID) - (GRID - 1) / 2) / SAMPLES_PER_CELL
    centres = np.arange(CELLS) - (CELLS - 1) / 2
    tents = np.maximum(0, 1 - np.abs(samples - centres[:, None]))
    return (tents * np.exp(-0.5 * (samples / (CELLS / 2)) ** 2)).astype(np.float32)


_WEIGHTS = cell_weights()


def describe_keypoints(space: ScaleSpace, keypoints: F32, cell_sigmas: float) -> F32:
    """(N, 128) unit vectors, ordered by cell row, cell column and orientation."""
    step = cell_sigmas / SAMPLES_PER_CELL
    return _describe(space.pixels, space.octaves, keypoints, step, _WEIGHTS)


@kernel
def _describe(pixels: U16, octaves: I64, keypoints: F32, step_sigmas: float, weights: F32) -> F32:
    descriptors = np.zeros((len(keypoints), DIMENSIONS), np.float32)
    patch = np.zeros(_SIDE * _SIDE + 2, np.float32)
    columns, fractions = np.empty(_SIDE, np.uint32), np.empty(_SIDE, np.float32)
    channels = np.empty((BINS, GRID * _SIDE), np.float32)
    row_sums = np.empty((BINS, _SIDE), np.float32)
    for n in range(len(keypoints)):
        octave = int(keypoints[n, OCTAVE])
        start, height, width = octaves[octave]
        level = pixels[start + int(keypoints[n, LEVEL]) * height * width :]
        shrink = 0.5**octave
        x, y, step = (
            keypoints[n, X] * shrink,
            keypoints[n, Y] * shrink,
            keypoints[n, SIGMA] * shrink * step_sigmas,
        )
        _sample_patch(level, height, width, x, y, step, columns, fractions, patch)
        _split_gradients(patch, channels)
        _pool_cells(channels, weights, row_sums, descriptors[n])
        _root_normalise(descriptors[n])
    return descriptors


@kernel
def _sample_patch(
    level: U16,
    height: int,
    width: int,
    x: float,
    y: float,
    step: float,
    columns: U32,
    fractions: F32,
    patch: F32,
) -> None:
    for j in range(_SIDE):
        at = min(max(x + (j - (_SIDE - 1) / 2) * step, 0.0), width - 1.001)
        columns[j], fractions[j] = int(at), at - int(at)
    for i in range(_SIDE):
        at = min(max(y + (i - (_SIDE - 1) / 2) * step, 0.0), height - 1.001)
        upper, lower, down = (
            level[int(at) * width :],
            level[(int(at) + 1) * width :],
            np.float32(at - int(at)),
        )
        out = patch[i * _SIDE :]
        for j in range(_SIDE):
            left = columns[j]
            right = left + np.uint32(1)
            a, b, c, d = (
                np.float32(upper[left]),
                np.float32(upper[right]),
                np.float32(lower[left]),
                np.float32(lower[right]),
            )
            top, bottom = a + (b - a) * fractions[j], c + (d - c) * fractions[j]
            out[j] = top + (bottom - top) * down


@kernel
def _split_gradients(patch: F32, channels: F32) -> None:
    """Writes each gradient as a sum of its two nearest compass directions, which needs no arctangent."""
    zero, root_two = np.float32(0), np.float32(np.sqrt(2))
    for i in range(GRID * _SIDE):
        gx, gy = patch[i + _SIDE + 2] - patch[i + _SIDE], patch[i + 2 * _SIDE + 1] - patch[i + 1]
        channels[0, i] = max(gx - abs(gy), zero)
        channels[1, i] = max(min(gx, gy), zero) * root_two
        channels[2, i] = max(gy - abs(gx), zero)
        channels[3, i] = max(min(-gx, gy), zero) * root_two
        channels[4, i] = max(-gx - abs(gy), zero)
        channels[5, i] = max(min(-gx, -gy), zero) * root_two
        channels[6, i] = max(-gy - abs(gx), zero)
        channels[7, i] = max(min(gx, -gy), zero) * root_two


@kernel
def _pool_cells(channels: F32, weights: F32, row_sums: F32, descriptor: F32) -> None:
    reach = 2 * SAMPLES_PER_CELL
    for row in range(CELLS):
        for orientation in range(BINS):
            band, down = (
                channels[orientation, row * SAMPLES_PER_CELL * _SIDE :],
                weights[row, row * SAMPLES_PER_CELL :],
            )
            for j in range(GRID):
                total = np.float32(0)
                for i in range(reach):
                    total += band[i * _SIDE + j] * down[i]
                row_sums[orientation, j] = total
        for column in range(CELLS):
            for orientation in range(BINS):
                total = np.float32(0)
                for j in range(reach):
                    total += (
                        row_sums[orientation, column * SAMPLES_PER_CELL + j]
                        * weights[column, column * SAMPLES_PER_CELL + j]
                    )
                descriptor[(row * CELLS + column) * BINS + orientation] = total


@kernel
def _root_normalise(descriptor: F32) -> None:
    energy, total = np.float32(0), np.float32(1e-9)
    for i in range(DIMENSIONS):
        energy += descriptor[i] * descriptor[i]
    ceiling = np.float32(_CLIP) * np.sqrt(energy)
    for i in range(DIMENSIONS):
        descriptor[i] = min(descriptor[i], ceiling)
        total += descriptor[i]
    for i in range(DIMENSIONS):
        descriptor[i] = np.sqrt(descriptor[i] / total)
