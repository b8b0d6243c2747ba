"""From grey pixels to the features of `default` and `fast`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.features.codes import project, ternary_codes, word_codes
from garosu.features.descriptor import POINT_UNITS_PER_PX, Features, LocalCodes
from garosu.features.local import Blobs
from garosu.features.tables import Tables

_QUERY_WORDS_PER_FEATURE = 5


@dataclass(frozen=True, slots=True)
class Coder:
    tables: Tables

    def query(self, gray: U8) -> Features:
        return self._encode(Blobs(gray), None, None, _QUERY_WORDS_PER_FEATURE)

    def view(self, gray: U8, weights: F32 | None = None) -> Callable[[Bools | None], Features]:
        """Detects once, and then describes what is under any mask."""
        return partial(self._encode, Blobs(gray), weights=weights, words_per_feature=1)

    def _encode(
        self, blobs: Blobs, mask: Bools | None, weights: F32 | None, words_per_feature: int
    ) -> Features:
        tables = self.tables
        points, sift = blobs.select(mask, weights)
        projected = project(sift, tables.sift_mean, tables.sift_projection)
        fixed = np.rint(points * POINT_UNITS_PER_PX).astype(np.uint16, order="C")
        return Features(
            LocalCodes((blobs.width, blobs.height), fixed, ternary_codes(projected, tables.tertiles)),
            word_codes(projected, tables.half_words, words_per_feature),
        )
