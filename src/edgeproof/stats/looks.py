"""The price of looking again at a trial as its data grows, however often that is done.

Robbins, H. (1970), "Statistical methods related to the law of the iterated logarithm", Annals of
Mathematical Statistics 41(5), 1397-1409. A t statistic on noise ever passes the square root of
a * a + log(n / m), at any n from m on, with a chance of about 1 - Phi(a) + a * phi(a).
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

from edgeproof.stats.returns import Returns

_DAYS_COMPARED = 29
_NORMAL = NormalDist()
_BEYOND_DOUBT = 30.0
"""The tail beyond this t is too small for a float."""


def renewal(before: tuple[int, int], after: tuple[int, int]) -> float:
    """Give how much new evidence a later look holds, from the first and last time of each.

    It is log(n / m) where the start stays. Its sum over many small steps is that of one large one.
    """
    overlap = max(min(before[1], after[1]) - max(before[0], after[0]), 1)
    lengths = max(before[1] - before[0], 1) * max(after[1] - after[0], 1)
    return max(math.log(lengths / overlap**2), 0.0)


def after_looks(t: float, renewed: float) -> float:
    """Give the t of a single look that is as hard to reach by luck as `t` is at any later look."""
    if not t > 0:
        return t
    excess = math.sqrt(max(t * t - renewed, 0))
    if excess > _BEYOND_DOUBT:
        return excess
    chance = math.erfc(excess / math.sqrt(2)) / 2 + excess * _NORMAL.pdf(excess)
    return -_NORMAL.inv_cdf(chance)


def needed_after_looks(t: float, renewed: float) -> float:
    """Give the t that a later look needs in order to count as `t` does at a single one."""
    low = t
    high = math.sqrt((t + 2) ** 2 + renewed)
    for _ in range(30):
        middle = (low + high) / 2
        if after_looks(middle, renewed) < t:
            low = middle
        else:
            high = middle
    return high


def renewals_of_copies(returns: Sequence[Returns]) -> list[float | None]:
    """Give the `renewal` of each series that carries on a shorter one, as a later export does."""
    kin: dict[bytes, list[tuple[int, int]]] = {}
    for place, each in enumerate(returns):
        start = each.days[:_DAYS_COMPARED].tobytes() + each.net[:_DAYS_COMPARED].tobytes()
        kin.setdefault(start, []).append((len(each), place))
    renewals: list[float | None] = [None] * len(returns)
    for alike in kin.values():
        shortest, its_place = min(alike)
        for length, place in (pair for pair in alike if pair[0] > shortest):
            first = returns[its_place].net[:-1]
            if first.any() and (returns[place].net[: len(first)] == first).all():
                renewals[place] = renewal((0, len(first)), (0, length))
    return renewals
