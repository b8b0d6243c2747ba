"""What every compiled kernel shares: its compiler settings, and a population count."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiles for the processor at hand on first use, caches on disk, and releases the GIL."""
    # Numba bakes constants in, but notices changes only to the kernel's own file. The name keys its cache.
    constants = [
        (name, value)
        for name, value in function.__globals__.items()
        if name.isupper() and isinstance(value, int | float | tuple)
    ]
    function.__qualname__ += f"_{zlib.crc32(repr(constants).encode()):08x}"
    # Reassociation lets sums vectorise; infinities and NaN keep their meaning.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    return cast(_Function, compiler(function))


def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


popcount: Callable[[Any], int] = cast(Any, intrinsic(_popcount))
