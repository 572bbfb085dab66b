"""The value and the sensitivities of any trades on one date, by the recommender's own model."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.rates.curves.schedules import DAYS_PER_YEAR
from edgeproof.rates.dates import spell_day, spell_years
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.pricing import bumps
from edgeproof.rates.pricing.legs import LAST_ROW, LEANS, Leg, OptionLegs, legs_of, quoted_years
from edgeproof.rates.pricing.results import Price, Prices, Risks, Total, Valued
from edgeproof.rates.pricing.swaps import SwapLegs
from edgeproof.rates.pricing.trades import Position
from edgeproof.rates.spread_features import Payoff
from edgeproof.rates.spreads import BASIS_POINT, CORRELATION_BUMP, Terms, package

_FURTHEST_EXTRAPOLATION = 2.0
"""A swap may end this many times as far out as the curve, so that at most half is extrapolated."""
_FURTHEST_FROM_FORWARD = 0.2
"""Ten deviations of a vol of 100 bp over four years. A rate this far off is in another unit."""
_LEAST_SHOWN = 1e-11
"""As a share of notional. A smaller risk in a bucket is only the rounding of its bump."""


def price_positions(
    market: SwaptionMarket, positions: Sequence[Position], correlations: str, notes: list[str]
) -> Prices:
    """On the market's last date. `correlations` says where they come from."""
    book = _Book(market, positions)
    valued: list[list[Valued]] = [[] for _ in positions]
    inputs: list[dict[str, str]] = [{} for _ in positions]
    for leg, figures, sources in zip(
        book.legs, book.valued(), book.inputs(correlations), strict=True
    ):
        if np.isnan(figures.value):
            raise positions[leg.owner].refusal(
                f"needs a correlation, and there is none on {spell_day(market.days[-1])}. To be "
                "estimated it takes three months of curves before that. Or give `correlation`."
            )
        _check_units(positions[leg.owner], figures)
        valued[leg.owner].append(figures)
        inputs[leg.owner] |= sources
    dv01s = book.in_money(bumps.rate_buckets(market, book.worth))
    vegas = book.in_money(book.grid.buckets(book.worth, *book.vol_points))
    vega = book.by_position(bumps.slope(book.worth, partial(bumps.with_vols_bumped, market)))
    breakevens = book.spread_breakevens()
    prices = []
    for index, (position, legs) in enumerate(zip(positions, valued, strict=True)):
        whole: dict[str, Any] = vars(legs[0]) | {
            name: sum(getattr(leg, name) for leg in legs)
            for name in ("amount", *(field.name for field in fields(Risks)))
        }
        whole["trade"] = position.trade.name
        whole["expiry"] = legs[-1].expiry
        whole["correlation"] = legs[-1].correlation
        whole["breakevens"] = breakevens.get(index, whole["breakevens"])
        if len(legs) > 1 and whole["value"] <= 0:
            raise position.refusal(
                "would have no positive value, though it buys the later of two options on one "
                "swap. Check the vols, or give a higher `correlation`."
            )
        price = Price(
            **whole,
            date=spell_day(market.days[-1]),
            notional=position.notional,
            dv01=whole["delta"] * BASIS_POINT * position.notional,
            dv01_buckets=_of_position(dv01s, index),
            vega_amount=float(vega[index]),
            vega_buckets=_of_position(vegas, index),
            legs=legs,
            inputs=inputs[index],
            notes=notes,
        )
        prices.append(price)
    total = Total(
        amount=sum(price.amount for price in prices),
        dv01=sum(price.dv01 for price in prices),
        dv01_buckets={name: float(risks.sum()) for name, risks in dv01s.items() if risks.any()},
        vega_amount=float(vega.sum()),
        vega_buckets={name: float(risks.sum()) for name, risks in vegas.items() if risks.any()},
    )
    return Prices(prices, total, is_book=any(position.place for position in positions))


def _check_units(position: Position, leg: Valued) -> None:
    """Refuse a rate such as 225, which was meant in basis points and has been read in percent."""
    forward = leg.forward / 100
    rates = {
        "fixing": position.fixing,
        "last_fixing": position.last_fixing,
        "strike": position.trade.strike,
    }
    for name, rate in rates.items():
        if rate is not None and abs(rate - forward) > max(_FURTHEST_FROM_FORWARD, forward):
            raise position.refusal(
                f"has a {name} of {100 * rate:g}%, far from the rates on its curve. Give it in "
                "percent, as 4.25%."
            )


