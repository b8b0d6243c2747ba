"""From grey pixels to the paper's descriptors, under any of its ways to select keypoints."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from garosu.arrays import I64, U8, U16, Bools
from garosu.features.descriptor import MAX_KEYPOINTS, POINT_UNITS_PER_PX, Features, LocalCodes
from garosu.features.keypoints import X, Y
from garosu.features.local import near_mask
from garosu.features.paper import elements
from garosu.features.paper.blobs import LogBlobs, rank_keypoints
from garosu.features.paper.fisher import fisher_codes
from garosu.features.paper.tables import PaperTables
from garosu.features.sift import DIMENSIONS
from garosu.profiles import PaperOptions

KEYPOINTS = 300
_PLUS_PLUS_QUERY_KEYPOINTS = 650
_CELL_UNITS = 3 * POINT_UNITS_PER_PX


def points_of(cells: np.ndarray) -> U16:
    """Positions are kept to a grid of 3 px: these are the middles of its cells."""
    return np.ascontiguousarray(cells.astype(np.uint16) * _CELL_UNITS + _CELL_UNITS // 2)


def cells_of(points: np.ndarray) -> U8:
    return (points // _CELL_UNITS).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class PaperCoder:
    options: PaperOptions
    tables: PaperTables

    def query(self, gray: U8) -> Features:
        blobs = LogBlobs(gray)
        count = _PLUS_PLUS_QUERY_KEYPOINTS if self.options.plus_plus else KEYPOINTS
        features = self._encode(blobs, self._ranked(blobs), count)
        # The linear search has no global matching.
        weights = self.tables.distance_weights * (self.options.shortlist is not None)
        return replace(features, distance_weights=weights)

    def view(self, gray: U8) -> Callable[[Bools | None], Features]:
        return partial(self.reference, LogBlobs(gray))

    def reference(self, blobs: LogBlobs, mask: Bools | None) -> Features:
        ranked = self._ranked(blobs)
        if mask is not None and self.options.selection in ("on_buildings", "per_building"):
            ranked = ranked[near_mask(blobs.keypoints[ranked], mask, self.options.mask_reach_px)]
        return self._encode(blobs, ranked, KEYPOINTS)

    def _ranked(self, blobs: LogBlobs) -> I64:
        return rank_keypoints(blobs.keypoints, self.tables.peak_relevance, self.tables.scale_relevance)

    def _encode(self, blobs: LogBlobs, ranked: I64, count: int) -> Features:
        chosen = np.sort(ranked[: MAX_KEYPOINTS if self.options.selection == "all" else count])
        sift = blobs.root_sift(chosen)
        length = DIMENSIONS if self.options.plus_plus else elements.ELEMENTS
        codes = elements.codes_of(elements.quantise(elements.transform(sift), self.tables.thresholds, length))
        points = points_of(cells_of(blobs.keypoints[chosen][:, [X, Y]] * POINT_UNITS_PER_PX))
        return Features(LocalCodes(blobs.size, points, codes), fisher_codes(sift, self.tables))
