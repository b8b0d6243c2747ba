"""The evidence that one photo gathers, stage by stage. Nothing is computed twice."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from garosu.arrays import U64
from garosu.captures.images import Picture
from garosu.features.descriptor import Features
from garosu.features.looks import look_from_photo
from garosu.search.pooling import Standing, rank_views
from garosu.search.protocols import Area, Describer, Hit, Retriever, Verifier, limit_per_building
from garosu.search.segment import Key
from garosu.search.verification import Verification

_GLANCED_VIEWS, _GLANCED_PER_BUILDING = 6, 2
_LEARNED_VIEWS = 16
_VIEWS_PER_LOOK = 10
# Five looks give chance five tries.
_LOOK_DISCOUNT = 0.85


class Inquiry:
    def __init__(
        self, photo: Picture, describer: Describer, retriever: Retriever, verifier: Verifier
    ) -> None:
        self._photo = photo
        self._describer, self._retriever, self._verifier = describer, retriever, verifier
        self.timings_ms: dict[str, float] = defaultdict(float)
        self._shortlist: list[Hit] = []
        self._verified: dict[Key, Verification] = {}
        self._tried: set[tuple[int, Key]] = set()
        self._similarities: dict[Key, float] = {}
        with self._timed("describe"):
            self._features = describer.describe(photo)

    @property
    def keypoint_count(self) -> int:
        return len(self._features.local.points)

    @property
    def photo_size(self) -> tuple[int, int]:
        """Width and height of the frame that inliers are in."""
        return self._features.local.size

    def shortlist(self, area: Area | None, length: int) -> None:
        features = self._features
        with self._timed("shortlist"):
            self._shortlist = self._retriever.shortlist(
                features.words, area, length, features.distance_weights
            )

    def glance(self, area: Area | None, shortlist_length: int) -> None:
        """Shortlists, and verifies the first few. That settles most photos."""
        self.shortlist(area, shortlist_length)
        self._verify(0, limit_per_building(self._shortlist, _GLANCED_PER_BUILDING)[:_GLANCED_VIEWS])

    def verify_more(self, count: int) -> None:
        self._verify(0, self._shortlist[:count])

    def consult_learned(self, area: Area | None) -> None:
        """Adds the views that look most alike, and gives every view both kinds of evidence."""
        code = self._learned_code
        with self._timed("shortlist"):
            hits = self._retriever.shortlist_learned(code, area, _LEARNED_VIEWS)
            self._similarities.update(hits)
            others = [key for key in self._keys() if key not in self._similarities]
            self._similarities.update(zip(others, self._retriever.similarities(code, others), strict=True))
        self._verify(0, hits)

    def look_again(self, area: Area | None) -> None:
        for look, features in enumerate(self._looks, 1):
            with self._timed("shortlist"):
                hits = self._retriever.shortlist(features.words, area, _VIEWS_PER_LOOK)
            self._verify(look, hits)

    def verification_of(self, keys: Sequence[Key]) -> list[Verification]:
        """Against the photo itself, unless a look has done better."""
        self._verify(0, [Hit(key, 0.0) for key in keys])
        return [self._verified[key] for key in keys]

    def ranked_views(self, chance_score: float) -> list[Standing]:
        return rank_views(self._keys(), self._verified, self._similarities, chance_score)

    def _keys(self) -> list[Key]:
        return list(dict.fromkeys([*(hit.key for hit in self._shortlist), *self._verified]))

    @cached_property
    def _learned_code(self) -> U64:
        with self._timed("learned"):
            return self._describer.describe_learned(self._photo)

    @cached_property
    def _looks(self) -> list[Features]:
        with self._timed("describe"):
            return self._describer.look_again(self._photo)

    def _verify(self, look: int, hits: Iterable[Hit]) -> None:
        keys = [hit.key for hit in hits if (look, hit.key) not in self._tried]
        self._tried.update((look, key) for key in keys)
        features = self._looks[look - 1] if look else self._features
        with self._timed("verify"):
            results = self._verifier.verify(features.local, keys)
        for key, result in zip(keys, results, strict=True):
            found = self._as_in_photo(look, result) if look else result
            if key not in self._verified or found.score > self._verified[key].score:
                self._verified[key] = found

    def _as_in_photo(self, look: int, found: Verification) -> Verification:
        photo_from_look = cv2.invertAffineTransform(look_from_photo(look, self._features.local.size)[0])
        inliers = found.inliers.copy()
        inliers[:, :2] = inliers[:, :2] @ np.transpose(photo_from_look[:, :2]) + photo_from_look[:, 2]
        return replace(found, score=found.score * _LOOK_DISCOUNT, inliers=inliers)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings_ms[stage] += 1e3 * (time.perf_counter() - start)
