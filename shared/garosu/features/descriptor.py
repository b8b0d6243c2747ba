"""What is kept of an image."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from garosu.arrays import F32, F64, U8, U16, U64

POINT_UNITS_PER_PX = 32
MAX_VIEW_SIDE = 2**16 // POINT_UNITS_PER_PX - 1
DEPTH_UNITS_PER_M = 256
MAX_KEYPOINTS = 4096
COVERAGE_SIDE = 32
FRONTAL_VIEW = 1
"""Of a reference photo, whose view 0 is itself."""

VOCABULARIES, CENTRES_EACH = 2, 32
"""Two clusterings of the tokens, so that the luck of one matters less."""
VLAD_CENTRES = VOCABULARIES * CENTRES_EACH
LEARNED_SHAPE = (VLAD_CENTRES + 4, 6)
"""Rows of 384 bits: one for each centre, all zero where no token fell, then four for the class token."""
PATCHES_SHAPE = (96, LEARNED_SHAPE[1])
"""The signs of a view's most telling tokens. A view with fewer repeats them."""


class Layout(NamedTuple):
    """The widths of a descriptor's arrays, which say what method it is for."""

    point_fields: int
    code_words: int
    residual_words: int


OWN, PAPER = Layout(3, 4, 2), Layout(2, 2, 1)
LAYOUTS = OWN, PAPER, Layout(2, 4, 1)
"""The last is that of the paper's ++."""


@dataclass(frozen=True, slots=True, eq=False)
class LocalCodes:
    """What verification needs."""

    size: tuple[int, int]
    """Width and height of the image."""
    points: U16
    """(N, 3): x, y and sigma, in 1/32 px. The paper's have no sigma."""
    codes: U64
    """(words, N): ternary elements at two bits each, word-planar so that matching vectorises."""

    def fits(self, layout: Layout) -> bool:
        """The kernels check no bounds."""
        count = self.codes.size // layout.code_words
        shapes = (count, layout.point_fields), (layout.code_words, count)
        return (self.points.shape, self.codes.shape) == shapes and count <= MAX_KEYPOINTS


@dataclass(frozen=True, slots=True, eq=False)
class WordCodes:
    """What the shortlist needs: binary aggregated residuals (ASMK), or the paper's Fisher vector."""

    words: U16
    """(W,), ascending."""
    residuals: U64
    """(W, words)"""

    def fits(self, layout: Layout) -> bool:
        count = self.words.size
        shapes = (count,), (count, layout.residual_words)
        return (self.words.shape, self.residuals.shape) == shapes and count < 2**15


@dataclass(frozen=True, eq=False)
class Warp:
    photo_from_look: F64
    """(3, 3), which gives a positive depth to what is in both."""
    photo_size: tuple[int, int]

    @cached_property
    def look_from_photo(self) -> F64:
        return np.asarray(np.linalg.inv(self.photo_from_look), np.float64)


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    local: LocalCodes
    words: WordCodes
    distance_weights: F32 | None = None
    """Of a query of the paper's: the trained part of its global score, so that a stack needs no tables."""
    warp: Warp | None = None
    """If these are the features of a warped copy of the photo."""


@dataclass(frozen=True, slots=True, eq=False)
class LearnedCodes:
    pooled: U64
    """What the shortlist needs."""
    patches: U64
    weights: F32
    """Of each patch. They sum to 1."""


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
    patches: U64 | None = None

    @property
    def layout(self) -> Layout:
        for layout in LAYOUTS:
            if self.local.fits(layout) and self.words.fits(layout):
                return layout
        raise ValueError("a descriptor's arrays have shapes that do not fit together")

    def check(self) -> None:
        """The kernels trust these shapes, so whatever is decoded passes here first."""
        layout, count = self.layout, len(self.local.points)
        expected: list[tuple[np.ndarray | None, tuple[int, ...]]] = [
            (self.depths, (count,)),
            (self.coverage, (COVERAGE_SIDE, COVERAGE_SIDE // 8)),
            (self.learned, LEARNED_SHAPE),
            (self.patches, PATCHES_SHAPE),
        ]
        for array, shape in expected:
            if array is not None and array.shape != shape:
                raise ValueError(f"an array has shape {array.shape} where {shape} is expected")
        if not (count and self.words.words.size and (layout != OWN or self.local.points[:, 2].all())):
            raise ValueError("a descriptor has no keypoints, or one without a scale")
        if not all(0 < side <= MAX_VIEW_SIDE for side in self.local.size):
            raise ValueError(f"a view cannot measure {self.local.size}")


def pack_bits(bits: np.ndarray) -> U64:
    """The last axis, a multiple of 64 long, as words."""
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view(np.uint64)
