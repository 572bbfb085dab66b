"""Four stacked LSTM layers that predict the next changes. Importing this imports JAX."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.models.generative.paths import PathModel, dealt, following
from edgeproof.models.generative.protocol import (
    latest_changes,
    whole_changes,
    whole_rows_before,
)
from edgeproof.models.nets.layers import LSTM, Dense
from edgeproof.models.nets.training import apply, train
from edgeproof.search.limits import check_count

_LAYERS = 4
_LEAST_WINDOWS = 50


class _Net(eqx.Module):
    layers: list[LSTM]
    head: Dense

    def __init__(self, series: int, units: int, random: np.random.Generator) -> None:
        self.layers = [LSTM(units if depth else series, units, random) for depth in range(_LAYERS)]
        self.head = Dense(units, series, random)


def _predict(net: _Net, windows: Array) -> Array:
    """A layer by itself gives only its last output, so the stack is stepped through here."""
    States = list[tuple[Array, Array]]

    def step(states: States, signal: Array) -> tuple[States, None]:
        following = []
        for layer, state in zip(net.layers, states, strict=True):
            signal, cell = layer.step(state, layer.from_input(signal))
            following.append((signal, cell))
        return following, None

    rest = jnp.zeros((len(windows), len(net.head.weight)), windows.dtype)
    states, _ = jax.lax.scan(step, [(rest, rest)] * _LAYERS, windows.swapaxes(0, 1))
    return net.head(states[-1][0])


def _loss(net: _Net, windows: Array, targets: Array) -> Array:
    return ((_predict(net, windows) - targets) ** 2).mean(axis=1)


class StackedLSTM(PathModel):
    """Learns the mean of the next standardised changes from the last `window` of them.

    `levels` are log prices or rates, of shape (dates, series), with NaN for a gap. Results are in
    the same units.

    Source: a rival in Table 1 of "Application of time-series quantum generative model to financial
    data".

    A path adds one training date's residuals to each prediction, and feeds the sum back in.

    Example:
        >>> levels = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
        >>> StackedLSTM(epochs=20).fit(levels).sample(levels, steps=10, paths=100).shape
        (100, 10, 2)
    """

    random_state: int

    def __init__(
        self,
        window: int = 5,
        units: int = 8,
        epochs: int = 300,
        learning_rate: float = 0.01,
        random_state: int = 0,
        volatility: bool = True,
    ) -> None:
        self.window = window
        self.units = units
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.volatility = volatility

    def _learn(self, changes: Floats) -> None:
        check_count("window", self.window, 1)
        check_count("units", self.units, 1)
        whole = whole_changes(changes, least=_LEAST_WINDOWS + self.window)
        self.mean_, self.spread_ = whole.mean(axis=0), whole.std(axis=0)
        changes = self._standardised(changes - self.mean_)
        rows = np.flatnonzero(whole_rows_before(changes) >= self.window)
        if len(rows) < _LEAST_WINDOWS:
            raise InputError(
                f"Only {len(rows)} runs of {self.window + 1} changes are free of gaps, and the "
                f"LSTM needs {_LEAST_WINDOWS}. Give more history, or fill the gaps first."
            )
        windows, targets = changes[rows[:, None] + np.arange(-self.window, 0)], changes[rows]
        trained = train(
            _Net(changes.shape[1], self.units, np.random.default_rng(self.random_state)),
            _loss,
            windows,
            targets,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            batch_size=64,
            patience=15,
            seed=self.random_state,
        )
        self.net_, self.losses_ = trained.net, trained.training_losses
        self.residuals_ = targets - apply(_predict, self.net_, windows)
        self.n_parameters_ = sum(leaf.size for leaf in jax.tree.leaves(self.net_))

    def _draw(self, past: Floats, steps: int, paths: int, random: np.random.Generator) -> Floats:
        start = self._standardised(latest_changes(past, self.window, self.mean_))
        changes = following(start, dealt(self.residuals_, steps, paths, random))
        for step in range(steps):
            windows = changes[:, step : step + self.window]
            changes[:, step + self.window] += apply(_predict, self.net_, windows)
        changes *= self.spread_
        changes += self.mean_
        return changes[:, self.window :]

    def _standardised(self, centred: Floats) -> Floats:
        return np.asarray(centred / np.where(self.spread_ > 0, self.spread_, np.inf))
