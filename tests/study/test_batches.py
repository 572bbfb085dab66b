"""Trials that are run and kept in batches give what each gives alone."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.live import replay
from edgeproof.stats import bootstrap
from edgeproof.study import judge
from edgeproof.study.run import disk_room, publish
from edgeproof.study.workers.backlog import Backlog, TaskBatch
from edgeproof.study.workers.task import Outcome, Task
from edgeproof.validation.look_ahead import audit
from markets import echoing

BARS = echoing(1500)
FREE = {"spread": "1bp", "start": 0, "jobs": 1}
RULES = """
def rule(bars, span):
    # One setting reads the next bar, and loses by it.
    return -bars["close"].diff().shift(-1).sign() if span == 3 else bars["close"].diff(span).sign()
"""
pytestmark = pytest.mark.usefixtures("command")


def trend(bars, span):
    return bars["close"].diff(span).sign()


def sweep(spans=range(1, 13), **settings):
    return edgeproof.run({"x": BARS}, edgeproof.grid(trend, span=spans), **FREE | settings)


def test_a_trial_in_a_batch_equals_itself_alone():
    together = sweep(out="study")
    assert len(list(Path("study/trials").glob("*.zip"))) < len(together)
    for span in (2, 7, 12):
        (alone,) = sweep([span])
        for table in ("decisions", "trades", "returns"):
            assert_frame_equal(getattr(together[span - 1], table), getattr(alone, table))


@pytest.mark.parametrize("exits", [{}, {"stop_loss": "20bp"}])
def test_spreads_that_share_a_pass_equal_a_bid_and_an_ask(exits):
    def picky(bars):
        return bars["close"].diff().sign() * (bars["spread"] < bars["close"].diff().abs())

    study = edgeproof.run({"x": BARS}, picky, **FREE | exits | {"spread": ["0.02", "5bp"]})
    for trial, half in zip(study, (pl.lit(0.01), 2.5e-4), strict=True):
        sides = {}
        for name in ("open", "high", "low", "close"):
            gap = half if isinstance(half, pl.Expr) else pl.col(name) * half
            sides |= {name: pl.col(name) - gap, f"ask_{name}": pl.col(name) + gap}
        (quoted,) = edgeproof.run({"x": BARS.with_columns(**sides)}, picky, start=0, **exits)
        assert len(trial.trades) > 100
        assert_frame_equal(trial.trades.drop("trial"), quoted.trades.drop("trial"), abs_tol=1e-9)


def test_only_some_of_a_grid_are_audited_and_the_rest_before_they_are_followed(monkeypatch):
    Path("rules.py").write_text(RULES)
    study = edgeproof.run({"x": BARS}, "rules.py:rule:span=1..12", out="study", **FREE)
    assert 3 <= study.summary["audited"].sum() <= 6
    assert (study[2].audited, study[2].verdict) == (False, "no-edge")
    signals = edgeproof.signal(study)
    assert [each.position is None for each in signals] == [span == 3 for span in range(1, 13)]
    assert signals[2].verdict == "looks-ahead"
    with pytest.raises(InputError, match="looks ahead"):
        edgeproof.Paper(study, study[2].trial)
    audits = []
    monkeypatch.setattr(replay, "audit", lambda *given: audits.append(1) or audit(*given))
    assert (edgeproof.signal(study), len(audits)) == (signals, 1)


def test_running_a_grids_study_file_on_more_rows_audits_no_more_of_it():
    Path("rules.py").write_text(RULES)
    BARS[:1400].write_parquet("x.parquet")
    edgeproof.run("x.parquet", "rules.py:rule:span=4..23", out="study", **FREE)
    BARS.write_parquet("x.parquet")
    assert 3 <= edgeproof.run("study/study.toml", jobs=1).summary["audited"].sum() <= 9


@pytest.mark.parametrize("out", [None, "study"])
def test_python_gives_the_rows_that_large_files_leave_out(monkeypatch, out):
    whole = sweep()
    monkeypatch.setattr(publish, "MOST_ROWS", 1000)
    study = sweep(out=out)
    for table in ("decisions", "trades"):
        assert_frame_equal(getattr(study, table), getattr(whole, table))
        assert_frame_equal(getattr(study[5], table), getattr(whole[5], table))
    if out:
        is_new = pl.col("position").ne_missing(pl.col("position").shift()).over("trial")
        changes = whole.decisions.filter(is_new)
        assert_frame_equal(pl.read_parquet("study/decisions.parquet"), changes)
        assert 0 < len(pl.read_parquet("study/trades.parquet")) <= 1000
        abridged = json.loads(Path("study/summary.json").read_text())["abridged"]
        assert abridged == ["decisions", "trades"]
        assert_frame_equal(edgeproof.load("study").trades, whole.trades)


def test_a_study_too_large_for_memory_gets_the_same_verdicts(monkeypatch):
    held = sweep().summary
    monkeypatch.setattr(judge, "_MOST_DAYS_HELD", 100)
    monkeypatch.setattr(bootstrap, "_MOST_IN_A_BLOCK", 5)
    assert_frame_equal(sweep().summary, held, abs_tol=2e-3)


def test_a_run_that_would_fill_the_disk_is_stopped_early(monkeypatch):
    monkeypatch.setattr(disk_room, "MOST_BYTES", 10**7)
    with pytest.raises(InputError, match="would fit"):
        sweep(range(1, 1001), out="study")
    assert sum(path.stat().st_size for path in Path("study/trials").iterdir()) < 10**7


def test_packs_that_a_later_run_replaces_are_removed():
    for rows in (1300, 1400, 1500):
        BARS[:rows].write_parquet("x.parquet")
        edgeproof.run("x.parquet", "last-move", out="study", **FREE)
    assert len(list(Path("study/trials").glob("*.zip"))) == 1


@pytest.mark.parametrize(("seconds", "workers"), [(1e-4, 1), (0.01, 13), (9, 1997)])
def test_workers_are_started_only_for_work_that_repays_them(seconds, workers):
    backlog = Backlog([], 2000)
    for _ in range(3):
        backlog.finish(TaskBatch([Task(None)], None), [Outcome(None, 0, (0, 0), seconds=seconds)])
    assert backlog.workers_worth() == workers
