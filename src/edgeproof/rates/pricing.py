"""The value and the sensitivities of any package on one date, by the recommender's own model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, cast

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.rates.dates import spell_day, spell_years
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.spread_features import Payoff
from edgeproof.rates.spreads import (
    BASIS_POINT,
    CORRELATION_BUMP,
    DAYS_PER_YEAR,
    CalendarSpread,
    Straddle,
    package,
    swaption,
)

Kind = Literal["calendar spread", "straddle", "payer", "receiver"]

_PERIOD = r"(\d{1,3})([my])"
_TRADE = re.compile(
    rf"{_PERIOD}[ x]*{_PERIOD}(?:[ x]*{_PERIOD})?(?:[ :,]+(payer|receiver|straddle))?"
    r"(?: *@ *(?:([-+]?\d*\.?\d+) *%|atm(?: *([-+] *\d*\.?\d+) *bp)?))?"
)
_LEANS = {"payer": 1.0, "receiver": -1.0, "straddle": 0.0}


@dataclass(frozen=True)
class Trade:
    """A swaption, whose swap starts `forward` years after its expiry, or a calendar spread."""

    expiry: float
    forward: float
    swap: float
    kind: Kind
    strike: float | None
    offset: float
    """From the forward, where there is no `strike`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _TRADE.fullmatch(text.strip().lower())
        parts = found.groups() if found else ()
        periods = zip(parts[0:6:2], parts[1:6:2], strict=True)
        years = [int(count) / (12 if unit == "m" else 1) for count, unit in periods if count]
        if not found or not all(years):
            raise InputError(
                f"{text!r} is not a trade. Write 1y2y3y for a calendar spread, 1y5y:payer for a "
                "swaption, or 1y2y3y:payer for a mid-curve. The kind may also be receiver or "
                "straddle, and a strike may follow, as @4.25% or @atm+25bp."
            )
        kind = cast(Kind, parts[6] or ("straddle" if len(years) == 2 else "calendar spread"))
        strike = None if parts[7] is None else float(parts[7]) / 100
        offset = float((parts[8] or "0").replace(" ", "")) * BASIS_POINT
        return cls(years[0], years[1] if len(years) == 3 else 0.0, years[-1], kind, strike, offset)

    @property
    def periods(self) -> str:
        return "".join(spell_years(one) for one in (self.expiry, self.forward, self.swap) if one)

    @property
    def name(self) -> str:
        at = f"@atm{self.offset / BASIS_POINT:+g}bp" if self.offset else ""
        at = at if self.strike is None else f"@{100 * self.strike:.10g}%"
        return self.periods + f":{self.kind}" * (self.kind != "calendar spread") + at

    @property
    def legs(self) -> list[tuple[int, "Trade"]]:
        """Each swaption, with 1 if it is bought and -1 if it is sold."""
        if self.kind != "calendar spread":
            return [(1, self)]
        mid_curve = replace(self, kind="straddle")
        return [
            (1, replace(mid_curve, expiry=self.expiry + self.forward, forward=0.0)),
            (-1, mid_curve),
        ]

    @property
    def swaptions(self) -> list[tuple[float, float]]:
        """The expiry and tenor of each vol that prices this leg."""
        tenors = [self.forward + self.swap, *[self.forward] * bool(self.forward)]
        return [(self.expiry, tenor) for tenor in tenors]


@dataclass(frozen=True, kw_only=True)
class Risks:
    """In basis points of notional, for a long. A sold leg's have their signs turned."""

    value: float
    """In basis points of notional, as the sensitivities are."""
    delta: float
    """For a rise of 1 bp in the forward, with the annuity and the normal vol held."""
    gamma: float
    """The change in `delta` for that rise."""
    vega: float
    """For a rise of 1 bp in each leg's own normal vol."""
    theta: float
    """For a day."""
    carry: float
    """The change in value a year on, or at the first expiry if sooner, at the same quotes."""
    correlation_risk: float
    """The change in value if the correlation is 0.02 lower."""


@dataclass(frozen=True, kw_only=True)
class Valued(Risks):
    trade: str
    forward: float
    """In percent, as `strike` and `breakevens` are."""
    strike: float
    annuity: float
    """Of the swap, in years."""
    vol: float
    """Normal, in basis points. For a calendar spread, that of its long leg."""
    correlation: float | None
    """Of the two swap rates behind a mid-curve."""
    breakevens: list[float]
    """The swap rates at the first expiry at which it neither gains nor loses."""
    amount: float
    """`value` in money, on the notional."""


@dataclass(frozen=True, kw_only=True)
class Price(Valued):
    date: str
    """Of the quotes that were used."""
    notional: float
    legs: list[Valued]
    """Each has the keys above `date`."""
    inputs: dict[str, str]
    """For each input, `quoted`, `interpolated`, `held flat`, `estimated`, `stale` and so on."""
    notes: list[str]


