"""The three things that a `Recognizer` asks of others: describe, retrieve, verify."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from garosu.arrays import F64, U64, Bools
from garosu.captures.images import Picture
from garosu.features.descriptor import Features, LocalCodes, WordCodes
from garosu.geo import Position
from garosu.search.segment import Key
from garosu.search.verification import Verification


@dataclass(frozen=True, slots=True)
class Area:
    """The paper's search square."""

    centre: Position
    radius_m: float
    """Half its side."""

    def contains(self, lat: F64, lon: F64) -> Bools:
        east_m, north_m = self.centre.offsets_m(lat, lon)
        return np.maximum(np.abs(east_m), np.abs(north_m)) <= self.radius_m

    def may_contain(self, lat: F64) -> Bools:
        """A quick test on latitude alone, which NaN passes. No degree of latitude is under 110 km."""
        return ~(np.abs(lat - self.centre.lat) > self.radius_m / 110_000)


class Hit(NamedTuple):
    key: Key
    score: float


def limit_per_building(hits: Iterable[Hit], most: int) -> list[Hit]:
    taken: Counter[str] = Counter()
    kept = []
    for hit in hits:
        taken[hit.key.building_id] += 1
        if taken[hit.key.building_id] <= most:
            kept.append(hit)
    return kept


class Describer(Protocol):
    def describe(self, photo: Picture) -> Features: ...

    def look_again(self, photo: Picture) -> list[Features]: ...

    def describe_learned(self, photo: Picture) -> U64: ...


class Retriever(Protocol):
    """An area of None is everywhere. Views with no position are candidates in every area."""

    def count(self, area: Area | None) -> int:
        """Views that are known to be in the area, which those with no position are not."""
        ...

    def views_of(self, building_id: str) -> int:
        """0 for a removed building, which may be shortlisted all the same."""
        ...

    def shortlist(self, query: WordCodes, area: Area | None, length: int) -> list[Hit]: ...

    def shortlist_learned(self, query: U64, area: Area | None, length: int) -> list[Hit]: ...

    def similarities(self, query: U64, keys: Sequence[Key]) -> list[float]: ...


class Verifier(Protocol):
    def verify(self, query: LocalCodes, keys: Sequence[Key]) -> list[Verification]: ...
