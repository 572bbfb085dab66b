"""Array types, the price grid, and the one way that hot loops are compiled."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from types import CodeType
from typing import Any, TypeAlias, TypeVar, cast
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
"""A structured array. Each use names its dtype."""
Record: TypeAlias = Any
"""One row of such an array."""

POINTS_PER_UNIT = 1e9
"""Prices compare as whole numbers of 1e-9, because float differences miss exact hits."""

_MOST_PLAIN_ROWS = 12_000
"""Plain Python gets through about this many rows in the time that Numba takes to load."""
_ROWS_A_CALL_COSTS = 50
"""Each call counts as this many more rows, so that many short calls are compiled too."""
_DUST = 5e-16
"""About twice the gap between floats near 1."""

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """Compile with Numba on first use, and keep the result on disk."""
    return cast(Kernel, _Kernel(function))


def vectorised(function: Kernel) -> Kernel:
    """Compile as `compiled` does, but let sums be reordered to run on vector registers."""
    return cast(Kernel, _Kernel(function, fastmath={"reassoc", "contract"}))


def inlined(function: Kernel) -> Kernel:
    """Compile a function of numbers into its callers, so that their loops can still vectorise."""
    return cast(Kernel, _Kernel(function, forceinline=True, fastmath={"contract"}))


def compiled_if_long(function: Kernel) -> Kernel:
    """Run as plain Python until the first arguments have had many rows in all, and then compile.

    Loading Numba takes longer than a study of a few thousand bars.
    """
    return cast(Kernel, _Kernel(function, _MOST_PLAIN_ROWS))


def subroutine(function: Kernel) -> Kernel:
    """Mark a function that only kernels call. It is compiled if its caller is."""
    return cast(Kernel, _Subroutine(function))


class _Kernel:
    """A function that is compiled when it is first needed."""

    loaded = False
    """Whether any kernel has paid for loading Numba."""

    def __init__(self, function: Callable[..., Any], plain_rows: int = 0, **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._plain_rows = plain_rows
        self._options = options

    def __reduce__(self) -> str:
        return str(self.py_func.__name__)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._plain_rows > 0:
            self._plain_rows -= len(arguments[0]) + _ROWS_A_CALL_COSTS
        if self._plain_rows > 0 and not _Kernel.loaded:
            with np.errstate(all="ignore"):
                return self.py_func(*arguments, **named)
        return self._dispatcher(*arguments, **named)

    @cached_property
    def _version(self) -> str:
        """A checksum of its code and of what it uses, as Numba misses changes in other files."""
        code = self.py_func.__code__
        names = self.py_func.__globals__
        used = [names[name] for name in code.co_names if name in names and names[name] is not self]
        parts = [
            value._version if isinstance(value, _Kernel) else value
            for value in used
            if isinstance(value, _Kernel | int | float | tuple)
        ]
        constants = [
            value for value in code.co_consts if not isinstance(value, CodeType | frozenset)
        ]
        return f"{crc32(code.co_code + repr([parts, constants]).encode()):08x}"

    @cached_property
    def _dispatcher(self) -> Any:
        import numba
        from numba.extending import typeof_impl

        # This is how Numba sees one kernel from inside another.
        typeof: Any = numba.typeof
        typeof_impl.register(_Kernel)(lambda kernel, _: typeof(kernel._dispatcher))
        _Kernel.loaded = True
        self.py_func.__qualname__ += f"_{self._version}"  # which names its files in the cache
        options = {"nogil": True, "error_model": "numpy", **self._options}
        try:
            return numba.njit(cache=True, **options)(self.py_func)
        except RuntimeError:  # no folder is writable, as in a read-only container
            return numba.njit(**options)(self.py_func)


class _Subroutine(_Kernel):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.py_func(*arguments, **named)


def on_grid(prices: Floats) -> Floats:
    """Round to the price grid, so that equal prices differ by exactly zero."""
    return np.rint(prices * POINTS_PER_UNIT) / POINTS_PER_UNIT


def without_dust(returns: Floats, terms: Ints | int = 1) -> Floats:
    """In place, make zero what is only the rounding of an equity near 1, in so many `terms`."""
    returns[np.abs(returns) < _DUST * terms] = 0.0
    return returns


def zero_where_missing(values: Floats) -> Floats:
    """Give a copy with zero for NaN. It is several times as quick as `np.nan_to_num`."""
    filled = values.copy()
    filled[np.isnan(filled)] = 0.0
    return filled


def steps(values: NDArray[Any], before: float = 0) -> NDArray[Any]:
    """Give each value less the one before, several times as quickly as `np.diff` with `prepend`."""
    changes = np.empty_like(values)
    changes[:1] = values[:1] - before
    np.subtract(values[1:], values[:-1], out=changes[1:])
    return changes


def run_lengths(starts: Ints, total: int) -> Ints:
    """Give the lengths of the runs that begin at `starts`, among `total` rows."""
    return steps(np.concatenate([starts, [total]]))[1:]


def dot(left: Floats, right: Floats) -> float:
    """Give the dot product without BLAS, whose threads are slow to start on a busy machine."""
    return float(np.einsum("i,i->", left, right))


def as_rows(records: Records) -> Records:
    """Give a view that is copied as whole rows, where NumPy would copy each field by itself."""
    return records.view(f"V{records.itemsize}")


def joined(*parts: Records) -> Records:
    """Copy some arrays of records into one, end to end."""
    whole = np.empty(sum(map(len, parts)), parts[0].dtype)
    np.concatenate([as_rows(part) for part in parts], out=as_rows(whole))
    return whole


def trailing(values: Floats, length: int) -> Floats:
    """Give each row's last `length` values, oldest first, with NaN before the first row."""
    padded = np.concatenate([np.full(length, np.nan), values])
    return np.lib.stride_tricks.sliding_window_view(padded, length)[1:]


def run_starts(values: NDArray[Any]) -> Ints:
    """Give the index at which each run of equal values starts."""
    changed = np.empty(len(values), dtype=bool)
    changed[:1] = True
    changed[1:] = values[1:] != values[:-1]
    return changed.nonzero()[0]


@compiled_if_long
def first_after(values: Ints, keys: Ints) -> Ints:
    """Do as `np.searchsorted` from the right, for sorted `keys`, in one walk through memory."""
    places = np.empty(len(keys), np.int64)
    place = 0
    for index, key in enumerate(keys):
        while place + 8 <= len(values) and values[place + 7] <= key:
            place += 8
        while place < len(values) and values[place] <= key:
            place += 1
        places[index] = place
    return places
