"""One verdict for each trial, corrected for all the trials in the study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.evaluation.bootstrap import DRAWS, Family, Significance, max_t_test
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
    def had_a_chance(self) -> bool:
        """Whether, with other luck, it could have had `enough`."""
        return len(self.daily) >= FEWEST_DAYS and self.trades > 0

    @property
    def enough(self) -> bool:
        sparse = 0 < active_days(self.daily) < FEWEST_ACTIVE_DAYS
        return self.had_a_chance and self.trades >= FEWEST_TRADES and not sparse

    @property
    def hidden_risk(self) -> float:
        """The deviation that its swings from mark to mark imply, over that of its days."""
        shown = float(np.var(self.daily["gross_return"].to_numpy())) * len(self.daily)
        swung = float(self.daily["swings"].to_numpy().sum())
        return math.sqrt(swung / shown) if swung > shown > 0 else 1.0


def active_days(daily: pl.DataFrame) -> int:
    return int((daily["gross_return"].abs() + daily["net_return"].abs() > 0).sum())


@dataclass(frozen=True)
class Judgement:
    verdict: str
    p_value: float | None = None
    """The largest of the next four: an edge must pass them all."""
    p_mean: float | None = None
    p_without_market: float | None = None
    p_timing: float | None = None
    p_without_rollover: float | None = None
    p_gross: float | None = None
    """`p_value` before costs."""
    corrected_for: int | None = None
    """How many trials the p-values allow for."""
    deflated_sharpe: float | None = None
    detectable_sharpe: float | None = None
    """The yearly Sharpe ratio that this study would have found four times in five."""


def judge(trials: Sequence[Evidence], draws: int = DRAWS) -> list[Judgement]:
    """A trial that traded too little still counts as a try: those that trade on are the lucky."""
    tested = [trial for trial in trials if trial.enough]
    tries = sum(trial.had_a_chance for trial in trials)
    verdicts = iter(_judge_tested(tested, tries, draws) if tested else [])
    return [next(verdicts) if trial.enough else Judgement("too-little-data") for trial in trials]


def _judge_tested(trials: list[Evidence], tries: int, draws: int) -> list[Judgement]:
    days = [trial.daily["date"].to_physical().to_numpy().astype(np.int64) for trial in trials]
    every_day = np.unique(np.concatenate(days))

    def matrix(column: str) -> Floats:
        values = np.full((len(every_day), len(trials)), np.nan)
        for index, trial in enumerate(trials):
            values[np.searchsorted(every_day, days[index]), index] = trial.daily[column].to_numpy()
        return values

    before_carry = np.array([trial.before_carry for trial in trials])
    market, rollover = matrix("market_return"), matrix("rollover_return") * before_carry
    before_costs, timing = matrix("gross_return"), matrix("timing_return")
    hidden_risk = np.array([trial.hidden_risk for trial in trials])
    families = [
        Family(tested, regressor, hidden_risk)
        for returns in (matrix("net_return"), before_costs)
        for tested, regressor in (
            (returns, None),
            (returns, market),
            (timing + (returns - before_costs), None),
            (returns - rollover, None),
        )
    ]
    results = max_t_test(families, draws, others=tries - len(trials))
    p_values = _p_values(results[:4])
    net, gross = p_values.max(axis=0), _p_values(results[4:]).max(axis=0)

    returns = [trial.daily["net_return"].to_numpy() for trial in trials]
    periods = [periods_per_year(own_days) or 1.0 for own_days in days]
    estimates = zip(map(sharpe_and_error, returns), periods, strict=True)
    sharpes = [estimate[0] * math.sqrt(count) for estimate, count in estimates if estimate]
    variance = float(np.var(sharpes, ddof=1)) if len(sharpes) > 1 else 0.0
    needed_t = (results[0].critical_t + NormalDist().inv_cdf(POWER)) * hidden_risk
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
            p_timing=_defined(p_values[2, i]),
            p_without_rollover=_defined(p_values[3, i]) if before_carry[i] else None,
            p_gross=_defined(gross[i]),
            corrected_for=tries,
            deflated_sharpe=deflated_sharpe(returns[i], tries, variance / periods[i]),
            detectable_sharpe=_defined(needed_t[i] * math.sqrt(periods[i] / len(returns[i]))),
        )
        for i in range(len(trials))
    ]


def _p_values(tests: list[Significance]) -> Floats:
    """Returns that vary, but only as the market or the rollover does, have nothing left to show."""
    p_values = np.array([test.p_values for test in tests])
    return np.where(np.isnan(p_values) & ~np.isnan(p_values[0]), 1.0, p_values)


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
