"""The mid-curve calendar spread: its two legs, and its value at any age."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError
from edgeproof.rates.dates import spell_years
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.options import bachelier

BASIS_POINT = 1e-4
DAYS_PER_YEAR = 365
CORRELATION_BUMP = -0.02
"""Downwards, as most correlations are too near 1 to rise by as much."""

_PERIOD = r"(\d{1,3})([my])"


@dataclass(frozen=True)
class CalendarSpread:
    """Short a straddle that expires at `expiry`, and long one that expires `forward` later.

    Both are on the swap of length `swap` that starts at the second expiry. All are in years.
    """

    expiry: float
    forward: float
    swap: float

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(_PERIOD * 3, text.strip().lower())
        counts, units = (found.groups()[::2], found.groups()[1::2]) if found else ((), ())
        if not found or not all(map(int, counts)):
            raise InputError(
                f"{text!r} is not a trade. Write its expiry, forward and swap in months or years, "
                "each above zero, such as 1y2y3y or 6m1y2y."
            )
        return cls(*(int(n) / (12 if u == "m" else 1) for n, u in zip(counts, units, strict=True)))

    @property
    def name(self) -> str:
        return "".join(map(spell_years, (self.expiry, self.forward, self.swap)))

    def check_quoted(self, market: SwaptionMarket) -> None:
        """Refuse a market that lacks any of the three swaptions that price this trade."""
        market.require(self.name, self.expiry + self.forward, self.swap)
        market.require(self.name, self.expiry, self.forward + self.swap)
        market.require(self.name, self.expiry, self.forward)

    def covered(self, market: SwaptionMarket) -> Flags:
        """The dates whose quotes reach those three, and the long leg at the first expiry."""
        return (
            market.covers(self.expiry + self.forward, self.swap)
            & market.covers(self.expiry, self.forward + self.swap)
            & market.covers(self.expiry, self.forward)
            & market.covers(self.forward, self.swap)
        )

    def is_stale(self, market: SwaptionMarket, row: Ints, age: Floats | float = 0.0) -> Flags:
        """Whether a frozen quote enters its price, `age` years after it was struck."""
        first = np.maximum(self.expiry - age, 0.0)
        second = np.maximum(self.expiry + self.forward - age, 0.0)
        whole, front = (
            market.is_stale(row, first, t) for t in (self.forward + self.swap, self.forward)
        )
        return np.asarray(market.is_stale(row, second, self.swap) | ((whole | front) & (first > 0)))


DEFAULT_TRADES = tuple(
    CalendarSpread(float(expiry), float(forward), float(swap))
    for expiry in range(1, 6)
    for forward, swap in ((1, 1), (1, 4), (2, 3), (2, 8), (3, 2), (4, 1), (5, 5))
)


@dataclass(frozen=True)
class Straddle:
    """A payer and a receiver at one strike, for a unit of notional, in Bachelier's model.

    Each sensitivity holds the other fields still. `vol` is normal and `expiry` is the years left.
    """

    annuity: Floats
    rate: Floats
    strike: Floats
    vol: Floats
    expiry: Floats

    @property
    def value(self) -> Floats:
        payer = bachelier(self.rate, self.strike, self.vol, self.expiry, 1)
        return np.asarray(self.annuity * (2 * payer - (self.rate - self.strike)))

    @property
    def delta(self) -> Floats:
        score = (self.rate - self.strike) / (self.vol * np.sqrt(2 * self.expiry))
        return np.asarray(self.annuity * np.vectorize(math.erf)(score))

    @property
    def gamma(self) -> Floats:
        deviation = self.vol * np.sqrt(self.expiry)
        live = deviation > 0
        deviation = np.where(live, deviation, 1.0)
        density = np.exp(-0.5 * ((self.rate - self.strike) / deviation) ** 2) / np.sqrt(2 * np.pi)
        return np.where(live, 2 * self.annuity * density / deviation, 0.0)

    @property
    def vega(self) -> Floats:
        return self.gamma * self.vol * self.expiry

    @property
    def theta(self) -> Floats:
        return -0.5 * self.gamma * self.vol**2


@dataclass(frozen=True)
class Package:
    """The two legs of a calendar spread: `long` is the later swaption, `short` the mid-curve."""

    long: Straddle
    short: Straddle

    @property
    def value(self) -> Floats:
        return self.long.value - self.short.value

    @property
    def net_vega(self) -> Floats:
        return self.long.vega - self.short.vega

    @property
    def gross_vega(self) -> Floats:
        return self.long.vega + self.short.vega


def mid_curve_vol(
    market: SwaptionMarket,
    trade: CalendarSpread,
    row: Ints,
    expiry: Floats,
    offset: Floats,
    bump: float = 0.0,
) -> Floats:
    """The normal vol, up to `expiry`, of the swap rate that starts `trade.forward` after it.

    That rate is w1 R1 - w2 R2: R1 and R2 are the swaps from `expiry` to its end and to its start,
    and each w is that swap's annuity over its own. Both smiles are read at the strike's `offset`.
    `bump` is added to their correlation.
    """
    whole, front = trade.forward + trade.swap, trade.forward
    annuity = market.annuity(row, expiry + front, trade.swap)
    first, second = (
        market.annuity(row, expiry, tenor) / annuity * market.vol(row, expiry, tenor, offset)
        for tenor in (whole, front)
    )
    correlation = market.correlation(row, expiry, whole, front) + bump
    return np.asarray(np.sqrt((first - second) ** 2 + 2 * (1 - correlation) * first * second))


def swaption(
    market: SwaptionMarket, row: Ints, expiry: Floats, swap: float, strike: Floats | None
) -> Straddle:
    """On the swap that starts at its expiry. With no `strike` it is at the money."""
    rate = market.forward(row, expiry, swap)
    strike = rate if strike is None else strike
    vol = market.vol(row, expiry, swap, strike - rate)
    return Straddle(market.annuity(row, expiry, swap), rate, strike, vol, expiry)


def package(
    market: SwaptionMarket,
    trade: CalendarSpread,
    row: Ints,
    age: Floats | float = 0.0,
    strike: Floats | None = None,
    correlation_bump: float = 0.0,
) -> Package:
    """The trade at the quotes of `row`, `age` years after it was struck (by default, at the money).

    From its first expiry on, the short leg is worth what it pays on exercise.
    """
    age = np.broadcast_to(age, np.broadcast_shapes(np.shape(row), np.shape(age)))
    first = np.maximum(trade.expiry - age, 0.0)
    second = np.maximum(trade.expiry + trade.forward - age, 0.0)
    long = swaption(market, row, second, trade.swap, strike)
    vol = mid_curve_vol(market, trade, row, first, long.strike - long.rate, correlation_bump)
    return Package(long, replace(long, vol=vol, expiry=first))
