"""From RootSIFT to ternary local codes and aggregated binary residuals."""

import numpy as np

from garosu.arrays import F32, I32, I64, U16, U64, Bools
from garosu.features.descriptor import WordCodes, pack_bits
from garosu.features.tables import WORDS_PER_HALF
from garosu.kernels import kernel

_MAGNITUDE = 2**31 - 1


def unit_rows(vectors: F32) -> F32:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + np.float32(1e-12))[..., None]


def project(sift: F32, mean: F32, projection: F32) -> F32:
    return unit_rows((sift - mean) @ projection)


def ternary_codes(projected: F32, tertiles: F32) -> U64:
    """(4, N). The levels are 00, 01 and 11, so that Hamming distance is L1 distance."""
    return np.ascontiguousarray(pack_bits(np.hstack([projected > tertiles[0], projected > tertiles[1]])).T)


def word_codes(projected: F32, half_words: F32, words_per_feature: int) -> WordCodes:
    """The signs of the summed residuals of each visual word that a feature falls in."""
    first, second = (
        (centres**2).sum(axis=1) / 2 - half @ centres.T
        for half, centres in zip(np.hsplit(projected, 2), half_words, strict=True)
    )
    assigned = _nearest_words(first, second, words_per_feature).ravel()
    order = np.argsort(assigned, kind="stable")
    words, signs = _sum_residuals(projected, half_words, assigned[order], order // words_per_feature)
    return WordCodes(words, pack_bits(signs))


@kernel
def _nearest_words(first: F32, second: F32, count: int) -> U16:
    """(N, count) pairs of centres with the smallest sums of the two halves' (N, 128) distances."""
    words = np.empty((len(first), count), np.uint16)
    nearest = np.empty((2, count), np.int32)
    sums, pairs = np.empty(count * count, np.float32), np.empty(count, np.int32)
    keys = np.empty(max(WORDS_PER_HALF, count * count), np.int64)
    for n in range(len(first)):
        _smallest(first[n], nearest[0], keys)
        _smallest(second[n], nearest[1], keys)
        for i in range(count):
            for j in range(count):
                sums[i * count + j] = first[n, nearest[0, i]] + second[n, nearest[1, j]]
        _smallest(sums, pairs, keys)
        for k in range(count):
            words[n, k] = nearest[0, pairs[k] // count] * WORDS_PER_HALF + nearest[1, pairs[k] % count]
    return words


@kernel
def _smallest(values: F32, indices: I32, keys: I64) -> None:
    """Fills `indices` with those of the smallest values, in order. `keys` is room to work in."""
    # As integers in the same order, each minimum vectorises, where an insertion would mispredict.
    bits = values.view(np.int32)
    for i in range(len(bits)):
        keys[i] = np.int64(bits[i] ^ (bits[i] >> 31 & _MAGNITUDE)) << 8 | i
    for k in range(len(indices)):
        least = np.int64(2**62)
        for i in range(len(bits)):
            least = min(least, keys[i])
        indices[k] = least & 255
        keys[least & 255] = 2**62


@kernel
def _sum_residuals(projected: F32, half_words: F32, assigned: U16, features: np.ndarray) -> tuple[U16, Bools]:
    half = half_words.shape[2]
    words, signs = np.empty(len(assigned), np.uint16), np.empty((len(assigned), 2 * half), np.bool_)
    total = np.zeros(2 * half, np.float32)
    count = 0
    for n in range(len(assigned)):
        word, feature = assigned[n], features[n]
        first, second = word // WORDS_PER_HALF, word % WORDS_PER_HALF
        for i in range(half):
            total[i] += projected[feature, i] - half_words[0, first, i]
        rest, rest_total = projected[feature, half:], total[half:]
        for i in range(half):
            rest_total[i] += rest[i] - half_words[1, second, i]
        if n + 1 == len(assigned) or assigned[n + 1] != word:
            for i in range(2 * half):
                signs[count, i] = total[i] > 0
                total[i] = 0
            words[count] = word
            count += 1
    return words[:count], signs[:count]
