"""DLNN-GA, from section 1.4 of the bond paper's first appendix."""

from typing import Literal

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.random import Generator

from edgeproof.arrays import Floats
from edgeproof.errors import unknown
from edgeproof.models.nets.estimator import NetRegressor
from edgeproof.models.nets.layers import HEAD_GAIN, Convolution, Dense, leaky_relu
from edgeproof.models.nets.training import apply, split
from edgeproof.search import GeneticAlgorithm

_SCATTER = 0.1
"""How far `seeding="all"` strays from the net's weights, as a share of the search's reach."""


class DeepCNN(eqx.Module):
    convolutions: tuple[Convolution, ...]
    dense: Dense
    head: Dense

    def __init__(self, steps: int, channels: int, width: int, random: Generator) -> None:
        self.convolutions = tuple(Convolution(n, width, random) for n in (channels, width, width))
        self.dense = Dense(steps * width, width, random)
        self.head = Dense(width, 1, random, HEAD_GAIN)

    def hidden(self, sequences: Array) -> Array:
        """What the last layer reads."""
        maps = sequences
        for convolution in self.convolutions:
            maps = leaky_relu(convolution(maps))
        return leaky_relu(self.dense(maps.reshape(len(maps), -1)))

    def __call__(self, sequences: Array) -> Array:
        return self.head(self.hidden(sequences))[:, 0]


class DLNNGARegressor(NetRegressor):
    """A deep CNN trained by gradient, whose last layer a genetic algorithm then evolves.

    `X` has shape (rows, steps * channels), oldest step first, and `y` (rows,), in any units.
    Forecasts are in `y`'s.

    Source: "High-Frequency Trading in Bond Returns", appendix 1.4.

    With `seeding="one"` the net's layer joins a random population (the paper's GeneNNv1). With
    `"all"` the others are that layer plus uniform noise (GeneNNv2). The GA minimises eq. 21, with
    the latest rows, which the gradient never saw, weighing as much as all the earlier ones.
    `gradient_loss_` is that loss before the GA, and `search_` the GA's result. See `NetRegressor`.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 8))
        >>> model = DLNNGARegressor(random_state=0).fit(X[:500], X[:500, -1] * X[:500, -2])
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def __init__(
        self,
        *,
        channels: int = 1,
        width: int = 16,
        epochs: int = 30,
        learning_rate: float = 0.01,
        batch_size: int = 128,
        patience: int = 10,
        population: int = 40,
        generations: int = 100,
        seeding: Literal["one", "all"] = "all",
        random_state: int | None = None,
    ) -> None:
        super().__init__(
            channels=channels,
            width=width,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            patience=patience,
            random_state=random_state,
        )
        self.population = population
        self.generations = generations
        self.seeding = seeding

    def untrained_net(self, steps: int, random: Generator) -> DeepCNN:
        return DeepCNN(steps, self.channels, self.width, random)

    def _learn(self, sequences: Floats, targets: Floats, seed: int) -> None:
        if self.seeding not in ("one", "all"):
            raise unknown("seeding", self.seeding, ("one", "all"))
        search = GeneticAlgorithm(
            population=self.population,
            generations=self.generations,
            mutation=0.2,
            mutation_decay=max(self.generations, 1) / 3,
            seed=seed,
        )
        super()._learn(sequences, targets, seed)
        hidden = apply(DeepCNN.hidden, self.net_.inner, sequences * np.asarray(self.net_.gates))
        columns = np.column_stack([hidden, np.ones(len(hidden)), -targets])
        # The loss is quadratic in the last layer, so a generation's cost is free of the rows.
        # einsum, unlike BLAS, sums in the same order on any number of cores.
        parts = [columns[rows] for rows in split(len(columns))]
        moments = np.mean([np.einsum("ri,rj->ij", part, part) / len(part) for part in parts], 0)

        def losses(layers: Floats) -> Floats:
            whole = np.column_stack([layers, np.ones(len(layers))])
            return np.asarray(0.5 * np.einsum("pi,ij,pj->p", whole, moments, whole))

        head = self.net_.inner.head
        learned = np.append(head.weight, head.bias).astype(np.float64)
        reach = np.abs(learned).max()
        scatters = self.seeding == "all" and self.generations
        first = np.tile(learned, (self.population if scatters else 1, 1))
        noise = np.random.default_rng(seed + 2).uniform(-1, 1, first[1:].shape)
        first[1:] += _SCATTER * reach * noise
        self.gradient_loss_ = float(losses(learned[None])[0])
        self.search_ = search.minimise(losses, learned - reach, learned + reach, initial=first)
        best = self.search_.best.astype(np.float32)
        self.net_ = eqx.tree_at(
            lambda net: (net.inner.head.weight, net.inner.head.bias),
            self.net_,
            jax.device_put((best[:-1, None], best[-1:])),
        )
