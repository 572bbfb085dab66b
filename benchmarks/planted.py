"""Effects planted in real returns, and how much of one a strategy finds."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

import edgeproof
from benchmarks.measuring import market_data
from edgeproof.arrays import Floats
from edgeproof.strategies.registry import strategy_named

MARKETS = {"bonds": ("bund", "us10y"), "FX": ("eurusd_m1_2006_2008", "usdsgd_ticks_*")}
ROWS = 6_000
STRETCHES = (6, 7)
"""Later ones, and the pairs of 2017, are for choosing a model's settings."""
CLASSIFIER = "adaboost-ga"
_UNIT = 0.001
_MEMORY = 20


class Case(NamedTuple):
    """An effect in one of a market's last stretches of `ROWS` returns. 0 is the latest."""

    effect: str
    market: str
    stretch: int


class Moment(NamedTuple):
    """What an effect may read. Returns are in standard deviations of the real ones."""

    past: Floats
    """The latest returns, oldest first."""
    hour: int
    """Of the coming bar."""
    usual_size: float
    stretch: int


def _two_lags(now: Moment) -> float:
    """Stretches take turns between two forms, on different lags."""
    if now.stretch % 2:
        return float(0.4 * np.clip(now.past[-1] * now.past[-3], -2, 2))
    return float(0.3 * np.sign(now.past[-1] * now.past[-2]))


def _regime(now: Moment) -> float:
    is_calm = np.abs(now.past).mean() < now.usual_size
    return float((0.3 if is_calm else -0.3) * now.past[-1])


EFFECTS: dict[str, Callable[[Moment], float]] = {
    "linear": lambda now: 0.25 * now.past[-1 - now.stretch % 2],
    "size": lambda now: 0.4 * (abs(now.past[-1]) - now.usual_size),
    "two lags": _two_lags,
    "regime": _regime,
    "threshold": lambda now: -0.4 * now.past[-1] * (abs(now.past[-1]) > 1.5),
    "time of day": lambda now: 0.5 * ((7 <= now.hour < 11) - (14 <= now.hour < 18)),
}


def cases(effect: str, markets: Sequence[str]) -> list[Case]:
    return [Case(effect, market, stretch) for market in markets for stretch in STRETCHES]


@cache
def real_returns(market: str) -> Floats:
    """Close to close: a future's hours without the rolls, or a pair's quarter hours."""
    change = pl.col("close").pct_change()
    if (future := market_data() / "bonds" / f"{market}_1h.parquet").exists():
        same = pl.col("contract") == pl.col("contract").shift()
        return pl.read_parquet(future).select(change.filter(same))["close"].to_numpy()
    quotes = pl.scan_parquet(market_data() / "fx" / f"{market}.parquet")
    price = pl.col("close") if "close" in quotes.collect_schema() else pl.col("bid")
    quarters = quotes.group_by_dynamic("time", every="15m").agg(close=price.last())
    return quarters.select(change.drop_nulls()).collect()["close"].to_numpy()


@cache
def planted(case: Case) -> tuple[Floats, Floats]:
    """Returns with the effect added, and after each the best forecast of the next."""
    noise = real_returns(case.market)[-(case.stretch + 1) * ROWS :][:ROWS]
    returns = np.append((noise - noise.mean()) / noise.std(), 0.0)
    usual_size = float(np.abs(returns[:-1]).mean())
    best = np.zeros(ROWS)
    for row in range(_MEMORY, ROWS):
        past = returns[row + 1 - _MEMORY : row + 1]
        best[row] = EFFECTS[case.effect](Moment(past, (row + 1) % 24, usual_size, case.stretch))
        returns[row + 1] += best[row]
    return _UNIT * returns[:-1], _UNIT * best


@cache
def skills(spec: str, case: Case) -> tuple[float, float]:
    """A strategy's skill on the later half of the rows, and that of the best forecast."""
    returns, best = planted(case)
    first = datetime(2020, 1, 6, tzinfo=UTC)
    hour = timedelta(hours=1)
    times = pl.datetime_range(first, first + (ROWS - 1) * hour, hour, eager=True)
    bars = pl.DataFrame({"time": times, "close": 100 * np.cumprod(1 + returns)})
    # On closes alone it would learn the return after the next, which begins at its fill.
    bars = bars.with_columns(open=pl.col("close").shift().fill_null(100.0))
    strategy = _strategy(spec, timed=case.effect == "time of day")
    refit = "never" if spec == "ridge" else None
    study = edgeproof.run(
        {"market": bars}, [strategy], spread=0, start=0.5, refit=refit, seed=case.stretch, jobs=1
    )
    forecasts = study.decisions["forecast"].to_numpy()[:-1]
    outcomes = returns[-len(forecasts) :]
    ideal = best[-len(forecasts) - 1 : -1]
    skill = _gain_of_signs if spec.startswith(CLASSIFIER) else _r_squared
    return skill(forecasts, outcomes), skill(ideal, outcomes)


def share_found(spec: str, over: Sequence[Case]) -> float:
    """The strategy's summed skill, over that of the best forecasts."""
    reached, attainable = np.sum([skills(spec, case) for case in over], axis=0)
    return float(reached / attainable)


def _strategy(spec: str, *, timed: bool) -> str | edgeproof.Forecaster:
    """With `timed`, it is shown the time of day if it can read it."""
    if spec == "ridge":
        return edgeproof.Forecaster(Ridge(alpha=100), time_of_day=timed)
    if timed and "time_of_day" in strategy_named(spec).Parameters.model_fields:
        return f"{spec}:time_of_day=true"
    return spec


def _r_squared(forecasts: Floats, outcomes: Floats) -> float:
    return float(1 - np.mean((outcomes - forecasts) ** 2) / outcomes.var())


def _gain_of_signs(forecasts: Floats, outcomes: Floats) -> float:
    """The mean profit of trading each forecast's sign, without the drift, in deviations."""
    return float(np.mean(np.sign(forecasts) * (outcomes - outcomes.mean())) / outcomes.std())
