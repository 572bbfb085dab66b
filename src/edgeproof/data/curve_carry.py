"""What a position in a curve's yield earns besides the change in that yield.

The position is a swap or a bond at par, or a zero-coupon bond, sized to a duration of one year and
rolled back to its tenor each day. Rates here are the payer's, who gains when the yield rises.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.data.carry import EVER, Carry, ShortRates
from edgeproof.data.term_structures import Curves
from edgeproof.market.curve_spreads import curve_spread
from edgeproof.market.tenors import tenor_years
from edgeproof.market.units import DAY

_DAYS_A_YEAR = 365
_COUPON_YEARS = 0.5
_FUNDING_TENOR = 0.25
_LONGEST_FUNDING_TENOR = 0.5
_LONGEST_BLANK_ROWS = 5
_SHORTEST_SOUND_TENOR = 1.0
"""In years. Bills price in each meeting of the central bank, which a few tenors can't show."""


@dataclass(frozen=True, eq=False)
class CurveCarry(Carry):
    """`rates` are carry and roll-down, which are known on their day and shown to strategies.

    Convexity depends on the next day's yield. So it is paid, by `on`, but never shown.
    """

    parts: dict[str, Carry] = field(default_factory=dict)
    """`carry`, `roll_down` and `convexity`, which add up to what is paid."""
    excess_over_zero: Carry | None = None
    """If nothing says that the rates are par rates, how much more they pay than as zero rates."""

    def on(self, days: Ints) -> Floats:
        return super().on(days) + self.parts["convexity"].on(days)


def curve_carry(curves: Curves, name: str, short_rates: ShortRates | None) -> CurveCarry | None:
    """For a tenor, a slope or a fly. None for the shortest tenor, which has nothing to roll to.

    A curve with no short rate is funded at `short_rates`, if those are of one currency.
    """
    if name == curves.tenors[0]:
        return None
    weights = curve_spread(name) or {name: 1}
    times = curves.frame["time"].dt.epoch("ns").to_numpy()
    frame = curves.frame.with_columns(
        day=(curves.zone.wall(times) if curves.zone else times) // DAY
    )
    frame = frame.drop_nulls(list(weights)).unique("day", keep="last", maintain_order=True)
    days = frame["day"].to_numpy()
    years = np.array([tenor_years(tenor) for tenor in curves.tenors])
    yields = frame.select(curves.tenors).to_numpy() / 100
    is_zero = curves.compounding == "zero"
    funding, funded_at, unfunded = _funding(days, years, yields, short_rates)
    legs = {curves.tenors.index(tenor): weight for tenor, weight in weights.items()}

    def payers_rates(*, is_zero: bool) -> Floats:
        rates = [
            weight * _payers_rates(days, years, yields, at, funding, is_zero=is_zero)
            for at, weight in legs.items()
        ]
        return np.asarray(np.sum(rates, axis=0))

    carry, roll_down, convexity = payers_rates(is_zero=is_zero)
    from_ever = np.append(EVER, days)
    parts = {
        part: Carry(part, from_ever, np.append(np.nan, rates))
        for part, rates in {"carry": carry, "roll_down": roll_down, "convexity": convexity}.items()
    }
    kind = "zero rates" if is_zero else "par rates"
    warnings = []
    if unfunded:
        warnings.append(
            f"The curve has no rate of six months or less on {unfunded:,} days, so its shortest "
            "tenor stands in for the funding rate, and an edge must hold without the yield's slow "
            "drift. Add a 3m column, or give `rates` with one currency"
        )
    excess_over_zero = None
    if not curves.compounding:
        excess = carry + roll_down + convexity - payers_rates(is_zero=True).sum(axis=0)
        excess_over_zero = Carry("par less zero", from_ever, np.append(np.nan, excess))
        warnings.append(
            "The curve does not say what its rates are, so they are read as par rates, and an edge "
            "must also hold on zero rates. Give `curve_type=par` or `curve_type=zero`"
        )
    return CurveCarry(
        f"the curve's own, read as {kind}, with roll-down and convexity, and funded at {funded_at}",
        from_ever,
        np.append(np.nan, carry + roll_down),
        rough=bool(unfunded or years[min(legs)] <= _SHORTEST_SOUND_TENOR or not min(legs)),
        warnings=tuple(warnings),
        parts=parts,
        excess_over_zero=excess_over_zero,
    )


