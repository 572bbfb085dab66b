"""Whole jobs through the command, each beside the least that it could take."""

import shutil
import sys
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import polars as pl

import edgeproof
from benchmarks.measuring import (
    EDGEPROOF,
    Result,
    fastest,
    market_data,
    run_quietly,
    time_and_memory,
)

RULES = """
import edgeproof, polars as pl
def cross(bars, fast=5, slow=50):
    return (bars["close"].rolling_mean(fast) - bars["close"].rolling_mean(slow)).sign()
@edgeproof.portfolio
def book(bars):
    return bars.select(pl.col("close").diff(20).sign().over("symbol") / 10)
"""


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "rules.py").write_text(RULES)
        yield from _small(home)
        yield from _one_more_trial(home)
        yield from _many_instruments(home)
        yield from _stops_on_ticks(home)
        yield _price()


def _daily(path: Path, days: int, seed: int = 0) -> Path:
    edgeproof.simulate("bars", days=days, ticks_per_day=50, bars="1d", seed=seed, out=path)
    return path


def _run(home: Path, *words: object, out: Path | None = None) -> list[object]:
    return [*EDGEPROOF, "run", *words, "--out", out or mkdtemp(dir=home)]


def _small(home: Path) -> Iterator[Result]:
    bars = _daily(home / "eurusd.csv", 1300)
    read = [sys.executable, "-c", f"import polars; polars.read_csv({str(bars)!r})"]
    (rates := home / "rates.csv").write_text("date,USD,EUR\n2000-01-01,4,3\n2030-01-01,4,3\n")
    cases = {
        "last-move": ["-s", "last-move"],
        "a user's file": ["-s", f"{home}/rules.py:cross"],
        "last-move with rates": ["-s", "last-move", "--rates", rates],
    }
    for what, words in cases.items():
        run_quietly(_run(home, bars, *words, out=home / what))
        bare, *ours = fastest(
            partial(run_quietly, read),
            lambda words=words: run_quietly(_run(home, bars, *words)),
            partial(run_quietly, [*EDGEPROOF, "signal", home / what]),
        )
        for job, seconds in zip(("run", "signal"), ours, strict=True):
            detail = f"{seconds:.2f} s against {bare:.2f} s"
            yield Result(f"{job} of {what}, over a bare read", seconds / bare, detail, at_most=7)


def _one_more_trial(home: Path) -> Iterator[Result]:
    bars, spec = _daily(home / "gbpusd.parquet", 2500), f"{home}/rules.py:cross"
    run_quietly(_run(home, bars, "-s", f"{spec}:fast=1..2,slow=101..200", out=home / "200"))
    copies = iter([shutil.copytree(home / "200", home / f"copy {at}") for at in range(4)])
    alone, added = fastest(
        lambda: run_quietly(_run(home, bars, "-s", spec)),
        lambda: run_quietly(_run(home, bars, "-s", spec, out=next(copies))),
        rounds=3,
    )
    detail = f"{added:.2f} s against {alone:.2f} s"
    yield Result("one more trial into 200, over that trial alone", added / alone, detail, at_most=2)


def _many_instruments(home: Path) -> Iterator[Result]:
    frames = [
        edgeproof.simulate("bars", days=2500, ticks_per_day=24, bars="1d", seed=seed).with_columns(
            symbol=pl.lit(f"S{seed:03}")
        )
        for seed in range(100)
    ]
    for count in (10, 100):
        pl.concat(frames[:count]).write_parquet(home / f"{count}.parquet")
    ten, hundred = fastest(
        *(
            lambda count=count: run_quietly(
                _run(home, home / f"{count}.parquet", "-s", f"{home}/rules.py:book")
            )
            for count in (10, 100)
        ),
        rounds=1,
    )
    detail = f"{hundred:.1f} s against {ten:.1f} s"
    yield Result(
        "a portfolio of 100 instruments, over one of 10", hundred / ten, detail, at_most=10
    )


def _stops_on_ticks(home: Path) -> Iterator[Result]:
    ticks, files = edgeproof.simulate(days=100, ticks_per_day=40_000), []
    for repeat in range(10):
        files.append(home / f"eurusd_{repeat}.parquet")
        ticks.with_columns(pl.col("time") + timedelta(weeks=21 * repeat)).write_parquet(files[-1])
    words = "-s", "last-move", "--bars", "1h", "--stop-loss", "20pip", "--jobs", 1
    (_, less), (seconds, more) = (time_and_memory(_run(home, *files[:n], *words)) for n in (1, 10))
    detail = f"{more:.0f} MB and {seconds:.1f} s for 40 million"
    yield Result("stops on ten times the ticks, memory", more / less, detail, at_most=1.3)


def _price() -> Result:
    rates = market_data() / "rates"
    vols, curves = (
        rates / "usd_sofr_atm_normal_2017_2025.parquet",
        rates / "ust_par_yields_1990_2024.parquet",
    )
    price, inspect = fastest(
        partial(run_quietly, [*EDGEPROOF, "price", "1y2y3y", "--vols", vols, "--curves", curves]),
        partial(run_quietly, [*EDGEPROOF, "inspect", vols, curves]),
        rounds=3,
    )
    detail = f"{price:.2f} s against {inspect:.2f} s"
    return Result("price, over inspect of its two files", price / inspect, detail, at_most=2)
