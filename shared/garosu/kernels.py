"""What every compiled kernel shares: its compiler settings, a population count and a prefetch."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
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


def _prefetch(_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        # To be read, into every level of cache, as data.
        hints = [builder.gep(start, [arguments[1]]), *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [hint.type for hint in hints])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hints)  # type: ignore[no-untyped-call]

    return numba.void(array, numba.intp), generate


prefetch: Callable[[Any, int], None] = cast(Any, intrinsic(_prefetch))
"""Starts to load an item of a contiguous array, by its flat index."""
popcount: Callable[[Any], int] = cast(Any, intrinsic(_popcount))
