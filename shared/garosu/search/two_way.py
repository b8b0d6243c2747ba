"""The paper's tentative matches: a ratio test from each side, and the union of the two."""

from typing import NamedTuple, Self

import numpy as np

from garosu.arrays import F32, I32, U8, U64
from garosu.features.descriptor import PAPER
from garosu.features.paper.elements import ELEMENTS
from garosu.kernels import kernel
from garosu.lanes import (
    LANES,
    count_below,
    differing_bits,
    higher,
    load,
    lower,
    lowest,
    saturated_sum,
    splat,
    store,
)

RATIO_PERCENT = 81
ONE_WAY_SHARE = 0.5
_FAR = 255


class QueryPlanes(NamedTuple):
    """A query's codes, laid out so that one instruction compares a byte of 32 of them."""

    blocks: U8
    """For each 32 keypoints: what their distances start at, then each byte of their codes."""
    keypoints: int
    code_bytes: tuple[int, ...]
    """Only its length counts. That is part of its type, so each length gets its own unrolled kernel."""

    @classmethod
    def of(cls, codes: U64) -> Self:
        words, count = codes.shape
        length = 2 * ELEMENTS // 8 if words == PAPER.code_words else 8 * words
        rows = np.zeros((count + -count % LANES, 1 + length), np.uint8)
        rows[:count, 1:] = np.ascontiguousarray(codes.T).view(np.uint8)[:, :length]
        rows[count:, 0] = _FAR
        return cls(rows.reshape(-1, LANES, 1 + length).transpose(0, 2, 1).ravel(), count, (0,) * length)


@kernel
def two_way_matches(query: QueryPlanes, reference: U8) -> tuple[I32, F32]:
    """(M, 2) query and reference indices, and their weights. `reference` is word-planar codes, as bytes."""
    length = len(query.code_bytes)
    count, padded = len(reference) // (-(-length // 8) * 8), len(query.blocks) // (1 + length)
    distances = np.empty(count * padded, np.uint8)
    # Of each query keypoint, to the references so far.
    nearest, second = np.full(padded, _FAR, np.uint8), np.full(padded, _FAR, np.uint8)
    code = np.empty(length, np.uint8)
    picks, weights = np.empty((count + padded, 2), np.int32), np.empty(count + padded, np.float32)
    found = 0
    for j in range(count):
        for b in range(length):
            code[b] = reference[(b // 8 * count + j) * 8 + b % 8]
        own_nearest = own_second = splat(_FAR)
        for i in range(0, padded, LANES):
            block = i * (1 + length)
            distance = load(query.blocks, block)
            for b in range(length):
                bits = differing_bits(load(query.blocks, block + (1 + b) * LANES), splat(code[b]))
                distance = saturated_sum(distance, bits)
            store(distances, j * padded + i, distance)
            own_second = lower(own_second, higher(own_nearest, distance))
            own_nearest = lower(own_nearest, distance)
            store(second, i, lower(load(second, i), higher(load(nearest, i), distance)))
            store(nearest, i, lower(load(nearest, i), distance))
        first = lowest(own_nearest)
        too_near = splat(_least_second(first))
        if count_below(own_nearest, too_near) + count_below(own_second, too_near) == 1:
            row = distances[j * padded : (j + 1) * padded]
            i = _place_of(row, first, 1)
            row[i] = _FAR
            picks[found, 0], picks[found, 1], weights[found] = i, j, _weight(first, _least(row))
            row[i] = first
            found += 1
    for i in range(query.keypoints):
        if nearest[i] < _least_second(nearest[i]) <= second[i]:
            picks[found, 0], picks[found, 1] = i, _place_of(distances[i:], nearest[i], padded)
            weights[found] = _weight(nearest[i], second[i])
            found += 1
    return _one_to_one(picks[:found], weights[:found], padded, count)


@kernel
def _least_second(nearest: int) -> int:
    """The smallest second distance that passes the ratio test. Two perfect matches do not."""
    return min(max((100 * nearest + RATIO_PERCENT - 1) // RATIO_PERCENT, 1), _FAR)


@kernel
def _least(row: U8) -> int:
    least = splat(_FAR)
    for i in range(0, len(row), LANES):
        least = lower(least, load(row, i))
    return lowest(least)


@kernel
def _place_of(values: U8, wanted: int, step: int) -> int:
    place = 0
    while values[np.uint64(place * step)] != wanted:
        place += 1
    return place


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
