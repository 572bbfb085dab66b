"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

Bailey, D. H., J. M. Borwein, M. López de Prado and Q. J. Zhu (2017), "The probability of backtest
overfitting", Journal of Computational Finance 20(4), 39-69.
"""

from collections.abc import Sequence
from functools import cache, reduce
from itertools import combinations

import numpy as np

from edgeproof.arrays import Flags, Floats
from edgeproof.stats.returns import Returns

_BLOCKS = 12
"""The paper's S: how many blocks the days are cut into. Twelve can be halved in 924 ways."""
_FEWEST_DAYS = 60


def grid_overfit(tries: Sequence[Returns]) -> float | None:
    """Give how often the best Sharpe ratio on half the days is below the median on the other half.

    The days that all tries share are cut into blocks, and every way to halve those is taken.
    """
    calendars = {returns.days.tobytes(): returns.days for returns in tries}
    days = reduce(np.intersect1d, calendars.values())
    if len(tries) < 2 or len(days) < _FEWEST_DAYS:
        return None
    starts = np.arange(_BLOCKS) * len(days) // _BLOCKS
    sums = np.empty((_BLOCKS, len(tries)))
    squares = np.empty_like(sums)
    for place, returns in enumerate(tries):
        net = returns.net
        if len(net) != len(days):
            net = net[np.searchsorted(returns.days, days)]
        sums[:, place] = np.add.reduceat(net, starts)
        squares[:, place] = np.add.reduceat(net**2, starts)
    lengths = np.diff(starts, append=len(days))

    def sharpes(blocks: Flags) -> Floats:
        counts = (blocks @ lengths)[:, None]
        mean = blocks @ sums / counts
        variance = blocks @ squares / counts - mean**2
        return np.asarray(mean / np.sqrt(np.maximum(variance, 1e-300)))

    leads = []
    for halves in np.array_split(_halves(), _BLOCKS):  # in parts, to spare a large grid's memory
        later = sharpes(~halves)
        chosen = np.take_along_axis(later, sharpes(halves).argmax(axis=1)[:, None], axis=1)
        leads.append((later < chosen).sum(axis=1) - (later > chosen).sum(axis=1))
    lead = np.concatenate(leads)
    return float(np.mean((lead < 0) + 0.5 * (lead == 0)))


@cache
def _halves() -> Flags:
    """Give a row for each way to choose half of the blocks."""
    ways = combinations(range(_BLOCKS), _BLOCKS // 2)
    return np.array([[block in way for block in range(_BLOCKS)] for way in ways])
