"""The memory of the largest jobs that the stated limits let through."""

import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import tomli_w

from benchmarks.measuring import EDGEPROOF, Result, fastest, market_data, time_and_memory

MOST_MB = 2000
_MANY = range(1, 2001)
_MONTH, _YEAR = "fx/gbpjpy_ticks_2012-12.parquet", "fx/usdsgd_ticks_2014.parquet"


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        jobs = {
            "forecast of 50 series for 1,000 steps": _series(
                home, 2500, "forecast", "--steps", 1000
            ),
            "forecast from 100,000 rows of them": _series(
                home, 100_000, "forecast", "--steps", 100
            ),
            "impute of those rows": _series(home, 100_000, "impute", blank=0.002),
            "simulate of 3 million one-second bars": _simulate(home, days=1200),
            "2,000 latencies on a month of ticks": _study(
                home / "latencies",
                _MONTH,
                "last-move",
                bars="1m",
                latency=[f"{n}ms" for n in _MANY],
            ),
            "100 sizes of move on a year of ticks": _study(
                home / "moves",
                _YEAR,
                "smbr:delta=" + "|".join(f"{n / 20}pip" for n in range(20, 120)),
            ),
        }
        for what, command in jobs.items():
            seconds, peak = time_and_memory(command)
            yield Result(f"{what}, peak MB", peak, f"{seconds:.0f} s", at_most=MOST_MB)
        (seconds,) = fastest(lambda: _refused(_simulate(home, days=20_000)), rounds=1)
        yield Result("simulate of 20,000 such days, seconds to refuse", seconds, at_most=2)


def _series(home: Path, rows: int, job: str, *options: object, blank: float = 0) -> list[object]:
    random, first = np.random.default_rng(0), datetime(2010, 1, 1, tzinfo=UTC)
    walks = (random.normal(0, 0.001, (50, rows)) + random.normal(0, 0.001, rows)).cumsum(axis=1)
    walks[random.random(walks.shape) < blank] = np.nan
    times = pl.datetime_range(first, first + timedelta(hours=rows - 1), "1h", eager=True)
    series = {f"S{at}": 100 * np.exp(walk) for at, walk in enumerate(walks)}
    data = home / f"{job} {rows}.parquet"
    pl.DataFrame({"time": times} | series, nan_to_null=True).write_parquet(data)
    return [*EDGEPROOF, job, data, *options, "--out", home / f"{job} {rows} out.parquet"]


def _simulate(home: Path, days: int) -> list[object]:
    size = "--days", days, "--ticks-per-day", 2500, "--bars", "1s"
    return [*EDGEPROOF, "simulate", "bars", *size, "--out", home / "bars.parquet"]


def _study(out: Path, data: str, strategy: str, **settings: object) -> list[object]:
    trials = {"data": str(market_data() / data), "strategy": strategy} | settings
    (file := out.with_suffix(".toml")).write_text(tomli_w.dumps({"trials": [trials]}))
    return [*EDGEPROOF, "run", file, "--out", out]


def _refused(command: list[object]) -> None:
    ended = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    assert ended.returncode == 2 and b"limit" in ended.stderr
