"""A descriptor of the paper's as it is stored and sent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from garosu.arrays import U8, U16, U64
from garosu.features.descriptor import Descriptor, LocalCodes, WordCodes
from garosu.features.paper.coder import cells_of, points_of
from garosu.features.paper.elements import compress, expand
from garosu.features.paper.tables import GAUSSIANS


@dataclass(frozen=True, slots=True, eq=False)
class CompactDescriptor:
    building_id: str
    view: int
    size: tuple[int, int]
    cells: U8
    """(N, 2)"""
    elements: bytes
    gaussians: U8
    """A bit for each: whether it is kept."""
    signs: U64
    coverage: U8
    depths: U16

    @classmethod
    def of(cls, full: Descriptor) -> Self:
        local, kept = full.local, np.packbits(np.isin(np.arange(GAUSSIANS), full.words.words))
        coded = local.size, cells_of(local.points), compress(local.codes), kept, full.words.residuals
        return cls(full.building_id, full.view, *coded, full.coverage, full.depths)

    def expanded(self) -> Descriptor:
        local = LocalCodes(self.size, points_of(self.cells), expand(self.elements, self.cells.size // 2))
        kept = np.flatnonzero(np.unpackbits(self.gaussians, count=GAUSSIANS)).astype(np.uint16)
        words = WordCodes(kept, self.signs)
        return Descriptor(self.building_id, self.view, local, words, self.coverage, self.depths, None)
