"""What `price` gives: a price for each trade, and the totals of them all."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True, kw_only=True)
class Risks:
    """In basis points of notional, for a long. A sold leg's have their signs turned."""

    value: float
    """The value of a long, in basis points of notional."""
    delta: float
    """The change in `value` for a rise of 1 bp in every quoted rate, with the curves built
    again."""
    forward_delta: float
    """The change in `value` for a rise of 1 bp in the forward, with the annuity and the normal vol
    held."""
    gamma: float
    """The change in `delta` for a rise of 1 bp in every quoted rate, with each leg's normal vol
    held."""
    vega: float
    """The change in `value` for a rise of 1 bp in each leg's own normal vol."""
    theta: float
    """The change in an option's `value` as one day passes."""
    carry: float
    """The change in an option's `value` a year on, or at the first expiry if sooner, at the same
    quotes."""
    correlation_risk: float
    """The change in `value` if the correlation between swap rates is 0.02 lower."""


@dataclass(frozen=True, kw_only=True)
class Valued(Risks):
    trade: str
    """The trade's name, such as `1y5y:payer`."""
    expiry: str | None
    """The date on which the option expires. For a calendar spread, the first of its two."""
    start: str
    """The swap's first date."""
    end: str
    """The swap's last date."""
    forward: float
    """The forward swap rate, in percent."""
    strike: float
    """The strike, or a swap's fixed rate, in percent."""
    annuity: float
    """The swap's annuity, in years."""
    vol: float | None
    """The normal vol, in basis points. For a calendar spread, that of its long leg."""
    correlation: float | None
    """The correlation of the two swap rates behind a mid-curve."""
    breakevens: list[float]
    """The swap rates at the first expiry at which the trade neither gains nor loses, in percent."""
    amount: float
    """The trade's value in money, on the signed notional."""


@dataclass(frozen=True, kw_only=True)
class Price(Valued):
    date: str
    """The date of the quotes that were used."""
    notional: float
    """The notional in money, below zero for a short."""
    dv01: float
    """The gain in money for a rise of 1 bp in every quoted rate."""
    dv01_buckets: dict[str, float]
    """The gain in money for a rise of 1 bp in each quoted rate alone, such as `10y`."""
    vega_amount: float
    """The gain in money for a rise of 1 bp in every quoted normal vol."""
    vega_buckets: dict[str, float]
    """The gain in money for a rise of 1 bp in each quoted vol alone, such as `1y x 5y`, at all its
    strikes."""
    legs: list[Valued]
    """The trade's legs, each with its own terms, value and sensitivities. A sold leg's have their
    signs turned."""
    inputs: dict[str, str]
    """Where each input came from, such as `quoted`, `interpolated`, `held flat`, `estimated` or
    `stale`."""
    notes: list[str]
    """The assumptions and warnings behind the price."""


@dataclass(frozen=True, kw_only=True)
class Total:
    """Of all the trades, in money."""

    amount: float
    """The value of all the trades, in money."""
    dv01: float
    """The book's gain in money for a rise of 1 bp in every quoted rate."""
    dv01_buckets: dict[str, float]
    """The book's gain in money for a rise of 1 bp in each quoted rate alone."""
    vega_amount: float
    """The book's gain in money for a rise of 1 bp in every quoted normal vol."""
    vega_buckets: dict[str, float]
    """The book's gain in money for a rise of 1 bp in each quoted vol alone."""


class Prices(list[Price]):
    """A price for each trade, in order. `total` adds them up, and `frame` has them as a table."""

    def __init__(self, prices: Iterable[Price], total: Total, *, is_book: bool = False) -> None:
        super().__init__(prices)
        self.total = total
        self.is_book = is_book

    @property
    def frame(self) -> pl.DataFrame:
        rows = [
            {key: value for key, value in vars(price).items() if not isinstance(value, list | dict)}
            for price in self
        ]
        return pl.DataFrame(rows, infer_schema_length=None).select(
            "trade", "notional", pl.exclude("trade", "notional")
        )
