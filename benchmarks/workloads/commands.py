"""Every command and its Python function, on a small input and a large one.

The command starts a fresh process. The function is called in one that has called it before.
"""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import edgeproof
from benchmarks.measuring import EDGEPROOF, Result, fastest, market_data, time_and_memory
from benchmarks.workloads.jobs import RULES

_EXAMPLES = Path(__file__).parents[2] / "examples"
_NAMES = count()
_FLAGS = {"strategies": "-s", "trades": "--trade"}


@dataclass(frozen=True)
class Job:
    command: str
    what: str
    data: list[object]
    options: dict[str, object]
    out: str | None = None
    """The suffix of what it writes, which is empty for a folder."""
    before_data: tuple[str, ...] = ()

    def keywords(self, home: Path) -> dict[str, object]:
        out = {} if self.out is None else {"out": home / f"out{next(_NAMES)}{self.out}"}
        return self.options | out

    def words(self, home: Path) -> list[object]:
        flags = [
            word
            for key, value in self.keywords(home).items()
            for one in (value if isinstance(value, list) else [value])
            for word in (_FLAGS.get(key, f"--{key.replace('_', '-')}"), one)
        ]
        return [*EDGEPROOF, self.command, *self.before_data, *self.data, *flags]

    def call(self, home: Path) -> object:
        function = getattr(edgeproof, self.command)
        data = [self.data] if len(self.data) > 1 else self.data
        return function(*self.before_data, *data, **self.keywords(home))


def _studies(data: Path, rules: Path) -> Iterator[Job]:
    def run(what: str, files: list[Path], strategies: str, **options: object) -> Job:
        return Job("run", what, [*files], {"strategies": strategies} | options, "")

    minutes = sorted((data / "fx").glob("*usd*_m1_2017.parquet"))
    ticks = sorted((data / "fx").glob("usdsgd_ticks_*.parquet"))
    cross, book, cost = f"{rules}:cross", f"{rules}:book", {"spread": "1bp"}
    grid, stops = f"{cross}:fast=1..10,slow=41..60", {"stop_loss": "20pip", "bars": "15m"}
    yield run("a rule, on GOOG's days", [data / "equities/GOOG.csv"], cross, **cost)
    yield run("200 of them, on the Bund's hours", [data / "bonds/bund_1h.parquet"], grid, **cost)
    yield run("a portfolio of 5 pairs, hourly", minutes, book, bars="1h", **cost)
    yield run("the same by the minute", minutes, book, **cost)
    yield run(
        "stops, on a month of ticks", [data / "fx/gbpjpy_ticks_2012-12.parquet"], cross, **stops
    )
    yield run("stops, on 28 million ticks", ticks, cross, **stops)


def _jobs(data: Path, home: Path) -> Iterator[Job]:
    (rules := home / "rules.py").write_text(RULES)
    goog, minutes = data / "equities/GOOG.csv", data / "fx/eurusd_m1_2017.parquet"
    ticks = sorted((data / "fx").glob("usdsgd_ticks_*.parquet"))
    yield Job("inspect", "GOOG's days", [goog], {})
    yield Job("inspect", "28 million ticks", [*ticks], {})
    yield Job("convert", "GOOG's days", [goog], {}, ".parquet")
    yield Job("convert", "28 million ticks to minute bars", [*ticks], {"bars": "1m"}, ".parquet")
    yield Job("simulate", "20 days of ticks", ["ticks"], {"days": 20}, ".parquet")
    yield Job("simulate", "2,000 days of them", ["ticks"], {"days": 2000}, ".parquet")
    studies = list(_studies(data, rules))
    yield from studies
    for study in (studies[0], studies[1], studies[-1]):  # the call that warms up also audits
        yield Job("signal", study.what, [study.call(home).path], {})
    for what, file in (("GOOG's days", goog), ("a year of minutes", minutes)):
        yield Job("audit", what, [file], {"strategies": f"{rules}:cross"})
    yield Job("judge", "a MetaTrader report", [data / "results/mt5_tester_eurusd.html"], {}, "")
    returns = edgeproof.load(studies[1].call(home).path).returns
    returns.pivot("trial", index="date", values="net_return", aggregate_function="first").write_csv(
        home / "tries.csv"
    )
    yield Job("judge", "a table of 200 tries", [home / "tries.csv"], {}, "")
    yield from _books(data, home)
    yield from _rates(data / "rates", home)


