"""The figures that only a trial on bars has."""

from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.evaluation.accounts import Bookkeeper
from edgeproof.evaluation.sign_measures import ideal_profit_ratio, sign_ratios
from edgeproof.evaluation.tape import Tape
from edgeproof.features.indicators import macd, past_returns
from edgeproof.market.tenors import tenor_years
from edgeproof.market.term_structures import Curves
from edgeproof.market.units import PriceGap
from edgeproof.rates.dates import days_of
from edgeproof.rates.nelson_siegel import expected_returns


def bond_measures(
    tape: Tape, positions: Floats, outcomes: Floats, daily: pl.DataFrame, curves: Curves | None
) -> dict[str, Any]:
    """The bond paper's ratios, which deal at each bar's close and then take off the real costs."""
    instrument, first = tape.calendar.instrument, len(tape.points) - len(positions)
    costs = (daily["gross_return"] - daily["net_return"]).to_numpy()
    figures = sign_ratios(
        positions, outcomes, macd(past_returns(tape.points, instrument))[0][first:]
    )
    figures["ideal_profit_ratio"] = ideal_profit_ratio(positions, outcomes)
    figures["net_ideal_profit_ratio"] = ideal_profit_ratio(positions, outcomes, costs.sum())
    if curves is not None and not instrument.is_yield:
        days = _day_numbers(daily["date"])
        expected = _expected(tape, curves)[-len(days) :][: len(days)]
        covered = ~np.isnan(expected)
        closes = np.append(tape.points["time"][first + 1 :] - 1, 0)[: len(outcomes)]
        counted = np.isin(tape.calendar.days(closes), days[covered])
        less = costs[covered].sum() + expected[covered].sum()
        figures["curve_ideal_profit_ratio"] = ideal_profit_ratio(
            positions[counted], outcomes[counted], less
        )
        figures["curve_days"] = int(covered.sum())
    return figures


def _day_numbers(dates: pl.Series) -> Ints:
    return dates.to_physical().to_numpy().astype(np.int64)


def _expected(tape: Tape, curves: Curves) -> Floats:
    """For every day of the tape, since the regression's window reaches back before the start."""
    market = (
        Bookkeeper(tape, tape.first_time, PriceGap(), None).settle(tape.fills, np.empty(0)).daily
    )
    return expected_returns(
        _day_numbers(market["date"]),
        market["market_return"].to_numpy(),
        days_of(curves),
        np.array([tenor_years(tenor) for tenor in curves.tenors]),
        curves.frame.select(curves.tenors).to_numpy(),
    )
