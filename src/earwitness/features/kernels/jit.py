"""Compile on first use, and keep the machine code wherever a folder is writable."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile with the arithmetic in the order written, since a rounding can decide a result."""
    return _compile(function, fastmath=False)


def finite_kernel(function: _Function) -> _Function:
    """Compile for finite values only, which lets loops over maxima vectorise."""
    return _compile(function, fastmath=True)


def _compile(function: _Function, *, fastmath: bool) -> _Function:
    options = {"fastmath": fastmath, "nogil": True, "error_model": "numpy"}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder for its cache
        return cast(_Function, numba.njit(**options)(function))
