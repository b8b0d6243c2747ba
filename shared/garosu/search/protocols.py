"""The three things that a `Recognizer` asks of others: describe, retrieve, verify."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from garosu.arrays import F32, F64, U64, Bools
from garosu.captures.images import Picture
from garosu.features.descriptor import Features, LearnedCodes, LocalCodes, Warp, WordCodes
from garosu.features.looks import Look
from garosu.geo import Position
from garosu.search.segment import Key
from garosu.search.verification import Verification

VIEWS_PER_BUILDING = 4
"""In a shortlist. A building has dozens of views, and would otherwise keep its twin off the list."""


@dataclass(frozen=True, slots=True)
class Area:
    """The paper's search square."""

    centre: Position
    radius_m: float
    """Half its side."""

    def contains(self, lat: F64, lon: F64) -> Bools:
        east_m, north_m = self.centre.offsets_m(lat, lon)
        return np.maximum(np.abs(east_m), np.abs(north_m)) <= self.radius_m

    def may_overlap(self, boxes: F64) -> Bools:
        """Of (N, 2, 2) boxes: their least latitude and longitude, and then their greatest."""
        apart_m = np.abs(self.centre.offsets_m(*boxes.mean(axis=1).T))
        reach_m = np.ptp(boxes, axis=1).T[::-1] / 2 * np.array(self.centre.metres_per_degree())[:, None]
        # The metre to spare covers rounding.
        return (apart_m <= reach_m + self.radius_m + 1).all(axis=0)


class Hit(NamedTuple):
    key: Key
    score: float


def most_per_building(distance_weights: F32 | None = None) -> int | None:
    """The paper's shortlist has no such limit."""
    return VIEWS_PER_BUILDING if distance_weights is None else None


def best_hits(hits: Iterable[Hit], per_building: int | None) -> list[Hit]:
    """In the order of a shortlist. Shortlists of parts of a stack give that of the whole."""
    ranked = sorted(hits, key=lambda hit: (-hit.score, hit.key))
    return limit_per_building(ranked, per_building) if per_building else ranked


def limit_per_building(hits: Iterable[Hit], most: int) -> list[Hit]:
    taken: Counter[str] = Counter()
    kept = []
    for hit in hits:
        taken[hit.key.building_id] += 1
        if taken[hit.key.building_id] <= most:
            kept.append(hit)
    return kept


class Describer(Protocol):
    def describe(self, photo: Picture) -> Features:
        """The look that is likeliest to match: the photo or, if that is steep, its facade from the front."""
        ...

    def look_again(self, photo: Picture) -> list[Features]:
        """The other looks."""
        ...

    def describe_look(self, photo: Picture, look: Look) -> Features: ...

    def describe_learned(self, photo: Picture) -> LearnedCodes: ...


class Retriever(Protocol):
    """An area of None is everywhere. Views with no position are candidates in every area."""

    def count(self, area: Area | None) -> int:
        """Views that are known to be in the area, which those with no position are not."""
        ...

    def views_of(self, building_id: str) -> int:
        """0 for a removed building, which may be shortlisted all the same."""
        ...

    def shortlist(
        self, query: WordCodes, area: Area | None, length: int, distance_weights: F32 | None = None
    ) -> list[Hit]: ...

    def shortlist_learned(self, query: U64, area: Area | None, length: int) -> list[Hit]: ...

    def similarities(self, query: LearnedCodes, keys: Sequence[Key]) -> list[float]: ...


class Verifier(Protocol):
    def verify(self, query: LocalCodes, keys: Sequence[Key], warp: Warp | None) -> list[Verification]: ...
