"""Folders of the first release open whole and can be added to, and their figures still hold."""

import json
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof.study.store.packs import Packs

FORMAT = 1
KINDS = ["ticks", "bars", "yields", "swaptions"]
TABLES = ["decisions", "trades", "returns"]
RESAMPLED = ("p_", "detectable_sharpe")


def assert_alike(found, expected, but=()):
    kept = {
        key: value
        for key, value in expected.items()
        if not key.startswith(but) and value is not None
    }
    for key, value in kept.items():
        assert found[key] == (
            pytest.approx(value, abs=1e-6) if isinstance(value, float) or key == "paper" else value
        ), key


def without_costs_at_rolls(table):
    """A roll is now dealt a bar later, so a trade that opens or closes on either bar may differ."""
    if "net_return" not in table.columns:
        return table
    contract = pl.col("contract")
    at_a_roll = pl.read_parquet("bund.parquet").filter(contract != contract.shift(2))["time"]
    is_there = pl.any_horizontal(pl.col("entry_time", "exit_time").is_in(at_a_roll.to_list()))
    return table.with_columns(pl.when(~is_there).then("net_return"))


@pytest.mark.parametrize("kind", KINDS)
def test_running_it_again_gives_the_frozen_outputs(kind, unchanged):
    then = edgeproof.load(kind)
    assert all([len(then.results), len(then.summary), repr(then), then.report])
    now = edgeproof.run(f"{kind}/study.toml", trust=True, jobs=1)
    assert now.notices[-1].endswith("this is another version of edgeproof.")
    if kind == "swaptions":  # their correlations and signals have changed: see the changelog
        assert_frame_equal(*(one.decisions["trial", "instrument", "time"] for one in (now, then)))
        return
    if kind == "bars":  # a future's Sunday evening is now part of Monday, so its days differ
        for table in ("decisions", "trades"):
            old = unchanged(getattr(then, table))
            new = unchanged(getattr(now, table))[old.columns]
            assert_frame_equal(*map(without_costs_at_rolls, (new, old)), abs_tol=1e-6)
        return
    for found, expected in zip(unchanged(now.trials), unchanged(then.trials), strict=True):
        assert_alike(found, expected, but=(*RESAMPLED, "set_aside"))
        assert found["p_value"] == pytest.approx(expected["p_value"], abs=0.06)
    for table in TABLES:
        old = unchanged(getattr(then, table))
        assert_frame_equal(
            unchanged(getattr(now, table))[old.columns], old, rel_tol=0, abs_tol=1e-6
        )


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_its_trials_when_added_to(kind):
    then = edgeproof.load(kind)
    for gone in (Path("bund.parquet"), Path("swaptions/data")):
        gone.rename(gone.with_name("elsewhere"))
    now = edgeproof.run("eurusd.parquet", "last-move", bars="1h", out=kind)
    old = now.summary.join(then.summary["trial",], "trial", maintain_order="right")
    assert len(now.trials) == len(then.trials) + 1
    assert_frame_equal(
        old["trial", "net_return"], then.summary["trial", "net_return"], check_dtypes=False
    )
    assert (
        len(now.decisions) > len(then.decisions) == len(now.decisions.join(old["trial",], "trial"))
    )
    if kind == "swaptions":
        assert_frame_equal(now.recommendations, then.recommendations)
        assert_frame_equal(now.scores, then.scores)


def test_an_old_edge_that_cannot_be_checked_again_is_unproven():
    Path("eurusd.parquet").rename("other.parquet")
    now = edgeproof.run("bund.parquet", "last-move", spread=0, out="ticks")
    assert now.summary["verdict"][:2].to_list() == ["unproven"] * 2


def test_signal_and_paper_give_the_frozen_outputs(unchanged):
    signals = [*edgeproof.signal("ticks", "today.csv"), *edgeproof.signal("bars", trust=True)]
    with Path("today.csv").open("rb") as feed:
        paper = list(edgeproof.Paper("ticks", "smbr:delta=10pip").follow(feed))
    for name, rows in (("signals", signals), ("paper", paper)):
        frozen = unchanged(json.loads(Path(f"{name}.json").read_text()))
        for row in (row for row in frozen if row.get("verdict") == "edge"):
            row["verdict"] = "unproven"  # until it has been through today's checks
        for found, expected in zip(unchanged(map(asdict, rows)), frozen, strict=True):
            assert_alike(found, expected)


def test_reading_leaves_it_as_it_is_and_a_run_converts_it_once():
    def files():
        return {path: path.read_bytes() for path in Path("ticks").rglob("*") if path.is_file()}

    before = files()
    edgeproof.load("ticks")
    edgeproof.signal("ticks")
    assert files() == before
    Path("eurusd.parquet").rename("other.parquet")
    edgeproof.run("bund.parquet", "last-move", spread=0, out="ticks")
    assert not list(Path("ticks/trials").rglob("*.parquet"))
    assert not list(Path("ticks").rglob("trial.json"))
    assert len(Packs(Path("ticks/trials")).records()) == 3
