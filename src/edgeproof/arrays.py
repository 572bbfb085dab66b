"""Array types, the price grid, and the one way that hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
"""A structured array. Each use names its dtype."""

POINTS_PER_UNIT = 1e9
"""Prices compare as whole numbers of 1e-9, because float differences miss exact hits."""

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """Compile with Numba on first use, and keep the result on disk."""
    return _compiled(function)


def vectorised(function: Kernel) -> Kernel:
    """As `compiled`, but free to reorder sums, so that they run on vector registers."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Kernel, **options: Any) -> Kernel:
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba refuses where no folder is writable, as in a read-only container.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Kernel, kernel)


def on_grid(prices: Floats) -> Floats:
    """Round to the price grid, so that equal prices differ by exactly zero."""
    return np.rint(prices * POINTS_PER_UNIT) / POINTS_PER_UNIT


def trailing(values: Floats, length: int) -> Floats:
    """Shape (rows, length): each row's last `length` values, oldest first; NaN before the first."""
    padded = np.concatenate([np.full(length, np.nan), values])
    return np.lib.stride_tricks.sliding_window_view(padded, length)[1:]


def run_starts(values: NDArray[Any]) -> Ints:
    """The index at which each run of equal values starts."""
    changed = np.ones(len(values), dtype=bool)
    changed[1:] = values[1:] != values[:-1]
    return np.flatnonzero(changed)
