"""The one table that every model learns from."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, Records, on_grid
from edgeproof.market.instrument import Instrument

NOT_YET = np.iinfo(np.int64).max
"""The `label_known_at` of a row whose label is still missing."""
Label: TypeAlias = Literal["from-fill", "next-bar"]
"""Whether a label begins at the price at which an order is filled, or at the close just seen."""


@dataclass(frozen=True)
class Samples:
    """Rows in time order. NaN features mark a row that is still warming up."""

    time: Ints
    """When the decision is made."""
    features: Floats
    """Shape (rows, features): what is known then."""
    label: Floats
    """What followed. NaN until it is known."""
    label_known_at: Ints
    events: Records
    """The clock's own record of each row."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def _columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]


class History:
    """All the samples so far. Adding rows takes time in proportion to the rows added."""

    def __init__(self) -> None:
        self._store: Samples | None = None
        self.size = 0

    def add(self, samples: Samples, restated: int) -> Samples:
        """Add rows, and give all so far. The first `restated` replace the last ones held."""
        first = self.size - restated
        self.size = first + len(samples)
        if self._store is None:  # adopted without a copy, and never written to
            self._store = samples
            self._adopted = True
            return samples
        if self._adopted or self.size > len(self._store):
            held = self._store[:first]._columns()
            roomy = [np.empty((2 * self.size, *column.shape[1:]), column.dtype) for column in held]
            for new, old in zip(roomy, held, strict=True):
                new[:first] = old
            self._store = Samples(*roomy)
            self._adopted = False
        for column, values in zip(self._store._columns(), samples._columns(), strict=True):
            column[first : self.size] = values
        return self._store[: self.size]


@dataclass(frozen=True)
class Horizon:
    """Which return a decision is labelled by, counted in its instrument's own events."""

    length: int = 1
    delay: int = 0
    """How many events pass before that return begins."""
    price: Literal["price", "open"] = "price"
    """The field of an event that it is measured between: the last price, or a bar's first."""

    @property
    def end(self) -> int:
        """How many events pass before the label is known."""
        return self.delay + self.length

    def labels(self, events: Records, instrument: Instrument) -> Floats:
        """Give the return that follows each event, or NaN where it has not yet ended.

        It is what one unit gained across any rolls and dividends, as a share of its first price.
        For a series of yields it is the change in yield, as a fraction.
        """
        labels = np.full(len(events), np.nan)
        count = max(len(events) - self.end, 0)
        first = events[self.price][self.delay :][:count]
        last = events[self.price][self.end :]
        adjustment = events["adjustment"][self.delay + 1 :][:count]
        base = 100.0 if instrument.is_yield else on_grid(first - adjustment)
        labels[:count] = on_grid(last - first) / base
        return labels

    def known_at(self, events: Records) -> Ints:
        """Give the time at which each event's label becomes known."""
        times = np.full(len(events), NOT_YET)
        ends = events["time"][self.end :]
        times[: len(ends)] = ends
        return times


def next_returns(events: Records, instrument: Instrument) -> Floats:
    """Give the return from each event to the next, and NaN for the last."""
    return Horizon().labels(events, instrument)


def rows_by_instrument(events: Records, count: int) -> list[Ints]:
    """List the rows of each of `count` instruments, among the events of a portfolio."""
    owners = events["instrument"]
    ends = np.cumsum(np.bincount(owners, minlength=count))
    return np.split(np.argsort(owners, kind="stable"), ends[:-1])
