"""What is kept of an image."""

from dataclasses import dataclass

import numpy as np

from garosu.arrays import U8, U16, U64

POINT_UNITS_PER_PX = 32
DEPTH_UNITS_PER_M = 256
CODE_WORDS = 4
RESIDUAL_WORDS = 2
MAX_KEYPOINTS = 4096
COVERAGE_SIDE = 32

VOCABULARIES, CENTRES_EACH = 2, 32
"""Two clusterings of the tokens, so that the luck of one matters less."""
VLAD_CENTRES = VOCABULARIES * CENTRES_EACH
LEARNED_SHAPE = (VLAD_CENTRES + 4, 6)
"""Rows of 384 bits: one for each centre, all zero where no token fell, then four for the class token."""


@dataclass(frozen=True, slots=True, eq=False)
class LocalCodes:
    """What verification needs."""

    size: tuple[int, int]
    """Width and height of the image."""
    points: U16
    """(N, 3): x, y and sigma, in 1/32 px."""
    codes: U64
    """(4, N): 128 ternary elements at two bits each, word-planar so that matching vectorises."""


@dataclass(frozen=True, slots=True, eq=False)
class WordCodes:
    """What the shortlist needs: binary aggregated residuals (ASMK)."""

    words: U16
    """(W,), ascending."""
    residuals: U64
    """(W, 2)"""


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    local: LocalCodes
    words: WordCodes


@dataclass(frozen=True, slots=True, eq=False)
class Descriptor:
    """One building in one view."""

    building_id: str
    view: int
    local: LocalCodes
    words: WordCodes
    coverage: U8
    """(32, 4): the building's mask, on a 32 x 32 grid of bits."""
    depths: U16
    """(N,): each keypoint's distance in 1/256 m, or 0 if unknown."""
    learned: U64 | None

    def check(self) -> None:
        """The kernels trust these shapes, so whatever is decoded passes here first."""
        count, words = self.local.points.size // 3, self.words.words.size
        expected: list[tuple[np.ndarray | None, tuple[int, ...]]] = [
            (self.local.points, (count, 3)),
            (self.local.codes, (CODE_WORDS, count)),
            (self.depths, (count,)),
            (self.words.words, (words,)),
            (self.words.residuals, (words, RESIDUAL_WORDS)),
            (self.coverage, (COVERAGE_SIDE, COVERAGE_SIDE // 8)),
            (self.learned, LEARNED_SHAPE),
        ]
        for array, shape in expected:
            if array is not None and array.shape != shape:
                raise ValueError(f"an array has shape {array.shape} where {shape} is expected")
        if not (0 < words <= count <= MAX_KEYPOINTS and self.local.points[:, 2].all()):
            raise ValueError("a descriptor has too few or too many keypoints, or one without a scale")
        if not all(0 < side < 2**16 // POINT_UNITS_PER_PX for side in self.local.size):
            raise ValueError(f"a view cannot measure {self.local.size}")


def pack_bits(bits: np.ndarray) -> U64:
    """The last axis, a multiple of 64 long, as words."""
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view(np.uint64)
