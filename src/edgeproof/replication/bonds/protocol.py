"""The paper's samples: each bond at each bar length, with and without its auctions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Ints
from edgeproof.data.series.corporate_actions import keeping
from edgeproof.errors import InputError
from edgeproof.features.bars import EveryBar
from edgeproof.features.indicators import past_returns
from edgeproof.market.sessions import Session
from edgeproof.market.units import parse_bar_length
from edgeproof.replication.bonds import printed
from edgeproof.replication.markets import Market, midnight, moment, times_of
from edgeproof.replication.workspace import Trial

FEWEST_BARS = 270
"""On each side of the split. A fit needs 200 rows, and their indicators look back 60 more."""


@dataclass(frozen=True)
class Sample:
    """One market at one bar length."""

    market: Market
    bars: str
    count: int
    start: int
    """When the test begins."""
    tested: int
    """How many bars it has."""
    coin_deviation: float
    """The standard deviation of a coin's ideal profit ratio on those bars, before costs."""

    @property
    def long_enough(self) -> bool:
        return min(self.tested, self.count - self.tested) >= FEWEST_BARS

    @property
    def fills_late(self) -> bool:
        """Whether it is made from a file of only closes, where our label is not the paper's."""
        return self.market.prices.instrument.closes_only

    def block(self) -> dict[str, object]:
        schedule = {"bars": self.bars, "start": moment(self.start, self.market), "refit": "never"}
        return self.market.block() | schedule


def samples_of(market: Market, lengths: Sequence[str], start: date | None) -> Iterator[Sample]:
    """At each length that its rows can make. The paper splits by count, and not by time."""
    instrument = market.prices.instrument
    for length in lengths:
        if parse_bar_length(length) % (instrument.bar_length or 1):
            continue
        bars = market.events(EveryBar(parse_bar_length(length)))
        if not len(bars):
            yield Sample(market, length, 0, 0, 0, np.nan)
            continue
        begins = midnight(start) if start else int(bars["time"][len(bars) // 2])
        first = int(np.searchsorted(bars["time"], begins))
        sizes = np.abs(past_returns(bars, instrument)[first + 1 :])
        deviation = float(np.sqrt(np.sum(sizes**2)) / sizes.sum()) if sizes.any() else np.nan
        yield Sample(market, length, len(bars), begins, len(bars) - first, deviation)


def shortfall(markets: Sequence[Market], samples: Sequence[Sample], start: date | None) -> str:
    """Why no sample is long enough, and how much data would be."""
    if not samples:
        return (
            f"The paper forecasts bars of 1 to 60 minutes, and {markets[0].name} has {markets[0]}. "
            f"Give trades, ticks, or at least {2 * FEWEST_BARS} bars of 1h or less."
        )
    longest = max(samples, key=lambda sample: sample.count)
    held = f"{longest.market.name} has {longest.count:,} bars of {longest.bars}"
    if start and longest.count >= 2 * FEWEST_BARS:
        return (
            f"{held}, of which {longest.tested:,} are from `start={start}` on. The paper's models "
            f"need {FEWEST_BARS} on each side of it. Give a day nearer the middle."
        )
    days = longest.market.days
    needed = np.ceil(days * 2 * FEWEST_BARS / max(longest.count, 1))
    return (
        f"{held} in {days:,.1f} days. The paper's models need {2 * FEWEST_BARS}, half to fit and "
        f"half to test, which at this pace takes about {needed:,.0f} days. "
        "Give a longer history."
    )


def continuous_trades(market: Market, hours: str | None, folder: Path) -> Market | None:
    """Without the opening and closing auctions; None if that leaves nothing.

    Where the `hours` of the continuous session are not stated, each day's first and last time
    stamps stand for the auctions.
    """
    instrument = market.prices.instrument
    session = Session.parse(hours) if hours else None
    if session and session.zone and not instrument.zoned:
        raise InputError(
            f"`continuous={hours}` needs the zone of {market.name}. Give it with `tz`."
        )
    auctions = None if session else _ends_of_days(market)

    def kept(piece: pl.DataFrame) -> Flags:
        if session:
            return session.holds(times_of(piece), instrument.bar_length or 0, instrument.zone)
        assert auctions is not None
        return ~np.isin(times_of(piece), auctions)

    if sum(int(kept(piece).sum()) for piece in market.prices.pieces()) < 2 * FEWEST_BARS:
        return None
    pieces = (keeping(piece, kept(piece)) for piece in market.prices.pieces())
    return market.copied(pieces, folder, "continuous")


def _ends_of_days(market: Market) -> Ints:
    """The times of each trading day's first and last rows."""
    calendar = market.prices.calendar
    time = pl.col("time")
    ends = [
        pl.DataFrame({"time": times, "day": calendar.days(times)})
        .group_by("day")
        .agg(first=time.min(), last=time.max())
        for times in map(times_of, market.prices.pieces())
    ]
    days = pl.concat(ends).group_by("day").agg(pl.col("first").min(), pl.col("last").max())
    return np.concatenate([days["first"].to_numpy(), days["last"].to_numpy()])


@dataclass(frozen=True)
class Results:
    """The trials on continuous trades, or on all trades."""

    samples: Sequence[Sample]
    trials: Sequence[Trial]

    def at(self, bars: str) -> "Results":
        samples = [sample for sample in self.samples if sample.bars == bars]
        return replace(self, samples=samples)

    def shared_with(self, other: "Results") -> "Results":
        """On the series that both have."""
        theirs = {(sample.market.name, sample.bars) for sample in other.samples}
        samples = [s for s in self.samples if (s.market.name, s.bars) in theirs]
        return replace(self, samples=samples)

    def of(self, *models: str) -> list[Trial]:
        """Model by model, a trial for each sample. Of two that match, it is the later."""
        index = {
            (trial["instrument"], trial["strategy"].partition(":")[0], trial["bars"]): trial
            for trial in self.trials
        }
        # A trial that failed does not say its bar length, and has no figures at any.
        return [
            index.get((sample.market.name, model, sample.bars))
            or index[sample.market.name, model, None]
            for model in models
            for sample in self.samples
        ]

    @property
    def coin_reach(self) -> float:
        """Nine times in ten, a coin's mean profit ratio before costs is within this of zero."""
        deviations = np.array([sample.coin_deviation for sample in self.samples])
        return float(1.645 * np.sqrt(np.nansum(deviations**2)) / len(deviations))


def bar_lengths(group: str | None) -> tuple[str, ...]:
    short = printed.SHORT_BARS if group in (None, "sovereign") else ()
    return (*short, *printed.MAIN_BARS)


def ties_as_misses(trial: Trial) -> float | None:
    """Eqs. 22 and 23 to the letter: an unchanged price matches no call."""
    ratio = trial["sign_ratio"]
    return None if ratio is None else float(ratio * (1 - trial["unchanged_share"]))


def before_adjustment(adjusted: float, coin: float) -> float:
    """The sign ratio that eq. 25 lifts to `adjusted`, where it lifts one half to `coin`."""
    silent = 2 * coin - 1
    return (adjusted - silent) / (1 - silent) if silent < 1 else np.nan
