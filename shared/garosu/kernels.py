"""What every compiled kernel shares: its compiler settings, and a population count."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiles for the processor at hand on first use, caches on disk, and releases the GIL."""
    # Reassociation lets sums vectorise; infinities and NaN keep their meaning.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    return cast(_Function, compiler(function))


def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


popcount: Callable[[Any], int] = cast(Any, intrinsic(_popcount))
