"""What a model of several series offers, and what it asks of its input.

`levels` has shape (dates, series) and holds log prices, or rates as they are. NaN is a gap.
"""

from collections.abc import Sequence
from typing import Protocol, Self, TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError

Quantiles: TypeAlias = Sequence[float] | Floats


class SeriesModel(Protocol):
    n_parameters_: int
    losses_: Floats
    """The training curve. Empty if the model has none."""

    def fit(self, levels: Floats) -> Self:
        """Learn from the one-step changes that touch no gap."""

    def sample(self, history: Floats, steps: int, paths: int) -> Floats:
        """Shape (paths, steps, series): joint future levels after `history`'s whole last row."""

    def forecast(self, history: Floats, steps: int, quantiles: Quantiles) -> Floats:
        """Shape (quantiles, steps, series): future levels after `history`'s whole last row."""


class Filler(Protocol):
    """One that keeps its fit after `fill` also has `n_parameters_`."""

    def fill(self, levels: Floats) -> Floats:
        """A copy with each inner gap filled, fitting what that needs. Gaps at the ends stay."""


def inner_gaps(levels: Floats) -> Flags:
    """The missing cells that have an observation of their series on both sides."""
    seen = ~np.isnan(levels)
    after_first = np.logical_or.accumulate(seen)
    before_last = np.logical_or.accumulate(seen[::-1])[::-1]
    return np.asarray(~seen & after_first & before_last)


def whole_changes(levels: Floats, least: int) -> Floats:
    """The rows of one-step changes that touch no gap. Refuses fewer than `least`."""
    changes = np.diff(levels, axis=0)
    whole: Floats = changes[np.isfinite(changes).all(axis=1)]
    if len(whole) < least:
        raise InputError(
            f"Only {len(whole)} one-step changes have every series observed, and this model needs "
            f"{least}. Give more history, or leave out the series with most gaps."
        )
    return whole


def whole_rows_before(changes: Floats) -> Ints:
    """For each row, how many whole rows lead up to it without a break. -1 if it is not whole."""
    rows = np.arange(len(changes))
    broken = np.where(np.isfinite(changes).all(axis=1), -1, rows)
    return np.asarray(rows - np.maximum.accumulate(broken) - 1)


def last_row(history: Floats) -> Floats:
    if not len(history) or not np.isfinite(history[-1]).all():
        raise InputError("The history must end on a date on which every series is observed.")
    return np.asarray(history[-1])


def latest_changes(history: Floats, count: int, mean: Floats) -> Floats:
    """The last `count` changes less `mean`, oldest first, with zero for any that is unknown."""
    known = np.nan_to_num(np.diff(history[-count - 1 :], axis=0) - mean)
    return np.pad(known, [(count - len(known), 0), (0, 0)])
