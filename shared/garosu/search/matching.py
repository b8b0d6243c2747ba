"""Tentative matches between two sets of local codes."""

import numpy as np

from garosu.arrays import F32, I32, U64
from garosu.kernels import kernel, popcount

_INDEX_BITS = 16
# Two codes are wholly copies of each other at the first distance, and not at all at the second.
_COPY_BITS, _UNLIKE_BITS = 40, 80
_COPY_EXPONENT = 0.75
_TYPICAL_DISTINCTNESS = 2 / 3


@kernel
def mutual_matches(query: U64, reference: U64, farthest: int) -> I32:
    """(M, 3) query index, reference index and Hamming distance of the mutual nearest neighbours.

    Codes are word-planar, (4, N). There is no ratio test, because facades repeat.
    """
    count = reference.shape[1]
    # With the index packed under the distance, the nearest is a plain minimum, and that vectorises.
    nearest_query = np.full(count, 2**31 - 1, np.int32)
    nearest_reference = np.empty(query.shape[1], np.int32)
    distances = np.empty(count, np.int32)
    r0, r1, r2, r3 = reference[0], reference[1], reference[2], reference[3]
    for i in range(query.shape[1]):
        q0, q1, q2, q3 = query[0, i], query[1, i], query[2, i], query[3, i]
        for j in range(count):
            distance = (
                popcount(q0 ^ r0[j]) + popcount(q1 ^ r1[j]) + popcount(q2 ^ r2[j]) + popcount(q3 ^ r3[j])
            )
            distances[j] = distance << _INDEX_BITS
        best = np.int32(2**31 - 1)
        for j in range(count):
            best = min(best, np.int32(distances[j] | j))
            nearest_query[j] = min(nearest_query[j], np.int32(distances[j] | i))
        nearest_reference[i] = best
    matches = np.empty((query.shape[1], 3), np.int32)
    found = 0
    for i in range(query.shape[1]):
        distance, j = divmod(nearest_reference[i], 1 << _INDEX_BITS)
        if distance <= farthest and nearest_query[j] % (1 << _INDEX_BITS) == i:
            matches[found, 0], matches[found, 1], matches[found, 2] = i, j, distance
            found += 1
    return matches[:found]


@kernel
def distinctness(codes: U64, matched: I32, weights: F32) -> float:
    """About 1 for an ordinary match, and far less for one of windows that the view has dozens of.

    Any grid of windows fits some part of any other.
    """
    c0, c1, c2, c3 = codes[0], codes[1], codes[2], codes[3]
    total = 0.0
    for m in range(len(matched)):
        q0, q1, q2, q3 = c0[matched[m]], c1[matched[m]], c2[matched[m]], c3[matched[m]]
        likeness = 0
        for j in range(len(c0)):
            distance = (
                popcount(q0 ^ c0[j]) + popcount(q1 ^ c1[j]) + popcount(q2 ^ c2[j]) + popcount(q3 ^ c3[j])
            )
            likeness += _UNLIKE_BITS - min(max(distance, _COPY_BITS), _UNLIKE_BITS)
        total += weights[m] * (likeness / (_UNLIKE_BITS - _COPY_BITS)) ** -_COPY_EXPONENT
    return total / weights.sum() / _TYPICAL_DISTINCTNESS
