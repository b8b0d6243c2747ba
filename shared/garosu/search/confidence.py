"""The probability that the first building is the right one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from garosu.arrays import F64
from garosu.search.pooling import Scale, Standing

_RIVALS = 4
_CROWD = 3
_PHOTO_VIEWS, _MOST_VIEWS = 8, 32
"""A few photos give the first. Views beyond the second overlap these, and give chance nothing new."""
_WIDE_MARGIN = 1.5
_LEADS = 10
"""Where the leads over the rivals start, in a row of cues."""
# What any facade scores against any other. No rival counts for less.
_PLAIN_CHANCES, _PLAIN_LEARNED = 1.35, 3.15
_NO_RIVAL = 99.0


@dataclass(frozen=True, slots=True)
class Calibration:
    """Weights in the log-odds of "this one" against "none of these", and against each rival.

    The best wrong building scores higher as candidates multiply or grow alike, but so does the crowd just
    behind it. Weighing the first against that crowd lets one set of weights serve every size.
    """

    geometry: float
    geometry_crowd: float
    words: float
    words_crowd: float
    learned: float
    learned_crowd: float
    few_rivals: float
    """Of each rival short of four: so small a database has no crowd, and lacks most buildings."""
    views: float
    """Of the logarithm of the building's views: each is another chance to match by accident."""
    many_views: float
    """The same, of those beyond `_PHOTO_VIEWS`."""
    margin: float
    """Of the lead over the second. A look-alike seldom stands alone, unless many views let it find one."""
    bias: float
    lead: float
    """Of the lead over a rival. Twins leave each other at one half at best."""

    def odds(self, cues: F64) -> F64:
        weights = [
            self.geometry,
            -self.geometry_crowd,
            self.words,
            -self.words_crowd,
            self.learned,
            -self.learned_crowd,
            -self.few_rivals,
            -self.views,
            -self.many_views,
            self.margin,
        ]
        return np.exp(cues[..., :_LEADS] @ weights + self.bias)

    def confidence(self, cues: F64) -> F64:
        """From (..., 14) rows of `cues_of`."""
        return 1 / (1 + 1 / self.odds(cues) + np.exp(-self.lead * cues[..., _LEADS:]).sum(axis=-1))


# From `benchmarks/calibrate.py`.
FUSED = Calibration(
    geometry=4.78,
    geometry_crowd=6.02,
    words=1.23,
    words_crowd=0.56,
    learned=1.97,
    learned_crowd=2.3,
    few_rivals=0.83,
    views=0.0,
    many_views=0.35,
    margin=1.43,
    bias=-3.02,
    lead=6.11,
)
GEOMETRIC = Calibration(
    geometry=5.04,
    geometry_crowd=5.32,
    words=2.48,
    words_crowd=4.16,
    learned=0.0,
    learned_crowd=0.0,
    few_rivals=1.0,
    views=0.0,
    many_views=1.53,
    margin=1.88,
    bias=-1.3,
    lead=5.53,
)
DISTRAT = Calibration(
    geometry=2.99,
    geometry_crowd=3.53,
    words=0.0,
    words_crowd=0.0,
    learned=0.0,
    learned_crowd=0.0,
    few_rivals=0.18,
    views=1.0,
    many_views=0.0,
    margin=0.0,
    bias=1.77,
    lead=7.22,
)


def cues_of(first: Standing, rivals: Sequence[Standing], views: int, scale: Scale) -> F64:
    leads = [first.score - rival.score for rival in rivals] + [_NO_RIVAL] * _RIVALS
    # Panoramas show a building's neighbours as well as they show it, and among those are its look-alikes.
    alike_views = _MOST_VIEWS if first.is_of_panorama else min(max(views, _PHOTO_VIEWS), _MOST_VIEWS)
    many_views = math.log(alike_views / _PHOTO_VIEWS)
    # Of many views, one is from nearby and should match well, so looking alike counts for nothing.
    few_views = 1 - many_views / math.log(_MOST_VIEWS / _PHOTO_VIEWS)
    return np.array(
        [
            first.geometry,
            _crowd((rival.geometry for rival in rivals), scale.evidence(_PLAIN_CHANCES * scale.chance)),
            first.words,
            _crowd((rival.words for rival in rivals), 0),
            few_views * (first.learned - _PLAIN_LEARNED),
            few_views * _crowd((rival.learned - _PLAIN_LEARNED for rival in rivals), 0),
            max(_RIVALS - len(rivals), 0),
            np.log(min(views, _MOST_VIEWS)),
            many_views,
            few_views * min(leads[0], _WIDE_MARGIN),
            *leads[:_RIVALS],
        ]
    )


def _crowd(scores: Iterable[float], plain: float) -> float:
    best = sorted(scores, reverse=True)[:_CROWD] or [plain]
    return sum(max(score, plain) for score in best) / len(best)
