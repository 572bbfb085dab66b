"""The values for missing cells that make a vector autoregression's shocks least."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from edgeproof.arrays import Flags, Floats, Ints


def corrections(
    changes: Floats, missing: Flags, roots: Floats, filters: Floats, intercept: Floats
) -> Floats:
    """What to take from each `missing` level (dates, series), in the order of its rows.

    `changes` are those of a first guess, each divided by its date's `roots`. A date's shocks are
    the sum of `filters` (lag, to, from) times the changes at those lags, less `intercept`.
    """
    dates = len(changes)
    shocks, slopes = np.tile(-intercept, (dates, 1)), np.zeros(changes.shape)
    for lag, block in enumerate(filters):
        shocks[lag:] += changes[: dates - lag] @ block.T
    for lag, block in enumerate(filters):
        slopes[: dates - lag] += shocks[lag:] @ block
    rows, series = np.nonzero(missing[1:] | missing[:-1])
    effects = _effects_on_changes(rows, series, missing, roots)
    curvature = effects.T @ _curvature(rows, series, filters, dates) @ effects
    return np.asarray(spsolve(curvature.tocsc(), effects.T @ slopes[rows, series]))


def _effects_on_changes(rows: Ints, series: Ints, missing: Flags, roots: Floats) -> sparse.spmatrix:
    """Shape (those changes, missing cells). A level ends one change, and begins the next."""
    ends = np.array([rows, rows + 1]), np.array([series, series])
    side, change = np.nonzero(missing[ends])
    cells = np.flatnonzero(missing)
    cell = np.searchsorted(cells, np.ravel_multi_index(ends, missing.shape)[side, change])
    sizes = (2 * side - 1) / roots[rows[change]]
    return sparse.csr_matrix((sizes, (change, cell)), shape=(len(rows), len(cells)))


def _curvature(rows: Ints, series: Ints, filters: Floats, dates: int) -> sparse.spmatrix:
    """For each pair of those changes, the products of their effects on the shocks, summed.

    Only pairs within the lags of each other have any, so its size follows the gaps.
    """
    lags = len(filters) - 1
    # By how far apart the two are, and how many dates follow the later one.
    sums = np.zeros((lags + 1, *filters.shape))
    for apart in range(lags + 1):
        sums[apart, : lags + 1 - apart] = (
            filters[apart:].swapaxes(1, 2) @ filters[: lags + 1 - apart]
        )
    np.cumsum(sums, axis=1, out=sums)
    every = np.arange(len(rows))
    counts = np.searchsorted(rows, rows + lags, side="right") - every
    starts, earlier = np.append(0, np.cumsum(counts)), np.repeat(every, counts)
    later = np.arange(starts[-1]) - np.repeat(starts[:-1] - every, counts)
    following = np.minimum(dates - 1 - rows, lags)[later]
    products = sums[rows[later] - rows[earlier], following, series[earlier], series[later]]
    upper = sparse.csr_matrix((products, later, starts), shape=(len(rows), len(rows)))
    return upper + sparse.triu(upper, 1).T