def price_trade(
    market: SwaptionMarket, trade: Trade, notional: float, inputs: dict[str, str], notes: list[str]
) -> Price:
    """On the market's last date. `inputs` and `notes` are what is known of all its trades."""
    row, date = len(market.days) - 1, spell_day(market.days[-1])
    needed = [point for _, leg in trade.legs for point in leg.swaptions]
    for expiry, tenor in needed:
        market.require(trade.name, expiry, tenor)
        if not market.covers(expiry, tenor)[row]:
            raise InputError(
                f"The trade {trade.name} needs a vol and a curve for {spell_years(expiry)} x "
                f"{spell_years(tenor)}, which is outside the grid that is quoted on {date}. Choose "
                "another date or trade."
            )
    forward = float(market.forward(row, trade.expiry + trade.forward, trade.swap))
    strike = forward + trade.offset if trade.strike is None else trade.strike
    horizon = min(1.0, trade.expiry)
    legs = [_leg(market, leg, sign, strike, horizon, notional) for sign, leg in trade.legs]
    if np.isnan([leg.value for leg in legs]).any():
        raise InputError(
            f"The trade {trade.name} needs a correlation, and there is none on {date}. To be "
            "estimated it takes three months of curves before that. Or give `correlation`."
        )
    totals = {one.name: sum(getattr(leg, one.name) for leg in legs) for one in fields(Risks)}
    whole: Any = vars(legs[0]) | totals | {"trade": trade.name, "correlation": legs[-1].correlation}
    whole["amount"] = sum(leg.amount for leg in legs)
    if len(legs) > 1:
        whole["breakevens"] = _spread_breakevens(market, trade, strike)
        if whole["value"] <= 0:
            notes = [*notes, "Its value is not above zero: the correlation may be too low."]
    vols = {
        f"vol {spell_years(e)} x {spell_years(t)}": market.vol_source(row, e, t) for e, t in needed
    }
    unused = ["correlation"] * (not trade.forward) + ["smile"] * (strike == forward)
    inputs = vols | {name: source for name, source in inputs.items() if name not in unused}
    return Price(**whole, date=date, notional=notional, legs=legs, inputs=inputs, notes=notes)


def _straddle(
    market: SwaptionMarket, leg: Trade, strike: float, age: float, bump: float = 0.0
) -> Straddle:
    row, fixed = np.array([len(market.days) - 1]), np.array([strike])
    if leg.forward:
        return package(
            market, CalendarSpread(leg.expiry, leg.forward, leg.swap), row, age, fixed, bump
        ).short
    return swaption(market, row, np.array([leg.expiry - age]), leg.swap, fixed)


def _leg(
    market: SwaptionMarket, leg: Trade, sign: int, strike: float, horizon: float, notional: float
) -> Valued:
    """A payer is half a straddle and half a swap."""
    lean = _LEANS[leg.kind]
    share = sign * (0.5 if lean else 1.0)

    def value_of(one: Straddle) -> Floats:
        return np.asarray(
            share * (one.value + lean * one.annuity * (one.rate - strike)) / BASIS_POINT
        )

    now = _straddle(market, leg, strike, 0.0)
    value = float(value_of(now)[0])
    premium = abs(value) * BASIS_POINT / float(now.annuity[0])
    tenors = [tenor for _, tenor in leg.swaptions]
    figures = {
        "delta": share * (now.delta + lean * now.annuity),
        "gamma": share * now.gamma * BASIS_POINT,
        "vega": share * now.vega,
        "theta": share * now.theta / DAYS_PER_YEAR / BASIS_POINT,
        "carry": value_of(_straddle(market, leg, strike, horizon)) - value,
        "correlation_risk": value_of(_straddle(market, leg, strike, 0.0, CORRELATION_BUMP)) - value,
        "forward": 100 * now.rate,
        "annuity": now.annuity,
        "vol": now.vol / BASIS_POINT,
    }
    return Valued(
        trade="short " * (sign < 0) + leg.name,
        value=value,
        strike=100 * strike,
        correlation=float(market.correlation(-1, leg.expiry, *tenors)) if leg.forward else None,
        breakevens=[100 * (strike + side * premium) for side in _sides(lean)],
        amount=value * BASIS_POINT * notional,
        **{name: float(values[0]) + 0.0 for name, values in figures.items()},
    )


def _sides(lean: float) -> Sequence[float]:
    return [lean] if lean else [-1, 1]


def _spread_breakevens(market: SwaptionMarket, trade: Trade, strike: float) -> list[float]:
    row, spread = (
        np.array([len(market.days) - 1]),
        CalendarSpread(trade.expiry, trade.forward, trade.swap),
    )
    now = package(market, spread, row, strike=np.array([strike]))
    payoff = Payoff(market, spread, row, now)
    if now.value[0] <= 0 or payoff.profit(np.zeros(1))[0] <= 0:
        return []
    return [100 * (strike + float(move)) for move in payoff.breakevens()[:, 0]]
