"""Makes the slopes and flies of a curve's scenarios move as they have in its history.

Models are chosen on each series alone, and scale each by its own volatility. A small mismatch
between two tenors is then a large move in their fly, and a random walk lets it drift for ever. So
a model's shocks are passed through a filter, which is fitted to all the spreads at once.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.models.generative.protocol import can_complete, completed
from edgeproof.models.generative.volatility import Volatility
from edgeproof.threads import on_one_thread

_TIED = 0.7
"""Rates whose changes have this correlation are taken for one curve, whatever their names."""
_TIED_SPAN = 4
_MOST_FLIES = 1000
_MOST_WATCHED = 24
"""So many of the spreads stand for them all, in judging today's volatility."""
_HALF_LIVES = 4.0 ** np.arange(5)
_DOUBT = 2
"""A span's growth is half believed if the history holds this many of it, end to end."""
_FIRST_STEP_WEIGHT = 4
_PULL = 1e-3
"""Of the filter towards a plain random walk. It settles what the spreads leave open."""
_LEAST_VARIANCE = 1e-12
"""As a share of the largest. A mix of series that varies less is taken to be constant."""


def tied_rates(levels: Floats, is_rate: Flags, curves: list[Floats]) -> list[Ints]:
    """Give the columns of each group of rates that are tenors of one curve, or move as if so.

    There are none if too few rows are whole to tell how the series move together.
    """
    steps = np.diff(levels, axis=0)
    if not can_complete(steps):
        return []
    moves = np.nansum(steps**2, axis=0) > 0
    changes = levels[_TIED_SPAN:] - levels[:-_TIED_SPAN]
    known = np.nan_to_num(changes)
    squares = known.T**2 @ np.isfinite(changes)
    linked = known.T @ known > _TIED * np.sqrt(squares * squares.T)
    for years in curves:
        linked |= np.outer(years > 0, years > 0)
    labels = connected_components(linked & np.outer(is_rate & moves, is_rate & moves))[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


@dataclass(frozen=True)
class CurveShape:
    """A curve is the sum of parts of past shocks, each of which fades by one of `decays` a step.

    `loadings` has shape (decays, shocks, tenors). `turbulence` has shape (steps, 2): the forecast
    volatility of the median tenor and of the median spread, as multiples of the history's.
    """

    decays: Floats
    loadings: Floats
    turbulence: Floats

    @classmethod
    def of(cls, levels: Floats, steps: int, *, from_today: bool) -> Self:
        """Fit the variance of each tenor, slope and fly, over spans from one step to `steps`."""
        changes = np.diff(levels, axis=0)
        whole = completed(changes, np.random.default_rng(0))
        whole = whole[np.isfinite(whole).all(axis=1)]
        covariance = whole.T @ whole / len(whole)
        spans = np.unique(np.append(2 ** np.arange(int(steps).bit_length()), steps))
        decays = np.concatenate([[1, 0], 0.5 ** (1 / _HALF_LIVES[steps >= 2 * _HALF_LIVES])])
        decays = decays[:steps]
        mixes, variances = _real_variances(levels, _spreads(covariance), spans)
        root = _power(covariance, 0.5)
        weights = _weights(levels, mixes, variances)
        loadings = _fitted_filter(mixes @ root, variances, weights, _growth(decays, spans)) @ root
        turbulence = _turbulence(changes, mixes, steps) if from_today else np.ones((steps, 2))
        return cls(decays, loadings, turbulence)

    def filtered(self, surprises: Floats, random: np.random.Generator) -> Floats:
        """Turn a model's `surprises`, of shape (paths, steps, tenors), into this curve's changes.

        They must have no drift and no memory. They keep their tails and their spells of turbulence.
        """
        changes = np.empty(surprises.shape)
        parts = self._parts_today(_whitened(surprises[:, 0]), random)
        for step, (of_level, of_spreads) in enumerate(np.maximum(self.turbulence, 1)):
            moved = (self.decays - 1)[:, None, None] * parts + _whitened(surprises[:, step])
            parts += moved
            usual = (moved @ self.loadings).sum(axis=0)
            parallel = usual.mean(axis=1, keepdims=True)
            changes[:, step] = of_level * parallel + of_spreads * (usual - parallel)
        return changes

    def _parts_today(self, shocks: Floats, random: np.random.Generator) -> Floats:
        """Draw what is yet to fade of past shocks, so that the first step is like any other."""
        fading = self.decays[1:]
        parts = np.zeros((len(self.decays), *shocks.shape))
        weights = np.linalg.cholesky(1 / (1 - np.outer(fading, fading)))
        for column in weights.T:
            drawn = random.permutation(shocks) * random.choice([-1, 1], (len(shocks), 1))
            parts[1:] += column[:, None, None] * drawn
        return parts


def _turbulence(changes: Floats, mixes: Floats, steps: int) -> Floats:
    """Forecast the tenors' volatility apart from the spreads', which a parallel jump leaves be."""
    spreads = mixes[mixes.sum(axis=1) == 0]
    watched = spreads[:: len(spreads) // _MOST_WATCHED + 1]
    moves = [changes[:, mix != 0] @ mix[mix != 0] for mix in watched]
    variances = [
        np.median(Volatility().fit(each).expected(each, steps), axis=1)
        for each in (changes, np.column_stack(moves) if moves else changes)
    ]
    return np.sqrt(np.column_stack(variances))


def _power(covariance: Floats, power: float) -> Floats:
    """Raise a covariance matrix to a power, leaving out the mixes that are constant."""
    variances, axes = np.linalg.eigh(covariance)
    varies = variances > _LEAST_VARIANCE * variances.max(initial=0)
    return np.asarray((axes[:, varies] * variances[varies] ** power) @ axes[:, varies].T)


def _whitened(changes: Floats) -> Floats:
    """Give the uncorrelated shocks of unit variance that are nearest to a step's changes."""
    return np.asarray(changes @ _power(changes.T @ changes / len(changes), -0.5))


def _spreads(covariance: Floats) -> Floats:
    """Give a row of weights for each tenor, each slope and each fly.

    Any of three tenors may be the body, so their order does not matter. Where there are too many
    flies, the quietest are kept, as the slopes say least about those.
    """
    tenors = np.eye(len(covariance))
    slopes = [long - short for short, long in combinations(tenors, 2)]
    threes = np.reshape(list(combinations(tenors, 3)), (-1, 3, len(tenors)))
    flies = (3 * threes - threes.sum(axis=1, keepdims=True)).reshape(-1, len(tenors))
    quietest = np.argsort(((flies @ covariance) * flies).sum(axis=1))[:_MOST_FLIES]
    return np.vstack([tenors, slopes, flies[quietest]])


def _real_variances(levels: Floats, mixes: Floats, spans: Ints) -> tuple[Floats, Floats]:
    """Give the mixes that are not constant, and each one's mean square change over each span.

    A mix is measured on all the rows that have its own tenors. Where those hold few of a span,
    the variance grows mostly as it did over the span before, so that luck does not pass for a law.
    """
    least = _LEAST_VARIANCE * np.nanmean(np.diff(levels, axis=0) ** 2)
    kept = []
    variances = []
    for mix in mixes:
        history = levels[:, mix != 0] @ mix[mix != 0]
        squares = [(history[span:] - history[:-span]) ** 2 for span in spans]
        counts = np.array([np.isfinite(each).sum() for each in squares])
        means = np.array([np.nansum(each) for each in squares]) / np.maximum(counts, 1)
        if means[0] <= least:
            continue
        logs = np.log(np.maximum(means, least))
        belief = counts / (counts + _DOUBT * spans)
        power = 1.0
        for at in range(1, len(spans)):
            stride = np.log(spans[at] / spans[at - 1])
            seen = (logs[at] - logs[at - 1]) / stride
            power = belief[at] * seen + (1 - belief[at]) * min(max(power, 0), 1)
            logs[at] = logs[at - 1] + power * stride
        kept.append(mix)
        variances.append(np.exp(logs))
    return np.array(kept), np.array(variances)


def _weights(levels: Floats, mixes: Floats, variances: Floats) -> Floats:
    """Shape (mixes, spans): how much each variance counts in the fit. With no gaps, all are 1.

    A tenor that starts late has seen other years than the rest, so no curve can match every mix.
    Its quietest mixes count in full, since they are its own move. The others mostly repeat what
    the longer histories say better, and count by their share of the rows.
    """
    coverage = np.isfinite(levels).mean(axis=0)
    latest = np.where(mixes != 0, coverage, np.inf).argmin(axis=1)
    weights = np.empty(variances.shape)
    for tenor in np.unique(latest):
        held = latest == tenor
        for_each_unit = variances[held] / mixes[held, tenor, None] ** 2
        quietness = for_each_unit.min(axis=0) / for_each_unit
        weights[held] = np.maximum(coverage[tenor] / coverage.max(), quietness) ** 2
    return weights


def _growth(decays: Floats, spans: Ints) -> Floats:
    """Shape (spans, decays, decays): the covariance of two parts' changes over each span."""
    faded = 1 - decays ** spans[:, None]
    remains = 1 - np.outer(decays, decays)
    remains[0, 0] = 1
    growth = (faded[:, :, None] + faded[:, None, :]) / remains
    growth[:, 0, 0] = spans
    return np.asarray(growth)


def _fitted_filter(mixes: Floats, variances: Floats, weights: Floats, growth: Floats) -> Floats:
    """Find the loadings with the least squared misses in the logs of `variances` (mixes, spans)."""
    spans, parts, _ = growth.shape
    tenors = mixes.shape[1]
    walk = np.zeros((parts, tenors, tenors))
    walk[0] = np.eye(tenors)
    weights = weights * np.append(_FIRST_STEP_WEIGHT, np.ones(spans - 1))
    flat_growth = growth.reshape(spans, -1)

    def loss(flat: Floats) -> tuple[float, Floats]:
        exposures = (mixes @ flat.reshape(-1, tenors).T).reshape(-1, parts, tenors)
        products = exposures @ exposures.swapaxes(1, 2)
        fitted = products.reshape(len(mixes), -1) @ flat_growth.T
        misses = np.log(fitted / variances)
        by_product = ((4 * weights * misses / fitted) @ flat_growth).reshape(products.shape)
        slopes = (by_product @ exposures).reshape(len(mixes), -1).T @ mixes
        away = flat - walk.ravel()
        pull = _PULL * len(mixes) / tenors
        value = (weights * misses**2).sum() + pull * away @ away
        return float(value), slopes.ravel() + 2 * pull * away

    with on_one_thread():
        best = minimize(loss, walk.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 500})
    return np.asarray(best.x.reshape(walk.shape))
