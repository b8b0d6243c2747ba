"""From views to buildings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from garosu.search.segment import Key
from garosu.search.verification import Verification

_CHANCE_SCORE = 3.0
"""Any two facades give a verification score near this."""
LEARNED_WEIGHT = 8.0
_UNVERIFIED = Verification(0.0, np.empty((0, 4), np.float32))


@dataclass(frozen=True, slots=True)
class Standing:
    """A building's best evidence of each kind, which may come from different views."""

    key: Key
    verification: Verification
    """With `key`, of the best view."""
    geometry: float
    learned: float

    @property
    def score(self) -> float:
        return self.geometry + self.learned


def pool(
    keys: Sequence[Key], verified: Mapping[Key, Verification], similarities: Mapping[Key, float]
) -> list[Standing]:
    """Best first. Buildings with no evidence beyond chance keep the order of `keys`."""
    best: dict[str, Standing] = {}
    view_scores: dict[str, float] = {}
    for key in keys:
        found = verified.get(key, _UNVERIFIED)
        geometry = math.log(max(found.score / _CHANCE_SCORE, 1))
        view = Standing(key, found, geometry, LEARNED_WEIGHT * similarities.get(key, 0.0))
        held = best.get(key.building_id, view)
        shown = view if view.score > view_scores.get(key.building_id, -math.inf) else held
        view_scores[key.building_id] = max(view.score, view_scores.get(key.building_id, -math.inf))
        best[key.building_id] = Standing(
            shown.key, shown.verification, max(held.geometry, view.geometry), max(held.learned, view.learned)
        )
    return sorted(best.values(), key=lambda standing: -standing.score)
