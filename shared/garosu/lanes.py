"""Thirty-two bytes as one value, for kernels whose loops are too short for LLVM to vectorise by itself.

These are LLVM's portable vector operations, so every processor gets its own instructions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NewType

from garosu.arrays import U8, U16
from garosu.kernels import intrinsic_in

LANES = 32
Lanes = NewType("Lanes", object)

_named = partial(intrinsic_in, "garosu.lane_intrinsics")
_Pairwise = Callable[[Lanes, Lanes], Lanes]
load: Callable[[U8 | U16, int], Lanes] = _named("load")
store: Callable[[U8 | U16, int, Lanes], None] = _named("store")
splat: Callable[[Any], Lanes] = _named("splat")
lowest: Callable[[Lanes], int] = _named("lowest")
count_below: Callable[[Lanes, Lanes], int] = _named("count_below")
first_below: Callable[[Lanes, Lanes], int] = _named("first_below")
"""`LANES` if none is."""
where_equal: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = _named("where_equal")
saturated_sum: _Pairwise = _named("saturated_sum")
lower: _Pairwise = _named("lower")
higher: _Pairwise = _named("higher")

# The same bytes, as sixteen 16-bit numbers.
WIDE_LANES = LANES // 2
wide_splat: Callable[[Any], Lanes] = _named("wide_splat")
wide_sum: _Pairwise = _named("wide_sum")
wide_times: _Pairwise = _named("wide_times")
"""The upper half of each product."""