def _of_position(buckets: dict[str, Floats], index: int) -> dict[str, float]:
    return {name: float(risks[index]) for name, risks in buckets.items() if risks[index]}


class _Book:
    """The legs of all the positions: first the options, and then the swaps."""

    def __init__(self, market: SwaptionMarket, positions: Sequence[Position]) -> None:
        self._market = market
        self._positions = positions
        legs = [leg for entry in enumerate(positions) for leg in legs_of(market, *entry)]
        self._option_legs = [leg for leg in legs if not leg.trade.is_swap]
        swap_legs = [leg for leg in legs if leg.trade.is_swap]
        self.legs = self._option_legs + swap_legs
        self._owners = np.array([leg.owner for leg in self.legs])
        self._notionals = np.array([position.notional for position in positions])
        self._options = OptionLegs.of(market, self._option_legs)
        self._swaps = SwapLegs(market, swap_legs, positions)
        points = [(leg.expiry, tenor) for leg in self._option_legs for tenor in _vol_tenors(leg)]
        self.vol_points = (
            np.array([expiry for expiry, _ in points], "datetime64[D]"),
            np.array([tenor for _, tenor in points]),
        )
        self.grid = bumps.VolGrid(market)

    def worth(self, market: SwaptionMarket) -> Floats:
        """Each leg's value as a share of notional."""
        options = self._options.worth(self._options.priced(market))
        return np.concatenate([options, self._swaps.worth(market.curves)])

    def by_position(self, shares: Floats) -> Floats:
        """From a share of notional for each leg to money for each position."""
        summed = np.bincount(self._owners, shares, len(self._positions))
        return np.asarray(
            np.where(np.abs(summed) > _LEAST_SHOWN, summed, 0) * self._notionals + 0.0
        )

    def in_money(self, buckets: dict[str, Floats]) -> dict[str, Floats]:
        return {name: self.by_position(shares) for name, shares in buckets.items()}

    def valued(self) -> Iterator[Valued]:
        columns = self._columns()
        for index, leg in enumerate(self.legs):
            figures: dict[str, Any] = {
                key: float(column[index]) + 0.0 for key, column in columns.items()
            }
            start, end = leg.span(self._market.curves.schedules)
            premium = abs(figures["value"]) / figures["annuity"] / 100
            lean = LEANS[leg.trade.kind]
            breakevens = [
                figures["strike"] + side * premium for side in ([lean] if lean else [-1, 1])
            ]
            correlation = None
            if leg.forward:
                expiry = np.datetime64(leg.expiry, "D")
                correlation = float(self._market.correlation(-1, expiry, *_vol_tenors(leg)))
            if leg.trade.is_swap:
                figures["vol"] = None
            yield Valued(
                **figures,
                trade="short " * (leg.sign < 0) + leg.trade.name,
                expiry=None if leg.trade.is_swap else spell_day(leg.expiry),
                start=spell_day(start),
                end=spell_day(end),
                correlation=correlation,
                breakevens=[] if leg.trade.is_swap else breakevens,
                amount=figures["value"] * BASIS_POINT * self._positions[leg.owner].notional + 0.0,
            )

    def _columns(self) -> dict[str, Floats]:
        market = self._market
        options = self._options
        swaps = self._swaps
        now = options.priced(market)
        value = options.worth(now)
        annuity, rate = swaps.priced(market.curves)
        parallel = partial(bumps.with_rates_bumped, market, 1.0, 1.0)

        def with_vols_held(size: float) -> Floats:
            bumped = parallel(size)
            held = replace(options.priced(bumped), vol=now.vol)
            return np.concatenate([options.worth(held), swaps.worth(bumped.curves)])

        first_expiry = np.ones(len(self._positions))
        owners = self._owners[: len(value)]
        np.minimum.at(first_expiry, owners, quoted_years(market, options.terms.first))
        aged = options.aged(market, first_expiry[owners])
        less_correlated = options.worth(options.priced(market, CORRELATION_BUMP))
        down, level, up = (with_vols_held(side * BASIS_POINT) for side in (-1, 0, 1))
        of_options = {
            "vega": options.straddles * now.vega,
            "theta": options.straddles * now.theta / DAYS_PER_YEAR / BASIS_POINT,
            "carry": (aged.worth(aged.priced(market)) - value) / BASIS_POINT,
            "correlation_risk": (less_correlated - value) / BASIS_POINT,
            "vol": now.vol / BASIS_POINT,
        }
        option_deltas = options.straddles * (now.delta + options.lean * now.annuity)
        return {name: np.pad(column, (0, len(rate))) for name, column in of_options.items()} | {
            "value": self.worth(market) / BASIS_POINT,
            "delta": bumps.slope(self.worth, parallel) / BASIS_POINT,
            "forward_delta": np.concatenate([option_deltas, swaps.lean * annuity]),
            "gamma": (up - 2 * level + down) / BASIS_POINT,
            "forward": 100 * np.concatenate([now.rate, rate]),
            "strike": 100 * np.concatenate([options.strike, swaps.strike]),
            "annuity": np.concatenate([now.annuity, annuity]),
        }

    def inputs(self, correlations: str) -> list[dict[str, str]]:
        """Where each leg's inputs come from. A leg that the quotes do not reach is refused."""
        market = self._market
        sources = iter(self.grid.sources(*self.vol_points))
        years = quoted_years(market, self._options.terms.first)
        off_the_money = self._options.strike != self._options.priced(market).rate
        every = []
        for index, leg in enumerate(self.legs):
            inputs = {}
            for tenor in _vol_tenors(leg):
                whole_months = abs(12 * years[index] - round(12 * years[index])) < 1e-6
                expiry = spell_years(years[index]) if whole_months else spell_day(leg.expiry)
                point = f"{expiry} x {spell_years(tenor)}"
                inputs[f"vol {point}"] = source = next(sources)
                if source == "outside":
                    raise self._positions[leg.owner].refusal(
                        f"needs a vol for {point}, which is outside the grid that is quoted on "
                        f"{spell_day(market.days[-1])}: the grid of quotes stops at "
                        f"{self.grid.extent}. Give more quotes, or choose another date or trade."
                    )
            inputs["curve"] = self._curve_source(leg)
            if not leg.trade.is_swap and off_the_money[index]:
                inputs["smile"] = market.smile_source
            if leg.forward:
                inputs["correlation"] = correlations
            if leg in self._swaps.fixings:
                inputs["fixing"] = self._swaps.fixings[leg]
            every.append(inputs)
        return every

    def _curve_source(self, leg: Leg) -> str:
        curves = self._market.curves
        reach = float(curves.reach[-1])
        today = curves.days[-1]
        last = int(curves.schedules.end(curves.schedules.spot(today), reach))
        end = leg.span(curves.schedules)[1]
        if end - today > _FURTHEST_EXTRAPOLATION * (last - today):
            raise self._positions[leg.owner].refusal(
                f"ends on {spell_day(end)}, over twice as far out as the curve, which stops at "
                f"{spell_years(reach)}. Give a longer curve."
            )
        if end > last:
            span = f"from {spell_day(last)} to {spell_day(end)}"
            return f"extrapolated past {spell_years(reach)} with a flat forward, {span}"
        return "interpolated between its tenors"

    def spread_breakevens(self) -> dict[int, list[float]]:
        """In percent, for each position that is a calendar spread."""
        sold = np.flatnonzero([leg.sign < 0 for leg in self._option_legs])
        if not len(sold):
            return {}
        terms = Terms(*(column[sold] for column in vars(self._options.terms).values()))
        strike = self._options.strike[sold]
        now = package(self._market, terms, LAST_ROW, strike)
        payoff = Payoff(self._market, terms.forward, terms.swap, LAST_ROW, now)
        gains = (now.value > 0) & (payoff.profit(np.zeros(len(sold))) > 0)
        rates = 100 * (strike + payoff.breakevens())
        return {
            int(self._owners[leg]): rates[:, at].tolist() if gains[at] else []
            for at, leg in enumerate(sold)
        }


def _vol_tenors(leg: Leg) -> list[float]:
    """Of the quoted vols that price it, at its expiry."""
    if leg.trade.is_swap:
        return []
    return [leg.forward + leg.swap, leg.forward] if leg.forward else [leg.swap]
