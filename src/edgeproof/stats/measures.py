"""Figures of merit. Each is None where it is undefined, never infinite."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, Records, dot, zero_where_missing
from edgeproof.market.units import DAYS_PER_YEAR
from edgeproof.stats.figures import figure

_NORMAL = NormalDist()
_BASIS_POINTS = 1e4


def ratio(top: float | np.integer, bottom: float | np.integer) -> float | None:
    """Divide `top` by `bottom`, or give None unless `bottom` is above zero."""
    return float(top / bottom) if bottom > 0 else None


def varies(returns: Floats) -> bool:
    """Tell whether returns differ by more than rounding does."""
    return sharpe_and_error(returns) is not None


def periods_per_year(days: Ints) -> float | None:
    """Give how many marked days a year really had, from the day numbers of those observed."""
    return ratio((len(days) - 1) * DAYS_PER_YEAR, days[-1] - days[0]) if len(days) else None


def sharpe_and_error(returns: Floats) -> tuple[float, float] | None:
    """Give the Sharpe ratio of one period and its standard error, allowing for skew and tails.

    Mertens, E. (2002), "Comments on variance of the IID estimator in Lo (2002)", working paper,
    University of Basel. The kurtosis is the plain fourth moment, which is 3 for normal returns.
    """
    if (count := len(returns)) < 2:
        return None
    mean = returns.sum() / count
    size = max(returns.max(), -returns.min())
    centred = returns - mean
    deviation = math.sqrt(dot(centred, centred) / count)
    if not deviation > max(1e-9 * size, 1e-15):
        return None
    sharpe = mean / deviation * math.sqrt(1 - 1 / count)
    standard = centred * (1 / deviation)
    squares = standard * standard
    skew = dot(squares, standard) / count
    kurtosis = dot(squares, squares) / count
    variance = (1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (count - 1)
    return float(sharpe), math.sqrt(max(variance, 1e-300))


def deflated_sharpe(returns: Floats, trials: int, sharpe_variance: float) -> float | None:
    """Give the chance that the true Sharpe ratio beats the best expected of `trials` by luck.

    Bailey, D. H. and M. López de Prado (2014), "The deflated Sharpe ratio: correcting for
    selection bias, backtest overfitting and non-normality", Journal of Portfolio Management 40(5),
    94-107. `sharpe_variance` is the variance across the trials of their ratios for one period.
    """
    estimate = sharpe_and_error(returns)
    if estimate is None:
        return None
    best_by_luck = 0.0
    if trials > 1:
        best_by_luck = math.sqrt(sharpe_variance) * (
            (1 - np.euler_gamma) * _NORMAL.inv_cdf(1 - 1 / trials)
            + np.euler_gamma * _NORMAL.inv_cdf(1 - 1 / (trials * math.e))
        )
    sharpe, error = estimate
    return _NORMAL.cdf((sharpe - best_by_luck) / error)


def drawdowns(returns: Floats) -> Floats:
    """Give how far the summed returns stand below their earlier peak, which starts at zero."""
    equity = np.cumsum(returns)
    return np.maximum.accumulate(np.maximum(equity, 0)) - equity


def rolling_sharpe(returns: Floats, window: int) -> Floats:
    """Give the Sharpe ratio of one period in each full window, or NaN where nothing varies."""
    series = pl.Series(returns)
    means = series.rolling_mean(window)
    deviations = series.rolling_std(window)
    varied = series.rolling_max(window) - series.rolling_min(window) > 1e-12
    return (means / deviations).set(~varied, None).to_numpy()[window - 1 :]


def longest_drawdown(depths: Floats, days: Ints) -> int:
    """Give the most calendar days from a peak until it is regained, or until the end.

    `depths` are the `drawdowns` on those `days`.
    """
    under = np.concatenate([[False], depths > 1e-15, [False]])
    falls, recoveries = np.flatnonzero(under[1:] != under[:-1]).reshape(-1, 2).T
    peaks = np.where(falls, days[falls - 1], days[:1] - 1)
    return int((days[np.minimum(recoveries, len(days) - 1)] - peaks).max(initial=0))


@dataclass(frozen=True, kw_only=True)
class ReturnFigures:
    """The figures of daily returns on a constant notional, which add rather than compound."""

    gross_return: float | None = figure(
        "The total return before costs: the sum of the daily returns, where 0.01 is 1%.",
        "Before costs",
        "return",
        "Return",
    )
    net_return: float | None = figure(
        "The total return after costs: the sum of the daily returns, where 0.01 is 1%.",
        "After costs",
        "return",
        "Return",
    )
    annual_return: float | None = figure(
        "The mean return of a year after costs, not compounded.",
        "A year, after costs",
        "return",
        "Return",
    )
    sharpe: float | None = figure(
        "The yearly Sharpe ratio after costs.", "Sharpe (95% interval)", ".2f", "Risk"
    )
    sharpe_low: float | None = figure(
        "The low end of the Sharpe ratio's 95% interval, allowing for skew and heavy tails."
    )
    sharpe_high: float | None = figure("The high end of the Sharpe ratio's 95% interval.")
    gross_sharpe: float | None = figure("The yearly Sharpe ratio before costs.")
    annual_volatility: float | None = figure(
        "The standard deviation of the net returns, scaled to a year.",
        "Volatility, a year",
        "size",
        "Risk",
    )
    sortino: float | None = figure(
        "The yearly Sortino ratio: the mean net return over the root mean square of the losses, "
        "with a gain counted as no loss.",
        "Sortino",
        ".2f",
        "Risk",
    )
    calmar: float | None = figure(
        "The Calmar ratio: `annual_return` over `max_drawdown`.", "Calmar", ".2f", "Risk"
    )
    max_drawdown: float | None = figure(
        "The deepest fall of the summed daily net returns from an earlier peak, as a positive "
        "number.",
        "Maximum drawdown",
        "size",
        "Risk",
    )
    max_drawdown_days: int | None = figure(
        "The most calendar days that the equity spent below an earlier peak.",
        "Longest drawdown, calendar days",
        ",",
        "Risk",
    )
    days: int | None = figure(
        "The number of trading days out of sample.", "Trading days out of sample", ",", "Risk"
    )
    active_days: int | None = figure("The number of days with a gain, a loss or a cost.")
    periods_per_year: float | None = figure(
        "The number of returns in a year of the data, by which figures are scaled to a year."
    )


def return_figures(days: Ints, gross: Floats, net: Floats) -> ReturnFigures:
    periods = periods_per_year(days)
    scale = math.sqrt(periods or 0)
    estimate = sharpe_and_error(net)
    before_costs = sharpe_and_error(gross)
    reach = _NORMAL.inv_cdf(0.975)
    annual = periods and float(net.mean() * periods)
    depths = drawdowns(net)
    worst = float(depths.max(initial=0))
    losses = np.minimum(net, 0)
    downside = math.sqrt(dot(losses, losses) / len(net)) if estimate else 0.0
    return ReturnFigures(
        days=len(days),
        active_days=int(np.count_nonzero((gross != 0) | (net != 0))),
        periods_per_year=periods,
        gross_return=float(gross.sum()),
        net_return=float(net.sum()),
        annual_return=annual,
        annual_volatility=periods and float(net.std(ddof=1) * scale),
        sharpe=estimate and estimate[0] * scale,
        sharpe_low=estimate and (estimate[0] - reach * estimate[1]) * scale,
        sharpe_high=estimate and (estimate[0] + reach * estimate[1]) * scale,
        gross_sharpe=before_costs and before_costs[0] * scale,
        sortino=estimate and ratio(net.mean() * scale, downside),
        max_drawdown=worst,
        max_drawdown_days=longest_drawdown(depths, days),
        calmar=None if annual is None else ratio(annual, worst),
    )


@dataclass(frozen=True, kw_only=True)
class DirectionFigures:
    """How often a trial's positions called the side of the next change."""

    decisions: int | None = figure(
        "The number of decisions out of sample.", "Decisions", ",", "Trading"
    )
    hit_rate: float | None = figure(
        "The share of decisions that called the direction of the next change: `hits` over `hits` "
        "plus `misses`.",
        "Decisions that called the next move",
        ".1%",
        "Trading",
    )
    hits: int | None = figure(
        "The number of decisions whose position was on the side of the next change in price."
    )
    misses: int | None = figure(
        "The number of decisions whose position was against the next change in price. An "
        "unchanged price is neither a hit nor a miss."
    )
    unchanged_share: float | None = figure(
        "The share of decisions with a position after which the price did not change.",
        "Decisions with no move",
        ".1%",
        "Trading",
    )
    direction_z: float | None = figure(
        "The Pesaran-Timmermann statistic, which tests whether the calls of direction beat chance."
    )
    direction_p: float | None = figure(
        "The one-sided p-value of the Pesaran-Timmermann test of direction. It is not corrected "
        "for the study's tries.",
        "p of direction (Pesaran-Timmermann)",
        "p",
        "Trading",
    )


