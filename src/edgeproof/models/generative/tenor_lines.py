"""The straight line between a tenor's neighbours on a curve, as a guide to its missing values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeproof.arrays import Flags, Floats
from edgeproof.models.generative.protocol import gap_edges

_SHORTEST_GAP = 20
_FEWEST_CHANGES = 40
_REACH = 1000
"""A spread's range is measured over this many rows on each side of a gap."""
_EVEN_ODDS = 12
"""The line counts half where a wandering spread would have this many times its real variance.

It is well above 1 because the other fill has already explained most of the wandering.
"""


class TenorLine(NamedTuple):
    """With tenors on one side only, `values` are the nearest's and `is_between` is false."""

    values: Floats
    nearest: Floats
    is_between: bool


def tenor_line(levels: Floats, years: Floats, column: int, usable: Flags) -> TenorLine | None:
    """The line for `column` through the nearest `usable` tenors, or None if there are none."""
    distances = np.where(usable, years - years[column], np.nan)
    shorter = np.where(distances < 0, -distances, np.inf)
    longer = np.where(distances > 0, distances, np.inf)
    below = shorter.min()
    above = longer.min()
    if np.isinf(min(below, above)):
        return None
    low = levels[:, shorter.argmin()]
    high = levels[:, longer.argmin()]
    nearest = low if below <= above else high
    if np.isinf(below + above):
        return TenorLine(nearest, nearest, is_between=False)
    return TenorLine((above * low + below * high) / (below + above), nearest, is_between=True)


def kept_near_lines(levels: Floats, filled: Floats, tenors: Sequence[Floats]) -> Floats:
    """A copy of `filled`, with each long inner gap drawn towards its line plus its usual spread.

    A regression on changes strays further the longer it runs, while a bill's spread to its
    neighbours stays within a few basis points. The pull is by how far the two differ.
    """
    kept = filled.copy()
    edges = gap_edges(levels)
    for column, left, right in edges[edges[:, 2] - edges[:, 1] > _SHORTEST_GAP]:
        years = next((curve for curve in tenors if np.isfinite(curve[column])), None)
        if years is None:
            continue
        inside = slice(left + 1, right)
        is_quoted = np.isnan(levels[inside]).mean(axis=0) <= 0.5
        usable = is_quoted & ~np.isnan(filled[inside]).any(axis=0)
        if (line := tenor_line(filled, years, column, usable)) is None:
            continue
        spread = (levels[:, column] - line.values)[max(left - _REACH, 0) : right + _REACH]
        changes = np.diff(spread)
        if np.isfinite(changes).sum() < _FEWEST_CHANGES or not (variance := np.nanvar(spread)):
            continue
        since = np.arange(1, right - left)
        wandered = np.nanmean(changes**2) * since * since[::-1] / (right - left)
        pull = wandered**2 / (wandered**2 + (_EVEN_ODDS * variance) ** 2)
        usual = line.values[inside] + np.nanmean(spread)
        kept[inside, column] += pull * (usual - filled[inside, column])
    return kept
