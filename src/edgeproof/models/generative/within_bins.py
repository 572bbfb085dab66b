"""Where in its bin a missing level lies, since a bin of levels is far wider than one step."""

import numpy as np
from scipy.special import ndtr

from edgeproof.arrays import Floats

CHANGES_PER_SLOPE = 10
"""A series leans on others only with this many whole changes for each of them."""


def brownian_bridges(levels: Floats) -> tuple[Floats, Floats]:
    """Each inner gap's mean and standard deviation, were the series a joint random walk.

    The mean is the line between the gap's edges, bent as the series observed throughout the gap
    bend from their own lines. Other cells keep their value, with a deviation of zero.
    """
    changes = np.diff(levels, axis=0)
    changes = changes[~np.isnan(changes).any(axis=1)]
    scales = np.sqrt(np.mean(changes**2, axis=0))
    scales[scales == 0] = 1
    moments = (changes / scales).T @ (changes / scales) / len(changes)
    means, deviations = levels.copy(), np.zeros(levels.shape)
    for column in range(levels.shape[1]):
        known = np.flatnonzero(~np.isnan(levels[:, column]))
        for gap in np.flatnonzero(np.diff(known) > 1):
            left, right = known[gap], known[gap + 1]
            span = levels[left : right + 1]
            others = np.flatnonzero(~np.isnan(span).any(axis=0))
            if len(changes) < CHANGES_PER_SLOPE * len(others):
                others = others[:0]
            shared = moments[others, column]
            slopes = np.linalg.pinv(moments[np.ix_(others, others)], rcond=1e-10) @ shared
            along = np.arange(1, right - left) / (right - left)
            lines = span[0] + along[:, None] * (span[-1] - span[0])
            bends = ((span[1:-1] - lines) / scales)[:, others] @ slopes
            variance = max(moments[column, column] - slopes @ shared, 0) * (right - left)
            inside = slice(left + 1, right)
            means[inside, column] = lines[:, column] + scales[column] * bends
            deviations[inside, column] = scales[column] * np.sqrt(variance * along * (1 - along))
    return means, deviations


def mean_within_bins(means: Floats, deviations: Floats, edges: Floats, chances: Floats) -> Floats:
    """The mean of each normal density, once its part in each bin is weighted by `chances`."""
    bounds = (np.r_[-np.inf, edges, np.inf] - means[:, None]) / deviations[:, None]
    masses = np.diff(ndtr(bounds), axis=1)
    pulls = -np.diff(np.exp(-(bounds**2) / 2), axis=1) / np.sqrt(2 * np.pi)
    # The floor leaves the mean where it is if the chain rules out every bin within its reach.
    weights = chances + 1e-3
    return np.asarray(means + deviations * (weights * pulls).sum(1) / (weights * masses).sum(1))