class Outcomes:
    """The change after each decision, NaN where it is not yet known, laid out for many trials."""

    def __init__(self, changes: Floats) -> None:
        self.known = ~np.isnan(changes)
        self.rose = changes > 0
        self.fell = changes < 0
        self.changes = zero_where_missing(changes)

    @cached_property
    def ideal(self) -> float:
        """The gain that perfect foresight would make of the changes."""
        return float(np.abs(self.changes).sum())


def direction_figures(positions: Floats, outcomes: Outcomes) -> DirectionFigures:
    """Count the right and wrong calls, and test them as if decisions were independent.

    Pesaran, M. H. and A. Timmermann (1992), "A simple nonparametric test of predictive
    performance", Journal of Business & Economic Statistics 10(4), 461-465.
    """
    longs = positions > 0
    shorts = positions < 0
    long_hits = int(np.count_nonzero(longs & outcomes.rose))
    long_misses = int(np.count_nonzero(longs & outcomes.fell))
    short_hits = int(np.count_nonzero(shorts & outcomes.fell))
    short_misses = int(np.count_nonzero(shorts & outcomes.rose))
    hits = long_hits + short_hits
    misses = long_misses + short_misses
    count = hits + misses
    calls = int(np.count_nonzero((longs | shorts) & outcomes.known))
    # The paper's P_x and P_y: the shares of calls that were long, and of changes that were rises.
    p_x = ratio(long_hits + long_misses, count) or 0.0
    p_y = ratio(long_hits + short_misses, count) or 0.0
    z = None
    if 0 < p_x < 1 and 0 < p_y < 1:
        # The paper's V(P) - V(P*) comes to this.
        variance = 4 * p_x * p_y * (1 - p_x) * (1 - p_y) * (count - 1) / count**2
        z = (hits / count - p_x * p_y - (1 - p_x) * (1 - p_y)) / math.sqrt(variance)
    return DirectionFigures(
        decisions=len(positions),
        hit_rate=ratio(hits, count),
        hits=hits,
        misses=misses,
        unchanged_share=ratio(calls - count, calls),
        direction_z=z,
        direction_p=None if z is None else _NORMAL.cdf(-z),
    )