def _funding(
    days: Ints, years: Floats, yields: Floats, short_rates: ShortRates | None
) -> tuple[Floats, str, int]:
    """Each day's funding rate, where it comes from, and on how many days there is no true one."""
    nearest = np.where(np.isnan(yields), np.inf, np.abs(years - _FUNDING_TENOR)).argmin(axis=1)
    shortest = yields[np.arange(len(days)), nearest]
    quoted = pl.Series(np.where(years[nearest] <= _LONGEST_FUNDING_TENOR, shortest, np.nan))
    rates = quoted.fill_nan(None).forward_fill(_LONGEST_BLANK_ROWS).to_numpy()
    source = "its short rate" if np.isfinite(rates).any() else "its shortest tenor"
    if np.isnan(rates).any() and short_rates and len(short_rates.rates) == 1:
        (given,) = short_rates.rates.values()
        known = np.isfinite(given)
        ends = np.append(short_rates.days[known], short_rates.days[-1] + 7)
        latest = np.concatenate([[np.nan], given[known], [np.nan]])[
            ends.searchsorted(days, "right")
        ]
        rates = np.where(np.isnan(rates), latest, rates)
        source = f"the rates in {short_rates.file} where it has no short rate"
    return np.where(np.isnan(rates), shortest, rates), source, int(np.isnan(rates).sum())


def _payers_rates(
    days: Ints, years: Floats, yields: Floats, at: int, funding: Floats, *, is_zero: bool
) -> Floats:
    """Shape (3, days): the yearly carry, roll-down and convexity of the tenor in column `at`.

    The receiver earns the yield less the funding rate, over the duration, and rolls down the
    curve. Convexity is what revaluing at the next yield adds to a gain that is linear in its
    change.
    """
    rate = yields[:, at]
    change = np.diff(rate)
    if is_zero:
        duration = np.full(len(days), years[at])
        gain = np.expm1(-years[at] * change) / years[at]
    else:
        duration = _annuities(years, yields, years[at])
        gain = -change * duration[1:] / duration[:-1]
    convexity = np.append((gain + change) * _DAYS_A_YEAR / np.diff(days), 0.0)
    return -np.array([(rate - funding) / duration, _slopes(years, yields, at), convexity])


def _annuities(years: Floats, yields: Floats, maturity: float) -> Floats:
    """Each day's value of half-yearly coupons to `maturity`, bootstrapped from its par yields.

    Discounting them all at the one yield would understate it on a rising curve. Coupons fall on
    straight lines between the tenors, which can't overshoot where those are few.
    """
    ends = np.arange(maturity, 0, -_COUPON_YEARS)[::-1]
    annuities = np.zeros(len(yields))
    for rows, knots, quotes in _by_quoted_tenors(years, yields):
        annuity = np.zeros(len(quotes))
        weights = np.array([np.interp(ends, knots, unit) for unit in np.eye(len(knots))])
        for accrual, end_weights in zip(np.diff(ends, prepend=0), weights.T, strict=True):
            coupon = (quotes * end_weights).sum(axis=1)
            annuity += accrual * (1 - coupon * annuity) / (1 + coupon * accrual)
        annuities[rows] = annuity
    return annuities


def _slopes(years: Floats, yields: Floats, at: int) -> Floats:
    """The slope at column `at` of a natural cubic spline through each day's quoted yields.

    The line to the next shorter tenor would give the slope of halfway there, which on a curve that
    flattens out is too steep.
    """
    from scipy.interpolate import CubicSpline

    slopes = np.full(len(yields), np.nan)
    for rows, knots, quotes in _by_quoted_tenors(years, yields):
        if len(knots) > 1:
            weights = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(years[at], 1)
            slopes[rows] = (quotes * weights).sum(axis=1)
    return slopes


def _by_quoted_tenors(years: Floats, yields: Floats) -> Iterator[tuple[Flags, Floats, Floats]]:
    """For each set of tenors that some days quote: those days, the tenors, and their yields."""
    patterns, pattern_of = np.unique(np.isfinite(yields), axis=0, return_inverse=True)
    for index, quoted in enumerate(patterns):
        knots, firsts = np.unique(years[quoted], return_index=True)
        rows = pattern_of.ravel() == index
        yield rows, knots, yields[rows][:, quoted][:, firsts]