def _books(data: Path, home: Path) -> Iterator[Job]:
    pyramid = {"strategies": f"{_EXAMPLES}/pyramid.py:Pyramid", "spread": "1pip"}
    minutes = [data / "fx/gbpusd_m1_2017.parquet"]
    yield Job("run", "bar by bar, on a year of hours", minutes, pyramid | {"bars": "1h"}, "")
    yield Job("run", "the same by the minute", minutes, pyramid, "")
    sealed = {"spread": "1bp", "holdout": "2y"}
    rule = f"{home}/rules.py:cross"
    for what, file in (
        ("GOOG's days", "equities/GOOG.csv"),
        ("the Bund's hours", "bonds/bund_1h.parquet"),
    ):
        study = edgeproof.run(data / file, rule, out=home / what, **sealed)
        yield Job("confirm", what, [study.path], {"strategies": rule})
    ticks = sorted((data / "fx").glob("usdsgd_ticks_*.parquet"))
    for what, files in (("7 million ticks", ticks[:1]), ("28 million", ticks)):
        yield Job("replicate", f"the state models, on {what}", [*files], {}, "", ("state-models",))


def _rates(rates: Path, home: Path) -> Iterator[Job]:
    curves = rates / "ust_par_yields_1990_2024.parquet"
    market = {"vols": rates / "usd_sofr_atm_normal_2017_2025.parquet", "curves": curves}
    yield Job("price", "one spread", ["1y2y3y"], market)
    trades = [f"{a}y{b}y{c}y" for a in (1, 2, 3, 4) for b in (1, 2, 3) for c in (1, 2, 5)]
    yield Job("price", "36 spreads", [*trades], market)
    yield Job("swaptions", "one trade", [], market | {"trades": "1y2y3y"}, "")
    yield Job("swaptions", "the default 35", [], market, "")
    few = edgeproof.read(curves).frame.select("time", "2y", "5y", "10y").tail(500)
    few.write_parquet(small := home / "curve.parquet")
    few.with_columns(pl.when(pl.int_range(500) % 50 != 7).then("5y")).write_parquet(
        holed := home / "holed.parquet"
    )
    whole = "35 years of the curve"
    yield Job("forecast", "500 days of 3 yields", [small], {"steps": 10}, ".csv")
    yield Job("forecast", whole, [curves], {"steps": 10}, ".csv")
    paths = {"steps": 10, "paths": 10_000}
    yield Job("scenarios", "500 days of 3 yields", [small], paths, ".parquet")
    yield Job("scenarios", whole, [curves], paths, ".parquet")
    yield Job("impute", "500 days of 3 yields", [holed], {}, ".csv")
    yield Job("impute", whole, [curves], {}, ".csv")


def _paper(home: Path) -> Iterator[Result]:
    ticks, spec = edgeproof.simulate(days=450), "smbr:delta=5pip"
    edgeproof.run({"EURUSD": ticks[:250_000]}, spec, out=home / "paper")
    for rows in (1000, 2_000_000):
        ticks.slice(250_000, rows).write_csv(feed := home / "feed.csv")

        def command(feed: Path = feed) -> None:
            with feed.open("rb") as lines:
                words = [*EDGEPROOF, "paper", str(home / "paper"), "-s", spec]
                subprocess.run(words, stdin=lines, check=True, capture_output=True)

        def call(feed: Path = feed) -> None:
            with feed.open("rb") as lines:
                list(edgeproof.Paper(home / "paper", spec).follow(lines))

        seconds, python = fastest(command, call, rounds=1)
        yield Result(f"paper, {rows:,} ticks, seconds", seconds, f"{python:.2f} s in Python")


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        for job in _jobs(market_data(), home):
            (python,) = fastest(partial(job.call, home), rounds=1)
            seconds, memory = time_and_memory(job.words(home))
            detail = f"{memory:.0f} MB; {python:.2f} s in Python"
            yield Result(f"{job.command}, {job.what}, seconds", seconds, detail)
        yield from _paper(home)
