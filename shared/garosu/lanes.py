"""Thirty-two bytes as one value, for kernels whose loops are too short for LLVM to vectorise by itself.

These are LLVM's portable vector operations, so every processor gets its own instructions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NewType

from garosu.arrays import U8
from garosu.kernels import intrinsic_in

LANES = 32
Lanes = NewType("Lanes", object)

_named = partial(intrinsic_in, "garosu.lane_intrinsics")
_Pairwise = Callable[[Lanes, Lanes], Lanes]
load: Callable[[U8, int], Lanes] = _named("load")
store: Callable[[U8, int, Lanes], None] = _named("store")
splat: Callable[[Any], Lanes] = _named("splat")
lowest: Callable[[Lanes], int] = _named("lowest")
count_below: Callable[[Lanes, Lanes], int] = _named("count_below")
first_below: Callable[[Lanes, Lanes], int] = _named("first_below")
"""`LANES` if none is."""
where_equal: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = _named("where_equal")
saturated_sum: _Pairwise = _named("saturated_sum")
lower: _Pairwise = _named("lower")
higher: _Pairwise = _named("higher")
