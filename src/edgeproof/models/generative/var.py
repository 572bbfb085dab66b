"""A vector autoregression of the one-step changes."""

from collections.abc import Iterator

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.models.generative.least_shocks import corrections
from edgeproof.models.generative.linear import interpolated
from edgeproof.models.generative.paths import PathModel, dealt, following
from edgeproof.models.generative.protocol import (
    in_usual_steps,
    inner_gaps,
    latest_changes,
    whole_changes,
    whole_rows_before,
)
from edgeproof.search.limits import check_count

_ROWS_A_COEFFICIENT = 5
_MOST_INPUTS = 1000
_CELLS_AT_ONCE = 5_000_000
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

    It tries up to `max_lags`, as far as lags times series stays within 1,000 and each coefficient
    has five rows.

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
        inputs = 1 + self.lags_ * width
        triangle, rows = _triangle(components, depth, self.lags_), np.sum(depth >= self.lags_)
        least = np.finfo(float).eps * rows
        solution = np.linalg.lstsq(triangle[:, :inputs], triangle[:, inputs:], least)[0]
        errors = [
            piece[:, inputs:] - piece[:, :inputs] @ solution
            for piece in _regression(components, depth, self.lags_)
        ]
        by_lag = solution[1:].reshape(self.lags_, width, width).swapaxes(1, 2)
        self.intercept_, self.coefficients_ = axes @ solution[0], axes @ by_lag @ axes.T
        self.residuals_ = np.concatenate(errors) @ axes.T * np.sqrt(rows / (rows - inputs))
        self.covariance_ = self.residuals_.T @ self.residuals_ / rows
        self.n_parameters_ = solution.size + width * (width + 1) // 2
        self.losses_ = np.empty(0)

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        start = latest_changes(past, self.lags_, self.mean_) / self.scale_
        changes = following(start, dealt(self.intercept_ + self.residuals_, steps, paths, random))
        weights = self.coefficients_[::-1].swapaxes(1, 2).reshape(-1, len(self.mean_))
        for step in range(steps):
            window = changes[:, step : step + self.lags_].reshape(paths, len(weights))
            changes[:, step + self.lags_] += window @ weights
        changes *= self.scale_
        changes += self.mean_
        return changes[:, self.lags_ :]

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
        filters = whiten @ np.array([np.eye(series), *-self.coefficients_])
        missing, filled = np.isnan(levels), interpolated(levels, times)
        if missing.any():
            changes = (np.diff(filled, axis=0) / roots - self.mean_ * roots) / self.scale_
            correction = corrections(
                changes, missing, roots[:, 0], filters, whiten @ self.intercept_
            )
            filled[missing] -= correction * self.scale_[np.nonzero(missing)[1]]
        return np.where(inner_gaps(levels), filled, levels)


def _regression(components: Floats, depth: Ints, lags: int) -> Iterator[Floats]:
    """Its rows in pieces. The columns are a constant, the lags, and then the targets."""
    every = np.flatnonzero(depth >= lags)
    pieces = len(every) * (lags + 1) * components.shape[1] // _CELLS_AT_ONCE + 1
    for rows in np.array_split(every, pieces):
        lagged = [components[rows - lag] for lag in (*range(1, lags + 1), 0)]
        yield np.hstack([np.ones((len(rows), 1)), *lagged])


def _triangle(components: Floats, depth: Ints, lags: int) -> Floats:
    """The R of the regression's QR factorisation, which stands for all its rows."""
    triangle = np.empty((0, 1 + (lags + 1) * components.shape[1]))
    for piece in _regression(components, depth, lags):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, piece]), mode="r"))
    return triangle


def _lags_by_aic(components: Floats, depth: Ints, limit: int) -> int:
    """Every order is scored on the same rows, and one QR factorisation serves them all."""
    width, most = components.shape[1], 0
    while most < min(limit, _MOST_INPUTS // width):
        needed = max(_ROWS_A_COEFFICIENT * (1 + (most + 1) * width), np.sum(depth >= 0) / 2)
        if np.sum(depth > most) < needed:
            break
        most += 1
    triangle, rows = _triangle(components, depth, most), np.sum(depth >= most)
    scores = []
    for lags in range(most + 1):
        unexplained = triangle[1 + lags * width :, -width:]
        variances = np.linalg.eigvalsh(unexplained.T @ unexplained / rows)
        misfit = np.log(np.maximum(variances, _LEAST_VARIANCE)).sum()
        scores.append(misfit + 2 * lags * width**2 / rows)
    return int(np.argmin(scores))
