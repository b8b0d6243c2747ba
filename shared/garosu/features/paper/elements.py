"""The local descriptor: SIFT as ternary differences of its bins, and their variable-length code."""

import numpy as np

from garosu.arrays import F32, U8, U64
from garosu.features.codes import unit_rows
from garosu.features.descriptor import pack_bits
from garosu.features.sift import BINS, CELLS, DIMENSIONS

ELEMENTS = 40
# For each element of a cell, the bins that are added and those that are taken away.
_SET_A = ("2 6", "3 7", "0 1", "2 3", "4 5", "6 7", "04 26", "0246 1357")
_SET_B = ("0 4", "1 5", "7 0", "1 2", "3 4", "5 6", "15 37", "0123 4567")
_CENTRE_CELLS = (5, 6, 9, 10)


def _transform() -> F32:
    """(128, 128), with the elements in order of priority."""
    first = [(cell, element) for element in (0, 1) for cell in range(CELLS**2)]
    first += [(cell, element) for element in (6, 2) for cell in _CENTRE_CELLS]
    rest = [pair for pair in np.ndindex(CELLS**2, BINS) if pair not in first]
    matrix = np.zeros((CELLS**2, BINS, DIMENSIONS), np.float32)
    for place, (cell, element) in enumerate(first + rest):
        added, taken = (_SET_B if sum(divmod(cell, CELLS)) % 2 else _SET_A)[element].split()
        matrix[cell, list(map(int, added)), place] = 1
        matrix[cell, list(map(int, taken)), place] = -1
    return matrix.reshape(DIMENSIONS, DIMENSIONS)


_TRANSFORM = _transform()


def transform(root_sift: F32) -> F32:
    """(N, 128) elements. They are defined on plain SIFT, which is RootSIFT squared."""
    return unit_rows(root_sift**2) @ _TRANSFORM


def quantise(elements: F32, thresholds: F32, count: int) -> U8:
    """(N, count) levels of 0, 1 or 2."""
    return (elements[:, None, :count] > thresholds[:, :count]).sum(axis=1, dtype=np.uint8)


def codes_of(levels: U8) -> U64:
    """Word-planar, as 00, 01 and 11, so that Hamming distance is L1 distance. A byte holds four elements."""
    bits = np.stack([levels > 1, levels > 0], axis=2).reshape(len(levels), 2 * levels.shape[1])
    return np.ascontiguousarray(pack_bits(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64)))).T)


def compress(codes: U64) -> bytes:
    """One bit for the middle level and two for the others.

    Every first bit comes before any second one, so that decoding needs no loop.
    """
    bits = np.unpackbits(np.ascontiguousarray(codes.T).view(np.uint8), axis=1)
    is_high, above_low = bits[:, : 2 * ELEMENTS].reshape(-1, 2).T
    is_outer = above_low == is_high
    return np.packbits(np.concatenate([is_outer, is_high[is_outer]])).tobytes()


def expand(content: bytes, keypoints: int) -> U64:
    bits = np.unpackbits(np.frombuffer(content, np.uint8))
    is_outer, seconds = bits[: keypoints * ELEMENTS].view(bool), bits[keypoints * ELEMENTS :]
    if len(is_outer) < keypoints * ELEMENTS or not 0 <= len(seconds) - is_outer.sum() < 8:
        raise ValueError("a descriptor's elements are not as many as its keypoints need")
    levels = np.ones(len(is_outer), np.uint8)
    levels[is_outer] = 2 * seconds[: is_outer.sum()]
    return codes_of(levels.reshape(keypoints, ELEMENTS))
