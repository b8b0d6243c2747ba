"""The paper's geometric check: true matches keep the ratio of their distances (DISTRAT)."""

import numpy as np

from garosu.arrays import F32, F64, I64, U8, U16, U64, Bools
from garosu.features.descriptor import POINT_UNITS_PER_PX
from garosu.kernels import kernel
from garosu.search.two_way import QueryTables, two_way_matches

FEWEST_MATCHES = 5
LEAST_SCORE = 2.0
_BINS, _BIN_WIDTH = 25, 0.2
_DISTANCE_BINS = 40
"""Of the logarithm of a distance in pixels: enough for any that a point can hold."""
_MOST_PAIRS = 5000
_LEAST_STATISTIC = 29.5
_ITERATIONS = 5


@kernel
def verify_rows(
    query: QueryTables, query_points: U16, codes: U64, points: U16, starts: I64, rows: I64
) -> tuple[F64, list[F32]]:
    """The score of each of a segment's rows, and the (M, 4) inliers of those that have one."""
    scores = np.zeros(len(rows))
    inliers = []
    for n in range(len(rows)):
        start, stop = starts[rows[n]], starts[rows[n] + 1]
        matches, weights = two_way_matches(query, codes[start:stop].reshape(-1).view(np.uint8))
        # No inliers could weigh enough.
        if weights.sum() < LEAST_SCORE:
            continue
        pairs = np.empty((len(matches), 4), np.float32)
        for m in range(len(matches)):
            for axis in range(2):
                pairs[m, axis] = query_points[matches[m, 0], axis] / POINT_UNITS_PER_PX
                pairs[m, 2 + axis] = points[start + matches[m, 1], axis] / POINT_UNITS_PER_PX
        is_inlier = coherent_matches(pairs)
        score = weights[is_inlier].sum()
        if score >= LEAST_SCORE:
            scores[n] = score
            inliers.append(pairs[is_inlier])
    return scores, inliers


@kernel
def coherent_matches(pairs: F32) -> Bools:
    """Which of (M, 4) matches are inliers: x and y in the query, then in the reference."""
    count = len(pairs)
    is_inlier = np.zeros(count, np.bool_)
    if count < FEWEST_MATCHES:
        return is_inlier
    bins, ratios, outliers = _histograms(log_distances(pairs))
    total = ratios.sum()
    if total == 0 or outliers.sum() == 0:
        return is_inlier
    outliers /= outliers.sum()
    statistic = 0.0
    for k in range(_BINS):
        if outliers[k] > 0:
            statistic += (ratios[k] - total * outliers[k]) ** 2 / (total * outliers[k])
    # Pairs share their points, so very many of them are not that many trials.
    if statistic * _MOST_PAIRS * (1 - np.exp(-total / _MOST_PAIRS)) / total < _LEAST_STATISTIC:
        return is_inlier

    excess = ratios - outliers * (ratios * outliers).sum() / (outliers * outliers).sum()
    vector, eigenvalue = np.full(count, count**-0.5), 0.0
    for _ in range(_ITERATIONS):
        product = np.zeros(count)
        for i in range(count):
            total = 0.0
            for j in range(i):
                entry = excess[bins[np.uint64(i * (i - 1) // 2 + j)]]
                total += entry * vector[j]
                product[j] += entry * vector[i]
            product[i] += total
        eigenvalue = (product * vector).sum()
        vector = product / max(np.sqrt((product * product).sum()), 1e-12)
    if eigenvalue > 0 and excess.max() > 0:
        vector *= -1 if vector.sum() < 0 else 1
        is_inlier[np.argsort(-vector, kind="mergesort")[: int(eigenvalue / excess.max()) + 1]] = True
    return is_inlier


@kernel
def _histograms(logs: F32) -> tuple[U8, F64, F64]:
    """Each two matches' bin of log distance ratio, the counts of those, and the counts that chance gives.

    A last bin, which stays empty, takes points that coincide and ratios out of range.
    """
    here, there = logs[0], logs[1]
    bins, own_bins = np.empty(len(here), np.uint8), np.empty((2, len(here)), np.uint8)
    for n in range(len(here)):
        apart, place = min(here[n], there[n]) >= 0, here[n] - there[n] + np.float32(_BINS / 2)
        bins[n] = np.int32(place) if apart & (place >= 0) & (place < _BINS) else _BINS
        own_bins[0, n] = np.int32(here[n]) if apart else _DISTANCE_BINS
        own_bins[1, n] = np.int32(there[n]) if apart else _DISTANCE_BINS
    counts = np.zeros((3, _DISTANCE_BINS + 1), np.int32)
    for n in range(len(here)):
        counts[0, own_bins[0, n]] += 1
        counts[1, own_bins[1, n]] += 1
        counts[2, bins[n]] += 1
    ratios, outliers = np.zeros(_BINS + 1), np.zeros(_BINS + 1)
    for k in range(_BINS):
        shift, total = k - _BINS // 2, 0
        for a in range(max(shift, 0), _DISTANCE_BINS + min(shift, 0)):
            total += counts[0, np.uint64(a)] * counts[1, np.uint64(a - shift)]
        ratios[k], outliers[k] = counts[2, k], total
    return bins, ratios, outliers


@kernel
def log_distances(pairs: F32) -> F32:
    """(2, M (M - 1) / 2), in bins: from each match to each earlier one, in the query and in the reference."""
    count, columns = len(pairs), np.ascontiguousarray(pairs.T)
    squares = np.empty((2, count * (count - 1) // 2), np.float32)
    for side in range(2):
        for i in range(count):
            x, y = columns[2 * side, i], columns[2 * side + 1, i]
            for j in range(i):
                across, down = columns[2 * side, j] - x, columns[2 * side + 1, j] - y
                squares[side, np.uint64(i * (i - 1) // 2 + j)] = across * across + down * down
    # The library's logarithm does not vectorise. This is the exponent, and the series of artanh for the rest.
    logs = squares.reshape(-1)
    bits = logs.view(np.int32)
    for n in range(len(logs)):
        fraction = np.float32(np.int32(bits[n] & (2**23 - 1)))
        t = fraction / (fraction + np.float32(2**24))
        u = t * t
        artanh = t * (
            np.float32(1) + u * (np.float32(1 / 3) + u * (np.float32(1 / 5) + u * np.float32(1 / 7)))
        )
        exponent = np.float32(np.int32((bits[n] >> 23) - 127))
        logs[n] = (exponent * np.float32(np.log(2) / 2) + artanh) * np.float32(1 / _BIN_WIDTH)
    return squares
