"""Fills: what was dealt. The ledger, the trades and paper trading read nothing else."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, Records
from edgeproof.engine.replay.kept_quotes import levels
from edgeproof.market.quotes import StatedSpread

Reasons: TypeAlias = NDArray[np.signedinteger[Any]]


@dataclass(frozen=True, eq=False)
class RestingState:
    """What the walk of an instrument's resting orders left, besides its fills."""

    held: Floats
    """For entry orders, the position at each decision, less any that is on its way out."""
    standing: Records
    """If states are kept, the `BROKER` as each decision left it."""
    ambiguous_bars: int
    """The count of bars so far whose order of events could not be told."""


@dataclass(frozen=True, eq=False)
class Fills:
    """One instrument's fills in one piece of the data, column by column and in time order.

    Units are for a capital of 1, so that units times a change in price is a return. A roll is one
    row, which deals all the units that were held before it and all that are held after it.
    """

    quotes: Records
    """The `QUOTE` that each fill met, with the interest so far in its `adjustment`."""
    marks: Ints
    """The place of the first mark at or after each fill."""
    reason: Reasons
    """Why each fill was made, as a place in `FILL_REASONS`."""
    position: Floats
    """The position after each fill, as a share of the capital."""
    held: Floats
    """The units that are held after each fill."""
    units: Floats
    """The units that each fill bought, or below zero those that it sold."""
    volume: Floats
    """The units that each fill paid costs on."""
    cost_per_unit: Floats
    """What each of those units cost to deal, as a distance in price."""
    rate: Floats
    """What the instrument's currency was worth in the account's."""
    rolls: Ints
    """The places of the fills that move into the next contract. One that is netted with a market
    order has that order's `reason`."""
    impact_per_unit: Floats | None = None
    """In an account of whole lots, the part of `cost_per_unit` that is the order's own impact."""
    notes: Records | None = None
    """If orders may rest, the `NOTE` of each fill."""
    resting: RestingState | None = None
    stated_spread: StatedSpread | None = None
    """The spread that was put around the data's prices, if they have none of their own."""

    def __len__(self) -> int:
        return len(self.marks)

    @property
    def time(self) -> Ints:
        return self.quotes["time"]

    @cached_property
    def price(self) -> Floats:
        """The ask that each purchase paid, or the bid that each sale got."""
        return np.where(self.units > 0, self.quotes["ask"], self.quotes["bid"])

    @cached_property
    def level(self) -> Floats:
        """The mid of each fill, with all the rolls, dividends and interest so far."""
        return levels(self.quotes)

    @cached_property
    def cost(self) -> Floats:
        """What each fill took from the net return."""
        return self.volume * self.cost_per_unit * self.rate
