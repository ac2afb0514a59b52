"""How a function becomes a kernel.

A compiled kernel sees an array as a bare pointer, with no length, shape, slices or bounds checks,
and it allocates nothing. That makes its machine code independent of numba. Given flat arrays, the
same function also runs as plain Python, which does check the bounds.
"""

import ctypes
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]

ELEMENTS: dict[Any, str] = {Floats: "float64", Singles: "float32", Ints: "int64"}
SCALARS: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, None: None}

KERNELS: list[Callable[..., Any]] = []
ENTRIES: dict[str, Callable[..., Any]] = {}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Let other kernels call ``function``. Nothing is reordered: a rounding can decide a result."""
    KERNELS.append(function)
    return function


def entry(function: _Function) -> _Function:
    """A kernel for Python to call. Its annotations give the types, and it runs without the GIL."""
    name = f"{function.__module__}.{function.__name__}"
    ENTRIES[name] = function

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return run(name, arguments)

    return cast(_Function, call)


def run(name: str, arguments: tuple[Any, ...]) -> Any:
    """Call an entry's machine code."""
    native, dtypes = _bind(name)
    return native(*map(_argument, arguments, dtypes))


@cache
def _bind(name: str) -> tuple[Callable[..., Any], list[np.dtype[Any] | None]]:
    from earwitness.features.native.loader import address_of

    *kinds, result = ENTRIES[name].__annotations__.values()
    prototype = ctypes.CFUNCTYPE(SCALARS[result], *(SCALARS.get(k, ctypes.c_void_p) for k in kinds))
    dtypes = [np.dtype(ELEMENTS[kind]) if kind in ELEMENTS else None for kind in kinds]
    return prototype(address_of(name)), dtypes


def _argument(value: Any, dtype: np.dtype[Any] | None) -> Any:
    if dtype is None:
        return value
    if value.dtype != dtype:
        raise TypeError(f"the kernel takes {dtype}, not {value.dtype}")
    return address(value)


def address(array: Any) -> int:
    """Where a contiguous array begins."""
    try:  # several times as fast as `array.ctypes`, but only for what can be written
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    except (TypeError, ValueError):
        if not array.flags.c_contiguous:
            raise
        return int(array.ctypes.data)
