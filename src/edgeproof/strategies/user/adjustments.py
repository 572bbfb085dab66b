"""The terms in which users' code is shown prices, between one roll or dividend and the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, joined, on_grid, run_starts
from edgeproof.engine.replay.cache import Cache
from edgeproof.features.adjusting import adjustment_factors
from edgeproof.market.instrument import Instrument

_DECIMALS = 10
"""Scaled prices are rounded here, so that equal ones stay equal and the latest is as it traded."""


@dataclass(frozen=True)
class Scale:
    """The terms in which some bars' prices are shown. Each field has a value for each instrument.

    A price is its continuous one over `divisors`, less `shifts`, and then times `powers`.
    """

    divisors: tuple[float, ...]
    shifts: tuple[float, ...]
    powers: tuple[float, ...]

    @classmethod
    def of_continuous(cls, powers: Sequence[float]) -> Self:
        return cls((1.0,) * len(powers), (0.0,) * len(powers), tuple(powers))


def owners_of(bars: Records) -> Ints:
    """Give the place among a portfolio's instruments of each bar's own."""
    is_portfolio = "instrument" in (bars.dtype.names or ())
    return bars["instrument"].copy() if is_portfolio else np.zeros(len(bars), np.int64)


def split_factors_of(bars: Records, instruments: Sequence[Instrument]) -> Floats:
    """Give what each bar's traded prices have been multiplied by, for the splits so far."""
    factors = np.ones(len(bars))
    for place, instrument in enumerate(instruments):
        if instrument.splits:
            rows = owners_of(bars) == place
            factors[rows] = instrument.split_factors(bars["time"][rows])
    return factors


class Adjustments:
    """The rolls, dividends and splits among some bars, which cut them into stretches.

    Within a stretch, a trader sees every earlier price in the same terms. A continuous price is
    the traded one with all of those taken out, in the terms of the first stretch.
    """

    def __init__(self, bars: Records, instruments: Sequence[Instrument]) -> None:
        self.owners = owners_of(bars)
        self.is_shifted = instruments[0].is_yield
        self.starts = np.zeros(1, np.int64)
        """The first row of each stretch."""
        self._rows_of: list[Ints] = []
        self._count = len(instruments)
        self.cache = Cache()
        self.any = bool(bars["adjustment"].any()) or any(each.splits for each in instruments)
        if self.any:
            self._measure(bars, instruments)

    def _measure(self, bars: Records, instruments: Sequence[Instrument]) -> None:
        self.factors = np.ones(len(bars))
        self.divisors = np.ones(len(bars))
        """What each bar's continuous price is divided by to give its traded one."""
        self.shifts = bars["adjustment"] * self.is_shifted
        """For yields, what is taken from it instead."""
        changes = [self.starts]
        for place, instrument in enumerate(instruments):
            rows = np.flatnonzero(self.owners == place)
            events = bars.take(rows)
            self._rows_of.append(rows)
            self.factors[rows] = adjustment_factors(events, instrument)
            self.divisors[rows] = self.factors[rows] * instrument.split_factors(events["time"])
            changes += [rows[run_starts(each[rows])[1:]] for each in (self.divisors, self.shifts)]
        # A portfolio's bars that become known together are shown together.
        times = bars["time"].copy()
        self.starts = np.unique(np.searchsorted(times, times[np.concatenate(changes)]))

    def continuous(self, bars: Records, first: int) -> Records:
        """Give bars, which stand at the rows from `first` on, with continuous prices."""
        if not self.any or self.is_shifted:
            return bars
        factors = self.factors[first : first + len(bars)]
        scaled = joined(bars)
        for name in ("open", "high", "low", "price"):
            scaled[name] = np.round(on_grid(bars[name] - bars["adjustment"]) * factors, _DECIMALS)
        scaled["spread"] = self.continuous_spreads(bars, first)
        return scaled

    def continuous_spreads(self, bars: Records, first: int) -> Floats:
        spreads: Floats = bars["spread"].copy()
        if not self.any or self.is_shifted:
            return spreads
        return np.round(spreads * self.factors[first : first + len(bars)], _DECIMALS)

    def scale_at(self, row: int) -> Scale:
        """Give the terms in which a trader saw the prices once this row was known."""
        divisors = [1.0] * self._count
        shifts = [0.0] * self._count
        for place, rows in enumerate(self._rows_of):
            if known := int(np.searchsorted(rows, row, side="right")):
                divisors[place] = float(self.divisors[rows[known - 1]])
                shifts[place] = float(self.shifts[rows[known - 1]])
        return Scale(tuple(divisors), tuple(shifts), (1.0,) * self._count)
