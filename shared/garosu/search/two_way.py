"""The paper's tentative matches: a ratio test from each side, and the union of the two."""

import math
from typing import NamedTuple, Self

import numpy as np

from garosu.arrays import F32, I32, U8, U64
from garosu.features.descriptor import PAPER
from garosu.features.paper.elements import ELEMENTS
from garosu.kernels import kernel
from garosu.lanes import (
    LANES,
    count_below,
    first_below,
    higher,
    load,
    lower,
    lowest,
    saturated_sum,
    splat,
    store,
    where_equal,
)

RATIO_PERCENT = 81
ONE_WAY_SHARE = 0.5
_FAR = 255
_CACHE_LINE = 64
# No element is 10, so a byte of four has only 81 values. Their tables fit the second-level cache.
_VALUES = np.array([value for value in range(256) if not value >> 1 & ~value & 0x55], np.uint8)
_PLACES = np.searchsorted(_VALUES, np.arange(256))


class QueryTables(NamedTuple):
    """A query's distances to whatever a reference may hold, so that matching only adds them up.

    Without a vector population count, that takes a quarter of the instructions.
    """

    distances: U8
    """For each byte of a code and each of its values: the distance to each keypoint, padded with `_FAR`."""
    keypoints: int
    code_bytes: tuple[int, ...]
    """Only its length counts. That is part of its type, so each length gets its own unrolled kernel."""

    @classmethod
    def of(cls, codes: U64) -> Self:
        words, count = codes.shape
        length = 2 * ELEMENTS // 8 if words == PAPER.code_words else 8 * words
        planes = np.ascontiguousarray(np.ascontiguousarray(codes.T).view(np.uint8)[:, :length].T)
        shape = length, len(_VALUES), count + -count % LANES
        memory = np.full(math.prod(shape) + _CACHE_LINE, _FAR, np.uint8)
        distances = memory[-memory.ctypes.data % _CACHE_LINE :][: math.prod(shape)]
        distances.reshape(shape)[..., :count] = np.bitwise_count(planes[:, None] ^ _VALUES[:, None])
        return cls(distances, count, (0,) * length)


@kernel
def two_way_matches(query: QueryTables, reference: U8) -> tuple[I32, F32]:
    """(M, 2) query and reference indices, and their weights. `reference` is word-planar codes, as bytes."""
    length, tables = len(query.code_bytes), query.distances
    count, padded = len(reference) // (-(-length // 8) * 8), len(tables) // (len(_VALUES) * length)
    starts = np.empty((count, length), np.uint32)
    for j in range(count):
        for b in range(length):
            value = reference[np.uint64((b // 8 * count + j) * 8 + b % 8)]
            starts[j, b] = (b * len(_VALUES) + _PLACES[value]) * padded
    # Of each query keypoint: its distances to this reference and to the nearest two so far, and the low
    # byte of the nearest's index.
    row, nearest, second, low_index = np.full((4, padded), _FAR, np.uint8)
    picks, weights = np.empty((count + padded, 2), np.int32), np.empty(count + padded, np.float32)
    found = 0
    for j in range(count):
        own_nearest = own_second = splat(_FAR)
        for i in range(0, padded, LANES):
            distance = load(tables, starts[j, 0] + i)
            for b in range(1, length):
                distance = saturated_sum(distance, load(tables, starts[j, b] + i))
            own_second = lower(own_second, higher(own_nearest, distance))
            own_nearest = lower(own_nearest, distance)
            before = load(nearest, i)
            after = lower(before, distance)
            store(row, i, distance)
            store(nearest, i, after)
            store(second, i, lower(load(second, i), higher(before, distance)))
            store(low_index, i, where_equal(after, distance, splat(j), load(low_index, i)))
        first = lowest(own_nearest)
        too_near = splat(_least_second(first))
        if count_below(own_nearest, too_near) + count_below(own_second, too_near) == 1:
            i = 0
            while not count_below(load(row, i), too_near):
                i += LANES
            i += first_below(load(row, i), too_near)
            runner_up = lowest(where_equal(own_nearest, splat(first), own_second, own_nearest))
            picks[found, 0], picks[found, 1], weights[found] = i, j, _weight(first, runner_up)
            found += 1
    for i in range(query.keypoints):
        if nearest[i] < _least_second(nearest[i]) <= second[i]:
            for j in range(low_index[i], count, 256):
                total = 0
                for b in range(length):
                    total += tables[starts[j, b] + i]
                if total == nearest[i]:
                    picks[found, 0], picks[found, 1], weights[found] = i, j, _weight(total, second[i])
                    found += 1
    return _one_to_one(picks[:found], weights[:found], padded, count)


@kernel
def _least_second(nearest: int) -> int:
    """The smallest second distance that passes the ratio test. Two perfect matches do not."""
    return min(max((100 * nearest + RATIO_PERCENT - 1) // RATIO_PERCENT, 1), _FAR)


@kernel
def _weight(nearest: int, second: int) -> float:
    return ONE_WAY_SHARE * np.cos(np.pi / 2 * np.sqrt(nearest / second))


@kernel
def _one_to_one(picks: I32, weights: F32, queries: int, references: int) -> tuple[I32, F32]:
    """A pair picked from both sides has both weights. Where several points pick one, the heaviest stays."""
    last_pick = np.full(references, -1, np.int32)
    for m in range(len(picks)):
        # A reference's own pick is listed before any query's.
        own = last_pick[picks[m, 1]]
        if own < 0:
            last_pick[picks[m, 1]] = m
        elif picks[own, 0] == picks[m, 0]:
            weights[own], weights[m] = weights[own] + weights[m], 0
    query_taken, reference_taken = np.zeros(queries, np.bool_), np.zeros(references, np.bool_)
    kept = np.empty(len(picks), np.int64)
    found = 0
    for m in np.argsort(-weights, kind="mergesort"):
        if not (query_taken[picks[m, 0]] or reference_taken[picks[m, 1]] or weights[m] == 0):
            query_taken[picks[m, 0]] = reference_taken[picks[m, 1]] = True
            kept[found] = m
            found += 1
    return picks[kept[:found]], weights[kept[:found]]
