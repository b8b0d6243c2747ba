"""The paper's geometric check: true matches keep the ratio of their distances (DISTRAT)."""

import numpy as np

from garosu.arrays import F32, F64, I64, U16, U64, Bools
from garosu.features.descriptor import POINT_UNITS_PER_PX
from garosu.kernels import kernel
from garosu.search.two_way import QueryPlanes, two_way_matches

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
    query: QueryPlanes, query_points: U16, codes: U64, points: U16, starts: I64, rows: I64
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
    bins, ratios, outliers = _histograms(pairs)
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
            for j in range(count):
                product[i] += excess[bins[i, j]] * vector[j]
        eigenvalue = (product * vector).sum()
        vector = product / max(np.sqrt((product * product).sum()), 1e-12)
    if eigenvalue > 0 and excess.max() > 0:
        vector *= -1 if vector.sum() < 0 else 1
        is_inlier[np.argsort(-vector, kind="mergesort")[: int(eigenvalue / excess.max()) + 1]] = True
    return is_inlier


@kernel
def _histograms(pairs: F32) -> tuple[np.ndarray, F64, F64]:
    """Each two matches' bin of log distance ratio, the counts of those, and the counts that chance gives.

    A last bin, which stays empty, takes the diagonal, points that coincide and ratios out of range.
    """
    bins = np.full((len(pairs), len(pairs)), _BINS, np.uint8)
    ratios, outliers, distances = np.zeros(_BINS + 1), np.zeros(_BINS + 1), np.zeros((2, _DISTANCE_BINS))
    per_log_square = np.float32(0.5 / _BIN_WIDTH)
    for i in range(len(pairs)):
        for j in range(i):
            here = (pairs[i, 0] - pairs[j, 0]) ** 2 + (pairs[i, 1] - pairs[j, 1]) ** 2
            there = (pairs[i, 2] - pairs[j, 2]) ** 2 + (pairs[i, 3] - pairs[j, 3]) ** 2
            if here < 1 or there < 1:
                continue
            here, there = np.log(here) * per_log_square, np.log(there) * per_log_square
            distances[0, int(here)] += 1
            distances[1, int(there)] += 1
            place = here - there + _BINS / 2
            if 0 <= place < _BINS:
                bins[i, j] = bins[j, i] = int(place)
                ratios[int(place)] += 1
    for k in range(_BINS):
        shift = k - _BINS // 2
        for a in range(max(shift, 0), _DISTANCE_BINS + min(shift, 0)):
            outliers[k] += distances[0, a] * distances[1, a - shift]
    return bins, ratios, outliers
