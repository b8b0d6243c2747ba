"""Fits the confidence on look-alikes: each query is asked with its building, and again without it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass

import numpy as np

from garosu.arrays import F64
from garosu.captures.gather import Query
from garosu.captures.images import Picture, open_picture
from garosu.features.descriptor import Features, LearnedCodes, LocalCodes, Warp
from garosu.features.looks import Look
from garosu.search.cascade import Cascade, Verdict
from garosu.search.confidence import Calibration
from garosu.search.options import QueryOptions
from garosu.search.protocols import Describer
from garosu.search.segment import Key
from garosu.search.stack import Part, Stack
from garosu.search.verification import Verification

ABSENT_ODDS = {1: 4.0, 3: 2.0, 20: 0.5, None: 0.5}
"""That a photo's building is not in the database, by how many buildings are. None is all of them."""


@dataclass(frozen=True, slots=True)
class Case:
    size: int | None
    is_present: bool
    truth: str
    verdicts: list[Verdict]
    """After every stage, sure or not."""

    @property
    def weight(self) -> float:
        return 1.0 if self.is_present else ABSENT_ODDS[self.size]

    def is_right(self, verdict: Verdict) -> bool:
        return verdict.standings[0].key.building_id == self.truth


class _Remembered:
    """Describes one photo once, however many databases it is tried on."""

    def __init__(self, describer: Describer, photo: Picture, learned: bool) -> None:
        self._describer = describer
        self._closer: dict[tuple[bytes, tuple[int, int]], Features] = {}
        self._features = describer.describe(photo)
        self._looks = describer.look_again(photo)
        self._codes = describer.describe_learned(photo) if learned else None

    def describe(self, photo: Picture) -> Features:
        return self._features

    def look_again(self, photo: Picture) -> list[Features]:
        return self._looks

    def describe_look(self, photo: Picture, look: Look) -> Features:
        if (key := (look.photo_from_look.tobytes(), look.size)) not in self._closer:
            self._closer[key] = self._describer.describe_look(photo, look)
        return self._closer[key]

    def describe_learned(self, photo: Picture) -> LearnedCodes:
        assert self._codes
        return self._codes


class _Verified:
    """Verifies each look against each view once."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._found: dict[tuple[LocalCodes, Key], Verification] = {}

    def verify(self, query: LocalCodes, keys: Sequence[Key], warp: Warp | None) -> list[Verification]:
        new = [key for key in keys if (query, key) not in self._found]
        self._found.update(
            zip([(query, key) for key in new], self._stack.verify(query, new, warp), strict=True)
        )
        return [self._found[query, key] for key in keys]


def cases_of(
    query: Query, cascade: Cascade, stack: Stack, look_alikes: Sequence[str], rng: np.random.Generator
) -> Iterator[Case]:
    """Small databases are drawn from `look_alikes`, the buildings of the same streets."""
    assert query.building_id is not None
    truth, photo = query.building_id, open_picture(query.image)
    describer = _Remembered(cascade.describer, photo, cascade.profile.learned)
    verifier = _Verified(stack)
    neighbours = rng.permutation(sorted(set(look_alikes) - {truth})).tolist()
    for size in ABSENT_ODDS:
        for is_present in (True, False):
            # The same size either way, or counting the buildings would give the answer away.
            others = neighbours[: size - is_present] if size else stack.descriptors_by_building()
            kept = {*others, truth} if is_present else {*others} - {truth}
            smaller = Stack(
                [Part(p.segment, p.alive & [b in kept for b in p.segment.building_ids]) for p in stack.parts]
            )
            asked = Cascade(cascade.profile, describer, smaller, verifier)
            yield Case(size, is_present, truth, list(asked.verdicts(photo, QueryOptions(use_gps=False))))


def fit(cases: Sequence[Case], stages: Sequence[str], start: Calibration) -> Calibration:
    """Maximum likelihood over the verdicts of these stages. Weights that start at zero stay there."""
    from scipy.optimize import minimize

    rows = [(case, verdict) for case in cases for verdict in case.verdicts if verdict.stage in stages]
    cues = np.array([verdict.cues for _, verdict in rows])
    right = np.array([case.is_right(verdict) for case, verdict in rows])
    weights = np.array([case.weight for case, _ in rows])

    def loss(values: F64) -> float:
        confidence = Calibration(*values).confidence(cues).clip(1e-9, 1 - 1e-9)
        return -float(np.average(np.log(np.where(right, confidence, 1 - confidence)), weights=weights))

    # N tries make an accident at most N times likelier. The synthetic district, being easy, would ask more.
    limits = {"bias": (-50, 50), "views": (0, 1)}
    bounds = [limits.get(name, (0, 50)) if value else (0, 0) for name, value in asdict(start).items()]
    found = minimize(loss, np.array(astuple(start), float), bounds=bounds)
    return Calibration(*np.round(found.x, 2).tolist())
