"""One verdict for each trial, corrected for all the trials in the study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.evaluation.bootstrap import DRAWS, Family, max_t_test
from edgeproof.evaluation.metrics import deflated_sharpe, periods_per_year, sharpe_and_error

LEVEL = 0.05
POWER = 0.8
FEWEST_TRADES = 30
FEWEST_DAYS = 30
FEWEST_ACTIVE_DAYS = 20
"""Flat days are no evidence, and with fewer others a resample may hold none to measure."""


@dataclass(frozen=True)
class Evidence:
    """A trial's out-of-sample record. `daily` is as in `Account`."""

    daily: pl.DataFrame
    trades: int
    before_carry: bool = False
    """An FX trial with no carry given: its edge must hold without the rollover's gains."""

    @property
    def enough(self) -> bool:
        active = self.daily["gross_return"].abs() + self.daily["net_return"].abs() > 0
        days = len(active) >= FEWEST_DAYS and not 0 < active.sum() < FEWEST_ACTIVE_DAYS
        return days and self.trades >= FEWEST_TRADES


@dataclass(frozen=True)
class Judgement:
    verdict: str
    p_value: float | None = None
    """The largest of the next three: an edge must pass them all."""
    p_mean: float | None = None
    p_without_market: float | None = None
    p_without_rollover: float | None = None
    p_gross: float | None = None
    """`p_value` before costs."""
    deflated_sharpe: float | None = None
    detectable_sharpe: float | None = None
    """The yearly Sharpe ratio that this study would have found four times in five."""


def judge(trials: Sequence[Evidence], draws: int = DRAWS) -> list[Judgement]:
    """Trials with too little data can't be called an edge, so they raise no other's bar."""
    tested = [trial for trial in trials if trial.enough]
    verdicts = iter(_judge_tested(tested, len(trials), draws) if tested else [])
    return [next(verdicts) if trial.enough else Judgement("too-little-data") for trial in trials]


def _judge_tested(trials: list[Evidence], tried: int, draws: int) -> list[Judgement]:
    days = [trial.daily["date"].to_physical().to_numpy().astype(np.int64) for trial in trials]
    every_day = np.unique(np.concatenate(days))

    def matrix(column: str) -> Floats:
        values = np.full((len(every_day), len(trials)), np.nan)
        for index, trial in enumerate(trials):
            values[np.searchsorted(every_day, days[index]), index] = trial.daily[column].to_numpy()
        return values

    before_carry = np.array([trial.before_carry for trial in trials])
    market, rollover = matrix("market_return"), matrix("rollover_return") * before_carry
    families = [
        family
        for returns in (matrix("net_return"), matrix("gross_return"))
        for family in (Family(returns), Family(returns, market), Family(returns - rollover))
    ]
    results = max_t_test(families, draws)
    p_values = np.array([result.p_values for result in results])
    # Returns that vary, but only as the market or the rollover does, have nothing left to show.
    p_values = np.where(np.isnan(p_values) & ~np.isnan(p_values[[0, 0, 0, 3, 3, 3]]), 1.0, p_values)
    net, gross = p_values[:3].max(axis=0), p_values[3:].max(axis=0)

    returns = [trial.daily["net_return"].to_numpy() for trial in trials]
    periods = [periods_per_year(own_days) or 1.0 for own_days in days]
    estimates = zip(map(sharpe_and_error, returns), periods, strict=True)
    sharpes = [estimate[0] * math.sqrt(count) for estimate, count in estimates if estimate]
    variance = float(np.var(sharpes, ddof=1)) if len(sharpes) > 1 else 0.0
    needed_t = results[0].critical_t + NormalDist().inv_cdf(POWER)
    return [
        Judgement(
            verdict="edge"
            if net[i] <= LEVEL
            else "costs-eat-it"
            if gross[i] <= LEVEL
            else "no-edge",
            p_value=_defined(net[i]),
            p_mean=_defined(p_values[0, i]),
            p_without_market=_defined(p_values[1, i]),
            p_without_rollover=_defined(p_values[2, i]) if before_carry[i] else None,
            p_gross=_defined(gross[i]),
            deflated_sharpe=deflated_sharpe(returns[i], tried, variance / periods[i]),
            detectable_sharpe=_defined(needed_t * math.sqrt(periods[i] / len(returns[i]))),
        )
        for i in range(len(trials))
    ]


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
