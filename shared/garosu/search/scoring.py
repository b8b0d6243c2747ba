"""Scores of one query's global code against many rows of a segment."""

from collections.abc import Callable

import numpy as np

from garosu.arrays import F32, F64, I16, I64, U16, U64
from garosu.features.descriptor import LEARNED_SHAPE, OWN, PAPER, PATCHES_SHAPE, VLAD_CENTRES, WordCodes
from garosu.features.paper.tables import FISHER_DIMENSIONS, PaperTables
from garosu.kernels import kernel, popcount
from garosu.search.asmk import word_scores
from garosu.search.segment import Segment

CLASS_WEIGHT = 0.25
_ROW_WORDS = LEARNED_SHAPE[1]
_ROW_BITS = 64 * _ROW_WORDS


def word_scorer(query: WordCodes, distance_weights: F32 | None) -> Callable[[Segment, I64], F64]:
    """By ASMK or, given its weights, by SCFV."""
    slots, layout = word_slots(query), OWN if distance_weights is None else PAPER

    def score(segment: Segment, rows: I64) -> F64:
        fits = query.fits(layout) and segment.layout.residual_words == layout.residual_words
        if not (fits and "global" in segment.held):
            raise ValueError("the query's global code does not fit the stored ones")
        stored = segment.columns["words"], segment.columns["residuals"], segment.starts["word_counts"], rows
        if distance_weights is None:
            return word_scores(slots, query.residuals, *stored, segment.capture_numbers)
        weights = distance_weights.reshape(PaperTables.SHAPES["distance_weights"])
        gains = weights.astype(np.float64) * (FISHER_DIMENSIONS - 2.0 * np.arange(FISHER_DIMENSIONS + 1))
        return fisher_scores(slots, query.residuals, gains, *stored)

    return score


def word_slots(query: WordCodes) -> I16:
    """Each possible word's place in the query, or -1."""
    slots = np.full(2**16, -1, np.int16)
    slots[query.words] = np.arange(len(query.words))
    return slots


@kernel
def fisher_scores(
    slots: I16, query: U64, gains: F64, gaussians: U16, signs: U64, starts: I64, rows: I64
) -> F64:
    """Over the Gaussians kept in both, the `gains` at the distances of their means and of their variances."""
    scores = np.zeros(len(rows))
    for n in range(len(rows)):
        start, stop = starts[rows[n]], starts[rows[n] + 1]
        own_gaussians, own_signs = gaussians[start:stop], signs[start:stop]
        total = 0.0
        for i in range(len(own_gaussians)):
            slot = slots[own_gaussians[i]]
            if slot >= 0:
                differing = np.uint64(query[slot, 0] ^ own_signs[i, 0])
                of_variances = popcount(differing >> np.uint64(FISHER_DIMENSIONS))
                total += gains[0, popcount(differing) - of_variances] + gains[1, of_variances]
        scores[n] = total / (FISHER_DIMENSIONS * np.sqrt(max((stop - start) * len(query), 1)))
    return scores


@kernel
def learned_scores(query: U64, codes: U64, rows: I64) -> F64:
    """The cosine of the two sign vectors over the centres in use, plus a share of the class tokens'."""
    scores = np.empty(len(rows))
    query_uses = np.array([query[part].any() for part in range(LEARNED_SHAPE[0])])
    query_count = query_uses[:VLAD_CENTRES].sum()
    for n in range(len(rows)):
        code = codes[rows[n]]
        vlad, whole, count = 0, 0, 0
        for part in range(LEARNED_SHAPE[0]):
            distance, any_bit = 0, np.uint64(0)
            for word in range(LEARNED_SHAPE[1]):
                distance += popcount(query[part, word] ^ code[part, word])
                any_bit |= code[part, word]
            if part < VLAD_CENTRES:
                count += any_bit != 0
                vlad += (_ROW_BITS - 2 * distance) * ((any_bit != 0) & query_uses[part])
            else:
                whole += _ROW_BITS - 2 * distance
        class_rows = LEARNED_SHAPE[0] - VLAD_CENTRES
        scores[n] = (
            vlad / np.sqrt(max(count * query_count, 1)) + CLASS_WEIGHT * whole / class_rows
        ) / _ROW_BITS
    return scores


@kernel
def patch_scores(query: U64, weights: F32, codes: U64, rows: I64) -> F64:
    """The weighted mean, over the query's patches, of the cosine with the most alike patch of the view."""
    scores = np.zeros(len(rows))
    # Word-planar, so that the search vectorises.
    planes = np.empty((_ROW_WORDS, PATCHES_SHAPE[0]), np.uint64)
    for n in range(len(rows)):
        for j in range(PATCHES_SHAPE[0]):
            for word in range(_ROW_WORDS):
                planes[word, j] = codes[rows[n], j, word]
        for i in range(len(query)):
            nearest = _ROW_BITS
            for j in range(PATCHES_SHAPE[0]):
                distance = 0
                for word in range(_ROW_WORDS):
                    distance += popcount(query[i, word] ^ planes[word, j])
                nearest = min(nearest, distance)
            scores[n] += weights[i] * (1 - 2 * nearest / _ROW_BITS)
    return scores
