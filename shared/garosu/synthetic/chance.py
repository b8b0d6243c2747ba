"""Seeded randomness that does not depend on the order in which things are made."""

import zlib
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from garosu.arrays import F32

Random = np.random.Generator
_Item = TypeVar("_Item")


def stream(purpose: str, *seeds: int) -> Random:
    return np.random.default_rng([zlib.crc32(purpose.encode()), *seeds])


def new_seed(random: Random) -> int:
    return int(random.integers(2**32))


def pick(random: Random, items: Sequence[_Item]) -> _Item:
    return items[int(random.integers(len(items)))]


def noise(random: Random, width: int, height: int, cells: tuple[float, float], octaves: int = 4) -> F32:
    """(height, width) of cloudy values with a deviation near 1, and about `cells` blobs across and down."""
    field = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        across, down = (round(count * 2**octave) + 2 for count in cells)
        field = (
            _stretch(field, across, down) + random.standard_normal((down, across), np.float32) * 0.6**octave
        )
    return _stretch(field, width, height)


def _stretch(field: F32, width: int, height: int) -> F32:
    return np.asarray(cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)
