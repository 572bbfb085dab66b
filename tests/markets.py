"""Small markets written out by hand, and short ways through the pipeline."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

import edgeproof
from edgeproof.evaluation.accounts import Bookkeeper
from edgeproof.evaluation.tape import Recorder, TapeRequest
from edgeproof.market.quotes import columns_of
from edgeproof.market.units import Distance
from edgeproof.strategies.registry import strategy_named
from edgeproof.study.requests import Request, expand

MONDAY = datetime(2024, 1, 8, 10, tzinfo=UTC)


def nanoseconds(moment):
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000) * 10**6


def ticks(mids, seconds=None, spread=0.0, start=MONDAY):
    seconds = range(len(mids)) if seconds is None else seconds
    mids = np.array(mids, dtype=float)
    times = [start + timedelta(seconds=float(second)) for second in seconds]
    return pl.DataFrame({"time": times, "bid": mids - spread / 2, "ask": mids + spread / 2})


def cut_up(frame, sizes):
    """Pieces of the given sizes, over and over."""
    columns, first, turn = columns_of(frame.rechunk()), 0, 0
    while first < len(frame):
        size = sizes[turn % len(sizes)]
        yield {name: values[first : first + size] for name, values in columns.items()}
        first, turn = first + size, turn + 1


def tape_of(frame, clock, name="EURUSD", sizes=(10**9,), spread=None, latency=0, **options):
    prices = edgeproof.read({name: frame}, **options)
    request = TapeRequest(clock, None if spread is None else Distance.parse(spread), latency)
    return Recorder(prices.calendar, [request]).record(cut_up(prices.frame, sizes))[request]


def account_of(tape, positions, commission="0", carry=None):
    gap = tape.calendar.instrument.gap(Distance.parse(commission))
    return Bookkeeper(tape, 0, gap, carry).settle(tape.fills, np.array(positions, dtype=float))


def quick(name):
    """A SPEC for a registered strategy that makes many decisions with little effort."""
    light = {"delta": "4pip", "epochs": 3, "generations": 2, "population": 4}
    fields = strategy_named(name).Parameters.model_fields
    values = ",".join(f"{key}={value}" for key, value in light.items() if key in fields)
    return f"{name}:{values}" if values else name


def live(frame, spec, sizes, name="EURUSD", **settings):
    """The decisions and fills of a trial that is fed `frame` in pieces."""
    (batch,) = expand([Request({name: frame}, [spec], settings, Path.cwd())])
    (trial,) = batch.trials
    recorder = Recorder(batch.prices.calendar, [trial.tape_request])
    decider = trial.strategy().start(trial.schedule(trial.start(0, 2**62)))
    decisions, fills = [], []
    for piece in cut_up(batch.prices.frame, sizes):
        points, filled, _ = recorder.feed(piece)[trial.tape_request]
        decisions.append(decider.feed(points))
        fills.append(filled)
    return np.concatenate(decisions), np.concatenate(fills)


def bars(closes, opens=None, every=timedelta(hours=1), start=MONDAY, **columns):
    """Each bar opens at the close before it, unless `opens` says otherwise."""
    closes = np.array(closes, dtype=float)
    opens = np.r_[closes[0], closes[:-1]] if opens is None else np.array(opens, dtype=float)
    times = pl.datetime_range(start, start + every * (len(closes) - 1), every, eager=True)
    prices = {"open": opens, "high": np.fmax(opens, closes), "low": np.fmin(opens, closes)}
    return pl.DataFrame({"time": times, **prices, "close": closes, **columns})


def echoing(count, coefficient=0.0, lag=1, seed=0, **settings):
    """Bars whose return is `coefficient` times the one `lag` bars before, plus noise."""
    shocks = 0.001 * np.random.default_rng(seed).standard_normal(count)
    returns = lfilter([1.0], [1.0, *[0.0] * (lag - 1), -coefficient], shocks)
    return bars(100 * np.cumprod(1 + returns), **settings)
