"""Quantile bins for several series, their joint states, and the ways back to values."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.search.limits import check_count

MOST_STATE_BITS = 10
"""A transition matrix has 4 ** bits cells, so this keeps one to 8 MB."""
_FLOAT_NOISE = 1e-9


class QuantileBins(BaseEstimator):
    """Cuts each series into 2 ** `bits` bins that the training values fill equally.

    A joint state is the series' bins written side by side in binary, the first series highest.
    A gap (NaN) has bin -1, and a row with a gap has state -1. A value on an edge goes below it.

    Learned: `edges_` (series, bins - 1), `means_` (series, bins), and `shares_`, the share of
    the whole training rows that are in each joint state.
    """

    def __init__(self, bits: int = 2) -> None:
        self.bits = bits

    def fit(self, values: Floats) -> Self:
        series = values.shape[1]
        check_count("bits", self.bits, 1)
        if series * self.bits > MOST_STATE_BITS:
            raise InputError(
                f"{series} series at {self.bits} bits each need {series * self.bits} bits of "
                f"state, and the limit is {MOST_STATE_BITS}. Use fewer series or bits, or var."
            )
        whole = values[~np.isnan(values).any(axis=1)]
        if len(whole) < 2:
            raise InputError(
                "Fewer than two rows have a value for every series. Give a longer history, or "
                "leave out the series with the most gaps."
            )
        size = 2**self.bits
        self.edges_: Floats = np.nanquantile(values, np.arange(1, size) / size, axis=0).T
        # Ties can leave a bin empty, and it then stands for the edge beside it.
        self.means_: Floats = np.column_stack([self.edges_, self.edges_[:, -1]])
        for column, bins in enumerate(self.transform(values).T):
            for used in np.unique(bins[bins >= 0]):
                self.means_[column, used] = values[bins == used, column].mean()
        states = self.states(whole)
        self._rows = whole[np.argsort(states, kind="stable")]
        self._counts = np.bincount(states, minlength=size**series)
        self.shares_: Floats = self._counts / len(whole)
        return self

    def transform(self, values: Floats) -> Ints:
        """The bin of each value, for any shape that ends in (series,)."""
        bins = [np.searchsorted(edges, values[..., at]) for at, edges in enumerate(self.edges_)]
        return np.where(np.isnan(values), -1, np.stack(bins, axis=-1))

    def states(self, values: Floats) -> Ints:
        """The joint state of each row."""
        bins = self.transform(values)
        return np.where((bins < 0).any(axis=-1), -1, (bins << self._shifts()).sum(axis=-1))

    def split(self, states: Ints) -> Ints:
        """Each series' bin in each joint state, along a new last axis."""
        return np.asarray((states[..., None] >> self._shifts()) % 2**self.bits)

    def draw(self, states: Ints, random: np.random.Generator) -> Floats:
        """A training row from each joint state, which must have occurred in training.

        Whole rows keep the tails, and the dependence that lies within the bins.
        """
        firsts = np.cumsum(self._counts) - self._counts
        return np.asarray(self._rows[firsts[states] + random.integers(self._counts[states])])

    def draw_apart(self, states: Ints, random: np.random.Generator) -> Floats:
        """For each series alone, a training value from its bin. Any joint state will do."""
        wanted = self.split(states)
        values = np.empty(wanted.shape)
        for series, bins in enumerate(self.transform(self._rows).T):
            for level, mean in enumerate(self.means_[series]):
                members = self._rows[bins == level, series]
                cells = wanted[..., series] == level
                drawn = random.choice(members, cells.sum()) if len(members) else mean
                values[cells, series] = drawn
        return values

    def _shifts(self) -> Ints:
        return self.bits * np.arange(len(self.edges_))[::-1]


def dithered(changes: Floats, random: np.random.Generator) -> Floats:
    """Spread each of one series' changes evenly over its tick, and keep their root mean square.

    A series has a tick if the smallest tenth of its moves are of about one size. Any other is given
    back as it is. Zeros stay zeros, as no scaling can part them.
    """
    sizes = np.abs(changes)
    moved = sizes > _FLOAT_NOISE * np.nanmax(sizes, initial=0)
    if not moved.any():
        return changes
    smallest, tick = np.quantile(sizes[moved], [0.01, 0.1])
    if 2 * smallest <= tick:
        return changes
    spread = changes + moved * tick * random.uniform(-0.5, 0.5, len(changes))
    return np.asarray(spread * np.sqrt(np.nansum(changes**2) / np.nansum(spread**2)))
