"""Numba's side of `kernels`: the compiler's settings, and the instructions that Python has no words for."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.core.cgutils import get_or_insert_function
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from garosu.kernels import on_compiling


def jit(function: Callable[..., Any]) -> Any:
    # Reassociation lets sums vectorise; infinities and NaN keep their meaning.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function)


def inline(function: Callable[..., Any]) -> Any:
    return numba.njit(inline="always", fastmath=True, error_model="numpy")(function)


def type_of(function: object) -> Any:
    context: Any = cpu_target.typing_context
    context.refresh()  # an intrinsic may have been made since this compilation began
    return context.resolve_value_type(function)


def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _prefetch(_context: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        # To be read, into every level of cache, as data.
        hints = [address, *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [hint.type for hint in hints])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hints)  # type: ignore[no-untyped-call]

    return numba.void(array, numba.intp), generate


popcount, prefetch = intrinsic(_popcount), intrinsic(_prefetch)


class _Notice(event.Listener):
    def on_start(self, event: Any) -> None:
        while on_compiling:
            on_compiling.pop()()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
