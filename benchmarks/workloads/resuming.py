"""Going live again: `signal` beside its study, and a restart of `paper` beside one batch."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import edgeproof
from benchmarks.measuring import Result, fastest

QUOTES = 10_000


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        yield _signal(Path(scratch))
        yield _restart(Path(scratch))


def _signal(home: Path) -> Result:
    bars = edgeproof.simulate("bars", days=1000, ticks_per_day=240, bars="1h")

    def study(out: object) -> edgeproof.StudyResult:
        return edgeproof.run({"EURUSD": bars[:-24]}, "boosting", refit=500, out=out, jobs=1)

    judged = study(home / "learned")
    running, signalling = fastest(
        lambda: study(mkdtemp(dir=home)),
        lambda: edgeproof.signal(judged, {"EURUSD": bars[-48:]}),
        rounds=2,
    )
    detail = f"{signalling:.2f} s against {running:.2f} s"
    what = "signal of a learned strategy, share of its study's time"
    return Result(what, signalling / running, detail, at_most=0.25)


def _restart(home: Path) -> Result:
    spec = "smbr:delta=10pip"
    ticks = edgeproof.simulate(days=40, ticks_per_day=2500)
    study = edgeproof.run({"EURUSD": ticks[:-QUOTES]}, spec, out=home / "ticks")
    paper = edgeproof.Paper(study, spec, state=home / "state")
    for quote in ticks[-QUOTES:].iter_rows(named=True):
        paper.quote(**quote)
    del paper

    def restart() -> None:
        state = shutil.copy(home / "state", mkdtemp(dir=home))
        edgeproof.Paper(study, spec, state=state)

    restarting, batch = fastest(
        restart, lambda: edgeproof.Paper(study, spec).quotes(ticks[-QUOTES:])
    )
    detail = f"{restarting:.3f} s against {batch:.3f} s, each with its start"
    what = f"restarting paper after {QUOTES:,} single quotes, over one batch of them"
    return Result(what, restarting / batch, detail, at_most=2)
