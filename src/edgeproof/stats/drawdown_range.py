"""The drawdowns that a record could as well have had, from a stationary bootstrap of its days.

Politis, D. N. and J. P. Romano (1994), "The stationary bootstrap", Journal of the American
Statistical Association 89(428), 1303-1313.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgeproof.arrays import Floats, Ints

_PATHS = 500
_SEED = 20_240_301
_FEWEST_BLOCKS = 10
"""A short record gets shorter blocks, so that its paths still differ."""


class DrawdownRange(NamedTuple):
    """The 5th, 50th and 95th percentiles of a path's deepest drawdown."""

    low: float
    median: float
    high: float


def drawdown_range(returns: Floats, periods: int, block: float) -> DrawdownRange:
    """Give the range of the deepest fall in so many `periods` of returns like these.

    They are drawn in runs with a mean length of `block`, which keeps bad spells together.
    """
    block = max(min(block, len(returns) / _FEWEST_BLOCKS), 1.0)
    depths = np.zeros(_PATHS)
    deepest = np.zeros(_PATHS)
    for days in _paths(len(returns), periods, block):
        depths -= returns.take(days)
        np.maximum(depths, 0, out=depths)
        np.maximum(deepest, depths, out=deepest)
    return DrawdownRange(*np.quantile(deepest, [0.05, 0.5, 0.95]).tolist())


@lru_cache(2)
def _paths(days: int, periods: int, block: float) -> Ints:
    """Give the day that each path draws in each period, in shape (periods, paths)."""
    random = np.random.default_rng(_SEED)
    restarts = random.random((_PATHS, periods), np.float32) < 1 / block
    restarts[:, 0] = True
    begins = np.flatnonzero(restarts)
    offsets = random.integers(days, size=len(begins)) - begins
    drawn = np.arange(restarts.size) + offsets.repeat(np.diff(begins, append=restarts.size))
    return np.ascontiguousarray((drawn % days).reshape(restarts.shape).T)
