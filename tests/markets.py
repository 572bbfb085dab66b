"""Small markets written out by hand, and short ways through the pipeline."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import edgeproof
from edgeproof.evaluation.accounts import settle
from edgeproof.evaluation.tape import Recorder, TapeRequest
from edgeproof.market.quotes import columns_of
from edgeproof.market.units import Distance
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
    return settle(tape, 0, tape.fills, np.array(positions, dtype=float), gap, carry)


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
