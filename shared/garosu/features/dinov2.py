"""DINOv2-small on ONNX Runtime."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from garosu.arrays import F32, I64, U8, Bools
from garosu.features.codes import unit_rows
from garosu.features.local import centrality
from garosu.features.tables import TOKEN_WIDTH

PATCH = 14
TRAINED_GRID = 37
PATCHES = 192
"""About this many, in the image's own proportions. Half as many again measured no better."""
CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"

_MEAN = np.tile(np.array([0.485, 0.456, 0.406], np.float32), PATCH)
_DEVIATION = np.tile(np.array([0.229, 0.224, 0.225], np.float32), PATCH)
_TARGET_MEDIAN = 0.45
_STRONGEST_GAMMA = 0.4


@dataclass(frozen=True, slots=True, eq=False)
class Tokens:
    """Unit vectors."""

    patches: F32
    """(N, 384)"""
    whole: F32
    """(384,): the class token."""
    grid: tuple[int, int]
    """Rows and columns."""
    places: I64
    """(N,): where in the grid each patch is, counted row by row."""
    early: F32
    """Of every patch of the grid, where the choice is made. These are standardised, not of unit length."""


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """Which patches go on past the first two layers. The others cost a sixth of the time."""

    head: F32
    """A patch scores the product of this and its early token..."""
    priors: F32
    """...plus its own of these."""
    most: int


class Dinov2:
    """Threads can share one. Each image runs alone, so that its quantisation depends on no other."""

    def __init__(self, graph: bytes | str, provider: str = CPU) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session: Any = onnxruntime.InferenceSession(graph, options, [provider])

    @property
    def provider(self) -> str:
        """ONNX Runtime falls back on the processor when it cannot start the one that was asked for."""
        return self._session.get_providers()[0]

    def tokens(self, rgb: U8, choice: Choice | None = None) -> Tokens:
        """Without a choice, of every patch."""
        rows, columns = grid = grid_of(rgb)
        small = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
        found, places, early = self.run(_brightened(np.asarray(small, np.uint8)), choice)
        found = unit_rows(found)
        return Tokens(found[1:], found[0], grid, places, early)

    def run(self, image: F32, choice: Choice | None = None) -> tuple[F32, I64, F32]:
        """The last layer's (1 + N, 384) tokens, their places, and the early tokens.

        The image is RGB in 0..1, and its sides are whole patches.
        """
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = (image.reshape(rows, PATCH, columns, -1) - _MEAN) / _DEVIATION
        count = rows * columns
        choice = choice or Choice(
            np.zeros(TOKEN_WIDTH, np.float32), -np.arange(count, dtype=np.float32), count
        )
        feed = {
            "patches": patches.swapaxes(1, 2).reshape(1, count, -1),
            "row_mix": _bicubic_mix(rows),
            "column_mix": _bicubic_mix(columns),
            "head": choice.head,
            "priors": choice.priors,
            "count": np.array([min(choice.most, count)]),
        }
        tokens, places, early = self._session.run(None, feed)
        return tokens[0], places, early


def grid_of(rgb: U8) -> tuple[int, int]:
    height, width = rgb.shape[:2]
    rows, columns = (round(np.sqrt(PATCHES * ratio)) for ratio in (height / width, width / height))
    return min(max(rows, 1), PATCHES), min(max(columns, 1), PATCHES)


def central_weights(grid: tuple[int, int]) -> F32:
    y, x = np.mgrid[: grid[0], : grid[1]] + 0.5
    return centrality(x / grid[1], y / grid[0]).ravel()


def shares_under(mask: Bools, grid: tuple[int, int]) -> F32:
    shares = cv2.resize(mask.astype(np.float32), grid[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(shares, np.float32).ravel()


def _bicubic_mix(count: int) -> F32:
    """(count, 37): the share of each trained position in each of ours."""
    identity = np.eye(TRAINED_GRID, dtype=np.float32)
    return np.asarray(cv2.resize(identity, (TRAINED_GRID, count), interpolation=cv2.INTER_CUBIC), np.float32)


def _brightened(rgb: U8) -> F32:
    """In 0..1, with a dark image's median lifted towards mid-grey."""
    median = np.clip(np.median(rgb[::4, ::4].mean(axis=2)) / 255, 0.01, 0.99)
    gamma = np.clip(np.log(_TARGET_MEDIAN) / np.log(median), _STRONGEST_GAMMA, 1)
    return np.asarray(cv2.LUT(rgb, ((np.arange(256) / 255) ** gamma).astype(np.float32)), np.float32)
