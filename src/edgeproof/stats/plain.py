"""The tests and measures as functions of plain arrays, for returns from anywhere.

Returns are simple returns on a constant capital, one for each period, so they add up. Several
tries go in one array of shape (periods, tries). Lists, and Polars or pandas data, serve as well.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.stats.bootstrap import Bootstrap, Hypothesis, Significance
from edgeproof.stats.measures import (
    Outcomes,
    deflated_sharpe,
    direction_figures,
    drawdowns,
    sharpe_and_error,
)
from edgeproof.stats.overfitting import grid_overfit
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import FEWEST_DAYS


class SharpeRatio(NamedTuple):
    """A Sharpe ratio, with its standard error on the same scale."""

    value: float
    standard_error: float


class DirectionTest(NamedTuple):
    """How often calls were right, and how unlikely that is by chance."""

    hit_rate: float
    z: float
    p_value: float


def sharpe_ratio(returns: ArrayLike, periods_per_year: float = 1) -> SharpeRatio:
    """Estimate the Sharpe ratio, with an error that allows for skew and heavy tails.

    Mertens, E. (2002), "Comments on variance of the IID estimator in Lo (2002)", working paper,
    University of Basel.

    Args:
        returns: Shape (periods,).
        periods_per_year: 252 gives a yearly ratio from daily returns.

    Returns:
        The ratio and its standard error. Both are NaN if the returns do not vary.

    Example:
        >>> edgeproof.stats.sharpe_ratio([0.01, -0.005, 0.007], 252).value
    """
    ratio, error = sharpe_and_error(_series(returns, "returns")) or (math.nan, math.nan)
    scale = math.sqrt(periods_per_year)
    return SharpeRatio(ratio * scale, error * scale)


def deflated_sharpe_ratio(returns: ArrayLike, tries: int, sharpe_variance: float) -> float:
    """Give the chance that the true Sharpe ratio beats the best that `tries` would give by luck.

    Bailey, D. H. and M. López de Prado (2014), "The deflated Sharpe ratio: correcting for
    selection bias, backtest overfitting and non-normality", Journal of Portfolio Management 40(5),
    94-107.

    Args:
        returns: Shape (periods,), of the try that was picked.
        tries: How many independent tries were made.
        sharpe_variance: The variance across the tries of their Sharpe ratios for one period.

    Returns:
        A probability, or NaN if the returns do not vary.
    """
    if tries < 1 or not sharpe_variance >= 0:
        raise InputError("There must be at least one try, and a variance that is not below zero.")
    chance = deflated_sharpe(_series(returns, "returns"), tries, sharpe_variance)
    return math.nan if chance is None else chance


def max_drawdown(returns: ArrayLike) -> float:
    """Give the deepest fall of the summed returns from an earlier peak, which starts at zero."""
    return float(drawdowns(_series(returns, "returns")).max(initial=0))


def romano_wolf(
    returns: ArrayLike, market: ArrayLike | None = None, *, tries: int = 0, draws: int = 10_000
) -> Significance:
    """Test whether each try's mean return is above zero, allowing for all the others.

    It is the step-down max-t test of Romano, J. P. and M. Wolf (2005), "Stepwise multiple testing
    as formalized data snooping", Econometrica 73(4), 1237-1282, on the bootstrap of Politis, D. N.
    and J. P. Romano (1994), "The stationary bootstrap", Journal of the American Statistical
    Association 89(428), 1303-1313. The seed is fixed.

    Args:
        returns: Shape (periods,) or (periods, tries). NaN marks a period that a try lacks.
        market: Shape (periods,). If it is given, the mean is what is left after a regression on it.
        tries: How many tries were made in all, if that is more than are here.
        draws: How many resamples to make.

    Returns:
        Each try's `t`, and its corrected one-sided `p_values`; and the `critical_t` at 5%.

    Example:
        >>> noise = numpy.random.default_rng(0).normal(size=(500, 20))
        >>> edgeproof.stats.romano_wolf(noise).p_values.min()
    """
    table = _table(returns)
    factor = None if market is None else _series(market, "market")
    if factor is not None and len(factor) != len(table):
        raise InputError(f"The market has {len(factor):,} periods, and the returns {len(table):,}.")
    family = []
    for number, column in enumerate(table.T):
        dates = np.flatnonzero(~np.isnan(column))
        if len(dates) < FEWEST_DAYS:
            raise InputError(
                f"Try {number} has {len(dates)} periods, and the test needs {FEWEST_DAYS}."
            )
        family.append(Hypothesis(dates, column[dates], None if factor is None else factor[dates]))
    bootstrap = Bootstrap(len(table), max(tries - len(family), 0), draws)
    return bootstrap.test(family)


def overfit_probability(returns: ArrayLike) -> float:
    """Give how often the best try on half the periods is below the median on the other half.

    Bailey, D. H., J. M. Borwein, M. López de Prado and Q. J. Zhu (2017), "The probability of
    backtest overfitting", Journal of Computational Finance 20(4), 39-69.

    Args:
        returns: Shape (periods, tries). Only the periods that all the tries have are used.

    Returns:
        A probability, or NaN with fewer than two tries or 60 periods.
    """
    table = _table(returns)
    table = table[~np.isnan(table).any(axis=1)]
    days = np.arange(len(table))
    chance = grid_overfit([Returns(days, column, column) for column in table.T])
    return math.nan if chance is None else chance


def pesaran_timmermann(positions: ArrayLike, changes: ArrayLike) -> DirectionTest:
    """Test whether positions call the direction of the changes that follow them.

    Pesaran, M. H. and A. Timmermann (1992), "A simple nonparametric test of predictive
    performance", Journal of Business & Economic Statistics 10(4), 461-465.

    Args:
        positions: Shape (periods,). Only their signs count, and a flat one makes no call.
        changes: Shape (periods,): what followed each position. A change of zero is left out.

    Returns:
        The share of right calls, the statistic and its one-sided p-value; NaN where undefined.
    """
    calls = _series(positions, "positions")
    outcomes = _series(changes, "changes")
    if len(calls) != len(outcomes):
        raise InputError(f"There are {len(calls):,} positions and {len(outcomes):,} changes.")
    figures = direction_figures(calls, Outcomes(outcomes))
    values = figures.hit_rate, figures.direction_z, figures.direction_p
    return DirectionTest(*(math.nan if value is None else value for value in values))


def _numbers(values: ArrayLike, what: str) -> Floats:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The {what} must all be numbers. Leave out any dates or names.") from None


def _series(values: ArrayLike, what: str) -> Floats:
    series = _numbers(values, what)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise InputError(f"The {what} must be one series, with no missing or infinite value.")
    return series


def _table(returns: ArrayLike) -> Floats:
    table = _numbers(returns, "returns")
    if table.ndim not in (1, 2) or not table.size or np.isinf(table).any():
        raise InputError("The returns must be finite, with a row for each period.")
    return table.reshape(len(table), -1)
