"""What every forecaster shares: it learns scaled changes, and its paths carry volatility on."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.models.generative.protocol import Quantiles, as_table, completed
from edgeproof.models.generative.volatility import Volatility

FORECAST_PATHS = 4000


class PathModel(BaseEstimator, ABC):
    """A model of several related series, which draws their joint future paths.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    With `volatility`, it sees each change divided by a forecast of its size, `volatility_`.
    `n_parameters_` counts what the model itself learned, and `losses_` is its training curve,
    which is empty if it has none.
    """

    volatility: bool
    random_state: int | None
    n_parameters_: int
    losses_: Floats

    def fit(self, levels: Floats) -> Self:
        """Learn from the one-step changes of `levels` (dates, series).

        Where a row has only some of them, the others are drawn from how the series move together.
        """
        changes = self._changes_to_learn(as_table(levels))
        self.n_features_in_ = changes.shape[1]
        self.volatility_ = Volatility().fit(changes) if self.volatility else None
        scaled = self.volatility_.scale(changes)[0] if self.volatility_ else changes
        self._learn(completed(scaled, np.random.default_rng(self.random_state)))
        return self

    def sample(self, history: Floats, steps: int, paths: int) -> Floats:
        """Shape (paths, steps, series): joint future levels after `history`'s whole last row."""
        return np.asarray(self._moves(history, steps, paths).T + as_table(history)[-1])

    def forecast(
        self, history: Floats, steps: int, quantiles: Quantiles, paths: int = FORECAST_PATHS
    ) -> Floats:
        """Shape (quantiles, steps, series): those of the levels along so many `paths`."""
        chances = np.asarray(quantiles, dtype=float)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise InputError(f"Give quantiles from 0 to 1, not {chances.tolist()}.")
        between = [
            _quantiles(self._for_bands(own), chances) for own in self._moves(history, steps, paths)
        ]
        return np.asarray(np.stack(between, axis=-1) + as_table(history)[-1])

    def _moves(self, history: Floats, steps: int, paths: int) -> Floats:
        """Shape (series, steps, paths): how far each path has gone from the last row."""
        history = as_table(history)
        if history.shape[1] != self.n_features_in_:
            raise InputError(f"The history must have the {self.n_features_in_} series of the fit.")
        if np.isnan(history[-1]).any():
            raise InputError("The history must end on a date on which every series is observed.")
        if min(steps, paths) < 1:
            raise InputError(f"Ask for at least one step and one path, not {steps} and {paths}.")
        past, random = np.diff(history, axis=0), np.random.default_rng(self.random_state)
        if self.volatility_:
            past, state = self.volatility_.scale(past)
            moves = self.volatility_.carry(state, self._draw(past, steps, paths, random)).T
        else:
            moves = self._draw(past, steps, paths, random).T.copy()
        for step in range(1, steps):  # np.cumsum would walk each path across the whole array
            moves[:, step] += moves[:, step - 1]
        return moves

    def _changes_to_learn(self, levels: Floats) -> Floats:
        return np.diff(levels, axis=0)

    def _for_bands(self, moves: Floats) -> Floats:
        """Shape (steps, paths): those of one series' moves that its quantiles are read from."""
        return moves

    @abstractmethod
    def _learn(self, changes: Floats) -> None:
        """From (dates, series), with NaN where a change touches a gap."""

    @abstractmethod
    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        """Shape (paths, steps, series): changes that may follow those in `past`."""


def _quantiles(moves: Floats, chances: Floats) -> Floats:
    """Shape (chances, steps). One sort serves them all, several times as fast as numpy.quantile."""
    ranked = np.sort(moves).T
    places = chances * (len(ranked) - 1)
    below, above = ranked[np.floor(places).astype(int)], ranked[np.ceil(places).astype(int)]
    return np.asarray(below + (places % 1)[..., None] * (above - below))


def following(start: Floats, shocks: Floats) -> Floats:
    """Each path of `shocks`, after the changes in `start` (dates, series)."""
    return np.concatenate([np.broadcast_to(start, (len(shocks), *start.shape)), shocks], axis=1)


def dealt(rows: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
    """Shape (paths, steps, series), from whole `rows`.

    Each step deals them out evenly, which steadies the quantiles of few paths.
    """
    deal = partial(random.choice, len(rows), min(len(rows), paths), replace=False)
    hands = [np.resize(deal(), paths) for _ in range(steps)]
    return np.asarray(rows[random.permuted(np.transpose(hands), axis=0)])
