"""Tentative matches between two sets of local codes."""

import numpy as np

from garosu.arrays import I32, U64
from garosu.kernels import kernel, popcount

_INDEX_BITS = 16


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
