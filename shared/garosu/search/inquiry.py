"""The evidence that one photo gathers, stage by stage. Nothing is computed twice."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from garosu.captures.images import Picture
from garosu.features.descriptor import Features, LearnedCodes
from garosu.features.looks import Look
from garosu.search.outline import photo_from_view
from garosu.search.pooling import CHANCE_WORD_SCORE, OWN_SCALE, Scale, Standing, pool, rank_views
from garosu.search.protocols import Area, Describer, Hit, Retriever, Verifier, limit_per_building
from garosu.search.segment import Key
from garosu.search.verification import CHANCE_SCORE, Verification

_GLANCED_VIEWS, _GLANCED_PER_BUILDING = 6, 2
# A glance skips views that are both far behind the first and near chance. A twin is neither.
_FAR_BEHIND, _WORTH_A_GLANCE = 0.6, 3 * CHANCE_WORD_SCORE
_FEWEST_TO_SKIP = 5
"""Buildings. Among fewer, each is needed to show what a look-alike scores."""
_LEARNED_VIEWS, _LEARNED_VERIFIED = 32, 16
_VIEWS_PER_LOOK = 12
_WORTH_A_CLOSER_LOOK, _CLOSE_BEHIND = 2 * CHANCE_SCORE, 0.5


class Inquiry:
    def __init__(
        self, photo: Picture, describer: Describer, retriever: Retriever, verifier: Verifier
    ) -> None:
        self._photo = photo
        self._describer, self._retriever, self._verifier = describer, retriever, verifier
        self.timings_ms: dict[str, float] = defaultdict(float)
        self._shortlist: list[Hit] = []
        self._verified: dict[Key, Verification] = {}
        self._closer: dict[Key, Verification] = {}
        self._closer_supports: dict[Key, float] = {}
        """What a view must beat to get another closer look."""
        self._tried: set[tuple[Features, Key]] = set()
        self._word_scores: dict[Key, float] = {}
        self._similarities: dict[Key, float] = {}
        # Not cached properties: in Python 3.11 all queries would take turns at one lock.
        self._learned: LearnedCodes | None = None
        self._other_looks: list[Features] | None = None
        with self._timed("describe"):
            self._first_look = describer.describe(photo)

    @property
    def keypoint_count(self) -> int:
        return len(self._first_look.local.points)

    @property
    def photo_size(self) -> tuple[int, int]:
        """Width and height of the frame that inliers are in."""
        look = self._first_look
        return look.warp.photo_size if look.warp else look.local.size

    def shortlist(self, area: Area | None, length: int) -> None:
        self._shortlist = self._best_for(self._first_look, area, length)

    def glance(self, area: Area | None, shortlist_length: int) -> None:
        """Shortlists, and verifies the first few. That settles most photos."""
        self.shortlist(area, shortlist_length)
        glanced = limit_per_building(self._shortlist, _GLANCED_PER_BUILDING)[:_GLANCED_VIEWS]
        is_crowded = len({hit.key.building_id for hit in self._shortlist}) >= _FEWEST_TO_SKIP
        least = min(_FAR_BEHIND * glanced[0].score, _WORTH_A_GLANCE) if is_crowded else 0
        self._verify(self._first_look, (hit.key for hit in glanced if hit.score >= least))

    def verify_more(self, count: int) -> None:
        self._verify(self._first_look, (hit.key for hit in self._shortlist[:count]))

    def consult_learned(self, area: Area | None) -> None:
        """Adds the views that look most alike, and gives every view both kinds of evidence."""
        if self._learned is None:
            with self._timed("learned"):
                self._learned = self._describer.describe_learned(self._photo)
        with self._timed("shortlist"):
            hits = self._retriever.shortlist_learned(self._learned.pooled, area, _LEARNED_VIEWS)
        self._compare(hit.key for hit in hits)
        self._verify(self._first_look, self._most_alike())

    def look_again(self, area: Area | None) -> None:
        if self._other_looks is None:
            with self._timed("describe"):
                self._other_looks = self._describer.look_again(self._photo)
        for look in self._other_looks:
            hits = self._best_for(look, area, _VIEWS_PER_LOOK)
            self._verify(look, [*(hit.key for hit in hits), *self._most_alike()])
        self._compare([])

    def look_closer(self) -> bool:
        """At the best view of the first building, and of a close second. False if nothing is new."""
        leaders = pool(self.ranked_views(OWN_SCALE))[:2]
        close = [
            s.key.building_id
            for s in leaders
            if s.score > leaders[0].score - _CLOSE_BEHIND or s.is_twin_of(leaders[0])
        ]
        return sum(map(self._look_closer_at, close)) > 0

    def ranked_views(self, scale: Scale) -> list[Standing]:
        verified = self._verified | {
            key: _averaged(self._verified[key], it) for key, it in self._closer.items()
        }
        return rank_views(self._keys(), verified, self._word_scores, self._similarities, scale)

    def _keys(self) -> list[Key]:
        listed = (hit.key for hit in self._shortlist)
        return list(dict.fromkeys([*listed, *self._verified, *self._similarities]))

    def _best_for(self, look: Features, area: Area | None, length: int) -> list[Hit]:
        with self._timed("shortlist"):
            hits = self._retriever.shortlist(look.words, area, length, look.distance_weights)
        if look.distance_weights is None:
            self._word_scores |= {key: max(score, self._word_scores.get(key, 0)) for key, score in hits}
        return hits

    def _compare(self, more: Iterable[Key]) -> None:
        """Patch by patch, with these views and all that are in hand, once the model has run."""
        keys = [key for key in dict.fromkeys([*self._keys(), *more]) if key not in self._similarities]
        if self._learned and keys:
            with self._timed("shortlist"):
                found = self._retriever.similarities(self._learned, keys)
            self._similarities.update(zip(keys, found, strict=True))

    def _most_alike(self) -> list[Key]:
        ranked = sorted(self._similarities, key=lambda key: (-self._similarities[key], key))
        return ranked[:_LEARNED_VERIFIED]

    def _look_closer_at(self, building_id: str) -> bool:
        """Warps the photo onto its best view. A true match gains by that, and a look-alike does not."""
        own = [
            (found.support, key) for key, found in self._verified.items() if key.building_id == building_id
        ]
        support, key = max(own, default=(0, None))
        if key is None or support <= self._closer_supports.get(key, _WORTH_A_CLOSER_LOOK):
            return False
        self._closer_supports[key], found = support, self._verified[key]
        if not (look := Look.onto(photo_from_view(found.inliers), found.view_size, self.photo_size)):
            return False
        with self._timed("describe"):
            features = self._describer.describe_look(self._photo, look)
        with self._timed("verify"):
            (self._closer[key],) = self._verifier.verify(features.local, [key], features.warp)
        self._closer_supports[key] = max(support, self._closer[key].support)
        return True

    def _verify(self, look: Features, wanted: Iterable[Key]) -> None:
        keys = [key for key in dict.fromkeys(wanted) if (look, key) not in self._tried]
        self._tried.update((look, key) for key in keys)
        with self._timed("verify"):
            results = self._verifier.verify(look.local, keys, look.warp)
        for key, found in zip(keys, results, strict=True):
            if key not in self._verified or found.score > self._verified[key].score:
                self._verified[key] = found
                if found.support > self._closer_supports.get(key, math.inf):
                    self._closer.pop(key, None)  # it was fitted to a worse plane

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings_ms[stage] += 1e3 * (time.perf_counter() - start)


def _averaged(first: Verification, closer: Verification) -> Verification:
    """The closer look was made to fit the view, so by itself it flatters a chance match."""

    def mean(before: float, after: float) -> float:
        return math.sqrt(before * max(after, min(before, CHANCE_SCORE)))

    better = closer if closer.support > first.support else first
    return replace(better, score=mean(first.score, closer.score), support=mean(first.support, closer.support))
