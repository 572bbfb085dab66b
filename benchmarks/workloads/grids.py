"""Large grids through the command, each beside the job that it should cost about as much as."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

import edgeproof
from benchmarks.measuring import EDGEPROOF, Result, market_data, time_and_memory
from benchmarks.workloads.jobs import RULES

FAILING = "def fails(bars, n):\n    raise ValueError(n)\n"


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "rules.py").write_text(RULES + FAILING)
        yield from many_trials(home)
        yield from spreads_and_selection(home)
        yield portfolio_by_the_minute(home)
        yield from default_jobs(home)


def _study(home: Path, *options: object, **block: object) -> tuple[float, float, float]:
    """Give a study's seconds, its peak megabytes of memory, and its megabytes on disk."""
    (file := home / "study.toml").write_text(tomli_w.dumps({"trials": [block]}))
    command = [*EDGEPROOF, "run", file, "--out", home / "study", *options]
    seconds, memory = time_and_memory(command, statuses=(0, 1))
    disk = sum(path.stat().st_size for path in (home / "study").rglob("*")) / 1e6
    shutil.rmtree(home / "study")
    return seconds, memory, disk


def _daily(home: Path) -> str:
    path = home / "gbpusd.parquet"
    if not path.exists():
        edgeproof.simulate("bars", days=2500, ticks_per_day=50, bars="1d", out=path)
    return str(path)


def many_trials(home: Path) -> Iterator[Result]:
    (few, _, _), (many, memory, disk) = (
        _study(home, data=_daily(home), start=0, strategy=f"rules.py:cross:fast=1..100,slow={slow}")
        for slow in ("101..600:10", "101..600")
    )
    yield Result("50,000 trials of 2,500 days, peak MB", memory, at_most=3000)
    detail = f"{many:.0f} s against {few:.1f} s"
    yield Result("  time over that of 5,000", many / few, detail, at_most=12)
    yield Result("  MB on disk", disk, at_most=10_000)


def spreads_and_selection(home: Path) -> Iterator[Result]:
    """The rules are quick ones with no edge, as each trial that has one is audited."""
    bund = {"data": str(market_data() / "bonds" / "bund_1h.parquet"), "start": 0}
    rule = "rules.py:cross"
    settings, _, _ = _study(home, **bund, spread="1bp", strategy=f"{rule}:fast=1..20,slow=21..120")
    spreads, _, _ = _study(
        home, **bund, spread="0.501..2.5:0.001bp", strategy=f"{rule}:fast=10,slow=70"
    )
    detail = f"{spreads:.0f} s against {settings:.0f} s"
    yield Result(
        "2,000 spreads on the Bund, over 2,000 settings", spreads / settings, detail, at_most=2
    )
    grid = bund | {"spread": "1bp", "strategy": f"{rule}:fast=1..4,slow=21..120"}
    sweep, _, _ = _study(home, **grid)
    selecting, _, _ = _study(home, **grid, select="90d")
    detail = f"{selecting:.1f} s against {sweep:.1f} s"
    yield Result(
        "a selection from 400 rules, over their sweep", selecting / sweep, detail, at_most=2
    )


def portfolio_by_the_minute(home: Path) -> Result:
    pairs = ("audusd", "eurusd", "gbpusd", "usdchf", "usdjpy")
    files = [str(market_data() / "fx" / f"{pair}_m1_2017.parquet") for pair in pairs]
    seconds, memory, _ = _study(home, data=files, spread="1pip", strategy="rules.py:book")
    what = "a portfolio of 1.85 million minute bars, peak MB"
    return Result(what, memory, f"{seconds:.0f} s", at_most=1200)


def default_jobs(home: Path) -> Iterator[Result]:
    """A run's time varies by about a twentieth, which is allowed for."""
    grids = {
        "2,000 trials that fail at once": "rules.py:fails:n=1..2000",
        "60 quick trials": "rules.py:cross:fast=1..60,slow=100",
        "2,000 quick trials": "rules.py:cross:fast=1..20,slow=101..200",
    }
    for what, strategy in grids.items():
        default, single = (
            min(_study(home, *jobs, data=_daily(home), strategy=strategy)[0] for _ in range(2))
            for jobs in ((), ("--jobs", 1))
        )
        detail = f"{default:.1f} s against {single:.1f} s"
        yield Result(f"{what}, default jobs over one", default / single, detail, at_most=1.05)
