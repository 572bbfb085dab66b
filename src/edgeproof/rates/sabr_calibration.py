"""Normal SABR fitted to many smiles at once, with a Cauchy loss so that wild quotes bend none."""

from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.rates.options import require_positive
from edgeproof.rates.sabr import expansion

_LOWEST = np.array([-np.inf, -0.99, np.log(1e-4)])
_HIGHEST = np.array([np.inf, 0.99, np.log(10)])
_LONGEST_STEP = np.array([0.5, 0.3, 0.5])
_BUMP = 1e-7
_BATCH = 2048
_OUTLIER = 0.02
"""A quote that is further than this share from the fitted smile counts for less and less."""


@dataclass(frozen=True)
class SmileFits:
    """One value for each smile, NaN if it has under three quotes."""

    alpha: Floats
    rho: Floats
    nu: Floats
    misfit: Floats
    """The median distance of the quotes from the fit, as a share of their own median."""


def calibrate(
    starts: Ints,
    forward: Floats,
    strike: Floats,
    vol: Floats,
    expiry: Floats,
    beta: float = 0.0,
    shift: float = 0.0,
) -> SmileFits:
    """`starts` indexes each smile's first quote. The other arrays have an entry for each quote."""
    quotes = np.array([forward + shift, strike + shift, expiry, vol])
    if beta:
        require_positive(quotes[0], quotes[1], "SABR with a beta above 0")
    counts = np.diff(starts, append=len(vol))
    found = np.full((4, len(starts)), np.nan)
    for count in np.unique(counts[counts >= 3]):
        alike = np.flatnonzero(counts == count)
        for batch in np.split(alike, range(_BATCH, len(alike), _BATCH)):
            found[:, batch] = _fit(quotes[:, starts[batch, None] + np.arange(count)], float(beta))
    return SmileFits(*found)


def _fit(quotes: Floats, beta: float) -> Floats:
    """Levenberg-Marquardt on reweighted squares, in the log of alpha, rho and the log of nu.

    `quotes` has shape (4, smiles, strikes). Each smile stops by itself, so none affects another.
    """
    level = np.median(quotes[3], axis=1)

    def errors_at(point: Floats, smiles: Ints) -> Floats:
        forward, strike, expiry, vol = (each[smiles].ravel() for each in quotes)
        parameters = (np.exp(point[:, 0]), point[:, 1], np.exp(point[:, 2]))
        alpha, rho, nu = (np.repeat(each, quotes.shape[2]) for each in parameters)
        misses = expansion(beta, forward, strike, expiry, alpha, rho, nu) - vol
        scaled: Floats = misses.reshape(len(smiles), -1) / (_OUTLIER * level[smiles, None])
        return scaled

    points = np.tile([0, 0, np.log(0.5)], (len(level), 1))
    points[:, 0] = np.log(level / quotes[0, :, 0] ** beta)
    active: Ints = np.arange(len(level))
    errors, damping = errors_at(points, active), np.full(len(level), 0.1)
    for _ in range(100):
        point, error = points[active], errors[active]
        bumped = [errors_at(point + bump, active) - error for bump in _BUMP * np.eye(3)]
        slopes = np.stack(bumped, axis=1) / _BUMP
        weighted = slopes / (1 + error[:, None] ** 2)
        system = weighted @ slopes.mT + damping[active, None, None] * np.eye(3)
        step = -np.linalg.solve(system, weighted @ error[:, :, None])[:, :, 0]
        step /= np.abs(step / _LONGEST_STEP).max(axis=1, keepdims=True, initial=1)
        point = np.clip(point + step, _LOWEST, _HIGHEST)
        tried, loss = errors_at(point, active), np.log1p(error**2).sum(axis=1)
        gain = loss - np.log1p(tried**2).sum(axis=1)
        better = gain > 0
        points[active[better]], errors[active[better]] = point[better], tried[better]
        eased, stiffened = damping[active] / 5, np.maximum(10 * damping[active], 0.1)
        damping[active] = np.where(better, np.maximum(eased, 1e-9), stiffened)
        if not len(active := active[np.abs(gain) > 1e-5 * loss + 1e-14]):
            break
    misfit = _OUTLIER * np.median(np.abs(errors), axis=1)
    return np.array([np.exp(points[:, 0]), points[:, 1], np.exp(points[:, 2]), misfit])
