"""Prices within a bar that are too far from its ends to be believed without asking."""

import numpy as np

from edgeproof.arrays import Flags, Floats

_LEEWAY_SHARE, _LEEWAY_YIELD = 0.5, 5.0
"""So a bar may go half its price away and come back. No later row could bear such a move out."""


def misprinted(
    before: Floats, closes: Floats, prices: Floats, largest_move: float, *, is_yield: bool
) -> Flags:
    """Flag each price that is absurdly far from both its bar's close and the one before.

    `prices` has a row for each bar. `largest_move` is the largest from one close to the next.
    """
    nearest = np.clip(prices.T, np.minimum(before, closes), np.maximum(before, closes))
    least = _LEEWAY_YIELD if is_yield else _LEEWAY_SHARE * np.abs(nearest)
    return np.asarray(np.abs(prices.T - nearest) > np.maximum(least, 2 * largest_move)).T
