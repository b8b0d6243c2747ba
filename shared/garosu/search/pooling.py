"""From views to buildings."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from garosu.search.distrat import LEAST_SCORE
from garosu.search.segment import Key
from garosu.search.verification import CHANCE_SCORE, UNVERIFIED, Verification

LEARNED_WEIGHT = 9.0
_WORDS_WEIGHT = 0.5
_TWIN_GEOMETRY = 0.9
CHANCE_WORD_SCORE = 0.0015
"""About what the last of a shortlist scores."""


class Scale(NamedTuple):
    """Turns a verification's score into evidence."""

    chance: float
    offset: float
    """Makes the first few inliers count for less than later ones: look-alikes reach those too."""

    def evidence(self, score: float) -> float:
        return math.log((max(score, self.chance) + self.offset) / (self.chance + self.offset))


OWN_SCALE, PAPER_SCALE = Scale(CHANCE_SCORE, 3.0), Scale(LEAST_SCORE, 0.0)


class Standing(NamedTuple):
    """A view's evidence; or a building's best of each kind, which may come from different views."""

    key: Key
    verification: Verification
    """With `key`, of the best view."""
    geometry: float
    learned: float
    words: float = 0.0
    """From the shortlist, which also counts close matches off the plane."""

    @property
    def score(self) -> float:
        return self.geometry + self.learned + self.words

    @property
    def is_of_panorama(self) -> bool:
        """False too if so little matched that the verifier did not say."""
        return bool(self.verification.shapes and self.verification.shapes.panorama)

    def is_twin_of(self, first: "Standing") -> bool:
        """It matches well too, and may be behind only because its views are from further away."""
        return self.geometry > max(_TWIN_GEOMETRY, first.geometry - _TWIN_GEOMETRY)


def rank_views(
    keys: Iterable[Key],
    verified: Mapping[Key, Verification],
    word_scores: Mapping[Key, float],
    similarities: Mapping[Key, float],
    scale: Scale,
) -> list[Standing]:
    """Best first. Views with no evidence beyond chance keep the order of `keys`."""
    views = []
    for key in keys:
        found = verified.get(key, UNVERIFIED)
        geometry = scale.evidence(found.score)
        words = _WORDS_WEIGHT * math.log(max(word_scores.get(key, 0.0) / CHANCE_WORD_SCORE, 1))
        views.append(Standing(key, found, geometry, LEARNED_WEIGHT * similarities.get(key, 0.0), words))
    return sorted(views, key=lambda view: -view.score)


def pool(ranked_views: Iterable[Standing]) -> list[Standing]:
    """One for each building, best first."""
    best: dict[str, Standing] = {}
    for view in ranked_views:
        held = best.setdefault(view.key.building_id, view)
        if view.geometry > held.geometry or view.learned > held.learned or view.words > held.words:
            best[view.key.building_id] = held._replace(
                geometry=max(held.geometry, view.geometry),
                learned=max(held.learned, view.learned),
                words=max(held.words, view.words),
            )
    return sorted(best.values(), key=lambda standing: -standing.score)
