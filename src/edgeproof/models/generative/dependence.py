"""How likely it is that one step's bins say anything at all about the next step's."""

from itertools import combinations, product

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from edgeproof.arrays import Floats, Ints

PRIOR_ODDS = 1 / 100
"""Of any dependence, before the data is seen. Most markets' returns have none to speak of."""
_CONCENTRATIONS = 4.0 ** np.arange(6)
"""In steps for each cell. They span rows that stray from the shares by about 100% to 3%."""


def chance_of_dependence(before: Ints, after: Ints) -> float:
    """Give the posterior chance that the bins `after` a step depend on those `before` it.

    Both have shape (steps, series). Each series, and each pair of them, may lead any series or
    pair. Each such table has a Bayes factor against independence, and their mean is the factor
    for any dependence. A lead that is lost among all the joint states stands out in its own small
    table, and the mean pays for looking at many.
    """
    factors = [_log_factors(*sides) for sides in product(_views(before), _views(after))]
    return float(expit(np.log(PRIOR_ODDS) + logsumexp(factors) - np.log(np.size(factors))))


def _views(bins: Ints) -> list[Ints]:
    """List the states of each series and of each pair, numbered from 0 with none unused."""
    size = bins.max() + 1
    pairs = [first * size + second for first, second in combinations(bins.T, 2)]
    return [np.unique(states, return_inverse=True)[1] for states in [*bins.T, *pairs]]


def _log_factors(before: Ints, after: Ints) -> Floats:
    """Give the log Bayes factor at each concentration, for Dirichlet rows around the shares."""
    shares = np.bincount(after) / len(after)
    cells, counts = np.unique(before * len(shares) + after, return_counts=True)
    cell_shares = shares[cells % len(shares)]
    strengths = len(shares) * _CONCENTRATIONS[:, None]
    in_cells = gammaln(strengths * cell_shares + counts) - gammaln(strengths * cell_shares)
    in_rows = gammaln(strengths + np.bincount(before)) - gammaln(strengths)
    return np.asarray(in_cells.sum(axis=1) - in_rows.sum(axis=1) - counts @ np.log(cell_shares))
