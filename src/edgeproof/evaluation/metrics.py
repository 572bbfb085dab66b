"""Figures of merit. Each is None where it is undefined, never infinite."""

import math
from statistics import NormalDist

import numpy as np

from edgeproof.arrays import Floats, Ints, Records
from edgeproof.market.units import DAYS_PER_YEAR

Figures = dict[str, float | int | None]

_NORMAL = NormalDist()


def ratio(top: float, bottom: float) -> float | None:
    return float(top / bottom) if bottom > 0 else None


def varies(returns: Floats) -> bool:
    """Whether returns differ by more than rounding does."""
    return len(returns) > 1 and bool(returns.std() > max(1e-9 * np.abs(returns).max(), 1e-15))


def periods_per_year(days: Ints) -> float | None:
    """How many marked days a year really had, from the day numbers of those observed."""
    return ratio((len(days) - 1) * DAYS_PER_YEAR, days[-1] - days[0]) if len(days) else None


def sharpe_and_error(returns: Floats) -> tuple[float, float] | None:
    """The Sharpe ratio of one period and its standard error, allowing for skew and heavy tails.

    The error is Mertens's. Its kurtosis is the plain fourth moment: 3 for normal returns.
    """
    if not varies(returns):
        return None
    sharpe = returns.mean() / returns.std(ddof=1)
    standard = (returns - returns.mean()) / returns.std()
    skew, kurtosis = np.mean(standard**3), np.mean(standard**4)
    variance = (1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (len(returns) - 1)
    return float(sharpe), math.sqrt(max(variance, 1e-300))


def deflated_sharpe(returns: Floats, trials: int, sharpe_variance: float) -> float | None:
    """The chance that the true Sharpe ratio beats the best expected of `trials` without skill.

    Bailey and Lopez de Prado's measure. `sharpe_variance` is across trials, for one period.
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
    return _NORMAL.cdf((estimate[0] - best_by_luck) / estimate[1])


def drawdowns(returns: Floats) -> Floats:
    """How far the summed returns stand below their earlier peak, which starts at zero."""
    equity = np.cumsum(returns)
    return np.maximum.accumulate(np.maximum(equity, 0)) - equity


def longest_drawdown(returns: Floats, days: Ints) -> int:
    """The most calendar days from a peak until it is regained, or until the end."""
    under = np.r_[False, drawdowns(returns) > 1e-15, False].astype(np.int8)
    falls, recoveries = np.flatnonzero(np.diff(under) > 0), np.flatnonzero(np.diff(under) < 0)
    lengths = days[np.minimum(recoveries, len(days) - 1)] - np.r_[days[:1] - 1, days][falls]
    return int(lengths.max(initial=0))


def return_figures(days: Ints, gross: Floats, net: Floats) -> Figures:
    """From daily returns on a constant notional, so they add rather than compound."""
    periods = periods_per_year(days)
    scale = math.sqrt(periods or 0)
    estimate, before_costs = sharpe_and_error(net), sharpe_and_error(gross)
    reach = _NORMAL.inv_cdf(0.975)
    annual = periods and float(net.mean() * periods)
    worst = float(drawdowns(net).max(initial=0))
    downside = math.sqrt(np.mean(np.minimum(net, 0) ** 2)) if estimate else 0.0
    return {
        "days": len(days),
        "periods_per_year": periods,
        "gross_return": float(gross.sum()),
        "net_return": float(net.sum()),
        "annual_return": annual,
        "annual_volatility": periods and float(net.std(ddof=1) * scale),
        "sharpe": estimate and estimate[0] * scale,
        "sharpe_low": estimate and (estimate[0] - reach * estimate[1]) * scale,
        "sharpe_high": estimate and (estimate[0] + reach * estimate[1]) * scale,
        "gross_sharpe": before_costs and before_costs[0] * scale,
        "sortino": estimate and ratio(net.mean() * scale, downside),
        "max_drawdown": worst,
        "max_drawdown_days": longest_drawdown(net, days),
        "calmar": None if annual is None else ratio(annual, worst),
    }


def direction_figures(positions: Floats, outcomes: Floats) -> Figures:
    """An unchanged price is neither a hit nor a miss. An outcome not yet known is NaN."""
    calls = (np.sign(positions) * np.sign(outcomes))[(positions != 0) & ~np.isnan(outcomes)]
    hits, misses = int((calls > 0).sum()), int((calls < 0).sum())
    return {
        "decisions": len(positions),
        "hit_rate": ratio(hits, hits + misses),
        "hits": hits,
        "misses": misses,
        "unchanged_share": ratio(len(calls) - hits - misses, len(calls)),
    }


def trade_figures(trades: Records, pip: float | None) -> Figures:
    """Costs are for one round trip. The break-even cost is the one that would leave no profit."""
    net = np.round(trades["net_return"], 14)
    gross_points, net_points = trades["gross_points"].sum(), trades["net_points"].sum()
    trips, unit_trips = trades["turnover"].sum() / 2, trades["turnover_units"].sum() / 2
    gross = trades["gross_return"].sum()
    return {
        "trades": len(trades),
        "winning_rate": ratio((net > 0).sum(), len(net)),
        "profit_factor": ratio(net[net > 0].sum(), -net[net < 0].sum()),
        "gross_pips": pip and round(float(gross_points / pip), 6),
        "net_pips": pip and round(float(net_points / pip), 6),
        "cost_bp": ratio(1e4 * (gross - trades["net_return"].sum()), trips),
        "cost_pips": pip and ratio((gross_points - net_points) / pip, unit_trips),
        "break_even_cost_bp": ratio(1e4 * gross, trips),
        "break_even_cost_pips": pip and ratio(gross_points / pip, unit_trips),
    }
