"""Values by date, expiry and tenor: linear between a date's own quotes, and flat outside them."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats, Ints, compiled
from edgeproof.errors import InputError
from edgeproof.rates.broadcasting import pointwise_on_rows

_MOST_CELLS = 50_000_000


class Surfaces:
    """Built from one entry for each quote. A date with none, where `quoted` is False, gives NaN.

    Holes are filled along the tenors, then along the expiries. That is the lookup's own rule, so a
    grid point first quoted on a later date changes nothing before it.
    """

    def __init__(self, dates: int, row: Ints, expiry: Floats, tenor: Floats, value: Floats) -> None:
        self.expiries, self.tenors = np.unique(expiry), np.unique(tenor)
        shape = (dates, len(self.expiries), len(self.tenors))
        if np.prod(shape) > _MOST_CELLS:
            raise InputError(
                f"The vols have {shape[1]:,} different expiries and {shape[2]:,} tenors. "
                "Quote them on a standard grid, such as 1m, 3m and 1y."
            )
        grid = np.full(shape, np.nan)
        grid[row, self.expiries.searchsorted(expiry), self.tenors.searchsorted(tenor)] = value
        holes = np.isnan(grid)
        self.holes, self.quoted = int(holes.sum()), ~holes.all(axis=(1, 2))
        self._grid = _filled(self.expiries, self.tenors, grid)

    def at(self, row: ArrayLike, expiry: ArrayLike, tenor: ArrayLike) -> Floats:
        kernel = partial(_bilinear, self.expiries, self.tenors, self._grid)
        return pointwise_on_rows(kernel, len(self._grid), row, expiry, tenor)


@compiled
def _fill(axis: Floats, line: Floats) -> None:
    last = -1
    for i in range(len(line)):
        if np.isnan(line[i]):
            continue
        for hole in range(last + 1, i):
            share = (axis[i] - axis[hole]) / (axis[i] - axis[last])
            line[hole] = line[i] if last < 0 else line[i] + share * (line[last] - line[i])
        last = i
    for hole in range(last + 1, len(line)):
        line[hole] = line[last]


@compiled
def _filled(expiries: Floats, tenors: Floats, grid: Floats) -> Floats:
    for row in range(len(grid)):
        for expiry in range(len(expiries)):
            _fill(tenors, grid[row, expiry])
        for tenor in range(len(tenors)):
            _fill(expiries, grid[row, :, tenor])
    return grid


@compiled
def _between(axis: Floats, point: float) -> tuple[int, int, float]:
    """The grid points on either side, and the weight of the second."""
    if np.isnan(point):
        return 0, 0, np.nan
    above = 0
    while above < len(axis) and axis[above] <= point:
        above += 1
    if above == 0 or above == len(axis):
        return max(above - 1, 0), max(above - 1, 0), 0.0
    return above - 1, above, (point - axis[above - 1]) / (axis[above] - axis[above - 1])


@compiled
def _bilinear(
    expiries: Floats, tenors: Floats, grid: Floats, rows: Ints, expiry: Floats, tenor: Floats
) -> Floats:
    found = np.empty(len(rows))
    for i, row in enumerate(rows):
        early, late, down = _between(expiries, expiry[i])
        short, long, across = _between(tenors, tenor[i])
        first = (1 - across) * grid[row, early, short] + across * grid[row, early, long]
        second = (1 - across) * grid[row, late, short] + across * grid[row, late, long]
        found[i] = (1 - down) * first + down * second
    return found
