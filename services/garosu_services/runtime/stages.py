"""The requests of `proto/garosu/v1/stages.proto`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from garosu.arrays import F32, U64
from garosu.errors import UnavailableError
from garosu.features.descriptor import Features, LearnedCodes, LocalCodes, Warp, WordCodes
from garosu.features.looks import Look
from garosu.search.protocols import Area
from garosu.search.segment import Key
from garosu.search.shapes import Shapes
from garosu.search.verification import UNVERIFIED, Verification
from garosu.store.requests import Request

_STAMP = "/2"
"""Raise it when these calls change in form or meaning, or a mix of versions would misread scores."""


def stamped(fingerprint: str) -> str:
    """Not a field of its own, which a service of 0.2 would ignore."""
    return fingerprint + _STAMP


def unstamped(fingerprint: str) -> str:
    if not fingerprint.endswith(_STAMP):
        raise UnavailableError("the gateway and the services behind it are of different versions")
    return fingerprint.removesuffix(_STAMP)


@dataclass(frozen=True)
class _Photo:
    fingerprint: str
    image: bytes = field(repr=False)


@dataclass(frozen=True)
class Describe(Request[Features], _Photo):
    pass


@dataclass(frozen=True)
class LookAgain(Request[list[Features]], _Photo):
    pass


@dataclass(frozen=True)
class DescribeLook(Request[Features], _Photo):
    look: Look


@dataclass(frozen=True)
class DescribeLearned(Request[LearnedCodes], _Photo):
    pass


@dataclass(frozen=True, slots=True)
class Target:
    fingerprint: str
    shard: int
    shards: int


@dataclass(frozen=True, slots=True)
class Keys:
    building_ids: list[str]
    capture_ids: list[str]
    views: list[int]

    @classmethod
    def of(cls, keys: Sequence[Key]) -> Self:
        return cls([k.building_id for k in keys], [k.capture_id for k in keys], [k.view for k in keys])

    def listed(self) -> list[Key]:
        return list(map(Key, self.building_ids, self.capture_ids, self.views))


@dataclass(frozen=True, slots=True)
class Spread:
    near: int
    shards: list[int]


@dataclass(frozen=True)
class Survey(Request[Spread]):
    target: Target
    area: Area | None


@dataclass(frozen=True, slots=True)
class Hits:
    keys: Keys
    scores: list[float]
    view_counts: dict[str, int]
    facts: dict[str, bytes]
    candidates: int


@dataclass(frozen=True)
class Shortlist(Request[Hits]):
    target: Target
    query: WordCodes
    area: Area | None
    length: int
    distance_weights: F32 | None


@dataclass(frozen=True)
class ShortlistLearned(Request[Hits]):
    target: Target
    query: U64
    area: Area | None
    length: int


@dataclass(frozen=True)
class CompareLearned(Request[list[float]]):
    target: Target
    query: LearnedCodes
    keys: Keys


@dataclass(frozen=True, slots=True)
class Verified:
    scores: list[float]
    inlier_counts: list[int]
    inliers: F32
    supports: list[float]
    shapes: list[Shapes]
    shape_numbers: list[int]
    depths_m: F32
    view_widths: list[int]
    view_heights: list[int]

    @classmethod
    def of(cls, results: Sequence[Verification]) -> Self:
        shapes = list(dict.fromkeys(result.shapes for result in results if result.shapes))
        numbers: dict[Shapes | None, int] = {each: number for number, each in enumerate(shapes, 1)}
        return cls(
            [result.score for result in results],
            [len(result.inliers) for result in results],
            np.concatenate([result.inliers for result in (UNVERIFIED, *results)]),
            [result.support for result in results],
            shapes,
            [numbers.get(result.shapes, 0) for result in results],
            np.concatenate([result.depths_m for result in (UNVERIFIED, *results)]),
            [result.view_size[0] for result in results],
            [result.view_size[1] for result in results],
        )

    def listed(self) -> list[Verification]:
        results, inliers, depths_m = [], self.inliers, self.depths_m
        columns = self.scores, self.inlier_counts, self.supports, self.shape_numbers
        sizes = zip(self.view_widths, self.view_heights, strict=True)
        for score, count, support, number, size in zip(*columns, sizes, strict=True):
            if not (score or count):
                results.append(UNVERIFIED)
                continue
            shapes = self.shapes[number - 1] if number else None
            depth_count = count if shapes and shapes.panorama else 0
            results.append(
                Verification(score, inliers[:count], support, shapes, depths_m[:depth_count], size)
            )
            inliers, depths_m = inliers[count:], depths_m[depth_count:]
        return results


@dataclass(frozen=True)
class Verify(Request[Verified]):
    target: Target
    query: LocalCodes
    keys: Keys
    warp: Warp | None


@dataclass(frozen=True)
class AwaitCommand(Request[bytes]):
    job_id: int
