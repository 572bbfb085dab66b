"""Passes over the data take no more memory than the job needs. These tests time nothing."""

import gc
import tracemalloc

from polars.testing import assert_frame_equal

import edgeproof
from edgeproof.engine.replay.recorder import Recorder
from edgeproof.settings.progress import silent
from edgeproof.study.backtest import loader
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.planner import Planner
from edgeproof.study.workers import task
from markets import echoing
from memory import peak_bytes


def test_a_grid_of_spreads_keeps_nothing_of_each_spread(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "_MOST_BYTES_KEPT", 0)
    monkeypatch.setattr(task, "BATCH_SECONDS", 0)  # a batch holds its trials' tables
    echoing(20_000).write_parquet(tmp_path / "bond.parquet")
    spreads, seen = [f"{at}bp" for at in range(1, 16)], []
    (file := tmp_path / "study.toml").write_text(
        f'out = "study"\n[[trials]]\ndata = "bond.parquet"\nstrategy = "last-move"\n'
        f"spread = {spreads}\n"
    )

    def note(doing, done, _):
        if doing.startswith("Running") and done % 1 == 0:
            seen.append(tracemalloc.get_traced_memory()[0])

    edgeproof.run(tmp_path / "bond.parquet", "last-move", spread=0)
    gc.disable()  # so that a cycle shows
    tracemalloc.start()
    try:
        assert edgeproof.run(file, jobs=1, progress=note).ok
    finally:
        tracemalloc.stop()
        gc.enable()
    assert max(seen[-4:]) < max(seen[4:8]) + 1_000_000


def test_clocks_that_need_too_much_room_share_several_passes_with_the_same_results(monkeypatch):
    pairs = {
        name: edgeproof.simulate(days=10, ticks_per_day=1500, seed=seed)
        for seed, name in enumerate(["EURUSD", "GBPUSD"])
    }
    record, sizes = Recorder.record, []

    def noted(*given):
        found = record(*given)
        sizes.append((len(found.clocks), sum(one.nbytes for one in found.clocks.values())))
        return found

    def study():
        sizes.clear()
        spec = "smbr:delta=2pip|3pip|4pip|5pip|6pip|7pip"
        found = edgeproof.run(pairs, spec, combine=True, jobs=1)
        assert found.ok
        return found.summary, found.trades

    monkeypatch.setattr(Recorder, "record", noted)
    expected = study()
    assert [clocks for clocks, _ in sizes] == [6, 6]
    monkeypatch.setattr(loader, "_MOST_BYTES_OF_A_PASS", room := sizes[0][1] // 2)
    for found, whole in zip(study(), expected, strict=True):
        assert_frame_equal(found, whole)
    assert any(clocks > 1 for clocks, _ in sizes)
    assert all(size <= room or clocks == 1 for clocks, size in sizes)


def test_a_pass_for_many_latencies_needs_little_more_memory_than_one_for_a_few():
    ticks = edgeproof.simulate(days=3, ticks_per_day=3000)

    def peak(count):
        settings = {"bars": "1m", "latency": [f"{at}s" for at in range(count)]}
        planned = BacktestPlan({"EURUSD": ticks}, ["last-move"], settings).expand(Planner())
        batch, trials = planned[0][0], [trial for _, trial in planned]
        return peak_bytes(lambda: next(batch.load(trials, silent)))

    few = peak(20)
    assert peak(200) < 1.5 * few
