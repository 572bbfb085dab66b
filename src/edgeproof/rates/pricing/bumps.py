"""Risks by bucket: each quote of the last date is bumped, and every leg is valued again."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats
from edgeproof.rates.dates import Dates, spell_years
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.market.atm_quotes import MOST_STALE
from edgeproof.rates.spreads import BASIS_POINT
from edgeproof.rates.surfaces import Surfaces

Valuation: TypeAlias = Callable[[SwaptionMarket], Floats]

_BUMP = 0.01
"""In basis points, up and down. So small a bump keeps the buckets adding up to a parallel one."""


def slope(value: Valuation, bumped_by: Callable[[float], SwaptionMarket]) -> Floats:
    """The gain for a rise of 1 bp."""
    size = _BUMP * BASIS_POINT
    return (value(bumped_by(size)) - value(bumped_by(-size))) / (2 * _BUMP)


def with_rates_bumped(
    market: SwaptionMarket, projecting: ArrayLike, discounting: ArrayLike, size: float
) -> SwaptionMarket:
    """The last date's curves built again, with `size` times a weight added to each quote."""
    day = market.days[-1:]
    discounts = None
    if market.discount_history:
        discounts = market.discount_history.built(day, bumps=np.multiply(discounting, size))
    curves = market.curve_history.built(day, discounts, np.multiply(projecting, size))
    return market.with_curves(curves.on(np.zeros(len(market.days), np.int64)))


def rate_buckets(market: SwaptionMarket, value: Valuation) -> dict[str, Floats]:
    """By tenor, such as `10y`, and `discount 10y` for a separate discount curve."""
    buckets = {}
    for prefix, history in (("", market.curve_history), ("discount ", market.discount_history)):
        if history is None:
            continue
        for column in np.flatnonzero(np.isfinite(history.rates_on(market.days[-1:])[0])):
            alone = (np.arange(len(history.tenors)) == column).astype(float)
            weights = (0.0, alone) if prefix else (alone, 0.0)
            name = prefix + spell_years(history.tenors[column])
            buckets[name] = slope(value, partial(with_rates_bumped, market, *weights))
    return buckets


def with_vols_bumped(market: SwaptionMarket, size: float) -> SwaptionMarket:
    return market.with_vol_bump(lambda time, _: np.full(np.shape(time), size))


class VolGrid:
    """The last date's at-the-money quotes, and the weight of each in any vol."""

    def __init__(self, market: SwaptionMarket) -> None:
        self._market = market
        self._quotes = market.atm_quotes(len(market.days) - 1)
        expiry = self._quotes["expiry"].to_numpy()
        tenor = self._quotes["tenor"].to_numpy()
        self._times = market.time_to(-1, expiry)
        self._tenors = tenor
        count = len(tenor)
        # A surface for each quote, which is 1 at that quote and 0 at the others.
        surface, quote = np.indices((count, count)).reshape(2, -1)
        self._weights = Surfaces(
            lambda expiries: np.tile(market.time_to(-1, expiries), (count, 1)),
            surface,
            expiry[quote],
            tenor[quote],
            (surface == quote).astype(float),
        )

    @property
    def extent(self) -> str:
        """The longest expiry and tenor."""
        return " x ".join(map(spell_years, self._quotes.select("expiry", "tenor").max().row(0)))

    def weights(self, expiry: Dates, tenor: Floats) -> Floats:
        """Shape (vols, quotes)."""
        time = self._market.time_to(-1, expiry)
        return self._weights.at(np.arange(len(self._tenors)), time[:, None], tenor[:, None])

    def sources(self, expiry: Dates, tenor: Floats) -> list[str]:
        """`quoted`, `interpolated`, `held flat`, `estimated`, `stale`, or `outside` the grid.

        Only below the shortest expiry or tenor of any date may a vol be held flat.
        """
        market = self._market
        weights = self.weights(expiry, tenor)
        soonest, shortest = market.shortest_quoted
        asked = np.array([market.time_to(-1, expiry), tenor])
        least = [[float(market.time_to(-1, soonest))], [shortest]]
        reached = np.array([weights @ self._times, weights @ self._tenors])
        cases = {
            "outside": (np.abs(reached - np.maximum(asked, least)) > 1e-6).any(axis=0),
            "stale": weights @ self._quotes["stale"].to_numpy() > MOST_STALE,
            "estimated": weights @ self._quotes["estimated"].to_numpy() > 0,
            "held flat": (reached - asked > 1e-6).any(axis=0),
            "quoted": weights.max(axis=1) > 1 - 1e-9,
        }
        return list(map(str, np.select(list(cases.values()), list(cases), "interpolated")))

    def buckets(self, value: Valuation, expiry: Dates, tenor: Floats) -> dict[str, Floats]:
        """By quote, such as `1y x 5y`, for those that bear on these vols."""
        buckets = {}
        for quote in np.flatnonzero(self.weights(expiry, tenor).any(axis=0)).tolist():
            point = self._quotes.select("expiry", "tenor").row(quote)
            buckets[" x ".join(map(spell_years, point))] = slope(
                value, partial(self._bumped, quote)
            )
        return buckets

    def _bumped(self, quote: int, size: float) -> SwaptionMarket:
        weight = partial(self._weights.at, quote)
        return self._market.with_vol_bump(lambda time, tenor: size * weight(time, tenor))
