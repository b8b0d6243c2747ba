"""Compiled kernels. Numba is slow to import and most commands run none, so it waits for the first call."""

import zlib
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_COMPILER = "garosu.compiler"

on_compiling: list[Callable[[], None]] = []
"""Each is called once, when a kernel is not in the cache."""


class _Deferred:
    """Stands for an object of Numba's, both in Python and inside kernels."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._made(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._made, name)

    @cached_property
    def _made(self) -> Any:
        return self._make()

    @property
    def _numba_type_(self) -> Any:
        """Numba asks this of each global that a kernel names."""
        return import_module(_COMPILER).type_of(self._made)


def kernel(function: _Function) -> _Function:
    """Compiles for the processor at hand on first use, caches on disk, and releases the GIL."""
    # Numba bakes constants in, but notices changes only to the kernel's own file. The name keys its cache.
    constants = [
        (name, value)
        for name, value in function.__globals__.items()
        if name.isupper() and isinstance(value, int | float | tuple)
    ]
    function.__qualname__ += f"_{zlib.crc32(repr(constants).encode()):08x}"
    return cast(_Function, _Deferred(lambda: import_module(_COMPILER).jit(function)))


def inlined(function: _Function) -> _Function:
    """A part of a kernel that is copied into it, so that the loop round it can still vectorise."""
    return cast(_Function, _Deferred(lambda: import_module(_COMPILER).inline(function)))


def intrinsic_in(module: str, name: str) -> Any:
    return _Deferred(lambda: getattr(import_module(module), name))


prefetch: Callable[[Any, int], None] = intrinsic_in(_COMPILER, "prefetch")
"""Starts to load an item of a contiguous array, by its flat index."""
popcount: Callable[[Any], int] = intrinsic_in(_COMPILER, "popcount")