@dataclass(frozen=True, kw_only=True)
class TradeFigures:
    """What a trial's trades made, and what they cost."""

    trades: int | None = figure(
        "The number of trades. A trade lasts for as long as the position keeps its sign.",
        "Trades",
        ",",
        "Trading",
    )
    winning_rate: float | None = figure(
        "The share of trades that gained after costs.", "Trades that won", ".1%", "Trading"
    )
    profit_factor: float | None = figure(
        "The gains of the winning trades over the losses of the others, after costs.",
        "Profit factor",
        ".2f",
        "Trading",
    )
    gross_pips: float | None = figure(
        "The profit before costs in pips, with a position of 1 as one unit."
    )
    net_pips: float | None = figure(
        "The profit after costs in pips, with a position of 1 as one unit."
    )
    cost_bp: float | None = figure(
        "The mean cost of a round trip, in basis points.", "Cost of a round trip", "cost", "Return"
    )
    cost_pips: float | None = figure("The mean cost of a round trip, in pips.")
    break_even_cost_bp: float | None = figure(
        "The cost of a round trip that would leave no profit, in basis points. Below zero, the "
        "trial loses even with no costs.",
        "Break-even cost",
        "cost",
        "Return",
    )
    break_even_cost_pips: float | None = figure(
        "The cost of a round trip that would leave no profit, in pips."
    )


def trade_figures(trades: Records, pip: float | None) -> TradeFigures:
    net = np.round(trades["net_return"], 14)
    gross_points = trades["gross_points"].sum()
    net_points = trades["net_points"].sum()
    trips = trades["turnover"].sum() / 2
    unit_trips = trades["turnover_units"].sum() / 2
    gross = trades["gross_return"].sum()
    return TradeFigures(
        trades=len(trades),
        winning_rate=ratio((net > 0).sum(), len(net)),
        profit_factor=ratio(net[net > 0].sum(), -net[net < 0].sum()),
        gross_pips=pip and round(float(gross_points / pip), 6),
        net_pips=pip and round(float(net_points / pip), 6),
        cost_bp=ratio(_BASIS_POINTS * (gross - trades["net_return"].sum()), trips),
        cost_pips=pip and ratio((gross_points - net_points) / pip, unit_trips),
        break_even_cost_bp=ratio(_BASIS_POINTS * gross, trips),
        break_even_cost_pips=pip and ratio(gross_points / pip, unit_trips),
    )
