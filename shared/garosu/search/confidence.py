"""The probability that the first building is the right one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from garosu.arrays import F64
from garosu.search.pooling import Standing

_RIVALS = 4
_PLAIN_SIMILARITY = 1.8
"""The learned score of any facade to any other. It stands in for the rivals that a small database lacks."""


@dataclass(frozen=True, slots=True)
class Calibration:
    """Weights in the log-odds of "this one" against "none of these", and against each rival."""

    geometry: float
    learned: float
    crowd: float
    """Of the rivals' learned scores: a photo that resembles everything says little."""
    candidates: float
    """Of the logarithm of the number of candidate views, each of which is a chance to match by accident."""
    bias: float
    lead: float
    """Of the lead over a rival. Twins leave each other at one half at best."""

    def confidence(self, cues: F64) -> F64:
        """From (..., 8) rows of `cues_of`."""
        known = cues[..., :4] @ [self.geometry, self.learned, -self.crowd, -self.candidates] + self.bias
        return 1 / (1 + np.exp(-known) + np.exp(-self.lead * cues[..., 4:]).sum(axis=-1))


def cues_of(standings: Sequence[Standing], candidate_views: int) -> F64:
    first, *rivals = standings
    alike = sorted((rival.learned for rival in rivals), reverse=True)[:2]
    crowd = np.mean([max(score, _PLAIN_SIMILARITY) for score in [*alike, 0, 0][:2]])
    leads = [first.score - rival.score for rival in rivals] + [99.0] * _RIVALS
    return np.array([first.geometry, first.learned, crowd, np.log(candidate_views), *leads[:_RIVALS]])


GEOMETRIC = Calibration(geometry=5, learned=0, crowd=0, candidates=0.3, bias=-3, lead=5)
FUSED = Calibration(geometry=3, learned=3, crowd=2, candidates=0.2, bias=-4, lead=5)
