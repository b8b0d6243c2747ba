"""The scan of the word codes (ASMK), which is most of a query's time in a large area."""

import numpy as np

from garosu.arrays import F64, I16, I64, U16, U64, Bools
from garosu.features.descriptor import OWN
from garosu.kernels import kernel, popcount, prefetch

_RESIDUAL_BITS = 64 * OWN.residual_words
_SELECTIVITY = 2.5
SELECTIVE_SIMILARITY = (1 - 2 * np.arange(_RESIDUAL_BITS + 1) / _RESIDUAL_BITS).clip(0) ** _SELECTIVITY
"""By Hamming distance: ASMK's selectivity function."""
FEWEST_WORDS = 200
"""A nearly blank view is normalised as if it had this many, or one lucky word would put it first."""
SAMPLING, WHOLLY_SCORED = 6, 6
_ROWS_AHEAD = 2


def word_scores(
    slots: I16, query: U64, words: U16, residuals: U64, starts: I64, rows: I64, captures: I64
) -> F64:
    """`captures` numbers the capture of every row, and each one's `rows` are together.

    Most of a panorama faces away from any one building. So a sample of the words chooses its best views,
    and the others keep that estimate. No capture is split between shards, so they all choose alike.
    """
    stored, own, scores = (words, residuals, starts), captures.take(rows), np.zeros(len(rows))
    is_sampled = np.bincount(own).take(own) > 2 * WHOLLY_SCORED
    scores[is_sampled] = _scores(slots, query, *stored, rows[is_sampled], SAMPLING)
    is_whole = _are_best(scores, own)
    scores[is_whole] = _scores(slots, query, *stored, rows[is_whole], 1)
    return scores


@kernel
def _are_best(scores: F64, captures: I64) -> Bools:
    """Those that fewer than `WHOLLY_SCORED` of the same capture beat."""
    are_best, first = np.empty(len(scores), np.bool_), 0
    for stop in range(1, len(scores) + 1):
        if stop == len(scores) or captures[stop] != captures[first]:
            own = scores[first:stop]
            for n in range(len(own)):
                better = 0
                for other in range(len(own)):
                    better += own[other] > own[n]
                are_best[first + n] = better < WHOLLY_SCORED
            first = stop
    return are_best


@kernel
def _scores(slots: I16, query: U64, words: U16, residuals: U64, starts: I64, rows: I64, sampling: int) -> F64:
    scores, shared = np.empty(len(rows)), np.empty(2**16, np.uint32)
    for n in range(len(rows)):
        start, length = starts[rows[n]], starts[rows[n] + 1] - starts[rows[n]]
        own_words, own_residuals = words[start : start + length // sampling], residuals[start:]
        # Residuals are read here and there, and each read would wait for memory.
        ahead = starts[rows[min(n + _ROWS_AHEAD, len(rows) - 1)]]
        for i in range(0, len(own_words), 32):
            prefetch(words, ahead + i)
        # Listing the shared words first avoids a branch that the processor could not predict.
        count = np.uint64(0)
        for i in range(len(own_words)):
            prefetch(residuals, 2 * (ahead + i))
            shared[count] = i
            count += np.uint64(slots[own_words[i]] >= 0)
        total = 0.0
        for k in range(count):
            place = shared[k]
            slot = np.uint16(slots[own_words[place]])
            distance = popcount(query[slot, 0] ^ own_residuals[place, 0]) + popcount(
                query[slot, 1] ^ own_residuals[place, 1]
            )
            total += SELECTIVE_SIMILARITY[distance]
        scores[n] = sampling * total / np.sqrt(max(length, FEWEST_WORDS) * max(len(query), 1))
    return scores
