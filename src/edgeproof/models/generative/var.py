"""A vector autoregression of the one-step changes."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.linear import interpolated
from edgeproof.models.generative.paths import PathModel, dealt
from edgeproof.models.generative.protocol import (
    in_usual_steps,
    inner_gaps,
    latest_changes,
    whole_changes,
    whole_rows_before,
)
from edgeproof.search.limits import check_count

_ROWS_A_COEFFICIENT = 5
_LEAST_VARIANCE = 1e-9
"""Of a mix of standardised changes. A mix that varies less is taken to be constant."""


class VAR(PathModel):
    """A vector autoregression with an intercept, on the number of lags that has the least AIC.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Source: a rival in Table 1 of "Application of time-series quantum generative model to financial
    data".

    It is fitted to the principal components that vary. That changes no forecast, and lets series
    be constant or collinear. `intercept_`, `coefficients_` (lags, to, from), `covariance_` and
    `residuals_` describe the changes less `mean_`, divided by `scale_`. A path's shocks are whole
    rows of the residuals, which keeps their tails and their dependence.

    Example:
        >>> levels = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
        >>> VAR(max_lags=5).fit(levels).sample(levels, steps=10, paths=100).shape
        (100, 10, 2)
    """

    def __init__(self, max_lags: int = 50, random_state: int = 0, volatility: bool = True) -> None:
        self.max_lags = max_lags
        self.random_state = random_state
        self.volatility = volatility

    def _learn(self, changes: Floats) -> None:
        check_count("max_lags", self.max_lags, 0)
        whole = whole_changes(changes, least=changes.shape[1] + _ROWS_A_COEFFICIENT)
        self.mean_, spread = whole.mean(axis=0), whole.std(axis=0)
        moves = spread > 1e-9 * np.abs(self.mean_)
        self.scale_ = np.where(moves, spread, 1.0)
        standard = (whole - self.mean_) / self.scale_ * moves
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        axes = axes[:, variances > _LEAST_VARIANCE] * moves[:, None]
        width = axes.shape[1]

        changes = (changes - self.mean_) / self.scale_
        components, depth = changes @ axes, whole_rows_before(changes)
        self.lags_ = _lags_by_aic(components, depth, self.max_lags) if width else 0
        inputs, targets = _regression(components, depth, self.lags_)
        solution = np.linalg.lstsq(inputs, targets)[0]
        residuals = (targets - inputs @ solution) @ axes.T
        by_lag = solution[1:].reshape(self.lags_, width, width).swapaxes(1, 2)
        self.intercept_, self.coefficients_ = axes @ solution[0], axes @ by_lag @ axes.T
        self.residuals_ = residuals * np.sqrt(len(inputs) / (len(inputs) - inputs.shape[1]))
        self.covariance_ = self.residuals_.T @ self.residuals_ / len(inputs)
        self.n_parameters_ = solution.size + width * (width + 1) // 2
        self.losses_ = np.empty(0)

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        start = latest_changes(past, self.lags_, self.mean_) / self.scale_
        drive = self.intercept_ + dealt(self.residuals_, steps, paths, random)
        changes = np.concatenate([np.broadcast_to(start, (paths, *start.shape)), drive], axis=1)
        weights = self.coefficients_[::-1].swapaxes(1, 2).reshape(-1, len(self.mean_))
        for step in range(steps):
            window = changes[:, step : step + self.lags_].reshape(paths, len(weights))
            changes[:, step + self.lags_] += window @ weights
        return np.asarray(changes[:, self.lags_ :] * self.scale_ + self.mean_)

    def fill(self, levels: Floats, times: Floats | None = None) -> Floats:
        """The mean of the missing cells given all the observed ones.

        It is the fill that makes the whitened shocks least, a sparse least-squares problem. A
        change's drift and variance grow with the time that it spans.
        """
        dates, series = levels.shape
        times = in_usual_steps(times, dates)
        roots = np.sqrt(np.diff(times))[:, None]
        self._learn(np.diff(levels, axis=0) / roots)
        variances, axes = np.linalg.eigh(self.covariance_)
        whiten = (axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))).T
        to_shocks = sum(
            sparse.kron(sparse.eye(dates - 1, k=-lag), whiten @ block, format="csr")
            for lag, block in enumerate([np.eye(series), *-self.coefficients_])
        )
        to_changes = sparse.kron(
            sparse.diags([-1 / roots[:, 0], 1 / roots[:, 0]], [0, 1], (dates - 1, dates)),
            sparse.eye(series),
            format="csc",
        )
        missing, filled = np.isnan(levels), interpolated(levels, times)
        if missing.any():
            changes = (np.diff(filled, axis=0) / roots - self.mean_ * roots) / self.scale_
            shocks = to_shocks @ changes.ravel() - np.tile(whiten @ self.intercept_, dates - 1)
            effect = to_shocks @ to_changes[:, np.flatnonzero(missing)]
            correction = spsolve((effect.T @ effect).tocsc(), effect.T @ shocks)
            filled[missing] -= correction * self.scale_[np.nonzero(missing)[1]]
        return np.where(inner_gaps(levels), filled, levels)


def _regression(components: Floats, depth: Ints, lags: int) -> tuple[Floats, Floats]:
    rows = np.flatnonzero(depth >= lags)
    lagged = [components[rows - lag] for lag in range(1, lags + 1)]
    return np.hstack([np.ones((len(rows), 1)), *lagged]), components[rows]


def _lags_by_aic(components: Floats, depth: Ints, limit: int) -> int:
    """Every order is scored on the same rows, and one QR factorisation serves them all."""
    width, most = components.shape[1], 0
    while most < limit:
        needed = max(_ROWS_A_COEFFICIENT * (1 + (most + 1) * width), np.sum(depth >= 0) / 2)
        if np.sum(depth > most) < needed:
            break
        most += 1
    inputs, targets = _regression(components, depth, most)
    triangle = np.asarray(np.linalg.qr(np.hstack([inputs, targets]), mode="r"))
    scores = []
    for lags in range(most + 1):
        unexplained = triangle[1 + lags * width :, -width:]
        variances = np.linalg.eigvalsh(unexplained.T @ unexplained / len(inputs))
        misfit = np.log(np.maximum(variances, _LEAST_VARIANCE)).sum()
        scores.append(misfit + 2 * lags * width**2 / len(inputs))
    return int(np.argmin(scores))
