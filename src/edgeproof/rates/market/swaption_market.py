"""The rates, vols and correlations that a history of quotes gives, at any expiry and tenor."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from edgeproof.arrays import Flags, Floats
from edgeproof.data.term_structures import Curves, Vols
from edgeproof.rates.correlations import (
    Correlations,
    OfPair,
    TrailingCorrelations,
    given_correlations,
)
from edgeproof.rates.curves.conventions import CONVENTIONS, PLAIN, Convention
from edgeproof.rates.curves.discount import CurveType, DiscountCurves
from edgeproof.rates.curves.history import CurveHistory
from edgeproof.rates.curves.schedules import DAYS_PER_YEAR
from edgeproof.rates.dates import Dates, spell_years
from edgeproof.rates.market.assumptions import convention_note, smile_notes
from edgeproof.rates.market.atm_quotes import AtmQuotes
from edgeproof.rates.market.options import MarketOptions
from edgeproof.rates.quotes import aligned, check_no_long_gap
from edgeproof.rates.smiles import QuotedRatios, SabrOptions, SabrSmiles

_FUNDING_YEARS = 0.25


class SwaptionMarket:
    """The annuities, forward rates, vols and correlations of a history of quotes.

    `days` are the dates with both a curve and vols. Each `row` indexes them, so -1 is the last.

    Arguments broadcast. An expiry is a date, or a number of years from the row's date, whose whole
    months are calendar months. Tenors are in years; rates and normal vols are fractions. No value
    on a date depends on a later quote. `notes` states each assumption and extrapolation.

    Example:
        >>> curves, vols = edgeproof.read("curves.csv"), edgeproof.read("vols.csv")
        >>> market = SwaptionMarket.build(curves, vols, MarketOptions(convention="usd-sofr"))
        >>> annuity, rate = market.swap(-1, 2, 5)  # on the last date, a 5-year swap in 2 years
        >>> vol = market.atm_vol(-1, 2, 5)
        >>> payer = annuity * bachelier(rate, rate, vol, market.time_to(-1, 2), 1)
    """

    def __init__(
        self,
        curves: CurveHistory,
        discounting: CurveHistory | None,
        vols: Vols,
        options: MarketOptions,
    ) -> None:
        quotes = aligned(curves, discounting, vols, options.vol_type, options.shift)
        self.curve_history = curves
        self.discount_history = discounting
        self.curves = quotes.curves
        self.days = quotes.curves.days
        self.notes = list(quotes.notes)
        self._options = options
        self._vol_bump: Callable[[Floats, ArrayLike], Floats] | None = None
        self._atm_quotes = AtmQuotes(quotes.vols.filter(offset=0), self.curves)
        self._atm = self._atm_quotes.vols
        self.notes += self._atm_quotes.notes()
        self._ratios: QuotedRatios | None = None
        self._fit_smiles(quotes.vols)
        self._correlations = Correlations(self._correlation_source(), self.curves.times_to)

    @classmethod
    def build(
        cls,
        curves: Curves,
        vols: Vols,
        options: MarketOptions,
        discount_curves: Curves | None = None,
        *,
        allow_gaps: bool = False,
    ) -> Self:
        """From what `edgeproof.read` gives. Quotes in the wrong unit raise an `InputError`.

        So does a gap too long to mark positions across, unless `allow_gaps`.
        """
        convention = CONVENTIONS[options.convention] if options.convention else PLAIN
        notes = [convention_note(convention)]
        role = (
            "The curve that projects"
            if discount_curves
            else "The curve, which discounts and projects,"
        )
        stated = options.curve_type or curves.compounding
        projecting = _history(curves, stated, convention, role, notes)
        discounting = None
        if discount_curves:
            stated = discount_curves.compounding or options.curve_type
            terms = convention.of_discounting
            discounting = _history(discount_curves, stated, terms, "The discount curve", notes)
        market = cls(projecting, discounting, vols, options)
        if not allow_gaps:
            check_no_long_gap(market.days, [*filter(None, [projecting, discounting])], vols.name)
        market.notes[:0] = notes
        if (shortest := projecting.tenors[0]) > _FUNDING_YEARS:
            market.notes.append(
                f"The curve starts at {spell_years(shortest)}, so shorter rates, such as the "
                "3-month funding rate, are extrapolated."
            )
        return market

    @cached_property
    def in_hindsight(self) -> dict[str, Self]:
        """For each doubt about its vols, the market as it would be if that were true.

        An at-the-money vol that sits off its own smile is a spike too, so that doubt also leaves
        each smile as smooth as SABR draws it.
        """
        markets = {}
        for name, vols in self._atm_quotes.in_hindsight().items():
            ratios = None if name == "vol_spikes" else self._ratios
            if vols is not self._atm or ratios is not self._ratios:
                markets[name] = copy(self)
                markets[name]._atm = vols
                markets[name]._ratios = ratios
        return markets

    def with_curves(self, curves: DiscountCurves) -> Self:
        """The market on other curves for the same dates, with its normal vols as they are."""
        bumped = copy(self)
        bumped.curves = curves
        return bumped

    def with_vol_bump(self, bump: Callable[[Floats, ArrayLike], Floats]) -> Self:
        """The market with `bump(time, tenor)` added to its quoted normal vols, at every strike."""
        bumped = copy(self)
        bumped._vol_bump = bump
        return bumped

    def is_stale(self, row: ArrayLike, expiry: ArrayLike, tenor: ArrayLike) -> Flags:
        """Whether a frozen quote gives more than a tenth of this vol."""
        return self._atm_quotes.is_stale(row, self.time_to(row, expiry), tenor)

    def atm_quotes(self, row: int) -> pl.DataFrame:
        """A date's `expiry` and `tenor`, and whether each vol is `stale` or `estimated`."""
        return self._atm_quotes.on(row)

    @property
    def shortest_quoted(self) -> tuple[float, float]:
        """The shortest expiry and the shortest tenor of any date."""
        return float(self._atm.expiries[0]), float(self._atm.tenors[0])

    @property
    def smile_source(self) -> str:
        """Of the last date's smiles: `fitted`, `stale`, `given` or `flat`."""
        source = self._ratios.source[-1] if self._ratios else -1
        if source >= 0:
            return "fitted" if source == len(self.days) - 1 else "stale"
        return "given" if self._options.nu else "flat"

    def expiry_date(self, row: ArrayLike, expiry: ArrayLike) -> Dates:
        """The business day on which an option of so many years expires."""
        return self.curves.expiry(row, expiry).view("datetime64[D]")

    def time_to(self, row: ArrayLike, expiry: ArrayLike) -> Floats:
        """The real time to an expiry in years of 365 days, as an option's formula needs it."""
        return self.curves.time_to(row, expiry)

    def swap(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> tuple[Floats, Floats]:
        """The `annuity` and the `forward` together."""
        return self.curves.swap(row, start, length)

    def annuity(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> Floats:
        """The value of 1 a year on the fixed leg of the swap that is entered at `start`."""
        return self.curves.annuity(row, start, length)

    def forward(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> Floats:
        """The par rate, as a fraction, of a swap of `length` years that is entered at `start`."""
        return self.curves.forward(row, start, length)

    def funding(self, row: ArrayLike) -> Floats:
        """The simple 3-month rate, for a year of 365 days."""
        basis = self.curve_history.convention.money_basis
        return self.curves.forward(row, 0, _FUNDING_YEARS) * (DAYS_PER_YEAR / basis)

    def atm_vol(self, row: ArrayLike, expiry: ArrayLike, tenor: ArrayLike) -> Floats:
        """The yearly at-the-money normal vol, as a fraction: 80 bp is 0.008."""
        return self._atm.at(row, self.time_to(row, expiry), tenor)

    def vol(
        self, row: ArrayLike, expiry: ArrayLike, tenor: ArrayLike, strike_offset: ArrayLike
    ) -> Floats:
        """The normal vol at a strike of the forward plus `strike_offset`."""
        time = self.time_to(row, expiry)
        atm = self._atm.at(row, time, tenor)
        added: Floats | float = 0.0
        if self._vol_bump:
            # A quoted smile rises as a whole. Any other is drawn through the new at-the-money vol.
            bump = self._vol_bump(time, tenor)
            added = bump * (self._ratios.source[np.asarray(row)] >= 0 if self._ratios else 0)
            atm = atm + bump - added
        if self._smiles.is_flat:
            vols = atm + np.zeros(np.shape(strike_offset))
        else:
            forward = self.forward(row, expiry, tenor) if self._options.beta else 0.0
            points = np.broadcast_arrays(row, time, tenor, forward, strike_offset, atm)
            vols = self._smiles.vol(*points)
        if self._ratios:
            vols = vols * self._ratios.at(row, time, tenor, strike_offset)
        return np.asarray(vols + added)

    def correlation(
        self, row: ArrayLike, expiry: ArrayLike, long_tenor: ArrayLike, short_tenor: ArrayLike
    ) -> Floats:
        """Of the two swap rates from `expiry`. An estimate is NaN until the curves span 91 days."""
        return self._correlations.at(row, self.time_to(row, expiry), long_tenor, short_tenor)

    def covers(self, expiry: float, tenor: float) -> Flags:
        """For each date, whether its own quotes give this swaption without extrapolation.

        Only below the shortest expiry or tenor quoted so far may a vol be held flat.
        """
        return self._atm_quotes.covers(expiry, tenor)

    def require(self, name: str, expiry: float, tenor: float) -> None:
        """Refuse a trade whose swaption lies beyond every date's quotes."""
        self._atm_quotes.require(name, expiry, tenor)

    def _fit_smiles(self, quotes: pl.DataFrame) -> None:
        options = self._options
        away = pl.col("offset") != 0
        if not quotes.select(away.any()).item():
            quotes = quotes.clear()
        if options.beta:
            lower = pl.col("forward") + pl.col("offset").clip(None, 0)
            quotes = quotes.filter(lower + options.shift > 0)
        given = SabrOptions(options.beta, options.shift, options.rho, options.nu)
        self._smiles = SabrSmiles(quotes, self._atm, self.curves, given)
        wings = quotes.filter(away).select("row", "expiry", "tenor", "offset", "vol")
        if len(wings):
            smooth = self.vol(*(column.to_numpy() for column in wings.drop("vol")))
            wings = wings.with_columns(ratio=wings["vol"] / smooth)
            self._ratios = QuotedRatios(wings, self._smiles.wild, self.curves)
        self.notes += smile_notes(self._smiles, self._ratios, options, self.days)

    def _correlation_source(self) -> OfPair:
        given = self._options.correlation
        if given is None:
            self.notes.append(
                "Correlations between swap rates are estimated from the last year of the curve's "
                "changes, once there are three months of them, and smoothed across expiries."
            )
            return TrailingCorrelations(self.days, self.curve_history)
        if isinstance(given, Path):
            self.notes.append(f"Correlations between swap rates come from {given.name}.")
            return given_correlations(self.days, given)
        self.notes.append(f"Every pair of swap rates has a correlation of {given:g}, as given.")
        constant = np.full((1, len(self.days)), given)
        return lambda *_: (np.zeros(1), constant)


def _history(
    curves: Curves, stated: str | None, convention: Convention, role: str, notes: list[str]
) -> CurveHistory:
    kind: CurveType = "zero" if stated == "zero" else "par"
    rates = {"par": f"par rates of {convention.name} swaps", "zero": "continuous zero rates"}[kind]
    doubt = "" if stated else " If they are zero rates, give `curve_type=zero`."
    notes.append(f"{role} is read as {rates}.{doubt}")
    return CurveHistory.of(curves, kind, convention, notes)
