"""The paper's rolling fits on price levels, on real bars and on bars that a coin has flipped."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Records, trailing
from edgeproof.errors import InputError
from edgeproof.features.bars import EveryBar
from edgeproof.features.directional_changes import DirectionalChanges
from edgeproof.features.isom import ISOM
from edgeproof.market.units import MINUTE
from edgeproof.market.zones import as_datetimes
from edgeproof.models.anfis import ANFISRegressor
from edgeproof.replication.anfis import printed
from edgeproof.replication.markets import Market, moment
from edgeproof.settings.messages import counted

_SETTINGS = "inputs=levels,rule=trigger,ridge=0.000001,label=next-bar"
FEWEST_BARS = 2 * printed.BLOCK + printed.LAGS
"""The inputs of a first forecast, one block to fit, and one to test."""


def plain_spec(epochs: int) -> str:
    """The system of Table 2, which trades at every time of day."""
    return f"anfis:{_SETTINGS},epochs={epochs}"


ISOM_SPEC = (
    f"anfis-isom:{_SETTINGS},epochs={printed.EPOCHS},events=bar-move,count={printed.ACTIVE_ABOVE}"
)
"""The system of Table 3."""


@dataclass(frozen=True)
class Sample:
    """A market's five-minute bars, on the paper's dates if it covers them."""

    market: Market
    bars: Records
    on_papers_dates: bool

    @property
    def name(self) -> str:
        return self.market.name


def sample_of(market: Market, copies: Path) -> Sample:
    instrument = market.prices.instrument
    if instrument.is_yield:
        raise InputError(f"The paper's system trades prices, and {market.name} is a yield.")
    if printed.BAR_LENGTH % (instrument.bar_length or 1):
        raise InputError(
            f"The paper's system trades five-minute bars, and {market.name} has {market}. Give "
            f"ticks, or bars of 1m or 5m: {FEWEST_BARS:,} five-minute bars at least."
        )
    covered = printed.DATES.covered_by(*market.span)
    if covered:
        market = market.within(printed.DATES, copies)
    sample = Sample(market, market.events(EveryBar(printed.BAR_LENGTH)), covered)
    _check_length(sample)
    return sample


def _check_length(sample: Sample) -> None:
    """The busiest time of day must become active with half of the data still to trade."""
    bars = sample.bars
    events = 2 * printed.ACTIVE_ABOVE
    isom = ISOM(printed.BAR_LENGTH)
    moved = np.abs(np.diff(bars["price"])) > printed.EVENT_SIZE * bars["price"][:-1]
    isom.add(bars["open_time"][1:][moved], bars["open_time"])
    busiest = int(isom.counts.max())
    if len(bars) >= FEWEST_BARS and busiest >= events:
        return
    days = sample.market.days
    growth = max(FEWEST_BARS / max(len(bars), 1), events / max(busiest, 1))
    # A bin gains one event a trading day at most.
    needed = np.ceil(max(days * growth, events * 7 / 5))
    raise InputError(
        f"{sample.name} has {len(bars):,} five-minute bars in {days:,.1f} days, and its busiest "
        f"time of day has {counted(busiest, 'move')} of {printed.EVENT_SIZE:.2%}. The paper's "
        f"system needs {FEWEST_BARS:,} bars and {events} such moves, which at this pace takes at "
        f"least {needed:,.0f} days. Give a longer history."
    )


def coin_flipped(closes: Floats, random: np.random.Generator) -> Floats:
    """Each log change keeps its time and size, and takes its sign from a coin."""
    changes = np.diff(np.log(closes), prepend=np.log(closes[0]))
    return np.asarray(closes[0] * np.exp((changes * random.choice([-1, 1], len(closes))).cumsum()))


def blocks(
    sample: Sample, specs: Sequence[str], label: str, folder: Path, seed: int
) -> list[dict[str, object]]:
    """A study file's blocks for the sample's closes, named `label`, and for their coin flips."""
    instrument = sample.market.prices.instrument
    closes = sample.bars["price"].copy()
    times = as_datetimes(sample.bars["open_time"].copy(), zoned=instrument.zoned)
    settings = {
        "strategies": list(specs),
        "start": moment(sample.bars["time"][printed.BLOCK + printed.LAGS - 1], sample.market),
        "refit": printed.BLOCK,
        "window": printed.BLOCK,
        "spread": "0",
        "bars": "5m",
    }
    versions = {
        label: closes,
        flipped_label(label): coin_flipped(closes, np.random.default_rng(seed)),
    }
    entries: list[dict[str, object]] = []
    for name, values in versions.items():
        # With no pair in its name, the bins of the day are in UTC, as the paper's are.
        path = folder / f"{name}.parquet"
        pl.DataFrame({"time": times, "close": values}).write_parquet(path)
        entries.append({"instrument": name, "data": str(path)} | settings)
    return entries


def flipped_label(label: str) -> str:
    return f"{label}-flipped"


@dataclass(frozen=True)
class FirstFit:
    """The system on its first block, with the second as checking data."""

    model: ANFISRegressor
    cpu_seconds: float


def first_fits(sample: Sample) -> dict[int, FirstFit]:
    """By the epochs of Table 2."""
    closes = sample.bars["price"][:FEWEST_BARS].copy()
    levels = trailing(closes, printed.LAGS)[printed.LAGS - 1 : -1]
    following = closes[printed.LAGS :]
    training = levels[: printed.BLOCK], following[: printed.BLOCK]
    checking = levels[printed.BLOCK :], following[printed.BLOCK :]
    ANFISRegressor(epochs=2).fit(*training, *checking)  # loads the compiled loops, untimed
    fits = {}
    for epochs in printed.TABLE_2:
        began = time.process_time()
        model = ANFISRegressor(epochs=epochs).fit(*training, *checking)
        fits[epochs] = FirstFit(model, time.process_time() - began)
    return fits


def seasonality(sample: Sample) -> ISOM:
    """Figure 5: the directional changes in each half hour of the day."""
    times = np.ascontiguousarray(sample.bars["open_time"])
    events = DirectionalChanges(printed.EVENT_SIZE).feed(times, sample.bars["price"])
    isom = ISOM(30 * MINUTE)
    isom.add(events["time"], times)
    return isom
