"""The bond paper's measures of calling the direction, which deal at each bar's close."""

from dataclasses import dataclass, replace

import numpy as np

from edgeproof.arrays import Floats, Records, dot
from edgeproof.data.dataset import InstrumentData
from edgeproof.engine.replay.recording import Recording
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.market.tenors import tenor_years
from edgeproof.stats.figures import figure
from edgeproof.stats.measures import Outcomes, ratio
from edgeproof.stats.returns import Returns

BOND_PAPER = "The bond paper's measures, which rank nothing"


@dataclass(frozen=True, kw_only=True)
class BondFigures:
    sign_ratio: float | None = figure(
        "The share of calls that had the direction right (the bond paper's eq. 22).",
        "Sign prediction ratio",
        ".3f",
        BOND_PAPER,
    )
    adjusted_sign_ratio: float | None = figure(
        "The share of right calls, where a wrong one also counts as right whenever MACD is not "
        "positive (eq. 25).",
        "Sign prediction ratio, MACD-adjusted",
        ".3f",
        BOND_PAPER,
    )
    coin_adjusted_sign_ratio: float | None = figure(
        "The `adjusted_sign_ratio` that tossing a coin would get.",
        "A coin, MACD-adjusted",
        ".3f",
        BOND_PAPER,
    )
    ideal_profit_ratio: float | None = figure(
        "The return of the calls before costs, over that of perfect foresight (eqs. 26 to 28).",
        "Ideal profit ratio, gross",
        ".3f",
        BOND_PAPER,
    )
    net_ideal_profit_ratio: float | None = figure(
        "The return of the calls after the real costs, over that of perfect foresight.",
        "Ideal profit ratio, net",
        ".3f",
        BOND_PAPER,
    )
    curve_ideal_profit_ratio: float | None = figure(
        "The return of the calls after costs and less what the yield curve expected, over that of "
        "perfect foresight (eq. 31).",
        "Ideal profit ratio, net and over the curve",
        ".3f",
        BOND_PAPER,
    )
    curve_days: int | None = figure(
        "The number of days that the yield curve covers for `curve_ideal_profit_ratio`."
    )


def sign_ratios(positions: Floats, outcomes: Outcomes, macd: Floats) -> BondFigures:
    """Work out eqs. 22 and 25. The adjustment lifts even a coin, so a coin's ratio goes with it."""
    longs = positions > 0
    shorts = positions < 0
    right = (longs & outcomes.rose) | (shorts & outcomes.fell)
    called = (longs | shorts) & (outcomes.rose | outcomes.fell)
    raw = ratio(np.count_nonzero(right), np.count_nonzero(called))
    silent = ratio(
        np.count_nonzero((macd <= 0) & called), np.count_nonzero(~np.isnan(macd) & called)
    )
    return BondFigures(
        sign_ratio=raw,
        adjusted_sign_ratio=None if raw is None or silent is None else raw + (1 - raw) * silent,
        coin_adjusted_sign_ratio=None if silent is None else 0.5 + 0.5 * silent,
    )


def ideal_profit_ratios(
    positions: Floats, outcomes: Outcomes, *less: float
) -> tuple[float | None, ...]:
    """Work out eqs. 26 to 28 and 31: the calls' return, `less` each sum, over the ideal return."""
    made = dot(positions, outcomes.changes)
    ideal = outcomes.ideal if made or positions.any() else 0
    return tuple(ratio(made - amount, ideal) for amount in less)


def bond_figures(
    recording: Recording,
    bars: Records,
    positions: Floats,
    outcomes: Outcomes,
    macd: Floats,
    returns: Returns,
) -> BondFigures:
    """Give all the paper's measures. `bars`, `outcomes` and `macd` have a row for each position."""
    costs = returns.gross - returns.net
    gross, net = ideal_profit_ratios(positions, outcomes, 0, costs.sum())
    figures = replace(
        sign_ratios(positions, outcomes, macd), ideal_profit_ratio=gross, net_ideal_profit_ratio=net
    )
    if recording.data.curves is None or recording.calendar.instrument.is_yield:
        return figures
    expected = _expected_returns(recording)[-len(returns) :][: len(returns)]
    covered = ~np.isnan(expected)
    closes = np.append(bars["time"][1:] - 1, 0)[: len(positions)]
    counted = np.isin(recording.calendar.days(closes), returns.days[covered])
    less = costs[covered].sum() + expected[covered].sum()
    (over_curve,) = ideal_profit_ratios(
        positions[counted], Outcomes(outcomes.changes[counted]), less
    )
    return replace(figures, curve_ideal_profit_ratio=over_curve, curve_days=int(covered.sum()))


def _expected_returns(recording: Recording) -> Floats:
    """Give the return that the curve expects on each day, those before the start included.

    The regression's window reaches back before the start.
    """
    from edgeproof.rates.dates import days_of
    from edgeproof.rates.nelson_siegel import expected_returns

    curves = recording.data.curves
    assert curves is not None
    whole = Valuation.of(
        replace(recording, data=InstrumentData()), int(recording.marks["stamp"][0]), None, None
    )
    return expected_returns(
        whole.days,
        whole.daily_returns[0],
        days_of(curves),
        np.array([tenor_years(tenor) for tenor in curves.tenors]),
        curves.frame.select(curves.tenors).to_numpy(),
    )
