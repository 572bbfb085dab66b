"""How the best trials stand when one thing is changed. None of it is a try or decides a verdict."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.stats.drawdown_range import drawdown_range
from edgeproof.stats.held_book import HeldBook
from edgeproof.stats.measures import drawdowns, periods_per_year, sharpe_and_error, varies
from edgeproof.stats.returns import Returns
from edgeproof.study.judge import JudgedTrial, best_first
from edgeproof.study.neighbours import neighbours
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.kept_book import kept_book
from edgeproof.study.store.results import TrialResult

BEST_TRIALS = 5
VOLATILITY_WINDOW = 20
"""A market is calm or wild by its deviation over this many days before."""
_TESTED = ("edge", "unproven", "costs-eat-it", "no-edge")
_BLOCKS_A_YEAR = 12

CaseName: TypeAlias = Literal[
    "as_run",
    "double_costs",
    "bar_late",
    "without_best_year",
    "without_best_instrument",
    "calm_markets",
    "wild_markets",
    "neighbour",
    "drawdown_same_length",
    "drawdown_year",
    "drawdown_year_no_edge",
]


@dataclass(frozen=True)
class Case:
    """One row of a trial's table. A figure that the folder can't give is None."""

    case: CaseName
    detail: str | None = None
    """The year or the instrument that is left out, or a neighbour's setting."""
    days: int | None = None
    net_return: float | None = None
    sharpe: float | None = None
    max_drawdown: float | None = None
    """For a drawdown to expect, its median."""
    drawdown_low: float | None = None
    drawdown_high: float | None = None


Robustness: TypeAlias = Mapping[str, Sequence[Case]]
"""The cases of each of the best trials, by its id."""


def robustness(trials: Sequence[JudgedTrial], folder: StudyFolder) -> Robustness:
    """Work out the cases of the best few trials that were tested, from what the folder holds."""
    ranked = (trials[place] for place in best_first([trial.result for trial in trials]))
    best = [trial for trial in ranked if trial.result.verdict in _TESTED][:BEST_TRIALS]
    book = kept_book(folder)
    return {
        trial.result.trial: list(_cases(trial, returns, trials, book))
        for trial in best
        if (returns := folder.trials.returns(trial.record)) and varies(returns.net)
    }


def robustness_frame(cases: Robustness) -> pl.DataFrame:
    """Give all the cases as one table."""
    figures = ("net_return", "sharpe", "max_drawdown", "drawdown_low", "drawdown_high")
    schema = {"trial": pl.String(), "case": pl.String(), "detail": pl.String(), "days": pl.Int64()}
    rows = [{"trial": trial, **vars(case)} for trial in cases for case in cases[trial]]
    return pl.DataFrame(rows, schema | dict.fromkeys(figures, pl.Float64()))


def _cases(
    trial: JudgedTrial, returns: Returns, trials: Sequence[JudgedTrial], book: HeldBook | None
) -> Iterator[Case]:
    net = returns.net
    periods = periods_per_year(returns.days) or 1.0
    yield _measured("as_run", net, periods)
    if (returns.gross != net).any():
        yield _measured("double_costs", net - (returns.gross - net), periods)
    if returns.late is not None:
        yield _measured("bar_late", returns.late, periods)
    yield from _without_best_year(returns, periods)
    yield from _without_best_instrument(trial.result, returns, periods)
    yield from _calm_and_wild(returns, book, periods)
    for setting, other in neighbours(trial, trials):
        yield Case(
            "neighbour", setting, other.days, other.net_return, other.sharpe, other.max_drawdown
        )
    year = max(round(periods), 1)
    yield _expected("drawdown_same_length", net, len(net), periods)
    yield _expected("drawdown_year", net, year, periods)
    if net.sum() > 0:
        yield _expected("drawdown_year_no_edge", net - net.mean(), year, periods)


def _measured(name: CaseName, net: Floats, periods: float) -> Case:
    estimate = sharpe_and_error(net)
    return Case(
        name,
        days=len(net),
        net_return=float(net.sum()),
        sharpe=estimate and estimate[0] * math.sqrt(periods),
        max_drawdown=float(drawdowns(net).max(initial=0)),
    )


def _without_best_year(returns: Returns, periods: float) -> Iterator[Case]:
    dates = returns.days.astype("datetime64[D]")
    years, place = np.unique(dates.astype("datetime64[Y]"), return_inverse=True)
    if len(years) > 1:
        best = np.bincount(place, returns.net).argmax()
        case = _measured("without_best_year", returns.net[place != best], periods)
        yield replace(case, detail=str(years[best]))


def _without_best_instrument(
    result: TrialResult, returns: Returns, periods: float
) -> Iterator[Case]:
    if result.instruments and returns.without_best is not None:
        best = max(result.instruments, key=lambda share: share.net_return)
        case = _measured("without_best_instrument", returns.without_best, periods)
        yield replace(case, detail=best.instrument)


def _calm_and_wild(returns: Returns, book: HeldBook | None, periods: float) -> Iterator[Case]:
    """Halve the days by the market's volatility before each, so that its own move plays no part.

    Where a trial has no market, the held book stands for it.
    """
    market = returns.market
    net = returns.net
    if market is None and book:
        overlap = book.on(returns.days)
        market = overlap.returns
        net = net[overlap.covered]
    if market is None or len(market) < 2 * VOLATILITY_WINDOW:
        return
    windows = np.lib.stride_tricks.sliding_window_view(market[:-1], VOLATILITY_WINDOW)
    volatility = windows.std(axis=1)
    is_wild = volatility > np.median(volatility)
    if is_wild.any():
        yield _measured("calm_markets", net[VOLATILITY_WINDOW:][~is_wild], periods)
        yield _measured("wild_markets", net[VOLATILITY_WINDOW:][is_wild], periods)


def _expected(name: CaseName, net: Floats, days: int, periods: float) -> Case:
    low, median, high = drawdown_range(net, days, periods / _BLOCKS_A_YEAR)
    return Case(name, days=days, max_drawdown=median, drawdown_low=low, drawdown_high=high)
